"""Parsing sheet cells into rules. One invalid row rejects the entire sheet."""

import difflib
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.normalise import clean_text
from rarebird.rules.matcher import Matcher
from rarebird.rules.pattern_lint import reject_query_syntax
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.query import compile_query, parse_query
from rarebird.rules.query_matcher import list_patterns
from rarebird.rules.rule import (
    ALL,
    DESCRIPTION,
    ENTITY_PLACEHOLDER,
    EXCEPTION,
    OPPOSER,
    PATTERN_TYPES,
    SUPPORTER,
    TEXT_TYPES,
    Rule,
)
from rarebird.rules.templates import get_templates, parse_ranges

MAX_RULES = 5000
MAX_SCENARIOS = 100
MAX_SCENARIO_CHARACTERS = 100
MAX_DESCRIPTION_CHARACTERS = 500

POLARITIES = dict.fromkeys(["1", "+1", "1.0", "1.00", "+", "pos", "positive", "for"], 1) | dict.fromkeys(
    ["-1", "-1.0", "-1.00", "(1)", "-", "neg", "negative", "against"], -1
)
_FIXED_POLARITIES = {SUPPORTER: 1, OPPOSER: -1, EXCEPTION: -1}


class RuleCells(NamedTuple):
    """The raw text of one row."""

    scenario: str
    type: str
    polarity: str = ""
    pattern: str = ""
    value_range: str = ""
    query: str = ""


def parse_rule(cells: RuleCells) -> Rule:
    """Return the normalised rule for `cells`. Raises `InvalidInput` for the first invalid cell."""
    rule_type = _parse_type(_normalise_cell(cells.type))
    scenario = clean_text(cells.scenario.replace("\0", " ")).strip()
    if scenario.casefold() == ALL.casefold() or (not scenario and rule_type not in TEXT_TYPES):
        scenario = ALL
    if not 0 < len(scenario) <= MAX_SCENARIO_CHARACTERS:
        raise InvalidInput(f"name a scenario in up to {MAX_SCENARIO_CHARACTERS} characters, or type All")
    polarity = _parse_polarity(_normalise_cell(cells.polarity), rule_type)
    query = cells.query.strip()
    if query and cells.pattern.strip():
        raise InvalidInput("a row has a Pattern or a Query, not both; clear one, or use two rows")
    if rule_type not in TEXT_TYPES:
        rule = Rule(
            scenario,
            rule_type,
            polarity,
            cells.pattern.strip() or query,
            _normalise_ranges(_normalise_cell(cells.value_range)),
        )
        get_templates()[rule_type].variants(rule)  # Validates the cells.
        return rule
    if cells.value_range.strip():
        raise InvalidInput(f"a rule of type {rule_type} takes a pattern and no value range; clear that cell")
    if scenario == ALL and polarity > 0 and rule_type != SUPPORTER:
        subject = "a Description" if rule_type == DESCRIPTION else "an Anchor"
        raise InvalidInput(f"{subject} with polarity 1 is evidence for one scenario; name it instead of All")
    if rule_type == DESCRIPTION:
        return Rule(scenario, rule_type, polarity, _parse_description(query or cells.pattern))
    if query:
        return Rule(scenario, rule_type, polarity, query=parse_query(query))
    return Rule(scenario, rule_type, polarity, parse_pattern(cells.pattern))


def _parse_description(cell: str) -> str:
    sentence = re.sub(r"(?i)\{\s*entity\s*\}", ENTITY_PLACEHOLDER, " ".join(cell.replace("\0", " ").split()))
    if not 0 < len(sentence) <= MAX_DESCRIPTION_CHARACTERS:
        raise InvalidInput(
            f"a Description is one or two sentences of up to {MAX_DESCRIPTION_CHARACTERS} characters, "
            "in the Pattern column"
        )
    if placeholder := re.search(r"\{(?!entity\})\w+\}", sentence):
        raise InvalidInput(f"`{placeholder[0]}` is unknown; the only placeholder is {ENTITY_PLACEHOLDER}")
    return sentence


