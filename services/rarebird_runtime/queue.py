"""The Celery app. A task named `labeler.fit` runs on the `labeler` queue, and is addressed only by name."""

import atexit
import gc
import os
import threading
import warnings
from functools import cache
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning

from rarebird.errors import NotReady
from rarebird_runtime import process
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.server import start_server
from rarebird_runtime.settings import get_settings

_POLL_INTERVAL_SECONDS = 0.05
_REDIS_TIMEOUT = 10
_RESULT_TTL_SECONDS = 24 * 3600


@cache
def get_celery_app() -> Celery:
    """Return the process's Celery app, on RAREBIRD_BROKER_URL or else on the filesystem broker."""
    celery = Celery("rarebird", set_as_current=True)
    celery.set_default()
    celery.conf.update(
        accept_content=["json"],
        task_routes={f"{queue}.*": {"queue": queue} for queue in ("labeler", "endmodel")},
        task_default_queue="labeler",
        # The registry submits a stalled job again. Nothing relies on a broker's redelivery.
        task_acks_late=False,
        result_expires=_RESULT_TTL_SECONDS,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_max_retries=None,
    )
    if url := get_settings().broker_url:
        # Without timeouts, a connection to an unreachable server blocks for 15 minutes.
        socket_options = {"socket_timeout": _REDIS_TIMEOUT, "socket_connect_timeout": _REDIS_TIMEOUT}
        celery.conf.update(broker_url=url, result_backend=url, broker_transport_options=socket_options)
        # The result backend ignores the broker's options.
        celery.conf.update({f"redis_{name}": value for name, value in socket_options.items()})
    else:
        message_directory, result_directory, control_directory = (
            get_settings().home / "broker" / name for name in ("in", "results", "control")
        )
        for directory in (message_directory, result_directory, control_directory):
            directory.mkdir(parents=True, exist_ok=True)
        celery.conf.update(
            broker_url="filesystem://localhost",
            broker_transport="rarebird_runtime.filesystem_broker:Transport",
            broker_transport_options={
                "data_folder_in": str(message_directory),
                "data_folder_out": str(message_directory),
                "control_folder": str(control_directory),
                "polling_interval": _POLL_INTERVAL_SECONDS,
            },
            result_backend=f"rarebird_runtime.filesystem_broker:ResultBackend+file://{result_directory}",
        )
    return celery


def run_worker(queue: str) -> None:
    """Consume the tasks of `queue` until SIGTERM.

    The pool uses threads, because torch hangs in a forked child and the CPU-heavy steps release the GIL.
    """
    from celery.apps.worker import install_worker_term_handler

    process.initialise_process(f"{queue}-worker")
    # Celery warns about pickled tasks when it runs as root, but `accept_content` allows only JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    ready = threading.Event()

    def check_health() -> None:
        get_artifact_store().check_health()
        with get_celery_app().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
        if not ready.is_set():
            raise NotReady("The worker is starting or draining.")

    def handle_worker_ready(sender: Any, **_: Any) -> None:
        # Celery's default handler is the same, but prints a line that is not JSON.
        install_worker_term_handler(sender.controller, verbose=False)
        ready.set()

    signals.worker_ready.connect(handle_worker_ready)
    signals.worker_shutting_down.connect(lambda **_: ready.clear(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Garbage-collecting the modules that the tasks imported would delay the exit by seconds.
    atexit.register(gc.freeze)
    server = start_server(check_health)
    thread_count = max(2, min(os.cpu_count() or 1, 8))
    disabled_features = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    get_celery_app().worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            "--pool=threads",
            f"--concurrency={thread_count}",
            *disabled_features,
        ]
    )
    server.stop(0)
