"""Reads the body of a scoring request: JSON Lines incrementally, or a JSON or CSV document in full."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from io import BytesIO

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.formats import encode_lines, parse_lines, read_posts
from rarebird.posts.post import MAX_LINE_BYTES
from rarebird.tables.source import MIB, FileFormat, FileSource
from rarebird_gateway.scoring import LineChunk
from rarebird_gateway.streams import LineChunker

MAX_DOCUMENT_BYTES = 16 * MIB
# All items are in memory at once, and the error for an item `{}` takes 100 times the item's size.
MAX_DOCUMENT_ITEMS = 250_000
# A stream may start with a truncated line, so detecting its format takes two lines.
_FORMAT_DETECTION_LINES = 2
_PROBE_BYTES = 2**14
# Magic bytes of gzip, XLSX and Parquet, which may decompress to more than fits in a gateway's memory.
_COMPRESSED_SIGNATURES = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1")


async def read_line_chunks(byte_chunks: AsyncIterator[bytes], is_finite: bool) -> AsyncIterator[LineChunk]:
    """Detect the body's format, and yield it as chunks of JSON Lines.

    `is_finite` means that the body's length is known, so the client is not waiting for a response to each
    line. Raise `InvalidInput` for a compressed or unreadable body, and `TooLarge` for an oversized document.
    """
    head, is_format_undecided = bytearray(), True
    async for chunk in byte_chunks:
        head += chunk
        if head.startswith(_COMPRESSED_SIGNATURES):
            raise InvalidInput(
                "This endpoint takes plain JSON Lines, JSON or CSV. "
                "Unpack the file, or use `rarebird predict FILE` or `rarebird ingest FILE`."
            )
        if is_format_undecided and (b"\n" in chunk or len(head) > MAX_LINE_BYTES):
            if _is_json_lines(bytes(head)):
                break
            is_format_undecided = (
                len(head) <= MAX_LINE_BYTES and head.lstrip().count(b"\n") < _FORMAT_DETECTION_LINES
            )
        if len(head) > MAX_DOCUMENT_BYTES:
            raise _build_too_large_error(f"{MAX_DOCUMENT_BYTES // MIB} MiB")
    else:
        if not _is_json_lines(bytes(head)):
            for line_chunk in await asyncio.to_thread(_read_document, bytes(head)):
                yield line_chunk
            return
    line_chunks = LineChunker().split_bytes(_prepend_bytes(bytes(head), byte_chunks))
    for line_chunk in await _read_to_first_post(line_chunks) if is_finite else ():
        yield line_chunk
    async for line_chunk in line_chunks:
        yield line_chunk


async def _read_to_first_post(line_chunks: AsyncIterator[LineChunk]) -> list[LineChunk]:
    """Return the chunks up to the first with a post or deletion. Raise if all lines are rejected."""
    buffered, byte_count, first_rejected_line = [], 0, None
    async for chunk in line_chunks:
        buffered.append(chunk)
        byte_count += len(chunk.lines)
        # Most bodies start with a post, and parsing one line is cheap.
        for lines in (chunk.lines[: chunk.lines.find(b"\n")][:_PROBE_BYTES], chunk.lines):
            parse = partial(parse_lines, lines, chunk.first_line)
            batch = parse() if len(lines) <= _PROBE_BYTES else await asyncio.to_thread(parse)
            if batch.posts or batch.deleted:
                return buffered
        first_rejected_line = first_rejected_line or next(iter(batch.rejected), None)
        if byte_count > MAX_DOCUMENT_BYTES:
            return buffered
    if first_rejected_line:
        raise InvalidInput(
            f"The body holds no readable post; line {first_rejected_line.line}: {first_rejected_line.error}."
        )
    return buffered


def _build_too_large_error(limit: str) -> TooLarge:
    return TooLarge(
        f"The body has over {limit}, and is not JSON Lines. "
        "Put each post on a line of its own, or send it in parts."
    )


def _is_json_lines(head: bytes) -> bool:
    """Return whether a body that starts with `head` is JSON Lines.

    Blank lines are a stream's heartbeat. An overlong first line counts as one invalid line, unless it starts
    a JSON array.
    """
    first_line = head.lstrip().partition(b"\n")[0]
    if not first_line or (len(first_line) > MAX_LINE_BYTES and not first_line.startswith(b"[")):
        return True
    source = FileSource(BytesIO(head), "", MAX_DOCUMENT_BYTES)
    # Only UTF-8 can be streamed without transcoding.
    return source.kind == FileFormat.JSON_LINES and source.encoding == "utf-8"


async def _prepend_bytes(head: bytes, byte_chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield head
    async for chunk in byte_chunks:
        yield chunk


def _read_document(body: bytes) -> list[LineChunk]:
    """Parse all of a JSON or CSV body, so that no part of an unreadable one is scored.

    The chunks' `acknowledged_count` counts the document's items or rows.
    """
    line_chunks, item_count = [], 0
    for batch in read_posts(BytesIO(body)):
        item_count += len(batch.posts) + len(batch.deleted) + len(batch.rejected)
        if item_count > MAX_DOCUMENT_ITEMS:
            raise _build_too_large_error(f"{MAX_DOCUMENT_ITEMS:,} items or rows")
        line_chunks.append(
            LineChunk(encode_lines(batch), 1, item_count, None, batch.rejected, batch.map_encoded_lines())
        )
    return line_chunks
