"""An in-memory LRU cache for values that are slow to load."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress

from rarebird.errors import RarebirdError


class LRUCache[T]:
    """A versioned, thread-safe LRU cache. Concurrent misses on one key share a single load."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._lock = threading.Lock()
        self._entries: dict[Hashable, tuple[threading.Lock, dict[Hashable, T]]] = {}

    def get(self, key: Hashable, load: Callable[[], T], version: Hashable = None) -> T:
        """Return the value of `key`. Call `load` if it is absent or was cached with another `version`."""
        with self._lock:
            load_lock, value_by_version = self._entries[key] = self._entries.pop(key, (threading.Lock(), {}))
            if len(self._entries) > self._max_size:
                del self._entries[next(iter(self._entries))]
        with load_lock:
            if version not in value_by_version:
                value_by_version.clear()
                value_by_version[version] = load()
            return value_by_version[version]

    def invalidate(self, key: Hashable) -> None:
        """Remove `key`, if it is cached."""
        with self._lock:
            self._entries.pop(key, None)

    def values(self) -> list[T]:
        """Return the loaded values, without changing their eviction order."""
        with self._lock:
            return [
                value
                for _, value_by_version in self._entries.values()
                for value in value_by_version.copy().values()
            ]


def prefetch(load: Callable[[], object]) -> None:
    """Run `load` in a background thread to fill caches.

    A `RarebirdError` is suppressed: the call that later needs the value raises it again.
    """

    def load_ignoring_errors() -> None:
        with suppress(RarebirdError):
            load()

    threading.Thread(target=load_ignoring_errors, daemon=True).start()
