"""Training and serving, end to end in one process, on synthetic posts."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

from rarebird import archive
from rarebird.detector import Detector
from rarebird.errors import NotFound, NotReady
from rarebird.inference.release import MIN_FINAL_STAGE_SCORE, Scorer
from rarebird.labeling.analysis import build_rule_reports
from rarebird.options import LabelModelKind, Options
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules import templates
from rarebird.rules.rule import Rule
from rarebird.sample import sample_file
from rarebird.training.default_recipe import DefaultRecipe
from rarebird.training.early_exit import MIN_CASCADE_RECALL
from rarebird.training.soft_labels import SoftLabels
from tests import sample
from tests.synthetic_data import BUYS_RULE, RULES, encode_texts, make_posts, make_training_set

TRAIN_POSTS, TEST_POSTS = make_posts(0), make_posts(1, 3000)


def fit_detector(rules=RULES, posts=TRAIN_POSTS, entities=(), encoder=encode_texts, **fit_arguments):
    return Detector(rules, entities, encoder).fit(posts, **fit_arguments)


@cache
def get_default_detector():
    return fit_detector()


def predict_scores(detector, posts=TEST_POSTS, scenario="Deal"):
    results = detector.predict(posts, scores=True)
    score_by_id = {result.id: result.score for result in results if result.scenario == scenario}
    return np.array([score_by_id.get(post.id, 0) for post in posts])


def get_category_mask(category, posts=TEST_POSTS):
    return np.array([post.id.startswith(category) for post in posts])


def predict_alerts(detector, text):
    return {(result.scenario, result.entity) for result in detector.predict([Post("new", text)])}


def test_alerts_meet_precision_and_recall_bounds():
    detector = get_default_detector()
    is_alert = predict_scores(detector) >= detector.gates["Deal"].threshold
    assert get_category_mask("deal")[is_alert].mean() > 0.95
    assert is_alert[get_category_mask("deal")].mean() > 0.3


def test_unanchored_positives_outrank_negatives():
    is_unanchored = get_category_mask("deal") & np.array(["snaps" in post.text for post in TEST_POSTS])
    scores = predict_scores(get_default_detector())
    assert np.median(scores[is_unanchored]) > scores[get_category_mask("chatter")].max()


def test_summary_matches_observed_statistics():
    detector = get_default_detector()
    summary = detector.summaries["Deal"]
    assert 0.5 < summary.base_rate / get_category_mask("deal", TRAIN_POSTS).mean() < 2
    assert summary.cascade_keeps >= MIN_CASCADE_RECALL
    assert summary.curve[-1].threshold == summary.floor
    assert np.all(np.diff([point.threshold for point in summary.curve]) < 0)
    expected = summary.estimate_alerts_per_100k(summary.floor) * len(TEST_POSTS) / 100_000
    assert np.sum(predict_scores(detector) >= summary.floor) == pytest.approx(expected, rel=0.35)
    assert all(summary.rule_weights[r.id] * r.polarity > 0 for r in RULES if r.scenario == "Deal")


def test_cascade_drops_most_posts_and_matches_full_scores_above_min_threshold():
    detector = get_default_detector()
    training_set = make_training_set(TEST_POSTS)
    score_by_id = dict(zip((post.id for post in TEST_POSTS), predict_scores(detector), strict=True))
    full_scores = detector.release.scorers["Deal"].compute_scores(
        training_set.get_votes("Deal"), training_set.inputs
    )
    cascade_scores = np.array([score_by_id[post.id] for post in training_set.sample.candidates.posts])
    is_above_min_threshold = full_scores >= detector.summaries["Deal"].floor
    assert is_above_min_threshold.sum() > 10
    assert np.allclose(cascade_scores[is_above_min_threshold], full_scores[is_above_min_threshold])
    assert np.mean(cascade_scores > 0) < 0.15
    assert np.mean(cascade_scores >= MIN_FINAL_STAGE_SCORE) < 0.04


def test_encoder_runs_on_few_posts_in_serving():
    encoded_texts = []

    def encode_and_record(texts):
        encoded_texts.extend(texts)
        return encode_texts(texts)

    detector = fit_detector(encoder=encode_and_record)
    encoded_texts.clear()
    assert detector.predict(TEST_POSTS)
    assert 0 < len(encoded_texts) < 0.08 * len(TEST_POSTS)


def test_anchored_posts_in_another_sense_score_low_without_an_opposer():
    scores = predict_scores(fit_detector([rule for rule in RULES if rule.type != "Opposer"]))
    assert np.median(scores[get_category_mask("shopping")]) < np.median(scores[get_category_mask("deal")]) / 3


def test_prefilter_passes_posts_matched_only_by_plug_in_anchor(monkeypatch):
    plug_in = templates.from_snorkel(lambda post: 1 if post.author == "wire" else -1)
    monkeypatch.setitem(templates.get_templates(), "From the wire", plug_in)
    posts = [Post(post.id, post.text, "wire" if post.id.startswith("deal") else None) for post in TRAIN_POSTS]
    detector = fit_detector([Rule("Deal", "From the wire", 1)], posts)
    training_set = make_training_set(posts, detector.rules)
    full_scores = detector.release.scorers["Deal"].compute_scores(
        training_set.get_votes("Deal"), training_set.inputs
    )
    is_above_min_threshold = full_scores >= detector.summaries["Deal"].floor
    assert is_above_min_threshold.sum() > 10
    assert np.allclose(
        predict_scores(detector, training_set.sample.candidates.posts)[is_above_min_threshold],
        full_scores[is_above_min_threshold],
    )


def test_balanced_scenario_estimates_base_rate_and_disables_prefilter():
    rng = random.Random(0)
    words_by_sentiment = {
        "good": ["great", "lovely", "smooth", "sturdy"],
        "bad": ["awful", "broken", "noisy", "flimsy"],
    }
    filler_texts = [post.text for post in TRAIN_POSTS if post.id.startswith("chatter")]
    posts = [
        Post(f"{sentiment} {n}", " ".join([*rng.sample(words, 2), rng.choice(filler_texts)]))
        for n in range(600)
        for sentiment, words in words_by_sentiment.items()
    ]
    rules = [Rule("Liked", "Anchor", 1, "great|lovely"), Rule("Liked", "Anchor", -1, "awful")]
    detector = fit_detector(rules, posts)
    assert detector.summaries["Liked"].base_rate == pytest.approx(0.5, abs=0.06)
    assert detector.release.scorers["Liked"].early_exit.keywords is None
    assert (
        np.mean((predict_scores(detector, posts, "Liked") > 0.5) == get_category_mask("good", posts)) > 0.95
    )


def test_sheet_with_low_scores_still_has_alerts_and_audit_pool():
    detector = fit_detector(
        [Rule("Deal", "Anchor", 1, "acquires")], options=Options(base_rates={"Deal": 0.002})
    )
    scores, summary = predict_scores(detector), detector.summaries["Deal"]
    assert scores.max() < 0.6
    assert summary.estimate_alerts_per_100k(detector.gates["Deal"].threshold) > 0.1 * 0.002 * 100_000
    assert summary.floor < detector.gates["Deal"].threshold
    assert get_category_mask("deal")[scores >= summary.floor].mean() > 0.9


def test_precision_target_for_unknown_scenario_raises_not_found():
    with pytest.raises(NotFound, match="no scenario `Deals`"):
        fit_detector(options=Options(precisions={"Deals": 0.9}))


def test_specified_base_rate_shifts_scores():
    detector = fit_detector(options=Options(base_rates={"Deal": 0.003}))
    assert detector.summaries["Deal"].base_rate == 0.003
    assert predict_scores(detector).sum() < predict_scores(get_default_detector()).sum() / 2


def test_reviews_override_rules():
    deals = [post for post in TRAIN_POSTS if post.id.startswith("deal")][:70]
    reviews = [Review(post.id, "Deal", Label.NO if "merges" in post.text else Label.YES) for post in deals]
    detectors = get_default_detector(), fit_detector(reviews=reviews)
    is_merger = np.array(["merges" in post.text for post in TEST_POSTS])
    scores_before, scores_after = map(predict_scores, detectors)
    assert scores_after[is_merger].mean() < scores_before[is_merger].mean() / 2
    assert scores_after[get_category_mask("deal") & ~is_merger].mean() > 0.5
    weight_before, weight_after = (
        detector.summaries["Deal"].rule_weights[RULES[2].id] for detector in detectors
    )
    assert weight_after < weight_before


@pytest.mark.parametrize("label", [Label.YES, Label.NO])
def test_training_succeeds_when_all_reviews_have_same_label(label):
    reviews = [Review(post.id, "Deal", label) for post in TRAIN_POSTS if "buys" in post.text][:20]
    assert np.isfinite(predict_scores(fit_detector(reviews=reviews))).all()


@pytest.mark.parametrize(
    "extra_rules",
    [[BUYS_RULE] * 10, [Rule("Deal", "Anchor", 1, "buy[s]"), Rule("Deal", "Supporter", 1, "(m|b)illion")]],
)
def test_duplicate_or_equivalent_rules_do_not_change_scores(extra_rules):
    detector = fit_detector([*RULES, *extra_rules])
    for scenario in ("Deal", "Launch"):
        assert np.allclose(
            predict_scores(detector, TEST_POSTS, scenario),
            predict_scores(get_default_detector(), TEST_POSTS, scenario),
            atol=0.005,
        )


def test_fingerprint_is_independent_of_rule_order_hash_seed_and_thread_count():
    script = (
        "from tests.synthetic_data import *; from rarebird.detector import Detector;"
        "print(Detector(RULES[::-1], encoder=encode_texts).fit(make_posts(0)).summaries['Deal'].fingerprint)"
    )
    environment = {"PYTHONHASHSEED": "7", "OMP_NUM_THREADS": "4", "OPENBLAS_NUM_THREADS": "4"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment, text=True)
    assert output.strip() == get_default_detector().summaries["Deal"].fingerprint


def test_recipe_steps_are_deterministic_across_threads_and_serialization():
    training_set = make_training_set(TRAIN_POSTS)

    def train_scenario(scenario):
        labels = archive.loads(archive.dumps(DefaultRecipe().fit_labels(training_set, scenario)), SoftLabels)
        scorer, summary = DefaultRecipe().build_scorer(
            training_set, scenario, labels, [DefaultRecipe().train_member(training_set, scenario, labels, 0)]
        )
        loaded_scorer = archive.loads(archive.dumps(scorer), Scorer)
        assert np.array_equal(
            *(
                version.compute_scores(training_set.get_votes(scenario), training_set.inputs)
                for version in (scorer, loaded_scorer)
            )
        )
        return summary

    with ThreadPoolExecutor(4) as executor:
        assert (
            list(executor.map(train_scenario, ["Deal", "Launch"] * 2))
            == list(get_default_detector().summaries.values()) * 2
        )


def test_opposers_alone_never_produce_an_alert():
    words = ["tickets", "lol", "ago", "wish", "denies", "joke"]
    detector = fit_detector([*RULES, *(Rule("Deal", "Opposer", -1, word) for word in words)])
    training_set = make_training_set(
        [Post(str(n), f"{text} number {'x' * n}") for n in range(9) for text in (" ".join(words), "buys")],
        detector.rules,
    )
    is_unanchored = ~training_set.get_votes("Deal").get_fired_mask("anchor", 1)
    label_model = detector.release.scorers["Deal"].label_model
    assert np.all(
        label_model.compute_logits(training_set.get_votes("Deal"))[is_unanchored] < label_model.bias
    )
    assert not predict_alerts(detector, " ".join(words))


@pytest.mark.parametrize("rule_type", ["Anchor", "Supporter"])
def test_random_broad_rule_is_flagged_and_does_not_degrade_ranking(rule_type):
    rng, random_rule = random.Random(5), Rule("Deal", rule_type, 1, "hmm")
    train_posts, test_posts = (
        [Post(post.id, post.text + " hmm" * (rng.random() < 0.9)) for post in posts]
        for posts in (TRAIN_POSTS, TEST_POSTS)
    )
    detector = fit_detector([*RULES, random_rule], train_posts)
    top_indices = np.argsort(-predict_scores(detector, test_posts))[: get_category_mask("deal").sum() // 2]
    assert get_category_mask("deal")[top_indices].mean() > 0.95
    assert detector.summaries["Deal"].base_rate < 0.06
    votes = make_training_set(train_posts, detector.rules).get_votes("Deal")
    reports = build_rule_reports(
        votes, np.zeros(len(votes), dtype=int), detector.summaries["Deal"].rule_weights
    )
    assert [report.rule for report in reports if report.flags] == [random_rule]


def test_untrainable_scenario_is_reported_and_others_train():
    untrainable_rules = [Rule("Recall", "Anchor", 1, "recalls"), Rule("Strike", "Supporter", 1, "union")]
    detector = fit_detector([*RULES, *untrainable_rules])
    assert sorted(detector.gates) == ["Deal", "Launch"]
    assert "No Anchor of `Recall` matches" in detector.refused["Recall"]
    assert "`Strike` has no Anchor" in detector.refused["Strike"]
    with pytest.raises(NotReady, match="`Recall`"):
        fit_detector(untrainable_rules)


def test_empty_post_is_not_passed_to_encoder_function():
    encoded_texts = []

    def encode_and_record(texts):
        encoded_texts.extend(texts)
        return encode_texts(texts)

    fit_detector(posts=[*TRAIN_POSTS[:1500], Post("empty", "")], encoder=encode_and_record)
    assert encoded_texts
    assert "" not in encoded_texts


def test_heavily_duplicated_post_barely_changes_scores():
    duplicates = [Post(f"copy {n}", f"bot buys followers cheap https://example.com/{n}") for n in range(1000)]
    assert (
        np.abs(
            predict_scores(fit_detector(posts=TRAIN_POSTS + duplicates))
            - predict_scores(get_default_detector())
        )[get_category_mask("deal")].mean()
        < 0.03
    )


@pytest.mark.parametrize("post_count", [2, 5, 300])
@pytest.mark.filterwarnings("error")
def test_tiny_corpus_with_one_anchored_post_trains(post_count):
    negative_posts = [post for post in TRAIN_POSTS if post.id.startswith("chatter")][: post_count - 1]
    detector = fit_detector([BUYS_RULE], [Post("deal", "firm buys rival"), *negative_posts], encoder="none")
    scores = predict_scores(detector, [Post("a", "firm buys rival"), Post("b", "rain again")])
    assert 1 >= scores[0] > scores[1] >= 0


@pytest.mark.parametrize("kind", [LabelModelKind.MAJORITY, LabelModelKind.SNORKEL])
def test_default_end_model_trains_on_baseline_label_model(kind):
    detector = fit_detector(options=Options(label_model=kind))
    assert detector.release.scorers["Deal"].label_model.max_weights is None
    assert (
        predict_scores(detector)[get_category_mask("deal")].mean()
        > 10 * predict_scores(detector)[~get_category_mask("deal")].mean()
    )


@cache
def get_sample_detector():
    return Detector(sample_file("rules.xlsx"), sample_file("entities.csv"), "none").fit(
        sample.load_posts("train")
    )


def test_bundled_sample_meets_precision_and_recall_bounds_without_encoder():
    alert_keys = set(map(sample.get_identity, get_sample_detector().predict(sample.load_posts("stream"))))
    post_ids = {post.id for post in sample.load_posts("stream")}
    expected = {item for item in sample.load_gold() if item[0] in post_ids}
    assert len(alert_keys & expected) > 0.8 * len(alert_keys)
    assert len(alert_keys & expected) > 0.5 * len(expected)


def test_one_post_can_alert_for_two_scenarios():
    text = "Plimbrook completes its acquisition of a rival and unveils its first new delivery drone"
    assert {scenario for scenario, _ in predict_alerts(get_sample_detector(), text)} == {
        "M&A",
        "Product Launch",
    }


def test_each_entity_in_post_is_scored_separately():
    detector = get_sample_detector()
    text = "Plimbrook agrees to acquire Fenquillo for $2 billion; Skelvorne shares fall"
    result_by_entity = {
        r.entity.split()[0]: r for r in detector.predict([Post("1", text)], True) if r.scenario == "M&A"
    }
    assert sorted(result_by_entity) == ["Fenquillo", "Plimbrook", "Skelvorne"]
    assert {name for name, result in result_by_entity.items() if result.alert} == {"Fenquillo", "Plimbrook"}


def test_release_serves_after_entities_are_added_or_removed():
    entity_posts = [Post(post.id, f"Acme {post.text}") for post in TRAIN_POSTS]
    text = "Acme group buys rival maker in billion deal"
    entity_detector, post_detector = (
        fit_detector(posts=entity_posts, entities=[Entity("Acme")]),
        fit_detector(posts=entity_posts),
    )
    entity_detector._mention_finder, post_detector._mention_finder = (
        post_detector._mention_finder,
        entity_detector._mention_finder,
    )
    assert predict_alerts(entity_detector, text) == {("Deal", None)}
    assert predict_alerts(post_detector, text) == {("Deal", "Acme")}
