"""Per-scenario evaluation of predictions against gold labels."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rarebird.errors import InvalidInput
from rarebird.evaluation.metrics import OperatingPoint, PrecisionRecallCurve
from rarebird.labeling.intervals import compute_clopper_pearson_interval
from rarebird.review import Label, Review
from rarebird.schemas.results import Prediction, Result

Predictions = Sequence[Prediction | Result]


@dataclass(frozen=True)
class EvaluationMetrics:
    """The metrics of one method on one scenario. None means undefined.

    Precision is undefined without an evaluated alert. The recall metrics are undefined without a gold
    positive, and with `reviewed_only`.
    """

    alerts: int
    unreviewed: int
    """The number of alerts that have no gold label, and that `reviewed_only` excludes from the metrics."""
    true_positives: int
    precision: float | None
    precision_low: float
    precision_high: float
    """The bounds of the 95% Clopper-Pearson interval."""
    recall: float | None
    average_precision: float | None
    recall_at_precision: float | None


@dataclass(frozen=True)
class BaselineComparison:
    """The metrics of Osprey's tables 4 and 6. The two `relative_*` fields compare the alerts as raised."""

    baseline: EvaluationMetrics
    relative_recall: float | None
    relative_coverage: float | None
    at_true_positives: OperatingPoint | None
    at_precision: OperatingPoint | None


@dataclass(frozen=True)
class Evaluation:
    """One scenario's result. `positives` counts gold positives; `recall_at_precision` is at `target`."""

    scenario: str
    positives: int
    target: float
    reviewed_only: bool
    figures: EvaluationMetrics
    comparison: BaselineComparison | None
    curves: Sequence[PrecisionRecallCurve] = field(repr=False, compare=False)
    """The method's curve, then the baseline's if there is one."""


class _MethodResult(NamedTuple):
    figures: EvaluationMetrics
    curve: PrecisionRecallCurve
    true_alerts: set[Hashable]


def evaluate_predictions(
    predictions: Predictions,
    gold: Sequence[Review],
    baseline: Predictions | None = None,
    reviewed_only: bool = False,
    target: float = 0.8,
) -> list[Evaluation]:
    """Return one evaluation per scenario in `gold`, or per predicted scenario if `gold` is empty.

    A candidate without a positive label in `gold` counts as negative. With `reviewed_only`, an unlabeled one
    is excluded instead and recall is not reported, as in Osprey, where only predicted positives were
    reviewed. `target` is the precision at which recall is reported.

    Raises `InvalidInput` if `target` is outside (0, 1], or if `gold` and `predictions` share no scenario.
    """
    if not 0 < target <= 1:
        raise InvalidInput(
            f"The target precision must be above 0 and at most 1, such as 0.8; not {target:g}."
        )
    gold_by_scenario = _group_by_scenario(gold)
    predictions_by_scenario = _group_by_scenario(predictions)
    baseline_by_scenario = _group_by_scenario(baseline or ())
    if (
        gold_by_scenario
        and predictions_by_scenario
        and not gold_by_scenario.keys() & predictions_by_scenario.keys()
    ):
        raise InvalidInput(
            f"The gold answers are about {_format_scenario_names(gold_by_scenario)}, "
            f"but the predictions about {_format_scenario_names(predictions_by_scenario)}. "
            "Spell each scenario the same way in both."
        )
    evaluations = []
    for scenario_key in sorted(gold_by_scenario.keys() or predictions_by_scenario.keys()):
        methods = [predictions_by_scenario.get(scenario_key, [])] + (
            [] if baseline is None else [baseline_by_scenario.get(scenario_key, [])]
        )
        ground_truth = _GroundTruth(gold_by_scenario.get(scenario_key, []), methods)
        results = [ground_truth.evaluate_method(method, reviewed_only, target) for method in methods]
        evaluations.append(
            Evaluation(
                gold_by_scenario[scenario_key][0].scenario
                if gold_by_scenario
                else predictions_by_scenario[scenario_key][0].scenario,
                len(ground_truth.positives),
                target,
                reviewed_only,
                results[0].figures,
                None if baseline is None else _compare_with_baseline(*results),
                [result.curve for result in results],
            )
        )
    return evaluations


