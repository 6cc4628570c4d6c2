"""Drift detection: recent traffic against the holdout set at training (Osprey, sections 2 and 3.3)."""

from collections.abc import Mapping

from scipy.special import bdtr

from rarebird.schemas.alerts import DriftMetric
from rarebird.schemas.ingest import DriftCounts

# A rate has drifted if it has at least doubled or halved, at this family-wise significance level.
_MIN_RATE_RATIO = 2.0
_SIGNIFICANCE_LEVEL = 0.001


def make_drift_metric_key(scenario: str, name: str) -> str:
    """Return the key of a scenario's metric in `DriftCounts.counts`."""
    return f"{scenario}\t{name}"


def compute_drift_metrics(
    training: DriftCounts, recent: DriftCounts, display_names: Mapping[str, str] | None = None
) -> list[DriftMetric]:
    """Compare each metric's `recent` rate with its `training` rate, both per 100,000 posts.

    Each metric gets a conditional binomial test in both directions, Bonferroni-corrected for the number of
    metrics. `display_names` maps metric names, such as rule ids, to readable ones. The result is empty if
    either window has no posts.
    """
    if not training.posts or not recent.posts:
        return []
    keys = sorted({*training.counts, *recent.counts})
    metrics = []
    for key in keys:
        training_count, recent_count = training.counts.get(key, 0), recent.counts.get(key, 0)
        # Conditional on their sum, each count is binomial. The null hypothesis is a rate ratio of
        # _MIN_RATE_RATIO, not equal rates.
        total_count = training_count + recent_count
        increase_p_value = bdtr(
            training_count, total_count, training.posts / (training.posts + _MIN_RATE_RATIO * recent.posts)
        )
        decrease_p_value = bdtr(
            recent_count, total_count, recent.posts / (recent.posts + _MIN_RATE_RATIO * training.posts)
        )
        scenario, _, name = key.partition("\t")
        rates = 100_000 * training_count / training.posts, 100_000 * recent_count / recent.posts
        drifted = bool(min(increase_p_value, decrease_p_value) < _SIGNIFICANCE_LEVEL / len(keys))
        metrics.append(DriftMetric(scenario, (display_names or {}).get(name, name), *rates, drifted))
    return metrics


def format_drift_warning(metric: DriftMetric) -> str:
    """Return a one-sentence warning that gives both rates of `metric`."""
    return (
        f"{metric.scenario}: {metric.name} went from {metric.training:,.0f} to {metric.recent:,.0f} "
        "in 100,000 posts since training."
    )
