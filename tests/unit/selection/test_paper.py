from collections import Counter

import numpy as np
import pytest
from scipy import sparse

from rarebird.selection.paper import (
    compute_abstain_costs,
    compute_disagreement_costs,
    compute_random_costs,
    count_votes_by_class,
    select_lowest_cost,
)


def test_binary_costs_match_paper_formulas():
    votes = np.random.default_rng(0).integers(-1, 2, (200, 7))
    vote_counts = count_votes_by_class(sparse.csr_array(votes), classes=(-1, 1))
    assert (7 - compute_abstain_costs(vote_counts) == (votes == 0).sum(axis=1)).all()
    assert (compute_disagreement_costs(vote_counts) == abs(votes.sum(axis=1))).all()
    assert len(set(compute_random_costs(vote_counts))) == 1


def test_multiclass_disagreement_is_margin_of_top_two_classes():
    votes = np.random.default_rng(0).integers(0, 5, (200, 9))
    vote_counts = count_votes_by_class(sparse.csr_array(votes), classes=range(1, 5))
    sorted_counts = np.sort([(votes == label).sum(axis=1) for label in range(1, 5)], axis=0)
    assert (compute_disagreement_costs(vote_counts) == sorted_counts[-1] - sorted_counts[-2]).all()


@pytest.mark.parametrize("n", [1, 2])
def test_ties_are_broken_uniformly(n):
    rng, costs = np.random.default_rng(0), np.array([1, 0, 0, 2, 0])
    first_index_counts = Counter(int(select_lowest_cost(costs, n, rng)[0]) for _ in range(900))
    assert set(first_index_counts) == {1, 2, 4}
    assert all(250 < count < 350 for count in first_index_counts.values())


def test_indices_are_unique_and_sorted_by_cost():
    costs = np.array([3.0, 1.0, 2.0, 1.0])
    indices = select_lowest_cost(costs, 9, np.random.default_rng(0))
    assert sorted(indices) == [0, 1, 2, 3]
    assert costs[indices].tolist() == [1, 1, 2, 3]
