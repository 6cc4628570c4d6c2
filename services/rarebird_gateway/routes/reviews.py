"""Reviews and audits."""

from dataclasses import asdict, dataclass, fields, replace

import numpy as np
from fastapi import APIRouter

from rarebird.errors import InvalidInput
from rarebird.posts.deduplication import compute_dedup_key, is_holdout
from rarebird.posts.normalise import normalise
from rarebird.review import Review
from rarebird.review_file import read_reviews
from rarebird.schemas.projects import ImportReport
from rarebird.schemas.releases import Audit, RecallAudit, ReviewItem
from rarebird.tables import write_table
from rarebird_gateway import release_cache
from rarebird_gateway.access import EditorProject, ReaderProject
from rarebird_gateway.recall_sampling import store_recall_sample
from rarebird_gateway.routes.files import (
    UPLOAD_OPENAPI,
    Download,
    ExportFormat,
    FileName,
    UploadedBytes,
    build_download,
)
from rarebird_gateway.routes.rules import ItemCount
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.clients.selector import selector_service
from rarebird_runtime.clients.training import training_service

router = APIRouter()


@dataclass
class NextReviews:
    """A request for `n` items to review. With `audit` or `recall`, `release` defaults to the live release."""

    scenario: str
    n: ItemCount = 25
    audit: bool = False
    release: int | None = None
    recall: bool = False


@router.post("/reviews/next")
def select_next_reviews(project_name: EditorProject, body: NextReviews) -> list[ReviewItem]:
    """Select candidates to review for training.

    With `audit`, return the next unanswered draws of the precision audit instead; there are none once it has
    stopped. With `recall`, return draws from under the gate, for the recall estimate.
    """
    if body.audit and body.recall:
        raise InvalidInput("`audit` and `recall` draw different samples. Set one of them.")
    if body.recall:
        audit = get_recall_audit(project_name, body.scenario, body.release)
        if audit.needs_sample:
            store_recall_sample(project_name, audit)
        return training_service.list_recall_items(
            project=project_name, scenario=audit.scenario, release=audit.release, n=body.n
        )
    if not body.audit:
        return selector_service.select_reviews(
            timeout=CORPUS_LOAD_TIMEOUT, project=project_name, scenario=body.scenario, n=body.n
        )
    items = training_service.draw_audit_items(
        release=body.release, project=project_name, scenario=body.scenario, n=body.n
    )
    release_cache.loaded_releases.expire()
    return items


@router.post("/reviews")
def save_reviews(project_name: EditorProject, reviews: list[Review]) -> ImportReport:
    """Save reviews. A later review replaces an earlier one. Only those with a `draw` count in an audit."""
    if ids_without_text := [review.id for review in reviews if not review.text and not review.draw]:
        posts = labeler_service.find_posts(
            timeout=CORPUS_LOAD_TIMEOUT, project=project_name, ids=ids_without_text
        )
        texts = {post.id: post.text for post in posts}
        reviews = [replace(review, text=review.text or texts.get(review.id)) for review in reviews]
    report = training_service.save_reviews(timeout=CORPUS_LOAD_TIMEOUT, project=project_name, reviews=reviews)
    release_cache.loaded_releases.expire()
    dedup_keys = np.array(
        [compute_dedup_key(normalise(review.text)) for review in reviews if review.text and not review.draw],
        dtype=np.int64,
    )
    if holdout_count := int(is_holdout(dedup_keys).sum()):
        report.notes.append(
            f"{holdout_count:,} are of posts that are held out for audits, and will not train."
        )
    return report


@router.post("/reviews/import", openapi_extra=UPLOAD_OPENAPI)
def import_reviews(project_name: EditorProject, data: UploadedBytes, name: FileName = "") -> ImportReport:
    """Save the reviews of the file in the request body."""
    notes: list[str] = []
    report = save_reviews(project_name, read_reviews(data, name, notes))
    report.notes.extend(notes)
    return report


@router.post("/reviews/withdraw", status_code=204)
def withdraw_review(project_name: EditorProject, review: Review) -> None:
    """Delete a saved review."""
    training_service.withdraw_review(project=project_name, review=review)
    release_cache.loaded_releases.expire()


@router.get("/reviews")
def list_reviews(project_name: ReaderProject, scenario: str | None = None) -> list[Review]:
    """List the reviews of `scenario`, or of all scenarios."""
    return training_service.list_reviews(project=project_name, scenario=scenario)


@router.get("/reviews/export", response_class=Download)
def export_reviews(project_name: ReaderProject, format: ExportFormat = "csv") -> Download:
    """Download all reviews as a table."""
    columns = [field.name for field in fields(Review)]
    return build_download(
        write_table(map(asdict, list_reviews(project_name)), columns, format), f"reviews.{format}"
    )


@router.get("/audit")
def get_audit(project_name: ReaderProject, scenario: str, release: int | None = None) -> Audit:
    """Return the state of the precision audit or, if a new one is due, the plan for it."""
    return training_service.get_audit(project=project_name, scenario=scenario, release=release)


@router.get("/audit/recall")
def get_recall_audit(project_name: ReaderProject, scenario: str, release: int | None = None) -> RecallAudit:
    """Return the state of the recall audit."""
    return training_service.get_recall_audit(project=project_name, scenario=scenario, release=release)


@router.get("/audit/missed")
def list_missed_events(
    project_name: ReaderProject, scenario: str, release: int | None = None
) -> list[ReviewItem]:
    """List the events under the gate that recall audits found."""
    return training_service.list_missed_events(project=project_name, scenario=scenario, release=release)


@router.get("/audit/plan")
def plan_audit(
    project_name: ReaderProject, scenario: str, release: int | None = None, size: int | None = None
) -> Audit:
    """Return what `size` more answers could certify, without starting or resuming the audit."""
    return training_service.plan_audit(project=project_name, scenario=scenario, release=release, size=size)


@dataclass
class NewAudit:
    """An audit to start or resume, by default of the live release. Without `size`, it stops by itself."""

    scenario: str
    release: int | None = None
    size: int | None = None


@router.post("/audit")
def start_audit(project_name: EditorProject, body: NewAudit) -> Audit:
    """Start the precision audit, or resume it even if it has stopped, for `size` more answers."""
    audit = training_service.start_audit(
        project=project_name, scenario=body.scenario, release=body.release, size=body.size
    )
    release_cache.loaded_releases.expire()
    return audit
