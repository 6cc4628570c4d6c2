"""The terms of a corpus's training rows, merged from the inverted indexes of its shards."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.labeling.corpus import Corpus
from rarebird.selection.terms import PAIR_FLAG, TermIndex, compute_term_key

_MIN_WORD_FREQUENCY = 2
_MIN_PAIR_FREQUENCY = 3
# The shards' keys are merged in ranges of about this many, so that memory does not grow with the corpus.
_KEYS_PER_PARTITION = 1_000_000


@dataclass(frozen=True)
class _Terms:
    keys: Ints
    document_frequency: Floats
    shard_indices: Ints
    """By term, a shard that has it."""
    word_columns: Ints


class CorpusVocabulary:
    """The terms with a minimum document frequency. The first `word_count` are words, and the rest are pairs.

    Terms are in the order of their `keys`, whichever way the corpus is divided into shards.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._terms = corpus.store.get("vocabulary", _Terms, self._merge_shard_terms, corpus.version)
        self.keys, self.document_frequency = self._terms.keys, self._terms.document_frequency
        self.word_count = int(np.searchsorted(self.keys, PAIR_FLAG))

    def __len__(self) -> int:
        return len(self.keys)

    def get_shard_terms(self, shard_index: int) -> TermIndex:
        """Return the inverted index of all the rows of a shard."""
        return self._corpus.shard_rows[shard_index].get_index("terms", TermIndex, TermIndex.from_texts)

    def get_text(self, term: int) -> str:
        """Return the lower-case text of the term in column `term`."""
        shard_terms = self.get_shard_terms(self._terms.shard_indices[term])
        return shard_terms.get_text(int(shard_terms.keys.searchsorted(self.keys[term])))

    def split_pairs(self, terms: Ints | slice) -> Ints:
        """Return the columns of the first and the last word of each of `terms`, as `TermIndex` does."""
        return self._terms.word_columns[:, terms]

    def find_column(self, text: str) -> int | None:
        """Return the column of the term spelled `text`, ignoring case, or None if there is none."""
        if (key := compute_term_key(text)) is None:
            return None
        term = int(self.keys.searchsorted(key))
        return term if term < len(self) and self.keys[term] == key else None

    def find_postings(self, term: int) -> Ints:
        """Return the rows that contain `term`, in ascending order."""
        key, shard_count = int(self.keys[term]), len(self._corpus.shards)
        return self._corpus.convert_shard_rows(
            self.get_shard_terms(index).find_postings(key) for index in range(shard_count)
        )

    def _count_rows(self, shard_index: int) -> Ints:
        """Return the document frequency of each term of a shard, among its training rows."""
        terms, rows = self.get_shard_terms(shard_index), self._corpus.get_training_rows(shard_index)
        is_training = np.zeros(len(terms.term_counts), dtype=np.min_scalar_type(len(rows)))
        is_training[rows] = 1
        return np.asarray(terms.build_matrix().T @ is_training)

    def _merge_shard_terms(self) -> _Terms:
        shard_frequencies = list(map(self._count_rows, range(len(self._corpus.shards))))
        partition_count = 1 + sum(map(len, shard_frequencies)) // _KEYS_PER_PARTITION
        bounds = [(2 * PAIR_FLAG - 1) * index // partition_count for index in range(partition_count + 1)]
        partitions = [self._merge_key_range(shard_frequencies, *key_range) for key_range in pairwise(bounds)]
        keys, frequencies, shard_indices = map(np.concatenate, zip(*partitions, strict=True))
        word_columns = np.empty((2, len(keys)), dtype=np.int32)
        for shard_index in range(len(shard_frequencies)):
            terms, columns = self.get_shard_terms(shard_index), np.flatnonzero(shard_indices == shard_index)
            word_keys = terms.keys[terms.split_pairs(np.searchsorted(terms.keys, keys[columns]))]
            word_columns[:, columns] = np.searchsorted(keys, word_keys)
        return _Terms(keys, frequencies, shard_indices, word_columns)

    def _merge_key_range(
        self, shard_frequencies: list[Ints], low: int, high: int
    ) -> tuple[Ints, Floats, Ints]:
        """Return the vocabulary's keys in [low, high), with their frequencies and shard indices."""
        key_parts: list[Ints] = [np.empty(0, dtype=np.int64)]
        frequency_parts = key_parts.copy()
        for shard_index, frequencies in enumerate(shard_frequencies):
            shard_keys = self.get_shard_terms(shard_index).keys
            columns = slice(*np.searchsorted(shard_keys, [low, high]))
            key_parts.append(shard_keys[columns].copy())
            frequency_parts.append(frequencies[columns])
        keys, first_indices, inverse = np.unique(np.concatenate(key_parts), True, True)
        totals = np.bincount(inverse, np.concatenate(frequency_parts)).astype(np.float32)
        is_kept = totals >= np.where(keys < PAIR_FLAG, _MIN_WORD_FREQUENCY, _MIN_PAIR_FREQUENCY)
        offsets = np.cumsum(list(map(len, key_parts)))
        shard_indices = np.searchsorted(offsets, first_indices[is_kept], side="right") - 1
        return keys[is_kept], totals[is_kept], shard_indices.astype(np.int32)
