"""Toy crystals and molecules, and the plainest FCHL19 model of them in NumPy."""

import itertools

import ase.io
import numpy as np
from ase import Atoms
from ase.build import bulk, molecule
from ase.calculators.morse import MorsePotential
from ase.calculators.singlepoint import SinglePointCalculator

# Small, so that the plain model is quick; with every kind of term.
SETTINGS = {
    **{"nrs2": 5, "nrs3": 3, "nfourier": 2, "eta2": 0.5, "eta3": 0.8, "zeta": 0.5},
    **{"rcut": 3.6, "acut": 3.1, "two_body_decay": 1.8, "three_body_decay": 0.57},
    **{"three_body_weight": 2.0, "smoothing": 0.1},
}
EXACT = ":".join(["fchl19", *(f"{k}={v}" for k, v in SETTINGS.items()), "tolerance=0"])
SIGMA, LAMBDA = 1.5, 1e-4
FIXED = ("--kernel", "gaussian", "--sigma", SIGMA, "--lambda", LAMBDA)


def labelled(atoms):
    """With the energy, the forces and any stress of a Morse potential."""
    atoms.calc = MorsePotential(epsilon=0.5, r0=2.0, rho0=3, rcut1=1.4, rcut2=1.75)
    energy = atoms.get_potential_energy() - 0.3 * atoms.numbers.sum()
    forces = atoms.get_forces()
    stress = atoms.get_stress() if atoms.pbc.any() else None
    atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=forces, stress=stress)
    atoms.info["energy_unit"] = "eV"
    return atoms


def disturbed(random, atoms, spread=0.1):
    atoms = atoms.copy()
    atoms.set_cell(atoms.cell @ (np.eye(3) + random.uniform(-0.04, 0.04, (3, 3))), True)
    atoms.positions += random.uniform(-spread, spread, (len(atoms), 3))
    return labelled(atoms)


def crystals(count, seed=0):
    """Cells smaller than the cutoff: whole, skewed, a slab and a wire."""
    random = np.random.default_rng(seed)
    base = bulk("SiC", "zincblende", a=4.5)
    skewed = base.copy()
    skewed.set_cell([[1, 0, 0], [3, 1, 0], [-2, 4, 1]] @ base.cell)
    slab, wire = base.repeat((1, 1, 2)), base.repeat((2, 1, 1))
    slab.pbc, wire.pbc = [True, True, False], [False, True, False]
    shapes = itertools.cycle([base, skewed, slab, wire])
    return [disturbed(random, next(shapes)) for _ in range(count)]


def molecules(count, seed=0, names=("H2O", "CH4", "CO", "CH3OH")):
    random, names = np.random.default_rng(seed), itertools.cycle(names)
    return [disturbed(random, molecule(next(names))) for _ in range(count)]


def write(path, structures):
    """With all the digits, which ASE's writer rounds."""
    with open(path, "w") as file:
        for atoms in structures:
            results = atoms.calc.results if atoms.calc else {}
            keys = atoms.info | {"pbc": " ".join("FT"[int(p)] for p in atoms.pbc)}
            keys |= {name: results[name] for name in ("energy", "stress") if name in results}
            keys |= {"Lattice": atoms.cell.array.ravel()} if atoms.pbc.any() else {}
            rows = np.hstack([atoms.positions, results.get("forces", np.empty((len(atoms), 0)))])
            pairs = [f'{k}="{" ".join(map(str, np.ravel(v)))}"' for k, v in keys.items()]
            forces = ":forces:R:3" * ("forces" in results)
            print(f"{len(atoms)}\nProperties=species:S:1:pos:R:3{forces}", *pairs, file=file)
            for symbol, row in zip(atoms.symbols, rows, strict=True):
                print(symbol, *row, file=file)
    return path


def length(vectors):
    return np.sqrt(np.sum(vectors**2, axis=-1))


