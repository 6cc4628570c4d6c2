"""The HTTP client of sources and destinations."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import httpx

from rarebird_relay import failures

# Loading the CA certificates blocks the event loop, so the context is cached.
_get_ssl_context = cache(httpx.create_ssl_context)


def create_client() -> httpx.AsyncClient:
    """Create a client that follows no redirect and has no timeout.

    Callers set a deadline, since a per-read timeout would not bound a slowly streamed response.
    """
    return httpx.AsyncClient(verify=_get_ssl_context(), timeout=None, headers={"User-Agent": "rarebird"})


@asynccontextmanager
async def open_stream(
    client: httpx.AsyncClient, method: str, url: str, **request_options: Any
) -> AsyncIterator[httpx.Response]:
    """Yield a 2xx response with its body unread. Raise `ConnectionFailure` for any other outcome."""
    try:
        async with client.stream(method, url, **request_options) as response:
            if not response.is_success:
                raise failures.translate_http_status(
                    response.status_code, response.headers.get("Retry-After")
                )
            yield response
    except httpx.RequestError as error:
        raise failures.translate_network_error(error) from None
