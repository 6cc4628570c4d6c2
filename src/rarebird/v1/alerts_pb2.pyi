import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rarebird.v1 import projects_pb2 as _projects_pb2
from rarebird.v1 import records_pb2 as _records_pb2
from rarebird.v1 import training_pb2 as _training_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MuteKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MUTE_KIND_UNSPECIFIED: _ClassVar[MuteKind]
    MUTE_KIND_STORY: _ClassVar[MuteKind]
    MUTE_KIND_AUTHOR: _ClassVar[MuteKind]
    MUTE_KIND_PATTERN: _ClassVar[MuteKind]
MUTE_KIND_UNSPECIFIED: MuteKind
MUTE_KIND_STORY: MuteKind
MUTE_KIND_AUTHOR: MuteKind
MUTE_KIND_PATTERN: MuteKind

class DeadLetter(_message.Message):
    __slots__ = ("source", "error", "id", "text", "at")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    source: str
    error: str
    id: str
    text: str
    at: _timestamp_pb2.Timestamp
    def __init__(self, source: _Optional[str] = ..., error: _Optional[str] = ..., id: _Optional[str] = ..., text: _Optional[str] = ..., at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class IngestBatch(_message.Message):
    __slots__ = ("release", "candidates", "tombstones", "dead_letters", "drift_counts", "sampled_posts", "notify", "source", "cursor", "last_post", "idempotency_key", "project_uid", "last_post_id")
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    DEAD_LETTERS_FIELD_NUMBER: _ClassVar[int]
    DRIFT_COUNTS_FIELD_NUMBER: _ClassVar[int]
    SAMPLED_POSTS_FIELD_NUMBER: _ClassVar[int]
    NOTIFY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LAST_POST_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    LAST_POST_ID_FIELD_NUMBER: _ClassVar[int]
    release: int
    candidates: _containers.RepeatedCompositeFieldContainer[_training_pb2.CandidateRecord]
    tombstones: _containers.RepeatedCompositeFieldContainer[_projects_pb2.Tombstone]
    dead_letters: _containers.RepeatedCompositeFieldContainer[DeadLetter]
    drift_counts: _training_pb2.DriftCounts
    sampled_posts: _containers.RepeatedCompositeFieldContainer[_records_pb2.Post]
    notify: bool
    source: str
    cursor: str
    last_post: str
    idempotency_key: str
    project_uid: str
    last_post_id: str
    def __init__(self, release: _Optional[int] = ..., candidates: _Optional[_Iterable[_Union[_training_pb2.CandidateRecord, _Mapping]]] = ..., tombstones: _Optional[_Iterable[_Union[_projects_pb2.Tombstone, _Mapping]]] = ..., dead_letters: _Optional[_Iterable[_Union[DeadLetter, _Mapping]]] = ..., drift_counts: _Optional[_Union[_training_pb2.DriftCounts, _Mapping]] = ..., sampled_posts: _Optional[_Iterable[_Union[_records_pb2.Post, _Mapping]]] = ..., notify: _Optional[bool] = ..., source: _Optional[str] = ..., cursor: _Optional[str] = ..., last_post: _Optional[str] = ..., idempotency_key: _Optional[str] = ..., project_uid: _Optional[str] = ..., last_post_id: _Optional[str] = ...) -> None: ...

class CommitResult(_message.Message):
    __slots__ = ("new_indexes", "conflict_indexes")
    NEW_INDEXES_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_INDEXES_FIELD_NUMBER: _ClassVar[int]
    new_indexes: _containers.RepeatedScalarFieldContainer[int]
    conflict_indexes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, new_indexes: _Optional[_Iterable[int]] = ..., conflict_indexes: _Optional[_Iterable[int]] = ...) -> None: ...

class Alert(_message.Message):
    __slots__ = ("cursor", "id", "entity", "scenario", "score", "certified", "release", "gate", "text", "why", "author", "link", "at", "story", "muted", "counterparts")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    STORY_FIELD_NUMBER: _ClassVar[int]
    MUTED_FIELD_NUMBER: _ClassVar[int]
    COUNTERPARTS_FIELD_NUMBER: _ClassVar[int]
    cursor: int
    id: str
    entity: str
    scenario: str
    score: float
    certified: bool
    release: int
    gate: int
    text: str
    why: _records_pb2.Why
    author: str
    link: str
    at: _timestamp_pb2.Timestamp
    story: int
    muted: bool
    counterparts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cursor: _Optional[int] = ..., id: _Optional[str] = ..., entity: _Optional[str] = ..., scenario: _Optional[str] = ..., score: _Optional[float] = ..., certified: _Optional[bool] = ..., release: _Optional[int] = ..., gate: _Optional[int] = ..., text: _Optional[str] = ..., why: _Optional[_Union[_records_pb2.Why, _Mapping]] = ..., author: _Optional[str] = ..., link: _Optional[str] = ..., at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., story: _Optional[int] = ..., muted: _Optional[bool] = ..., counterparts: _Optional[_Iterable[str]] = ...) -> None: ...

