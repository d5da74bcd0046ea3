"""kernelforge's Gaussian kernel and Cholesky, both in rectangular full packed storage."""

from pathlib import Path

import numpy as np
from kernelforge.global_kernels import kernel_gaussian, kernel_gaussian_symm_rfp
from kernelforge.invdist_repr import inverse_distance_upper
from kernelforge.kernelmath import cho_solve_rfp

from ..runner import Report
from ..workloads import Workload
from . import with_kernelforge_atoms
from .measure import Array, measure_regression
from .structures import energies, read_molecules


def read(path: Path, representation: str, count: int | None = None) -> tuple[Array, Array]:
    """Features and labels. A table has its label last."""
    if representation == "features":
        table = np.loadtxt(path, delimiter=",", skiprows=1, max_rows=count)
        return table[:, :-1], table[:, -1]
    molecules = read_molecules(path, count)
    return np.array([inverse_distance_upper(m.positions) for m in molecules]), energies(molecules)


def fit(workload: Workload, shared: Path) -> Report:
    if workload.representation == "fchl19":
        return with_kernelforge_atoms.fit(workload, shared)
    x, labels = read(workload.path(shared, "train"), workload.representation, workload.samples)
    test_x, test_labels = read(workload.path(shared, "test"), workload.representation)
    if workload.representation == "features":
        mean, deviation = x.mean(axis=0), x.std(axis=0)
        x, test_x = (x - mean) / deviation, (test_x - mean) / deviation

    def solve(y: Array) -> Array:
        packed = kernel_gaussian_symm_rfp(x, workload.sigma)
        return np.asarray(cho_solve_rfp(packed, y, workload.regularization))

    def test_kernel() -> Array:
        return np.asarray(kernel_gaussian(test_x, x, workload.sigma))

    return measure_regression(solve, test_kernel, labels, test_labels)
