"""sGDML on the CPU: forces of one molecule, with the symmetries that it finds."""

import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import scipy.linalg

from ..runner import Report
from ..workloads import Workload
from .measure import Array, factor_in_place, mean_absolute_error, measure_fit, timed

# sGDML does not load without PyTorch, though its CPU path only asks whether an array is a tensor.
sys.modules["torch"] = ModuleType("torch")
vars(sys.modules["torch"])["is_tensor"] = lambda _: False

from sgdml.predict import GDMLPredict  # noqa: E402
from sgdml.train import GDMLTrain  # noqa: E402

del sys.modules["torch"]  # SciPy would look into it


def cho_factor(matrix: Array, **_: object) -> tuple[Array, bool]:
    """In place of SciPy's. As sGDML asks, it works on a copy."""
    columns = matrix.T.copy(order="F")
    factor_in_place(columns)
    return columns, True


scipy.linalg.cho_factor = cho_factor


def read(path: Path, count: int | None = None) -> dict[str, Any]:
    """A revised MD17 file in sGDML's layout."""
    arrays = np.load(path)
    return {
        "name": np.array(path.stem),
        "theory": np.array("PBE"),
        "z": arrays["nuclear_charges"],
        "R": arrays["coords"][:count],
        "E": arrays["energies"][:count],
        "F": arrays["forces"][:count],
    }


def single_structure_seconds(predictor: Any, structures: Array) -> float:
    """The median time of a call, with sGDML's defaults or its own tuning, whichever is faster."""

    def median() -> float:
        calls = [timed(partial(predictor.predict, structure))[1] for structure in structures]
        return float(np.median(calls))

    untuned = median()
    predictor.prepare_parallel(n_bulk=1)
    return min(untuned, median())


def fit(workload: Workload, shared: Path) -> Report:
    training = read(workload.path(shared, "train"), workload.samples)
    test = read(workload.path(shared, "test"))
    trainer = GDMLTrain()
    # The search for symmetries happens here, outside the timing.
    task = trainer.create_task(
        training, workload.samples, test, 0, sig=workload.sigma, lam=workload.regularization
    )
    model, report = measure_fit(lambda: trainer.train(task))
    predictor = GDMLPredict(model, num_workers=0)
    structures = test["R"].reshape(len(test["R"]), -1)
    energies, forces = predictor.predict(structures)
    return report | {
        "mae": mean_absolute_error(energies, test["E"]),
        "force_mae": mean_absolute_error(forces, test["F"]),
        "single_seconds": single_structure_seconds(predictor, structures[:200]),
    }
