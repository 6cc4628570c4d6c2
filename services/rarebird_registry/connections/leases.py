"""The leases under which relays run sources and destinations."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird_registry.connections.specs import LEASE_SECONDS, describe_destination, describe_source
from rarebird_registry.tables.connections import DestinationRow, SourceRow
from rarebird_runtime.schemas import Leases
from rarebird_runtime.server import rpc


def _acquire_leases[Row: (SourceRow, DestinationRow)](
    db: Session, table: type[Row], relay: str, release: bool
) -> list[Row]:
    """Lease the rows that `relay` holds or whose lease expired. With `release`, expire them instead."""
    is_available = (table.relay == relay) | (table.leased_until < time.time())
    # Rows are locked in a fixed order, so that two relays cannot deadlock.
    rows = db.scalars(
        select(table).where(is_available).order_by(table.project, table.name).with_for_update()
    ).all()
    for row in rows:
        row.relay, row.leased_until = relay, time.time() + (0 if release else LEASE_SECONDS)
    return [] if release else list(rows)


@rpc
def renew_leases(db: Session, relay: str, release: bool) -> Leases:
    """Acquire or renew leases for `relay`, and return its unpaused connections with their secrets.

    With `release`, release the leases and return no connection.
    """
    return Leases(
        [
            describe_source(row, include_secrets=True)
            for row in _acquire_leases(db, SourceRow, relay, release)
            if not row.paused
        ],
        [
            describe_destination(db, row, include_secrets=True)
            for row in _acquire_leases(db, DestinationRow, relay, release)
        ],
        LEASE_SECONDS,
    )
