"""The Celery task that stores a corpus's indexes before anyone needs them.

Each run indexes one shard and queues the next run, so that a training job never waits for a whole corpus. The
services build whatever is still missing when they need it, so a lost run costs only time.
"""

import logging
import threading

from rarebird.errors import RarebirdError
from rarebird.labeling.corpus import AppliedShard, compute_sheet_version
from rarebird.rules.generator import LFGenerator
from rarebird.rules.search import SearchBuffer
from rarebird.schemas.projects import Project, ShardRef
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.context import request_id
from rarebird_runtime.entities import get_mention_finder
from rarebird_runtime.indexing_task import INDEX_CORPUS, compute_index_version, submit_indexing
from rarebird_runtime.queue import get_celery_app
from rarebird_runtime.settings import get_settings
from rarebird_runtime.workspace import format_entities_version, get_shard, get_workspace

log = logging.getLogger(__name__)

# RE2 releases the GIL for each text, so two concurrent scans take longer than one after the other.
_scan_lock = threading.Lock()


def store_votes(
    project: str, uid: str, entities_version: int, sheet_version: int, ref: ShardRef, post_count: int
) -> None:
    """Store the rows of the shard `ref`, in a corpus of `post_count` posts, and every scenario's votes."""
    shard, spans = get_shard(project, ref, post_count)
    finder = get_mention_finder(project, uid, entities_version)
    shard.get_id_hashes()
    rows = shard.get_rows(finder, format_entities_version(uid, entities_version))
    if sheet_version:
        rules = project_service.get_sheet(project=project, version=sheet_version).rules
        generator = LFGenerator(rules, finder is not None)
        applied_shard = AppliedShard(
            rows, generator, compute_sheet_version(generator), lambda: spans.get_spans(generator.patterns)
        )
        with _scan_lock:
            applied_shard.get_votes(generator.scenarios)


def _index_shard(project: Project, ref: ShardRef) -> None:
    # Imported lazily, because they would slow the worker's start.
    from rarebird.selection.encoders import load_guide_encoders
    from rarebird.selection.search_index import ShardIndex
    from rarebird.selection.terms import TermIndex

    store_votes(
        project.name, project.uid, project.entities_version, project.sheet_version, ref, project.posts
    )
    shard, spans = get_shard(project.name, ref, project.posts)
    spans.get_search()
    index = ShardIndex(shard.texts, load_guide_encoders(get_settings().encoder).static, shard.store)
    index.get_terms()
    index.get_embeddings()
    finder = get_mention_finder(project.name, project.uid, project.entities_version)
    rows = shard.get_rows(finder, format_entities_version(project.uid, project.entities_version))
    rows.get_index("terms", TermIndex, TermIndex.from_texts)
    rows.get_index("search", SearchBuffer, SearchBuffer.from_texts)


def _merge_shards(project: Project) -> None:
    from rarebird_runtime.corpus_index import load_release_evidence, open_index

    index = open_index(get_workspace(project.name, project.uid, project.shards, project.entities_version))
    for _ in index.vectors.iter_blocks():
        pass
    for scenario in project.scenarios:
        rules = project_service.get_sheet(project=project.name, version=project.sheet_version).rules
        load_release_evidence(project, index, rules, scenario)


def index_corpus(project: str, version: str, finished_count: int) -> None:
    """Index the shard after the `finished_count` finished ones, or merge them once all are finished.

    Stop if the project is no longer at `version`, or is training. The registry then submits the task again.
    """
    request_id.set("indexing")
    try:
        info = project_service.get_project(project=project)
        is_training = any(not job.is_finished for job in training_service.list_jobs(project=project, limit=1))
        if is_training or version != compute_index_version(
            info.uid, info.shards, info.entities_version, info.sheet_version
        ):
            return
        if finished_count < len(info.shards):
            # A service that needs the index meanwhile starts at the first shard, and so shares the work.
            _index_shard(info, info.shards[-1 - finished_count])
            submit_indexing(project, version, finished_count + 1)
        else:
            _merge_shards(info)
            log.info("Project %s is indexed", project)
    except RarebirdError as error:
        log.warning("Project %s was not indexed. %s", project, error)


def register_indexing_task() -> None:
    """Register `index_corpus` with the process's Celery app."""
    get_celery_app().task(index_corpus, name=INDEX_CORPUS, ignore_result=True)
