"""The three strategies of Cohen-Wang et al. 2019, section 3, for any number of classes.

>>> votes = sparse.csr_array([[1, 1, 0], [1, -1, 0], [0, 0, -1]])
>>> vote_counts = count_votes_by_class(votes, classes=(-1, 1))
>>> compute_abstain_costs(vote_counts).tolist(), compute_disagreement_costs(vote_counts).tolist()
([2, 2, 1], [2, 0, 1])
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from rarebird.arrays import Floats, Ints
from rarebird.schemas.selection import Strategy


def count_votes_by_class(votes: sparse.csr_array, classes: Sequence[int]) -> Ints:
    """Count each row's votes for each class, shape (class_count, row_count).

    `votes` has shape (row_count, lf_count), and holds a class label, or 0 for an abstention.
    """
    row_indices, row_count = votes.tocoo().row, votes.shape[0]
    return np.array(
        [np.bincount(row_indices[votes.data == label], minlength=row_count) for label in classes], np.int32
    )


def compute_random_costs(vote_counts: Ints) -> Ints:
    """Return the cost 0 for every row, so that tie-breaking selects uniformly."""
    return np.zeros(vote_counts.shape[1], dtype=np.int32)


def compute_abstain_costs(vote_counts: Ints) -> Ints:
    """Return the number of votes per row, which is lowest where the most LFs abstain."""
    return np.asarray(vote_counts.sum(axis=0, dtype=np.int32))


def compute_disagreement_costs(vote_counts: Ints) -> Ints:
    """Return the vote margin between each row's top two classes: for two, the paper's |sum of votes|."""
    largest, second_largest = vote_counts[0], np.zeros_like(vote_counts[0])
    for class_counts in vote_counts[1:]:
        largest, second_largest = (
            np.maximum(largest, class_counts),
            np.maximum(second_largest, np.minimum(largest, class_counts)),
        )
    return np.asarray(largest - second_largest)


PAPER_STRATEGIES: dict[Strategy, Callable[[Ints], Ints]] = {
    Strategy.RANDOM: compute_random_costs,
    Strategy.ABSTAIN: compute_abstain_costs,
    Strategy.DISAGREEMENT: compute_disagreement_costs,
}
"""Each function maps vote counts to a cost per row, for `select_lowest_cost`."""


def select_lowest_cost(costs: Ints | Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return the indices of the `count` lowest costs in order of cost, with ties broken uniformly."""
    count = min(count, len(costs))
    if count == 0:
        return np.empty(0, dtype=np.int64)
    cutoff = costs.min() if count == 1 else np.partition(costs, count - 1)[count - 1]
    below_indices = rng.permutation(np.flatnonzero(costs < cutoff))
    tied_indices = rng.choice(np.flatnonzero(costs == cutoff), count - len(below_indices), replace=False)
    return np.concatenate([below_indices[np.argsort(costs[below_indices], kind="stable")], tied_indices])
