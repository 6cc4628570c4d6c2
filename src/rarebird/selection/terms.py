"""An index of words and word pairs. A text contains a term if and only if the term's pattern matches."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from rarebird.arrays import Ints
from rarebird.models.tokens import chunk_texts
from rarebird.posts.deduplication import compute_text_key

# In scripts written without spaces the matcher needs no word boundary, so each character counts as a word.
_UNSPACED_SCRIPT_RANGES = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_WORD_CHARACTERS = r"\p{L}\p{N}_"
_JOINERS = " '&-"
# A word with an optional trailing joiner, or else the separator between two words.
_TOKEN_PATTERN = (
    rf"[[{_WORD_CHARACTERS}]--[{_UNSPACED_SCRIPT_RANGES}]]+[{_JOINERS}]?"
    rf"|[{_WORD_CHARACTERS}]|\n|[^{_WORD_CHARACTERS}\n]+"
)
_starts_with_word_character = re.compile(r"\w").match
_CHUNK_CHARACTERS = 1_000_000
_PAIR_SHIFT = 32
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
PAIR_FLAG = 1 << 62
"""The bit that is set in the key of a word pair. The lower bits of a key are uniformly distributed."""


def _tokenize(text: str) -> pl.Series:
    # The matcher folds case per character, which `str.lower` does not do for İ, ς and ſ.
    lowered = "İ".join(segment.lower() for segment in text.split("İ"))
    folded = lowered.replace("ς", "σ").replace("ſ", "s")
    tokens: pl.Series = pl.Series([folded]).str.extract_all(_TOKEN_PATTERN)[0]
    return tokens


def _encode_tokens(texts: Sequence[str]) -> tuple[list[str], Ints]:
    """Return the distinct tokens, and `texts` as one stream of indices into them."""
    tokens = _tokenize("\n".join([*texts, ""]))
    vocabulary = tokens.unique(maintain_order=True)
    return vocabulary.to_list(), tokens.cast(pl.Enum(vocabulary)).to_physical().to_numpy()


def _extract_pairs(word_ids: Ints, stream: Ints) -> tuple[Ints, sparse.csr_array]:
    """Return the distinct terms in a `stream` of token ids, and the binary line-term matrix.

    A term is (id of its first token << _PAIR_SHIFT) + id of its last word. A word's first token is 0.
    """
    line_indices, stream_word_ids = np.cumsum(stream == 0, dtype=np.int32), word_ids[stream]
    word_offsets = np.flatnonzero(stream_word_ids)
    pair_offsets = np.flatnonzero((stream_word_ids[:-1] > 0) & (stream_word_ids[1:] > 0))
    pairs = (stream[pair_offsets].astype(np.int64) << _PAIR_SHIFT) + stream_word_ids[pair_offsets + 1]
    terms, columns = np.unique(np.concatenate([stream_word_ids[word_offsets], pairs]), return_inverse=True)
    coordinates = line_indices[np.concatenate([word_offsets, pair_offsets])], columns.astype(np.int32)
    shape = int(np.count_nonzero(stream == 0)), len(terms)
    return terms, sparse.csr_array((np.ones(len(columns), dtype=bool), coordinates), shape=shape)


def _compute_keys(tokens: Sequence[str], token_pairs: Ints) -> Ints:
    """Return the key of each column of `token_pairs`, which are indices of `tokens` as in `TermIndex`."""
    hashes = np.fromiter(map(compute_text_key, tokens), dtype=np.int64, count=len(tokens))
    first_ids, last_ids = token_pairs
    pair_hashes = hashes[first_ids] * _HASH_MULTIPLIER + hashes[last_ids]
    keys: Ints = np.where(first_ids > 0, pair_hashes & (PAIR_FLAG - 1) | PAIR_FLAG, hashes[last_ids] >> 1)
    return keys


def compute_term_key(text: str) -> int | None:
    """Return the key of the term spelled `text`, ignoring case, or None if it is not one or two tokens."""
    tokens = ["", *_tokenize(text).to_list()]
    if not 1 < len(tokens) <= 3:
        return None
    return int(_compute_keys(tokens, np.array([[len(tokens) - 2], [len(tokens) - 1]]))[0])


@dataclass(frozen=True)
class TermIndex:
    """The inverted index of normalized texts. A term is a column, and columns are in the order of `keys`."""

    keys: Ints
    """Ascending hashes of the terms, which are the same in every index. Words precede word pairs."""
    tokens: Sequence[str]
    token_pairs: Ints
    """Each term's first token (0 for a word) and last word, as indices of `tokens`: shape (2, term_count)."""
    word_by_token: Ints
    """The column of each token without its trailing joiner, or -1 if the token has no joiner."""
    postings: Ints
    posting_offsets: Ints
    term_counts: Ints
    """The number of distinct terms in each text."""

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        """Index every word and word pair of the normalized `texts`."""
        token_ids: defaultdict[str, int] = defaultdict(count(1).__next__, {"\n": 0})
        chunks = filter(None, chunk_texts(list(texts), _CHUNK_CHARACTERS))
        streams = [
            np.array([token_ids[token] for token in tokens], dtype=np.int32)[stream]
            for tokens, stream in map(_encode_tokens, chunks)
        ]
        known_word_ids = [
            token_ids[token.rstrip(_JOINERS)] if _starts_with_word_character(token) else 0
            for token in list(token_ids)
        ]
        word_ids = np.array([*known_word_ids, *range(len(known_word_ids), len(token_ids))], dtype=np.int64)
        parts = [_extract_pairs(word_ids, stream) for stream in streams or [np.empty(0, dtype=np.int32)]]
        pairs, pair_indices = np.unique(np.concatenate([pairs for pairs, _ in parts]), return_inverse=True)
        tokens, token_pairs = list(token_ids), np.array(np.divmod(pairs, 1 << _PAIR_SHIFT), dtype=np.int32)
        keys, order, columns = np.unique(
            _compute_keys(tokens, token_pairs), return_index=True, return_inverse=True
        )
        part_columns = np.split(
            columns.astype(np.int32)[pair_indices], np.cumsum([len(pairs) for pairs, _ in parts])
        )
        matrix = sparse.vstack(
            [
                sparse.csr_array(
                    (part.data, term_by_column[part.indices], part.indptr), (part.shape[0], len(keys))
                )
                for (_, part), term_by_column in zip(parts, part_columns, strict=False)
            ],
            format="csr",
        )
        has_joiner = (word_ids > 0) & (word_ids != np.arange(len(tokens)))
        word_by_token = np.full(len(tokens), -1, dtype=np.int32)
        word_by_token[has_joiner] = columns[np.searchsorted(pairs, word_ids[has_joiner])]
        postings = matrix.tocsc()
        return cls(
            keys,
            tokens,
            token_pairs[:, order],
            word_by_token,
            postings.indices,
            postings.indptr,
            np.diff(matrix.indptr),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def word_count(self) -> int:
        """The number of terms that are words."""
        return int(np.searchsorted(self.keys, PAIR_FLAG))

    def build_matrix(self) -> sparse.csc_array:
        """Return the binary text-term matrix, with shape (text_count, term_count)."""
        parts = np.ones(len(self.postings), dtype=bool), self.postings, self.posting_offsets
        return sparse.csc_array(parts, shape=(len(self.term_counts), len(self)))

    def get_text(self, term: int) -> str:
        """Return the lower-case text of the term in column `term`."""
        first_id, word_id = map(int, self.token_pairs[:, term])
        return self.tokens[first_id] + self.tokens[word_id] if first_id else self.tokens[word_id]

    def find_postings(self, key: int) -> Ints:
        """Return the ascending indices of the texts that contain the term with `key`."""
        term = int(self.keys.searchsorted(key))
        if term == len(self) or self.keys[term] != key:
            return np.empty(0, dtype=np.int32)
        return self.postings[self.posting_offsets[term] : self.posting_offsets[term + 1]]

    def split_pairs(self, terms: Ints) -> Ints:
        """Return the columns of the first and the last word of each of `terms`, shape (2, len(terms)).

        A word is both. So is a pair with no joiner, which is a word in a script written without spaces.
        """
        word_count, (first_ids, last_ids) = self.word_count, self.token_pairs[:, terms]
        column_by_word_id = np.zeros(len(self.tokens), dtype=np.int32)
        column_by_word_id[self.token_pairs[1, :word_count]] = np.arange(word_count)
        first_words = self.word_by_token[first_ids]
        return np.where(first_words < 0, terms, [first_words, column_by_word_id[last_ids]])
