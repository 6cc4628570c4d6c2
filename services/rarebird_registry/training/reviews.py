"""Reviews, and the posts that guided selection has shown to each actor."""

from functools import cache, partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.errors import InvalidInput, NotFound
from rarebird.review import Review
from rarebird.schemas.projects import ImportReport
from rarebird_registry.database import convert_row, insert_missing_rows, iter_chunks
from rarebird_registry.lookups import get_project_row
from rarebird_registry.name_resolution import build_subject_filter, resolve_entity, resolve_scenario
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.audits import DrawRow
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import ReviewRow, ShownPostRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_registry.training import audits
from rarebird_runtime.context import actor
from rarebird_runtime.server import rpc

_MAX_REPORTED_ERRORS = 10
_POST_METADATA_FIELDS = ("author", "created_at", "link")


def _build_review_rows(db: Session, project: ProjectRow, reviews: list[Review]) -> list[ReviewRow]:
    """Build rows with resolved names and validated draws. Raise `InvalidInput` if any review is invalid."""
    get_scenario_name, get_entity_name = (
        cache(partial(resolve, db, project)) for resolve in (resolve_scenario, resolve_entity)
    )
    rows, errors = [], []
    for review in reviews:
        try:
            scenario, text, text_key = get_scenario_name(review.scenario), review.text, 0
            entity = get_entity_name(review.entity) if review.entity and not review.draw else None
        except NotFound as error:
            errors.append(str(error))
            if len(errors) >= _MAX_REPORTED_ERRORS:
                break
            continue
        if review.draw:
            draw = db.get(DrawRow, review.draw)
            if draw is None or (draw.project, draw.id, draw.scenario) != (project.name, review.id, scenario):
                errors.append(
                    f"`{review.draw}` is not the draw of post {review.id}; "
                    "clear it to make a training review."
                )
            else:
                entity, text, text_key = draw.entity, draw.text, draw.text_key
        rows.append(
            ReviewRow(
                project=project.name,
                scenario=scenario,
                id=review.id,
                entity=entity,
                text_key=text_key,
                label=review.label,
                draw=review.draw or None,
                reviewer=review.reviewer or actor.get(),
                reviewed_at=review.reviewed_at or format_utc_now(),
                text=text,
                **{name: getattr(review, name) for name in _POST_METADATA_FIELDS},
            )
        )
    if errors:
        raise InvalidInput(
            f"No review was stored. {' '.join(list(dict.fromkeys(errors))[:_MAX_REPORTED_ERRORS])}"
        )
    return rows


def _get_stored_reviews(
    db: Session, project: str, rows: list[ReviewRow]
) -> dict[tuple[object, ...], ReviewRow]:
    return {
        _get_review_key(row): row
        for ids in iter_chunks(list({row.id for row in rows}))
        for row in db.scalars(select(ReviewRow).where(ReviewRow.project == project, ReviewRow.id.in_(ids)))
    }


def _get_review_key(row: ReviewRow) -> tuple[object, ...]:
    return row.scenario, row.id, row.entity, row.text_key


def _fill_post_fields(db: Session, project: str, rows: list[ReviewRow]) -> None:
    """Fill missing post fields of training reviews from stored alerts, then apply the tombstones."""
    ids = list({row.id for row in rows})
    columns = AlertRow.id, AlertRow.text, AlertRow.author, AlertRow.at.label("created_at"), AlertRow.link
    query = select(*columns).where(AlertRow.project == project)
    alerts = {
        alert.id: alert
        for chunk in iter_chunks(ids)
        for alert in db.execute(query.where(AlertRow.id.in_(chunk)))
    }
    latest_texts = get_latest_texts(db, project, ids)
    for row in rows:
        for name in ("text", *_POST_METADATA_FIELDS) if row.id in alerts else ():
            setattr(row, name, getattr(row, name) or getattr(alerts[row.id], name))
        row.text = latest_texts.get(row.id, row.text)
        if row.id in latest_texts and row.text is None:
            row.author = row.created_at = row.link = None


@rpc
def save_reviews(db: Session, project: str, reviews: list[Review]) -> ImportReport:
    """Store `reviews` and refresh the affected gates. A later review replaces an earlier one's label."""
    project_row = get_project_row(db, project)
    rows = list({_get_review_key(row): row for row in _build_review_rows(db, project_row, reviews)}.values())
    stored_reviews = _get_stored_reviews(db, project, rows)
    _fill_post_fields(db, project, [row for row in rows if not row.draw])
    added_count = changed_count = 0
    for row in rows:
        if (stored_row := stored_reviews.get(_get_review_key(row))) is None:
            db.add(row)
            added_count += 1
            continue
        missing_fields = [
            name
            for name in ("text", *_POST_METADATA_FIELDS)
            if getattr(row, name) and not getattr(stored_row, name)
        ]
        if stored_row.label != row.label or missing_fields:
            for name in ("label", "reviewer", "reviewed_at", *missing_fields):
                setattr(stored_row, name, getattr(row, name))
            changed_count += 1
    project_row.reviews_version += bool(added_count or changed_count)
    notes = audits.apply_answers(db, project, {row.draw for row in rows if row.draw})
    if unknown_post_count := sum(row.text is None and not row.draw for row in rows):
        notes.append(
            f"{unknown_post_count:,} name posts that the project does not hold; "
            "they count once those are imported."
        )
    return ImportReport(
        added_count, len(reviews) - added_count - changed_count, changed_count, 0, 0, [], notes
    )


@rpc
def withdraw_review(db: Session, project: str, review: Review) -> None:
    """Delete the stored review of the same candidate and draw as `review`, or raise `NotFound`."""
    project_row = get_project_row(db, project)
    rows = _build_review_rows(db, project_row, [review])
    if (row := _get_stored_reviews(db, project, rows).get(_get_review_key(rows[0]))) is None:
        raise NotFound(f"Post {review.id} has no such review.")
    db.delete(row)
    project_row.reviews_version += 1
    audits.apply_answers(db, project, {review.draw} if review.draw else set())


@rpc
def list_reviews(db: Session, project: str, scenario: str | None) -> list[Review]:
    """Return training and audit reviews in insertion order, optionally of one `scenario`."""
    conditions = build_subject_filter(db, get_project_row(db, project), ReviewRow, [scenario or ""])
    query = select(ReviewRow).filter_by(project=project).where(*conditions).order_by(ReviewRow.number)
    return [convert_row(row, Review) for row in db.scalars(query)]


@rpc
def list_shown_posts(db: Session, project: str, scenario: str) -> list[str]:
    """Return the ids of the posts that were shown to the current actor for `scenario`."""
    return list(
        db.scalars(select(ShownPostRow.id).filter_by(project=project, who=actor.get(), scenario=scenario))
    )


@rpc
def mark_posts_shown(db: Session, project: str, scenario: str, ids: list[str]) -> None:
    """Record that the posts `ids` were shown to the current actor for `scenario`."""
    get_project_row(db, project)
    insert_missing_rows(
        db,
        ShownPostRow,
        [{"project": project, "who": actor.get(), "scenario": scenario, "id": id} for id in ids],
    )
