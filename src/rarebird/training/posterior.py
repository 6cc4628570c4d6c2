"""Updates a scenario's prior with teacher answers and reviews, and selects what to ask the teacher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rarebird.arrays import Bools, Floats
from rarebird.inference.release import Ensemble
from rarebird.models.linear import LinearModel
from rarebird.regression import fit_map_logistic
from rarebird.rules.lf import LFRole
from rarebird.rules.rule import Rule
from rarebird.training.active_learning import select_informative_rows
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.teacher_queries import CachingTeacher
from rarebird.training.training_set import TrainingSet


@dataclass(frozen=True)
class Posterior:
    """`logit = prior_scale * prior_logit + residual_model`. Each array has one item per row."""

    prior_scale: float
    residual_model: LinearModel
    logits: Floats
    out_of_fold_logits: Floats
    """`logits`, except that an answered row's comes from a model that was trained without its answer."""

    def apply(self, ensemble: Ensemble, prior_model: LinearModel) -> tuple[Ensemble, LinearModel]:
        """Return the ensemble and the end model whose combined logit is the posterior's."""
        end_model = prior_model.scale(self.prior_scale).add(self.residual_model)
        return Ensemble(self.prior_scale * ensemble.label_weight, 1.0), end_model


def merge_answers(training_set: TrainingSet, scenario: str, teacher_answers: Floats | None) -> Floats:
    """Return each row's review as 0 or 1, or else its teacher answer, or else NaN."""
    reviews = training_set.sample.reviews[scenario]
    return np.where(reviews != 0, reviews > 0, np.nan if teacher_answers is None else teacher_answers)


def fit_posterior(
    training_set: TrainingSet,
    scenario: str,
    prior_logits: Floats,
    answers: Floats,
    teacher_trust: float,
    calibrate: bool = True,
) -> Posterior:
    """Fit a logistic regression to `answers`, with the recalibrated and shrunk `prior_logits` as its offset.

    Answers cover only the uncertain rows, so confidently predicted rows are added with pseudo-labels. If
    `calibrate`, the result is rescaled to fit the answers out of fold.
    """
    is_answered, sample = ~np.isnan(answers), training_set.sample
    effect = is_answered.sum() / (is_answered.sum() + PARAMETERS.half_effect_answer_count)
    slope, bias = _recalibrate(prior_logits, answers, is_answered)
    calibrated_logits, shrinkage = slope * prior_logits + bias, 1 - effect * (1 - PARAMETERS.min_prior_scale)
    is_general = sample.weights == sample.weights.max()
    rows = np.flatnonzero(is_answered | is_general)
    features, offsets = training_set.design_matrix.take(rows), shrinkage * calibrated_logits
    answer_weights = np.where(
        sample.reviews[scenario] != 0, PARAMETERS.review_weight, PARAMETERS.teacher_weight
    )

    # The second pass takes its pseudo-labels from the first, so that answers can overturn the prior's.
    logits = calibrated_logits
    coefficients: Floats = np.zeros(features.column_count)
    for _ in range(2):
        is_confident = abs(logits) >= PARAMETERS.min_pseudo_label_logit
        targets = np.where(is_answered, answers, logits > 0)[rows]
        weights = np.where(
            is_answered, answer_weights, effect * PARAMETERS.pseudo_label_weight * is_confident
        )
        coefficients = features.fit_logistic(targets, weights[rows], offsets[rows], coefficients)
        logits = offsets + training_set.design_matrix.compute_logits(coefficients)

    has_anchors = training_set.get_votes(scenario).get_fired_mask(LFRole.ANCHOR, 1).any()
    trust = float(
        np.where((sample.reviews[scenario] == 0) & has_anchors, teacher_trust, 1)[is_answered].mean()
    )
    logits, prior_scale = trust * logits + (1 - trust) * calibrated_logits, trust * shrinkage + 1 - trust

    out_of_fold_logits, final_slope, final_bias = logits.copy(), 1.0, 0.0
    if calibrate:
        for fold in np.unique(training_set.fold_indices[is_answered]).tolist():
            is_held_out = is_answered & (training_set.fold_indices == fold)
            fold_weights = (weights * ~is_held_out)[rows]
            change = features.fit_logistic(targets, fold_weights, offsets[rows], coefficients) - coefficients
            out_of_fold_logits[is_held_out] += trust * training_set.design_matrix.take(
                is_held_out
            ).compute_logits(change)
        final_slope, final_bias = _recalibrate(out_of_fold_logits, answers, is_answered)
    return Posterior(
        final_slope * prior_scale * slope,
        training_set.build_linear_model(coefficients)
        .scale(trust, prior_scale * bias)
        .scale(final_slope, final_bias),
        final_slope * logits + final_bias,
        final_slope * out_of_fold_logits + final_bias,
    )


def _recalibrate(logits: Floats, answers: Floats, is_answered: Bools) -> tuple[float, float]:
    """Return the MAP slope and bias. The slope stays positive, so answers cannot reverse the ranking."""
    slope, bias = fit_map_logistic(
        [logits[is_answered]],
        answers[is_answered],
        np.ones(int(is_answered.sum())),
        (1, 0),
        PARAMETERS.prior_stds,
        (0.3, None),
    )
    return slope, bias


def ask_teacher(
    training_set: TrainingSet,
    scenario: str,
    prior_logits: Floats,
    teacher: CachingTeacher,
    descriptions: Sequence[Rule],
    report_progress: Callable[[float], object],
) -> Floats:
    """Spend the teacher's budget in rounds, with a refit before each. Return its answer for each row, or NaN.

    `report_progress` receives the fraction of the rounds that are complete.
    """
    teacher_answers, row_budget = np.full(len(prior_logits), np.nan), teacher.budget // len(descriptions)
    round_sizes = np.diff(np.linspace(0, row_budget, PARAMETERS.round_count + 1).round()).astype(int)
    for round_index, round_size in enumerate(round_sizes.tolist()):
        report_progress(round_index / len(round_sizes))
        answers, logits = merge_answers(training_set, scenario, teacher_answers), prior_logits
        if (is_answered := ~np.isnan(answers)).any():
            logits = fit_posterior(
                training_set, scenario, prior_logits, answers, teacher.trust, calibrate=False
            ).logits
        rows = select_informative_rows(training_set, expit(logits), is_answered, round_size, round_index)
        teacher_answers[rows] = teacher.label_rows(training_set.sample.candidates, rows, descriptions)
    return teacher_answers
