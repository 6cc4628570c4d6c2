"""A TTL cache of registry responses, which keeps scoring fast and available during a registry outage."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from rarebird.errors import RarebirdError, Unavailable

TTL_SECONDS = 1.0
MAX_STALE_SECONDS = 3600.0
REFRESH_TIMEOUT = 3.0
_RETRY_DELAY_SECONDS = 0.25


@dataclass
class _Entry[T]:
    value: T
    loaded_at: float
    checked_at: float
    refresh_lock: threading.Lock = field(default_factory=threading.Lock)
    is_retrying: bool = False
    """Whether a refresh has failed, and a background thread is repeating it."""


class StaleIfErrorCache[T]:
    """Refreshes a value after `TTL_SECONDS`, and serves it stale while the refresh raises `Unavailable`.

    A failed refresh is repeated in the background, so only the first request waits for a hung registry.
    A stale value is served for up to `MAX_STALE_SECONDS`. An entry that is unused for that long is evicted.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[T]] = {}
        self._expired_at = self._evicted_at = -math.inf

    def expire(self) -> None:
        """Mark all entries stale, so that this gateway's next request sees a change made through it."""
        self._expired_at = time.monotonic()

    def has_usable_value(self) -> bool:
        """Return whether any value can be served without a successful refresh."""
        oldest_usable = time.monotonic() - MAX_STALE_SECONDS
        return any(entry.loaded_at > oldest_usable for entry in self._entries.copy().values())

    def get_if_fresh(self, key: Hashable) -> T | None:
        """Return the value of `key` if it needs no refresh, or else None. This never blocks."""
        if (entry := self._entries.get(key)) is None or entry.checked_at <= self._expired_at:
            return None
        return entry.value if entry.is_retrying or time.monotonic() - entry.checked_at < TTL_SECONDS else None

    def get(self, key: Hashable, load: Callable[[T | None], T]) -> T:
        """Return the value of `key`, calling `load` with the cached value or None unless it is fresh.

        While one thread refreshes an entry, the others return its stale value, or wait if `expire` was
        called. A `RarebirdError` other than `Unavailable` evicts the entry and propagates.
        """
        if (value := self.get_if_fresh(key)) is not None:
            return value
        self._evict_unused(requested_at := time.monotonic())
        if (entry := self._entries.get(key)) is None:
            self._entries[key] = entry = _Entry(load(None), requested_at, requested_at)
        elif entry.refresh_lock.acquire(blocking=entry.checked_at <= self._expired_at):
            try:
                is_current = entry.checked_at >= requested_at or self._refresh_entry(key, entry, load)
                if not (is_current or entry.is_retrying):
                    threading.Thread(target=self._retry_refresh, args=(key, entry, load), daemon=True).start()
                    entry.is_retrying = True
            finally:
                entry.refresh_lock.release()
        return entry.value

    def _refresh_entry(self, key: Hashable, entry: _Entry[T], load: Callable[[T | None], T]) -> bool:
        """Return whether `load` succeeded. The caller holds `entry.refresh_lock`."""
        started_at = time.monotonic()
        try:
            entry.value, entry.loaded_at, entry.checked_at = load(entry.value), started_at, started_at
        except Unavailable:
            if started_at - entry.loaded_at > MAX_STALE_SECONDS:
                raise
            entry.checked_at = time.monotonic()
            return False
        except RarebirdError:
            self._entries.pop(key, None)
            raise
        return True

    def _retry_refresh(self, key: Hashable, entry: _Entry[T], load: Callable[[T | None], T]) -> None:
        """Refresh until that succeeds or raises. The next request for `key` raises the error again."""
        try:
            with suppress(RarebirdError):
                while True:
                    time.sleep(_RETRY_DELAY_SECONDS)
                    with entry.refresh_lock:
                        if self._refresh_entry(key, entry, load):
                            return
        finally:
            entry.is_retrying = False

    def _evict_unused(self, now: float) -> None:
        if now - self._evicted_at > TTL_SECONDS:
            self._evicted_at = now
            for key, entry in self._entries.copy().items():
                if now - entry.checked_at > MAX_STALE_SECONDS:
                    self._entries.pop(key, None)
