import pytest

from rarebird.rules.pattern_lint import lint_pattern


@pytest.mark.parametrize(
    ("pattern", "expected_advice"),
    [
        ("acqui*", r"type `\pL*`"),
        ("(merg*|buys) with", r"type `\pL*`"),
        ("buys, acquires, takes over", "put `|` between"),
        ("buys -rumour", "use the Query column"),
        ('buys|"takes over"', "a phrase needs none"),
        ("/buys|sells/i", "a phrase needs none"),
        ("U.S. court", r"type `\.`"),
    ],
)
def test_search_engine_syntax_gives_a_warning_with_the_remedy(pattern, expected_advice):
    (warning,) = lint_pattern(pattern)
    assert pattern in warning
    assert expected_advice in warning


@pytest.mark.parametrize(
    "pattern",
    [r"acqui\pL*", r"merg\w*", "goo*d", "x[a-z*]", "yes, please", "now or never", r"U\.S\.", "a.b.*c"],
)
def test_an_ordinary_pattern_gives_no_warning(pattern):
    assert lint_pattern(pattern) == []
