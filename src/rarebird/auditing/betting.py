"""An anytime-valid test of a Bernoulli mean, by betting (Waudby-Smith and Ramdas, 2024).

Against the null hypothesis p <= m, the wealth after s positives and f negatives is

    W(m) = sum_j w_j * (1 + c_j * (1 - m) / m)^s * (1 - c_j)^f

where c_j is the fraction of its wealth that bet j stakes on a positive. Under the null, W is a nonnegative
supermartingale, so it ever reaches 1 / alpha with probability at most alpha (Ville's inequality). W decreases
in m, so the largest rejected m is a lower confidence sequence.
"""

from functools import lru_cache

import numpy as np

from rarebird.arrays import Floats, Ints

MAX_SAMPLE_SIZE = 5000
# A stake c is optimal for p = m + c * (1 - m). The weights were set by the simulations in benchmarks.audits.
_STAKES = np.array([0.15, 0.45, 0.75])
_STAKE_WEIGHTS = np.array([0.03, 0.42, 0.55])
_BISECTION_STEP_COUNT = 24


def _compute_log_wealth(positive_counts: Ints, sample_sizes: Ints, null_mean: float) -> Floats:
    log_wealths = np.multiply.outer(positive_counts, np.log1p(_STAKES * (1 - null_mean) / null_mean))
    log_wealths += np.multiply.outer(sample_sizes - positive_counts, np.log1p(-_STAKES))
    return np.asarray(np.logaddexp.reduce(log_wealths + np.log(_STAKE_WEIGHTS), axis=-1))


@lru_cache(maxsize=256)
def compute_rejection_boundary(null_mean: float, alpha: float) -> Ints:
    """Return, for each sample size n up to 2 * `MAX_SAMPLE_SIZE`, the fewest positives that reject the null.

    The value is n + 1 where no sample of size n rejects it.
    """
    sample_sizes = np.arange(2 * MAX_SAMPLE_SIZE + 1)
    low, high = np.zeros_like(sample_sizes), sample_sizes + 1
    while (low < high).any():
        middle = np.minimum((low + high) // 2, sample_sizes)
        is_rejected = _compute_log_wealth(middle, sample_sizes, null_mean) >= -np.log(alpha)
        low, high = np.where(is_rejected, low, middle + 1), np.where(is_rejected, middle, high)
    return high


def compute_lower_bound(positive_counts: Ints, sample_sizes: Ints, alpha: float) -> float:
    """Return the largest null mean that any of the given prefixes of one sample rejects, or 0."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        is_rejected = (_compute_log_wealth(positive_counts, sample_sizes, middle) >= -np.log(alpha)).any()
        low, high = (middle, high) if is_rejected else (low, middle)
    return low


def compute_min_sample_size(null_mean: float, alpha: float) -> int:
    """Return the size of the smallest all-positive sample that rejects `null_mean`.

    >>> compute_min_sample_size(0.8, 0.04), compute_min_sample_size(0.9, 0.04)
    (22, 46)
    """
    boundary = compute_rejection_boundary(null_mean, alpha)
    return int(np.count_nonzero(boundary > np.arange(len(boundary))))
