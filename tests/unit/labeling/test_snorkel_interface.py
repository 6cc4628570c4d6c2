"""`LabelModel` honours, or clearly rejects, each part of the interface of Snorkel's."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

from rarebird.errors import InvalidInput, NotReady
from rarebird.labeling.label_model import LabelModel
from tests.unit.labeling.test_label_model import make_label_matrix

VOTES, TRUE_LABELS = make_label_matrix([0.9, 0.75, 0.6], 0.7, (0.7, 0.3), row_count=2000)


def test_a_saved_model_loads_with_identical_results(tmp_path):
    votes, _ = make_label_matrix([0.9, 0.8, 0.7], 0.7, (0.5, 0.3, 0.2), row_count=500)
    model, loaded_model = LabelModel(3, [0.5, 0.3, 0.2]).fit(votes), LabelModel()
    model.save(path := tmp_path / "model")
    loaded_model.load(path)
    assert loaded_model.get_params() == model.get_params()
    assert np.array_equal(loaded_model.predict_proba(votes), model.predict_proba(votes))
    assert np.array_equal(loaded_model.get_weights(), model.get_weights())


def test_a_pickle_is_not_loaded_and_an_unfitted_model_is_not_saved(tmp_path):
    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps({"cardinality": 2}))
    with pytest.raises(InvalidInput, match="Pickles are never loaded"):
        LabelModel().load(path)
    with pytest.raises(NotReady):
        LabelModel().save(path)


@pytest.mark.parametrize("are_weak_lfs_correlated", [False, True])
def test_prec_init_lets_one_precise_lf_outweigh_three_imprecise_ones(are_weak_lfs_correlated):
    precisions = [0.98, 0.62, 0.62, 0.62]
    votes, _ = make_label_matrix(precisions, 0.6)
    if are_weak_lfs_correlated:
        votes[::2, 2] = votes[::2, 3] = votes[::2, 1]
    model = LabelModel().fit(votes, prec_init=precisions)
    assert model.predict(np.array([[1, 0, 0, 0], [0, 1, 1, 1], [-1, 1, -1, -1]])).tolist() == [1, 0, 1]


def test_labels_correct_a_wrong_prec_init():
    model = LabelModel().fit(VOTES, y=TRUE_LABELS, prec_init=[0.6, 0.75, 0.9])
    assert model.predict(np.array([[1, -1, 0]])).tolist() == [1]


def test_positional_arguments_are_those_of_snorkel():
    assert LabelModel().fit(VOTES, [0, 0, 0, 1]).class_balance_.tolist() == [0.75, 0.25]
    assert LabelModel().fit(VOTES, None, [0.6, 0.4], False).class_balance_.tolist() == [0.6, 0.4]


def test_ties_follow_the_policy():
    symmetric_votes = np.tile([[1, 0], [0, 1]], (100, 1))
    model = LabelModel().fit(symmetric_votes)
    assert set(model.predict(symmetric_votes, tie_break_policy="abstain")) == {-1}
    for policy, is_repeatable in [("random", True), ("true-random", False)]:
        first, second = (model.predict(symmetric_votes, tie_break_policy=policy) for _ in range(2))
        assert (set(first), np.array_equal(first, second)) == ({0, 1}, is_repeatable)


def test_an_item_without_votes_is_a_tie_under_the_abstain_policy():
    model, no_votes = LabelModel().fit(VOTES), np.full((1, 3), -1)
    assert model.predict(no_votes)[0] == model.predict_proba(no_votes).argmax()
    assert model.predict(no_votes, tie_break_policy="abstain")[0] == -1


def test_weights_and_conditional_probabilities_describe_the_lfs():
    model = LabelModel().fit(VOTES, y=TRUE_LABELS)
    assert np.all(np.diff(model.get_weights()) < 0)
    assert np.allclose(model.get_conditional_probs().sum(axis=1), 1)
    assert np.allclose(model.get_conditional_probs()[:, 0], 0.3, atol=0.06)


def test_unsupported_arguments_are_rejected_or_reported():
    with pytest.raises(InvalidInput, match="`device` is `cuda`"):
        LabelModel(device="cuda").fit(VOTES)
    with pytest.raises(InvalidInput, match="each of the 3 LFs"):
        LabelModel().fit(VOTES, prec_init=[0.9, 0.8])
    for name in ("l2", "mu_eps", "prec_init"):
        with pytest.warns(UserWarning, match=f"`{name}` is ignored"):
            LabelModel().fit(VOTES, **{name: 0.7})


def test_a_project_written_for_snorkel_runs_with_only_its_import_changed():
    from benchmarks.snorkel_project import run_project

    phrases = [
        ["what a song", "love the drums", "so many views", "best chorus", "brings back summer", "on repeat"],
        ["subscribe to us", "check this out", "see my channel", "please", "earn money", "www.example.com"],
    ]
    rng = random.Random(0)
    comments = pd.DataFrame(
        {"text": " and ".join(rng.sample(phrases[label], 3)), "label": label} for label in [0, 1] * 100
    )
    metrics = run_project(LabelModel, comments[:140], comments[140:160], comments[160:])
    assert min(metrics["Label model accuracy"], metrics["Classifier accuracy"]) > 0.9
