from rarebird.v1 import records_pb2 as _records_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StreamRequest(_message.Message):
    __slots__ = ("project", "scores", "notify", "source", "posts", "lines", "cursor")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    NOTIFY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    project: str
    scores: bool
    notify: bool
    source: str
    posts: _containers.RepeatedCompositeFieldContainer[_records_pb2.Post]
    lines: bytes
    cursor: str
    def __init__(self, project: _Optional[str] = ..., scores: _Optional[bool] = ..., notify: _Optional[bool] = ..., source: _Optional[str] = ..., posts: _Optional[_Iterable[_Union[_records_pb2.Post, _Mapping]]] = ..., lines: _Optional[bytes] = ..., cursor: _Optional[str] = ...) -> None: ...

class StreamReply(_message.Message):
    __slots__ = ("acknowledged", "posts", "results", "faults")
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    acknowledged: int
    posts: int
    results: _containers.RepeatedCompositeFieldContainer[_records_pb2.Result]
    faults: _containers.RepeatedCompositeFieldContainer[_records_pb2.Fault]
    def __init__(self, acknowledged: _Optional[int] = ..., posts: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_records_pb2.Result, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_records_pb2.Fault, _Mapping]]] = ...) -> None: ...
