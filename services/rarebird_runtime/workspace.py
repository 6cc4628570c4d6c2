"""A view of a project's corpus, with its sheet applied.

Each component is reloaded only when its version changes.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence

from rarebird.arrays import Ints
from rarebird.errors import NotFound, NotReady, RarebirdError
from rarebird.labeling.corpus import AppliedCorpus, Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.posts.tombstones import Tombstone, is_outdated
from rarebird.review import Review
from rarebird.rules.generator import LFGenerator
from rarebird.rules.votes import Votes
from rarebird.schemas.projects import Highlight, Project, ShardRef
from rarebird.schemas.selection import Query
from rarebird.training.sampling import build_corpus_review_labels
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.entities import get_mention_finder
from rarebird_runtime.index_stores import MIN_STORED_POSTS, MemoryStore, count_posts, get_corpus_index_prefix
from rarebird_runtime.shards import (
    MAX_RETAINED_POSTS,
    ShardSpans,
    create_index_store,
    get_project_prefix,
    load_shard,
)

log = logging.getLogger(__name__)

_RELOAD_INTERVAL_SECONDS = 1.0
_MAX_CACHED_PROJECTS = 2
_MAX_CACHED_SCENARIOS = 8

_shards = LRUCache[dict[ShardRef, tuple[Shard, ShardSpans]]](_MAX_CACHED_PROJECTS)


def _get_cached_shards(project: str, post_count: int) -> dict[ShardRef, tuple[Shard, ShardSpans]]:
    return _shards.get(project, dict, (post_count >= MIN_STORED_POSTS, post_count > MAX_RETAINED_POSTS))


def get_shard(project: str, ref: ShardRef, post_count: int) -> tuple[Shard, ShardSpans]:
    """Return a shard of a corpus of `post_count` posts. It is cached until a workspace no longer has it."""
    cached_shards = _get_cached_shards(project, post_count)
    if (loaded := cached_shards.get(ref)) is None:
        loaded = cached_shards[ref] = (shard := load_shard(ref, post_count)), ShardSpans(ref, shard)
    return loaded


def _load_shards(project: str, refs: Sequence[ShardRef]) -> list[tuple[Shard, ShardSpans]]:
    """Return the shards of `refs`, and evict the project's other shards."""
    cached_shards = _get_cached_shards(project, post_count := count_posts(refs))
    for stale_ref in set(cached_shards) - set(refs):
        cached_shards.pop(stale_ref, None)
    return [get_shard(project, ref, post_count) for ref in refs]


def format_entities_version(uid: str, entities_version: int) -> str:
    """Return what identifies an entity list in stored indexes, which outlive a project of the same name."""
    return f"{uid}/{entities_version}"


class Workspace:
    """One version of a project's corpus and entities, with caches of its votes and review labels.

    Deduplication keeps every post in `preferred_ids`, such as the reviewed ones.
    """

    def __init__(
        self,
        project: str,
        uid: str,
        shards: Sequence[ShardRef],
        entities_version: int,
        preferred_ids: Collection[str] = (),
    ) -> None:
        self.project = project
        self.version = uid, tuple(shards), entities_version
        self.finder = get_mention_finder(project, uid, entities_version)
        loaded_shards = _load_shards(project, shards)
        prefix = get_corpus_index_prefix(get_project_prefix(project), [ref.key for ref in shards])
        self.corpus = Corpus(
            [shard for shard, _ in loaded_shards],
            self.finder,
            preferred_ids,
            MemoryStore() if preferred_ids else create_index_store(prefix, count_posts(shards)),
            format_entities_version(uid, entities_version),
        )
        self.spans = [spans for _, spans in loaded_shards]
        self._applied_corpus = LRUCache[AppliedCorpus](1)
        self._votes = LRUCache[Votes](_MAX_CACHED_SCENARIOS)
        self._review_labels = LRUCache[Ints](_MAX_CACHED_SCENARIOS)

    def get_applied_corpus(self, sheet_version: int) -> AppliedCorpus:
        """Return the corpus with the rules of `sheet_version` applied."""

        def apply_sheet() -> AppliedCorpus:
            rules = project_service.get_sheet(project=self.project, version=sheet_version).rules
            generator = LFGenerator(rules, self.corpus.has_entities)
            spans = self.spans  # Not `self`, which would make a reference cycle.
            return self.corpus.apply_rules(
                generator, lambda index: spans[index].get_spans(generator.patterns)
            )

        return self._applied_corpus.get(None, apply_sheet, sheet_version)

    def get_votes(self, project: Project, scenario: str) -> Votes:
        """Return the votes of the project's current sheet for `scenario`."""
        return self._votes.get(
            scenario,
            lambda: self.get_applied_corpus(project.sheet_version).compute_votes(scenario),
            project.sheet_version,
        )

    def get_review_labels(self, project: Project, scenario: str) -> Ints:
        """Return the training review of each row: 1 (positive), -1 (negative) or 0 (unreviewed)."""

        def load() -> Ints:
            return build_corpus_review_labels(
                self.corpus, list_training_reviews(project.name, scenario), [scenario]
            )[scenario]

        return self._review_labels.get(scenario, load, project.reviews_version)


