"""Writing tables, with text protected from evaluation as a spreadsheet formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables.columns import EXACT_NUMBER_LIMIT
from rarebird.tables.delimited import escape_cell

FORMATS = ("csv", "xlsx", "jsonl", "parquet")

# Excel's limits.
_MAX_ROWS, _MAX_CELL_CHARACTERS, _MAX_CHOICES_CHARACTERS = 1_048_576, 32_767, 255
# Characters that are invalid in XML, and `_` where it would start an escape. OOXML escapes them as `_x0001_`.
_NEEDS_XML_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

Scalar = str | int | float | None


def write_table(rows: Iterable[Mapping[str, object]], columns: Sequence[str], format: str) -> bytes:
    """Serialise the `columns` of `rows`. Except in JSON Lines, lists and mappings are written as JSON text.

    Raises `InvalidInput` if `format` is not in `FORMATS`, and `TooLarge` as `write_workbook` does.
    """
    match format:
        case "csv":
            return _write_csv(rows, columns)
        case "xlsx":
            return write_workbook(rows, columns)
        case "jsonl":
            return msgspec.json.Encoder().encode_lines(
                {name: row.get(name) for name in columns} for row in rows
            )
        case "parquet":
            return _write_parquet(rows, columns)
    raise InvalidInput(f"The format `{format}` is unknown. Use one of: {', '.join(FORMATS)}.")


def write_workbook(
    rows: Iterable[Mapping[str, object]],
    columns: Sequence[str],
    choices: Mapping[str, Sequence[str]] | None = None,
) -> bytes:
    """Return an .xlsx file with one tab and a frozen header row. Each column in `choices` has a drop-down.

    Raises `TooLarge` if the row count or a cell's length exceeds Excel's limit.
    """
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    table = [[_to_excel_value(row.get(name)) for name in columns] for row in rows]
    if len(table) >= _MAX_ROWS:
        raise TooLarge(f"Excel holds at most {_MAX_ROWS:,} rows. Export as CSV or Parquet.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for index, name in enumerate(columns):
        letter, values = get_column_letter(index + 1), [row[index] for row in table[:1000]]
        column_choices = (choices or {}).get(name, ())
        max_length = max(len(str(value)) for value in (name, *column_choices, *values))
        sheet.column_dimensions[letter].width = min(max(max_length + 3, 12), 80)
        if all(isinstance(value, str | None) for value in values):
            # The Text format stops Excel from converting later input, such as `+1` or `3/4`.
            sheet.column_dimensions[letter].number_format = "@"
        if 0 < len(choice_list := ",".join(column_choices)) <= _MAX_CHOICES_CHARACTERS:
            cell_range = f"{letter}2:{letter}{_MAX_ROWS}"
            sheet.data_validations.append(
                DataValidation("list", formula1=f'"{choice_list}"', sqref=cell_range)
            )

    def build_cell(value: Scalar, is_bold: bool = False) -> Cell | Scalar:
        if not isinstance(value, str):
            return value
        text_cell = WriteOnlyCell(sheet, value)
        text_cell.data_type, text_cell.number_format = "s", "@"
        if is_bold:
            text_cell.font = Font(bold=True)
        return text_cell

    sheet.append([build_cell(_to_excel_value(name), is_bold=True) for name in columns])
    for values in table:
        sheet.append([build_cell(value) for value in values])
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _to_scalar(value: object) -> Scalar:
    if isinstance(value, str | int | float | None):
        return value
    builtin_value = msgspec.to_builtins(value)
    return builtin_value if isinstance(builtin_value, str) else msgspec.json.encode(builtin_value).decode()


def _to_excel_value(value: object) -> Scalar:
    value = _to_scalar(value)
    if isinstance(value, int | float) and not (abs(value) < EXACT_NUMBER_LIMIT and math.isfinite(value)):
        return str(value)
    if not isinstance(value, str):
        return value
    text = _NEEDS_XML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if len(text) > _MAX_CELL_CHARACTERS:
        raise TooLarge(f"An Excel cell holds at most {_MAX_CELL_CHARACTERS:,} characters. Export as CSV.")
    return text or None


def _write_csv(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    def escape_value(value: Scalar) -> Scalar:
        return escape_cell(value) if isinstance(value, str) else value

    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(map(escape_value, columns))
    writer.writerows([escape_value(_to_scalar(row.get(name))) for name in columns] for row in rows)
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    return buffer.getvalue().encode("utf-8-sig")


def _write_parquet(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    import polars as pl

    rows = list(rows)
    frame = pl.DataFrame(
        {name: [_to_scalar(row.get(name)) for row in rows] for name in columns}, strict=False
    )
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
