"""What a gate is expected to deliver, what is wrong with it, and what a change of gate costs."""

from dataclasses import dataclass, replace

import numpy as np

from rarebird.arrays import Floats
from rarebird.auditing.precision import estimate_model_precision
from rarebird.formatting import format_count
from rarebird.schemas.gates import Gate, GateChange, ScenarioSummary
from rarebird.schemas.releases import ScenarioRelease

_PSEUDO_COUNT = 0.5


@dataclass(frozen=True)
class HoldoutSummary:
    """What estimating recall needs beyond a `ScenarioSummary`, whose alert rates are of the training posts.

    Of `post_count` holdout posts, `alert_counts[i]` candidates reach the threshold of curve point i.
    """

    candidates_per_post: float
    post_count: int
    alert_counts: list[int]

    def count_alerts(self, summary: ScenarioSummary, threshold: float) -> int:
        """Return the count at the nearest point of `summary.curve` at or above `threshold`."""
        counts = zip(summary.curve, self.alert_counts, strict=True)
        return max((count for point, count in counts if point.threshold >= threshold), default=0)


def summarize_holdout(
    summary: ScenarioSummary, scores: Floats, post_count: int, candidates_per_post: float
) -> HoldoutSummary:
    """Count the `scores` of the holdout set at each point of `summary.curve`."""
    alert_counts = [int(np.count_nonzero(scores >= point.threshold)) for point in summary.curve]
    return HoldoutSummary(candidates_per_post, post_count, alert_counts)


def _estimate_recall(
    summary: ScenarioSummary, holdout: HoldoutSummary, threshold: float, precision: float
) -> float | None:
    """Divide the rate of true alerts by the base rate. An overfitted model alerts less on the holdout set."""
    if not (event_rate := summary.base_rate * holdout.candidates_per_post):
        return None
    alert_rate = summary.estimate_alerts_per_100k(threshold) / 100_000
    observed_count = holdout.count_alerts(summary, threshold)
    ratio = (observed_count + _PSEUDO_COUNT) / (alert_rate * holdout.post_count + _PSEUDO_COUNT)
    return min(alert_rate * min(ratio, 1) * precision / event_rate, 1.0)


def describe_gate(summary: ScenarioSummary, gate: Gate, holdout: HoldoutSummary | None) -> ScenarioRelease:
    """Return the estimates and warnings of `gate`. Without `holdout`, recall is not estimated."""
    alerts_per_100k = summary.estimate_alerts_per_100k(gate.threshold)
    precision = gate.estimated_precision or float(estimate_model_precision(summary, [gate.threshold])[0])
    estimated_recall = _estimate_recall(summary, holdout, gate.threshold, precision) if holdout else None
    scenario = ScenarioRelease(summary, gate, alerts_per_100k, precision, estimated_recall)
    warnings = []
    if scenario.is_target_unreachable:
        warnings.append(
            f"The target of {gate.target:g} is out of reach: the best precision at any threshold is an "
            f"estimated {min(scenario.best_precision, gate.target - 0.01):.2f}. "
            "Add rules or training reviews and train again, or lower the target."
        )
    if scenario.has_low_recall:
        warnings.append(
            f"It misses most events: its {'measured' if gate.measured_recall else 'estimated'} recall is "
            f"{scenario.recall:.2f}. Add rules or training reviews and train again, or lower the target."
        )
    elif holdout and not gate.measured_recall and not holdout.count_alerts(summary, gate.threshold):
        warnings.append(
            f"It may miss most events: none of {format_count(holdout.post_count, 'held-out post')} "
            "reaches the gate. Import more posts, or add rules or training reviews, and train again."
        )
    return replace(scenario, warnings=[*warnings, *summary.format_unseen_anchor_warnings(gate.threshold)])


def compute_gate_change(before: ScenarioRelease, after: ScenarioRelease) -> GateChange:
    """Return the cost of serving `after` in place of `before`."""
    true_rate_before, true_rate_after = (
        scenario.alerts_per_100k * scenario.estimated_precision for scenario in (before, after)
    )
    ratio = true_rate_after / true_rate_before if true_rate_before else None
    message = (
        f"alerts go from about {before.alerts_per_100k:,.0f} to {after.alerts_per_100k:,.0f} in 100,000 posts"
    )
    if before.gate.measured_recall and after.gate.measured_recall:
        recalls = before.gate.measured_recall.estimate, after.gate.measured_recall.estimate
        ratio = recalls[1] / recalls[0] if recalls[0] else None
        message += f", and measured recall from {recalls[0]:.2f} to {recalls[1]:.2f}"
    elif ratio is not None and round(ratio, 2) != 1:
        message += f", and recall {'rises' if ratio > 1 else 'falls'} by an estimated {abs(ratio - 1):.0%}"
    message += "."
    if after.alerts_per_100k < before.alerts_per_100k:
        message += " Candidates just under the gate stay visible as near misses."
    return GateChange(
        after.gate.scenario,
        before.gate.threshold,
        after.gate.threshold,
        before.alerts_per_100k,
        after.alerts_per_100k,
        ratio,
        after.gate.certified,
        f"At threshold {after.gate.threshold:.3f} instead of {before.gate.threshold:.3f}, {message}",
    )
