"""Committing an ingested batch in one transaction."""

from collections.abc import Container

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.monitoring.mutes import is_muted
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.tombstones import Tombstone, merge_tombstone
from rarebird.schemas.ingest import CandidateRecord
from rarebird_registry.alerts import near_misses, search, traffic
from rarebird_registry.alerts.deletion import apply_tombstones
from rarebird_registry.alerts.mutes import list_mutes
from rarebird_registry.alerts.outbox import Outbox
from rarebird_registry.alerts.stories import remove_alerts
from rarebird_registry.alerts.story_assignment import StoryAssigner
from rarebird_registry.database import iter_chunks, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import SourceRow
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tombstones import (
    build_outdated_condition,
    get_latest_texts,
    list_tombstones,
    save_tombstones,
)
from rarebird_registry.training import audits, gates
from rarebird_runtime.schemas import CommitResult, IngestBatch
from rarebird_runtime.server import rpc


@rpc
def commit_batch(
    db: Session, project: str, batch: IngestBatch, stream_id: str, batch_number: int
) -> CommitResult:
    """Store the tombstones, candidates, alerts, near misses, traffic counts and source cursor of `batch`.

    `stream_id` identifies one attempt at the request `batch.idempotency_key`, and `batch_number` the batch
    within that attempt. The result indexes `batch.candidates`.
    """
    project_row = get_project_row(db, project, uid=batch.project_uid)
    apply_tombstones(
        db,
        project_row,
        batch.tombstones,
        rescored_ids=[record.result.id for record in batch.candidates if record.result.alert],
    )
    current_records, conflict_indexes, tombstoned_ids = _drop_outdated(db, project, batch.candidates)
    if current_records:
        audits.add_to_pool(
            db, project, gates.get_scenario_rows(db, project, batch.release), list(current_records.values())
        )
    alerts = {index: record for index, record in current_records.items() if record.result.alert}
    previous_alert_cursor = project_row.alerts
    alert_result = _store_alerts(db, project_row, alerts, batch, tombstoned_ids, stream_id, batch_number)
    for edited_ids in iter_chunks(
        [tombstone.id for tombstone in batch.tombstones if tombstone.text is not None]
    ):
        remove_alerts(db, project, build_outdated_condition(AlertRow, edited_ids))
    near_misses.store_near_misses(db, project, list(current_records.values()))
    traffic.record_traffic(db, project, batch, previous_alert_cursor)
    if batch.source and (source := db.get(SourceRow, (project, batch.source))):
        source.cursor, source.posts = batch.cursor or source.cursor, source.posts + batch.drift_counts.posts
        if batch.last_post is not None:
            is_tombstoned = get_latest_texts(db, project, [batch.last_post_id])
            source.last_post = None if is_tombstoned else batch.last_post
            source.last_post_id, source.last_post_at = batch.last_post_id, format_utc_now()
    return CommitResult(alert_result.new_indexes, [*conflict_indexes, *alert_result.conflict_indexes])


def _drop_outdated(
    db: Session, project: str, records: list[CandidateRecord]
) -> tuple[dict[int, CandidateRecord], list[int], Container[str]]:
    """Filter `records`, so that a replay cannot restore a deleted post or the text from before an edit.

    Return the current records by index, the indexes of other posts that reuse a tombstoned id, and the
    tombstoned ids.
    """
    tombstones = {
        tombstone.id: tombstone
        for tombstone in list_tombstones(db, project, list({record.result.id for record in records}))
    }
    current_records, conflict_indexes, completed_tombstones = {}, [], []
    for index, record in enumerate(records):
        id, text = record.result.id, record.result.text
        if (tombstone := tombstones.get(id)) is None or tombstone.text == text:
            current_records[index] = record
        elif not tombstone.matches_text(text):
            conflict_indexes.append(index)
        elif tombstone.original_key is None:
            # The tombstone arrived before its post, so record the original text's key now.
            completed_tombstones.append(Tombstone(id, tombstone.text, compute_text_key(text)))
            tombstones[id] = merge_tombstone(tombstone, completed_tombstones[-1])
    if completed_tombstones:
        save_tombstones(db, project, completed_tombstones)
    return current_records, conflict_indexes, tombstones


def _store_alerts(
    db: Session,
    project: ProjectRow,
    alerts: dict[int, CandidateRecord],
    batch: IngestBatch,
    tombstoned_ids: Container[str],
    stream_id: str,
    batch_number: int,
) -> CommitResult:
    """Insert new alerts, assign them to stories and queue deliveries. Update the alerts of edited posts.

    An alert that an earlier attempt at this request stored counts as new once per attempt, since that
    attempt's response was lost.
    """
    if not alerts:
        return CommitResult([], [])
    index_by_new_cursor, conflict_indexes = dict[int, int](), list[int]()
    arrived_at, project_name, batch_id = format_utc_now(), project.name, f"{stream_id} {batch_number}"
    stored_alerts = {
        (row.id, row.entity, row.scenario): row
        for ids in iter_chunks([record.result.id for record in alerts.values()])
        for row in db.scalars(select(AlertRow).where(AlertRow.project == project_name, AlertRow.id.in_(ids)))
    }
    assigner, new_rows, edited_rows = StoryAssigner(db, project), list[AlertRow](), list[AlertRow]()
    mutes, outbox = list_mutes(db, project_name), Outbox(db, project_name) if batch.notify else None
    with db.no_autoflush:
        for index, record in alerts.items():
            result = record.result
            score_fields = {
                key: to_builtins(getattr(result, key))
                for key in ("score", "certified", "release", "gate", "text", "why")
            }
            if row := stored_alerts.get(alert_key := (result.id, result.entity, result.scenario)):
                if row.text != result.text and result.id not in tombstoned_ids:
                    conflict_indexes.append(index)
                    continue
                if row.text != result.text:
                    for key, value in score_fields.items():
                        setattr(row, key, value)
                    row.counterparts = assigner.analyze_alert(row).counterparts
                    row.muted = is_muted(row, mutes)
                    edited_rows.append(row)
                is_already_returned = row.told_in != batch_id and row.told_in.startswith(stream_id)
                if row.request == batch.idempotency_key and not is_already_returned:
                    row.told_in = batch_id
                    index_by_new_cursor.setdefault(row.cursor, index)
                continue
            project.alerts += 1
            row = AlertRow(
                project=project_name,
                cursor=project.alerts,
                at=record.created_at or arrived_at,
                **score_fields,
            )
            row.id, row.entity, row.scenario, row.author, row.link = *alert_key, record.author, record.link
            row.request, row.told_in = batch.idempotency_key, batch_id
            row.story = 0
            new_rows.append(row)
            stored_alerts[alert_key] = row
            index_by_new_cursor[row.cursor] = index
        for row, story in zip(new_rows, assigner.assign_alerts(new_rows), strict=True):
            row.muted = is_muted(row, mutes)
            if outbox and not row.muted and not story.notified:
                story.notified = True
                # After a restore, a source replays posts that were already notified.
                if not batch.source or row.at >= project.restored_at:
                    outbox.add_story(row)
            db.add(row)
    assigner.save_stories()
    search.remove_documents(db, project_name, AlertRow, [row.cursor for row in edited_rows])
    search.add_documents(db, list(dict.fromkeys(new_rows + edited_rows)))
    return CommitResult(list(index_by_new_cursor.values()), conflict_indexes)
