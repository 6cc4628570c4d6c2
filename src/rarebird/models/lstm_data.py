"""The BiLSTM's input sequences and its trained parameters, as NumPy arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.models.features import ENTITY_TOKEN
from rarebird.models.tokens import tokenize_texts

MAX_SEQUENCE_LENGTH = 200
PADDING_INDEX, UNKNOWN_INDEX = 0, 1
_FIRST_WORD_INDEX = 2


class TokenSequences(NamedTuple):
    """The concatenated token ids of all documents, and each document's token count."""

    token_ids: Ints
    lengths: Ints

    @classmethod
    def from_documents(cls, documents: Sequence[str]) -> TokenSequences:
        """Tokenize `documents` to word hashes, with an end token so that no sequence is empty.

        A long document is truncated to `MAX_SEQUENCE_LENGTH` tokens around its first entity marker.
        """
        tokens = tokenize_texts([f"{document} ;" for document in documents])
        row_offsets = np.searchsorted(tokens.row, np.arange(len(documents) + 1))
        marker_indices = np.flatnonzero(tokens.word_hash == tokenize_texts([ENTITY_TOKEN]).word_hash[0])
        marked_rows, first_markers = np.unique(tokens.row[marker_indices], return_index=True)
        lengths, window_starts = np.diff(row_offsets).clip(max=MAX_SEQUENCE_LENGTH), row_offsets[:-1].copy()
        window_starts[marked_rows] = (marker_indices[first_markers] - MAX_SEQUENCE_LENGTH // 2).clip(
            row_offsets[marked_rows], (row_offsets[1:] - lengths)[marked_rows]
        )
        positions = np.arange(len(tokens.row)) - window_starts[tokens.row]
        return cls(tokens.word_hash[(positions >= 0) & (positions < MAX_SEQUENCE_LENGTH)], lengths)

    def to_vocabulary_indices(self, vocabulary: Ints) -> TokenSequences:
        """Replace each word hash with its index in the embedding table, or with `UNKNOWN_INDEX`."""
        indices = np.searchsorted(vocabulary, self.token_ids)
        in_vocabulary = np.append(vocabulary, -1)[indices] == self.token_ids
        token_ids = np.where(in_vocabulary, indices + _FIRST_WORD_INDEX, UNKNOWN_INDEX)
        return TokenSequences(token_ids, self.lengths)

    def pad_batches(self, batches: Sequence[Ints]) -> list[Ints]:
        """Return, for each batch of row indices, its padded token ids with shape (batch_size, max_length)."""
        row_offsets, padded_batches = np.cumsum(self.lengths) - self.lengths, []
        for rows in batches:
            positions = np.arange(self.lengths[rows].max())
            token_ids = self.token_ids.take(row_offsets[rows, None] + positions, mode="clip")
            padded_batches.append(np.where(positions < self.lengths[rows, None], token_ids, PADDING_INDEX))
        return padded_batches


class LstmCheckpoint(msgspec.Struct, frozen=True):
    """One trained BiLSTM. `vocabulary` has sorted word hashes, and `parameters` is torch's state dict."""

    vocabulary: Ints
    parameters: dict[str, Floats]
