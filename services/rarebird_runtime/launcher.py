"""The supervisor of `rarebird up`: restarts any service that exits or hangs, and leaves no orphans."""

import fcntl
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import psutil

from rarebird.client.home import (
    LocalStack,
    get_api_key_path,
    get_home_directory,
    get_lock_path,
    get_log_path,
    write_stack,
)
from rarebird.errors import Conflict, RarebirdError, Unavailable
from rarebird.schemas.access import ServiceStatus, Status
from rarebird_runtime.channels import HEALTH_TIMEOUT, is_healthy
from rarebird_runtime.hang_detection import HangDetector
from rarebird_runtime.process import SUPERVISED_VARIABLE, restrict_file_access
from rarebird_runtime.settings import get_public_settings

SERVICE_MODULES = {
    "registry": "rarebird_registry",
    "labeler": "rarebird_labeler",
    "selector": "rarebird_selector",
    "endmodel": "rarebird_endmodel",
    "gateway": "rarebird_gateway",
    "relay": "rarebird_relay",
    "workbench": "rarebird_workbench",
    "labeler-worker": "rarebird_labeler.worker",
    "endmodel-worker": "rarebird_endmodel.worker",
}
_INTERNAL_SERVICES = ("registry", "labeler", "selector", "endmodel")
_GRPC_SERVICES = (*_INTERNAL_SERVICES, "gateway")
_SECRET_VARIABLES = tuple(
    f"RAREBIRD_{name}"
    for name in ("SECRET", "ADMIN_KEY", "API_KEY", "DATABASE_URL", "BROKER_URL", "TEACHER_API_KEY")
)
_HOST = "127.0.0.1"
_START_TIMEOUT, _STOP_TIMEOUT = 180, 10
_MAX_BACKOFF_SECONDS, _MIN_STABLE_UPTIME_SECONDS = 30, 10
_MAX_LOG_BYTES = 20 * 2**20


class ProbeResult(NamedTuple):
    """A service is live but not healthy while it starts, or while a dependency is unavailable."""

    is_healthy: bool
    is_live: bool


@dataclass
class ServiceProcess:
    """One supervised child process. `restart_count` counts its restarts since it last ran stably."""

    name: str
    address: str
    monitor_address: str
    environment: dict[str, str]
    process: subprocess.Popen[bytes] | None = None
    hang_detector: HangDetector | None = None
    started_at: float = 0.0
    restart_count: int = 0

    @property
    def log_path(self) -> Path:
        """The file that receives the service's stdout and stderr."""
        return get_log_path(self.name)

    def rotate_log(self) -> None:
        """Copy and truncate an oversized log. A rename would not work: the service keeps the file open."""
        with suppress(OSError):
            if self.log_path.stat().st_size > _MAX_LOG_BYTES:
                with suppress(OSError):
                    shutil.copyfile(self.log_path, self.log_path.with_suffix(".old"))
                os.truncate(self.log_path, 0)

    def read_exit_reason(self) -> str:
        """Return the fatal error message that the service logged last, or else a pointer to its log."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(self.log_path.read_bytes().splitlines()[-1])
            if entry["level"] == "critical" and "error" not in entry and not self.is_running:
                return str(entry["message"])
        return f"See {self.log_path}."

    def start(self) -> None:
        """Spawn the service in a new session, with a stdin pipe that closes when the launcher exits."""
        with self.log_path.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", SERVICE_MODULES[self.name]],
                env=self.environment
                | {"RAREBIRD_LISTEN": self.address, "RAREBIRD_MONITOR_LISTEN": self.monitor_address},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.started_at = time.monotonic()
        if hang_seconds := get_public_settings().hang_seconds:
            self.hang_detector = HangDetector(self.process.pid, hang_seconds)

    @property
    def is_running(self) -> bool:
        """Whether the process has been started and has not exited."""
        return self.process is not None and self.process.poll() is None

    def restart_if_exited(self) -> None:
        """Restart the service if it has exited, with exponential backoff while it keeps exiting early."""
        uptime = time.monotonic() - self.started_at
        if self.is_running and uptime > _MIN_STABLE_UPTIME_SECONDS:
            self.restart_count = 0
        elif not self.is_running and uptime >= min(2**self.restart_count, _MAX_BACKOFF_SECONDS):
            self.restart_count, self.started_at = self.restart_count + 1, time.monotonic()
            self.start()
            print(f"Restarted {self.name}.", file=sys.stderr)

    def run_probes(self) -> ProbeResult:
        """Run the service's health check and, if that fails, its liveness probe."""
        if not self.is_running:
            return ProbeResult(False, False)
        if self.name == "workbench":
            return ProbeResult(is_live := _is_http_healthy(self.address), is_live)
        is_serving = is_healthy(self.address)
        return ProbeResult(is_serving, is_serving or _is_http_healthy(self.monitor_address))

    def kill_if_hung(self, is_live: bool) -> None:
        """Record the result of a liveness probe, and send SIGKILL if the service has hung."""
        if self.process and self.is_running and self.hang_detector and self.hang_detector.observe(is_live):
            self.process.kill()
            print(f"Killed {self.name}: it neither responded nor used the CPU.", file=sys.stderr)


