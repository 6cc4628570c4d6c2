"""Fake Jetstream, handle, X and webhook servers on loopback. Each runs in background threads."""

import json
import queue
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets import ConnectionClosed
from websockets.sync.server import serve

POST_COLLECTION = "app.bsky.feed.post"
V2_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
START_TIME_US = 1_800_000_000 * 10**6


class BackgroundServer:
    """A context manager that runs `serve` in a daemon thread and shuts `server` down on exit."""

    def __enter__(self):
        self.shutdown_event = threading.Event()
        threading.Thread(target=self.serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown_event.set()
        self.server.shutdown()


class FakeJetstream(BackgroundServer):
    """A Jetstream server for the legacy or the v2 protocol.

    Sequence numbers start at 1, and events before `oldest_sequence` have expired. Each entry of
    `error_responses` is a (status, headers) pair that rejects one handshake.
    """

    def __init__(self, v2=False):
        self.v2, self.events, self.oldest_sequence = v2, [], 1
        self.queries, self.sent_count, self.connection_count = [], 0, 0
        self.error_responses, self.disconnect_queue = [], queue.Queue()
        self.server = serve(
            self._stream_events,
            "127.0.0.1",
            0,
            process_request=self._process_handshake,
            subprotocols=["xrpc.v1.json"] if v2 else None,
            compression=None,
            close_timeout=1,
        )
        self.serve = self.server.serve_forever
        self.url = f"ws://127.0.0.1:{self.server.socket.getsockname()[1]}{V2_PATH if v2 else '/subscribe'}"

    def add_event(
        self, key, text=None, operation="create", created_at=None, after_seconds=None, did="did:plc:sample"
    ):
        """Append a commit event, and return the post's id.

        Jetstream receives it `after_seconds` after the previous event, by default at `created_at` or at once.
        """
        commit = {"rev": "3aaa", "operation": operation, "collection": POST_COLLECTION, "rkey": key}
        if text is not None:
            commit["record"] = {"$type": POST_COLLECTION, "text": text, "createdAt": created_at}
        time_us = self._get_next_time(after_seconds or 0.001)
        if created_at and after_seconds is None:
            time_us = int(datetime.fromisoformat(created_at).timestamp()) * 10**6 + len(self.events)
        self.events.append((time_us, (did, "commit", commit)))
        return f"at://{did}/{POST_COLLECTION}/{key}"

    def add_account_event(self, did, status):
        """Append an event that makes the account `did` inactive with `status`."""
        account = {"active": False, "did": did, "status": status}
        self.events.append((self._get_next_time(0.001), (did, "account", account)))

    def _get_next_time(self, after_seconds):
        return (self.events[-1][0] if self.events else START_TIME_US) + int(after_seconds * 10**6)

    def get_cursor(self, sequence):
        """Return the cursor of an event: its `sequence` in v2, else its timestamp in microseconds."""
        return str(sequence if self.v2 else self.events[sequence - 1][0])

    def disconnect_client(self, error=None):
        """Close one connection, after sending an error frame if `error` is set."""
        self.disconnect_queue.put(error)

    def _build_frame(self, sequence):
        time_us, (did, kind, body) = self.events[sequence - 1]
        if not self.v2:
            return {"did": did, "time_us": time_us, "kind": kind, kind: body}
        timestamp = datetime.fromtimestamp(time_us / 10**6, UTC).isoformat()
        fields = body if kind == "commit" else {kind: body}
        return self._build_message(kind, seq=sequence, did=did, time=timestamp, **fields)

    def _build_message(self, message_type, **payload):
        return {"$type": "message", "payload": {"$type": f"{V2_PATH[6:]}#{message_type}", **payload}}

    def _process_handshake(self, socket, request):
        query = parse_qs(urlsplit(request.path).query)
        socket.cursor = cursor = int(query["cursor"][0]) if "cursor" in query else None
        socket.kinds = query.get("kinds", ["commit", "account"])
        socket.next_sequence = len(self.events) + 1
        self.queries.append(query)
        if self.error_responses:
            status, headers = self.error_responses.pop(0)
            response = socket.respond(status, "no")
            response.headers.update(headers)
            return response
        if self.v2 and cursor is not None and cursor < self.oldest_sequence:
            return socket.respond(
                400, json.dumps({"error": "CursorTooOld", "message": f"floor {self.oldest_sequence}"})
            )
        return None

    def _stream_events(self, socket):
        sequence = socket.next_sequence if socket.cursor is None else socket.cursor
        self.connection_count += 1
        with suppress(ConnectionClosed):
            if sequence >= 10**15:
                sequence = 1 + sum(time_us < sequence for time_us, _ in self.events)
                if self.v2 and sequence < self.oldest_sequence:
                    socket.send(json.dumps(self._build_message("info", name="OutdatedCursor")))
                sequence = max(sequence, self.oldest_sequence)
            while not self.shutdown_event.is_set() and socket.close_code is None:
                if not self.disconnect_queue.empty():
                    if error := self.disconnect_queue.get():
                        socket.send(json.dumps({"$type": "error", "error": error}))
                    break
                if sequence <= len(self.events):
                    if self.events[sequence - 1][1][1] in socket.kinds:
                        socket.send(json.dumps(self._build_frame(sequence)))
                    sequence, self.sent_count = sequence + 1, self.sent_count + 1
                else:
                    self.shutdown_event.wait(0.01)
        self.connection_count -= 1


class BackgroundHttpServer(BackgroundServer):
    """An HTTP server that passes every GET and POST request to the subclass's `handle_request`."""

    def __init__(self, path):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(handler):  # noqa: N805
                with suppress(OSError):
                    self.handle_request(handler)

            do_POST = do_GET  # noqa: N815

            def log_message(*_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}{path}"

    def serve(self):
        with self.server:
            self.server.serve_forever(0.02)


def send_headers(handler, status, headers):
    """Send the status line and `headers` of a response."""
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(name, str(value))
    handler.end_headers()


class FakeHandleResolver(BackgroundHttpServer):
    """Serves com.atproto.identity.resolveHandle from `did_by_handle`, and records the `handles` requested."""

    def __init__(self, did_by_handle):
        super().__init__("")
        self.did_by_handle, self.handles = did_by_handle, []

    def handle_request(self, handler):
        url = urlsplit(handler.path)
        self.handles += parse_qs(url.query)["handle"]
        did = url.path == "/xrpc/com.atproto.identity.resolveHandle" and self.did_by_handle.get(
            parse_qs(url.query)["handle"][0]
        )
        body = json.dumps({"did": did} if did else {"error": "InvalidRequest"}).encode()
        send_headers(handler, 200 if did else 400, {"Content-Length": len(body)})
        handler.wfile.write(body)


def is_peer_closed(socket):
    """Return whether `socket` is readable, which means EOF once the request has been read."""
    return bool(select.select([socket], [], [], 0)[0])


@dataclass
class ConnectionAttempt:
    """One request to `FakeXStream`. `is_concurrent` is true if another stream was open at `timestamp`."""

    timestamp: float
    query: dict
    socket: object
    is_concurrent: bool
    is_streaming: bool = False
    chunks: queue.Queue = field(default_factory=queue.Queue)


class FakeXStream(BackgroundHttpServer):
    """An X filtered-stream server. `clock` timestamps each entry of `attempts`.

    Each entry of `error_statuses` rejects one connection. Other connections stream if they send `TOKEN`.
    """

    TOKEN = "sample-token"

    def __init__(self, clock=time.monotonic):
        super().__init__("/2/tweets/search/stream")
        self.clock, self.attempts, self.error_statuses = clock, [], []

    def send_items(self, *items):
        """Queue `items` on the last connection: a dict as a JSON line, bytes unchanged, `None` as EOF."""
        for item in items:
            self.attempts[-1].chunks.put(
                json.dumps(item).encode() + b"\r\n" if isinstance(item, dict) else item
            )

    def handle_request(self, handler):
        is_concurrent = any(
            a.is_streaming and a.socket.fileno() >= 0 and not is_peer_closed(a.socket) for a in self.attempts
        )
        attempt = ConnectionAttempt(
            self.clock(), parse_qs(urlsplit(handler.path).query), handler.connection, is_concurrent
        )
        error_status = self.error_statuses.pop(0) if self.error_statuses else None
        self.attempts.append(attempt)
        handler.close_connection = True
        if error_status or handler.headers["Authorization"] != f"Bearer {self.TOKEN}":
            send_headers(handler, error_status or 401, {"Content-Length": 0})
            return
        attempt.is_streaming = True
        send_headers(handler, 200, {"Transfer-Encoding": "chunked"})
        while not self.shutdown_event.is_set() and not is_peer_closed(handler.connection):
            with suppress(queue.Empty):
                if (chunk := attempt.chunks.get(timeout=0.01)) is None:
                    handler.wfile.write(b"0\r\n\r\n")
                    break
                handler.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        attempt.is_streaming = False


def make_tweet(id, text):
    """Build a filtered-stream message of the X API v2."""
    return {
        "data": {"id": str(id), "text": text, "author_id": "7", "edit_history_tweet_ids": [str(id)]},
        "includes": {"users": [{"id": "7", "username": "wren_sample"}]},
        "matching_rules": [{"id": "1", "tag": ""}],
    }


@dataclass
class ReceivedRequest:
    """One request to `WebhookReceiver`. `timestamp` is from `time.monotonic`."""

    timestamp: float
    headers: dict
    body: bytes

    @property
    def payload(self):
        """The body, parsed as JSON."""
        return json.loads(self.body)


class WebhookReceiver(BackgroundHttpServer):
    """A webhook server that records `requests`, and replies with `responses` in order and then with 200.

    Each response is a (status, headers) pair, or a function that takes the request handler.
    """

    SECRET_PATH = "/services/hidden-part"

    def __init__(self, *responses):
        super().__init__(self.SECRET_PATH)
        self.responses, self.requests = list(responses), []

    def handle_request(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        self.requests.append(ReceivedRequest(time.monotonic(), dict(handler.headers), body))
        response = self.responses.pop(0) if self.responses else (200, {})
        if callable(response):
            handler.close_connection = True
            response(handler)
        else:
            # Echo the secret path, as real servers often do in error responses.
            status, headers = response
            send_headers(handler, status, {"Content-Length": len(handler.path), **headers})
            handler.wfile.write(handler.path.encode())

    def get_lead_alerts(self):
        """Map each delivery id to its stories' lead alerts, so that a retried delivery counts once."""
        return {
            request.headers["webhook-id"]: [story["lead"] for story in request.payload["data"]["stories"]]
            for request in list(self.requests)
        }
