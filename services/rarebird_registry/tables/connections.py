"""The tables of sources, their accounts, destinations and deliveries."""

from typing import Any

from sqlalchemy import JSON, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    Base,
    BigInt,
    Count,
    CurrentTimestamp,
    Flag,
    Json,
    JsonList,
    ProjectKey,
    ProjectName,
    TextKey,
)


class LeasedConnectionMixin:
    """The columns that sources and destinations share."""

    project: Mapped[ProjectKey]
    name: Mapped[TextKey]
    spec: Mapped[Json]
    """A `SourceSpec` or a `DestinationSpec`, including its secret."""
    health: Mapped[str] = mapped_column(default="starting")
    detail: Mapped[str] = mapped_column(default="")
    """User-facing explanation of `health`."""
    relay: Mapped[str | None]
    """Name of the relay that last held the lease."""
    leased_until: Mapped[float] = mapped_column(default=0.0)


class SourceRow(LeasedConnectionMixin, Base):
    """A live source of posts."""

    __tablename__ = "sources"
    paused: Mapped[Flag]
    cursor: Mapped[str | None]
    """The protocol-specific position from which the source resumes."""
    posts: Mapped[BigInt]
    """Number of committed posts."""
    last_post_at: Mapped[str | None]
    last_post: Mapped[str | None]
    """Start of the text of the last committed post, or null once it is deleted or edited."""
    last_post_id: Mapped[str | None]
    gaps: Mapped[Count]
    """Number of times that posts were lost upstream. `last_gap` describes the latest."""
    last_gap: Mapped[str | None]
    collection: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    """The latest `Collection`, or null."""


class HandleRow(Base):
    """A cached `HandleResolution`."""

    __tablename__ = "handles"
    project: Mapped[ProjectKey]
    handle: Mapped[TextKey]
    did: Mapped[str | None]
    resolved_at: Mapped[float]


class PostAccountRow(Base):
    """The account of the X post `id`. X's compliance events identify an account only by its number."""

    __tablename__ = "post_accounts"
    project: Mapped[ProjectKey]
    account: Mapped[TextKey]
    id: Mapped[TextKey]


class DestinationRow(LeasedConnectionMixin, Base):
    """A destination of story notifications."""

    __tablename__ = "destinations"
    delivered: Mapped[Count]
    """Number of successful deliveries."""
    last_delivery_at: Mapped[str | None]


class DeliveryRow(Base):
    """One message in the transactional outbox."""

    __tablename__ = "deliveries"
    __table_args__ = (Index("deliveries_due", "project", "destination", "state", "due"),)
    id: Mapped[TextKey]
    project: Mapped[ProjectName]
    destination: Mapped[str]
    stories: Mapped[JsonList]
    """Story ids: none for a test delivery, and possibly several for a digest or a burst."""
    is_sealed: Mapped[bool] = mapped_column(default=False, server_default=false())
    """True once a relay has read the delivery, after which no story is added under its id."""
    state: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[Count]
    due: Mapped[float]
    """Time of the next attempt, or of the successful one."""
    error: Mapped[str | None]
    """Error of the last attempt."""
    created_at: Mapped[CurrentTimestamp]
