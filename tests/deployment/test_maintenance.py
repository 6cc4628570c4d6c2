"""Retention and artifact garbage collection, called in-process on SQLite and on PostgreSQL."""

import os
import time

import pytest
from sqlalchemy import select, text

from rarebird.posts.corpus import Shard
from rarebird.posts.formats import encode_lines, parse_lines
from rarebird.posts.post import Batch, Post
from rarebird.posts.tombstones import Tombstone
from rarebird_registry.admin import retention
from rarebird_registry.admin.artifact_gc import ArtifactCollector
from rarebird_registry.admin.maintenance import run_maintenance
from rarebird_registry.admin.project_removal import remove_project
from rarebird_registry.alerts.deletion import apply_tombstones
from rarebird_registry.database import to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.audits import PoolRow
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import DeliveryRow
from rarebird_registry.tables.projects import EntitiesRow, TombstoneRow
from rarebird_registry.tables.traffic import TrafficRow
from rarebird_registry.tables.training import JobRow, ReleaseRow
from rarebird_registry.training import indexing
from rarebird_runtime.artifacts import BACKUP_PREFIX, TEMPORARY_PREFIX, get_artifact_store
from rarebird_runtime.index_stores import MIN_STORED_POSTS, get_corpus_index_prefix, get_shard_index_prefix
from rarebird_runtime.shards import ShardSpans, get_project_prefix, write_shard
from rarebird_runtime.training_artifacts import TrainingArtifactKeys

SECONDS_PER_DAY = 24 * 3600


def insert_rows(database, *rows):
    with database.begin_transaction() as db:
        get_project_row(db, "p", create=True)
        db.add_all(rows)


def select_sorted(database, column):
    with database.begin_read() as db:
        return sorted(db.scalars(select(column)))


def make_release_row(id, artifact_keys, bundle="", entities_version=0):
    fields = {
        "bundle": bundle,
        "sample": artifact_keys.sample,
        "embeddings": artifact_keys.embeddings,
        "baseline": {},
        "who": "",
    }
    return ReleaseRow(project="p", id=id, provenance={"entities_version": entities_version}, **fields)


def make_job_row(state, entities_version=0):
    return JobRow(project="p", spec={"entities_version": entities_version}, state=state, step="")


def test_old_alerts_and_finished_deliveries_are_deleted(database):
    alert_fields = {
        "project": "p",
        "entity": None,
        "scenario": "s",
        "score": 1,
        "certified": False,
        "why": {},
    }
    alert_fields |= {"release": 1, "gate": 1, "text": "", "at": format_utc_now(999)}
    delivery_fields = {"project": "p", "destination": "out", "due": 0}
    insert_rows(
        database,
        *(
            AlertRow(cursor=age_days, id=str(age_days), stored_at=format_utc_now(age_days), **alert_fields)
            for age_days in (364, 366)
        ),
        *(
            DeliveryRow(
                id=f"{state} {age_days}", state=state, created_at=format_utc_now(age_days), **delivery_fields
            )
            for state in ("pending", "delivered")
            for age_days in (29, 31)
        ),
    )
    retention.Retention(database, "p").apply()
    assert select_sorted(database, AlertRow.cursor) == [364]
    assert select_sorted(database, DeliveryRow.id) == ["delivered 29", "pending 29", "pending 31"]


def test_each_pool_keeps_its_newest_rows(database, monkeypatch):
    monkeypatch.setattr(retention, "MAX_POOL_ROWS", 3)
    row_fields = {"project": "p", "entity": None, "score": 1, "text": "", "entity_spans": []}
    for id in ("b0", "a1", "a2", "a3", "a4", "a5"):
        insert_rows(database, PoolRow(fingerprint=id[0], key=int(id[1]), id=id, **row_fields))
    retention.Retention(database, "p").apply()
    assert select_sorted(database, PoolRow.id) == ["a3", "a4", "a5", "b0"]


