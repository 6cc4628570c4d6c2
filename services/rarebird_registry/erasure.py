"""Vacuuming the database, so that deleted rows leave no bytes in its files.

SQLite's `secure_delete` is not enough: moving rows between pages leaves copies of about 1 row in 1,000.
"""

import threading
import time
from weakref import WeakKeyDictionary

from sqlalchemy import event
from sqlalchemy.orm import Session

from rarebird_registry.database import Database

# A rewrite blocks writers, so a large database waits this many times its last rewrite's duration.
_MIN_INTERVAL_RATIO = 100
_MAX_UNTHROTTLED_SECONDS = 1.0

_is_requested = threading.Event()
# An earlier process may have stopped between a deletion and its rewrite.
_is_requested.set()
_next_rewrite_times = WeakKeyDictionary[Database, float]()


def request_rewrite(db: Session) -> None:
    """Schedule a rewrite for the first retention pass after this transaction commits."""
    event.listen(db, "after_commit", lambda _: _is_requested.set())


def rewrite_if_requested(database: Database) -> None:
    """Run a pending rewrite, unless the interval since the last one is too short."""
    started_at = time.monotonic()
    if not _is_requested.is_set() or started_at < _next_rewrite_times.get(database, 0):
        return
    _is_requested.clear()
    try:
        database.rewrite_files()
    except BaseException:
        _is_requested.set()
        raise
    if (duration := time.monotonic() - started_at) > _MAX_UNTHROTTLED_SECONDS:
        _next_rewrite_times[database] = started_at + _MIN_INTERVAL_RATIO * duration
