"""Reading the cells of an Excel workbook, with bounded memory."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables.columns import to_text
from rarebird.tables.read_log import quote_value
from rarebird.tables.source import MAX_DOCUMENT_BYTES, FileSource

MAX_CELLS = 10_000_000
# A tab is allocated as a dense rectangle, so its area is also limited in proportion to its non-empty cells.
_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL = 500_000, 50

_NONEMPTY_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_UNADDRESSED_CELL = re.compile(rb"[<:]c(?:>|\s(?![^<>]*?\br\s*=))")
_ROW_NUMBER = re.compile(rb"""[<:]row\s[^<>]*?\br\s*=\s*["'](\d{1,12})""")
_SHARED_STRING_INDEX = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")


class ErrorCell(str):
    """A formula error, such as `#NAME?`, as distinct from a text cell with the same content."""


def read_tabs(source: FileSource) -> dict[str, list[list[str]]]:
    """Return each visible worksheet's rows from row 1, by tab name. Hidden tabs are named in `source.log`.

    A vertical merge repeats its value in each row.
    Raises `InvalidInput` for a corrupt or encrypted workbook, and `TooLarge` above the cell or byte limit.
    """
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    def convert_cell(cell: object) -> str:
        return ErrorCell(cell.value) if isinstance(cell, CellError) else to_text(cell)

    data, tabs = source.read_all(), {}
    try:
        _check_workbook_size(source, zipfile.ZipFile(io.BytesIO(data)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for tab in (tab for tab in workbook.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet):
            if tab.visible != SheetVisibleEnum.Visible:
                source.log.add_warning(f"The tab {quote_value(tab.name)} was left out: it is hidden.")
                continue
            sheet = workbook.get_sheet_by_name(tab.name, load_merged_cells=True)
            rows = tabs[tab.name] = [
                [cell if type(cell) is str else convert_cell(cell) for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            merged_ranges = sheet.merged_cell_ranges or []
            _check_cell_count(
                source, sum(min(bottom - top, len(rows)) for (top, _), (bottom, _) in merged_ranges)
            )
            for (top, left), (bottom, _) in merged_ranges:
                for row in rows[top + 1 : bottom + 1]:
                    # A merged range can extend beyond the last non-empty row or column.
                    if left < len(row) and any(row):
                        row[left] = rows[top][left]
    except InvalidInput:
        raise
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError:
        raise InvalidInput(
            f"{source.display_name} is a damaged or locked workbook. Save it again as .xlsx."
        ) from None
    return tabs


def _check_workbook_size(source: FileSource, archive: zipfile.ZipFile) -> None:
    """Bound calamine's memory use before it parses the workbook.

    It allocates the bounding rectangle of a tab's non-empty cells, and copies a shared string per reference.
    """
    if "xl/workbook.xml" not in archive.namelist():
        raise InvalidInput(
            f"{source.display_name} is a zip archive, not an .xlsx workbook. Unpack it, or save it as .xlsx."
        )
    source.check_size(sum(member.file_size for member in archive.infolist()), MAX_DOCUMENT_BYTES)
    string_lengths = [
        len(item) for xml in _iter_members(archive, "sharedstrings") for item in xml.split(b"si>")[1::2]
    ]
    area = nonempty_count = copied_bytes = 0
    for xml in _iter_members(archive, ""):
        area += _compute_bounding_area(xml)
        nonempty_count += xml.count(b"c>")  # The end tag `</c>`, with any namespace prefix.
        copied_bytes += sum(
            sum(string_lengths[index : index + 1]) for index in map(int, _SHARED_STRING_INDEX.findall(xml))
        )
    _check_cell_count(source, area, min(MAX_CELLS, _MAX_SPARSE_AREA + _MAX_AREA_PER_CELL * nonempty_count))
    source.check_size(copied_bytes, MAX_DOCUMENT_BYTES)


def _check_cell_count(source: FileSource, cell_count: int, max_count: int = MAX_CELLS) -> None:
    if cell_count > max_count:
        raise TooLarge(
            f"{source.display_name} spans over {max_count:,} cells, including empty ones. "
            "Clear cells outside the table, or save it as CSV."
        )


def _compute_bounding_area(xml: bytes) -> int:
    column_letters, height = set(), 0
    for cell in _NONEMPTY_CELL.finditer(xml):
        column_letters.add(cell[1])
        height = max(height, int(cell[2]))
    width = max(map(_parse_column_number, column_letters), default=0)
    if _UNADDRESSED_CELL.search(xml):
        # Some writers omit a cell's address; the cell then follows the previous one.
        rows = xml.split(b"row>")
        height = max(height, len(rows), *map(int, _ROW_NUMBER.findall(xml)))
        width += max(len(_UNADDRESSED_CELL.findall(row)) for row in rows)
    return height * width


def _iter_members(archive: zipfile.ZipFile, name_substring: str) -> Iterator[bytes]:
    for member in archive.infolist():
        if name_substring in member.filename.lower():
            with archive.open(member) as file:
                yield file.read(member.file_size + 1)


def format_column_name(index: int) -> str:
    """Return the spreadsheet name of the column with the 0-based `index`.

    >>> format_column_name(0), format_column_name(26)
    ('A', 'AA')
    """
    return (format_column_name(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _parse_column_number(letters: bytes) -> int:
    """Decode a column name in bijective base 26: A = 1, Z = 26, AA = 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1]))
