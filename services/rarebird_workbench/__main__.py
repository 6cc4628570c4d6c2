"""Serve the workbench at RAREBIRD_LISTEN, using the gateway at RAREBIRD_URL."""

import os
import signal
import sys

import uvicorn

from rarebird.client.home import get_home_directory
from rarebird_runtime import process

if __name__ == "__main__":
    process.initialise_process("workbench")
    if not os.environ.get("RAREBIRD_URL"):
        sys.exit("The workbench needs the gateway's address. Set RAREBIRD_URL.")
    # NiceGUI reads both variables at import. Importing Matplotlib would double the startup time.
    os.environ |= {"NICEGUI_STORAGE_PATH": str(get_home_directory() / "workbench"), "MATPLOTLIB": "false"}
    from rarebird_workbench.app import create_app
    from rarebird_workbench.calls import DRAIN_TIMEOUT

    # Uvicorn drains connections, then re-raises SIGTERM. A normal exit lets NiceGUI's cleanup run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    host, _, port = (os.environ.get("RAREBIRD_LISTEN") or "127.0.0.1:8401").rpartition(":")
    uvicorn.run(
        create_app(),
        host=host,
        port=int(port),
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=DRAIN_TIMEOUT,
    )
