"""Blocking calls to the gateway, run in worker threads to keep the event loop responsive."""

import logging
import os
from collections.abc import Callable
from functools import partial

import anyio

from rarebird.client import Client
from rarebird.errors import RarebirdError, Unauthorized

log = logging.getLogger(__name__)


DRAIN_TIMEOUT = 4  # seconds
# The threads only block on the gateway. The limit is high so that slow imports cannot starve other users.
_thread_limiter = anyio.CapacityLimiter(128)


def create_client(api_key: str, project: str = "default") -> Client:
    """Create a client for the gateway at RAREBIRD_URL.

    Raises `Unauthorized` for a blank `api_key`, because `Client` would fall back to a key from this process's
    environment.
    """
    if not api_key.strip():
        raise Unauthorized("No key was given.")
    return Client(os.environ["RAREBIRD_URL"], api_key, project)


async def run_in_thread[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run `function` in a worker thread. Any other exception is logged and wrapped in `RarebirdError`."""
    bound_function = partial(function, *args, **kwargs)
    try:
        return await anyio.to_thread.run_sync(bound_function, abandon_on_cancel=True, limiter=_thread_limiter)
    except RarebirdError:
        raise
    except Exception as error:
        # Pages handle only RarebirdError; any other exception would leave them loading indefinitely.
        log.exception("A call in a worker thread raised an unexpected exception")
        raise RarebirdError(
            f"The workbench failed ({type(error).__name__}). See its log for the traceback."
        ) from error


async def drain_calls() -> None:
    """Wait up to `DRAIN_TIMEOUT` for in-flight calls, so that a restart does not interrupt a save."""
    with anyio.move_on_after(DRAIN_TIMEOUT):
        while _thread_limiter.borrowed_tokens:
            await anyio.sleep(0.05)
