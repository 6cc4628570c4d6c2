"""Simulated audits with known labels, run through the product's planner and tests."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarebird.arrays import Bools, Floats
from rarebird.auditing.design import design_audit
from rarebird.auditing.evidence import Evidence
from rarebird.auditing.planner import AuditPlanner, UndrawnPool
from rarebird.schemas.gates import CurvePoint, ScenarioSummary

POOL_SIZE = 3000


@dataclass(frozen=True)
class ScoreDistribution:
    """Scores are uniform on [0, 1], and P(positive | score) = top - (top - bottom) * (1 - score)^exponent."""

    top: float
    bottom: float
    exponent: float = 1

    def compute_precision[T: (float, Floats)](self, threshold: T) -> T:
        """Return P(positive | score >= threshold)."""
        return self.top - (self.top - self.bottom) * (1 - threshold) ** self.exponent / (self.exponent + 1)

    def compute_kept_recall(self, threshold: float, target: float) -> float:
        """Return the recall at `threshold`, divided by the highest recall at a precision of `target`."""
        thresholds = np.linspace(0, 1, 1001)
        precisions = self.compute_precision(thresholds)
        best_recall = ((1 - thresholds) * precisions)[precisions >= target].max()
        return float((1 - threshold) * self.compute_precision(threshold) / best_recall)

    def draw_pool(self, rng: np.random.Generator) -> tuple[Floats, Bools]:
        """Return the scores and the labels of `POOL_SIZE` candidates."""
        scores = rng.random(POOL_SIZE)
        return scores, rng.random(POOL_SIZE) < self.top - (self.top - self.bottom) * (
            1 - scores
        ) ** self.exponent

    @cached_property
    def summary(self) -> ScenarioSummary:
        """A summary that is the same for every distribution, so that it tells the audit nothing."""
        curve = [
            CurvePoint(score, 1 - score, 0.7 + 0.25 * score) for score in np.linspace(0.98, 0, 50).tolist()
        ]
        return ScenarioSummary("simulated", "", 0.5, 0.0, 1.0, curve)


class SimulatedAudit:
    """An audit of a pool, with a reviewer who answers from `labels`. The pool must be in random order."""

    def __init__(self, summary: ScenarioSummary, scores: Floats, labels: Bools, target: float) -> None:
        self._summary, self._scores, self._labels = summary, scores, labels.astype(np.int64)
        self._is_drawn, self._priorities = np.zeros(len(scores), dtype=bool), np.arange(float(len(scores)))
        self.first_certified_count: int | None = None
        design = design_audit(summary, scores, target)
        self.evidence = Evidence(
            design, np.zeros(len(design.thresholds)), scores[:0], scores[:0], self._labels[:0]
        )

    def answer_batch(self, target: float, count: int, ignore_stop: bool = False) -> bool:
        """Answer up to `count` new draws, and return whether there was any."""
        undrawn = np.flatnonzero(~self._is_drawn)
        pool = UndrawnPool(self._scores[undrawn], self._priorities[undrawn], float(len(self._scores)))
        planner = AuditPlanner(self._summary, self.evidence, pool, target)
        if ignore_stop:
            planner = replace(planner, min_answer_count=len(self._scores))
        indices, cursors = planner.select_draws(count)
        self._is_drawn[undrawn[indices]] = True
        columns = (column[self._is_drawn] for column in (self._priorities, self._scores, self._labels))
        self.evidence = Evidence(self.evidence.design, cursors, *columns)
        return len(indices) > 0

    def run(self, target: float, budget: int, batch_size: int) -> Evidence:
        """Answer batches until the audit stops or has `budget` answers."""
        while (remaining_count := budget - self.evidence.answer_count) and self.answer_batch(
            target, min(batch_size, remaining_count)
        ):
            if self.first_certified_count is None and self.evidence.find_certified_index(target) is not None:
                self.first_certified_count = self.evidence.answer_count
        return self.evidence


def simulate_target_changes(
    distribution: ScoreDistribution,
    target: float,
    batch_count: int,
    batch_size: int,
    rng: np.random.Generator,
) -> bool:
    """Return whether a reviewer who knows the true precisions can ever obtain a false certificate.

    The reviewer resumes whenever the audit stops, and sets a random target for each batch after the first
    two. After every batch, they try `target`, and the target just above each threshold's true precision.
    """
    audit = SimulatedAudit(distribution.summary, *distribution.draw_pool(rng), target)
    precisions = distribution.compute_precision(np.array(audit.evidence.design.thresholds))
    false_targets = {target, *(np.floor(precisions * 200 + 1) / 200).clip(max=0.995).tolist()}
    for batch_index in range(batch_count):
        batch_target = target if batch_index < 2 or rng.random() < 0.5 else rng.choice([0.6, 0.7, 0.75, 0.85])
        audit.answer_batch(float(batch_target), batch_size, ignore_stop=True)
        for false_target in false_targets:
            index = audit.evidence.find_certified_index(false_target)
            if index is not None and precisions[index] < false_target:
                return True
    return False
