"""A scenario's model before any answer: its label model, its text model and its descriptions, calibrated."""

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats
from rarebird.inference.release import Ensemble
from rarebird.models.linear import LinearModel
from rarebird.regression import fit_map_logistic
from rarebird.rules.lf import LFRole
from rarebird.training.end_model_trainer import train_text_model
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.training_set import TrainingSet


def get_prior_ensemble(training_set: TrainingSet) -> Ensemble:
    """Return the ensemble that combines the label model with the result of `fit_prior_model`."""
    has_entities = training_set.sample.has_entities
    return Ensemble(PARAMETERS.entity_label_weight if has_entities else PARAMETERS.post_label_weight, 1.0)


def fit_prior_model(training_set: TrainingSet, scenario: str, label_logits: Floats) -> LinearModel:
    """Return the end model for `get_prior_ensemble`. `label_logits` has one item per row.

    With anchors, Platt scaling reverses the text model's shrinkage, and the mean score equals the label
    model's mean probability.
    """
    from scipy.optimize import brentq

    inputs, weights, soft_labels = training_set.inputs, training_set.sample.weights, expit(label_logits)
    similarity_model = _build_similarity_model(training_set, scenario)
    offsets = get_prior_ensemble(training_set).label_weight * label_logits
    if not training_set.get_votes(scenario).get_fired_mask(LFRole.ANCHOR, 1).any():
        model = similarity_model.scale(PARAMETERS.sole_similarity_weight)
        logits = np.sort(offsets + model.compute_logits(inputs))[::-1]
        return model.scale(1, -float(logits[: PARAMETERS.initial_positive_count][-1]))

    text_model = train_text_model(training_set, scenario, soft_labels)
    slope, _ = fit_map_logistic(
        [text_model.compute_logits(inputs)], soft_labels, weights, (1, 0), (10, 100), (0.5, None)
    )
    model = text_model.scale(PARAMETERS.end_weight_scale * min(slope, 4))
    model = model.add(similarity_model.scale(PARAMETERS.similarity_weight))
    logits = offsets + model.compute_logits(inputs)
    base_rate, max_bias = (
        np.average(soft_labels, weights=weights).clip(1e-9, 1 - 1e-9),
        abs(logits).max() + 30,
    )
    bias = brentq(
        lambda bias: np.average(expit(logits + bias), weights=weights) - base_rate, -max_bias, max_bias
    )
    return model.scale(1, float(bias))


def _build_similarity_model(training_set: TrainingSet, scenario: str) -> LinearModel:
    """Return the cosine to the scenario's descriptions, in standard deviations. Without one, it is 0."""
    terms, embedding = training_set.get_description_features(scenario)
    # Embeddings are more accurate alone than with terms.
    model = LinearModel(training_set.vocabulary, terms * (not embedding.any()), embedding, 0.0)
    similarity, weights = model.compute_logits(training_set.inputs), training_set.sample.weights
    variance = np.average((similarity - np.average(similarity, weights=weights)) ** 2, weights=weights)
    return model.scale(1 / float(np.sqrt(variance) + 1e-9))
