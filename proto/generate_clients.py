"""Generates a typed client for each internal service: `python -m proto.generate_clients OUTPUT_DIRECTORY`.

A client wraps protoc's stub. Its methods take the request's fields as keywords, and take and return the
dataclasses that have the messages' names.
"""

import importlib
import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor, ServiceDescriptor

import rarebird.schemas
from rarebird_runtime.channels import is_retryable
from rarebird_runtime.messages import get_wrapped_field, is_map, is_optional
from rarebird_runtime.server import to_snake_case

PROCESS_NAMES = {
    **dict.fromkeys(["projects", "training", "alerts", "connections", "admin"], "registry"),
    **{name: name for name in ("labeler", "selector", "endmodel")},
}
"""By the name of a .proto file."""

_SCHEMA_MODULES = [
    *(f"rarebird.schemas.{module.name}" for module in pkgutil.iter_modules(rarebird.schemas.__path__)),
    *("rarebird.options", "rarebird.review", "rarebird.rules.rule", "rarebird.rules.schemas"),
    *(
        "rarebird.posts.post",
        "rarebird.posts.entity",
        "rarebird.posts.tombstones",
        "rarebird_runtime.schemas",
    ),
]
SCHEMA_TYPES = {
    name: value
    for module_name in _SCHEMA_MODULES
    for name, value in vars(importlib.import_module(module_name)).items()
    if isinstance(value, type) and value.__module__ == module_name
}
# The names of these messages are released in gateway.proto.
_CLASS_NAMES = {"Why": "Explanation", "Fault": "LineError"}
_SCALAR_TYPES = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BYTES: bytes,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_DOUBLE: float,
    FieldDescriptor.TYPE_INT32: int,
    FieldDescriptor.TYPE_INT64: int,
}


def import_proto(file_name: str) -> ModuleType:
    return importlib.import_module(f"rarebird.v1.{file_name}_pb2")


def get_service(file_name: str) -> ServiceDescriptor:
    [service] = import_proto(file_name).DESCRIPTOR.services_by_name.values()
    return service


def get_schema_type(name: str) -> Any:
    """Return the Python type of a message or enum."""
    return {"Timestamp": str, "Empty": None}.get(name, SCHEMA_TYPES.get(_CLASS_NAMES.get(name, name), ...))


def get_field_type(field: FieldDescriptor) -> Any:
    if is_map(field):
        return dict[str, get_field_type(field.message_type.fields_by_name["value"])]
    named_type = field.message_type or field.enum_type
    item_type = get_schema_type(named_type.name) if named_type else _SCALAR_TYPES[field.type]
    return list[item_type] if field.is_repeated else item_type | None if is_optional(field) else item_type


def get_return_type(response: Descriptor) -> Any:
    field = get_wrapped_field(response)
    return get_field_type(field) if field else get_schema_type(response.name)


def format_type(python_type: Any, imports: set[str]) -> str:
    """Return the annotation, and add the import statements that it needs to `imports`."""

    def import_class(match: re.Match[str]) -> str:
        imports.add(f"from {match[1]} import {match[2]}")
        return match[2]

    text = re.sub(r"<(?:class|enum) '(.*)'>", r"\1", repr(python_type))
    if isinstance(python_type, type) and python_type.__module__ != "builtins":
        text = f"{python_type.__module__}.{python_type.__name__}"
    return re.sub(r"([\w.]+)\.(\w+)", import_class, text)


def format_method(method: MethodDescriptor, imports: set[str]) -> str:
    fields = method.input_type.fields
    parameters = "".join(
        f"{field.name}: {format_type(get_field_type(field), imports).replace('list[', 'Sequence[')}"
        f"{' = None' * is_optional(field)}, "
        for field in fields
    )
    return_type = format_type(get_return_type(method.output_type), imports)
    call = f"self._invoke(self._stub.{method.name}, request, timeout)"
    if wrapped_field := get_wrapped_field(method.output_type):
        call = f'return read_field({call}, "{wrapped_field.name}", {return_type})'
    elif return_type != "None":
        call = f"return from_message({call}, {return_type})"
    values = ", ".join(f'"{field.name}": {field.name}' for field in fields)
    statements = [
        f"request = to_message({{{values}}}, pb.{method.input_type.name})",
        *([] if is_retryable(method) else ["self.ensure_connected()"]),
        call,
    ]
    signature = f"self, *, {parameters}timeout: float = DEFAULT_TIMEOUT"
    header = f"    def {to_snake_case(method.name)}({signature}) -> {return_type}:"
    return "\n        ".join([header, *statements])


def format_client(file_name: str) -> str:
    service = get_service(file_name)
    imports = {
        "from collections.abc import Sequence",
        f"from rarebird.v1 import {file_name}_pb2 as pb",
        f"from rarebird.v1.{file_name}_pb2_grpc import {service.name}Stub",
        "from rarebird_runtime.messages import from_message, read_field, to_message",
        "from rarebird_runtime.service_client import DEFAULT_TIMEOUT, ServiceClient",
    }
    methods = "\n\n".join(format_method(method, imports) for method in service.methods)
    return f'''"""Generated by `make stubs` from {file_name}.proto, which documents each method."""

{"\n".join(sorted(imports))}


class {service.name}Client(ServiceClient[{service.name}Stub]):
    service = pb.DESCRIPTOR.services_by_name["{service.name}"]
    process_name = "{PROCESS_NAMES[file_name]}"
    stub_type = {service.name}Stub

{methods}


{to_snake_case(service.name)} = {service.name}Client()
'''


if __name__ == "__main__":
    (output_directory := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    (output_directory / "__init__.py").write_text('"""Generated clients of the internal services."""\n')
    for name in PROCESS_NAMES:
        (output_directory / f"{name}.py").write_text(format_client(name))
