"""Which candidates a sequential audit draws next, and when it stops.

These choices affect only how many answers a certificate takes. `evidence` is valid whatever they are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from rarebird.arrays import Floats, Ints
from rarebird.auditing.betting import MAX_SAMPLE_SIZE, compute_rejection_boundary
from rarebird.auditing.design import assign_strata
from rarebird.auditing.evidence import PRIMARY_ALPHA, UNANSWERED, Evidence
from rarebird.auditing.precision import PrecisionCurve, estimate_precision_curve
from rarebird.schemas.gates import ScenarioSummary

# An audit that has not certified its lowest threshold takes at least this many answers.
DEFAULT_MIN_ANSWER_COUNT = 50
# A threshold is worth testing if it has this probability of passing within one of these numbers of answers.
_MIN_PASS_PROBABILITY, _HORIZONS = 0.2, np.array([25, 50, 100, 200])
# The first draws are from all the gate's alerts, so that its precision is measured from the start.
_PILOT_DRAW_COUNT = 4
# A batch is planned for a precision this many standard deviations above the estimate. Draws for a lower
# threshold also serve the higher ones, so this costs less than a batch that is spent at the top.
_OPTIMISM, _MAX_PLANNED_RATE = 1.0, 0.96
# An uncertified gate is sampled until it has this many answers.
_MIN_GATE_SAMPLE_SIZE = 30


@dataclass(frozen=True)
class UndrawnPool:
    """The candidates that have not been drawn, by ascending priority. Every priority is below `end`."""

    scores: Floats
    priorities: Floats
    end: float


@dataclass(frozen=True)
class AuditPlanner:
    """Plans the draws from `pool` for `target`.

    Until the audit has `min_answer_count` answers, it continues even if they are unlikely to help.
    """

    summary: ScenarioSummary
    evidence: Evidence
    pool: UndrawnPool
    target: float
    min_answer_count: int = 0

    @cached_property
    def _curve(self) -> PrecisionCurve:
        return estimate_precision_curve(self.summary, self.evidence, self.target)

    @cached_property
    def _certified_index(self) -> int | None:
        return self.evidence.find_certified_index(self.target)

    @cached_property
    def _gate_index(self) -> int:
        return (
            self._curve.choose_index(self.target) if self._certified_index is None else self._certified_index
        )

    @cached_property
    def _pool_strata(self) -> Ints:
        return assign_strata(self.evidence.design.thresholds, self.pool.scores)

    @cached_property
    def _top_undrawn_stratum(self) -> int:
        return int(self._pool_strata.min(initial=len(self.evidence.cursors)))

    def _estimate_pass_probabilities(self, target: float, alpha: float) -> Floats:
        """Return each threshold's posterior predictive probability of passing, in a normal approximation."""
        positive_counts, sample_sizes = (counts[:, None] for counts in self.evidence.sample_counts)
        needed_counts = compute_rejection_boundary(target, alpha)[sample_sizes + _HORIZONS] - positive_counts
        means, deviations = self._curve.means[:, None], self._curve.deviations[:, None]
        variances = _HORIZONS * means * (1 - means) + (_HORIZONS * deviations) ** 2
        probabilities = ndtr((_HORIZONS * means - needed_counts + 0.5) / np.sqrt(variances))
        return np.asarray((probabilities * (needed_counts <= _HORIZONS)).max(axis=1))

    @cached_property
    def _sequence_goal(self) -> int | None:
        """The next threshold of the fixed sequence, if it is worth testing."""
        primary_target, index = self.evidence.design.primary_target, self.evidence.sequence_index
        if primary_target != self.target or index == len(self.evidence.cursors):
            return None
        probability = self._estimate_pass_probabilities(self.target, PRIMARY_ALPHA)[index]
        return index if probability >= _MIN_PASS_PROBABILITY else None

    @cached_property
    def goals(self) -> list[int]:
        """The thresholds that are worth testing, by descending expected gain in certified alerts."""
        gains = np.cumsum(self.evidence.design.shares)
        if self._certified_index is not None:
            gains -= gains[self._certified_index]
        probabilities = self._estimate_pass_probabilities(self.target, self.evidence.simultaneous_alpha)
        gains *= probabilities * (probabilities >= _MIN_PASS_PROBABILITY)
        indices: list[int] = np.argsort(-gains)[: np.count_nonzero(gains > 0)].tolist()
        if self._sequence_goal is None or self.is_complete:
            return indices
        return [self._sequence_goal, *indices]

    @property
    def is_complete(self) -> bool:
        """Whether the lowest threshold is certified."""
        return self._certified_index == len(self.evidence.cursors) - 1

    @property
    def _is_below_minimum(self) -> bool:
        default_count = 0 if self.is_complete else DEFAULT_MIN_ANSWER_COUNT
        return self.evidence.answer_count < max(self.min_answer_count, default_count)

    @cached_property
    def _useful_indices(self) -> list[int]:
        """The thresholds to draw for, in order of preference, among those that have an undrawn candidate."""
        indices = list(self.goals)
        is_below_minimum = self._is_below_minimum
        gate_sample_size = self.evidence.sample_counts[1][self._gate_index]
        if is_below_minimum or (self._certified_index is None and gate_sample_size < _MIN_GATE_SAMPLE_SIZE):
            indices.append(self._gate_index)
        if is_below_minimum:
            indices += range(self._gate_index + 1, len(self.evidence.cursors))
        return [index for index in indices if index >= self._top_undrawn_stratum]

    @property
    def has_stopped(self) -> bool:
        """Whether more answers are unlikely to help, even with more posts."""
        if self.evidence.answer_count >= MAX_SAMPLE_SIZE:
            return True
        if self._is_below_minimum or self.goals or self._useful_indices:
            return False
        # An answer counts for a test only once every earlier draw has one, so a gap may hide a certificate.
        has_gap = (self.evidence.labels[: self.evidence.answer_count] == UNANSWERED).any()
        return self.is_complete or not has_gap

    @property
    def can_draw(self) -> bool:
        """Whether the pool has a candidate that is worth drawing."""
        return bool(self._useful_indices)

    def _estimate_needed_sample_size(self, index: int) -> int:
        """Return the sample size at which threshold `index` passes if new answers are as planned."""
        positive_count, sample_size = (int(counts[index]) for counts in self.evidence.sample_counts)
        boundary = compute_rejection_boundary(self.target, PRIMARY_ALPHA)[sample_size:MAX_SAMPLE_SIZE]
        optimism = _OPTIMISM * (index > self.evidence.sequence_index)
        rate = min(self._curve.means[index] + optimism * self._curve.deviations[index], _MAX_PLANNED_RATE)
        has_passed = positive_count + rate * np.arange(len(boundary)) >= boundary
        return sample_size + int(has_passed.argmax()) if has_passed.any() else MAX_SAMPLE_SIZE

    def select_draws(self, count: int) -> tuple[Ints, Floats]:
        """Return the indices in `pool` of up to `count` new draws, and the cursors after them.

        A large batch moves down the fixed sequence as if its answers were as planned.
        """
        evidence, strata, last_index = self.evidence, self._pool_strata, len(self.evidence.cursors) - 1
        count = min(count, MAX_SAMPLE_SIZE - len(evidence.labels)) if self.can_draw else 0
        is_drawn = np.zeros(len(strata), dtype=bool)

        def draw_up_to(index: int, sample_size: int) -> None:
            """Draw the first `sample_size` candidates of threshold `index`, as far as `count` allows."""
            members = np.flatnonzero(strata <= index)[:sample_size]
            earlier_priorities = evidence.priorities[evidence.strata <= index]
            ranks = np.arange(len(members)) + np.searchsorted(
                earlier_priorities, self.pool.priorities[members]
            )
            members = members[(ranks < sample_size) & ~is_drawn[members]]
            is_drawn[members[: count - np.count_nonzero(is_drawn)]] = True

        if count > 0 and len(evidence.labels) < _PILOT_DRAW_COUNT:
            draw_up_to(self._gate_index, _PILOT_DRAW_COUNT)
        if count > 0 and self._sequence_goal is not None:
            for index in range(self._sequence_goal, last_index + 1):
                if np.count_nonzero(is_drawn) == count:
                    break
                draw_up_to(index, self._estimate_needed_sample_size(index))
            fill_indices = [last_index]
        else:
            fill_indices = [*self._useful_indices, last_index]
        for index in fill_indices:
            if np.count_nonzero(is_drawn) < count:
                draw_up_to(index, MAX_SAMPLE_SIZE)
        cursors = np.full(last_index + 1, self.pool.end)
        np.minimum.at(cursors, strata[~is_drawn], self.pool.priorities[~is_drawn])
        return np.flatnonzero(is_drawn), np.minimum.accumulate(cursors)
