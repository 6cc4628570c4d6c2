import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rarebird.v1 import alerts_pb2 as _alerts_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SourceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SOURCE_KIND_UNSPECIFIED: _ClassVar[SourceKind]
    SOURCE_KIND_JETSTREAM: _ClassVar[SourceKind]
    SOURCE_KIND_X: _ClassVar[SourceKind]
    SOURCE_KIND_REDIS: _ClassVar[SourceKind]

class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HEALTH_UNSPECIFIED: _ClassVar[Health]
    HEALTH_STARTING: _ClassVar[Health]
    HEALTH_OK: _ClassVar[Health]
    HEALTH_SILENT: _ClassVar[Health]
    HEALTH_FAILING: _ClassVar[Health]
    HEALTH_REFUSED: _ClassVar[Health]
    HEALTH_PAUSED: _ClassVar[Health]

class DestinationKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DESTINATION_KIND_UNSPECIFIED: _ClassVar[DestinationKind]
    DESTINATION_KIND_WEBHOOK: _ClassVar[DestinationKind]
    DESTINATION_KIND_REDIS: _ClassVar[DestinationKind]
    DESTINATION_KIND_APPRISE: _ClassVar[DestinationKind]

class DeliveryState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DELIVERY_STATE_UNSPECIFIED: _ClassVar[DeliveryState]
    DELIVERY_STATE_PENDING: _ClassVar[DeliveryState]
    DELIVERY_STATE_DELIVERED: _ClassVar[DeliveryState]
    DELIVERY_STATE_FAILED: _ClassVar[DeliveryState]
SOURCE_KIND_UNSPECIFIED: SourceKind
SOURCE_KIND_JETSTREAM: SourceKind
SOURCE_KIND_X: SourceKind
SOURCE_KIND_REDIS: SourceKind
HEALTH_UNSPECIFIED: Health
HEALTH_STARTING: Health
HEALTH_OK: Health
HEALTH_SILENT: Health
HEALTH_FAILING: Health
HEALTH_REFUSED: Health
HEALTH_PAUSED: Health
DESTINATION_KIND_UNSPECIFIED: DestinationKind
DESTINATION_KIND_WEBHOOK: DestinationKind
DESTINATION_KIND_REDIS: DestinationKind
DESTINATION_KIND_APPRISE: DestinationKind
DELIVERY_STATE_UNSPECIFIED: DeliveryState
DELIVERY_STATE_PENDING: DeliveryState
DELIVERY_STATE_DELIVERED: DeliveryState
DELIVERY_STATE_FAILED: DeliveryState

class SourceSpec(_message.Message):
    __slots__ = ("name", "kind", "url", "secret", "stream", "silence_seconds", "resolver_url")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    SILENCE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    RESOLVER_URL_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: SourceKind
    url: str
    secret: str
    stream: str
    silence_seconds: int
    resolver_url: str
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[SourceKind, str]] = ..., url: _Optional[str] = ..., secret: _Optional[str] = ..., stream: _Optional[str] = ..., silence_seconds: _Optional[int] = ..., resolver_url: _Optional[str] = ...) -> None: ...

class Collection(_message.Message):
    __slots__ = ("target_count", "added_count", "refused_count", "last_error")
    TARGET_COUNT_FIELD_NUMBER: _ClassVar[int]
    ADDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    REFUSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    target_count: int
    added_count: int
    refused_count: int
    last_error: str
    def __init__(self, target_count: _Optional[int] = ..., added_count: _Optional[int] = ..., refused_count: _Optional[int] = ..., last_error: _Optional[str] = ...) -> None: ...

class HandleResolution(_message.Message):
    __slots__ = ("handle", "did", "resolved_at")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    DID_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_AT_FIELD_NUMBER: _ClassVar[int]
    handle: str
    did: str
    resolved_at: float
    def __init__(self, handle: _Optional[str] = ..., did: _Optional[str] = ..., resolved_at: _Optional[float] = ...) -> None: ...

