"""A Redis stream, read through one consumer group per source. The group tracks the position, not `cursor`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import msgspec
from redis.exceptions import ResponseError

from rarebird_relay import redis_client
from rarebird_relay.sources.reader import Reader

_CONSUMER_NAME = "relay"
_ENTRIES_PER_READ = 2000
_BLOCK_MILLISECONDS = redis_client.TIMEOUT_SECONDS * 1000 // 2

StreamEntry = tuple[bytes, Mapping[bytes, bytes]]


def _encode_entry(fields: Mapping[bytes, bytes]) -> bytes:
    """Encode an entry's fields as a JSON post, unless exactly one of them is a complete JSON payload."""
    payloads = [value for value in map(bytes.strip, fields.values()) if value[:1] + value[-1:] == b"{}"]
    if len(payloads) == 1 and b"text" not in fields:
        return payloads[0]
    return msgspec.json.encode(
        {name.decode(errors="replace"): value.decode(errors="replace") for name, value in fields.items()}
    )


def _parse_entry_id(id: bytes) -> list[int]:
    return [int(part) for part in id.split(b"-")]


def _count_removed_entries(stream_info: Mapping[str, Any]) -> int:
    return int(stream_info["entries-added"] - stream_info["length"])


def _count_trimmed_unread_entries(stream_info: Mapping[str, Any], group: Mapping[str, Any]) -> int:
    first_entry = stream_info["first-entry"]
    if group["entries-read"] is None or (
        first_entry and _parse_entry_id(first_entry[0]) <= _parse_entry_id(group["last-delivered-id"])
    ):
        return 0
    return max(_count_removed_entries(stream_info) - int(group["entries-read"]), 0)


def _format_entry_count(count: int) -> str:
    return "1 entry was" if count == 1 else f"{count:,} entries were"


class RedisReader(Reader):
    """Reads a stream, and acknowledges entries only after they are committed."""

    async def read_connection(self, on_connect: Callable[[], None]) -> NoReturn:
        """Reclaim pending entries, then read new ones. Repeat whenever the stream is idle."""
        self._stream, self._group = self.spec.stream, f"rarebird:{self.project}:{self.spec.name}"
        with redis_client.translate_errors():
            async with redis_client.create_client(self.spec.url, self.spec.secret) as client:
                self._redis: Any = client
                await self._ensure_group()
                self._check_stream_usage(await client.xinfo_stream(self.spec.stream or ""))
                on_connect()
                while True:
                    await self._reclaim_pending()
                    while await self._read_new_entries():
                        pass

    async def _ensure_group(self) -> None:
        """Create the consumer group unless it exists. A new group starts at the oldest entry."""
        stream_exists = await self._redis.exists(self._stream)
        removed_count = (
            _count_removed_entries(await self._redis.xinfo_stream(self._stream)) if stream_exists else 0
        )
        try:
            await self._redis.xgroup_create(
                self._stream, self._group, "0", mkstream=True, entries_read=removed_count
            )
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    async def _reclaim_pending(self) -> None:
        """Commit all pending entries. The lease excludes other readers, so a terminated one left them."""
        start_id = b"0-0"
        while True:
            start_id, entries, trimmed_ids = await self._redis.xautoclaim(
                self._stream, self._group, _CONSUMER_NAME, 0, start_id, count=_ENTRIES_PER_READ
            )
            if trimmed_ids:
                await self.report_gap(
                    f"{_format_entry_count(len(trimmed_ids))} trimmed from the stream while pending."
                )
            await self._commit_entries(entries)
            if start_id == b"0-0":
                return

    async def _read_new_entries(self) -> bool:
        """Commit one batch of new entries, and return false if the stream is idle.

        Counts and entries are read in one transaction, so no trim can occur between them.
        """
        pipeline = self._redis.pipeline().xinfo_stream(self._stream).xinfo_groups(self._stream)
        pipeline.xreadgroup(self._group, _CONSUMER_NAME, {self._stream: ">"}, count=_ENTRIES_PER_READ)
        stream_info, groups, read_reply = await pipeline.execute()
        self._check_stream_usage(stream_info)
        group = next(group for group in groups if group["name"] == self._group.encode())
        entries = read_reply[0][1] if read_reply else []
        last_id = entries[-1][0] if entries else group["last-delivered-id"]
        if missed_count := _count_trimmed_unread_entries(stream_info, group):
            await self.report_gap(
                f"{_format_entry_count(missed_count)} trimmed from the stream before being read."
            )
            await self._redis.xgroup_setid(
                self._stream, self._group, last_id, _count_removed_entries(stream_info) + len(entries)
            )
        await self._commit_entries(entries)
        return bool(entries or await self._redis.xread({self._stream: last_id}, 1, _BLOCK_MILLISECONDS))

    def _check_stream_usage(self, stream_info: Mapping[str, Any]) -> None:
        """Creating the group creates a missing stream, so a misspelt name raises no error."""
        cause = (
            f"The stream `{self.spec.stream}` has never had an entry. Check its name and the database number."
        )
        self.silence_cause = None if stream_info["entries-added"] else cause

    async def _commit_entries(self, entries: Sequence[StreamEntry]) -> None:
        if entries:
            for id, fields in entries:
                await self.buffer.put(_encode_entry(fields), id.decode())
            await self.buffer.wait_until_committed()
            await self._redis.xack(self._stream, self._group, *(id for id, _ in entries))