class Story(_message.Message):
    __slots__ = ("id", "scenario", "entity", "alerts", "first_at", "last_at", "muted", "lead", "counterparts")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_AT_FIELD_NUMBER: _ClassVar[int]
    MUTED_FIELD_NUMBER: _ClassVar[int]
    LEAD_FIELD_NUMBER: _ClassVar[int]
    COUNTERPARTS_FIELD_NUMBER: _ClassVar[int]
    id: int
    scenario: str
    entity: str
    alerts: int
    first_at: _timestamp_pb2.Timestamp
    last_at: _timestamp_pb2.Timestamp
    muted: bool
    lead: Alert
    counterparts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[int] = ..., scenario: _Optional[str] = ..., entity: _Optional[str] = ..., alerts: _Optional[int] = ..., first_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., last_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., muted: _Optional[bool] = ..., lead: _Optional[_Union[Alert, _Mapping]] = ..., counterparts: _Optional[_Iterable[str]] = ...) -> None: ...

class AlertFilter(_message.Message):
    __slots__ = ("scenarios", "entities", "groups", "search", "since", "until", "min_score", "story", "muted", "near_misses")
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    STORY_FIELD_NUMBER: _ClassVar[int]
    MUTED_FIELD_NUMBER: _ClassVar[int]
    NEAR_MISSES_FIELD_NUMBER: _ClassVar[int]
    scenarios: _containers.RepeatedScalarFieldContainer[str]
    entities: _containers.RepeatedScalarFieldContainer[str]
    groups: _containers.RepeatedScalarFieldContainer[str]
    search: str
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    min_score: float
    story: int
    muted: bool
    near_misses: bool
    def __init__(self, scenarios: _Optional[_Iterable[str]] = ..., entities: _Optional[_Iterable[str]] = ..., groups: _Optional[_Iterable[str]] = ..., search: _Optional[str] = ..., since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., min_score: _Optional[float] = ..., story: _Optional[int] = ..., muted: _Optional[bool] = ..., near_misses: _Optional[bool] = ...) -> None: ...

class FeedPosition(_message.Message):
    __slots__ = ("project_uid", "alert_cursor", "near_miss_cursor")
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    ALERT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    NEAR_MISS_CURSOR_FIELD_NUMBER: _ClassVar[int]
    project_uid: str
    alert_cursor: int
    near_miss_cursor: int
    def __init__(self, project_uid: _Optional[str] = ..., alert_cursor: _Optional[int] = ..., near_miss_cursor: _Optional[int] = ...) -> None: ...

class AlertVolume(_message.Message):
    __slots__ = ("day", "scenario", "alerts")
    DAY_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    day: str
    scenario: str
    alerts: int
    def __init__(self, day: _Optional[str] = ..., scenario: _Optional[str] = ..., alerts: _Optional[int] = ...) -> None: ...

class DriftMetric(_message.Message):
    __slots__ = ("scenario", "name", "training", "recent", "drifted", "examples", "exception")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    DRIFTED_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    EXCEPTION_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    name: str
    training: float
    recent: float
    drifted: bool
    examples: _containers.RepeatedScalarFieldContainer[str]
    exception: str
    def __init__(self, scenario: _Optional[str] = ..., name: _Optional[str] = ..., training: _Optional[float] = ..., recent: _Optional[float] = ..., drifted: _Optional[bool] = ..., examples: _Optional[_Iterable[str]] = ..., exception: _Optional[str] = ...) -> None: ...

