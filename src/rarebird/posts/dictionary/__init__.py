"""Frequency categories of English words, from the SCOWL word lists (see COPYRIGHT in this directory)."""

import gzip
from enum import IntEnum
from functools import cache
from importlib.resources import files


class WordCategory(IntEnum):
    """A higher value requires more evidence before the word is accepted as an entity name."""

    UNKNOWN = 0
    PROPER = 1  # a proper noun, such as a surname or a city: Williams, Dover
    RARE = 2  # oracle, carnival
    COMMON = 3  # target, match


@cache
def get_word_categories() -> dict[str, WordCategory]:
    """Return the category of each lowercase word. A word with no entry is `UNKNOWN`."""
    categories: dict[str, WordCategory] = {}
    for category in (WordCategory.PROPER, WordCategory.RARE, WordCategory.COMMON):
        compressed = (files(__name__) / f"{category.name.lower()}.txt.gz").read_bytes()
        categories |= dict.fromkeys(gzip.decompress(compressed).decode().split(), category)
    return categories
