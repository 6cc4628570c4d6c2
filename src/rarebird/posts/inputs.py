"""Coercion of the accepted post inputs (paths, binary files, DataFrames and values) to files and batches."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from io import BytesIO, TextIOBase
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

from rarebird.errors import InvalidInput
from rarebird.posts.formats import encode_lines, read_posts
from rarebird.posts.formats.flat import get_post_columns
from rarebird.posts.formats.items import add_item
from rarebird.posts.post import Batch, Post, RejectedLine

FileInput = str | PathLike[str] | BinaryIO
"""A path, a file that is open in binary mode, or a pandas or polars DataFrame.

Messages use a file's `name`, if it has one. A DataFrame's columns are detected like those of a file.
"""

PostsInput = FileInput | Post | Iterable[Post | str | dict[str, Any]]
"""A string is a post's text inside an iterable, and otherwise a path. A dict is parsed like a JSON line."""

_POSTS_PER_BATCH = 8000


@contextmanager
def open_input(file: FileInput) -> Iterator[tuple[BinaryIO, str]]:
    """Yield (binary file, file name for messages). Only a file opened from a path is closed on exit.

    Raises `InvalidInput` if `file` has an unsupported type or cannot be opened.
    """
    if not is_file(file) or isinstance(file, TextIOBase):
        raise InvalidInput(f"Give a path, a DataFrame or a binary file, not `{type(file).__name__}`.")
    if _is_dataframe(file):
        file = _encode_dataframe(file)
    if not isinstance(file, str | PathLike):
        name = getattr(file, "name", "")
        yield file, Path(name).name if isinstance(name, str) and name != "<stdin>" else ""
        return
    try:
        handle = Path(file).open("rb")  # noqa: SIM115 - closed below, outside this `try`
    except OSError as error:
        raise InvalidInput(f"`{file}` cannot be read: {error.strerror}.") from None
    with handle:
        yield handle, Path(file).name


def is_file(value: object) -> TypeGuard[FileInput]:
    """Return whether `value` is a path, a file object or a DataFrame."""
    return isinstance(value, str | PathLike) or hasattr(type(value), "read") or _is_dataframe(value)


def _is_dataframe(value: object) -> bool:
    return hasattr(type(value), "columns")


def _encode_dataframe(frame: Any) -> BinaryIO:
    if hasattr(type(frame), "lazy"):
        return BytesIO(frame.lazy().collect().write_ndjson().encode())
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    return BytesIO(
        frame.to_json(
            orient="records", lines=True, date_format="iso", default_handler=lambda _: None
        ).encode()
    )


def to_file(posts: PostsInput) -> FileInput:
    """Return `posts` if it is a `FileInput`, and otherwise encode it as in-memory JSON Lines."""
    return posts if is_file(posts) else BytesIO(b"".join(map(encode_lines, iter_batches(posts))))


def iter_batches(
    posts: PostsInput,
    text_column: str | None = None,
    id_column: str | None = None,
    date_order: str | None = None,
) -> Iterator[Batch]:
    """Yield `posts` in batches. The other parameters are those of `read_posts`, for a `FileInput` only.

    Invalid lines of a `FileInput` are listed in `Batch.rejected`, and its warnings are logged. An invalid
    value in an iterable raises `InvalidInput`.
    """
    if _is_dataframe(posts) and isinstance(posts, Sized) and not len(posts):
        return
    if is_file(posts):
        with open_input(posts) as (file, name):
            is_pipe = hasattr(file, "seekable") and not file.seekable()
            for file_batch in read_posts(
                file,
                name,
                text_column=text_column,
                id_column=id_column,
                date_order=date_order,
                endless=is_pipe,
            ):
                yield file_batch
            file_batch.log.log_warnings()
        return
    numbered_values = enumerate(
        posts if isinstance(posts, Iterable) and not isinstance(posts, dict) else [posts], 1
    )
    while chunk := list(islice(numbered_values, _POSTS_PER_BATCH)):
        batch = Batch()
        for line_number, value in chunk:
            if isinstance(value, Post):
                batch.posts.append(value)
                batch.line_numbers.append(line_number)
            else:
                add_item(
                    value if isinstance(value, dict) else {"text": value},
                    line_number,
                    batch,
                    get_post_columns(),
                )
        raise_if_rejected(batch.rejected)
        yield batch


def raise_if_rejected(rejected: Sequence[RejectedLine]) -> None:
    """Raise `InvalidInput` with the count and the first error, unless `rejected` is empty."""
    if rejected:
        location = f"line {rejected[0].line}: " if rejected[0].line else ""
        raise InvalidInput(
            f"{len(rejected):,} of the posts were refused; the first, {location}{rejected[0].error}."
        )
