"""Confidence intervals for a binomial proportion, such as a rule's precision on reviewed rows."""

from scipy.special import betaincinv

_TAIL_PROBABILITY = 0.025


def compute_clopper_pearson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """Return the lower and upper bound of the two-sided 95% Clopper-Pearson interval.

    >>> compute_clopper_pearson_interval(0, 0)
    (0.0, 1.0)
    """
    failure_count = trial_count - success_count
    lower = betaincinv(success_count, failure_count + 1, _TAIL_PROBABILITY) if success_count else 0
    upper = betaincinv(success_count + 1, failure_count, 1 - _TAIL_PROBABILITY) if failure_count else 1
    return float(lower), float(upper)
