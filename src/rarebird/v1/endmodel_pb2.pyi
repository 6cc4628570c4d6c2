from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class ScoreCandidatesResponse(_message.Message):
    __slots__ = ("logits",)
    class LogitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    LOGITS_FIELD_NUMBER: _ClassVar[int]
    logits: _containers.ScalarMap[str, bytes]
    def __init__(self, logits: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class LoadReleaseRequest(_message.Message):
    __slots__ = ("bundle",)
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    bundle: str
    def __init__(self, bundle: _Optional[str] = ...) -> None: ...

class ScoreCandidatesRequest(_message.Message):
    __slots__ = ("bundle", "texts", "documents", "rows", "label_logits")
    class RowsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class LabelLogitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LABEL_LOGITS_FIELD_NUMBER: _ClassVar[int]
    bundle: str
    texts: _containers.RepeatedScalarFieldContainer[str]
    documents: _containers.RepeatedScalarFieldContainer[str]
    rows: _containers.ScalarMap[str, bytes]
    label_logits: _containers.ScalarMap[str, bytes]
    def __init__(self, bundle: _Optional[str] = ..., texts: _Optional[_Iterable[str]] = ..., documents: _Optional[_Iterable[str]] = ..., rows: _Optional[_Mapping[str, bytes]] = ..., label_logits: _Optional[_Mapping[str, bytes]] = ...) -> None: ...
