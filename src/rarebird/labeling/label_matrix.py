"""A sparse one-hot label matrix for any number of classes, and the weights that map it to logits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from rarebird.arrays import Bools, Floats, Ints
from rarebird.errors import InvalidInput

ABSTAIN = -1


class LabelModelWeights(NamedTuple):
    """The label model's parameters. Over the LFs that vote for class `k` on a row:

        logit[k] = bias[k] + sum(sum_weights[lf, k]) + max(max_weights[lf, k])

    `sum_weights` and `max_weights` have shape (lf_count, class_count) and are non-negative. The max-pooled
    term reflects that the first vote for a rare class is much more informative than the second.
    """

    sum_weights: Floats
    max_weights: Floats
    bias: Floats


@dataclass(frozen=True)
class LabelMatrix:
    """LF votes by row. `matrix` has a 1 in column `lf_index * class_count + label` for each vote."""

    matrix: sparse.csr_array
    class_count: int

    @classmethod
    def from_array(cls, labels: Any, class_count: int) -> Self:
        """Convert a label matrix in Snorkel's format, with shape (row_count, lf_count).

        A dense one holds a class, or -1 to abstain. A sparse one holds `label + 1`, unless it contains a
        negative value. Raises `InvalidInput` for any other shape or value.
        """
        if sparse.issparse(labels) and labels.ndim == 2:
            labels = sparse.csr_array(labels)
            if labels.data.min(initial=0) < 0:
                return cls.from_array(labels.toarray(), class_count)
            if not (labels.has_canonical_format and labels.data.all()):
                labels = labels.copy()
                labels.sum_duplicates()
                labels.eliminate_zeros()
            indptr, lf_indices, votes = labels.indptr, labels.indices, labels.data - np.int32(1)
        else:
            labels = np.asarray(labels)
            if labels.ndim != 2 or labels.dtype.kind not in "if" or not labels.shape[1]:
                raise InvalidInput("A label matrix holds signed numbers: a row per item and a column per LF.")
            flat_indices = np.flatnonzero(labels != ABSTAIN)
            row_offsets = np.arange(len(labels) + 1) * labels.shape[1]
            indptr, votes = np.searchsorted(flat_indices, row_offsets), labels.take(flat_indices)
            lf_indices = flat_indices - np.repeat(row_offsets[:-1], np.diff(indptr))
        is_integral = votes.dtype.kind != "f" or (votes == votes.round()).all()
        if not is_integral or votes.min(initial=0) < 0 or votes.max(initial=0) >= class_count:
            raise InvalidInput(
                f"A vote is a class from 0 to {class_count - 1}, or -1 to abstain, but the label matrix has "
                "other values. Check the LFs, or set `cardinality` to the number of classes."
            )
        columns = lf_indices * class_count + votes.astype(lf_indices.dtype, copy=False)
        shape = labels.shape[0], labels.shape[1] * class_count
        return cls(sparse.csr_array((np.ones(len(columns)), columns, indptr), shape=shape), class_count)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def lf_count(self) -> int:
        """The number of LFs."""
        return int(self.matrix.shape[1]) // self.class_count

    def take(self, rows: Ints | Bools) -> Self:
        """Return the rows selected by indices or by a mask."""
        return type(self)(self.matrix[rows], self.class_count)

    @cached_property
    def cell_indices(self) -> Ints:
        """For each vote, its index in a flattened array of shape (row_count, class_count)."""
        row_offsets = np.repeat(np.arange(len(self)) * self.class_count, np.diff(self.matrix.indptr))
        return np.asarray(row_offsets + self.matrix.indices % self.class_count)

    def max_pool(self, values: Floats) -> Floats:
        """Return the maximum of `values` over the votes for each row and class, or 0 without votes.

        `values` has shape (lf_count, class_count), and the result has shape (row_count, class_count).
        """
        maxima = np.zeros(len(self) * self.class_count)
        if values.any():
            np.maximum.at(maxima, self.cell_indices, values.take(self.matrix.indices))
        return maxima.reshape(-1, self.class_count)

    def compute_conditional_probabilities(self, posterior: Floats) -> Floats:
        """Return P(vote | class), given each row's class probabilities `posterior`.

        The result has shape (lf_count, class_count + 1, class_count). On the middle axis, 0 is an abstention.
        """
        shape = self.lf_count, self.class_count, self.class_count
        vote_rates = (self.matrix.T @ posterior / posterior.sum(axis=0).clip(1e-12)).reshape(shape)
        return np.concatenate([(1 - vote_rates.sum(axis=1, keepdims=True)).clip(0), vote_rates], axis=1)

    def compute_logits(self, weights: LabelModelWeights) -> Floats:
        """Return the logits, with shape (row_count, class_count)."""
        class_count = self.class_count
        column_weights = (weights.sum_weights[:, :, None] * np.eye(class_count)).reshape(-1, class_count)
        return np.asarray(self.matrix @ column_weights + self.max_pool(weights.max_weights) + weights.bias)

    def compute_probabilities(self, weights: LabelModelWeights) -> Floats:
        """Return the softmax of the logits, with shape (row_count, class_count)."""
        # Column-major order makes NumPy's inner loop run over the long axis.
        return np.asarray(softmax(np.asfortranarray(self.compute_logits(weights)), axis=1))
