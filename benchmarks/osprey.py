"""Osprey's tables 4 to 6 and figure 8 on the business benchmark: `python -m benchmarks.osprey DATA`."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import osprey_methods as methods
from benchmarks.osprey_methods import Arrays, OspreyDataset
from rarebird.arrays import Floats
from rarebird.evaluation.report import Evaluation, evaluate_predictions
from rarebird.evaluation.text import format_markdown_table
from rarebird.review import Label, Review
from rarebird.schemas.results import Prediction

BASE_RATES = {"as given": None, "thinned to 0.05%": 0.0005}
LEGACY, BAG, GATED_BAG = "Legacy rules (baseline)", "Disc. bagging", "Disc. bagging + Gen."
SUPERVISED, DEFAULT = "Supervised on reviews, single seed", "Default recipe"
MethodRunner = Callable[[Callable[[OspreyDataset], Arrays]], Arrays]


def create_cached_runner(dataset: OspreyDataset, cache_directory: Path) -> MethodRunner:
    """Return a function that runs a method on `dataset`, caching its arrays under the method's name."""

    def run_method(method: Callable[[OspreyDataset], Arrays]) -> Arrays:
        path = cache_directory / f"{method.__name__}.npz"
        if not path.exists():
            cache_directory.mkdir(parents=True, exist_ok=True)
            np.savez(path, **method(dataset))
        return dict(np.load(path))

    return run_method


def collect_scores(run_method: MethodRunner) -> dict[str, Floats]:
    """Return scores by method name, with a leading seed axis where the table averages over seeds."""
    paper = run_method(methods.run_paper_recipe)
    unbalanced = run_method(methods.run_without_rebalancing)
    supervised = run_method(methods.run_supervised)["members"]
    passes_gate, bagged = paper["generative"] > 0.5, paper["members"].mean(axis=0)
    return {
        LEGACY: run_method(methods.run_legacy_rules)["scores"],
        "Gen.": paper["generative"],
        "Disc. single seed": paper["members"],
        BAG: bagged,
        "Disc. single seed + Gen.": paper["members"] * passes_gate,
        GATED_BAG: bagged * passes_gate,
        "The same, as served": paper["served"],
        "No rebalancing: Gen.": unbalanced["generative"],
        "No rebalancing: Disc.": unbalanced["discriminative"],
        SUPERVISED: supervised,
        "Supervised on reviews, bagging": supervised.mean(axis=0),
        "Supervised on all gold, single seed": run_method(methods.run_supervised_on_gold)["scores"],
        DEFAULT: run_method(methods.run_default_recipe)["scores"],
    }


class Evaluator:
    """Compares scores with the legacy rules' on the test split. A score of 0.5 or more is an alert."""

    def __init__(self, dataset: OspreyDataset, baseline: Floats) -> None:
        self._ids, self._scenarios = [post_index.id for post_index in dataset.test.posts], dataset.scenarios
        positives = np.argwhere(dataset.test.is_positive).tolist()
        self._gold = [
            Review(self._ids[post_index], self._scenarios[scenario_index], Label.YES)
            for scenario_index, post_index in positives
        ]
        self._is_positive, self._baseline = dataset.test.is_positive, self._build_predictions(baseline)

    def __call__(self, scores: Floats) -> list[Evaluation]:
        """Return one evaluation for each seed and scenario."""
        scores_by_seed = scores.reshape(-1, *self._is_positive.shape)
        return [
            evaluation
            for seed_scores in scores_by_seed
            for evaluation in evaluate_predictions(
                self._build_predictions(seed_scores), self._gold, self._baseline
            )
        ]

    def _build_predictions(self, scores: Floats) -> list[Prediction]:
        return [
            Prediction(id, None, scenario, score, score >= 0.5)
            for scenario, row in zip(self._scenarios, scores.tolist(), strict=True)
            for id, score in zip(self._ids, row, strict=True)
            if score > 0
        ]


def extract_metrics(evaluation: Evaluation) -> list[float]:
    """Return the values of `METRIC_NAMES`. A method scores 0 at a baseline point that it cannot reach."""
    metrics = evaluation.figures
    at_count = evaluation.comparison.at_true_positives
    at_precision = evaluation.comparison.at_precision
    return [
        metrics.average_precision,
        metrics.recall_at_precision,
        2 * metrics.true_positives / (metrics.alerts + evaluation.positives),
        *([at_count.precision, at_count.relative_recall] if at_count and at_count.reached else [0.0, 0.0]),
        *(
            [at_precision.relative_coverage, at_precision.relative_recall]
            if at_precision and at_precision.reached
            else [0.0, 0.0]
        ),
    ]


def compute_mean_metrics(evaluations: list[Evaluation]) -> list[float]:
    """Return the mean of each of `METRIC_NAMES` over `evaluations`."""
    return np.mean([extract_metrics(evaluation) for evaluation in evaluations], axis=0).tolist()


METRIC_NAMES = [
    "Average precision",
    "Recall at 0.8",
    "F1 at 0.5",
    "TPs fixed: precision",
    "TPs fixed: relative recall",
    "Precision fixed: relative coverage",
    "Precision fixed: relative recall",
]
FIXED_COUNT_COLUMN, FIXED_PRECISION_COLUMN = 3, 5


