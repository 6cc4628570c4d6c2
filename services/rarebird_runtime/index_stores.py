"""The services' `IndexStore`s: in memory for a small corpus, and in memory-mapped artifacts otherwise."""

import logging
import mmap
from collections.abc import Callable, Sequence
from typing import Any

from rarebird import archive
from rarebird.errors import CorruptArtifact
from rarebird.posts.index_store import IndexStore
from rarebird.schemas.projects import ShardRef
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.mapped_files import decode_value, encode_value, record_use

log = logging.getLogger(__name__)

MIN_STORED_POSTS = 10_000
"""A smaller corpus is indexed in about a second, so each process does that in memory."""
# Increment this when a stored value's fields or meaning change without a new package version.
_FORMAT_VERSION = 1
_MAX_VALUES = 10_000


def get_shard_index_prefix(shard_key: str) -> str:
    """Return the key prefix of what is derived from one shard."""
    return shard_key.replace("/shards/", "/indexes/")


def get_corpus_index_prefix(project_prefix: str, shard_keys: Sequence[str]) -> str:
    """Return the key prefix of what is derived from all the shards of a corpus."""
    return f"{project_prefix}/indexes/corpus-{archive.compute_digest(shard_keys)}"


def count_posts(shards: Sequence[ShardRef]) -> int:
    """Return the number of posts in `shards`."""
    return sum(ref.posts for ref in shards)


class MemoryStore(IndexStore):
    """Keeps values in memory. Concurrent requests for a value share one build."""

    def __init__(self) -> None:
        self._values = LRUCache[Any](_MAX_VALUES)

    def get[T](self, name: str, value_type: type[T], build: Callable[[], T], version: str = "") -> T:
        """See `IndexStore.get`."""
        value: T = self._values.get(name, build, version)
        return value


class MappedStore(IndexStore):
    """Keeps each value at the artifact key `prefix`/NAME, written by the first process that needs it.

    A value that is absent, damaged, or of another version or `code_version`, is built and written again. A
    process that has mapped the previous file is unaffected.
    """

    def __init__(self, prefix: str, code_version: str) -> None:
        self._prefix, self._code_version = prefix, code_version
        self._values = LRUCache[tuple[Any, mmap.mmap | None]](_MAX_VALUES)

    def get[T](self, name: str, value_type: type[T], build: Callable[[], T], version: str = "") -> T:
        """See `IndexStore.get`."""

        def load() -> tuple[T, mmap.mmap | None]:
            key, full_version = f"{self._prefix}/{name}", f"{_FORMAT_VERSION} {self._code_version} {version}"
            if mapped := _map_value(key, value_type, full_version):
                return mapped
            built_value = build()
            try:
                get_artifact_store().write(key, encode_value(built_value, full_version), is_durable=False)
            except OSError as error:
                log.warning("Artifact %s cannot be written, and is kept in memory: %s", key, error.strerror)
                return built_value, None
            # Another process may have replaced it already.
            return _map_value(key, value_type, full_version) or (built_value, None)

        value: T
        value, mapping = self._values.get(name, load, version)
        if mapping is not None:
            record_use(mapping)
        return value


def _map_value[T](key: str, value_type: type[T], version: str) -> tuple[T, mmap.mmap] | None:
    if (mapping := get_artifact_store().map_into_memory(key)) is None:
        return None
    try:
        value = decode_value(mapping, value_type, version)
    except CorruptArtifact:
        log.warning("Artifact %s fails its checksum and is rebuilt", key)
        return None
    return None if value is None else (value, mapping)
