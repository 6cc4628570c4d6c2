"""Anchors that match no training candidate keep the label model's prior."""

from functools import cache

import msgspec
import numpy as np
import pytest

from rarebird import archive
from rarebird.detector import Detector
from rarebird.inference.release import MIN_FINAL_STAGE_SCORE, Scorer
from rarebird.labeling.corpus import Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.rules import templates
from rarebird.rules.rule import Rule
from tests.synthetic_data import RULES, encode_texts, make_posts, make_training_set

TRAIN_POSTS, TEST_POSTS = make_posts(0, 3000), make_posts(1, 1000)
SHEET = [
    *RULES,
    Rule("Deal", "Anchor", 1, "rachète"),
    Rule("Deal", "Anchor", -1, "dément"),
    Rule("Deal", "Exception", -1, "se rachète"),
]
SINGLE_MATCH_TEXT = "Acme rachète un concurrent lyonnais"


@cache
def fit_detector(has_entities=False, has_encoder=False):
    posts = [Post(post.id, f"Acme {post.text}") for post in TRAIN_POSTS]
    entities = [Entity("Acme"), Entity("Bolt")] if has_entities else []
    return Detector(SHEET, entities, encode_texts if has_encoder else "none").fit(posts)


def predict_deal(detector, text, entity="Acme"):
    results = detector.predict([Post("new", text)], scores=True)
    return next((r for r in results if r.scenario == "Deal" and r.entity in (None, entity)), None)


def copy_without_priors(detector):
    scorers = {
        name: msgspec.structs.replace(scorer, unseen_anchor_columns=[])
        for name, scorer in detector.release.scorers.items()
    }
    copy = Detector(detector.rules, detector.entities, encode_texts)
    copy.gates = detector.gates
    copy._set_release(msgspec.structs.replace(detector.release, scorers=scorers))
    return copy


@pytest.mark.parametrize("has_entities", [False, True])
@pytest.mark.parametrize("has_encoder", [False, True])
def test_single_match_scores_the_prior_reported_in_summary(has_entities, has_encoder):
    detector = fit_detector(has_entities, has_encoder)
    if has_entities:
        assert detector.release.scorers["Deal"].end_model.uses_embeddings == has_encoder
    result = predict_deal(detector, SINGLE_MATCH_TEXT)
    assert result.score > 0.15
    assert result.score == pytest.approx(result.why.label_model, abs=2 * MIN_FINAL_STAGE_SCORE)
    assert detector.summaries["Deal"].unseen_anchor_scores == {"rachète": pytest.approx(result.score)}
    assert predict_deal(copy_without_priors(detector), SINGLE_MATCH_TEXT).score < result.score / 2


def test_modifiers_and_exceptions_still_apply():
    detector = fit_detector()
    single_match_score = predict_deal(detector, SINGLE_MATCH_TEXT).score
    assert predict_deal(detector, f"{SINGLE_MATCH_TEXT} pour un million").score > single_match_score
    assert predict_deal(detector, f"{SINGLE_MATCH_TEXT} et ses tickets").score < single_match_score / 5
    cancelled_result = predict_deal(detector, "Acme se rachète une conduite")
    assert cancelled_result is None or cancelled_result.score < single_match_score / 20


def test_negative_anchor_caps_score():
    detector, text = fit_detector(), "firm acquires rival maker stake, dément Acme"
    result = predict_deal(detector, text)
    assert result.score == pytest.approx(result.why.label_model, abs=2 * MIN_FINAL_STAGE_SCORE)
    assert result.score < predict_deal(copy_without_priors(detector), text).score


def test_match_about_another_entity_sets_no_bound():
    detector, text = fit_detector(has_entities=True), f"{SINGLE_MATCH_TEXT}. Bolt ferme une usine."
    assert predict_deal(detector, text).score > 0.15
    assert predict_deal(detector, text, "Bolt") == predict_deal(copy_without_priors(detector), text, "Bolt")


def test_other_posts_are_unaffected_and_scores_are_independent_of_batch():
    detector = fit_detector()
    results = detector.predict(
        [*TEST_POSTS[:500], Post("new", SINGLE_MATCH_TEXT), *TEST_POSTS[500:]], scores=True
    )
    assert [r for r in results if r.id != "new"] == copy_without_priors(detector).predict(
        TEST_POSTS, scores=True
    )
    assert predict_deal(detector, SINGLE_MATCH_TEXT) in results


def test_anchor_with_only_holdout_matches_is_unseen():
    matching_posts = [
        Post(f"extra {post.id}", f"{SINGLE_MATCH_TEXT} {post.text.split()[-1]}") for post in TEST_POSTS[:60]
    ]
    holdout_posts = [post for post in matching_posts if not len(Corpus([Shard.from_posts([post])]))]
    assert holdout_posts
    detector = Detector(SHEET, encoder="none").fit([*TRAIN_POSTS, *holdout_posts])
    assert list(detector.summaries["Deal"].unseen_anchor_scores) == ["rachète"]
    assert predict_deal(detector, holdout_posts[0].text).score > 0.15
    assert (
        not Detector(SHEET, encoder="none")
        .fit([*TRAIN_POSTS, *matching_posts])
        .summaries["Deal"]
        .unseen_anchor_scores
    )


def test_deserialized_scorer_matches_cascade_scores():
    detector = fit_detector(has_encoder=True)
    scorer = archive.loads(archive.dumps(detector.release.scorers["Deal"]), Scorer)
    posts = [Post(post.id, f"{post.text} rachète") for post in TEST_POSTS[:100]]
    training_set = make_training_set([*posts, *TRAIN_POSTS[:500]], SHEET)
    cascade_scores = {r.id: r.score for r in detector.predict(posts, scores=True) if r.scenario == "Deal"}
    rows = [row for row, post in enumerate(training_set.sample.candidates.posts) if "rachète" in post.text]
    expected = [cascade_scores[training_set.sample.candidates.posts[row].id] for row in rows]
    assert np.allclose(
        scorer.compute_scores(training_set.get_votes("Deal"), training_set.inputs)[rows], expected
    )


def test_scorer_without_unseen_anchors_omits_field_when_serialized():
    serialized = archive.unpack(archive.dumps(fit_detector().release.scorers["Launch"]))["value.json"]
    assert set(msgspec.json.decode(serialized)) == {"labels", "end", "ensemble", "shortcuts"}


def test_warnings_name_anchor_and_compare_its_score_with_threshold():
    summaries = fit_detector().summaries
    score = summaries["Deal"].unseen_anchor_scores["rachète"]
    (alerting_warning,) = summaries["Deal"].format_unseen_anchor_warnings(score)
    (non_alerting_warning,) = summaries["Deal"].format_unseen_anchor_warnings(score + 0.01)
    assert "`rachète`" in alerting_warning
    assert "and alerts" in alerting_warning
    assert "and does not alert" in non_alerting_warning
    assert summaries["Launch"].format_unseen_anchor_warnings(0.5) == []


def test_plug_in_anchor_dropped_by_prefilter_is_reported_with_zero_score(monkeypatch):
    plug_in = templates.from_snorkel(lambda post: 1 if post.author == "wire" else -1)
    monkeypatch.setitem(templates.get_templates(), "From the wire", plug_in)
    detector = Detector([*RULES, Rule("Deal", "From the wire", 1)], encoder=encode_texts)
    assert detector.fit(TRAIN_POSTS).summaries["Deal"].unseen_anchor_scores == {"From the wire": 0}
