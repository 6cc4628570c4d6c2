"""The current request's actor and id. Both are propagated in the metadata of every gRPC call."""

import re
import uuid
from contextvars import ContextVar

actor: ContextVar[str] = ContextVar("actor", default="rarebird")
request_id: ContextVar[str] = ContextVar("request_id", default="")

_REQUEST_ID_PATTERN = re.compile(r"[\w.-]{1,64}", re.ASCII)


def begin_request(incoming_id: str) -> None:
    """Set `request_id` to `incoming_id` from a proxy or caller if it is valid, or else to a random id."""
    request_id.set(incoming_id if _REQUEST_ID_PATTERN.fullmatch(incoming_id) else uuid.uuid4().hex[:16])
