import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.normalise import OffsetMap, normalise

NOISE_FRAGMENTS = [
    "&amp;",
    "&amp;amp;",
    "&lt;",
    "&#8217;",
    "&foo;",
    "&nbsp;",
    "https://t.co/x ",
    "’",
    "“",
    "\u200b",
]
NOISE_FRAGMENTS += ["𝗮", "Ｍ", " example.com/a "]
NOISE_FRAGMENTS += ["e\u0301", "é", "🎉", "收购", " ", "  ", "\n", "\t", "\u00a0", "&", ";", "a"]
noise_strategy = st.lists(st.sampled_from(NOISE_FRAGMENTS), max_size=12).map("".join)
deterministic_settings = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M&amp;A and M&amp;amp;A", "M&A and M&A"),
        ("Moody’s “junk”", 'Moody\'s "junk"'),
        ("see https://example.com/merger now", "see now"),
        ("cafe\u0301", "café"),
        ("mer\u00adger\u200b", "merger"),
        ("a\u00a0b\r\n\tc", "a b c"),
        ("AT&T; R&D", "AT&T; R&D"),
        ("Kept AS Typed", "Kept AS Typed"),
        ("𝐁𝐢𝐠 Ｄｅａｌ ᴛᴏᴅᴀʏ ⓞⓚ ﬁne", "Big Deal today ok fine"),
        ("ｶﾞｽ Straße s\u0336old", "ガス Strasse sold"),
        ("Acme™ m² … ℹ\ufe0f crème", "Acme™ m² … ℹ\ufe0f crème"),
        ("a pic.example.com/x1 b www.example.org c HTTPS://EXAMPLE.ORG d", "a b c d"),
        ("more...Example.co.uk/deal today", "more... today"),
        (
            "Acme.com, Node.js/React, U.S./China, 3.5/5, awww.so",
            "Acme.com, Node.js/React, U.S./China, 3.5/5, awww.so",
        ),
    ],
)
def test_escapes_links_typography_and_whitespace_are_normalised(text, expected):
    assert normalise(text) == expected


@deterministic_settings
@given(noise_strategy, noise_strategy)
def test_a_word_maps_to_its_original_span_in_any_context(prefix, suffix):
    text = f"{prefix} WORD {suffix}"
    start = normalise(text).index("WORD")
    assert OffsetMap(text).get_original_span(start, start + 4) == (len(prefix) + 1, len(prefix) + 5)


@deterministic_settings
@given(noise_strategy)
def test_original_spans_are_sorted_and_normalise_to_their_characters(text):
    normalised, offsets = normalise(text), OffsetMap(text)
    spans = [offsets.get_original_span(offset, offset + 1) for offset in range(len(normalised))]
    assert spans == sorted(spans)
    assert [normalise(text[start:end]) for start, end in spans] == list(normalised)


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("🎉 Acme buys", "buys", "buys"),
        ("big M&amp;A deal", "M&A", "M&amp;A"),
        ("a cafe\u0301!", "café", "cafe\u0301"),
        ("x.co/a die Straße dort", "Strasse", "Straße"),
    ],
)
def test_the_original_span_covers_the_unnormalised_word(text, word, expected):
    start = normalise(text).index(word)
    assert text[slice(*OffsetMap(text).get_original_span(start, start + len(word)))] == expected


def test_offsets_map_in_a_maximum_length_post_with_dense_substitutions():
    text = "a\u200b" * 50_000
    assert OffsetMap(text).get_original_span(49_999, 50_000) == (99_998, 99_999)
