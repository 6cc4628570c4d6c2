"""Sending posts as a series of bounded, idempotent requests, and reading the alert feed."""

import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

import msgspec
from httpx_sse import EventSource
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from rarebird.client.transport import Transport
from rarebird.errors import Problem, Unavailable
from rarebird.posts.formats import encode_lines
from rarebird.posts.post import Batch, RejectedLine
from rarebird.schemas.alerts import Alert
from rarebird.schemas.results import Result

RETRY_TIMEOUT_SECONDS = 30.0
_RETRY_INTERVAL_SECONDS = 0.25
_MAX_PREFETCHED_BATCHES = 12
_INITIAL_RETRY_TIMEOUT_SECONDS = 3.0
_FEED_TIMEOUT_SECONDS = 60.0
_RESULT_DECODER = msgspec.json.Decoder(Result)


@dataclass
class BatchResponse:
    """The response to one predict or ingest request.

    `result_lines` holds the results as undecoded JSON Lines, for a caller that only forwards them.
    """

    post_count: int
    rejected_lines: list[RejectedLine]
    result_lines: list[bytes] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        """The decoded `result_lines`."""
        return [_RESULT_DECODER.decode(line) for line in self.result_lines]


def retry_while_unavailable(timeout: float) -> Retrying:
    """Return a caller that repeats a function for up to `timeout` seconds while it raises `Unavailable`."""
    return Retrying(
        retry=retry_if_exception_type(Unavailable),
        wait=wait_fixed(_RETRY_INTERVAL_SECONDS),
        stop=stop_after_delay(timeout),
        reraise=True,
    )


def _send_with_retry(
    transport: Transport,
    path: str,
    query: dict[str, object],
    batches: Sequence[Batch],
    body: bytes,
    retry_timeout: float,
) -> BatchResponse:
    # With the same key, the response to an ingest has the alerts that a failed attempt committed.
    headers = {"Content-Type": "application/x-ndjson", "Idempotency-Key": uuid.uuid4().hex}
    # Maps a line number in `body` to the line number in the caller's input. Index 0 is an unknown line.
    map_lines = cache(
        lambda: [0, *(line_number for batch in batches for line_number in batch.map_encoded_lines())]
    )

    def send_once() -> BatchResponse:
        post_count = sum(len(batch.posts) for batch in batches)
        batch_response = BatchResponse(post_count, [line for batch in batches for line in batch.rejected])
        with transport.open_stream("POST", path, query, body, headers) as response:
            lines = response.read().splitlines(keepends=True)
        for line in lines:
            if line.startswith(b'{"id"'):
                batch_response.result_lines.append(line)
            elif line.startswith(b'{"line"'):
                rejected = msgspec.json.decode(line, type=RejectedLine)
                batch_response.rejected_lines.append(RejectedLine(map_lines()[rejected.line], rejected.error))
            elif line.startswith(b'{"error"'):
                raise msgspec.json.decode(line, type=Problem).to_error()
        return batch_response

    return retry_while_unavailable(retry_timeout)(send_once)


def _run_in_daemon_thread[T](function: Callable[[], T]) -> Future[T]:
    """Run `function` in a daemon thread. An executor's threads would block exit while a pipe is idle."""
    future = Future[T]()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=resolve_future, daemon=True).start()
    return future


def send_batches(
    transport: Transport, path: str, query: dict[str, object], batches: Iterable[Batch], concurrency: int
) -> Iterator[BatchResponse]:
    """POST `batches` to `path` in up to `concurrency` parallel requests, and yield the responses in order.

    Each response is yielded as soon as it is available, even while an input pipe is idle. The gateway is idle
    between requests, so each request combines up to 1 / `concurrency` of the prefetch queue's capacity.

    `Unavailable` is retried for `RETRY_TIMEOUT_SECONDS` once a request has succeeded, to outlast a service
    restart, and only briefly before that.
    """
    batch_queue = queue.Queue[tuple[Batch, bytes] | None](_MAX_PREFETCHED_BATCHES)
    future_queue = queue.Queue[Future[BatchResponse] | None](2 * concurrency)
    request_slots, has_responded, cancelled = (
        threading.Semaphore(concurrency),
        threading.Event(),
        threading.Event(),
    )

    def read_batches() -> None:
        try:
            for batch in batches:
                batch_queue.put((batch, encode_lines(batch)))
                if cancelled.is_set():
                    break
        finally:
            batch_queue.put(None)

    def send_request(items: list[tuple[Batch, bytes]]) -> BatchResponse:
        request_batches, bodies = zip(*items, strict=True)
        try:
            retry_timeout = (
                RETRY_TIMEOUT_SECONDS if has_responded.is_set() else _INITIAL_RETRY_TIMEOUT_SECONDS
            )
            batch_response = _send_with_retry(
                transport, path, query, request_batches, b"".join(bodies), retry_timeout
            )
            has_responded.set()
        except BaseException:
            cancelled.set()
            raise
        finally:
            request_slots.release()
        return batch_response

    def dispatch_requests() -> None:
        has_more = True
        while has_more:
            request_slots.acquire()
            dequeued = [batch_queue.get()]
            while (
                dequeued[-1]
                and len(dequeued) < _MAX_PREFETCHED_BATCHES // concurrency
                and not batch_queue.empty()
            ):
                dequeued.append(batch_queue.get())
            has_more, items = dequeued[-1] is not None, [item for item in dequeued if item]
            if items and not cancelled.is_set():
                future_queue.put(_run_in_daemon_thread(partial(send_request, items)))
            else:
                request_slots.release()
        future_queue.put(None)

    reader_future = _run_in_daemon_thread(read_batches)
    _run_in_daemon_thread(dispatch_requests)
    try:
        yield from (future.result() for future in iter(future_queue.get, None))
        reader_future.result()
    finally:
        cancelled.set()
        while not future_queue.empty():
            future_queue.get_nowait()


def stream_alerts(transport: Transport, path: str, query: dict[str, object], after: int) -> Iterator[Alert]:
    """Yield server-sent alerts past the cursor `after`, reconnecting and resuming indefinitely."""
    while True:
        with (
            suppress(Unavailable),
            transport.open_stream(
                "GET", path, query | {"after": after}, timeout=_FEED_TIMEOUT_SECONDS
            ) as response,
        ):
            for event in EventSource(response).iter_sse():
                if event.event == "alert":
                    alert = msgspec.json.decode(event.data, type=Alert)
                    after = alert.cursor
                    yield alert
        time.sleep(2 * _RETRY_INTERVAL_SECONDS)
