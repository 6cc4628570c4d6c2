"""The design of a sequential audit: its thresholds, and their order of testing."""

from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.schemas.gates import ScenarioSummary

# Each threshold has one of these fractions of the pool at or above it.
_POOL_FRACTIONS = np.array([0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0])
# The fixed sequence starts at this fraction of the pool, or lower if that has too few candidates.
_FIRST_POOL_FRACTION, _MIN_FIRST_CANDIDATE_COUNT = 0.15, 60
# The training score distribution counts as this many candidates, so that a small pool has a design too.
_PSEUDO_CANDIDATE_COUNT = 40


@dataclass(frozen=True)
class AuditDesign:
    """What an audit fixes before its first draw.

    `thresholds` descend. Stratum k has the scores from `thresholds[k]` up to the previous threshold, and the
    fraction `shares[k]` of the pool. The thresholds from `first_index` on are tested in a fixed sequence
    against `primary_target`, unless that is None.
    """

    thresholds: list[float]
    shares: list[float]
    primary_target: float | None
    first_index: int


def assign_strata(thresholds: list[float], scores: Floats) -> Ints:
    """Return the index of the first of the descending `thresholds` that each score reaches."""
    return np.searchsorted(-np.array(thresholds), -scores)


def find_threshold_index(design: AuditDesign, threshold: float) -> int:
    """Return the index of the lowest of the design's thresholds that is at least `threshold`, or else 0."""
    return max(sum(value >= threshold for value in design.thresholds) - 1, 0)


def design_audit(summary: ScenarioSummary, pool_scores: Floats, target: float) -> AuditDesign:
    """Choose the thresholds from the scores alone. They include the models' own threshold for `target`."""
    curve_scores, alert_rates = np.array(
        [(point.threshold, point.alerts_per_100k) for point in summary.curve]
    ).T
    pseudo_rates = alert_rates[-1] * (np.arange(_PSEUDO_CANDIDATE_COUNT) + 0.5) / _PSEUDO_CANDIDATE_COUNT
    scores = np.concatenate([pool_scores, curve_scores[np.searchsorted(alert_rates, pseudo_rates)]])
    quantiles = np.quantile(scores, 1 - _POOL_FRACTIONS[:-1], method="higher")
    model_threshold = summary.get_uncertified_threshold(target)
    thresholds = sorted({*quantiles.tolist(), model_threshold, summary.floor}, reverse=True)
    pool_counts, counts = (
        np.bincount(assign_strata(thresholds, values), minlength=len(thresholds))
        for values in (pool_scores, scores)
    )
    shares = np.maximum(counts, 0.5) / np.maximum(counts, 0.5).sum()
    preferred_index = thresholds.index(quantiles[_POOL_FRACTIONS[:-1] == _FIRST_POOL_FRACTION].item())
    populated_index = int(np.searchsorted(pool_counts.cumsum(), _MIN_FIRST_CANDIDATE_COUNT))
    first_index = max(preferred_index, min(populated_index, thresholds.index(model_threshold)))
    return AuditDesign(thresholds, shares.tolist(), target, first_index)
