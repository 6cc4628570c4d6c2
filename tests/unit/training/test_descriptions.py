"""Training from descriptions, with teachers that are plain functions."""

import io

import polars as pl
import pytest

from rarebird.detector import Detector
from rarebird.errors import InvalidInput, NotReady
from rarebird.options import Options, Recipe
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from tests.synthetic_data import BUYS_RULE, make_posts

TRAIN_POSTS, TEST_POSTS = make_posts(0, 4000), make_posts(1, 3000)
DESCRIPTION = Rule("Deal", "Description", 1, "A firm buys a rival.")
DEAL_WORDS = {"firm", "group", "rival", "maker", "deal", "stake", "billion", "million"}


class RecordingTeacher:
    def __init__(self, answer=lambda text, _: not DEAL_WORDS.isdisjoint(text.split())):
        self.answer, self.questions = answer, []

    def __call__(self, texts, descriptions):
        self.questions += (questions := list(zip(texts, descriptions, strict=True)))
        return [self.answer(*question) for question in questions]


def fit_detector(rules, teacher, posts=TRAIN_POSTS, entities=(), **arguments):
    return Detector(rules, entities, "none", teacher, teacher_budget=100).fit(posts, **arguments)


def assert_alerts_are_deals(detector):
    alert_ids = {alert.id for alert in detector.predict(TEST_POSTS)}
    deal_ids = {post.id for post in TEST_POSTS if post.id.startswith("deal")}
    assert len(alert_ids & deal_ids) >= 0.8 * max(len(alert_ids), len(deal_ids))


def test_a_description_alone_trains_within_the_budget_and_prediction_asks_nothing(tmp_path):
    teacher = RecordingTeacher()
    fit_detector([DESCRIPTION], teacher).save(tmp_path / "detector")
    assert_alerts_are_deals(Detector.load(tmp_path / "detector"))
    assert len(teacher.questions) == len(set(teacher.questions)) == 100


def test_the_teacher_corrects_an_ambiguous_anchor():
    assert_alerts_are_deals(fit_detector([BUYS_RULE, DESCRIPTION], RecordingTeacher()))


def test_a_second_fit_asks_nothing_again():
    detector = fit_detector([DESCRIPTION], teacher := RecordingTeacher())
    results = detector.predict(TEST_POSTS)
    assert detector.fit(TRAIN_POSTS).predict(TEST_POSTS) == results
    assert len(teacher.questions) == 100


def test_a_sheet_without_a_description_asks_nothing():
    fit_detector([BUYS_RULE], teacher := RecordingTeacher())
    assert teacher.questions == []


def test_without_a_teacher_a_description_ranks_by_similarity():
    results = fit_detector([DESCRIPTION], "none").predict(TEST_POSTS, scores=True)
    assert all(
        result.id.startswith("deal") for result in sorted(results, key=lambda result: -result.score)[:10]
    )


def test_a_negative_description_vetoes_a_positive_one():
    teacher = RecordingTeacher(
        lambda text, description: ("buys" if "buys" in description else "tickets") in text
    )
    detector = fit_detector([DESCRIPTION, Rule("Deal", "Description", -1, "It is about a concert.")], teacher)
    alerts = detector.predict(TEST_POSTS)
    assert alerts
    assert not any("tickets" in alert.text for alert in alerts)
    assert len(teacher.questions) <= 100


def test_a_review_overrides_the_teacher_and_answers_are_exported_apart():
    post = next(post for post in TRAIN_POSTS if {"buys", "firm", "rival"} <= set(post.text.split()))
    teacher = RecordingTeacher()
    detector = fit_detector([DESCRIPTION], teacher, reviews=[Review(post.id, "Deal", Label.NO)])
    labels = pl.read_parquet(io.BytesIO(detector.export_labels()))
    assert labels.filter(id=post.id).select("probability", "teacher_probability").rows() == [(0, None)]
    assert labels["teacher_probability"].count() == len(teacher.questions)


def test_the_teacher_is_asked_about_the_entity_of_each_candidate():
    posts = [
        Post(post.id, f"{first} {post.text}. {second} sees rain")
        for index, post in enumerate(TRAIN_POSTS[:2500])
        for first, second in [("Acme", "Zorvex")[:: 1 if index % 2 else -1]]
    ]
    teacher = RecordingTeacher(
        lambda text, description: text.split()[0] in description and not DEAL_WORDS.isdisjoint(text.split())
    )
    rule = Rule("Deal", "Description", 1, "{entity} buys a rival firm.")
    detector = fit_detector([rule], teacher, posts, [Entity("Acme"), Entity("Zorvex")])
    assert {description for _, description in teacher.questions} == {
        "Acme buys a rival firm.",
        "Zorvex buys a rival firm.",
    }
    alerts = detector.predict([Post("1", "Zorvex firm buys rival maker stake. Acme sees rain")])
    assert [alert.entity for alert in alerts] == ["Zorvex"]


@pytest.mark.parametrize("answer", [2, float("nan"), "yes", None])
def test_an_answer_that_is_no_probability_is_rejected(answer):
    with pytest.raises(InvalidInput, match="one probability from 0 to 1"):
        fit_detector([DESCRIPTION], RecordingTeacher(lambda *_: answer))


def test_a_teacher_that_always_says_no_gives_no_alerts():
    assert fit_detector([DESCRIPTION], RecordingTeacher(lambda *_: 0)).predict(TEST_POSTS) == []


def test_a_corpus_smaller_than_the_budget_trains():
    assert fit_detector([DESCRIPTION], RecordingTeacher(), TRAIN_POSTS[:3]).gates


def test_the_paper_recipe_requires_an_anchor():
    with pytest.raises(NotReady, match="no Anchor"):
        fit_detector([DESCRIPTION], RecordingTeacher(), options=Options(Recipe.PAPER))
