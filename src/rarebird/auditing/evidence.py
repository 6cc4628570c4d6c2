"""The answers of a sequential audit, and the certificates that they prove.

Every pool candidate has a fixed random priority. The sample of a threshold is the candidates at or above it
in priority order, up to the first that has no answer. That order does not depend on which candidates are
drawn or when, so each sample is i.i.d. for any reviewer, and one answer serves many thresholds.

The significance level is split between two families of tests, so that it holds for all targets together:

- `PRIMARY_ALPHA`: the thresholds in a fixed sequence against the primary target. A false certificate needs
  a false rejection at the first threshold that misses that target (Learn-then-Test; BARGAIN).
- `SIMULTANEOUS_ALPHA`: a confidence sequence for each threshold, with a Bonferroni correction. A fixed
  sequence would not do here: each target has its own first miss, so their errors would add up.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.auditing.betting import compute_lower_bound, compute_rejection_boundary
from rarebird.auditing.design import AuditDesign, assign_strata

PRIMARY_ALPHA, SIMULTANEOUS_ALPHA = 0.04, 0.01
UNANSWERED = -1


@dataclass(frozen=True)
class Certificate:
    """A lower confidence `bound` on the precision at `threshold`, from `yeses` positives in `answers`."""

    threshold: float
    bound: float
    answers: int
    yeses: int


@dataclass(frozen=True)
class Evidence:
    """The draws of an audit, by ascending priority. `labels` are 1, 0 or `UNANSWERED`.

    `cursors[k]` is the priority below which every candidate at or above threshold k has been drawn.
    """

    design: AuditDesign
    cursors: Floats
    priorities: Floats
    scores: Floats
    labels: Ints

    @cached_property
    def strata(self) -> Ints:
        """The stratum of each draw."""
        return assign_strata(self.design.thresholds, self.scores)

    @cached_property
    def stratum_counts(self) -> tuple[Ints, Ints]:
        """The number of positives and the number of answers in each stratum."""
        stratum_count = len(self.design.thresholds)
        return (
            np.bincount(self.strata[self.labels == 1], minlength=stratum_count),
            np.bincount(self.strata[self.labels != UNANSWERED], minlength=stratum_count),
        )

    @cached_property
    def answer_count(self) -> int:
        """The number of draws that have an answer."""
        return int(np.count_nonzero(self.labels != UNANSWERED))

    @property
    def simultaneous_alpha(self) -> float:
        """The significance level of each threshold's confidence sequence."""
        return SIMULTANEOUS_ALPHA / len(self.design.thresholds)

    @cached_property
    def prefix_counts(self) -> tuple[Ints, Ints]:
        """The positives and the size of each threshold's sample after each draw.

        Both have shape (threshold_count, draw_count + 1).
        """
        is_member = self.strata <= np.arange(len(self.cursors))[:, None]
        is_member &= self.priorities < self.cursors[:, None]
        is_member &= ~np.logical_or.accumulate(is_member & (self.labels == UNANSWERED), axis=1)
        counts = np.zeros((2, len(self.cursors), len(self.labels) + 1), dtype=np.int64)
        counts[0, :, 1:], counts[1, :, 1:] = is_member & (self.labels == 1), is_member
        counts = counts.cumsum(axis=2)
        return counts[0], counts[1]

    @property
    def sample_counts(self) -> tuple[Ints, Ints]:
        """The positives and the size of each threshold's whole sample."""
        return self.prefix_counts[0][:, -1], self.prefix_counts[1][:, -1]

    def _test_thresholds(self, target: float, alpha: float) -> Bools:
        positive_counts, sample_sizes = self.prefix_counts
        return np.asarray((positive_counts >= compute_rejection_boundary(target, alpha)[sample_sizes]).any(1))

    @cached_property
    def sequence_index(self) -> int:
        """The index of the first threshold of the fixed sequence that has not passed its test."""
        design = self.design
        if design.primary_target is None:
            return design.first_index
        has_passed = self._test_thresholds(design.primary_target, PRIMARY_ALPHA)[design.first_index :]
        return design.first_index + int(np.logical_and.accumulate(has_passed).sum())

    def find_certified_index(self, target: float) -> int | None:
        """Return the index of the lowest threshold that is certified for `target`, or None.

        A threshold loses its certificate while its whole sample is under `target`.
        """
        is_certified = self._test_thresholds(target, self.simultaneous_alpha)
        if target <= (self.design.primary_target or 0):
            is_certified[self.design.first_index : self.sequence_index] = True
        positive_counts, sample_sizes = self.sample_counts
        indices = np.flatnonzero(is_certified & (positive_counts >= target * sample_sizes))
        return int(indices[-1]) if len(indices) else None

    def certify_target(self, target: float) -> Certificate | None:
        """Return the certificate of the lowest threshold that is certified for `target`, or None."""
        if (index := self.find_certified_index(target)) is None:
            return None
        positive_counts, sample_sizes = (counts[index] for counts in self.prefix_counts)
        bound = max(target, compute_lower_bound(positive_counts, sample_sizes, self.simultaneous_alpha))
        if self.design.first_index <= index < self.sequence_index:
            bound = max(bound, self.design.primary_target or 0)
        yes_count, answer_count = int(positive_counts[-1]), int(sample_sizes[-1])
        return Certificate(
            self.design.thresholds[index], min(bound, yes_count / answer_count), answer_count, yes_count
        )
