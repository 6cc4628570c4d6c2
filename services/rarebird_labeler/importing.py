"""Updates a project's corpus. Shards are written first, and one registry call then commits them."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from rarebird.errors import Conflict, NotFound
from rarebird.posts.corpus import POSTS_PER_SHARD
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.formats.file_batch import FileBatch
from rarebird.posts.post import Batch, Post
from rarebird.posts.tombstones import Tombstone, describe_id_conflict, extract_tombstones, merge_tombstone
from rarebird.schemas.projects import ImportReport, LineError, Project, ShardRef
from rarebird.tables.read_log import ReadLog
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.shards import frame_to_posts, read_frame, write_shard
from rarebird_runtime.workspace import list_tombstones

# Beyond the first errors, only the first of each cause is reported. A cause ignores values and numbers.
_MAX_REPORTED_ERRORS, _MAX_REPORTED_CAUSES = 20, 30
_VARIABLE_TEXT = re.compile(r"`[^`]*`|\d+")
_MAX_ATTEMPTS = 5
# A smaller last shard is merged with the next import, so that small shards do not accumulate.
_MIN_POSTS_PER_SHARD = POSTS_PER_SHARD // 5

_project_locks = LRUCache[threading.Lock](1000)


def update_corpus(
    project: str, read_batches: Callable[[], Iterable[Batch]], uid: str | None = None
) -> tuple[list[ShardRef], ImportReport]:
    """Add and delete posts, apply all recorded tombstones, and return the new shards with a report.

    If another process updates the corpus first, the update is retried and `read_batches` is called again.
    Raise `NotFound` if the project with `uid` (by default the current one) is removed meanwhile.
    """
    if uid is None and (project_info := _find_project(project)):
        uid = project_info.uid
    retrying = Retrying(
        retry=retry_if_exception_type(Conflict), stop=stop_after_attempt(_MAX_ATTEMPTS), reraise=True
    )
    with _project_locks.get(project, threading.Lock):
        return retrying(lambda: _CorpusUpdate(project, uid).apply(read_batches()))


def _find_project(project: str) -> Project | None:
    with suppress(NotFound):
        return project_service.get_project(project=project)
    return None


class _CorpusUpdate:
    """One attempt at an update. The commit raises `Conflict` if the project's shards changed meanwhile."""

    def __init__(self, project: str, uid: str | None) -> None:
        self._project, self._uid = project, uid
        self._original_shards = project_info.shards if (project_info := _find_project(project)) else []
        self._shards = list(self._original_shards)
        self._text_hashes: dict[str, int] = {}
        self._pending_posts: list[Post] = []
        self._changes: list[Tombstone] = []
        self._tombstones: dict[str, Tombstone] = {}
        # (author, created_at, link) of repeated posts by id, to fill fields that the stored post is missing.
        self._metadata: dict[str, tuple[str | None, str | None, str | None]] = {}
        self._counts = Counter[str]()
        self._errors: list[LineError] = []
        self._first_error_by_cause: dict[str, LineError] = {}
        self._cause_counts = Counter[str]()
        self._read_log = ReadLog()

    def apply(self, batches: Iterable[Batch]) -> tuple[list[ShardRef], ImportReport]:
        for batch in batches:
            self._process_batch(batch)
        if self._pending_posts and self._shards and self._shards[-1].posts < _MIN_POSTS_PER_SHARD:
            self._pending_posts = [*frame_to_posts(read_frame(self._shards.pop())), *self._pending_posts]
        self._flush_pending_posts()
        updated_shards = [rewritten for ref in self._shards if (rewritten := self._compact_shard(ref))]
        project_service.replace_shards(
            project=self._project,
            before=self._original_shards,
            after=updated_shards,
            tombstones=self._changes,
            project_uid=self._uid,
        )
        counts = {name: self._counts[name] for name in ("added", "repeated", "changed", "removed", "refused")}
        notes = [f"The project holds {sum(ref.posts for ref in updated_shards):,} posts."]
        if self._counts["deleted"]:
            notes.append(f"{self._counts['deleted']:,} were left out because they have been deleted.")
        notes += self._read_log.get_notes()
        if self._counts["refused"] > len(self._errors):
            notes += [
                f"{self._cause_counts[cause]:,} refused like line {error.line:,}: {error.error}."
                for cause, error in self._first_error_by_cause.items()
            ]
        return updated_shards, ImportReport(**counts, faults=self._errors, notes=notes)

    def _process_batch(self, batch: Batch) -> None:
        if isinstance(batch, FileBatch):
            self._read_log = batch.log
        if batch.posts and not self._text_hashes:
            for ref in self._original_shards:
                frame = read_frame(ref, "id", "text")
                self._text_hashes.update(
                    zip(frame["id"].to_list(), map(hash, frame["text"].to_list()), strict=True)
                )
        if batch.post_accounts:
            connection_service.save_post_accounts(
                project=self._project, accounts=batch.post_accounts, project_uid=self._uid
            )
        for rejected_line in batch.rejected:
            self._reject_line(rejected_line.line, rejected_line.error)
        changes, edits = extract_tombstones(batch), set(batch.edits)
        stored_tombstones = list_tombstones(
            self._project, [*(post.id for post in batch.posts), *batch.deleted]
        )
        for change in changes:
            self._record_change(change, stored_tombstones.get(change.id))
        for post, line_number in zip(batch.posts, batch.map_encoded_lines(), strict=False):
            tombstone = self._tombstones.get(post.id) or stored_tombstones.get(post.id)
            known_hash = self._text_hashes.get(post.id)
            if tombstone and known_hash != hash(post.text) and not tombstone.matches_text(post.text):
                self._reject_line(line_number, describe_id_conflict(post.id))
            elif tombstone and tombstone.text is None:
                self._counts["deleted"] += 1
            elif known_hash is None:
                self._text_hashes[post.id] = hash(post.text)
                self._pending_posts.append(post)
                self._counts["added"] += 1
            elif known_hash == hash(post.text) or tombstone:
                self._counts["repeated"] += post not in edits or known_hash == hash(post.text)
                if post.author or post.created_at or post.link:
                    self._metadata[post.id] = post.author, post.created_at, post.link
            else:
                self._reject_line(line_number, describe_id_conflict(post.id))
        if len(self._pending_posts) >= POSTS_PER_SHARD:
            self._flush_pending_posts()

    def _reject_line(self, line: int, error: str) -> None:
        self._counts["refused"] += 1
        cause, cause_count = _VARIABLE_TEXT.sub("", error), len(self._cause_counts)
        if is_new_cause := cause not in self._cause_counts and cause_count < _MAX_REPORTED_CAUSES:
            self._first_error_by_cause[cause] = LineError(line, error)
        if cause in self._first_error_by_cause:
            self._cause_counts[cause] += 1
        if is_new_cause or len(self._errors) < _MAX_REPORTED_ERRORS:
            self._errors.append(LineError(line, error))

    def _flush_pending_posts(self) -> None:
        if self._pending_posts:
            self._shards.append(write_shard(self._project, self._pending_posts))
            self._pending_posts = []

    def _record_change(self, change: Tombstone, stored: Tombstone | None) -> None:
        self._changes.append(change)
        self._tombstones[change.id] = merge_tombstone(self._tombstones.get(change.id, stored), change)

    def _compact_shard(self, ref: ShardRef) -> ShardRef | None:
        """Apply deletions, edits and new metadata to a shard. Return its new reference, or None if empty."""
        ids = read_frame(ref, "id")["id"].to_list()
        tombstones = list_tombstones(self._project, ids)
        if self._tombstones:
            tombstones |= {id: self._tombstones[id] for id in ids if id in self._tombstones}
        if not tombstones and self._metadata.keys().isdisjoint(ids):
            return ref
        posts = frame_to_posts(read_frame(ref))
        updated_posts = [
            updated_post
            for post in posts
            if (updated_post := self._update_post(post, tombstones.get(post.id)))
        ]
        if updated_posts == posts:
            return ref
        return write_shard(self._project, updated_posts) if updated_posts else None

    def _update_post(self, post: Post, tombstone: Tombstone | None) -> Post | None:
        text = tombstone.text if tombstone else post.text
        if text != post.text:
            self._counts["removed" if text is None else "changed"] += 1
            self._changes.append(Tombstone(post.id, text, compute_text_key(post.text)))
        if text is None:
            return None
        author, created_at, link = self._metadata.get(post.id, (None, None, None))
        return Post(post.id, text, post.author or author, post.created_at or created_at, post.link or link)
