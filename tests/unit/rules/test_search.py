import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.normalise import normalise
from rarebird.rules.matcher import Matcher
from rarebird.rules.search import TextSearch

PATTERNS = ["ab", "^a", "b$", r"a\sb", "a[^x]+b", "$a", "é|收", r"\Aa", r"b\z", "-", "(?s)a.b", "(?i-m)^a"]


@pytest.mark.parametrize("pattern", PATTERNS)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab -$é收\n", max_size=6).map(normalise), max_size=6))
def test_buffer_search_agrees_with_per_text_matching(pattern, texts):
    np.testing.assert_array_equal(TextSearch(texts).find_spans(pattern), Matcher([pattern]).find_spans(texts))
