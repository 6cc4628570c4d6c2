"""Applying deletions and edits to every table that stores a post's text."""

from collections.abc import Sequence

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from rarebird.posts.tombstones import Tombstone
from rarebird_registry.alerts import near_misses, stories
from rarebird_registry.database import iter_chunks
from rarebird_registry.erasure import request_rewrite
from rarebird_registry.tables.alerts import AlertRow, NearMissRow
from rarebird_registry.tables.audits import DrawRow, PoolRow
from rarebird_registry.tables.connections import SourceRow
from rarebird_registry.tables.projects import ProjectRow, TombstoneRow
from rarebird_registry.tables.traffic import DeadLetterRow
from rarebird_registry.tables.training import ReviewRow, TeacherAnswerRow
from rarebird_registry.tombstones import build_outdated_condition, save_tombstones
from rarebird_registry.training import audits


def apply_tombstones(
    db: Session,
    project: ProjectRow,
    tombstones: Sequence[Tombstone],
    rescored_ids: Sequence[str] | None = None,
) -> None:
    """Store `tombstones`, and purge their posts from the database. Compaction rewrites the shards later.

    An edit purges the rows that have the old text. An ingest passes `rescored_ids`, the posts that alert in
    its batch: the alerts of those that were edited are kept, for the caller to update.
    """
    project_name, is_streamed = project.name, rescored_ids is not None
    for chunk in iter_chunks(tombstones):
        ids, deleted_ids = (
            [tombstone.id for tombstone in chunk],
            {tombstone.id for tombstone in chunk if tombstone.text is None},
        )
        save_tombstones(db, project_name, chunk)
        request_rewrite(db)
        if not is_streamed:
            tombstone_conditions = TombstoneRow.project == project_name, TombstoneRow.id.in_(ids)
            db.execute(update(TombstoneRow).where(*tombstone_conditions).values(streamed=False))

        for table in (PoolRow, DeadLetterRow):
            db.execute(
                delete(table).where(table.project == project_name, build_outdated_condition(table, ids))
            )
        db.execute(
            delete(TeacherAnswerRow).filter_by(project=project_name).where(TeacherAnswerRow.id.in_(ids))
        )
        near_misses.remove_near_misses(db, project_name, NearMissRow.id.in_(ids))
        stories.remove_alerts(
            db,
            project_name,
            build_outdated_condition(AlertRow, deleted_ids | (set(ids) - set(rescored_ids or ()))),
        )
        review_conditions = ReviewRow.project == project_name, build_outdated_condition(ReviewRow, ids)
        if db.connection().execute(update(ReviewRow).where(*review_conditions).values(text=None)).rowcount:
            project.reviews_version += 1
        update_deleted_reviews = update(ReviewRow).where(
            ReviewRow.project == project_name, ReviewRow.id.in_(deleted_ids)
        )
        db.execute(update_deleted_reviews.values(author=None, created_at=None, link=None))
        audits.erase_draw_texts(db, project_name, build_outdated_condition(DrawRow, ids))
        source_conditions = SourceRow.project == project_name, SourceRow.last_post_id.in_(ids)
        db.execute(update(SourceRow).where(*source_conditions).values(last_post=None))
