"""Ridge regression, and logistic regression on soft labels, over concatenated sparse and dense features."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from rarebird.arrays import Bools, Floats, Ints

# Newton's method stops when a step reduces the loss by at most this multiple of the squared coefficient norm.
_LOSS_TOLERANCE = 5e-3
# Relative residual tolerances of conjugate gradient (CG): for one Newton step, and for ridge regression.
_NEWTON_CG_TOLERANCE, _RIDGE_CG_TOLERANCE = 0.2, 1e-3
_MAX_ITERATIONS, _MAX_APPROXIMATE_ITERATIONS = 30, 15
# The bias is the coefficient of a constant feature with this value, so the L2 penalty barely affects it.
_BIAS_SCALE = 3.0

_limit_lock, _limit_stack, _limit_reference_count = threading.Lock(), ExitStack(), 0


@cache
def _get_threadpool_controller() -> Any:
    import scipy.linalg  # noqa: F401  SciPy bundles a separate BLAS, which must load before the controller.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, because its summation order depends on the thread count.

    The limit is process-wide and reference-counted: the last context to exit removes it.
    """
    global _limit_reference_count
    with _limit_lock:
        if not _limit_reference_count:
            _limit_stack.enter_context(_get_threadpool_controller().limit(limits=1, user_api="blas"))
        _limit_reference_count += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limit_reference_count -= 1
            if not _limit_reference_count:
                _limit_stack.close()


@dataclass(frozen=True)
class DesignMatrix:
    """The float32 matrix `X = [sparse_features, dense_features, _BIAS_SCALE]`.

    A coefficient vector `w` has one item for each column of `X`, in that order.
    """

    sparse_features: sparse.csr_array
    dense_features: Floats

    @property
    def column_count(self) -> int:
        """The length of a coefficient vector."""
        return int(self.sparse_features.shape[1] + self.dense_features.shape[1] + 1)

    def take(self, rows: Ints | Bools) -> Self:
        """Return the rows selected by indices or by a mask."""
        return type(self)(self.sparse_features[rows], self.dense_features[rows])

    def split_coefficients(self, coefficients: Floats) -> tuple[Floats, Floats, float]:
        """Return the sparse features' weights, the dense features' weights and the bias."""
        sparse_count = self.sparse_features.shape[1]
        bias = float(coefficients[-1]) * _BIAS_SCALE
        return coefficients[:sparse_count], coefficients[sparse_count:-1], bias

    @limit_blas_threads()
    def compute_logits(self, coefficients: Floats) -> Floats:
        """Return `X @ coefficients`, with shape (row_count,)."""
        sparse_weights, dense_weights, bias = self.split_coefficients(coefficients.astype(np.float32))
        logits = self.sparse_features @ sparse_weights + self.dense_features @ dense_weights + bias
        return np.asarray(logits, dtype=np.float64)

    @limit_blas_threads()
    def fit_ridge(self, targets: Floats, sample_weight: Floats, approximate: bool = False) -> Floats:
        """Return the `w` that minimizes `sample_weight @ (X @ w - targets)**2 / 2 + w @ w / 2`.

        `approximate` halves the CG iteration limit.
        """
        max_iterations = _MAX_APPROXIMATE_ITERATIONS if approximate else _MAX_ITERATIONS
        return self._solve_normal_equations(
            sample_weight, self._rmatvec(sample_weight * targets), _RIDGE_CG_TOLERANCE, max_iterations
        )

    @limit_blas_threads()
    def fit_logistic(
        self,
        labels: Floats,
        sample_weight: Floats,
        offset: Floats | float = 0.0,
        initial_coefficients: Floats | None = None,
    ) -> Floats:
        """Return the `w` that minimizes `sample_weight @ log_loss(labels, X @ w + offset) + w @ w / 2`.

        `labels` are probabilities. The solver is Newton-CG with a backtracking line search.
        """

        def compute_loss(coefficients: Floats, logits: Floats) -> float:
            log_losses = np.logaddexp(0, logits) - labels * logits
            return float(sample_weight @ log_losses + coefficients @ coefficients / 2)

        coefficients = np.zeros(self.column_count) if initial_coefficients is None else initial_coefficients
        logits = self.compute_logits(coefficients) + offset
        for _ in range(_MAX_ITERATIONS):
            probabilities = expit(logits)
            negative_gradient = self._rmatvec(sample_weight * (labels - probabilities)) - coefficients
            curvature = sample_weight * probabilities * (1 - probabilities)
            step = self._solve_normal_equations(
                curvature, negative_gradient, _NEWTON_CG_TOLERANCE, _MAX_ITERATIONS
            )
            previous_loss = compute_loss(coefficients, logits)
            logit_step, step_size = self.compute_logits(step), 1.0
            while (
                loss := compute_loss(coefficients + step_size * step, logits + step_size * logit_step)
            ) > previous_loss and step_size > 1e-3:
                step_size /= 2
            coefficients, logits = coefficients + step_size * step, logits + step_size * logit_step
            if previous_loss - loss <= _LOSS_TOLERANCE * (coefficients @ coefficients):
                break
        return coefficients

    def _rmatvec(self, vector: Floats) -> Floats:
        """Return `X.T @ vector`."""
        vector32 = vector.astype(np.float32)
        return np.concatenate(
            [vector32 @ self.sparse_features, vector32 @ self.dense_features, [vector.sum() * _BIAS_SCALE]]
        )

    def _solve_normal_equations(
        self, row_weights: Floats, right_hand_side: Floats, tolerance: float, max_iterations: int
    ) -> Floats:
        """Solve `(X.T @ diag(row_weights) @ X + I) @ w = right_hand_side` for `w`, by CG."""
        from scipy.sparse.linalg import LinearOperator, cg

        operator = LinearOperator(
            (len(right_hand_side), len(right_hand_side)),
            lambda vector: self._rmatvec(row_weights * self.compute_logits(vector)) + vector,
            dtype=float,
        )
        return np.asarray(cg(operator, right_hand_side, rtol=tolerance, maxiter=max_iterations)[0])


def fit_map_logistic(
    columns: list[Floats],
    labels: Floats,
    sample_weight: Floats,
    prior_means: Sequence[float],
    prior_stds: Sequence[float],
    lower_bounds: Sequence[float | None],
) -> list[float]:
    """Return the MAP coefficients `w` of `columns`, followed by the bias, under a Gaussian prior.

    minimize  sample_weight @ log_loss(labels, w @ [*columns, 1]) + |(w - prior_means) / prior_stds|^2 / 2
    """
    from scipy.optimize import minimize

    features = np.array([*columns, np.ones(len(labels))])

    def compute_loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        logits = (coefficients[:, None] * features).sum(axis=0)
        z_scores = (coefficients - prior_means) / prior_stds
        loss = (sample_weight * (np.logaddexp(0, logits) - labels * logits)).sum() + (z_scores**2).sum() / 2
        gradient = (features * sample_weight * (expit(logits) - labels)).sum(axis=1) + z_scores / prior_stds
        return float(loss), gradient

    bounds = [(lower_bound, None) for lower_bound in lower_bounds]
    return list(map(float, minimize(compute_loss_and_gradient, prior_means, jac=True, bounds=bounds).x))
