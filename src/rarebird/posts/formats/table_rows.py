"""Posts from the rows of a delimited file, a worksheet or a Parquet file."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rarebird.errors import InvalidInput
from rarebird.posts.formats.file_batch import FileBatch
from rarebird.posts.formats.flat import add_cells, append_post, build_text, is_deletion, make_post
from rarebird.posts.formats.items import DISPATCH_KEYS, add_item
from rarebird.posts.post import RejectedLine
from rarebird.tables import ColumnSchema, Row
from rarebird.tables.columns import to_text
from rarebird.tables.rows import RowRange

if TYPE_CHECKING:
    import polars as pl

_PLAIN_FIELDS = ("id", "text", "author", "created_at", "link")
"""The parameters of `make_post`."""
_EMPTY_TEXT_MESSAGE = "the text is empty"


def add_rows(rows: Iterable[Row | RowRange], batch: FileBatch) -> FileBatch:
    """Add the posts and deletions in `rows` to `batch`, and a `RejectedLine` for each invalid row."""
    for row in rows:
        if isinstance(row, RowRange):
            _add_range(row, batch, allows_empty_text=False)
        elif not row.headerless_cells:
            _add_row(row, batch, allows_empty_text=False)
    return batch


def add_frame(frame: pl.DataFrame, first_line: int, batch: FileBatch, columns: ColumnSchema) -> FileBatch:
    """Add the rows of a Parquet `frame` to `batch`, with the result that `add_item` gives for each."""
    import polars as pl

    numbers, keys = range(first_line, first_line + len(frame)), tuple(frame.columns)
    try:
        field_columns = columns.locate_fields(keys)
    except InvalidInput:
        field_columns = {}
    series = {field: list(map(frame.to_series, indices)) for field, indices in field_columns.items()}
    is_flat = (
        not columns.find_missing_field(series)
        and DISPATCH_KEYS.isdisjoint(keys)
        and not any(isinstance(dtype, pl.Struct) for dtype in frame.dtypes)
        and any(column.dtype == pl.String and not column.has_nulls() for column in series.get("text", ()))
        and not any(column.dtype == pl.Boolean or column.dtype.is_nested() for column in series.get("id", ()))
    )
    if not is_flat:
        for number, item in zip(numbers, frame.to_dicts(), strict=True):
            add_item(item, number, batch, columns)
        return batch
    batch.log.record_columns(keys, field_columns)
    cells = {field: columns.combine_columns(field, list(map(_to_texts, series[field]))) for field in series}
    _add_range(RowRange(numbers, cells), batch, allows_empty_text=True)
    return batch


def _to_texts(column: pl.Series) -> list[str]:
    import polars as pl

    if column.dtype == pl.String or column.dtype.is_integer():
        return column.cast(pl.String).fill_null("").to_list()
    return list(map(to_text, column.to_list()))


def _add_range(rows: RowRange, batch: FileBatch, allows_empty_text: bool) -> None:
    numbers, cells, tab = rows
    if "text" not in cells or not cells.keys() <= {*_PLAIN_FIELDS}:
        for number, *values in zip(numbers, *cells.values(), strict=True):
            _add_row(Row(number, dict(zip(cells, values, strict=True)), tab), batch, allows_empty_text)
        return
    # The fields are passed positionally, because a dict for each row would double the time.
    arguments = [cells.get(field) or [""] * len(numbers) for field in _PLAIN_FIELDS]
    texts, times = cells["text"], cells.get("created_at", ())
    try:
        if not (allows_empty_text or all(map(str.strip, texts))):
            raise InvalidInput(_EMPTY_TEXT_MESSAGE)
        posts = list(map(make_post, *arguments, strict=True))
    except InvalidInput as error:
        if len(numbers) == 1:
            _reject_row(numbers[0], tab, error, batch)
            return
        # Splitting isolates the invalid rows, and the other parts are still converted in bulk.
        part_length = math.isqrt(len(numbers))
        for start in range(0, len(numbers), part_length):
            part = slice(start, start + part_length)
            part_cells = {field: column[part] for field, column in cells.items()}
            _add_range(RowRange(numbers[part], part_cells, tab), batch, allows_empty_text)
        return
    batch.line_numbers += numbers
    if not times:
        batch.posts += posts
    for post, time in zip(posts, times, strict=False):
        append_post(post, time, batch)


def _add_row(row: Row, batch: FileBatch, allows_empty_text: bool) -> None:
    try:
        if row.error or not (allows_empty_text or build_text(row.cells).strip() or is_deletion(row.cells)):
            raise InvalidInput(row.error or _EMPTY_TEXT_MESSAGE)
        add_cells(row.cells, batch)
        batch.number_new_posts(row.number)
    except InvalidInput as error:
        _reject_row(row.number, row.tab, error, batch)


def _reject_row(number: int, tab: str, error: InvalidInput, batch: FileBatch) -> None:
    batch.rejected.append(RejectedLine(number, f"tab {tab}: {error}" if tab else str(error)))
