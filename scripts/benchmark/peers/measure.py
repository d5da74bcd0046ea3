"""What every peer's run measures."""

import resource
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_info

from ..runner import Report

Array = NDArray[np.float64]
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def mean_absolute_error(predicted: Array, wanted: Array) -> float:
    return float(np.abs(predicted.ravel() - wanted.ravel()).mean())


def describe_blas(file_prefix: str) -> str:
    """Each package may bring its own OpenBLAS: the file's name picks the one that factors."""
    return "; ".join(
        f"OpenBLAS {pool['version']} {pool['architecture']}, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["internal_api"] == "openblas" and f"/{file_prefix}" in pool["filepath"]
    )


def measure_fit(fit: Callable[[], Result], blas_prefix: str) -> tuple[Result, Report]:
    model, seconds = timed(fit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return model, {"fit_seconds": seconds, "peak_memory": peak, "blas": describe_blas(blas_prefix)}


def measure_regression(
    solve: Callable[[Array], Array],
    test_kernel: Callable[[], Array],
    labels: Array,
    test_labels: Array,
    blas_prefix: str,
) -> Report:
    """Fits the labels less their mean, and predicts the test set."""
    mean = labels.mean()
    alpha, report = measure_fit(lambda: solve(labels - mean), blas_prefix)
    predicted, seconds = timed(lambda: test_kernel() @ alpha + mean)
    return report | {"predict_seconds": seconds, "mae": mean_absolute_error(predicted, test_labels)}
