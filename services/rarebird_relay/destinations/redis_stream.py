"""A Redis stream, with one entry for each delivery."""

from rarebird.schemas.connections import DestinationSpec
from rarebird_relay import redis_client


class Sender:
    """Appends deliveries to the stream `spec.stream`."""

    def __init__(self, spec: DestinationSpec) -> None:
        self._stream, self._client = spec.stream or "", redis_client.create_client(spec.url, spec.secret)

    async def send(self, id: str, body: bytes) -> None:
        """Add an entry with the fields `id` and `payload`, or raise `ConnectionFailure`."""
        with redis_client.translate_errors():
            await self._client.xadd(self._stream, {"id": id, "payload": body})

    async def aclose(self) -> None:
        """Close the client's connections."""
        await self._client.aclose()