_workspaces = LRUCache[Workspace](_MAX_CACHED_PROJECTS)


def get_workspace(
    project: str,
    uid: str,
    shards: Sequence[ShardRef],
    entities_version: int,
    preferred_ids: frozenset[str] = frozenset(),
) -> Workspace:
    """Return the project's cached workspace, rebuilding it if any argument has changed."""
    version = uid, tuple(shards), entities_version, preferred_ids
    return _workspaces.get(
        project, lambda: Workspace(project, uid, shards, entities_version, preferred_ids), version
    )


def get_current_workspace(name: str) -> tuple[Project, Workspace]:
    """Return the project and the workspace of its current corpus. Raise `NotReady` if it has no posts."""
    project = project_service.get_project(project=name)
    if not project.shards:
        raise NotReady("The project has no posts. Import some with `rarebird posts import FILE`.")
    return project, get_workspace(name, project.uid, project.shards, project.entities_version)


def reload_changed_projects(load: Callable[[str], object]) -> None:
    """Call `load` for each cached project whose posts or entities have changed, and evict removed ones."""
    for name, version in [(workspace.project, workspace.version) for workspace in _workspaces.values()]:
        try:
            project = project_service.get_project(project=name)
            if (project.uid, tuple(project.shards), project.entities_version) != version:
                load(name)
        except NotFound:
            _workspaces.invalidate(name)
            _shards.invalidate(name)
        except RarebirdError:
            pass  # The call that next needs the project reports it.
        except Exception:
            log.exception("Project %s could not be reloaded", name)


def start_reload_thread(load: Callable[[str], object]) -> None:
    """Run `reload_changed_projects` periodically in a daemon thread."""

    def run_reload_loop() -> None:
        while True:
            time.sleep(_RELOAD_INTERVAL_SECONDS)
            reload_changed_projects(load)

    threading.Thread(target=run_reload_loop, daemon=True).start()


def list_training_reviews(project: str, scenario: str | None = None) -> list[Review]:
    """Return the reviews, except audit draws and reviews without text whose post has a tombstone."""
    reviews = training_service.list_reviews(project=project, scenario=scenario)
    tombstones = list_tombstones(project, [review.id for review in reviews if review.text is None])
    return [
        review for review in reviews if not (review.draw or (review.text is None and review.id in tombstones))
    ]


def list_tombstones(project: str, ids: Sequence[str]) -> dict[str, Tombstone]:
    """Return the tombstones of the deleted or edited posts among `ids`, by id."""
    return {
        tombstone.id: tombstone for tombstone in project_service.list_tombstones(project=project, ids=ids)
    }


def find_outdated_ids(project: str, posts: Sequence[Post | Query | Highlight]) -> set[str]:
    """Return the ids of the `posts` that have been deleted, or edited to a different text."""
    latest_texts = {
        id: tombstone.text for id, tombstone in list_tombstones(project, [post.id for post in posts]).items()
    }
    return {post.id for post in posts if is_outdated(post.id, post.text, latest_texts)}
