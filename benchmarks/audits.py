"""Sequential audits: their validity and cost in simulation, and their gates and recall on the suite.

Each scenario of the suite is trained on its train split. Each run then ingests a random half of the test
split, audits that with the holdout set, and is scored on the other half.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from benchmarks.report import create_parser, print_header, print_row
from benchmarks.simulation.audits import ScoreDistribution, SimulatedAudit, simulate_target_changes
from benchmarks.simulation.bargain_peer import find_bargain_threshold
from benchmarks.tasks import CORPUS_NAMES, load_task
from rarebird.arrays import Bools, Floats
from rarebird.auditing.gates import AuditRecord, derive_gate
from rarebird.auditing.quality import HoldoutSummary, describe_gate, summarize_holdout
from rarebird.auditing.recall import draw_recall_sample, measure_recall
from rarebird.auditing.recall_frame import score_frame
from rarebird.detector import Detector
from rarebird.inference.final_stage import run_final_stage
from rarebird.models.encoder_loading import load_encode_function
from rarebird.posts.corpus import Shard
from rarebird.posts.deduplication import is_holdout
from rarebird.schemas.gates import ScenarioSummary

TARGET, ALPHA, BUDGET, BATCH_SIZE = 0.8, 0.05, 150, 10
# The first answers come in the workbench's smaller batches, to resolve the first certificate.
_EARLY_BUDGET, _EARLY_BATCH_SIZE = 40, 5
_PEER_THRESHOLD_COUNTS = 5, 10, 20
GATE_BUDGET, RECALL_BUDGET, MIN_GATE_PRECISION = 50, 300, 0.7
# The share of ingested posts that the traffic sample keeps.
TRAFFIC_SAMPLE_FRACTION = 0.25


def report_false_certificates(run_count: int) -> None:
    """Print how often a reviewer who peeks, resumes and changes the target gets any false certificate."""
    print_header("True precision, top to floor", "False certificates in 400 answers", "p, against 5%")
    for distribution in (ScoreDistribution(0.795, 0.795), ScoreDistribution(0.95, 0.4)):
        rng = np.random.default_rng(0)
        false_count = sum(
            simulate_target_changes(distribution, TARGET, 10, 40, rng) for _ in range(run_count)
        )
        p_value = binomtest(false_count, run_count, ALPHA, "greater").pvalue
        print_row(
            f"{distribution.top} to {distribution.bottom}", f"{false_count / run_count:.1%}", f"{p_value:.2f}"
        )


def report_certification_cost(run_count: int) -> None:
    """Print how soon audits certify, and how much of the best threshold's recall they keep."""
    print_header("True precision, top to floor", f"Certified in {BUDGET}", "Median answers", "Recall kept")
    for distribution in (
        ScoreDistribution(0.9, 0.9),
        ScoreDistribution(0.95, 0.95),
        ScoreDistribution(0.95, 0.4),
        ScoreDistribution(0.98, 0.3, 2),
    ):
        rng, first_counts, kept_recalls = np.random.default_rng(0), [], []
        for _ in range(run_count):
            audit = SimulatedAudit(distribution.summary, *distribution.draw_pool(rng), TARGET)
            audit.run(TARGET, _EARLY_BUDGET, _EARLY_BATCH_SIZE)
            certificate = audit.run(TARGET, BUDGET, BATCH_SIZE).certify_target(TARGET)
            first_counts.append(audit.first_certified_count or np.inf)
            kept_recalls.append(
                distribution.compute_kept_recall(certificate.threshold, TARGET) if certificate else 0
            )
        print_row(
            f"{distribution.top} to {distribution.bottom}{', quadratic' * (distribution.exponent == 2)}",
            f"{np.mean(np.array(kept_recalls) > 0):.0%}",
            f"{np.median(first_counts):.0f}",
            f"{np.mean(kept_recalls):.2f}",
        )


def report_simulated_peer(run_count: int) -> None:
    """Print the same measures for BARGAIN, on the pool whose precision falls from 0.95 to 0.4."""
    print_header("BARGAIN, 0.95 to 0.4", f"Certified in {BUDGET}", "Recall kept", "Falsely certified")
    distribution = ScoreDistribution(0.95, 0.4)
    for count in _PEER_THRESHOLD_COUNTS:
        rng = np.random.default_rng(0)
        results = (
            find_bargain_threshold(*distribution.draw_pool(rng), TARGET, ALPHA, BUDGET, count, seed)
            for seed in range(run_count)
        )
        thresholds = np.array([threshold for threshold in results if threshold is not None])
        print_row(
            f"M = {count}, {run_count} runs",
            f"{len(thresholds) / run_count:.0%}",
            f"{sum(distribution.compute_kept_recall(value, TARGET) for value in thresholds) / run_count:.2f}",
            f"{np.sum(distribution.compute_precision(thresholds) < TARGET) / run_count:.1%}",
        )


