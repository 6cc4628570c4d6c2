"""Scoring over HTTP: bidirectional NDJSON, and WebSocket."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Request, Response, WebSocket, WebSocketDisconnect
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import Receive, Scope, Send

from rarebird.errors import InvalidInput, Problem
from rarebird.schemas.alerts import Acknowledgement
from rarebird.schemas.projects import LineError
from rarebird.schemas.results import Result
from rarebird_gateway import bodies, streams
from rarebird_gateway.access import EditorProject, ReaderProject, reauthorise
from rarebird_gateway.release_cache import get_loaded_release, loaded_releases
from rarebird_gateway.scoring import LineChunk, StreamOptions
from rarebird_gateway.thread_pools import cache_pool
from rarebird_runtime.failures import to_rarebird_error

router = APIRouter()

NDJSON = "application/x-ndjson"
# Responses are buffered up to this size, or a client that sends its entire body before reading would stall.
_MAX_UNSENT_BYTES = 64 * 2**20
_STREAM_OPENAPI: dict[str, Any] = {
    "responses": {
        200: {
            "model": Result | LineError | Acknowledgement | Problem,
            "description": "One of these objects per line.",
        }
    },
    "openapi_extra": {
        "requestBody": {
            "content": {
                NDJSON: {"schema": {"type": "string"}, "example": '{"id": "1", "text": "Acme to buy Bolt"}\n'}
            }
        }
    },
}

_encode_lines = msgspec.json.Encoder().encode_lines


async def _encode_responses(
    options: StreamOptions,
    connection: HTTPConnection,
    chunks: AsyncIterator[LineChunk],
    send_acknowledgements: bool,
) -> AsyncGenerator[bytes]:
    batch_results = streams.score_stream(
        options, chunks, partial(reauthorise, connection.headers["authorization"], options.project)
    )
    async with aclosing(batch_results):
        async for batch_result in batch_results:
            acknowledgement = Acknowledgement(
                batch_result.acknowledged_count,
                batch_result.post_count,
                sum(result.alert for result in batch_result.results),
            )
            yield _encode_lines(
                [
                    *batch_result.results,
                    *batch_result.errors,
                    *([acknowledgement] if send_acknowledgements else []),
                ]
            )


class ScoringStreamResponse(Response):
    """A full-duplex response, which reads the request body while it sends results.

    Starlette's `StreamingResponse` would consume the body to detect a disconnect. A failure before the first
    result sets the status code, and a later failure is sent as the last line.
    """

    media_type = NDJSON

    def __init__(self, options: StreamOptions, request: Request, status_code: int = 200) -> None:
        super().__init__(status_code=status_code)
        if request.headers.get("content-encoding", "identity") != "identity":
            raise InvalidInput(
                "This endpoint takes plain text. Decompress the body, or use `rarebird predict FILE`."
            )
        self._options = options
        chunks = bodies.read_line_chunks(request.stream(), is_finite="content-length" in request.headers)
        self._responses = _encode_responses(options, request, chunks, send_acknowledgements=options.is_ingest)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not loaded_releases.get_if_fresh((self._options.project, self._options.release)):
            await cache_pool.run(get_loaded_release, self._options.project, self._options.release)
        send_queue, unsent_bytes = asyncio.Queue[bytes](), 0

        async def write_response() -> None:
            nonlocal unsent_bytes
            await send(
                {
                    "type": "http.response.start",
                    "status": 200,
                    "headers": [(b"content-type", NDJSON.encode())],
                }
            )
            while data := await send_queue.get():
                await send({"type": "http.response.body", "body": data, "more_body": True})
                unsent_bytes -= len(data)
                send_queue.task_done()
            await send({"type": "http.response.body"})

        async with aclosing(self._responses):
            data, write_task = await anext(self._responses, None), asyncio.create_task(write_response())
            try:
                while data is not None:
                    if data:
                        send_queue.put_nowait(data)
                        unsent_bytes += len(data)
                    if unsent_bytes > _MAX_UNSENT_BYTES:
                        queue_drained = asyncio.ensure_future(send_queue.join())
                        await asyncio.wait([queue_drained, write_task], return_when=asyncio.FIRST_COMPLETED)
                        queue_drained.cancel()
                    if write_task.done():
                        break
                    data = await anext(self._responses, None)
            except ClientDisconnect:
                pass
            except Exception as error:
                send_queue.put_nowait(
                    _encode_lines([Problem.from_error(to_rarebird_error(error, "gateway"))])
                )
            finally:
                send_queue.put_nowait(b"")
                await write_task


@router.post("/predict", response_class=ScoringStreamResponse, **_STREAM_OPENAPI)
async def predict_posts(
    project_name: ReaderProject, request: Request, scores: bool = False, release: int | None = None
) -> ScoringStreamResponse:
    """Score posts and return their alerts, one per line. Nothing is stored.

    The body is JSON Lines, or a JSON array or CSV that is read in full. `scores` adds the candidates below
    the gate.
    """
    return ScoringStreamResponse(
        StreamOptions(project_name, is_ingest=False, scores=scores, release=release), request
    )


@router.post("/ingest", response_class=ScoringStreamResponse, **_STREAM_OPENAPI)
async def ingest_posts(
    project_name: EditorProject,
    request: Request,
    notify: bool = False,
    idempotency_key: Annotated[str, Header(max_length=64)] = "",
) -> ScoringStreamResponse:
    """Score posts, store their alerts and return the new ones.

    An acknowledgement line gives the number of committed input lines. A retry with the same `Idempotency-Key`
    also returns the alerts that earlier attempts stored.
    """
    return ScoringStreamResponse(
        StreamOptions(project_name, is_ingest=True, notify=notify, idempotency_key=idempotency_key), request
    )


async def _serve_websocket(options: StreamOptions, socket: WebSocket) -> None:
    """Score messages of complete lines. Each response ends with an acknowledgement that counts messages."""

    async def read_chunks() -> AsyncIterator[LineChunk]:
        chunker, message_count = streams.LineChunker(), 0
        while (message := await socket.receive())["type"] == "websocket.receive":
            message_count += 1
            yield chunker.build_chunk(
                message.get("bytes") or (message.get("text") or "").encode(), message_count
            )

    await cache_pool.run(get_loaded_release, options.project, options.release)
    await socket.accept()
    with suppress(WebSocketDisconnect, RuntimeError):
        try:
            async with aclosing(
                _encode_responses(options, socket, read_chunks(), send_acknowledgements=True)
            ) as responses:
                async for data in responses:
                    await socket.send_text(data.decode())
        except WebSocketDisconnect, RuntimeError:
            raise
        except Exception as error:
            await socket.send_text(
                _encode_lines([Problem.from_error(to_rarebird_error(error, "gateway"))]).decode()
            )
            await socket.close(1013)


@router.websocket("/predict")
async def predict_over_websocket(
    project_name: ReaderProject, socket: WebSocket, scores: bool = False, release: int | None = None
) -> None:
    """Serve `predict_posts` over a WebSocket."""
    await _serve_websocket(
        StreamOptions(project_name, is_ingest=False, scores=scores, release=release), socket
    )


@router.websocket("/ingest")
async def ingest_over_websocket(project_name: EditorProject, socket: WebSocket, notify: bool = False) -> None:
    """Serve `ingest_posts` over a WebSocket."""
    await _serve_websocket(StreamOptions(project_name, is_ingest=True, notify=notify), socket)
