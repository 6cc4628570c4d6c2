"""The posterior of the positive rates of score strata, under a Gaussian process prior on their logits."""

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats, Ints

_MAX_NEWTON_STEP_COUNT = 50
_MAX_NEWTON_STEP, _TOLERANCE = 2.0, 1e-3


def fit_logits(
    prior_mean: Floats, prior_inverse_covariance: Floats, positive_counts: Ints, answer_counts: Ints
) -> tuple[Floats, Floats]:
    """Return the mode and the covariance of the Laplace approximation, for a binomial likelihood.

    Every vector has shape (stratum_count,). The likelihood holds for any sampling scheme that sees only the
    scores and earlier answers, so every answer is used.
    """
    logits = prior_mean
    for _ in range(_MAX_NEWTON_STEP_COUNT):
        rates = expit(logits)
        gradient = positive_counts - answer_counts * rates - prior_inverse_covariance @ (logits - prior_mean)
        covariance = np.linalg.inv(prior_inverse_covariance + np.diag(answer_counts * rates * (1 - rates)))
        step = covariance @ gradient
        step_size = np.abs(step).max()
        logits = logits + step / max(step_size / _MAX_NEWTON_STEP, 1)
        if step_size < _TOLERANCE:
            break
    return logits, covariance
