"""Updates a label model's weights with labeled rows, by maximum a posteriori (MAP) estimation."""

import numpy as np
from scipy.special import log_expit, log_softmax

from rarebird.arrays import Floats, Ints
from rarebird.labeling.label_matrix import LabelMatrix, LabelModelWeights
from rarebird.regression import DesignMatrix

# Scales of the Gaussian prior's standard deviations, in logits.
_SUM_WEIGHT_STD, _MAX_WEIGHT_STD, _BIAS_STD = 0.7, 0.8, 0.5
# The total sample weight of the smallest class in the text model, relative to its L2 penalty.
_TEXT_MODEL_CLASS_WEIGHT = 200


def fit_map_weights(
    prior_weights: LabelModelWeights, label_matrix: LabelMatrix, labels: Ints, text_logits: Floats | None
) -> LabelModelWeights:
    """Return the MAP weights for `labels`, under a Gaussian prior centered on `prior_weights`.

        minimize  cross_entropy(labels, logits(weights)) + |(weights - prior_weights) / prior_std|^2 / 2

    LF weights are constrained to be non-negative. Rows are selected for review by their text, so they are a
    biased sample given their votes. With `text_logits`, of shape (row_count, class_count), only the text
    model's residuals move the LF weights, and the bias is unchanged.
    """
    from scipy.optimize import minimize

    class_count, weight_count = label_matrix.class_count, prior_weights.sum_weights.size
    prior_mean = np.concatenate([array.ravel() for array in prior_weights])
    prior_std = np.concatenate(
        [
            _SUM_WEIGHT_STD * (0.5 + prior_weights.sum_weights.ravel().clip(max=1)),
            _MAX_WEIGHT_STD * prior_weights.max_weights.ravel().clip(1e-3, 1),
            np.full(class_count, _BIAS_STD),
        ]
    )
    one_hot_labels = np.eye(class_count)[labels]
    columns, cells = label_matrix.matrix.indices, label_matrix.cell_indices

    offset = 0 if text_logits is None else text_logits - label_matrix.compute_logits(prior_weights)

    def unpack_weights(z_scores: Floats) -> LabelModelWeights:
        sum_weights, max_weights, bias = np.split(
            prior_mean + prior_std * z_scores, [weight_count, 2 * weight_count]
        )
        return LabelModelWeights(
            sum_weights.reshape(-1, class_count).clip(0), max_weights.reshape(-1, class_count).clip(0), bias
        )

    def compute_loss_and_gradient(z_scores: Floats) -> tuple[float, Floats]:
        weights = unpack_weights(z_scores)
        log_probabilities = log_softmax(label_matrix.compute_logits(weights) + offset, axis=1)
        residuals = np.exp(log_probabilities) - one_hot_labels
        vote_residuals = residuals.take(cells)
        # The subgradient of max pooling is divided equally among the votes that attain the maximum.
        is_maximum = weights.max_weights.take(columns) >= label_matrix.max_pool(weights.max_weights).take(
            cells
        )
        subgradients = is_maximum / np.bincount(cells, is_maximum).take(cells)
        gradients = (
            np.bincount(columns, vote_residuals, weight_count),
            np.bincount(columns, vote_residuals * subgradients, weight_count),
            residuals.sum(axis=0),
        )
        loss = float(z_scores @ z_scores / 2 - (one_hot_labels * log_probabilities).sum())
        return loss, z_scores + prior_std * np.concatenate(gradients)

    parameter_count = len(prior_mean)
    lower_bounds = np.where(np.arange(parameter_count) < 2 * weight_count, -prior_mean / prior_std, -np.inf)
    bounds = np.column_stack([lower_bounds, np.full(parameter_count, np.inf)])
    solution = minimize(
        compute_loss_and_gradient,
        np.zeros(parameter_count),
        jac=True,
        bounds=bounds,
        options={"maxiter": 100},
    )
    map_weights = unpack_weights(solution.x)
    return map_weights if text_logits is None else map_weights._replace(bias=prior_weights.bias)


def predict_text_logits(
    train_features: DesignMatrix, soft_labels: Floats, query_features: DesignMatrix
) -> Floats:
    """Fit one-vs-rest logistic regressions to `soft_labels`, and return the logits of `query_features`.

    `soft_labels` and the result have one column per class. Two classes need only one regression.
    """
    min_class_mass = max(soft_labels.sum(axis=0).min(), _TEXT_MODEL_CLASS_WEIGHT / 3)
    sample_weight = np.full(len(soft_labels), _TEXT_MODEL_CLASS_WEIGHT / min_class_mass)
    logits = [
        query_features.compute_logits(train_features.fit_logistic(class_labels, sample_weight))
        for class_labels in soft_labels.T[soft_labels.shape[1] == 2 :]
    ]
    return np.transpose([np.zeros_like(logits[0]), *logits]) if len(logits) == 1 else log_expit(logits).T
