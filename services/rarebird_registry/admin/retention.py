"""Deleting expired rows, and purging deleted posts from the corpus, the traffic sample and training sets."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import InstrumentedAttribute

from rarebird.errors import CorruptArtifact
from rarebird.posts.formats import encode_lines, parse_lines
from rarebird.posts.post import Batch
from rarebird.posts.tombstones import is_outdated
from rarebird.schemas.connections import DeliveryState
from rarebird.schemas.projects import ShardRef
from rarebird.schemas.releases import JobState
from rarebird_registry.alerts.stories import remove_alerts
from rarebird_registry.database import Database, iter_chunks
from rarebird_registry.erasure import request_rewrite
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.audits import PoolRow
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import DeliveryRow
from rarebird_registry.tables.projects import EntitiesRow, TombstoneRow
from rarebird_registry.tables.traffic import TrafficRow
from rarebird_registry.tables.training import JobRow, ReleaseRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.settings import get_settings
from rarebird_runtime.shards import get_project_prefix, read_frame
from rarebird_runtime.training_artifacts import erase_posts

log = logging.getLogger(__name__)

DELIVERY_RETENTION_DAYS = 30
# Maximum rows per audit pool: ten times the largest audit.
MAX_POOL_ROWS = 50_000
RETAINED_ENTITY_VERSIONS = 10
_COMPACTION_TIMEOUT = 3600

# A training set is read again only after its project's tombstones change.
_erasure_cache = LRUCache[None](100_000)


class Retention:
    """One project's retention policy.

    Rows are selected in a read transaction and changed in chunks, so that ingest is blocked only briefly.
    """

    def __init__(self, database: Database, project: str) -> None:
        self._database, self._project = database, project

    def apply(self) -> None:
        """Run every retention step. Raise `NotFound` if the project was removed."""
        self._delete_expired_alerts()
        self._delete_rows(
            DeliveryRow.id,
            DeliveryRow.state != DeliveryState.PENDING,
            DeliveryRow.created_at < format_utc_now(days_ago=DELIVERY_RETENTION_DAYS),
        )
        self._trim_audit_pools()
        self._delete_old_entity_versions()
        self._purge_traffic_sample()
        self._compact_corpus()
        self._purge_training_sets()

    def _select_values(self, column: InstrumentedAttribute[Any], *conditions: Any) -> Sequence[Any]:
        with self._database.begin_read() as db:
            return db.scalars(select(column).filter_by(project=self._project).where(*conditions)).all()

    def _delete_rows(self, column: InstrumentedAttribute[Any], *conditions: Any) -> None:
        for chunk in iter_chunks(self._select_values(column, *conditions)):
            with self._database.begin_transaction() as db:
                get_project_row(db, self._project)
                statement = delete(column.class_).filter_by(project=self._project)
                db.execute(statement.where(column.in_(chunk), *conditions))

    def _delete_expired_alerts(self) -> None:
        """Delete expired alerts. They deduplicate replays, so they are kept for at least `replay_days`."""
        retention_days = max(get_settings().alert_days, get_settings().replay_days)
        for chunk in iter_chunks(
            self._select_values(AlertRow.cursor, AlertRow.stored_at < format_utc_now(retention_days))
        ):
            with self._database.begin_transaction() as db:
                get_project_row(db, self._project)
                remove_alerts(db, self._project, AlertRow.cursor.in_(chunk))

    def _trim_audit_pools(self) -> None:
        """Keep the newest `MAX_POOL_ROWS` rows of each pool. An audit has a copy of its draws."""
        with self._database.begin_read() as db:
            rank = func.row_number().over(partition_by=PoolRow.fingerprint, order_by=PoolRow.number.desc())
            ranked_query = select(PoolRow.fingerprint, PoolRow.number, rank.label("rank"))
            rows = ranked_query.filter_by(project=self._project).subquery()
            oldest_retained = db.execute(
                select(rows.c.fingerprint, rows.c.number).where(rows.c.rank == MAX_POOL_ROWS)
            ).all()
        for fingerprint, number in oldest_retained:
            self._delete_rows(PoolRow.number, PoolRow.fingerprint == fingerprint, PoolRow.number < number)

    def _delete_old_entity_versions(self) -> None:
        # A new job uses the newest version, so one that starts after this read needs no deleted version.
        with self._database.begin_read() as db:
            newest_version = get_project_row(db, self._project).entities_version
            active_job_specs = select(JobRow.spec).where(
                JobRow.state.in_([JobState.QUEUED, JobState.RUNNING])
            )
            referenced_versions = {
                inputs["entities_version"]
                for query in (active_job_specs, select(ReleaseRow.provenance))
                for inputs in db.scalars(query.filter_by(project=self._project))
            }
        self._delete_rows(
            EntitiesRow.version,
            EntitiesRow.version <= newest_version - RETAINED_ENTITY_VERSIONS,
            EntitiesRow.version.not_in(referenced_versions),
        )

    def _purge_traffic_sample(self) -> None:
        with self._database.begin_read() as db:
            if db.scalar(select(TombstoneRow.id).filter_by(project=self._project).limit(1)) is None:
                return
            rows = db.execute(select(TrafficRow.total, TrafficRow.lines).filter_by(project=self._project))
            posts_by_total = {total: parse_lines(lines).posts for total, lines in rows}
            latest_texts = get_latest_texts(
                db, self._project, (post.id for posts in posts_by_total.values() for post in posts)
            )
        changes = [
            {"project": self._project, "total": total, "lines": encode_lines(Batch(current_posts))}
            for total, posts in posts_by_total.items()
            if (
                current_posts := [post for post in posts if not is_outdated(post.id, post.text, latest_texts)]
            )
            != posts
        ]
        for chunk in iter_chunks(changes):
            with self._database.begin_transaction() as db:
                get_project_row(db, self._project)
                request_rewrite(db)
                for change in chunk:
                    statement = update(TrafficRow).filter_by(project=self._project, total=change["total"])
                    db.execute(statement.values(lines=change["lines"]))

    def _compact_corpus(self) -> None:
        """Compact the corpus, and clear `streamed` on the tombstones of posts that were ever in it.

        A training sample may contain those posts. Training may have compacted them away already, so replaced
        shards are read too, before they are garbage-collected.
        """
        streamed_conditions: list[ColumnElement[bool]] = [
            TombstoneRow.project == self._project,
            TombstoneRow.streamed.is_(True),
        ]
        with self._database.begin_read() as db:
            if db.scalar(select(TombstoneRow.id).where(*streamed_conditions).limit(1)) is None:
                return
            manifest_keys = {shard["key"] for shard in get_project_row(db, self._project).shards}
        shard_keys = get_artifact_store().list_keys(f"{get_project_prefix(self._project)}/shards")
        tombstone_ids_by_shard = {key: self._find_streamed_tombstones(key) for key in shard_keys}
        if any(tombstone_ids_by_shard.get(key) for key in manifest_keys):
            try:
                labeler_service.delete_posts(timeout=_COMPACTION_TIMEOUT, project=self._project, ids=[])
            except CorruptArtifact as error:
                # The tombstones are kept, so the first training or import after the repair compacts.
                log.error("Project %s was not compacted. %s", self._project, error)
        for chunk in iter_chunks([id for ids in tombstone_ids_by_shard.values() for id in ids]):
            with self._database.begin_transaction() as db:
                get_project_row(db, self._project)
                db.execute(
                    update(TombstoneRow)
                    .where(*streamed_conditions, TombstoneRow.id.in_(chunk))
                    .values(streamed=False)
                )

    def _find_streamed_tombstones(self, shard_key: str) -> list[str]:
        """Return the ids of streamed tombstones whose posts are in the shard; all, if it is corrupt."""
        try:
            post_ids = read_frame(ShardRef(shard_key, 0), "id")["id"].to_list()
        except CorruptArtifact:
            return list(self._select_values(TombstoneRow.id, TombstoneRow.streamed))
        return [
            id
            for chunk in iter_chunks(post_ids)
            for id in self._select_values(TombstoneRow.id, TombstoneRow.streamed, TombstoneRow.id.in_(chunk))
        ]

    def _purge_training_sets(self) -> None:
        """Erase outdated posts. `_compact_corpus` has cleared `streamed` on the relevant tombstones."""
        # Read before the tombstones, so that no training set contains a later edit than they do.
        sample_keys = set(self._select_values(ReleaseRow.sample))
        with self._database.begin_read() as db:
            query = select(TombstoneRow.id, TombstoneRow.text).where(~TombstoneRow.streamed)
            latest_texts = dict(db.execute(query.filter_by(project=self._project)).all())
        version = hash(frozenset(latest_texts.items()))
        for key in sample_keys if latest_texts else ():
            _erasure_cache.get(key, partial(erase_posts, key, latest_texts), version)
