import numpy as np

from rarebird.models.encoder import encode_unique_texts


def test_repeated_text_is_encoded_once_and_empty_text_gets_zeros():
    encoded_texts = []

    def encode(texts):
        encoded_texts.extend(texts)
        return np.array([[len(text), 1] for text in texts])

    assert encode_unique_texts(encode, ["a", "", "bb", "a"]).tolist() == [[1, 1], [0, 0], [2, 1], [1, 1]]
    assert encoded_texts == ["a", "bb"]
