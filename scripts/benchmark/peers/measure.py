"""What every peer's run measures."""

import ctypes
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


def factor_in_place(columns: Array) -> None:
    """The lower Cholesky factor, by the system's OpenBLAS, which kernridge uses too.

    The one in SciPy's wheels overruns a buffer on threads, from about 20,000 rows.
    """
    order, failed_minor = ctypes.byref(ctypes.c_int(len(columns))), ctypes.c_int()
    address = ctypes.c_void_p(columns.ctypes.data)
    ctypes.CDLL("libopenblas.so.0").dpotrf_(b"L", order, address, order, ctypes.byref(failed_minor))
    if failed_minor.value:
        raise np.linalg.LinAlgError("not positive definite")


def describe_blas() -> str:
    """Packages bring their own OpenBLAS, but the system's does the factoring."""
    return "; ".join(
        f"OpenBLAS {pool['version']} {pool['architecture']}, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["internal_api"] == "openblas" and "/libopenblas" in pool["filepath"]
    )


def measure_fit(fit: Callable[[], Result]) -> tuple[Result, Report]:
    model, seconds = timed(fit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return model, {"fit_seconds": seconds, "peak_memory": peak, "blas": describe_blas()}


def measure_regression(
    solve: Callable[[Array], Array],
    test_kernel: Callable[[], Array],
    labels: Array,
    test_labels: Array,
) -> Report:
    """Fits the labels less their mean, and predicts the test set."""
    mean = labels.mean()
    alpha, report = measure_fit(lambda: solve(labels - mean))
    predicted, seconds = timed(lambda: test_kernel() @ alpha + mean)
    return report | {"predict_seconds": seconds, "mae": mean_absolute_error(predicted, test_labels)}