def filter_gold_by_post_ids(gold: Sequence[Review], post_ids: Collection[str]) -> list[Review]:
    """Return the reviews in `gold` whose post is in `post_ids`.

    Raises `InvalidInput` if that removes all of them, since every alert would then count as a false positive.
    """
    matching_reviews = [review for review in gold if review.id in post_ids]
    if gold and not matching_reviews:
        raise InvalidInput(
            f"No gold answer is about these posts; the first has the id `{gold[0].id[:60]}`. "
            "Give the posts the ids that the gold answers use."
        )
    return matching_reviews


def _group_by_scenario[T: Prediction | Result | Review](rows: Iterable[T]) -> dict[str, list[T]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.scenario.casefold()].append(row)
    return grouped


def _format_scenario_names[T: Prediction | Result | Review](grouped: dict[str, list[T]]) -> str:
    return ", ".join(f"`{rows[0].scenario[:60]}`" for rows in list(grouped.values())[:5])


class _GroundTruth:
    """One scenario's gold labels, keyed by (post, entity) if `gold` and every method name entities.

    Otherwise they are keyed by post: a post takes its highest score, and is positive if any of its entities
    is.
    """

    def __init__(self, gold: Sequence[Review], methods: Sequence[Predictions]) -> None:
        self._is_entity_level = any(row.entity for row in gold) and all(
            any(row.entity for row in method) for method in methods if method
        )
        self._post_level_ids = {row.id for row in gold} - {row.id for row in gold if row.entity}
        # A later review overrides an earlier one.
        latest_reviews = {(row.id, (row.entity or "").casefold()): row for row in gold}.values()
        self.positives = {self._make_key(row) for row in latest_reviews if row.label == Label.YES}
        self._labeled_keys = {self._make_key(row) for row in latest_reviews if row.label != Label.SKIP}

    def _make_key(self, row: Prediction | Result | Review) -> Hashable:
        is_entity_level = self._is_entity_level and row.id not in self._post_level_ids
        return (row.id, (row.entity or "").casefold()) if is_entity_level else row.id

    def evaluate_method(self, predictions: Predictions, reviewed_only: bool, target: float) -> _MethodResult:
        """Return the metrics, the precision-recall curve and the true alerts of `predictions`."""
        scores: dict[Hashable, float] = {}
        alerts = set()
        for row in predictions:
            key = self._make_key(row)
            if not reviewed_only or key in self._labeled_keys:
                scores[key] = max(row.score, scores.get(key, 0))
            if row.alert:
                alerts.add(key)
        curve, true_alerts = PrecisionRecallCurve(scores, self.positives), alerts & self.positives
        evaluated_count = len(alerts & self._labeled_keys if reviewed_only else alerts)
        true_positive_count = len(true_alerts)
        has_recall = self.positives and not reviewed_only
        metrics = EvaluationMetrics(
            len(alerts),
            len(alerts) - evaluated_count,
            true_positive_count,
            true_positive_count / evaluated_count if evaluated_count else None,
            *compute_clopper_pearson_interval(true_positive_count, evaluated_count),
            recall=true_positive_count / len(self.positives) if has_recall else None,
            average_precision=curve.compute_average_precision() if has_recall else None,
            recall_at_precision=curve.compute_recall_at_precision(target) if has_recall else None,
        )
        return _MethodResult(metrics, curve, true_alerts)


def _compare_with_baseline(method: _MethodResult, baseline: _MethodResult) -> BaselineComparison:
    baseline_true_alerts = baseline.true_alerts
    return BaselineComparison(
        baseline.figures,
        len(method.true_alerts & baseline_true_alerts) / len(baseline_true_alerts)
        if baseline_true_alerts
        else None,
        len(method.true_alerts) / len(baseline_true_alerts) if baseline_true_alerts else None,
        method.curve.find_point_at_true_positives(baseline_true_alerts),
        method.curve.find_point_at_precision(baseline.figures.precision or 0, baseline_true_alerts),
    )