def _is_http_healthy(address: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{address}/healthz", timeout=HEALTH_TIMEOUT
        ).close()
    except OSError, HTTPException:
        return False
    return True


def reserve_port(port: int = 0) -> socket.socket:
    """Return a socket bound to `port`, or to a free port for 0. Raise `Unavailable` if binding fails.

    While the socket is open, a server may bind the port explicitly, but Linux does not assign it as an
    ephemeral port.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        reservation.bind((_HOST, port))
    except OSError:
        reservation.close()
        raise Unavailable(
            f"Port {port} cannot be used. Choose another with --port, or --port 0 for free ones."
        ) from None
    return reservation


def _reserve_addresses(port: int, sockets: ExitStack) -> dict[str, str]:
    """Return addresses by name. HTTP gets `port`, the workbench `port + 1` and public gRPC `port + 2`."""
    requested_ports = dict.fromkeys(
        ["http", "workbench", *SERVICE_MODULES, *(f"{name}/monitor" for name in SERVICE_MODULES)], 0
    )
    if port:
        requested_ports |= {"http": port, "workbench": port + 1, "gateway": port + 2}
    reservations = {
        name: sockets.enter_context(reserve_port(requested_port))
        for name, requested_port in requested_ports.items()
    }
    addresses = {
        name: f"{_HOST}:{reservation.getsockname()[1]}" for name, reservation in reservations.items()
    }
    if sys.platform != "linux":
        sockets.close()
    return addresses


def _ensure_admin_key() -> str:
    if not get_api_key_path().exists() or not get_api_key_path().read_text().strip():
        get_api_key_path().touch(0o600)
        get_api_key_path().write_text(f"rb_{secrets.token_urlsafe(32)}\n")
    return get_api_key_path().read_text().strip()


def _build_processes(addresses: dict[str, str]) -> list[ServiceProcess]:
    environment = {
        "OPENBLAS_NUM_THREADS": "1",
        **os.environ,
        SUPERVISED_VARIABLE: "1",
        "RAREBIRD_HOME": str(get_home_directory()),
    }
    environment["RAREBIRD_URL"] = f"http://{addresses['http']}"
    environment.setdefault("RAREBIRD_WORKBENCH_URL", f"http://{addresses['workbench']}")
    public_environment = {name: value for name, value in environment.items() if name not in _SECRET_VARIABLES}
    environment |= {f"RAREBIRD_{name.upper()}": addresses[name] for name in _GRPC_SERVICES}
    environment |= {"RAREBIRD_HTTP_LISTEN": addresses["http"], "RAREBIRD_ADMIN_KEY": _ensure_admin_key()}
    environment["RAREBIRD_SECRET"] = environment.get("RAREBIRD_SECRET") or secrets.token_urlsafe(32)
    return [
        ServiceProcess(
            name,
            addresses[name],
            addresses[f"{name}/monitor"],
            public_environment if name == "workbench" else environment,
        )
        for name in SERVICE_MODULES
    ]


def _write_monitor_targets(children: list[ServiceProcess]) -> None:
    """Write monitors.json in the format of Prometheus's file-based service discovery."""
    targets = [{"targets": [child.monitor_address], "labels": {"service": child.name}} for child in children]
    (get_home_directory() / "monitors.json").write_text(json.dumps(targets))


