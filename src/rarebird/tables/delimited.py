"""Parsing CSV and TSV text into cells, and escaping cells against formula injection."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from rarebird.errors import TooLarge
from rarebird.tables.read_log import ReadLog, quote_value
from rarebird.tables.rows import Grid
from rarebird.tables.source import MAX_LINE_BYTES

if TYPE_CHECKING:
    import _csv

    import polars as pl

SEPARATORS = ",\t;|"
NO_SEPARATOR = "\x1f"
"""The delimiter for a single-column file, in which a comma is literal text."""

MAX_BULK_COLUMNS = 200
"""A frame has a fixed cost per column, so a wider table is parsed row by row."""

FORMULA_ERRORS = frozenset(["#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#N/A"])
"""The values that a spreadsheet saves for a failed formula."""

# Each unpaired quote makes the parser reread the lines up to the next quote.
_MAX_REREAD_LINES = 5_000_000
_UNPAIRED_QUOTE_MESSAGE = (
    "A quote in the row that starts `{}` is never closed. Close it, or save the file as .xlsx."
)
# Below this block size, importing and calling polars costs more than it saves.
_MIN_BULK_BYTES = 2**18
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def split_lines(text: str) -> list[str]:
    """Split `text` at CR, LF and CRLF only, keeping the line endings."""
    return io.StringIO(text, newline="").readlines()


def split_cells(blocks: Iterable[str], separator: str) -> Iterator[Grid]:
    """Yield the rows that each block of complete lines terminates, then any remaining rows."""
    return map(CellSplitter(separator).split_block, chain(blocks, [None]))


class CellSplitter:
    """An incremental parser. An unpaired quote is literal text, and does not consume the following rows.

    `is_padded` skips spaces after a separator. `column_count`, the header's width if known, identifies two
    unpaired quotes that enclose complete rows. They are reported in `log`.
    """

    def __init__(
        self, separator: str, is_padded: bool = False, column_count: int = 0, log: ReadLog | None = None
    ) -> None:
        self._separator, self._is_padded, self._column_count = separator, is_padded, column_count
        self._log = log or ReadLog()
        self._row_start = re.compile(_get_row_start_pattern(separator))
        self._pending_lines: list[str] = []
        self._reread_count = 0

    def split_block(self, block: str | None) -> Grid:
        """Return the rows that `block`, a string of complete lines, terminates. `None` ends the input.

        Raises `TooLarge` if recovering from unpaired quotes exceeds the reread or buffer limit.
        """
        lines = self._pending_lines
        lines += split_lines(block or "")
        rows: Grid = []
        parsed_count = 0
        while parsed_count < len(lines):
            start = parsed_count
            reader = self._create_reader(map(lines.__getitem__, range(start, len(lines))))
            try:
                for row in reader:
                    end = start + reader.line_num
                    if end - parsed_count > 1 and self._are_separate_rows(lines[parsed_count:end]):
                        rows += map(self._split_line, lines[parsed_count:end])
                    else:
                        rows.append(row)
                    parsed_count = end
            except csv.Error as error:
                is_incomplete = block is not None and "end of data" in str(error)
                self._reread_count += 0 if is_incomplete else start + reader.line_num - parsed_count - 1
                if self._reread_count > _MAX_REREAD_LINES or (
                    is_incomplete and sum(map(len, lines[parsed_count:])) > MAX_LINE_BYTES * 2
                ):
                    raise TooLarge(_UNPAIRED_QUOTE_MESSAGE.format(lines[parsed_count][:30].strip())) from None
                if is_incomplete:
                    break
                rows.append(self._split_line(lines[parsed_count]))
                parsed_count += 1
        del lines[:parsed_count]
        return rows

    def split_frame(self, block: bytes) -> tuple[pl.DataFrame | None, bytes]:
        """Return the leading well-formed rows of a large UTF-8 `block`, if any, and the rest of it.

        The frame has the cells that `split_block` would return, except that an empty one may be null.
        """
        if len(block) < _MIN_BULK_BYTES or self._column_count > MAX_BULK_COLUMNS or self._is_padded:
            return None, block
        data = "".join(self._pending_lines).encode() + block
        frame, end = _read_frame(data, self._separator, self._column_count)
        if frame is None:
            return None, block
        self._pending_lines.clear()
        return frame, data[end:]

    def _create_reader(self, lines: Iterable[str]) -> _csv.Reader:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=self._is_padded, strict=True)

    def _split_line(self, line: str) -> list[str]:
        try:
            return next(self._create_reader([line.rstrip()]), [])
        except csv.Error:
            return line.rstrip().split(self._separator)

    def _are_separate_rows(self, lines: list[str]) -> bool:
        """Return whether each of `lines`, which quotes join into one row, is a complete row by itself."""
        if (
            self._column_count < 2
            or not all(map(self._row_start.match, lines[1:]))
            or any(line.count(self._separator) + 1 != self._column_count for line in lines)
        ):
            return False
        self._log.add_warning(
            f"The quote in the row that starts {quote_value(lines[0][:30])} was read as text, "
            "because it would enclose complete rows."
        )
        return True


def _get_row_start_pattern(separator: str) -> str:
    """Match the start of a line that is probably a row: any cell before a tab, or else a numeric id.

    Other separators occur in prose, before a space or a group of thousands.
    """
    if separator == "\t":
        return r"[^\t\n]*\t"
    return rf"[0-9]+\x{ord(separator):02x}(?:[^0-9 ]|$|[0-9]{{1,2}}(?:[^0-9]|$)|[0-9]{{4}})"


def _read_frame(data: bytes, separator: str, column_count: int) -> tuple[pl.DataFrame | None, int]:
    """Parse the leading rows of `data` that polars and `CellSplitter` read alike, and return their end."""
    import polars as pl

    end = _compile_well_formed_rows(separator, column_count).match(data).end()
    # polars removes a byte-order mark, and decompresses data that starts like a zlib stream.
    if not end or data.startswith((codecs.BOM_UTF8, b"x\x01", b"x^", b"x\xda")):
        return None, 0
    schema = dict.fromkeys(map(str, range(column_count)), pl.String)
    try:
        frame = pl.read_csv(data[:end], has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:  # Invalid UTF-8, which the caller reports with its line number.
        return None, 0
    encloses_row = pl.any_horizontal(pl.all().str.contains(rf"[\r\n]{_get_row_start_pattern(separator)}"))
    return (None, 0) if frame.select(encloses_row.any()).item() else (frame, end)


@lru_cache(maxsize=16)
def _compile_well_formed_rows(separator: str, column_count: int) -> Any:
    """Match the rows of RFC 4180 that have `column_count` cells and are not empty lines."""
    import re2

    options, escaped_separator = re2.Options(), rf"\x{ord(separator):02x}"
    options.encoding = re2.Options.Encoding.LATIN1
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{escaped_separator}]{"*" if column_count > 1 else "+"})'
    return re2.compile(
        rf"(?:{cell}(?:{escaped_separator}{cell}){{{column_count - 1}}}\r?\n)*".encode(), options
    )


def escape_cell(cell: str) -> str:
    """Prefix `'` if a spreadsheet would read `cell`, without its leading `'`s, as a formula or an error."""
    return f"'{cell}" if _FORMULA_PREFIX.match(cell) or cell.lstrip("'") in FORMULA_ERRORS else cell


def unescape_cell(cell: str) -> str:
    """Invert `escape_cell`."""
    return cell[1:] if cell[:1] == "'" and escape_cell(cell[1:]) == cell else cell
