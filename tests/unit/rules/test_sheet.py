import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.errors import InvalidInput, TooLarge
from rarebird.rules.rule import Rule
from rarebird.rules.sheet import MAX_RULES, RuleCells, parse_rule, parse_sheet, validate_rules

EMOJI_RULE_TYPE = "Number of emojis in text"
DETERMINISTIC_SETTINGS = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (RuleCells("M&A ", "Anchor ", "+1", " buys "), Rule("M&A", "Anchor", 1, "buys")),
        (RuleCells("M&A", "ANCHOR", "pos", "moody’s"), Rule("M&A", "Anchor", 1, "moody's")),
        (RuleCells("M&A", "Ａｎｃｈｏｒ", "Negative", "x"), Rule("M&A", "Anchor", -1, "x")),
        (RuleCells("all", "opposer", "", "lol"), Rule("All", "Opposer", -1, "lol")),
        (
            RuleCells("", EMOJI_RULE_TYPE.lower(), "−1", "", "[[3,\u00a0∞], [1.0,2]]"),
            Rule("All", EMOJI_RULE_TYPE, -1, "", "[[1, 2], [3, inf]]"),
        ),
        (
            RuleCells("", "Sentiment", "-1", "", "[−1, −0.5]"),
            Rule("All", "Sentiment", -1, "", "[[-1, -0.5]]"),
        ),
    ],
)
def test_cells_are_normalised(cells, expected):
    assert parse_rule(cells) == expected


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (RuleCells("A", "Anchor", "1", "C++"), r"type `C\+\+` to match it as written"),
        (RuleCells("A", "Anchor", "1", "partner(s"), "pair up the brackets"),
        (RuleCells("A", "Anchor", "1", "(?<!not )partner"), "Exception row"),
        (RuleCells("A", "Anchor", "1", r"strike|забастовк\w+"), r"type `\pL` for any letter"),
        (RuleCells("A", "Anchor", "1", r"\bübernahme"), "whole words are matched anyway"),
        (RuleCells("A", "Anchor", "1", r"\b(tea|café)\b"), "whole words are matched anyway"),
        (RuleCells("A", "Anchor", "1", "buys|"), "matches empty text"),
        (RuleCells("A", "Anchor", "1", "(buys)?"), "matches empty text"),
        (RuleCells("A", "Anchor", "1", r"[a-z].{50}[xq]\b"), "would slow the whole sheet"),
        (RuleCells("A", "Anchor", "1", ""), "the pattern is empty"),
        (RuleCells("A", "Anchors", "1", "x"), "you may mean Anchor"),
        (RuleCells("A", "Anchor", "", "x"), "the polarity is empty"),
        (RuleCells("A", "Opposer", "1", "x"), "the polarity of every Opposer is -1"),
        (RuleCells("", "Anchor", "1", "x"), "name a scenario"),
        (RuleCells("All", "Anchor", "1", "x"), "evidence for one scenario"),
        (RuleCells("A", "Anchor", "1", "x", "[1, 2]"), "no value range"),
        (RuleCells("All", EMOJI_RULE_TYPE, "-1", "", "1 to\n2"), "`1 to 2` cannot be read"),
        (RuleCells("All", EMOJI_RULE_TYPE, "-1", "", "[2, 2]"), "is empty"),
        (RuleCells("All", EMOJI_RULE_TYPE, "-1", "🎉", "[1, 2]"), "no pattern"),
    ],
)
def test_an_invalid_row_is_rejected_with_its_location_cause_and_remedy(cells, expected_message):
    with pytest.raises(InvalidInput) as exc_info:
        parse_sheet([("row 2", RuleCells("A", "Anchor", "1", "fine")), ("row 3", cells)])
    assert "row 3: " in str(exc_info.value)
    assert "row 2" not in str(exc_info.value)
    assert expected_message in str(exc_info.value)


def test_lines_of_a_cell_are_joined_as_alternatives():
    terms = [f"term{index}" for index in range(200)]
    assert parse_rule(RuleCells("A", "Anchor", "1", "\r\n".join(terms) + "\n")).pattern == "|".join(terms)


def test_rows_are_deduplicated_and_a_scenario_keeps_its_first_spelling():
    rows = [RuleCells("Legal", "Anchor", "1", "sues"), RuleCells("LEGAL", "anchor", "+1", "sues ")]
    assert parse_sheet(("row", cells) for cells in rows) == [Rule("Legal", "Anchor", 1, "sues")]


def test_exceeding_max_rules_raises_too_large():
    with pytest.raises(TooLarge):
        parse_sheet([("row", RuleCells("A", "Anchor", "1", "x"))] * (MAX_RULES + 1))


PATTERN_FRAGMENTS = [
    *"ab()[]{}|?*+.^$\\, \n’é收#\0",
    "{2}",
    "(?i)",
    r"\b",
    r"\Q",
    r"\C",
    "&amp;",
    "&#124;",
    "https://x",
]
RANGE_BOUNDS = st.sampled_from(
    ["1", "-0.5", "2.0", "10.05", "inf", "-inf", "1e400", "9" * 400, "NaN", "null", '"x"', "[]"]
)
PATTERN_ROWS = st.builds(
    RuleCells,
    st.sampled_from(["A", " a", "All"]),
    st.sampled_from(["Anchor", "opposer", "Exception"]),
    st.just("-1"),
    st.lists(st.sampled_from(PATTERN_FRAGMENTS), max_size=6).map("".join),
)
RANGE_ROWS = st.builds(
    lambda low, high: RuleCells("", EMOJI_RULE_TYPE, "-1", "", f"[[{low},{high}]]"),
    RANGE_BOUNDS,
    RANGE_BOUNDS,
)


@DETERMINISTIC_SETTINGS
@given(PATTERN_ROWS | RANGE_ROWS | st.builds(RuleCells, *[st.text(max_size=5)] * 5))
def test_parsing_any_row_is_idempotent_or_gives_a_single_line_error(cells):
    try:
        rules, message = parse_sheet([("row 2", cells)]), ""
    except InvalidInput as error:
        rules, message = [], str(error)
    if rules:
        assert validate_rules(rules) == rules
    else:
        assert message.startswith("The sheet was refused. row 2: ")
        assert "\n" not in message


@pytest.mark.parametrize(
    ("raw_pattern", "expected"),
    [
        ("buys | (takes | took) over", "buys|(takes|took) over"),
        (r"buy( |-)back|a \| b|x[, | ;]y", r"buy( |-)back|a \| b|x[, | ;]y"),
    ],
)
def test_spaces_around_an_alternation_operator_are_stripped(raw_pattern, expected):
    assert parse_rule(RuleCells("A", "Anchor", "1", raw_pattern)).pattern == expected
