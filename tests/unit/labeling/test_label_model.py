import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone
from sklearn.metrics import average_precision_score

from rarebird.errors import InvalidInput, NotReady
from rarebird.labeling.label_model import LabelModel


def make_label_matrix(accuracies, coverages, class_balance=(0.5, 0.5), row_count=5000, seed=0):
    """Return the votes of conditionally independent multiclass LFs, and the true labels."""
    rng, class_count, shape = np.random.default_rng(seed), len(class_balance), (row_count, len(accuracies))
    true_labels = rng.choice(class_count, row_count, p=class_balance)
    wrong_labels = (true_labels[:, None] + rng.integers(1, class_count, shape)) % class_count
    votes = np.where(rng.random(shape) < accuracies, true_labels[:, None], wrong_labels)
    return np.where(rng.random(shape) < coverages, votes, -1), true_labels


def make_rare_class_label_matrix(recalls, false_positive_rates, base_rate=0.01, row_count=20_000, seed=0):
    """Return the votes of LFs that vote only for a rare class, and the true labels."""
    rng = np.random.default_rng(seed)
    true_labels = rng.random(row_count) < base_rate
    hits = rng.random((row_count, len(recalls))) < np.where(
        true_labels[:, None], recalls, false_positive_rates
    )
    return np.where(hits, 1, -1), true_labels


def fit_predict_proba(votes, **fit_arguments):
    return LabelModel().fit(votes, **fit_arguments).predict_proba(votes)[:, 1]


def get_total_weights(model, label=1):
    return (model.weights_.sum_weights + model.weights_.max_weights)[:, label]


def test_accuracy_is_near_optimal_and_above_majority_vote():
    accuracies = np.array([0.95, 0.9, 0.7, 0.6, 0.55, 0.55, 0.52, 0.5])
    votes, true_labels = make_label_matrix(accuracies, 0.5)
    signs = np.where(votes < 0, 0, 2 * votes - 1)
    optimal_accuracy, majority_accuracy = (
        np.mean((signs @ weights > 0) == true_labels) for weights in (logit(accuracies), np.ones(8))
    )
    accuracy = np.mean(LabelModel().fit(votes).predict(votes) == true_labels)
    assert accuracy > optimal_accuracy - 0.025
    assert accuracy > majority_accuracy + 0.05


def test_fit_supports_more_than_two_classes():
    votes, true_labels = make_label_matrix([0.9, 0.8, 0.7, 0.4, 0.25], 0.7, (0.4, 0.3, 0.2, 0.1))
    model = LabelModel(4).fit(votes)
    assert np.allclose(model.predict_proba(votes).sum(axis=1), 1)
    assert np.mean(model.predict(votes) == true_labels) > 0.8
    assert np.all(np.diff(model.class_balance_) < 0)


def test_very_unequal_class_coverage_does_not_change_predictions():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(0, 4, 4000)
    hits = (true_labels[:, None] == np.arange(4)) & (rng.random((4000, 4)) < [0.9, 0.8, 0.7, 0.01])
    votes = np.where(hits, np.arange(4), -1)
    is_covered = hits.any(axis=1)
    assert np.array_equal(LabelModel(4).fit(votes).predict(votes)[is_covered], true_labels[is_covered])


def test_sparse_and_dense_inputs_give_equal_probabilities():
    votes, _ = make_label_matrix([0.9, 0.7, 0.6], 0.4)
    for matrix in (sparse.csr_matrix(votes + 1), sparse.coo_array(votes + 1), sparse.csr_array(votes)):
        assert np.array_equal(fit_predict_proba(matrix), fit_predict_proba(votes))


def test_snorkel_arguments_are_accepted():
    votes, true_labels = make_label_matrix([0.9, 0.8, 0.8], 0.8, (0.7, 0.3))
    model = LabelModel(cardinality=2, verbose=True)
    model.fit(L_train=votes, Y_dev=true_labels[:500], n_epochs=500, lr=0.01, log_freq=100, seed=123)
    assert model.class_balance_[1] == pytest.approx(true_labels[:500].mean())
    assert model.score(L=votes, Y=true_labels, tie_break_policy="random")["accuracy"] > 0.85
    predictions, probabilities = model.predict(L=votes, return_probs=True)
    assert np.array_equal(predictions, probabilities.argmax(axis=1))
    assert clone(model).get_params() == model.get_params()


