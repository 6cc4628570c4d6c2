"""Simulated sequential audits: their validity, their cost and their stopping."""

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.simulation.audits import ScoreDistribution, SimulatedAudit, simulate_target_changes


def run_audit(distribution, seed, budget, batch_size):
    audit = SimulatedAudit(distribution.summary, *distribution.draw_pool(np.random.default_rng(seed)), 0.8)
    audit.run(0.8, budget, batch_size)
    return audit


@pytest.mark.parametrize("distribution", [ScoreDistribution(0.795, 0.795), ScoreDistribution(0.95, 0.4)])
def test_a_reviewer_who_peeks_resumes_and_changes_the_target_rarely_gets_a_false_certificate(distribution):
    rng = np.random.default_rng(0)
    false_count = sum(simulate_target_changes(distribution, 0.8, 6, 50, rng) for _ in range(150))
    assert binomtest(false_count, 150, 0.05, "greater").pvalue > 0.05


def test_each_sample_is_a_prefix_of_the_pool_whatever_the_targets_and_batch_sizes():
    distribution, rng = ScoreDistribution(0.98, 0.5), np.random.default_rng(0)
    scores, labels = distribution.draw_pool(rng)
    audit = SimulatedAudit(distribution.summary, scores, labels, 0.8)
    for target in (0.8, 0.8, 0.6, 0.9, 0.8, 0.7):
        assert audit.answer_batch(target, rng.integers(1, 80), ignore_stop=True)
        evidence = audit.evidence
        for threshold, yeses, size in zip(evidence.design.thresholds, *evidence.sample_counts, strict=True):
            assert labels[scores >= threshold][:size].sum() == yeses
    assert evidence.sample_counts[1].min() > 0


def test_a_precise_scorer_is_certified_early_and_more_answers_lower_the_threshold():
    distribution = ScoreDistribution(0.95, 0.95)
    early, late = ([run_audit(distribution, seed, budget, 10) for seed in range(21)] for budget in (40, 300))
    assert np.median([audit.first_certified_count for audit in late]) <= 40
    assert min((audit.evidence.find_certified_index(0.8) or 0) for audit in late) > np.median(
        [audit.evidence.find_certified_index(0.8) or 0 for audit in early]
    )


@pytest.mark.parametrize("precision", [0.5, 1.0])
def test_an_audit_stops_by_itself_once_more_answers_cannot_help(precision):
    evidence = run_audit(ScoreDistribution(precision, precision), 0, 2000, 10).evidence
    assert evidence.answer_count <= 100
    assert evidence.find_certified_index(0.8) == (len(evidence.cursors) - 1 if precision == 1 else None)


def test_one_large_batch_is_not_all_spent_on_the_first_threshold():
    certificates = [
        run_audit(ScoreDistribution(0.97, 0.97), seed, 150, 150).evidence.certify_target(0.8)
        for seed in range(21)
    ]
    assert np.median([certificate.threshold if certificate else 1 for certificate in certificates]) < 0.6