def test_old_entity_versions_are_deleted_unless_a_release_or_an_active_job_references_them(database):
    versions = [EntitiesRow(project="p", version=version, content=b"") for version in range(1, 16)]
    artifact_keys = TrainingArtifactKeys("sample", [], 0, "")
    insert_rows(
        database,
        *versions,
        make_release_row(1, artifact_keys, entities_version=2),
        make_job_row("running", 3),
        make_job_row("failed", 4),
    )
    with database.begin_transaction() as db:
        get_project_row(db, "p").entities_version = 15
    retention.Retention(database, "p").apply()
    assert select_sorted(database, EntitiesRow.version) == [2, 3, *range(6, 16)]


def test_tombstones_never_expire_and_their_posts_are_removed_from_the_traffic_sample(database):
    write_shard("p", [Post("was in the corpus", "text")])
    tombstones = [
        ("old", 8, True),
        ("recent", 6, True),
        ("api request", 8, False),
        ("was in the corpus", 8, True),
    ]
    insert_rows(
        database,
        TrafficRow(project="p", total=2, lines=encode_lines(Batch([Post("old", "a"), Post("kept", "b")]))),
        *(
            TombstoneRow(project="p", id=id, at=format_utc_now(age_days), streamed=is_streamed)
            for id, age_days, is_streamed in tombstones
        ),
    )
    retention.Retention(database, "p").apply()
    assert select_sorted(database, TombstoneRow.id) == [
        "api request",
        "old",
        "recent",
        "was in the corpus",
    ]
    assert parse_lines(*select_sorted(database, TrafficRow.lines)).posts == [Post("kept", "b")]


class PopulatedStore:
    """The artifacts of one project, all 40 days old: `referenced_keys` and `unreferenced_keys`."""

    def __init__(self, database, home):
        self.root, prefix = home / "artifacts", get_project_prefix("p")
        shard, replaced_shard = (write_shard("p", [Post("1", text)]) for text in ("new", "old"))
        ShardSpans(shard, Shard.from_posts([Post("1", "new")])).get_spans(["new"])
        (spans_key,) = get_artifact_store().list_keys(f"{prefix}/spans")
        live, earlier, failed = (
            TrainingArtifactKeys(f"{prefix}/work/{name * 32}", [], 0, "", name * 31 + "e") for name in "abc"
        )

        def list_release_keys(artifact_keys):
            bundle = f"{prefix}/releases/{artifact_keys.encoder}"
            return [
                bundle,
                artifact_keys.sample,
                artifact_keys.embeddings,
                artifact_keys.get_step_key("s", "labels"),
                f"encoders/{artifact_keys.encoder}",
            ]

        self.referenced_keys = {shard.key, spans_key, *list_release_keys(live), *list_release_keys(earlier)}
        self.unreferenced_keys = {
            replaced_shard.key,
            *list_release_keys(failed),
            f"{prefix}/embeddings/e/part",
            f"{TEMPORARY_PREFIX}/upload",
        }
        self.unreferenced_keys |= {spans_key.replace(shard.key[-32:], replaced_shard.key[-32:]), live.holdout}
        for keys, ref in ((self.referenced_keys, shard), (self.unreferenced_keys, replaced_shard)):
            keys.add(f"{get_shard_index_prefix(ref.key)}/terms")
            keys.add(f"{get_corpus_index_prefix(prefix, [ref.key])}/split")
        for key in self.referenced_keys | self.unreferenced_keys:
            self.write_artifact(key, age_days=40)
        insert_rows(
            database,
            make_release_row(1, earlier, list_release_keys(earlier)[0]),
            make_release_row(2, live, list_release_keys(live)[0]),
        )
        with database.begin_transaction() as db:
            get_project_row(db, "p").shards = to_builtins([shard])

    def write_artifact(self, key, age_days):
        get_artifact_store().write(key, b"data")
        os.utime(self.root / key, (time.time() - age_days * SECONDS_PER_DAY,) * 2)

    def list_keys(self):
        return {str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file()}


