"""Scores a stream of line chunks, in order and in bounded memory.

A batch is all the chunks that arrived while earlier batches were being scored, so an idle stream has no
batching delay.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import count

from rarebird.errors import Overloaded
from rarebird.posts.post import MAX_LINE_BYTES
from rarebird_gateway import feed
from rarebird_gateway.batch_result import BatchResult, split_batch_result
from rarebird_gateway.scoring import LineChunk, StreamOptions, commit_batch_result, score_batch
from rarebird_gateway.thread_pools import commit_pool
from rarebird_runtime import metrics

MAX_STREAMS = 256
# A batch has a fixed cost per scenario, which this size amortizes for about 50 scenarios.
_MAX_BUFFER_BYTES = 2**21
# While one batch waits for endmodel or the registry, the next ones use this process's core.
_MAX_CONCURRENT_BATCHES, _MAX_CONCURRENT_SMALL_INGESTS = 3, 1
_CHUNK_OVERHEAD_BYTES = 64

_executor = ThreadPoolExecutor(16, "scoring")
# By mode, so that ingests that wait for the registry cannot take the slots of `predict`.
_open_stream_counts = Counter[str]()


def _run_in_thread[T](function: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(_executor, copy_context().run, function, *arguments)


@contextmanager
def _acquire_stream_slot(mode: str) -> Iterator[None]:
    if _open_stream_counts[mode] >= MAX_STREAMS:
        raise Overloaded(
            f"This gateway already serves {MAX_STREAMS} streams of {mode}. Try again in a second."
        )
    _open_stream_counts[mode] += 1
    try:
        yield
    finally:
        _open_stream_counts[mode] -= 1


class LineChunker:
    """Splits a stream into `LineChunk`s, and numbers its lines from 1."""

    def __init__(self) -> None:
        self.line_count = 0

    def build_chunk(
        self, lines: bytes, acknowledged_count: int | None = None, cursor: str | None = None
    ) -> LineChunk:
        """Return `lines` as the next chunk. `acknowledged_count` defaults to the stream's line count."""
        if lines and not lines.endswith(b"\n"):
            lines += b"\n"
        first_line, self.line_count = self.line_count + 1, self.line_count + lines.count(b"\n")
        return LineChunk(
            lines, first_line, self.line_count if acknowledged_count is None else acknowledged_count, cursor
        )

    async def split_bytes(self, byte_chunks: AsyncIterator[bytes]) -> AsyncIterator[LineChunk]:
        """Yield chunks of complete lines. A line over `MAX_LINE_BYTES` is truncated, but stays over it."""
        partial_line = bytearray()
        async for chunk in byte_chunks:
            complete_lines, newline, tail = chunk.rpartition(b"\n")
            if newline:
                yield self.build_chunk(bytes(partial_line) + complete_lines + newline)
                partial_line.clear()
            if len(partial_line) <= MAX_LINE_BYTES:
                partial_line += tail
        if partial_line:
            yield self.build_chunk(bytes(partial_line))


async def score_stream(
    options: StreamOptions, chunks: AsyncIterator[LineChunk], check_key: Callable[[], Awaitable[object]]
) -> AsyncGenerator[BatchResult]:
    """Yield the result of each batch in order; for an ingest, only after it is committed.

    `check_key` is awaited before each commit and result, and raises to end the stream. A full buffer stops
    reading `chunks`, which applies backpressure to the sender. Raise `Overloaded` if `MAX_STREAMS` streams
    of its mode are already open.
    """
    buffered_chunks: list[LineChunk] = []
    buffered_bytes, in_flight_count, is_input_closed, state_changed = 0, 0, False, asyncio.Condition()
    batch_futures = asyncio.Queue[asyncio.Future[BatchResult] | None]()

    def has_buffer_capacity() -> bool:
        return buffered_bytes < _MAX_BUFFER_BYTES

    def can_submit_batch() -> bool:
        """Commits are sequential, so concurrent small ingest batches would only queue behind each other."""
        is_small_ingest = options.is_ingest and has_buffer_capacity()
        max_in_flight = _MAX_CONCURRENT_SMALL_INGESTS if is_small_ingest else _MAX_CONCURRENT_BATCHES
        return bool(buffered_chunks or is_input_closed) and in_flight_count < max_in_flight

    async def read_chunks() -> None:
        nonlocal buffered_bytes, is_input_closed
        try:
            async for chunk in chunks:
                async with state_changed:
                    buffered_chunks.append(chunk)
                    buffered_bytes += len(chunk.lines) + _CHUNK_OVERHEAD_BYTES
                    state_changed.notify_all()
                    await state_changed.wait_for(has_buffer_capacity)
        finally:
            async with state_changed:
                is_input_closed = True
                state_changed.notify_all()

    async def submit_batches() -> None:
        nonlocal buffered_bytes, in_flight_count
        while True:
            async with state_changed:
                await state_changed.wait_for(can_submit_batch)
                batch, buffered_bytes, in_flight_count = buffered_chunks.copy(), 0, in_flight_count + 1
                buffered_chunks.clear()
                state_changed.notify_all()
            batch_futures.put_nowait(_run_in_thread(score_batch, options, batch) if batch else None)
            if not batch:
                return

    with _acquire_stream_slot("ingest" if options.is_ingest else "predict"):
        read_task, submit_task = asyncio.create_task(read_chunks()), asyncio.create_task(submit_batches())
        batch_numbers, acknowledged_count = count(), 0
        try:
            while (future := await batch_futures.get()) is not None:
                for batch_result in split_batch_result(await future, acknowledged_count):
                    await check_key()
                    if options.is_ingest:
                        await commit_pool.run(commit_batch_result, options, batch_result, next(batch_numbers))
                        if batch_result.results:
                            feed.notify_followers()
                    metrics.POSTS.labels("ingest" if options.is_ingest else "predict").inc(
                        batch_result.post_count
                    )
                    acknowledged_count = batch_result.acknowledged_count
                    yield batch_result
                async with state_changed:
                    in_flight_count -= 1
                    state_changed.notify_all()
            await read_task
        finally:
            read_task.cancel()
            submit_task.cancel()
            while not batch_futures.empty():
                if pending_future := batch_futures.get_nowait():
                    pending_future.cancel()
