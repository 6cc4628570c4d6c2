"""Storing and describing sources and destinations."""

import time
from dataclasses import replace

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, InvalidInput, NotFound
from rarebird.formatting import format_count
from rarebird.schemas.connections import (
    DeliveryState,
    Destination,
    DestinationChanges,
    DestinationKind,
    DestinationSpec,
    Health,
    Source,
    SourceKind,
    SourceSpec,
)
from rarebird_registry.alerts.outbox import compute_due_time
from rarebird_registry.connections.validation import redact_spec, validate_destination, validate_source
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.groups import get_group_members
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.name_resolution import resolve_entity, resolve_scenario
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import DeliveryRow, DestinationRow, SourceRow
from rarebird_registry.tables.projects import ProjectRow
from rarebird_runtime.server import rpc

LEASE_SECONDS = 10
_DEFAULT_URLS = {
    SourceKind.JETSTREAM: "wss://jetstream2.us-east.bsky.network/subscribe",
    SourceKind.X: "https://api.x.com/2/tweets/search/stream",
}
_MAX_LISTED_GROUPS = 20


def _get_health(row: SourceRow | DestinationRow) -> tuple[Health, str]:
    if row.leased_until < time.time() - LEASE_SECONDS:
        return Health.FAILING, "No relay is running it. See `rarebird status`."
    return Health(row.health), row.detail


def describe_source(row: SourceRow, include_secrets: bool = False) -> Source:
    """Convert `row`. Unless `include_secrets`, redact it and derive its health from pause and lease."""
    source = convert_row(row, Source)
    if include_secrets:
        return source
    health, detail = (Health.PAUSED, "") if row.paused else _get_health(row)
    return replace(source, spec=redact_spec(source.spec), health=health, detail=detail)


def describe_destination(db: Session, row: DestinationRow, include_secrets: bool = False) -> Destination:
    """Convert `row` and count its deliveries. Unless `include_secrets`, redact its secret and URL."""
    spec = convert_row(row.spec, DestinationSpec)
    pending_count, failed_count = (
        db.scalar(
            select(func.count())
            .select_from(DeliveryRow)
            .filter_by(project=row.project, destination=row.name, state=state)
        )
        or 0
        for state in (DeliveryState.PENDING, DeliveryState.FAILED)
    )
    health, detail = _get_health(row)
    if not include_secrets:
        spec = redact_spec(spec)
        if health != Health.FAILING and failed_count:
            deliveries = format_count(failed_count, "delivery", "deliveries")
            health, detail = Health.FAILING, f"{deliveries} failed, and will be sent only on a retry."
        elif health != Health.FAILING and (
            group := _find_empty_group(db, db.get_one(ProjectRow, row.project), spec.groups)
        ):
            health, detail = Health.SILENT, f"No entity is in its group `{group}`."
    return Destination(
        row.project, spec, health, detail, pending_count, row.delivered, failed_count, row.last_delivery_at
    )


def _find_empty_group(db: Session, project: ProjectRow, groups: list[str]) -> str | None:
    return next((group for group in groups if group.casefold() not in get_group_members(db, project)), None)


def _add_connection[Row: (SourceRow, DestinationRow)](
    db: Session, table: type[Row], project: str, spec: SourceSpec | DestinationSpec
) -> Row:
    get_project_row(db, project, create=True)
    if db.get(table, (project, spec.name)):
        raise Conflict(f"`{spec.name}` exists. Remove it first, or choose another name.")
    db.add(row := table(project=project, name=spec.name, spec=to_builtins(spec), leased_until=time.time()))
    append_audit_log(db, project, f"added {spec.name} to its {table.__tablename__}")
    db.flush()
    return row


def get_connection_row[Row: (SourceRow, DestinationRow)](
    db: Session, table: type[Row], project: str, name: str
) -> Row:
    """Return the row of the source or destination `name`, or raise `NotFound`."""
    get_project_row(db, project)
    if (row := db.get(table, (project, name))) is None:
        raise NotFound(f"There is no `{name[:80]}`. See `rarebird {table.__tablename__} list`.")
    return row


@rpc
def add_source(db: Session, project: str, spec: SourceSpec) -> Source:
    """Store a source, creating the project if needed. An empty `spec.url` takes its kind's default."""
    validate_source(spec := replace(spec, url=spec.url or _DEFAULT_URLS.get(spec.kind, "")))
    return describe_source(_add_connection(db, SourceRow, project, spec))


@rpc
def list_sources(db: Session, project: str) -> list[Source]:
    """Return the project's sources by name, with secrets redacted."""
    return [
        describe_source(row)
        for row in db.scalars(select(SourceRow).filter_by(project=project).order_by(SourceRow.name))
    ]


