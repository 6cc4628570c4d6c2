"""Fits the label model's weights to a label matrix, without scikit-learn, which is slow to import."""

from typing import NamedTuple

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.labeling.accuracy_estimation import LFAccuracyEstimator
from rarebird.labeling.base_rate import calibrate_bias, find_best_f1_threshold
from rarebird.labeling.label_matrix import LabelMatrix, LabelModelWeights
from rarebird.labeling.lf_groups import LFPriors
from rarebird.labeling.supervised_update import fit_map_weights, predict_text_logits
from rarebird.regression import DesignMatrix, limit_blas_threads

# Above this many votes, rows are subsampled so that each LF has about `TARGET_VOTES_PER_LF`.
_MAX_VOTE_COUNT, TARGET_VOTES_PER_LF = 500_000, 1000


class FitResult(NamedTuple):
    """A fitted label model. `class_balance` and `thresholds` have shape (class_count,)."""

    weights: LabelModelWeights
    class_balance: Floats
    thresholds: Floats
    """The predicted class is `argmax(probabilities - thresholds)`."""


@limit_blas_threads()
def fit_weights(
    label_matrix: LabelMatrix,
    lf_priors: LFPriors,
    sample_weight: Floats,
    labels: Ints,
    text_features: DesignMatrix | None,
    class_balance: Floats | None,
) -> FitResult:
    """Estimate LF weights without supervision, then update them with the labeled rows.

    `sample_weight`, `labels` (a class, or -1 if unlabeled) and `text_features` have one item per row.
    `class_balance` is estimated if it is `None`.
    """
    inclusion_probabilities = _compute_inclusion_probabilities(label_matrix) * (sample_weight > 0)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(label_matrix)) < inclusion_probabilities)
    sampled_matrix, sampled_features = label_matrix.take(rows), text_features and text_features.take(rows)
    sample_weight = sample_weight[rows] / inclusion_probabilities[rows]
    weights, fitted_balance = LFAccuracyEstimator(
        sampled_matrix, lf_priors, sample_weight, class_balance, sampled_features
    ).fit()
    row_weights = sample_weight / sample_weight.sum()
    if (is_labeled := labels >= 0).any():
        text_logits = None
        if text_features and sampled_features:
            text_logits = predict_text_logits(
                sampled_features,
                sampled_matrix.compute_probabilities(weights),
                text_features.take(is_labeled),
            )
        weights = fit_map_weights(weights, label_matrix.take(is_labeled), labels[is_labeled], text_logits)
        if class_balance is None:
            fitted_balance = row_weights @ sampled_matrix.compute_probabilities(weights)
        else:
            weights = calibrate_bias(sampled_matrix, weights, row_weights, class_balance)
    if class_balance is None or label_matrix.class_count > 2:
        return FitResult(weights, fitted_balance, np.full(label_matrix.class_count, 0.5))
    threshold = find_best_f1_threshold(sampled_matrix.compute_probabilities(weights)[:, 1], row_weights)
    return FitResult(weights, fitted_balance, np.array([1 - threshold, threshold]))


def _compute_inclusion_probabilities(label_matrix: LabelMatrix) -> Floats:
    """Return each row's sampling probability: the mean of its votes' `TARGET_VOTES_PER_LF / vote_count`."""
    matrix = label_matrix.matrix
    if matrix.nnz <= _MAX_VOTE_COUNT:
        return np.ones(len(label_matrix))
    row_vote_counts = np.diff(matrix.indptr)
    column_rates = TARGET_VOTES_PER_LF / np.bincount(matrix.indices, minlength=matrix.shape[1]).clip(1)
    row_rates = matrix @ column_rates / row_vote_counts.clip(1)
    empty_row_rate = TARGET_VOTES_PER_LF / max(1, np.sum(row_vote_counts == 0))
    return np.asarray(np.where(row_vote_counts > 0, row_rates, empty_row_rate).clip(max=1))
