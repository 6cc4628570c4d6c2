"""BARGAIN (Zeighami, Shankar and Parameswaran, 2025), run on known labels as the peer of the audits.

It guarantees the precision of the records that it returns from one fixed set, not of future traffic. Its
threshold is what would carry over to new posts, so that is what is compared.
"""

import numpy as np
from BARGAIN import BARGAIN_P, Oracle, Proxy

from rarebird.arrays import Bools, Floats, Ints


class _KnownScores(Proxy):  # type: ignore[misc]
    def __init__(self, scores: Floats) -> None:
        self._scores = scores

    def get_preds_and_scores(self, indices: Ints, _: object) -> tuple[Floats, Floats]:
        return np.ones(len(indices)), self._scores[indices]


class _KnownLabels(Oracle):  # type: ignore[misc]
    def __init__(self, labels: Bools) -> None:
        self._labels = labels

    def get_pred(self, _: object, indices: Ints) -> Ints:
        return self._labels[indices].astype(np.int64)


def find_bargain_threshold(
    scores: Floats, labels: Bools, target: float, alpha: float, budget: int, threshold_count: int, seed: int
) -> float | None:
    """Return the lowest of `threshold_count` thresholds whose records BARGAIN all returns, or None."""
    if not len(scores):
        return None
    peer = BARGAIN_P(
        _KnownScores(scores), _KnownLabels(labels), alpha, target, budget, threshold_count, seed=seed
    )
    order, step = np.argsort(scores)[::-1], max(len(scores) // threshold_count, 1)
    with np.errstate(divide="ignore"):
        is_returned = np.isin(order, peer.process(np.arange(len(scores))))
    # It omits the last record above its threshold unless that is a known positive.
    record_count = min(int(np.logical_and.accumulate(is_returned).sum()) + 1, len(scores)) // step * step
    return float(scores[order[record_count - 1]]) if record_count else None
