"""Stored alerts, stories, mutes and traffic statistics."""

from dataclasses import dataclass, field
from enum import StrEnum

from rarebird.schemas.results import Explanation


@dataclass(frozen=True)
class Alert:
    """A stored alert.

    `cursor` increases in commit order. `at` is the post's timestamp or, if it has none, its arrival time.
    `counterparts` are the other parties that the post names, tracked or not. A near miss has the same fields:
    its `cursor` is in a separate sequence, its `story` is 0, and it has no `counterparts`.
    """

    cursor: int
    id: str
    entity: str | None
    scenario: str
    score: float
    certified: bool
    release: int
    gate: int
    text: str
    why: Explanation
    author: str | None
    link: str | None
    at: str
    story: int
    muted: bool
    counterparts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Story:
    """A cluster of alerts about one event. `alerts` is their count, and `lead` is the first."""

    id: int
    scenario: str
    entity: str | None
    alerts: int
    first_at: str
    last_at: str
    muted: bool
    lead: Alert
    counterparts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AlertFilter:
    """Conditions on alerts, all of which must hold. An empty or null field sets none.

    `entities` and `groups` together give the accepted entities. `since` and `until` are inclusive bounds on
    `Alert.at`. `muted` includes muted alerts, and `near_misses` selects near misses in place of alerts.
    """

    scenarios: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    search: str | None = None
    since: str | None = None
    until: str | None = None
    min_score: float | None = None
    story: int | None = None
    muted: bool = False
    near_misses: bool = False


@dataclass(frozen=True)
class FeedPosition:
    """The last cursors of a project's alerts and near misses."""

    project_uid: str
    alert_cursor: int
    near_miss_cursor: int


class MuteKind(StrEnum):
    """The attribute of an alert that a mute matches."""

    STORY = "story"
    AUTHOR = "author"
    PATTERN = "pattern"


@dataclass(frozen=True)
class Mute:
    """An alert filter. A muted alert is stored, but sends no notification and is listed only on request."""

    id: int
    kind: MuteKind
    value: str
    who: str


@dataclass(frozen=True)
class AlertVolume:
    """The alert count of one scenario on one day."""

    day: str
    scenario: str
    alerts: int


@dataclass(frozen=True)
class DriftMetric:
    """A rate per 100,000 posts: in the holdout set at `training` time, and in the `recent` window.

    The metric of a new kind of post has `examples`, and the pattern of an `exception` that would cancel them.
    """

    scenario: str
    name: str
    training: float
    recent: float
    drifted: bool
    examples: list[str] = field(default_factory=list)
    exception: str | None = None


@dataclass(frozen=True)
class Drift:
    """The drift report of a release. `posts` is the post count of the recent window."""

    release: int
    posts: int
    signals: list[DriftMetric]
    warnings: list[str]


@dataclass(frozen=True)
class DeadLetter:
    """Input from a live source that failed parsing or scoring."""

    source: str | None
    error: str
    id: str | None = None
    text: str | None = None
    at: str = ""


@dataclass(frozen=True)
class Acknowledgement:
    """Confirms that the first `acknowledged` lines or messages are scored and, for an ingest, committed."""

    acknowledged: int
    posts: int
    alerts: int
