"""A vectorized tokenizer, which hashes the words of a batch in a few passes over one code point array."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xxhash

from rarebird.arrays import Ints
from rarebird.posts.characters import get_folding_table, is_word_mark

HASH_BUCKET_COUNT = 2**31 - 1
_STEM_LENGTH = 5
_CHARACTERS_PER_CHUNK = 200_000
# Character classes. Class 0 is a separator.
_WORD_CHARACTER, _SINGLE_CHARACTER_TOKEN = 1, 2
# A word's hash is `sum(code_point[i] * _HASH_MULTIPLIERS[i % 64]) % 2**64 >> 33`.
_HASH_MULTIPLIERS = np.array(
    [xxhash.xxh3_64_intdigest(bytes([position])) for position in range(64)], dtype=np.uint64
)


class Tokens(NamedTuple):
    """Parallel arrays with one item per token. `start` and `end` are offsets in `" ".join(texts)`."""

    row: Ints
    start: Ints
    end: Ints
    word_hash: Ints
    stem_hash: Ints
    """The hash of the first `_STEM_LENGTH` characters, which equals `word_hash` for a short word."""


@cache
def _build_lookup_tables() -> tuple[Ints, Ints]:
    """Return, by code point, its character class and its folded form: lowercase, unaccented, digits as 0."""
    characters = np.arange(0x20000, dtype=np.uint32).view("U1")
    class_table = (np.strings.isalnum(characters) | (characters == "_")).astype(np.uint8)
    class_table[[index for index in range(0x2000) if is_word_mark(chr(index))]] = _WORD_CHARACTER
    class_table[0x3040:0xA000] = class_table[list(b"$%#@?!;:")] = _SINGLE_CHARACTER_TOKEN
    fold_table = np.arange(len(characters), dtype=np.uint64)
    uppercase = np.flatnonzero(np.strings.isupper(characters))
    fold_table[uppercase] = np.strings.lower(characters[uppercase]).view(np.uint32)
    fold_table[list(b"123456789")] = ord("0")
    base_code_points = list(map(ord, get_folding_table()))
    fold_table[: len(base_code_points)] = fold_table[base_code_points]
    return class_table, fold_table


def chunk_texts(
    texts: Sequence[str], characters_per_chunk: int = _CHARACTERS_PER_CHUNK
) -> list[Sequence[str]]:
    """Split `texts` into consecutive chunks, so that the tokenizer's arrays fit in the CPU cache."""
    end_offsets = np.cumsum(np.fromiter(map(len, texts), dtype=np.int64, count=len(texts)))
    boundaries = [0, *(np.flatnonzero(np.diff(end_offsets // characters_per_chunk)) + 1).tolist(), len(texts)]
    return [texts[start:end] for start, end in pairwise(boundaries)]


def tokenize_texts(texts: Sequence[str]) -> Tokens:
    """Split `texts` into tokens and hash them, ignoring case, accents and the values of digits.

    Each kana, each CJK ideograph and each of `$%#@?!;:` is a separate token.

    >>> tokens = tokenize_texts(["Acme buys", "", "ACME!"])
    >>> tokens.row.tolist(), bool(tokens.word_hash[0] == tokens.word_hash[2])
    ([0, 0, 2, 2], True)
    """
    class_table, fold_table = _build_lookup_tables()
    code_points = np.frombuffer(f" {' '.join(texts)} ".encode("utf-32-le", "replace"), dtype=np.uint32)
    classes = class_table.take(code_points, mode="clip")
    is_boundary = (classes[1:] != _WORD_CHARACTER) | (classes[:-1] != _WORD_CHARACTER)
    starts = np.flatnonzero(is_boundary & (classes[1:] > 0))
    ends = np.flatnonzero(is_boundary & (classes[:-1] > 0))
    lengths = ends - starts
    offsets = np.cumsum(lengths) - lengths
    positions = np.arange(lengths.sum()) - np.repeat(offsets, lengths)
    prefix_sums = np.zeros(len(positions) + 1, dtype=np.uint64)
    np.cumsum(
        fold_table.take(code_points[classes > 0]) * _HASH_MULTIPLIERS.take(positions & 63),
        out=prefix_sums[1:],
    )
    word_hashes, stem_hashes = (
        ((prefix_sums[offsets + prefix_lengths] - prefix_sums[offsets]) >> 33).astype(np.int64)
        % HASH_BUCKET_COUNT
        for prefix_lengths in (lengths, lengths.clip(max=_STEM_LENGTH))
    )
    text_ends = np.cumsum(np.fromiter(map(len, texts), dtype=np.int64, count=len(texts)) + 1)
    rows = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(starts, text_ends), prepend=0))
    return Tokens(rows, starts, ends, word_hashes, stem_hashes)
