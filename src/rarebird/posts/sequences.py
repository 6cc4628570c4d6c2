"""Read-only views of sequences. They copy no item, so the sequences may be larger than memory."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import overload

from rarebird.arrays import Ints


class LazySequence[T](Sequence[T]):
    """A sequence that computes its items on access. A subclass defines `__len__` and `get_item`."""

    def get_item(self, index: int) -> T:
        """Return the item at `index`, which is from 0 to len(self) - 1."""
        raise NotImplementedError

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        indices = range(len(self))[index]
        return self.get_item(indices) if isinstance(indices, int) else list(map(self.get_item, indices))


class ChainedSequence[T](LazySequence[T]):
    """The concatenation of `parts`.

    >>> list(ChainedSequence(["ab", "", "c"])), ChainedSequence(["ab", "", "c"])[1:]
    (['a', 'b', 'c'], ['b', 'c'])
    """

    def __init__(self, parts: Sequence[Sequence[T]]) -> None:
        self._parts, self._offsets = parts, [0, *accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._offsets[-1]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._parts)

    def get_item(self, index: int) -> T:
        """Return the item at `index` of the concatenation."""
        part_index = bisect_right(self._offsets, index) - 1
        return self._parts[part_index][index - self._offsets[part_index]]


class IndexedSequence[T](LazySequence[T]):
    """The `items` at `indices`.

    >>> import numpy as np
    >>> list(IndexedSequence("abc", np.array([2, 0, 2])))
    ['c', 'a', 'c']
    """

    def __init__(self, items: Sequence[T], indices: Ints) -> None:
        self._items, self._indices = items, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[T]:
        return map(self._items.__getitem__, self._indices.data)

    def get_item(self, index: int) -> T:
        """Return `items[indices[index]]`."""
        return self._items[int(self._indices[index])]


def chain_sequences[T](parts: Sequence[Sequence[T]]) -> Sequence[T]:
    """Return a view of the concatenation of `parts`, or the only part."""
    return parts[0] if len(parts) == 1 else ChainedSequence(parts)
