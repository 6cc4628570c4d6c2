"""The entry point of the gateway, which serves HTTP and gRPC on one event loop."""

import asyncio
import gc
import socket
import threading

import uvicorn
import uvloop

from rarebird.errors import NotReady
from rarebird_gateway import feed, public_grpc, release_cache
from rarebird_gateway.app import create_app
from rarebird_runtime import monitor, process
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.server import DRAIN_SECONDS
from rarebird_runtime.settings import get_settings


class Server(uvicorn.Server):
    """A uvicorn server that starts and drains the public gRPC server along with itself."""

    def check_health(self) -> None:
        """Raise if the artifact store is unreachable, or the gateway is starting or draining."""
        get_artifact_store().check_health()
        if not self.started or self.should_exit:
            raise NotReady("The gateway is starting or draining.")

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start both servers, and prefetch the live releases in the background."""
        monitor.liveness.event_loop = asyncio.get_running_loop()
        self._grpc_server = await public_grpc.start_server(self.check_health)
        await super().startup(sockets)
        threading.Thread(target=release_cache.prefetch_releases, daemon=True).start()
        # Batches allocate many short-lived objects, and each collection would traverse every imported one.
        gc.freeze()
        gc.set_threshold(50_000)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the alert feeds, and drain both servers concurrently."""
        feed.is_draining = True
        await asyncio.gather(super().shutdown(sockets), self._grpc_server.stop(DRAIN_SECONDS))


if __name__ == "__main__":
    process.initialise_process("gateway")
    host, _, port = get_settings().http_listen.rpartition(":")
    config = uvicorn.Config(
        create_app(),
        host,
        int(port),
        log_config=None,
        access_log=False,
        ws_max_size=public_grpc.MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    uvloop.run(Server(config).serve())