def test_the_second_collection_removes_old_unreferenced_artifacts(database, tmp_path):
    store, collector = PopulatedStore(database, tmp_path), ArtifactCollector(database)
    recent_key_ages = {
        f"{get_project_prefix('p')}/shards/being-imported": 0.5,
        f"{get_project_prefix('p')}/embeddings/e/recent": 29,
        f"{TEMPORARY_PREFIX}/new": 0,
    }
    for key, age_days in recent_key_ages.items():
        store.write_artifact(key, age_days)
    (results_directory := tmp_path / "broker" / "results").mkdir(parents=True)
    for name, age_days in (("old", 2), ("new", 0)):
        (results_directory / name).touch()
        os.utime(results_directory / name, (time.time() - age_days * SECONDS_PER_DAY,) * 2)
    assert run_maintenance(database, collector)
    assert store.list_keys() == (store.referenced_keys | store.unreferenced_keys | set(recent_key_ages)) - {
        f"{TEMPORARY_PREFIX}/upload"
    }
    assert run_maintenance(database, collector)
    assert store.list_keys() == store.referenced_keys | set(recent_key_ages)
    assert [path.name for path in results_directory.iterdir()] == ["new"]


def test_the_artifacts_of_a_removed_project_are_collected(database, tmp_path):
    store, collector = PopulatedStore(database, tmp_path), ArtifactCollector(database)
    store.write_artifact(importing_key := f"{get_project_prefix('new')}/shards/first", age_days=0)
    insert_rows(database, make_job_row("running"))
    with database.begin_transaction() as db:
        remove_project(db, "p")
    for _ in range(2):
        assert run_maintenance(database, collector)
    assert store.list_keys() == {importing_key}


@pytest.mark.parametrize("activity", ["job", "backup"])
def test_nothing_is_collected_during_a_job_or_a_backup(database, tmp_path, activity):
    store, collector = PopulatedStore(database, tmp_path), ArtifactCollector(database)
    if activity == "job":
        insert_rows(database, make_job_row("queued"))
    else:
        store.write_artifact(f"{BACKUP_PREFIX}/snapshot", age_days=0)
    for _ in range(2):
        assert run_maintenance(database, collector)
    assert store.list_keys() >= (store.referenced_keys | store.unreferenced_keys) - {
        f"{TEMPORARY_PREFIX}/upload"
    }


def test_indexing_is_submitted_once_for_each_settled_state_of_a_large_corpus(database, monkeypatch):
    def count_submissions(poll_count=3, **changes):
        with database.begin_transaction() as db:
            for name, value in changes.items():
                setattr(get_project_row(db, "p"), name, value)
        projects.clear()
        for _ in range(poll_count):
            scheduler.poll()
        return len(projects)

    projects, scheduler = [], indexing.IndexingScheduler(database)
    monkeypatch.setattr(indexing, "submit_indexing", lambda project, _: projects.append(project))
    insert_rows(database)
    assert count_submissions(shards=[{"key": "a", "posts": MIN_STORED_POSTS - 1}]) == 0
    assert count_submissions(1, shards=[{"key": "b", "posts": MIN_STORED_POSTS}]) == 0
    assert count_submissions(sheet_version=1) == 1
    insert_rows(database, make_job_row("running"))
    assert count_submissions(entities_version=1) == 0
    with database.begin_transaction() as db:
        db.scalar(select(JobRow)).state = "failed"
    assert count_submissions(entities_version=0) == 1


def test_deleted_text_is_erased_from_the_database_files(database, tmp_path):
    def read_files():
        if database.engine.dialect.name == "sqlite":
            return b"".join(path.read_bytes() for path in tmp_path.glob("*.db*"))
        with database.begin_transaction() as db:
            db.execute(text("CHECKPOINT"))
            return db.scalar(text("SELECT pg_read_binary_file(pg_relation_filepath('pool'))"))

    row_fields = {"project": "p", "fingerprint": "f", "entity": None, "score": 1, "entity_spans": []}
    insert_rows(database, *(PoolRow(key=n, id=str(n), text=f"text number {n}", **row_fields) for n in (1, 2)))
    with database.begin_transaction() as db:
        apply_tombstones(db, get_project_row(db, "p"), [Tombstone("1")])
    assert b"text number 1" in read_files()
    assert run_maintenance(database, ArtifactCollector(database))
    assert [f"text number {n}".encode() in read_files() for n in (1, 2)] == [False, True]
