"""The relay's RPCs to the registry and the gateway. They block, so each runs in a thread."""

import asyncio
from collections.abc import Callable
from functools import partial

import grpc
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from rarebird.errors import Conflict, Unavailable
from rarebird.v1.gateway_pb2 import StreamRequest
from rarebird.v1.gateway_pb2_grpc import GatewayStub
from rarebird_runtime.channels import convert_rpc_error, get_channel
from rarebird_runtime.settings import get_settings

_INGEST_TIMEOUT = 300
_RETRY_DELAY_SECONDS = 0.25


async def call_with_retry[**P, T](method: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `method` in a thread, and retry indefinitely on `Unavailable` or `Conflict`.

    During a long registry outage, lease expiry cancels the caller.
    """
    retrying = AsyncRetrying(
        retry=retry_if_exception_type((Unavailable, Conflict)), wait=wait_fixed(_RETRY_DELAY_SECONDS)
    )
    return await retrying(asyncio.to_thread, partial(method, *args, **kwargs))


async def ingest_lines(project: str, source: str, lines: bytes, cursor: str | None, notify: bool) -> int:
    """Commit `lines` and the source's `cursor` through the gateway, and return the count of new alerts."""
    request = StreamRequest(project=project, notify=notify, source=source, lines=lines, cursor=cursor)
    call = GatewayStub(get_channel(get_settings().gateway)).Ingest(
        iter([request]),
        timeout=_INGEST_TIMEOUT,
        metadata=(("authorization", f"Bearer {get_settings().secret.get_secret_value()}"),),
    )
    try:
        replies = await asyncio.to_thread(list, ((reply.acknowledged, len(reply.results)) for reply in call))
    except grpc.RpcError as error:
        raise convert_rpc_error(error, "gateway") from None
    finally:
        call.cancel()
    if not any(acknowledged for acknowledged, _ in replies):
        raise Unavailable("The gateway closed the stream without acknowledging it.")
    return sum(alert_count for _, alert_count in replies)
