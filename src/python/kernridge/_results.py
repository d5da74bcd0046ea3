"""The arrays of a kr_predictions, as NumPy's."""

import ctypes
from typing import Any

import numpy as np

from ._data import Array
from ._library import Handle, library


def copy(pointer: Any, shape: tuple[int, ...]) -> Array:
    return np.array(np.ctypeslib.as_array(pointer, shape), np.float64)


def _per_sample(predictions: Handle, pointer: Any, width: int) -> Array:
    count = library.kr_predictions_count(predictions)
    return copy(pointer, (count,) if width == 1 else (count, width))


def values(predictions: Handle, labels: int) -> Array:
    return _per_sample(predictions, library.kr_predictions_values(predictions), labels)


def extras(predictions: Handle, *names: str) -> dict[str, Array]:
    """Those of the names that it has."""
    found, width = {}, ctypes.c_int64()
    for name in names:
        if pointer := library.kr_predictions_extra(predictions, name.encode(), ctypes.byref(width)):
            found[name] = _per_sample(predictions, pointer, width.value)
    return found


def per_atom(predictions: Handle, pointer: Any, *shape: int) -> Array | list[Array]:
    """An array for each structure; stacked, if those have one size."""
    count = library.kr_predictions_count(predictions)
    starts = np.ctypeslib.as_array(library.kr_predictions_atom_starts(predictions), (count + 1,))
    joined = copy(pointer, (int(starts[-1]), *shape))
    if np.ptp(np.diff(starts)):
        return np.split(joined, starts[1:-1])
    return joined.reshape(count, -1, *shape)


def neighbors(results: Handle, report: dict[str, Any]) -> dict[str, Any]:
    """The report with the arrays "neighbor" and "distance", a row for each query."""
    found = extras(results, "neighbor", "distance")
    shape = report["queries"], report["neighbors"]
    indices = found["neighbor"].astype(np.int64)
    return report | {
        "neighbor": indices.reshape(shape),
        "distance": found["distance"].reshape(shape),
    }
