"""Aborts the requests to a gateway that has hung."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

PROBE_INTERVAL_SECONDS = 5.0
MAX_FAILED_PROBES = 6


class Watchdog:
    """Shuts down a client's sockets after `MAX_FAILED_PROBES` consecutive failures of `probe_gateway`.

    An import or a backup can take an hour, so a read timeout cannot detect a hang. Probes are counted rather
    than timed, so that suspending the machine fails at most one. They run only while a request is open.
    """

    def __init__(self, probe_gateway: Callable[[float], bool]) -> None:
        self.abort_count = 0
        self._probe_gateway = probe_gateway
        self._sockets = WeakSet[socket.socket]()
        self._lock = threading.Lock()
        self._open_request_count, self._response_count, self._is_running = 0, 0, False

    def track_socket(self, event_name: str, info: Mapping[str, Any]) -> None:
        """The callback of httpcore's `trace` extension. It records the socket of each new connection."""
        if event_name.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(info["return_value"].get_extra_info("socket"))

    @contextmanager
    def watch_request(self) -> Iterator[None]:
        """Count a request as open, and start the probing thread unless it is running."""
        with self._lock:
            self._open_request_count += 1
            if not self._is_running:
                threading.Thread(target=self._run_probes, daemon=True).start()
                self._is_running = True
        is_successful = False
        try:
            yield
            is_successful = True
        finally:
            with self._lock:
                self._open_request_count -= 1
                self._response_count += is_successful

    def _run_probes(self) -> None:
        failure_count, probed_at = 0, time.monotonic()
        while True:
            response_count = self._response_count
            time.sleep(max(0, probed_at + PROBE_INTERVAL_SECONDS - time.monotonic()))
            with self._lock:
                self._is_running = self._open_request_count > 0
                if not self._is_running:
                    return
            probed_at = time.monotonic()
            is_alive = self._response_count > response_count or self._probe_gateway(PROBE_INTERVAL_SECONDS)
            failure_count = 0 if is_alive else failure_count + 1
            if failure_count == MAX_FAILED_PROBES:
                self._abort_requests()
                failure_count = 0

    def _abort_requests(self) -> None:
        with self._lock:
            self.abort_count += 1
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
