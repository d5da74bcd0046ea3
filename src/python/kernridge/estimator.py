"""The scikit-learn estimator."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS, pairwise_kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from ._data import Array
from .model import Model

LEAST_ALPHA = 1e-300  # stands for zero, which the library takes as "choose"


def _merge_repeats(x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each distinct sample once, so that none is both fitted to and validated on."""
    rows = np.ascontiguousarray(np.hstack([x, y]))
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights).astype(np.float64)
    kept = first[totals > 0]
    return x[kept], y[kept], totals[totals > 0]


def _dense(x: Any) -> Array:
    return np.asarray(x.toarray() if issparse(x) else x, np.float64)


def _weights(sample_weight: Any, count: int) -> Array:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    weights = np.full(count, weights) if weights.ndim == 0 else weights
    if weights.shape != (count,) or not (weights >= 0).all() or not weights.any():
        raise ValueError(
            "sample_weight needs one weight for each sample: none negative, not all zero"
        )
    return weights


class KernelRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Exact kernel ridge regression. What is left as None is chosen from the data.

    `alpha` is kernridge's lambda, and the other parameters are the options of `kernridge train`.
    A kernel that only scikit-learn names, such as "rbf" or "poly", brings scikit-learn's defaults
    instead, and gives its results.

    With `comm`, an mpi4py communicator, every rank makes the same calls with the same arrays.
    After `fit`, `model_.report` has the settings that were used.
    """

    def __init__(
        self,
        alpha: Any = None,
        *,
        kernel: str | Callable[..., float] | None = None,
        sigma: float | None = None,
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        standardize: bool | None = None,
        baseline: str | None = None,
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
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.standardize = standardize
        self.baseline = baseline
        self.solver = solver
        self.centers = centers
        self.neighbors = neighbors
        self.memory = memory
        self.seed = seed
        self.comm = comm

    def __sklearn_clone__(self) -> "KernelRidge":
        clone = type(self)(**self.get_params())  # a communicator cannot be copied
        if hasattr(self, "_metadata_request"):
            clone._metadata_request = copy.deepcopy(self._metadata_request, {id(self): clone})
        return clone

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of version 0.1 has fewer parameters, and one model."""
        state = vars(type(self)()) | state
        if "model_" in state:
            state = {
                "models_": [state["model_"]],
                "_needs_matrix": False,
                "_is_merged": True,
            } | state
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _is_scikit_learns(self) -> bool:
        return callable(self.kernel) or self.kernel in set(PAIRWISE_KERNEL_FUNCTIONS) - {
            "laplacian"
        }

    def _options(self, features: int) -> dict[str, Any]:
        options: dict[str, Any] = self.get_params()
        for name in "degree", "coef0", "kernel_params":
            del options[name]
        if self._is_scikit_learns():
            defaults = {
                "alpha": 1,
                "baseline": "none",
                "gamma": None if self.sigma else 1 / features,
            }
            options |= {name: value for name, value in defaults.items() if options[name] is None}
            options["kernel"] = "gaussian"
        if self._needs_matrix:
            options |= {"kernel": "precomputed", "gamma": None}
        return options

    def _samples(self, x: Any) -> Array:
        """The features, or their kernel with the training samples where the library lacks that."""
        if not self._needs_matrix:
            return _dense(x)
        own = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        given = (self.kernel_params or {}) if callable(self.kernel) else own
        given = {name: value for name, value in given.items() if value is not None}
        return _dense(pairwise_kernels(x, self.X_fit_, self.kernel, filter_params=True, **given))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "KernelRidge":
        x, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True, y_numeric=True
        )
        count, features = x.shape
        self.X_fit_ = x
        self.output_shape_ = y.shape[1:]
        # Wide sparse features would be larger, when dense, than the kernel matrix.
        is_wide = issparse(x) and features > count and self.gamma is not None
        self._needs_matrix = (self._is_scikit_learns() and self.kernel != "rbf") or (
            is_wide and self.kernel in ("rbf", "laplacian") and self.alpha is not None
        )
        x, y = self._samples(x), np.asarray(y, np.float64).reshape(count, -1)
        weights, options = _weights(sample_weight, count), self._options(features)
        alphas = np.ravel(options.pop("alpha"))
        if len(alphas) not in (1, y.shape[1]):
            raise ValueError("alpha needs one number, or one for each target")
        has_width = options["sigma"] or options["gamma"] or options["kernel"] == "precomputed"
        is_tuned = alphas[0] is None or options["kernel"] is None or not has_width
        self._is_merged = is_tuned and options["kernel"] != "precomputed"
        if self._is_merged:
            x, y, weights = _merge_repeats(x, y, weights)
        self.models_ = [
            Model.train(
                x,
                {f"y[{index}]": values for index, values in enumerate(targets.T)} | {"w": weights},
                label="y",
                weight="w",
                lambda_=LEAST_ALPHA if alpha == 0 else alpha,
                as_given=not is_tuned,
                **options,
            )
            for alpha, targets in zip(alphas, np.hsplit(y, len(alphas)), strict=True)
        ]
        self.model_ = self.models_[0]
        return self

    @property
    def dual_coef_(self) -> Array:
        """As in scikit-learn, for an exact fit whose settings were given."""
        if self._is_merged or not self.model_.report["exact"]:
            raise AttributeError("dual_coef_ needs given settings, and an exact solver")
        values = np.hstack([model.coefficients() for model in self.models_])
        return values.reshape(-1, *self.output_shape_)

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        x = self._samples(
            validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        )
        values = np.column_stack([model.predict(x) for model in self.models_])
        return values.reshape(len(x), *self.output_shape_)
