"""Relays against the registry's lease logic, with a mocked clock."""

import asyncio
import time
from dataclasses import replace

import pytest

from rarebird.errors import ServiceDown
from rarebird.schemas.connections import Health, SourceKind, SourceSpec
from rarebird_registry.connections import leases, specs
from rarebird_registry.database import Database
from rarebird_relay.leases import Relay
from rarebird_runtime.clients.connections import connection_service
from tests.feeds.servers import FakeJetstream


@pytest.fixture
def jetstream():
    with FakeJetstream() as server:
        yield server


@pytest.fixture
def call_handler(tmp_path, jetstream):
    database = Database(f"sqlite:///{tmp_path}/registry.db")
    database.migrate()

    def call_handler(handler, *args, **kwargs):
        with database.begin_transaction() as db:
            return handler(db, *args, **kwargs)

    call_handler(specs.add_source, "sales", SourceSpec("sky", SourceKind.JETSTREAM, jetstream.url, "hidden"))
    yield call_handler
    database.engine.dispose()


def test_lease_is_exclusive_until_it_expires_or_is_released(call_handler, monkeypatch):
    now = time.time() + 1
    monkeypatch.setattr(time, "time", lambda: now)

    def renew_and_list_secrets(relay, release=False):
        return [source.spec.secret for source in call_handler(leases.renew_leases, relay, release).sources]

    assert renew_and_list_secrets("a") == ["hidden"]
    assert renew_and_list_secrets("b") == []
    assert renew_and_list_secrets("a") == ["hidden"]
    now += specs.LEASE_SECONDS + 1
    assert renew_and_list_secrets("b") == ["hidden"]
    assert renew_and_list_secrets("a") == []
    assert renew_and_list_secrets("b", release=True) == []
    now += 0.001
    assert renew_and_list_secrets("a") == ["hidden"]


def test_source_with_expired_lease_is_failing(call_handler, monkeypatch):
    assert call_handler(specs.list_sources, "sales")[0].health == Health.STARTING
    future_time = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: future_time)
    [source] = call_handler(specs.list_sources, "sales")
    assert (source.health, source.spec.secret) == (Health.FAILING, None)


def test_relay_disconnects_during_registry_outage_and_reconnects_afterwards(
    call_handler, jetstream, monkeypatch
):
    is_reachable = True

    def renew_leases(timeout, **request):
        if not is_reachable:
            raise ServiceDown("The registry service is not running.")
        return replace(call_handler(leases.renew_leases, **request), duration_seconds=2)

    async def wait_until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)

    async def simulate_outage():
        nonlocal is_reachable
        relay_task = asyncio.create_task((relay := Relay("a")).run())
        await wait_until(lambda: jetstream.connection_count)
        is_reachable = False
        await wait_until(lambda: not jetstream.connection_count)
        is_reachable = True
        await wait_until(lambda: jetstream.connection_count)
        relay.stop()
        await relay_task
        await wait_until(lambda: not jetstream.connection_count)

    monkeypatch.setattr(connection_service, "renew_leases", renew_leases)
    monkeypatch.setattr(connection_service, "report_source", lambda **_: None)
    monkeypatch.setattr(connection_service, "list_handles", lambda **_: [])
    asyncio.run(simulate_outage())
    assert len(jetstream.queries) == 2
    assert call_handler(leases.renew_leases, "b", False).sources
