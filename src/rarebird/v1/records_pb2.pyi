from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Post(_message.Message):
    __slots__ = ("id", "text", "author", "created_at", "link")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    author: str
    created_at: str
    link: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., author: _Optional[str] = ..., created_at: _Optional[str] = ..., link: _Optional[str] = ...) -> None: ...

class Rule(_message.Message):
    __slots__ = ("scenario", "type", "polarity", "pattern", "value_range", "query")
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    POLARITY_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    VALUE_RANGE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    scenario: str
    type: str
    polarity: int
    pattern: str
    value_range: str
    query: str
    def __init__(self, scenario: _Optional[str] = ..., type: _Optional[str] = ..., polarity: _Optional[int] = ..., pattern: _Optional[str] = ..., value_range: _Optional[str] = ..., query: _Optional[str] = ...) -> None: ...

class Span(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: int
    end: int
    def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...

class FiredRule(_message.Message):
    __slots__ = ("id", "scenario", "type", "polarity", "pattern", "spans")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    POLARITY_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    id: str
    scenario: str
    type: str
    polarity: int
    pattern: str
    spans: _containers.RepeatedCompositeFieldContainer[Span]
    def __init__(self, id: _Optional[str] = ..., scenario: _Optional[str] = ..., type: _Optional[str] = ..., polarity: _Optional[int] = ..., pattern: _Optional[str] = ..., spans: _Optional[_Iterable[_Union[Span, _Mapping]]] = ...) -> None: ...

class Why(_message.Message):
    __slots__ = ("rules", "label_model", "end_model", "entity_spans")
    RULES_FIELD_NUMBER: _ClassVar[int]
    LABEL_MODEL_FIELD_NUMBER: _ClassVar[int]
    END_MODEL_FIELD_NUMBER: _ClassVar[int]
    ENTITY_SPANS_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[FiredRule]
    label_model: float
    end_model: float
    entity_spans: _containers.RepeatedCompositeFieldContainer[Span]
    def __init__(self, rules: _Optional[_Iterable[_Union[FiredRule, _Mapping]]] = ..., label_model: _Optional[float] = ..., end_model: _Optional[float] = ..., entity_spans: _Optional[_Iterable[_Union[Span, _Mapping]]] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("id", "entity", "scenario", "score", "alert", "certified", "release", "gate", "text", "why")
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    id: str
    entity: str
    scenario: str
    score: float
    alert: bool
    certified: bool
    release: int
    gate: int
    text: str
    why: Why
    def __init__(self, id: _Optional[str] = ..., entity: _Optional[str] = ..., scenario: _Optional[str] = ..., score: _Optional[float] = ..., alert: _Optional[bool] = ..., certified: _Optional[bool] = ..., release: _Optional[int] = ..., gate: _Optional[int] = ..., text: _Optional[str] = ..., why: _Optional[_Union[Why, _Mapping]] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("line", "error")
    LINE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    line: int
    error: str
    def __init__(self, line: _Optional[int] = ..., error: _Optional[str] = ...) -> None: ...

class ImportReport(_message.Message):
    __slots__ = ("added", "repeated", "changed", "removed", "refused", "faults", "notes")
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    added: int
    repeated: int
    changed: int
    removed: int
    refused: int
    faults: _containers.RepeatedCompositeFieldContainer[Fault]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, added: _Optional[int] = ..., repeated: _Optional[int] = ..., changed: _Optional[int] = ..., removed: _Optional[int] = ..., refused: _Optional[int] = ..., faults: _Optional[_Iterable[_Union[Fault, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ReviewItem(_message.Message):
    __slots__ = ("id", "entity", "scenario", "text", "entity_spans", "draw", "score")
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ENTITY_SPANS_FIELD_NUMBER: _ClassVar[int]
    DRAW_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    id: str
    entity: str
    scenario: str
    text: str
    entity_spans: _containers.RepeatedCompositeFieldContainer[Span]
    draw: str
    score: float
    def __init__(self, id: _Optional[str] = ..., entity: _Optional[str] = ..., scenario: _Optional[str] = ..., text: _Optional[str] = ..., entity_spans: _Optional[_Iterable[_Union[Span, _Mapping]]] = ..., draw: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...
