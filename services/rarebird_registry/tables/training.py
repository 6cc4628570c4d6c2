"""The tables of reviews, teacher answers, jobs and releases."""

from sqlalchemy import (
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    Actor,
    AutoIncrementKey,
    Base,
    BigInt,
    Count,
    CurrentTimestamp,
    EntityName,
    IntegerKey,
    Json,
    JsonList,
    ProjectKey,
    ProjectName,
    TextKey,
)


class ReviewRow(Base):
    """A review. Per scenario, a candidate has at most one training review, and one audit review per text."""

    __tablename__ = "reviews"
    __table_args__ = (UniqueConstraint("project", "scenario", "id", "entity", "text_key"),)
    number: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    scenario: Mapped[str]
    id: Mapped[str]
    """The post's id. `text`, `author`, `created_at` and `link` are also the post's."""
    entity: Mapped[EntityName]
    text_key: Mapped[BigInt]
    """`DrawRow.text_key` for an audit review, or 0 for a training review."""
    label: Mapped[str]
    draw: Mapped[str | None]
    """`DrawRow.draw` for an audit review, or null for a training review."""
    reviewer: Mapped[str]
    reviewed_at: Mapped[str]
    """Free text, as imported. Defaults to the time of saving."""
    text: Mapped[str | None]
    """Null if the text is unknown, or was erased by a deletion or an edit."""
    author: Mapped[str | None]
    created_at: Mapped[str | None]
    link: Mapped[str | None]


class TeacherAnswerRow(Base):
    """A teacher's answer about a post. It is a model label, and is never evidence for a certificate."""

    __tablename__ = "teacher_answers"
    project: Mapped[ProjectKey]
    id: Mapped[TextKey]
    """The post's id."""
    key: Mapped[IntegerKey]
    """A hash of the teacher's name, the description and the text."""
    probability: Mapped[float]


class ShownPostRow(Base):
    """Records that guided selection has shown the post `id` to the actor `who` for `scenario`."""

    __tablename__ = "shown"
    project: Mapped[ProjectKey]
    who: Mapped[TextKey]
    scenario: Mapped[TextKey]
    id: Mapped[TextKey]


class JobRow(Base):
    """A training job. Ids are never reused, since tasks of a removed project's job may still be running."""

    __tablename__ = "jobs"
    __table_args__ = ({"sqlite_autoincrement": True},)
    id: Mapped[AutoIncrementKey]
    project: Mapped[ProjectName]
    spec: Mapped[Json]
    """A `JobSpec`."""
    state: Mapped[str] = mapped_column(index=True)
    step: Mapped[str]
    """The user-facing label of the current step."""
    progress: Mapped[float] = mapped_column(default=0.0)
    """From 0 to 1."""
    attempt: Mapped[Count]
    """Number of the current attempt, from 1. Calls from earlier attempts are rejected."""
    heartbeat: Mapped[float] = mapped_column(default=0.0)
    """Time of the last heartbeat, or of the start of the attempt."""
    who: Mapped[Actor]
    created_at: Mapped[CurrentTimestamp]
    error: Mapped[str | None]
    release: Mapped[int | None]
    """Id of the release that the finished job produced."""


class ReleaseRow(Base):
    """A release. Its per-scenario state is in `ScenarioRow`."""

    __tablename__ = "releases"
    project: Mapped[ProjectKey]
    id: Mapped[IntegerKey]
    bundle: Mapped[str]
    """Artifact key of the serialized models."""
    sample: Mapped[str]
    """Artifact key of the training sample."""
    embeddings: Mapped[str]
    """Artifact key of the sample's embeddings: `{sample}.{encoder}`."""
    provenance: Mapped[Json]
    """A `Provenance`."""
    baseline: Mapped[Json]
    """The `DriftCounts` of the holdout set."""
    holds: Mapped[JsonList]
    """Reasons that blocked automatic promotion when the release was added."""
    refused: Mapped[JsonList]
    """One message for each scenario that could not be trained."""
    who: Mapped[str]
    created_at: Mapped[CurrentTimestamp]
