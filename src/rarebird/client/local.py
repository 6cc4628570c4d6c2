"""Starting, monitoring and stopping the stack on this machine."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from rarebird.client.home import get_home_directory, get_lock_path, get_log_path, read_stack, write_stack
from rarebird.errors import InvalidInput, ServiceDown, Unavailable
from rarebird.schemas.access import Status

# The launcher stops two groups of services, and allows each 10 seconds.
_STOP_TIMEOUT_SECONDS = 40
_KILL_TIMEOUT_SECONDS = 10
_INACTIVE_STATUSES = (None, psutil.STATUS_STOPPED)


def _get_process_status(pid: int | None) -> str | None:
    """Return psutil's status of the process, or None if it has exited."""
    with suppress(psutil.Error):
        if pid is not None and (status := psutil.Process(pid).status()) != psutil.STATUS_ZOMBIE:
            return str(status)
    return None


def _get_process_with_file(pid: int | None, path: Path) -> psutil.Process | None:
    """Return the process `pid` if it has `path` open. Otherwise the pid has been freed or reused."""
    with suppress(psutil.Error):
        if pid and str(path.resolve()) in (file.path for file in psutil.Process(pid).open_files()):
            return psutil.Process(pid)
    return None


def _find_launcher() -> psutil.Process | None:
    """Return the launcher, even if it is suspended or has not yet written stack.json."""
    with suppress(psutil.Error):
        if (stack := read_stack()) and _get_process_status(stack.pid):
            process = psutil.Process(stack.pid)
            if abs(process.create_time() - stack.started) < 2:
                return process
    with suppress(OSError, ValueError):
        return _get_process_with_file(int(get_lock_path().read_bytes()), get_lock_path())
    return None


def _find_services() -> list[psutil.Process]:
    """Return the service processes in stack.json that have not exited."""
    services = stack.status.services if (stack := read_stack()) else []
    processes = (_get_process_with_file(service.pid, get_log_path(service.name)) for service in services)
    return [process for process in processes if process]


def _wait_for_processes(processes: list[psutil.Process], timeout: float) -> list[psutil.Process]:
    """Wait up to `timeout` seconds for `processes` to exit, and return those that have not."""
    deadline = time.monotonic() + timeout
    while processes := [p for p in processes if p.is_running() and _get_process_status(p.pid)]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    return processes


def _terminate_processes(processes: list[psutil.Process], timeout: float) -> None:
    """Send SIGTERM and SIGCONT, and after `timeout` seconds SIGKILL. Raise `Unavailable` if one remains."""
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
            process.resume()
    for process in _wait_for_processes(processes, timeout):
        with suppress(psutil.Error):
            process.kill()
    if remaining := _wait_for_processes(processes, _KILL_TIMEOUT_SECONDS):
        raise Unavailable(
            f"Process {remaining[0].pid} has not exited after SIGKILL. See {get_home_directory() / 'logs'}."
        )


def resume_launcher() -> None:
    """Send SIGCONT to the launcher, which has no effect unless it is suspended."""
    with suppress(psutil.Error):
        if launcher := _find_launcher():
            launcher.resume()


def get_status() -> Status | None:
    """Return the local stack's status, or None if it is not running.

    The status is from the launcher's last health check, at most a few seconds ago. A service whose process
    has since exited or been suspended is unhealthy. Raises `ServiceDown` if the launcher is suspended.
    """
    if (stack := read_stack()) is None or not (launcher := _find_launcher()) or launcher.pid != stack.pid:
        return None
    if _get_process_status(stack.pid) == psutil.STATUS_STOPPED:
        raise ServiceDown(
            f"The launcher (process {stack.pid}) is suspended, so it does not monitor the services. "
            "Resume it with `rarebird up`, or stop it with `rarebird down`."
        )
    services = [
        replace(
            service, healthy=service.healthy and _get_process_status(service.pid) not in _INACTIVE_STATUSES
        )
        for service in stack.status.services
    ]
    return replace(stack.status, services=services)


def start_stack(port: int, detach: bool) -> Status:
    """Start the launcher with the API on `port`, and return the status once every service is healthy.

    Unless `detach` is set, the stack stops when this process exits. Raises `InvalidInput` if the home
    directory is not writable, and `Unavailable`, with the last log line, if the launcher exits.
    """
    if not _find_launcher():
        # A suspended service cannot notice that its launcher was killed, and still holds its ports.
        _terminate_processes(_find_services(), _KILL_TIMEOUT_SECONDS)
    try:
        get_home_directory().mkdir(0o700, parents=True, exist_ok=True)
        (log_path := get_log_path("launcher")).parent.mkdir(exist_ok=True)
        log_file = log_path.open("wb")
    except OSError as error:
        raise InvalidInput(
            f"{get_home_directory()} cannot be written ({error.strerror}). "
            "Set RAREBIRD_HOME to another directory."
        ) from None
    with log_file:
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "rarebird_runtime.launcher",
                str(port),
                "detached" if detach else "attached",
            ],
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
    try:
        while process.poll() is None:
            if (stack := read_stack()) and stack.pid == process.pid:
                process.returncode = 0  # The launcher outlives this Popen, which must not wait for it.
                return stack.status
            time.sleep(0.05)
    except BaseException:
        process.terminate()
        process.wait()
        raise
    raise Unavailable(
        next(reversed(log_path.read_text().strip().splitlines()), "The launcher exited with no output.")
    )


def wait_for_exit() -> None:
    """Block until the launcher has exited."""
    while _find_launcher():
        time.sleep(0.5)


def stop_stack() -> bool:
    """Stop the launcher and any service that outlives it, and return whether a process was running.

    Raises `Unavailable` if a process cannot be killed.
    """
    if launcher := _find_launcher():
        _terminate_processes([launcher], _STOP_TIMEOUT_SECONDS)
    _terminate_processes(orphans := _find_services(), _KILL_TIMEOUT_SECONDS)
    write_stack(None)
    return bool(launcher or orphans)