@rpc
def pause_source(db: Session, project: str, name: str, paused: bool) -> Source:
    """Pause a source, or resume it if `paused` is false."""
    row = get_connection_row(db, SourceRow, project, name)
    if row.paused != paused:
        row.paused, row.health, row.detail = paused, Health.STARTING, ""
        append_audit_log(db, project, f"{'paused' if paused else 'resumed'} the source {name}")
    return describe_source(row)


@rpc
def remove_source(db: Session, project: str, name: str) -> None:
    """Delete a source and its cursor."""
    db.delete(get_connection_row(db, SourceRow, project, name))
    append_audit_log(db, project, f"removed the source {name}")


@rpc
def report_source(db: Session, project: str, name: str, health: Health, detail: str, gap: str | None) -> None:
    """Store the health that a relay reports. `gap` describes posts that were lost upstream."""
    row = get_connection_row(db, SourceRow, project, name)
    row.health, row.detail = health, detail
    if gap:
        row.gaps, row.last_gap = row.gaps + 1, f"{format_utc_now()}: {gap}"


def _resolve_filters[Filters: (DestinationSpec, DestinationChanges)](
    db: Session, project: ProjectRow, filters: Filters
) -> Filters:
    """Replace the names in `filters` with the stored ones, or raise `NotFound`."""
    filters = replace(filters, groups=[" ".join(group.split()) for group in filters.groups])
    if not all(filters.groups):
        raise InvalidInput("The name of a group is empty.")
    # A new project has no names to validate a filter against.
    if project.scenarios:
        filters = replace(
            filters, scenarios=[resolve_scenario(db, project, name) for name in filters.scenarios]
        )
    if project.entities:
        filters = replace(filters, entities=[resolve_entity(db, project, name) for name in filters.entities])
        if group := _find_empty_group(db, project, filters.groups):
            group_list = ", ".join(sorted(get_group_members(db, project))[:_MAX_LISTED_GROUPS]) or "none"
            raise NotFound(f"The entity list has no group `{group[:80]}`. It has: {group_list}.")
    return filters


@rpc
def add_destination(db: Session, project: str, spec: DestinationSpec) -> Destination:
    """Store a destination, creating the project if needed and resolving the names in its filters."""
    validate_destination(spec)
    spec = _resolve_filters(db, get_project_row(db, project, create=True), spec)
    return describe_destination(db, _add_connection(db, DestinationRow, project, spec))


@rpc
def update_destination(
    db: Session, project: str, name: str, changes: DestinationChanges, update_mask: list[str]
) -> Destination:
    """Copy the fields in `update_mask` from `changes`. Unsent deliveries follow a new URL and digest hour."""
    row = get_connection_row(db, DestinationRow, project, name)
    values = vars(_resolve_filters(db, get_project_row(db, project), changes))
    if not update_mask or not values.keys() >= set(update_mask):
        raise InvalidInput(f"An edit changes one or more of: {', '.join(values)}.")
    old_spec = convert_row(row.spec, DestinationSpec)
    validate_destination(spec := replace(old_spec, **{field: values[field] for field in update_mask}))
    if spec.url != old_spec.url:
        if spec.kind == DestinationKind.REDIS and spec.secret and "secret" not in update_mask:
            raise InvalidInput("The stored password is not sent to a new URL. Give the secret again.")
        row.health, row.detail = Health.STARTING, ""
    if spec.digest_hour != old_spec.digest_hour:
        update_unsent = update(DeliveryRow).filter_by(
            project=project, destination=name, state=DeliveryState.PENDING, is_sealed=False
        )
        db.execute(update_unsent.values(due=compute_due_time(spec.digest_hour)))
    row.spec = to_builtins(spec)
    append_audit_log(db, project, f"changed {', '.join(update_mask)} of the destination {name}")
    return describe_destination(db, row)


@rpc
def list_destinations(db: Session, project: str) -> list[Destination]:
    """Return the project's destinations by name, with secrets redacted."""
    rows = db.scalars(select(DestinationRow).filter_by(project=project).order_by(DestinationRow.name))
    return [describe_destination(db, row) for row in rows.all()]


@rpc
def remove_destination(db: Session, project: str, name: str) -> None:
    """Delete a destination and its deliveries."""
    db.delete(get_connection_row(db, DestinationRow, project, name))
    db.execute(delete(DeliveryRow).filter_by(project=project, destination=name))
    append_audit_log(db, project, f"removed the destination {name}")
