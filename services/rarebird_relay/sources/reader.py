"""The base class of the protocol readers."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import NoReturn
from urllib.parse import parse_qs, urlencode, urlsplit

from rarebird.schemas.connections import Source
from rarebird_relay.failures import ConnectionFailure
from rarebird_relay.sources.ingest_buffer import IngestBuffer

_MAX_RETRY_DELAY_SECONDS = 30


class Reader(ABC):
    """Reads one source across reconnections. `cursor` is the position of the last line put in `buffer`.

    `report_gap` stores a gap. It is awaited before the cursor advances past the gap, so that a crash cannot
    hide one. `handle_by_did` has the project's resolved Bluesky handles. `silence_cause` is set while the
    reader knows why no post arrives.
    """

    def __init__(
        self,
        source: Source,
        buffer: IngestBuffer,
        report_gap: Callable[[str], Awaitable[None]],
        handle_by_did: Mapping[str, str],
    ) -> None:
        self.project, self.spec, self.cursor = source.project, source.spec, source.cursor
        self.buffer, self.report_gap, self.handle_by_did = buffer, report_gap, handle_by_did
        self.silence_cause: str | None = None
        self.query_params = parse_qs(urlsplit(self.spec.url).query)

    @abstractmethod
    async def read_connection(self, on_connect: Callable[[], None]) -> NoReturn:
        """Connect, call `on_connect`, and read until a failure. Close, then raise `ConnectionFailure`."""

    def get_retry_delay(self, failure: ConnectionFailure, attempt: int) -> float:
        """Return the delay in seconds after `attempt` consecutive failures, counted from 1."""
        return compute_backoff(0.5, attempt, _MAX_RETRY_DELAY_SECONDS)

    def build_url(self, defaults: Mapping[str, object], **overrides: object) -> str:
        """Return the source's URL with merged query parameters.

        `overrides` take precedence over the URL's, and those over `defaults`. `None` removes a parameter.
        """
        query = {
            name: value
            for name, value in {**defaults, **self.query_params, **overrides}.items()
            if value is not None
        }
        return urlsplit(self.spec.url)._replace(query=urlencode(query, doseq=True), fragment="").geturl()


def compute_backoff(initial_delay: float, attempt: int, max_delay: float) -> float:
    """Return min(initial_delay * 2^(attempt - 1), max_delay)."""
    return min(initial_delay * 2.0 ** min(attempt - 1, 32), max_delay)


def format_timestamp(unix_time: float) -> str:
    """Format `unix_time`, in seconds, as ISO 8601 in UTC."""
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
