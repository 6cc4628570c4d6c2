"""Trains the text model, a logistic regression on TF-IDF and embeddings, on a label model's probabilities."""

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from rarebird.arrays import Bools, Floats
from rarebird.models.linear import LinearModel
from rarebird.regression import DesignMatrix
from rarebird.rules.lf import LFRole
from rarebird.training.cluster_debiasing import compute_cluster_offsets, compute_shrinkage
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.training_set import TrainingSet

# A term belongs to an anchor if this fraction of its rows is anchored, which has at most this p-value.
_MIN_ANCHORED_FRACTION, _SIGNIFICANCE_LEVEL = 0.9, 1e-3


def train_text_model(training_set: TrainingSet, scenario: str, soft_labels: Floats) -> LinearModel:
    """Refine `soft_labels` with the words around the anchors, and fit them. They have one item per row."""
    votes, sampling_weights = training_set.get_votes(scenario), training_set.sample.weights
    is_anchored = votes.get_fired_mask(LFRole.ANCHOR, 1) | votes.get_fired_mask(LFRole.ANCHOR, -1)
    # Hard negatives are oversampled, so they have the lowest sampling weights.
    unanchored_weights = np.sqrt(sampling_weights / sampling_weights.max())
    weights = np.where(is_anchored, 1, unanchored_weights.clip(PARAMETERS.min_hard_negative_weight))
    features = training_set.design_matrix
    is_context_term = ~_find_anchor_terms(features.sparse_features, is_anchored)
    has_entities = training_set.sample.has_entities
    weak_anchor_weights = PARAMETERS.weak_anchor_weight_scale * _scale_weights(weights, soft_labels)
    # With entities, anchor terms are never hidden: they encode whether a match is in the entity's scope.
    if np.average(soft_labels, weights=sampling_weights) >= PARAMETERS.high_base_rate:
        return _self_train(training_set, soft_labels, weak_anchor_weights, is_context_term | has_entities)
    if has_entities:
        return training_set.build_linear_model(features.fit_logistic(soft_labels, weak_anchor_weights))
    context_features = DesignMatrix(
        _scale_columns(features.sparse_features, is_context_term * np.float32(1)),
        features.dense_features[:, :0],
    )
    context_logits = training_set.predict_out_of_fold(
        context_features, soft_labels, PARAMETERS.context_weight_scale * _scale_weights(weights, soft_labels)
    )
    targets = _combine_with_context(soft_labels, context_logits, is_anchored)
    return training_set.build_linear_model(features.fit_logistic(targets, _scale_weights(weights, targets)))


def _scale_weights(weights: Floats, targets: Floats) -> Floats:
    reference_mass = PARAMETERS.reference_class_mass
    minority_mass = max(min(weights @ targets, weights @ (1 - targets)), reference_mass / 4)
    return np.asarray(
        weights * PARAMETERS.row_weight * (reference_mass / minority_mass) ** PARAMETERS.class_mass_exponent
    )


def _find_anchor_terms(tfidf: sparse.csr_array, is_anchored: Bools) -> Bools:
    frequencies = np.bincount(tfidf.indices, minlength=tfidf.shape[1])
    anchored_frequencies = np.bincount(
        tfidf.indices, np.repeat(is_anchored, np.diff(tfidf.indptr)), len(frequencies)
    )
    is_significant = is_anchored.mean() ** anchored_frequencies < _SIGNIFICANCE_LEVEL
    return np.asarray(is_significant & (anchored_frequencies > _MIN_ANCHORED_FRACTION * frequencies))


def _scale_columns(matrix: sparse.csr_array, scales: Floats) -> sparse.csr_array:
    return sparse.csr_array(
        (matrix.data * scales[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    )


def _combine_with_context(soft_labels: Floats, context_logits: Floats, is_anchored: Bools) -> Floats:
    """Co-training: move each anchored row's label by the logit of a model that cannot see the anchors.

    Where that model separates the anchored rows, the anchors' words have several senses, and it finds the
    right one. Otherwise it is noise, and has no effect.
    """
    anchored_logits, targets = context_logits[is_anchored], soft_labels.copy()
    reliability = np.interp(anchored_logits.std(), PARAMETERS.context_std_range, (0, 1))
    shifts = reliability * PARAMETERS.context_logit_weight * (anchored_logits - anchored_logits.mean())
    targets[is_anchored] = expit(logit(soft_labels[is_anchored]) + shifts)
    return targets


def _self_train(
    training_set: TrainingSet, soft_labels: Floats, weights: Floats, is_retained_term: Bools
) -> LinearModel:
    """Debias the labels by cluster, and refine them with the retained terms and the embeddings.

    targets = sigmoid(debiased_label_logits + self_training_weight * standardized_model_logits)
    """
    term_scales = is_retained_term * np.float32(PARAMETERS.context_term_scale)
    tfidf, embeddings = training_set.design_matrix.sparse_features, training_set.design_matrix.dense_features
    features, cluster_ids = (
        DesignMatrix(_scale_columns(tfidf, term_scales), embeddings),
        training_set.cluster_ids,
    )
    shrinkage = compute_shrinkage(cluster_ids, soft_labels)
    label_logits = logit(soft_labels) - shrinkage * compute_cluster_offsets(cluster_ids, logit(soft_labels))
    coefficients = features.fit_logistic(expit(label_logits), weights)
    for _ in range(PARAMETERS.self_training_round_count):
        logits = features.compute_logits(coefficients)
        logits -= logits.mean() + shrinkage * compute_cluster_offsets(cluster_ids, logits)
        targets = expit(label_logits + PARAMETERS.self_training_weight * logits / (logits.std() + 1e-9))
        coefficients = features.fit_logistic(targets, weights, initial_coefficients=coefficients)
    coefficients[: len(term_scales)] *= term_scales
    return training_set.build_linear_model(coefficients)
