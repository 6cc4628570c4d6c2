import numpy as np
import pytest

from benchmarks.simulation.rule_writing import RuleWritingSimulator
from rarebird.errors import InvalidInput, NotFound, TooLarge
from rarebird.labeling.corpus import Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.rules.matcher import Matcher
from rarebird.rules.rule import ALL, ANCHOR, OPPOSER, SUPPORTER, Rule
from rarebird.rules.sheet import validate_rules
from rarebird.schemas.selection import Strategy
from rarebird.selection.guide import Guide
from tests.unit.selection.conftest import CASUAL_WORDS

ACQUIRES_RULE = Rule("S", ANCHOR, 1, "acquires")
SENTIMENT_RULES = [Rule("S", ANCHOR, 1, "great"), Rule("S", ANCHOR, -1, "awful")]


def make_guide(simulator, rules=(ACQUIRES_RULE,), **options):
    votes = simulator.apply_rules(rules).compute_votes("S") if rules else None
    return Guide(simulator.index, votes, "S", rules=rules, **options)


def select_posts(guide, strategy=Strategy.DEFAULT, n=9, seen=(), **options):
    return guide.next(strategy, n, seen, np.random.default_rng(0), **options)


def get_categories(queries):
    return [query.id.split("-")[0].removesuffix("other").removesuffix("plural") for query in queries]


def get_row_ids(simulator):
    candidates = simulator.corpus.candidates
    return np.array([candidates.posts[post].id for post in candidates.post])


def test_default_strategy_alternates_missed_positives_and_false_alerts(deals):
    queries = select_posts(make_guide(deals))
    assert get_categories(queries) == ["missed", "missed", "false"] * 3
    assert "No anchor" in queries[0].reason
    assert "false alert" in queries[2].reason
    assert 1 >= queries[0].score > queries[2].score >= 0


def test_round_robin_continues_across_single_post_requests(deals):
    queries, guide = [], make_guide(deals)
    for _ in range(6):
        queries += select_posts(guide, n=1, seen=[query.id for query in queries])
    assert get_categories(queries) == ["missed", "missed", "false"] * 2


def test_new_rule_applies_without_training(deals):
    queries = select_posts(
        make_guide(deals, [ACQUIRES_RULE, Rule("S", ANCHOR, 1, "buyouts?")]), Strategy.MISSED
    )
    assert "takeover" in queries[0].text
    assert not any("buyout" in query.text for query in queries)


def test_near_duplicates_do_not_dominate_results(deals):
    story = "rival bid billion stake shareholders agreement zenith quartz harbour lantern meadow"
    near_duplicates = [Post(f"duplicate-{n}", f"{story} w{n}") for n in range(25)]
    posts = [*deals.corpus.candidates.posts, *near_duplicates, Post("a", f"acquires {story}")]
    simulator = RuleWritingSimulator(Corpus([Shard.from_posts(posts)]))
    assert (
        1 <= get_categories(select_posts(make_guide(simulator), Strategy.MISSED, 6)).count("duplicate") <= 2
    )


def test_paper_strategies_count_each_rule_once_and_ignore_broad_rules(deals):
    rules = [
        Rule("S", ANCHOR, 1, r"\w+"),
        Rule("S", OPPOSER, -1, "buyout"),
        Rule("S", SUPPORTER, 1, "acquires|takeover|buyouts|my|lunch|today|tea|taste"),
        Rule("Other", ANCHOR, 1, "takeover"),
        Rule(ALL, "Number of words", -1, value_range="[[0, inf]]"),
    ]
    tied_queries = select_posts(make_guide(deals, rules), Strategy.DISAGREEMENT)
    assert all(query.id.startswith("missed-") for query in tied_queries)
    assert {query.reason for query in tied_queries} == {"Rules for it: 1; against: 1."}
    assert {query.reason for query in select_posts(make_guide(deals, rules), Strategy.ABSTAIN)} == {
        "Rules for it: 1; against: 0."
    }


@pytest.mark.parametrize("strategy", Strategy)
@pytest.mark.parametrize(
    "rules", [[], [ACQUIRES_RULE], [Rule("S", OPPOSER, -1, "my")], [Rule("S", ANCHOR, 1, "zzz")]]
)
def test_every_strategy_is_deterministic_and_never_repeats_a_post(deals, strategy, rules):
    first = select_posts(make_guide(deals, rules), strategy, 4)
    second = select_posts(
        make_guide(deals, rules), strategy, 4, seen=["unknown", *(query.id for query in first)]
    )
    assert len({query.id for query in first + second}) == 8
    assert first == select_posts(make_guide(deals, rules), strategy, 4)


