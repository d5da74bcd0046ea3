"""On public data, the models and the representations are those of qmllib and kernelforge."""

import csv
import gzip
import io
import re
import shutil

import ase.io
import h5py
import numpy as np
import pytest
from ase.data import chemical_symbols

import naive
from problems import (
    RANK_COUNTS,
    assert_close,
    read_dataset,
    representation_options,
    written_features,
)

pytestmark = pytest.mark.reference

ENERGY_SET = {
    **{"nRs2": 22, "nRs3": 17, "eta2": 0.41, "eta3": 0.97, "three_body_weight": 45.8},
    **{"two_body_decay": 2.4, "three_body_decay": 2.4},
}
# Files, samples, representation, kernel, sigma, lambda, and the test MAE of the peer.
UNIQUE_MODELS = {
    "qm7-coulomb": ("qm7-{}.xyz.gz", 6000, "coulomb", "laplacian", 4000, 1e-10, 3.4974),
    "qm7-bob": ("qm7-{}.xyz.gz", 6000, "bob", "laplacian", 26214, 1e-10, 1.7948),
    "qm9": ("qm9-{}.xyz.gz", 20000, "coulomb", "laplacian", 4000, 1e-10, 5.0216),
    "h2co": ("h2co-{}.xyz.gz", 20000, "inverse-distance", "gaussian", 0.2, 1e-8, 3.2721e-4),
    "protein": ("protein-{}.csv.gz", 40000, "features", "gaussian", 0.6, 0.1, 0.30874),
}


@pytest.mark.parametrize(
    ("name", "solver", "ranks"),
    [
        *((name, "cholesky", n) for name in ("qm7-coulomb", "qm7-bob") for n in RANK_COUNTS),
        *((name, "auto", 2) for name in UNIQUE_MODELS),
    ],
)
def test_the_error_is_the_peers(kernridge, shared, name, solver, ranks):
    files, samples, representation, kernel, sigma, regularization, mae = UNIQUE_MODELS[name]
    training, test = (shared / "data" / files.format(part) for part in ("train", "test"))
    report = kernridge.json(
        *("train", training, "--limit", samples, "-o", "model.h5", "--test", test),
        *representation_options(representation),
        *(["--standardize"] if representation == "features" else []),
        *("--kernel", kernel, "--sigma", sigma, "--lambda", regularization),
        *("--baseline", "mean", "--solver", solver),
        ranks=ranks,
    )
    assert report["mae"] == pytest.approx(mae, rel=0.002)


@pytest.fixture(scope="module")
def qm7(shared):
    path = shared / "data" / "qm7-test.xyz.gz"
    text = io.StringIO(gzip.decompress(path.read_bytes()).decode())  # ASE is slow on gzip
    return path, ase.io.read(text, ":", format="extxyz")


def has_tied_rows(molecule):
    """Then rounding decides the order of a Coulomb matrix."""
    norms = np.sort(np.linalg.norm(naive.unsorted_coulomb_matrix(molecule), axis=1))
    return np.diff(norms).min() < 1e-10


def test_coulomb_matrices_are_those_of_qmllib(kernridge, qm7):
    from qmllib.representations import generate_coulomb_matrix

    path, molecules = qm7
    size = max(map(len, molecules))
    expected = np.array([generate_coulomb_matrix(m.numbers, m.positions, size) for m in molecules])
    features = written_features(kernridge, path, "coulomb")
    untied = np.array([not has_tied_rows(molecule) for molecule in molecules])
    assert untied.mean() > 0.99
    assert_close(features[untied], expected[untied], 1e-13)
    assert_close(np.sort(features), np.sort(expected), 1e-13)


def test_bags_of_bonds_are_those_of_qmllib(kernridge, qm7):
    from qmllib.representations import generate_bob

    path, molecules = qm7
    bags = {chemical_symbols[number]: most for number, most in naive.bag_sizes(molecules).items()}
    expected = np.array([generate_bob(m.numbers, m.positions, None, asize=bags) for m in molecules])
    assert_close(written_features(kernridge, path, "bob"), expected, 1e-13)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("fchl19:forces", {}),
        ("fchl19", ENERGY_SET),
        ("fchl19:forces:nfourier=2:zeta=0.4:acut=3", {"nFourier": 2, "zeta": 0.4, "acut": 3}),
    ],
)
def test_fchl19_is_that_of_qmllib(kernridge, qm7, name, published):
    from qmllib.kernels import get_local_kernel
    from qmllib.representations import generate_fchl19

    path, molecules = qm7[0], qm7[1][:60]
    elements = sorted({number for molecule in molecules for number in molecule.numbers})
    padded = np.array(
        [generate_fchl19(m.numbers, m.positions, elements, pad=23, **published) for m in molecules]
    )
    call = path, "--limit", len(molecules), "-o", "out.h5", "--representation"
    kernridge.run("represent", *call, name)
    expected = np.vstack([rows[: len(m)] for rows, m in zip(padded, molecules, strict=True)])
    assert_close(read_dataset("out.h5", "atom_features"), expected, 1e-9)
    numbers = [molecule.numbers for molecule in molecules]
    matrix = get_local_kernel(padded, padded, numbers, numbers, 4.0)
    for setting, tolerance in (":tolerance=0", 1e-9), ("", 1e-5):
        kernridge.run("matrix", *call, name + setting, "--kernel", "gaussian", "--sigma", 4)
        assert_close(read_dataset("out.h5", "matrix"), matrix, tolerance)


# What settles each file that is ambiguous.
SETTLED = {
    "ase_qm9_properties.xyz": "--label U0",
    "md17_sgdml_ethanol.xyz": "--forces columns",
    "qm22_ethanol.xyz": "--gradients columns --energy-unit hartree --force-unit hartree/bohr",
    "qm22_formic_dimer.xyz": "--label field1",
    "mlatom_xyz.dat": "--label-file {}/mlatom_y.dat",
    "ani1x.h5": "--label wb97x_dz.energy",
    "spice.hdf5": "--label dft_total_energy",
}


def completed_spice(path):
    """The sample holds only three of the five atomic numbers of its second molecule."""
    with h5py.File(shutil.copyfile(path, path.name), "r+") as file:
        del file["C#C.[Na+]/atomic_numbers"]
        file["C#C.[Na+]/atomic_numbers"] = [6, 6, 1, 1, 11]
    return path.name


def test_files_of_other_programs_read_as_their_index_says(kernridge, shared):
    folder = shared / "inputs"
    rows = list(csv.DictReader((folder / "INDEX.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) > 30
    for row in rows:
        name, path = row["file"], folder / row["file"]
        path = completed_spice(path) if name == "spice.hdf5" else path
        report = kernridge.json("info", path, *SETTLED.get(name, "").format(folder).split())
        assert report["samples"] == int(row["frames"]), name
        energy = None if row["first_energy"] == "-" else float(row["first_energy"])
        assert report.get("first_label") == (-1.1041324 if "mlatom" in name else energy), name
        if row["atoms"] == "-":
            continue
        sizes = [int(size) for size in re.findall(r"(\d+)(?:[, ]|$)", row["atoms"])]
        assert (report["min_atoms"], report["max_atoms"]) == (min(sizes), max(sizes)), name
        assert report["energy_unit"] in ("unknown", row["energy_unit"]), name
        assert bool(report["samples_with_forces"]) == (row["forces"] != "-"), name
        assert bool(report["periodic_samples"]) == (row["periodic"] == "yes"), name
