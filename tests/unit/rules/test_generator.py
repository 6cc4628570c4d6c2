import re

import numpy as np
import pytest

from rarebird.errors import InvalidInput, NotFound
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Mention, MentionKind
from rarebird.posts.post import Post
from rarebird.rules import lf
from rarebird.rules.generator import COMPARISON_RULES, TAG_LIST_RULE, LFGenerator
from rarebird.rules.lf import LFRole
from rarebird.rules.rule import Rule
from rarebird.rules.templates import from_snorkel, get_templates

DEAL_ANCHOR = Rule("Deal", "Anchor", 1, "buys|partners")
DEAL_SUPPORTER = Rule("Deal", "Supporter", 1, "glad")
DEAL_OPPOSER = Rule("Deal", "Opposer", -1, "years ago")
LEGAL_ANCHOR = Rule("Legal", "Anchor", 1, "sues|partners")


def find_mentions(text, author):
    mentions = [Mention(author, 0, 0, MentionKind.AUTHOR)] if author else []
    for match in re.finditer(r"(\$?)(Acme|Globex)", text):
        mentions.append(Mention(match[2], *match.span(), MentionKind.NAME, in_list=bool(match[1])))
    return mentions


def compute_votes(rules, texts, scenario="Deal", has_entities=False, author=None, rows=None):
    posts = [Post(str(index), text, author) for index, text in enumerate(texts)]
    candidates = Candidates.from_posts(posts, find_mentions if has_entities else None)
    return LFGenerator(rules, has_entities).apply(candidates).compute_votes(scenario, rows)


def get_rule_votes(votes, rule, row=0):
    """Return the non-abstaining votes of `rule` on `row`, by variant."""
    lf_votes = zip(votes.lfs, votes.matrix.toarray()[row].tolist(), strict=True)
    return {function.variant: vote for function, vote in lf_votes if vote and function.rule == rule}


def test_a_repeated_anchor_also_fires_the_twice_variant():
    votes = compute_votes([DEAL_ANCHOR], ["nothing", "it buys", "it buys and partners"])
    assert [get_rule_votes(votes, DEAL_ANCHOR, row) for row in range(3)] == [
        {},
        {lf.ONCE: 1},
        {lf.ONCE: 1, lf.TWICE: 1},
    ]


@pytest.mark.parametrize(
    ("gap_word_count", "variant_count"), [(0, 3), (1, 3), (2, 2), (4, 2), (5, 1), (9, 1), (10, 0)]
)
def test_a_modifier_fires_every_distance_variant_that_includes_the_anchor(gap_word_count, variant_count):
    gap = " x" * gap_word_count
    votes = compute_votes([DEAL_ANCHOR, DEAL_SUPPORTER, DEAL_OPPOSER], [f"glad{gap} buys{gap} years ago"])
    common_variants = (lf.ONCE, lf.WITH_ANCHOR)
    assert get_rule_votes(votes, DEAL_SUPPORTER) == dict.fromkeys(
        common_variants + lf.BEFORE_ANCHOR[3 - variant_count :], 1
    )
    assert get_rule_votes(votes, DEAL_OPPOSER) == dict.fromkeys(
        common_variants + lf.AFTER_ANCHOR[3 - variant_count :], -1
    )


def test_a_modifier_ignores_anchors_of_other_posts_and_scenarios():
    votes = compute_votes([DEAL_ANCHOR, DEAL_SUPPORTER, LEGAL_ANCHOR], ["it buys", "glad it sues", "buys"])
    assert get_rule_votes(votes, DEAL_SUPPORTER, row=1) == {lf.ONCE: 1}


def test_an_exception_cancels_only_the_match_that_it_overlaps_and_only_in_its_scenario():
    rules = [DEAL_ANCHOR, LEGAL_ANCHOR, Rule("Deal", "Exception", -1, "MKM partners")]
    texts = ["MKM Partners says", "MKM Partners buys"]
    assert [get_rule_votes(compute_votes(rules, texts), DEAL_ANCHOR, row) for row in (0, 1)] == [
        {},
        {lf.ONCE: 1},
    ]
    assert get_rule_votes(compute_votes(rules, texts, "Legal"), LEGAL_ANCHOR) == {lf.ONCE: 1}


