"""Pretrained encoders and the default teacher, which are downloaded on first use."""

import json

import numpy as np
import pytest

from rarebird.detector import Detector
from rarebird.errors import InvalidInput, Unavailable
from rarebird.models.encoder import fetch_encoder, load_packed_encoder
from rarebird.models.hub import read_model_file
from rarebird.models.teachers import LocalTeacher
from rarebird.options import DEFAULT_TEACHER, TRANSFORMER_ENCODER
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from tests.synthetic_data import make_posts


@pytest.fixture
def load_configured_encoder(tmp_path):
    """Return a function that loads the default transformer with the given configuration files."""
    (tmp_path / "model.onnx").write_bytes(read_model_file(TRANSFORMER_ENCODER, "onnx/model_quantized.onnx"))
    (tmp_path / "tokenizer.json").write_bytes(read_model_file(TRANSFORMER_ENCODER, "tokenizer.json"))
    (tmp_path / "1_Pooling").mkdir()

    def load(files):
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        return load_packed_encoder(fetch_encoder(str(tmp_path)))

    return load


def test_an_encoder_follows_its_pooling_prefix_and_length(load_configured_encoder):
    text = "a firm buys a rival"
    plain, prefixed, truncated = load_configured_encoder({})([text, f"query: {text}", "a firm"])
    files = {"sentence_bert_config.json": {"max_seq_length": 4}}
    assert np.array_equal(load_configured_encoder(files)([text])[0], truncated)
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    files = {"sentence_bert_config.json": {}, "config_sentence_transformers.json": prompts}
    assert np.array_equal(load_configured_encoder(files)([text])[0], prefixed)
    files = {
        "config_sentence_transformers.json": {},
        "1_Pooling/config.json": {"pooling_mode_cls_token": True},
    }
    assert load_configured_encoder(files)([text])[0] @ plain < 0.9


def test_an_unsupported_pooling_mode_is_rejected(load_configured_encoder):
    with pytest.raises(InvalidInput, match="unsupported configuration"):
        load_configured_encoder({"1_Pooling/config.json": {"pooling_mode": "weightedmean"}})


def test_a_multilingual_static_encoder_finds_german_posts_from_an_english_description():
    layoffs = ["Der Konzern entlässt tausende Mitarbeiter", "Die Firma streicht viele Arbeitsplätze"]
    others = ["Heute regnet es den ganzen Tag", "Die Firma eröffnet ein Café", "Wir kochen abends Nudeln"]
    posts = [
        Post(
            post.id,
            f"{(layoffs if index < 30 else others)[index % (2 if index < 30 else 3)]} {post.text[-4:]}",
        )
        for index, post in enumerate(make_posts(0, 400))
    ]
    rules = [Rule("Layoffs", "Description", 1, "A company lays off employees.")]
    detector = Detector(rules, encoder="minishlab/potion-multilingual-128M", teacher="none").fit(posts)
    test_posts = [Post("layoff", "Das Unternehmen kündigt hunderten Angestellten"), Post("other", others[1])]
    assert max(detector.predict(test_posts, scores=True), key=lambda result: result.score).id == "layoff"


@pytest.mark.parametrize("name", [DEFAULT_TEACHER, "google/flan-t5-small"])
def test_a_local_teacher_scores_a_described_post_higher(name):
    texts = ["Zorvex agrees to acquire Acme for $2 billion", "It rained all day at the Zorvex picnic"]
    described, unrelated = LocalTeacher(name)(texts, ["Zorvex is acquiring another company."] * 2)
    assert 1 >= described > unrelated >= 0


def test_a_directory_without_a_teacher_names_the_setting(tmp_path):
    with pytest.raises(Unavailable, match="RAREBIRD_TEACHER"):
        LocalTeacher(str(tmp_path))(["a"], ["b"])
