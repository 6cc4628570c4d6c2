"""The serialized form of every binary label model, which is all that serving needs of it."""

import msgspec
import numpy as np
from scipy import sparse

from rarebird.arrays import Floats
from rarebird.rules.votes import Votes


class WeightTable(msgspec.Struct, frozen=True):
    """Binary label model weights, with shape (lf_count,). For a row's votes, each in {-1, 0, 1}:

    logit = bias + votes @ weights + max(max_weights[votes > 0]) - max(max_weights[votes < 0])
    """

    weights: Floats
    bias: float
    max_weights: Floats | None = msgspec.field(name="entries", default=None)

    def compute_logits(self, votes: Votes) -> Floats:
        """Return the logit of the positive class, with shape (row_count,)."""
        logits = np.asarray(self.bias + votes.matrix @ self.weights)
        if self.max_weights is None:
            return logits
        _, maxima = self._max_pool(votes)
        return np.asarray(logits + maxima[1::2] - maxima[::2])

    def compute_rule_weights(self, votes: Votes, sample_weight: Floats) -> dict[str, float]:
        """Return, by rule id, the rule's mean contribution to the logit of the rows on which it fires."""
        if not votes.lfs:
            return {}
        rule_ids, rule_indices = np.unique([lf.rule.id for lf in votes.lfs], return_inverse=True)
        matrix, lf_count = votes.matrix, len(rule_indices)
        rule_hits = (
            abs(matrix) @ sparse.csr_array((np.ones(lf_count), (np.arange(lf_count), rule_indices))) > 0
        )
        vote_weights = self.weights[matrix.indices]
        if self.max_weights is not None:
            # A row's max-pooled term is divided among its votes, in proportion to their `max_weights`.
            (cells, maxima), vote_max_weights = self._max_pool(votes), self.max_weights[matrix.indices]
            cell_totals = np.bincount(cells, vote_max_weights)[cells].clip(1e-9)
            vote_weights = vote_weights + maxima[cells] * vote_max_weights / cell_totals
        contributions = vote_weights * matrix.data * np.repeat(sample_weight, np.diff(matrix.indptr))
        rule_totals = np.bincount(rule_indices[matrix.indices], contributions, len(rule_ids))
        means = rule_totals / (sample_weight @ rule_hits).clip(1e-9)
        return dict(zip(rule_ids.tolist(), means.round(4).tolist(), strict=True))

    def _max_pool(self, votes: Votes) -> tuple[np.ndarray, Floats]:
        """Return each vote's cell, `2 * row + (vote > 0)`, and the maximum of `max_weights` in each cell."""
        matrix, maxima = votes.matrix, np.zeros(2 * len(votes))
        cells = np.repeat(np.arange(0, len(maxima), 2), np.diff(matrix.indptr)) + (matrix.data > 0)
        if self.max_weights is not None:
            np.maximum.at(maxima, cells, self.max_weights[matrix.indices])
        return cells, maxima
