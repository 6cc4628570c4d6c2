"""Storing the draws of audits, and loading them with their answers."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import Session

from rarebird.auditing.design import AuditDesign
from rarebird.auditing.evidence import UNANSWERED, Evidence
from rarebird.auditing.gates import AuditRecord, StoredCertificate
from rarebird.auditing.recall import MIN_RECALL_ANSWER_COUNT, measure_recall
from rarebird.posts.deduplication import compute_text_key
from rarebird.review import Label
from rarebird.schemas.gates import Measurement, RecallStrata
from rarebird.schemas.releases import ReviewItem
from rarebird.schemas.results import Span
from rarebird_registry.database import convert_row, iter_chunks, to_builtins
from rarebird_registry.tables.audits import AuditRow, DrawRow, PoolRow, RecallSampleRow, ScenarioRow
from rarebird_registry.tables.training import ReviewRow

_REVIEW_KEY_COLUMNS = "project", "scenario", "id", "entity", "text_key"


class Answer(NamedTuple):
    """A draw without its text. `label` is None if it has no review."""

    draw: str
    id: str
    entity: str | None
    score: float
    priority: float
    is_erased: bool
    label: str | None

    @property
    def is_pending(self) -> bool:
        """Whether it awaits a review."""
        return self.label is None and not self.is_erased


def build_draw(row: ScenarioRow, candidate: PoolRow | ReviewItem, priority: float, **owner: int) -> DrawRow:
    """Return a new draw of `candidate`. `owner` has the columns that name its audit or recall sample."""
    return DrawRow(
        # The prefix keeps a spreadsheet from parsing the token as a number.
        draw=f"d{secrets.token_hex(8)}",
        project=row.project,
        scenario=row.scenario,
        priority=priority,
        text_key=compute_text_key(candidate.text),
        **{
            name: to_builtins(getattr(candidate, name))
            for name in ("id", "entity", "score", "text", "entity_spans")
        },
        **owner,
    )


def list_answers(db: Session, condition: ColumnElement[bool]) -> list[Answer]:
    """Return the draws that match `condition`, by ascending priority."""
    columns = (
        DrawRow.draw,
        DrawRow.id,
        DrawRow.entity,
        DrawRow.score,
        DrawRow.priority,
        DrawRow.text.is_(None),
    )
    is_its_review = and_(
        *(getattr(ReviewRow, name) == getattr(DrawRow, name) for name in _REVIEW_KEY_COLUMNS)
    )
    query = select(*columns, ReviewRow.label).select_from(DrawRow).outerjoin(ReviewRow, is_its_review)
    return [Answer(*row) for row in db.execute(query.where(condition).order_by(DrawRow.priority))]


def load_items(db: Session, answers: Sequence[Answer]) -> list[ReviewItem]:
    """Return the draws of `answers` with their texts, and without their scores."""
    rows = {
        row.draw: row
        for tokens in iter_chunks([answer.draw for answer in answers])
        for row in db.scalars(select(DrawRow).where(DrawRow.draw.in_(tokens)))
    }
    return [
        ReviewItem(
            row.id,
            row.entity,
            row.scenario,
            row.text or "",
            convert_row(row.entity_spans, list[Span]),
            row.draw,
        )
        for row in (rows[answer.draw] for answer in answers)
    ]


def load_audit_record(db: Session, audit: AuditRow) -> AuditRecord:
    """Return the audit's evidence. A skip is negative, and so is a post that was erased before its review."""
    answers = list_answers(db, DrawRow.audit == audit.id) if audit.id else []
    labels = [UNANSWERED if answer.is_pending else answer.label == Label.YES for answer in answers]
    evidence = Evidence(
        convert_row(audit.design, AuditDesign),
        np.array(audit.cursors),
        np.array([answer.priority for answer in answers]),
        np.array([answer.score for answer in answers]),
        np.array(labels, dtype=np.int64),
    )
    certificate = audit.stored_certificate and convert_row(audit.stored_certificate, StoredCertificate)
    return AuditRecord(audit.number, evidence, audit.due, certificate)


def list_recall_samples(db: Session, row: ScenarioRow) -> list[RecallSampleRow]:
    """Return the recall samples of the scenario's scorer, newest first."""
    query = select(RecallSampleRow).filter_by(project=row.project, fingerprint=row.fingerprint)
    return list(db.scalars(query.order_by(RecallSampleRow.id.desc())))


def _list_definite_answers(db: Session, condition: ColumnElement[bool]) -> list[Answer]:
    return list_answers(db, condition & ReviewRow.label.in_([Label.YES, Label.NO]))


def load_recall(
    db: Session, row: ScenarioRow, audits: Sequence[AuditRow], threshold: float
) -> Measurement | None:
    """Return the recall at `threshold` from the newest recall sample that has enough answers, or None.

    The answers to the newest of `audits` count too. Skips do not.
    """
    for sample in list_recall_samples(db, row):
        answers = _list_definite_answers(db, DrawRow.recall_sample == sample.id)
        # A precision audit may have answered the draws above the floor, so only the others are counted.
        if sum(answer.score < row.floor for answer in answers) >= MIN_RECALL_ANSWER_COUNT:
            answers += _list_definite_answers(db, DrawRow.audit.in_([audit.id for audit in audits[:1]]))
            answers = list({(answer.id, answer.entity): answer for answer in answers}.values())
            return measure_recall(
                convert_row(sample.strata, RecallStrata),
                np.array([answer.score for answer in answers]),
                np.array([answer.label == Label.YES for answer in answers], dtype=np.int64),
                threshold,
            )
    return None
