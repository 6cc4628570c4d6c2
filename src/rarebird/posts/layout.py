"""Vectorised word positions and character counts for a batch of normalised texts."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Ints

_LOWERCASE, _UPPERCASE, _EMOJI = 1, 2, 3


class CharacterCounts(NamedTuple):
    """Character counts by class. Each array has shape (text_count,)."""

    lowercase_count: Ints
    uppercase_count: Ints
    emoji_count: Ints


@cache
def _build_character_class_table() -> Ints:
    """Return the character class by code point: `_LOWERCASE`, `_UPPERCASE`, `_EMOJI` or 0."""
    characters = np.arange(0x20000, dtype=np.uint32).view("U1")
    table: Ints = (
        np.strings.islower(characters) * _LOWERCASE + np.strings.isupper(characters) * _UPPERCASE
    ).astype(np.uint8)
    for low, high in [(0x2600, 0x27C0), (0x2B50, 0x2B56), (0x1F300, 0x1F3FB), (0x1F400, 0x1FB00)]:
        table[low:high] = _EMOJI
    return table


class TextLayout:
    """Word and character look-ups over the concatenation of `texts`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        sizes = np.fromiter(map(len, texts), dtype=np.int64, count=len(texts)) + 1
        self._text_offsets = np.cumsum(sizes) - sizes

    def _join_texts(self) -> str:
        return "\0".join(self._texts) + "\0"

    def _encode_code_points(self) -> Ints:
        return np.frombuffer(self._join_texts().encode("utf-32-le"), dtype=np.uint32)

    @cached_property
    def _space_offsets(self) -> Ints:
        return np.flatnonzero(self._encode_code_points() == ord(" "))

    def get_word_indices(self, text_indices: Ints, offsets: Ints) -> Ints:
        """Return the index of the word at each (text index, character offset) pair.

        Word indices are cumulative across texts, so only differences within one text are meaningful.
        """
        return np.asarray(np.searchsorted(self._space_offsets, self._text_offsets[text_indices] + offsets))

    @cached_property
    def character_counts(self) -> CharacterCounts:
        """The number of lowercase letters, uppercase letters and emojis in each text."""
        character_classes = _build_character_class_table().take(self._encode_code_points(), mode="clip")
        return CharacterCounts(
            *(
                np.add.reduceat(character_classes == character_class, self._text_offsets, dtype=np.int32)
                for character_class in (_LOWERCASE, _UPPERCASE, _EMOJI)
            )
        )
