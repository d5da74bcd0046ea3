"""Small sets labelled by ASE's EMT, to be written with the habits of real files."""

from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.build import bulk, molecule
from ase.calculators.emt import EMT

GIVEN = ("--sigma", 4, "--lambda", 1e-8)


def labelled(atoms):
    copy = Atoms(atoms.numbers, atoms.positions, cell=atoms.cell, pbc=atoms.pbc, calculator=EMT())
    atoms.info["energy"] = copy.get_potential_energy()
    atoms.arrays["forces"] = copy.get_forces()
    if atoms.pbc.all():
        atoms.info["stress"] = copy.get_stress()
    return atoms


def shaken(base, count, seed=0, by=0.06, strain=0.0):
    random, frames = np.random.default_rng(seed), []
    for _ in range(count):
        atoms = base.copy()
        if strain:
            shear = random.normal(0, strain, (3, 3))
            atoms.set_cell(atoms.cell @ (np.eye(3) + (shear + shear.T) / 2), scale_atoms=True)
        atoms.positions += random.normal(0, by, atoms.positions.shape)
        frames.append(labelled(atoms))
    return frames


def molecules(count=40, seed=0):
    return shaken(molecule("H2CO"), count, seed)


def cells(count=24, seed=0):
    return shaken(bulk("Cu", cubic=True), count, seed, 0.08, 0.02)


def write(name, frames, *replacements):
    """Extended XYZ by ASE; then each (old, new) is replaced in the text."""
    ase.io.write(name, frames, format="extxyz")
    text = Path(name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    Path(name).write_text(text)
    return name


def rename(frames, **names):
    for atoms in frames:
        for old, new in names.items():
            store = atoms.arrays if old in atoms.arrays else atoms.info
            store[new] = store.pop(old)
    return frames


def predicted(kernridge, frames):
    """The energies and forces of model.h5, as one vector."""
    bare = [Atoms(a.numbers, a.positions, cell=a.cell, pbc=a.pbc) for a in frames]
    kernridge.run("predict", "model.h5", write("query.xyz", bare), "-o", "out.xyz")
    results = [atoms.calc.results for atoms in ase.io.read("out.xyz", ":")]
    return np.concatenate([[each["energy"], *each["forces"].ravel()] for each in results])


def fitted(kernridge, frames, test, *options, **launch):
    kernridge.run("train", write("data.xyz", frames), "-o", "model.h5", *options, **launch)
    return predicted(kernridge, test)


def errors(kernridge, frames, test, *options, **launch):
    files = (write("data.xyz", frames), "--test", write("test.xyz", test))
    return kernridge.json("train", *files, "-o", "model.h5", *options, **launch)


def rows(count, seed=0, noise=0.0):
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(-2, 2, (3, count))
    exact = np.sin(a) + np.sin(b) + np.sin(c) + a * b / 2
    return {"a": a, "b": b, "c": c, "target": exact + noise * random.normal(size=count)}


def table(name, columns):
    values = np.column_stack(list(columns.values()))
    np.savetxt(name, values, "%.17g", ",", header=",".join(columns), comments="")
    return name
