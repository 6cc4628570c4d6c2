"""Adding a source's lines to the corpus on their way to the gateway, while a collection is in progress."""

import asyncio
import time
import uuid
from collections.abc import Callable
from io import BytesIO
from itertools import islice

from rarebird.errors import NotReady
from rarebird.posts.formats import encode_lines, parse_lines
from rarebird.posts.post import Batch
from rarebird.schemas.connections import Source
from rarebird.schemas.projects import ImportReport
from rarebird_relay import services
from rarebird_relay.sources.ingest_buffer import CommitFunction
from rarebird_runtime.artifacts import TEMPORARY_PREFIX, get_artifact_store
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.clients.labeler import labeler_service

_IMPORT_TIMEOUT = 600
# Each import rewrites the last shard, so after a small one, lines accumulate for a share of the elapsed time.
_SMALL_IMPORT_POSTS = 1000
_DELAY_RATIO, _MAX_DELAY_SECONDS = 0.1, 10


def _get_remaining_count(source: Source) -> int:
    return source.collection.remaining_count if source.collection else 0


def _take_posts(lines: bytes, post_count: int) -> tuple[bytes, Batch]:
    """Return the shortest prefix of `lines` that has `post_count` posts, or all of `lines`, and its batch."""
    if len((batch := parse_lines(lines)).posts) <= post_count:
        return lines, batch
    lines = b"".join(islice(BytesIO(lines), batch.line_numbers[post_count - 1]))
    return lines, parse_lines(lines)


class Collector:
    """Wraps `ingest`, the commit function of a source. `get_source` returns the source as last leased."""

    def __init__(self, get_source: Callable[[], Source], ingest: CommitFunction) -> None:
        self._get_source, self._ingest = get_source, ingest
        self._started_at: float | None = None
        # The buffer retries a failed commit with the same `lines` object. These describe progress within it.
        self._lines = b""
        self._collected_bytes = self._skipped_bytes = self._unscored_count = 0

    async def commit_lines(self, lines: bytes, cursor: str | None, notify: bool) -> None:
        """Collect and score `lines`. Without a release, those that were collected are not scored."""
        if lines is not self._lines:
            self._lines, self._collected_bytes, self._skipped_bytes, self._unscored_count = lines, 0, 0, 0
        source = self._get_source()
        delay = await self._collect_lines(source) if _get_remaining_count(source) else 0
        try:
            await self._ingest(lines[self._skipped_bytes :], cursor, notify)
        except NotReady:
            is_complete = self._collected_bytes == len(lines)
            if self._collected_bytes > self._skipped_bytes:
                await services.call_with_retry(
                    connection_service.advance_source,
                    project=source.project,
                    name=source.spec.name,
                    cursor=cursor if is_complete else None,
                    post_count=self._unscored_count,
                )
                self._skipped_bytes, self._unscored_count = self._collected_bytes, 0
            if not is_complete:
                raise
        self._lines = b""
        await asyncio.sleep(delay)

    async def _collect_lines(self, source: Source) -> float:
        """Import lines until the collection is complete, and return the delay before the next commit."""
        # The leased source may predate the last report.
        while remaining_count := await self._fetch_remaining_count(source):
            self._started_at = self._started_at or time.monotonic()
            if self._collected_bytes == len(self._lines):
                is_small = self._unscored_count < _SMALL_IMPORT_POSTS
                delay = min(_DELAY_RATIO * (time.monotonic() - self._started_at), _MAX_DELAY_SECONDS)
                return delay if is_small else 0
            lines, batch = await asyncio.to_thread(
                _take_posts, self._lines[self._collected_bytes :], remaining_count
            )
            await self._import_batch(source, batch)
            self._collected_bytes += len(lines)
            self._unscored_count += len(batch.posts)
        self._started_at = None
        return 0

    async def _fetch_remaining_count(self, source: Source) -> int:
        sources = await services.call_with_retry(connection_service.list_sources, project=source.project)
        return sum(_get_remaining_count(other) for other in sources if other.spec.name == source.spec.name)

    async def _import_batch(self, source: Source, batch: Batch) -> None:
        def import_posts() -> ImportReport:
            get_artifact_store().write(key := f"{TEMPORARY_PREFIX}/{uuid.uuid4().hex}", encode_lines(batch))
            try:
                return labeler_service.import_posts(
                    timeout=_IMPORT_TIMEOUT,
                    project=source.project,
                    upload=key,
                    name="posts.jsonl",
                    text_column=None,
                    id_column=None,
                )
            finally:
                get_artifact_store().remove(key)

        report = await asyncio.to_thread(import_posts) if batch.posts or batch.deleted else None
        errors = [line.error for line in batch.rejected] + [
            fault.error for fault in (report.faults if report else ())
        ]
        if report or errors:
            await services.call_with_retry(
                connection_service.report_collection,
                project=source.project,
                name=source.spec.name,
                added_count=report.added if report else 0,
                refused_count=len(batch.rejected) + (report.refused if report else 0),
                last_error=errors[-1] if errors else None,
            )
