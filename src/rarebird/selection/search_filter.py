"""Restricting selection to a search pattern or to posts similar to examples. It requires no rules."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rarebird.arrays import Bools, Floats
from rarebird.selection.candidate_statistics import POSITIVE, CandidateStatistics
from rarebird.selection.strategies import Ranking, format_top_terms
from rarebird.selection.text_model import (
    SEED_PROBABILITY,
    TextModel,
    compute_seed_weights,
    find_covered_terms,
)

# The most typical post has exp(_RELEVANCE_EXPONENT) times the relevance of a post with score 0.
_RELEVANCE_EXPONENT = 2
# Subtracted from the log relevance of a row that a positive anchor already covers.
_ANCHORED_PENALTY = 4


class SearchFilter:
    """`row_mask` marks the rows that match `pattern` and are similar to the normalized `examples`."""

    def __init__(self, statistics: CandidateStatistics, pattern: str, examples: Sequence[str]) -> None:
        index = statistics.index
        self._statistics, self.pattern, self.examples = statistics, pattern, examples
        self.row_mask: Bools = (
            index.make_row_mask(index.search(pattern)) if pattern else np.ones(len(index), dtype=bool)
        )
        self._seed_weights: Floats = self.row_mask * np.float32(SEED_PROBABILITY)
        if examples:
            self._similarities = index.compute_similarity(examples, self.row_mask)
            self.row_mask = self._similarities > 0
            self._seed_weights = compute_seed_weights(self._similarities)

    @cached_property
    def text_model(self) -> TextModel:
        """The text model fitted on the seed rows. Without examples, it ignores the terms `pattern` covers."""
        index = self._statistics.index
        return TextModel(
            index, self._seed_weights, find_covered_terms(index, self.row_mask & (not self.examples))
        )

    def compute_probabilities(self) -> Floats:
        """Return the probability that each row is relevant to the pattern or the examples."""
        return np.maximum(self._seed_weights, self.text_model.estimate_seed_rates())

    def build_ranking(self) -> Ranking:
        """Rank by descending text score and similarity, with a penalty for rows with a positive anchor."""
        statistics, text_model = self._statistics, self.text_model
        if self.examples:
            log_relevances = text_model.compute_log_relevances(self._similarities)
        else:
            scores = text_model.scores
            log_relevances = _RELEVANCE_EXPONENT * scores.clip(0) / scores.max(initial=1e-9)

        def format_reason(row: int) -> str:
            cause = "reads like your examples" if self.examples else "matches your search"
            top_terms = format_top_terms(statistics, row, text_model.term_weights) if self.examples else ""
            determiner = "an" if statistics.is_anchored[POSITIVE, row] else "no"
            return f"It {cause}{top_terms}, and {determiner} anchor finds it."

        costs = -np.exp(log_relevances - _ANCHORED_PENALTY * statistics.is_anchored[POSITIVE])
        return Ranking(costs, format_reason, use_mmr=True)
