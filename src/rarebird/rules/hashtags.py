"""Splitting hashtags into words, so that a rule for `product launch` matches #BigProductLaunch."""

import re
from functools import lru_cache, partial

# The Latin, Greek and Cyrillic letters that remain after `fold_accents`.
_UPPER, _LOWER = "A-ZÆÞΑ-ΩЀ-Я", "a-zæþα-ωа-џ"
_HASHTAG = re.compile(r"#(?<!\w#)[\w\u0900-\u0dff]{4,100}")
_WORD_START = re.compile(
    # One letter before a capital is not a word of its own: #iPhone, #eBay.
    rf"(?=[{_UPPER}0-9])(?:(?<=[^\W\d_][{_LOWER}])|(?<=[{_UPPER}]{{2}})(?=[0-9])"
    rf"|(?<=[{_UPPER}0-9])(?=[{_UPPER}][{_LOWER}]{{2}}))|(?<=[^#])_+(?=.)"
)
SPLITTABLE_HASHTAG = (
    rf"#[^ ]*(?:[{_LOWER}][{_UPPER}0-9]|[{_UPPER}0-9][{_UPPER}][{_LOWER}]|[{_UPPER}]{{2}}[0-9]|_)"
)
"""A case-sensitive expression that matches at least the hashtags that `split_hashtags` changes."""

_split_hashtag = lru_cache(maxsize=16384)(partial(_WORD_START.sub, " "))


def split_hashtags(text: str) -> str:
    """Put spaces between the words of each hashtag, in place of any underscores. `text` has no accents.

    >>> split_hashtags("#CEOResigns #data_breach #Layoffs2025 #iPhone snake_case")
    '#CEO Resigns #data breach #Layoffs 2025 #iPhone snake_case'
    """
    return _HASHTAG.sub(lambda match: _split_hashtag(match[0]), text)


def align_split_text(text: str, split_text: str) -> list[int]:
    """Return the offset in `text` of each character of `split_text`, which is `split_hashtags(text)`."""
    offsets, offset = [], 0
    for character in split_text:
        while text[offset] == "_" != character:
            offset += 1
        offsets.append(offset)
        offset += text[offset] == character
    return offsets
