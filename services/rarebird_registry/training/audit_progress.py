"""The state of a scenario's precision audit: which audit is current, and what it has left to draw."""

import secrets
from dataclasses import dataclass

import numpy as np
import xxhash
from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.arrays import Ints
from rarebird.auditing.design import design_audit
from rarebird.auditing.planner import AuditPlanner, UndrawnPool
from rarebird_registry.database import to_builtins
from rarebird_registry.tables.audits import AuditRow, DrawRow, PoolRow, ScenarioRow
from rarebird_registry.training import draws, gates


@dataclass(frozen=True)
class AuditProgress:
    """`audit` has no id until it starts. `pool_numbers` has the `PoolRow.number` of each of `planner.pool`.

    `epochs` is `audit.epochs`, extended over the rows that have joined the pool since its last draw.
    """

    audit: AuditRow
    planner: AuditPlanner
    pool_numbers: Ints
    epochs: list[int]

    @property
    def pending_count(self) -> int:
        """The number of draws that await an answer."""
        return len(self.planner.evidence.labels) - self.planner.evidence.answer_count

    @property
    def has_reached_limit(self) -> bool:
        """Whether it has the number of answers that was requested."""
        return self.planner.evidence.answer_count >= (self.audit.max_answers or np.inf)

    @property
    def has_stopped(self) -> bool:
        """Whether it serves no more draws until it is resumed."""
        return self.has_reached_limit or self.planner.has_stopped

    @property
    def is_waiting(self) -> bool:
        """Whether it needs new posts to go on."""
        return not (self.has_stopped or self.pending_count or self.planner.can_draw)


def load_progress(db: Session, row: ScenarioRow, audit: AuditRow) -> AuditProgress:
    """Return the progress of `audit`. Until its first draw, its design follows the pool and the target."""
    drawn_numbers = select(DrawRow.pool_number).where(
        DrawRow.audit == (audit.id or 0), DrawRow.pool_number > 0
    )
    query = select(PoolRow.number, PoolRow.score).filter_by(project=row.project, fingerprint=row.fingerprint)
    if audit.due:
        # Later traffic is left for the next audit.
        query = query.where(PoolRow.number <= audit.due_after)
    rows = db.execute(
        query.where(PoolRow.number > audit.epochs[0], PoolRow.number.not_in(drawn_numbers))
    ).all()
    numbers, scores = (
        np.array([number for number, _ in rows], dtype=np.int64),
        np.array([score for _, score in rows]),
    )
    summary, target = gates.get_summary(row), gates.get_gate(row).target
    if audit.id is None or db.scalar(select(DrawRow.draw).filter_by(audit=audit.id).limit(1)) is None:
        design = design_audit(summary, scores, target)
        record_fields = {"design": to_builtins(design), "cursors": [0.0] * len(design.thresholds)}
        record = draws.load_audit_record(db, AuditRow(number=audit.number, **record_fields))
    else:
        record = draws.load_audit_record(db, audit)
    epochs = sorted({*audit.epochs, int(numbers.max(initial=audit.epochs[-1]))})
    # 32 bits, so that adding the epoch in floating point is exact.
    hashes = np.array([xxhash.xxh3_64_intdigest(number.to_bytes(8), audit.seed) >> 32 for number, _ in rows])
    priorities = np.searchsorted(epochs, numbers) + hashes / 2**32
    order = np.lexsort((numbers, priorities))
    order = order[scores[order] >= record.evidence.design.thresholds[-1]]
    pool = UndrawnPool(scores[order], priorities[order], float(len(epochs)))
    planner = AuditPlanner(summary, record.evidence, pool, target, audit.min_answers)
    return AuditProgress(audit, planner, numbers[order], epochs)


def get_progress(db: Session, row: ScenarioRow) -> AuditProgress:
    """Return the progress of the newest audit or, if that is due and has ended, of an unstarted new one."""
    audits = gates.list_audits(db, row)
    if audits:
        progress, gate = load_progress(db, row, audits[0]), gates.get_gate(row)
        has_ended = progress.has_stopped or progress.is_waiting or gate.round == audits[0].number
        if not (audits[0].due and has_ended):
            return progress
    audit = AuditRow(
        project=row.project,
        scenario=row.scenario,
        fingerprint=row.fingerprint,
        number=len(audits) + 1,
        seed=secrets.randbits(63),
        epochs=[max((audit.due_after for audit in audits), default=0)],
        min_answers=0,
    )
    return load_progress(db, row, audit)
