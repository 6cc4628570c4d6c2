"""The progress and the outcome of a project's latest training job."""

from collections.abc import Callable

from rarebird.options import Options
from rarebird.schemas.releases import Job, JobState
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import add_button
from rarebird_workbench.components.layout import add_box, add_callout, add_progress_bar, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.error_messages import format_message
from rarebird_workbench.page_context import PageContext

_POLL_SECONDS = 1


class TrainingProgress:
    """Polls the latest job. `on_change(job, was_running)` is called when it is first read or has finished.

    `was_running` is whether this page saw the job unfinished.
    """

    def __init__(self, context: PageContext, on_change: Callable[[Job, bool], object]) -> None:
        self._client, self._on_change = context.client, on_change
        self._running_job_id: int | None = None
        with add_box("line") as self._progress_row:
            self._step_label = add_text("", "step").props("role=status")
            self._progress_bar = add_progress_bar(0, "Progress of training").classes("grow")
            add_button("Cancel", self._cancel_training, enabled=context.is_editor)
        self._progress_row.set_visibility(False)
        self._panel = Panel(
            lambda: self._client.list_jobs(1), self._render_jobs, "Checking for a training…", _POLL_SECONDS
        )

    async def start_training(self, options: Options | None = None, recent: bool = False) -> None:
        """Queue a job, and follow it."""
        job = await run_in_thread(self._client.start_training, options, None, recent)
        self._render_jobs([job])
        self._panel.reload()

    async def _cancel_training(self) -> None:
        if self._running_job_id:
            await run_in_thread(self._client.cancel_job, self._running_job_id)
        self._panel.reload()

    def _render_jobs(self, jobs: list[Job]) -> None:
        for job in jobs:
            was_running = self._running_job_id == job.id
            self._running_job_id = None if job.is_finished else job.id
            self._progress_row.set_visibility(not job.is_finished)
            self._step_label.text, self._progress_bar.value = f"{job.step} · {job.progress:.0%}", job.progress
            if job.state == JobState.FAILED:
                add_callout(f"Training failed. {format_message(job.error)}", "bad")
            elif job.state == JobState.CANCELLED and was_running:
                add_callout("Training was cancelled. The live release is unchanged.")
            elif job.state == JobState.DONE and was_running:
                add_callout(f"Release {job.release} is ready.", "good")
            if job.is_finished or not was_running:
                self._on_change(job, was_running)
