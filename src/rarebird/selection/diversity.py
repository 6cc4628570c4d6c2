"""Selecting rows from a ranking so that they differ from each other and from rows shown earlier."""

from collections.abc import Iterator

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.selection.index import CorpusIndex
from rarebird.selection.paper import select_lowest_cost
from rarebird.selection.strategies import Ranking

_EXTRA_POOL_SIZE = 200
# A row's relevance is multiplied by exp(-_DIVERSITY_WEIGHT * cosine with the nearest shown post). On the
# business benchmark's train half, 8 and 16 led to better sheets than 2 and 4.
_DIVERSITY_WEIGHT = 8.0
_MAX_COMPARED_SEEN_ROWS = 1000


def select_by_mmr(
    index: CorpusIndex,
    ranking: Ranking,
    allowed_mask: Bools,
    seen_rows: Ints,
    max_count: int,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Yield rows, best first, by maximal marginal relevance (Carbonell and Goldstein 1998).

    Each step minimizes -log(relevance) + _DIVERSITY_WEIGHT * (maximum cosine with `seen_rows` and the rows
    already yielded), where relevance = -cost. Without `ranking.use_mmr`, rows come in order of cost.

    `max_count` is the largest number of rows that the caller will take. Between steps, the caller clears the
    yielded row in `allowed_mask`, and may clear others.
    """
    rows = np.flatnonzero(allowed_mask & np.isfinite(ranking.costs))
    pool_size = max_count + _EXTRA_POOL_SIZE * ranking.use_mmr
    pool = rows[select_lowest_cost(ranking.costs[rows], pool_size, rng)]
    if not ranking.use_mmr:
        yield from (row for row in pool.tolist() if allowed_mask[row])
        return
    vectors, log_costs = index.vectors[pool], -np.log((-ranking.costs[pool]).clip(1e-9))
    max_similarities = np.zeros(len(pool))
    if len(seen_rows) and len(pool):
        compared_rows = seen_rows[
            np.argsort(ranking.costs[seen_rows], kind="stable")[:_MAX_COMPARED_SEEN_ROWS]
        ]
        max_similarities = (vectors @ index.vectors[compared_rows].T).toarray().max(axis=1)
    while allowed_mask[pool].any():
        penalized_costs = log_costs + _DIVERSITY_WEIGHT * max_similarities
        best_index = int(np.argmin(np.where(allowed_mask[pool], penalized_costs, np.inf)))
        yield int(pool[best_index])
        max_similarities = np.maximum(max_similarities, vectors @ vectors[[best_index]].toarray()[0])
