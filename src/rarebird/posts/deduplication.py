"""The dedup key, which near-duplicate posts share and which also determines the holdout split."""

import re

import numpy as np
import xxhash

from rarebird.arrays import Bools, Ints

HOLDOUT_PERCENT = 10

_RETWEET = re.compile(r"(?:rt @\w+:? ?)+")
_TOKEN = re.compile(r"[@#$]?\w+")
# A post with fewer words than this is hashed with its tags, because they carry its content.
_MIN_WORD_COUNT = 3


def compute_text_key(text: str) -> int:
    """Return a 63-bit hash of `text` that is stable across processes and versions."""
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1


def compute_dedup_key(text: str) -> int:
    """Hash the words of a normalised `text`, ignoring case, punctuation, links, tags and retweet prefixes."""
    text = text.lower()
    if retweet := _RETWEET.match(text):
        text = text[retweet.end() :]
    tokens = _TOKEN.findall(text)
    words = [token for token in tokens if token[0] not in "@#$" or token[1].isdigit()]
    return compute_text_key(" ".join(words if len(words) >= _MIN_WORD_COUNT else tokens) or text)


def is_holdout(dedup_keys: Ints) -> Bools:
    """Return the holdout mask: dedup_key mod 100 < HOLDOUT_PERCENT.

    Holdout posts are reserved for audits, and excluded from fitting, `next` and training reviews.
    """
    return np.less(dedup_keys % 100, HOLDOUT_PERCENT)
