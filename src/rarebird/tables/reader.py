"""Reading a file of any supported format as rows of named cells."""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables.columns import ColumnSchema, to_text
from rarebird.tables.delimited import NO_SEPARATOR, SEPARATORS, CellSplitter, split_cells, split_lines
from rarebird.tables.documents import iter_json_items, iter_parquet_frames, parse_json, unwrap_items
from rarebird.tables.rows import Grid, Row, RowRange
from rarebird.tables.source import FileFormat, FileSource
from rarebird.tables.table_parser import BLANK_LINE, TableParser
from rarebird.tables.workbook import read_tabs

MAX_HEADER_SEARCH_ROWS = 30
_MAX_REPORTED_CAUSES, _MAX_REPORTED_LOCATIONS = 50, 5
_WORKBOOK_BLOCK_ROWS = 5000

RowBlock = Sequence[Row | RowRange]


def read_rows(
    data: bytes,
    name: str,
    columns: ColumnSchema,
    max_bytes: int,
    max_rows: int,
    notes: list[str] | None = None,
) -> list[Row]:
    """Return the non-empty rows of a file. `name` is the file name, and may be empty.

    `notes` is extended with the columns that were used, and everything that was left out. Without it,
    warnings are logged. Raises `TooLarge` above `max_bytes` (decompressed) or `max_rows`, and `InvalidInput`
    if the file is unreadable.
    """
    source = FileSource(io.BytesIO(data), name, max_bytes)
    all_rows = (row for block in stream_rows(source, columns) for row in block if isinstance(row, Row))
    rows = list(islice(all_rows, max_rows + 1))
    if len(rows) > max_rows:
        raise TooLarge(f"{source.display_name} has over {max_rows:,} rows. Split it.")
    if notes is None:
        source.log.log_warnings()
    else:
        notes += source.log.get_notes()
    return rows


def parse_rows[T](
    rows: Iterable[Row], parse: Callable[[dict[str, str]], T | None], file_description: str
) -> list[T]:
    """Apply `parse` to the cells of each row under a header, and return the results that are not `None`.

    If any row is invalid, raises one `InvalidInput` that names `file_description` and lists rows by cause.
    """
    parsed_values, locations_by_cause = [], defaultdict[str, list[str]](list)
    for row in rows:
        try:
            if row.error:
                raise InvalidInput(row.error)
            if not row.headerless_cells and (value := parse(row.cells)) is not None:
                parsed_values.append(value)
        except InvalidInput as error:
            locations_by_cause[str(error)].append(row.location)
    if locations_by_cause:
        messages = [
            f"{_format_locations(locations)}: {cause}"
            for cause, locations in islice(locations_by_cause.items(), _MAX_REPORTED_CAUSES)
        ]
        omitted_count = sum(map(len, islice(locations_by_cause.values(), _MAX_REPORTED_CAUSES, None)))
        suffix = f" {omitted_count:,} more rows are invalid." if omitted_count else ""
        raise InvalidInput(f"The {file_description} was refused. {'. '.join(messages)}.{suffix}")
    return parsed_values


def _format_locations(locations: Sequence[str]) -> str:
    omitted_count = len(locations) - _MAX_REPORTED_LOCATIONS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(locations[:_MAX_REPORTED_LOCATIONS]) + suffix


def stream_rows(source: FileSource, columns: ColumnSchema, in_bulk: bool = False) -> Iterator[RowBlock]:
    """Yield the non-empty rows of `source` in blocks, as the input arrives.

    Only with `in_bulk` does a block contain a `RowRange`, which is much faster to read than its rows.
    """
    if source.kind == FileFormat.TEXT:
        return _iter_text_blocks(source, columns, in_bulk)
    if source.kind == FileFormat.WORKBOOK:
        return _iter_workbook_blocks(source, columns, in_bulk)
    return ([row] for row in _iter_item_rows(source, columns))


def _iter_item_rows(source: FileSource, columns: ColumnSchema) -> Iterator[Row]:
    items: Iterable[tuple[int, Any]]
    if source.kind == FileFormat.PARQUET:
        items = enumerate(
            (item for frame in iter_parquet_frames(source) for item in frame.to_dicts()), start=1
        )
    elif source.kind == FileFormat.JSON:
        items = enumerate(iter_json_items(source), start=1)
    else:
        items = (
            numbered_line
            for first_line_number, block in source.iter_line_blocks()
            for numbered_line in enumerate(block.splitlines(), first_line_number)
        )
    for row_number, item in items:
        try:
            if isinstance(item, bytes):
                item = parse_json(item) if item.strip() else {}
            has_required_fields = isinstance(item, dict) and not columns.find_missing_field(
                columns.match_fields(list(item))
            )
            if not has_required_fields and (nested_items := unwrap_items(item)):
                yield from (
                    _build_item_row(source, nested_number, nested_item, columns)
                    for nested_number, nested_item in enumerate(nested_items, start=row_number)
                )
            elif item:
                yield _build_item_row(source, row_number, item, columns)
        except InvalidInput as error:
            raise type(error)(f"{source.display_name} cannot be read at row {row_number}: {error}.") from None


