"""usage: python -m benchmark.crystal MODEL.h5 TEST.xyz.gz

What an ASE calculator makes of silicon: its errors, the diamond lattice, and dynamics.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import ase.io
import numpy as np
from ase import Atoms, units
from ase.build import bulk
from ase.md.velocitydistribution import MaxwellBoltzmannDistribution
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS
from scipy.optimize import brentq

from .runner import Report

STRAIN = 0.005
STEPS, FEMTOSECONDS, KELVIN = 500, 2, 1600  # about half of that heat goes into the potential


def errors(calculator: Any, path: Path) -> Report:
    gaps: dict[str, list[Any]] = {"energy": [], "force": [], "stress": []}
    for known in ase.io.read(path, ":"):
        atoms = Atoms(
            known.numbers, known.positions, cell=known.cell, pbc=True, calculator=calculator
        )
        gaps["energy"].append(
            [(atoms.get_potential_energy() - known.get_potential_energy()) / len(atoms)]
        )
        gaps["force"].append((atoms.get_forces() - known.get_forces()).ravel())
        gaps["stress"].append((atoms.get_stress() - known.get_stress()) / units.GPa)
    names = {"energy": "meV/atom", "force": "meV/A", "stress": "MPa"}
    report = {}
    for kind, parts in gaps.items():
        sizes = 1000 * np.abs(np.concatenate(parts))
        report[f"MAE, {names[kind]}"] = float(sizes.mean())
        report[f"RMSE, {names[kind]}"] = float(np.sqrt(np.mean(sizes**2)))
    return report


def diamond(calculator: Any, constant: float, cells: int = 1) -> Any:
    atoms = bulk("Si", a=constant, cubic=True).repeat(cells)
    atoms.calc = calculator
    return atoms


def relaxed(atoms: Any) -> Any:
    BFGS(atoms, logfile=None).run(fmax=1e-3, steps=150)
    return atoms


def stiffness(calculator: Any, constant: float, row: int, column: int) -> Any:
    """The stress for each unit of one strain, with the atoms relaxed, in GPa."""
    stresses = []
    for sign in 1, -1:
        strain = np.zeros((3, 3))
        strain[row, column] = sign * STRAIN
        atoms = diamond(calculator, constant)
        atoms.set_cell(atoms.cell @ (np.eye(3) + (strain + strain.T) / 2), scale_atoms=True)
        stresses.append(relaxed(atoms).get_stress())
    return (stresses[0] - stresses[1]) / (2 * STRAIN) / units.GPa


def properties(calculator: Any, constant: float) -> Report:
    stretched, sheared = (stiffness(calculator, constant, *at) for at in ((0, 0), (1, 2)))
    crystal = diamond(calculator, constant, 2)
    share = crystal.get_potential_energy() / len(crystal)
    del crystal[0]
    crystal.rattle(0.02, seed=0)  # off the symmetric saddle
    return {
        "lattice constant, A": constant,
        **{"C11, GPa": stretched[0], "C12, GPa": stretched[1], "C44, GPa": sheared[3]},
        "vacancy, eV": relaxed(crystal).get_potential_energy() - share * len(crystal),
    }


def dynamics(calculator: Any, constant: float, steps: int) -> Report:
    atoms = diamond(calculator, constant, 4)
    MaxwellBoltzmannDistribution(atoms, temperature_K=KELVIN, rng=np.random.default_rng(0))
    totals = [atoms.get_total_energy()]
    start = time.perf_counter()
    for _ in VelocityVerlet(atoms, FEMTOSECONDS * units.fs).irun(steps):
        totals.append(atoms.get_total_energy())
    return {
        "step_seconds": (time.perf_counter() - start) / steps / len(atoms),
        "drift": float(np.polyfit(np.linspace(0, 1, len(totals)), totals, 1)[0] / len(atoms)),
        "wander": float(np.ptp(totals) / len(atoms)),
    }


def examine(calculator: Any, test: Path, steps: int) -> Report:
    constant = brentq(lambda a: diamond(calculator, a).get_stress()[0], 5.3, 5.6, xtol=1e-5)
    found = {"errors": errors(calculator, test), "properties": properties(calculator, constant)}
    return found | dynamics(calculator, constant, steps)


if __name__ == "__main__":
    from kernridge import Calculator

    print(json.dumps(examine(Calculator(sys.argv[1]), Path(sys.argv[2]), STEPS)))
