"""qmllib's representations and symmetric Laplacian kernel, with a Cholesky solve in place."""

from collections import Counter
from pathlib import Path

import h5py
import numpy as np
from qmllib.kernels import laplacian_kernel, laplacian_kernel_symmetric
from qmllib.representations import generate_bob, generate_coulomb_matrix
from scipy.linalg import cho_solve

from ..runner import Report
from ..workloads import Workload
from .measure import Array, factor_in_place, measure_regression, timed
from .structures import Molecules, energies, read_molecules


def features_of(molecules: Molecules, representation: str) -> Array:
    size = max(map(len, molecules))
    if representation == "coulomb":
        return np.array([generate_coulomb_matrix(m.numbers, m.positions, size) for m in molecules])
    bags: Counter[str] = Counter()
    for molecule in molecules:
        bags |= Counter(molecule.get_chemical_symbols())
    return np.array([generate_bob(m.numbers, m.positions, None, size, bags) for m in molecules])


def centred_training_set(workload: Workload, shared: Path) -> tuple[Array, Array]:
    molecules = read_molecules(workload.path(shared, "train"), workload.samples)
    labels = energies(molecules)
    return features_of(molecules, workload.representation), labels - labels.mean()


def fit(workload: Workload, shared: Path) -> Report:
    training = read_molecules(workload.path(shared, "train"), workload.samples)
    test = read_molecules(workload.path(shared, "test"))
    x, test_x = np.split(features_of(training + test, workload.representation), [len(training)])
    labels, test_labels = energies(training), energies(test)
    del training, test

    def solve(y: Array) -> Array:
        matrix = laplacian_kernel_symmetric(x, workload.sigma)
        matrix[np.diag_indices_from(matrix)] += workload.regularization
        columns = matrix if matrix.flags.f_contiguous else matrix.T
        factor_in_place(columns)
        return np.asarray(cho_solve((columns, True), y, check_finite=False))

    def test_kernel() -> Array:
        return np.asarray(laplacian_kernel(test_x, x, workload.sigma))

    return measure_regression(solve, test_kernel, labels, test_labels)


def represent(workload: Workload, shared: Path, output: Path) -> Report:
    def read_and_write() -> None:
        molecules = read_molecules(workload.path(shared, "train"), workload.samples)
        with h5py.File(output, "w") as file:
            file["features"] = features_of(molecules, workload.representation)
            file["energy"] = energies(molecules)

    return {"represent_seconds": timed(read_and_write)[1]}
