"""Array type aliases, and index operations that NumPy and SciPy do not provide."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


def join_sorted(keys: Ints, sorted_keys: Ints, widths: Ints | int = 1) -> tuple[Ints, Ints]:
    """Return the index pairs (i, j) with `keys[i] <= sorted_keys[j] < keys[i] + widths[i]`, ordered by i.

    >>> join_sorted(np.array([7, 5]), np.array([5, 7, 7]))
    (array([0, 0, 1]), array([1, 2, 0]))
    """
    starts = np.searchsorted(sorted_keys, keys)
    match_counts = np.searchsorted(sorted_keys, keys + widths) - starts
    left_indices = np.repeat(np.arange(len(keys)), match_counts)
    offsets = np.repeat(starts - np.cumsum(match_counts) + match_counts, match_counts)
    return left_indices, np.arange(len(left_indices)) + offsets


def find_keys(sorted_keys: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Return the indices of those `keys` that are in the distinct `sorted_keys`, and their indices there.

    >>> find_keys(np.array([5, 7]), np.array([7, 9, 6, 5]))
    (array([0, 3]), array([1, 0]))
    """
    indices = np.searchsorted(sorted_keys, keys)
    in_range = np.flatnonzero(indices < len(sorted_keys))
    key_indices = in_range[sorted_keys[indices[in_range]] == keys[in_range]]
    return key_indices, indices[key_indices]


def count_cells(row: Ints, column: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a float32 matrix of how often each (row, column) pair occurs.

    One sort of 64-bit keys is several times faster than SciPy's COO-to-CSR conversion.

    >>> count_cells(np.array([1, 0, 1]), np.array([0, 1, 0]), (2, 2)).toarray().tolist()
    [[0.0, 1.0], [2.0, 0.0]]
    """
    cell_keys, counts = np.unique(row.astype(np.int64) << 32 | column, return_counts=True)
    indptr = np.searchsorted(cell_keys, np.arange(shape[0] + 1) << 32).astype(np.int32)
    return sparse.csr_array((counts.astype(np.float32), cell_keys.astype(np.int32), indptr), shape=shape)
