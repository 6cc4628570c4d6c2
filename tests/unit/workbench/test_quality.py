"""The figures and the next action of the quality panel."""

from dataclasses import replace

import pytest

from rarebird.schemas.gates import Gate, Measurement
from rarebird.schemas.releases import Audit, AuditState, ScenarioRelease
from rarebird_workbench.components.quality import choose_next_action, describe_precision

MEASUREMENT = Measurement(0.9, 0.786, 0.961, 40)
CERTIFIED = {"certified": True, "bound": 0.886, "measured_precision": MEASUREMENT}


def make_scenario(**gate_fields):
    return ScenarioRelease(None, Gate("Deal", 0.8, 0.5, **gate_fields), 10, 0.83)


def test_precision_is_marked_as_estimated_measured_or_certified_and_bounds_are_rounded_outwards():
    figures = [
        describe_precision(make_scenario(**fields))
        for fields in ({}, {"measured_precision": MEASUREMENT}, CERTIFIED)
    ]
    assert [(figure.basis, figure.value) for figure in figures] == [
        ("Estimated", "About 83%"),
        ("Measured", "90%"),
        ("Certified", "At least 88%"),
    ]
    assert "78% to 97%" in figures[1].detail


@pytest.mark.parametrize(
    ("gate_fields", "audit_fields", "expected_label"),
    [
        ({"best_precision": 0.7}, {"state": AuditState.PLANNED}, "Review posts"),
        ({"best_precision": 0.9}, {"state": AuditState.PLANNED}, "Audit"),
        ({}, {"waiting": True}, "Bring in new posts"),
        ({}, {"stopped": True}, "Find false alerts"),
        (CERTIFIED, {}, "Go on with the audit"),
        (CERTIFIED, {"waiting": True}, "Measure recall"),
        (CERTIFIED | {"measured_recall": MEASUREMENT}, {"stopped": True}, "Review posts to raise recall"),
    ],
)
def test_the_next_action_follows_the_audit(gate_fields, audit_fields, expected_label):
    audit = replace(Audit("Deal", 1, 1, AuditState.OPEN, 0.8, 100, 100, 0, 0, 0.9, ""), **audit_fields)
    assert choose_next_action(make_scenario(**gate_fields), audit).label == expected_label


def test_a_scenario_with_low_recall_is_improved_before_it_is_audited():
    audit = Audit("Deal", 1, 1, AuditState.PLANNED, 0.8, 100, 100, 0, 0, 0.9, "")
    scenario = replace(make_scenario(best_precision=0.9), estimated_recall=0.01)
    assert choose_next_action(scenario, audit).label == "Review posts"
