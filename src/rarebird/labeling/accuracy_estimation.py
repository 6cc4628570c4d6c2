"""Estimates LF weights without labels, from each LF's agreement with the other LFs and with the text.

The estimated quantity is each LF group's normalized precision:

    normalized_precision = (precision - base_rate) / (1 - base_rate)

It is 0 for a random LF and 1 for a perfect one. The hyperparameters were tuned on the training splits of the
benchmarks and on synthetic label matrices, with one setting for all.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from rarebird.arrays import Bools, Floats
from rarebird.labeling.base_rate import calibrate_bias, estimate_class_balance
from rarebird.labeling.label_matrix import LabelMatrix, LabelModelWeights
from rarebird.labeling.lf_groups import LFGroups, LFPriors
from rarebird.regression import DesignMatrix

_ITERATION_COUNT = 2
# Additive smoothing of the Dawid-Skene step, in rows.
_PSEUDO_ROW_COUNT = 2
# The prior odds of normalized precision: `_PRIOR_ODDS * min(anchor_coverage / _FULL_ODDS_COVERAGE, 1) ** k`,
# where k is `_COVERAGE_EXPONENT`.
_PRIOR_ODDS, _FULL_ODDS_COVERAGE, _COVERAGE_EXPONENT = 3.0, 0.3, 0.33
_MIN_PRIOR_MEAN, _PRIOR_STD = 0.2, 0.3
_MAX_NORMALIZED_PRECISION = 0.95
# Estimates are rescaled so that no broad LF's lower confidence bound exceeds this normalized precision.
_MAX_BROAD_LOWER_BOUND = 0.6
# The maximum logit that an anchor adds to a row on which another anchor has already fired.
_MAX_SUM_WEIGHT = 1.5
# A narrow LF may disagree with the others because it finds positives that they miss. From this coverage up,
# disagreement counts as error.
_BROAD_COVERAGE = 0.5
# Above this mean number of anchors per anchored row, that tolerance for disagreement is reduced.
_MAX_ANCHORS_PER_ROW = 3
# Pseudo-counts that shrink statistics of few hits, and of few rules.
_PRIOR_HIT_COUNT, _PRIOR_RULE_COUNT = 20, 2
# Normalized precision is capped at this multiple of the highest upper confidence bound among the views.
_MAX_PRECISION_RATIO = 3
# The total sample weight of the smallest class in the text model, relative to its L2 penalty.
_TEXT_MODEL_CLASS_WEIGHT = 100
# A modifier keeps its full strength if its effect on the scores is at least this many standard deviations.
_FULL_STRENGTH_EFFECT_SIZE = 0.25


class _View(NamedTuple):
    """Cross-fitted class scores from one source of evidence: the votes, or the text."""

    fold_scores: list[Floats]
    """By fold: standardized scores computed without that fold's anchors, shape (row_count, class_count)."""
    systematic_error: float
    """The bias that dependence between LFs may add to a mean score, in standard deviations."""
    relative_error: float
    """The error of an estimate, as a fraction of the prior mean."""
    has_class_bias: bool
    """Whether it may favor all LFs of a class, as a text model does if long texts receive more votes."""