def _build_item_row(source: FileSource, row_number: int, item: Any, columns: ColumnSchema) -> Row:
    if isinstance(item, str) and columns.is_header_optional:
        return Row(row_number, {columns.required[0]: item})
    if not isinstance(item, dict):
        return Row(row_number, {}, error=f"`{to_text(item)[:30]}` is not a JSON object")
    field_columns = columns.locate_fields(keys := tuple(item))
    source.log.record_columns(keys, field_columns)
    cells = columns.extract_cells(field_columns, list(item.values()))
    error = columns.describe_missing_field(keys) if columns.find_missing_field(cells) else ""
    return Row(row_number, cells, error=error, values=item.values())


def _iter_workbook_blocks(source: FileSource, columns: ColumnSchema, in_bulk: bool) -> Iterator[RowBlock]:
    tabs = {tab: grid for tab, grid in read_tabs(source).items() if any(map(_count_nonblank_cells, grid))}
    header_indices = {tab: _find_header_index(grid, columns) for tab, grid in tabs.items()}
    if tabs and all(header_index is None for header_index in header_indices.values()):
        first_grid = next(iter(tabs.values()))
        if (
            max(map(_count_nonblank_cells, first_grid)) > 1
            or len(tabs) > 1
            or not _is_headerless_list(first_grid, columns)
        ):
            raise _build_missing_header_error(source, list(tabs.values()), columns)
        yield _build_line_rows(map("".join, first_grid), 1, columns)
        return
    for tab, grid in tabs.items():
        parser = TableParser(source, columns, header_indices[tab], tab)
        for start in range(0, len(grid), _WORKBOOK_BLOCK_ROWS):
            block = grid[start : start + _WORKBOOK_BLOCK_ROWS]
            yield list(parser.parse_in_bulk(block)) if in_bulk else parser.parse_grid(block)


def _iter_text_blocks(source: FileSource, columns: ColumnSchema, in_bulk: bool) -> Iterator[RowBlock]:
    """Detect the separator and header from the first block, then read a delimited table or plain lines."""
    byte_blocks = source.iter_line_blocks()
    blocks = (source.decode(block, first_line_number) for first_line_number, block in byte_blocks)
    first_block = next(filter(str.strip, blocks), "")
    stream = io.StringIO(first_block, newline="")
    sample = "".join(islice(filter(str.strip, stream), 10 * MAX_HEADER_SEARCH_ROWS))
    if not sample:
        return
    grids = {separator: _parse_sample(sample, separator) for separator in SEPARATORS}
    separator = max(
        grids,
        key=lambda candidate: (
            _compute_best_header_score(grids[candidate], columns),
            _estimate_column_count(grids[candidate], is_prose=True),
        ),
    )
    grid, header_index = grids[separator] or [[""]], _find_header_index(grids[separator], columns)
    has_table_suffix = source.suffix in ("csv", "tsv")
    first_row_names_field = bool(columns.match_fields(grid[0]))
    is_tabular = _compute_best_header_score(grid, columns)[0] > 1 or (
        source.suffix != "txt"
        and _estimate_column_count(grid, is_prose=not (has_table_suffix or first_row_names_field)) > 1
    )
    is_single_named_column = first_row_names_field and len(grid[0]) == 1
    # A header match alone is not sufficient: in plain lines, a later line may be a word such as `text`.
    if header_index is not None and (is_tabular or has_table_suffix or is_single_named_column):
        is_padded = any(cell.startswith(" ") for cell in grid[header_index])
        column_count = len(grid[header_index])
        splitter = CellSplitter(
            separator if column_count > 1 else NO_SEPARATOR, is_padded, column_count, source.log
        )
        # The sampled lines are parsed first, so that the rest of `first_block` can be read in bulk.
        first_grid = splitter.split_block(first_block[: stream.tell()])
        parser = TableParser(source, columns, _find_header_index(first_grid, columns))
        yield parser.parse_grid(first_grid)
        # The rest of `first_block` is valid UTF-8, so its line number is never reported.
        remaining_blocks = chain([(0, stream.read().encode())], byte_blocks)
        yield from _iter_delimited_blocks(source, remaining_blocks, splitter, parser, in_bulk)
    elif (
        is_tabular
        or is_single_named_column
        or not _is_headerless_list(grid if has_table_suffix else [], columns)
    ):
        raise _build_missing_header_error(source, [grid], columns)
    else:
        source.log.add_remark(f"There is no header row, so each line is one {columns.required[0]}.")
        line_number, all_blocks = 1, chain([first_block], blocks)
        unquoted_blocks = (list(map("".join, rows)) for rows in split_cells(all_blocks, NO_SEPARATOR))
        for lines in unquoted_blocks if has_table_suffix else map(split_lines, all_blocks):
            yield _build_line_rows(lines, line_number, columns)
            line_number += len(lines)


