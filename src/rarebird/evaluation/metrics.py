"""Ranking metrics, including the relative ones of Osprey, section 7, which need no false negative count."""

from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OperatingPoint:
    """A method's metrics at one threshold, relative to a baseline with at least one true positive."""

    threshold: float
    true_positives: int
    precision: float
    relative_recall: float
    """The fraction of the baseline's true positives that the method also retrieves."""
    relative_coverage: float
    """The method's true positive count divided by the baseline's."""
    reached: bool
    """False if no threshold attains the requested value, in which case this is the closest point."""


class PrecisionRecallCurve:
    """The precision-recall curve of `scores`, where `positives` holds the keys of all positive items.

    `thresholds`, `true_positives` and `precisions` have one element per distinct score above 0, in descending
    order of score. Tied items are retrieved together, and an item without a score above 0 never is.
    """

    def __init__(self, scores: Mapping[Hashable, float], positives: Set[Hashable]) -> None:
        self._positive_scores = {key: scores[key] for key in positives if scores.get(key, 0) > 0}
        self._positive_count = len(positives)
        values = np.fromiter(scores.values(), dtype=float, count=len(scores))
        negated_thresholds, tie_counts = np.unique(-values[values > 0], return_counts=True)
        self.thresholds = -negated_thresholds
        negated_positive_scores = np.sort([-score for score in self._positive_scores.values()])
        self.true_positives = np.searchsorted(negated_positive_scores, negated_thresholds, "right")
        self.precisions = self.true_positives / np.cumsum(tie_counts)

    def compute_average_precision(self) -> float | None:
        """Return sum_k((recall_k - recall_(k-1)) * precision_k), or None if there are no positives."""
        true_positive_gains = np.diff(self.true_positives, prepend=0)
        return (
            float(true_positive_gains @ self.precisions) / self._positive_count
            if self._positive_count
            else None
        )

    def compute_recall_at_precision(self, precision: float) -> float | None:
        """Return the highest recall with at least `precision`, or None if there are no positives."""
        true_positive_count = int(self.true_positives[self.precisions >= precision].max(initial=0))
        return true_positive_count / self._positive_count if self._positive_count else None

    def find_point_at_true_positives(self, baseline_true_positives: Set[Hashable]) -> OperatingPoint | None:
        """Return the point at the highest threshold with as many true positives as the baseline.

        Returns None if the baseline or the curve has no true positive.
        """
        if not (baseline_true_positives and self._positive_scores):
            return None
        baseline_count, retrievable_count = len(baseline_true_positives), len(self._positive_scores)
        index = np.searchsorted(self.true_positives, min(baseline_count, retrievable_count))
        return self._build_point(int(index), baseline_true_positives, retrievable_count >= baseline_count)

    def find_point_at_precision(
        self, precision: float, baseline_true_positives: Set[Hashable]
    ) -> OperatingPoint | None:
        """Return the point with the most true positives among those with at least `precision`.

        Returns None if the baseline or the curve has no true positive.
        """
        if not (baseline_true_positives and self._positive_scores):
            return None
        max_precision = float(self.precisions.max())
        index = np.argmax(np.where(self.precisions >= min(precision, max_precision), self.true_positives, -1))
        return self._build_point(int(index), baseline_true_positives, max_precision >= precision)

    def _build_point(
        self, index: int, baseline_true_positives: Set[Hashable], reached: bool
    ) -> OperatingPoint:
        threshold, true_positive_count = float(self.thresholds[index]), int(self.true_positives[index])
        shared_count = sum(self._positive_scores.get(key, 0) >= threshold for key in baseline_true_positives)
        precision = float(self.precisions[index])
        relative_recall = shared_count / len(baseline_true_positives)
        relative_coverage = true_positive_count / len(baseline_true_positives)
        return OperatingPoint(
            threshold, true_positive_count, precision, relative_recall, relative_coverage, reached
        )
