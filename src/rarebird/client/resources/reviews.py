"""Client methods for reviews and audits."""

from collections.abc import Sequence

from rarebird.client.resources.base import ProjectConnection
from rarebird.posts.inputs import FileInput
from rarebird.review import Label, Review
from rarebird.schemas.projects import ImportReport
from rarebird.schemas.releases import Audit, RecallAudit, ReviewItem


class ReviewMethods(ProjectConnection):
    """The part of `Client` for reviews and audits."""

    def select_next_reviews(
        self,
        scenario: str,
        n: int = 25,
        audit: bool = False,
        release: int | None = None,
        recall: bool = False,
    ) -> list[ReviewItem]:
        """Return up to `n` candidates to review for training, or draws of the precision or `recall` audit.

        With `audit`, the result is empty once the precision audit has stopped.
        """
        body = {"scenario": scenario, "n": n, "audit": audit, "release": release, "recall": recall}
        return self._request("POST", f"{self._project_path}/reviews/next", list[ReviewItem], body)

    def save_reviews(self, reviews: Sequence[Review]) -> ImportReport:
        """Store `reviews`. A later review of a candidate overrides an earlier one."""
        return self._request("POST", f"{self._project_path}/reviews", ImportReport, list(reviews))

    def import_reviews(self, file: FileInput) -> ImportReport:
        """Store the reviews in `file`."""
        return self._upload_file("/reviews/import", file)

    def withdraw_review(self, review: Review) -> None:
        """Delete a stored review."""
        self._request("POST", f"{self._project_path}/reviews/withdraw", None, review)

    def list_reviews(self, scenario: str | None = None) -> list[Review]:
        """Return the stored reviews of one or all scenarios."""
        return self._request("GET", f"{self._project_path}/reviews", list[Review], scenario=scenario)

    def export_reviews(self, format: str = "csv") -> bytes:
        """Return the reviews as a `csv`, `xlsx`, `jsonl` or `parquet` file."""
        return self._request("GET", f"{self._project_path}/reviews/export", bytes, format=format)

    def get_audit(self, scenario: str, release: int | None = None) -> Audit:
        """Return the precision audit of `release` (default: live), or the plan if a new one is due."""
        return self._request("GET", f"{self._project_path}/audit", Audit, scenario=scenario, release=release)

    def plan_audit(self, scenario: str, release: int | None = None, size: int | None = None) -> Audit:
        """Return what `size` more answers could certify, without starting or resuming the audit."""
        return self._request(
            "GET", f"{self._project_path}/audit/plan", Audit, scenario=scenario, release=release, size=size
        )

    def start_audit(self, scenario: str, release: int | None = None, size: int | None = None) -> Audit:
        """Start or resume the precision audit. It takes `size` more answers, or else stops by itself."""
        body = {"scenario": scenario, "release": release, "size": size}
        return self._request("POST", f"{self._project_path}/audit", Audit, body)

    def get_recall_audit(self, scenario: str, release: int | None = None) -> RecallAudit:
        """Return the state of the recall audit of `release` (default: live)."""
        return self._request(
            "GET", f"{self._project_path}/audit/recall", RecallAudit, scenario=scenario, release=release
        )

    def list_missed_events(self, scenario: str, release: int | None = None) -> list[ReviewItem]:
        """Return the events under the gate that recall audits of `release` (default: live) found."""
        return self._request(
            "GET", f"{self._project_path}/audit/missed", list[ReviewItem], scenario=scenario, release=release
        )

    def save_missed_events(self, scenario: str, release: int | None = None) -> ImportReport:
        """Store `list_missed_events` as positive training reviews. Those of holdout posts never train."""
        events = self.list_missed_events(scenario, release)
        return self.save_reviews(
            [Review(item.id, item.scenario, Label.YES, item.entity, text=item.text) for item in events]
        )
