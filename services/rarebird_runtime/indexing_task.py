"""The name and arguments of the indexing task, which the registry submits and the labeler's worker runs."""

from collections.abc import Sequence

from rarebird import archive
from rarebird.schemas.projects import ShardRef
from rarebird_runtime.queue import get_celery_app

INDEX_CORPUS = "labeler.index_corpus"


def compute_index_version(
    uid: str, shards: Sequence[ShardRef], entities_version: int, sheet_version: int
) -> str:
    """Return a digest that changes whenever a project's shards need indexing."""
    return archive.compute_digest(uid, shards, entities_version, sheet_version)


def submit_indexing(project: str, version: str, finished_count: int = 0) -> None:
    """Queue the indexing of `project` at `version`, of whose shards `finished_count` are indexed."""
    arguments = project, version, finished_count
    get_celery_app().signature(INDEX_CORPUS, arguments).apply_async(ignore_result=True)
