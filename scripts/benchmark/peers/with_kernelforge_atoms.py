"""kernelforge's FCHL19, with its default features."""

from pathlib import Path

import numpy as np
from kernelforge.kernelmath import cho_solve_rfp
from kernelforge.local_kernels import kernel_gaussian, kernel_gaussian_symm_rfp
from kernelforge.models import LocalKRRModel
from kernelforge.models.representations import compute_fchl19

from ..runner import Report
from ..workloads import FCHL19_TEST_SAMPLES, Workload
from .measure import Array, mean_absolute_error, measure_fit, timed
from .structures import Molecules, energies, read_molecules


def fit_energies(workload: Workload, shared: Path) -> Report:
    training = read_molecules(workload.path(shared, "train"), workload.samples)
    test = read_molecules(workload.path(shared, "test"), FCHL19_TEST_SAMPLES)
    both, count = training + test, len(training)
    numbers = [molecule.numbers.astype(np.int32) for molecule in both]
    elements = sorted(set(np.concatenate(numbers).tolist()))
    positions = [molecule.positions for molecule in both]
    x, _, kinds, _, sizes = compute_fchl19(positions, numbers, elements, False, {})

    def counts(molecules: Molecules) -> Array:
        return np.array([[np.sum(m.numbers == z) for z in elements] for m in molecules], float)

    baseline = np.linalg.lstsq(counts(training), energies(training))[0]
    labels = energies(training) - counts(training) @ baseline

    def solve() -> Array:
        packed = kernel_gaussian_symm_rfp(x[:count], kinds[:count], sizes[:count], workload.sigma)
        return np.asarray(cho_solve_rfp(packed, labels, workload.regularization))

    alpha, report = measure_fit(solve)
    sides = (part for whole in (x, kinds, sizes) for part in (whole[count:], whole[:count]))
    learnt, seconds = timed(lambda: kernel_gaussian(*sides, workload.sigma) @ alpha)
    error = mean_absolute_error(learnt + counts(test) @ baseline, energies(test))
    return report | {"mae": error, "predict_seconds": seconds}


def fit_forces(workload: Workload, shared: Path) -> Report:
    """With its own default width and ridge."""
    training, test = (np.load(workload.path(shared, part)) for part in ("train", "test"))
    numbers = training["nuclear_charges"].astype(np.int32)
    positions, known, forces = (
        training[k][: workload.samples] for k in ("coords", "energies", "forces")
    )
    model = LocalKRRModel(elements=sorted(set(numbers.tolist())))
    model._compute_train_score = dict  # which is no part of the solve
    structures = list(positions), [numbers] * len(positions)
    _, describing = timed(lambda: compute_fchl19(*structures, model.elements, True, {}))
    _, report = measure_fit(lambda: model.fit(*structures, known, list(forces)))
    asked = list(test["coords"]), [numbers] * len(test["coords"])
    (found, found_forces), seconds = timed(lambda: model.predict(*asked))
    return report | {
        "fit_seconds": report["fit_seconds"] - describing,
        "predict_seconds": seconds,
        "mae": mean_absolute_error(found, test["energies"]),
        "force_mae": mean_absolute_error(found_forces, test["forces"]),
    }


def fit(workload: Workload, shared: Path) -> Report:
    return (fit_forces if workload.forces else fit_energies)(workload, shared)