def neighbor_pairs(atoms, cutoff):
    """For each atom: the others' indices and the cell vectors that are added to them."""
    heights = atoms.cell.complete().reciprocal().lengths()
    spread = np.ptp(atoms.get_scaled_positions(wrap=False), axis=0)
    reach = np.where(atoms.pbc, np.ceil(cutoff * heights + spread), 0).astype(int)
    shifts = np.array(list(itertools.product(*(range(-r, r + 1) for r in reach)))) @ atoms.cell
    for centre in atoms.positions:
        distances = length(atoms.positions[:, None] + shifts - centre)
        others, images = np.nonzero((distances > 1e-9) & (distances < cutoff))
        yield others, shifts[images]


def atom_features(offsets, kinds, count, s):
    """In qmllib's order, from the formulas of the paper. The offsets may be complex."""
    r = length(offsets)
    centres = np.linspace(0, s["rcut"], s["nrs2"] + 1)[1:]
    variance = np.log(1 + s["eta2"] / r**2)[:, None]
    density = np.exp(-((np.log(centres / r[:, None]) + variance / 2) ** 2) / (2 * variance))
    fade = (r.real < s["rcut"]) * (1 + np.cos(np.pi * r / s["rcut"])) / 2 / r ** s["two_body_decay"]
    terms = density * fade[:, None] / (centres * np.sqrt(2 * np.pi * variance))
    blocks = [terms[kinds == kind].sum(axis=0) for kind in range(count)]
    j, k = np.triu_indices(len(r), 1)
    third = length(offsets[j] - offsets[k])
    sides = [(r[j], r[k], third), (r[j], third, r[k]), (r[k], third, r[j])]
    cosines = [(a**2 + b**2 - c**2) / (2 * a * b) for a, b, c in sides]
    fade = (r.real < s["acut"]) * (1 + np.cos(np.pi * r / s["acut"])) / 2
    size = (1 + 3 * np.prod(cosines, axis=0)) / (r[j] * r[k] * third) ** s["three_body_decay"]
    size *= fade[j] * fade[k] * s["three_body_weight"] * np.sqrt(s["eta3"] / np.pi)
    centres = np.linspace(0, s["acut"], s["nrs3"] + 1)[1:]
    radial = size[:, None] * np.exp(-s["eta3"] * ((r[j] + r[k])[:, None] / 2 - centres) ** 2)
    sine, angular = np.sqrt(1 - cosines[0] ** 2 + s["smoothing"] ** 2), []
    for order in range(1, 2 * s["nfourier"], 2):
        chebyshev = np.polynomial.Chebyshev.basis(order)
        waves = chebyshev(cosines[0]), sine * chebyshev.deriv()(cosines[0]) / order
        angular += [2 * np.exp(-((s["zeta"] * order) ** 2) / 2) * wave for wave in waves]
    terms = radial[:, :, None] * np.transpose(angular)[:, None, :]
    low, high = np.minimum(kinds[j], kinds[k]), np.maximum(kinds[j], kinds[k])
    for a, b in itertools.combinations_with_replacement(range(count), 2):
        blocks.append(terms[(low == a) & (high == b)].sum(axis=0).ravel())
    return np.concatenate(blocks)


def features(atoms, elements, settings=SETTINGS, moves=None):
    """Each atom's; for each row of `moves`, three for each atom and nine strains, if given."""
    kinds = np.searchsorted(elements, atoms.numbers)
    pairs = list(neighbor_pairs(atoms, max(settings["rcut"], settings["acut"])))

    def moved(move):
        positions, strain = atoms.positions + move[:-9].reshape(-1, 3), move[-9:].reshape(3, 3)
        return [
            atom_features(
                (positions[others] + shifts - centre) @ (np.eye(3) + strain),
                *(kinds[others], len(elements), settings),
            )
            for centre, (others, shifts) in zip(positions, pairs, strict=True)
        ]

    return np.array(moved(np.zeros(3 * len(atoms) + 9)) if moves is None else [*map(moved, moves)])


