"""Mutes, which apply to both stored and new alerts."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from rarebird.errors import InvalidInput, NotFound
from rarebird.monitoring.mutes import is_muted
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.query import normalise_author
from rarebird.schemas.alerts import Mute, MuteKind
from rarebird_registry.database import convert_row, iter_chunks
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.alerts import AlertRow, MuteRow, NearMissRow, StoryRow
from rarebird_runtime.server import rpc


def _update_muted_flags(db: Session, project: str, muted: bool, mutes: Sequence[Mute]) -> None:
    """Set the flag to `muted` on each alert and near miss for which `is_muted(alert, mutes) == muted`."""
    for table in (AlertRow, NearMissRow):
        query = select(table.cursor, table.story, table.author, table.text).filter_by(
            project=project, muted=not muted
        )
        cursors = [alert.cursor for alert in db.execute(query) if is_muted(alert, mutes) == muted]
        for chunk in iter_chunks(cursors):
            db.execute(
                update(table).where(table.project == project, table.cursor.in_(chunk)).values(muted=muted)
            )


@rpc
def list_mutes(db: Session, project: str) -> list[Mute]:
    """Return the project's mutes, oldest first."""
    return [
        convert_row(row, Mute)
        for row in db.scalars(select(MuteRow).filter_by(project=project).order_by(MuteRow.id))
    ]


@rpc
def add_mute(db: Session, project: str, kind: MuteKind, value: str) -> Mute:
    """Mute a story id, an author or a pattern, and flag the stored alerts. Return an equal mute if any."""
    get_project_row(db, project)
    value = parse_pattern(value) if kind == MuteKind.PATTERN else normalise_author(value)
    if not value:
        raise InvalidInput(f"Name the {kind} to mute.")
    if kind == MuteKind.STORY:
        story = db.get(StoryRow, (project, int(value))) if value.isdecimal() and len(value) <= 18 else None
        if story is None:
            raise NotFound(f"There is no story `{value[:40]}`. See `rarebird alerts stories`.")
        value = str(story.merged_into or story.id)
    if (row := db.scalar(select(MuteRow).filter_by(project=project, kind=kind, value=value))) is None:
        db.add(row := MuteRow(project=project, kind=kind, value=value))
        db.flush()
        _update_muted_flags(db, project, True, [convert_row(row, Mute)])
        append_audit_log(db, project, f"added mute {row.id}")
    return convert_row(row, Mute)


@rpc
def remove_mute(db: Session, project: str, id: int) -> None:
    """Delete a mute, and unmute the alerts that no other mute matches."""
    get_project_row(db, project)
    if (row := db.scalar(select(MuteRow).filter_by(project=project, id=id))) is None:
        raise NotFound(f"There is no mute {id}. See `rarebird mutes list`.")
    db.delete(row)
    _update_muted_flags(db, project, False, list_mutes(db, project))
    append_audit_log(db, project, f"removed mute {id}")
