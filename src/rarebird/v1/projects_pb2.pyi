import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rarebird.v1 import records_pb2 as _records_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ShardRef(_message.Message):
    __slots__ = ("key", "posts")
    KEY_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    key: str
    posts: int
    def __init__(self, key: _Optional[str] = ..., posts: _Optional[int] = ...) -> None: ...

class Project(_message.Message):
    __slots__ = ("name", "posts", "shards", "rules", "scenarios", "sheet_version", "entities", "entities_version", "reviews", "reviews_version", "live_release", "newest_release", "alerts", "uid")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    SHEET_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_VERSION_FIELD_NUMBER: _ClassVar[int]
    REVIEWS_FIELD_NUMBER: _ClassVar[int]
    REVIEWS_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIVE_RELEASE_FIELD_NUMBER: _ClassVar[int]
    NEWEST_RELEASE_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    name: str
    posts: int
    shards: _containers.RepeatedCompositeFieldContainer[ShardRef]
    rules: int
    scenarios: _containers.RepeatedScalarFieldContainer[str]
    sheet_version: int
    entities: int
    entities_version: int
    reviews: int
    reviews_version: int
    live_release: int
    newest_release: int
    alerts: int
    uid: str
    def __init__(self, name: _Optional[str] = ..., posts: _Optional[int] = ..., shards: _Optional[_Iterable[_Union[ShardRef, _Mapping]]] = ..., rules: _Optional[int] = ..., scenarios: _Optional[_Iterable[str]] = ..., sheet_version: _Optional[int] = ..., entities: _Optional[int] = ..., entities_version: _Optional[int] = ..., reviews: _Optional[int] = ..., reviews_version: _Optional[int] = ..., live_release: _Optional[int] = ..., newest_release: _Optional[int] = ..., alerts: _Optional[int] = ..., uid: _Optional[str] = ...) -> None: ...

class Tombstone(_message.Message):
    __slots__ = ("id", "text", "original_key", "edit_keys")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_KEY_FIELD_NUMBER: _ClassVar[int]
    EDIT_KEYS_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    original_key: int
    edit_keys: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., original_key: _Optional[int] = ..., edit_keys: _Optional[_Iterable[int]] = ...) -> None: ...

class Sheet(_message.Message):
    __slots__ = ("version", "rules")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    version: int
    rules: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    def __init__(self, version: _Optional[int] = ..., rules: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ...) -> None: ...

class SheetVersion(_message.Message):
    __slots__ = ("version", "rules", "added", "removed", "who", "at")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    version: int
    rules: int
    added: int
    removed: int
    who: str
    at: _timestamp_pb2.Timestamp
    def __init__(self, version: _Optional[int] = ..., rules: _Optional[int] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., who: _Optional[str] = ..., at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class SheetDiff(_message.Message):
    __slots__ = ("added", "removed")
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    added: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    removed: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    def __init__(self, added: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ..., removed: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ...) -> None: ...

class Entity(_message.Message):
    __slots__ = ("name", "aliases", "handles", "tickers", "groups")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALIASES_FIELD_NUMBER: _ClassVar[int]
    HANDLES_FIELD_NUMBER: _ClassVar[int]
    TICKERS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    name: str
    aliases: _containers.RepeatedScalarFieldContainer[str]
    handles: _containers.RepeatedScalarFieldContainer[str]
    tickers: _containers.RepeatedScalarFieldContainer[str]
    groups: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., aliases: _Optional[_Iterable[str]] = ..., handles: _Optional[_Iterable[str]] = ..., tickers: _Optional[_Iterable[str]] = ..., groups: _Optional[_Iterable[str]] = ...) -> None: ...

class EntityList(_message.Message):
    __slots__ = ("version", "entities")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    version: int
    entities: _containers.RepeatedCompositeFieldContainer[Entity]
    def __init__(self, version: _Optional[int] = ..., entities: _Optional[_Iterable[_Union[Entity, _Mapping]]] = ...) -> None: ...

