"""Gates that follow an audit's answers, and the warnings and costs that describe them."""

from dataclasses import replace

import numpy as np
import pytest

from rarebird.auditing.design import AuditDesign
from rarebird.auditing.evidence import UNANSWERED, Certificate, Evidence
from rarebird.auditing.gates import AuditRecord, StoredCertificate, derive_gate
from rarebird.auditing.precision import measure_precision
from rarebird.auditing.quality import compute_gate_change, describe_gate, summarize_holdout
from rarebird.schemas.gates import CurvePoint, Gate, ScenarioSummary

CURVE = [
    CurvePoint(*point) for point in [(0.95, 88, 0.95), (0.8, 170, 0.9), (0.6, 262, 0.82), (0.332, 400, 0.6)]
]
SUMMARY = ScenarioSummary("Deal", "", 0.004, 0.332, 1.0, CURVE)
DESIGN = AuditDesign([0.95, 0.8, 0.6, 0.332], [0.27, 0.21, 0.22, 0.3], 0.8, 0)


def make_evidence(*stratum_counts):
    """Build a uniform sample from the (yeses, answers) of each stratum, with evenly interleaved labels."""
    draws = sorted(
        ((index + 0.5) / answers, threshold, int((index + 1) * yeses // answers > index * yeses // answers))
        for threshold, (yeses, answers) in zip(DESIGN.thresholds, stratum_counts, strict=False)
        for index in range(answers)
    )
    cursors = np.array([float(index < len(stratum_counts)) for index in range(len(DESIGN.thresholds))])
    return Evidence(DESIGN, cursors, *map(np.array, zip(*draws, strict=True)))


def derive_from(target, *evidences, **oldest_fields):
    """Derive the gate from audits with `evidences`, oldest first."""
    audits = [AuditRecord(number, evidence) for number, evidence in enumerate(evidences, 1)]
    audits[0] = replace(audits[0], **oldest_fields)
    return derive_gate(SUMMARY, target, audits[::-1])


# 57 of 105 above the models' gate, of which 35 of 41 above 0.95.
FAILED_EVIDENCE = make_evidence((35, 41), (14, 31), (8, 33), (7, 45))


def test_answers_that_prove_nothing_raise_the_gate_and_are_shown_as_a_measurement():
    assert SUMMARY.get_uncertified_threshold(0.8) == 0.6
    gate = derive_from(0.8, FAILED_EVIDENCE)
    measurement = gate.measured_precision
    assert (gate.threshold, gate.certified, measurement.answer_count) == (0.95, False, 41)
    assert (measurement.estimate, measurement.lower, measurement.upper) == pytest.approx(
        (35 / 41, 0.708, 0.944), abs=1e-3
    )


def test_a_lowered_target_gets_a_threshold_that_the_answers_support():
    assert SUMMARY.get_uncertified_threshold(0.6) == 0.332
    gate = derive_from(0.6, FAILED_EVIDENCE)
    assert (gate.threshold, gate.measured_precision.estimate) == (0.8, pytest.approx(49 / 72))


def test_a_gate_without_answers_is_the_models_and_has_no_measurement():
    assert derive_from(0.8, replace(FAILED_EVIDENCE, labels=np.full(150, UNANSWERED))) == Gate(
        "Deal", 0.8, 0.6
    )


def test_densely_sampled_top_scores_do_not_inflate_the_measurement():
    evidence = replace(make_evidence((97, 100), (5, 10)), cursors=np.array([1.0, 0.1, 0.0, 0.0]))
    assert measure_precision(evidence, 1).estimate == pytest.approx((0.27 * 0.97 + 0.21 * 0.5) / 0.48)
    assert measure_precision(evidence, 3).lower < 0.48 * 0.76


def test_an_unreachable_target_is_reported_with_the_best_precision():
    scenario = describe_gate(SUMMARY, derive_from(0.8, make_evidence((24, 40), (12, 30), (5, 30))), None)
    assert scenario.is_target_unreachable
    assert scenario.best_precision == pytest.approx(0.6, abs=0.05)
    assert f"at any threshold is an estimated {scenario.best_precision:.2f}" in scenario.warnings[0]


def test_an_unanswered_draw_hides_the_answers_after_it_from_the_test():
    evidence = make_evidence((60, 60))
    assert derive_from(0.8, evidence).certified
    assert not derive_from(
        0.8, replace(evidence, labels=np.where(np.arange(60) == 5, UNANSWERED, 1))
    ).certified


def test_a_certificate_covers_lower_targets_and_a_higher_one_needs_more_answers():
    evidence = make_evidence((25, 25))
    assert [derive_from(target, evidence).certified for target in (0.7, 0.8, 0.81)] == [True, True, False]
    assert derive_from(0.7, evidence).bound == 0.8
    assert derive_from(0.9, make_evidence((100, 100))).bound >= 0.9


def test_a_certificate_is_withdrawn_when_later_answers_refute_it():
    evidence = replace(make_evidence((60, 60)), labels=(np.arange(60) < 30).astype(int))
    assert not derive_from(0.8, evidence).certified


def test_a_due_certificate_stands_until_a_newer_audit_contradicts_it():
    certified = make_evidence((30, 30), (25, 25))
    gates = [
        derive_from(0.8, certified, make_evidence(counts), due="Drift.")
        for counts in ((2, 5), (10, 25), (25, 25))
    ]
    assert [(gate.round, gate.due) for gate in gates] == [(1, "Drift."), (None, None), (2, None)]


def test_a_stored_certificate_stands_until_one_of_its_answers_is_corrected():
    stored = StoredCertificate(0.8, Certificate(0.95, 0.81, 16, 16))
    assert derive_from(0.8, make_evidence((16, 16)), stored_certificate=stored).bound == 0.81
    assert not derive_from(0.8, make_evidence((15, 16)), stored_certificate=stored).certified
    assert not derive_from(0.9, make_evidence((16, 16)), stored_certificate=stored).certified


def test_a_change_of_gate_states_its_cost_in_alerts_and_recall():
    before, after = (describe_gate(SUMMARY, Gate("Deal", 0.8, threshold), None) for threshold in (0.6, 0.95))
    change = compute_gate_change(before, after)
    assert change.true_alert_ratio == pytest.approx(88 * 0.95 / (262 * 0.82))
    assert "from about 262 to 88 in 100,000 posts, and recall falls by an estimated 61%" in change.message


@pytest.mark.parametrize(
    ("alert_count", "post_count", "expected_warning"),
    [(26, 10_000, None), (3, 10_000, "It misses most events"), (0, 100, "none of 100 held-out posts")],
)
def test_a_nearly_silent_gate_has_a_warning(alert_count, post_count, expected_warning):
    holdout = summarize_holdout(SUMMARY, np.full(alert_count, 0.7), post_count, 1.0)
    warnings = describe_gate(SUMMARY, Gate("Deal", 0.8, 0.6), holdout).warnings
    assert [expected_warning in warning for warning in warnings] == ([True] if expected_warning else [])