class AccountDeletion(_message.Message):
    __slots__ = ("project", "accounts", "corpus_ids", "other_ids")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ACCOUNTS_FIELD_NUMBER: _ClassVar[int]
    CORPUS_IDS_FIELD_NUMBER: _ClassVar[int]
    OTHER_IDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    accounts: _containers.RepeatedScalarFieldContainer[str]
    corpus_ids: _containers.RepeatedScalarFieldContainer[str]
    other_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., accounts: _Optional[_Iterable[str]] = ..., corpus_ids: _Optional[_Iterable[str]] = ..., other_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("project", "spec", "paused", "health", "detail", "cursor", "posts", "last_post_at", "last_post", "gaps", "last_gap", "collection")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    POSTS_FIELD_NUMBER: _ClassVar[int]
    LAST_POST_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_POST_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    LAST_GAP_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    project: str
    spec: SourceSpec
    paused: bool
    health: Health
    detail: str
    cursor: str
    posts: int
    last_post_at: _timestamp_pb2.Timestamp
    last_post: str
    gaps: int
    last_gap: str
    collection: Collection
    def __init__(self, project: _Optional[str] = ..., spec: _Optional[_Union[SourceSpec, _Mapping]] = ..., paused: _Optional[bool] = ..., health: _Optional[_Union[Health, str]] = ..., detail: _Optional[str] = ..., cursor: _Optional[str] = ..., posts: _Optional[int] = ..., last_post_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., last_post: _Optional[str] = ..., gaps: _Optional[int] = ..., last_gap: _Optional[str] = ..., collection: _Optional[_Union[Collection, _Mapping]] = ...) -> None: ...

class DestinationSpec(_message.Message):
    __slots__ = ("name", "kind", "url", "secret", "stream", "scenarios", "entities", "digest_hour", "groups")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_HOUR_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: DestinationKind
    url: str
    secret: str
    stream: str
    scenarios: _containers.RepeatedScalarFieldContainer[str]
    entities: _containers.RepeatedScalarFieldContainer[str]
    digest_hour: int
    groups: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[DestinationKind, str]] = ..., url: _Optional[str] = ..., secret: _Optional[str] = ..., stream: _Optional[str] = ..., scenarios: _Optional[_Iterable[str]] = ..., entities: _Optional[_Iterable[str]] = ..., digest_hour: _Optional[int] = ..., groups: _Optional[_Iterable[str]] = ...) -> None: ...

class DestinationChanges(_message.Message):
    __slots__ = ("url", "secret", "stream", "scenarios", "entities", "digest_hour", "groups")
    URL_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    SCENARIOS_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_HOUR_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    url: str
    secret: str
    stream: str
    scenarios: _containers.RepeatedScalarFieldContainer[str]
    entities: _containers.RepeatedScalarFieldContainer[str]
    digest_hour: int
    groups: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, url: _Optional[str] = ..., secret: _Optional[str] = ..., stream: _Optional[str] = ..., scenarios: _Optional[_Iterable[str]] = ..., entities: _Optional[_Iterable[str]] = ..., digest_hour: _Optional[int] = ..., groups: _Optional[_Iterable[str]] = ...) -> None: ...

class Destination(_message.Message):
    __slots__ = ("project", "spec", "health", "detail", "pending", "delivered", "failed", "last_delivery_at")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    LAST_DELIVERY_AT_FIELD_NUMBER: _ClassVar[int]
    project: str
    spec: DestinationSpec
    health: Health
    detail: str
    pending: int
    delivered: int
    failed: int
    last_delivery_at: _timestamp_pb2.Timestamp
    def __init__(self, project: _Optional[str] = ..., spec: _Optional[_Union[DestinationSpec, _Mapping]] = ..., health: _Optional[_Union[Health, str]] = ..., detail: _Optional[str] = ..., pending: _Optional[int] = ..., delivered: _Optional[int] = ..., failed: _Optional[int] = ..., last_delivery_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Delivery(_message.Message):
    __slots__ = ("id", "state", "attempts", "error", "created_at", "stories")
    ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    STORIES_FIELD_NUMBER: _ClassVar[int]
    id: str
    state: DeliveryState
    attempts: int
    error: str
    created_at: _timestamp_pb2.Timestamp
    stories: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Story]
    def __init__(self, id: _Optional[str] = ..., state: _Optional[_Union[DeliveryState, str]] = ..., attempts: _Optional[int] = ..., error: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., stories: _Optional[_Iterable[_Union[_alerts_pb2.Story, _Mapping]]] = ...) -> None: ...

