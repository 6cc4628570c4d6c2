"""Mark-and-sweep garbage collection of the artifact store."""

import time
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.errors import CorruptArtifact
from rarebird.schemas.projects import ShardRef
from rarebird.schemas.releases import JobState
from rarebird_registry.database import Database
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.projects import ProjectRow, TombstoneRow
from rarebird_registry.tables.training import JobRow, ReleaseRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_runtime.artifacts import BACKUP_PREFIX, TEMPORARY_PREFIX, get_artifact_store
from rarebird_runtime.index_stores import get_corpus_index_prefix, get_shard_index_prefix
from rarebird_runtime.shards import get_code_version, get_project_prefix, read_frame
from rarebird_runtime.training_artifacts import HOLDOUT_SUFFIX

_SECONDS_PER_DAY = 24 * 3600
# Longer than any import, upload or backup, whose files are not referenced yet.
GRACE_SECONDS = _SECONDS_PER_DAY
EMBEDDING_CACHE_TTL_SECONDS = 30 * _SECONDS_PER_DAY


def list_referenced_keys(db: Session) -> set[str]:
    """Return the keys of every corpus and of every release, since any release can become live."""
    projects = db.scalars(select(ProjectRow.name)).all()
    return set().union(
        _list_referenced_encoder_keys(db), *(_list_project_keys(db, name) for name in projects)
    )


def _list_project_keys(db: Session, project: str) -> set[str]:
    releases = db.scalars(select(ReleaseRow).filter_by(project=project)).all()
    sample_keys = tuple(release.sample for release in releases)
    work_keys = get_artifact_store().list_keys(f"{get_project_prefix(project)}/work")
    return {
        *(shard["key"] for shard in get_project_row(db, project).shards),
        *(key for release in releases for key in (release.bundle, release.sample, release.embeddings)),
        *(key for key in work_keys if key.startswith(sample_keys) and not key.endswith(HOLDOUT_SUFFIX)),
    }


def _list_referenced_encoder_keys(db: Session) -> set[str]:
    """Return the keys of the encoders that releases use. A release's embeddings key names its encoder."""
    embedding_keys = " ".join(db.scalars(select(ReleaseRow.embeddings)))
    return {key for key in _list_encoder_keys() if key.rpartition("/")[2] in embedding_keys}


def _list_encoder_keys() -> list[str]:
    return [key for key in get_artifact_store().list_keys("encoders") if key.count("/") == 1]


def _iter_unreferenced_keys(db: Session, project: str) -> Iterator[tuple[str, float]]:
    """Yield each collectable key of `project`, with the minimum age in seconds for its removal."""
    referenced_keys, project_prefix = _list_project_keys(db, project), get_project_prefix(project)
    span_prefixes = tuple(
        f"{key.replace('/shards/', '/spans/')}/{get_code_version()}/"
        for key in referenced_keys
        if "/shards/" in key
    )
    for directory in ("shards", "spans", "work", "releases"):
        for key in get_artifact_store().list_keys(f"{project_prefix}/{directory}"):
            if key not in referenced_keys and not key.startswith(span_prefixes):
                # Only a job writes to `work`, and nothing is collected while a job is active.
                is_urgent = directory == "work" or (
                    directory == "shards" and _has_outdated_post(db, project, key)
                )
                yield key, 0 if is_urgent else GRACE_SECONDS
    shard_keys = [shard["key"] for shard in get_project_row(db, project).shards]
    index_prefixes = {
        *map(get_shard_index_prefix, shard_keys),
        get_corpus_index_prefix(project_prefix, shard_keys),
    }
    for key in get_artifact_store().list_keys(f"{project_prefix}/indexes"):
        # An index is written only for committed shards, and may have the text of a deleted post.
        if key.rpartition("/")[0] not in index_prefixes:
            yield key, 0
    for key in get_artifact_store().list_keys(f"{project_prefix}/embeddings"):
        yield key, EMBEDDING_CACHE_TTL_SECONDS


def _has_outdated_post(db: Session, project: str, shard_key: str) -> bool:
    if db.scalar(select(TombstoneRow.id).filter_by(project=project).limit(1)) is None:
        return False
    try:
        texts = dict(read_frame(ShardRef(shard_key, 0), "id", "text").iter_rows())
    except CorruptArtifact:
        return True
    return any(texts[id] != text for id, text in get_latest_texts(db, project, texts).items())


def _list_orphaned_keys(db: Session) -> set[str]:
    """Return the keys of unreferenced encoders, of removed projects and of failed first imports."""
    project_prefixes = tuple(f"{get_project_prefix(name)}/" for name in db.scalars(select(ProjectRow.name)))
    orphaned_keys = {
        key for key in get_artifact_store().list_keys("projects") if not key.startswith(project_prefixes)
    }
    return orphaned_keys | (set(_list_encoder_keys()) - _list_referenced_encoder_keys(db))


def _is_older_than(key: str, age_seconds: float) -> bool:
    modified_at = get_artifact_store().get_modified_time(key)
    return modified_at is not None and modified_at < time.time() - age_seconds


def _list_job_states(db: Session, project: str | None) -> list[tuple[int, str]]:
    query = select(JobRow.id, JobRow.state).order_by(JobRow.id)
    return [(id, state) for id, state in db.execute(query.filter_by(project=project) if project else query)]


class ArtifactCollector:
    """Removes an artifact only after two consecutive passes have found it unreferenced.

    A reader that obtained the key just before it became unreferenced thus has one interval to finish.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._marked_keys: dict[str | None, set[str]] = {}

    def collect_garbage(self, project: str | None) -> int:
        """Run one pass over the artifacts of `project`, and return the number of files removed.

        If `project` is `None`, collect orphaned artifacts and the temporary files of interrupted writes.
        """
        with self._database.begin_read() as db:
            job_states = _list_job_states(db, project)
            min_age_by_key = (
                dict(_iter_unreferenced_keys(db, project))
                if project
                else dict.fromkeys(_list_orphaned_keys(db), GRACE_SECONDS)
            )
        previously_marked, self._marked_keys[project] = (
            self._marked_keys.get(project, set()),
            set(min_age_by_key),
        )
        removed_count = 0 if project else self._remove_temporary_files()
        if any(state in (JobState.QUEUED, JobState.RUNNING) for _, state in job_states):
            return removed_count
        for key in previously_marked & set(min_age_by_key):
            if not _is_older_than(key, min_age_by_key[key]):
                continue
            # A job reuses any stored result, so none may start during a removal.
            with self._database.begin_transaction() as db:
                db.execute(select(ProjectRow.name).filter_by(name=project).with_for_update())
                if _list_job_states(db, project) != job_states or get_artifact_store().list_keys(
                    BACKUP_PREFIX
                ):
                    break
                get_artifact_store().remove(key)
            removed_count += 1
        return removed_count

    def _remove_temporary_files(self) -> int:
        expired_keys = [
            key
            for key in get_artifact_store().list_keys(TEMPORARY_PREFIX)
            if _is_older_than(key, GRACE_SECONDS)
        ]
        for key in expired_keys:
            get_artifact_store().remove(key)
        return len(expired_keys)
