"""Per-candidate vote counts and probability estimates, computed without a training run."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from rarebird.arrays import Bools, Floats, Ints
from rarebird.inference.release import MIN_FINAL_STAGE_SCORE
from rarebird.labeling.lf_priors import fit_weight_table
from rarebird.rules.lf import ONCE, LFRole
from rarebird.rules.rule import PATTERN_TYPES
from rarebird.rules.votes import Votes
from rarebird.selection.index import CorpusIndex
from rarebird.selection.paper import count_votes_by_class
from rarebird.selection.text_model import TextModel, compute_seed_weights, find_covered_terms

# The weight of the estimate's logit beside the teacher's, on an answered row.
_ESTIMATE_WEIGHT = 0.5

NEGATIVE, POSITIVE = 0, 1
"""The first axis of arrays of shape (2, ...), which are indexed by class."""

# A scenario with anchors of both polarities is balanced if its positive anchors cover at least this fraction
# of the candidates.
_MIN_BALANCED_COVERAGE = 0.02
# The label model is fitted on about this many rows with an anchor, and as many without.
_FIT_ROWS_PER_STRATUM = 2000
# Set on the business benchmark's train half, to match the precisions seen there.
_RARE_LABEL_MODEL_WEIGHT, _RARE_TEXT_WEIGHT, _RARE_BIAS = 0.3, 0.3, 0.2
"""Coefficients of an anchored row's logit. Without its text view, the label model is very overconfident."""
_MISSED_TO_COVERED_RATIO = 6
"""Missed positives per covered positive, for a scenario with a single anchor."""
# Set on the reviews benchmark's train part, in the same way.
_BALANCED_TEXT_WEIGHT, _BALANCED_LABEL_MODEL_WEIGHT = 1.0, 0.5
_MIN_TEACHER_ERROR_RATE = 0.04


def _compute_logits(probabilities: Floats, min_probability: float = 1e-4) -> Floats:
    return np.asarray(logit(probabilities.clip(min_probability, 1 - min_probability)))


