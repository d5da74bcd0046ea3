"""Seeded molecules and tables, and the files that hold them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

SYMBOLS = {1: "H", 6: "C", 7: "N", 8: "O", 16: "S"}
LATTICE = 1.3 * np.array(list(np.ndindex(3, 3, 3)))


@dataclass
class Molecule:
    numbers: np.ndarray
    positions: np.ndarray


def molecule(random, numbers):
    """Atoms near the points of a lattice, so that none are close and no two distances tie."""
    shifts = random.uniform(-0.2, 0.2, (len(numbers), 3))
    return Molecule(np.array(numbers), LATTICE[: len(numbers)] + shifts)


def conformers(random, count):
    return [molecule(random, [6, 8, 1, 1, 1]) for _ in range(count)]


def mixed_molecules(random, count, sizes=(2, 7)):
    return [
        molecule(random, random.choice([1, 1, 6, 7, 8], random.integers(*sizes, endpoint=True)))
        for _ in range(count)
    ]


def toy_energy(molecule):
    """A term for each atom, and a smooth one for each pair."""
    first, second = np.tril_indices(len(molecule.numbers), -1)
    lengths = np.linalg.norm(molecule.positions[first] - molecule.positions[second], axis=1)
    strengths = np.sqrt(molecule.numbers[first] * molecule.numbers[second])
    return -np.sum(molecule.numbers**1.5) - np.sum(strengths * np.exp(1 - lengths))


def toy_function(x):
    return 3 + np.sin(x[:, 0]) + 0.5 * x[:, 1] * np.cos(x[:, -1])


def write_xyz(path, molecules, columns):
    """`columns` has, for each key, a value for each molecule; None leaves the key out."""
    lines = []
    for index, each in enumerate(molecules):
        keys = [f"{key}={all_[index]}" for key, all_ in columns.items() if all_[index] is not None]
        lines += [str(len(each.numbers)), " ".join(["Properties=species:S:1:pos:R:3", *keys])]
        for number, (x, y, z) in zip(each.numbers, each.positions, strict=True):
            lines.append(f"{SYMBOLS[number]} {x} {y} {z}")
    Path(path).write_text("\n".join(lines) + "\n")


def write_csv(path, x, columns):
    header = ",".join([*(f"f{index}" for index in range(x.shape[1])), *columns])
    table = np.column_stack([x, *columns.values()])
    np.savetxt(path, table, fmt="%.17g", delimiter=",", header=header, comments="")
