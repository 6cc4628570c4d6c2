import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from rarebird.regression import DesignMatrix, limit_blas_threads

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(400, 10)).astype(np.float32)
DESIGN_MATRIX = DesignMatrix(sparse.csr_array(FEATURES[:, :6]), FEATURES[:, 6:])
SOFT_LABELS, SAMPLE_WEIGHT = expit(FEATURES @ RNG.normal(size=10) - 1), RNG.uniform(0.5, 2, 400)


def test_fit_logistic_matches_scikit_learn_on_weighted_hard_labels():
    reference_model = LogisticRegression().fit(
        np.vstack([FEATURES] * 2),
        np.repeat([1, 0], 400),
        np.append(SAMPLE_WEIGHT * SOFT_LABELS, SAMPLE_WEIGHT * (1 - SOFT_LABELS)),
    )
    assert np.allclose(
        DESIGN_MATRIX.compute_logits(DESIGN_MATRIX.fit_logistic(SOFT_LABELS, SAMPLE_WEIGHT)),
        reference_model.decision_function(FEATURES),
        atol=0.05,
    )


def test_fit_ridge_matches_scikit_learn():
    reference_model = Ridge().fit(FEATURES, SOFT_LABELS, SAMPLE_WEIGHT)
    assert np.allclose(
        DESIGN_MATRIX.compute_logits(DESIGN_MATRIX.fit_ridge(SOFT_LABELS, SAMPLE_WEIGHT)),
        reference_model.predict(FEATURES),
        atol=0.01,
    )


def test_blas_thread_limit_lasts_until_outermost_context_exits():
    def get_blas_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        with limit_blas_threads():
            with limit_blas_threads():
                pass
            assert get_blas_thread_counts() == {1}
        assert get_blas_thread_counts() == {2}
