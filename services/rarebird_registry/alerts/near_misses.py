"""A bounded record of the ingested candidates that scored just under the gate."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, bindparam, delete, select
from sqlalchemy.orm import Session

from rarebird.monitoring.mutes import is_muted
from rarebird.schemas.ingest import CandidateRecord
from rarebird_registry.alerts import search
from rarebird_registry.alerts.mutes import list_mutes
from rarebird_registry.database import iter_chunks, to_builtins
from rarebird_registry.tables.alerts import AlertRow, NearMissRow
from rarebird_registry.tables.base import format_utc_now

MAX_NEAR_MISSES = 20_000
_RESULT_FIELDS = "id", "entity", "scenario", "score", "certified", "release", "gate", "text", "why"
# The oldest rows are trimmed whenever a cursor passes a multiple of this.
_TRIM_INTERVAL = 64
_CURSOR_QUERIES = [
    select(table.id, table.entity, table.scenario, table.cursor).where(
        table.project == bindparam("project"), table.id.in_(bindparam("ids"))
    )
    for table in (AlertRow, NearMissRow)
]


def store_near_misses(db: Session, project: str, records: Sequence[CandidateRecord]) -> None:
    """Store the `records` that are no alerts, and remove the near misses that have become alerts.

    Call it after the batch's alerts are stored. A candidate that is already stored as either is skipped.
    """
    db.flush()
    id_chunks = list(iter_chunks(list({record.result.id for record in records})))
    alert_cursors, near_miss_cursors = (
        {
            (id, entity, scenario): cursor
            for ids in id_chunks
            for id, entity, scenario, cursor in db.connection().execute(
                query, {"project": project, "ids": ids}
            )
        }
        for query in _CURSOR_QUERIES
    )
    alert_keys = alert_cursors.keys()
    for cursors in iter_chunks([near_miss_cursors[key] for key in alert_keys & near_miss_cursors.keys()]):
        remove_near_misses(db, project, NearMissRow.cursor.in_(cursors))
    new_records = {
        key: record
        for record in records
        if not record.result.alert
        and (key := (record.result.id, record.result.entity, record.result.scenario)) not in alert_keys
        and key not in near_miss_cursors
    }
    if not new_records:
        return
    mutes, arrived_at = list_mutes(db, project), format_utc_now()
    rows = [
        NearMissRow(
            project=project,
            author=record.author,
            link=record.link,
            at=record.created_at or arrived_at,
            story=0,
            counterparts=[],
            **{name: to_builtins(getattr(record.result, name)) for name in _RESULT_FIELDS},
        )
        for record in new_records.values()
    ]
    for row in rows:
        row.muted = is_muted(row, mutes)
    db.add_all(rows)
    db.flush()
    search.add_documents(db, rows)
    if any(row.cursor % _TRIM_INTERVAL == 0 for row in rows):
        newest_first = (
            select(NearMissRow.cursor).filter_by(project=project).order_by(NearMissRow.cursor.desc())
        )
        if last_expired := db.scalar(newest_first.offset(MAX_NEAR_MISSES).limit(1)):
            remove_near_misses(db, project, NearMissRow.cursor <= last_expired)


def remove_near_misses(db: Session, project: str, condition: ColumnElement[bool]) -> None:
    """Delete the near misses that match `condition`."""
    statement = delete(NearMissRow).where(NearMissRow.project == project, condition)
    cursors = db.connection().scalars(statement.returning(NearMissRow.cursor)).all()
    search.remove_documents(db, project, NearMissRow, cursors)
