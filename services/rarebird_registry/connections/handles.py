"""The Bluesky handles that a project refers to, and the DIDs that relays resolve them to."""

import re
from collections.abc import Sequence
from typing import cast

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.monitoring.mutes import is_muted
from rarebird.schemas.alerts import MuteKind
from rarebird.schemas.connections import HandleResolution
from rarebird_registry.alerts import search
from rarebird_registry.alerts.mutes import list_mutes
from rarebird_registry.database import convert_row, iter_chunks
from rarebird_registry.lookups import get_project_row
from rarebird_registry.sheet_versions import get_sheet
from rarebird_registry.tables.alerts import AlertRow, NearMissRow
from rarebird_registry.tables.connections import HandleRow
from rarebird_registry.tables.projects import EntitiesRow, ProjectRow
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.server import rpc

# A handle is a host name (atproto.com/specs/handle). Handles of X and Mastodon never match.
_HANDLE = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,10}[a-z][a-z0-9-]{0,62}")
_AUTHOR_TERM = re.compile(rf"\bfrom:@?({_HANDLE.pattern})")

_tracked_handles = LRUCache[set[str]](8)


def _get_tracked_handles(db: Session, project: ProjectRow) -> set[str]:
    """Return the handles in the newest entity list, and in the `from:` terms of the newest sheet."""

    def load_handles() -> set[str]:
        row = db.get(EntitiesRow, (project.name, project.entities_version))
        entities = msgspec.json.decode(row.content)["entities"] if row else []
        handles = {handle.lower() for entity in entities for handle in entity["handles"]}
        rule_fields = (
            str(value) for rule in get_sheet(db, project.name).rules for value in vars(rule).values()
        )
        return {*filter(_HANDLE.fullmatch, handles), *_AUTHOR_TERM.findall("\n".join(rule_fields).lower())}

    version = project.entities_version, project.sheet_version, project.uid
    return _tracked_handles.get(project.name, load_handles, version)


def _list_muted_authors(db: Session, project: str) -> set[str]:
    return {mute.value for mute in list_mutes(db, project) if mute.kind == MuteKind.AUTHOR}


@rpc
def list_handles(db: Session, project: str) -> list[HandleResolution]:
    """Return the handles in the project's entities, mutes and rules, with their cached DIDs.

    A handle whose DID is muted is omitted, so that the account's posts keep the author that the mute names.
    """
    muted_authors = _list_muted_authors(db, project)
    handles = _get_tracked_handles(db, get_project_row(db, project)) | {
        *filter(_HANDLE.fullmatch, muted_authors)
    }
    rows = {row.handle: row for row in db.scalars(select(HandleRow).filter_by(project=project))}
    resolutions = (
        convert_row(rows.get(handle) or HandleResolution(handle, None, 0.0), HandleResolution)
        for handle in sorted(handles)
    )
    return [resolution for resolution in resolutions if resolution.did not in muted_authors]


@rpc
def save_handles(db: Session, project: str, handles: list[HandleResolution]) -> None:
    """Cache `handles`. Stored alerts by each DID get its handle as their author, and its mute applies."""
    get_project_row(db, project)
    for resolution in handles:
        db.merge(HandleRow(project=project, **vars(resolution)))
    muted_authors, mutes = _list_muted_authors(db, project), list_mutes(db, project)
    handle_by_did = {item.did: item.handle for item in handles if item.did and item.did not in muted_authors}
    tables: list[search.AlertTable] = [AlertRow, NearMissRow]
    for table in tables:
        for dids in iter_chunks(list(handle_by_did)):
            query = select(table).where(table.project == project, table.author.in_(dids))
            rows = cast("Sequence[AlertRow | NearMissRow]", db.scalars(query).all())
            search.remove_documents(db, project, table, [row.cursor for row in rows])
            for row in rows:
                row.author = handle_by_did[row.author or ""]
                row.muted = is_muted(row, mutes)
            search.add_documents(db, rows)