class Leases(_message.Message):
    __slots__ = ("sources", "destinations", "duration_seconds")
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    DESTINATIONS_FIELD_NUMBER: _ClassVar[int]
    DURATION_SECONDS_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    destinations: _containers.RepeatedCompositeFieldContainer[Destination]
    duration_seconds: int
    def __init__(self, sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., destinations: _Optional[_Iterable[_Union[Destination, _Mapping]]] = ..., duration_seconds: _Optional[int] = ...) -> None: ...

class AddSourceRequest(_message.Message):
    __slots__ = ("project", "spec")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    project: str
    spec: SourceSpec
    def __init__(self, project: _Optional[str] = ..., spec: _Optional[_Union[SourceSpec, _Mapping]] = ...) -> None: ...

class ListSourcesRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListSourcesResponse(_message.Message):
    __slots__ = ("sources",)
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    def __init__(self, sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ...) -> None: ...

class PauseSourceRequest(_message.Message):
    __slots__ = ("project", "name", "paused")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    paused: bool
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., paused: _Optional[bool] = ...) -> None: ...

class StartCollectionRequest(_message.Message):
    __slots__ = ("project", "name", "count")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    count: int
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class RemoveSourceRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class AddDestinationRequest(_message.Message):
    __slots__ = ("project", "spec")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    project: str
    spec: DestinationSpec
    def __init__(self, project: _Optional[str] = ..., spec: _Optional[_Union[DestinationSpec, _Mapping]] = ...) -> None: ...

class UpdateDestinationRequest(_message.Message):
    __slots__ = ("project", "name", "changes", "update_mask")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    changes: DestinationChanges
    update_mask: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., changes: _Optional[_Union[DestinationChanges, _Mapping]] = ..., update_mask: _Optional[_Iterable[str]] = ...) -> None: ...

class ListDestinationsRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListDestinationsResponse(_message.Message):
    __slots__ = ("destinations",)
    DESTINATIONS_FIELD_NUMBER: _ClassVar[int]
    destinations: _containers.RepeatedCompositeFieldContainer[Destination]
    def __init__(self, destinations: _Optional[_Iterable[_Union[Destination, _Mapping]]] = ...) -> None: ...

class RemoveDestinationRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class QueueTestDeliveryRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ListDeliveriesRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ListDeliveriesResponse(_message.Message):
    __slots__ = ("deliveries",)
    DELIVERIES_FIELD_NUMBER: _ClassVar[int]
    deliveries: _containers.RepeatedCompositeFieldContainer[Delivery]
    def __init__(self, deliveries: _Optional[_Iterable[_Union[Delivery, _Mapping]]] = ...) -> None: ...

class RetryDeliveriesRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class RenewLeasesRequest(_message.Message):
    __slots__ = ("relay", "release")
    RELAY_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    relay: str
    release: bool
    def __init__(self, relay: _Optional[str] = ..., release: _Optional[bool] = ...) -> None: ...

class ReportSourceRequest(_message.Message):
    __slots__ = ("project", "name", "health", "detail", "gap")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    health: Health
    detail: str
    gap: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., health: _Optional[_Union[Health, str]] = ..., detail: _Optional[str] = ..., gap: _Optional[str] = ...) -> None: ...

class ReportCollectionRequest(_message.Message):
    __slots__ = ("project", "name", "added_count", "refused_count", "last_error")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    REFUSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    added_count: int
    refused_count: int
    last_error: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., added_count: _Optional[int] = ..., refused_count: _Optional[int] = ..., last_error: _Optional[str] = ...) -> None: ...

