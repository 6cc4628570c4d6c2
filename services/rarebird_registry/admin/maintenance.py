"""Periodic retention and artifact garbage collection."""

import logging
import time
from contextlib import suppress

from prometheus_client import Gauge
from sqlalchemy import select

from rarebird.errors import NotFound
from rarebird_registry.admin.artifact_gc import GRACE_SECONDS, ArtifactCollector
from rarebird_registry.admin.retention import Retention
from rarebird_registry.database import Database
from rarebird_registry.erasure import rewrite_if_requested
from rarebird_registry.tables.projects import ProjectRow
from rarebird_runtime.context import request_id
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.settings import get_settings

log = logging.getLogger(__name__)

# Short enough for a stack that runs only briefly, and long enough not to slow its startup.
_MAX_INITIAL_DELAY_SECONDS = 120

_LAST_COMPLETION_TIME = Gauge(
    "rarebird_upkeep_completed_seconds", "Unix time of the last successful maintenance pass, or of startup."
)


def run_maintenance(database: Database, collector: ArtifactCollector) -> bool:
    """Run one pass, and return whether it succeeded for every project. A failure skips only its project."""
    with database.begin_read() as db:
        projects = db.scalars(select(ProjectRow.name)).all()
    removed_count, is_successful = collector.collect_garbage(None), True
    for project in projects:
        try:
            Retention(database, project).apply()
            removed_count += collector.collect_garbage(project)
        except NotFound:
            pass  # The project was removed concurrently.
        except Exception as error:
            log.error("Upkeep of project %s failed. %s", project, to_rarebird_error(error, "registry"))
            is_successful = False
    for path in (get_settings().home / "broker").glob("*/*"):
        with suppress(FileNotFoundError):
            if path.parent.name != "control" and path.stat().st_mtime < time.time() - GRACE_SECONDS:
                path.unlink()
    if removed_count:
        log.info("Removed %d unused artifacts", removed_count)
    rewrite_if_requested(database)
    return is_successful


def run_maintenance_loop(database: Database) -> None:
    """Run maintenance every `upkeep_seconds`. Never returns."""
    request_id.set("upkeep")
    collector, delay = (
        ArtifactCollector(database),
        min(get_settings().upkeep_seconds, _MAX_INITIAL_DELAY_SECONDS),
    )
    _LAST_COMPLETION_TIME.set_to_current_time()
    while True:
        time.sleep(delay)
        delay = get_settings().upkeep_seconds
        try:
            if run_maintenance(database, collector):
                _LAST_COMPLETION_TIME.set_to_current_time()
        except Exception:
            log.exception("Upkeep failed")
