"""Training jobs: their state transitions, and the dispatcher that submits them to the workers."""

import logging
import threading
import time
from dataclasses import replace

from sqlalchemy import event, select
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, NotFound, NotReady
from rarebird.options import Options
from rarebird.schemas.releases import Job, JobState
from rarebird_registry.database import Database, convert_row, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.training import JobRow
from rarebird_registry.training.releases import add_release
from rarebird_runtime.context import actor, request_id
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.schemas import JobSpec, NewRelease
from rarebird_runtime.server import rpc
from rarebird_runtime.settings import get_settings
from rarebird_runtime.training_dag import submit_job

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
_QUEUED_STEP_LABEL = "Waiting for a worker"
_dispatcher_wakeup = threading.Event()
# Why jobs cannot be submitted. It is kept in memory, since the cause may be an unwritable database.
_last_dispatch_error: str | None = None


def _wake_dispatcher(db: Session) -> None:
    event.listen(db, "after_commit", lambda _: _dispatcher_wakeup.set())


@rpc
def start_job(db: Session, project: str, options: Options, encoder: str | None, recent: bool) -> Job:
    """Queue a job on the current sheet and entities. With `recent`, it also imports the traffic sample."""
    project_row = get_project_row(db, project)
    if not project_row.rules:
        raise NotReady("The project has no sheet. Import one with `rarebird rules import FILE`.")
    if not project_row.shards:
        raise NotReady("The project has no posts. Import some with `rarebird posts import FILE`.")
    options.check_scenarios(project_row.scenarios)
    spec = JobSpec(
        project,
        project_row.sheet_version,
        project_row.entities_version,
        options,
        encoder,
        recent,
        project_row.live_release,
        project_row.uid,
    )
    db.add(
        row := JobRow(project=project, spec=to_builtins(spec), state=JobState.QUEUED, step=_QUEUED_STEP_LABEL)
    )
    db.flush()
    log.info("Queued as job-%d", row.id)
    _wake_dispatcher(db)
    return convert_row(row, Job)


def _get_job_row(db: Session, project: str, id: int) -> JobRow:
    row = db.get(JobRow, id, with_for_update=db.info["writes"] or None)
    if row is None or row.project != project:
        raise NotFound(f"Project `{project}` has no job {id}.")
    return row


@rpc
def get_job(db: Session, project: str, id: int) -> Job:
    """Return the job. While dispatch is failing, an unfinished job's `step` reports the error."""
    job = convert_row(_get_job_row(db, project, id), Job)
    return (
        replace(job, step=f"Waiting. {_last_dispatch_error}")
        if _last_dispatch_error and not job.is_finished
        else job
    )


@rpc
def list_jobs(db: Session, project: str, limit: int) -> list[Job]:
    """Return up to `limit` jobs, newest first."""
    rows = db.scalars(select(JobRow).filter_by(project=project).order_by(JobRow.id.desc()).limit(limit))
    return [convert_row(row, Job) for row in rows]


@rpc
def cancel_job(db: Session, project: str, id: int) -> Job:
    """Cancel the job unless it has finished, and return it."""
    row = _get_job_row(db, project, id)
    if not convert_row(row, Job).is_finished:
        row.state, row.step = JobState.CANCELLED, "Cancelled"
        _wake_dispatcher(db)
    return convert_row(row, Job)


def _get_running_job_row(db: Session, job: int, attempt: int) -> JobRow:
    """Lock and return the job's row. Raise `Conflict` unless `attempt` is its running attempt."""
    row = db.get(JobRow, job, with_for_update=True)
    if row is None or (row.state, row.attempt) != (JobState.RUNNING, attempt):
        raise Conflict(f"Attempt {attempt} of job {job} is no longer running.")
    return row


@rpc
def record_heartbeat(db: Session, job: int, attempt: int, step: str, progress: float) -> JobSpec:
    """Record a heartbeat, and `step` and `progress` unless progress would decrease. Return the job's spec."""
    row = _get_running_job_row(db, job, attempt)
    row.heartbeat = time.time()
    if progress >= row.progress:
        row.step, row.progress = step, progress
    return convert_row(row.spec, JobSpec)


@rpc
def fail_job(db: Session, job: int, attempt: int, error: str, retryable: bool) -> None:
    """End `attempt` with `error`. If `retryable`, requeue the job unless it has had `MAX_ATTEMPTS`."""
    row = _get_running_job_row(db, job, attempt)
    row.state, row.error = JobState.QUEUED if retryable and attempt < MAX_ATTEMPTS else JobState.FAILED, error
    _wake_dispatcher(db)


@rpc
def finish_job(db: Session, job: int, attempt: int, release: NewRelease) -> None:
    """Store `release`, and mark the job as done."""
    row = _get_running_job_row(db, job, attempt)
    actor.set(row.who)
    row.release = add_release(db, convert_row(row.spec, JobSpec), release, row.who)
    row.state, row.step, row.progress, row.error = JobState.DONE, "Done", 1.0, None
    _wake_dispatcher(db)


def claim_jobs(db: Session) -> list[tuple[int, int]]:
    """Start an attempt at stale and queued jobs, and return the (job id, attempt) pairs to submit.

    At most `jobs_at_once` jobs run concurrently, and at most one per project.
    """
    is_unfinished = JobRow.state.in_([JobState.QUEUED, JobState.RUNNING])
    rows = db.scalars(select(JobRow).where(is_unfinished).order_by(JobRow.id).with_for_update()).all()
    running_jobs = [row for row in rows if row.state == JobState.RUNNING]
    stale_jobs = [
        row for row in running_jobs if row.heartbeat < time.time() - get_settings().stale_job_seconds
    ]
    # While any job has a recent heartbeat, the stale ones may only be queued behind it. Claim nothing.
    if stale_jobs and stale_jobs != running_jobs:
        return []
    if stale_jobs:
        for row in running_jobs:
            cause = f"No worker finished `{row.step}` in {MAX_ATTEMPTS} attempts. Check workers and broker."
            fail_job(db, row.id, row.attempt, cause, retryable=True)
        running_jobs = []
    claimed_attempts = []
    for row in rows:
        is_project_busy = any(other.project == row.project for other in running_jobs)
        if (
            row.state == JobState.QUEUED
            and len(running_jobs) < get_settings().jobs_at_once
            and not is_project_busy
        ):
            if not row.attempt:
                live_release = get_project_row(db, row.project).live_release
                row.spec = to_builtins(replace(convert_row(row.spec, JobSpec), live_release=live_release))
            row.state, row.attempt, row.heartbeat = JobState.RUNNING, row.attempt + 1, time.time()
            running_jobs.append(row)
            claimed_attempts.append((row.id, row.attempt))
    return claimed_attempts


def run_dispatch_loop(database: Database) -> None:
    """Claim and submit jobs forever. A stale heartbeat reveals a submission that the broker lost."""
    global _last_dispatch_error
    while True:
        _dispatcher_wakeup.wait(1)
        _dispatcher_wakeup.clear()
        request_id.set("")
        try:
            with database.begin_transaction() as db:
                claimed_attempts = claim_jobs(db)
            for job, attempt in claimed_attempts:
                request_id.set(f"job-{job}")
                log.info("Submitting attempt %d", attempt)
                submit_job(job, attempt)
        except Exception as error:
            if _last_dispatch_error != (cause := str(to_rarebird_error(error, "registry"))):
                log.error("Jobs cannot be submitted. %s", cause)
            _last_dispatch_error = cause
        else:
            _last_dispatch_error = None
