"""Builds a scorer from the trained models, and estimates precision and alert volume by threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rarebird import archive
from rarebird.arrays import Floats
from rarebird.inference.release import Ensemble, Scorer
from rarebird.labeling.weights import WeightTable
from rarebird.models.end_model import StoredEndModel
from rarebird.models.linear import LinearModel
from rarebird.schemas.gates import CurvePoint, ScenarioSummary
from rarebird.training.early_exit import MIN_CALIBRATED_SCORE, FittedScenario, fit_early_exit_stages
from rarebird.training.training_set import TrainingSet
from rarebird.training.unseen_anchors import score_unseen_anchors

# The curve ends at the lowest threshold whose candidates, the audit pool, have this mean score. That
# threshold is at least `_MIN_THRESHOLD`, unless the rank-based estimate justifies a lower one. In any case
# the pool has as many candidates as there are expected positives, so that an audit can correct low scores.
_MIN_POOL_PRECISION, _MIN_THRESHOLD = 0.6, 0.33
# Both models inherit the sheet's errors, most of all at high scores. So the precision estimate is
# conservative: a weighted mean of `mean(score ** _SCORE_EXPONENT)` and of the threshold, if that is lower.
_SCORE_EXPONENT, _THRESHOLD_WEIGHT = 1.5, 0.25
# If even the top score is low, as with a single anchor, an audit still needs a pool. So the required mean
# score is at most this fraction of the top score.
_TOP_SCORE_FRACTION = 0.7
_MIN_RANK_BASED_THRESHOLD = 0.02
# A narrow or a balanced sheet ranks well with low scores, so precision is also estimated from rank alone. It
# falls linearly to 0 at the expected number of positives, and is capped at about what such sheets reach on
# the training splits. This many reviews double the slope, because reviews calibrate the scores.
_MAX_RANK_BASED_PRECISION, _DOUBLE_SLOPE_REVIEW_COUNT = 0.85, 10
_MAX_CURVE_POINT_COUNT = 100
# `limit_base_rate` keeps this many rows per positive, and every point of this estimated precision.
_POOL_ROWS_PER_POSITIVE, _MIN_KEPT_PRECISION = 1.5, 0.7


def score_training_set(
    training_set: TrainingSet,
    scenario: str,
    label_model: WeightTable,
    end_model: StoredEndModel,
    ensemble: Ensemble,
    answers: Floats | None = None,
    held_out_shifts: Floats | None = None,
) -> FittedScenario:
    """Score every row of `training_set`, and estimate the precision curve.

    `answers` (by default the reviews) has a probability or NaN for each row. `end_model` overfits the
    answered rows, and `held_out_shifts` is how much each logit changes without the row's answer.
    """
    sample, review_labels = training_set.sample, training_set.sample.reviews[scenario]
    label_logits = label_model.compute_logits(training_set.get_votes(scenario))
    end_logits = end_model.compute_logits(training_set.inputs)
    out_of_fold_logits = end_logits if held_out_shifts is None else end_logits + held_out_shifts
    if answers is None:
        answers = np.where(review_labels != 0, review_labels > 0, np.nan)
    scores = ensemble.compute_scores(label_logits, out_of_fold_logits)
    curve = _estimate_precision_curve(scores, answers, sample.weights * 100_000 / sample.corpus_posts)
    return FittedScenario(
        training_set,
        scenario,
        label_model,
        end_model,
        ensemble,
        label_logits,
        end_logits,
        out_of_fold_logits,
        scores,
        curve,
    )


def limit_base_rate(fitted: FittedScenario, base_rate: float) -> FittedScenario:
    """Size the audit pool and the cascade for at most `base_rate`. Scores and the default gate do not change.

    A local teacher's false positives can inflate the scores' own rate tenfold, which disables the prefilter.
    """
    last_precise_index = max(
        (i for i, point in enumerate(fitted.curve) if point.precision >= _MIN_KEPT_PRECISION), default=0
    )
    pool_point_count = sum(
        point.alerts_per_100k <= _POOL_ROWS_PER_POSITIVE * base_rate * 100_000 for point in fitted.curve
    )
    return replace(
        fitted, curve=fitted.curve[: max(last_precise_index + 1, pool_point_count)], max_base_rate=base_rate
    )


def build_scorer(
    fitted: FittedScenario, unseen_anchor_columns: Sequence[int] = (), band_model: LinearModel | None = None
) -> tuple[Scorer, ScenarioSummary]:
    """Fit the early-exit stages, and return the scenario's scorer with its summary."""
    scenario, sample = fitted.scenario, fitted.training_set.sample
    votes = fitted.training_set.get_votes(scenario)
    early_exit, cascade_recall = fit_early_exit_stages(fitted)
    scorer = Scorer(
        fitted.label_model,
        fitted.end_model,
        fitted.ensemble,
        early_exit,
        list(unseen_anchor_columns),
        band_model,
    )
    summary = ScenarioSummary(
        scenario,
        archive.compute_digest(archive.dumps([scorer, votes.lfs])),
        sample.options.base_rates.get(scenario) or fitted.base_rate,
        fitted.min_threshold,
        cascade_recall,
        fitted.curve,
        fitted.label_model.compute_rule_weights(votes, sample.weights),
        score_unseen_anchors(scorer, votes),
    )
    return scorer, summary


def _estimate_precision_curve(scores: Floats, answers: Floats, weights: Floats) -> list[CurvePoint]:
    """Return curve points by descending threshold. `weights` is each row's count per 100,000 posts."""
    order = np.argsort(-scores, kind="stable")
    thresholds, alert_counts = scores[order], np.cumsum(weights[order])
    pool_precision, precision = (
        np.cumsum((weights * np.where(np.isnan(answers), scores**exponent, answers))[order]) / alert_counts
        for exponent in (1, _SCORE_EXPONENT)
    )
    precision += _THRESHOLD_WEIGHT * (thresholds - precision).clip(max=0)
    slope = (1 + np.isfinite(answers).sum() / _DOUBLE_SLOPE_REVIEW_COUNT) / (weights * scores).sum()
    rank_precision = (1 - slope * alert_counts).clip(max=_MAX_RANK_BASED_PRECISION)
    pool_precision = np.maximum(pool_precision, rank_precision)
    precision = np.maximum(precision, rank_precision)
    is_expected = alert_counts <= weights @ (scores * (scores >= MIN_CALIBRATED_SCORE))
    is_allowed = (thresholds >= _MIN_THRESHOLD) | (
        (is_expected | (rank_precision >= _MIN_POOL_PRECISION)) & (thresholds > _MIN_RANK_BASED_THRESHOLD)
    )
    # The last index of each run of equal scores.
    indices = np.flatnonzero((np.diff(thresholds, append=0) < 0) & is_allowed)
    if not len(indices):
        return [CurvePoint(_MIN_THRESHOLD, 0.0, 0.0)]
    min_pool_precision = min(_MIN_POOL_PRECISION, _TOP_SCORE_FRACTION * thresholds[0])
    last_index = np.flatnonzero((is_expected | (pool_precision >= min_pool_precision))[indices]).max(
        initial=0
    )
    point_indices = indices[np.unique(np.linspace(0, last_index, _MAX_CURVE_POINT_COUNT).round().astype(int))]
    return list(
        map(
            CurvePoint,
            thresholds[point_indices].tolist(),
            alert_counts[point_indices].tolist(),
            precision[point_indices].tolist(),
            strict=True,
        )
    )
