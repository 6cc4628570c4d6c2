"""Rarebird's label model, as a scikit-learn estimator with the interface of Snorkel's `LabelModel`."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, get_args

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from rarebird import archive
from rarebird.arrays import Floats, Ints
from rarebird.errors import CorruptArtifact, InvalidInput, NotReady
from rarebird.labeling.fitting import TARGET_VOTES_PER_LF, fit_weights
from rarebird.labeling.label_matrix import ABSTAIN, LabelMatrix, LabelModelWeights
from rarebird.labeling.lf_groups import LFPriors
from rarebird.labeling.precision_priors import apply_precision_priors
from rarebird.regression import DesignMatrix

TiePolicy = Literal["abstain", "random", "true-random"]

_SUBSAMPLE_ROW_COUNT = 12_000
_CHUNK_ROW_COUNT = 2000  # A chunk of a dense matrix then fits in the CPU cache.
_TIE_TOLERANCE = 1e-3  # The precision of `calibrate_bias`.
# The fit is deterministic and has no gradient descent, so these do not apply.
_SNORKEL_OPTIMIZER_ARGUMENTS = {
    *("n_epochs", "lr", "optimizer", "optimizer_config", "lr_scheduler", "lr_scheduler_config"),
    *("seed", "log_freq", "progress_bar"),
}
# These change the objective of Snorkel's model, and have no equivalent.
_SNORKEL_REGULARIZERS = {"l2", "mu_eps"}
_SNORKEL_POSITIONAL_PARAMETERS = ("Y_dev", "class_balance", "progress_bar")


class _SavedLabelModel(msgspec.Struct, frozen=True):
    """The file format of `LabelModel.save`."""

    specified_balance: list[float] | None
    weights: LabelModelWeights
    class_balance: Floats
    cuts: Floats
    conditional_probabilities: Floats


class LabelModel(BaseEstimator):  # type: ignore[misc]
    """Combines noisy LF votes into class probabilities, for both rare and balanced classes.

    A label matrix has shape (item_count, lf_count) and holds a class, or -1 to abstain. A sparse one holds
    the class plus one. `cardinality` is the number of classes. `class_balance` is estimated if it is `None`.
    `verbose` and `device` are Snorkel's: there is no progress to log, and `device` must be `"cpu"`.

    `fit` sets `weights_`, `class_balance_`, and the per-class decision thresholds `cuts_`.

    >>> votes = np.array([[1, 1, -1], [1, -1, -1], [-1, -1, 0], [-1, 1, 0], [-1, -1, 0], [1, 1, -1]])
    >>> LabelModel(cardinality=2).fit(votes).predict(votes[:3]).tolist()
    [1, 1, 0]
    """

    def __init__(
        self,
        cardinality: int = 2,
        class_balance: Sequence[float] | None = None,
        verbose: bool = False,
        device: str = "cpu",
    ) -> None:
        self.cardinality = cardinality
        self.class_balance = class_balance
        self.verbose = verbose
        self.device = device

    def fit(
        self,
        L_train: Any,  # noqa: N803
        *arguments: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        features: Any = None,
        class_balance: Sequence[float] | None = None,
        Y_dev: ArrayLike | None = None,  # noqa: N803
        prec_init: ArrayLike | None = None,
        **snorkel_arguments: object,
    ) -> Self:
        """Fit the LF weights to the label matrix `L_train`.

        `y` has the class of each labeled row, and -1 elsewhere. `features` is a second view of the items,
        such as TF-IDF or embeddings, with rows of about unit norm; prediction does not need it. As in
        Snorkel, `Y_dev` determines the class balance if `class_balance` is `None`. `prec_init` is each LF's
        expected precision. Snorkel's optimizer arguments do not apply, and its regularizers cause a warning.

        A single positional argument after `L_train` is `y` if it has one value per row, as in scikit-learn.
        Otherwise `arguments` are Snorkel's: `Y_dev`, `class_balance`, `progress_bar`. Raises `InvalidInput`
        if an argument has a wrong shape or value.
        """
        _check_snorkel_arguments(arguments, snorkel_arguments)
        if len(arguments) == 1 and y is None and np.shape(arguments[0])[:1] == np.shape(L_train)[:1]:
            y = arguments[0]
        else:
            positional = dict(zip(_SNORKEL_POSITIONAL_PARAMETERS, arguments, strict=False))
            Y_dev = positional.get("Y_dev", Y_dev)  # noqa: N806
            class_balance = positional.get("class_balance", class_balance)
        if str(self.device) != "cpu":
            raise InvalidInput(f"`device` is `{self.device}`, but this model runs only on `cpu`. Remove it.")
        if self.cardinality < 2:
            raise InvalidInput("`cardinality` is the number of classes, which is at least 2.")
        has_only_votes = y is None and sample_weight is None and features is None
        subsample = _subsample_dense_matrix(L_train, self.cardinality) if has_only_votes else None
        label_matrix = subsample or LabelMatrix.from_array(L_train, self.cardinality)
        if not (row_count := len(label_matrix)):
            raise InvalidInput("The label matrix has no rows. Apply the LFs to some items first.")
        fixed_balance = self._resolve_class_balance(class_balance, Y_dev)
        labels = self._validate_labels("y", _to_row_array("y", y, row_count, ABSTAIN), min_label=ABSTAIN)
        weights = _to_row_array("sample_weight", sample_weight, row_count, 1.0)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InvalidInput("`sample_weight` must be finite, non-negative, and not all zero.")

        text_features = None if features is None else _to_design_matrix(features, row_count)
        lf_priors = LFPriors.from_lf_count(label_matrix.lf_count)
        if (precisions := _validate_precisions(prec_init, label_matrix.lf_count)) is None:
            result = fit_weights(label_matrix, lf_priors, weights, labels, text_features, fixed_balance)
        else:
            no_labels = np.full(row_count, ABSTAIN)
            estimate = fit_weights(label_matrix, lf_priors, weights, no_labels, text_features, fixed_balance)
            result = apply_precision_priors(
                estimate, precisions, label_matrix, weights, labels, fixed_balance is not None
            )
        self.weights_, self.class_balance_, self.cuts_ = result
        self.classes_, self.n_features_in_ = np.arange(self.cardinality), label_matrix.lf_count
        sample = label_matrix.take(np.arange(0, row_count, max(1, row_count // _SUBSAMPLE_ROW_COUNT)))
        self._conditional_probabilities = sample.compute_conditional_probabilities(
            sample.compute_probabilities(self.weights_)
        )
        return self

    def predict_proba(self, L: Any) -> Floats:  # noqa: N803
        """Return class probabilities, with shape (item_count, cardinality).

        Raises `NotReady` before `fit`, and `InvalidInput` if `L` has a different number of LFs.
        """
        self._check_fitted()
        if isinstance(L, np.ndarray) and L.ndim == 2 and len(L) > _CHUNK_ROW_COUNT:
            chunks = (L[start : start + _CHUNK_ROW_COUNT] for start in range(0, len(L), _CHUNK_ROW_COUNT))
            return np.concatenate(list(map(self.predict_proba, chunks)))
        label_matrix = LabelMatrix.from_array(L, self.cardinality)
        if label_matrix.lf_count != self.n_features_in_:
            raise InvalidInput(
                f"The label matrix has {label_matrix.lf_count} LFs, and the model was fitted on "
                f"{self.n_features_in_}."
            )
        return label_matrix.compute_probabilities(self.weights_)

    def predict(
        self,
        L: Any,  # noqa: N803
        return_probs: bool = False,
        tie_break_policy: TiePolicy | None = None,
    ) -> Ints | tuple[Ints, Floats]:
        """Return `argmax(probabilities - cuts_)` for each item, and the probabilities if `return_probs`.

        That is the most probable class, unless the balance of two classes was specified: `cuts_` then
        maximizes the expected macro F1. A tie gives -1, unless `tie_break_policy` is `random` (repeatable)
        or `true-random`. With a policy, classes within `_TIE_TOLERANCE` are tied. With `abstain`, an item on
        which no LF votes is also a tie, as in Snorkel.
        """
        if tie_break_policy not in (None, *get_args(TiePolicy)):
            raise InvalidInput(
                f"`tie_break_policy` is `abstain`, `random` or `true-random`, not `{tie_break_policy}`."
            )
        probabilities = self.predict_proba(L)
        margins = probabilities - self.cuts_
        is_best = margins >= margins.max(axis=1, keepdims=True) - (
            _TIE_TOLERANCE if tie_break_policy else 1e-9
        )
        predictions = np.where(is_best.sum(axis=1) > 1, ABSTAIN, margins.argmax(axis=1))
        if tie_break_policy == "abstain":
            predictions[np.diff(LabelMatrix.from_array(L, self.cardinality).matrix.indptr) == 0] = ABSTAIN
        elif tie_break_policy:
            rng = np.random.default_rng(0 if tie_break_policy == "random" else None)
            predictions = (is_best + rng.random(is_best.shape)).argmax(axis=1)
        return (predictions, probabilities) if return_probs else predictions

    def score(
        self,
        L: Any,  # noqa: N803
        Y: ArrayLike,  # noqa: N803
        metrics: Sequence[str] = ("accuracy",),
        tie_break_policy: TiePolicy | None = None,
    ) -> dict[str, float]:
        """Compute `metrics` against the true labels `Y`, with Snorkel's `Scorer`."""
        from snorkel.analysis import Scorer

        predictions, probabilities = self.predict(L, True, tie_break_policy)
        return dict(Scorer(list(metrics)).score(np.asarray(Y), predictions, probabilities))

    def get_conditional_probs(self) -> Floats:
        """Return P(vote | class), with shape (lf_count, cardinality + 1, cardinality). Vote 0 abstains."""
        self._check_fitted()
        return self._conditional_probabilities

    def get_weights(self) -> Floats:
        """Return each LF's estimated accuracy where it votes, with shape (lf_count,)."""
        joint = self.get_conditional_probs()[:, 1:] * self.class_balance_
        return np.asarray(joint.trace(axis1=1, axis2=2) / joint.sum(axis=(1, 2)).clip(1e-12))

    def save(self, destination: str | PathLike[str]) -> None:
        """Write the fitted model to one file that contains no code."""
        self._check_fitted()
        specified_balance = None if self.class_balance is None else list(map(float, self.class_balance))
        saved = _SavedLabelModel(
            specified_balance, self.weights_, self.class_balance_, self.cuts_, self._conditional_probabilities
        )
        Path(destination).write_bytes(archive.dumps(saved))

    def load(self, source: str | PathLike[str]) -> Self:
        """Replace this model with the one that `save` wrote. Raises `InvalidInput` for any other file."""
        try:
            saved = archive.loads(Path(source).read_bytes(), _SavedLabelModel)
        except (CorruptArtifact, KeyError, msgspec.ValidationError) as error:
            raise InvalidInput(
                f"`{source}` is not a file from `LabelModel.save`. Pickles are never loaded; fit again."
            ) from error
        self.class_balance, self.weights_ = saved.specified_balance, saved.weights
        self.class_balance_, self.cuts_ = saved.class_balance, saved.cuts
        self._conditional_probabilities = saved.conditional_probabilities
        self.n_features_in_, self.cardinality = saved.weights.sum_weights.shape
        self.classes_ = np.arange(self.cardinality)
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "weights_"):
            raise NotReady("The label model is not fitted. Call `fit` first.")

    def _resolve_class_balance(
        self, class_balance: Sequence[float] | None, dev_labels: ArrayLike | None
    ) -> Floats | None:
        """Return the balance from `class_balance`, the constructor or `dev_labels`, in that order."""
        class_balance = self.class_balance if class_balance is None else class_balance
        if class_balance is None and dev_labels is None:
            return None
        if class_balance is None:
            labels = self._validate_labels("Y_dev", np.asarray(dev_labels).ravel(), min_label=0)
            counts = np.bincount(labels, minlength=self.cardinality)
            return np.asarray(counts.clip(0.5) / counts.clip(0.5).sum())
        balance = np.asarray(class_balance, dtype=float)
        if balance.shape != (self.cardinality,) or not (balance > 0).all() or abs(balance.sum() - 1) > 0.01:
            raise InvalidInput(f"`class_balance` takes {self.cardinality} positive values that add up to 1.")
        return np.asarray(balance / balance.sum())

    def _validate_labels(self, parameter_name: str, labels: Floats, min_label: int) -> Ints:
        if not np.isin(labels, np.arange(min_label, self.cardinality)).all():
            raise InvalidInput(
                f"`{parameter_name}` takes integers from {min_label} to {self.cardinality - 1}."
            )
        return labels.astype(np.int64)


