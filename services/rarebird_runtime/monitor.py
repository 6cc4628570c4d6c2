"""Each process's monitoring port: /metrics, /healthz (liveness) and /readyz (readiness)."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, disable_created_metrics, generate_latest

from rarebird.errors import NotReady, Unavailable
from rarebird_runtime import metrics

log = logging.getLogger(__name__)

# Services start concurrently, so a failed check is not logged until a dependency has had time to start.
_STARTUP_GRACE_SECONDS = 60
_EVENT_LOOP_TIMEOUT = 4


class Liveness:
    """Returns True when called, unless `event_loop` is set and does not run a callback in time.

    It checks no dependency, because a restart of this process would not repair one.
    """

    def __init__(self) -> None:
        self.event_loop: asyncio.AbstractEventLoop | None = None

    def __call__(self) -> bool:
        if self.event_loop is None or self.event_loop.is_closed():
            return True
        has_run = threading.Event()
        self.event_loop.call_soon_threadsafe(has_run.set)
        return has_run.wait(_EVENT_LOOP_TIMEOUT)


liveness = Liveness()


class Readiness:
    """Returns True when called, if `liveness` does, `check_health` is set and passes, and it is not draining.

    Only state changes are logged. Starting and draining are not logged as failures.
    """

    def __init__(self) -> None:
        self.check_health: Callable[[], object] | None = None
        self.is_draining = False
        self._last_error_name: str | None = None
        self._grace_deadline = time.monotonic() + _STARTUP_GRACE_SECONDS

    def __call__(self) -> bool:
        if self.check_health is None or self.is_draining or not liveness():
            return False
        try:
            self.check_health()
        except NotReady:
            return False
        except Exception as error:
            if time.monotonic() > self._grace_deadline and self._last_error_name != type(error).__name__:
                self._last_error_name = type(error).__name__
                log.warning("Unhealthy: %s", self._last_error_name)
            return False
        if self._last_error_name:
            log.info("Healthy again")
        self._last_error_name, self._grace_deadline = None, 0.0
        return True


readiness = Readiness()


class _MonitorHandler(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        match self.path:
            case "/metrics":
                status, body = 200, generate_latest()
            case "/healthz":
                status, body = (200, b"ok") if liveness() else (503, b"the event loop is blocked")
            case "/readyz":
                status, body = (200, b"ok") if readiness() else (503, b"not ready")
            case _:
                status, body = 404, b"See /metrics, /healthz and /readyz."
        # A probe that has timed out has closed its connection.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        """Disable the access log, since probes arrive every few seconds."""


class _MonitorServer(ThreadingHTTPServer):
    def handle_error(self, *_: object, **__: object) -> None:
        log.warning("A request to the monitoring port failed", exc_info=True)


def start_monitor_server(address: str) -> None:
    """Serve the endpoints on `address` (HOST:PORT) in a thread. Raise `Unavailable` if binding fails."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics.READY.set_function(readiness)
    host, _, port = address.rpartition(":")
    try:
        server = _MonitorServer((host, int(port)), _MonitorHandler)
    except OSError, ValueError:
        raise Unavailable(f"Metrics cannot be served on {address}. Check RAREBIRD_MONITOR_LISTEN.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