@pytest.mark.parametrize("strategy", Strategy)
@pytest.mark.parametrize("texts", [[], ["acquires"], ["great deal", "awful acquires", "great awful", "!!"]])
@pytest.mark.parametrize("rules", [[], [ACQUIRES_RULE], SENTIMENT_RULES])
def test_tiny_corpus_returns_at_most_its_posts(strategy, texts, rules):
    simulator = RuleWritingSimulator(Corpus([Shard.from_posts([Post(text, text) for text in texts])]))
    guide = make_guide(simulator, rules)
    with np.errstate(all="raise"):
        for options in ({}, {"search": "great"}, {"examples": ["great things"]}):
            assert len(select_posts(guide, strategy, related=2, **options)) <= len(texts)
            assert all(0 <= suggestion.precision <= 1 for suggestion in guide.suggest(5, **options))
        assert select_posts(guide, strategy, seen=texts) == []


def test_related_posts_are_grouped(deals):
    queries = select_posts(make_guide(deals), n=3, related=4)
    assert [query.group for query in queries] == [0] * 4 + [1] * 4 + [2] * 4
    assert len({query.id for query in queries}) == 12
    assert get_categories(queries[:8]) == ["missed"] * 8


def test_search_and_examples_work_without_rules(deals):
    guide = make_guide(deals, [])
    assert {"takeover" in query.text for query in select_posts(guide, search="take ?over")} == {True}
    assert {
        "takeover" in query.text for query in select_posts(guide, Strategy.RANDOM, search="takeover")
    } == {True}
    categories = get_categories(select_posts(guide, examples=["Acme's bid for a rival is worth a billion"]))
    assert categories.count("deal") + categories.count("missed") == 9
    assert (
        select_posts(guide, search="absent") == select_posts(guide, examples=["wholly unknown words"]) == []
    )


def test_reviewed_errors_are_ranked_first(deals):
    review_labels = (get_row_ids(deals) == "chat-7") * 1 - (get_row_ids(deals) == "deal-4")
    assert np.count_nonzero(review_labels) == 2
    first, _, third = select_posts(make_guide(deals, review_labels=review_labels), n=3)
    assert (first.id, first.score, third.id, third.score) == ("chat-7", 1, "deal-4", 0)
    assert "reviewed as yes" in first.reason


def test_mismatch_selects_posts_where_release_and_rules_disagree(deals):
    scores = np.char.startswith(get_row_ids(deals), "deal") * 0.5 + (get_row_ids(deals) == "chat-7") * 0.99
    assert select_posts(make_guide(deals, end_scores=scores), Strategy.MISMATCH, 1)[0].id == "chat-7"


def test_high_release_score_is_a_false_alert_until_an_opposer_matches(deals):
    scores = np.where(
        get_row_ids(deals) == "chat-7", 0.9, np.char.startswith(get_row_ids(deals), "false") * 0.01
    )
    first = select_posts(make_guide(deals, end_scores=scores), Strategy.FALSE_ALERTS)[0]
    assert first.id == "chat-7"
    opposed_guide = make_guide(
        deals, [ACQUIRES_RULE, Rule("S", OPPOSER, -1, " ".join(first.text.split()))], end_scores=scores
    )
    assert "chat-7" not in [query.id for query in select_posts(opposed_guide, Strategy.FALSE_ALERTS)]


def test_uncertainty_selects_posts_with_tied_or_no_votes(opinions):
    queries = select_posts(make_guide(opinions, SENTIMENT_RULES), Strategy.UNCERTAINTY)
    assert {("great" in query.text) == ("awful" in query.text) for query in queries} == {True}


def test_utility_selects_posts_with_a_predictive_new_word(opinions):
    queries = select_posts(make_guide(opinions, SENTIMENT_RULES), Strategy.UTILITY)
    polar_words = {"lovely", "superb", "sturdy", "broken", "flimsy", "useless"}
    assert {polar_words.isdisjoint(query.text.split()) for query in queries} == {False}


def test_default_strategy_selects_posts_without_votes_in_balanced_scenario(opinions):
    queries = select_posts(make_guide(opinions, SENTIMENT_RULES))
    assert {{"great", "awful"}.isdisjoint(query.text.split()) for query in queries} == {True}


