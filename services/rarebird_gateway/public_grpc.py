"""The public gRPC stream."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import grpc
import msgspec
from grpc_health.v1 import health_pb2_grpc
from grpc_health.v1.health import SERVICE_NAME
from grpc_reflection.v1alpha import reflection

from rarebird.errors import InvalidInput
from rarebird.posts.post import Post
from rarebird.schemas.access import KeyRole
from rarebird.v1 import gateway_pb2_grpc
from rarebird.v1.gateway_pb2 import DESCRIPTOR, StreamReply, StreamRequest
from rarebird_gateway import streams
from rarebird_gateway.access import authenticate, authorise, reauthorise
from rarebird_gateway.scoring import LineChunk, StreamOptions
from rarebird_gateway.thread_pools import probe_pool
from rarebird_runtime import metrics, tls
from rarebird_runtime.channels import GRPC_OPTIONS
from rarebird_runtime.context import begin_request
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.messages import to_message
from rarebird_runtime.server import Health, to_grpc_status

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 16 * 2**20

Context = grpc.aio.ServicerContext[StreamRequest, StreamReply]

_encode_lines = msgspec.json.Encoder().encode_lines


def _validate_settings(request: StreamRequest, first_request: StreamRequest, is_ingest: bool) -> None:
    """Raise `InvalidInput` for a field that the stream would ignore."""
    for name in ("scores",) if is_ingest else ("notify", "source", "cursor"):
        if getattr(request, name):
            raise InvalidInput(
                f"`{name}` is a field of {'Predict' if is_ingest else 'Ingest'} only. Unset it."
            )
    for name in ("project", "scores", "notify", "source"):
        if (value := getattr(request, name)) and value != getattr(first_request, name):
            raise InvalidInput(f"`{name}` differs from that of the first request. Open another stream.")


async def _read_chunks(
    first_request: StreamRequest, remaining_requests: AsyncIterator[StreamRequest], is_ingest: bool
) -> AsyncIterator[LineChunk]:
    """Yield one chunk per request. Posts are encoded as lines, so one parser validates every interface."""
    chunker, message_count = streams.LineChunker(), 0
    request: StreamRequest | None = first_request
    while request is not None:
        _validate_settings(request, first_request, is_ingest)
        message_count += 1
        posts = [
            Post(post.id, post.text, post.author or None, post.created_at or None, post.link or None)
            for post in request.posts
        ]
        cursor = request.cursor if request.HasField("cursor") else None
        yield chunker.build_chunk(_encode_lines(posts) + request.lines, message_count, cursor)
        request = await anext(remaining_requests, None)


async def _serve_stream(
    requests: AsyncIterator[StreamRequest], context: Context, is_ingest: bool
) -> AsyncIterator[StreamReply]:
    metadata: Any = context.invocation_metadata()
    begin_request(dict(metadata).get("x-request-id", ""))
    rpc_name, outcome, started_at = "Ingest" if is_ingest else "Predict", "ok", time.monotonic()
    authorization = dict(metadata).get("authorization", "")
    try:
        key = await authenticate(authorization, allow_relay=True)
        if (first_request := await anext(requests := aiter(requests), None)) is None:
            return
        first_request.project = first_request.project or "default"
        options = StreamOptions(
            first_request.project,
            is_ingest,
            first_request.scores,
            first_request.notify,
            first_request.source or None,
        )
        authorise(key, KeyRole.EDITOR if is_ingest else KeyRole.READER, options.project)
        batch_results = streams.score_stream(
            options,
            _read_chunks(first_request, requests, is_ingest),
            lambda: reauthorise(authorization, options.project, allow_relay=True),
        )
        async with aclosing(batch_results):
            async for batch_result in batch_results:
                reply = {
                    "acknowledged": batch_result.acknowledged_count,
                    "posts": batch_result.post_count,
                    "results": batch_result.results,
                    "faults": batch_result.errors,
                }
                yield to_message(reply, StreamReply)
    except Exception as error:
        outcome = type(cause := to_rarebird_error(error, "gateway")).__name__
        await context.abort(*to_grpc_status(cause))
    finally:
        metrics.RPC.labels(rpc_name, outcome).observe(duration := time.monotonic() - started_at)
        log.info("%s %s in %.0f ms", rpc_name, outcome, 1000 * duration)


class _GatewayServicer(gateway_pb2_grpc.GatewayServicer):
    async def Predict(
        self, requests: AsyncIterator[StreamRequest], context: Context
    ) -> AsyncIterator[StreamReply]:
        async for reply in _serve_stream(requests, context, is_ingest=False):
            yield reply

    async def Ingest(
        self, requests: AsyncIterator[StreamRequest], context: Context
    ) -> AsyncIterator[StreamReply]:
        async for reply in _serve_stream(requests, context, is_ingest=True):
            yield reply


class _AsyncHealth(Health):
    async def Check(self, request: object, context: object) -> object:
        return await probe_pool.run(super().Check, request, context)


async def start_server(check_health: Any) -> grpc.aio.Server:
    """Start and return the public gRPC server, with health checks and reflection."""
    server = grpc.aio.server(
        options=list((GRPC_OPTIONS | {"grpc.max_receive_message_length": MAX_MESSAGE_BYTES}).items())
    )
    gateway_pb2_grpc.add_GatewayServicer_to_server(_GatewayServicer(), server)
    health_pb2_grpc.add_HealthServicer_to_server(_AsyncHealth(check_health), server)
    service_name = DESCRIPTOR.services_by_name["Gateway"].full_name
    reflection.enable_server_reflection([service_name, SERVICE_NAME, reflection.SERVICE_NAME], server)
    tls.bind_port(server)
    await server.start()
    return server
