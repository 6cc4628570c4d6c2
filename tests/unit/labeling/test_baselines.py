import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit

from rarebird.errors import TooLarge
from rarebird.labeling.baselines import (
    MAX_SNORKEL_LFS,
    build_majority_vote_table,
    fit_snorkel,
    fit_snorkel_table,
)
from tests.synthetic_data import make_votes


def make_hit_matrix(polarities, row_count=2000):
    rng = np.random.default_rng(0)
    true_labels = rng.random(row_count) < 0.3
    is_correct = true_labels[:, None] == (np.array(polarities) > 0)
    return rng.random(is_correct.shape) < np.where(is_correct, 0.5, 0.05), true_labels


POLARITIES = [1, 1, 1, -1, -1]


def test_snorkel_table_matches_snorkel_probabilities():
    votes = make_votes(make_hit_matrix(POLARITIES)[0], POLARITIES)
    expected = fit_snorkel(votes.to_snorkel(), 0.3, seed=4).predict_proba(votes.to_snorkel())[:, 1]
    assert expit(fit_snorkel_table(votes, 0.3, seed=4).compute_logits(votes)) == pytest.approx(
        expected, abs=1e-6
    )


def test_snorkel_table_recovers_true_labels():
    hits, true_labels = make_hit_matrix(POLARITIES)
    votes = make_votes(hits, POLARITIES)
    assert np.mean((fit_snorkel_table(votes, 0.3).compute_logits(votes) > 0) == true_labels) > 0.85


def test_lf_without_votes_gets_zero_weight_and_does_not_affect_others():
    hits, _ = make_hit_matrix(POLARITIES)
    votes_with_dead_lf = make_votes(np.insert(hits, 2, False, axis=1), [1, 1, -1, 1, -1, -1])
    expected = np.insert(fit_snorkel_table(make_votes(hits, POLARITIES)).weights, 2, 0)
    assert fit_snorkel_table(votes_with_dead_lf).weights == pytest.approx(expected)


@pytest.mark.parametrize("polarities", [[1], [1, -1], [1, 1]])
def test_fewer_than_three_lfs_fall_back_to_majority_vote(polarities):
    hits, true_labels = make_hit_matrix(polarities)
    votes = make_votes(hits, polarities)
    probabilities = expit(fit_snorkel_table(votes, 0.3).compute_logits(votes))
    assert probabilities[true_labels].mean() > probabilities[~true_labels].mean() + 0.2
    assert probabilities[~hits.any(axis=1)] == pytest.approx(0.3)


def test_perfectly_correlated_lfs_give_finite_logits():
    votes = make_votes(np.tile(np.arange(200)[:, None] < 150, 100), [1] * 100)
    assert np.isfinite(fit_snorkel_table(votes).compute_logits(votes)).all()


def test_too_many_lfs_for_snorkel_raise_too_large():
    with pytest.raises(TooLarge, match="default recipe"):
        fit_snorkel_table(make_votes(np.ones((1, MAX_SNORKEL_LFS + 1)), [1] * (MAX_SNORKEL_LFS + 1)))


def test_concurrent_fits_are_deterministic_and_restore_global_rng_state():
    votes = make_votes(make_hit_matrix(POLARITIES)[0], POLARITIES)
    sequential_weights = [fit_snorkel_table(votes, seed=seed).weights.tolist() for seed in range(2)]
    rng_states = random.getstate(), np.random.get_state()[1].tolist()
    with ThreadPoolExecutor(2) as executor:
        concurrent_weights = list(
            executor.map(lambda seed: fit_snorkel_table(votes, seed=seed).weights.tolist(), range(2))
        )
    assert concurrent_weights == sequential_weights
    assert (random.getstate(), np.random.get_state()[1].tolist()) == rng_states


@pytest.mark.parametrize("base_rate", [0.001, 0.5, 0.9])
def test_majority_vote_predicts_majority_and_base_rate_on_tie(base_rate):
    votes = make_votes([[1, 1, 1], [0, 0, 1], [1, 0, 1], [0, 0, 0]], [1, 1, -1])
    probabilities = expit(build_majority_vote_table(votes, base_rate).compute_logits(votes))
    assert probabilities[0] > 0.5 > probabilities[1]
    assert probabilities[2:] == pytest.approx(base_rate)
