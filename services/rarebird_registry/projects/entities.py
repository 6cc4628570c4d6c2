"""Reading and saving versions of a project's entity list."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, NotFound, TooLarge
from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.names import describe_shared_spellings, merge_rows
from rarebird.schemas.projects import EntityVersion, ImportReport
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.admin import AuditLogRow
from rarebird_registry.tables.projects import EntitiesRow
from rarebird_registry.training import audits
from rarebird_runtime.server import rpc

MAX_ENTITIES = 500_000
_MAX_LISTED_VERSIONS, _MAX_LISTED_NAMES = 10, 3
_SAVE_ACTION = "saved entities version {}"


@rpc
def get_entities(db: Session, project: str, version: int | None = None) -> EntityList:
    """Return a version of the entity list, by default the newest. Version 0 is the empty list."""
    newest_version = get_project_row(db, project).entities_version
    if not (version := newest_version if version is None else version):
        return EntityList(0, [])
    if (row := db.get(EntitiesRow, (project, version))) is None:
        raise NotFound(f"The entities have no version {version}. Their newest is {newest_version}.")
    return msgspec.json.decode(row.content, type=EntityList)


@rpc
def save_entities(
    db: Session, project: str, entities: list[Entity], replace: bool, base_version: int | None
) -> ImportReport:
    """Merge `entities` into the stored list or, with `replace`, replace it.

    Raise `Conflict` if `base_version` is set and is not the newest. Adding an entity, or removing all of
    them, marks the project's audits as due.
    """
    row = get_project_row(db, project, create=True)
    if base_version not in (None, row.entities_version):
        raise Conflict(
            "Somebody has changed the entities since you loaded them. Load them again and repeat the edit."
        )
    stored = get_entities(db, project).entities
    merge_result = merge_rows(entities, stored, replace)
    merged = merge_result.entities
    if len(merged) > MAX_ENTITIES:
        raise TooLarge(
            f"A project tracks at most {MAX_ENTITIES:,} entities. Split them over several projects."
        )
    added_count, changed_count, removed_count = map(len, _diff_entities(stored, merged))
    if merged != stored:
        row.entities_version, row.entities = row.entities_version + 1, len(merged)
        content = msgspec.json.encode(EntityList(row.entities_version, merged))
        db.add(EntitiesRow(project=project, version=row.entities_version, content=content))
        append_audit_log(db, project, _SAVE_ACTION.format(row.entities_version))
    if added_count or (stored and not merged):
        audits.mark_audits_due(db, project, "The tracked entities have changed since the audit.")
    notes = [
        f"The project tracks {len(merged):,} entities.",
        *merge_result.describe_merges(),
        *describe_shared_spellings(merged, stored),
    ]
    return ImportReport(
        added_count,
        max(len(entities) - added_count - changed_count, 0),
        changed_count,
        removed_count,
        0,
        [],
        notes,
    )


@rpc
def list_entity_versions(db: Session, project: str) -> list[EntityVersion]:
    """Return the latest stored versions, newest first. The actors and times come from the audit log."""
    oldest_version = get_project_row(db, project).entities_version - _MAX_LISTED_VERSIONS
    query = (
        select(EntitiesRow.version).filter_by(project=project).where(EntitiesRow.version >= oldest_version)
    )
    stored_versions = sorted(db.scalars(query))
    log_query = select(AuditLogRow).filter_by(project=project).order_by(AuditLogRow.id)
    actions = list(map(_SAVE_ACTION.format, stored_versions))
    log_rows = {row.what: row for row in db.scalars(log_query.where(AuditLogRow.what.in_(actions)))}
    previous, versions = EntityList(0, []), []
    for version, action in zip(stored_versions, actions, strict=True):
        current = get_entities(db, project, version)
        if version > oldest_version and (log_row := log_rows.get(action)):
            has_previous = previous.version == version - 1
            changes = _describe_changes(previous.entities, current.entities) if has_previous else ""
            versions.append(EntityVersion(version, len(current.entities), changes, log_row.who, log_row.at))
        previous = current
    return versions[::-1]


def _diff_entities(
    before: Sequence[Entity], after: Sequence[Entity]
) -> tuple[list[str], list[str], list[str]]:
    """Return the names of the added, changed and removed entities."""
    old, new = ({entity.name: entity for entity in entities} for entities in (before, after))
    return (
        [name for name in new if name not in old],
        [name for name, entity in new.items() if old.get(name, entity) != entity],
        [name for name in old if name not in new],
    )


def _describe_changes(before: Sequence[Entity], after: Sequence[Entity]) -> str:
    return "; ".join(
        f"{verb} {', '.join(names[:_MAX_LISTED_NAMES])}"
        + (f" and {len(names) - _MAX_LISTED_NAMES:,} more" if len(names) > _MAX_LISTED_NAMES else "")
        for verb, names in zip(("added", "changed", "removed"), _diff_entities(before, after), strict=True)
        if names
    )
