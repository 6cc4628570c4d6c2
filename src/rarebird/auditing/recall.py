"""Recall, from a stratified sample of the candidates under the gate.

The frame is sorted by score and cut into strata whose sizes grow geometrically. The events in the largest
strata are too rare to count with a few hundred answers, so the positive rate is modelled as a smooth function
of the log rank, and the interval is a posterior credible interval under that model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from rarebird.arrays import Floats, Ints
from rarebird.auditing.design import assign_strata
from rarebird.auditing.posterior import fit_logits
from rarebird.schemas.gates import Measurement, RecallStrata, ScenarioSummary

# With fewer answers under the floor, the result would be mostly the prior.
MIN_RECALL_ANSWER_COUNT = 10
MAX_FRAME_POST_COUNT, MAX_RECALL_DRAW_COUNT = 100_000, 1200
_MIN_STRATUM_SIZE, _STRATUM_GROWTH_FACTOR = 4, 1.3
# Past the pivot rank, a candidate's sampling weight is rank ** -_SAMPLING_EXPONENT.
_SAMPLING_EXPONENT = 1.5
_MIN_PIVOT_RANK = 5
_POSTERIOR_SAMPLE_SIZE = 4000
_TAIL_PROBABILITY = 0.025


@dataclass(frozen=True)
class RatePrior:
    """A Gaussian process over the logit of the positive rate, at x = log(rank / pivot rank).

    Its mean is `intercept` + slope * x, with `head_slope` for x < 0 and `tail_slope` for x > 0. The defaults
    are from the suite's training splits.
    """

    intercept: float = -1.1
    head_slope: float = -1.4
    tail_slope: float = -1.5
    intercept_deviation: float = 1.0
    head_slope_deviation: float = 0.9
    tail_slope_deviation: float = 0.4
    local_deviation: float = 0.5
    length_scale: float = 1.5

    def compute_moments(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the covariance at `positions`."""
        head, tail = positions.clip(max=0), positions.clip(min=0)
        covariance = (
            self.intercept_deviation**2
            + self.head_slope_deviation**2 * np.outer(head, head)
            + self.tail_slope_deviation**2 * np.outer(tail, tail)
            + self.local_deviation**2 * np.exp(-np.abs(positions - positions[:, None]) / self.length_scale)
        )
        return self.intercept + self.head_slope * head + self.tail_slope * tail, covariance


RATE_PRIOR = RatePrior()


def _compute_positions(strata: RecallStrata) -> Floats:
    sizes = np.array(strata.sizes)
    return np.asarray(np.log((sizes.cumsum() - sizes / 2) / strata.pivot_rank))


def draw_recall_sample(
    scores: Floats, summary: ScenarioSummary, rng: np.random.Generator
) -> tuple[RecallStrata, Ints]:
    """Stratify the nonempty frame `scores`, and return the indices of its draws in the order of serving.

    Every prefix of the draws is uniform within each stratum (Efraimidis and Spirakis, 2006). Equal scores
    share a stratum.
    """
    sorted_scores, ranks = np.sort(scores)[::-1], [0]
    while ranks[-1] < len(scores):
        ranks.append(max(ranks[-1] + _MIN_STRATUM_SIZE, int(ranks[-1] * _STRATUM_GROWTH_FACTOR)))
    pool_size = int(np.count_nonzero(scores >= summary.floor))
    end_ranks = np.array([*ranks[1:], max(pool_size, 1)]).clip(max=len(scores))
    min_scores = sorted(set(sorted_scores[end_ranks - 1].tolist()), reverse=True)
    stratum_by_index = assign_strata(min_scores, scores)
    sizes = np.bincount(stratum_by_index)
    max_scores = sorted_scores[sizes.cumsum() - sizes]
    pivot_rank = max(round(summary.base_rate * len(scores)), _MIN_PIVOT_RANK)
    strata = RecallStrata(min_scores, max_scores.tolist(), sizes.tolist(), pivot_rank)
    weights = np.exp(-_SAMPLING_EXPONENT * _compute_positions(strata).clip(min=0))
    keys = rng.exponential(size=len(scores)) / weights[stratum_by_index]
    return strata, np.argsort(keys)[:MAX_RECALL_DRAW_COUNT]


def measure_recall(strata: RecallStrata, scores: Floats, labels: Ints, threshold: float) -> Measurement:
    """Return the recall at `threshold`, from the 0 or 1 `labels` of candidates with `scores`.

    The candidates may come from any sample that was chosen by score alone, such as a precision audit.
    """
    min_scores, max_scores, sizes = map(np.array, (strata.min_scores, strata.max_scores, strata.sizes))
    answer_strata = assign_strata(strata.min_scores, scores).clip(max=len(sizes) - 1)
    positive_counts, answer_counts = (
        np.bincount(values, minlength=len(sizes)) for values in (answer_strata[labels == 1], answer_strata)
    )
    prior_mean, prior_covariance = RATE_PRIOR.compute_moments(_compute_positions(strata))
    mode, covariance = fit_logits(prior_mean, np.linalg.inv(prior_covariance), positive_counts, answer_counts)

    # The seed is fixed, so that equal answers give an equal result.
    rng = np.random.default_rng(0)
    deviations = rng.standard_normal((_POSTERIOR_SAMPLE_SIZE, len(sizes))) @ np.linalg.cholesky(covariance).T
    logits, mode_rates = mode + deviations, expit(mode)
    # Importance weights correct the Laplace approximation, which is poor for strata with no positive.
    taylor_terms = deviations * mode_rates + deviations**2 * mode_rates * (1 - mode_rates) / 2
    importance_weights = softmax((taylor_terms - np.logaddexp(0, logits)) @ answer_counts)
    # The frame is itself a sample of the traffic, so each stratum's size has a Poisson error.
    event_counts = expit(logits) * rng.gamma(sizes, size=logits.shape)
    score_ranges = np.maximum(max_scores - min_scores, 1e-12)
    alert_fractions = np.where(threshold <= min_scores, 1, ((max_scores - threshold) / score_ranges).clip(0))
    # Jeffreys' prior on the count of alerts, so that a frame with none still has an upper bound.
    unseen_alert_counts = expit(logits[:, 0]) * rng.gamma(0.5, size=len(logits))
    recalls = (event_counts @ alert_fractions + unseen_alert_counts) / (
        event_counts.sum(1) + unseen_alert_counts
    )
    quantiles = _TAIL_PROBABILITY, 0.5, 1 - _TAIL_PROBABILITY
    lower, estimate, upper = np.quantile(
        recalls.clip(max=1), quantiles, weights=importance_weights, method="inverted_cdf"
    ).tolist()
    return Measurement(estimate, lower if alert_fractions.any() else 0.0, upper, len(labels))
