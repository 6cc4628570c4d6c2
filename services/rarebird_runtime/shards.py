"""Corpus shards and the spans of patterns on them, in the artifact store."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from rarebird import archive
from rarebird.arrays import Ints
from rarebird.posts.corpus import Shard
from rarebird.posts.index_store import IndexStore
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.rules.matcher import Matcher, Spans
from rarebird.rules.search import SearchBuffer, TextSearch
from rarebird.schemas.projects import ShardRef
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.index_stores import MIN_STORED_POSTS, MappedStore, MemoryStore, get_shard_index_prefix

if TYPE_CHECKING:
    import polars

_COLUMNS = Post.__struct_fields__
_PARQUET_MEMBER = "posts.parquet"
# Rename this column when `normalise` or `compute_dedup_key` changes, so that stale keys are recomputed.
_DEDUP_KEY_COLUMN = "dedup_key_2"
# Above this pattern count, one combined scan is faster than a scan per pattern.
_MAX_SEPARATE_SCANS = 3
MAX_RETAINED_POSTS = 200_000
"""A larger corpus keeps no texts in memory between sheet edits."""


def get_project_prefix(project: str) -> str:
    """Return the key prefix of all the project's artifacts."""
    return f"projects/{archive.compute_digest(project)[:16]}"


@cache
def get_code_version() -> str:
    """Return the package version. Keys of recomputable artifacts include it, so an upgrade reuses none."""
    return version("rarebird")


def write_shard(project: str, posts: Sequence[Post]) -> ShardRef:
    """Store `posts` and their dedup keys as a content-addressed Parquet shard."""
    import polars

    columns = {
        name: polars.Series([getattr(post, name) for post in posts], dtype=polars.String) for name in _COLUMNS
    }
    frame = polars.DataFrame({**columns, _DEDUP_KEY_COLUMN: Shard.from_posts(posts).dedup_keys})
    frame.write_parquet(parquet := io.BytesIO())
    packed = archive.pack({_PARQUET_MEMBER: parquet.getvalue()})
    key = get_artifact_store().write_content_addressed(f"{get_project_prefix(project)}/shards", packed)
    return ShardRef(key, len(posts))


def read_frame(ref: ShardRef, *columns: str) -> polars.DataFrame:
    """Read `columns` of a shard, or all columns if none is specified."""
    import polars

    return polars.read_parquet(
        get_artifact_store().decode(ref.key, archive.unpack)[_PARQUET_MEMBER], columns=list(columns) or None
    )


def frame_to_posts(frame: polars.DataFrame) -> list[Post]:
    """Convert a shard's frame, which must have every field of `Post` as a column."""
    return list(map(Post, *(frame[name].to_list() for name in _COLUMNS), strict=True))


def get_dedup_keys(frame: polars.DataFrame) -> Ints:
    """Return the dedup key of each post of a shard's frame, recomputing them if the stored ones are stale."""
    if _DEDUP_KEY_COLUMN in frame:
        return frame[_DEDUP_KEY_COLUMN].to_numpy()
    return Shard.from_posts(frame_to_posts(frame)).dedup_keys


@dataclass(frozen=True)
class _Columns:
    posts: Sequence[Post]
    texts: Sequence[str]
    dedup_keys: Ints


def create_index_store(prefix: str, corpus_post_count: int) -> IndexStore:
    """Return a store at the key `prefix`, or in memory if the corpus is small."""
    return MappedStore(prefix, get_code_version()) if corpus_post_count >= MIN_STORED_POSTS else MemoryStore()


def load_shard(ref: ShardRef, corpus_post_count: int) -> Shard:
    """Return a shard of a corpus with `corpus_post_count` posts, as a view of its stored columns."""

    def read_columns() -> _Columns:
        posts = frame_to_posts(frame := read_frame(ref))
        return _Columns(posts, [normalise(post.text) for post in posts], get_dedup_keys(frame))

    store = create_index_store(get_shard_index_prefix(ref.key), corpus_post_count)
    columns = store.get("columns", _Columns, read_columns)
    retains_candidates = corpus_post_count <= MAX_RETAINED_POSTS
    return Shard(columns.posts, columns.texts, columns.dedup_keys, store, retains_candidates)


@dataclass(frozen=True)
class _StoredSpans:
    patterns: list[str]
    spans: Spans


class ShardSpans:
    """The match spans of patterns in one shard, cached in the artifact store.

    Each pattern is scanned once per shard, by the first service that needs it.
    """

    def __init__(self, ref: ShardRef, shard: Shard) -> None:
        self._key_prefix = f"{ref.key.replace('/shards/', '/spans/')}/{get_code_version()}"
        self._texts, self._store = shard.texts, shard.store
        self._spans_by_pattern: dict[str, Spans] = {}
        self._loaded_keys: set[str] = set()

    def get_search(self) -> TextSearch:
        """Return the search index of the shard's texts."""
        buffer = self._store.get("search", SearchBuffer, lambda: SearchBuffer.from_texts(self._texts))
        return TextSearch(self._texts, buffer)

    def find_spans(self, patterns: Sequence[str]) -> Spans:
        """Scan the shard for `patterns`, bypassing the cache. `Spans.pattern` indexes `patterns`."""
        if len(patterns) > _MAX_SEPARATE_SCANS:
            return Matcher(patterns).find_spans(list(self._texts))
        return _concatenate_spans(list(map(self.get_search().find_spans, patterns)))

    def get_spans(self, patterns: Sequence[str]) -> Spans:
        """Return the spans of `patterns`, scanning for uncached ones. `Spans.pattern` indexes `patterns`."""
        if self._find_missing_patterns(patterns):
            for key in set(get_artifact_store().list_keys(self._key_prefix)) - self._loaded_keys:
                if stored := get_artifact_store().load_or_discard(key, _StoredSpans):
                    self._cache_spans(key, stored)
        if missing_patterns := self._find_missing_patterns(patterns):
            stored, key = (
                _StoredSpans(missing_patterns, self.find_spans(missing_patterns)),
                f"{self._key_prefix}/{archive.compute_digest(missing_patterns)}",
            )
            self._cache_spans(get_artifact_store().compute_if_missing(key, lambda: stored), stored)
        return _concatenate_spans([self._spans_by_pattern[pattern] for pattern in patterns])

    def _find_missing_patterns(self, patterns: Sequence[str]) -> list[str]:
        return [pattern for pattern in patterns if pattern not in self._spans_by_pattern]

    def _cache_spans(self, key: str, stored: _StoredSpans) -> None:
        table = np.array(stored.spans, dtype=np.int32)[:, np.argsort(stored.spans.pattern, kind="stable")]
        parts = np.split(table, np.searchsorted(table[0], np.arange(1, len(stored.patterns))), axis=1)
        self._spans_by_pattern.update(zip(stored.patterns, (Spans(*part) for part in parts), strict=True))
        self._loaded_keys.add(key)


def _concatenate_spans(spans_by_pattern: Sequence[Spans]) -> Spans:
    """Concatenate the spans of single patterns, setting `Spans.pattern` to the index in the list."""
    columns = [
        np.concatenate([np.empty(0, dtype=np.int64), *(spans[column] for spans in spans_by_pattern)])
        for column in (1, 2, 3)
    ]
    return Spans(
        np.repeat(np.arange(len(spans_by_pattern)), [len(spans.text) for spans in spans_by_pattern]), *columns
    )
