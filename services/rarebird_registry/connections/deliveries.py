"""Reading the outbox, and scheduling a bounded number of retries per delivery."""

import time
import uuid

from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from rarebird.schemas.connections import Delivery, DeliveryState, DestinationSpec, Health
from rarebird_registry.alerts import stories
from rarebird_registry.connections.specs import get_connection_row
from rarebird_registry.database import convert_row, iter_chunks
from rarebird_registry.tables.alerts import StoryRow
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import DeliveryRow, DestinationRow
from rarebird_runtime.pacing import get_send_interval
from rarebird_runtime.server import rpc

RETRY_DELAYS_SECONDS = (1, 5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600)
_MAX_RETRY_AFTER_SECONDS = 24 * 3600
_PAGE_SIZE = 50


def _describe_delivery(db: Session, row: DeliveryRow) -> Delivery:
    unmuted_stories = [
        story
        for ids in iter_chunks(row.stories)
        for story in stories.describe_stories(db, row.project, ids)
        if not story.muted
    ]
    return Delivery(
        row.id, DeliveryState(row.state), row.attempts, row.error, row.created_at, unmuted_stories
    )


@rpc
def queue_test_delivery(db: Session, project: str, name: str) -> Delivery:
    """Queue a delivery without stories for the destination `name`."""
    get_connection_row(db, DestinationRow, project, name)
    db.add(
        row := DeliveryRow(id=uuid.uuid4().hex, project=project, destination=name, due=0.0, is_sealed=True)
    )
    db.flush()
    return _describe_delivery(db, row)


@rpc
def list_deliveries(db: Session, project: str, name: str) -> list[Delivery]:
    """Return the latest `_PAGE_SIZE` deliveries of the destination `name`, newest first."""
    get_connection_row(db, DestinationRow, project, name)
    query = select(DeliveryRow).filter_by(project=project, destination=name)
    return [
        _describe_delivery(db, row)
        for row in db.scalars(
            query.order_by(DeliveryRow.created_at.desc(), DeliveryRow.due.desc()).limit(_PAGE_SIZE)
        ).all()
    ]


def _merge_unsealed_deliveries(db: Session, due_query: Select[DeliveryRow]) -> None:
    """Move the stories of the unsealed rows of `due_query` into the first of them."""
    rows = db.scalars(due_query.filter_by(is_sealed=False)).all()
    if len(rows) > 1:
        rows[0].stories = list(dict.fromkeys(story for row in rows for story in row.stories))
        for ids in iter_chunks([row.id for row in rows[1:]]):
            db.execute(delete(DeliveryRow).where(DeliveryRow.id.in_(ids)))


@rpc
def list_due_deliveries(db: Session, project: str, name: str) -> list[Delivery]:
    """Seal and return up to `_PAGE_SIZE` due deliveries, or one merged delivery for a paced destination.

    Delete those whose stories were all muted or deleted.
    """
    query = select(DeliveryRow).filter_by(project=project, destination=name, state=DeliveryState.PENDING)
    query = query.where(DeliveryRow.due <= time.time()).order_by(DeliveryRow.due)
    if not db.scalar(query.with_only_columns(DeliveryRow.id).limit(1)):
        return []
    # This locks the project: an ingest that began before a digest's hour may still be adding to the digest.
    spec = convert_row(get_connection_row(db, DestinationRow, project, name).spec, DestinationSpec)
    if is_paced := get_send_interval(spec) > 0:
        _merge_unsealed_deliveries(db, query)
    due_deliveries = []
    for row in db.scalars(query.limit(1 if is_paced else _PAGE_SIZE)).all():
        delivery, row.is_sealed = _describe_delivery(db, row), True
        # These stories were omitted from the delivery, so their next alert must notify.
        for ids in iter_chunks(list(set(row.stories) - {story.id for story in delivery.stories})):
            db.execute(
                update(StoryRow)
                .where(StoryRow.project == project, StoryRow.id.in_(ids))
                .values(notified=False)
            )
        if row.stories and not delivery.stories:
            db.delete(row)
        else:
            due_deliveries.append(delivery)
    return due_deliveries


@rpc
def claim_delivery(db: Session, project: str, name: str, id: str, duration_seconds: float) -> bool:
    """Postpone the delivery `id` by `duration_seconds` if it is due, and return whether it was."""
    get_connection_row(db, DestinationRow, project, name)
    if (
        (row := db.get(DeliveryRow, id)) is None
        or row.state != DeliveryState.PENDING
        or row.due > time.time()
    ):
        return False
    row.due = time.time() + duration_seconds
    return True


@rpc
def report_delivery(
    db: Session, project: str, name: str, id: str, error: str | None, final: bool, retry_after: float
) -> None:
    """Record an attempt, whose `error` is `None` on success, and schedule a retry if one remains.

    `final` marks a permanent failure. `retry_after` is the minimum delay in seconds. A test delivery is never
    retried.
    """
    destination, row = get_connection_row(db, DestinationRow, project, name), db.get(DeliveryRow, id)
    if row is None or row.state != DeliveryState.PENDING:
        return
    destination.health, destination.detail = Health.FAILING if error else Health.OK, error or ""
    row.attempts, row.error = row.attempts + 1, error
    if error is None:
        row.state, row.due = DeliveryState.DELIVERED, time.time()
        destination.delivered, destination.last_delivery_at = destination.delivered + 1, format_utc_now()
    elif final or not row.stories or row.attempts > len(RETRY_DELAYS_SECONDS):
        row.state = DeliveryState.FAILED
    else:
        row.due = time.time() + max(
            RETRY_DELAYS_SECONDS[row.attempts - 1], min(retry_after, _MAX_RETRY_AFTER_SECONDS)
        )


@rpc
def retry_deliveries(db: Session, project: str, name: str) -> None:
    """Requeue the failed deliveries of the destination `name`, and reset their attempt counts."""
    get_connection_row(db, DestinationRow, project, name)
    update_failed = update(DeliveryRow).filter_by(
        project=project, destination=name, state=DeliveryState.FAILED
    )
    db.execute(update_failed.values(state=DeliveryState.PENDING, attempts=0, due=time.time()))
