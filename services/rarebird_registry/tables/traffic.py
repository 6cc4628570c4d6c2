"""The tables of drift counts, the traffic sample and dead letters."""

from sqlalchemy import (
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    AutoIncrementKey,
    Base,
    BigInt,
    CurrentTimestamp,
    IntegerKey,
    Json,
    ProjectKey,
    ProjectName,
)


class DriftCountsRow(Base):
    """Drift counts over one window of ingested posts."""

    __tablename__ = "activity"
    __table_args__ = (Index("activity_by_release", "project", "release", "id"),)
    id: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    release: Mapped[int]
    posts: Mapped[int]
    """Number of posts in the window."""
    counts: Mapped[Json]
    """Counts by drift metric key."""
    alert_cursor: Mapped[BigInt]
    """The project's last alert cursor before the window."""


class TrafficRow(Base):
    """The posts that one batch added to the traffic sample."""

    __tablename__ = "traffic"
    project: Mapped[ProjectKey]
    total: Mapped[IntegerKey]
    """Cumulative count of the project's sampled posts, including this row's."""
    lines: Mapped[bytes] = mapped_column(deferred=True)
    """The posts, as NDJSON."""


class DeadLetterRow(Base):
    """Input that failed parsing or scoring."""

    __tablename__ = "set_aside"
    number: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    source: Mapped[str | None]
    error: Mapped[str]
    id: Mapped[str | None]
    """The post's id, if the input was parsed."""
    text: Mapped[str | None]
    at: Mapped[CurrentTimestamp]
