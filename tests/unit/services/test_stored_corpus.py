"""A corpus of memory-mapped shards gives the results of one shard in memory."""

import shutil
from dataclasses import replace
from itertools import batched

import numpy as np
import pytest

from rarebird import archive
from rarebird.labeling.analysis import build_exception_reports
from rarebird.labeling.corpus import Corpus
from rarebird.options import Options
from rarebird.posts.corpus import Shard
from rarebird.posts.entity_file import read_entities
from rarebird.posts.mentions import MentionFinder
from rarebird.review import Label, Review
from rarebird.rules.generator import LFGenerator
from rarebird.rules.rule import Rule
from rarebird.rules.sheet_file import read_sheet
from rarebird.sample import sample_file
from rarebird.schemas.selection import Strategy
from rarebird.selection import search_index, tfidf, vocabulary
from rarebird.selection.encoders import SearchEncoders
from rarebird.selection.guide import Guide
from rarebird.selection.index import CorpusIndex
from rarebird.selection.search_index import SearchIndex
from rarebird.training import naive_bayes, sampling
from rarebird_runtime import index_stores, shards
from rarebird_runtime.artifacts import ArtifactStore
from tests import sample
from tests.synthetic_data import encode_texts

ORIGINAL_POSTS = sample.load_posts("train")[:1500]
# Duplicates in the last shard, with smaller ids than their originals.
POSTS = [*ORIGINAL_POSTS, *(type(post)(f"!{post.id}", post.text) for post in ORIGINAL_POSTS[:100])]
RULES = [*read_sheet(sample_file("rules.xlsx").read_bytes()), Rule("M&A", "Exception", -1, "to acquire")]
REVIEWS = [Review(post.id, "M&A", Label.YES) for post in ORIGINAL_POSTS[:20]]
FINDER = MentionFinder(read_entities(sample_file("entities.csv").read_bytes()))


@pytest.fixture
def open_stored_corpus(tmp_path, monkeypatch):
    """A function that opens `POSTS` as a new process would, with every size limit far below the corpus."""
    store = ArtifactStore(str(tmp_path))
    for module in (shards, index_stores):
        monkeypatch.setattr(module, "get_artifact_store", lambda: store)
    refs = [shards.write_shard("p", posts) for posts in batched(POSTS, 700, strict=False)]

    def open_corpus(finder, entities_version="1"):
        monkeypatch.setattr(naive_bayes, "_TEXTS_PER_BATCH", 300)
        monkeypatch.setattr(naive_bayes, "_MAX_RETAINED_TOKENS", 7000)
        monkeypatch.setattr(vocabulary, "_KEYS_PER_PARTITION", 1000)
        monkeypatch.setattr(tfidf, "_ROWS_PER_BATCH", 20)
        monkeypatch.setattr(search_index, "_SHORTLIST_SIZE", 1200)
        loaded_shards = [shards.load_shard(ref, 10**6) for ref in refs]
        corpus_store = shards.create_index_store(f"{shards.get_project_prefix('p')}/indexes/corpus", 10**6)
        return Corpus(loaded_shards, finder, (), corpus_store, entities_version)

    monkeypatch.setattr(sampling, "PARAMETERS", replace(sampling.PARAMETERS, general_count_bounds=(50, 100)))
    return open_corpus


def compute_results(corpus, rules=RULES):
    applied = corpus.apply_rules(LFGenerator(rules, corpus.has_entities))
    index = CorpusIndex(corpus, SearchIndex.from_shards(corpus.shards, SearchEncoders(encode_words)))
    votes = applied.compute_votes("M&A")
    guide = Guide(index, votes, "M&A")
    queries = [
        *(query for strategy in Strategy for query in guide.next(strategy, 3, related=2)),
        *guide.next(n=3, search="acquire"),
        *guide.next(n=3, examples=["a company buys a rival"]),
    ]
    return {
        "votes": votes.matrix.toarray().tobytes(),
        "sample": archive.dumps(sampling.draw_sample(applied, REVIEWS, Options())),
        "holdout": list(corpus.holdout_posts),
        "exceptions": build_exception_reports(applied, "M&A"),
        "queries": [(query.id, query.entity, query.entity_spans) for query in queries],
        "suggestions": [(item.rule, item.hits, item.new_hits) for item in guide.suggest(6)],
    }


def encode_words(texts):
    return encode_texts([text.strip() or "empty" for text in texts])


def read_index_files(root):
    return {path: path.stat().st_ino for path in root.glob("projects/*/indexes/*/*")}


@pytest.mark.parametrize("finder", [None, FINDER], ids=["by post", "by entity"])
def test_results_are_the_same_when_built_reused_and_rebuilt(open_stored_corpus, tmp_path, finder):
    expected = compute_results(Corpus([Shard.from_posts(POSTS)], finder))
    assert all(expected.values())
    assert expected["exceptions"][0].hits
    assert compute_results(open_stored_corpus(finder)) == expected
    files = read_index_files(tmp_path)
    assert compute_results(open_stored_corpus(finder)) == expected
    assert read_index_files(tmp_path) == files
    for index, path in enumerate(sorted(files)):
        data = path.read_bytes()
        path.unlink()
        if index % 3:
            path.write_bytes(data[: len(data) // 2] if index % 3 == 1 else b"")
    assert compute_results(open_stored_corpus(finder)) == expected
    assert read_index_files(tmp_path).keys() == files.keys()


def test_other_entities_or_rules_replace_stored_values_without_affecting_a_reader(open_stored_corpus):
    expected = compute_results(first_corpus := open_stored_corpus(FINDER))
    for finder, version in ((MentionFinder(read_entities(b"name\nGlobex\nthe")), "2"), (None, "3")):
        for rules in (RULES, RULES[::2]):
            votes, expected_votes = (
                corpus.apply_rules(LFGenerator(rules, corpus.has_entities)).compute_votes("M&A").matrix
                for corpus in (open_stored_corpus(finder, version), Corpus([Shard.from_posts(POSTS)], finder))
            )
            np.testing.assert_array_equal(votes.toarray(), expected_votes.toarray())
    assert compute_results(first_corpus) == expected


def test_values_are_kept_in_memory_if_they_cannot_be_written(open_stored_corpus, tmp_path):
    shutil.rmtree(tmp_path / "partial")
    assert list(open_stored_corpus(None).candidates.posts) == POSTS
    assert not read_index_files(tmp_path)
