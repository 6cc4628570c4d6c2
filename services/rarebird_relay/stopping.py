"""Reliable cancellation of asyncio tasks."""

import asyncio
from collections.abc import Collection
from typing import Any


async def cancel_tasks(tasks: Collection[asyncio.Task[Any]], retry_interval: float) -> list[object]:
    """Cancel `tasks` every `retry_interval` seconds until all end, and return each result or exception.

    A task, or a client library that it awaits, can suppress one cancellation.
    """
    while running_tasks := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running_tasks, timeout=retry_interval)
    return list(await asyncio.gather(*tasks, return_exceptions=True))
