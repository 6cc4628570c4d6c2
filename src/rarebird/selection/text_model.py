"""A text model of seed rows against the whole corpus, which fits in milliseconds.

It adds an embedding centroid to naive Bayes, which ignores the terms that the rules match. On the business
benchmark's train half, naive Bayes ranked uncovered positives better than ridge regression on the terms did.
"""

from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from rarebird.arrays import Bools, Floats
from rarebird.selection.index import CorpusIndex
from rarebird.selection.search_index import normalize_vector

SEED_PROBABILITY = 0.6
"""The assumed probability that a search hit, or a post near an example or a description, is positive."""
_FEEDBACK_ROW_COUNT = 30
_TOPIC_WORD_COUNT = 10
# The coefficients of a search's similarity and of the text score in a log relevance, each scaled to at most
# 1. Set on the suite's train splits.
_SIMILARITY_EXPONENT, _TEXT_SCORE_EXPONENT = 12, 3.6
# The pseudo-count in the numerator and denominator of a term's ratio. Values from 0.3 to 1 made no difference
# on the same data.
_SMOOTHING = 0.3
# A term with at least this fraction of its rows covered is redundant with the rules.
_MIN_COVERED_FRACTION = 0.9
# The standard deviation of the embedding scores, relative to naive Bayes. Set on the suite's train splits.
_EMBEDDING_WEIGHT = 2.0
_BIN_GROWTH_FACTOR = 2
_FIRST_BIN_SIZE = 20


def find_covered_terms(index: CorpusIndex, covered_mask: Bools) -> Bools:
    """Return a mask of the terms that occur almost only in rows of `covered_mask`, as rule keywords do."""
    return np.asarray(index.sum_by_term(covered_mask) >= _MIN_COVERED_FRACTION * index.document_frequency)


def compute_seed_weights(similarities: Floats) -> Floats:
    """Weight the rows with the highest `similarities` as seeds, as in pseudo-relevance feedback."""
    top_similarities = -np.sort(-similarities[similarities > 0])[:_FEEDBACK_ROW_COUNT]
    if not len(top_similarities):
        return np.zeros_like(similarities)
    weights = (similarities / top_similarities.mean() * SEED_PROBABILITY).clip(max=1)
    return np.asarray(weights * (similarities >= top_similarities[-1]))


class TextModel:
    """Scores each row by its similarity to the seed rows.

    `seed_weights` has a weight from 0 to 1 per row, and `ignored_mask` marks the terms that get weight 0.
    With a = `_SMOOTHING` and counts weighted by `seed_weights`:

        term_weights = log((observed_counts + a) / (expected_counts + a))    shape (term_count,)
        scores = index.vectors @ term_weights + c * embeddings @ centroid    shape (row_count,)

    `centroid` points toward the seed rows' embeddings. The second term is centered, and c sets its scale.
    """

    def __init__(self, index: CorpusIndex, seed_weights: Floats, ignored_mask: Bools) -> None:
        self._index, self._seed_weights = index, seed_weights
        self._observed_counts = observed_counts = index.sum_by_term(seed_weights)
        seed_fraction = observed_counts.sum() / index.document_frequency.sum().clip(min=1)
        expected_counts = index.document_frequency * seed_fraction + _SMOOTHING
        self.term_weights: Floats = np.log((observed_counts + _SMOOTHING) / expected_counts) * ~ignored_mask
        self.scores: Floats = index.vectors @ self.term_weights
        # Seed rows are scored leave-one-out. Otherwise every one of them would score high.
        for seed_rows, seed_vectors in index.vectors.iter_batches(np.flatnonzero(seed_weights)):
            terms = seed_vectors.indices
            contributions = np.repeat(seed_weights[seed_rows], np.diff(seed_vectors.indptr))
            leave_one_out_counts = (observed_counts[terms] - contributions).clip(0)
            seed_vectors.data *= (
                np.log((leave_one_out_counts + _SMOOTHING) / expected_counts[terms]) * ~ignored_mask[terms]
            )
            self.scores[seed_rows] = seed_vectors.sum(axis=1)
        if (centroid := index.compute_centroid(seed_weights)).any():
            cosines = index.search_index.compute_dot_products(centroid)[index.candidates.post]
            scale = _EMBEDDING_WEIGHT * (self.scores.std() or 1) / max(float(cosines.std()), 1e-6)
            self.scores += scale * (cosines - cosines.mean())

    @cached_property
    def topic_vector(self) -> Floats:
        """The unit mean embedding of the words that best select the seed rows, by precision times recall."""
        index, word_count = self._index, self._index.terms.word_count
        weights = self._observed_counts[:word_count] ** 2 / index.document_frequency[:word_count]
        words = np.argsort(-weights, kind="stable")[:_TOPIC_WORD_COUNT]
        embeddings = index.search_index.embed_texts(list(map(index.terms.get_text, words.tolist())))
        return normalize_vector(weights[words] @ embeddings)

    def compute_log_relevances(self, similarities: Floats) -> Floats:
        """Combine `scores` with each row's similarity to the query that selected the seed rows."""
        scaled_similarities = similarities / similarities.max(initial=1e-9)
        scaled_scores = self.scores.clip(0) / self.scores.max(initial=1e-9)
        return np.asarray(
            _SIMILARITY_EXPONENT * (scaled_similarities - 1) + _TEXT_SCORE_EXPONENT * scaled_scores
        )

    def estimate_seed_rates(self) -> Floats:
        """Return, for each row, the mean seed weight of the rows with a similar score.

        Rates are fitted by isotonic regression over bins of geometrically growing size, so they never
        decrease with the score.
        """
        if not len(self.scores):
            return self.scores
        sorted_scores = -np.sort(-self.scores)
        ranks = _FIRST_BIN_SIZE * _BIN_GROWTH_FACTOR ** np.arange(32)
        edges = np.unique(np.append(sorted_scores[ranks[ranks < len(sorted_scores)]], sorted_scores[[0, -1]]))
        lower_edges = edges[: max(len(edges) - 1, 1)]
        seed_rows = np.flatnonzero(self._seed_weights)
        bin_indices = np.searchsorted(lower_edges, self.scores[seed_rows], side="right") - 1
        bin_starts = np.searchsorted(sorted_scores[::-1], lower_edges)
        bin_sizes = np.diff(bin_starts, append=len(sorted_scores))
        bin_weights = np.bincount(bin_indices, self._seed_weights[seed_rows], len(lower_edges))
        bin_rates = isotonic_regression(bin_weights / bin_sizes, weights=bin_sizes).x
        bin_medians = sorted_scores[::-1][bin_starts + bin_sizes // 2]
        return np.asarray(np.interp(self.scores, bin_medians, bin_rates), np.float32)
