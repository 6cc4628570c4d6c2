from google.protobuf import empty_pb2 as _empty_pb2
from rarebird.v1 import records_pb2 as _records_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RuleWarningKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RULE_WARNING_KIND_UNSPECIFIED: _ClassVar[RuleWarningKind]
    RULE_WARNING_KIND_DEAD: _ClassVar[RuleWarningKind]
    RULE_WARNING_KIND_DUPLICATE: _ClassVar[RuleWarningKind]
    RULE_WARNING_KIND_HARMFUL: _ClassVar[RuleWarningKind]
RULE_WARNING_KIND_UNSPECIFIED: RuleWarningKind
RULE_WARNING_KIND_DEAD: RuleWarningKind
RULE_WARNING_KIND_DUPLICATE: RuleWarningKind
RULE_WARNING_KIND_HARMFUL: RuleWarningKind

class Highlight(_message.Message):
    __slots__ = ("id", "text", "spans")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    spans: _containers.RepeatedCompositeFieldContainer[_records_pb2.Span]
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., spans: _Optional[_Iterable[_Union[_records_pb2.Span, _Mapping]]] = ...) -> None: ...

class Preview(_message.Message):
    __slots__ = ("pattern", "candidates", "hits", "new_hits", "yeses", "noes", "examples")
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    NEW_HITS_FIELD_NUMBER: _ClassVar[int]
    YESES_FIELD_NUMBER: _ClassVar[int]
    NOES_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    candidates: int
    hits: int
    new_hits: int
    yeses: int
    noes: int
    examples: _containers.RepeatedCompositeFieldContainer[Highlight]
    def __init__(self, pattern: _Optional[str] = ..., candidates: _Optional[int] = ..., hits: _Optional[int] = ..., new_hits: _Optional[int] = ..., yeses: _Optional[int] = ..., noes: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[Highlight, _Mapping]]] = ...) -> None: ...

class RuleWarning(_message.Message):
    __slots__ = ("kind", "advice")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    kind: RuleWarningKind
    advice: str
    def __init__(self, kind: _Optional[_Union[RuleWarningKind, str]] = ..., advice: _Optional[str] = ...) -> None: ...

class RuleReport(_message.Message):
    __slots__ = ("rule", "id", "scenario", "hits", "coverage", "overlap", "conflict", "weight", "reviewed", "right", "precision", "precision_low", "precision_high", "flags")
    RULE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    PRECISION_LOW_FIELD_NUMBER: _ClassVar[int]
    PRECISION_HIGH_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    rule: _records_pb2.Rule
    id: str
    scenario: str
    hits: int
    coverage: float
    overlap: float
    conflict: float
    weight: float
    reviewed: int
    right: int
    precision: float
    precision_low: float
    precision_high: float
    flags: _containers.RepeatedCompositeFieldContainer[RuleWarning]
    def __init__(self, rule: _Optional[_Union[_records_pb2.Rule, _Mapping]] = ..., id: _Optional[str] = ..., scenario: _Optional[str] = ..., hits: _Optional[int] = ..., coverage: _Optional[float] = ..., overlap: _Optional[float] = ..., conflict: _Optional[float] = ..., weight: _Optional[float] = ..., reviewed: _Optional[int] = ..., right: _Optional[int] = ..., precision: _Optional[float] = ..., precision_low: _Optional[float] = ..., precision_high: _Optional[float] = ..., flags: _Optional[_Iterable[_Union[RuleWarning, _Mapping]]] = ...) -> None: ...

class MentionCount(_message.Message):
    __slots__ = ("name", "posts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    posts: int
    def __init__(self, name: _Optional[str] = ..., posts: _Optional[int] = ...) -> None: ...

class EntityHits(_message.Message):
    __slots__ = ("entities", "untracked")
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    UNTRACKED_FIELD_NUMBER: _ClassVar[int]
    entities: _containers.RepeatedCompositeFieldContainer[MentionCount]
    untracked: _containers.RepeatedCompositeFieldContainer[MentionCount]
    def __init__(self, entities: _Optional[_Iterable[_Union[MentionCount, _Mapping]]] = ..., untracked: _Optional[_Iterable[_Union[MentionCount, _Mapping]]] = ...) -> None: ...

class PrefetchProjectRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ImportPostsRequest(_message.Message):
    __slots__ = ("project", "upload", "name", "text_column", "id_column", "date_order")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_COLUMN_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    project: str
    upload: str
    name: str
    text_column: str
    id_column: str
    date_order: str
    def __init__(self, project: _Optional[str] = ..., upload: _Optional[str] = ..., name: _Optional[str] = ..., text_column: _Optional[str] = ..., id_column: _Optional[str] = ..., date_order: _Optional[str] = ...) -> None: ...

class DeletePostsRequest(_message.Message):
    __slots__ = ("project", "ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class FindPostsRequest(_message.Message):
    __slots__ = ("project", "ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class FindPostsResponse(_message.Message):
    __slots__ = ("posts",)
    POSTS_FIELD_NUMBER: _ClassVar[int]
    posts: _containers.RepeatedCompositeFieldContainer[_records_pb2.Post]
    def __init__(self, posts: _Optional[_Iterable[_Union[_records_pb2.Post, _Mapping]]] = ...) -> None: ...

class PreviewPatternRequest(_message.Message):
    __slots__ = ("project", "pattern", "scenario", "n", "query", "recent")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    project: str
    pattern: str
    scenario: str
    n: int
    query: str
    recent: bool
    def __init__(self, project: _Optional[str] = ..., pattern: _Optional[str] = ..., scenario: _Optional[str] = ..., n: _Optional[int] = ..., query: _Optional[str] = ..., recent: _Optional[bool] = ...) -> None: ...

class AnalyseRulesRequest(_message.Message):
    __slots__ = ("project", "scenario")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ...) -> None: ...

class AnalyseRulesResponse(_message.Message):
    __slots__ = ("reports",)
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    reports: _containers.RepeatedCompositeFieldContainer[RuleReport]
    def __init__(self, reports: _Optional[_Iterable[_Union[RuleReport, _Mapping]]] = ...) -> None: ...

class CountMentionsRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ExportLabelsRequest(_message.Message):
    __slots__ = ("project", "release")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    project: str
    release: int
    def __init__(self, project: _Optional[str] = ..., release: _Optional[int] = ...) -> None: ...

class ExportLabelsResponse(_message.Message):
    __slots__ = ("artifact_key",)
    ARTIFACT_KEY_FIELD_NUMBER: _ClassVar[int]
    artifact_key: str
    def __init__(self, artifact_key: _Optional[str] = ...) -> None: ...
