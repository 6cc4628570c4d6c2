import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.normalise import normalise
from rarebird.rules.matcher import Matcher
from rarebird.rules.patterns import parse_pattern


def find_matched_texts(pattern, post):
    text = normalise(post)
    spans = Matcher([parse_pattern(pattern)]).find_spans([text])
    return [text[start:end] for start, end in zip(spans.start, spans.end, strict=True)]


@pytest.mark.parametrize("pattern", ["$AAPL", "#launch", "@acme", "M&A", "a/b", "café", "收购"])
def test_a_pattern_matches_a_post_that_contains_it(pattern):
    assert find_matched_texts(pattern, f"Big news, {pattern.upper()} today") == [pattern.upper()]


@pytest.mark.parametrize(
    ("pattern", "post", "expected"),
    [
        ("收购", "苹果收购了公司", ["收购"]),
        ("caf", "a café", []),
        ("café", "two cafés", []),
        ("buy", "buyout, rebuy, buy_it", []),
        ("moody's", "Moody’s cuts", ["Moody's"]),
        ("moody’s", "Moody's cuts", ["Moody's"]),
        ("M&A", "more M&amp;A", ["M&A"]),
        ("merger", "https://example.com/merger", []),
        ("to|to buy", "to buy, to buyers", ["to buy", "to"]),
        ("(a+)+$", "a" * 40 + "!", []),
        ("$5 billion", "a $5 billion fine", ["$5 billion"]),
        (r"$\d+|$(ACM|BLT)", "$BLT at $12", ["$BLT", "$12"]),
        (r"\Q$1.5\E", "$1.5 or $105", ["$1.5"]),
        ("(ends$|stops)|halts$", "halts, ends and ends", ["ends"]),
        ("buy", "Buy buy,buy", ["Buy", "buy", "buy"]),
        (r"inc|inc\.", "Acme Inc. rose", ["Inc."]),
        ("🎉|party", "🎉party", ["🎉", "party"]),
    ],
)
def test_whole_words_match_in_normalised_text(pattern, post, expected):
    assert find_matched_texts(pattern, post) == expected


def test_the_longest_post_is_matched_when_nearly_every_hit_ends_inside_a_word():
    assert find_matched_texts("caf", "café " * 19_000 + "caf") == ["caf"]


def find_spans_brute_force(pattern, text):
    """Try every substring of `text`, in leftmost-longest order."""

    def is_inside_word(offset):
        return 0 < offset < len(text) and all(
            character in "abcAж1_" for character in text[offset - 1 : offset + 1]
        )

    expanded_pattern = re.sub(
        r"(?<=[abж)])-(?=[^|])|(?<=[^|])-(?=[abж收])|(?<=收)-(?=[^|])| ", "[ -]", pattern
    )
    regex, spans, start = re.compile(expanded_pattern, re.IGNORECASE), [], 0
    while start < len(text):
        ends = [] if is_inside_word(start) else range(len(text), start, -1)
        end = next(
            (
                offset
                for offset in ends
                if not is_inside_word(offset) and regex.fullmatch(text, start, offset)
            ),
            None,
        )
        spans += [(start, end)] if end else []
        start = end or start + 1
    return spans


ATOMS = st.sampled_from(
    ["a", "b", "ab", "ж", "收", "@", "-", "1", "a b", "[ab]", "b+", "(a|ж)", "ac?", "a.b"]
)
PATTERNS = st.lists(st.lists(ATOMS, min_size=1, max_size=2).map("".join), min_size=1, max_size=3).map(
    "|".join
)
TEXTS = st.text("aabbAcж收@-1_🎉   ", max_size=14)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(PATTERNS, min_size=1, max_size=4), st.lists(TEXTS, min_size=4, max_size=8))
def test_the_matcher_agrees_with_brute_force(patterns, texts):
    actual = sorted(zip(*(column.tolist() for column in Matcher(patterns).find_spans(texts)), strict=True))
    assert actual == [
        (pattern_index, text_index, *span)
        for pattern_index, pattern in enumerate(patterns)
        for text_index, text in enumerate(texts)
        for span in find_spans_brute_force(pattern, text)
    ]