def test_an_exception_for_all_cancels_in_every_scenario():
    rules = [DEAL_ANCHOR, LEGAL_ANCHOR, Rule("All", "Exception", -1, "MKM partners")]
    assert [
        compute_votes(rules, ["MKM Partners"], scenario).matrix.nnz for scenario in ("Deal", "Legal")
    ] == [0, 0]


def test_only_the_positive_anchors_of_other_scenarios_vote_negative():
    other_rules = [LEGAL_ANCHOR, Rule("Legal", "Anchor", -1, "joke"), Rule("Legal", "Supporter", 1, "court")]
    votes = compute_votes([DEAL_ANCHOR, *other_rules], ["sues in court, a joke"])
    assert [get_rule_votes(votes, rule) for rule in other_rules] == [{lf.ONCE: -1}, {}, {}]
    assert votes.get_fired_mask(LFRole.RIVAL, -1).tolist() == [True]


@pytest.mark.parametrize(
    ("rule_type", "ranges", "in_range_text", "out_of_range_text"),
    [
        ("Number of emojis in text", "[1, 3]", "yes 🎉👍🏽", "🎉🎉🎉"),
        ("Lowercase/Uppercase Ratio", "[0, 0.5]", "BUY NOW ok", "123 收购"),
        ("Sentiment", "[-1, -0.1]", "not good", "good"),
        ("Number of words", "[3, inf]", "a b c", "a b https://t.co/x"),
        ("Number of characters", "[0, 4]", "a&amp;b", "abcd"),
        ("Number of hashtags", "[2, inf]", "#a #b", "#a #1 c#d"),
        ("Number of cashtags", "[2, inf]", "$A $B", "$A $5 U$D"),
        ("Number of mentions", "[1, 2]", "@ann", "ann@example.com"),
        ("Number of links", "[1, 2]", "https://t.co/x", "no link"),
    ],
)
def test_a_broad_rule_votes_within_its_half_open_range(rule_type, ranges, in_range_text, out_of_range_text):
    rule = Rule("All", rule_type, -1, "", ranges)
    votes = compute_votes([DEAL_ANCHOR, rule], [in_range_text, out_of_range_text])
    assert [list(get_rule_votes(votes, rule, row).values()) for row in (0, 1)] == [[-1], []]


def test_each_range_is_a_labeling_function():
    rule = Rule("All", "Number of words", -1, "", "[[1, 2], [2, inf]]")
    votes = compute_votes([DEAL_ANCHOR, rule], ["a", "a b"])
    assert [get_rule_votes(votes, rule, row) for row in (0, 1)] == [{"1 to 2": -1}, {"2 to inf": -1}]


def test_mention_variants_distinguish_the_subject_from_other_entities():
    votes = compute_votes([DEAL_ANCHOR], ["Acme buys a firm, while shares of Globex fall"], has_entities=True)
    assert set(get_rule_votes(votes, DEAL_ANCHOR, row=0)) == {lf.ONCE, *lf.MENTION_VARIANTS}
    assert set(get_rule_votes(votes, DEAL_ANCHOR, row=1)) == {lf.ONCE, lf.NEAR_MENTION[1]}


def test_the_author_is_the_subject_unless_another_entity_is_in_the_clause():
    votes = compute_votes(
        [DEAL_ANCHOR], ["buys a firm. Globex falls", "Globex buys"], has_entities=True, author="Acme"
    )
    is_subject = [lf.ABOUT_ENTITY in get_rule_votes(votes, DEAL_ANCHOR, row) for row in range(4)]
    assert is_subject == [True, False, False, True]


def test_an_entity_mentioned_only_in_a_tag_list_gets_a_negative_vote():
    votes = compute_votes([DEAL_ANCHOR], ["Acme buys $Acme $Globex"], has_entities=True)
    assert [get_rule_votes(votes, TAG_LIST_RULE, row) for row in (0, 1)] == [{}, {lf.ONCE: -1}]


