"""Removes spurious correlations between topics and soft labels that a sheet's keywords introduce.

For example, a sentiment sheet with the opposers `noise` and `loud` votes against most posts on headphones.
"""

import numpy as np
from scipy.special import logit

from rarebird.arrays import Floats, Ints
from rarebird.regression import limit_blas_threads

_CLUSTER_COUNT, _KMEANS_ITERATION_COUNT = 16, 15
# Cluster offsets that explain less than about this fraction of the label variance are treated as spurious.
# Where topics were predictive, it was 0.08 to 0.56 on the training and validation splits of five corpora.
_SPURIOUS_VARIANCE_FRACTION, _SHRINKAGE_EXPONENT = 0.06, 4
# Logits are clipped to this magnitude, because a reviewed row's is infinite.
_MAX_ABS_LOGIT = 9.0


@limit_blas_threads()
def cluster_embeddings(embeddings: Floats, text_hashes: Ints) -> Ints:
    """Return each row's cluster id, by spherical k-means.

    The initial centroids are the rows with the lowest `text_hashes`, so row order has no effect. If
    `embeddings` has no columns, all rows are in one cluster.
    """
    centroids = embeddings[np.unique(text_hashes, return_index=True)[1][:_CLUSTER_COUNT]]
    for _ in range(_KMEANS_ITERATION_COUNT):
        cluster_ids: Ints = (embeddings @ centroids.T).argmax(axis=1)
        centroids = np.eye(len(centroids), dtype=np.float32)[cluster_ids].T @ embeddings
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True).clip(1e-9)
    return cluster_ids


def compute_shrinkage(cluster_ids: Ints, soft_labels: Floats) -> float:
    """Return the fraction of the cluster offsets to subtract, from 0 to 1.

    shrinkage = 1 / (1 + (explained_fraction / _SPURIOUS_VARIANCE_FRACTION) ** _SHRINKAGE_EXPONENT)
    """
    logits = logit(soft_labels)
    total_variance = max(logits.clip(-_MAX_ABS_LOGIT, _MAX_ABS_LOGIT).var(), 1e-9)
    explained_fraction = compute_cluster_offsets(cluster_ids, logits).var() / total_variance
    return float(1 / (1 + (explained_fraction / _SPURIOUS_VARIANCE_FRACTION) ** _SHRINKAGE_EXPONENT))


def compute_cluster_offsets(cluster_ids: Ints, logits: Floats) -> Floats:
    """Return, for each row, its cluster's mean logit minus the overall mean logit."""
    clipped = logits.clip(-_MAX_ABS_LOGIT, _MAX_ABS_LOGIT)
    offsets = np.bincount(cluster_ids, clipped - clipped.mean()) / np.bincount(cluster_ids).clip(1)
    return np.asarray(offsets[cluster_ids])
