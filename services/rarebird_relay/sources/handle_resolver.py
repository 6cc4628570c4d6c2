"""Resolving a project's Bluesky handles to DIDs, since a Jetstream event names its author only by DID."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus
from itertools import batched
from typing import Annotated, NoReturn

import httpx
import msgspec

from rarebird.formatting import format_count
from rarebird.schemas.connections import HandleResolution
from rarebird_relay import http_client, services
from rarebird_relay.failures import ConnectionFailure
from rarebird_runtime.clients.connections import connection_service

_DEFAULT_URL = "https://public.api.bsky.app"
_RESOLVE_PATH = "/xrpc/com.atproto.identity.resolveHandle"
_CONCURRENT_REQUESTS = 8
_MAX_RESPONSE_BYTES = 4096
_MAX_LISTED_HANDLES = 5
# All in seconds.
_REQUEST_TIMEOUT, _STARTUP_TIMEOUT = 10, 10
_POLL_INTERVAL, _ERROR_RETRY_DELAY = 1, 30
_RESOLVED_TTL, _UNRESOLVED_TTL = 6 * 3600, 600


class _Response(msgspec.Struct):
    did: Annotated[str, msgspec.Meta(pattern=r"^did:[a-z]+:[\w.:%-]+$")]


class HandleResolver:
    """Keeps `handle_by_did` current. `warning` describes the handles that match no post, if any."""

    def __init__(self, project: str, url: str | None) -> None:
        self.handle_by_did: dict[str, str] = {}
        self.warning = ""
        self._project, self._url = project, (url or _DEFAULT_URL).rstrip("/") + _RESOLVE_PATH
        self._is_ready = asyncio.Event()
        self._known_handles: set[str] | None = None
        self._failure: ConnectionFailure | None = None
        self._retry_at = 0.0

    async def wait_until_ready(self) -> None:
        """Wait up to `_STARTUP_TIMEOUT` for the first pass, so that a replay is read with its handles."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_ready.wait(), _STARTUP_TIMEOUT)

    async def run(self) -> NoReturn:
        """Resolve new and expired handles, until cancelled."""
        async with http_client.create_client() as client:
            while True:
                await self._refresh_handles(client)
                self._is_ready.set()
                await asyncio.sleep(_POLL_INTERVAL)

    async def _refresh_handles(self, client: httpx.AsyncClient) -> None:
        resolutions = {
            resolution.handle: resolution
            for resolution in await services.call_with_retry(
                connection_service.list_handles, project=self._project
            )
        }
        self.handle_by_did.clear()
        self.handle_by_did |= {item.did: item.handle for item in resolutions.values() if item.did}
        expired = list(filter(self._is_expired, resolutions.values()))
        self._known_handles = set(resolutions)
        for chunk in batched(expired, _CONCURRENT_REQUESTS, strict=False):
            if time.monotonic() < self._retry_at:
                break
            self._failure = None
            results = await asyncio.gather(*(self._try_resolve(client, item) for item in chunk))
            if resolved := list(filter(None, results)):
                resolutions |= {item.handle: item for item in resolved}
                self.handle_by_did |= {item.did: item.handle for item in resolved if item.did}
                await services.call_with_retry(
                    connection_service.save_handles, project=self._project, handles=resolved
                )
        self.warning = self._describe_unresolved(
            [item.handle for item in resolutions.values() if not item.did]
        )

    def _is_expired(self, resolution: HandleResolution) -> bool:
        """A handle that the project names again is saved again, which updates the alerts stored meanwhile."""
        is_new = self._known_handles is not None and resolution.handle not in self._known_handles
        return is_new or time.time() > resolution.resolved_at + (
            _RESOLVED_TTL if resolution.did else _UNRESOLVED_TTL
        )

    async def _try_resolve(
        self, client: httpx.AsyncClient, cached: HandleResolution
    ) -> HandleResolution | None:
        """Return None if the resolver fails. A handle that no longer resolves keeps its last DID."""
        try:
            return HandleResolution(
                cached.handle, await self._request_did(client, cached.handle), time.time()
            )
        except ConnectionFailure as failure:
            if failure.status_code == HTTPStatus.BAD_REQUEST:
                return HandleResolution(cached.handle, cached.did, time.time())
            self._failure = failure
            self._retry_at = time.monotonic() + max(_ERROR_RETRY_DELAY, failure.retry_after)
            return None

    async def _request_did(self, client: httpx.AsyncClient, handle: str) -> str:
        try:
            async with (
                asyncio.timeout(_REQUEST_TIMEOUT),
                http_client.open_stream(client, "GET", self._url, params={"handle": handle}) as response,
            ):
                body = await anext(response.aiter_bytes(_MAX_RESPONSE_BYTES), b"")
            return msgspec.json.decode(body, type=_Response).did
        except TimeoutError:
            raise ConnectionFailure(f"It did not answer within {_REQUEST_TIMEOUT} s.") from None
        except msgspec.DecodeError, ValueError, httpx.InvalidURL:
            raise ConnectionFailure("It did not answer with a DID. Check its URL.") from None

    def _describe_unresolved(self, handles: list[str]) -> str:
        if not handles:
            return ""
        examples = ", ".join(handles[:_MAX_LISTED_HANDLES]) + (", …" if handles[_MAX_LISTED_HANDLES:] else "")
        cause = f"The resolver failed. {self._failure}" if self._failure else "Check the spelling."
        return f"No account was found for {format_count(len(handles), 'handle')}: {examples}. {cause}"
