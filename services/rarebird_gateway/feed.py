"""Streams alerts by cursor.

One task per project watches its last cursors, so an idle listener makes no registry call. An ingest through
this gateway wakes that task. Alerts from other gateways are found by polling.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from fastapi.sse import ServerSentEvent

from rarebird.errors import Forbidden, NotFound, Overloaded, RarebirdError, Unauthorized, Unavailable
from rarebird.schemas.alerts import Alert, AlertFilter, FeedPosition
from rarebird_gateway.thread_pools import feed_pool
from rarebird_runtime.clients.alerts import alert_service

MAX_LISTENERS = 500
PAGE_SIZE = 1000
_POLL_INTERVAL_SECONDS = 0.5
# An idle listener rechecks its key at this interval. It also does so before it sends anything.
_KEY_CHECK_INTERVAL_SECONDS = 3.0

is_draining = False


class _ProjectWatcher:
    """Polls the position of one project, and sets the events of its `listeners` when that changes."""

    def __init__(self, project: str, position: FeedPosition) -> None:
        self.project, self.position, self.is_closed = project, position, False
        self.listeners: set[asyncio.Event] = set()
        self.poll_event = asyncio.Event()
        self._page_requests: dict[bytes, asyncio.Task[list[Alert]]] = {}
        self.task = asyncio.create_task(self._poll_position())

    async def fetch_page(self, after: int, last_cursor: int, filter: AlertFilter) -> list[Alert]:
        """List the alerts above `after`. Concurrent calls with equal arguments share one registry call.

        Unless the page is full, it covers the cursors up to `last_cursor`.
        """
        if (key := msgspec.json.encode([after, last_cursor, filter])) not in self._page_requests:
            request = feed_pool.run(
                alert_service.list_alerts,
                project=self.project,
                project_uid=self.position.project_uid,
                after=after,
                limit=PAGE_SIZE,
                filter=filter,
            )
            self._page_requests[key] = asyncio.create_task(request)
            self._page_requests[key].add_done_callback(lambda _: self._page_requests.pop(key))
        return await asyncio.shield(self._page_requests[key])

    async def _poll_position(self) -> None:
        while not self.is_closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.poll_event.wait(), _POLL_INTERVAL_SECONDS)
            self.poll_event.clear()
            position = self.position
            try:
                position = await feed_pool.run(alert_service.get_feed_position, project=self.project)
            except RarebirdError as error:
                self.is_closed = not isinstance(error, Unavailable)
            self.is_closed |= is_draining or position.project_uid != self.position.project_uid
            if self.is_closed or position != self.position:
                self.position = self.position if self.is_closed else position
                for event in self.listeners:
                    event.set()


_watchers: dict[str, _ProjectWatcher] = {}
"""By project uid."""


def notify_followers() -> None:
    """Make every open feed check for new alerts immediately."""
    for watcher in _watchers.values():
        watcher.poll_event.set()


def check_capacity() -> None:
    """Raise `Overloaded` if this gateway has `MAX_LISTENERS` open feeds."""
    if sum(len(watcher.listeners) for watcher in _watchers.values()) >= MAX_LISTENERS:
        raise Overloaded(
            f"This gateway already serves {MAX_LISTENERS} alert feeds. Close one, or add a gateway."
        )


def get_last_cursor(position: FeedPosition, filter: AlertFilter) -> int:
    """Return the last cursor of the sequence that `filter` selects."""
    return position.near_miss_cursor if filter.near_misses else position.alert_cursor


@contextmanager
def _add_listener(project: str, position: FeedPosition) -> Iterator[tuple[_ProjectWatcher, asyncio.Event]]:
    check_capacity()
    if (watcher := _watchers.get(position.project_uid)) is None:
        watcher = _watchers[position.project_uid] = _ProjectWatcher(project, position)
    watcher.listeners.add(wakeup_event := asyncio.Event())
    try:
        yield watcher, wakeup_event
    finally:
        watcher.listeners.remove(wakeup_event)
        if not watcher.listeners:
            _watchers.pop(position.project_uid).task.cancel()


async def stream_alert_events(
    project: str,
    position: FeedPosition,
    filter: AlertFilter,
    after: int,
    check_key: Callable[[], Awaitable[object]],
) -> AsyncIterator[ServerSentEvent]:
    """Yield each matching alert past the cursor `after` as a server-sent event.

    `position` is the project's current one. The stream retries during a registry outage. It ends when the
    gateway drains, the project is removed or `check_key` rejects the key.
    """
    # The status code has been sent. The client receives the error when it reconnects.
    with (
        suppress(NotFound, Forbidden, Unauthorized, Overloaded),
        _add_listener(project, position) as (watcher, wakeup_event),
    ):
        while not (is_draining or watcher.is_closed):
            wakeup_event.clear()
            await check_key()
            timeout = _KEY_CHECK_INTERVAL_SECONDS
            if after < (last_cursor := get_last_cursor(watcher.position, filter)):
                try:
                    alerts = await watcher.fetch_page(after, last_cursor, filter)
                except Unavailable:
                    timeout = _POLL_INTERVAL_SECONDS
                else:
                    for alert in alerts:
                        after, data = alert.cursor, msgspec.json.encode(alert).decode()
                        yield ServerSentEvent(raw_data=data, event="alert", id=str(after))
                    after = after if len(alerts) == PAGE_SIZE else max(after, last_cursor)
                    continue
            with suppress(TimeoutError):
                await asyncio.wait_for(wakeup_event.wait(), timeout)
