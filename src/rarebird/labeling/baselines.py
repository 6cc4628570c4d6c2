"""The baseline label models: Snorkel's `LabelModel`, and majority vote."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import logit

from rarebird.arrays import Ints
from rarebird.errors import TooLarge
from rarebird.labeling.weights import WeightTable
from rarebird.rules.votes import Votes

# Snorkel requires 3 LFs, and allocates dense arrays of shape (row_count, lf_count) and (lf_count, lf_count).
_MIN_SNORKEL_LFS, MAX_SNORKEL_LFS = 3, 2000
# The best of the settings tried on the training half of the business benchmark. Snorkel's defaults stop
# before convergence, so the result depends on the seed (average precision 0.19 to 0.37).
_SNORKEL_HYPERPARAMETERS = {"optimizer": "adam", "lr": 0.01, "n_epochs": 200, "l2": 0.5, "prec_init": 0.9}
_GLOBAL_RNG_LOCK = threading.Lock()


def build_majority_vote_table(votes: Votes, base_rate: float = 0.5) -> WeightTable:
    """Return a table that predicts the majority class. A tie, or no vote, gets probability `base_rate`."""
    bias = float(logit(base_rate))
    return WeightTable(np.full(len(votes.lfs), abs(bias) + 1), bias)


def fit_snorkel_table(votes: Votes, base_rate: float = 0.5, seed: int = 0) -> WeightTable:
    """Fit Snorkel's `LabelModel`, and return a table that gives the same probabilities.

    An LF that casts no vote gets weight 0. Falls back to majority vote if fewer than three LFs vote, and
    raises `TooLarge` if more than `MAX_SNORKEL_LFS` do.
    """
    active_columns = np.unique(votes.matrix.indices)
    active_count = len(active_columns)
    if active_count < _MIN_SNORKEL_LFS:
        return build_majority_vote_table(votes, base_rate)
    if active_count > MAX_SNORKEL_LFS:
        raise TooLarge(
            f"The sheet generates {active_count:,} labeling functions for one scenario, and the limit for "
            f"Snorkel is {MAX_SNORKEL_LFS:,}. Join rules of the same type with `|`, or use the default "
            "recipe and label model."
        )
    active_lfs = [votes.lfs[column] for column in active_columns.tolist()]
    model = fit_snorkel(Votes(votes.matrix[:, active_columns], active_lfs).to_snorkel(), base_rate, seed)
    polarity = np.array([lf.polarity for lf in active_lfs])
    # P(vote | class), by LF, vote (abstain, negative, positive) and class. Snorkel ignores abstention.
    likelihoods = model.get_conditional_probs()[np.arange(active_count), np.where(polarity > 0, 2, 1)]
    weights = np.zeros(len(votes.lfs))
    weights[active_columns] = polarity * np.log(likelihoods[:, 1] / likelihoods[:, 0])
    return WeightTable(weights, float(logit(base_rate)))


def fit_snorkel(label_matrix: Ints, base_rate: float, seed: int) -> Any:
    """Return Snorkel's binary `LabelModel`, fitted on the dense `label_matrix`."""
    from snorkel.labeling.model import LabelModel

    model = LabelModel(cardinality=2, verbose=False)
    with _isolate_global_rngs():
        model.fit(
            label_matrix,
            class_balance=[1 - base_rate, base_rate],
            progress_bar=False,
            seed=seed,
            **_SNORKEL_HYPERPARAMETERS,
        )
    return model


@contextmanager
def _isolate_global_rngs() -> Iterator[None]:
    """Lock the global RNGs, which Snorkel reseeds and draws from, and restore their state on exit."""
    import torch

    with _GLOBAL_RNG_LOCK, torch.random.fork_rng(devices=[]):
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
