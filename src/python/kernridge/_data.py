"""Files, NumPy arrays and ASE structures as kr_data."""

import ctypes
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import Arrays, Context, Handle, InputError, Options

Array = NDArray[np.float64]
File = str | os.PathLike[str]
# A file, a list of files, a matrix of features, or ASE's Atoms.
Samples = File | Array | Sequence[Any]


# The keys of Atoms.info that may give a structure's state or weight. The library tells which do.
QUALIFIER = re.compile("charge|spin|mult|uhf|unpaired|weight|_sigma", re.IGNORECASE)


def _qualifiers(structures: Sequence[Any]) -> dict[str, list[float]]:
    keys = {
        key: None
        for atoms in structures
        for key, value in atoms.info.items()
        if QUALIFIER.search(key) and isinstance(value, int | float | np.number)
    }
    return {key: [atoms.info.get(key, np.nan) for atoms in structures] for key in keys}


def _structure_arrays(structures: Sequence[Any]) -> dict[str, NDArray[Any]]:
    return {
        "atom_counts": np.array([len(atoms) for atoms in structures], np.int64),
        "numbers": np.concatenate([atoms.numbers for atoms in structures]).astype(np.int32),
        "positions": np.concatenate([atoms.positions for atoms in structures]),
        "cells": np.array([atoms.cell.array for atoms in structures]),
        "periodic": np.array([atoms.pbc for atoms in structures]),
    }


def _stress_tensors(stresses: Any, count: int) -> Array:
    tensors = np.asarray(stresses, np.float64)
    if tensors.shape == (count, 6):
        return tensors[:, [0, 5, 4, 5, 1, 3, 4, 3, 2]]
    if tensors.shape != (count, 3, 3):
        raise InputError("stress needs 6, or 3 x 3, numbers for each structure")
    return tensors


def _sample_arrays(samples: Any, forces: Any, share: slice) -> dict[str, NDArray[Any]]:
    if not len(samples) or not hasattr(samples[0], "positions"):
        features = np.asarray(samples, np.float64)
        if features.ndim != 2:
            raise InputError("samples are a file, a matrix of features or a list of ASE's Atoms")
        return {"features": features[share]}
    if forces is not None and [np.shape(f) for f in forces] != [(len(a), 3) for a in samples]:
        raise InputError("forces need three numbers for each atom of each structure")
    if not len(samples[share]):
        return {}
    arrays = _structure_arrays(samples[share])
    if forces is not None:
        arrays["forces"] = np.concatenate(list(forces[share])).astype(np.float64)
    return arrays


def are_files(samples: Samples) -> bool:
    first = samples[0] if isinstance(samples, list | tuple) and samples else samples
    return isinstance(first, str | os.PathLike)


def load(
    context: Context,
    samples: Samples,
    options: Mapping[str, object] | None = None,
    columns: Mapping[str, Any] | None = None,
    forces: Any = None,
    stress: Any = None,
) -> Handle:
    """Every rank passes all the samples, and hands its share to the library."""
    columns = columns or {}
    if isinstance(samples, str | os.PathLike):
        samples = [samples]
    if are_files(samples):
        if isinstance(forces, str):  # the name of an array
            options, forces = {**(options or {}), "forces": forces}, None
        if columns or forces is not None or stress is not None:
            raise InputError("a file brings its own labels and forces")
        settings = Options(context, options or {})
        paths = (ctypes.c_char_p * len(samples))(*map(os.fsencode, samples))
        call = "kr_data_read_files", paths, ctypes.c_int64(len(samples)), settings
        return context.create("data", *call)[0]
    count = len(samples)
    structures: Any = samples if count and hasattr(samples[0], "positions") else []
    columns = {**_qualifiers(structures), **columns}
    if any(np.shape(values) != (count,) for values in columns.values()):
        raise InputError(f"each column needs one number for each of the {count} samples")
    first, end = (count * rank // context.ranks for rank in (context.rank, context.rank + 1))
    arrays = _sample_arrays(samples, forces, slice(first, end))
    if stress is not None:
        arrays["stresses"] = _stress_tensors(stress, count)[first:end]
    if columns:
        arrays["columns"] = np.array(list(columns.values()), np.float64).T[first:end]
    arrays = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
    description = Arrays(
        count=end - first,
        feature_count=arrays["features"].shape[1] if "features" in arrays else 0,
        column_count=len(columns),
        column_names=(ctypes.c_char_p * len(columns))(*(name.encode() for name in columns)),
        **{name: values.ctypes.data for name, values in arrays.items()},
    )
    unit = (options or {}).get("length_unit") or "angstrom"  # as ASE has them
    settings = Options(context, dict(options or {}) | {"length_unit": unit})
    data, _ = context.create("data", "kr_data_create", ctypes.byref(description), settings)
    if (options or {}).get("hessian") and any(atoms.has("masses") for atoms in structures):
        masses = np.concatenate([atoms.get_masses() for atoms in structures])
        context.call("kr_data_set_masses", data, masses.ctypes)
    return data