class LFAccuracyEstimator:
    """Fits label model weights by cross-fitted agreement between LFs.

    `sample_weight` and `text_features` have one item per row of `label_matrix`. `class_balance` has shape
    (class_count,), and is estimated if it is `None`.
    """

    def __init__(
        self,
        label_matrix: LabelMatrix,
        lf_priors: LFPriors,
        sample_weight: Floats,
        class_balance: Floats | None,
        text_features: DesignMatrix | None,
    ) -> None:
        self._label_matrix, self._lf_priors = label_matrix, lf_priors
        self._fixed_class_balance, self._text_features = class_balance, text_features
        self._row_weights = sample_weight / sample_weight.sum()
        self._groups = groups = LFGroups(label_matrix, lf_priors, sample_weight)
        self._is_active_anchor = groups.fold_index >= 0
        anchor_counts = groups.hit_matrix @ self._is_active_anchor
        anchor_coverage = self._row_weights @ (anchor_counts > 0)
        # Specificity is the tolerance for disagreement, from 0.1 to 1. It is low for a broad LF, and for all
        # LFs when anchors overlap so much that none has exclusive rows.
        overlap_factor = max(
            1, self._row_weights @ anchor_counts / max(anchor_coverage, 1e-12) / _MAX_ANCHORS_PER_ROW
        )
        self._specificity = ((1 - groups.coverage / _BROAD_COVERAGE) / overlap_factor).clip(0.1)
        prior_odds = _PRIOR_ODDS * min(anchor_coverage / _FULL_ODDS_COVERAGE, 1) ** _COVERAGE_EXPONENT
        self._prior_mean = max(prior_odds / (1 + prior_odds), _MIN_PRIOR_MEAN)

    def fit(self) -> tuple[LabelModelWeights, Floats]:
        """Return the weights, and the class balance with shape (class_count,)."""
        is_anchor = self._groups.is_anchor
        # By group: an anchor's normalized precision, or the fraction of its prior strength that a modifier
        # keeps. Modifiers start at 0, so that the first iteration's scores are independent of them.
        reliability = np.where(is_anchor, self._prior_mean, 0.0)
        for iteration in range(_ITERATION_COUNT):
            weights, class_balance = self._compute_weights(reliability)
            views = self._build_views(weights)
            modifier_scales = reliability if iteration else self._estimate_modifier_scales(views[-1])
            reliability = np.where(
                is_anchor, self._estimate_anchor_precisions(views, class_balance), modifier_scales
            )
        weights, class_balance = self._compute_weights(reliability)
        if not self._text_features:
            weights = self._average_with_dawid_skene(weights, class_balance)
        return weights, class_balance

    def _average_with_dawid_skene(
        self, weights: LabelModelWeights, class_balance: Floats
    ) -> LabelModelWeights:
        """Return the mean of `weights` and one Dawid-Skene EM step, which also models abstention.

        em_weight = max(0, logit(true_positive_rate) - logit(false_positive_rate))
        """
        groups = self._groups
        posterior = self._row_weights[:, None] * self._label_matrix.compute_probabilities(weights)
        smoothing, base_rate = _PSEUDO_ROW_COUNT / len(posterior), class_balance[groups.label]
        correct_mass = (groups.hits_by_group @ posterior)[np.arange(len(base_rate)), groups.label]
        class_mass = posterior.sum(axis=0)[groups.label]
        true_positive_rate = (correct_mass + smoothing * base_rate) / (class_mass + 2 * smoothing * base_rate)
        false_positive_rate = (groups.coverage - correct_mass + smoothing * (1 - base_rate)) / (
            1 - class_mass + 2 * smoothing * (1 - base_rate)
        )
        log_odds_ratios = (logit(true_positive_rate) - logit(false_positive_rate)).clip(0)
        em_weights = log_odds_ratios / groups.duplicate_counts / groups.redundancy
        sum_weights = (
            weights.sum_weights + em_weights[groups.group_index] * self._lf_priors.strength[:, None]
        ) / 2
        return calibrate_bias(
            self._label_matrix,
            LabelModelWeights(sum_weights, weights.max_weights / 2, weights.bias),
            self._row_weights,
            class_balance,
        )

    def _compute_weights(self, reliability: Floats) -> tuple[LabelModelWeights, Floats]:
        """Convert `reliability`, with shape (group_count,), to weights and a class balance.

        An anchor's total weight is `logit(precision) - logit(base_rate)`. The part up to `_MAX_SUM_WEIGHT`
        is summed over a row's votes, and the remainder is max-pooled.
        """
        groups, (_, _, strength, applicability) = self._groups, self._lf_priors
        if (class_balance := self._fixed_class_balance) is None:
            row_precisions = self._label_matrix.max_pool(
                (reliability * self._is_active_anchor)[groups.group_index] * applicability[:, None]
            )
            class_balance = estimate_class_balance(
                self._row_weights @ row_precisions, groups.multiclass_vote_fraction
            )
        base_rate = class_balance[groups.label]
        # An LF cannot have more true positives than its class has rows.
        max_precision = base_rate / groups.coverage.clip(1e-12)
        precision = np.minimum(base_rate + (1 - base_rate) * reliability * groups.is_anchor, max_precision)
        total_weights = self._rescale_by_vote_mass(
            (logit(precision) - logit(base_rate)).clip(0), class_balance
        )
        sum_weights = np.where(groups.is_anchor, total_weights.clip(max=_MAX_SUM_WEIGHT), reliability)
        sum_weights = sum_weights / groups.duplicate_counts / groups.redundancy
        weights = LabelModelWeights(
            sum_weights[groups.group_index] * strength[:, None],
            (total_weights - _MAX_SUM_WEIGHT).clip(0)[groups.group_index] * applicability[:, None],
            np.log(class_balance),
        )
        return calibrate_bias(self._label_matrix, weights, self._row_weights, class_balance), class_balance

    def _rescale_by_vote_mass(self, values: Floats, class_balance: Floats) -> Floats:
        """Scale each group's value by `(min(vote_mass) / vote_mass of its class) ** exponent`.

        Of two equally frequent classes, the one that receives more votes has the less precise LFs. The
        exponent falls to 0 as `class_balance` departs from uniform. With more than two classes, or a class
        without votes, `values` is returned unchanged.
        """
        groups = self._groups
        vote_mass = (
            np.bincount(groups.label, values * groups.coverage / groups.redundancy, len(class_balance))
            / class_balance
        )
        if len(vote_mass) > 2 or not vote_mass.all():
            return values
        uniformity, ratio = (2 * class_balance.min()) ** 4, vote_mass.min() / vote_mass
        # A ratio near 1 is sampling noise, so its exponent is near 0.
        return np.asarray(values * (ratio ** (uniformity * (1 - ratio**2)))[groups.label])

    def _build_views(self, weights: LabelModelWeights) -> list[_View]:
        """Return the vote view, followed by the text view if there are text features."""
        groups = self._groups
        vote_view = _View([], systematic_error=0.05, relative_error=0.5, has_class_bias=False)
        text_view = _View([], systematic_error=0.05, relative_error=0.25, has_class_bias=True)
        for fold in range(groups.fold_index.max() + 1):
            included_mask = (groups.fold_index != fold)[groups.group_index]
            out_of_fold_weights = LabelModelWeights(
                weights.sum_weights * included_mask, weights.max_weights * included_mask, weights.bias
            )
            probabilities = self._label_matrix.compute_probabilities(out_of_fold_weights)
            vote_view.fold_scores.append(self._standardize_scores(probabilities))
            if self._text_features is not None:
                # Exclude the rows that the fold's narrow anchors hit. Their targets omit those votes, so the
                # text model would learn that the anchors are uninformative.
                is_narrow_in_fold = (groups.fold_index == fold) & (groups.coverage < _BROAD_COVERAGE)
                excluded_mask = groups.hit_matrix @ is_narrow_in_fold > 0
                text_scores = self._predict_from_text(self._text_features, probabilities, ~excluded_mask)
                text_view.fold_scores.append(self._standardize_scores(text_scores))
        return [vote_view] if self._text_features is None else [vote_view, text_view]

    def _predict_from_text(self, features: DesignMatrix, probabilities: Floats, train_mask: Bools) -> Floats:
        """Fit ridge regressions to the centered `probabilities` on `train_mask`, and predict every row."""
        sample_weight = train_mask * np.sqrt(self._row_weights * len(train_mask))
        targets = probabilities - sample_weight @ probabilities / max(sample_weight.sum(), 1e-9)
        min_class_weight = max(_PRIOR_HIT_COUNT, (sample_weight @ probabilities).min())
        sample_weight *= _TEXT_MODEL_CLASS_WEIGHT / min_class_weight
        predictions = [
            features.compute_logits(features.fit_ridge(class_targets, sample_weight, approximate=True))
            for class_targets in targets.T[1:]
        ]
        # Centered probabilities sum to 0 in each row, so class 0 needs no fit.
        return np.transpose([-np.sum(predictions, axis=0), *predictions])

    def _standardize_scores(self, scores: Floats) -> Floats:
        centered = scores - self._row_weights @ scores
        return np.asarray(centered / np.sqrt(self._row_weights @ centered**2 + 1e-18))

    def _estimate_anchor_precisions(self, views: list[_View], class_balance: Floats) -> Floats:
        """Return normalized precisions: the inverse-variance weighted mean of the prior and the views."""
        groups = self._groups
        prior = self._rescale_by_vote_mass(np.where(groups.is_anchor, self._prior_mean, 0), class_balance)
        weighted_sum, weight_sum = prior / _PRIOR_STD**2, np.full(len(prior), 1 / _PRIOR_STD**2)
        upper_bounds = []
        for view in views:
            if view_estimate := self._estimate_precisions_from_view(view, prior, class_balance):
                mean, variance = view_estimate
                weight = 1 / (variance + (view.relative_error * prior * self._specificity) ** 2)
                weighted_sum, weight_sum = weighted_sum + weight * mean, weight_sum + weight
                upper_bounds.append(mean.clip(0) + 2 * np.sqrt(variance))
        precisions: Floats = (weighted_sum / weight_sum).clip(0, _MAX_NORMALIZED_PRECISION)
        if not upper_bounds:
            return precisions
        # With shrinkage alone, a random LF that covers half the corpus would be credited with more positives
        # than all accurate LFs together.
        narrowness = np.median(groups.coverage[self._is_active_anchor]) / groups.coverage.clip(1e-12)
        precisions = precisions.clip(
            max=np.maximum(_MAX_PRECISION_RATIO * np.max(upper_bounds, axis=0), prior * narrowness)
        )
        # An anchor's estimate depends on the other folds' hits. If those are few, shrink it to the prior.
        fold_hit_counts = np.bincount(groups.fold_index + 1, groups.hit_counts * self._is_active_anchor)
        other_fold_hit_counts = fold_hit_counts.sum() - fold_hit_counts[groups.fold_index + 1]
        return np.asarray(
            precisions + (prior - precisions) / (1 + (other_fold_hit_counts / _PRIOR_HIT_COUNT) ** 2)
        )

    def _estimate_precisions_from_view(
        self, view: _View, prior: Floats, class_balance: Floats
    ) -> tuple[Floats, Floats] | None:
        """Return normalized precisions and their variances, or `None` if `view` agrees with no anchor.

            E[score | anchor fires] = slope * normalized_precision * sqrt(1 / base_rate - 1)

        `slope` is not identifiable. It is set so that the mean estimate equals the mean of `prior`, and is
        increased if a broad LF's estimate would then exceed `_MAX_BROAD_LOWER_BOUND`.
        """
        groups, label = self._groups, self._groups.label
        first_moment, second_moment = np.zeros((2, len(label)))
        row_weights = self._row_weights[:, None]
        for fold, scores in enumerate(view.fold_scores):
            members = np.flatnonzero(groups.fold_index == fold)
            hits, voted_class = groups.hits_by_group[members], (np.arange(len(members)), label[members])
            coverage = groups.coverage[members]
            first_moment[members] = (hits @ (row_weights * scores))[voted_class] / coverage
            second_moment[members] = (hits @ (row_weights * scores**2))[voted_class] / coverage
        scale = np.sqrt(1 / class_balance - 1)[label]
        mean, score_variance = first_moment / scale, (second_moment - first_moment**2).clip(1) / scale**2

        hit_counts = groups.hit_counts
        lf_weights = self._is_active_anchor * hit_counts / (hit_counts + _PRIOR_HIT_COUNT) / groups.redundancy
        effective_rule_counts = np.bincount(label, lf_weights)
        class_mean, class_prior, pooled_variance = (
            np.bincount(label, lf_weights * values) / effective_rule_counts.clip(1e-9)
            for values in (mean, prior, score_variance)
        )
        class_weights = effective_rule_counts / (effective_rule_counts + _PRIOR_RULE_COUNT)
        if (slope := class_weights @ class_mean / max(class_weights @ class_prior, 1e-9)) <= 1e-6:
            return None
        if view.has_class_bias:
            mean -= (class_weights * (class_mean - slope * class_prior))[label]
        sampling_variance = np.maximum(score_variance, pooled_variance[label]) / hit_counts.clip(1)
        systematic_variance = (view.systematic_error * self._specificity / scale) ** 2
        variance = np.where(self._is_active_anchor, sampling_variance + systematic_variance, 1e9)
        lower_bounds = mean - 2 * np.sqrt(variance)
        slope = max(slope, (lower_bounds * (1 - self._specificity)).max() / _MAX_BROAD_LOWER_BOUND)
        return mean / slope, variance / slope**2

    def _estimate_modifier_scales(self, view: _View) -> Floats:
        """Return the fraction of its prior strength that each modifier keeps, with shape (group_count,).

        The effect size is the difference in mean standardized score between the anchored rows on which the
        modifier fires and those on which it does not.
        """
        groups = self._groups
        fold_hits = groups.hit_matrix @ (groups.fold_index[:, None] == np.arange(len(view.fold_scores))) > 0
        if groups.is_anchor.all() or not len(rows := np.flatnonzero(fold_hits.any(axis=1))):
            return np.ones(len(groups.label))
        scores = np.sum(
            [
                fold_hits[rows, fold, None] * fold_scores[rows]
                for fold, fold_scores in enumerate(view.fold_scores)
            ],
            axis=0,
        )
        scores /= fold_hits[rows].sum(axis=1, keepdims=True)
        if scores.std(axis=0).min() < 1e-6:
            return np.ones(len(groups.label))
        scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
        hits = groups.hit_matrix[rows]
        hit_counts = hits.sum(axis=0)
        effective_counts = hit_counts * (len(rows) - hit_counts) / len(rows)
        score_sums = (hits.T @ scores)[np.arange(len(hit_counts)), groups.label]
        effect_sizes = score_sums / effective_counts.clip(1e-9)
        # A narrow opposer exists to separate posts with similar text, so only broad modifiers are penalized.
        breadth = (groups.coverage / _BROAD_COVERAGE).clip(max=1)
        max_penalties = effective_counts / (effective_counts + _PRIOR_HIT_COUNT) * breadth**2
        return np.asarray(1 - max_penalties * (1 - effect_sizes / _FULL_STRENGTH_EFFECT_SIZE).clip(0, 1))
