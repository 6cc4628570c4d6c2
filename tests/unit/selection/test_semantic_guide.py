"""The guide with embeddings, descriptions and teacher answers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.corpora import build_corpus
from benchmarks.simulation.rule_writing import RuleWritingSimulator
from rarebird.options import Options
from rarebird.posts.post import Post
from rarebird.rules.rule import ANCHOR, DESCRIPTION, OPPOSER, Rule
from rarebird.schemas.selection import Strategy
from rarebird.selection.encoders import SearchEncoders
from rarebird.selection.index import CorpusIndex
from rarebird.selection.paper import PAPER_STRATEGIES
from rarebird.selection.teacher_answers import align_teacher_answers
from rarebird.training.sampling import draw_sample
from tests.unit.selection.conftest import BUSINESS_WORDS, FILLER_WORDS, encode_synonyms
from tests.unit.selection.test_guide import (
    ACQUIRES_RULE,
    get_categories,
    get_row_ids,
    make_guide,
    select_posts,
)

DESCRIPTION_RULE = Rule("S", DESCRIPTION, 1, "{entity} makes a bid for a rival.")


def make_simulator(templates, **options):
    """Simulate a corpus with `count` posts of each (id prefix, text, count), each with filler words."""
    rng = np.random.default_rng(0)
    posts = [
        Post(f"{prefix}-{index}", f"{text}. {', '.join(rng.choice(FILLER_WORDS, 4))}")
        for prefix, text, count in templates
        for index in range(count)
    ]
    return RuleWritingSimulator(build_corpus(posts), **options)


def get_patterns(suggestions, rule_type=ANCHOR):
    return [suggestion.rule.pattern for suggestion in suggestions if suggestion.rule.type == rule_type]


@pytest.fixture(scope="module")
def synonyms():
    """Positives that share no informative word with each other."""
    templates = [("deal", "acquires", 20), ("missed", "buyout", 12), ("chat", "rain", 3000)]
    return make_simulator(templates, encoders=SearchEncoders(encode_synonyms))


@pytest.fixture(scope="module")
def denials():
    """`acquires` matches denials, and misses `buyout`. Returns the simulator and the teacher's answers."""
    simulator = make_simulator(
        [
            ("deal", "acquires rival stake", 60),
            ("denial", "denies, acquires rival stake", 8),
            ("missed", "buyout", 8),
            ("chat", "rain", 3000),
        ]
    )
    categories = np.strings.partition(get_row_ids(simulator), "-")[0]
    return simulator, np.where(categories == "chat", np.nan, np.isin(categories, ["deal", "missed"]))


def test_embeddings_find_synonyms_of_an_anchor_and_of_an_example(synonyms):
    assert get_categories(select_posts(make_guide(synonyms), Strategy.MISSED, 1)) == ["missed"]
    assert get_patterns(make_guide(synonyms).suggest(3))[0] == "buyout"
    queries = select_posts(make_guide(synonyms, []), examples=["takeover"])
    assert set(get_categories(queries)) == {"deal", "missed"}


@pytest.mark.parametrize("strategy", PAPER_STRATEGIES)
def test_paper_strategies_ignore_embeddings_descriptions_and_answers(synonyms, strategy):
    guide = make_guide(
        synonyms, [ACQUIRES_RULE, DESCRIPTION_RULE], teacher_answers=np.ones(len(synonyms.index))
    )
    expected = select_posts(make_guide(RuleWritingSimulator(synonyms.corpus)), strategy)
    assert select_posts(guide, strategy) == expected


def test_a_description_alone_yields_posts_and_anchors_without_an_encoder(deals):
    guide = make_guide(deals, [DESCRIPTION_RULE, Rule("Other", DESCRIPTION, 1, "My dog is sleepy.")])
    queries = select_posts(guide)
    assert set(get_categories(queries)) <= {"deal", "missed"}
    assert "reads like the description" in queries[0].reason
    assert get_patterns(guide.suggest(3))[0] in BUSINESS_WORDS.split()


def test_a_description_yields_anchors_that_it_does_not_contain(synonyms):
    guide = make_guide(synonyms, [Rule("S", DESCRIPTION, 1, "takeover")])
    assert set(get_patterns(guide.suggest(2))) == {"acquires", "buyout"}


def test_a_negative_description_is_no_seed(deals):
    assert make_guide(deals, [replace(DESCRIPTION_RULE, polarity=-1)]).suggest(3) == []


