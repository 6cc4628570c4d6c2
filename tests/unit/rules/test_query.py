"""Parsing boolean queries, and their matches in rules, the prefilter and results."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.errors import InvalidInput, TooLarge
from rarebird.inference.prefilter import KeywordPrefilter
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.rules import lf
from rarebird.rules.generator import LFGenerator
from rarebird.rules.query import MAX_QUERY_CHARACTERS, MAX_QUERY_DEPTH, compile_query, parse_query
from rarebird.rules.query_matcher import find_query_spans
from rarebird.rules.rule import Rule
from rarebird.rules.sheet import validate_rules
from rarebird.rules.sheet_file import read_sheet, write_sheet

deterministic_settings = settings(derandomize=True, max_examples=250, deadline=None, database=None)


def find_matched_texts(query, text, author=None):
    text = normalise(text)
    spans = find_query_spans(compile_query(parse_query(query)), [Post("1", text, author)], [text])
    return [text[start:end] for start, end in zip(spans.start, spans.end, strict=True)]


def get_fired_variants(rules, post, entities=()):
    """Return, for each candidate, the (query, variant) of every LF that votes."""
    candidates = Candidates.from_posts([post], MentionFinder(entities) if entities else None)
    votes = LFGenerator(validate_rules(rules), bool(entities)).apply(candidates).compute_votes("S")
    return [
        {(votes.lfs[column].rule.query, votes.lfs[column].variant) for column in np.flatnonzero(row)}
        for row in votes.matrix.toarray()
    ]


def make_rule(query, rule_type="Anchor"):
    return Rule("S", rule_type, 1 if rule_type == "Anchor" else -1, query=query)


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("lost bag", "My bag is lost", ["bag", "lost"]),
        ("lost AND bag", "My bag is here", []),
        ("a b OR c", "c", ["c"]),
        ("bag*", "Baggage, bag and handbag", ["Baggage", "bag"]),
        ("забастовк*", "Забастовки идут", ["Забастовки"]),
        ("“lost bag*”", "lost bags, bag lost", ["lost bags"]),
        ("lost -found", "lost and found", []),
        ('lost AND NOT ("and found" OR keys)', "lost, not found", ["lost"]),
        ("lost NEAR/2 bag", "bag was just lost", ["bag", "lost"]),
        ("lost NEAR/1 bag", "bag was just lost", []),
        ("lost near/1 bag", "lost - John's - bag, but then lost it", ["lost", "bag"]),
        ("lost NEAR/0 bag", "lost,one,bag", []),
        ("very NEAR/1 very", "very good", []),
        ("收购 NEAR/1 公司", "收购了公司", ["收购", "公司"]),
        ("收购 NEAR/1 公司", "收购之后第二天另一家公司", []),
        (
            "M&A OR C++ OR $ACME OR U.S. OR #deal",
            "M&amp;A: C++, $ACME, UXSX #deal",
            ["M&A", "C++", "$ACME", "#deal"],
        ),
        ("ORDER ANDROID NOTE", "android order note", ["android", "order", "note"]),
        ('"or" "what?"', "or what?", ["or", "what?"]),
        ("covid-19", "Covid 19 cases", ["Covid 19"]),
    ],
)
def test_a_query_highlights_the_terms_that_make_it_true(query, text, expected):
    assert find_matched_texts(query, text) == expected


@pytest.mark.parametrize(
    ("query", "text", "author", "expected"),
    [
        ("from:Acme", "hello", "@acme", [""]),
        ("from:@acme", "RT @Acme: hello", "fan", [""]),
        ('from:"Jane Doe" hello', "hello", "jane doe", ["hello"]),
        ("from:acme", "hello @acme", "acme_fan", []),
        ("hello -from:acme", "hello", "acme", []),
        ("hello -from:acme", "hello", None, ["hello"]),
    ],
)
def test_from_matches_the_author(query, text, author, expected):
    assert find_matched_texts(query, text, author) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("lost (bag OR case", r"character 6 .*add `\)`"),
        ("lost bag)", r"character 9 .*add `\(`"),
        ('lost "my bag', "character 6 .*quote is never closed"),
        ("lost OR", "character 6 .*`OR` needs a word"),
        ("lost AND OR bag", "character 6 .*`AND` needs a word"),
        ("OR bag", "character 1 .*a term before"),
        ("lost ()", "parentheses are empty"),
        ("lost or missing", "character 6 .*in capitals"),
        ("lost NEAR bag", "NEAR/5"),
        ('"lost bag"~3', "NEAR/5"),
        ("lost NEAR/500 bag", "up to 100"),
        ("(a AND b) NEAR/2 c", "character 11 .*outside it"),
        ("lost, missing", "write OR"),
        ("lost|missing", "write OR"),
        ("bags?", "Pattern column"),
        ("b*g", "only end a word"),
        ("bag lang:en", "only field is `from:`"),
        ("from: acme", "directly after"),
        ("bag https://example.com/a", "links are never matched"),
        ("NOT bag", "something to find"),
        ("lost OR -bag", "something to find"),
    ],
)
def test_an_error_names_the_position_and_the_remedy(query, expected):
    with pytest.raises(InvalidInput, match=expected):
        parse_query(query)


def test_size_and_nesting_are_limited():
    def nest(depth):
        return "a (b OR " * depth + "c" + ")" * depth

    assert find_matched_texts(nest(MAX_QUERY_DEPTH), "a c") == ["a", "c"]
    assert find_matched_texts(" NEAR/1 ".join("a" * 1000), "a a") == ["a", "a"]
    for query in (nest(MAX_QUERY_DEPTH + 1), "(" * 5000, "a" * (MAX_QUERY_CHARACTERS + 1)):
        with pytest.raises(TooLarge):
            parse_query(query)


FRAGMENTS = [
    *'()"*-: \n\\$#é收',
    "a",
    "b ",
    " AND ",
    " OR ",
    "NOT ",
    " NEAR/",
    "3 ",
    "from:",
    "&amp;",
    "\u0301",
]


@settings(deterministic_settings, max_examples=1000)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=10).map("".join))
def test_any_input_is_rejected_or_compiles_to_a_stable_query(cell):
    with contextlib.suppress(InvalidInput):
        query = parse_query(cell)
        try:
            assert parse_query(query) == query
            find_matched_texts(query, cell)
        except InvalidInput as error:
            pytest.fail(f"{query!r} was accepted, and then rejected: {error}")


# The naive evaluator works on lists of words. Each strategy draws (query text, evaluation function).
WORDS = ["ant", "ants", "bee", "cat", "dog"]


def make_term(words):
    def find_ranges(tokens):
        return {
            (start, start + len(words))
            for start in range(len(tokens) - len(words) + 1)
            if all(
                token.startswith(word[:-1]) if word.endswith("*") else token == word
                for token, word in zip(tokens[start:], words, strict=False)
            )
        }

    return f'"{" ".join(words)}"' if len(words) > 1 else words[0], find_ranges


def make_near(left, right, distance):
    def find_ranges(tokens):
        return {
            word_range
            for first in left[1](tokens)
            for second in right[1](tokens)
            if 0 <= max(second[0] - first[1], first[0] - second[1]) <= distance
            for word_range in (first, second)
        }

    return f"({left[0]} NEAR/{distance} {right[0]})", find_ranges


def make_union(left, right):
    return f"({left[0]} OR {right[0]})", lambda tokens: left[1](tokens) | right[1](tokens)


def make_boolean(left, right, operator):
    def evaluate(tokens, author):
        first, second = left[1](tokens, author), right[1](tokens, author)
        return first or second if operator == "OR " else first and second != (operator in ("NOT ", "-"))

    return f"({left[0]} {operator}{right[0]})", evaluate


TERMS = st.lists(st.sampled_from([*WORDS, "an*"]), min_size=1, max_size=2, unique_by=lambda word: word[0])
PROXIMITIES = st.recursive(
    TERMS.map(make_term),
    lambda nodes: st.builds(make_near, nodes, nodes, st.integers(0, 2)) | st.builds(make_union, nodes, nodes),
    max_leaves=4,
)
QUERIES = st.recursive(
    PROXIMITIES.map(lambda node: (node[0], lambda tokens, _: bool(node[1](tokens))))
    | st.just(("from:amy", lambda _, author: author == "amy")),
    lambda nodes: st.builds(make_boolean, nodes, nodes, st.sampled_from(["AND ", "", "OR ", "NOT ", "-"])),
    max_leaves=4,
)
RNG = np.random.default_rng(0)
POSTS = [
    Post(str(index), " ".join(RNG.choice([*WORDS, "elk"], index % 9)), ["amy", "bob", None][index % 7 % 3])
    for index in range(120)
]


@deterministic_settings
@given(QUERIES)
def test_an_anchor_agrees_with_a_naive_evaluator_and_passes_the_prefilter(query):
    rules, candidates = [make_rule(parse_query(query[0]))], Candidates.from_posts(POSTS)
    expected = [index for index, post in enumerate(POSTS) if query[1](post.text.split(), post.author)]
    assert np.unique(LFGenerator(rules).apply(candidates).matches.row).tolist() == expected
    passed_indices, _ = KeywordPrefilter(rules, {"S": []})(POSTS, candidates.texts)
    assert set(expected) <= set(passed_indices.tolist())


@pytest.mark.parametrize(
    ("exception", "text", "is_match"),
    [
        ('"lost my mind"', "I lost my mind over this bag", False),
        ('"lost my mind"', "I lost my mind, they lost a bag", True),
        ("lost NEAR/1 mind", "I lost my mind over this bag", False),
        ("from:bot", "lost bag", False),
        ("found", "lost bag found", False),
    ],
)
def test_an_exception_cancels_a_term_before_the_query_is_evaluated(exception, text, is_match):
    rules = [make_rule("lost bag -found"), make_rule(exception, "Exception")]
    assert get_fired_variants(rules, Post("1", text, "bot")) == [
        {("lost bag -found", lf.ONCE)} if is_match else set()
    ]


def test_twice_counts_occurrences_of_the_whole_query():
    rules = [make_rule("lost bag")]
    assert ("lost bag", lf.TWICE) not in get_fired_variants(rules, Post("1", "lost bag"))[0]
    assert ("lost bag", lf.TWICE) in get_fired_variants(rules, Post("1", "lost bag, lost bag"))[0]


def test_a_match_by_author_applies_to_every_entity_and_has_no_position():
    entities = [Entity(f"Firm{index}", tickers=(f"F{index}",)) for index in range(30)]
    text = " ".join(f"buys $F{index} and holds it for a very long time indeed." for index in range(30))
    rules = [make_rule("buys"), make_rule("from:bot", "Opposer")]
    rows = get_fired_variants(rules, Post("1", text, "bot"), entities)
    expected = {lf.ONCE, lf.WITH_ANCHOR, *lf.MENTION_VARIANTS}
    assert [{variant for query, variant in row if query == "from:bot"} for row in rows] == [expected] * 30


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_queries_survive_export_and_import(format):
    rules = [make_rule('-found "lost bag*"'), make_rule("@acme OR from:acme"), Rule("S", "Anchor", 1, "a|b")]
    assert read_sheet(write_sheet(rules, format)) == rules


def test_a_row_has_a_pattern_or_a_query():
    assert read_sheet(b"Scenario,Type,Polarity,Query\nS,Anchor,1,a b\nS,Description,1,A sentence.") == [
        make_rule("a b"),
        Rule("S", "Description", 1, "A sentence."),
    ]
    with pytest.raises(InvalidInput, match="not both"):
        validate_rules([Rule("S", "Anchor", 1, "a", query="b")])
    assert len({Rule("S", "Anchor", 1, "a").id, make_rule("a").id, make_rule("b").id}) == 3


@pytest.mark.parametrize("pattern", ["(flight|train) AND late", "late NEAR/4 train", "from:acme", "a OR b"])
def test_query_syntax_in_a_pattern_is_rejected_unless_already_stored(pattern):
    rules = [Rule("S", "Anchor", 1, pattern)]
    with pytest.raises(InvalidInput, match="Query column"):
        validate_rules(rules)
    assert validate_rules(rules, stored_patterns={pattern}) == rules