def _check_snorkel_arguments(arguments: Sequence[object], keyword_arguments: dict[str, object]) -> None:
    if len(arguments) > len(_SNORKEL_POSITIONAL_PARAMETERS):
        raise TypeError(f"fit() takes at most 4 positional arguments, but {len(arguments) + 1} were given")
    for name, value in keyword_arguments.items():
        if name not in _SNORKEL_OPTIMIZER_ARGUMENTS | _SNORKEL_REGULARIZERS:
            raise TypeError(f"fit() got an unexpected keyword argument '{name}'")
        if name in _SNORKEL_REGULARIZERS and value:
            warnings.warn(f"`{name}` is ignored: this label model sets its own regularization.", stacklevel=3)


def _validate_precisions(prec_init: ArrayLike | None, lf_count: int) -> Floats | None:
    """Return one precision per LF, or `None` if `prec_init` does not distinguish between LFs."""
    if prec_init is None:
        return None
    precisions = np.asarray(prec_init, dtype=float)
    if precisions.shape not in ((), (lf_count,)) or not ((precisions > 0) & (precisions <= 1)).all():
        raise InvalidInput(
            f"`prec_init` takes a precision above 0 and up to 1 for each of the {lf_count} LFs."
        )
    if not precisions.ndim:
        warnings.warn("A single `prec_init` is ignored. Pass one precision for each LF.", stacklevel=3)
        return None
    return precisions.clip(max=0.999)