class Drift(_message.Message):
    __slots__ = ("release", "posts", "signals", "warnings")
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    release: int
    posts: int
    signals: _containers.RepeatedCompositeFieldContainer[DriftMetric]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, release: _Optional[int] = ..., posts: _Optional[int] = ..., signals: _Optional[_Iterable[_Union[DriftMetric, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class Mute(_message.Message):
    __slots__ = ("id", "kind", "value", "who")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    id: int
    kind: MuteKind
    value: str
    who: str
    def __init__(self, id: _Optional[int] = ..., kind: _Optional[_Union[MuteKind, str]] = ..., value: _Optional[str] = ..., who: _Optional[str] = ...) -> None: ...

class CommitBatchRequest(_message.Message):
    __slots__ = ("project", "batch", "stream_id", "batch_number")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    STREAM_ID_FIELD_NUMBER: _ClassVar[int]
    BATCH_NUMBER_FIELD_NUMBER: _ClassVar[int]
    project: str
    batch: IngestBatch
    stream_id: str
    batch_number: int
    def __init__(self, project: _Optional[str] = ..., batch: _Optional[_Union[IngestBatch, _Mapping]] = ..., stream_id: _Optional[str] = ..., batch_number: _Optional[int] = ...) -> None: ...

class ListAlertsRequest(_message.Message):
    __slots__ = ("project", "after", "limit", "filter", "before", "project_uid")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    project: str
    after: int
    limit: int
    filter: AlertFilter
    before: int
    project_uid: str
    def __init__(self, project: _Optional[str] = ..., after: _Optional[int] = ..., limit: _Optional[int] = ..., filter: _Optional[_Union[AlertFilter, _Mapping]] = ..., before: _Optional[int] = ..., project_uid: _Optional[str] = ...) -> None: ...

class ListAlertsResponse(_message.Message):
    __slots__ = ("alerts",)
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    alerts: _containers.RepeatedCompositeFieldContainer[Alert]
    def __init__(self, alerts: _Optional[_Iterable[_Union[Alert, _Mapping]]] = ...) -> None: ...

class GetFeedPositionRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListStoriesRequest(_message.Message):
    __slots__ = ("project", "before", "limit", "filter")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    project: str
    before: int
    limit: int
    filter: AlertFilter
    def __init__(self, project: _Optional[str] = ..., before: _Optional[int] = ..., limit: _Optional[int] = ..., filter: _Optional[_Union[AlertFilter, _Mapping]] = ...) -> None: ...

class ListStoriesResponse(_message.Message):
    __slots__ = ("stories",)
    STORIES_FIELD_NUMBER: _ClassVar[int]
    stories: _containers.RepeatedCompositeFieldContainer[Story]
    def __init__(self, stories: _Optional[_Iterable[_Union[Story, _Mapping]]] = ...) -> None: ...

class GetStoryRequest(_message.Message):
    __slots__ = ("project", "id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class SplitStoryRequest(_message.Message):
    __slots__ = ("project", "id", "cursors")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    CURSORS_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    cursors: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ..., cursors: _Optional[_Iterable[int]] = ...) -> None: ...

class MergeStoriesRequest(_message.Message):
    __slots__ = ("project", "id", "other_ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    OTHER_IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    other_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ..., other_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class ListAlertVolumesRequest(_message.Message):
    __slots__ = ("project", "filter")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    project: str
    filter: AlertFilter
    def __init__(self, project: _Optional[str] = ..., filter: _Optional[_Union[AlertFilter, _Mapping]] = ...) -> None: ...

class ListAlertVolumesResponse(_message.Message):
    __slots__ = ("volumes",)
    VOLUMES_FIELD_NUMBER: _ClassVar[int]
    volumes: _containers.RepeatedCompositeFieldContainer[AlertVolume]
    def __init__(self, volumes: _Optional[_Iterable[_Union[AlertVolume, _Mapping]]] = ...) -> None: ...

class GetDriftRequest(_message.Message):
    __slots__ = ("project", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    release: int
    def __init__(self, project: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class GetTrafficSampleRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class GetTrafficSampleResponse(_message.Message):
    __slots__ = ("posts",)
    POSTS_FIELD_NUMBER: _ClassVar[int]
    posts: _containers.RepeatedCompositeFieldContainer[_records_pb2.Post]
    def __init__(self, posts: _Optional[_Iterable[_Union[_records_pb2.Post, _Mapping]]] = ...) -> None: ...

class ListNewTrafficRequest(_message.Message):
    __slots__ = ("project", "cursor")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    project: str
    cursor: int
    def __init__(self, project: _Optional[str] = ..., cursor: _Optional[int] = ...) -> None: ...

class TrafficPage(_message.Message):
    __slots__ = ("posts", "cursor", "expired_cursor")
    POSTS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_CURSOR_FIELD_NUMBER: _ClassVar[int]
    posts: _containers.RepeatedCompositeFieldContainer[_records_pb2.Post]
    cursor: int
    expired_cursor: int
    def __init__(self, posts: _Optional[_Iterable[_Union[_records_pb2.Post, _Mapping]]] = ..., cursor: _Optional[int] = ..., expired_cursor: _Optional[int] = ...) -> None: ...

class ListDeadLettersRequest(_message.Message):
    __slots__ = ("project", "limit")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    project: str
    limit: int
    def __init__(self, project: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class ListDeadLettersResponse(_message.Message):
    __slots__ = ("dead_letters",)
    DEAD_LETTERS_FIELD_NUMBER: _ClassVar[int]
    dead_letters: _containers.RepeatedCompositeFieldContainer[DeadLetter]
    def __init__(self, dead_letters: _Optional[_Iterable[_Union[DeadLetter, _Mapping]]] = ...) -> None: ...

class AddMuteRequest(_message.Message):
    __slots__ = ("project", "kind", "value")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    project: str
    kind: MuteKind
    value: str
    def __init__(self, project: _Optional[str] = ..., kind: _Optional[_Union[MuteKind, str]] = ..., value: _Optional[str] = ...) -> None: ...

class ListMutesRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListMutesResponse(_message.Message):
    __slots__ = ("mutes",)
    MUTES_FIELD_NUMBER: _ClassVar[int]
    mutes: _containers.RepeatedCompositeFieldContainer[Mute]
    def __init__(self, mutes: _Optional[_Iterable[_Union[Mute, _Mapping]]] = ...) -> None: ...

class RemoveMuteRequest(_message.Message):
    __slots__ = ("project", "id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...