def _iter_delimited_blocks(
    source: FileSource,
    blocks: Iterable[tuple[int, bytes]],
    splitter: CellSplitter,
    parser: TableParser,
    in_bulk: bool,
) -> Iterator[RowBlock]:
    for line_number, block in blocks:
        frame, remainder = splitter.split_frame(block) if in_bulk else (None, block)
        rows = [] if frame is None else list(parser.parse_in_bulk(frame))
        if remainder:
            line_number += block.count(b"\n", 0, max(len(block) - len(remainder), 0))
            grid = splitter.split_block(source.decode(remainder, line_number))
            rows += parser.parse_in_bulk(grid) if in_bulk else parser.parse_grid(grid)
        yield rows
    yield parser.parse_grid(splitter.split_block(None))


def _is_headerless_list(grid: Grid, columns: ColumnSchema) -> bool:
    """Return whether a file with no recognised header is a list of values.

    With `columns.cli_options` the values are longer texts, so a first line of one or two words is treated
    as an unrecognised header.
    """
    first_line = next(("".join(row) for row in grid if _count_nonblank_cells(row)), "")
    has_header = columns.match_fields([first_line]) or (
        bool(columns.cli_options) and 0 < len(first_line.split()) <= 2
    )
    return columns.is_header_optional and not has_header


def _parse_sample(text: str, separator: str) -> Grid:
    grid = [row for rows in split_cells([text], separator) for row in rows if _count_nonblank_cells(row)]
    return grid[:MAX_HEADER_SEARCH_ROWS]


def _count_nonblank_cells(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _estimate_column_count(grid: Grid, is_prose: bool) -> int:
    """Return the width of the majority of rows, or 1. If `is_prose`, ignore separators before a space."""
    width_counts = Counter(1 + sum(not is_prose or cell[:1] != " " for cell in row[1:]) for row in grid)
    return next((width for width, row_count in width_counts.items() if row_count > max(1, len(grid) / 2)), 1)


def _compute_header_score(row: Sequence[str], columns: ColumnSchema) -> tuple[int, int]:
    """Return (matched field count, non-blank cell count), or (0, 0) if `row` names no field."""
    field_count = len(columns.match_fields(row))
    return field_count, field_count and _count_nonblank_cells(row)


def _compute_best_header_score(grid: Grid, columns: ColumnSchema) -> tuple[int, int]:
    return max((_compute_header_score(row, columns) for row in grid), default=(0, 0))


def _find_header_index(grid: Grid, columns: ColumnSchema) -> int | None:
    nonblank_indices = islice(
        (index for index, row in enumerate(grid) if _count_nonblank_cells(row)), MAX_HEADER_SEARCH_ROWS
    )
    header_indices = [index for index in nonblank_indices if columns.is_header(grid[index])]
    return max(header_indices, key=lambda index: _compute_header_score(grid[index], columns), default=None)


def _build_missing_header_error(
    source: FileSource, grids: Sequence[Grid], columns: ColumnSchema
) -> InvalidInput:
    rows = [
        row for grid in grids for row in islice(filter(_count_nonblank_cells, grid), MAX_HEADER_SEARCH_ROWS)
    ]
    best_row = max(
        rows, key=lambda row: (len(columns.match_fields(row)), _count_nonblank_cells(row[1:])), default=[]
    )
    if not columns.find_missing_field(columns.match_fields(best_row)):
        return InvalidInput(f"{source.display_name} has no header row. Add one above the first row.")
    return InvalidInput(f"{source.display_name} cannot be read: {columns.describe_missing_field(best_row)}.")


def _build_line_rows(lines: Iterable[str], first_line_number: int, columns: ColumnSchema) -> list[Row]:
    field = columns.required[0]
    return [
        Row(line_number, {field: line.strip()})
        for line_number, line in enumerate(lines, first_line_number)
        if not BLANK_LINE.fullmatch(line)
    ]
