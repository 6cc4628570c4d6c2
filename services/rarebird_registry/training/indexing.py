"""Submits the indexing task for each large corpus at startup, and after it or its sheet has changed."""

import logging
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.schemas.projects import ShardRef
from rarebird.schemas.releases import JobState
from rarebird_registry.database import Database
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import JobRow
from rarebird_runtime.context import request_id
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.index_stores import MIN_STORED_POSTS, count_posts
from rarebird_runtime.indexing_task import compute_index_version, submit_indexing

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 1.0

type _State = tuple[str, int | None]
"""A project's index version, and the id of its latest job, which may have interrupted the task."""


def _read_states(db: Session) -> dict[str, _State]:
    """Return the state of each project that has a stored index and no unfinished job."""
    states = {}
    for row in db.scalars(select(ProjectRow)):
        if count_posts(shards := [ShardRef(**shard) for shard in row.shards]) < MIN_STORED_POSTS:
            continue
        job = db.scalar(select(JobRow).filter_by(project=row.name).order_by(JobRow.id.desc()).limit(1))
        if job is None or job.state not in (JobState.QUEUED, JobState.RUNNING):
            version = compute_index_version(row.uid, shards, row.entities_version, row.sheet_version)
            states[row.name] = version, job.id if job else None
    return states


class IndexingScheduler:
    """Submits a state once two consecutive polls have seen it, so that a burst of changes is indexed once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._previous_states: dict[str, _State] = {}
        self._submitted_states: dict[str, _State] = {}

    def poll(self) -> None:
        """Submit the task for each project that needs it."""
        with self._database.begin_read() as db:
            states = _read_states(db)
        previous_states, self._previous_states = self._previous_states, states
        for project, state in states.items():
            if state == previous_states.get(project) and state != self._submitted_states.get(project):
                submit_indexing(project, state[0])
                self._submitted_states[project] = state


def run_indexing_loop(database: Database) -> None:
    """Poll forever. A failure is logged once, until its cause changes."""
    request_id.set("indexing")
    scheduler, last_cause = IndexingScheduler(database), None
    while True:
        time.sleep(_POLL_INTERVAL_SECONDS)
        try:
            scheduler.poll()
        except Exception as error:
            if last_cause != (last_cause := str(to_rarebird_error(error, "registry"))):
                log.error("Indexing cannot be submitted. %s", last_cause)