def test_class_balance_is_estimated_for_rare_and_balanced_classes():
    balanced_base_rate = LabelModel().fit(make_label_matrix([0.8] * 4, 0.3)[0]).class_balance_[1]
    rare_base_rate = (
        LabelModel().fit(make_rare_class_label_matrix([0.3] * 3, [0.003] * 3)[0]).class_balance_[1]
    )
    assert balanced_base_rate == pytest.approx(0.5, abs=0.03)
    assert 0.005 < rare_base_rate < 0.02


def test_mean_probability_equals_specified_class_balance():
    votes, _ = make_rare_class_label_matrix([0.3] * 3, [0.003] * 3)
    assert fit_predict_proba(votes, class_balance=[0.996, 0.004]).mean() == pytest.approx(0.004, rel=0.01)


def test_specified_class_balance_lowers_threshold_for_rare_class():
    votes, true_labels = make_rare_class_label_matrix([0.8], [0.07], base_rate=0.05)
    model = LabelModel(class_balance=[0.95, 0.05]).fit(votes)
    predictions, probabilities = model.predict(votes, return_probs=True)
    assert probabilities[:, 1].max() < 0.5
    assert predictions[true_labels].mean() > 0.75
    assert predictions.mean() < 0.15


@pytest.mark.parametrize("lf_count", [1, 2, 5])
def test_probability_increases_with_positive_votes_and_is_below_base_rate_without_votes(lf_count):
    votes, _ = make_rare_class_label_matrix([0.4] * lf_count, [0.003] * lf_count)
    model = LabelModel().fit(votes)
    probabilities, vote_counts = model.predict_proba(votes)[:, 1], (votes > 0).sum(axis=1)
    assert (
        probabilities[vote_counts == 0].max()
        <= model.class_balance_[1]
        < probabilities[vote_counts > 0].min()
    )
    assert np.all(np.diff([probabilities[vote_counts == n].mean() for n in np.unique(vote_counts)]) > 0)


def test_duplicate_lfs_do_not_change_probabilities():
    votes, _ = make_label_matrix([0.9, 0.7, 0.6, 0.8], 0.4)
    assert np.allclose(fit_predict_proba(votes[:, [0, 1, 2, 3, *[2] * 10]]), fit_predict_proba(votes))


def test_near_duplicate_lf_barely_changes_probabilities():
    votes, _ = make_label_matrix([0.9, 0.7, 0.6, 0.8], 0.4)
    near_duplicate = np.where(np.random.default_rng(1).random(len(votes)) < 0.98, votes[:, 2], -1)
    assert (
        np.abs(fit_predict_proba(np.column_stack([votes, near_duplicate])) - fit_predict_proba(votes)).mean()
        < 0.01
    )


def test_lf_order_does_not_change_probabilities():
    votes, _ = make_label_matrix(np.linspace(0.55, 0.9, 20), 0.2)
    assert np.allclose(fit_predict_proba(votes[:, ::-1]), fit_predict_proba(votes))


def test_vote_never_lowers_probability_of_its_class():
    votes, true_labels = make_label_matrix([0.9, 0.9, 0.9, 0.02], 0.6)
    model = LabelModel().fit(votes, true_labels)
    for label in (0, 1):
        with_vote, without_vote = votes.copy(), votes.copy()
        with_vote[:, 3], without_vote[:, 3] = label, -1
        assert np.all(model.predict_proba(with_vote)[:, label] >= model.predict_proba(without_vote)[:, label])


