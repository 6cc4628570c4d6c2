"""Sources of posts, destinations of stories, and deliveries."""

from dataclasses import dataclass, field
from enum import StrEnum

from rarebird.schemas.alerts import Story


class SourceKind(StrEnum):
    """The protocol of a source."""

    JETSTREAM = "jetstream"
    X = "x"
    REDIS = "redis"


class DestinationKind(StrEnum):
    """The protocol of a destination."""

    WEBHOOK = "webhook"
    REDIS = "redis"
    APPRISE = "apprise"


class Health(StrEnum):
    """The connection state of a source or destination."""

    STARTING = "starting"
    OK = "ok"
    SILENT = "silent"
    FAILING = "failing"
    REFUSED = "refused"
    PAUSED = "paused"


@dataclass(frozen=True)
class SourceSpec:
    """The configuration of a source. `stream` names a Redis stream.

    `secret` is a bearer token or password, and is write-only. A source that sends no post for
    `silence_seconds` is reported as `Health.SILENT`. `resolver_url` is the server that resolves Bluesky
    handles for a Jetstream source, by default Bluesky's public one.
    """

    name: str
    kind: SourceKind
    url: str = ""
    secret: str | None = None
    stream: str | None = None
    silence_seconds: int = 900
    resolver_url: str | None = None


@dataclass(frozen=True)
class Collection:
    """The progress of adding `target_count` of a source's posts to the corpus.

    `refused_count` counts invalid input, and `last_error` describes the latest.
    """

    target_count: int
    added_count: int = 0
    refused_count: int = 0
    last_error: str | None = None

    @property
    def remaining_count(self) -> int:
        """The number of posts that are still to be added."""
        return max(self.target_count - self.added_count, 0)


@dataclass(frozen=True)
class Source:
    """A source and its state. `gaps` counts upstream losses of posts, and `last_gap` describes the latest."""

    project: str
    spec: SourceSpec
    paused: bool
    health: Health
    detail: str
    cursor: str | None
    posts: int
    last_post_at: str | None
    last_post: str | None
    gaps: int
    last_gap: str | None
    collection: Collection | None = None


@dataclass(frozen=True)
class HandleResolution:
    """A Bluesky handle and its `did`, which is None if it has none. `resolved_at` is a Unix time, or 0."""

    handle: str
    did: str | None
    resolved_at: float


@dataclass(frozen=True)
class DestinationSpec:
    """The configuration of a destination. With no filter, it receives every story.

    A story must have one of `scenarios`, and an entity that is in `entities` or in one of `groups`.
    `secret` is the webhook signing key or the Redis password. With a `digest_hour` (0 to 23, UTC), stories
    are batched into one delivery a day.
    """

    name: str
    kind: DestinationKind
    url: str
    secret: str | None = None
    stream: str | None = None
    scenarios: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    digest_hour: int | None = None
    groups: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DestinationChanges:
    """The editable fields of a `DestinationSpec`. An edit changes only the fields that it names."""

    url: str = ""
    secret: str | None = None
    stream: str | None = None
    scenarios: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    digest_hour: int | None = None
    groups: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Destination:
    """A destination and its state. `pending`, `delivered` and `failed` are delivery counts."""

    project: str
    spec: DestinationSpec
    health: Health
    detail: str
    pending: int
    delivered: int
    failed: int
    last_delivery_at: str | None


class DeliveryState(StrEnum):
    """The state of a delivery."""

    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


@dataclass(frozen=True)
class Delivery:
    """One message. `id` is stable across retries. A test has no `stories`; a digest or burst has several."""

    id: str
    state: DeliveryState
    attempts: int
    error: str | None
    created_at: str
    stories: list[Story]


@dataclass(frozen=True)
class AccountDeletion:
    """Deleted `accounts` of one project, with the ids of their posts in the corpus and elsewhere."""

    project: str
    accounts: list[str]
    corpus_ids: list[str]
    other_ids: list[str]