def _supervise_processes(
    children: list[ServiceProcess],
    addresses: dict[str, str],
    stop_event: threading.Event,
    parent_pid: int | None,
) -> None:
    launcher, is_ready, written_stack, started_at = psutil.Process(), False, None, time.monotonic()
    urls = f"http://{addresses['http']}", f"http://{addresses['workbench']}"
    with ThreadPoolExecutor(len(children)) as executor:
        while not stop_event.wait(0.5 if is_ready else 0.1) and parent_pid in (None, os.getppid()):
            probe_results = list(executor.map(ServiceProcess.run_probes, children))
            statuses = [
                ServiceStatus(child.name, result.is_healthy, child.process.pid if child.process else None)
                for child, result in zip(children, probe_results, strict=True)
            ]
            is_ready = is_ready or all(status.healthy for status in statuses)
            for child, result in zip(children, probe_results, strict=True):
                is_timed_out = not result.is_healthy and time.monotonic() - started_at > _START_TIMEOUT
                if not is_ready and (is_timed_out or not child.is_running):
                    raise Unavailable(f"The {child.name} service did not start. {child.read_exit_reason()}")
                # A restart that fails on a full disk must not stop the other services.
                with suppress(OSError):
                    child.kill_if_hung(result.is_live)
                    child.restart_if_exited()
                child.rotate_log()
            stack = LocalStack(
                launcher.pid, launcher.create_time(), Status(*urls, statuses, addresses["gateway"])
            )
            if is_ready and stack != written_stack and write_stack(stack):
                written_stack = stack


def _stop_processes(children: list[ServiceProcess]) -> None:
    """Stop the internal services last, so that they still respond while their callers drain."""
    for is_internal in (False, True):
        processes = [
            child.process
            for child in children
            if child.process and (child.name in _INTERNAL_SERVICES) == is_internal
        ]
        for process in processes:
            process.terminate()
            process.send_signal(signal.SIGCONT)  # A stopped process handles no signal until it is resumed.
        deadline = time.monotonic() + _STOP_TIMEOUT
        for process in processes:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def main(port: int, detached: bool) -> None:
    """Run the stack until a stop signal or, unless `detached`, until the parent process exits."""
    restrict_file_access()
    stop_event, parent_pid = threading.Event(), None if detached else os.getppid()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stop_event.set())
    with get_lock_path().open("ab", buffering=0) as lock, ExitStack() as sockets:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Rarebird is already starting or running in {get_home_directory()}.") from None
        with suppress(OSError):
            lock.truncate(0)
            lock.write(b"%d" % os.getpid())
        get_public_settings()  # Rejects an invalid setting before any service starts.
        addresses = _reserve_addresses(port, sockets)
        children = _build_processes(addresses)
        try:
            # Messages left by a crash belong to job attempts that the registry will resubmit.
            shutil.rmtree(get_home_directory() / "broker", ignore_errors=True)
            _write_monitor_targets(children)
            for child in children:
                child.start()
            _supervise_processes(children, addresses, stop_event, parent_pid)
        finally:
            _stop_processes(children)
            write_stack(None)


if __name__ == "__main__":
    # gRPC would report each connection that a stopping service closes. Every service inherits this.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        main(int(sys.argv[1]), sys.argv[2] == "detached")
    except RarebirdError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Rarebird cannot start in {get_home_directory()}: {error.strerror}.")
