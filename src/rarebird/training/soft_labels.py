"""Fits a scenario's label model, and computes its soft label for each row of the sample."""

import msgspec
import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats
from rarebird.labeling.baselines import build_majority_vote_table, fit_snorkel_table
from rarebird.labeling.lf_priors import build_modifier_table, fit_weight_table
from rarebird.labeling.weights import WeightTable
from rarebird.options import LabelModelKind
from rarebird.rules.lf import LFRole
from rarebird.training.synthetic_sets import build_synthetic_sets
from rarebird.training.training_set import TrainingSet


class SoftLabels(msgspec.Struct, frozen=True):
    """A fitted label model, and its probability for each row of the sample."""

    label_model: WeightTable = msgspec.field(name="table")
    probabilities: Floats = msgspec.field(name="soft")
    teacher_answers: Floats | None = None
    """By row, the teacher's answer, or NaN if it was not asked."""
    teacher_trust: float = 1.0


def fit_labels(training_set: TrainingSet, scenario: str, default_kind: LabelModelKind) -> SoftLabels:
    """Fit `options.label_model`, or else `default_kind`. A reviewed row's probability is 0 or 1."""
    sample, votes = training_set.sample, training_set.get_votes(scenario)
    options, review_labels = sample.options, sample.reviews[scenario]
    if not votes.get_fired_mask(LFRole.ANCHOR, 1).any():
        label_model = build_modifier_table(votes)
    elif (kind := options.label_model or default_kind) == LabelModelKind.RAREBIRD:
        label_model = fit_weight_table(
            votes, sample.weights, review_labels, training_set.design_matrix, options.base_rates.get(scenario)
        )
    else:
        train = build_synthetic_sets(sample, votes, scenario).train
        base_rate = float(np.clip(train.is_positive.mean(), 0.01, 0.5))
        if kind == LabelModelKind.MAJORITY:
            label_model = build_majority_vote_table(votes, base_rate)
        else:
            label_model = fit_snorkel_table(votes.take(train.rows), base_rate, options.seed)
    probabilities = expit(label_model.compute_logits(votes))
    return SoftLabels(label_model, np.where(review_labels != 0, review_labels > 0, probabilities))
