"""The cache of teacher answers, which is separate from the reviews."""

from dataclasses import asdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.schemas.releases import TeacherAnswer
from rarebird_registry.database import insert_missing_rows
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.training import TeacherAnswerRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_runtime.server import rpc


@rpc
def save_teacher_answers(db: Session, project: str, project_uid: str, answers: list[TeacherAnswer]) -> None:
    """Store the new `answers`, except those about posts that were deleted while the teacher ran."""
    get_project_row(db, project, uid=project_uid)
    latest_texts = get_latest_texts(db, project, [answer.id for answer in answers])
    rows = [
        asdict(answer) | {"project": project}
        for answer in answers
        if latest_texts.get(answer.id, "") is not None
    ]
    insert_missing_rows(db, TeacherAnswerRow, rows)


@rpc
def list_teacher_answers(db: Session, project: str) -> list[TeacherAnswer]:
    """Return the answers of every teacher, about every description."""
    rows = db.scalars(select(TeacherAnswerRow).filter_by(project=project))
    return [TeacherAnswer(row.id, row.key, row.probability) for row in rows]
