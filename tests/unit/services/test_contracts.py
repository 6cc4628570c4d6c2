"""The protos, the dataclasses and the handlers agree, in both directions and in every type."""

from functools import cache
from typing import get_args, get_origin, get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proto.generate_clients import (
    PROCESS_NAMES,
    SCHEMA_TYPES,
    get_field_type,
    get_return_type,
    get_schema_type,
    get_service,
    import_proto,
)
from rarebird.errors import InvalidInput
from rarebird.schemas.access import Key
from rarebird.schemas.releases import Audit
from rarebird.schemas.selection import Strategy
from rarebird.v1 import admin_pb2, endmodel_pb2, labeler_pb2, selector_pb2, training_pb2
from rarebird_endmodel import handlers as endmodel_handlers
from rarebird_labeler import handlers as labeler_handlers
from rarebird_registry.services import SERVICES
from rarebird_runtime.messages import (
    from_message,
    get_enum_numbers,
    get_wrapped_field,
    read_field,
    to_message,
)
from rarebird_runtime.server import bind_service
from rarebird_selector import handlers as selector_handlers

PROTO_FILES = [import_proto(name).DESCRIPTOR for name in (*PROCESS_NAMES, "records")]
ENUMS = [enum for file in PROTO_FILES for enum in file.enum_types_by_name.values()]
RESOURCES = [
    message
    for file in PROTO_FILES
    for message in file.message_types_by_name.values()
    if not message.name.endswith("Request") and not get_wrapped_field(message)
]
BOUND_SERVICES = [
    *SERVICES,
    bind_service(labeler_pb2, labeler_handlers),
    bind_service(selector_pb2, selector_handlers),
    bind_service(endmodel_pb2, endmodel_handlers),
]
HANDLERS = {method: handler for service in BOUND_SERVICES for method, handler in service.handlers.items()}
TYPES_WITHOUT_A_MESSAGE = {
    *("Acknowledgement", "ServiceStatus", "Status"),  # Only in REST.
    *("Batch", "Mention", "MentionKind", "Prediction", "RejectedLine"),  # Only within a process.
}


def get_name(descriptor):
    return descriptor.name


@cache
def get_hints(value):
    """Return the type hints, with a tuple as a list: both are a repeated field."""
    return {
        name: list[get_args(hint)[0]] if get_origin(hint) is tuple else hint
        for name, hint in get_type_hints(value).items()
    }


@pytest.mark.parametrize("message", RESOURCES, ids=get_name)
def test_a_message_has_the_fields_and_types_of_its_dataclass(message):
    assert {field.name: get_field_type(field) for field in message.fields} == get_hints(
        get_schema_type(message.name)
    )


@pytest.mark.parametrize("enum", ENUMS, ids=get_name)
def test_an_enum_has_the_members_of_its_python_class(enum):
    assert list(get_enum_numbers(enum)) == list(get_schema_type(enum.name).__members__)


def test_every_schema_type_has_a_message():
    mirrored_types = {get_schema_type(descriptor.name) for descriptor in (*RESOURCES, *ENUMS)}
    assert {
        name for name, value in SCHEMA_TYPES.items() if value not in mirrored_types
    } == TYPES_WITHOUT_A_MESSAGE


def test_every_service_is_served():
    assert {service.descriptor for service in BOUND_SERVICES} == set(map(get_service, PROCESS_NAMES))


@pytest.mark.parametrize("method", HANDLERS, ids=get_name)
def test_a_handler_has_the_parameters_and_return_type_of_its_method(method):
    expected = {field.name: get_field_type(field) for field in method.input_type.fields}
    expected["return"] = get_return_type(method.output_type) or type(None)
    assert {name: hint for name, hint in get_hints(HANDLERS[method]).items() if name != "db"} == expected


def test_a_method_without_a_handler_is_an_error():
    with pytest.raises(TypeError, match="load_release"):
        bind_service(endmodel_pb2)


@settings(max_examples=30, derandomize=True)
@given(st.builds(Key, created_at=st.datetimes().map(lambda time: f"{time.isoformat(timespec='seconds')}Z")))
def test_enums_and_times_survive_a_round_trip(key):
    assert from_message(to_message(key, admin_pb2.Key), Key) == key


def test_an_enum_value_that_is_not_an_identifier_survives_a_round_trip():
    request = to_message({"strategy": Strategy.FALSE_ALERTS}, selector_pb2.SelectPostsRequest)
    assert read_field(request, "strategy", Strategy) is Strategy.FALSE_ALERTS


def test_an_unset_enum_or_an_oversized_number_is_invalid_input():
    with pytest.raises(InvalidInput, match="`state` is unset"):
        from_message(training_pb2.Audit(), Audit)
    with pytest.raises(InvalidInput, match="out of range"):
        to_message({"id": 2**40}, training_pb2.GetJobRequest)
