import asyncio
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from rarebird.client import transport, watchdog
from rarebird_runtime import hang_detection, monitor
from rarebird_runtime.hang_detection import HangDetector
from tests.stack import wait_until

TIMEOUT = 0.1
DEADLOCK_SCRIPT = "import threading; lock = threading.Lock(); lock.acquire(); lock.acquire()"
# One call of `match` holds the GIL indefinitely, and the main thread sleeps.
BUSY_SCRIPT = """
import re, threading
threading.Thread(target=re.match, args=("(a+)+b", "a" * 100)).start()
"""


@contextmanager
def run_script(script):
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_deadlocked_process_is_hung_unless_it_responds():
    with run_script(DEADLOCK_SCRIPT) as process:
        detector = HangDetector(process.pid, TIMEOUT)
        wait_until(lambda: detector.observe(is_responsive=False))
        assert not detector.observe(is_responsive=True)


def test_a_process_that_holds_the_gil_is_hung_only_once_it_is_suspended():
    with run_script(BUSY_SCRIPT) as process:
        detector, get_cpu_times = HangDetector(process.pid, TIMEOUT), psutil.Process(process.pid).cpu_times
        wait_until(lambda: detector.observe(is_responsive=False) or get_cpu_times().user > 5 * TIMEOUT)
        assert get_cpu_times().user > 5 * TIMEOUT
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: detector.observe(is_responsive=False))


def test_a_probe_that_spans_a_suspension_of_the_machine_is_not_a_hang(monkeypatch):
    with run_script(DEADLOCK_SCRIPT) as process:
        detector = HangDetector(process.pid, TIMEOUT)
        wait_until(lambda: detector.observe(is_responsive=False))
        detector.observe(is_responsive=True)
        resumed_at = time.monotonic() + 3600
        monkeypatch.setattr(hang_detection.time, "monotonic", lambda: resumed_at)
        assert not detector.observe(is_responsive=False)
        monkeypatch.undo()


def test_liveness_fails_while_the_event_loop_is_blocked(monkeypatch):
    monkeypatch.setattr(monitor, "_EVENT_LOOP_TIMEOUT", TIMEOUT)
    liveness, is_released = monitor.Liveness(), threading.Event()
    liveness.event_loop = loop = asyncio.new_event_loop()
    loop.call_soon(is_released.wait)
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    assert not liveness()
    is_released.set()
    wait_until(liveness)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_the_client_waits_for_a_slow_request_while_the_gateway_is_live(monkeypatch):
    monkeypatch.setattr(watchdog, "PROBE_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(transport, "_is_responsive", lambda *_: next(probe_results, True))
    # The failures are never consecutive enough.
    probe_results = iter(([False] * (watchdog.MAX_FAILED_PROBES - 1) + [True]) * 3)

    class SlowHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            wait_until(lambda: not probe_results.__length_hint__())
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"done")

    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        session = transport.Transport(f"http://127.0.0.1:{server.server_port}", "key")
        assert session.send_request("GET", "/slow", bytes) == b"done"
        session.close()
