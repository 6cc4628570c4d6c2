"""Guided rule writing on rare scenarios, from one anchor each: `python -m benchmarks.guided_business DATA`.

The expert sees the selected post and its training label, and returns a rule from the benchmark's sheet.
"""

import argparse
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.business import BusinessDataset
from benchmarks.corpora import build_corpus
from benchmarks.guided_report import format_confidence_interval, print_table
from benchmarks.simulation.experts import SheetExpert
from benchmarks.simulation.rule_writing import QueryStep, RuleWritingSimulator
from rarebird.detector import Detector
from rarebird.evaluation.metrics import PrecisionRecallCurve
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.rules.lf import LFRole
from rarebird.rules.rule import ANCHOR, OPPOSER, SUPPORTER, Rule
from rarebird.schemas.selection import Strategy
from rarebird.selection.encoders import load_search_encoders
from rarebird.selection.guide import Guide
from rarebird.selection.paper import PAPER_STRATEGIES

QUERY_COUNT = 30
SUGGESTION_COUNT = 15


class GuidedExperiment:
    """Simulates rule writing on the `business` train split, and evaluates sheets on the test split."""

    def __init__(self, data_directory: Path) -> None:
        business = BusinessDataset(data_directory)
        self.rules = business.rules
        self._train_posts = business.train_posts
        self._test_posts = business.test_posts
        self._test_positives = business.load_positive_ids("test")
        self.simulator = RuleWritingSimulator(
            build_corpus(self._train_posts), load_search_encoders(TRANSFORMER_ENCODER)
        )
        index, positives = self.simulator.index, business.load_positive_ids("train")
        self.positive_masks = {
            scenario: index.make_row_mask(index.find_post_rows(ids)) for scenario, ids in positives.items()
        }
        self.get_average_precision = cache(self._compute_average_precision)

    def get_initial_anchor(self, scenario: str, trial: int) -> Rule:
        """Return the anchor that `trial` starts from. Trials cycle through the scenario's anchors."""
        anchors = [rule for rule in self.rules if rule.scenario == scenario and rule.type == ANCHOR]
        return anchors[trial % len(anchors)]

    def run_trial(self, strategy: Strategy, trial: int) -> dict[str, list[QueryStep]]:
        """Return each scenario's `QUERY_COUNT` steps. `trial` is the random seed."""
        runs, rng = {}, np.random.default_rng(trial)
        for scenario, is_positive in self.positive_masks.items():
            expert = SheetExpert(scenario, self.rules)
            initial_rules = [self.get_initial_anchor(scenario, trial)]
            steps = self.simulator.write_rules(
                scenario, strategy, expert, 2 * is_positive - 1, rng, rules=initial_rules
            )
            runs[scenario] = list(islice(steps, QUERY_COUNT))
        return runs

    def count_outcomes(self, runs: dict[str, list[QueryStep]]) -> list[float]:
        """Count, over all scenarios: uncovered positives shown, covered negatives shown, and final rules."""
        outcomes = [
            (self.positive_masks[name][step.row], step.is_covered)
            for name, steps in runs.items()
            for step in steps
        ]
        rules = {rule for steps in runs.values() for rule in steps[-1].rules}
        return [outcomes.count((True, False)), outcomes.count((False, True)), len(rules)]

    def _compute_average_precision(self, rules: frozenset[Rule]) -> float:
        """Fit the default recipe, and return its test average precision, averaged over scenarios."""
        detector = Detector(sorted(rules, key=lambda rule: rule.id)).fit(self._train_posts)
        scores: dict[str, dict[str, float]] = {scenario: {} for scenario in self.positive_masks}
        for result in detector.predict(self._test_posts, scores=True):
            scores[result.scenario][result.id] = result.score
        return float(
            np.mean(
                [
                    PrecisionRecallCurve(scores[scenario], ids).compute_average_precision()
                    for scenario, ids in self._test_positives.items()
                ]
            )
        )


def build_suggestion_rows(experiment: GuidedExperiment, trial_count: int) -> list[list[object]]:
    """Compare the estimated and true precision of the rules suggested for a one-anchor sheet, by type."""
    precision_pairs: dict[str, list[tuple[float, float]]] = {ANCHOR: [], SUPPORTER: [], OPPOSER: []}
    for scenario, is_positive in experiment.positive_masks.items():
        for anchor in dict.fromkeys(
            experiment.get_initial_anchor(scenario, trial) for trial in range(trial_count)
        ):
            votes = experiment.simulator.apply_rules([anchor]).compute_votes(scenario)
            is_anchored = votes.get_fired_mask(LFRole.ANCHOR, 1)
            for suggestion in Guide(experiment.simulator.index, votes, scenario).suggest(SUGGESTION_COUNT):
                rule, rows = suggestion.rule, experiment.simulator.index.search(suggestion.rule.pattern)
                rows = rows if rule.type == ANCHOR else rows[is_anchored[rows]]
                precision_pairs[rule.type].append(
                    (suggestion.precision, np.mean(is_positive[rows] == (rule.polarity > 0)))
                )
    return [
        [rule_type, len(pairs), *np.mean(pairs, axis=0).round(2), np.abs(np.diff(pairs)).mean().round(2)]
        for rule_type, pairs in precision_pairs.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--strategies", type=Strategy, nargs="+", default=list(Strategy))
    arguments = parser.parse_args()
    experiment, trials = GuidedExperiment(arguments.data), range(arguments.trials)
    runs = {
        strategy: [experiment.run_trial(strategy, trial) for trial in trials]
        for strategy in arguments.strategies
    }
    scenario_count = len(experiment.positive_masks)
    print_table(
        f"Shown in {QUERY_COUNT} queries for each of {scenario_count} scenarios, {len(trials)} trials",
        ["Strategy", "Positives with no vote for", "Negatives with a vote for", "Rules at the end"],
        [
            [
                strategy,
                *(
                    format_confidence_interval(counts, ".1f")
                    for counts in np.transpose([*map(experiment.count_outcomes, trial_runs)])
                ),
            ]
            for strategy, trial_runs in runs.items()
        ],
    )
    header = ["Suggested", "Count", "Estimated precision", "True precision", "Mean error"]
    print_table(
        "Suggestions, against the train labels", header, build_suggestion_rows(experiment, len(trials))
    )

    sheets = {
        "one anchor": [
            frozenset(
                experiment.get_initial_anchor(scenario, trial) for scenario in experiment.positive_masks
            )
            for trial in trials
        ]
    }
    for strategy in (*PAPER_STRATEGIES, Strategy.DEFAULT):
        trial_runs = runs.get(strategy, [])
        sheets[strategy] = [
            frozenset(rule for steps in run.values() for rule in steps[-1].rules) for run in trial_runs
        ]
    scores = (
        (name, [*map(experiment.get_average_precision, rule_sets)])
        for name, rule_sets in sheets.items()
        if rule_sets
    )
    print_table(
        "Average precision on the test half",
        ["Sheet", "Mean", "Worst trial", "Best trial"],
        (
            [name, format_confidence_interval(np.array(values)), f"{min(values):.3f}", f"{max(values):.3f}"]
            for name, values in scores
        ),
    )


if __name__ == "__main__":
    main()
