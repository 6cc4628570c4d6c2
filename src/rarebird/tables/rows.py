"""The values that the table reader yields."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

Grid = list[list[str]]


class Row(NamedTuple):
    """One table row. `number` is 1-based, and `cells` maps each field to its text.

    A row above the header, or on a tab with no header, has only `headerless_cells`. A malformed row has an
    `error`. `values` contains every column's value, whether or not the column maps to a field.
    """

    number: int
    cells: dict[str, str]
    tab: str = ""
    error: str = ""
    headerless_cells: Sequence[str] = ()
    values: Collection[object] = ()

    @property
    def location(self) -> str:
        """The tab and row number, for error messages."""
        return f"tab {self.tab}, row {self.number}" if self.tab else f"row {self.number}"


class RowRange(NamedTuple):
    """Consecutive valid rows, by column. `cells` maps each field to one text for each of `numbers`."""

    numbers: range
    cells: dict[str, list[str]]
    tab: str = ""


class PaddedValues(Collection[object]):
    """The `values` of a short row, followed by empty cells up to `length` that take no memory."""

    __slots__ = ("_length", "_values")

    def __init__(self, values: Sequence[str], length: int) -> None:
        self._values, self._length = values, length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[object]:
        return chain(self._values, repeat("", self._length - len(self._values)))

    def __contains__(self, value: object) -> bool:
        return value in iter(self)
