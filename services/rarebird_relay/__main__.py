"""Entry point of the relay."""

import asyncio
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

from rarebird_relay.account_deletions import run_deletion_loop
from rarebird_relay.leases import Relay
from rarebird_runtime import monitor, process
from rarebird_runtime.server import start_server
from rarebird_runtime.settings import get_settings

# Each worker has at most two blocking calls in flight. Threads start on demand.
_MAX_THREADS = 1024


def _get_relay_name() -> str:
    """Name the relay by host and port, so that after a restart it reacquires its leases immediately."""
    listen_address = get_settings().listen
    return f"{socket.gethostname()} {os.getpid() if listen_address.endswith(':0') else listen_address}"


async def main() -> None:
    """Run the relay and its health server until SIGTERM or SIGINT."""
    loop, relay = asyncio.get_running_loop(), Relay(_get_relay_name())
    loop.set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(signal_number, relay.stop)
    monitor.liveness.event_loop = loop
    server = start_server(relay.check_health)
    deletion_task = asyncio.create_task(run_deletion_loop())
    try:
        await relay.run()
    finally:
        deletion_task.cancel()
        server.stop(None)


if __name__ == "__main__":
    process.initialise_process("relay")
    asyncio.run(main())
