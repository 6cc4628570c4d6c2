"""Converting the cells of a delimited file or a worksheet to rows of named cells."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rarebird.errors import InvalidInput
from rarebird.tables.columns import ColumnSchema
from rarebird.tables.delimited import FORMULA_ERRORS, MAX_BULK_COLUMNS, unescape_cell
from rarebird.tables.read_log import quote_value
from rarebird.tables.rows import Grid, PaddedValues, Row, RowRange
from rarebird.tables.source import FileSource
from rarebird.tables.workbook import ErrorCell, format_column_name

if TYPE_CHECKING:
    import polars as pl

BLANK_LINE = re.compile(r"\s*(?:```\w*\s*)?")
"""Whitespace, or the code fence around a table that was copied from Markdown."""

_MAX_HEADER_CELL_CHARACTERS = 30
_NO_DIGITS = re.compile(r"\D+")
_EXTRA_CELLS_MESSAGE = (
    "the row has more cells than the header; put a cell that contains the separator in quotes"
)
_MIN_BULK_ROWS = 2000


class TableParser:
    """Parses consecutive blocks of one file or tab. A later header row starts a new table.

    `header_index` is the 0-based index of the first header row, or `None` if there is none.
    """

    def __init__(
        self, source: FileSource, columns: ColumnSchema, header_index: int | None, tab: str = ""
    ) -> None:
        self._source, self._columns, self._header_index, self._tab = source, columns, header_index, tab
        self._field_columns: dict[str, list[int]] = {}
        self._row_number = self._column_count = 0
        # The columns with a blank header in which no value has been seen yet.
        self._unheaded_indices: list[int] = []

    def parse_grid(self, grid: Grid) -> list[Row]:
        """Return the non-empty rows of `grid`, except headers."""
        rows = []
        for values in grid:
            self._row_number = number = self._row_number + 1
            if BLANK_LINE.fullmatch("".join(values)):
                continue
            if number - 1 == self._header_index or (self._field_columns and self._is_another_header(values)):
                self._set_header(values)
            elif not self._field_columns:
                self._report_headerless_row()
                rows.append(Row(number, {}, self._tab, headerless_cells=values))
            elif len(values) > self._column_count and "".join(values[self._column_count :]).strip():
                rows.append(Row(number, {}, self._tab, _EXTRA_CELLS_MESSAGE))
            else:
                rows.append(self._build_row(values))
        return rows

    def parse_in_bulk(self, block: Grid | pl.DataFrame) -> Iterator[Row | RowRange]:
        """Yield the rows of `parse_grid`. Runs of ordinary rows in a large block are kept as columns."""
        if isinstance(block, list):
            if (
                len(block) < _MIN_BULK_ROWS
                or len(set(map(len, block))) > 1
                or not self._can_bulk_parse(block[0])
            ):
                yield from self.parse_grid(block)
                return
            import polars as pl

            frame = pl.DataFrame(
                {str(index): column for index, column in enumerate(zip(*block, strict=True))}
            )
        elif not self._can_bulk_parse((frame := block.fill_null("")).columns):
            yield from self.parse_grid(list(map(list, frame.iter_rows())))
            return
        start = 0
        for index in [*self._find_special_rows(frame), len(frame)]:
            if start < index and self._column_count == frame.width:
                yield self._build_range(frame[start:index])
                start = index
            # A worksheet's own cells are used, because the frame does not distinguish an `ErrorCell`.
            remainder = slice(start, index + 1)
            yield from self.parse_grid(
                block[remainder] if isinstance(block, list) else list(map(list, frame[remainder].iter_rows()))
            )
            start = index + 1

    def _can_bulk_parse(self, row: Sequence[str]) -> bool:
        return 0 < len(row) == self._column_count <= MAX_BULK_COLUMNS

    def _find_special_rows(self, frame: pl.DataFrame) -> list[int]:
        """Return the indices of the rows that may be blank or a header, or that have a formula error."""
        import polars as pl

        first_cells = (
            frame.select(pl.coalesce(pl.when(pl.all() != "").then(pl.all()))).to_series().fill_null("")
        )
        short_cells = first_cells.filter(
            first_cells.str.contains(rf"^\D{{1,{_MAX_HEADER_CELL_CHARACTERS}}}$")
        )
        header_cells = [cell for cell in short_cells.unique() if self._columns.match_fields([cell])]
        is_special = first_cells.is_in(header_cells) | first_cells.str.contains(r"^[\s\x1c-\x1f]*(?:`|$)")
        is_special |= frame.select(pl.any_horizontal(pl.all().is_in(sorted(FORMULA_ERRORS)))).to_series()
        return is_special.arg_true().to_list()

    def _build_range(self, frame: pl.DataFrame) -> RowRange:
        numbers = range(self._row_number + 1, self._row_number + 1 + len(frame))
        self._row_number = numbers[-1]
        for index in self._unheaded_indices.copy():
            if any(map(str.strip, frame.to_series(index).to_list())):
                self._report_unheaded_column(index)
        cells = {}
        for field, indices in self._field_columns.items():
            series = [frame.to_series(index) for index in indices]
            texts = self._columns.combine_columns(field, [column.to_list() for column in series])
            if not self._tab and any(column.str.starts_with("'").any() for column in series):
                texts = [unescape_cell(text) if text[:1] == "'" else text for text in texts]
            cells[field] = texts
        return RowRange(numbers, cells, self._tab)

    def _build_row(self, values: list[str]) -> Row:
        """Unescape CSV cells, and read `#N/A` as empty. Any other formula error makes the row invalid."""
        number, tab = self._row_number, self._tab
        for index in self._unheaded_indices:
            if index >= len(values):
                break
            if values[index].strip():
                self._report_unheaded_column(index)
        cells = self._columns.extract_cells(self._field_columns, values)
        for field, cell in cells.items():
            if cell[:1] not in "#'":
                continue
            if not (isinstance(cell, ErrorCell) if tab else cell in FORMULA_ERRORS):
                cells[field] = cell if tab else unescape_cell(cell)
            elif cell == "#N/A":
                cells[field] = ""
            else:
                return Row(number, {}, tab, f"the {field} is the error `{cell}`; type it again, after a `'`")
        is_short = len(values) < self._column_count
        return Row(
            number, cells, tab, values=PaddedValues(values, self._column_count) if is_short else values
        )

    def _set_header(self, headers: list[str]) -> None:
        try:
            self._field_columns = self._columns.locate_fields(tuple(headers))
        except InvalidInput as error:
            location = Row(self._row_number, {}, self._tab).location
            raise type(error)(f"{self._source.display_name} cannot be read at {location}: {error}.") from None
        self._column_count = len(headers)
        self._unheaded_indices = [index for index, header in enumerate(headers) if not header.strip()]
        self._source.log.record_columns(headers, self._field_columns)

    def _is_another_header(self, values: Sequence[str]) -> bool:
        first_cell = values[0] or next(filter(None, values))
        # Fast path: this runs on every row, and most rows start with an id or a sentence.
        if (
            len(first_cell) > _MAX_HEADER_CELL_CHARACTERS
            or not _NO_DIGITS.fullmatch(first_cell)
            or not self._columns.match_fields([first_cell])
        ):
            return False
        return (
            len(self._columns.match_fields(values)) > 1
            and self._columns.is_header(values)
            and not any(map(str.isdigit, values))
        )

    def _report_headerless_row(self) -> None:
        if self._header_index is None:
            self._source.log.add_warning(
                f"The tab {quote_value(self._tab)} was left out: "
                f"it has no header row with a `{self._columns.required[0]}` column."
            )
        else:
            location = f"row {self._header_index + 1}{self._describe_tab()}"
            self._source.log.add_warning(f"The text above the header in {location} was left out.")

    def _report_unheaded_column(self, index: int) -> None:
        self._unheaded_indices = [other for other in self._unheaded_indices if other != index]
        self._source.log.add_warning(
            f"Column {format_column_name(index)}{self._describe_tab()} was left out: it has no header."
        )

    def _describe_tab(self) -> str:
        return f" of the tab {quote_value(self._tab)}" if self._tab else ""
