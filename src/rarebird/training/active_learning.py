"""Batch active learning: selecting the candidates whose labels most reduce uncertainty about the rest."""

import numpy as np
from scipy.special import expit, logit

from rarebird.arrays import Bools, Floats, Ints
from rarebird.regression import limit_blas_threads
from rarebird.training.sampling import hash_to_unit_interval
from rarebird.training.training_set import TrainingSet

_MIN_POOL_SIZE = 1000
_MAX_ANSWERED_ROWS = 500
# Posts whose term vectors have at least this cosine are near-duplicates.
_DUPLICATE_TERM_COSINE = 0.7
# The components of the prior variance of a score's error, in logits.
_CONSTANT_VARIANCE, _TERM_VARIANCE, _EMBEDDING_VARIANCE = 0.3, 3.0, 3.0
# A label's noise variance in logits is 1 / (p (1 - p)). p is clipped to at least this distance from 0 and 1.
_MIN_PROBABILITY = 0.05


@limit_blas_threads()
def select_informative_rows(
    training_set: TrainingSet,
    scores: Floats,
    is_answered: Bools,
    max_count: int,
    seed: int,
    new_labels: Ints | None = None,
) -> Ints:
    """Return up to `max_count` unanswered rows of the training sample, most informative first.

    `scores`, `is_answered` and `new_labels` have one element per row. `new_labels` is 1 or -1 for the answers
    that `scores` does not reflect yet, and otherwise 0. `seed` sets the jitter of the ranking.

    The scores' errors in logits are modeled as a Gaussian process over the posts, with a constant kernel plus
    linear kernels on terms and embeddings. New labels shift the probabilities p of similar
    posts. With posterior covariance C and w = p (1 - p), each step selects the row i with the largest
    weighted variance reduction, sum_j(w_j C_ij^2) / (C_ii + 1 / w_i). Near-duplicates of answered or selected
    rows are skipped.
    """
    # It depends on the text, so that a slightly different sample selects mostly the same, cached, rows.
    jitter = 0.9 + 0.2 * hash_to_unit_interval(training_set.text_hashes, seed)
    new_labels = np.zeros(len(scores), dtype=np.int8) if new_labels is None else new_labels
    uncertainties = np.where(~is_answered, np.sqrt(scores) * (1 - scores) * jitter, -1)
    pool_size = min(max(_MIN_POOL_SIZE, 2 * max_count), int(np.count_nonzero(~is_answered)))
    pool = np.argsort(-uncertainties, kind="stable")[:pool_size]
    if not len(pool):
        return pool
    is_new = new_labels != 0
    answered_rows = np.flatnonzero(is_answered)
    new_first_order = np.argsort(~is_new[answered_rows], kind="stable")
    answered_rows = answered_rows[new_first_order[:_MAX_ANSWERED_ROWS]]
    rows = np.concatenate([pool, answered_rows])

    design_matrix = training_set.design_matrix.take(rows)
    term_cosines = (design_matrix.sparse_features @ design_matrix.sparse_features.T).toarray()
    embedding_cosines = design_matrix.dense_features @ design_matrix.dense_features.T
    duplicate_mask = term_cosines >= _DUPLICATE_TERM_COSINE
    entities = [training_set.sample.candidates.entities[row] or "" for row in rows.tolist()]
    entity_indices = np.unique(entities, return_inverse=True)[1]
    post_indices = training_set.sample.candidates.post[rows]
    # Rows of one post that concern different entities are not duplicates.
    duplicate_mask &= (post_indices[:, None] != post_indices) | (entity_indices[:, None] == entity_indices)
    kernel = _CONSTANT_VARIANCE + _TERM_VARIANCE * term_cosines + _EMBEDDING_VARIANCE * embedding_cosines

    probabilities = scores[answered_rows].clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    noise_variances = 1 / (probabilities * (1 - probabilities))
    answered_kernel = kernel[pool_size:, pool_size:] + np.diag(noise_variances)
    gain = np.linalg.solve(answered_kernel, kernel[pool_size:, :pool_size])
    errors = (new_labels[answered_rows] > 0) - probabilities
    residuals = is_new[answered_rows] * errors * noise_variances
    probabilities = expit(logit(scores[pool].clip(1e-4, 1 - 1e-4)) + residuals @ gain)
    explained_covariance = kernel[:pool_size, pool_size:] @ gain
    covariance = (kernel[:pool_size, :pool_size] - explained_covariance).astype(np.float32)
    label_precisions = (probabilities * (1 - probabilities) * jitter[pool]).astype(np.float32)

    selected_indices, available_mask = list[int](), ~duplicate_mask[:pool_size, pool_size:].any(axis=1)
    weighted_covariances = covariance**2 @ label_precisions
    while len(selected_indices) < max_count and available_mask.any():
        predictive_variances = covariance.diagonal() + 1 / label_precisions
        variance_reductions = weighted_covariances / predictive_variances
        best_index = int(np.argmax(np.where(available_mask, variance_reductions, -np.inf)))
        selected_indices.append(best_index)
        available_mask &= ~duplicate_mask[best_index, :pool_size]
        available_mask[best_index] = False
        # Conditioning on the selected row is a rank-one update of the covariance.
        column = covariance[best_index] / np.sqrt(predictive_variances[best_index])
        cross_term = 2 * column * (covariance @ (column * label_precisions))
        weighted_covariances += column**2 * (column**2 @ label_precisions) - cross_term
        covariance -= np.outer(column, column)
    return pool[selected_indices]
