"""Validation of a user-supplied encoder function."""

import numpy as np
import pytest

from rarebird.detector import Detector
from rarebird.errors import InvalidInput
from rarebird.models import encoder_loading
from rarebird.posts.post import Post
from tests.synthetic_data import RULES, encode_texts, make_posts


def encode_non_blank_texts(texts):
    assert texts
    assert all(text.split() for text in texts)
    return encode_texts(texts)


def test_link_only_posts_are_not_passed_to_encoder_function():
    link_posts = [Post(f"link {count}", " ".join(["https://example.com/a"] * count)) for count in range(1, 6)]
    assert Detector(RULES, encoder=encode_non_blank_texts).fit([*make_posts(0, 2000), *link_posts]).gates


def test_batch_of_blank_texts_gets_zero_vectors():
    assert np.array_equal(
        encoder_loading.load_encode_function(encode_non_blank_texts)([" ", ""]), np.zeros((2, 32))
    )


def test_non_finite_vector_raises_invalid_input_with_its_text():
    encode_with_nan = encoder_loading.load_encode_function(
        lambda texts: np.array([[np.nan if text == "???" else 1.0] for text in texts])
    )
    with pytest.raises(InvalidInput, match=r"`encoder` function returned NaN .* '\?\?\?'"):
        encode_with_nan(["fine", "???"])
