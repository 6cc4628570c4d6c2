"""Keeps one worker running for each source and destination that this relay holds a lease on."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rarebird.errors import NotFound, RarebirdError, ServiceDown
from rarebird.schemas.connections import Destination, Health, Source, SourceKind
from rarebird_relay import services
from rarebird_relay.destinations.worker import DestinationWorker
from rarebird_relay.sources.collector import Collector
from rarebird_relay.sources.handle_resolver import HandleResolver
from rarebird_relay.sources.ingest_buffer import IngestBuffer
from rarebird_relay.sources.worker import SourceWorker
from rarebird_relay.stopping import cancel_tasks
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.schemas import Leases

log = logging.getLogger(__name__)

_RENEWAL_INTERVAL_SECONDS = 1.0
_RETRY_DELAY_SECONDS = 0.2
_RPC_TIMEOUT = 5
# Longer than a source needs to close its connection and commit its buffer.
_STOP_TIMEOUT = 5

WorkerKey = tuple[type, str, str]
Worker = SourceWorker | DestinationWorker


class Relay:
    """Renews leases under `name`, and starts and stops workers to match them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._is_stopping, self._wakeup_event = False, asyncio.Event()
        self._renewal_waiters: list[asyncio.Event] = []
        self._lease_deadline = 0.0
        self._workers: dict[WorkerKey, tuple[Worker, asyncio.Task[None]]] = {}

    def check_health(self) -> None:
        """Raise `ServiceDown` if the last successful renewal has expired."""
        if time.monotonic() > self._lease_deadline:
            raise ServiceDown("The relay cannot renew its leases.")

    def stop(self) -> None:
        """Signal `run` to return."""
        self._is_stopping = True
        self._wakeup_event.set()

    async def run(self) -> None:
        """Run until `stop`, then release the leases, so that another relay need not wait for expiry."""
        while not self._is_stopping:
            self._wakeup_event.clear()
            waiter_count = len(self._renewal_waiters)
            if is_renewed := await self._renew_leases():
                for _ in range(waiter_count):
                    self._renewal_waiters.pop(0).set()
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._wakeup_event.wait(),
                    _RENEWAL_INTERVAL_SECONDS if is_renewed else _RETRY_DELAY_SECONDS,
                )
        await self._stop_workers(list(self._workers))
        with suppress(RarebirdError):
            await self._request_leases(release=True)

    async def _confirm_lease(self) -> None:
        """Wait for a renewal that starts after this call.

        That renewal cancels the calling worker if its lease was lost or its spec changed.
        """
        self._renewal_waiters.append(renewal_event := asyncio.Event())
        self._wakeup_event.set()
        await renewal_event.wait()

    async def _request_leases(self, release: bool) -> Leases:
        return await asyncio.to_thread(
            connection_service.renew_leases, relay=self._name, release=release, timeout=_RPC_TIMEOUT
        )

    async def _renew_leases(self) -> bool:
        requested_at = time.monotonic()
        try:
            async with asyncio.timeout(self._lease_deadline - requested_at if self._workers else None):
                leases = await self._request_leases(release=False)
        except RarebirdError, TimeoutError:
            if self._workers and time.monotonic() + _RETRY_DELAY_SECONDS >= self._lease_deadline:
                log.warning("The leases expired, so all workers stop until the registry responds")
                await self._stop_workers(list(self._workers))
            return False
        self._lease_deadline = requested_at + leases.duration_seconds
        await self._reconcile_workers([*leases.sources, *leases.destinations])
        return True

    async def _reconcile_workers(self, leased: Collection[Source | Destination]) -> None:
        connections_by_key: dict[WorkerKey, Source | Destination] = {
            (type(connection), connection.project, connection.spec.name): connection for connection in leased
        }
        replaced_keys = {
            key
            for key, (worker, _) in self._workers.items()
            if key in connections_by_key and connections_by_key[key].spec != worker.spec
        }
        await self._stop_workers(
            [
                key
                for key, (_, task) in self._workers.items()
                if task.done() or key in replaced_keys or key not in connections_by_key
            ]
        )
        for key, connection in connections_by_key.items():
            if key not in self._workers:
                if key in replaced_keys and isinstance(connection, Source):
                    # The previous source of this name may have committed its cursor to the new row.
                    connection = replace(connection, cursor=None)
                worker = self._create_worker(connection)
                self._workers[key] = worker, asyncio.create_task(worker.run())
            elif isinstance(running_worker := self._workers[key][0], SourceWorker) and isinstance(
                connection, Source
            ):
                running_worker.stored_source = connection

    def _create_worker(self, connection: Source | Destination) -> Worker:
        if isinstance(connection, Destination):
            return DestinationWorker(connection, self._confirm_lease)
        project, name = connection.project, connection.spec.name

        async def report_health(health: Health, detail: str, gap: str | None) -> None:
            await services.call_with_retry(
                connection_service.report_source,
                project=project,
                name=name,
                health=health,
                detail=detail,
                gap=gap,
            )

        collector = Collector(lambda: worker.stored_source, partial(self._ingest_lines, project, name))
        is_jetstream = connection.spec.kind == SourceKind.JETSTREAM
        resolver = HandleResolver(project, connection.spec.resolver_url) if is_jetstream else None
        worker: SourceWorker = SourceWorker(
            connection, IngestBuffer(collector.commit_lines), report_health, resolver
        )
        return worker

    async def _ingest_lines(
        self, project: str, source: str, lines: bytes, cursor: str | None, notify: bool
    ) -> None:
        if await services.ingest_lines(project, source, lines, cursor, notify):
            for (_, worker_project, _), (worker, _) in self._workers.items():
                if worker_project == project and isinstance(worker, DestinationWorker):
                    worker.wakeup_event.set()

    async def _stop_workers(self, keys: Collection[WorkerKey]) -> None:
        tasks = [self._workers.pop(key)[1] for key in keys]
        for result in await cancel_tasks(tasks, retry_interval=_STOP_TIMEOUT):
            # A worker ends with NotFound when its connection is removed.
            if isinstance(result, Exception) and not isinstance(result, NotFound):
                log.error("A worker failed", exc_info=result)
