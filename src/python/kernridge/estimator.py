"""The scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._data import Array
from .model import Model


def _merge_repeats(x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each distinct sample once, so that none is both fitted to and validated on."""
    rows = np.ascontiguousarray(np.hstack([x, y]))
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights).astype(np.float64)
    kept = first[totals > 0]
    return x[kept], y[kept], totals[totals > 0]


class KernelRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Exact kernel ridge regression. What is left as None is chosen from the data.

    `alpha` is kernridge's lambda, and the other parameters are the options of `kernridge train`.
    With `comm`, an mpi4py communicator, every rank makes the same calls with the same arrays.
    After `fit`, `model_.report` has the settings that were used.
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        kernel: str | None = None,
        sigma: float | None = None,
        gamma: float | None = None,
        standardize: bool | None = None,
        baseline: str = "mean",
        solver: str = "auto",
        centers: int | None = None,
        neighbors: int | None = None,
        memory: str | int | None = None,
        seed: int = 0,
        comm: Any = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.sigma = sigma
        self.gamma = gamma
        self.standardize = standardize
        self.baseline = baseline
        self.solver = solver
        self.centers = centers
        self.neighbors = neighbors
        self.memory = memory
        self.seed = seed
        self.comm = comm

    def __sklearn_clone__(self) -> "KernelRidge":
        return type(self)(**self.get_params())  # a communicator cannot be copied

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "KernelRidge":
        x, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        weights = (
            np.ones(len(x)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        )
        if weights.shape != (len(x),) or not (weights >= 0).all() or not weights.any():
            raise ValueError(
                "sample_weight needs one weight for each sample: none negative, not all zero"
            )
        self.output_shape_ = y.shape[1:]
        y = np.asarray(y, np.float64).reshape(len(x), -1)
        is_tuned = self.alpha is None or self.kernel is None or (self.sigma or self.gamma) is None
        if is_tuned and self.kernel != "precomputed":
            x, y, weights = _merge_repeats(x, y, weights)
        columns = {f"y[{index}]": values for index, values in enumerate(y.T)}
        options = self.get_params()
        options["lambda"] = options.pop("alpha")
        self.model_ = Model.train(x, columns | {"w": weights}, label="y", weight="w", **options)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return self.model_.predict(x).reshape(len(x), *self.output_shape_)
