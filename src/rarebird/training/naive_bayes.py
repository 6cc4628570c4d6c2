"""Naive Bayes scores of similarity to the anchored posts, for sampling hard negatives."""

from collections.abc import Callable, Iterable, Sequence
from itertools import batched

import numpy as np
from scipy import sparse

from rarebird.arrays import Floats
from rarebird.models.tokens import chunk_texts, tokenize_texts

_BUCKET_COUNT = 2**19
# Additive smoothing, which shrinks a stem's observed count toward its expected count.
_PSEUDO_COUNT = 2.0
_TEXTS_PER_BATCH = 50_000
# Later batches are tokenized a second time, so that memory does not grow with the corpus.
_MAX_RETAINED_TOKENS = 8_000_000


def compute_log_likelihood_ratios(iter_texts: Callable[[], Iterable[str]], example_weights: Floats) -> Floats:
    """Score each text by how typical its stems are of each scenario's positive examples.

        score = sum(log((observed + _PSEUDO_COUNT) / (expected + _PSEUDO_COUNT))) / sqrt(token_count + 1)

    The sum is over the text's stems. `observed` is a stem's count in the examples, and `expected` is its
    count at the corpus frequency. `example_weights` and the result have shape (text_count, scenario_count).
    `iter_texts` is called twice, and must yield the same texts.
    """
    observed = np.zeros((_BUCKET_COUNT, example_weights.shape[1]), dtype=np.float32)
    corpus_counts, retained_counts = np.zeros(_BUCKET_COUNT, dtype=np.int64), {}
    for index, texts in enumerate(batched(iter_texts(), _TEXTS_PER_BATCH, strict=False)):
        stem_counts, start = _count_stems(texts), index * _TEXTS_PER_BATCH
        observed += stem_counts.T @ example_weights[start : start + len(texts)].astype(np.float32)
        corpus_counts += np.bincount(stem_counts.indices, minlength=_BUCKET_COUNT)
        if corpus_counts.sum() <= _MAX_RETAINED_TOKENS:
            retained_counts[index] = stem_counts
    expected = np.outer(corpus_counts, observed.sum(axis=0) / max(int(corpus_counts.sum()), 1))
    log_ratios = np.log((observed + _PSEUDO_COUNT) / (expected + _PSEUDO_COUNT)).astype(np.float32)
    scores = np.empty(example_weights.shape)
    for index, texts in enumerate(batched(iter_texts(), _TEXTS_PER_BATCH, strict=False)):
        stem_counts = retained_counts.pop(index) if index in retained_counts else _count_stems(texts)
        start, norms = index * _TEXTS_PER_BATCH, np.sqrt(np.diff(stem_counts.indptr) + 1)
        scores[start : start + len(texts)] = stem_counts @ log_ratios / norms[:, None]
    return scores


def _count_stems(texts: Sequence[str]) -> sparse.csr_array:
    """Return a matrix of shape (text_count, _BUCKET_COUNT), with one entry of 1 for each token."""
    chunk_token_counts, chunk_buckets = [], []
    for chunk in chunk_texts(texts):
        tokens = tokenize_texts(chunk)
        chunk_token_counts.append(np.bincount(tokens.row, minlength=len(chunk)))
        chunk_buckets.append((tokens.stem_hash % _BUCKET_COUNT).astype(np.int32))
    token_counts, buckets = np.concatenate(chunk_token_counts), np.concatenate(chunk_buckets)
    return sparse.csr_array(
        (np.ones(len(buckets), dtype=np.float32), buckets, np.append(0, np.cumsum(token_counts))),
        (len(texts), _BUCKET_COUNT),
    )
