"""JSON Lines parsing and encoding: the hot path of the gateway and the relay."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from rarebird.errors import InvalidInput
from rarebird.posts.formats.file_batch import FileBatch
from rarebird.posts.formats.flat import MAX_ID_CHARACTERS, append_post, get_post_columns, make_post
from rarebird.posts.formats.items import SOURCE_FORMAT_KEYS, add_item
from rarebird.posts.post import MAX_LINE_BYTES, MAX_TEXT_CHARACTERS, Batch, Post, RejectedLine
from rarebird.posts.times import parse_time
from rarebird.tables import ColumnSchema
from rarebird.tables.documents import parse_json

_KEYS_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ENCODER = msgspec.json.Encoder()
_FAST_PATH_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
_MAX_KEY_CHARACTERS = 1000
_NUMERIC_DATE_FIELD = re.compile(rb'"created_at": ?"\d\d?[-/\\]')

_IntegerId = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _PlainLine(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """The fast path's schema. Unknown keys fail to decode, because one may contain the full text."""

    id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_CHARACTERS)] | _IntegerId
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARACTERS)]
    author: str | None = None
    created_at: str | None = None
    link: str | None = None


def parse_lines(data: bytes, first_line: int = 1) -> Batch:
    """Parse complete JSON lines, numbered from `first_line`.

    An invalid line is added to `Batch.rejected`. A blank line is a heartbeat, and is skipped.
    """
    return _add_lines(data, first_line, Batch(), use_bulk_decoder=True)


def add_file_lines(data: bytes, first_line: int, batch: FileBatch) -> FileBatch:
    """Fill the empty `batch` as `parse_lines` does, and record the keys and the dates that were read."""
    _add_lines(data, first_line, batch, use_bulk_decoder=not _NUMERIC_DATE_FIELD.search(data))
    if batch.posts and (keys := _get_plain_keys(data.lstrip())) and not batch.logged_keys:
        keys += tuple(
            field
            for field in ("author", "created_at", "link")
            if field not in keys and any(map(attrgetter(field), batch.posts))
        )
        if SOURCE_FORMAT_KEYS.isdisjoint(keys):
            with suppress(InvalidInput):
                batch.log.record_columns(keys, get_post_columns().locate_fields(keys))
    return batch


def _add_lines[B: Batch](data: bytes, first_line: int, batch: B, use_bulk_decoder: bool) -> B:
    decoder = _build_fast_decoder(_get_plain_keys(data))
    try:
        if use_bulk_decoder and not (_has_long_line(data) or b"\\u0000" in data):
            posts = _convert_plain_lines(decoder.decode_lines(data))
            batch.line_numbers, batch.posts = _compute_line_numbers(data, first_line, len(posts)), posts
            return batch
    except _FAST_PATH_ERRORS:
        pass
    return add_items(enumerate(data.split(b"\n"), first_line), batch, get_post_columns(), decoder)


def add_items[B: Batch](
    items: Iterable[tuple[int, bytes]],
    batch: B,
    columns: ColumnSchema,
    fast_decoder: msgspec.json.Decoder[Any] | None = None,
) -> B:
    """Add (line number, JSON bytes) pairs to `batch` one at a time, so that an error rejects only its item.

    With `fast_decoder`, it is tried first on each item, and items over `MAX_LINE_BYTES` are rejected.
    """
    for line_number, data in items:
        if not data or data.isspace():
            continue
        if len(data) > MAX_LINE_BYTES and fast_decoder:
            batch.rejected.append(
                RejectedLine(line_number, f"the line is over {MAX_LINE_BYTES // 2**20} MiB; shorten it")
            )
            continue
        if fast_decoder:
            try:
                line = fast_decoder.decode(data)
                post = make_post(str(line.id), line.text, line.author, line.created_at, line.link)
                append_post(post, line.created_at, batch)
                batch.line_numbers.append(line_number)
                continue
            except _FAST_PATH_ERRORS:
                pass
        try:
            add_item(parse_json(data), line_number, batch, columns)
        except InvalidInput as error:
            batch.rejected.append(RejectedLine(line_number, str(error)))
    return batch


def encode_lines(batch: Batch) -> bytes:
    """Encode the posts, then the deletions, in the format of `parse_lines`. Rejected lines are omitted."""
    lines: list[Any] = batch.posts
    if edits := set(batch.edits):
        lines = [msgspec.to_builtins(post) | {"edited": True} if post in edits else post for post in lines]
    notices = [{"post_accounts": batch.post_accounts}] if batch.post_accounts else []
    return _ENCODER.encode_lines([*lines, *({"id": id, "deleted": True} for id in batch.deleted), *notices])


def _convert_plain_lines(lines: list[_PlainLine]) -> list[Post]:
    posts = [
        Post(str(line.id), line.text)
        if line.author is line.created_at is line.link is None
        else Post(
            str(line.id),
            line.text,
            (line.author and line.author.strip("@ ")) or None,
            parse_time(line.created_at),
            line.link or None,
        )
        for line in lines
    ]
    ids = "|".join([post.id for post in posts]) + "|"
    if "+" in ids or " " in ids or ".0|" in ids or not ids.isprintable():
        raise InvalidInput("an id contains `+`, `.0` or whitespace, and requires `parse_post_id`")
    return posts


def _compute_line_numbers(data: bytes, first_line: int, post_count: int) -> list[int]:
    """Return the numbers of the non-blank lines. Raise `ValueError` unless each contains one post."""
    if data.count(b"\n") + (not data.endswith(b"\n")) == post_count:
        return list(range(first_line, first_line + post_count))
    line_numbers = [
        line_number for line_number, line in enumerate(data.split(b"\n"), first_line) if line.strip()
    ]
    if len(line_numbers) != post_count:
        raise ValueError(f"{len(line_numbers)} lines contain {post_count} posts")
    return line_numbers


def _has_long_line(data: bytes) -> bool:
    """Detect a line over `MAX_LINE_BYTES`. A line over half that limit may be a false positive."""
    step = MAX_LINE_BYTES // 2
    return any(data.find(b"\n", offset - step, offset) < 0 for offset in range(step, len(data), step))


def _get_plain_keys(data: bytes) -> tuple[str, ...]:
    """Return the keys of the first line if it has a `text`, and otherwise none."""
    try:
        keys = tuple(_KEYS_DECODER.decode(data[: data.find(b"\n") + 1 or len(data)]))
    except _FAST_PATH_ERRORS:
        keys = ()
    return keys if "text" in keys and sum(map(len, keys)) <= _MAX_KEY_CHARACTERS else ()


@lru_cache(maxsize=64)
def _build_fast_decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """Return a decoder that ignores those of `keys` that contain no post field, such as `label`."""
    columns = get_post_columns()
    ignored_keys = [
        key
        for key in keys
        if key.isidentifier()
        and key not in SOURCE_FORMAT_KEYS
        and not (columns.match_fields([key]) or columns.get_path_segment(key))
    ]
    key_by_field = {f"skipped_{index}": key for index, key in enumerate(ignored_keys)}
    fields = [(name, msgspec.Raw, msgspec.Raw()) for name in key_by_field]
    return msgspec.json.Decoder(msgspec.defstruct("Plain", fields, bases=(_PlainLine,), rename=key_by_field))
