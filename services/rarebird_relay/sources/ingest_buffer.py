"""The bounded buffer between a source and the gateway. A line is retained until it is committed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from rarebird.errors import RarebirdError, Unavailable
from rarebird.posts.post import MAX_LINE_BYTES

CommitFunction = Callable[[bytes, str | None, bool], Awaitable[None]]

# Even with one more line of maximum length, a request stays under the gateway's 16 MiB limit.
MAX_BUFFER_BYTES = 2 * 2**20
# Limits a steady stream to 50 transactions per second, instead of one per post.
_MIN_COMMIT_INTERVAL_SECONDS = 0.02
_UNAVAILABLE_RETRY_DELAY_SECONDS = 0.25
_ERROR_RETRY_DELAY_SECONDS = 1.0


class IngestBuffer:
    """Batches lines for `commit(lines, cursor, notify)`. `last_error` is set while commits are failing."""

    def __init__(self, commit: CommitFunction) -> None:
        self.last_error: str | None = None
        self._commit = commit
        self._lines, self._history_lines = bytearray(), bytearray()
        self._cursor: str | None = None
        self._has_lines = asyncio.Event()
        self._has_capacity = asyncio.Event()
        self._is_committed = asyncio.Event()
        self._is_committed.set()

    async def put(self, line: bytes, cursor: str | None, notify: bool = True) -> None:
        """Append `line`, blocking while the buffer is full. An empty line only advances the cursor."""
        while len(self._lines) + len(self._history_lines) >= MAX_BUFFER_BYTES:
            self._has_capacity.clear()
            await self._has_capacity.wait()
        # An oversized line is truncated to one byte over the limit, so the gateway rejects and reports it.
        lines = self._lines if notify else self._history_lines
        lines += line[: MAX_LINE_BYTES + 1].replace(b"\n", b" ") + b"\n"
        self._cursor = cursor or self._cursor
        self._is_committed.clear()
        self._has_lines.set()

    async def wait_until_committed(self) -> None:
        """Wait until every appended line is committed."""
        await self._is_committed.wait()

    async def run(self) -> NoReturn:
        """Commit forever. A request has the lines that arrived during the last, so none waits for a batch."""
        clock = asyncio.get_running_loop().time
        while True:
            await self._has_lines.wait()
            lines, history_lines, cursor = bytes(self._lines), bytes(self._history_lines), self._cursor
            started_at = clock()
            self._lines.clear()
            self._history_lines.clear()
            self._has_lines.clear()
            self._has_capacity.set()
            # Only the last request advances the cursor.
            if history_lines:
                await self._commit_with_retry(history_lines, None if lines else cursor, notify=False)
            if lines:
                await self._commit_with_retry(lines, cursor, notify=True)
            if not self._has_lines.is_set():
                self._is_committed.set()
            await asyncio.sleep(started_at + _MIN_COMMIT_INTERVAL_SECONDS - clock())

    async def _commit_with_retry(self, lines: bytes, cursor: str | None, notify: bool) -> None:
        def record_error_and_get_delay(state: RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            self.last_error = f"Its posts are waiting. {error}"
            return (
                _UNAVAILABLE_RETRY_DELAY_SECONDS
                if isinstance(error, Unavailable)
                else _ERROR_RETRY_DELAY_SECONDS
            )

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RarebirdError), wait=record_error_and_get_delay
        )
        await retrying(self._commit, lines, cursor, notify)
        self.last_error = None