@pytest.mark.parametrize(
    "votes",
    [
        np.repeat(make_rare_class_label_matrix([0.5], [0.01], row_count=2000)[0], 500, axis=1),
        np.tile([[1, 0], [-1, -1], [0, 1]], (100, 1)),
        np.tile([[1, 0]], (100, 1)),
        np.full((50, 3), -1),
        np.ones((1, 1), dtype=int),
    ],
    ids=["500 identical LFs", "two conflicting LFs", "conflict on every row", "no votes", "one vote"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_label_matrices_give_finite_probabilities(votes):
    unseen_votes = np.random.default_rng(0).integers(-1, 2, (100, votes.shape[1]))
    assert np.isfinite(LabelModel().fit(votes).predict_proba(np.vstack([votes, unseen_votes]))).all()


def test_random_broad_lf_gets_negligible_weight_in_balanced_task():
    votes, true_labels = make_label_matrix([0.9] * 5 + [0.5], [0.15] * 5 + [0.9])
    model, is_covered = LabelModel().fit(votes), (votes[:, :5] >= 0).any(axis=1)
    assert np.mean((model.predict(votes) == true_labels)[is_covered]) > 0.88
    assert get_total_weights(model)[5] < 0.1 * get_total_weights(model)[:5].min()


@pytest.mark.parametrize("coverage", [0.9, 0.2])
def test_random_lf_does_not_inflate_rare_class_balance(coverage):
    votes, true_labels = make_rare_class_label_matrix([0.3] * 5 + [coverage], [0.001] * 5 + [coverage])
    model = LabelModel().fit(votes)
    average_precision = average_precision_score(true_labels, model.predict_proba(votes)[:, 1])
    assert average_precision > average_precision_score(true_labels, fit_predict_proba(votes[:, :5])) - 0.03
    assert model.class_balance_[1] < 0.04


def test_features_lower_weight_of_inaccurate_lf_without_overlap():
    rng = np.random.default_rng(0)
    true_labels = rng.random(6000) < 0.05
    features = (rng.normal(size=(6000, 20)) + 3 * true_labels[:, None] * np.eye(20)[0]) / 5
    lf_indices = np.where(true_labels, rng.integers(0, 3, 6000), np.where(rng.random(6000) < 0.02, 3, -1))
    votes = np.where(lf_indices[:, None] == np.arange(4), 1, -1)
    vote_only_weights, text_weights = (
        get_total_weights(LabelModel().fit(votes, features=text_features))
        for text_features in (None, features)
    )
    assert np.ptp(vote_only_weights) < 0.1
    assert text_weights[3] < text_weights[:3].min() - 1.5


def test_lf_with_few_hits_does_not_lower_weight_of_broad_lf():
    rng = np.random.default_rng(0)
    true_labels = np.arange(6000) < 200
    features = (rng.normal(size=(6000, 20)) + 3 * true_labels[:, None] * np.eye(20)[0]) / 5
    features[:3, 0] *= 3
    features[:3, 1] += 5
    votes = np.where(np.column_stack([true_labels & (np.arange(6000) >= 3), np.arange(6000) < 3]), 1, -1)
    single_lf_score, two_lf_score = (
        fit_predict_proba(label_matrix, features=features)[3:200].mean()
        for label_matrix in (votes[:, :1], votes)
    )
    assert two_lf_score > 0.9 * single_lf_score


def test_labels_lower_weight_of_inaccurate_lf():
    votes, true_labels = make_rare_class_label_matrix([0.5, 0.5, 0], [0.001, 0.001, 0.005])
    labels = np.where((votes > 0).any(axis=1), true_labels, -1)
    unsupervised_score, supervised_score = (
        fit_predict_proba(votes, y=y)[(votes == [-1, -1, 1]).all(axis=1)].mean() for y in (None, labels)
    )
    assert supervised_score < 0.1
    assert supervised_score < unsupervised_score / 1.5


def test_peak_memory_is_proportional_to_vote_count():
    row_count, lf_count, vote_count = 1_000_000, 1000, 1_000_000
    rng = np.random.default_rng(0)
    coordinates = rng.integers(0, row_count, vote_count), rng.integers(0, lf_count, vote_count)
    votes = (
        sparse.csr_array((np.ones(vote_count, dtype=bool), coordinates), shape=(row_count, lf_count))
    ).astype(np.int8) * 2
    tracemalloc.start()
    probabilities = fit_predict_proba(votes)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(probabilities).all()
    assert peak_bytes < 500 * vote_count


@pytest.mark.parametrize(
    ("votes", "fit_arguments", "message"),
    [
        ([[2, 0]], {}, "class from 0 to 1"),
        ([[-2, 0]], {}, "class from 0 to 1"),
        ([[np.nan, 0]], {}, "class from 0 to 1"),
        ([1, 0], {}, "a row per item"),
        (np.empty((0, 3)), {}, "no rows"),
        ([[1, 0]], {"class_balance": [0.5, 0.6]}, "add up to 1"),
        ([[1, 0]], {"y": [0, 1]}, "one value for each"),
        ([[1, 0]], {"y": [5]}, "from -1 to 1"),
        ([[1, 0]], {"sample_weight": [0]}, "not all zero"),
        ([[1, 0]], {"features": np.ones((3, 2))}, "one row for each"),
    ],
)
def test_invalid_fit_argument_raises_invalid_input(votes, fit_arguments, message):
    with pytest.raises(InvalidInput, match=message):
        LabelModel().fit(votes, **fit_arguments)


def test_predict_requires_fit_with_same_lf_count():
    with pytest.raises(NotReady, match="Call `fit`"):
        LabelModel().predict([[1]])
    with pytest.raises(InvalidInput, match="fitted on 2"):
        LabelModel().fit([[1, 0]]).predict([[1]])