def test_post_with_several_entities_is_selected_once():
    posts = [Post(str(n), f"$ACME acquires $BETA for {'many ' * n}dollars") for n in range(20)]
    mention_finder = MentionFinder([Entity("Acme", (), (), ("ACME",)), Entity("Beta", (), (), ("BETA",))])
    simulator = RuleWritingSimulator(Corpus([Shard.from_posts(posts)], mention_finder))
    queries = select_posts(make_guide(simulator), Strategy.RANDOM, 100)
    assert sorted(query.id for query in queries) == sorted(set(get_row_ids(simulator)))
    assert {query.entity for query in queries} == {"Acme", "Beta"}


def test_suggestions_are_new_valid_rules_with_correct_hit_counts(deals):
    sheet = [ACQUIRES_RULE, Rule("S", SUPPORTER, 1, "billion")]
    suggestions = make_guide(deals, sheet).suggest(12)
    texts = [*map(deals.corpus.candidates.get_text, range(len(deals.index)))]
    rules = [suggestion.rule for suggestion in suggestions]
    assert validate_rules([*sheet, *rules]) == [*sheet, *rules]
    assert {rule.type for rule in rules} == {ANCHOR, SUPPORTER, OPPOSER}
    assert not {"acquires", "billion"} & {rule.pattern for rule in rules}
    for suggestion in suggestions:
        matcher = Matcher([suggestion.rule.pattern])
        hits = [texts[row] for row in set(matcher.find_spans(texts).text)]
        assert suggestion.hits == len(hits)
        assert len(list(matcher.iter_hits(suggestion.examples))) == len(suggestion.examples)
        if suggestion.rule.type == ANCHOR:
            assert suggestion.new_hits == sum("acquires" not in text for text in hits)


def test_best_opposer_is_a_word_from_false_alerts(deals):
    best_opposer = next(
        suggestion for suggestion in make_guide(deals).suggest(6) if suggestion.rule.type == OPPOSER
    )
    assert best_opposer.rule.pattern in CASUAL_WORDS.split()
    assert best_opposer.precision > 0.7


def test_no_opposer_is_suggested_for_homogeneous_hits(deals):
    suggestions = make_guide(deals, [Rule("S", ANCHOR, 1, "buyout|takeover")]).suggest(30)
    assert {suggestion.rule.type for suggestion in suggestions} <= {ANCHOR, SUPPORTER}
    assert suggestions


def test_suggestions_for_a_post_match_it_and_merge_inflections(deals):
    post = select_posts(make_guide(deals), search="buyout")[0]
    patterns = [suggestion.rule.pattern for suggestion in make_guide(deals).suggest(10, post=post.id)]
    assert all(list(Matcher([pattern]).iter_hits([post.text])) for pattern in patterns)
    assert "buyout|buyouts" in patterns


def test_search_pattern_is_first_suggestion_unless_already_in_sheet(deals):
    assert make_guide(deals, []).suggest(3, search="acquires")[0].rule == ACQUIRES_RULE
    assert ACQUIRES_RULE not in [
        suggestion.rule for suggestion in make_guide(deals).suggest(9, search="Acquires")
    ]
    assert make_guide(deals, []).suggest(3) == []


def test_balanced_scenario_gets_anchors_of_both_polarities(opinions):
    suggested_anchors = {
        (suggestion.rule.pattern, suggestion.rule.polarity)
        for suggestion in make_guide(opinions, SENTIMENT_RULES).suggest(6)
    }
    assert suggested_anchors == {
        *((word, 1) for word in ("lovely", "superb", "sturdy")),
        *((word, -1) for word in ("broken", "flimsy", "useless")),
    }


@pytest.mark.parametrize(
    ("call", "expected_error", "expected_message"),
    [
        (lambda guide: select_posts(guide, n=0), InvalidInput, "at least 1"),
        (lambda guide: select_posts(guide, n=500, related=3), TooLarge, "at most 1,000"),
        (
            lambda guide: select_posts(guide, search="partner(s"),
            InvalidInput,
            "search cannot be used.*partner",
        ),
        (lambda guide: select_posts(guide, examples=["a" * 100_001]), TooLarge, "fewer"),
        (lambda guide: guide.suggest(101), InvalidInput, "1 to 100"),
        (lambda guide: guide.suggest(3, post="nope"), NotFound, "`nope`"),
    ],
)
def test_invalid_request_raises_descriptive_error(deals, call, expected_error, expected_message):
    with pytest.raises(expected_error, match=expected_message):
        call(make_guide(deals))