@dataclass(frozen=True)
class ScoredScenario:
    """The scores and labels of the holdout set and of the test split, for which `is_test` is true."""

    name: str
    summary: ScenarioSummary
    holdout: HoldoutSummary
    scores: Floats
    labels: Bools
    is_test: Bools

    def draw_pool(self, rng: np.random.Generator) -> tuple[Floats, Bools, Floats, Bools, float]:
        """Return the scores and labels of a shuffled pool, those of the unseen half, and its event count."""
        rows = rng.permutation(np.flatnonzero(self.scores >= self.summary.floor))
        is_unseen = self.is_test[rows] & (rng.random(len(rows)) < 0.5)
        pool, unseen = rows[~is_unseen], rows[is_unseen]
        event_count = np.count_nonzero(self.labels & self.is_test) / 2
        return self.scores[pool], self.labels[pool], self.scores[unseen], self.labels[unseen], event_count


def iter_scored_scenarios(data: Path, is_dev: bool, encoder: str) -> Iterator[ScoredScenario]:
    """Train each corpus from its rules, and score every post of its holdout set and its test split."""
    for corpus_name in CORPUS_NAMES:
        task = load_task(data / corpus_name, is_dev)
        with warnings.catch_warnings(action="ignore"):
            detector = Detector(task.rules, encoder=encoder).fit(task.train.posts)
        holdout_rows = np.flatnonzero(is_holdout(Shard.from_posts(task.train.posts).dedup_keys))
        posts = [*(task.train.posts[row] for row in holdout_rows), *task.test.posts]
        floors = {scenario: summary.floor for scenario, summary in detector.summaries.items()}
        final_stage = partial(run_final_stage, detector.release, load_encode_function(encoder))
        for scenario, frame in score_frame(detector.release, floors, posts, None, final_stage).items():
            summary, is_test = detector.summaries[scenario], np.arange(len(posts)) >= len(holdout_rows)
            positive_ids = task.train.positive_ids[scenario] | task.test.positive_ids[scenario]
            holdout = summarize_holdout(summary, frame.scores[~is_test], len(holdout_rows), 1.0)
            labels = np.array([post.id in positive_ids for post in frame.posts])
            yield ScoredScenario(
                f"{corpus_name}: {scenario}", summary, holdout, frame.scores, labels, is_test
            )


def report_gates(scenarios: list[ScoredScenario], run_count: int) -> None:
    """Print the precision of each gate on unseen posts, before and after a short audit, and its warnings."""
    print_header(
        "Scenario", "Average precision", "Pool", "Precision before", "After", "Recall after",
        "Said out of reach", "Precise or said so", "Recall under 0.05, unwarned",
    )  # fmt: skip
    passed_count = 0
    for scenario in scenarios:
        rng, summary, runs = np.random.default_rng(0), scenario.summary, []
        test_scores, test_labels = scenario.scores[scenario.is_test], scenario.labels[scenario.is_test]
        for _ in range(run_count):
            scores, labels, unseen_scores, unseen_labels, _ = scenario.draw_pool(rng)
            evidence = SimulatedAudit(summary, scores, labels, TARGET).run(TARGET, GATE_BUDGET, BATCH_SIZE)
            gate = derive_gate(summary, TARGET, [AuditRecord(1, evidence)])
            description = describe_gate(summary, gate, scenario.holdout)
            alert_labels = unseen_labels[unseen_scores >= gate.threshold]
            true_count, is_unreachable = alert_labels.sum(), description.is_target_unreachable
            is_precise = len(alert_labels) and true_count >= MIN_GATE_PRECISION * len(alert_labels)
            recall = np.mean(test_scores[test_labels] >= gate.threshold)
            is_warned = is_unreachable or any("most events" in warning for warning in description.warnings)
            is_silent = recall < 0.05 and not is_warned
            runs.append(
                (
                    len(scores),
                    true_count,
                    len(alert_labels),
                    recall,
                    is_unreachable,
                    is_precise or is_unreachable,
                    is_silent,
                )
            )
        pool_size, true_count, alert_count, recall, *rates = np.mean(runs, axis=0)
        labels_before = test_labels[test_scores >= summary.get_uncertified_threshold(TARGET)]
        passed_count += bool(true_count >= MIN_GATE_PRECISION * alert_count > 0 or rates[0] >= 0.5)
        print_row(
            scenario.name,
            f"{average_precision_score(test_labels, test_scores):.2f}",
            f"{pool_size:.0f}",
            f"{labels_before.mean():.2f}" if len(labels_before) else "no alert",
            f"{true_count / alert_count:.2f}" if alert_count else "no alert",
            f"{recall:.2f}",
            *(f"{rate:.0%}" for rate in rates),
        )
    print(
        f"\nAfter {GATE_BUDGET} answers, {passed_count} of {len(scenarios)} scenarios have a precision of "
        f"{MIN_GATE_PRECISION} over all runs, or say in most runs that the target is out of reach."
    )


