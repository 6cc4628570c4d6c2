import random

import pytest
from sklearn.metrics import average_precision_score, precision_recall_curve

from rarebird.errors import InvalidInput
from rarebird.evaluation.metrics import OperatingPoint
from rarebird.evaluation.report import evaluate_predictions
from rarebird.review import Label, Review
from rarebird.schemas.results import Prediction


def make_predictions(scores, threshold=0.5):
    return [Prediction(post_id, None, "Deal", score, score >= threshold) for post_id, score in scores.items()]


def make_gold(positive_ids="", negative_ids=""):
    return [Review(post_id, "Deal", Label.YES) for post_id in positive_ids] + [
        Review(post_id, "Deal", Label.NO) for post_id in negative_ids
    ]


RANKED_PREDICTIONS = make_predictions({"a": 0.9, "b": 0.8, "x": 0.7, "c": 0.6, "y": 0.4, "z": 0.3, "d": 0.2})


@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_match_scikit_learn_with_ties(seed):
    rng = random.Random(seed)
    scores = {str(n): rng.randint(1, 20) / 20 for n in range(300)}
    labels = [rng.random() < score for score in scores.values()]
    gold = make_gold([post_id for post_id, is_positive in zip(scores, labels, strict=True) if is_positive])
    metrics = evaluate_predictions(make_predictions(scores), gold)[0].figures
    precision, recall, _ = precision_recall_curve(labels, list(scores.values()))
    assert metrics.average_precision == pytest.approx(average_precision_score(labels, list(scores.values())))
    assert metrics.recall_at_precision == pytest.approx(recall[precision >= 0.8].max())


def test_positive_with_missing_or_zero_score_is_never_retrieved():
    metrics = evaluate_predictions(make_predictions({"a": 0.9, "b": 0.0}), make_gold("abc"))[0].figures
    assert (metrics.precision, metrics.recall, metrics.average_precision) == (1, 1 / 3, 1 / 3)


def test_gold_without_positives_gives_zero_precision_and_undefined_recall():
    metrics = evaluate_predictions(
        RANKED_PREDICTIONS, make_gold(negative_ids="ab"), baseline=RANKED_PREDICTIONS
    )[0].figures
    assert (metrics.precision, metrics.recall, metrics.average_precision) == (0, None, None)


def test_precision_is_undefined_without_alerts():
    metrics = evaluate_predictions([], make_gold("a"))[0].figures
    assert (metrics.precision, metrics.recall, metrics.average_precision) == (None, 0, 0)


ENTITY_PREDICTIONS = [Prediction("1", "Acme", "Deal", 0.9, True), Prediction("1", "Crux", "Deal", 0.6, True)]


@pytest.mark.parametrize(
    ("predictions", "entity", "expected_alert_count", "expected_precision"),
    [
        (ENTITY_PREDICTIONS, "acme", 2, 0.5),
        (ENTITY_PREDICTIONS, None, 1, 1),
        (make_predictions({"1": 0.9}), "Acme", 1, 1),
    ],
)
def test_entities_are_evaluated_separately_only_if_gold_and_predictions_name_them(
    predictions, entity, expected_alert_count, expected_precision
):
    metrics = evaluate_predictions(predictions, [Review("1", "deal", Label.YES, entity)])[0].figures
    assert (metrics.alerts, metrics.precision, metrics.recall) == (
        expected_alert_count,
        expected_precision,
        1,
    )


def test_later_review_overrides_earlier_one():
    assert evaluate_predictions(RANKED_PREDICTIONS, make_gold("ab", negative_ids="a"))[0].positives == 1


def test_comparison_finds_points_at_baseline_true_positives_and_precision():
    baseline = make_predictions({"a": 1, "d": 1, "x": 1})
    comparison = evaluate_predictions(RANKED_PREDICTIONS, make_gold("abcd"), baseline)[0].comparison
    assert (comparison.relative_recall, comparison.relative_coverage) == (0.5, 1.5)
    assert comparison.at_true_positives == OperatingPoint(0.8, 2, 1.0, 0.5, 1.0, reached=True)
    assert comparison.at_precision == OperatingPoint(0.6, 3, 0.75, 0.5, 1.5, reached=True)


def test_unreachable_baseline_gives_closest_point_marked_as_not_reached():
    predictions, baseline = (
        make_predictions({"x": 0.9, "a": 0.8, "y": 0.7}),
        make_predictions({"a": 1, "b": 1}),
    )
    comparison = evaluate_predictions(predictions, make_gold("ab"), baseline)[0].comparison
    assert (
        comparison.at_true_positives
        == comparison.at_precision
        == OperatingPoint(0.8, 1, 0.5, 0.5, 0.5, False)
    )


def test_reviewed_only_omits_recall_and_counts_unreviewed_alerts():
    gold = [*make_gold("ac", negative_ids="x"), Review("b", "Deal", Label.SKIP)]
    evaluation = evaluate_predictions(
        RANKED_PREDICTIONS, gold, make_predictions({"c": 1, "q": 1}), reviewed_only=True
    )[0]
    metrics = evaluation.figures
    assert (metrics.alerts, metrics.unreviewed, metrics.precision) == (4, 1, 2 / 3)
    assert metrics.recall is metrics.average_precision is metrics.recall_at_precision is None
    assert (evaluation.comparison.baseline.unreviewed, evaluation.comparison.relative_coverage) == (1, 2)


def test_disjoint_scenarios_are_rejected():
    with pytest.raises(InvalidInput, match=r"`Merger`.*`Deal`"):
        evaluate_predictions(RANKED_PREDICTIONS, [Review("a", "Merger", Label.YES)])
