"""The public `Detector` API. `training/test_recipes.py` covers model quality."""

import io
from functools import cache

import numpy as np
import pytest

from rarebird import archive
from rarebird.detector import Detector
from rarebird.errors import InvalidInput, NotFound, NotReady
from rarebird.models import encoder_loading
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from tests.synthetic_data import BUYS_RULE, RULES, encode_texts, make_posts

TRAIN_POSTS, TEST_POSTS = (
    [Post(post.id, f"Acme {post.text}") for post in make_posts(seed, 2000)] for seed in range(2)
)


@cache
def get_entity_detector():
    """With entities, scoring always uses the encoder."""
    return Detector(RULES, [Entity("Acme", tickers=("ACM",))], encode_texts).fit(TRAIN_POSTS)


@pytest.fixture
def detector_path(tmp_path):
    get_entity_detector().save(tmp_path / "detector")
    return tmp_path / "detector"


def test_loaded_detector_gives_same_results(detector_path):
    loaded, original = Detector.load(detector_path, encode_texts), get_entity_detector()
    assert loaded.predict(TEST_POSTS, scores=True) == original.predict(TEST_POSTS, scores=True)
    assert {alert.entity for alert in loaded.predict(TEST_POSTS)} == {"Acme"}
    assert (loaded.summaries, loaded.gates) == (original.summaries, original.gates)


def test_load_skips_encoder_that_scoring_does_not_use(tmp_path):
    original = Detector(RULES, encoder="none").fit(TRAIN_POSTS)
    original.save(tmp_path / "detector")
    # Loading this directory as an encoder would fail.
    assert (
        Detector.load(tmp_path / "detector", str(tmp_path)).predict(TEST_POSTS)
        == original.predict(TEST_POSTS)
        != []
    )


@pytest.mark.parametrize("encoder", [None, lambda texts: np.roll(encode_texts(texts), 1, axis=1)])
def test_load_rejects_different_encoder(detector_path, encoder):
    with pytest.raises(InvalidInput, match="another encoder"):
        Detector.load(detector_path, encoder)


@pytest.mark.parametrize(
    "content", [b"id,text", archive.pack({}), archive.dumps([1])], ids=["csv", "empty", "other"]
)
def test_load_rejects_file_that_is_not_a_detector(content):
    with pytest.raises(InvalidInput, match="not a detector"):
        Detector.load(io.BytesIO(content))


def test_export_labels_after_load_raises_not_ready(detector_path):
    with pytest.raises(NotReady, match="no training posts"):
        Detector.load(detector_path, encode_texts).export_labels()


@pytest.mark.parametrize(
    "call_method",
    [lambda detector: detector.predict([]), Detector.export_labels, lambda detector: detector.save("unused")],
)
def test_unfitted_detector_raises_not_ready(call_method):
    with pytest.raises(NotReady, match="Call `fit"):
        call_method(Detector(RULES))


def test_evaluate_ignores_gold_labels_for_other_posts():
    gold = [Review(post.id, "Deal", Label.YES) for post in TEST_POSTS if post.id.startswith("deal")]
    [evaluation] = get_entity_detector().evaluate(
        iter(TEST_POSTS), [*gold, Review("other post", "Deal", Label.YES)]
    )
    alerts = [alert for alert in get_entity_detector().predict(TEST_POSTS) if alert.scenario == "Deal"]
    assert (evaluation.positives, evaluation.figures.alerts) == (len(gold), len(alerts))
    assert evaluation.figures.average_precision > 0.9


def test_evaluate_resolves_gold_entity_by_ticker():
    alert = get_entity_detector().predict(TEST_POSTS)[0]
    [evaluation] = get_entity_detector().evaluate(
        TEST_POSTS, [Review(alert.id, alert.scenario, Label.YES, "$ACM")]
    )
    assert evaluation.figures.recall == 1


def test_guide_selects_uncovered_positives_without_fit():
    [query] = Detector(RULES).guide(TRAIN_POSTS, "Deal").next()
    assert "snaps" in query.text


def test_guide_starts_from_a_description_and_shows_the_teachers_answers_after_fit():
    description = Rule("Deal", "Description", 1, "A firm acquires a rival.")
    detector = Detector([description], (), "none", lambda texts, _: ["rival" in text for text in texts], 50)
    assert "the description" in detector.guide(TRAIN_POSTS, "Deal").next()[0].reason
    assert "a model label" in detector.fit(TRAIN_POSTS).guide(TRAIN_POSTS, "Deal").next()[0].reason


def test_guide_suggests_rule_for_scenario_without_rules():
    [suggestion] = Detector(RULES[-1:]).guide(TRAIN_POSTS, "Deal").suggest(1, search="buys")
    assert suggestion.rule == BUYS_RULE


def test_guide_accepts_empty_sheet_and_case_insensitive_scenario():
    assert Detector().guide(TRAIN_POSTS, "Deal").suggest(1, search="buys")[0].rule == BUYS_RULE
    assert "snaps" in Detector(RULES).guide(TRAIN_POSTS, "DEAL").next()[0].text


def test_fit_resolves_review_names_and_adds_missing_reviewed_post():
    detector = Detector(RULES, [Entity("Acme", tickers=("ACM",))], "none")
    post = Post("new", "Acme eats Bolt")
    expected = detector.fit([*TRAIN_POSTS, post], [Review("new", "Deal", Label.YES, "Acme")]).export_labels()
    review = Review("new", "deal", Label.YES, "$acm", text=post.text)
    assert detector.fit(TRAIN_POSTS, [review]).export_labels() == expected


@pytest.mark.parametrize(
    ("scenario", "entity", "unknown_name"), [("Dael", None, "Dael"), ("Deal", "Akme", "Akme")]
)
def test_fit_rejects_review_with_unknown_scenario_or_entity(scenario, entity, unknown_name):
    with pytest.raises(NotFound, match=unknown_name):
        Detector(RULES, [Entity("Acme")]).fit(
            TRAIN_POSTS, [Review(TRAIN_POSTS[0].id, scenario, Label.YES, entity)]
        )


def test_refit_embeds_only_new_texts_and_gives_same_summaries(monkeypatch):
    encoded_texts = []
    monkeypatch.setattr(encoder_loading, "_embedding_cache", {})
    monkeypatch.setattr(
        encoder_loading,
        "_load_named_encoder",
        lambda _: lambda texts: encoded_texts.extend(texts) or encode_texts(texts),
    )
    detector = Detector(RULES, [Entity("Acme")], "fake-encoder")
    detector.fit(TRAIN_POSTS[:1500])
    encoded_texts.clear()
    assert detector.fit(TRAIN_POSTS).summaries == get_entity_detector().summaries
    assert set() < set(encoded_texts) <= {post.text for post in TRAIN_POSTS[1500:]}
