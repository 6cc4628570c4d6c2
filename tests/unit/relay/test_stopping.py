import asyncio
from contextlib import suppress

from rarebird_relay.stopping import cancel_tasks


def test_task_that_suppresses_cancellation_is_cancelled_again():
    async def suppress_first_cancellation():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def raise_key_error():
        raise KeyError

    async def start_and_cancel_tasks():
        tasks = [asyncio.create_task(suppress_first_cancellation()), asyncio.create_task(raise_key_error())]
        await asyncio.sleep(0)
        return await asyncio.wait_for(cancel_tasks(tasks, retry_interval=0.01), 10)

    assert list(map(type, asyncio.run(start_and_cancel_tasks()))) == [asyncio.CancelledError, KeyError]
