"""Separate thread pools for calls that block on another service.

A service that hangs then exhausts only the pools that call it. Scoring has its own pool, synchronous routes
use AnyIO's, and asyncio's default executor is left for work that waits for no service.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial


class ThreadPool(ThreadPoolExecutor):
    """An executor for coroutines. Threads start on demand."""

    async def run[**P, T](self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` in a thread of this pool, with the caller's context variables."""
        return await asyncio.wrap_future(self.submit(copy_context().run, partial(function, *args, **kwargs)))


# Half of the registry's threads, so that commits that wait for its write lock cannot starve its reads.
commit_pool = ThreadPool(16, "commit")
feed_pool = ThreadPool(8, "feed")
cache_pool = ThreadPool(64, "cache")
probe_pool = ThreadPool(16, "probe")
