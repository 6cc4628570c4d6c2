"""Runs one `SourceWorker` on an event loop with an adjustable clock and a fake gateway and registry."""

import asyncio
import threading
from dataclasses import replace

from rarebird.errors import ServiceDown
from rarebird.posts.formats import parse_lines
from rarebird.schemas.connections import Health, Source, SourceSpec
from rarebird_relay.sources.ingest_buffer import IngestBuffer
from rarebird_relay.sources.worker import SourceWorker


class AdjustableClockLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock runs `clock_offset` seconds ahead of the monotonic clock."""

    clock_offset = 0

    def time(self):
        return super().time() + self.clock_offset


class SourceHarness:
    """A context manager that runs a worker and records its commits and health reports.

    While `is_gateway_down` is true, commits raise `ServiceDown`. `request_count` includes those
    failed attempts; `commit_count` does not.
    """

    def __init__(self):
        self.loop, self.task, self.is_gateway_down, self.request_count = AdjustableClockLoop(), None, False, 0
        self.posts, self.deleted_ids, self.rejected_lines, self.gaps = [], [], [], []
        self.history_ids = []
        self.commit_count, self.max_request_bytes = 0, 0
        self.cursor, self.health, self.detail = None, Health.STARTING, ""

    def __enter__(self):
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._run_coroutine(self.loop.shutdown_asyncgens())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def _run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def start(self, kind, url, **spec):
        """Start a worker from the committed cursor, as after a restart. `spec` holds `SourceSpec` fields."""

        async def start_worker():
            stored_fields = self.health, self.detail, self.cursor, len(self.posts), None, None, 0, None
            source = Source("project", SourceSpec("feed", kind, url, **spec), False, *stored_fields)
            self.worker = SourceWorker(source, IngestBuffer(self._commit_lines), self._report_health)
            self.task = asyncio.create_task(self.worker.run())

        self._run_coroutine(start_worker())

    def stop(self):
        """Cancel the worker, if there is one, and wait for it to exit."""

        async def cancel_worker():
            self.task.cancel()
            await asyncio.wait([self.task])
            assert self.task.cancelled()

        if self.task:
            self._run_coroutine(cancel_worker())
        self.task = None

    def advance_clock(self, seconds):
        """Move the event loop's clock forward by `seconds`."""

        async def add_offset():
            self.loop.clock_offset += seconds

        self._run_coroutine(add_offset())

    @property
    def post_ids(self):
        """The last path segment of each committed post's id, in commit order."""
        return [post.id.rpartition("/")[2] for post in self.posts]

    async def _commit_lines(self, lines, cursor, notify):
        self.request_count += 1
        if self.is_gateway_down:
            raise ServiceDown("The gateway service is not running.")
        batch = parse_lines(lines)
        self.cursor, self.max_request_bytes = cursor or self.cursor, max(self.max_request_bytes, len(lines))
        self.deleted_ids += batch.deleted
        self.rejected_lines += batch.rejected
        self.posts += batch.posts
        self.history_ids += [] if notify else [post.id for post in batch.posts]
        self.commit_count += 1
        self.worker.stored_source = replace(self.worker.stored_source, posts=len(self.posts))

    async def _report_health(self, health, detail, gap):
        self.detail, self.health = detail, health
        self.gaps += [gap] if gap else []
        self.worker.stored_source = replace(self.worker.stored_source, health=health, detail=detail)
