"""Printing tables, JSON and messages, and writing exported files."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from rarebird.errors import InvalidInput
from rarebird.posts.normalise import unescape_html

if TYPE_CHECKING:
    from rarebird.schemas.projects import ImportReport
    from rarebird.schemas.results import Span

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_EXPORT_FORMATS = ("csv", "xlsx", "jsonl", "parquet")


def format_value(value: object) -> str:
    """Format `value` as one line with no control characters, so that a post cannot inject escape codes."""
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else _CONTROL_CHARACTERS.sub(" ", str(value))


def print_status(message: str) -> None:
    """Print `message` as one line on standard error."""
    click.echo(format_value(message), err=True)


def highlight_spans(text: str, spans: Sequence[Span] = ()) -> str:
    """Return `text` with `spans` in brackets and HTML entities unescaped."""
    for span in sorted(spans, key=lambda span: -span.start):
        text = f"{text[: span.start]}[{text[span.start : span.end]}]{text[span.end :]}"
    return unescape_html(text)


def print_json(value: object) -> None:
    """Print `value` as one line of JSON."""
    click.echo(msgspec.json.encode(value))


def print_table[T](
    items: Iterable[T],
    as_json: bool,
    build_row: Callable[[T], Mapping[str, object]],
    empty_message: str = "None.",
) -> None:
    """Print `items` as JSON Lines, or as a table whose last column is not padded.

    `build_row` maps an item to its cells by column name. `empty_message` replaces a table with no rows.
    """
    if as_json:
        for item in items:
            print_json(item)
        return
    rows = [build_row(item) for item in items]
    if not rows:
        print_status(empty_message)
        return
    cells = [
        [name.upper() for name in rows[0]],
        *([format_value(value) for value in row.values()] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        click.echo("  ".join([*map(str.ljust, line[:-1], widths, strict=False), line[-1]]))


def print_import_report(file_name: str, report: ImportReport, as_json: bool) -> None:
    """Print the counts of `report` on standard output, and its errors and notes on standard error."""
    for rejected in report.faults:
        print_status(f"Refused{f' line {rejected.line}' if rejected.line else ''}: {rejected.error}")
    if as_json:
        print_json(report)
    else:
        counts = {
            name: getattr(report, name) for name in ("added", "repeated", "changed", "removed", "refused")
        }
        summaries = [
            f"{count:,} {name}"
            for name, count in counts.items()
            if count or name not in ("changed", "removed")
        ]
        click.echo(format_value(f"{file_name}: {', '.join(summaries)}."))
    for note in report.notes:
        print_status(note)


def write_export(file: str, export: Callable[[str], bytes], formats: Sequence[str] = _EXPORT_FORMATS) -> None:
    """Write `export(format)` to `file`, whose extension selects one of `formats`.

    `-` is standard output, and gets `formats[0]`. Raises `InvalidInput` for another extension or an
    unwritable path.
    """
    extension = formats[0] if file == "-" else Path(file).suffix.lower().lstrip(".")
    if extension not in formats:
        raise InvalidInput(f"`{file}` must end in one of: {', '.join(f'.{name}' for name in formats)}.")
    data = export(extension)
    if file == "-":
        click.echo(data, nl=False)
        return
    try:
        Path(file).write_bytes(data)
    except OSError as error:
        raise InvalidInput(f"`{file}` cannot be written: {error.strerror}.") from None
    print_status(f"Wrote {file}.")
