"""Fits the prefilter and the proxy model of a trained scenario, and estimates their out-of-fold recall."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from rarebird.arrays import Bools, Floats
from rarebird.inference.release import EarlyExitStages, Ensemble
from rarebird.labeling.weights import WeightTable
from rarebird.models.end_model import StoredEndModel
from rarebird.models.linear import LinearModel
from rarebird.regression import DesignMatrix
from rarebird.rules.rule import ANCHOR
from rarebird.schemas.gates import CurvePoint
from rarebird.training.distillation import fit_cross_validated_ridge
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.training_set import TrainingSet

MIN_CASCADE_RECALL = 0.99
"""The fraction of the candidates at or above `min_threshold` that should reach the final stage."""
# If no set of keywords reaches that recall, the best is used, unless its recall is below this. The
# candidates that lack any keyword have the lowest scores.
_MIN_PREFILTER_RECALL = 0.95

# A stage that passes more than this fraction of the corpus saves too little, and is disabled.
_MAX_PASS_RATE = 0.5
_MAX_KEYWORD_COUNT = 500
# A keyword's score is the total gain of the rows that contain it, divided by the number of rows that it adds
# plus this pseudo-count. The pseudo-count grows with the budget, so a wider prefilter uses more common words.
_KEYWORD_PSEUDO_COUNT = 3
# The minimum margin, in logits, which covers rounding error.
_MIN_MARGIN = 0.01
_MAX_ABS_LOGIT = 7.0
# Answers rarely cover lower scores, whose sum over a whole corpus would dominate the base rate.
MIN_CALIBRATED_SCORE = 0.05


@dataclass(frozen=True)
class FittedScenario:
    """A scenario's models, and their outputs. Each array has one item per row of `training_set`."""

    training_set: TrainingSet
    scenario: str
    label_model: WeightTable
    end_model: StoredEndModel
    ensemble: Ensemble
    label_logits: Floats
    end_logits: Floats
    out_of_fold_logits: Floats
    """`end_logits`, except that an answered row's comes from a model that was trained without its label."""
    scores: Floats
    curve: list[CurvePoint]
    max_base_rate: float = 1.0
    """A bound on `base_rate` for sizing the cascade."""

    @property
    def min_threshold(self) -> float:
        """The lowest threshold that a gate may use."""
        return self.curve[-1].threshold

    @property
    def base_rate(self) -> float:
        """The expected fraction of the corpus that is positive."""
        calibrated_scores = self.scores * (self.scores >= MIN_CALIBRATED_SCORE)
        return float(np.average(calibrated_scores, weights=self.training_set.sample.weights))

    @property
    def min_pass_rate(self) -> float:
        """The fraction of the corpus that a stage should pass for the sake of the ranking."""
        base_rate = min(self.base_rate, self.max_base_rate)
        pass_rate = PARAMETERS.rows_per_positive * base_rate
        if self.training_set.is_encoder_slow or self.training_set.sample.has_entities:
            return min(pass_rate / 2, 1)
        return min(max(pass_rate, (base_rate / PARAMETERS.dense_base_rate) ** 2), 1)

    @property
    def relevance(self) -> Floats:
        """`min(score / min_threshold, 1)` for each row."""
        return (self.scores / self.min_threshold).clip(max=1)

    def compute_pass_rate(self, row_mask: Bools) -> float:
        """Return the fraction of the corpus that the rows in `row_mask` represent."""
        return float(np.average(row_mask, weights=self.training_set.sample.weights))

    def compute_recall(self, row_mask: Bools) -> float:
        """Return the weighted fraction of the rows at or above `min_threshold` that are in `row_mask`."""
        weights = self.training_set.sample.weights * (self.scores >= self.min_threshold)
        return float(1 - weights[~row_mask].sum() / weights.sum()) if weights.any() else 1.0


def fit_early_exit_stages(fitted: FittedScenario) -> tuple[EarlyExitStages, float]:
    """Return the stages, and their out-of-fold recall of the candidates at or above `min_threshold`."""
    keywords, prefilter_mask = _fit_prefilter(fitted)
    proxy_model, proxy_logits = _fit_proxy_model(fitted)
    residuals = _clip_logits(logit(fitted.scores)) - _clip_logits(proxy_logits)
    rmse = np.sqrt(np.average(residuals**2, weights=fitted.relevance))
    threshold = float(logit(fitted.min_threshold) - max(PARAMETERS.proxy_margin * rmse, _MIN_MARGIN))
    # The final stage ranks near misses better than the proxy model does.
    weights = fitted.training_set.sample.weights
    quantile = np.quantile(proxy_logits, 1 - fitted.min_pass_rate, weights=weights, method="inverted_cdf")
    threshold = min(threshold, float(quantile))
    is_false_negative = prefilter_mask & (fitted.scores >= fitted.min_threshold) & (proxy_logits < threshold)
    for proxy_logit in np.sort(proxy_logits[is_false_negative])[::-1].tolist():
        if fitted.compute_recall(prefilter_mask & (proxy_logits >= threshold)) >= MIN_CASCADE_RECALL:
            break
        threshold = proxy_logit
    final_stage_mask = prefilter_mask & (proxy_logits >= threshold)
    if fitted.compute_pass_rate(final_stage_mask) > _MAX_PASS_RATE:
        return EarlyExitStages(keywords, None), fitted.compute_recall(prefilter_mask)
    return EarlyExitStages(keywords, proxy_model, threshold), fitted.compute_recall(final_stage_mask)


