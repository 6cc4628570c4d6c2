"""Search and guidance by meaning, on the suite's train splits: `python -m benchmarks.guided_semantic DATA`.

Every figure is a mean over scenarios, then over corpora. The teacher's answers are `teacher_labels.csv`.
"""

import argparse
import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.corpora import build_corpus
from benchmarks.guided_report import print_table
from benchmarks.simulation.rule_writing import RuleWritingSimulator
from benchmarks.tasks import CORPUS_NAMES, Task, load_task
from rarebird.arrays import Bools, Floats
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.rules.lf import LFRole
from rarebird.rules.rule import ANCHOR, OPPOSER
from rarebird.schemas.selection import Query, Strategy
from rarebird.selection.encoders import NO_ENCODERS, SearchEncoders, load_search_encoders
from rarebird.selection.guide import Guide
from rarebird.selection.index import CorpusIndex
from rarebird.selection.search_index import SearchIndex, SearchWeights, ShardIndex

SHOWN_COUNT, ANCHOR_COUNT = 10, 5
ABLATIONS = {
    "static embeddings alone": SearchWeights(bm25=0, late_interaction=0, reranking=0, feedback=0),
    "no BM25": SearchWeights(bm25=0),
    "no late interaction": SearchWeights(late_interaction=0),
    "no reranking": SearchWeights(reranking=0),
    "no feedback": SearchWeights(feedback=0),
}

Measurements = Iterator[tuple[str, float]]


def measure_search(index: CorpusIndex, name: str, sentence: str, is_positive: Bools) -> Measurements:
    """Yield the precision at 20, and the average precision of the 1,000 results."""
    similarities = index.compute_similarity([sentence])
    hits = is_positive[np.argsort(-similarities, kind="stable")[: np.count_nonzero(similarities)]]
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    yield f"Search{name}: precision at 20", hits[:20].sum() / 20
    yield f"Search{name}: average precision", precisions[hits].sum() / is_positive.sum()


def compute_shown_fraction(index: CorpusIndex, queries: Sequence[Query], row_mask: Bools) -> float:
    """Return the fraction of `SHOWN_COUNT` posts that were shown and are in `row_mask`."""
    return row_mask[index.find_post_rows([query.id for query in queries])].sum() / SHOWN_COUNT


def measure_guide(
    index: CorpusIndex, guide: Guide, name: str, is_positive: Bools, is_anchored: Bools
) -> Measurements:
    """Yield the quality of the first posts and anchors, on the rows that no anchor covers."""
    queries = guide.next(Strategy.MISSED, SHOWN_COUNT)
    yield f"{name}: positives among posts shown", compute_shown_fraction(index, queries, is_positive)
    rules = [suggestion.rule for suggestion in guide.suggest(3 * ANCHOR_COUNT)]
    patterns = [rule.pattern for rule in rules if rule.type == ANCHOR][:ANCHOR_COUNT]
    is_hit = np.zeros(len(index), dtype=bool)
    for pattern in patterns:
        rows = np.concatenate([index.search(term) for term in pattern.split("|")])
        is_hit[rows := rows[~is_anchored[rows]]] = True
        yield f"{name}: precision of an anchor", is_positive[rows].mean()
        is_stopword = all(word in ENGLISH_STOP_WORDS or len(word) < 2 for word in re.split("[ '|]", pattern))
        yield f"{name}: anchors of English stopwords", is_stopword
    f1 = 2 * (is_hit & is_positive).sum() / (is_hit.sum() + (is_positive & ~is_anchored).sum())
    yield f"{name}: F1 of the anchors together", f1


def read_teacher_answers(task: Task, index: CorpusIndex, scenario: str) -> Floats:
    """Return the recorded answer for each row, or NaN."""
    answers = np.full(len(index), np.nan)
    for record in csv.DictReader((task.directory / "teacher_labels.csv").read_text().splitlines()):
        if record["scenario"] == scenario:
            answers[index.find_post_rows([record["id"]])] = float(record["probability"])
    return answers


def measure_task(task: Task, encoders: SearchEncoders, with_ablations: bool) -> Measurements:
    """Yield every measurement of every scenario of `task`."""
    simulator = RuleWritingSimulator(build_corpus(task.train.posts))
    index, shards = simulator.index, [ShardIndex(simulator.corpus.candidates.texts, encoders.static)]
    applied_sheet = simulator.apply_rules(task.rules)
    for description in task.descriptions:
        scenario, sentence = description.scenario, description.pattern
        is_positive = index.make_row_mask(index.find_post_rows(task.train.positive_ids[scenario]))
        for name, weights in ABLATIONS.items() if with_ablations else ():
            index.search_index = SearchIndex(shards, encoders, weights)
            yield from measure_search(index, f", {name}", sentence, is_positive)
        index.search_index = SearchIndex(shards, encoders)
        yield from measure_search(index, "", sentence, is_positive)

        queries = Guide(index, None, scenario).next(n=SHOWN_COUNT, examples=[sentence])
        yield "`--example`: positives among posts shown", compute_shown_fraction(index, queries, is_positive)
        guide = Guide(index, None, scenario, rules=[description])
        yield from measure_guide(index, guide, "Description", is_positive, np.zeros_like(is_positive))
        anchors = [rule for rule in task.rules if rule.scenario == scenario and rule.type == ANCHOR]
        for anchor in anchors[:2]:
            votes = simulator.apply_rules([anchor]).compute_votes(scenario)
            guide, is_anchored = Guide(index, votes, scenario), votes.get_fired_mask(LFRole.ANCHOR, 1)
            yield from measure_guide(index, guide, "One anchor", is_positive, is_anchored)

        votes = applied_sheet.compute_votes(scenario)
        is_anchored = votes.get_fired_mask(LFRole.ANCHOR, 1)
        for name, answers in ("Sheet", None), ("Sheet, teacher", read_teacher_answers(task, index, scenario)):
            guide = Guide(index, votes, scenario, teacher_answers=answers)
            error_rate = compute_shown_fraction(index, guide.next(n=SHOWN_COUNT), is_positive != is_anchored)
            yield f"{name}: anchors' errors among posts shown", error_rate
            for rule in (suggestion.rule for suggestion in guide.suggest(3 * ANCHOR_COUNT)):
                if rule.type == OPPOSER:
                    rows = index.search(rule.pattern)
                    yield f"{name}: precision of an opposer", 1 - is_positive[rows[is_anchored[rows]]].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", choices=CORPUS_NAMES, nargs="+", default=CORPUS_NAMES)
    arguments = parser.parse_args()
    columns = {"Default": load_search_encoders(TRANSFORMER_ENCODER), "No encoder": NO_ENCODERS}
    corpus_means = defaultdict(lambda: defaultdict(list))
    for corpus_name in arguments.corpora:
        task = load_task(arguments.data / corpus_name)
        for column, encoders in columns.items():
            values = defaultdict(list)
            for name, value in measure_task(task, encoders, with_ablations=column == "Default"):
                values[name].append(value)
            for name, scenario_values in values.items():
                corpus_means[name][column].append(np.mean(scenario_values))
    print_table(
        "Train splits",
        ["Measure", *columns],
        (
            [name, *(f"{np.mean(means[column]):.2f}" if means[column] else "" for column in columns)]
            for name, means in sorted(corpus_means.items())
        ),
    )


if __name__ == "__main__":
    main()
