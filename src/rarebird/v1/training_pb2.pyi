import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rarebird.v1 import records_pb2 as _records_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Label(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LABEL_UNSPECIFIED: _ClassVar[Label]
    LABEL_YES: _ClassVar[Label]
    LABEL_NO: _ClassVar[Label]
    LABEL_SKIP: _ClassVar[Label]

class Recipe(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RECIPE_UNSPECIFIED: _ClassVar[Recipe]
    RECIPE_DEFAULT: _ClassVar[Recipe]
    RECIPE_PAPER: _ClassVar[Recipe]

class LabelModelKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LABEL_MODEL_KIND_UNSPECIFIED: _ClassVar[LabelModelKind]
    LABEL_MODEL_KIND_RAREBIRD: _ClassVar[LabelModelKind]
    LABEL_MODEL_KIND_SNORKEL: _ClassVar[LabelModelKind]
    LABEL_MODEL_KIND_MAJORITY: _ClassVar[LabelModelKind]

class JobState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    JOB_STATE_UNSPECIFIED: _ClassVar[JobState]
    JOB_STATE_QUEUED: _ClassVar[JobState]
    JOB_STATE_RUNNING: _ClassVar[JobState]
    JOB_STATE_DONE: _ClassVar[JobState]
    JOB_STATE_FAILED: _ClassVar[JobState]
    JOB_STATE_CANCELLED: _ClassVar[JobState]

class AuditState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUDIT_STATE_UNSPECIFIED: _ClassVar[AuditState]
    AUDIT_STATE_PLANNED: _ClassVar[AuditState]
    AUDIT_STATE_OPEN: _ClassVar[AuditState]
    AUDIT_STATE_CERTIFIED: _ClassVar[AuditState]
    AUDIT_STATE_NOT_PROVED: _ClassVar[AuditState]
LABEL_UNSPECIFIED: Label
LABEL_YES: Label
LABEL_NO: Label
LABEL_SKIP: Label
RECIPE_UNSPECIFIED: Recipe
RECIPE_DEFAULT: Recipe
RECIPE_PAPER: Recipe
LABEL_MODEL_KIND_UNSPECIFIED: LabelModelKind
LABEL_MODEL_KIND_RAREBIRD: LabelModelKind
LABEL_MODEL_KIND_SNORKEL: LabelModelKind
LABEL_MODEL_KIND_MAJORITY: LabelModelKind
JOB_STATE_UNSPECIFIED: JobState
JOB_STATE_QUEUED: JobState
JOB_STATE_RUNNING: JobState
JOB_STATE_DONE: JobState
JOB_STATE_FAILED: JobState
JOB_STATE_CANCELLED: JobState
AUDIT_STATE_UNSPECIFIED: AuditState
AUDIT_STATE_PLANNED: AuditState
AUDIT_STATE_OPEN: AuditState
AUDIT_STATE_CERTIFIED: AuditState
AUDIT_STATE_NOT_PROVED: AuditState

class Review(_message.Message):
    __slots__ = ("id", "scenario", "label", "entity", "draw", "reviewer", "reviewed_at", "text", "author", "created_at", "link")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    DRAW_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_AT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    id: str
    scenario: str
    label: Label
    entity: str
    draw: str
    reviewer: str
    reviewed_at: str
    text: str
    author: str
    created_at: _timestamp_pb2.Timestamp
    link: str
    def __init__(self, id: _Optional[str] = ..., scenario: _Optional[str] = ..., label: _Optional[_Union[Label, str]] = ..., entity: _Optional[str] = ..., draw: _Optional[str] = ..., reviewer: _Optional[str] = ..., reviewed_at: _Optional[str] = ..., text: _Optional[str] = ..., author: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., link: _Optional[str] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("recipe", "precision", "precisions", "base_rates", "label_model", "seed")
    class PrecisionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class BaseRatesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    PRECISIONS_FIELD_NUMBER: _ClassVar[int]
    BASE_RATES_FIELD_NUMBER: _ClassVar[int]
    LABEL_MODEL_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    recipe: Recipe
    precision: float
    precisions: _containers.ScalarMap[str, float]
    base_rates: _containers.ScalarMap[str, float]
    label_model: LabelModelKind
    seed: int
    def __init__(self, recipe: _Optional[_Union[Recipe, str]] = ..., precision: _Optional[float] = ..., precisions: _Optional[_Mapping[str, float]] = ..., base_rates: _Optional[_Mapping[str, float]] = ..., label_model: _Optional[_Union[LabelModelKind, str]] = ..., seed: _Optional[int] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "project", "state", "step", "progress", "attempt", "who", "created_at", "error", "release")
    ID_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    id: int
    project: str
    state: JobState
    step: str
    progress: float
    attempt: int
    who: str
    created_at: _timestamp_pb2.Timestamp
    error: str
    release: int
    def __init__(self, id: _Optional[int] = ..., project: _Optional[str] = ..., state: _Optional[_Union[JobState, str]] = ..., step: _Optional[str] = ..., progress: _Optional[float] = ..., attempt: _Optional[int] = ..., who: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., error: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class JobSpec(_message.Message):
    __slots__ = ("project", "sheet_version", "entities_version", "options", "encoder", "recent", "live_release", "project_uid")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SHEET_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_VERSION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    LIVE_RELEASE_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    project: str
    sheet_version: int
    entities_version: int
    options: Options
    encoder: str
    recent: bool
    live_release: int
    project_uid: str
    def __init__(self, project: _Optional[str] = ..., sheet_version: _Optional[int] = ..., entities_version: _Optional[int] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., encoder: _Optional[str] = ..., recent: _Optional[bool] = ..., live_release: _Optional[int] = ..., project_uid: _Optional[str] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("sheet_version", "entities_version", "corpus", "posts", "reviews", "reviews_digest", "encoder", "options")
    SHEET_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_VERSION_FIELD_NUMBER: _ClassVar[int]
    CORPUS_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    REVIEWS_FIELD_NUMBER: _ClassVar[int]
    REVIEWS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    sheet_version: int
    entities_version: int
    corpus: str
    posts: int
    reviews: int
    reviews_digest: str
    encoder: str
    options: Options
    def __init__(self, sheet_version: _Optional[int] = ..., entities_version: _Optional[int] = ..., corpus: _Optional[str] = ..., posts: _Optional[int] = ..., reviews: _Optional[int] = ..., reviews_digest: _Optional[str] = ..., encoder: _Optional[str] = ..., options: _Optional[_Union[Options, _Mapping]] = ...) -> None: ...

class CurvePoint(_message.Message):
    __slots__ = ("threshold", "alerts_per_100k", "precision")
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    ALERTS_PER_100K_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    threshold: float
    alerts_per_100k: float
    precision: float
    def __init__(self, threshold: _Optional[float] = ..., alerts_per_100k: _Optional[float] = ..., precision: _Optional[float] = ...) -> None: ...

class ScenarioSummary(_message.Message):
    __slots__ = ("scenario", "fingerprint", "base_rate", "floor", "cascade_keeps", "curve", "rule_weights", "unseen_anchor_scores")
    class RuleWeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class UnseenAnchorScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    BASE_RATE_FIELD_NUMBER: _ClassVar[int]
    FLOOR_FIELD_NUMBER: _ClassVar[int]
    CASCADE_KEEPS_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    RULE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_ANCHOR_SCORES_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    fingerprint: str
    base_rate: float
    floor: float
    cascade_keeps: float
    curve: _containers.RepeatedCompositeFieldContainer[CurvePoint]
    rule_weights: _containers.ScalarMap[str, float]
    unseen_anchor_scores: _containers.ScalarMap[str, float]
    def __init__(self, scenario: _Optional[str] = ..., fingerprint: _Optional[str] = ..., base_rate: _Optional[float] = ..., floor: _Optional[float] = ..., cascade_keeps: _Optional[float] = ..., curve: _Optional[_Iterable[_Union[CurvePoint, _Mapping]]] = ..., rule_weights: _Optional[_Mapping[str, float]] = ..., unseen_anchor_scores: _Optional[_Mapping[str, float]] = ...) -> None: ...

class CandidateRecord(_message.Message):
    __slots__ = ("result", "key", "author", "link", "created_at")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    result: _records_pb2.Result
    key: int
    author: str
    link: str
    created_at: _timestamp_pb2.Timestamp
    def __init__(self, result: _Optional[_Union[_records_pb2.Result, _Mapping]] = ..., key: _Optional[int] = ..., author: _Optional[str] = ..., link: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class DriftCounts(_message.Message):
    __slots__ = ("posts", "counts")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    POSTS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    posts: int
    counts: _containers.ScalarMap[str, int]
    def __init__(self, posts: _Optional[int] = ..., counts: _Optional[_Mapping[str, int]] = ...) -> None: ...

class NewRelease(_message.Message):
    __slots__ = ("bundle", "sample", "embeddings", "provenance", "summaries", "refused", "pool", "baseline", "candidates_per_post")
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_PER_POST_FIELD_NUMBER: _ClassVar[int]
    bundle: str
    sample: str
    embeddings: str
    provenance: Provenance
    summaries: _containers.RepeatedCompositeFieldContainer[ScenarioSummary]
    refused: _containers.RepeatedScalarFieldContainer[str]
    pool: _containers.RepeatedCompositeFieldContainer[CandidateRecord]
    baseline: DriftCounts
    candidates_per_post: float
    def __init__(self, bundle: _Optional[str] = ..., sample: _Optional[str] = ..., embeddings: _Optional[str] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ..., summaries: _Optional[_Iterable[_Union[ScenarioSummary, _Mapping]]] = ..., refused: _Optional[_Iterable[str]] = ..., pool: _Optional[_Iterable[_Union[CandidateRecord, _Mapping]]] = ..., baseline: _Optional[_Union[DriftCounts, _Mapping]] = ..., candidates_per_post: _Optional[float] = ...) -> None: ...

class Measurement(_message.Message):
    __slots__ = ("estimate", "lower", "upper", "answer_count")
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    ANSWER_COUNT_FIELD_NUMBER: _ClassVar[int]
    estimate: float
    lower: float
    upper: float
    answer_count: int
    def __init__(self, estimate: _Optional[float] = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., answer_count: _Optional[int] = ...) -> None: ...

class Gate(_message.Message):
    __slots__ = ("scenario", "target", "threshold", "certified", "version", "bound", "round", "answers", "yeses", "due", "measured_precision", "measured_recall", "estimated_precision", "best_precision")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    YESES_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    MEASURED_PRECISION_FIELD_NUMBER: _ClassVar[int]
    MEASURED_RECALL_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_PRECISION_FIELD_NUMBER: _ClassVar[int]
    BEST_PRECISION_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    target: float
    threshold: float
    certified: bool
    version: int
    bound: float
    round: int
    answers: int
    yeses: int
    due: str
    measured_precision: Measurement
    measured_recall: Measurement
    estimated_precision: float
    best_precision: float
    def __init__(self, scenario: _Optional[str] = ..., target: _Optional[float] = ..., threshold: _Optional[float] = ..., certified: _Optional[bool] = ..., version: _Optional[int] = ..., bound: _Optional[float] = ..., round: _Optional[int] = ..., answers: _Optional[int] = ..., yeses: _Optional[int] = ..., due: _Optional[str] = ..., measured_precision: _Optional[_Union[Measurement, _Mapping]] = ..., measured_recall: _Optional[_Union[Measurement, _Mapping]] = ..., estimated_precision: _Optional[float] = ..., best_precision: _Optional[float] = ...) -> None: ...

class GateChange(_message.Message):
    __slots__ = ("scenario", "threshold_before", "threshold_after", "alerts_per_100k_before", "alerts_per_100k_after", "true_alert_ratio", "certified_after", "message")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_BEFORE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_AFTER_FIELD_NUMBER: _ClassVar[int]
    ALERTS_PER_100K_BEFORE_FIELD_NUMBER: _ClassVar[int]
    ALERTS_PER_100K_AFTER_FIELD_NUMBER: _ClassVar[int]
    TRUE_ALERT_RATIO_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_AFTER_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    threshold_before: float
    threshold_after: float
    alerts_per_100k_before: float
    alerts_per_100k_after: float
    true_alert_ratio: float
    certified_after: bool
    message: str
    def __init__(self, scenario: _Optional[str] = ..., threshold_before: _Optional[float] = ..., threshold_after: _Optional[float] = ..., alerts_per_100k_before: _Optional[float] = ..., alerts_per_100k_after: _Optional[float] = ..., true_alert_ratio: _Optional[float] = ..., certified_after: _Optional[bool] = ..., message: _Optional[str] = ...) -> None: ...

class ScenarioRelease(_message.Message):
    __slots__ = ("summary", "gate", "alerts_per_100k", "estimated_precision", "estimated_recall", "warnings", "audit_change")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    ALERTS_PER_100K_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_PRECISION_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_RECALL_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    AUDIT_CHANGE_FIELD_NUMBER: _ClassVar[int]
    summary: ScenarioSummary
    gate: Gate
    alerts_per_100k: float
    estimated_precision: float
    estimated_recall: float
    warnings: _containers.RepeatedScalarFieldContainer[str]
    audit_change: GateChange
    def __init__(self, summary: _Optional[_Union[ScenarioSummary, _Mapping]] = ..., gate: _Optional[_Union[Gate, _Mapping]] = ..., alerts_per_100k: _Optional[float] = ..., estimated_precision: _Optional[float] = ..., estimated_recall: _Optional[float] = ..., warnings: _Optional[_Iterable[str]] = ..., audit_change: _Optional[_Union[GateChange, _Mapping]] = ...) -> None: ...

class ReleaseInfo(_message.Message):
    __slots__ = ("id", "live", "created_at", "who", "provenance", "scenarios", "holds", "refused", "changes")
    ID_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    id: int
    live: bool
    created_at: _timestamp_pb2.Timestamp
    who: str
    provenance: Provenance
    scenarios: _containers.RepeatedCompositeFieldContainer[ScenarioRelease]
    holds: _containers.RepeatedScalarFieldContainer[str]
    refused: _containers.RepeatedScalarFieldContainer[str]
    changes: _containers.RepeatedCompositeFieldContainer[GateChange]
    def __init__(self, id: _Optional[int] = ..., live: _Optional[bool] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., who: _Optional[str] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ..., scenarios: _Optional[_Iterable[_Union[ScenarioRelease, _Mapping]]] = ..., holds: _Optional[_Iterable[str]] = ..., refused: _Optional[_Iterable[str]] = ..., changes: _Optional[_Iterable[_Union[GateChange, _Mapping]]] = ...) -> None: ...

class ScenarioComparison(_message.Message):
    __slots__ = ("scenario", "same_scoring", "before", "after")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    SAME_SCORING_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    same_scoring: bool
    before: ScenarioRelease
    after: ScenarioRelease
    def __init__(self, scenario: _Optional[str] = ..., same_scoring: _Optional[bool] = ..., before: _Optional[_Union[ScenarioRelease, _Mapping]] = ..., after: _Optional[_Union[ScenarioRelease, _Mapping]] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ("before", "after", "rules_added", "rules_removed", "scenarios")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    RULES_ADDED_FIELD_NUMBER: _ClassVar[int]
    RULES_REMOVED_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    before: int
    after: int
    rules_added: int
    rules_removed: int
    scenarios: _containers.RepeatedCompositeFieldContainer[ScenarioComparison]
    def __init__(self, before: _Optional[int] = ..., after: _Optional[int] = ..., rules_added: _Optional[int] = ..., rules_removed: _Optional[int] = ..., scenarios: _Optional[_Iterable[_Union[ScenarioComparison, _Mapping]]] = ...) -> None: ...

class ServingConfig(_message.Message):
    __slots__ = ("release", "bundle", "sample", "embeddings", "gates", "floors", "entities_version", "project_uid")
    class FloorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    GATES_FIELD_NUMBER: _ClassVar[int]
    FLOORS_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_VERSION_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    release: int
    bundle: str
    sample: str
    embeddings: str
    gates: _containers.RepeatedCompositeFieldContainer[Gate]
    floors: _containers.ScalarMap[str, float]
    entities_version: int
    project_uid: str
    def __init__(self, release: _Optional[int] = ..., bundle: _Optional[str] = ..., sample: _Optional[str] = ..., embeddings: _Optional[str] = ..., gates: _Optional[_Iterable[_Union[Gate, _Mapping]]] = ..., floors: _Optional[_Mapping[str, float]] = ..., entities_version: _Optional[int] = ..., project_uid: _Optional[str] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("scenario", "release", "round", "state", "target", "pool", "size", "drawn", "answered", "best_target", "message", "yeses", "stopped", "waiting", "certificate_change")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    DRAWN_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    BEST_TARGET_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    YESES_FIELD_NUMBER: _ClassVar[int]
    STOPPED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_CHANGE_FIELD_NUMBER: _ClassVar[int]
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
    yeses: int
    stopped: bool
    waiting: bool
    certificate_change: GateChange
    def __init__(self, scenario: _Optional[str] = ..., release: _Optional[int] = ..., round: _Optional[int] = ..., state: _Optional[_Union[AuditState, str]] = ..., target: _Optional[float] = ..., pool: _Optional[int] = ..., size: _Optional[int] = ..., drawn: _Optional[int] = ..., answered: _Optional[int] = ..., best_target: _Optional[float] = ..., message: _Optional[str] = ..., yeses: _Optional[int] = ..., stopped: _Optional[bool] = ..., waiting: _Optional[bool] = ..., certificate_change: _Optional[_Union[GateChange, _Mapping]] = ...) -> None: ...

class RecallAudit(_message.Message):
    __slots__ = ("scenario", "release", "answered", "missed", "needs_sample", "message")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    NEEDS_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    release: int
    answered: int
    missed: int
    needs_sample: bool
    message: str
    def __init__(self, scenario: _Optional[str] = ..., release: _Optional[int] = ..., answered: _Optional[int] = ..., missed: _Optional[int] = ..., needs_sample: _Optional[bool] = ..., message: _Optional[str] = ...) -> None: ...

class RecallStrata(_message.Message):
    __slots__ = ("min_scores", "max_scores", "sizes", "pivot_rank")
    MIN_SCORES_FIELD_NUMBER: _ClassVar[int]
    MAX_SCORES_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    PIVOT_RANK_FIELD_NUMBER: _ClassVar[int]
    min_scores: _containers.RepeatedScalarFieldContainer[float]
    max_scores: _containers.RepeatedScalarFieldContainer[float]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    pivot_rank: int
    def __init__(self, min_scores: _Optional[_Iterable[float]] = ..., max_scores: _Optional[_Iterable[float]] = ..., sizes: _Optional[_Iterable[int]] = ..., pivot_rank: _Optional[int] = ...) -> None: ...

class SaveReviewsRequest(_message.Message):
    __slots__ = ("project", "reviews")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    REVIEWS_FIELD_NUMBER: _ClassVar[int]
    project: str
    reviews: _containers.RepeatedCompositeFieldContainer[Review]
    def __init__(self, project: _Optional[str] = ..., reviews: _Optional[_Iterable[_Union[Review, _Mapping]]] = ...) -> None: ...

class WithdrawReviewRequest(_message.Message):
    __slots__ = ("project", "review")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    project: str
    review: Review
    def __init__(self, project: _Optional[str] = ..., review: _Optional[_Union[Review, _Mapping]] = ...) -> None: ...

class ListReviewsRequest(_message.Message):
    __slots__ = ("project", "scenario")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ...) -> None: ...

class ListReviewsResponse(_message.Message):
    __slots__ = ("reviews",)
    REVIEWS_FIELD_NUMBER: _ClassVar[int]
    reviews: _containers.RepeatedCompositeFieldContainer[Review]
    def __init__(self, reviews: _Optional[_Iterable[_Union[Review, _Mapping]]] = ...) -> None: ...

class ListShownPostsRequest(_message.Message):
    __slots__ = ("project", "scenario")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ...) -> None: ...

class ListShownPostsResponse(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class MarkPostsShownRequest(_message.Message):
    __slots__ = ("project", "scenario", "ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class TeacherAnswer(_message.Message):
    __slots__ = ("id", "key", "probability")
    ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    id: str
    key: int
    probability: float
    def __init__(self, id: _Optional[str] = ..., key: _Optional[int] = ..., probability: _Optional[float] = ...) -> None: ...

class SaveTeacherAnswersRequest(_message.Message):
    __slots__ = ("project", "project_uid", "answers")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    project: str
    project_uid: str
    answers: _containers.RepeatedCompositeFieldContainer[TeacherAnswer]
    def __init__(self, project: _Optional[str] = ..., project_uid: _Optional[str] = ..., answers: _Optional[_Iterable[_Union[TeacherAnswer, _Mapping]]] = ...) -> None: ...

class ListTeacherAnswersRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListTeacherAnswersResponse(_message.Message):
    __slots__ = ("answers",)
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    answers: _containers.RepeatedCompositeFieldContainer[TeacherAnswer]
    def __init__(self, answers: _Optional[_Iterable[_Union[TeacherAnswer, _Mapping]]] = ...) -> None: ...

class StartJobRequest(_message.Message):
    __slots__ = ("project", "options", "encoder", "recent")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    project: str
    options: Options
    encoder: str
    recent: bool
    def __init__(self, project: _Optional[str] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., encoder: _Optional[str] = ..., recent: _Optional[bool] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("project", "id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("project", "limit")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    project: str
    limit: int
    def __init__(self, project: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs",)
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("project", "id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class RecordHeartbeatRequest(_message.Message):
    __slots__ = ("job", "attempt", "step", "progress")
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    job: int
    attempt: int
    step: str
    progress: float
    def __init__(self, job: _Optional[int] = ..., attempt: _Optional[int] = ..., step: _Optional[str] = ..., progress: _Optional[float] = ...) -> None: ...

class FailJobRequest(_message.Message):
    __slots__ = ("job", "attempt", "error", "retryable")
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RETRYABLE_FIELD_NUMBER: _ClassVar[int]
    job: int
    attempt: int
    error: str
    retryable: bool
    def __init__(self, job: _Optional[int] = ..., attempt: _Optional[int] = ..., error: _Optional[str] = ..., retryable: _Optional[bool] = ...) -> None: ...

class FinishJobRequest(_message.Message):
    __slots__ = ("job", "attempt", "release")
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    job: int
    attempt: int
    release: NewRelease
    def __init__(self, job: _Optional[int] = ..., attempt: _Optional[int] = ..., release: _Optional[_Union[NewRelease, _Mapping]] = ...) -> None: ...

class ListReleasesRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListReleasesResponse(_message.Message):
    __slots__ = ("releases",)
    RELEASES_FIELD_NUMBER: _ClassVar[int]
    releases: _containers.RepeatedCompositeFieldContainer[ReleaseInfo]
    def __init__(self, releases: _Optional[_Iterable[_Union[ReleaseInfo, _Mapping]]] = ...) -> None: ...

class GetReleaseRequest(_message.Message):
    __slots__ = ("project", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    release: int
    def __init__(self, project: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class PromoteReleaseRequest(_message.Message):
    __slots__ = ("project", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    release: int
    def __init__(self, project: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class CompareReleasesRequest(_message.Message):
    __slots__ = ("project", "before", "after")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    project: str
    before: int
    after: int
    def __init__(self, project: _Optional[str] = ..., before: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...

class RollBackReleaseRequest(_message.Message):
    __slots__ = ("project", "from_release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    FROM_RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    from_release: int
    def __init__(self, project: _Optional[str] = ..., from_release: _Optional[int] = ...) -> None: ...

class GetServingConfigRequest(_message.Message):
    __slots__ = ("project", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    release: int
    def __init__(self, project: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class SetTargetRequest(_message.Message):
    __slots__ = ("project", "scenario", "precision", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    precision: float
    release: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., precision: _Optional[float] = ..., release: _Optional[int] = ...) -> None: ...

class GetAuditRequest(_message.Message):
    __slots__ = ("project", "scenario", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class PlanAuditRequest(_message.Message):
    __slots__ = ("project", "scenario", "release", "size")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    size: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class StartAuditRequest(_message.Message):
    __slots__ = ("project", "scenario", "release", "size")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    size: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class DrawAuditItemsRequest(_message.Message):
    __slots__ = ("project", "scenario", "release", "n")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    n: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ..., n: _Optional[int] = ...) -> None: ...

class DrawAuditItemsResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_records_pb2.ReviewItem]
    def __init__(self, items: _Optional[_Iterable[_Union[_records_pb2.ReviewItem, _Mapping]]] = ...) -> None: ...

class PreviewTargetRequest(_message.Message):
    __slots__ = ("project", "scenario", "precision", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    precision: float
    release: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., precision: _Optional[float] = ..., release: _Optional[int] = ...) -> None: ...

class GetRecallAuditRequest(_message.Message):
    __slots__ = ("project", "scenario", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class SaveRecallSampleRequest(_message.Message):
    __slots__ = ("project", "project_uid", "scenario", "release", "strata", "items")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    STRATA_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    project: str
    project_uid: str
    scenario: str
    release: int
    strata: RecallStrata
    items: _containers.RepeatedCompositeFieldContainer[_records_pb2.ReviewItem]
    def __init__(self, project: _Optional[str] = ..., project_uid: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ..., strata: _Optional[_Union[RecallStrata, _Mapping]] = ..., items: _Optional[_Iterable[_Union[_records_pb2.ReviewItem, _Mapping]]] = ...) -> None: ...

class ListRecallItemsRequest(_message.Message):
    __slots__ = ("project", "scenario", "release", "n")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    n: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ..., n: _Optional[int] = ...) -> None: ...

class ListRecallItemsResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_records_pb2.ReviewItem]
    def __init__(self, items: _Optional[_Iterable[_Union[_records_pb2.ReviewItem, _Mapping]]] = ...) -> None: ...

class ListMissedEventsRequest(_message.Message):
    __slots__ = ("project", "scenario", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    release: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class ListMissedEventsResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_records_pb2.ReviewItem]
    def __init__(self, items: _Optional[_Iterable[_Union[_records_pb2.ReviewItem, _Mapping]]] = ...) -> None: ...