def format_table_4(evaluations_by_method: dict[str, list[Evaluation]]) -> str:
    """Format each scenario's precision at the legacy true positives, and coverage at legacy precision."""
    methods_by_title = {
        "Paper": GATED_BAG,
        "Supervised": "Supervised on reviews, bagging",
        "Default": DEFAULT,
    }
    header = ["Scenario", "Positives", "Legacy TPs", "Legacy precision"]
    header += [f"{name}: {metric}" for metric in ("precision", "coverage") for name in methods_by_title]
    rows = [
        [
            evaluation.scenario,
            evaluation.positives,
            evaluation.figures.true_positives,
            evaluation.figures.precision,
        ]
        + [
            extract_metrics(evaluations_by_method[method][scenario_index])[column]
            for column in (FIXED_COUNT_COLUMN, FIXED_PRECISION_COLUMN)
            for method in methods_by_title.values()
        ]
        for scenario_index, evaluation in enumerate(evaluations_by_method[LEGACY])
    ]
    return format_markdown_table(header, rows, digits=2)


def format_table_5(dataset: OspreyDataset, run_method: MethodRunner) -> str:
    """Format the label model's precision and recall on each scenario's Dev and Pre-Test sets."""
    header = ["Scenario", "Reviews"]
    header += [
        f"{set_name}: {metric}"
        for set_name in ("Dev", "Pre-Test")
        for metric in ("rows", "positives", "precision", "recall")
    ]
    rows = [
        [scenario, review_count]
        + [
            cell
            for row_count, positive_count, predicted_count, true_positive_count in set_counts
            for cell in (
                row_count,
                positive_count,
                true_positive_count / max(predicted_count, 1),
                true_positive_count / max(positive_count, 1),
            )
        ]
        for scenario, review_count, set_counts in zip(
            dataset.scenarios,
            run_method(methods.run_supervised)["reviews"].tolist(),
            run_method(methods.run_paper_recipe)["dev"].tolist(),
            strict=True,
        )
    ]
    return format_markdown_table(header, rows, digits=2)


def format_figure_8(
    run_method: MethodRunner,
    evaluator: Evaluator,
    evaluations_by_method: dict[str, list[Evaluation]],
    figure_path: Path | None,
) -> str:
    """Format supervised precision against review count, and plot it to `figure_path` if that is set."""
    review_counts = [
        round(fraction * run_method(methods.run_supervised)["reviews"].mean())
        for fraction in (*methods.LABEL_FRACTIONS, 1)
    ]
    steps = [
        *map(evaluator, run_method(methods.run_label_fractions)["scores"]),
        evaluations_by_method[SUPERVISED],
    ]
    curve = [compute_mean_metrics(step)[FIXED_COUNT_COLUMN] for step in steps]
    if figure_path:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 3.2), layout="constrained")
        axes = figure.add_subplot()
        axes.plot(review_counts, curve, "o-", label="Supervised on reviews")
        for number, name in enumerate((DEFAULT, LEGACY, GATED_BAG, BAG), start=1):
            precision = compute_mean_metrics(evaluations_by_method[name])[FIXED_COUNT_COLUMN]
            axes.axhline(precision, color=f"C{number}", dashes=(number + 1, 1), label=name)
        axes.set(xlabel="Reviews per scenario", ylabel="Precision at the legacy rules' TPs", ylim=(0, 1))
        figure.legend(loc="outside right center", fontsize="small", frameon=False)
        figure.savefig(figure_path, dpi=100)
    return format_markdown_table(
        ["Reviews per scenario", *review_counts], [["Precision, TPs fixed", *curve]], digits=2
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--cache", type=Path, help="keeps each method's scores; delete a file to run it again"
    )
    parser.add_argument("--figure", type=Path, help="where to draw figure 8")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for title, base_rate in BASE_RATES.items():
            dataset = OspreyDataset(arguments.data / "business", base_rate)
            run_method = create_cached_runner(
                dataset,
                (arguments.cache or Path(temporary_directory)) / ("thinned" if base_rate else "given"),
            )
            scores = collect_scores(run_method)
            evaluator = Evaluator(dataset, scores[LEGACY])
            evaluations_by_method = {name: evaluator(method_scores) for name, method_scores in scores.items()}
            ablation = [
                [name, *compute_mean_metrics(evaluations)]
                for name, evaluations in evaluations_by_method.items()
            ]
            table_6 = format_markdown_table(["Method", *METRIC_NAMES], ablation, digits=2)
            print(f"## Table 6, positives {title}\n\n{table_6}\n")
            print(f"## Table 4, positives {title}\n\n{format_table_4(evaluations_by_method)}\n")
            print(f"## Table 5, positives {title}\n\n{format_table_5(dataset, run_method)}\n")
            if base_rate is None:
                figure_8 = format_figure_8(run_method, evaluator, evaluations_by_method, arguments.figure)
                print(f"## Figure 8\n\n{figure_8}\n", flush=True)


if __name__ == "__main__":
    main()