def _to_row_array(parameter_name: str, values: ArrayLike | None, row_count: int, default: float) -> Floats:
    array = np.full(row_count, default) if values is None else np.asarray(values, dtype=float)
    if array.shape != (row_count,):
        raise InvalidInput(
            f"`{parameter_name}` needs one value for each of the label matrix's {row_count:,} rows."
        )
    return array


def _to_design_matrix(features: Any, row_count: int) -> DesignMatrix:
    if not isinstance(features, DesignMatrix):
        is_sparse = sparse.issparse(features)
        matrix = (
            sparse.csr_array(features, dtype=np.float32) if is_sparse else np.asarray(features, np.float32)
        )
        empty = np.empty((matrix.shape[0], 0), dtype=np.float32)
        features = DesignMatrix(matrix, empty) if is_sparse else DesignMatrix(sparse.csr_array(empty), matrix)
    if features.dense_features.ndim != 2 or len(features.dense_features) != row_count:
        raise InvalidInput(f"`features` needs one row for each of the label matrix's {row_count:,} rows.")
    return features  # type: ignore[no-any-return]


def _subsample_dense_matrix(labels: Any, class_count: int) -> LabelMatrix | None:
    """Return a uniform sample of a large dense matrix, which avoids reading the other rows.

    Returns `None` if `labels` is sparse or small, or an LF has under `TARGET_VOTES_PER_LF` sampled votes.
    """
    if not isinstance(labels, np.ndarray) or labels.ndim != 2 or len(labels) < 2 * _SUBSAMPLE_ROW_COUNT:
        return None
    rows = np.sort(np.random.default_rng(0).choice(len(labels), _SUBSAMPLE_ROW_COUNT, replace=False))
    subsample = LabelMatrix.from_array(labels[rows], class_count)
    vote_counts = np.bincount(subsample.matrix.indices // class_count, minlength=subsample.lf_count)
    return subsample if vote_counts.min() >= TARGET_VOTES_PER_LF else None
