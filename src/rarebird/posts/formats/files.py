"""The batched reader for post files in every supported format."""

import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast, get_args

from rarebird.errors import InvalidInput
from rarebird.posts.formats.file_batch import MAX_HELD_POSTS, FileBatch, TimeResolver
from rarebird.posts.formats.flat import get_post_columns
from rarebird.posts.formats.lines import add_file_lines, add_items
from rarebird.posts.formats.table_rows import add_frame, add_rows
from rarebird.posts.post import RejectedLine
from rarebird.posts.times import DateOrder
from rarebird.tables import ColumnSchema, FileSource, stream_rows
from rarebird.tables.documents import iter_json_items, iter_parquet_frames
from rarebird.tables.source import MIB, FileFormat

MAX_UPLOAD_BYTES = 2 * 2**30
# Reading stops after this many rejected lines with no post or deletion: the input is not a post file.
_MAX_LEADING_REJECTIONS = 10_000
# A shorter item counts as this many bytes of a batch, to bound the number of items.
_MIN_ITEM_BYTES = 64


def read_posts(
    file: BinaryIO,
    name: str = "",
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    date_order: str | None = None,
    endless: bool = False,
) -> Iterator[FileBatch]:
    """Yield batches of about 1 MiB of input or, from a pipe, of the data received so far.

    `name` is the file name. `text_column` and `id_column` override column detection, and `date_order` (a
    `DateOrder`) the inferred order. `endless` disables the `MAX_UPLOAD_BYTES` limit and all read-ahead, for a
    stream. Raises `InvalidInput` if the file contains neither a post nor a deletion.
    """
    if date_order not in (None, *get_args(DateOrder)):
        raise InvalidInput(f"`date_order` is `{date_order}`. Use `day-first` or `month-first`.")
    source = FileSource(file, name, sys.maxsize if endless else MAX_UPLOAD_BYTES)
    columns = get_post_columns(text_column, id_column) if text_column or id_column else get_post_columns()
    has_content, rejected = False, list[RejectedLine]()
    time_resolver = TimeResolver(source.log, cast(DateOrder | None, date_order))
    for batch in time_resolver.resolve_batches(
        _parse_batches(source, columns), 0 if endless else MAX_HELD_POSTS
    ):
        has_content = has_content or bool(batch.posts or batch.deleted)
        if not has_content:
            rejected += batch.rejected
            if len(rejected) >= _MAX_LEADING_REJECTIONS:
                break
        if batch.posts or batch.deleted or batch.rejected:
            yield batch
    if not has_content:
        cause = (
            f"line {rejected[0].line}: {rejected[0].error}"
            if rejected
            else "it is empty, or has only other events"
        )
        raise InvalidInput(f"{source.display_name} holds no readable post; {cause}.")


def _parse_batches(source: FileSource, columns: ColumnSchema) -> Iterator[FileBatch]:
    log = source.log
    match source.kind:
        case FileFormat.JSON_LINES if columns is get_post_columns():
            for first_line, block in source.iter_line_blocks():
                yield add_file_lines(block, first_line, FileBatch(log=log))
        case FileFormat.JSON_LINES:
            for first_line, block in source.iter_line_blocks():
                yield add_items(enumerate(block.split(b"\n"), first_line), FileBatch(log=log), columns)
        case FileFormat.JSON:
            for items in _chunk_by_megabyte(iter_json_items(source)):
                yield add_items(items, FileBatch(log=log), columns)
        case FileFormat.PARQUET:
            first_line = 1
            for frame in iter_parquet_frames(source):
                yield add_frame(frame, first_line, FileBatch(log=log), columns)
                first_line += len(frame)
        case _:
            for rows in stream_rows(source, columns, in_bulk=True):
                yield add_rows(rows, FileBatch(log=log))


def _chunk_by_megabyte(items: Iterable[bytes]) -> Iterator[list[tuple[int, bytes]]]:
    chunk, byte_count = [], 0
    for line_number, item in enumerate(items, start=1):
        chunk.append((line_number, item))
        if (byte_count := byte_count + max(len(item), _MIN_ITEM_BYTES)) >= MIB:
            yield chunk
            chunk, byte_count = [], 0
    yield chunk
