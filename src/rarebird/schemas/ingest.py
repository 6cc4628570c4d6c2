"""Internal messages of the ingest path."""

from dataclasses import dataclass, field

from rarebird.schemas.results import Result


@dataclass(frozen=True)
class DriftCounts:
    """Event `counts` by drift metric, in a window of `posts` posts."""

    posts: int = 0
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class CandidateRecord:
    """A candidate that scores at or above its scenario's minimum threshold.

    `key` is the dedup key, or null if the release trained on this text, which excludes it from audits.
    """

    result: Result
    key: int | None
    author: str | None
    link: str | None
    created_at: str | None
