"""HTTP requests to the gateway, with error responses raised as `rarebird.errors` classes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, overload

import httpx
import msgspec

from rarebird.client.home import get_api_key_path, read_stack
from rarebird.client.watchdog import Watchdog
from rarebird.errors import InvalidInput, Problem, RarebirdError, ServiceDown, Unauthorized

_TIMEOUT = httpx.Timeout(3600, connect=5)


class Transport:
    """An authenticated HTTP session. The local stack's API key is never sent to any other address."""

    def __init__(self, url: str | None, api_key: str | None) -> None:
        stack = read_stack()
        url = url or os.environ.get("RAREBIRD_URL")
        api_key = api_key or os.environ.get("RAREBIRD_API_KEY")
        if not url:
            if stack is None:
                raise ServiceDown(
                    "Rarebird is not running. Start it with `rarebird up`, or set RAREBIRD_URL."
                )
            url = stack.status.url
            api_key = api_key or (get_api_key_path().read_text() if get_api_key_path().exists() else None)
        if not (api_key := (api_key or "").strip()):
            raise Unauthorized(f"No API key was given for {url}. Set RAREBIRD_API_KEY.")
        if not (api_key.isascii() and api_key.isprintable()):
            raise Unauthorized(
                "The API key contains non-ASCII or control characters. Check RAREBIRD_API_KEY."
            )
        if not url.startswith(("http://", "https://")):
            raise InvalidInput(
                f"`{url}` is not a valid gateway URL. Start RAREBIRD_URL with http:// or https://."
            )
        self.url = url.rstrip("/")
        is_https, is_loopback = url.startswith("https"), url.startswith(("http://127.", "http://localhost"))
        # Loading the system's certificates takes longer than most commands, and plain HTTP needs none.
        options: dict[str, Any] = {"verify": is_https, "trust_env": not is_loopback}
        self._http = httpx.Client(headers={"Authorization": f"Bearer {api_key}"}, timeout=_TIMEOUT, **options)
        self._watchdog = Watchdog(partial(_is_responsive, f"{self.url}/healthz", options))

    def close(self) -> None:
        """Close the HTTP connections."""
        self._http.close()

    @contextmanager
    def open_stream(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        content: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Iterator[httpx.Response]:
        """Send a request to `path` under /v1, and yield the response with its body unread.

        None values in `query` are omitted, and `timeout` is in seconds. Without one, the watchdog detects
        a hung gateway. An error response is raised as its `RarebirdError` subclass, and a network error or
        a hang as `ServiceDown`.
        """
        params = {name: value for name, value in query.items() if value is not None}
        request_options: dict[str, Any] = {"params": params, "content": content, "headers": headers}
        request_options |= {
            "timeout": timeout or _TIMEOUT,
            "extensions": {"trace": self._watchdog.track_socket},
        }
        abort_count = self._watchdog.abort_count
        try:
            with (
                nullcontext() if timeout else self._watchdog.watch_request(),
                self._http.stream(method, f"{self.url}/v1{path}", **request_options) as response,
            ):
                if not response.is_success:
                    raise _parse_error(response)
                yield response
        except (httpx.TransportError, httpx.InvalidURL) as error:
            is_hung = self._watchdog.abort_count > abort_count
            detail = "its liveness probes timed out" if is_hung else type(error).__name__
            cause = f"The gateway at {self.url} does not answer ({detail})."
            raise ServiceDown(f"{cause} See `rarebird status`, or start it with `rarebird up`.") from None

    @overload
    def send_request(
        self, method: str, path: str, response_type: None, body: object = ..., /, **query: object
    ) -> None: ...
    @overload
    def send_request[T](
        self, method: str, path: str, response_type: type[T], body: object = ..., /, **query: object
    ) -> T: ...
    def send_request(
        self, method: str, path: str, response_type: Any, body: object = None, /, **query: object
    ) -> Any:
        """Send a request, and return the response decoded as `response_type`: JSON, raw `bytes` or None.

        A `body` of bytes, or an iterator of bytes, is sent as a file. Any other is encoded as JSON.
        """
        content_and_headers: tuple[Any, ...] = ()
        if isinstance(body, bytes | Iterator):
            content_and_headers = body, {"Content-Type": "application/octet-stream"}
        elif body is not None:
            content_and_headers = msgspec.json.encode(body), {"Content-Type": "application/json"}
        with self.open_stream(method, path, query, *content_and_headers) as response:
            data = response.read()
        if response_type is None:
            return None
        return data if response_type is bytes else msgspec.json.decode(data, type=response_type)


def _is_responsive(url: str, options: dict[str, Any], timeout: float) -> bool:
    """Return whether `url` sends any response on a new connection. A proxy may not route /healthz."""
    try:
        httpx.get(url, timeout=timeout, **options)
    except httpx.HTTPError, OSError:
        return False
    return True


def _parse_error(response: httpx.Response) -> RarebirdError:
    try:
        return msgspec.json.decode(response.read(), type=Problem).to_error()
    except msgspec.DecodeError:
        error_class = ServiceDown if response.status_code in (502, 503, 504) else RarebirdError
        return error_class(
            f"{response.url.host} returned HTTP {response.status_code} without a Rarebird error body. "
            "Check RAREBIRD_URL."
        )
