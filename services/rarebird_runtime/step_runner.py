"""Runs a step of a training job as a Celery task that sends the job's heartbeat and reports its failure."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, get_type_hints

import msgspec

from rarebird.errors import Conflict, ServiceDown, Unavailable
from rarebird_runtime import metrics
from rarebird_runtime.clients.training import TrainingServiceClient
from rarebird_runtime.context import request_id
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.queue import get_celery_app
from rarebird_runtime.schemas import JobSpec, NewRelease
from rarebird_runtime.training_dag import CanvasBuilder, Step

log = logging.getLogger(__name__)

_HEARTBEAT_INTERVAL_SECONDS = 1.0
_FINISH_TIMEOUT = 120.0

_training_service = TrainingServiceClient(wait_for_ready=True)


@dataclass
class JobAttempt:
    """One attempt at a job, from the view of one of its tasks.

    Construction sends the first heartbeat, whose response sets `spec` to the job's inputs.
    """

    job_id: int
    attempt: int
    step_label: str
    progress: float
    task_ended: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.spec = self._send_heartbeat()

    def _send_heartbeat(self) -> JobSpec:
        """Raise `Conflict` once the job is cancelled, has failed or was submitted again."""
        return _training_service.record_heartbeat(
            job=self.job_id, attempt=self.attempt, step=self.step_label, progress=self.progress
        )

    def send_heartbeats(self) -> None:
        """Send heartbeats until `task_ended` is set or the registry reports that the attempt has ended."""
        with suppress(Conflict):
            while not self.task_ended.wait(_HEARTBEAT_INTERVAL_SECONDS):
                with suppress(Unavailable):
                    self._send_heartbeat()

    def report_progress(self, step: Step[Any], fraction: float) -> None:
        """Report that `fraction` of `step` is complete. Raise `Conflict` if the attempt has ended."""
        self.step_label, self.progress = step.label, step.start + fraction * (step.end - step.start)
        self._send_heartbeat()

    def finish_job(self, release: NewRelease) -> None:
        """Register `release` and mark the job as done."""
        _training_service.finish_job(
            job=self.job_id, attempt=self.attempt, release=release, timeout=_FINISH_TIMEOUT
        )


def _run_step[Result](job: JobAttempt, step: Step[Result], compute: Callable[[], Result]) -> str:
    """Compute the step and queue its successors, or report its failure. Return the outcome's metric label."""
    threading.Thread(target=job.send_heartbeats, daemon=True).start()
    try:
        result = compute()
        if step.build_next:
            step.build_next(CanvasBuilder(job.job_id, job.attempt), result).delay()
    except Conflict:
        raise
    except Exception as error:
        cause = to_rarebird_error(error, step.task_name.partition(".")[0])
        is_transient = isinstance(cause, ServiceDown)
        _training_service.fail_job(
            job=job.job_id, attempt=job.attempt, error=str(cause), retryable=is_transient
        )
        return type(cause).__name__
    finally:
        job.task_ended.set()
    return "ok"


def register_step[Result](step: Step[Result]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Register `function(job, *arguments)` as the task of `step`."""

    def register_task(function: Callable[..., Result]) -> Callable[..., Result]:
        argument_types = list(get_type_hints(function).values())[1:-1]

        def run_task(job_id: int, attempt: int, fraction: float, *arguments: Any) -> None:
            request_id.set(f"job-{job_id}")
            started_at, outcome = time.monotonic(), "lost"
            # The remaining tasks of a job that has ended stop at their first heartbeat.
            try:
                job = JobAttempt(job_id, attempt, step.label, step.start + fraction * (step.end - step.start))
                values = map(msgspec.convert, arguments, argument_types, strict=True)
                outcome = _run_step(job, step, lambda: function(job, *values))
            except Conflict:
                outcome = "over"
            finally:
                duration = time.monotonic() - started_at
                metrics.TASKS.labels(step.task_name, outcome).observe(duration)
                log.info("%s %s in %.1f s, attempt %d", step.task_name, outcome, duration, attempt)

        get_celery_app().task(run_task, name=step.task_name)
        return function

    return register_task
