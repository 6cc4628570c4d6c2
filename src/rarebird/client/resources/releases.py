"""Client methods for training jobs and releases."""

from collections.abc import Callable

from rarebird.client import waiting
from rarebird.client.resources.base import ProjectConnection
from rarebird.options import Options
from rarebird.schemas.gates import GateChange
from rarebird.schemas.releases import Comparison, Job, ReleaseInfo


class ReleaseMethods(ProjectConnection):
    """The part of `Client` for training jobs and releases."""

    def start_training(
        self, options: Options | None = None, encoder: str | None = None, recent: bool = False
    ) -> Job:
        """Start a training job without waiting. `recent` first adds sampled traffic to the corpus."""
        body = {"options": options or Options(), "encoder": encoder, "recent": recent}
        return self._request("POST", f"{self._project_path}/jobs", Job, body)

    def get_job(self, id: int) -> Job:
        """Return the state and progress of the training job `id`."""
        return self._request("GET", f"{self._project_path}/jobs/{id}", Job)

    def list_jobs(self, limit: int = 20) -> list[Job]:
        """Return up to `limit` recent training jobs."""
        return self._request("GET", f"{self._project_path}/jobs", list[Job], limit=limit)

    def cancel_job(self, id: int) -> Job:
        """Cancel the training job `id`, and return its state."""
        return self._request("POST", f"{self._project_path}/jobs/{id}/cancel", Job)

    def wait_for_release(
        self, job: Job, on_progress: Callable[[Job], object] = lambda _: None
    ) -> ReleaseInfo:
        """Poll `job`, also across service restarts, and return its release. Raise unless it succeeds."""
        return self.get_release(waiting.wait_for_job(job, self.get_job, on_progress).release)

    def train(
        self, options: Options | None = None, encoder: str | None = None, recent: bool = False
    ) -> ReleaseInfo:
        """Run `start_training`, wait for the job, and return its release."""
        return self.wait_for_release(self.start_training(options, encoder, recent))

    def list_releases(self) -> list[ReleaseInfo]:
        """Return all releases, oldest first."""
        return self._request("GET", f"{self._project_path}/releases", list[ReleaseInfo])

    def get_release(self, id: int | None = None) -> ReleaseInfo:
        """Return the release `id`, by default the newest."""
        return self._request("GET", f"{self._project_path}/release", ReleaseInfo, id=id)

    def compare_releases(self, before: int | None = None, after: int | None = None) -> Comparison:
        """Compare the rules and gates of two releases, by default the live one and the newest."""
        return self._request(
            "GET", f"{self._project_path}/releases/compare", Comparison, before=before, after=after
        )

    def promote_release(self, id: int | None = None) -> ReleaseInfo:
        """Make the release `id` live, by default the newest."""
        return self._request("POST", f"{self._project_path}/releases/promote", ReleaseInfo, id=id)

    def roll_back_release(self, from_release: int | None = None) -> ReleaseInfo:
        """Restore the previous live release. Raise `Conflict` if `from_release` is set and not live."""
        from_release = from_release or self.get_project().live_release
        return self._request(
            "POST", f"{self._project_path}/releases/rollback", ReleaseInfo, from_release=from_release
        )

    def preview_target(self, scenario: str, precision: float, release: int | None = None) -> GateChange:
        """Return the alerts and recall that `set_target` would cost, without changing the gate."""
        path = f"{self._project_path}/target/preview"
        return self._request("GET", path, GateChange, scenario=scenario, precision=precision, release=release)

    def set_target(self, scenario: str, precision: float, release: int | None = None) -> ReleaseInfo:
        """Set a scenario's target `precision` on `release` (default: live). Audit answers still count."""
        body = {"scenario": scenario, "precision": precision, "release": release}
        return self._request("PUT", f"{self._project_path}/target", ReleaseInfo, body)

    def export_labels(self, release: int | None = None) -> bytes:
        """Return the training labels of `release` (default: live) as a Parquet file."""
        return self._request("GET", f"{self._project_path}/labels", bytes, release=release)
