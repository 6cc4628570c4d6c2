"""Readers for record formats: JSON, JSON Lines and Parquet."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables.source import MAX_DOCUMENT_BYTES, MIB, SCRIPT_PREFIX, FileSource

if TYPE_CHECKING:
    import polars as pl

_VALUE_DECODER = msgspec.json.Decoder()
_RAW_VALUE_DECODER = msgspec.json.Decoder(msgspec.Raw)
_RAW_ARRAY_DECODER = msgspec.json.Decoder(list[msgspec.Raw])
_NESTING_LIMIT_MESSAGE = "the JSON is nested too deeply; send each item as a flat object"
_PARQUET_SLICE_ROWS = 100_000
# A parsed value takes about 100 bytes of memory, however short its JSON is. So a document must average this
# many bytes per object or array, plus this many per comma. `{"text":"abc"},` has just enough.
_MIN_BYTES_PER_CONTAINER, _MIN_BYTES_PER_COMMA = 12, 3


def parse_json(data: bytes) -> Any:
    """Parse JSON leniently: `NaN` becomes null, and a lone surrogate (from a truncated emoji) becomes `?`.

    Raises `InvalidInput` for malformed JSON, and `TooLarge` if the nesting exceeds the recursion limit.
    """
    try:
        try:
            return _VALUE_DECODER.decode(data)
        except msgspec.DecodeError:
            value = json.loads(data.decode("utf-8-sig"), parse_constant=lambda _: None, strict=False)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise TooLarge(_NESTING_LIMIT_MESSAGE) from None
    except UnicodeDecodeError:
        raise InvalidInput("the text is not UTF-8; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        line_prefix = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise InvalidInput(
            f"the JSON is not valid ({error.msg}: {line_prefix}column {error.colno})"
        ) from None
    except ValueError:
        raise InvalidInput("the JSON has a number that is too long; put it in quotes") from None


def iter_json_items(source: FileSource) -> Iterator[bytes]:
    """Yield each top-level value of `source` as raw JSON, expanding arrays into their items."""
    data = _read_document(source)
    if prefix := SCRIPT_PREFIX.match(data):
        data = data[prefix.end() :].rstrip().removesuffix(b";")
    try:
        values = _RAW_VALUE_DECODER.decode_lines(data)
    except msgspec.DecodeError, RecursionError:
        try:
            values = [msgspec.Raw(msgspec.json.encode(parse_json(data)))]
        except InvalidInput as error:
            raise type(error)(f"{source.display_name} cannot be read: {error}.") from None
    for value in values:
        is_array = memoryview(value)[0] == ord("[")
        yield from map(bytes, _RAW_ARRAY_DECODER.decode(value) if is_array else [value])


def _read_document(source: FileSource) -> bytes:
    """Return the content. Raises `TooLarge` as soon as its parsed size is out of proportion to its length."""
    chunks, missing_bytes = [], 0
    for chunk in source.iter_chunks(MAX_DOCUMENT_BYTES):
        chunks.append(chunk)
        missing_bytes += _MIN_BYTES_PER_CONTAINER * (chunk.count(b"{") + chunk.count(b"["))
        missing_bytes += _MIN_BYTES_PER_COMMA * chunk.count(b",") - len(chunk)
        if missing_bytes > 2 * MIB:
            raise TooLarge(
                f"{source.display_name} has too many empty or tiny JSON values. "
                "Remove them, or put each item on a line of its own."
            )
    return b"".join(chunks)


def unwrap_items(value: Any) -> list[Any] | None:
    """Return the items of an array, or of the only array of objects in an envelope, or else `None`.

    >>> unwrap_items({"rows": [{"id": 1}], "total": 1})
    [{'id': 1}]
    """
    if isinstance(value, dict):
        arrays = [
            item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)
        ]
        return arrays[0] if len(arrays) == 1 else None
    return value if isinstance(value, list) else None


def iter_parquet_frames(source: FileSource) -> Iterator[pl.DataFrame]:
    """Yield the rows of a Parquet file in frames of about 1 MiB.

    Raises `TooLarge` if the decoded size exceeds `source.max_bytes`, and `InvalidInput` for a corrupt file.
    """
    import polars as pl

    # Parquet's metadata is in the footer, so the stream is copied to a seekable file.
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.parquet")
        with path.open("wb") as file:
            file.writelines(source.iter_chunks())
        try:
            table, total_bytes = pl.scan_parquet(path, glob=False), 0
            row_count = table.select(pl.len()).collect().item()
            source.check_size(row_count * len(table.collect_schema()))
            for start in range(0, row_count, _PARQUET_SLICE_ROWS):
                frame = table.slice(start, _PARQUET_SLICE_ROWS).collect()
                frame_bytes = int(frame.estimated_size())
                source.check_size(total_bytes := total_bytes + frame_bytes)
                yield from frame.iter_slices(max(1, len(frame) * MIB // max(frame_bytes, MIB)))
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            raise InvalidInput(f"{source.display_name} is a damaged Parquet file. Export it again.") from None
