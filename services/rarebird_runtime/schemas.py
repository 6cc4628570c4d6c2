"""Dataclasses of the messages that only the services exchange."""

from dataclasses import dataclass

from rarebird.options import Options
from rarebird.posts.post import Post
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.alerts import DeadLetter
from rarebird.schemas.connections import Destination, Source
from rarebird.schemas.gates import Gate, ScenarioSummary
from rarebird.schemas.ingest import CandidateRecord, DriftCounts
from rarebird.schemas.releases import Provenance


@dataclass(frozen=True)
class JobSpec:
    """A job's inputs, fixed at submission. If `encoder` is None, the worker's setting applies."""

    project: str
    sheet_version: int
    entities_version: int
    options: Options
    encoder: str | None
    recent: bool
    live_release: int | None
    project_uid: str


@dataclass(frozen=True)
class NewRelease:
    """The output of a training job.

    `bundle`, `sample` and `embeddings` are artifact keys. `pool` (the audit pool) and `baseline` (the drift
    baseline) come from the holdout set. `refused` explains each scenario that could not be trained.
    `candidates_per_post` is of the corpus.
    """

    bundle: str
    sample: str
    embeddings: str
    provenance: Provenance
    summaries: list[ScenarioSummary]
    refused: list[str]
    pool: list[CandidateRecord]
    baseline: DriftCounts
    candidates_per_post: float


@dataclass(frozen=True)
class ServingConfig:
    """The artifact keys, gates and minimum thresholds (`floors`, by scenario) for serving one release."""

    release: int
    bundle: str
    sample: str
    embeddings: str
    gates: list[Gate]
    floors: dict[str, float]
    entities_version: int
    project_uid: str


@dataclass(frozen=True)
class IngestBatch:
    """One batch of an ingest stream, committed atomically.

    `sampled_posts` are stored for retraining. `idempotency_key` is the same for every batch of a stream, and
    for every retry of the stream.
    """

    release: int
    candidates: list[CandidateRecord]
    tombstones: list[Tombstone]
    dead_letters: list[DeadLetter]
    drift_counts: DriftCounts
    sampled_posts: list[Post]
    notify: bool
    source: str | None
    cursor: str | None
    last_post: str | None
    idempotency_key: str
    project_uid: str
    last_post_id: str


@dataclass(frozen=True)
class CommitResult:
    """Indexes into `IngestBatch.candidates`: the new alerts, and those whose id belongs to another text."""

    new_indexes: list[int]
    conflict_indexes: list[int]


@dataclass(frozen=True)
class Leases:
    """The connections, with their secrets, that one relay may run until it renews its leases."""

    sources: list[Source]
    destinations: list[Destination]
    duration_seconds: int


@dataclass(frozen=True)
class TrafficPage:
    """New posts of the traffic sample, which end at `cursor`. Those up to `expired_cursor` have left it."""

    posts: list[Post]
    cursor: int
    expired_cursor: int
