"""The default recipe: a prior from the rules and descriptions, updated with teacher answers and reviews."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats
from rarebird.inference.release import Scorer
from rarebird.models.end_model import StoredEndModel
from rarebird.models.linear import LinearModel
from rarebird.options import LabelModelKind
from rarebird.rules.lf import LFRole
from rarebird.schemas.gates import ScenarioSummary
from rarebird.training.distillation import distill_student
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.posterior import ask_teacher, fit_posterior, merge_answers
from rarebird.training.prior import fit_prior_model, get_prior_ensemble
from rarebird.training.scorer_building import build_scorer, limit_base_rate, score_training_set
from rarebird.training.soft_labels import SoftLabels, fit_labels
from rarebird.training.teacher_queries import CachingTeacher
from rarebird.training.training_set import TrainingSet
from rarebird.training.unseen_anchors import find_unseen_anchor_columns


class DefaultRecipe:
    """The `TrainingRecipe` for `Recipe.DEFAULT`."""

    ensemble_size = 1

    def fit_labels(
        self,
        training_set: TrainingSet,
        scenario: str,
        teacher: CachingTeacher | None = None,
        report_progress: Callable[[float], object] = lambda _: None,
    ) -> SoftLabels:
        """Fit Rarebird's label model, unless the options specify another, and ask `teacher`."""
        labels = fit_labels(training_set, scenario, LabelModelKind.RAREBIRD)
        if not (descriptions := training_set.sample.descriptions.get(scenario)):
            return labels
        logits = get_prior_ensemble(training_set).combine_logits(
            labels.label_model.compute_logits(training_set.get_votes(scenario)),
            self.train_member(training_set, scenario, labels, 0).compute_logits(training_set.inputs),
        )
        teacher_answers, trust = None, 1.0
        if teacher:
            teacher_answers = ask_teacher(
                training_set, scenario, logits, teacher, descriptions, report_progress
            )
            trust = teacher.trust
        answers = merge_answers(training_set, scenario, teacher_answers)
        if not np.isnan(answers).all():
            logits = fit_posterior(training_set, scenario, logits, answers, trust, calibrate=False).logits
        return SoftLabels(
            labels.label_model, np.where(np.isnan(answers), expit(logits), answers), teacher_answers, trust
        )

    def train_member(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, index: int
    ) -> LinearModel:
        """Train the prior's end model. `index` is unused, because there is one member."""
        # Rounded, so that the summation order of the votes cannot affect the end model.
        label_logits = labels.label_model.compute_logits(training_set.get_votes(scenario)).round(6)
        return fit_prior_model(training_set, scenario, label_logits)

    def build_scorer(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, members: Sequence[StoredEndModel]
    ) -> tuple[Scorer, ScenarioSummary]:
        """Update the prior with any answers, distill it, and fit the cascade."""
        (end_model,), ensemble, votes = (
            members,
            get_prior_ensemble(training_set),
            training_set.get_votes(scenario),
        )
        assert isinstance(end_model, LinearModel)
        answers = merge_answers(training_set, scenario, labels.teacher_answers)
        label_logits = labels.label_model.compute_logits(votes)
        held_out_shifts: Floats = np.zeros(len(answers))
        if not np.isnan(answers).all():
            prior_logits = ensemble.combine_logits(
                label_logits, end_model.compute_logits(training_set.inputs)
            )
            posterior = fit_posterior(training_set, scenario, prior_logits, answers, labels.teacher_trust)
            ensemble, end_model = posterior.apply(ensemble, end_model)
            held_out_shifts = posterior.out_of_fold_logits - posterior.logits
        band_model = None
        if training_set.needs_distillation:
            full_model, full_logits = end_model, end_model.compute_logits(training_set.inputs)
            scores = ensemble.compute_scores(label_logits, full_logits)
            end_model, held_out_logits = distill_student(training_set, full_model, scores)
            if _count_trusted_answers(training_set, scenario, labels) >= PARAMETERS.min_band_answer_count:
                is_in_band = ensemble.is_in_band(label_logits, held_out_logits + held_out_shifts)
                band_model, held_out_logits = full_model, np.where(is_in_band, full_logits, held_out_logits)
            held_out_shifts += held_out_logits - end_model.compute_logits(training_set.inputs)
        fitted = score_training_set(
            training_set, scenario, labels.label_model, end_model, ensemble, answers, held_out_shifts
        )
        if labels.teacher_trust < PARAMETERS.teacher_trust and votes.get_fired_mask(LFRole.ANCHOR, 1).any():
            anchor_rate = np.average(expit(label_logits), weights=training_set.sample.weights)
            fitted = limit_base_rate(fitted, float(anchor_rate))
        return build_scorer(fitted, find_unseen_anchor_columns(votes), band_model)


def _count_trusted_answers(training_set: TrainingSet, scenario: str, labels: SoftLabels) -> int:
    teacher_answers = labels.teacher_answers if labels.teacher_trust >= PARAMETERS.teacher_trust else None
    return int(np.isfinite(merge_answers(training_set, scenario, teacher_answers)).sum())
