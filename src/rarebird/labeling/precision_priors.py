"""Fits the label model when the user states each LF's precision, as with Snorkel's `prec_init`."""

import numpy as np
from scipy.special import logit

from rarebird.arrays import Floats, Ints
from rarebird.labeling.base_rate import calibrate_bias, find_best_f1_threshold
from rarebird.labeling.fitting import FitResult
from rarebird.labeling.label_matrix import LabelMatrix, LabelModelWeights
from rarebird.labeling.supervised_update import fit_map_weights

# Agreement cannot tell a precise LF from an imprecise one that the others happen to repeat, so the stated
# precision has most of the weight.
_PRIOR_WEIGHT = 0.8


def apply_precision_priors(
    estimate: FitResult,
    precisions: Floats,
    label_matrix: LabelMatrix,
    sample_weight: Floats,
    labels: Ints,
    is_balance_fixed: bool,
) -> FitResult:
    """Move the unsupervised `estimate` towards `precisions`, then update it with the labeled rows.

        weight[lf, k] = w * max(0, logit(precisions[lf]) - logit(class_balance[k])) + (1 - w) * estimate

    where w is `_PRIOR_WEIGHT`. `precisions` has shape (lf_count,). The other parameters are as in
    `fit_weights`.
    """
    (sum_weights, max_weights, bias), class_balance, thresholds = estimate
    prior_weights = (logit(precisions)[:, None] - logit(class_balance)).clip(0)
    weights = LabelModelWeights(
        _PRIOR_WEIGHT * prior_weights + (1 - _PRIOR_WEIGHT) * sum_weights,
        (1 - _PRIOR_WEIGHT) * max_weights,
        bias,
    )
    row_weights = sample_weight / sample_weight.sum()
    weights = calibrate_bias(label_matrix, weights, row_weights, class_balance)
    if (is_labeled := labels >= 0).any():
        weights = fit_map_weights(weights, label_matrix.take(is_labeled), labels[is_labeled], None)
        if is_balance_fixed:
            weights = calibrate_bias(label_matrix, weights, row_weights, class_balance)
    probabilities = label_matrix.compute_probabilities(weights)
    if not is_balance_fixed:
        class_balance = row_weights @ probabilities
    elif label_matrix.class_count == 2:
        threshold = find_best_f1_threshold(probabilities[:, 1], row_weights)
        thresholds = np.array([1 - threshold, threshold])
    return FitResult(weights, class_balance, thresholds)
