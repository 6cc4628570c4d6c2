"""The tables of gates and audits."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    ForeignKey,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    AutoIncrementKey,
    Base,
    BigInt,
    Count,
    CurrentTimestamp,
    EntityName,
    Flag,
    IntegerKey,
    Json,
    JsonList,
    ProjectKey,
    ProjectName,
    TextKey,
)


class ScenarioRow(Base):
    """One scenario of one release."""

    __tablename__ = "scenarios"
    project: Mapped[ProjectKey]
    release: Mapped[IntegerKey]
    scenario: Mapped[TextKey]
    fingerprint: Mapped[str]
    """Hash of the scorer. Releases with equal fingerprints share the audit pool and the audits."""
    floor: Mapped[float]
    """The minimum threshold of a gate. Ingest records the candidates that reach it."""
    gates: Mapped[JsonList]
    """Every version of the `Gate`, oldest first."""
    summary: Mapped[Json] = mapped_column(deferred=True)
    """A `ScenarioSummary`."""
    holdout: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True, deferred=True)
    """A `HoldoutSummary`, or null for a release of version 0.1."""


class PoolRow(Base):
    """A deduplicated candidate in the audit pool of the scorer `fingerprint`."""

    __tablename__ = "pool"
    __table_args__ = (
        UniqueConstraint("project", "fingerprint", "key", "entity"),
        Index("pool_by_post", "project", "id"),
        {"sqlite_autoincrement": True},
    )
    number: Mapped[AutoIncrementKey]
    """Increases in insertion order, and is never reused."""
    project: Mapped[ProjectName]
    fingerprint: Mapped[str]
    key: Mapped[BigInt]
    """The post's dedup key."""
    id: Mapped[str]
    """The post's id."""
    entity: Mapped[EntityName]
    score: Mapped[float]
    text: Mapped[str]
    entity_spans: Mapped[Json]
    """A list of `Span`: the entity's mentions in `text`."""


class AuditRow(Base):
    """A sequential precision audit of the scorer `fingerprint`. A new one starts only when one is due."""

    __tablename__ = "audits"
    __table_args__ = (UniqueConstraint("project", "fingerprint", "number"),)
    id: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    scenario: Mapped[str]
    fingerprint: Mapped[str]
    number: Mapped[int]
    """Position among the scorer's audits, from 1."""
    design: Mapped[Json]
    """An `AuditDesign`."""
    seed: Mapped[BigInt]
    """Random seed of the hash that orders the pool."""
    epochs: Mapped[JsonList]
    """Ascending values of `PoolRow.number`, such that later traffic never precedes a draw.

    The rows after `epochs[i]`, up to `epochs[i + 1]`, have priorities from i + 1 to i + 2. Priorities under 1
    are those of draws from version 0.1.
    """
    cursors: Mapped[JsonList]
    """`Evidence.cursors`."""
    min_answers: Mapped[Count]
    """The audit does not stop by itself before it has this many answers."""
    max_answers: Mapped[int | None]
    """It stops at this many answers, if set."""
    stored_certificate: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    """A `StoredCertificate`, or null."""
    due: Mapped[str | None]
    """Why a new audit is required, or null if none is."""
    due_after: Mapped[BigInt]
    """The last `PoolRow.number` when `due` was set. Later audits draw only rows above it."""
    traffic: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    """The recent `DriftCounts` when a repeated audit passed. It replaces the drift baseline."""
    created_at: Mapped[CurrentTimestamp]


class RecallSampleRow(Base):
    """The sample of a recall audit of the scorer `fingerprint`. All its draws are stored with it."""

    __tablename__ = "recall_samples"
    id: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    fingerprint: Mapped[str]
    strata: Mapped[Json]
    """A `RecallStrata`."""
    source_posts: Mapped[BigInt]
    """The approximate number of holdout and sampled traffic posts when it was drawn."""
    is_due: Mapped[Flag]
    """Whether drift or new entities require a new sample."""


class DrawRow(Base):
    """A copy of a candidate that was sampled, for either a precision audit or a recall sample."""

    __tablename__ = "draws"
    __table_args__ = (Index("draws_by_post", "project", "id"),)
    draw: Mapped[TextKey]
    """Random token, which a review must carry to count as an audit review."""
    audit: Mapped[int | None] = mapped_column(BigInteger, ForeignKey("audits.id"), index=True)
    recall_sample: Mapped[int | None] = mapped_column(BigInteger, ForeignKey("recall_samples.id"), index=True)
    priority: Mapped[float]
    """Draws are served and tested in ascending order of it."""
    pool_number: Mapped[int | None] = mapped_column(BigInteger)
    """The `PoolRow.number` of a precision audit's draw."""
    project: Mapped[ProjectName]
    scenario: Mapped[str]
    id: Mapped[str]
    """The post's id."""
    entity: Mapped[EntityName]
    score: Mapped[float]
    text: Mapped[str | None]
    """Null once the post is deleted or edited."""
    text_key: Mapped[BigInt]
    """`compute_text_key` of the sampled text. It joins to the review even after `text` is erased."""
    entity_spans: Mapped[Json]
