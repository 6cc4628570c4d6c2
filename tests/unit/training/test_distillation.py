"""The student of an encoder pair, and the band that its transformer rescores."""

from functools import cache

import numpy as np
import pytest
from tokenizers import Tokenizer

from rarebird.detector import Detector
from rarebird.errors import InvalidInput
from rarebird.models.encoder import TransformerEncoder
from rarebird.models.encoder_loading import load_encode_function
from rarebird.models.hub import read_model_file
from rarebird.options import DISTILLED_ENCODER, STATIC_ENCODER, TRANSFORMER_ENCODER
from rarebird.rules.rule import Rule
from tests.synthetic_data import RULES, make_posts

TRAIN_POSTS, TEST_POSTS = make_posts(0, 1200), make_posts(1, 1200)


@cache
def fit_detector(answer_count):
    """Train with a teacher that is unsure of every deal, so that some posts score inside the band."""
    deal_texts = {post.text for post in TRAIN_POSTS if post.id.startswith("deal")}

    def label_texts(texts, _):
        return [0.7 * (text in deal_texts) for text in texts]

    rules = [*RULES, Rule("Deal", "Description", 1, "A company buys another company.")]
    return Detector(rules, (), DISTILLED_ENCODER, label_texts, answer_count).fit(TRAIN_POSTS)


@pytest.fixture
def transformer_texts(monkeypatch):
    """The texts that reach the transformer."""
    texts, encode = [], TransformerEncoder.__call__
    monkeypatch.setattr(
        TransformerEncoder, "__call__", lambda self, batch: texts.extend(batch) or encode(self, batch)
    )
    return texts


def predict_scores(detector, posts):
    return {result.id: result.score for result in detector.predict(posts, True) if result.scenario == "Deal"}


def test_with_few_answers_the_student_serves_without_the_transformer(transformer_texts):
    detector = fit_detector(20)
    transformer_texts.clear()
    scores = predict_scores(detector, TEST_POSTS)
    assert not transformer_texts
    assert all(id.startswith("deal") for id in sorted(scores, key=scores.get)[-5:])


def test_with_many_answers_the_transformer_rescores_a_band_whatever_the_batch(transformer_texts, tmp_path):
    detector = fit_detector(300)
    transformer_texts.clear()
    scores = predict_scores(detector, TEST_POSTS)
    assert 0 < len(transformer_texts) < 0.1 * len(TEST_POSTS)
    detector.save(tmp_path / "detector")
    with pytest.raises(InvalidInput, match="another encoder"):
        Detector.load(tmp_path / "detector", STATIC_ENCODER)
    loaded = Detector.load(tmp_path / "detector")
    for post in [post for post in TEST_POSTS if post.text in transformer_texts][:5]:
        assert predict_scores(loaded, [post]) == {post.id: scores[post.id]}


def test_a_pair_must_start_with_a_static_encoder():
    with pytest.raises(InvalidInput, match="the first must be a Model2Vec model"):
        load_encode_function(f"{TRANSFORMER_ENCODER}+{STATIC_ENCODER}")


def test_the_word_cache_gives_the_ids_of_the_tokenizer():
    texts = ["", "  Café's #NewMenu,  $5!\tnow\n", "東京で買収 \x00\u0301a [UNK] b", "word " * 600, "x" * 200]
    tokenizer = Tokenizer.from_str(read_model_file(STATIC_ENCODER, "tokenizer.json").decode())
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    id_strings = load_encode_function(STATIC_ENCODER)._tokenize_texts(texts)
    assert [np.frombuffer(ids, np.int32).tolist() for ids in id_strings] == [
        tokenizer.encode(text, add_special_tokens=False).ids for text in texts
    ]
