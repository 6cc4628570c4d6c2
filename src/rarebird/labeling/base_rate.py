"""Estimates the class balance, and fits a label model's bias and decision threshold to it."""

import numpy as np
from scipy.special import softmax

from rarebird.arrays import Floats
from rarebird.labeling.label_matrix import LabelMatrix, LabelModelWeights

# At this anchor mass per class, the dense and the rare-class estimates have equal weight.
_DENSE_ANCHOR_MASS = 0.04
# The exponent of the anchor mass in the dense estimate: for single-class LFs, and for multiclass LFs. With
# two classes, the mass of single-class LFs mostly reflects their author's choice of keywords.
_MASS_EXPONENTS = (0.1, 0.75)
_MIN_ANCHOR_MASS = 1e-9


def estimate_class_balance(anchor_mass: Floats, multiclass_vote_fraction: float) -> Floats:
    """Return the class balance, with shape (class_count,).

    `anchor_mass` is each class's anchor coverage, weighted by normalized precision. The anchors' false
    negatives are assumed to offset their false positives. The result is a geometric interpolation of:

    - a rare-class estimate, which assigns uncovered rows to the classes without anchors, or else to the
      first of two classes;
    - a dense estimate, which divides them equally. Its weight grows with the anchor mass of all classes.

    >>> estimate_class_balance(np.array([0, 0.002]), 0).round(3).tolist()
    [0.998, 0.002]
    >>> estimate_class_balance(np.array([0.2, 0.3]), 0).round(1).tolist()
    [0.5, 0.5]
    """
    mass = anchor_mass.clip(_MIN_ANCHOR_MASS)
    is_binary = len(mass) == 2
    exponent = (
        np.interp(multiclass_vote_fraction, (0, 1), _MASS_EXPONENTS) if is_binary else _MASS_EXPONENTS[1]
    )
    dense_logits = exponent * np.log(mass + (1 - min(float(mass.sum()), 1)) / len(mass))
    is_default = mass <= _MIN_ANCHOR_MASS
    is_default[0] |= is_binary and not is_default[1]
    if is_default.all() or not is_default.any():
        return np.asarray(softmax(dense_logits))
    default_mass = (1 - min(float(mass[~is_default].sum()), 0.9)) / is_default.sum()
    rare_class_balance = np.where(is_default, default_mass, mass)
    # With more than two classes, a total mass of about 1/6 indicates a dense task, even if a class has none.
    class_mass = min(np.sqrt(mass.prod()), 3 * mass[~is_default].min()) if is_binary else mass.sum() / 4
    dense_weight = class_mass**3 / (class_mass**3 + _DENSE_ANCHOR_MASS**3)
    return np.asarray(softmax(dense_weight * dense_logits + (1 - dense_weight) * np.log(rare_class_balance)))


def calibrate_bias(
    label_matrix: LabelMatrix, weights: LabelModelWeights, row_weights: Floats, class_balance: Floats
) -> LabelModelWeights:
    """Return `weights` with the bias at which `row_weights @ probabilities == class_balance`.

    `row_weights` sums to 1. The bias is found by iterative proportional fitting.
    """
    probabilities = label_matrix.compute_probabilities(weights).clip(1e-200)
    class_factors = np.ones(len(class_balance))
    for _ in range(100):
        marginals = class_factors * ((row_weights / (probabilities @ class_factors)) @ probabilities)
        class_factors = class_factors * class_balance / marginals
        if np.allclose(marginals, class_balance, rtol=1e-3, atol=0):
            break
    return weights._replace(bias=weights.bias + np.log(class_factors))


def find_best_f1_threshold(probabilities: Floats, row_weights: Floats) -> float:
    """Return the threshold on P(class 1) that maximizes the expected macro F1 of two classes.

    `probabilities` are assumed to be calibrated, and `row_weights` sums to 1. A threshold of 0.5 would almost
    never predict a rare class, however accurate its LFs are.

    >>> find_best_f1_threshold(np.array([0.01, 0.39]), np.array([0.9, 0.1]))
    0.2
    """
    levels, level_indices = np.unique(probabilities.round(9), return_inverse=True)
    level_weights = np.bincount(level_indices, row_weights)
    # Fractions of all rows, for a threshold just above each level.
    predicted_negatives = np.cumsum(level_weights)[:-1]
    false_negatives = np.cumsum(level_weights * levels)[:-1]
    base_rate = level_weights @ levels
    # F1 / 2 = true positives / (actual positives + predicted positives), for each class.
    positive_half_f1 = (base_rate - false_negatives) / (base_rate + 1 - predicted_negatives)
    negative_half_f1 = (predicted_negatives - false_negatives) / (predicted_negatives + 1 - base_rate)
    macro_f1 = positive_half_f1 + negative_half_f1
    return float(levels[macro_f1.argmax() :][:2].mean()) if len(macro_f1) else 0.5
