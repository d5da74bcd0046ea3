"""Training, saving, loading and predicting, as the command line does."""

import copy
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _data, _results
from ._data import Array, File, Samples
from ._library import Context, Handle, Options, library


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model. With an mpi4py communicator, every call is collective."""

    _context: Context
    _handle: Handle
    report: dict[str, Any]  # what `kernridge train --json` prints

    @classmethod
    def train(
        cls,
        samples: Samples,
        columns: Mapping[str, Any] | None = None,
        *,
        forces: Any = None,
        stress: Any = None,
        comm: Any = None,
        **options: object,
    ) -> "Model":
        """Options are those of `kernridge train`, with underscores: lambda_=1e-8, limit=1000."""
        context = Context(comm)
        settings = Options(context, options)
        data = _data.load(context, samples, options, columns, forces, stress)
        return cls(context, *context.create("model", "kr_train", data, settings))

    @classmethod
    def load(cls, path: File, comm: Any = None) -> "Model":
        context = Context(comm)
        return cls(context, *context.create("model", "kr_model_load", os.fsencode(path)))

    def save(self, path: File) -> None:
        self._context.call("kr_model_save", self._handle, os.fsencode(path))

    def coefficients(self) -> Array:
        """A row for each training sample: its factors in the sum of kernels, one for each label."""
        values = np.empty((self.report["samples"], len(self.report["labels"])))
        self._context.call("kr_model_coefficients", self._handle, values.ctypes)
        return values

    def _predict(
        self, samples: Samples, columns: Mapping[str, Any] | None, options: dict[str, object]
    ) -> tuple[Handle, Array]:
        context = self._context
        data, settings = self._load(samples, columns, options)
        result, _ = context.create("predictions", "kr_predict", self._handle, data, settings)
        return result, _results.values(result, library.kr_model_label_count(self._handle))

    def _load(
        self, samples: Samples, columns: Mapping[str, Any] | None, options: dict[str, object]
    ) -> tuple[Handle, Options]:
        # Here energy_unit is the unit of the results.
        reading = options | {"energy_unit": None, "skip_forces": True}
        data = _data.load(self._context, samples, reading, columns)
        return data, Options(self._context, options)

    def predict(
        self, samples: Samples, columns: Mapping[str, Any] | None = None, **options: object
    ) -> Array:
        """One value for each sample or, with several labels, one row."""
        return self._predict(samples, columns, options | {"skip_forces": True})[1]

    def predict_with_std(
        self, samples: Samples, columns: Mapping[str, Any] | None = None, **options: object
    ) -> dict[str, Array]:
        """The "prediction" of each sample, with its calibrated "std" and "force_std"."""
        data, settings = self._load(samples, columns, options | {"skip_forces": True})
        result, _ = self._context.create("predictions", "kr_predict", self._handle, data, settings)
        self._context.call("kr_predictions_add_variance", result, settings)
        labels = library.kr_model_label_count(self._handle)
        return {"prediction": _results.values(result, labels)} | _results.extras(
            result, "std", "force_std"
        )

    def test(
        self,
        samples: Samples,
        columns: Mapping[str, Any] | None = None,
        *,
        forces: Any = None,
        stress: Any = None,
        **options: object,
    ) -> dict[str, Any]:
        """The errors that `kernridge test` reports, on samples as `train` takes them."""
        context, labels = self._context, self.report["labels"]
        reading = {"label": labels if options.get("skip_missing") else labels[0]} | options
        data = _data.load(context, samples, reading, columns, forces, stress)
        settings = Options(context, options | {"skip_forces": True})
        result, report = context.create("predictions", "kr_predict", self._handle, data, settings)
        return report | context.call("kr_predictions_score", result, settings)

    def explain(
        self, samples: Samples, columns: Mapping[str, Any] | None = None, **options: object
    ) -> dict[str, Any]:
        """What `kernridge explain` reports; `index` names the sample."""
        return self._context.call(
            "kr_explain", self._handle, *self._load(samples, columns, options)
        )

    def select(self, pool: Samples, **options: object) -> dict[str, Any]:
        """What `kernridge select --model` reports."""
        return self._context.call("kr_select", self._handle, *self._load(pool, None, options), None)

    def neighbors(
        self, queries: Samples, k: int | None = None, **options: object
    ) -> dict[str, Any]:
        """What `kernridge neighbors` reports, with the arrays "neighbor" and "distance"."""
        arguments = self._handle, None, *self._load(queries, None, options | {"neighbors": k})
        return _results.neighbors(*self._context.create("predictions", "kr_neighbors", *arguments))

    def predict_surface(self, structures: Samples, **options: object) -> dict[str, Any]:
        """The "energy", "forces" and "extrapolation" of each structure. With fchl19 also its atoms'
        "energies" and, for periodic cells, its "stress" and "virial". With `hessian=True` also its
        "hessian" and "frequencies"."""
        self._context.call("kr_potential_check", self._handle, None)
        result, energies = self._predict(structures, None, options)
        found: dict[str, Any] = {"energy": energies} | _results.extras(result, "extrapolation")
        found["forces"] = _results.per_atom(result, library.kr_predictions_forces(result), 3)
        if shares := library.kr_predictions_atom_energies(result):
            found["energies"] = _results.per_atom(result, shares)
        found |= _results.extras(result, "frequencies", "hessian")
        if "hessian" in found:
            found["hessian"] = found["hessian"].reshape(*found["frequencies"].shape, -1)
        tensors = _results.extras(result, "stress", "virial")
        return found | {name: values.reshape(-1, 3, 3) for name, values in tensors.items()}

    def __copy__(self) -> "Model":
        return Model(self._context, self._handle, self.report)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Model":
        return Model(self._context, self._handle, copy.deepcopy(self.report, memo))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._context.ranks > 1:
            raise TypeError("one rank cannot pickle a model that several hold; use save()")
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model.h5"))
            return _from_bytes, (path.read_bytes(), self.report)


def _from_bytes(contents: bytes, report: dict[str, Any] | None = None) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.h5")).write_bytes(contents)
        model = Model.load(path)
    model.report.update(report or {})
    return model
