"""Toy molecules with energies and forces, and the plainest model of them in NumPy."""

import itertools
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.build import molecule
from ase.data import chemical_symbols

from problems import read_dataset

EXAMPLE = Path(__file__).resolve().parent.parent / "docs" / "example"


def pairs(positions):
    first, second = np.tril_indices(len(positions), -1)
    return first, second, positions[first] - positions[second]


def toy_surface(atoms):
    """A Morse term for each pair of atoms: the energy and the forces."""
    first, second, vectors = pairs(atoms.positions)
    lengths = np.linalg.norm(vectors, axis=1)
    depths, decay = np.sqrt(atoms.numbers[first] * atoms.numbers[second]), np.exp(1.2 - lengths)
    pulls = (2 * depths * (1 - decay) * decay / lengths)[:, None] * vectors
    forces = np.zeros((len(atoms), 3))
    np.add.at(forces, first, -pulls)
    np.add.at(forces, second, pulls)
    return np.sum(depths * (1 - decay) ** 2) - 100, forces


def labelled(atoms):
    atoms.info["energy"], atoms.arrays["forces"] = toy_surface(atoms)
    return atoms


def shaken(name, count, seed=0, spread=0.05):
    """Conformers of one of ASE's molecules, or of these atoms."""
    random = np.random.default_rng(seed)
    base = molecule(name) if isinstance(name, str) else name
    shifts = random.uniform(-spread, spread, (count, len(base), 3))
    return [labelled(Atoms(base.numbers, base.positions + shift)) for shift in shifts]


def write(path, structures, unit="eV"):
    lines = []
    for atoms in structures:
        forces = atoms.arrays.get("forces")
        keys = atoms.info | ({"energy_unit": unit} if unit else {})
        properties = "Properties=species:S:1:pos:R:3" + ("" if forces is None else ":forces:R:3")
        lines += [str(len(atoms)), " ".join([properties, *(f"{k}={v}" for k, v in keys.items())])]
        rows = atoms.positions if forces is None else np.hstack([atoms.positions, forces])
        for number, row in zip(atoms.numbers, rows, strict=True):
            lines.append(" ".join([chemical_symbols[number], *map(str, row)]))
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def train(kernridge, structures, *options, kernel="matern52", unit="eV", **launch):
    """Fits model.h5 with sigma 0.5 and lambda 1e-6, unless the options say otherwise."""
    call = ("train", write("train.xyz", structures, unit), "-o", "model.h5", "--kernel", kernel)
    settings = ("--representation", "inverse-distance", "--sigma", 0.5, "--lambda", 1e-6)
    return kernridge.json(*call, *settings, *options, **launch)


def predict(kernridge, structures, *options, **launch):
    """The energies and forces of model.h5."""
    query = write("query.xyz", [Atoms(a.numbers, a.positions) for a in structures], None)
    kernridge.run("predict", "model.h5", query, "-o", "out.h5", *options, **launch)
    forces = read_dataset("out.h5", "forces")
    return read_dataset("out.h5", "prediction"), forces.reshape(len(structures), -1, 3)


def like_atom_exchanges(numbers):
    orders = map(list, itertools.permutations(range(len(numbers))))
    return [order for order in orders if (numbers[order] == numbers).all()]


def features_and_jacobian(positions):
    first, second, vectors = pairs(positions)
    inverses = 1 / np.linalg.norm(vectors, axis=1)
    jacobian = np.zeros((len(inverses), len(positions), 3))
    jacobian[np.arange(len(inverses)), first] = -vectors * inverses[:, None] ** 3
    jacobian[np.arange(len(inverses)), second] = vectors * inverses[:, None] ** 3
    return inverses, jacobian


def radial_derivatives(kernel, sigma, r):
    """k, k'(r) / r, and the derivative of that over r again."""
    if kernel == "gaussian":
        k = np.exp(-(r**2) / (2 * sigma**2))
        return k, -k / sigma**2, k / sigma**4
    a = {"matern32": 3, "matern52": 5}[kernel] ** 0.5 / sigma
    decay = np.exp(-a * r)
    if kernel == "matern32":
        return (1 + a * r) * decay, -(a**2) * decay, a**3 * decay / r if r else 0
    return (
        (1 + a * r + (a * r) ** 2 / 3) * decay,
        -(a**2) * (1 + a * r) * decay / 3,
        a**4 * decay / 3,
    )


def covariance(kernel, sigma, group, one, other):
    """Between the energy and all Cartesian gradients of two structures."""
    x, left = features_and_jacobian(one.positions)
    left = left.reshape(len(x), -1)
    total = 0
    for order in group:
        y, right = features_and_jacobian(other.positions[order])
        right = right[:, np.argsort(order)].reshape(len(x), -1)
        d = x - y
        k, slope, curvature = radial_derivatives(kernel, sigma, np.linalg.norm(d))
        inner = -slope * np.eye(len(d)) - curvature * np.outer(d, d)
        top, side = -slope * d[None] @ right, slope * left.T @ d[:, None]
        total += np.block([[np.array([[k]]), top], [side, left.T @ inner @ right]])
    return total / len(group)


def expected(training, test, kernel="matern52", group=None, ridges=(1e-6, 1e-6), weights=None):
    """The energies and forces of a dense solve on every label, with no rigid motion left out."""
    size = 3 * len(training[0])
    group = group or like_atom_exchanges(training[0].numbers)
    weights = np.ones(len(training)) if weights is None else np.array(weights)
    energies = np.array([atoms.info.get("energy", np.nan) for atoms in training])
    has = np.isfinite(energies)
    mean = np.average(energies[has], weights=weights[has]) if has.any() else 0
    gradients = [-atoms.arrays.get("forces", np.full(size, np.nan)).ravel() for atoms in training]
    labels = np.column_stack([energies - mean, gradients]).ravel()
    known = np.isfinite(labels)
    diagonal = np.outer(1 / weights, [ridges[0], *[ridges[1]] * size]).ravel()

    def matrix(rows):
        blocks = [[covariance(kernel, 0.5, group, a, b) for b in training] for a in rows]
        return np.block(blocks)[:, known]

    coefficients = np.linalg.solve(
        matrix(training)[known] + np.diag(diagonal[known]), labels[known]
    )
    values = (matrix(test) @ coefficients).reshape(len(test), -1)
    return values[:, 0] + mean, -values[:, 1:].reshape(len(test), -1, 3)
