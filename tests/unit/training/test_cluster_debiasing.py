import numpy as np
from scipy.special import expit

from rarebird.training.cluster_debiasing import cluster_embeddings, compute_cluster_offsets, compute_shrinkage

RNG = np.random.default_rng(0)
TRUE_TOPICS = RNG.integers(0, 4, 4000)
EMBEDDINGS = (np.eye(32)[TRUE_TOPICS] + RNG.normal(size=(4000, 32)) / 20).astype(np.float32)
NOISE = RNG.normal(size=4000)
CLUSTER_IDS = cluster_embeddings(EMBEDDINGS, np.arange(4000))


def debias_logits(logits):
    return logits - compute_shrinkage(CLUSTER_IDS, expit(logits)) * compute_cluster_offsets(
        CLUSTER_IDS, logits
    )


def compute_first_topic_offset(logits):
    return logits[TRUE_TOPICS == 0].mean() - logits[TRUE_TOPICS != 0].mean()


def test_small_topic_offset_is_removed():
    assert abs(compute_first_topic_offset(debias_logits(NOISE + 0.3 * (TRUE_TOPICS == 0)))) < 0.03


def test_large_topic_offset_is_preserved():
    assert compute_first_topic_offset(debias_logits(NOISE + 2 * (TRUE_TOPICS == 0))) > 1.9


def test_clusters_are_independent_of_row_order():
    assert np.array_equal(cluster_embeddings(EMBEDDINGS[::-1], np.arange(4000)[::-1])[::-1], CLUSTER_IDS)


def test_offsets_are_zero_without_embeddings():
    assert np.allclose(
        compute_cluster_offsets(cluster_embeddings(EMBEDDINGS[:, :0], np.arange(4000)), NOISE), 0
    )
