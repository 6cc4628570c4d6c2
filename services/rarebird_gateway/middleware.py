"""Middleware of every HTTP request and WebSocket: request id, authentication, body limit, error mapping."""

import logging
import re
import time
from dataclasses import asdict
from functools import partial

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rarebird import errors
from rarebird.posts.formats.files import MAX_UPLOAD_BYTES
from rarebird.review_file import MAX_REVIEW_BYTES
from rarebird_gateway.access import authenticate, reauthorise
from rarebird_runtime import metrics
from rarebird_runtime.context import begin_request, request_id
from rarebird_runtime.failures import to_rarebird_error

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64 * 2**20
# A parsed JSON value takes many times the memory of its text. Commas and brackets bound the value count.
MAX_JSON_VALUES = 4_000_000
_UNLIMITED_BODY_PATH = re.compile(r"/v1/(projects/[^/]+/(predict|ingest)|restore)")
_UPLOAD_PATH = re.compile(r"/v1/projects/[^/]+/(posts|\w+/import)")
_MAX_BYTES_BY_UPLOAD = {"posts": MAX_UPLOAD_BYTES, "reviews/import": MAX_REVIEW_BYTES}
_STATUS_CODES = {
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.NotFound: 404,
    errors.NotReady: 409,
    errors.Conflict: 409,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
    errors.CorruptArtifact: 503,
}


def build_error_response(error: errors.RarebirdError) -> JSONResponse:
    """Return `error` as a JSON `Problem`, with the status code and headers for its class."""
    status = next(
        (status for error_type, status in _STATUS_CODES.items() if isinstance(error, error_type)), 500
    )
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
    return JSONResponse(asdict(errors.Problem.from_error(error)), status, headers.get(status))


class _GuardedBody:
    """Rejects a JSON body with too many values, and any body whose key is no longer valid at its end."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._scope, self._receive, self._headers = scope, receive, Headers(scope=scope)
        is_upload = _UPLOAD_PATH.fullmatch(scope["path"])
        self._is_json = "json" in self._headers.get("content-type", "json").lower() and not is_upload
        self._has_content, self._value_count = False, 0

    async def __call__(self) -> Message:
        message = await self._receive()
        chunk: bytes = message.get("body", b"")
        self._has_content |= bool(chunk)
        self._value_count += sum(map(chunk.count, b",[{")) if self._is_json else 0
        if self._value_count > MAX_JSON_VALUES:
            raise errors.TooLarge(f"The request has over {MAX_JSON_VALUES:,} values. Send it in parts.")
        project = self._scope.get("path_params", {}).get("project")
        if project and self._has_content and not message.get("more_body"):
            await reauthorise(self._headers["authorization"], project)
        return message


async def _call_with_body_limit(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    upload_match = _UPLOAD_PATH.fullmatch(scope["path"])
    max_bytes = _MAX_BYTES_BY_UPLOAD.get(upload_match[1] if upload_match else "", MAX_BODY_BYTES)

    async def send_or_raise(message: Message) -> None:
        # Starlette's default 413 is plain text, and the API's errors are JSON.
        if message.get("status") == 413 and "json" not in Headers(raw=message["headers"])["content-type"]:
            raise errors.TooLarge(f"The request is over {max_bytes // 2**20:,} MiB. Send it in parts.")
        await send(message)

    await RequestBodyLimitMiddleware(app, max_bytes)(scope, _GuardedBody(scope, receive), send_or_raise)


class RequestMiddleware:
    """Wraps the requests under /v1/. The key is authenticated before any of the body is read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not scope["path"].startswith("/v1/"):
            await self._app(scope, receive, send)
            return
        headers, path, started_at, status = Headers(scope=scope), scope["path"], time.monotonic(), 0
        begin_request(headers.get("x-request-id", ""))

        async def send_with_request_id(message: Message) -> None:
            nonlocal status
            status = message.get("status", status or 101)
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.get().encode())]
            await send(message)

        try:
            scope.setdefault("state", {})["key"] = await authenticate(headers.get("authorization", ""))
            app = (
                self._app
                if _UNLIMITED_BODY_PATH.fullmatch(path)
                else partial(_call_with_body_limit, self._app)
            )
            await app(scope, receive, send_with_request_id)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status:
                raise
            await build_error_response(to_rarebird_error(error, "gateway"))(
                scope, receive, send_with_request_id
            )
        finally:
            _record_request(scope, status, time.monotonic() - started_at)


def _record_request(scope: Scope, status: int, duration: float) -> None:
    """Record the metric and log line by route template, since a path or a query contains user input."""
    method, route = scope.get("method", "SOCKET"), getattr(scope.get("route"), "path", "?")
    metrics.HTTP.labels(method, route, status).observe(duration)
    if method != "GET" or status >= 400:
        log.info("%s %s %d in %.0f ms", method, route, status, 1000 * duration)
