"""The pure functions of the page modules. Rendering is covered by tests/e2e."""

from dataclasses import replace

import pytest

from rarebird.errors import InvalidInput
from rarebird.options import Options
from rarebird.posts.entity import Entity
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.rules.query_matcher import find_query_spans
from rarebird.rules.rule import Rule
from rarebird.rules.rule_matcher import compile_rule
from rarebird.schemas.gates import Gate
from rarebird.schemas.projects import Project
from rarebird.schemas.releases import Audit, AuditState, Provenance, ReleaseInfo, ScenarioRelease
from rarebird_workbench.components.quality_card import AuditedScenario, parse_target_percent
from rarebird_workbench.pages.entities import replace_cell
from rarebird_workbench.pages.explore import build_selection_query
from rarebird_workbench.pages.start import get_next_step


@pytest.mark.parametrize(
    ("parts", "expected_match"),
    [
        (("Acme ac", "quires Glo", "bex today"), "acquires Globex"),
        (("Acme", " buys ", "it"), "buys"),
        (("in ", "C++ (v2.0) | $5*", " now"), "C++ (v2.0) | $5"),
        (("", "“buys AND sells”", ""), "buys AND sells"),
        (("buy ", "$AAPL", " now"), "$AAPL"),
        (("", "Moody’s\n M&amp;A", " desk"), "Moody's M&A"),
        (("un ca", "f", "é noir"), "café"),
        (("公司", "收购", "了它"), "收购"),
    ],
)
def test_selected_words_become_a_query_that_matches_them(parts, expected_match):
    text = normalise("".join(parts))
    rule = Rule("Deal", "Anchor", 1, query=build_selection_query(*parts))
    spans = find_query_spans(compile_rule(rule), [Post("1", text)], [text])
    assert [text[start:end] for start, end in zip(spans.start, spans.end, strict=True)] == [expected_match]


def test_replace_cell_parses_separators_and_prefixes():
    entity = Entity("Acme")
    assert replace_cell(entity, "aliases", "Acme, Inc.;  Acme  Group;").aliases == (
        "Acme, Inc.",
        "Acme Group",
    )
    assert replace_cell(entity, "handles", "https://x.com/acme, acme_hq @acme").handles == ("acme", "acme_hq")
    assert replace_cell(entity, "tickers", "$acme;brk.b").tickers == ("ACME", "BRK.B")
    with pytest.raises(InvalidInput, match="needs a name"):
        replace_cell(entity, "name", " ")


PROJECT = Project("p", 100, [], 3, ["Deal"], 1, 0, 0, 5, 1, 1, 1, 9, "uid")


def make_release(certified=True, due=None, live=True):
    scenario = ScenarioRelease(None, Gate("Deal", 0.8, 0.5, certified, due=due), 10)
    return ReleaseInfo(
        1, live, "", "", Provenance(1, 0, "", 100, 0, "", "none", Options()), [scenario], [], []
    )


@pytest.mark.parametrize(
    ("project_overrides", "newest_release", "expected_title"),
    [
        ({"posts": 0}, None, "Add posts"),
        ({"scenarios": []}, None, "What are you looking for?"),
        ({}, None, "Train a first release"),
        ({}, make_release(live=False), "Decide on release 1"),
        ({"sheet_version": 2}, make_release(), "Train again"),
        ({}, make_release(certified=False), "Certify Deal"),
        ({}, make_release(due="Entities changed."), "Certify Deal"),
        ({}, make_release(), "Watch the alerts"),
    ],
)
def test_the_next_step_follows_the_project_state(project_overrides, newest_release, expected_title):
    audit = Audit("Deal", 1, 1, AuditState.OPEN, 0.8, 100, 100, 0, 0, 0.9, "")
    scenarios = [AuditedScenario(newest_release.scenarios[0], audit)] if newest_release else []
    step = get_next_step(replace(PROJECT, **project_overrides), newest_release, scenarios)
    assert step.title == expected_title


def test_a_target_entered_as_a_fraction_is_rejected():
    assert parse_target_percent(80) == 0.8
    with pytest.raises(InvalidInput, match="such as 80"):
        parse_target_percent(0.8)
