import pytest

from rarebird.rules.rule import Rule
from rarebird.rules.schemas import RuleReport
from rarebird.schemas.gates import Gate
from rarebird.schemas.results import Explanation
from rarebird_workbench import formatting


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [(0, "0%"), (0.00001, "under 0.01%"), (0.0012, "0.12%"), (0.061, "6.1%"), (0.8, "80%")],
)
def test_a_small_fraction_is_not_rounded_to_zero(fraction, expected):
    assert formatting.format_percent(fraction) == expected


@pytest.mark.parametrize(
    ("label_model_score", "end_model_score", "score", "expected"),
    [
        (0.058, 0.953, 0.742, "The text alone scores 0.95. The rules doubt it (5.8%) and lower it to 0.74."),
        (0.81, 0.55, 0.77, "The text alone scores 0.55. The rules back it (81%) and raise it to 0.77."),
        (0.6, 0.991, 0.993, "The text alone scores 0.99. The rules back it (60%) and leave it at 0.99."),
        (0.6, None, 0.0002, "A quick look at its words ruled it out. The rules back it (60%)."),
    ],
)
def test_the_explanation_relates_both_models_to_the_score(
    label_model_score, end_model_score, score, expected
):
    assert (
        formatting.format_explanation(Explanation([], label_model_score, end_model_score, []), score)
        == expected
    )


def test_the_certified_bound_is_rounded_down():
    gate = Gate("Deal", 0.8, 0.5, certified=True, bound=0.849, answers=40, yeses=39, due="Entities changed.")
    assert formatting.format_certification(gate).startswith("At least 84% of its alerts are right")
    assert formatting.format_certification(gate).endswith("A fresh audit is due. Entities changed.")
    assert "only an estimate" in formatting.format_certification(Gate("Deal", 0.8, 0.5))


def test_an_unreviewed_rule_reports_no_precision():
    report = RuleReport(
        Rule("Deal", "Anchor", 1, "buys"), "id", "Deal", 20, 0.02, 0.01, 0.005, None, 0, 0, None, 0, 1, ()
    )
    assert formatting.format_rule_report(report) == (
        "It votes 20 times. Another rule also votes on 50% of those, and votes the other way on 25%. "
        "None of them is reviewed yet. No release has been trained with it."
    )
