"""Training estimates for a scenario, and the threshold that it is served with."""

import math
from dataclasses import dataclass, field

from rarebird.formatting import format_count


def round_down(fraction: float) -> float:
    """Round a lower bound down to two decimals, so that it never claims more than was proved.

    >>> round_down(0.886), round_down(0.57)
    (0.88, 0.57)
    """
    return math.floor(fraction * 100 + 1e-9) / 100


@dataclass(frozen=True)
class CurvePoint:
    """An operating point. `precision` is the models' estimate, which only an audit can confirm."""

    threshold: float
    alerts_per_100k: float
    precision: float


@dataclass(frozen=True)
class ScenarioSummary:
    """The training results of a scenario. Scorers with equal `fingerprint`s give identical scores."""

    scenario: str
    fingerprint: str
    base_rate: float
    floor: float
    """The minimum gate threshold. Ingest stores the candidates that score at or above it."""
    cascade_keeps: float
    """Cascade recall: the estimated fraction of candidates at or above `floor` that no early exit drops."""
    curve: list[CurvePoint]
    """Sorted by descending threshold, down to `floor`."""
    rule_weights: dict[str, float] = field(default_factory=dict)
    """By rule id: the mean contribution of a match to the label model's logit."""
    unseen_anchor_scores: dict[str, float] = field(default_factory=dict)
    """By pattern, for each positive anchor with no training match: the score if it is the only match."""

    def format_unseen_anchor_warnings(self, threshold: float) -> list[str]:
        """Return one message per unseen positive anchor, comparing its score with the gate's `threshold`."""
        return [
            f"{self.scenario}: the anchor `{pattern}` matched no training candidate. On the rule alone, "
            f"a match scores {score:.3f} and {'alerts' if score >= threshold else 'does not alert'} "
            f"(gate threshold {threshold:.3f}). Import posts that it matches, and train again."
            for pattern, score in sorted(self.unseen_anchor_scores.items())
        ]

    def get_uncertified_threshold(self, target: float) -> float:
        """Return the lowest threshold with estimated precision >= `target`, or else the highest one."""
        passing_thresholds = [point.threshold for point in self.curve if point.precision >= target]
        return min(passing_thresholds, default=self.curve[0].threshold)

    def estimate_alerts_per_100k(self, threshold: float) -> float:
        """Return the alert rate at the nearest curve point at or above `threshold`, or 0 if none."""
        return max(
            (point.alerts_per_100k for point in self.curve if point.threshold >= threshold), default=0.0
        )


@dataclass(frozen=True)
class Measurement:
    """A fraction measured from `answer_count` human answers, with its 95% interval."""

    estimate: float
    lower: float
    upper: float
    answer_count: int

    def format(self) -> str:
        """Format the estimate, and the interval rounded outwards.

        >>> Measurement(0.543, 0.446, 0.641, 105).format()
        '0.54 (0.44 to 0.65, from 105 answers)'
        """
        interval = f"{round_down(self.lower):.2f} to {1 - round_down(1 - self.upper):.2f}"
        return f"{self.estimate:.2f} ({interval}, from {format_count(self.answer_count, 'answer')})"


@dataclass(frozen=True)
class RecallStrata:
    """The strata of a recall sample's frame, by descending score, with `sizes` candidates each.

    `pivot_rank` is the number of events that the models expect in the frame.
    """

    min_scores: list[float]
    max_scores: list[float]
    sizes: list[int]
    pivot_rank: int


@dataclass(frozen=True)
class Gate:
    """The alert threshold of a scenario, with its certificate and measurements.

    `bound` is the certified lower bound on precision, from `yeses` positives among `answers` reviews in the
    audit numbered `round`. `due` is the reason that the certificate needs a new audit, or null.
    """

    scenario: str
    target: float
    threshold: float
    certified: bool = False
    version: int = 1
    bound: float | None = None
    round: int | None = None
    answers: int = 0
    yeses: int = 0
    due: str | None = None
    measured_precision: Measurement | None = None
    measured_recall: Measurement | None = None
    estimated_precision: float | None = None
    """The models' estimate at `threshold`, updated with the audit's answers. Null if there is no answer."""
    best_precision: float | None = None
    """The highest such estimate at any threshold."""


@dataclass(frozen=True)
class GateChange:
    """The cost of replacing a scenario's gate. `message` states the other fields in a sentence.

    `true_alert_ratio` is the estimated number of right alerts after the change, divided by that before it,
    so it is also the ratio of the recalls. It is null if there was none before.
    """

    scenario: str
    threshold_before: float
    threshold_after: float
    alerts_per_100k_before: float
    alerts_per_100k_after: float
    true_alert_ratio: float | None
    certified_after: bool
    message: str