class AdvanceSourceRequest(_message.Message):
    __slots__ = ("project", "name", "cursor", "post_count")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    POST_COUNT_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    cursor: str
    post_count: int
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., cursor: _Optional[str] = ..., post_count: _Optional[int] = ...) -> None: ...

class ListHandlesRequest(_message.Message):
    __slots__ = ("project",)
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    project: str
    def __init__(self, project: _Optional[str] = ...) -> None: ...

class ListHandlesResponse(_message.Message):
    __slots__ = ("handles",)
    HANDLES_FIELD_NUMBER: _ClassVar[int]
    handles: _containers.RepeatedCompositeFieldContainer[HandleResolution]
    def __init__(self, handles: _Optional[_Iterable[_Union[HandleResolution, _Mapping]]] = ...) -> None: ...

class SaveHandlesRequest(_message.Message):
    __slots__ = ("project", "handles")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    HANDLES_FIELD_NUMBER: _ClassVar[int]
    project: str
    handles: _containers.RepeatedCompositeFieldContainer[HandleResolution]
    def __init__(self, project: _Optional[str] = ..., handles: _Optional[_Iterable[_Union[HandleResolution, _Mapping]]] = ...) -> None: ...

class SavePostAccountsRequest(_message.Message):
    __slots__ = ("project", "accounts", "project_uid")
    class AccountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ACCOUNTS_FIELD_NUMBER: _ClassVar[int]
    PROJECT_UID_FIELD_NUMBER: _ClassVar[int]
    project: str
    accounts: _containers.ScalarMap[str, str]
    project_uid: str
    def __init__(self, project: _Optional[str] = ..., accounts: _Optional[_Mapping[str, str]] = ..., project_uid: _Optional[str] = ...) -> None: ...

class ListAccountDeletionsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListAccountDeletionsResponse(_message.Message):
    __slots__ = ("deletions",)
    DELETIONS_FIELD_NUMBER: _ClassVar[int]
    deletions: _containers.RepeatedCompositeFieldContainer[AccountDeletion]
    def __init__(self, deletions: _Optional[_Iterable[_Union[AccountDeletion, _Mapping]]] = ...) -> None: ...

class FinishAccountDeletionRequest(_message.Message):
    __slots__ = ("deletion",)
    DELETION_FIELD_NUMBER: _ClassVar[int]
    deletion: AccountDeletion
    def __init__(self, deletion: _Optional[_Union[AccountDeletion, _Mapping]] = ...) -> None: ...

class ListDueDeliveriesRequest(_message.Message):
    __slots__ = ("project", "name")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ListDueDeliveriesResponse(_message.Message):
    __slots__ = ("deliveries",)
    DELIVERIES_FIELD_NUMBER: _ClassVar[int]
    deliveries: _containers.RepeatedCompositeFieldContainer[Delivery]
    def __init__(self, deliveries: _Optional[_Iterable[_Union[Delivery, _Mapping]]] = ...) -> None: ...

class ClaimDeliveryRequest(_message.Message):
    __slots__ = ("project", "name", "id", "duration_seconds")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    DURATION_SECONDS_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    id: str
    duration_seconds: float
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., id: _Optional[str] = ..., duration_seconds: _Optional[float] = ...) -> None: ...

class ClaimDeliveryResponse(_message.Message):
    __slots__ = ("is_claimed",)
    IS_CLAIMED_FIELD_NUMBER: _ClassVar[int]
    is_claimed: bool
    def __init__(self, is_claimed: _Optional[bool] = ...) -> None: ...

class ReportDeliveryRequest(_message.Message):
    __slots__ = ("project", "name", "id", "error", "final", "retry_after")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    id: str
    error: str
    final: bool
    retry_after: float
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., id: _Optional[str] = ..., error: _Optional[str] = ..., final: _Optional[bool] = ..., retry_after: _Optional[float] = ...) -> None: ...