def report_peer(scenarios: list[ScoredScenario], run_count: int) -> None:
    """Print the certified thresholds of Rarebird and of BARGAIN, on the same pools."""
    rng, runs = np.random.default_rng(0), defaultdict[str, list[tuple[bool, bool, float]]](list)
    for scenario in scenarios:
        for seed in range(run_count):
            scores, labels, unseen_scores, unseen_labels, event_count = scenario.draw_pool(rng)
            evidence = SimulatedAudit(scenario.summary, scores, labels, TARGET).run(
                TARGET, BUDGET, BATCH_SIZE
            )
            certificate = evidence.certify_target(TARGET)
            thresholds = {
                "Rarebird, certified": certificate.threshold if certificate else None,
                "Rarebird, certified or not": derive_gate(
                    scenario.summary, TARGET, [AuditRecord(1, evidence)]
                ).threshold,
            } | {
                f"BARGAIN, M = {count}": find_bargain_threshold(
                    scores, labels, TARGET, ALPHA, BUDGET, count, seed
                )
                for count in _PEER_THRESHOLD_COUNTS
            }
            for system, threshold in thresholds.items():
                alert_labels = unseen_labels[unseen_scores >= (threshold or np.inf)]
                is_missed = alert_labels.sum() < TARGET * len(alert_labels)
                runs[system].append((threshold is not None, is_missed, alert_labels.sum() / event_count))
    print_header("System", "Runs with a threshold", "Runs under the target on unseen posts", "Recall there")
    for system, system_runs in runs.items():
        certified_rate, missed_rate, recall = np.mean(system_runs, axis=0)
        print_row(system, f"{certified_rate:.0%}", f"{missed_rate:.1%}", f"{recall:.2f}")


def report_recall_intervals(scenarios: list[ScoredScenario], run_count: int) -> None:
    """Print how often the interval covers the gate's recall on the test split, and its half-width."""
    print_header("Scenario", "Recall", "Mean estimate", "Covered", "Half-width")
    rng, means = np.random.default_rng(0), []
    for scenario in scenarios:
        threshold, runs = scenario.summary.get_uncertified_threshold(TARGET), []
        recall = np.mean(scenario.scores[scenario.is_test & scenario.labels] >= threshold)
        for _ in range(run_count):
            is_sampled = ~scenario.is_test | (rng.random(len(scenario.scores)) < TRAFFIC_SAMPLE_FRACTION)
            scores, labels = scenario.scores[is_sampled], scenario.labels[is_sampled]
            strata, draws = draw_recall_sample(scores, scenario.summary, rng)
            draws = draws[scores[draws] < threshold][:RECALL_BUDGET]
            result = measure_recall(strata, scores[draws], labels[draws].astype(np.int64), threshold)
            runs.append(
                (result.estimate, result.lower <= recall <= result.upper, (result.upper - result.lower) / 2)
            )
        means.append(np.mean(runs, axis=0))
        print_row(
            scenario.name,
            f"{recall:.2f}",
            f"{means[-1][0]:.2f}",
            f"{means[-1][1]:.0%}",
            f"{means[-1][2]:.2f}",
        )
    _, coverage, half_width = np.mean(means, axis=0)
    print_row("All", "", "", f"{coverage:.1%}", f"{half_width:.2f}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="runs per simulated row, and over the suite")
    parser.add_argument("--only", choices=["simulation", "suite"])
    parser.add_argument("--dev", action="store_true", help="use the halves of each train split, for tuning")
    parser.add_argument("--encoder", default="none")
    arguments = parser.parse_args()
    if arguments.only != "suite":
        report_false_certificates(arguments.runs)
        report_certification_cost(arguments.runs)
        report_simulated_peer(max(arguments.runs // 10, 1))
    if arguments.only != "simulation":
        scenarios = list(iter_scored_scenarios(arguments.data, arguments.dev, arguments.encoder))
        for report in (report_gates, report_peer, report_recall_intervals):
            report(scenarios, max(arguments.runs // len(scenarios), 1))


if __name__ == "__main__":
    main()
