"""Text features of a candidate: hashed term counts and TF-IDF, with its target entity marked."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Self

import msgspec
import numpy as np
import xxhash
from scipy import sparse

from rarebird.arrays import Bools, Floats, Ints, count_cells
from rarebird.models.tokens import HASH_BUCKET_COUNT, chunk_texts, tokenize_texts
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Mention
from rarebird.posts.scope import Scope

ENTITY_TOKEN, OTHER_ENTITY_TOKEN, OUT_OF_SCOPE_TOKEN = "_entity_", "_other_", "_aside_"
# The number of words on each side of the entity that also become left-context or right-context terms.
_CONTEXT_WINDOW_SIZE = 4


def build_documents(candidates: Candidates) -> list[str]:
    """Return each row's text, with marker tokens in place of entity mentions.

    A mention of the row's entity becomes `_<mention kind>_ _entity_`, and any other becomes `_other_`. Text
    that is not about the row's entity is delimited by `_aside_` tokens.
    """
    return [
        text if entity is None else _insert_markers(*candidates.get_context(row), entity)
        for row, (text, entity) in enumerate(
            zip(candidates.get_row_texts(), candidates.entities, strict=True)
        )
    ]


def _insert_markers(text: str, mentions: Sequence[Mention], scope: Scope, entity: str) -> str:
    replacements = [
        (
            start,
            end,
            f"_{'list' if in_list else kind}_ {ENTITY_TOKEN}" if name == entity else OTHER_ENTITY_TOKEN,
        )
        for name, start, end, kind, in_list in mentions
    ]
    is_in_scope = True
    for start, subjects, _, _ in scope.segments:
        if is_in_scope != (entity in subjects):
            is_in_scope = not is_in_scope
            replacements.append((start, start, OUT_OF_SCOPE_TOKEN))
    parts, offset = list[str](), 0
    for start, end, marker in sorted(replacements):
        parts += (text[offset:start], marker)
        offset = max(offset, end)
    return " ".join([*parts, text[offset:]])


@cache
def _get_marker_hashes() -> Ints:
    return tokenize_texts([ENTITY_TOKEN, OUT_OF_SCOPE_TOKEN]).word_hash


def count_terms(documents: Sequence[str]) -> sparse.csr_array:
    """Count hashed words, stems, stem bigrams and entity context words.

    The result has shape (document_count, HASH_BUCKET_COUNT).
    """
    chunk_counts = list(map(_count_chunk_terms, chunk_texts(documents)))
    return sparse.vstack(chunk_counts, format="csr") if len(chunk_counts) > 1 else chunk_counts[0]


def _count_chunk_terms(documents: Sequence[str]) -> sparse.csr_array:
    tokens = tokenize_texts(documents)
    entity_hash, delimiter_hash = _get_marker_hashes()
    token_rows, entity_indices = tokens.row, np.flatnonzero(tokens.word_hash == entity_hash)
    # Out-of-scope words get 1 added to their hashes, which makes them distinct terms.
    is_delimiter = tokens.word_hash == delimiter_hash
    scope_offsets = _compute_out_of_scope_flags(token_rows, is_delimiter) if is_delimiter.any() else 0
    words, stems = tokens.word_hash + scope_offsets, tokens.stem_hash + scope_offsets
    is_bigram = token_rows[1:] == token_rows[:-1]
    rows = [token_rows, token_rows, token_rows[1:][is_bigram]]
    terms = [words, stems * 7 + 3, (stems[:-1] * 1_000_003 + stems[1:])[is_bigram]]
    # Offset -1 is the mention kind's marker.
    context_offsets = (*range(-_CONTEXT_WINDOW_SIZE - 1, -1), *range(1, _CONTEXT_WINDOW_SIZE + 1))
    for offset in context_offsets if len(entity_indices) else ():
        indices = (entity_indices + offset).clip(0, len(words) - 1)
        is_valid = (indices == entity_indices + offset) & (token_rows[indices] == token_rows[entity_indices])
        indices = indices[is_valid]
        rows.append(token_rows[indices])
        terms.append(words[indices] * 31 + (1 if offset > 0 else 2))
    return count_cells(
        np.concatenate(rows), np.concatenate(terms) % HASH_BUCKET_COUNT, (len(documents), HASH_BUCKET_COUNT)
    )


def _compute_out_of_scope_flags(token_rows: Ints, is_delimiter: Bools) -> Ints:
    """Return 1 for each token that follows an odd number of delimiters in its row, and otherwise 0."""
    preceding_counts: Ints = np.cumsum(is_delimiter) - is_delimiter
    return np.asarray((preceding_counts - preceding_counts[np.searchsorted(token_rows, token_rows)]) % 2)


class Vocabulary(msgspec.Struct, frozen=True, dict=True):
    """A model's term hashes, in ascending order, and the inverse document frequency of each."""

    terms: Ints
    idf: Floats

    @cached_property
    def digest(self) -> bytes:
        """A content hash, for use as a cache key."""
        return xxhash.xxh3_128_digest(self.terms.tobytes() + self.idf.tobytes())

    @classmethod
    def fit(cls, term_counts: sparse.csr_array, min_document_frequency: int = 2) -> Self:
        """Build a vocabulary from the output of `count_terms`.

        idf = log((1 + document_count) / (1 + document_frequency)) + 1
        """
        terms, frequencies = np.unique(term_counts.indices, return_counts=True)
        is_frequent = frequencies >= min_document_frequency
        # The last term is a sentinel. It keeps `searchsorted` results in range, and the vocabulary non-empty.
        terms = np.concatenate((terms[is_frequent], [HASH_BUCKET_COUNT]), dtype=np.int64)
        frequencies = np.append(frequencies[is_frequent], 0)
        return cls(terms, (np.log((1 + term_counts.shape[0]) / (1 + frequencies)) + 1).astype(np.float32))

    def compute_tfidf(self, term_counts: sparse.csr_array) -> sparse.csr_array:
        """Return `(1 + log(count)) * idf` with L2-normalized rows, and shape (row_count, len(terms))."""
        # Searching in sorted order keeps `self.terms` in the CPU cache.
        unique_terms, inverse = np.unique(term_counts.indices, return_inverse=True)
        columns = np.searchsorted(self.terms, unique_terms)[inverse]
        in_vocabulary = self.terms[columns] == term_counts.indices
        row_count, columns = term_counts.shape[0], columns[in_vocabulary]
        rows = np.repeat(np.arange(row_count), np.diff(term_counts.indptr))[in_vocabulary]
        values = (1 + np.log(term_counts.data[in_vocabulary])) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        indptr = np.searchsorted(rows, np.arange(row_count + 1)).astype(np.int32)
        return sparse.csr_array(
            (values, columns.astype(np.int32), indptr), shape=(row_count, len(self.terms))
        )
