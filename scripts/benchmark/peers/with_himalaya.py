"""himalaya's five-fold KernelRidgeCV, over the lambdas at one sigma. The kernel is not timed."""

from pathlib import Path

from himalaya.kernel_ridge import KernelRidgeCV
from qmllib.kernels import laplacian_kernel_symmetric

from ..runner import Report
from ..workloads import SCANNED_LAMBDAS, Workload
from .measure import timed
from .with_qmllib import centred_training_set


def fit(workload: Workload, shared: Path) -> Report:
    x, y = centred_training_set(workload, shared)
    search = KernelRidgeCV(SCANNED_LAMBDAS, kernel="precomputed", cv=5)
    matrix = laplacian_kernel_symmetric(x, workload.sigma)
    return {"fit_seconds": timed(lambda: search.fit(matrix, y))[1]}
