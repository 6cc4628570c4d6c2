"""The measures behind broad rules. Each returns one number per post in `candidates.posts`."""

import math
import re
from functools import cache

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.posts.candidates import Candidates

_HASHTAG = re.compile(r"#(?<!\w#)[^\W\d]")
_CASHTAG = re.compile(r"\$(?<!\w\$)[A-Za-z]")
_HANDLE = re.compile(r"@(?<!\w@)\w")
_WORD = re.compile(r"[\w']+")
# VADER's constants (Hutto and Gilbert 2014).
_NEGATION_FACTOR, _NORMALISATION_ALPHA = -0.74, 15


def count_emojis(candidates: Candidates) -> Ints:
    """Count emojis, excluding skin-tone modifiers and flags."""
    return candidates.layout.character_counts.emoji_count


def compute_case_ratio(candidates: Candidates) -> Floats:
    """Return lowercase_count / max(uppercase_count, 1), or NaN for a text with no cased letters."""
    lower_counts, upper_counts, _ = candidates.layout.character_counts
    return np.where(lower_counts + upper_counts > 0, lower_counts / np.maximum(upper_counts, 1), np.nan)


def count_words(candidates: Candidates) -> list[int]:
    """Count the whitespace-separated tokens of the normalised text, which excludes links."""
    return [len(text.split()) for text in candidates.texts]


def count_characters(candidates: Candidates) -> list[int]:
    """Count the characters of the normalised text, which excludes links."""
    return [len(text.strip()) for text in candidates.texts]


def count_hashtags(candidates: Candidates) -> list[int]:
    """Count `#tag` tokens. A tag that starts with a digit is not counted."""
    return [len(_HASHTAG.findall(text)) for text in candidates.texts]


def count_cashtags(candidates: Candidates) -> list[int]:
    """Count `$TICKER` tokens."""
    return [len(_CASHTAG.findall(text)) for text in candidates.texts]


def count_handles(candidates: Candidates) -> list[int]:
    """Count `@handle` tokens."""
    return [len(_HANDLE.findall(text)) for text in candidates.texts]


def count_links(candidates: Candidates) -> list[int]:
    """Count HTTP and HTTPS URLs in the original text."""
    return [post.text.count("http://") + post.text.count("https://") for post in candidates.posts]


@cache
def _load_lexicon() -> tuple[dict[str, float], frozenset[str]]:
    from vaderSentiment.vaderSentiment import NEGATE, SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer().lexicon, frozenset(NEGATE)


def compute_sentiment(candidates: Candidates) -> list[float]:
    """Return a sentiment in (-1, 1): total / sqrt(total^2 + 15), where total is the sum of word valences.

    A valence is multiplied by -0.74 if one of the 3 preceding words is a negation. This uses only VADER's
    lexicon and negation list; its other heuristics take ten times as long.
    """
    valences, negations = _load_lexicon()

    def score_text(text: str) -> float:
        words = _WORD.findall(text.lower())
        total = sum(
            valences[word]
            * (1 if negations.isdisjoint(words[max(index - 3, 0) : index]) else _NEGATION_FACTOR)
            for index, word in enumerate(words)
            if word in valences
        )
        return total / math.sqrt(total * total + _NORMALISATION_ALPHA)

    return [score_text(text) for text in candidates.texts]
