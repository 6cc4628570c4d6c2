"""Formatting evaluations as Markdown tables, which are also readable in a terminal, and as dicts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import mean
from typing import Any

from rarebird.evaluation.metrics import OperatingPoint
from rarebird.evaluation.report import BaselineComparison, Evaluation, Predictions
from rarebird.review import Label, Review

Cell = str | int | float | None
_UNKNOWN_CELL = "-"


def format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[Cell]], digits: int = 3) -> str:
    """Return a table with aligned columns. Floats get `digits` decimals, and None is shown as `-`."""

    def format_cell(cell: Cell) -> str:
        if isinstance(cell, str):
            return " ".join(cell.split()).replace("|", "\\|")
        if cell is None:
            return _UNKNOWN_CELL
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:.{digits}f}"

    table = [list(map(format_cell, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in table)


def evaluation_to_dict(evaluation: Evaluation) -> dict[str, Any]:
    """Flatten `evaluation` into the record that `rarebird evaluate --json` prints."""
    record = {
        name: getattr(evaluation, name) for name in ("scenario", "positives", "target", "reviewed_only")
    }
    return (
        record | asdict(evaluation.figures) | (asdict(evaluation.comparison) if evaluation.comparison else {})
    )


def format_evaluations(evaluations: Sequence[Evaluation]) -> str:
    """Return the metrics table, any baseline comparison, and footnotes. `evaluations` must not be empty."""
    format_table = _format_reviewed_only_table if evaluations[0].reviewed_only else _format_full_table
    sections = [format_table(evaluations)]
    if comparisons := [
        (evaluation, evaluation.comparison) for evaluation in evaluations if evaluation.comparison
    ]:
        header = ["Scenario", "Cut", "True positives", "Precision", "Relative recall", "Relative coverage"]
        sections.append(
            format_markdown_table(
                header, [row for pair in comparisons for row in _build_comparison_rows(*pair)]
            )
        )
        if any(
            point and not point.reached
            for _, comparison in comparisons
            for point in (comparison.at_true_positives, comparison.at_precision)
        ):
            sections.append("* No threshold reaches the baseline's figure; this is the closest.")
        if unreviewed_count := sum(comparison.baseline.unreviewed for _, comparison in comparisons):
            sections.append(
                f"Alerts of the baseline that have no review, and are left out: {unreviewed_count:,}."
            )
    if scenarios_without_positives := [
        evaluation.scenario for evaluation in evaluations if not evaluation.positives
    ]:
        names = ", ".join(scenarios_without_positives)
        sections.append(f"No answer is a yes for {names}, so recall is unknown there.")
    return "\n\n".join(sections)


def iter_evaluation_warnings(
    evaluations: Sequence[Evaluation], predictions: Predictions, gold: Sequence[Review]
) -> Iterator[str]:
    """Yield warnings that `predictions` and `gold` do not correspond, or cannot support every metric."""
    evaluated_scenarios = {evaluation.scenario.casefold() for evaluation in evaluations}
    if omitted_scenarios := sorted(
        {row.scenario for row in predictions if row.scenario.casefold() not in evaluated_scenarios}
    ):
        names = ", ".join(omitted_scenarios)
        yield f"The gold file has no rows for {names}, so those predictions are left out."
    if predictions and gold and {row.id for row in gold}.isdisjoint(row.id for row in predictions):
        yield "No predicted post is in the gold file. Check that both are about the same posts."
    if gold and not evaluations[0].reviewed_only and all(row.label == Label.YES for row in gold):
        yield "Every gold row counts as a yes. If a column holds yes/no labels, name it `label`."
    predicted_entities = {(row.entity or "").casefold() for row in predictions}
    predicted_ids = {row.id for row in predictions}
    unknown_entities = {
        row.entity
        for row in gold
        if row.entity and row.id in predicted_ids and row.entity.casefold() not in predicted_entities
    }
    if any(predicted_entities) and unknown_entities:
        yield (
            f"No prediction is about {', '.join(sorted(unknown_entities)[:5])}, so those gold answers "
            "count as missed. Name each entity as `rarebird entities list` does."
        )
    if predictions and not evaluations[0].reviewed_only and all(row.alert for row in predictions):
        yield "Every line is an alert, so the ranking ends at the gate. Use `predict --scores` for the rest."


def _build_precision_cells(evaluation: Evaluation) -> list[Cell]:
    metrics = evaluation.figures
    interval = (
        None if metrics.precision is None else f"{metrics.precision_low:.2f} to {metrics.precision_high:.2f}"
    )
    return [metrics.true_positives, metrics.precision, interval]


def _format_full_table(evaluations: Sequence[Evaluation]) -> str:
    header = ["Scenario", "Positives", "Alerts", "True", "Precision", "95% interval", "Recall"]
    header += ["Average precision", f"Recall at precision {evaluations[0].target:g}"]
    recall_rows = [
        [metrics.recall, metrics.average_precision, metrics.recall_at_precision]
        for metrics in (evaluation.figures for evaluation in evaluations)
    ]
    rows: list[list[Cell]] = [
        [
            evaluation.scenario,
            evaluation.positives,
            evaluation.figures.alerts,
            *_build_precision_cells(evaluation),
            *recall_cells,
        ]
        for evaluation, recall_cells in zip(evaluations, recall_rows, strict=True)
    ]
    defined_columns = [
        [value for value in column if value is not None] for column in zip(*recall_rows, strict=True)
    ]
    if len(defined_columns[0]) > 1:
        rows.append(["Mean", *[""] * 5, *map(mean, defined_columns)])
    return format_markdown_table(header, rows)


def _format_reviewed_only_table(evaluations: Sequence[Evaluation]) -> str:
    header = ["Scenario", "Alerts", "Unreviewed", "True", "Precision", "95% interval"]
    rows = [
        [
            evaluation.scenario,
            evaluation.figures.alerts,
            evaluation.figures.unreviewed,
            *_build_precision_cells(evaluation),
        ]
        for evaluation in evaluations
    ]
    table = format_markdown_table(header, rows)
    return f"{table}\n\nOnly reviewed predictions are judged, so recall is unknown."


def _build_comparison_rows(evaluation: Evaluation, comparison: BaselineComparison) -> list[list[Cell]]:
    def build_point_row(name: str, point: OperatingPoint | None) -> list[Cell]:
        if point is None:
            return [name, None, None, None, None]
        name += "" if point.reached else " *"
        return [name, point.true_positives, point.precision, point.relative_recall, point.relative_coverage]

    method, baseline = evaluation.figures, comparison.baseline
    baseline_ratio = 1.0 if baseline.true_positives else None
    rows: list[list[Cell]] = [
        ["Baseline's alerts", baseline.true_positives, baseline.precision, baseline_ratio, baseline_ratio],
        [
            "Alerts",
            method.true_positives,
            method.precision,
            comparison.relative_recall,
            comparison.relative_coverage,
        ],
        build_point_row("At the baseline's true positives", comparison.at_true_positives),
        build_point_row("At the baseline's precision", comparison.at_precision),
    ]
    return [[evaluation.scenario, *row] for row in rows]