class EntityVersion(_message.Message):
    __slots__ = ("version", "entities", "changes", "who", "at")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    version: int
    entities: int
    changes: str
    who: str
    at: _timestamp_pb2.Timestamp
    def __init__(self, version: _Optional[int] = ..., entities: _Optional[int] = ..., changes: _Optional[str] = ..., who: _Optional[str] = ..., at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreateProjectRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class GetProjectRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListProjectsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListProjectsResponse(_message.Message):
    __slots__ = ("projects",)
    PROJECTS_FIELD_NUMBER: _ClassVar[int]
    projects: _containers.RepeatedCompositeFieldContainer[Project]
    def __init__(self, projects: _Optional[_Iterable[_Union[Project, _Mapping]]] = ...) -> None: ...

class ReplaceShardsRequest(_message.Message):
    __slots__ = ("project", "before", "after", "tombstones", "project_uid")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    project: str
    before: _containers.RepeatedCompositeFieldContainer[ShardRef]
    after: _containers.RepeatedCompositeFieldContainer[ShardRef]
    tombstones: _containers.RepeatedCompositeFieldContainer[Tombstone]
    project_uid: str
    def __init__(self, project: _Optional[str] = ..., before: _Optional[_Iterable[_Union[ShardRef, _Mapping]]] = ..., after: _Optional[_Iterable[_Union[ShardRef, _Mapping]]] = ..., tombstones: _Optional[_Iterable[_Union[Tombstone, _Mapping]]] = ..., project_uid: _Optional[str] = ...) -> None: ...

class ListTombstonesRequest(_message.Message):
    __slots__ = ("project", "ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ListTombstonesResponse(_message.Message):
    __slots__ = ("tombstones",)
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    tombstones: _containers.RepeatedCompositeFieldContainer[Tombstone]
    def __init__(self, tombstones: _Optional[_Iterable[_Union[Tombstone, _Mapping]]] = ...) -> None: ...

class GetSheetRequest(_message.Message):
    __slots__ = ("project", "version")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    project: str
    version: int
    def __init__(self, project: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class SaveSheetRequest(_message.Message):
    __slots__ = ("project", "rules", "base_version")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    BASE_VERSION_FIELD_NUMBER: _ClassVar[int]
    project: str
    rules: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    base_version: int
    def __init__(self, project: _Optional[str] = ..., rules: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ..., base_version: _Optional[int] = ...) -> None: ...

class AddRulesRequest(_message.Message):
    __slots__ = ("project", "rules")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    project: str
    rules: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    def __init__(self, project: _Optional[str] = ..., rules: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ...) -> None: ...

class ImportSheetRequest(_message.Message):
    __slots__ = ("project", "rules", "base_version")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    BASE_VERSION_FIELD_NUMBER: _ClassVar[int]
    project: str
    rules: _containers.RepeatedCompositeFieldContainer[_records_pb2.Rule]
    base_version: int
    def __init__(self, project: _Optional[str] = ..., rules: _Optional[_Iterable[_Union[_records_pb2.Rule, _Mapping]]] = ..., base_version: _Optional[int] = ...) -> None: ...

class ListSheetVersionsRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListSheetVersionsResponse(_message.Message):
    __slots__ = ("versions",)
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[SheetVersion]
    def __init__(self, versions: _Optional[_Iterable[_Union[SheetVersion, _Mapping]]] = ...) -> None: ...

class DiffSheetsRequest(_message.Message):
    __slots__ = ("project", "before", "after")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    project: str
    before: int
    after: int
    def __init__(self, project: _Optional[str] = ..., before: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...

class GetEntitiesRequest(_message.Message):
    __slots__ = ("project", "version")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    project: str
    version: int
    def __init__(self, project: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class SaveEntitiesRequest(_message.Message):
    __slots__ = ("project", "entities", "replace", "base_version")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    BASE_VERSION_FIELD_NUMBER: _ClassVar[int]
    project: str
    entities: _containers.RepeatedCompositeFieldContainer[Entity]
    replace: bool
    base_version: int
    def __init__(self, project: _Optional[str] = ..., entities: _Optional[_Iterable[_Union[Entity, _Mapping]]] = ..., replace: _Optional[bool] = ..., base_version: _Optional[int] = ...) -> None: ...

class ListEntityVersionsRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListEntityVersionsResponse(_message.Message):
    __slots__ = ("versions",)
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[EntityVersion]
    def __init__(self, versions: _Optional[_Iterable[_Union[EntityVersion, _Mapping]]] = ...) -> None: ...
