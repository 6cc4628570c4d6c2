"""A webhook, signed as standardwebhooks.com describes."""

import hmac
import time
from base64 import b64decode, b64encode
from contextlib import suppress

from rarebird.schemas.connections import DestinationSpec
from rarebird_relay import http_client

_SECRET_PREFIX = "whsec_"
_MAX_RESPONSE_BYTES = 2**16


def compute_signature(secret: str, id: str, timestamp: int, body: bytes) -> str:
    """Return "v1," + base64(HMAC-SHA256(key, "{id}.{timestamp}.{body}")).

    The key is `secret` decoded as the Standard Webhooks libraries do: as base64, after any `whsec_`. For a
    `secret` that they reject, it is the UTF-8 bytes.
    """
    key = secret.encode()
    with suppress(ValueError):
        key = b64decode(f"{secret.removeprefix(_SECRET_PREFIX)}==") or key
    return "v1," + b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()


class Sender:
    """Posts deliveries to `spec.url`."""

    def __init__(self, spec: DestinationSpec) -> None:
        self._spec, self._client = spec, http_client.create_client()

    async def send(self, id: str, body: bytes) -> None:
        """Post `body`, signed if the spec has a secret. Raise `ConnectionFailure` unless it gets a 2xx."""
        timestamp = int(time.time())
        headers = {"content-type": "application/json", "webhook-id": id, "webhook-timestamp": str(timestamp)}
        if self._spec.secret:
            headers["webhook-signature"] = compute_signature(self._spec.secret, id, timestamp, body)
        async with http_client.open_stream(
            self._client, "POST", self._spec.url, content=body, headers=headers
        ) as response:
            # Only the status matters. A short body is drained so that the connection can be reused.
            if int(response.headers.get("content-length", _MAX_RESPONSE_BYTES)) < _MAX_RESPONSE_BYTES:
                async for _ in response.aiter_raw():
                    pass

    async def aclose(self) -> None:
        """Close the client's connections."""
        await self._client.aclose()
