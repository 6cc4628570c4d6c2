"""Request validation that FastAPI omits: it ignores unknown and repeated parameters, and unknown keys."""

from collections.abc import Iterator
from typing import Any, get_origin

import msgspec
from fastapi.dependencies.models import Dependant
from starlette.requests import HTTPConnection, Request

from rarebird.errors import InvalidInput

_MAX_DETAILED_ERROR_BODY_BYTES = 2**16
# An item of `reviews/next` has these keys, and is a review once it has a label.
_ECHOED_KEYS = {"score", "entity_spans"}


async def validate_request(connection: HTTPConnection) -> None:
    """Raise `InvalidInput` for any part of the request that its route would ignore or misread."""
    if connection.headers.get("content-type", "").lower().startswith("multipart/"):
        # The multipart boundaries and headers would be stored as posts or entities.
        raise InvalidInput("Send the file itself as the body, not a form: `curl --data-binary @FILE`.")
    route = connection.scope["route"]
    if connection.query_params:
        _validate_query(connection, dict(_iter_query_parameters(route.dependant)))
    if (body_field := getattr(route, "body_field", None)) and isinstance(connection, Request):
        await _validate_body(connection, body_field.field_info.annotation)


def _iter_query_parameters(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    """Yield each parameter's name, and whether it may be repeated."""
    for parameter in dependant.query_params:
        yield parameter.alias, get_origin(parameter.field_info.annotation) is list
    for dependency in dependant.dependencies:
        yield from _iter_query_parameters(dependency)


def _validate_query(connection: HTTPConnection, is_repeatable: dict[str, bool]) -> None:
    for name in connection.query_params:
        if name not in is_repeatable:
            names = ", ".join(sorted(is_repeatable)) or "none"
            raise InvalidInput(f"`{name[:80]}` is no query parameter of this route. It has: {names}.")
        if not is_repeatable[name] and len(set(connection.query_params.getlist(name))) > 1:
            raise InvalidInput(f"The query parameter `{name}` has several values. Give it once.")


async def _validate_body(request: Request, body_type: Any) -> None:
    try:
        value = msgspec.convert(body := await request.json(), body_type, strict=False)
    except ValueError as error:
        # FastAPI lists every error in a body, which for a large one takes minutes and gigabytes.
        if len(await request.body()) > _MAX_DETAILED_ERROR_BODY_BYTES:
            raise InvalidInput(f"body: {str(error)[:300]}") from None
        return
    _reject_unknown_keys(body, value)


def _reject_unknown_keys(body: object, value: object) -> None:
    """Compare parsed JSON with the dataclasses that it was converted to."""
    if isinstance(body, list) and isinstance(value, list):
        for body_item, item in zip(body, value, strict=True):
            _reject_unknown_keys(body_item, item)
    elif isinstance(body, dict) and (fields := getattr(value, "__dataclass_fields__", None)):
        for key, body_item in body.items():
            if key not in fields and not (key in _ECHOED_KEYS and "label" in fields):
                raise InvalidInput(f"`{key[:80]}` is no key of this body. It has: {', '.join(fields)}.")
            if isinstance(body_item, list | dict):
                _reject_unknown_keys(body_item, getattr(value, key, None))
