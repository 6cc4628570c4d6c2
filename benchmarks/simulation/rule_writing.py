"""The guided rule-writing loop, with a simulated expert instead of an analyst."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.simulation.experts import RuleWriter, SimulatedLF
from rarebird.arrays import Ints
from rarebird.labeling.corpus import AppliedCorpus, Corpus
from rarebird.rules.generator import LFGenerator
from rarebird.rules.matcher import Spans
from rarebird.rules.rule import Rule
from rarebird.schemas.selection import Strategy
from rarebird.selection.encoders import NO_ENCODERS, SearchEncoders
from rarebird.selection.guide import Guide
from rarebird.selection.index import CorpusIndex
from rarebird.selection.paper import PAPER_STRATEGIES, select_lowest_cost
from rarebird.selection.search_index import SearchIndex


def collect_votes(
    strategy: Strategy,
    expert: Callable[[int, np.random.Generator], SimulatedLF | None],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Iterator[Ints]:
    """Run the paper's loop indefinitely, and yield the vote counts after each query.

    The counts have `shape` (class_count, point_count). A point may be queried again, as in the paper. An LF
    that is returned again counts once.
    """
    counts, seen_lf_names = np.zeros(shape, dtype=np.int32), set()
    while True:
        lf = expert(int(select_lowest_cost(PAPER_STRATEGIES[strategy](counts), 1, rng)[0]), rng)
        if lf and lf.name not in seen_lf_names:
            seen_lf_names.add(lf.name)
            counts = counts.copy()
            counts[lf.label, lf.rows] += 1
        yield counts


def compute_majority_accuracy(counts: Ints, labels: Ints, split_ties: bool = False) -> float:
    """Return the accuracy of majority vote over `counts`, of shape (class_count, point_count).

    A tie, as on a point with no vote, scores 0. With `split_ties`, a tie among k classes that include the
    true one scores 1 / k.
    """
    is_top_class = counts == counts.max(axis=0)
    is_correct, tie_counts = is_top_class[labels, np.arange(len(labels))], is_top_class.sum(axis=0)
    return float(np.mean(is_correct / tie_counts if split_ties else is_correct & (tie_counts == 1)))


class QueryStep(NamedTuple):
    """One query: the row shown, whether it had a positive vote at that time, and the resulting sheet."""

    row: int
    is_covered: bool
    rules: list[Rule]


class RuleWritingSimulator:
    """Applies many sheets to a corpus of one shard, caching spans. The guide uses `encoders`."""

    def __init__(self, corpus: Corpus, encoders: SearchEncoders = NO_ENCODERS) -> None:
        self.corpus = corpus
        self.index = CorpusIndex(corpus, SearchIndex.from_shards(corpus.shards, encoders))
        self._spans: dict[str, Spans] = {}

    def apply_rules(self, rules: Sequence[Rule]) -> AppliedCorpus:
        """Apply `rules` like `Corpus.apply_rules`, scanning only for patterns that are not cached."""
        generator = LFGenerator(rules, self.corpus.has_entities)
        span_groups = [Spans(*np.empty((4, 0), dtype=np.int64))]
        for pattern_index, pattern in enumerate(generator.patterns):
            if pattern not in self._spans:
                self._spans[pattern] = self.index.find_spans(pattern)
            span_groups.append(
                self._spans[pattern]._replace(pattern=self._spans[pattern].pattern + pattern_index)
            )
        spans = Spans(*np.concatenate(span_groups, axis=1))
        return self.corpus.apply_rules(generator, lambda _: spans)

    def write_rules(
        self,
        scenario: str,
        strategy: Strategy,
        expert: RuleWriter,
        labels: Ints,
        rng: np.random.Generator,
        *,
        rules: Sequence[Rule] = (),
        with_reviews: bool = False,
    ) -> Iterator[QueryStep]:
        """Run the product's loop from the initial `rules` until no post is left, yielding each step.

        `labels` are 1 or -1 by row, and only the expert sees them. With `with_reviews`, the expert also
        labels each post that it is shown.
        """
        sheet, seen_ids, review_labels = list(rules), list[str](), np.zeros(len(labels), dtype=np.int8)
        candidates, guide = self.corpus.candidates, None
        while True:
            if guide is None or with_reviews:
                has_scenario_rule = any(rule.scenario == scenario for rule in sheet)
                votes = self.apply_rules(sheet).compute_votes(scenario) if has_scenario_rule else None
                guide = Guide(self.index, votes, scenario, review_labels=review_labels)
            if not (queries := guide.next(strategy, 1, seen_ids, rng)):
                return
            seen_ids.append(queries[0].id)
            rows = self.index.find_post_rows(seen_ids[-1:]).tolist()
            row = next(row for row in rows if candidates.entities[row] == queries[0].entity)
            is_covered = votes is not None and bool((votes.matrix[[row]].data > 0).any())
            review_labels[row] = labels[row] * with_reviews
            rule = expert(candidates.get_text(row), int(labels[row]), rng)
            if rule and rule not in sheet:
                sheet, guide = [*sheet, rule], None
            yield QueryStep(row, is_covered, sheet)
