"""Distills an end model that reads a transformer's embeddings into one that needs only static embeddings."""

import numpy as np

from rarebird.arrays import Floats
from rarebird.models.linear import LinearModel
from rarebird.regression import DesignMatrix
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.training_set import TrainingSet


def fit_cross_validated_ridge(
    training_set: TrainingSet, features: DesignMatrix, targets: Floats, relevance: Floats
) -> tuple[LinearModel, Floats]:
    """Regress `targets` on `features`. Return the mean of the folds' models, and out-of-fold predictions.

    `relevance`, from 0 to 1, is how much each row's error matters.
    """
    target_mean = float(targets.mean())
    weights = PARAMETERS.distillation_weight * relevance.clip(PARAMETERS.min_distillation_relevance)
    fold_coefficients = [
        features.fit_ridge(targets - target_mean, weights * (training_set.fold_indices != fold))
        for fold in range(PARAMETERS.fold_count)
    ]
    term_weights, dense_weights, bias = features.split_coefficients(
        np.mean(fold_coefficients, axis=0).astype(np.float32)
    )
    predictions = np.choose(training_set.fold_indices, list(map(features.compute_logits, fold_coefficients)))
    model = LinearModel(training_set.vocabulary, term_weights, dense_weights, bias + target_mean)
    return model, predictions + target_mean


def distill_student(
    training_set: TrainingSet, model: LinearModel, scores: Floats
) -> tuple[LinearModel, Floats]:
    """Return the student of `model`, and its out-of-fold logit for each row.

    The weights of terms and static embeddings are copied, so only the transformer's share of the logit is
    regressed. `scores` are the ensemble's probabilities with `model`.
    """
    static_count, embeddings = training_set.static_dimension_count, training_set.inputs.embeddings
    targets = (embeddings[:, static_count:] * model.dense_weights[static_count:]).sum(axis=1, dtype=float)
    features = DesignMatrix(
        training_set.design_matrix.sparse_features, embeddings[:, :static_count].astype(np.float32)
    )
    relevance = (scores / PARAMETERS.full_relevance_score).clip(max=1)
    regression, predictions = fit_cross_validated_ridge(training_set, features, targets, relevance)
    copied = LinearModel(model.vocabulary, model.term_weights, model.dense_weights[:static_count], model.bias)
    return copied.add(regression), copied.compute_logits(training_set.inputs) + predictions
