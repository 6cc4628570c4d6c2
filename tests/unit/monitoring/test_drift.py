import numpy as np

from rarebird.monitoring.drift import compute_drift_metrics, format_drift_warning, make_drift_metric_key
from rarebird.schemas.ingest import DriftCounts

METRIC_KEY = make_drift_metric_key("Deals", "abc")


def test_large_rate_increase_or_decrease_is_drift():
    training = DriftCounts(20_000, {METRIC_KEY: 60})
    (increased,) = compute_drift_metrics(
        training, DriftCounts(50_000, {METRIC_KEY: 1500}), {"abc": "hits of `buys`"}
    )
    (decreased,) = compute_drift_metrics(training, DriftCounts(50_000, {}))
    assert increased.drifted
    assert decreased.drifted
    assert (
        format_drift_warning(increased)
        == "Deals: hits of `buys` went from 300 to 3,000 in 100,000 posts since training."
    )


def test_sampling_noise_is_not_drift():
    rng, rates = np.random.default_rng(0), np.geomspace(1e-5, 1e-2, 40)
    for _ in range(100):
        training, recent = (
            DriftCounts(
                post_count,
                {
                    make_drift_metric_key("S", str(index)): int(hit_count)
                    for index, hit_count in enumerate(rng.poisson(rates * post_count))
                },
            )
            for post_count in (16_000, 50_000)
        )
        assert not any(metric.drifted for metric in compute_drift_metrics(training, recent))


def test_small_window_is_not_drift():
    assert not compute_drift_metrics(DriftCounts(20_000, {METRIC_KEY: 60}), DriftCounts(10, {METRIC_KEY: 1}))[
        0
    ].drifted
    assert compute_drift_metrics(DriftCounts(20_000, {METRIC_KEY: 60}), DriftCounts()) == []
