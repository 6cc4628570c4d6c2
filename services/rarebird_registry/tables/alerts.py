"""The tables of alerts, near misses, stories and mutes."""

from sqlalchemy import (
    BigInteger,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    Actor,
    AutoIncrementKey,
    Base,
    BigInt,
    CurrentTimestamp,
    EntityName,
    Flag,
    IntegerKey,
    Json,
    JsonList,
    ProjectKey,
    ProjectName,
)

_FILTERED_COLUMNS = "at", "entity", "scenario", "score", "muted"


class ScoredPostColumns:
    """The columns that alerts and near misses share."""

    id: Mapped[str]
    """The post's id."""
    entity: Mapped[EntityName]
    scenario: Mapped[str]
    score: Mapped[float]
    certified: Mapped[bool]
    release: Mapped[int]
    gate: Mapped[int]
    """Version of the gate."""
    text: Mapped[str]
    why: Mapped[Json]
    """An `Explanation`."""
    author: Mapped[str | None]
    link: Mapped[str | None]
    at: Mapped[str]
    """The post's creation time, or its arrival time if that is unknown."""
    story: Mapped[BigInt]
    muted: Mapped[Flag]
    counterparts: Mapped[JsonList]


class AlertRow(ScoredPostColumns, Base):
    """An alert: one post, entity and scenario whose score reached the gate's threshold."""

    __tablename__ = "alerts"
    __table_args__ = (
        UniqueConstraint("project", "id", "entity", "scenario"),
        # One covering index per sort order: a page costs at most one scan of it.
        Index("alerts_by_story", "project", "story", "cursor", *_FILTERED_COLUMNS),
        Index("alerts_by_cursor", "project", "cursor", *_FILTERED_COLUMNS),
    )
    project: Mapped[ProjectKey]
    cursor: Mapped[IntegerKey]
    """Sequence number within the project, in commit order."""
    stored_at: Mapped[CurrentTimestamp]
    request: Mapped[str] = mapped_column(default="")
    """Request id of the ingest that stored the alert. Retries of that ingest have the same id."""
    told_in: Mapped[str] = mapped_column(default="")
    """`{stream} {number}`: the attempt and the batch that last returned the alert as new."""


class NearMissRow(ScoredPostColumns, Base):
    """An ingested candidate that scored between its scenario's floor and the gate's threshold."""

    __tablename__ = "near_misses"
    __table_args__ = (
        UniqueConstraint("project", "id", "entity", "scenario"),
        Index("near_misses_by_cursor", "project", "cursor"),
        {"sqlite_autoincrement": True},
    )
    cursor: Mapped[AutoIncrementKey]
    """Increases in commit order within a project, and is never reused."""
    project: Mapped[ProjectName]


class SearchDocumentRow(Base):
    """The searchable words of an alert or a near miss.

    The full-text index of `words` differs by database, so it is declared only in migration 0005.
    """

    __tablename__ = "search_documents"
    __table_args__ = (Index("search_documents_by_cursor", "cursor"),)
    number: Mapped[AutoIncrementKey]
    """The row id in SQLite's index. VACUUM may change the implicit row ids of `alerts`."""
    project: Mapped[ProjectName]
    is_near_miss: Mapped[bool]
    cursor: Mapped[BigInt]
    words: Mapped[str]


class StoryRow(Base):
    """A cluster of alerts about one event. It holds hashes of their words, and no text."""

    __tablename__ = "stories"
    __table_args__ = (Index("stories_by_expiry", "project", "expires_at"),)
    project: Mapped[ProjectKey]
    id: Mapped[IntegerKey]
    scenario: Mapped[str]
    entity: Mapped[EntityName]
    first: Mapped[float]
    """Earliest `AlertRow.at` of the story's alerts, as a Unix time. `last` is the latest."""
    last: Mapped[float]
    signatures: Mapped[bytes]
    """A list of `Signature`, as MessagePack."""
    stages: Mapped[int]
    """A set of `Stage` flags."""
    notified: Mapped[bool]
    """True once the story has been passed to the outbox, so that later alerts do not notify."""
    expires_at: Mapped[float | None]
    """Set while the story has no alerts: when the row may be deleted."""
    merged_into: Mapped[int | None] = mapped_column(BigInteger)
    """The story that took its alerts, so that a link to this one still works."""


class StoryTermRow(Base):
    """A posting of the inverted index by which a new alert finds the stories to compare with."""

    __tablename__ = "story_terms"
    __table_args__ = (Index("story_terms_by_story", "project", "story"), {"sqlite_with_rowid": False})
    project: Mapped[ProjectKey]
    term: Mapped[IntegerKey]
    """The hash of a scenario and an entity in the high 31 bits, and of a word in the low 32."""
    story: Mapped[IntegerKey]


class MuteRow(Base):
    """A mute."""

    __tablename__ = "mutes"
    id: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    kind: Mapped[str]
    value: Mapped[str]
    """By `kind`: a story id, a normalized author or a pattern."""
    who: Mapped[Actor]
