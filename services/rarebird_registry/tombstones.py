"""Reading and writing the tombstones of deleted and edited posts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Session

from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.tombstones import Tombstone, merge_tombstone
from rarebird_registry.database import insert_missing_rows, iter_chunks
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.audits import DrawRow, PoolRow
from rarebird_registry.tables.projects import TombstoneRow
from rarebird_registry.tables.traffic import DeadLetterRow
from rarebird_registry.tables.training import ReviewRow
from rarebird_runtime.server import rpc


@rpc
def list_tombstones(db: Session, project: str, ids: list[str]) -> list[Tombstone]:
    """Return the tombstones of the posts in `ids` that were deleted or edited."""
    if not ids:
        return []
    columns = TombstoneRow.id, TombstoneRow.text, TombstoneRow.original_key, TombstoneRow.edit_keys
    query = select(*columns).filter_by(project=project)
    # A full scan is faster while there are fewer tombstones than ids, which is the usual case.
    if len(rows := db.execute(query.limit(len(ids) + 1)).all()) > len(ids):
        rows = [
            row for chunk in iter_chunks(ids) for row in db.execute(query.where(TombstoneRow.id.in_(chunk)))
        ]
    requested_ids = set(ids) if rows else set()
    return [Tombstone(*row) for row in rows if row.id in requested_ids]


def save_tombstones(db: Session, project: str, changes: Sequence[Tombstone]) -> None:
    """Merge `changes`, in order, into the stored tombstones."""
    ids = list({change.id for change in changes})
    stored = {tombstone.id: tombstone for tombstone in list_tombstones(db, project, ids)}
    new_ids = [id for id in ids if id not in stored]
    original_keys = {
        id: compute_text_key(text)
        for table in (PoolRow, AlertRow)
        for chunk in iter_chunks(new_ids)
        for id, text in db.execute(
            select(table.id, table.text).where(table.project == project, table.id.in_(chunk))
        )
    }
    merged = dict(stored)
    for change in changes:
        original_key = original_keys.get(change.id, change.original_key)
        merged[change.id] = merge_tombstone(merged.get(change.id), replace(change, original_key=original_key))
    rows = {id: vars(tombstone) | {"project": project} for id, tombstone in merged.items()}
    insert_missing_rows(db, TombstoneRow, [rows[id] | {"streamed": True} for id in new_ids])
    if changed_rows := [rows[id] for id in stored if merged[id] != stored[id]]:
        db.execute(update(TombstoneRow), changed_rows)


def get_latest_texts(db: Session, project: str, ids: Iterable[str]) -> dict[str, str | None]:
    """Map each of `ids` that has a tombstone to the post's latest text, or to `None` if it was deleted."""
    return {tombstone.id: tombstone.text for tombstone in list_tombstones(db, project, list(set(ids)))}


def build_outdated_condition(
    table: type[PoolRow | DrawRow | AlertRow | ReviewRow | DeadLetterRow], ids: Collection[str]
) -> ColumnElement[bool]:
    """Match the rows of the tombstoned posts `ids`, except those whose text is that of the latest edit."""
    join_conditions = (
        getattr(TombstoneRow, name) == getattr(table, name) for name in ("project", "id", "text")
    )
    return table.id.in_(ids) & ~exists().where(*join_conditions)
