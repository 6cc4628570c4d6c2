"""The betting test's error rate, and its confidence sequence."""

import numpy as np
import pytest

from rarebird.auditing.betting import compute_lower_bound, compute_rejection_boundary


@pytest.mark.parametrize("null_mean", [0.3, 0.8, 0.95])
def test_the_exact_probability_of_ever_rejecting_a_true_null_is_at_most_alpha(null_mean):
    boundary, surviving = compute_rejection_boundary(null_mean, 0.04), np.ones(1)
    for sample_size in range(1, 3000):
        surviving = np.convolve(surviving, [1 - null_mean, null_mean])
        surviving[boundary[sample_size] :] = 0
    assert 0.025 < 1 - surviving.sum() <= 0.04


@pytest.mark.parametrize(("null_mean", "sample_size"), [(0.5, 20), (0.8, 60), (0.9, 400)])
def test_the_lower_bound_passes_the_null_mean_exactly_at_the_boundary(null_mean, sample_size):
    positive_count = compute_rejection_boundary(null_mean, 0.04)[sample_size]
    below, above = (
        compute_lower_bound(np.array([count]), np.array([sample_size]), 0.04)
        for count in (positive_count - 1, positive_count)
    )
    assert below < null_mean <= above
