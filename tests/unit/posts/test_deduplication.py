import numpy as np
import pytest

from rarebird.posts.deduplication import HOLDOUT_PERCENT, compute_dedup_key, compute_text_key, is_holdout
from rarebird.posts.normalise import normalise

ORIGINAL = "Acme buys Globex for $5 billion"


def compute_key(text):
    return compute_dedup_key(normalise(text))


@pytest.mark.parametrize(
    "duplicate",
    [
        f"RT @ann: {ORIGINAL}",
        f"RT @bob: RT @ann: {ORIGINAL}",
        f"{ORIGINAL} https://t.co/abc",
        f"@ann {ORIGINAL} #deals $ACME",
        "ACME buys Globex, for $5 billion!",
    ],
)
def test_the_dedup_key_ignores_retweets_links_tags_case_and_punctuation(duplicate):
    assert compute_key(duplicate) == compute_key(ORIGINAL)


@pytest.mark.parametrize("other", ["Acme buys Globex for $6 billion", "Globex buys Acme for $5 billion"])
def test_different_words_or_word_order_change_the_dedup_key(other):
    assert compute_key(other) != compute_key(ORIGINAL)


def test_the_dedup_key_of_a_short_post_includes_tags_or_emojis():
    assert len({compute_key(text) for text in ["$ACME up", "$GLBX up", "🎉", "😢"]}) == 4


def test_the_holdout_fraction_matches_holdout_percent_and_keys_fit_int64():
    keys = np.array([compute_text_key(str(number)) for number in range(20_000)], dtype=np.int64)
    assert keys.min() >= 0
    assert is_holdout(keys).mean() == pytest.approx(HOLDOUT_PERCENT / 100, abs=0.01)
