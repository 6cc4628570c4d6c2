"""Precision by threshold: estimated from the models and an audit, and measured from the audit alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, logit

from rarebird.arrays import Floats
from rarebird.auditing.design import find_threshold_index
from rarebird.auditing.evidence import Evidence
from rarebird.auditing.posterior import fit_logits
from rarebird.schemas.gates import Measurement, ScenarioSummary

# Prior standard deviations of the error in the models' logits: of its mean, of its slope over the pool, and
# of its local variation, which has the given length scale as a fraction of the pool. From the suite.
_OFFSET_DEVIATION, _SLOPE_DEVIATION, _LOCAL_DEVIATION, _LENGTH_SCALE = 1.2, 2.0, 0.6, 0.3
_PRIOR_RATE_BOUNDS = (0.2, 0.92)
# If the target is out of reach, the gate gives up this much of the best precision for more alerts.
_BEST_PRECISION_TOLERANCE = 0.03
_MIN_GROUP_ANSWER_COUNT = 4
_TAIL_PROBABILITY = 0.025


@dataclass(frozen=True)
class PrecisionCurve:
    """The posterior mean and standard deviation of the precision at each threshold of an audit.

    `max_index` is the lowest threshold that an uncertified gate may take.
    """

    means: Floats
    deviations: Floats
    max_index: int

    def choose_index(self, target: float) -> int:
        """Return the lowest threshold that reaches `target` or, if none does, is close to the best."""
        means = self.means[: self.max_index + 1]
        min_precision = target if means.max() >= target else means.max() - _BEST_PRECISION_TOLERANCE
        return int(np.flatnonzero(means >= min_precision)[-1])


def estimate_model_precision(summary: ScenarioSummary, thresholds: Floats | list[float]) -> Floats:
    """Return the models' own estimate of the precision at each of `thresholds`."""
    points = summary.curve[::-1]
    return np.interp(thresholds, [point.threshold for point in points], [point.precision for point in points])


def estimate_precision_curve(summary: ScenarioSummary, evidence: Evidence, target: float) -> PrecisionCurve:
    """Update the models' precision curve with every answer of `evidence`."""
    thresholds, shares = evidence.design.thresholds, np.array(evidence.design.shares)
    cumulative_shares = shares.cumsum()
    positive_shares = estimate_model_precision(summary, thresholds) * cumulative_shares
    prior_rates = (np.diff(positive_shares, prepend=0) / shares).clip(*_PRIOR_RATE_BOUNDS)
    positions = cumulative_shares - shares / 2 - 0.5
    prior_covariance = (
        _OFFSET_DEVIATION**2
        + _SLOPE_DEVIATION**2 * np.outer(positions, positions)
        + _LOCAL_DEVIATION**2 * np.exp(-np.abs(positions - positions[:, None]) / _LENGTH_SCALE)
    )
    positive_counts, answer_counts = evidence.stratum_counts
    logits, covariance = fit_logits(
        logit(prior_rates), np.linalg.inv(prior_covariance), positive_counts, answer_counts
    )
    rates = expit(logits)
    weights = np.tri(len(shares)) * shares / cumulative_shares[:, None]
    jacobian = weights * (rates * (1 - rates))
    # Without an answer at or below a threshold, only the models' own estimate can put the gate there.
    model_index = find_threshold_index(evidence.design, summary.get_uncertified_threshold(target))
    max_index = int(np.flatnonzero(answer_counts).max(initial=model_index))
    return PrecisionCurve(weights @ rates, np.sqrt(((jacobian @ covariance) * jacobian).sum(1)), max_index)


def measure_precision(evidence: Evidence, index: int) -> Measurement | None:
    """Return the precision of the answers at or above threshold `index`, or None if there is no answer.

    Higher strata are sampled more densely, so the answers are post-stratified. The interval is
    Clopper-Pearson's at Kish's effective sample size (Korn and Graubard, 1998), widened by the share of the
    strata under the lowest answer.
    """
    positive_counts, answer_counts = (counts[: index + 1] for counts in evidence.stratum_counts)
    if not (answer_count := int(answer_counts.sum())):
        return None
    shares = np.array(evidence.design.shares[: index + 1]) / sum(evidence.design.shares[: index + 1])
    groups, unsampled_share = np.zeros(index + 1, dtype=np.int64), 0.0
    if evidence.sample_counts[1][index] < answer_count:
        lowest_stratum = np.flatnonzero(answer_counts)[-1]
        unsampled_share = float(shares[lowest_stratum + 1 :].sum())
        group, group_answer_count = 0, 0
        for stratum in range(lowest_stratum, -1, -1):
            if min(group_answer_count, int(answer_counts[: stratum + 1].sum())) >= _MIN_GROUP_ANSWER_COUNT:
                group, group_answer_count = group + 1, 0
            groups[stratum], group_answer_count = group, group_answer_count + int(answer_counts[stratum])
    weights = np.bincount(groups, shares) / np.bincount(groups, answer_counts)
    estimate = round(float(weights @ np.bincount(groups, positive_counts)), 12)
    effective_size = 1 / float(weights**2 @ np.bincount(groups, answer_counts))
    positives, negatives = estimate * effective_size, (1 - estimate) * effective_size
    lower = float(betaincinv(positives, negatives + 1, _TAIL_PROBABILITY)) if positives else 0.0
    upper = float(betaincinv(positives + 1, negatives, 1 - _TAIL_PROBABILITY)) if negatives else 1.0
    sampled_share = 1 - unsampled_share
    return Measurement(
        estimate, lower * sampled_share, min(upper * sampled_share + unsampled_share, 1.0), answer_count
    )