@pytest.mark.parametrize(
    ("first_word", "second_word", "keyword"),
    [("of", "a", "buyout"), ("de", "una", "compra"), ("из", "за", "покупка")],
)
def test_a_pair_of_frequent_words_is_no_anchor(first_word, second_word, keyword):
    pair = f"{first_word} {second_word}"
    simulator = make_simulator(
        [
            ("deal", f"acquires, stake, {pair}", 30),
            ("both", f"acquires, stake, {keyword}", 10),
            ("missed", f"stake, {keyword}", 6),
            ("coincidence", pair, 4),
            ("first", first_word, 1000),
            ("second", second_word, 1000),
        ]
    )
    patterns = get_patterns(make_guide(simulator).suggest(30))
    assert {keyword, "stake"} & set(patterns)
    assert not {pair, first_word, second_word} & set(patterns)


def test_a_word_of_frequent_characters_is_not_frequent_in_a_script_without_spaces():
    index = make_simulator([("word", "收购", 5), ("first", "收", 100), ("second", "购", 100)]).index
    is_frequent = index.frequent_term_mask[[index.terms.find_column(text) for text in ("收", "购", "收购")]]
    assert is_frequent.tolist() == [True, True, False]


def test_a_teacher_conflict_is_shown_as_a_model_label_with_the_rule_that_resolves_it(denials):
    simulator, answers = denials
    guide = make_guide(simulator, teacher_answers=answers)
    queries = select_posts(guide, Strategy.TEACHER, 100)
    assert set(get_categories(queries)) == {"denial", "missed"}
    for query, category in zip(queries, get_categories(queries), strict=True):
        rule_type, pattern = (OPPOSER, "denies") if category == "denial" else (ANCHOR, "buyout")
        assert "a model label" in query.reason
        assert query.reason.endswith(f"Suggested {rule_type.lower()}: “{pattern}”.")
        rules = [suggestion.rule for suggestion in guide.suggest(5, post=query.id)]
        assert rules[0].pattern == pattern
        assert {rule.type for rule in rules} == {rule_type}
    assert "a model label" in select_posts(guide, n=1)[0].reason

    rules = [ACQUIRES_RULE, Rule("S", OPPOSER, -1, "denies"), Rule("S", ANCHOR, 1, "buyout")]
    assert select_posts(make_guide(simulator, rules, teacher_answers=answers), Strategy.TEACHER) == []


def test_a_review_overrides_the_teacher(denials):
    simulator, answers = denials
    review_labels = np.char.startswith(get_row_ids(simulator), "denial") * 1
    guide = make_guide(simulator, teacher_answers=answers, review_labels=review_labels)
    assert set(get_categories(select_posts(guide, Strategy.TEACHER, 100))) == {"missed"}
    assert "denies" not in get_patterns(guide.suggest(30), OPPOSER)
    assert {query.score for query in select_posts(guide, search="denies")} == {1}


def test_an_undecided_answer_is_no_conflict(denials):
    simulator, answers = denials
    assert select_posts(make_guide(simulator, teacher_answers=answers * 0 + 0.5), Strategy.TEACHER) == []


def test_answers_follow_their_posts_until_the_text_or_the_description_changes(denials):
    simulator, rules = denials[0], [DESCRIPTION_RULE]
    sample = draw_sample(simulator.apply_rules(rules), (), Options())
    sample_answers = np.full(len(sample.candidates), np.nan)
    sample_answers[:20] = ["acquires" in text for text in sample.candidates.get_row_texts()[:20]]
    align_answers = partial(align_teacher_answers, sample, sample_answers)
    asked_ids = get_row_ids(simulator)[~np.isnan(align_answers(simulator.index, rules, "S"))]
    assert len(asked_ids) == 20

    posts = [
        Post(post.id, "a new text") if post.id == asked_ids[0] else post
        for post in reversed(simulator.corpus.candidates.posts)
    ]
    index = CorpusIndex(build_corpus(posts))
    answers = align_answers(index, [*rules, ACQUIRES_RULE], "S")
    asked_rows = np.flatnonzero(~np.isnan(answers))
    assert sorted(asked_rows) == sorted(index.find_post_rows(asked_ids[1:].tolist()))
    assert answers[asked_rows].tolist() == [
        "acquires" in index.candidates.get_text(row) for row in asked_rows
    ]
    assert align_answers(index, [replace(DESCRIPTION_RULE, pattern="It rains.")], "S") is None