class CandidateStatistics:
    """Combines one scenario's votes, post text, descriptions and labels. Properties are computed lazily.

    Arrays have one element per row of `index` unless stated otherwise. `review_labels` are 1, -1 or 0 (not
    reviewed), `end_scores` are a release's scores, and `teacher_answers` are probabilities or NaN (not
    asked). `descriptions` are normalized sentences that each describe positives.
    """

    def __init__(
        self,
        index: CorpusIndex,
        votes: Votes | None,
        review_labels: Ints | None = None,
        end_scores: Floats | None = None,
        teacher_answers: Floats | None = None,
        descriptions: Sequence[str] = (),
    ) -> None:
        self.index, self._votes, self.end_scores = index, votes, end_scores
        self.lfs = () if votes is None else votes.lfs
        self.review_labels: Ints = (
            np.zeros(len(index), dtype=np.int8) if review_labels is None else review_labels
        )
        self.descriptions = descriptions
        answers = np.full(len(index), np.nan) if teacher_answers is None else teacher_answers
        self.teacher_answers: Floats = np.where(self.review_labels == 0, answers, np.nan)
        """NaN on a reviewed row, since a review overrides the teacher."""
        self.labels: Ints = np.where(
            self.review_labels == 0, np.sign(np.nan_to_num(answers, nan=0.5) - 0.5), self.review_labels
        ).astype(np.int8)
        """1 or -1 from a review or else from the teacher, and 0 where neither has decided."""
        self.anchor_counts = self._count_votes(LFRole.ANCHOR)
        """The number of anchors that vote, shape (2, row_count)."""
        self.is_anchored: Bools = self.anchor_counts > 0
        has_wide_coverage = np.count_nonzero(self.is_anchored[POSITIVE]) >= _MIN_BALANCED_COVERAGE * len(
            index
        )
        self.is_balanced = bool(has_wide_coverage and self.is_anchored[NEGATIVE].any())

    @cached_property
    def modifier_counts(self) -> Ints:
        """The number of opposers and of supporters that vote, shape (2, row_count)."""
        return self._count_votes(LFRole.MODIFIER)

    @cached_property
    def vote_counts(self) -> Ints:
        """The vote counts that the paper's strategies use, shape (2, row_count).

        Broad rules and other scenarios' anchors are excluded: they vote on most posts, so they do not
        indicate whether a rule has been written for a post.
        """
        return self.anchor_counts + self.modifier_counts

    @cached_property
    def teacher_conflict_mask(self) -> Bools:
        """Whether the teacher's answer contradicts the rules, in a way that another rule can resolve."""
        rows, mask = np.flatnonzero(~np.isnan(self.teacher_answers)), np.zeros(len(self.index), dtype=bool)
        negative_counts, positive_counts = self.vote_counts[:, rows]
        is_anchored, labels = self.is_anchored[POSITIVE, rows], self.labels[rows]
        is_missed = (labels > 0) & (~is_anchored | (negative_counts >= positive_counts))
        mask[rows] = is_missed | ((labels < 0) & is_anchored & (negative_counts == 0))
        return mask

    @cached_property
    def label_probabilities(self) -> Floats:
        """The label model's probabilities. It is refitted on a stratified sample, to include new rules."""
        if self._votes is None or not self.is_anchored[POSITIVE].any():
            return np.zeros(len(self.index), dtype=np.float32)
        anchored_mask = self.is_anchored[POSITIVE] | self.is_anchored[NEGATIVE]
        strides = [
            -(-np.count_nonzero(stratum) // _FIT_ROWS_PER_STRATUM) or 1
            for stratum in (anchored_mask, ~anchored_mask)
        ]
        sample_weights = np.zeros(len(self.index))
        for stratum, stride in zip((anchored_mask, ~anchored_mask), strides, strict=True):
            sample_weights[np.flatnonzero(stratum)[::stride]] = stride
        sample_weights[self.review_labels != 0] = 1
        rows = np.flatnonzero(sample_weights)
        weight_table = fit_weight_table(
            self._votes.take(rows), sample_weights[rows], self.review_labels[rows]
        )
        return np.asarray(expit(weight_table.compute_logits(self._votes).astype(np.float32)))

    @cached_property
    def covered_term_mask(self) -> Bools:
        """Whether each class's anchors cover nearly all rows that contain a term, shape (2, term_count)."""
        return np.array([find_covered_terms(self.index, row_mask) for row_mask in self.is_anchored])

    @cached_property
    def description_similarities(self) -> Floats:
        """Each row's similarity to the nearest description, relative to that description's best row."""
        similarities = np.zeros(len(self.index), dtype=np.float32)
        for description in self.descriptions:
            scores = self.index.compute_similarity([description])
            similarities = np.maximum(similarities, scores / scores.max(initial=1e-9))
        return similarities

    @cached_property
    def description_weights(self) -> Floats:
        """Each row's weight as a positive example, from `description_similarities`."""
        return compute_seed_weights(self.description_similarities)

    @cached_property
    def seed_weights(self) -> Floats:
        """Each row's weight as a known positive example, from 0 to 1."""
        weights = np.maximum(self.label_probabilities * self.is_anchored[POSITIVE], self.description_weights)
        if self.end_scores is not None:
            # The release may predate an anchor, so a row that exited the cascade early keeps the label
            # model's probability.
            weights = np.where(self._final_stage_mask, (weights + self.end_scores) / 2, weights)
            weights *= self.is_anchored[POSITIVE] | (self.description_weights > 0) | (self.end_scores >= 0.5)
        return self._apply_labels(weights) * (self.labels >= 0)

    @cached_property
    def text_model(self) -> TextModel:
        """The text model fitted on `seed_weights`, without the terms that positive anchors cover."""
        return TextModel(self.index, self.seed_weights, self.covered_term_mask[POSITIVE])

    @cached_property
    def term_log_ratios(self) -> Floats:
        """Each term's log ratio between the label model's two classes, for a balanced scenario.

        With r_c = log((observed_c + 5) / (expected_c + 5)) for class c, this is r_positive - r_negative, or 0
        for a covered term. The shape is (term_count,).
        """
        probabilities = self._apply_labels(self.label_probabilities)
        labeled_mask = self.is_anchored.any(axis=0) | (self.review_labels != 0)
        deviations = np.where(labeled_mask, probabilities - probabilities.mean(), 0)
        observed_counts = [
            self.index.sum_by_term(class_mask) for class_mask in (deviations < 0, deviations > 0)
        ]
        frequency = self.index.document_frequency
        expected_counts = [frequency * counts.sum() / frequency.sum() for counts in observed_counts]
        log_ratios = np.log((np.array(observed_counts) + 5) / (np.array(expected_counts) + 5))
        return np.asarray((log_ratios[POSITIVE] - log_ratios[NEGATIVE]) * ~self.covered_term_mask.any(axis=0))

    @cached_property
    def probabilities(self) -> Floats:
        """The probability that each row is positive.

        The estimate from rules and text is averaged with `end_scores` in logit space, and updated
        by the teacher's answer. A review overrides them all.
        """
        estimate = (
            self._estimate_balanced_probabilities if self.is_balanced else self._estimate_rare_probabilities
        )
        probabilities = estimate()
        if self.end_scores is not None:
            rows = np.flatnonzero(self._final_stage_mask)
            logit_sums = _compute_logits(probabilities[rows]) + _compute_logits(self.end_scores[rows])
            probabilities[rows] = expit(logit_sums / 2)
        return self._apply_labels(probabilities)

    def _estimate_rare_probabilities(self) -> Floats:
        """Assume that missed positives resemble covered ones, and that more anchors miss fewer.

        With seed rate s and k = max(_MISSED_TO_COVERED_RATIO / anchor count, 1), a row with no positive
        anchor has p = k s / (1 - s + k s). An anchored row's logit is linear in the label model's logit and
        the centered logit(s).
        """
        seed_rates = self.text_model.estimate_seed_rates()
        anchored_rows = np.flatnonzero(self.is_anchored[POSITIVE])
        anchor_rules = {lf.rule for lf in self.lfs if lf.role == LFRole.ANCHOR and lf.polarity > 0}
        missed_rates = seed_rates * max(_MISSED_TO_COVERED_RATIO / max(len(anchor_rules), 1), 1)
        probabilities = missed_rates / (1 - seed_rates + missed_rates)
        if len(anchored_rows):
            seed_logits = _compute_logits(seed_rates[anchored_rows])
            text_logits = seed_logits - seed_logits.mean()
            label_logits = _compute_logits(self.label_probabilities[anchored_rows])
            probabilities[anchored_rows] = expit(
                _RARE_LABEL_MODEL_WEIGHT * label_logits + _RARE_TEXT_WEIGHT * text_logits + _RARE_BIAS
            )
        return np.asarray(probabilities)

    def _estimate_balanced_probabilities(self) -> Floats:
        """Return the sigmoid of a weighted sum of the standardized text score and the label model's logit."""
        text_scores = self.index.vectors @ self.term_log_ratios
        text_scores = (text_scores - text_scores.mean()) / max(float(text_scores.std()), 1e-9)
        label_logits = _compute_logits(self.label_probabilities)
        logits = _BALANCED_TEXT_WEIGHT * text_scores + _BALANCED_LABEL_MODEL_WEIGHT * label_logits
        return np.asarray(expit(logits))

    @cached_property
    def _final_stage_mask(self) -> Bools:
        return np.asarray((0 if self.end_scores is None else self.end_scores) >= MIN_FINAL_STAGE_SCORE)

    def _apply_labels(self, probabilities: Floats) -> Floats:
        """Return `probabilities` updated by the teacher's answers, and replaced by the reviews."""
        updated = np.where(self.review_labels == 0, probabilities, self.review_labels > 0).astype(np.float32)
        rows = np.flatnonzero(~np.isnan(self.teacher_answers))
        updated[rows] = expit(
            _compute_logits(self.teacher_answers[rows], _MIN_TEACHER_ERROR_RATE)
            + _ESTIMATE_WEIGHT * _compute_logits(updated[rows], _MIN_TEACHER_ERROR_RATE)
        )
        return updated

    def _count_votes(self, role: LFRole) -> Ints:
        """Count the votes of LFs with `role` by class. All variants of a pattern rule count as one vote."""
        if self._votes is None:
            return np.zeros((2, len(self.index)), dtype=np.int32)
        lf_mask = [
            lf.role == role and (lf.variant == ONCE or lf.rule.type not in PATTERN_TYPES) for lf in self.lfs
        ]
        return count_votes_by_class(self._votes.matrix[:, np.flatnonzero(lf_mask)], classes=(-1, 1))
