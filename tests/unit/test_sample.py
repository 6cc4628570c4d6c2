import csv
import gzip
import json
from collections import Counter

import openpyxl
import pytest

from benchmarks.make_sample import write_sample
from rarebird.errors import NotFound
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.posts.entity_file import read_entities
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.names import merge_entities
from rarebird.posts.normalise import normalise
from rarebird.rules.matcher import Matcher
from rarebird.rules.rule import ANCHOR
from rarebird.rules.sheet import list_scenarios
from rarebird.rules.sheet_file import read_sheet
from rarebird.sample import FILES, sample_file

SCENARIOS = ["M&A", "Partnership", "Product Launch"]


def read_records(path):
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path).active.values)
    if path.suffix == ".gz":
        return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


TRAIN, STREAM, GOLD = (
    read_records(sample_file(name)) for name in ("train.jsonl.gz", "stream.jsonl.gz", "gold.csv")
)
TEXTS = {post["id"]: normalise(post["text"]) for post in TRAIN + STREAM}
RULES = read_sheet(sample_file("rules.xlsx").read_bytes(), "rules.xlsx")


def test_the_committed_files_match_the_generator_output(tmp_path):
    write_sample(tmp_path)
    assert [name for name in FILES if read_records(tmp_path / name) != read_records(sample_file(name))] == []


def test_an_unknown_file_error_lists_the_valid_names():
    with pytest.raises(NotFound, match=r"gold\.csv"):
        sample_file("../errors.py")


def test_the_stream_follows_the_training_posts_in_time_order():
    timestamps = [post["created_at"] for post in TRAIN + STREAM]
    assert (len(TRAIN), len(STREAM), len(TEXTS)) == (6000, 2000, 8000)
    assert timestamps == sorted(timestamps)


def test_most_posts_remain_after_deduplication():
    assert len({compute_dedup_key(text) for text in TEXTS.values()}) > 0.8 * len(TEXTS)


def test_every_gold_entity_is_mentioned_in_its_post():
    entities = read_entities(sample_file("entities.csv").read_bytes(), "entities.csv")
    assert merge_entities(entities) == entities
    find_mentions = MentionFinder(entities)
    mentioned_pairs = {
        (post["id"], mention.entity)
        for post in TRAIN + STREAM
        for mention in find_mentions(TEXTS[post["id"]], post["author"])
    }
    assert {(row["id"], row["entity"]) for row in GOLD} <= mentioned_pairs
    assert 0.4 < len({post_id for post_id, _ in mentioned_pairs}) / len(TEXTS) < 0.6


def test_each_scenario_is_rare():
    counts = Counter(scenario for _, scenario in {(row["id"], row["scenario"]) for row in GOLD})
    assert sorted(counts) == list_scenarios(RULES) == SCENARIOS
    assert all(0.015 < count / len(TEXTS) < 0.025 for count in counts.values())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_anchors_have_false_negatives_and_false_positives(scenario):
    anchor_matcher = Matcher(
        [rule.pattern for rule in RULES if (rule.scenario, rule.type) == (scenario, ANCHOR)]
    )
    post_ids = list(TEXTS)
    anchored_ids = {post_ids[index] for index, _, _ in anchor_matcher.iter_hits(list(TEXTS.values()))}
    positive_ids = {row["id"] for row in GOLD if row["scenario"] == scenario}
    assert 0.15 < len(positive_ids - anchored_ids) / len(positive_ids) < 0.35
    assert len(anchored_ids - positive_ids) > 0.3 * len(anchored_ids)
