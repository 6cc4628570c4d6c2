"""Sends one destination's deliveries sequentially. The registry schedules the retries."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from typing import Protocol

from rarebird.schemas.connections import Delivery, Destination, DestinationKind
from rarebird_relay import services
from rarebird_relay.destinations import apprise_process
from rarebird_relay.destinations.payload import encode_payload
from rarebird_relay.failures import ConnectionFailure, translate_exception
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.pacing import get_send_interval
from rarebird_runtime.settings import get_settings

log = logging.getLogger(__name__)

# Imported lazily, so that a relay loads only the protocol libraries that it needs.
_SENDER_MODULES = {DestinationKind.WEBHOOK: "webhook", DestinationKind.REDIS: "redis_stream"}
_SEND_TIMEOUT = 15
_POLL_INTERVAL_SECONDS = 0.4
# Due deliveries are fetched again after this long, since their stories may have been muted or deleted.
_MAX_STALE_SECONDS = 1


class Sender(Protocol):
    """The transport of one destination."""

    async def send(self, id: str, body: bytes) -> None:
        """Send `body` under the delivery id `id`, or raise `ConnectionFailure`."""

    async def aclose(self) -> None:
        """Close the connections."""


class DestinationWorker:
    """Delivers the outbox of `destination`. `confirm_lease` is awaited before each batch of sends.

    This relay's sources set `wakeup_event` when they raise alerts. Other ingests are detected by polling.
    """

    def __init__(self, destination: Destination, confirm_lease: Callable[[], Awaitable[None]]) -> None:
        self.spec, self.wakeup_event = destination.spec, asyncio.Event()
        self._destination, self._confirm_lease = destination, confirm_lease
        self._sender: Sender | None = None
        self._workbench_url = str(get_settings().workbench_url or "") or None

    async def run(self) -> None:
        """Poll for due deliveries and send them, until cancelled."""
        try:
            while True:
                self.wakeup_event.clear()
                due_deliveries = await services.call_with_retry(
                    connection_service.list_due_deliveries,
                    project=self._destination.project,
                    name=self.spec.name,
                )
                if not due_deliveries:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self.wakeup_event.wait(), _POLL_INTERVAL_SECONDS)
                    continue
                # They may belong to a new destination of the same name, and must not go to the old URL.
                await self._confirm_lease()
                stale_at = time.monotonic() + _MAX_STALE_SECONDS
                for delivery in due_deliveries:
                    await self._send_and_report(delivery)
                    # The registry merges the deliveries that become due meanwhile.
                    await asyncio.sleep(get_send_interval(self.spec))
                    if time.monotonic() > stale_at:
                        break
        finally:
            if self._sender:
                await self._sender.aclose()

    async def _send_and_report(self, delivery: Delivery) -> None:
        """Send `delivery` and report the result. A Retry-After delays all of the destination's sends."""
        if self.spec.kind != DestinationKind.APPRISE:
            await self._report_attempt(delivery, await self._try_send(delivery))
            return
        try:
            self._log_error(
                await apprise_process.run_process(self._destination, delivery, self._workbench_url)
            )
        except (ConnectionFailure, OSError) as error:
            await self._report_attempt(delivery, translate_exception(error))

    def _log_error(self, error: str | None) -> None:
        if error:
            log.warning("Destination %s of %s: %s", self.spec.name, self._destination.project, error)

    async def _report_attempt(self, delivery: Delivery, failure: ConnectionFailure | None) -> None:
        retry_after = failure.retry_after if failure else 0.0
        retry_note = f" It asked for a pause of {retry_after:.0f} s." if retry_after else ""
        error = f"{failure}{retry_note}" if failure else None
        self._log_error(error)
        is_permanent = failure is not None and failure.status_code == HTTPStatus.GONE
        await services.call_with_retry(
            connection_service.report_delivery,
            project=self._destination.project,
            name=self.spec.name,
            id=delivery.id,
            error=error,
            final=is_permanent,
            retry_after=retry_after,
        )
        await asyncio.sleep(retry_after)

    async def _try_send(self, delivery: Delivery) -> ConnectionFailure | None:
        try:
            if self._sender is None:
                module = import_module(f"{__package__}.{_SENDER_MODULES[self.spec.kind]}")
                self._sender = module.Sender(self.spec)
            async with asyncio.timeout(_SEND_TIMEOUT):
                await self._sender.send(
                    delivery.id, encode_payload(self._destination, delivery, self._workbench_url)
                )
        except TimeoutError:
            return ConnectionFailure(f"It did not answer within {_SEND_TIMEOUT} s.")
        except Exception as error:
            return translate_exception(error)
        return None
