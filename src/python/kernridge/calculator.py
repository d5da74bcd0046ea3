"""The ASE calculator."""

import ctypes
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import BaseCalculator, PropertyNotImplementedError
from ase.outputs import Properties

from . import _data
from ._data import File
from ._library import Context, Error, library
from .model import Model

# In angstrom. No step of dynamics moves an atom this far, so the atoms may be in another order.
JUMP = 0.4
PREPARED = (
    "_potential",
    "_work",
    "_forces",
    "_virial",
    "_energies",
    "_extrapolation",
    "_addresses",
)


class ExtrapolationError(Error):
    """The structure is unlike the training data."""


class Calculator(BaseCalculator):  # type: ignore[misc]
    """Energy and forces in eV and angstrom, from a model or the path of one. With fchl19, also the
    atoms' energies and the stress.

    Past `max_extrapolation` it adds the structure to the file `frames`, and raises
    ExtrapolationError. The measure is also the result "extrapolation".
    """

    implemented_properties: tuple[str, ...] = ("energy", "free_energy", "forces", "extrapolation")

    def __init__(
        self, model: Model | File, max_extrapolation: float = 1, frames: File = "extrapolated.xyz"
    ) -> None:
        super().__init__()
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.model._context.call("kr_potential_check", self.model._handle, b"eV")
        self._is_atomic = "axes" in self.model.report
        if self._is_atomic:
            self.implemented_properties += ("energies", "stress")
        self.max_extrapolation = max_extrapolation
        self.frames = frames
        self.atoms: Any = None

    def __getstate__(self) -> dict[str, Any]:
        """For copies and pickles, which make buffers of their own at their first calculation."""
        state = {name: value for name, value in vars(self).items() if name not in PREPARED}
        return state | {"atoms": self.atoms and self.atoms.copy(), "results": dict(self.results)}

    def export_properties(self) -> Properties:
        known = {name: value for name, value in self.results.items() if name != "extrapolation"}
        return Properties(known)

    def _get_name(self) -> str:
        return "kernridge"

    def _prepare(self, atoms: Atoms) -> None:
        """Matches these atoms to the model's. ASE copies atoms at each step, which is slower than
        the model: so this keeps one copy, and the addresses of all buffers."""
        self.atoms = None
        context = self.model._context
        structure = _data.load(context, [atoms])
        self._potential, _ = context.create(
            "potential", "kr_potential_create", self.model._handle, structure, b"eV"
        )
        self.atoms = atoms.copy()
        self._work = np.empty(library.kr_potential_work_size(self._potential))
        self._forces = np.empty((len(atoms), 3))
        self._virial, self._energies = np.empty(9), np.empty(len(atoms))
        self._extrapolation = ctypes.c_double()
        given = self.atoms.positions, self.atoms.cell.array
        buffers = *given, self._work, self._forces, self._virial, self._energies
        self._addresses = [buffer.ctypes.data for buffer in buffers]
        self._addresses.append(ctypes.addressof(self._extrapolation))

    def check_state(self, atoms: Atoms, tol: float = 0) -> list[str]:
        known = self.atoms
        if (
            known is None
            or atoms.numbers.tobytes() != known.numbers.tobytes()
            or atoms.pbc.tobytes() != known.pbc.tobytes()
        ):
            return ["numbers", "positions"]
        if self._is_atomic and atoms.cell.array.tobytes() != known.cell.array.tobytes():
            return ["cell", "positions"]
        return [] if atoms.positions.tobytes() == known.positions.tobytes() else ["positions"]

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = (),
        system_changes: Sequence[str] = (),
    ) -> None:
        self.results: dict[str, Any] = {}
        atoms = self.atoms if atoms is None else atoms
        if (
            not hasattr(self, "_addresses")
            or "numbers" in self.check_state(atoms)
            or (not self._is_atomic and abs(atoms.positions - self.atoms.positions).max() > JUMP)
        ):
            self._prepare(atoms)
        self.atoms.positions[...] = atoms.positions
        if self._is_atomic:
            self.atoms.cell.array[...] = atoms.cell.array
        energy = library.kr_potential_evaluate_in_cell(self._potential, *self._addresses)
        measure = self._extrapolation.value
        if measure > self.max_extrapolation or measure == np.inf:
            frame = self._potential, *self._addresses[:2], measure, os.fsencode(self.frames)
            Context().call("kr_potential_save_frame", *frame)
            raise ExtrapolationError(
                f"the structure has left the training data (extrapolation {measure:.3g}, past"
                f" {self.max_extrapolation:g}). The frame is in {self.frames}: label it and train"
                " again, or raise max_extrapolation"
            )
        self.results = {"energy": energy, "free_energy": energy, "extrapolation": measure}
        self.results["forces"] = self._forces.copy()
        if self._is_atomic:
            self.results["energies"] = self._energies.copy()
            if atoms.pbc.any() and (volume := atoms.cell.volume):
                self.results["stress"] = self._virial[[0, 4, 8, 5, 2, 1]] / -volume

    def get_property(
        self, name: str, atoms: Atoms | None = None, allow_calculation: bool = True
    ) -> Any:
        if name not in self.implemented_properties:
            raise PropertyNotImplementedError(f"a kernridge model gives no {name}")
        atoms = self.atoms if atoms is None else atoms
        if not self.results or self.check_state(atoms):
            if not allow_calculation:
                return None
            self.calculate(atoms)
        if name not in self.results:
            raise PropertyNotImplementedError("only a periodic cell with a volume has a stress")
        value = self.results[name]
        return value.copy() if isinstance(value, np.ndarray) else value
