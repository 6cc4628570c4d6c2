"""Listing and counting stored alerts and near misses."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rarebird.schemas.alerts import Alert, AlertFilter, AlertVolume, FeedPosition
from rarebird_registry import database
from rarebird_registry.alerts.search import get_filtered_table, iter_conditions
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import NearMissRow
from rarebird_runtime.server import rpc


@rpc
def list_alerts(
    db: Session,
    project: str,
    after: int,
    limit: int,
    filter: AlertFilter,
    before: int | None,
    project_uid: str | None,
) -> list[Alert]:
    """Return up to `limit` alerts above the cursor `after`: oldest first or, with `before`, newest first."""
    table = get_filtered_table(filter)
    conditions = iter_conditions(db, get_project_row(db, project, uid=project_uid), filter)
    # The cursors are selected first, because that needs only a covering index.
    query = select(table.cursor).where(*conditions, table.cursor > after).limit(limit)
    order = table.cursor.asc() if before is None else table.cursor.desc()
    cursors = db.scalars(
        (query if before is None else query.where(table.cursor < before)).order_by(order)
    ).all()
    rows = db.scalars(
        select(table).where(table.project == project, table.cursor.in_(cursors)).order_by(order)
    )
    return [database.convert_row(row, Alert) for row in rows]


@rpc
def get_feed_position(db: Session, project: str) -> FeedPosition:
    """Return the last cursors of the project's alerts and near misses."""
    project_row = get_project_row(db, project)
    near_miss_cursor = db.scalar(select(func.max(NearMissRow.cursor)).filter_by(project=project))
    return FeedPosition(project_row.uid, project_row.alerts, near_miss_cursor or 0)


@rpc
def list_alert_volumes(db: Session, project: str, filter: AlertFilter) -> list[AlertVolume]:
    """Count the matching alerts by UTC day and scenario."""
    table = get_filtered_table(filter)
    days = (
        select(func.substr(table.at, 1, 10).label("day"), table.scenario)
        .where(*iter_conditions(db, get_project_row(db, project), filter))
        .subquery()
    )
    count_query = select(days.c.day, days.c.scenario, func.count()).group_by(*days.c).order_by(*days.c)
    return [AlertVolume(*row) for row in db.execute(count_query)]
