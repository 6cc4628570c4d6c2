"""X's filtered stream. It has no cursor, so the stored one is the Unix time at which data last arrived.

The retry delays are those of docs.x.com/x-api/fundamentals/handling-disconnections.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import NoReturn
from urllib.parse import urlsplit

import msgspec

from rarebird.posts.post import MAX_LINE_BYTES
from rarebird_relay import http_client
from rarebird_relay.failures import ConnectionFailure
from rarebird_relay.sources.reader import Reader, compute_backoff, format_timestamp

# In seconds. Heartbeats arrive every 20 s, and one may be late.
_READ_TIMEOUT = 30
_MAX_BACKPRESSURE_SECONDS = 5
_MAX_BACKFILL_MINUTES = 5
# Without these, a post has no author or creation time, and long posts and retweets are truncated.
_DEFAULT_QUERY_PARAMS = {
    "tweet.fields": "author_id,created_at,note_tweet,referenced_tweets",
    "expansions": "author_id,referenced_tweets.id,referenced_tweets.id.author_id",
}


class _Error(msgspec.Struct):
    title: str = "an error"


class _Line(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw()
    errors: list[_Error] = []
    title: str | None = None


_LINE_DECODER = msgspec.json.Decoder(_Line)


def _parse_error_title(line: bytes) -> str | None:
    """Return the title of an error line. Errors next to `data` concern an expansion, and are ignored."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        if not (message := _LINE_DECODER.decode(line)).data:
            return message.errors[0].title if message.errors else message.title
    return None


class XReader(Reader):
    """Reads X's filtered stream over HTTP."""

    async def read_connection(self, on_connect: Callable[[], None]) -> NoReturn:
        """Read the stream, and report as a gap any downtime that backfill does not cover."""
        last_seen_at = int(self.cursor) if self.cursor and self.cursor.isdecimal() else None
        backfill_minutes = self._compute_backfill_minutes(last_seen_at)
        # The compliance streams have no posts, and reject these parameters.
        is_compliance = "/compliance/" in urlsplit(self.spec.url).path
        url = self.build_url(
            {} if is_compliance else _DEFAULT_QUERY_PARAMS, backfill_minutes=backfill_minutes or None
        )
        headers = {"Authorization": f"Bearer {self.spec.secret}"}
        try:
            async with (
                http_client.create_client() as client,
                asyncio.timeout(_READ_TIMEOUT) as connect_timeout,
                http_client.open_stream(client, "GET", url, headers=headers) as response,
            ):
                connect_timeout.reschedule(None)
                on_connect()
                if last_seen_at and (backfill_start := time.time() - 60 * backfill_minutes) > last_seen_at:
                    time_range = (
                        f"from {format_timestamp(last_seen_at)} to {format_timestamp(backfill_start)}"
                    )
                    await self.report_gap(f"X does not replay, so posts {time_range} were missed.")
                self._cursor_frozen_until = 0.0
                await self._put_line(b"")
                await self._read_lines(response.aiter_bytes())
        except TimeoutError:
            raise ConnectionFailure(f"X sent nothing, not even a heartbeat, for {_READ_TIMEOUT} s.") from None
        except ConnectionFailure as failure:
            if failure.status_code != HTTPStatus.CONFLICT:
                raise
            raise ConnectionFailure(
                "The filtered stream has no rules (409). Add one at X: POST /2/tweets/search/stream/rules.",
                failure.status_code,
            ) from None

    def _compute_backfill_minutes(self, last_seen_at: int | None) -> int:
        """Return the backfill to request. Only some plans allow it, so the URL's value is the maximum."""
        allowed_minutes = self.query_params.get("backfill_minutes", [""])[0]
        if last_seen_at is None or not allowed_minutes.isdecimal():
            return 0
        required_minutes = max(math.ceil((time.time() - last_seen_at + _READ_TIMEOUT) / 60), 1)
        return min(required_minutes, int(allowed_minutes), _MAX_BACKFILL_MINUTES)

    async def _put_line(self, line: bytes) -> None:
        """Buffer `line`, and advance the cursor unless backpressure recently blocked the reader.

        After blocking, the data in the socket is stale, and X may have disconnected long before.
        """
        clock = asyncio.get_running_loop().time
        if (started_at := clock()) >= self._cursor_frozen_until:
            self.cursor = str(int(time.time()))
        await self.buffer.put(line, self.cursor)
        if clock() - started_at > _MAX_BACKPRESSURE_SECONDS:
            self._cursor_frozen_until = clock() + _READ_TIMEOUT

    async def _read_lines(self, chunks: AsyncIterator[bytes]) -> NoReturn:
        """Split `chunks` into lines. A line that a disconnection truncates is part of the gap."""
        partial_line, error = bytearray(), None
        while True:
            async with asyncio.timeout(_READ_TIMEOUT):
                chunk = await anext(chunks, None)
            if chunk is None:
                raise ConnectionFailure(f"X closed the stream{f' with {error[:80]}' if error else ''}.")
            *line_ends, tail = chunk.split(b"\n")
            for line_end in line_ends:
                line, partial_line = bytes(partial_line + line_end), bytearray()
                if error_title := _parse_error_title(line):
                    error = error_title
                else:
                    await self._put_line(line)
            if len(partial_line) <= MAX_LINE_BYTES:
                partial_line += tail

    def get_retry_delay(self, failure: ConnectionFailure, attempt: int) -> float:
        """Back off linearly after a network error, and exponentially after an HTTP error."""
        if failure.status_code is None:
            return min(0.25 * attempt, 16)
        # X's rate limits reset every 15 minutes.
        return (
            compute_backoff(60, attempt, 15 * 60)
            if failure.status_code == 429
            else compute_backoff(5, attempt, 320)
        )