def test_a_comparison_inverts_the_vote_only_with_anchors_of_both_polarities():
    texts = ["Acme buys more than Globex", "Acme fails against Globex"]
    negative_anchor = Rule("Deal", "Anchor", -1, "fails")
    votes = compute_votes([DEAL_ANCHOR, negative_anchor], texts, has_entities=True)
    comparison_votes = [
        [get_rule_votes(votes, rule, row).get(lf.ONCE, 0) for rule in COMPARISON_RULES] for row in range(4)
    ]
    assert comparison_votes == [[0, 0], [-1, 0], [0, 0], [0, 1]]
    positive_only_lfs = compute_votes([DEAL_ANCHOR], texts, has_entities=True).lfs
    assert not {function.rule for function in positive_only_lfs} & {*COMPARISON_RULES}


def test_votes_are_independent_of_rule_order():
    rules = [DEAL_ANCHOR, DEAL_SUPPORTER, DEAL_OPPOSER, LEGAL_ANCHOR]
    texts = ["glad Acme partners", "Globex sues, buys years ago"]
    votes = compute_votes(rules, texts, has_entities=True)
    reordered_votes = compute_votes(rules[::-1] + rules, texts, has_entities=True)
    assert votes.lfs == reordered_votes.lfs
    assert votes.matrix.nnz
    assert np.array_equal(votes.matrix.toarray(), reordered_votes.matrix.toarray())


def test_votes_for_a_row_subset_match_the_full_matrix():
    rules = [DEAL_ANCHOR, DEAL_SUPPORTER, LEGAL_ANCHOR, Rule("All", "Number of words", -1, "", "[3, 4]")]
    texts, rows = ["glad Acme buys", "Globex sues glad Acme", "Acme buys, glad"], np.array([1, 3])
    subset_votes = compute_votes(rules, texts, has_entities=True, rows=rows)
    all_votes = compute_votes(rules, texts, has_entities=True)
    assert np.array_equal(subset_votes.matrix.toarray(), all_votes.matrix.toarray()[rows])


@pytest.mark.parametrize("has_entities", [False, True])
def test_empty_input_gives_an_empty_vote_matrix(has_entities):
    rules = [
        DEAL_ANCHOR,
        DEAL_SUPPORTER,
        *(Rule("All", rule_type, -1, "", "[1, 2]") for rule_type in get_templates()),
    ]
    assert len(compute_votes(rules, [], has_entities=has_entities)) == 0


def test_a_snorkel_labeling_function_votes_where_it_returns_the_rule_class(monkeypatch):
    from snorkel.labeling import LabelingFunction

    function = LabelingFunction("tone", lambda post: {"up": 1, "down": 0}.get(post.text, -1))
    monkeypatch.setitem(get_templates(), "Tone", from_snorkel(function))
    votes = compute_votes([Rule("Deal", "Tone", 1), Rule("Deal", "Tone", -1)], ["up", "down", "flat"])
    assert votes.matrix.sum(axis=1).tolist() == [1, -1, 0]
    assert votes.get_fired_mask(LFRole.ANCHOR, 1).tolist() == [True, False, False]


def test_a_plug_in_rule_names_its_class_in_the_pattern_cell(monkeypatch):
    monkeypatch.setitem(get_templates(), "Topic", from_snorkel(lambda post: int(post.text)))
    texts = ["-1", "0", "1", "2"]
    votes = compute_votes([Rule("Deal", "Topic", 1, "2"), Rule("Deal", "Topic", -1, "2")], texts)
    assert votes.matrix.sum(axis=1).tolist() == [0, -1, -1, 1]
    with pytest.warns(UserWarning, match="returned class 2.*Pattern cell"):
        compute_votes([Rule("Deal", "Topic", 1)], texts)


def test_an_unknown_scenario_or_plug_in_raises_a_descriptive_error():
    with pytest.raises(NotFound, match="It has: Deal"):
        compute_votes([DEAL_ANCHOR], ["x"], "Launch")
    with pytest.raises(InvalidInput, match="`Tone` comes from a plug-in"):
        compute_votes([Rule("Deal", "Tone", 1)], ["x"])