def parse_sheet(
    rows: Iterable[tuple[str, RuleCells | str]], stored_patterns: Container[str] = ()
) -> list[Rule]:
    """Return the distinct rules in input order. A scenario keeps its first capitalisation.

    Each of `rows` is (location, cells), with a location such as `tab A, row 3`. For an unreadable row,
    `cells` is its error message. Raises `InvalidInput` listing every invalid row, or if there are no rules,
    and `TooLarge` above `MAX_RULES` or `MAX_SCENARIOS`. A pattern with query operators is invalid, unless it
    is one of `stored_patterns`, so that a stored sheet can always be saved again.
    """
    rules: dict[Rule, None] = {}
    scenario_by_key: dict[str, str] = {}
    error_messages = []
    for row_count, (location, cells) in enumerate(rows, start=1):
        if row_count > MAX_RULES:
            raise TooLarge(f"A sheet is limited to {MAX_RULES:,} rules. Join related patterns with `|`.")
        try:
            if isinstance(cells, str):
                raise InvalidInput(cells)
            rule = parse_rule(cells)
            if rule.type in PATTERN_TYPES and rule.pattern not in stored_patterns:
                reject_query_syntax(rule.pattern)
        except InvalidInput as error:
            error_messages.append(f"{location}: {error}")
        else:
            scenario = scenario_by_key.setdefault(rule.scenario.casefold(), rule.scenario)
            rules[replace(rule, scenario=scenario)] = None
    if error_messages:
        raise InvalidInput(f"The sheet was refused. {'. '.join(error_messages)}.")
    if not rules:
        raise InvalidInput("The sheet has no rules. Add a row with a scenario, a type and a query.")
    if len(list_scenarios(list(rules))) > MAX_SCENARIOS:
        raise TooLarge(f"A sheet is limited to {MAX_SCENARIOS} scenarios. Split it over several projects.")
    # Raises `TooLarge` if the patterns do not fit in one RE2 set.
    Matcher(list_rule_patterns(rules))
    return list(rules)


def list_rule_patterns(rules: Iterable[Rule]) -> list[str]:
    """Return the sorted, distinct patterns of `rules`, including the terms of their queries."""
    return sorted(
        {
            pattern
            for rule in rules
            if rule.type in PATTERN_TYPES
            for pattern in (list_patterns(compile_query(rule.query)) if rule.query else [rule.pattern])
        }
    )


def validate_rules(rules: Iterable[Rule], stored_patterns: Container[str] = ()) -> list[Rule]:
    """Validate and normalise, as `parse_sheet` does, rules that were built in code or sent as JSON."""
    return parse_sheet(
        (
            (f"rule {number}", RuleCells(*map(str, astuple(rule))))
            for number, rule in enumerate(rules, start=1)
        ),
        stored_patterns,
    )


def list_scenarios(rules: Sequence[Rule]) -> list[str]:
    """Return the sorted scenario names of `rules`, excluding `ALL`."""
    return sorted({rule.scenario for rule in rules} - {ALL})


def _normalise_cell(cell: str) -> str:
    """Convert full-width characters and typographic minus signs to ASCII, and strip trailing periods."""
    return re.sub("[−–—]", "-", clean_text(unicodedata.normalize("NFKC", cell[:1000]))).strip().rstrip(".")


def _parse_type(cell: str) -> str:
    type_by_key = {name.casefold(): name for name in (*TEXT_TYPES, *get_templates())}
    if cell.casefold() in type_by_key:
        return type_by_key[cell.casefold()]
    close_matches = difflib.get_close_matches(cell.casefold()[:100], type_by_key, n=1)
    remedy = (
        f"you may mean {type_by_key[close_matches[0]]}"
        if close_matches
        else f"use one of: {', '.join(type_by_key.values())}"
    )
    raise InvalidInput(f"the type {_describe_invalid_cell(cell)}; {remedy}")


def _describe_invalid_cell(cell: str) -> str:
    return f"`{cell[:60]}` is unknown" if cell else "is empty"


def _parse_polarity(cell: str, rule_type: str) -> int:
    fixed_polarity = _FIXED_POLARITIES.get(rule_type)
    polarity = (
        POLARITIES.get(cell.casefold())
        if cell
        else fixed_polarity or (1 if rule_type == DESCRIPTION else None)
    )
    if polarity is None:
        raise InvalidInput(f"the polarity {_describe_invalid_cell(cell)}; type 1 (for) or -1 (against)")
    if rule_type == EXCEPTION:
        return -1
    if fixed_polarity and polarity != fixed_polarity:
        raise InvalidInput(
            f"the polarity of every {rule_type} is {fixed_polarity}; change the polarity or the type"
        )
    return polarity


def _normalise_ranges(cell: str) -> str:
    return (
        str([list(pair) for pair in parse_ranges(cell)]).replace(".0,", ",").replace(".0]", "]")
        if cell
        else ""
    )
