"""A record of the columns that a reader used, and of everything that it left out."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

_MAX_LISTED_NAMES, _MAX_WARNINGS = 200, 50
_MAX_QUOTED_CHARACTERS = 80


def quote_value(value: str) -> str:
    """Return the start of `value` in backticks, without control characters."""
    return f"`{''.join(filter(str.isprintable, ' '.join(value[:_MAX_QUOTED_CHARACTERS].split())))}`"


class ReadLog:
    """The notes on one file. Each collection is an ordered set of bounded size."""

    def __init__(self) -> None:
        self._headers_by_field: dict[str, dict[str, None]] = {}
        self._omitted_headers: dict[str, None] = {}
        self._remarks: dict[str, None] = {}
        self._warnings: dict[str, None] = {}

    def record_columns(self, headers: Sequence[str], field_columns: Mapping[str, Sequence[int]]) -> None:
        """Record a header row or an object's keys. `field_columns` is the result of `locate_fields`."""
        for field, indices in field_columns.items():
            _extend_set(self._headers_by_field.setdefault(field, {}), map(headers.__getitem__, indices))
        used_indices = {index for indices in field_columns.values() for index in indices}
        _extend_set(
            self._omitted_headers,
            (header for index, header in enumerate(headers) if index not in used_indices and header.strip()),
        )

    def add_remark(self, message: str) -> None:
        """Record how the file was read."""
        _extend_set(self._remarks, [message])

    def add_warning(self, message: str) -> None:
        """Record data that was left out, or an assumption that may be wrong."""
        _extend_set(self._warnings, [message])

    def get_notes(self) -> list[str]:
        """Return the messages for an import report."""
        used_columns = "; ".join(
            f"{field.replace('_', ' ')} from {_format_names(headers)}"
            for field, headers in self._headers_by_field.items()
        )
        notes = [f"Columns used: {used_columns}."] if used_columns else []
        if self._omitted_headers:
            notes.append(f"Columns left out: {_format_names(self._omitted_headers)}.")
        return [*notes, *self._remarks, *self._get_warnings()]

    def log_warnings(self) -> None:
        """Send the warnings to `logging`, for a caller that has no import report."""
        for message in self._get_warnings():
            logging.getLogger(__name__).warning(message)

    def _get_warnings(self) -> list[str]:
        warnings = list(islice(self._warnings, _MAX_WARNINGS))
        if len(self._warnings) > _MAX_WARNINGS:
            warnings.append(f"Only the first {_MAX_WARNINGS} warnings are listed.")
        return warnings


def _extend_set(ordered_set: dict[str, None], values: Iterable[str]) -> None:
    if len(ordered_set) <= _MAX_LISTED_NAMES:
        ordered_set.update(dict.fromkeys(values))


def _format_names(names: Collection[str]) -> str:
    suffix = " and more" if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(map(quote_value, islice(names, _MAX_LISTED_NAMES))) + suffix
