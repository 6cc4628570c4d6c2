"""Process lifecycle of every service: structured logging, the monitoring port and shutdown."""

import json
import logging
import os
import signal
import sys
import threading
import traceback
from datetime import UTC, datetime
from types import TracebackType

from rarebird.client.home import OWNER_ONLY_UMASK, get_home_directory, restrict_to_owner
from rarebird.errors import RarebirdError
from rarebird_runtime import monitor
from rarebird_runtime.context import request_id
from rarebird_runtime.settings import get_public_settings

log = logging.getLogger(__name__)

SUPERVISED_VARIABLE = "RAREBIRD_SUPERVISED"
"""Set by the local launcher. The service then exits when stdin closes, as it does when the launcher dies."""

_ORPHAN_GRACE_SECONDS = 10


class _JsonFormatter(logging.Formatter):
    """Formats a record as one line of JSON.

    Only an exception's type and traceback are logged, since its message may quote a post or a secret.
    """

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "request_id": request_id.get(),
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            entry["error"] = record.exc_info[0].__name__
            entry["traceback"] = "".join(traceback.format_tb(record.exc_info[2]))
        return json.dumps(entry)


def restrict_file_access() -> None:
    """Make the home directory, and every file that this process creates, accessible to the owner only."""
    os.umask(OWNER_ONLY_UMASK)
    restrict_to_owner(get_home_directory())


def initialise_process(service: str) -> None:
    """Set up file permissions, JSON logging, exception hooks, launcher tracking and the monitoring port."""
    restrict_file_access()
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for logger_name in (f"rarebird_{service.partition('-')[0]}", "rarebird_runtime"):
        logging.getLogger(logger_name).setLevel(logging.INFO)
    logging.captureWarnings(True)
    log.info("Starting, as process %d", os.getpid())
    sys.excepthook = _log_crash
    threading.excepthook = lambda hook_arguments: log.error(
        "A thread failed", exc_info=hook_arguments.exc_value
    )
    if os.environ.get(SUPERVISED_VARIABLE):
        threading.Thread(target=_exit_with_launcher, daemon=True).start()
    if address := get_public_settings().monitor_listen:
        monitor.start_monitor_server(address)


def _log_crash(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    if isinstance(error, RarebirdError):
        log.critical("%s", error)
    else:
        log.critical("The service failed", exc_info=error)


def _exit_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    threading.Event().wait(_ORPHAN_GRACE_SECONDS)
    os._exit(1)


def wait_for_stop_signal() -> None:
    """Block until SIGTERM or SIGINT, then mark the process as draining."""
    stop_event = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stop_event.set())
    stop_event.wait()
    monitor.readiness.is_draining = True
