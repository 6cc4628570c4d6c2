"""Mapping column headers to fields, and converting cell values to text."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rarebird.errors import InvalidInput, TooLarge

# Spreadsheets store 15 significant digits of a number.
EXACT_NUMBER_LIMIT = 10**15
MAX_COLUMNS = 2000

_MAX_HEADER_CHARACTERS = 200
_MAX_CACHED_HEADER_CHARACTERS = 10_000
_MAX_PATH_DEPTH = 12
_IGNORED_HEADER_TEXT = re.compile(r"(?<=.)\([^()]*\)|[\W_]")
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_INTEGRAL_FLOAT = re.compile(r"(\d+)\.0")


class _Match(NamedTuple):
    """A field that a header maps to. Within a field, the lowest (tier, rank) is preferred."""

    field: str
    tier: int
    rank: int
    path_depth: int = 0
    """The number of segments of a dotted header that matched through `path_aliases`, and otherwise 0."""


def normalise_header(header: str) -> str:
    """Return the lookup key of `header`, which ignores case, punctuation and notes in parentheses.

    >>> {normalise_header(header) for header in ("Value Range", "value_range", "VALUE RANGE (optional):")}
    {'valuerange'}
    """
    return _IGNORED_HEADER_TEXT.sub(
        "", unicodedata.normalize("NFKC", header[:_MAX_HEADER_CHARACTERS])
    ).casefold()


def to_text(value: object) -> str:
    """Convert a cell value to text.

    A list of strings is joined by newlines. A float of magnitude `EXACT_NUMBER_LIMIT` or more is written in
    scientific notation, as Excel displays it.
    """
    match value:
        case str():
            return value
        case None | dict():
            return ""
        case bool():
            return str(value).upper()
        case float() if value != value:
            return ""
        case float() if abs(value) >= EXACT_NUMBER_LIMIT:
            return f"{value:.5E}"
        case float() if value.is_integer():
            return str(int(value))
        case list() if all(isinstance(item, str) for item in value):
            return "\n".join(value)
        case bytes():
            return value.decode(errors="replace")
    return str(value)


def parse_id(cell: str) -> str:
    """Return the id in `cell`, without the `.0` that pandas appends in a column with missing values.

    Raises `InvalidInput` if a spreadsheet rounded it to scientific notation.
    """
    if "+" in cell and _SCIENTIFIC_NOTATION.fullmatch(cell.strip()):
        raise InvalidInput(
            f"the id `{cell}` lost its last digits when it was saved as a number; "
            "go back to the original file, and format the id column as Text before saving"
        )
    id = cell.strip(" ")
    return match[1] if id.endswith(".0") and (match := _INTEGRAL_FLOAT.fullmatch(id)) else id


class ColumnSchema:
    """The fields of one file type, and the headers that map to them.

    Args:
        header_aliases: Each field's headers, by priority. `a > b c` prefers `a`; `b` and `c` have equal
            rank, so they are ambiguous together. The headers after `>>` apply only if none before it exists.
        required: The fields that a header row must name.
        substitutes: By required field, another field that satisfies the requirement.
        multi_value_fields: The fields whose columns are all joined, by newlines.
        is_header_optional: Whether a file with no header is a list of values of the first required field.
        selected_headers: By field, a header or dotted path that the user selected. It replaces the aliases.
        cli_options: By field, the CLI option that selects a header, for error messages.
        path_aliases: By canonical segment, the keys of nested objects that it replaces in a dotted path. The
            keys under `""` are wrappers, which are removed: `data.legacy.text` then matches `text`.
    """

    def __init__(
        self,
        header_aliases: Mapping[str, str],
        required: Collection[str],
        *,
        substitutes: Mapping[str, str] | None = None,
        multi_value_fields: Collection[str] = (),
        is_header_optional: bool = False,
        selected_headers: Mapping[str, str] | None = None,
        cli_options: Mapping[str, str] | None = None,
        path_aliases: Mapping[str, str] | None = None,
    ) -> None:
        self._selected_headers, self.cli_options = selected_headers or {}, cli_options or {}
        self.required = tuple(dict.fromkeys([*required, *self._selected_headers]))
        self.is_header_optional = is_header_optional and not selected_headers
        self._substitutes, self._multi_value_fields = substitutes or {}, multi_value_fields
        self._match_by_key = {
            normalise_header(header): _Match(field, tier, rank)
            for field, aliases in header_aliases.items()
            if field not in self._selected_headers
            for tier, tier_aliases in enumerate(aliases.split(">>"))
            for rank, equal_rank_aliases in enumerate(tier_aliases.split(">"))
            for header in equal_rank_aliases.split()
        }
        self._segment_by_key = {
            normalise_header(key): segment
            for segment, keys in (path_aliases or {}).items()
            for key in keys.split()
        }
        self._resolve_header_cached = lru_cache(maxsize=4096)(self._resolve_header)
        self._rank_columns_cached = lru_cache(maxsize=256)(self._rank_columns)

    def match_fields(self, headers: Sequence[str]) -> set[str]:
        """Return the fields that `headers` map to."""
        return {match.field for header in headers[:MAX_COLUMNS] for match in self._match_header(header)}

    def find_missing_field(self, fields: Collection[str]) -> str | None:
        """Return the first required field that is not in `fields` and has no substitute there."""
        for field in self.required:
            if field not in fields and self._substitutes.get(field) not in fields:
                return field
        return None

    def locate_fields(self, headers: tuple[str, ...]) -> dict[str, list[int]]:
        """Return each field's column indices, the preferred column first.

        Raises `TooLarge` above `MAX_COLUMNS`, and `InvalidInput` if a single-value field is ambiguous.
        """
        if len(headers) > MAX_COLUMNS:
            raise TooLarge(f"there are over {MAX_COLUMNS:,} columns; remove those that are not needed")
        is_cacheable = sum(map(len, headers)) < _MAX_CACHED_HEADER_CHARACTERS
        return self._rank_columns_cached(headers) if is_cacheable else self._rank_columns(headers)

    def is_header(self, row: Sequence[str]) -> bool:
        """Return whether `row` is a header row: it must at least name every required field."""
        fields = self.match_fields(row)
        return not self.find_missing_field(fields) and (
            len(fields) > 1 or self.is_header_optional or bool(self._selected_headers)
        )

    def extract_cells(
        self, field_columns: Mapping[str, Sequence[int]], values: Sequence[object]
    ) -> dict[str, str]:
        """Return each field's text in the row `values`. `field_columns` is the result of `locate_fields`.

        The cells beyond the end of `values` are empty.
        """
        cells, value_count = {}, len(values)
        for field, indices in field_columns.items():
            if len(indices) == 1:
                value = values[indices[0]] if indices[0] < value_count else ""
                cells[field] = value if type(value) is str else to_text(value)
            else:
                texts = [to_text(values[index]) for index in indices if index < value_count]
                cells[field] = self._combine_texts(field, texts)
        return cells

    def combine_columns(self, field: str, columns: Sequence[list[str]]) -> list[str]:
        """Return the text of `field` in each row, given its `columns` in the order of `locate_fields`."""
        if len(columns) == 1 or (field not in self._multi_value_fields and all(columns[0])):
            return columns[0]
        return [self._combine_texts(field, texts) for texts in zip(*columns, strict=True)]

    def get_path_segment(self, key: str) -> str | None:
        """Return the canonical segment of `key`: `""` for a wrapper, and `None` if it has no path alias."""
        return self._segment_by_key.get(normalise_header(key))

    def flatten_object(self, item: dict[str, Any]) -> dict[str, Any]:
        """Replace each nested object of `item` that contains a field with those fields, under dotted keys.

        Wrappers are entered only if `item` itself has no string for the first required field.
        """
        dotted_paths = [path for path in self._selected_headers.values() if "." in path and path not in item]
        if not dotted_paths and dict not in map(type, item.values()):
            return item
        is_envelope = not any(
            isinstance(value, str) and self.required[0] in self.match_fields([key])
            for key, value in item.items()
            if isinstance(key, str)
        )
        flat_item = {path: value for path in dotted_paths if (value := _get_at_path(item, path)) is not None}
        for key, value in item.items():
            segment = self.get_path_segment(key) if isinstance(value, dict) else None
            is_entered = segment or (segment is not None and is_envelope)
            flat_item |= (is_entered and dict(self._iter_nested_fields(value, key, 1))) or {key: value}
        return flat_item

    def describe_missing_field(self, headers: Sequence[str]) -> str:
        """Return the error message for the first required field that is missing from `headers`."""
        field = self.find_missing_field(self.match_fields(headers)) or self.required[0]
        header_list = ", ".join(f"`{header[:30]}`" for header in headers[:12] if header.strip())
        option_hint = f", or choose one with {self.cli_options[field]}" if field in self.cli_options else ""
        expected_header = self._selected_headers.get(field, field)
        return (
            f"no column is named `{expected_header}` (found {header_list}); rename one to match{option_hint}"
        )

    def _combine_texts(self, field: str, texts: Sequence[str]) -> str:
        """An empty preferred column falls back to the next one, as `full_text` does to `text`."""
        nonempty_texts = filter(None, texts)
        return "\n".join(nonempty_texts) if field in self._multi_value_fields else next(nonempty_texts, "")

    def _iter_nested_fields(self, item: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        for key, value in item.items():
            path = f"{prefix}.{key}"
            if not isinstance(value, dict):
                if self._match_header(path):
                    yield path, value
            elif depth < _MAX_PATH_DEPTH and self.get_path_segment(key) is not None:
                yield from self._iter_nested_fields(value, path, depth + 1)

    def _match_header(self, header: str) -> list[_Match]:
        return self._resolve_header_cached(header[:_MAX_HEADER_CHARACTERS])

    def _resolve_header(self, header: str) -> list[_Match]:
        key = normalise_header(header)
        selected_matches = [
            _Match(field, 0, int(name != header))
            for field, name in self._selected_headers.items()
            if normalise_header(name) == key
        ]
        if selected_matches or key in self._match_by_key:
            return selected_matches or [self._match_by_key[key]]
        *parents, leaf = header.split(".")
        segments = [segment for parent in parents if (segment := self.get_path_segment(parent)) is not None]
        if parents and len(segments) == len(parents):
            match = self._match_by_key.get(normalise_header("".join([*segments, leaf])))
            return [match._replace(path_depth=len(parents) + 1)] if match else []
        # A multi-value field also accepts numbered headers, such as `Alias 2`.
        match = self._match_by_key.get(key.rstrip("0123456789"))
        return [match] if match and match.field in self._multi_value_fields else []

    def _rank_columns(self, headers: tuple[str, ...]) -> dict[str, list[int]]:
        columns_by_field: dict[str, list[tuple[int, int, int, int]]] = {}
        for index, header in enumerate(headers):
            for field, tier, rank, path_depth in self._match_header(header):
                # At equal rank, a nested value precedes its envelope's, and a shallow one a deeper one.
                depth = path_depth or _MAX_HEADER_CHARACTERS
                columns_by_field.setdefault(field, []).append((tier, rank, depth, index))
        field_columns = {}
        for field, ranked_columns in columns_by_field.items():
            best_tier, best_rank, best_depth, _ = min(ranked_columns)
            best_headers = [
                headers[index]
                for *priority, index in ranked_columns
                if priority == [best_tier, best_rank, best_depth]
            ]
            is_nested = best_depth < _MAX_HEADER_CHARACTERS
            if len(best_headers) > 1 and not is_nested and field not in self._multi_value_fields:
                header_list = " and ".join(f"`{header[:30]}`" for header in best_headers[:5])
                remedy = (
                    f"choose one with {self.cli_options[field]}"
                    if field in self.cli_options
                    else "rename one"
                )
                raise InvalidInput(f"the columns {header_list} could each be the {field}; {remedy}")
            field_columns[field] = [index for tier, *_, index in sorted(ranked_columns) if tier == best_tier]
        return field_columns


def _get_at_path(value: Any, path: str) -> Any:
    """Return the value at a dotted `path` of keys and list indices, or `None`.

    >>> _get_at_path({"parts": [{"body": "a"}]}, "parts.0.body")
    'a'
    """
    for key in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(key) if isinstance(value, dict) else None
    return value
