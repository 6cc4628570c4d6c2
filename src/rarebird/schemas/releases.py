"""Training jobs, releases and audits."""

from dataclasses import dataclass, field
from enum import StrEnum

from rarebird.options import Options
from rarebird.schemas.gates import Gate, GateChange, ScenarioSummary
from rarebird.schemas.results import Span

# The estimate of recall can be several times too high, so the warning starts well above "nearly silent".
_LOW_RECALL = 0.2


class JobState(StrEnum):
    """The state of a training job."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    """A training job. `progress` ranges from 0 to 1."""

    id: int
    project: str
    state: JobState
    step: str
    progress: float
    attempt: int
    who: str
    created_at: str
    error: str | None = None
    release: int | None = None

    @property
    def is_finished(self) -> bool:
        """Whether the job is in a terminal state."""
        return self.state not in (JobState.QUEUED, JobState.RUNNING)


@dataclass(frozen=True)
class Provenance:
    """The inputs of a release. `corpus` and `reviews_digest` are content hashes."""

    sheet_version: int
    entities_version: int
    corpus: str
    posts: int
    reviews: int
    reviews_digest: str
    encoder: str
    options: Options


@dataclass(frozen=True)
class ScenarioRelease:
    """One scenario of a release. `alerts_per_100k` is the gate's expected alert count per 100,000 posts.

    `estimated_precision` and `estimated_recall` come from the models; the measurements are in `gate`.
    `audit_change` compares the gate with the one that the models would set, and is null if they are equal.
    """

    summary: ScenarioSummary
    gate: Gate
    alerts_per_100k: float
    estimated_precision: float = 0.0
    estimated_recall: float | None = None
    warnings: list[str] = field(default_factory=list)
    audit_change: GateChange | None = None

    @property
    def best_precision(self) -> float:
        """The highest estimated precision at any threshold."""
        return self.gate.best_precision or max(point.precision for point in self.summary.curve)

    @property
    def is_target_unreachable(self) -> bool:
        """Whether no threshold is expected to reach the target, so that only the highest scores alert."""
        return not self.gate.certified and self.best_precision < self.gate.target

    @property
    def recall(self) -> float | None:
        """The measured recall, or else the estimated one."""
        return self.gate.measured_recall.estimate if self.gate.measured_recall else self.estimated_recall

    @property
    def has_low_recall(self) -> bool:
        """Whether the gate misses most events."""
        return self.recall is not None and self.recall < _LOW_RECALL


@dataclass(frozen=True)
class ReleaseInfo:
    """A release.

    `holds` describes the regressions that promoting it would cause or, in the response to a promotion or
    rollback, did cause. `changes` likewise has the cost of each gate that differs from the live one.
    `refused` gives the reason for each scenario that failed to train.
    """

    id: int
    live: bool
    created_at: str
    who: str
    provenance: Provenance
    scenarios: list[ScenarioRelease]
    holds: list[str]
    refused: list[str]
    changes: list[GateChange] = field(default_factory=list)


@dataclass(frozen=True)
class ScenarioComparison:
    """One scenario in two releases. `before` or `after` is null if that release does not contain it."""

    scenario: str
    same_scoring: bool
    before: ScenarioRelease | None
    after: ScenarioRelease | None


@dataclass(frozen=True)
class Comparison:
    """The differences between the releases `before` and `after`."""

    before: int
    after: int
    rules_added: int
    rules_removed: int
    scenarios: list[ScenarioComparison]


@dataclass(frozen=True)
class ReviewItem:
    """A candidate to label. An audit item has a `draw` id and no `score`."""

    id: str
    entity: str | None
    scenario: str
    text: str
    entity_spans: list[Span]
    draw: str | None = None
    score: float | None = None


class AuditState(StrEnum):
    """The state of an audit. A certified audit goes on until it has stopped."""

    PLANNED = "planned"
    OPEN = "open"
    CERTIFIED = "certified"
    NOT_PROVED = "not proved"


@dataclass(frozen=True)
class Audit:
    """The audit numbered `round` among its scorer's. `message` is a human-readable summary.

    `size` is the number of answers to plan for, and `best_target` the highest precision that they could
    certify. `stopped` means that more answers are unlikely to help, and `waiting` that the pool has no
    candidate worth drawing. `certificate_change` is the cost of the first certificate, until there is one.
    """

    scenario: str
    release: int
    round: int
    state: AuditState
    target: float
    pool: int
    size: int
    drawn: int
    answered: int
    best_target: float
    message: str
    yeses: int = 0
    stopped: bool = False
    waiting: bool = False
    certificate_change: GateChange | None = None


@dataclass(frozen=True)
class RecallAudit:
    """The state of a scenario's recall audit. `message` is a human-readable summary.

    `answered` counts the answers under the gate, and `missed` the positives among them. With `needs_sample`,
    the next request for draws first samples the holdout set and the traffic.
    """

    scenario: str
    release: int
    answered: int
    missed: int
    needs_sample: bool
    message: str


@dataclass(frozen=True)
class TeacherAnswer:
    """A model label for the post `id`. `key` is a hash of the teacher, the description and the text."""

    id: str
    key: int
    probability: float