class Described:
    """A structure with its rows: the energy, and its gradient by positions and by strain."""

    def __init__(self, atoms, elements):
        self.atoms, self.points = atoms, features(atoms, elements)
        steps = 1e-30j * np.eye(3 * len(atoms) + 9)
        self.jacobian = 1e30 * features(atoms, elements, moves=steps).imag

    def kernel(self, other, sigma=SIGMA):
        gaps = self.points[:, None] - other.points[None, :]
        same = self.atoms.numbers[:, None] == other.atoms.numbers
        k = same * np.exp(-np.sum(gaps**2, axis=2) / (2 * sigma**2))
        mine = np.einsum("rad,abd->rab", self.jacobian, gaps) / sigma**2
        theirs = np.einsum("sbd,abd->sab", other.jacobian, gaps) / sigma**2
        both = np.einsum("rad,ab,sbd->rs", self.jacobian, k, other.jacobian, optimize=True)
        both = both / sigma**2 - np.einsum("rab,ab,sab->rs", mine, k, theirs)
        edges = np.einsum("sab,ab->s", theirs, k), -np.einsum("rab,ab->r", mine, k)
        return np.block([[k.sum(), edges[0]], [edges[1][:, None], both]])


def rows_to_fit(atoms, fit, energy):
    """Which rows, their values, and their ridge over lambda."""
    results, count = atoms.calc.results, 3 * len(atoms)
    virial = "virial" in fit and "stress" in results
    used = ["energy" in fit, *["forces" in fit and "forces" in results] * count, *[virial] * 9]
    strain = atoms.get_stress(voigt=False).ravel() * atoms.get_volume() if virial else np.zeros(9)
    values = np.hstack([energy, -results.get("forces", np.zeros(count)).ravel(), strain])
    own = 0.01 if atoms.pbc.any() and len(fit) > 1 else 1
    return np.array(used), values, np.array([own] + [1] * count + [len(atoms)] * 9)


def expected(training, test, fit=("energy", "forces", "virial")):
    """The energy, forces and virial of each test structure, without any core."""
    elements = np.unique(np.concatenate([atoms.numbers for atoms in training]))

    def counts(structures):
        return np.array([[np.sum(a.numbers == z) for z in elements] for a in structures])

    energies = np.array([atoms.get_potential_energy() for atoms in training])
    baseline = np.linalg.lstsq(counts(training), energies)[0]
    left = energies - counts(training) @ baseline
    parts = [rows_to_fit(atoms, fit, each) for atoms, each in zip(training, left, strict=True)]
    used, values, ridge = map(np.concatenate, zip(*parts, strict=True))
    known = [Described(atoms, elements) for atoms in training]
    matrix = np.block([[a.kernel(b) for b in known] for a in known]) + LAMBDA * np.diag(ridge)
    coefficients = np.linalg.solve(matrix[used][:, used], values[used])
    results = []
    for atoms, offset in zip(test, counts(test) @ baseline, strict=True):
        query = Described(atoms, elements)
        rows = np.hstack([query.kernel(b) for b in known])[:, used] @ coefficients
        results.append((rows[0] + offset, -rows[1:-9].reshape(-1, 3), -rows[-9:].reshape(3, 3)))
    return results


def train(kernridge, structures, *options, representation=EXACT, **launch):
    call = ("train", write("train.xyz", structures), "-o", "model.h5", *FIXED)
    return kernridge.json(*call, "--representation", representation, *options, **launch)


def predict(kernridge, structures, *options, **launch):
    """The structures as ASE reads the predictions."""
    bare = [Atoms(a.numbers, a.positions, cell=a.cell, pbc=a.pbc) for a in structures]
    kernridge.run("predict", "model.h5", write("in.xyz", bare), "-o", "out.xyz", *options, **launch)
    return ase.io.read("out.xyz", ":")
