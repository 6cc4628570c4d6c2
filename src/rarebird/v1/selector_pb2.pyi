from google.protobuf import empty_pb2 as _empty_pb2
from rarebird.v1 import records_pb2 as _records_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Strategy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STRATEGY_UNSPECIFIED: _ClassVar[Strategy]
    STRATEGY_DEFAULT: _ClassVar[Strategy]
    STRATEGY_RANDOM: _ClassVar[Strategy]
    STRATEGY_ABSTAIN: _ClassVar[Strategy]
    STRATEGY_DISAGREEMENT: _ClassVar[Strategy]
    STRATEGY_UNCERTAINTY: _ClassVar[Strategy]
    STRATEGY_MISMATCH: _ClassVar[Strategy]
    STRATEGY_MISSED: _ClassVar[Strategy]
    STRATEGY_FALSE_ALERTS: _ClassVar[Strategy]
    STRATEGY_UTILITY: _ClassVar[Strategy]
    STRATEGY_TEACHER: _ClassVar[Strategy]
STRATEGY_UNSPECIFIED: Strategy
STRATEGY_DEFAULT: Strategy
STRATEGY_RANDOM: Strategy
STRATEGY_ABSTAIN: Strategy
STRATEGY_DISAGREEMENT: Strategy
STRATEGY_UNCERTAINTY: Strategy
STRATEGY_MISMATCH: Strategy
STRATEGY_MISSED: Strategy
STRATEGY_FALSE_ALERTS: Strategy
STRATEGY_UTILITY: Strategy
STRATEGY_TEACHER: Strategy

class Query(_message.Message):
    __slots__ = ("id", "text", "entity", "reason", "score", "group", "entity_spans")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    ENTITY_SPANS_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    entity: str
    reason: str
    score: float
    group: int
    entity_spans: _containers.RepeatedCompositeFieldContainer[_records_pb2.Span]
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., entity: _Optional[str] = ..., reason: _Optional[str] = ..., score: _Optional[float] = ..., group: _Optional[int] = ..., entity_spans: _Optional[_Iterable[_Union[_records_pb2.Span, _Mapping]]] = ...) -> None: ...

class SearchHit(_message.Message):
    __slots__ = ("id", "text", "score", "author", "created_at", "link")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    score: float
    author: str
    created_at: str
    link: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., score: _Optional[float] = ..., author: _Optional[str] = ..., created_at: _Optional[str] = ..., link: _Optional[str] = ...) -> None: ...

class Suggestion(_message.Message):
    __slots__ = ("rule", "hits", "new_hits", "precision", "examples", "example_ids")
    RULE_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    NEW_HITS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_IDS_FIELD_NUMBER: _ClassVar[int]
    rule: _records_pb2.Rule
    hits: int
    new_hits: int
    precision: float
    examples: _containers.RepeatedScalarFieldContainer[str]
    example_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, rule: _Optional[_Union[_records_pb2.Rule, _Mapping]] = ..., hits: _Optional[int] = ..., new_hits: _Optional[int] = ..., precision: _Optional[float] = ..., examples: _Optional[_Iterable[str]] = ..., example_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PrefetchIndexRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class SearchPostsRequest(_message.Message):
    __slots__ = ("project", "sentence", "n")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SENTENCE_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    project: str
    sentence: str
    n: int
    def __init__(self, project: _Optional[str] = ..., sentence: _Optional[str] = ..., n: _Optional[int] = ...) -> None: ...

class SearchPostsResponse(_message.Message):
    __slots__ = ("hits",)
    HITS_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[SearchHit]
    def __init__(self, hits: _Optional[_Iterable[_Union[SearchHit, _Mapping]]] = ...) -> None: ...

class SelectPostsRequest(_message.Message):
    __slots__ = ("project", "scenario", "strategy", "n", "search", "examples", "related", "seed")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    strategy: Strategy
    n: int
    search: str
    examples: _containers.RepeatedScalarFieldContainer[str]
    related: int
    seed: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., strategy: _Optional[_Union[Strategy, str]] = ..., n: _Optional[int] = ..., search: _Optional[str] = ..., examples: _Optional[_Iterable[str]] = ..., related: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class SelectPostsResponse(_message.Message):
    __slots__ = ("queries",)
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    def __init__(self, queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ...) -> None: ...

class ListTeacherConflictsRequest(_message.Message):
    __slots__ = ("project", "scenario", "n")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    n: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., n: _Optional[int] = ...) -> None: ...

class ListTeacherConflictsResponse(_message.Message):
    __slots__ = ("queries",)
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    def __init__(self, queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ...) -> None: ...

class SuggestRulesRequest(_message.Message):
    __slots__ = ("project", "scenario", "n", "post", "search", "examples")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    POST_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    n: int
    post: str
    search: str
    examples: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., n: _Optional[int] = ..., post: _Optional[str] = ..., search: _Optional[str] = ..., examples: _Optional[_Iterable[str]] = ...) -> None: ...

class SuggestRulesResponse(_message.Message):
    __slots__ = ("suggestions",)
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    suggestions: _containers.RepeatedCompositeFieldContainer[Suggestion]
    def __init__(self, suggestions: _Optional[_Iterable[_Union[Suggestion, _Mapping]]] = ...) -> None: ...

class SelectReviewsRequest(_message.Message):
    __slots__ = ("project", "scenario", "n")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCENARIO_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    project: str
    scenario: str
    n: int
    def __init__(self, project: _Optional[str] = ..., scenario: _Optional[str] = ..., n: _Optional[int] = ...) -> None: ...

class SelectReviewsResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_records_pb2.ReviewItem]
    def __init__(self, items: _Optional[_Iterable[_Union[_records_pb2.ReviewItem, _Mapping]]] = ...) -> None: ...
