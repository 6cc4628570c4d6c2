"""Bluesky's Jetstream. The cursor is an event's `time_us` at the legacy /subscribe, and its `seq` in v2.

Both versions replay from the cursor's event, inclusive.
"""

from collections.abc import Callable
from typing import Annotated, Any, NoReturn
from urllib.parse import urlsplit

import msgspec
from websockets import InvalidStatus, Subprotocol, WebSocketException
from websockets.asyncio.client import connect

from rarebird.posts.formats.bluesky import POST_COLLECTION, is_history
from rarebird.posts.post import MAX_LINE_BYTES
from rarebird_relay.failures import ConnectionFailure, translate_http_status, translate_network_error
from rarebird_relay.sources.reader import Reader, format_timestamp

# A cursor at or above this value is a time in microseconds. v2 clamps an expired one to its oldest event.
_MIN_TIMESTAMP_CURSOR = 10**15
# The cursor's event may have been deleted, but the network is never idle for this long, so a larger jump is a
# gap.
_MAX_IDLE_MICROSECONDS = 5 * 10**6

_Position = Annotated[int, msgspec.Meta(ge=0, le=10**17)]


class _Payload(msgspec.Struct):
    seq: _Position | None = None
    name: str | None = None
    did: str | None = None


class _Frame(msgspec.Struct):
    time_us: _Position | None = None
    did: str | None = None
    payload: _Payload = msgspec.field(default_factory=_Payload)
    error: str | None = None


def _decode_frame(data: bytes) -> tuple[_Frame, dict[str, Any]]:
    """Return the frame's envelope and all of its fields. Both are empty if it is invalid."""
    try:
        return msgspec.convert(event := msgspec.json.decode(data), _Frame), event
    except ValueError, msgspec.DecodeError, RecursionError:
        return _Frame(), {}


class _NoRedirectConnect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Reject every redirect: only an admin chooses the hosts that the relay connects to."""
        return exc


class JetstreamReader(Reader):
    """Reads post events from a Jetstream WebSocket."""

    async def read_connection(self, on_connect: Callable[[], None]) -> NoReturn:
        """Read events. If the cursor has expired, report a gap and resume from the oldest event."""
        while True:
            try:
                await self._read_events(on_connect)
            except InvalidStatus as error:
                response = error.response
                if _decode_frame(bytes(response.body))[0].error != "CursorTooOld" or self.cursor == str(
                    _MIN_TIMESTAMP_CURSOR
                ):
                    raise translate_http_status(
                        response.status_code, next(iter(response.headers.get_all("Retry-After")), None)
                    ) from None
                await self.report_gap(
                    "Jetstream no longer holds the cursor, so posts up to its oldest were missed."
                )
                self.cursor = str(_MIN_TIMESTAMP_CURSOR)
            except (WebSocketException, OSError) as error:
                raise translate_network_error(error) from None

    def _open_websocket(self) -> _NoRedirectConnect:
        is_v2 = "/xrpc/" in urlsplit(self.spec.url).path
        default_params = (
            {"collections": POST_COLLECTION, "kinds": ["commit", "account"]}
            if is_v2
            else {"wantedCollections": POST_COLLECTION}
        )
        return _NoRedirectConnect(
            self.build_url(
                default_params,
                maxMessageSizeBytes=MAX_LINE_BYTES,
                cursor=self.cursor or self.query_params.get("cursor"),
            ),
            subprotocols=[Subprotocol("xrpc.v1.json")] if is_v2 else None,
            max_size=MAX_LINE_BYTES,
            close_timeout=1,
        )

    async def _read_events(self, on_connect: Callable[[], None]) -> NoReturn:
        async with self._open_websocket() as socket:
            on_connect()
            resume_position = int(self.cursor) if self.cursor and self.cursor.isdecimal() else None
            while True:
                frame, event = _decode_frame(data := await socket.recv(decode=False))
                if frame.error:
                    raise ConnectionFailure(f"Jetstream ended the stream with {frame.error[:80]}.")
                if frame.payload.name == "OutdatedCursor" and resume_position != _MIN_TIMESTAMP_CURSOR:
                    await self.report_gap(
                        "Jetstream moved the cursor up to its oldest event, so posts were missed."
                    )
                position = frame.payload.seq or frame.time_us
                if position and resume_position:
                    last_position, resume_position = resume_position, None
                    if position == last_position:
                        continue
                    if frame.time_us and position > last_position + _MAX_IDLE_MICROSECONDS:
                        start, end = format_timestamp(last_position / 1e6), format_timestamp(position / 1e6)
                        await self.report_gap(f"Jetstream no longer holds the posts from {start} to {end}.")
                self.cursor = str(position) if position else self.cursor
                if handle := self.handle_by_did.get(frame.did or frame.payload.did or ""):
                    data = msgspec.json.encode(event | {"handle": handle})
                await self.buffer.put(data, self.cursor, notify=not is_history(event))
