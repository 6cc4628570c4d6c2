"""The TF-IDF matrix of a corpus's training rows, in one block per shard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from rarebird.arrays import Bools, Floats, Ints, find_keys
from rarebird.labeling.corpus import Corpus
from rarebird.selection.vocabulary import CorpusVocabulary

# Below this fraction of nonzero rows, slicing them out is faster than a pass over all rows.
_MAX_SPARSE_ROW_FRACTION = 0.2
_ROWS_PER_BATCH = 50_000
# Each vector's norm includes this many extra terms of maximum IDF. Otherwise a two-word post would be similar
# to everything.
_NORM_PADDING_TERMS = 1.5


@dataclass(frozen=True)
class _Block:
    """A CSR matrix, and the `norms` that its rows were divided by."""

    data: Floats
    indices: Ints
    indptr: Ints
    norms: Floats


class TfidfMatrix:
    """A matrix of shape (row_count, term_count), of which an operation needs one block at a time."""

    def __init__(self, corpus: Corpus, vocabulary: CorpusVocabulary) -> None:
        self._corpus, self._vocabulary = corpus, vocabulary
        self._idf = np.log((1 + len(corpus)) / (1 + vocabulary.document_frequency)) + 1

    def _build_block(self, shard_index: int) -> _Block:
        terms, idf = self._vocabulary.get_shard_terms(shard_index), self._idf
        shard_columns, columns = find_keys(self._vocabulary.keys, terms.keys)
        binary = terms.build_matrix()[:, shard_columns].tocsr()[self._corpus.get_training_rows(shard_index)]
        indices, shape = columns.astype(np.int32)[binary.indices], (binary.shape[0], len(idf))
        vectors = sparse.csr_array((idf[indices], indices, binary.indptr), shape)
        norms = np.sqrt(vectors @ idf + _NORM_PADDING_TERMS * idf.max(initial=0) ** 2)
        data = vectors.data / np.repeat(norms, np.diff(vectors.indptr))
        return _Block(data, vectors.indices, vectors.indptr, norms)

    def _get_block(self, shard_index: int) -> tuple[sparse.csr_array, Floats]:
        """Return the vectors of a shard's training rows, and their norms."""
        block = self._corpus.store.get(
            f"tfidf-{shard_index}", _Block, partial(self._build_block, shard_index), self._corpus.version
        )
        shape = len(block.norms), len(self._idf)
        return sparse.csr_array((block.data, block.indices, block.indptr), shape), block.norms

    def iter_blocks(self) -> Iterator[tuple[slice, sparse.csr_array, Floats]]:
        """Yield the rows, the vectors and the norms of each block."""
        for shard_index, bounds in enumerate(pairwise(self._corpus.row_offsets.tolist())):
            yield slice(*bounds), *self._get_block(shard_index)

    def _take_sorted(self, rows: Ints) -> tuple[sparse.csr_array, Floats]:
        """Return copies of the vectors and the norms of the ascending `rows`."""
        offsets = self._corpus.row_offsets
        vector_parts = [sparse.csr_array((0, len(self._idf)), dtype=np.float32)]
        norm_parts: list[Floats] = [np.empty(0, dtype=np.float32)]
        for shard_index, (start, stop) in enumerate(pairwise(np.searchsorted(rows, offsets).tolist())):
            if start < stop:
                vectors, norms = self._get_block(shard_index)
                block_rows = rows[start:stop] - offsets[shard_index]
                vector_parts.append(vectors[block_rows])
                norm_parts.append(norms[block_rows])
        if len(vector_parts) == 2:
            return vector_parts[1], norm_parts[1]
        return sparse.vstack(vector_parts, format="csr"), np.concatenate(norm_parts)

    def __getitem__(self, rows: Ints | Sequence[int]) -> sparse.csr_array:
        sorted_rows, order = np.unique(rows, return_inverse=True)
        return self._take_sorted(sorted_rows)[0][order]

    def __matmul__(self, values: Floats) -> Floats:
        products = [vectors @ values for _, vectors, _ in self.iter_blocks()]
        return np.concatenate([np.empty(0, dtype=np.float32), *products])

    def iter_batches(self, rows: Ints) -> Iterator[tuple[Ints, sparse.csr_array]]:
        """Yield batches of the ascending `rows`, each with a copy of its vectors."""
        for batch in _split_rows(rows):
            yield batch, self._take_sorted(batch)[0]

    def sum_by_term(self, values: Floats | Bools) -> Floats:
        """Return values @ X, where X is the binary term matrix."""
        parts: Iterator[tuple[slice | Ints, sparse.csr_array, Floats]] = self.iter_blocks()
        if np.count_nonzero(values) < _MAX_SPARSE_ROW_FRACTION * len(values):
            parts = ((batch, *self._take_sorted(batch)) for batch in _split_rows(np.flatnonzero(values)))
        totals = np.zeros(len(self._idf), dtype=np.float32)
        for rows, vectors, norms in parts:
            totals += (values[rows].astype(np.float32) * norms) @ vectors
        return np.asarray(totals / self._idf)

    def sum_by_row(self, values: Floats) -> Floats:
        """Return X @ values, where X is the binary term matrix."""
        weights = values.astype(np.float32) / self._idf
        sums = [vectors @ weights * norms for _, vectors, norms in self.iter_blocks()]
        return np.concatenate([np.empty(0, dtype=np.float32), *sums])


def _split_rows(rows: Ints) -> list[Ints]:
    return [rows[start : start + _ROWS_PER_BATCH] for start in range(0, len(rows), _ROWS_PER_BATCH)]
