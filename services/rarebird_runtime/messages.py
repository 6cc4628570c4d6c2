"""Converts between Python values and protobuf messages. Fields correspond by name.

In Python, a `Timestamp` is an ISO 8601 string in UTC, and a protobuf enum is a `StrEnum`.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from operator import attrgetter
from types import NoneType
from typing import Any, cast, get_args, get_origin, get_type_hints

import msgspec
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from rarebird.errors import InvalidInput

Converter = Callable[[Any], Any]


def to_message[M: Message](value: object, message_type: type[M]) -> M:
    """Convert a dataclass, or a dict of field values. Raise `InvalidInput` if a value does not fit."""
    try:
        fields = msgspec.to_builtins(value, builtin_types=(bytes,)) or {}
        encode = _build_message_encoder(message_type.DESCRIPTOR)
        return message_type(**(encode(fields) if encode else fields))
    except ValueError as error:
        raise InvalidInput(f"A value cannot be used: {str(error)[:200]}") from None


def from_message[T](message: Message, value_type: type[T]) -> T:
    """Convert `message` to the dataclass `value_type`."""
    value: T = _build_message_decoder(message.DESCRIPTOR, cast(Any, value_type))(message)
    return value


def read_field[T](message: Message, name: str, value_type: type[T]) -> T:
    """Convert one field of `message` to `value_type`. An optional field that is unset gives `None`."""
    value: T = _build_field_reader(message.DESCRIPTOR.fields_by_name[name], cast(Any, value_type))(message)
    return value


def get_wrapped_field(response: Descriptor) -> FieldDescriptor | None:
    """Return the only field of a `...Response` message. Handlers and clients pass its value alone."""
    return response.fields[0] if response.name.endswith("Response") and len(response.fields) == 1 else None


def is_optional(field: FieldDescriptor) -> bool:
    """Return whether the field is declared `optional`, and so is `None` in Python when unset."""
    return field.containing_oneof is not None


def is_map(field: FieldDescriptor) -> bool:
    """Return whether the field is declared as `map<K, V>`."""
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def get_enum_numbers(enum: EnumDescriptor) -> dict[str, int]:
    """Map each Python member name to its number: `READER` for `KEY_ROLE_READER`."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix): value.number for value in enum.values if value.number}


@cache
def _build_message_encoder(descriptor: Descriptor) -> Converter | None:
    """Return an in-place converter of a dict's enums and timestamps, or `None` if the message has none."""
    encoders = [
        (field.name, field.is_repeated, encode)
        for field in descriptor.fields
        if (encode := _build_encoder(field))
    ]

    def encode_fields(fields: dict[str, Any]) -> dict[str, Any]:
        for name, is_repeated, encode in encoders:
            if (value := fields.get(name)) is not None:
                fields[name] = list(map(encode, value)) if is_repeated else encode(value)
        return fields

    return encode_fields if encoders else None


def _build_encoder(field: FieldDescriptor) -> Converter | None:
    if field.enum_type:
        numbers = get_enum_numbers(field.enum_type)
        # protobuf raises ValueError for the string that is returned for an unknown value.
        return cache(lambda value: numbers.get(re.sub(r"\W", "_", value.upper()), value))
    if field.message_type is Timestamp.DESCRIPTOR:
        return _encode_time
    return _build_message_encoder(field.message_type) if field.message_type else None


def _encode_time(text: str) -> dict[str, int] | None:
    if not text:
        return None
    time = datetime.fromisoformat(text)
    return {"seconds": int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())}


def _decode_time(timestamp: Timestamp) -> str:
    return f"{timestamp.ToDatetime().isoformat(timespec='seconds')}Z"


@cache
def _build_message_decoder(descriptor: Descriptor, value_type: Any) -> Converter:
    hints = get_type_hints(value_type)
    readers = [_build_field_reader(descriptor.fields_by_name[name], hint) for name, hint in hints.items()]
    return lambda message: value_type(*[read(message) for read in readers])


@cache
def _build_field_reader(field: FieldDescriptor, value_type: Any) -> Converter:
    name, get_value = field.name, attrgetter(field.name)
    if is_map(field):
        return lambda message: dict(get_value(message))
    item_type = next((item for item in get_args(value_type) if item is not NoneType), value_type)
    decode = _build_decoder(field, item_type)
    if field.is_repeated:
        container = get_origin(value_type)
        return lambda message: container(map(decode, get_value(message)) if decode else get_value(message))
    read: Converter = (lambda message: decode(get_value(message))) if decode else get_value
    if is_optional(field) or field.message_type is Timestamp.DESCRIPTOR:
        default = None if is_optional(field) else ""
        return lambda message: read(message) if message.HasField(name) else default
    return read


def _build_decoder(field: FieldDescriptor, value_type: Any) -> Converter | None:
    if field.message_type is Timestamp.DESCRIPTOR:
        return _decode_time
    if field.message_type:
        return _build_message_decoder(field.message_type, value_type)
    if not field.enum_type:
        return None
    members = {number: value_type[name] for name, number in get_enum_numbers(field.enum_type).items()}

    def decode_enum(number: int) -> StrEnum:
        if number not in members:
            raise InvalidInput(f"`{field.name}` is unset or unknown. Use one of: {', '.join(value_type)}.")
        member: StrEnum = members[number]
        return member

    return decode_enum
