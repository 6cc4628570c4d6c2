import threading
import weakref

import pytest

from rarebird.errors import ServiceDown, Unauthorized
from rarebird_gateway import ttl_cache
from tests.stack import wait_until


class Value:
    pass


def test_an_entry_that_is_unused_for_max_stale_seconds_is_evicted(monkeypatch):
    cache = ttl_cache.StaleIfErrorCache()

    def get_weak_reference(key, hours):
        monkeypatch.setattr(ttl_cache.time, "monotonic", lambda: 3600 * hours)
        return weakref.ref(cache.get(key, lambda cached: cached or Value()))

    idle_reference, busy_reference = get_weak_reference("idle", 0), get_weak_reference("busy", 0)
    get_weak_reference("busy", 0.9)
    assert idle_reference()
    get_weak_reference("busy", 1.1)
    assert busy_reference()
    assert not idle_reference()


class Loader:
    """Returns or raises `outcome`, and counts the calls from the thread that created it."""

    def __init__(self, outcome):
        self.outcome, self.foreground_call_count, self._thread = outcome, 0, threading.current_thread()

    def __call__(self, _):
        self.foreground_call_count += threading.current_thread() is self._thread
        if isinstance(outcome := self.outcome, Exception):
            raise outcome
        return outcome


@pytest.fixture
def failing_cache(monkeypatch):
    """A cache whose refresh of "key" has failed once, with its loader."""
    monkeypatch.setattr(ttl_cache, "TTL_SECONDS", 0)
    cache, load = ttl_cache.StaleIfErrorCache(), Loader("old")
    cache.get("key", load)
    load.outcome = ServiceDown()
    assert cache.get("key", load) == "old"
    yield cache, load
    load.outcome = "new"


def test_after_a_failed_refresh_no_request_waits_for_another(failing_cache):
    cache, load = failing_cache
    assert (cache.get("key", load), cache.get_if_fresh("key")) == ("old", "old")
    assert load.foreground_call_count == 2
    load.outcome = "new"
    wait_until(lambda: cache.get("key", load) == "new")


def test_a_key_that_was_revoked_during_an_outage_is_evicted_without_a_request(failing_cache):
    cache, load = failing_cache
    load.outcome = Unauthorized()
    wait_until(lambda: not cache.has_usable_value())
    with pytest.raises(Unauthorized):
        cache.get("key", load)


def test_expire_forces_a_refresh_at_the_end_of_an_outage(failing_cache):
    cache, load = failing_cache
    with cache._entries["key"].refresh_lock:  # No background attempt is in progress.
        load.outcome = "new"
        cache.expire()
    assert cache.get("key", load) == "new"


def test_a_stale_value_is_not_served_beyond_max_stale_seconds(failing_cache, monkeypatch):
    cache, load = failing_cache
    monkeypatch.setattr(ttl_cache, "MAX_STALE_SECONDS", 0)
    wait_until(lambda: cache.get_if_fresh("key") is None)
    with pytest.raises(ServiceDown):
        cache.get("key", load)
