import json

import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.rules.legacy import LegacyEngine, read_legacy_rules, relax_rules
from rarebird.rules.rule import Rule

FIGURE_3 = {
    "group-threshold": 1.0,
    "scenario": "Partnership",
    "rules": [
        {
            "anchor": {"pattern": "partner(s|ing)?", "score": 0.8},
            "threshold": 0.9,
            "supporters": [
                {"pattern": "excited|delighted", "max_distance": 4, "direction": "before", "factor": 1.25}
            ],
            "opposers": [
                {"pattern": "(months|years) ago", "max_distance": -1, "direction": "both", "factor": 2.0}
            ],
        }
    ],
}


def read_groups(value):
    return read_legacy_rules(json.dumps(value).encode())


def override_rule(**fields):
    return FIGURE_3 | {"rules": [FIGURE_3["rules"][0] | fields]}


def build_rule(pattern, score, threshold=0):
    return {"anchor": {"pattern": pattern, "score": score}, "threshold": threshold}


def predict_texts(groups, *texts, find_mentions=None):
    posts = [Post(str(index), text) for index, text in enumerate(texts)]
    return LegacyEngine(read_groups(groups)).predict(Candidates.from_posts(posts, find_mentions))


def test_figure_3_relaxes_to_figure_5():
    assert relax_rules(read_groups([FIGURE_3, FIGURE_3])) == [
        Rule("Partnership", "Anchor", 1, "partner(s|ing)?"),
        Rule("Partnership", "Supporter", 1, "excited|delighted"),
        Rule("Partnership", "Opposer", -1, "(months|years) ago"),
    ]


@pytest.mark.parametrize(
    ("text", "expected_total"),
    [
        ("We are partnering", 0.8),
        ("Excited to say we're partnering", 1.0),
        ("Excited to say we are partnering", 0.8),
        ("Partnering, and excited", 0.8),
        ("Excited and delighted partners", 1.0),
        ("Years ago, long before all of this, we were excited to be partnering", 0.5),
        ("Partners in name at first, and now excited partners", 1.0),
    ],
)
def test_a_supporter_multiplies_and_an_opposer_divides_within_max_distance(text, expected_total):
    (prediction,) = predict_texts(override_rule(threshold=0), "so excited, years ago", text)
    assert (prediction.id, prediction.alert) == ("1", expected_total >= 1)
    assert prediction.score == pytest.approx(expected_total / (expected_total + 1))


def test_a_supporter_can_be_required_to_follow_the_anchor():
    group = override_rule(
        supporters=[{"pattern": "with", "factor": 2, "max_distance": 1, "direction": "after"}]
    )
    assert [
        prediction.id
        for prediction in predict_texts(group, "partners with us", "with partners", "partners up with us")
    ] == ["0"]


def test_only_rules_that_reach_their_threshold_are_summed():
    rules = [build_rule("a", 0.7), build_rule("b", 0.1), build_rule("c", 0.5, threshold=0.6)]
    group = {"scenario": "S", "group-threshold": 0.8, "rules": rules}
    assert [(prediction.id, prediction.alert) for prediction in predict_texts(group, "a b", "a c", "c")] == [
        ("0", True),
        ("1", False),
    ]


def test_any_group_of_a_scenario_alerts_but_groups_are_not_summed():
    groups = [
        {"scenario": "Deal", "group-threshold": 1, "rules": [build_rule("a", 0.6)]},
        {"scenario": "deal ", "group-threshold": 1, "rules": [build_rule("b", 0.6), build_rule("c", 1)]},
    ]
    assert [(prediction.scenario, prediction.alert) for prediction in predict_texts(groups, "a b", "c")] == [
        ("Deal", False),
        ("Deal", True),
    ]


def test_a_backspace_character_is_parsed_as_a_word_boundary():
    group = override_rule(anchor={"pattern": "\bdeal\b", "score": 1})
    assert [prediction.id for prediction in predict_texts(group, "ideal", "a deal")] == ["1"]


def test_each_mentioned_entity_gets_a_prediction():
    find_mentions = MentionFinder([Entity("Acme", handles=("acme",)), Entity("Bolt", handles=("bolt",))])
    predictions = predict_texts(
        FIGURE_3, "excited partners", "@acme: excited to partner with @bolt", find_mentions=find_mentions
    )
    assert [(prediction.id, prediction.entity) for prediction in predictions] == [
        ("1", "Acme"),
        ("1", "Bolt"),
    ]


@pytest.mark.parametrize("texts", [(), ("nothing here",)])
def test_no_anchor_gives_no_prediction(texts):
    assert predict_texts(FIGURE_3, *texts) == []


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [
        ([], "no legacy rules"),
        (3, "Expected"),
        ({"scenario": "S", "rules": [build_rule("a", 1)]}, "missing required field `group-threshold`"),
        (override_rule(supporter=[]), "unknown field `supporter`"),
        (override_rule(opposers=[{"pattern": "a", "factor": 0}]), r"rules\[0\].opposers\[0\].factor"),
        (override_rule(opposers=[{"pattern": "a", "factor": 2, "direction": "left"}]), "'left'"),
        (override_rule(opposers=[{"pattern": "ago(", "factor": 2}]), "group 1, rule 1, opposer 1: `ago"),
    ],
)
def test_an_invalid_file_is_rejected_with_the_location_and_cause(value, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        read_groups(value)


def test_a_json_syntax_error_reports_its_line():
    with pytest.raises(InvalidInput, match="line 2"):
        read_legacy_rules(b'{"group-threshold": 1.0\n"scenario": "Partnership"}')
