"""Projects, import reports and pattern previews."""

from collections.abc import Collection
from dataclasses import dataclass

from rarebird.schemas.results import Span


@dataclass(frozen=True)
class ShardRef:
    """The artifact key and post count of a corpus shard."""

    key: str
    posts: int


@dataclass(frozen=True)
class Project:
    """A project's counts and versions. A version of 0 means that nothing has been stored yet.

    `uid` distinguishes it from a deleted project with the same name and version numbers.
    """

    name: str
    posts: int
    shards: list[ShardRef]
    rules: int
    scenarios: list[str]
    sheet_version: int
    entities: int
    entities_version: int
    reviews: int
    reviews_version: int
    live_release: int | None
    newest_release: int | None
    alerts: int
    uid: str


def resolve_scenario_name(name: str, scenarios: Collection[str]) -> str:
    """Return the entry of `scenarios` that matches `name`, or else `name` unchanged.

    The match is case-insensitive, because a sheet treats `m&a` and `M&A` as one scenario.
    """
    return next((scenario for scenario in scenarios if scenario.casefold() == name.strip().casefold()), name)


@dataclass(frozen=True)
class LineError:
    """The validation error of one input line."""

    line: int
    error: str


@dataclass(frozen=True)
class ImportReport:
    """The item counts of an import.

    `faults` contains the errors of the first few `refused` items, and of the first with each other cause.
    `notes` are messages for the user, such as the columns that were used and left out.
    """

    added: int
    repeated: int
    changed: int
    removed: int
    refused: int
    faults: list[LineError]
    notes: list[str]


@dataclass(frozen=True)
class EntityVersion:
    """A stored version of the entity list. `changes` names its differences from the previous version.

    `changes` is empty if that version is no longer stored. `who` is the actor.
    """

    version: int
    entities: int
    changes: str
    who: str
    at: str


@dataclass(frozen=True)
class MentionCount:
    """The number of posts that mention `name`."""

    name: str
    posts: int


@dataclass(frozen=True)
class EntityHits:
    """Mention counts. `untracked` lists the frequent handles and cashtags that belong to no entity."""

    entities: list[MentionCount]
    untracked: list[MentionCount]


@dataclass(frozen=True)
class Highlight:
    """A post, with the spans that a pattern matches."""

    id: str
    text: str
    spans: list[Span]


@dataclass(frozen=True)
class Preview:
    """The match statistics of a pattern.

    It matches `hits` of the `candidates` distinct candidates, of which `new_hits` match no anchor of the
    scenario. `yeses` and `noes` count the positive and negative training reviews among the hits.
    """

    pattern: str
    candidates: int
    hits: int
    new_hits: int
    yeses: int
    noes: int
    examples: list[Highlight]
