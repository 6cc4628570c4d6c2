"""Exporting either kind of database as a SQLite snapshot, and restoring a snapshot into an empty stack."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Table, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, CorruptArtifact
from rarebird.schemas.connections import DeliveryState
from rarebird.schemas.releases import JobState
from rarebird_registry.admin.artifact_gc import list_referenced_keys
from rarebird_registry.database import Database, insert_missing_rows
from rarebird_registry.lookups import append_audit_log
from rarebird_registry.tables.admin import AuditLogRow, KeyRow
from rarebird_registry.tables.audits import ScenarioRow
from rarebird_registry.tables.base import Base, format_utc_now, generate_uid
from rarebird_registry.tables.connections import DeliveryRow, DestinationRow, SourceRow
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import JobRow, ReleaseRow
from rarebird_registry.training.gates import refresh_all_gates
from rarebird_runtime.artifacts import ERASED_SUFFIX, LOST_PLACEHOLDER, get_artifact_store
from rarebird_runtime.server import rpc
from rarebird_runtime.training_artifacts import build_step_key, is_derived

_ROWS_PER_BATCH = 1000
_SUSPENDED_DELIVERY_ERROR = (
    "It was waiting when the backup was made, and may have been sent since. Retry to send it."
)


@contextmanager
def _open_snapshot(path: Path) -> Iterator[Session]:
    """Open a transaction on the SQLite file at `path`. It is migrated first, so older backups restore."""
    database = Database(f"sqlite:///{path}")
    try:
        database.migrate()
        with database.begin_transaction() as db:
            yield db
    finally:
        database.engine.dispose()


def _iter_row_batches(db: Session, table: Table) -> Iterator[list[dict[str, Any]]]:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_PER_BATCH)
    for rows in db.execute(query).mappings().partitions():
        yield list(map(dict, rows))


def _get_release_artifacts(db: Session, release: ReleaseRow) -> dict[str, str]:
    """Map each artifact key that `release` requires to the consequence of losing the artifact."""
    scenarios = db.scalars(
        select(ScenarioRow.scenario).filter_by(project=release.project, release=release.id)
    )
    label_keys = [release.sample, *(build_step_key(release.embeddings, name, "labels") for name in scenarios)]
    encoder = release.embeddings.removeprefix(f"{release.sample}.")
    model_keys = [release.bundle] if encoder == str(None) else [release.bundle, f"encoders/{encoder}"]
    return {
        **dict.fromkeys(label_keys, "Its training labels cannot be exported."),
        **dict.fromkeys(model_keys, "It cannot score posts. Train again, or promote another release."),
    }


@rpc
def export_snapshot(db: Session, file: str) -> list[str]:
    """Write a snapshot to the artifact key `file`, and return the artifact keys that it references."""
    with tempfile.TemporaryDirectory() as directory:
        with _open_snapshot(path := Path(directory) / "snapshot.db") as snapshot:
            for table in Base.metadata.sorted_tables:
                for rows in _iter_row_batches(db, table):
                    snapshot.execute(insert(table), rows)
        with path.open("rb") as snapshot_file:
            get_artifact_store().write(file, snapshot_file)
    # `list_referenced_keys` finds labels and encoders by listing the store, so it omits missing ones.
    keys = {
        key
        for key in list_referenced_keys(db)
        if "/shards/" in key or key.endswith(ERASED_SUFFIX) or is_derived(key)
    }
    return sorted(keys.union(*(_get_release_artifacts(db, row) for row in db.scalars(select(ReleaseRow)))))


@rpc
def check_restorable(db: Session) -> None:
    """Raise `Conflict` if any project has data, which a restore would overwrite."""
    for table in Base.metadata.sorted_tables:
        if "project" in table.c and table is not AuditLogRow.__table__:
            _raise_if_in_use(db.scalar(select(table.c.project).limit(1)))
    for project in db.scalars(select(ProjectRow)):
        _raise_if_in_use(project.name if project.shards else None)


def _raise_if_in_use(project: str | None) -> None:
    if project is not None:
        raise Conflict(
            f"This stack already holds the project `{project}`, and nothing was changed. "
            "Restore into an empty one: start it with a new RAREBIRD_HOME, or on new volumes."
        )


@rpc
def restore_snapshot(db: Session, file: str) -> list[str]:
    """Load the snapshot at the artifact key `file`, and return notes for the user.

    Raise `CorruptArtifact` if the snapshot is unreadable or a required artifact is missing.
    """
    db.execute(select(ProjectRow.name).with_for_update())
    check_restorable(db)
    existing_log_entries = [
        row for rows in _iter_row_batches(db, Base.metadata.tables["changes"]) for row in rows
    ]
    db.execute(delete(AuditLogRow))
    db.execute(delete(ProjectRow))
    with tempfile.TemporaryDirectory() as directory:
        with (
            get_artifact_store().open(file) as stored_file,
            (path := Path(directory) / "snapshot.db").open("wb") as local_file,
        ):
            shutil.copyfileobj(stored_file, local_file)
        _validate_snapshot(path)
        with _open_snapshot(path) as source:
            _copy_tables(source, db)
    db.add_all(AuditLogRow(**row | {"id": None}) for row in existing_log_entries)
    if missing_keys := [
        key for key in list_referenced_keys(db) if not (is_derived(key) or get_artifact_store().exists(key))
    ]:
        raise CorruptArtifact(f"The backup lacks {missing_keys[0]}, and nothing was restored. Use another.")
    refresh_all_gates(db)
    append_audit_log(db, "", "restored a backup")
    return [*_suspend_restored_work(db), *_drop_lost_shards(db), *_mark_lost_release_artifacts(db)]


def _drop_lost_shards(db: Session) -> Iterator[str]:
    """Remove lost shards from each corpus, so that imports and training work. Yield a note for each."""
    for project in db.scalars(select(ProjectRow)).all():
        for shard in project.shards:
            if not get_artifact_store().is_intact(shard["key"]):
                project.shards = [other for other in project.shards if other != shard]
                get_artifact_store().remove(shard["key"])
                yield (
                    f"Project `{project.name}` lost {shard['posts']:,} posts ({shard['key']}). "
                    "Import its posts again with `rarebird posts import FILE`."
                )


def _mark_lost_release_artifacts(db: Session) -> Iterator[str]:
    """Yield a note for each lost artifact of each release. The release keeps its gates and audits."""
    is_intact = cache(get_artifact_store().is_intact)
    for release in db.scalars(select(ReleaseRow).order_by(ReleaseRow.project, ReleaseRow.id)).all():
        for key, consequence in _get_release_artifacts(db, release).items():
            if not is_intact(key):
                get_artifact_store().write(key, LOST_PLACEHOLDER)
                yield f"Release {release.id} of project `{release.project}` lost {key}. {consequence}"


def _validate_snapshot(path: Path) -> None:
    database = Database(f"sqlite:///{path}")
    try:
        database.check_health()
    except DBAPIError:
        raise CorruptArtifact("The backup's database cannot be read. Use another backup.") from None
    finally:
        database.engine.dispose()


def _copy_tables(source: Session, db: Session) -> None:
    for table in Base.metadata.sorted_tables:
        for rows in _iter_row_batches(source, table):
            if table is KeyRow.__table__:
                # Existing API keys are preserved, so that the caller is not locked out.
                insert_missing_rows(db, KeyRow, rows)
            else:
                db.execute(insert(table), rows)
        if (
            id_column := table.autoincrement_column
        ) is not None and db.get_bind().dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, id_column.name)
            db.execute(select(func.setval(sequence, func.coalesce(func.max(id_column), 0) + 1, False)))


def _suspend_restored_work(db: Session) -> list[str]:
    """Cancel jobs, fail pending deliveries and pause sources. Return notes for the user.

    The original stack kept running after the backup, and may still run. Its work must not be repeated.
    """
    execute = db.connection().execute
    # A new uid invalidates the services' caches of a same-named project removed from this stack.
    project_count = execute(
        update(ProjectRow).values(restored_at=format_utc_now(), uid=generate_uid())
    ).rowcount
    update_unfinished = update(JobRow).where(JobRow.state.in_([JobState.QUEUED, JobState.RUNNING]))
    job_count = execute(update_unfinished.values(state=JobState.CANCELLED, step="Cancelled")).rowcount
    update_pending = update(DeliveryRow).filter_by(state=DeliveryState.PENDING)
    delivery_count = execute(
        update_pending.values(state=DeliveryState.FAILED, error=_SUSPENDED_DELIVERY_ERROR)
    ).rowcount
    source_count = execute(update(SourceRow).filter_by(paused=False).values(paused=True)).rowcount
    for table in (SourceRow, DestinationRow):
        execute(update(table).values(relay=None, leased_until=0.0))
    notes = [
        (project_count, "Projects restored: {}."),
        (job_count, "Training jobs that were under way, and are cancelled: {}."),
        (
            delivery_count,
            "Deliveries held, as they may have been sent: {}. `rarebird destinations retry` sends them.",
        ),
        (source_count, "Sources paused: {}. `rarebird sources resume` starts them from their cursors."),
    ]
    return [template.format(count) for count, template in notes if count]
