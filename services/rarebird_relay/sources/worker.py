"""Keeps one source connected, and reports its health to the registry."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from rarebird.schemas.connections import Health, Source, SourceKind
from rarebird_relay.failures import translate_exception
from rarebird_relay.sources.handle_resolver import HandleResolver
from rarebird_relay.sources.ingest_buffer import IngestBuffer
from rarebird_relay.sources.reader import Reader
from rarebird_relay.stopping import cancel_tasks

log = logging.getLogger(__name__)

# Imported lazily, so that a relay loads only the protocol libraries that it needs.
_READER_CLASSES = {
    SourceKind.JETSTREAM: ("jetstream", "JetstreamReader"),
    SourceKind.X: ("x", "XReader"),
    SourceKind.REDIS: ("redis_stream", "RedisReader"),
}
# A shorter connection counts as a failed attempt, so that a server that disconnects at once gets backoff.
_MIN_STABLE_CONNECTION_SECONDS = 30
_HEALTH_CHECK_INTERVAL_SECONDS = 0.5
_CLOSE_TIMEOUT = 1
_DRAIN_TIMEOUT = 2


class SourceWorker:
    """Runs the reader of `source` and its `buffer`.

    `stored_source` is the registry's latest record of the source. `report_health` takes the keywords
    `health`, `detail` and `gap`. A Jetstream source has a `resolver`.
    """

    def __init__(
        self,
        source: Source,
        buffer: IngestBuffer,
        report_health: Callable[..., Awaitable[None]],
        resolver: HandleResolver | None = None,
    ) -> None:
        self.stored_source, self.spec = source, source.spec
        self._buffer, self._report_health, self._resolver = buffer, report_health, resolver
        self._reader: Reader | None = None
        self._clock = asyncio.get_running_loop().time
        self._connection_health = Health.STARTING, ""
        self._post_count = source.posts
        # A silent source stays silent across a restart.
        self._last_post_time = self._clock() - (
            self.spec.silence_seconds if source.health == Health.SILENT else 0
        )

    async def run(self) -> None:
        """Run until cancelled, then try to commit the buffer, since not every source can replay it."""
        commit_task = asyncio.create_task(self._buffer.run())
        other_tasks = [
            asyncio.create_task(self._read_with_retry()),
            asyncio.create_task(self._monitor_health()),
        ]
        if self._resolver:
            other_tasks.append(asyncio.create_task(self._resolver.run()))
        try:
            done, _ = await asyncio.wait([commit_task, *other_tasks], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            await cancel_tasks(other_tasks, retry_interval=_CLOSE_TIMEOUT)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._buffer.wait_until_committed(), _DRAIN_TIMEOUT)
            commit_task.cancel()

    async def _read_with_retry(self) -> NoReturn:
        module_name, class_name = _READER_CLASSES[self.spec.kind]
        reader: Reader = getattr(import_module(f"{__package__}.{module_name}"), class_name)(
            self.stored_source,
            self._buffer,
            self._report_gap,
            self._resolver.handle_by_did if self._resolver else {},
        )
        self._reader = reader
        if self._resolver:
            await self._resolver.wait_until_ready()
        # -1 until the first disconnection, which is retried without a delay.
        attempt = -1
        while True:
            started_at = self._clock()
            try:
                await reader.read_connection(self._mark_connected)
            except Exception as error:
                failure = translate_exception(error)
            was_open = self._connection_health[0] == Health.OK
            if was_open and (attempt < 0 or self._clock() - started_at >= _MIN_STABLE_CONNECTION_SECONDS):
                attempt, delay = 0, 0.0
            else:
                attempt = max(attempt, 0) + 1
                delay = max(reader.get_retry_delay(failure, attempt), failure.retry_after)
            detail = f"{failure} Trying again {f'after {delay:g} s' if delay else 'at once'}."
            self._connection_health = Health.REFUSED if failure.is_auth_failure else Health.FAILING, detail
            log.warning("Source %s of %s: %s", self.spec.name, self.stored_source.project, detail)
            await asyncio.sleep(delay)

    def _mark_connected(self) -> None:
        self._connection_health = Health.OK, ""

    async def _report_gap(self, gap: str) -> None:
        health, detail = self._get_health()
        await self._report_health(health=health, detail=detail, gap=gap)

    def _get_health(self) -> tuple[Health, str]:
        """Return the health and its detail. Only committed posts end a silence, not heartbeats."""
        if self.stored_source.posts != self._post_count:
            self._post_count, self._last_post_time = self.stored_source.posts, self._clock()
        if self._buffer.last_error:
            return Health.FAILING, self._buffer.last_error
        if self._connection_health[0] != Health.OK:
            return self._connection_health
        if self._reader and self._reader.silence_cause:
            return Health.SILENT, self._reader.silence_cause
        warning = self._resolver.warning if self._resolver else ""
        if self._clock() - self._last_post_time >= self.spec.silence_seconds:
            detail = f"It is connected, but has sent no post for over {self.spec.silence_seconds} s."
            return Health.SILENT, f"{detail} {warning}".strip()
        return Health.OK, warning

    async def _monitor_health(self) -> NoReturn:
        while True:
            health, detail = self._get_health()
            if health != Health.STARTING and (health, detail) != (
                self.stored_source.health,
                self.stored_source.detail,
            ):
                await self._report_health(health=health, detail=detail, gap=None)
            await asyncio.sleep(_HEALTH_CHECK_INTERVAL_SECONDS)