def _fit_prefilter(fitted: FittedScenario) -> tuple[list[str] | None, Bools]:
    """Return the keywords (`None` disables the prefilter), and a mask of the rows that pass out of fold."""
    training_set, scenario = fitted.training_set, fitted.scenario
    words, occurrences = training_set.word_occurrences
    weights, votes = training_set.sample.weights, training_set.get_votes(scenario)
    # The prefilter matches the scenario's anchor patterns, but cannot evaluate plug-in anchors.
    is_prefilter_lf = [
        lf.rule.type == ANCHOR and lf.rule.scenario == scenario and lf.polarity > 0 for lf in votes.lfs
    ]
    is_anchored = votes.matrix @ np.array(is_prefilter_lf, dtype=np.int32) > 0
    row_gains = weights * (fitted.relevance - np.average(fitted.relevance, weights=weights)).clip(0)
    word_costs = (weights * ~is_anchored) @ occurrences

    word_gains, (rows, columns) = row_gains @ occurrences, occurrences.nonzero()
    post_indices = training_set.sample.candidates.post
    post_gains = np.bincount(post_indices, row_gains)[post_indices]

    def select_keywords(budget: float, budget_scale: int) -> tuple[list[str], Bools]:
        """Select the best words that add at most `budget`, a fraction of the corpus.

        Also returns a mask of the rows that would pass if their own post were left out of the selection.
        """
        scales = (word_costs > 0) / (word_costs + _KEYWORD_PSEUDO_COUNT * budget_scale**2)
        word_scores = word_gains * scales
        word_count = min(_MAX_KEYWORD_COUNT, int(np.count_nonzero(word_scores)))
        ranked_words = np.argsort(-word_scores, kind="stable")[:word_count]
        # By row, the rank of the best word that it contains.
        best_ranks = np.full(len(weights), word_count)
        np.minimum.at(best_ranks, *occurrences[:, ranked_words].nonzero())
        added_weights = np.bincount(best_ranks, weights * ~is_anchored, word_count)[:word_count]
        selected_words = ranked_words[added_weights.cumsum() / weights.sum() <= budget]
        held_out_scores = (word_gains[columns] - post_gains[rows]) * scales[columns]
        is_selected = held_out_scores >= word_scores[selected_words].min(initial=np.inf)
        passed_mask = is_anchored.copy()
        passed_mask[rows[is_selected & np.isin(columns, selected_words)]] = True
        return sorted(words[index] for index in selected_words.tolist()), passed_mask

    anchor_coverage = fitted.compute_pass_rate(is_anchored)
    min_budget = PARAMETERS.min_keyword_pass_rate / max(len(training_set.sample.scenarios), 4)
    initial_budget = max(min_budget, fitted.min_pass_rate)
    best: tuple[list[str] | None, Bools] = None, np.ones_like(is_anchored)
    best_recall, budget_scale = _MIN_PREFILTER_RECALL, 1
    # The budget doubles until the prefilter reaches `MIN_CASCADE_RECALL`.
    while (
        best_recall < MIN_CASCADE_RECALL and initial_budget * budget_scale + anchor_coverage < _MAX_PASS_RATE
    ):
        keywords, passed_mask = select_keywords(initial_budget * budget_scale, budget_scale)
        if (recall := fitted.compute_recall(passed_mask)) > best_recall:
            best, best_recall = (keywords, passed_mask), recall
        budget_scale *= 2
    return best


def _fit_proxy_model(fitted: FittedScenario) -> tuple[LinearModel, Floats]:
    """Distill the ensemble's logit into a ridge regression on TF-IDF and the label model's logit.

    Returns the mean of the folds' models, and each row's out-of-fold logit. A linear end model's term
    weights are copied, so only the contribution of its embeddings is regressed.
    """
    training_set, end_model, ensemble = fitted.training_set, fitted.end_model, fitted.ensemble
    features = DesignMatrix(
        training_set.design_matrix.sparse_features, fitted.label_logits[:, None].astype(np.float32)
    )
    copied = LinearModel(
        training_set.vocabulary,
        np.zeros(len(training_set.vocabulary.terms), np.float32),
        np.zeros(1, np.float32),
        0.0,
    )
    targets = _clip_logits(logit(fitted.scores))
    if isinstance(end_model, LinearModel):
        label_weights = np.array([ensemble.label_weight], np.float32)
        copied = LinearModel(
            copied.vocabulary, ensemble.end_weight * end_model.term_weights, label_weights, 0.0
        )
        targets = ensemble.combine_logits(fitted.label_logits, fitted.end_logits)
    copied_logits = features.compute_logits(np.concatenate((copied.term_weights, copied.dense_weights, [0])))
    regression, predictions = fit_cross_validated_ridge(
        training_set, features, targets - copied_logits, fitted.relevance
    )
    held_out_shifts = ensemble.end_weight * (fitted.out_of_fold_logits - fitted.end_logits)
    return copied.add(regression), copied_logits + predictions + held_out_shifts


def _clip_logits(logits: Floats) -> Floats:
    return logits.clip(-_MAX_ABS_LOGIT, _MAX_ABS_LOGIT)
