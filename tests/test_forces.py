"""Energies and forces against a dense NumPy model, and against finite differences."""

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.vibrations import VibrationsData

import naive
import surfaces
from problems import RANK_COUNTS, read_dataset
from surfaces import EXAMPLE, expected, labelled, predict, shaken, train, write

quick = pytest.mark.quick
SMOOTH_KERNELS = ["gaussian", "matern32", "matern52"]


def assert_same_surface(actual, wanted, tolerance=1e-6):
    for values, others in zip(actual, wanted, strict=True):
        np.testing.assert_allclose(values, others, rtol=0, atol=tolerance)


@quick
@pytest.mark.parametrize("kernel", SMOOTH_KERNELS)
def test_energies_and_forces_are_those_of_the_dense_model(kernridge, kernel):
    training, test = shaken("NH3", 11), shaken("NH3", 5, seed=1)
    report = train(kernridge, training, kernel=kernel)
    assert (report["fit"], report["rows"], report["permutations"]) == ("energy,forces", 11 * 7, 6)
    assert_same_surface(predict(kernridge, test), expected(training, test, kernel))


@pytest.mark.parametrize("simd", ["baseline", "avx2"])
def test_each_instruction_set(kernridge, simd):
    training, test, env = shaken("H2CO", 9), shaken("H2CO", 3, seed=1), {"KERNRIDGE_SIMD": simd}
    train(kernridge, training, env=env)
    assert_same_surface(predict(kernridge, test, env=env), expected(training, test))


def with_gaps(structures):
    for atoms in structures[1::4]:
        del atoms.info["energy"]
    for atoms in structures[2::4]:
        del atoms.arrays["forces"]
    return structures


@pytest.mark.parametrize(
    ("solver", "ranks"),
    [
        *(("cholesky", ranks) for ranks in RANK_COUNTS),
        *((solver, ranks) for solver in ("mixed", "cg") for ranks in (2, 3, 6)),
        *(pytest.param(solver, None, marks=quick) for solver in ("mixed", "cg")),
    ],
)
def test_missing_labels_on_ragged_blocks(kernridge, solver, ranks):
    training, test = with_gaps(shaken("H2CO", 40, spread=0.15)), shaken("H2CO", 4, seed=1)
    report = train(kernridge, training, "--solver", solver, "--block-size", 10, ranks=ranks)
    assert (report["solver"], report["rows"]) == (solver, 30 + 30 * 6)
    assert_same_surface(predict(kernridge, test, ranks=ranks), expected(training, test), 2e-5)


@quick
def test_forces_alone_get_their_energy_offset(kernridge):
    training, test = shaken("H2O", 12), shaken("H2O", 4, seed=1)
    truth = np.array([atoms.info["energy"] for atoms in training])
    assert train(kernridge, training, "--fit", "forces")["rows"] == 12 * 3
    energies, forces = predict(kernridge, training + test)
    for atoms in training:
        del atoms.info["energy"]
    wanted, wanted_forces = expected(training, training + test)
    offset = np.mean(truth - wanted[:12])
    assert_same_surface((energies, forces), (wanted + offset, wanted_forces))
    assert train(kernridge, training)["fit"] == "forces"
    assert_same_surface(predict(kernridge, training + test), (wanted, wanted_forces))


def test_energy_and_force_rows_have_their_own_lambda(kernridge):
    training, test = shaken("H2O", 10), shaken("H2O", 4, seed=1)
    train(kernridge, training, "--force-lambda", 1e-2)
    assert_same_surface(predict(kernridge, test), expected(training, test, ridges=(1e-6, 1e-2)))


@quick
def test_weights_by_group_and_by_energy(kernridge):
    training, test = shaken("H2O", 12, spread=0.2), shaken("H2O", 4, seed=1)
    for index, atoms in enumerate(training):
        atoms.info["config_type"] = ["hot", "cold", "other"][index % 3]
    rules = ("--group-weight", "hot=0.01", "--group-weight", "cold=5", "--energy-weight", 0.1)
    train(kernridge, training, *rules, "--lambda", 1e-2)
    energies = np.array([atoms.info["energy"] for atoms in training])
    weights = np.tile([0.01, 5, 1], 4) * (0.1 / (0.1 + energies - energies.min())) ** 2
    wanted = expected(training, test, ridges=(1e-2, 1e-2), weights=weights)
    assert_same_surface(predict(kernridge, test), wanted)


def test_a_weight_of_zero_removes_a_sample(kernridge):
    training, test = shaken("H2O", 12), shaken("H2O", 4, seed=1)
    for index, atoms in enumerate(training):
        atoms.info["w"] = int(index != 5)
    wanted = expected(training[:5] + training[6:], test)
    for solver in "cholesky", "mixed", "cg":
        train(kernridge, training, "--weight", "w", "--solver", solver)
        assert_same_surface(predict(kernridge, test), wanted, 2e-5)


def on_a_line(*distances):
    direction = np.array([1.0, -2.0, 2.0]) / 3
    return np.outer(np.cumsum([0, *distances]), direction)


@quick
def test_diatomic_linear_and_dissociated_shapes(kernridge):
    diatomics = [labelled(Atoms("CO", on_a_line(r))) for r in np.linspace(1, 1.6, 7)]
    assert train(kernridge, diatomics)["rows"] == 7 * 2
    test = shaken("CO", 3)
    assert_same_surface(predict(kernridge, test), expected(diatomics, test))

    linear = [labelled(Atoms("OH2", on_a_line(1, r))) for r in (0.9, 1.3, 40)]
    apart = labelled(Atoms("OH2", [[0, 0, 0], [1, 0, 0], [30, 40, 0]]))
    nearly = labelled(Atoms("OH2", [[0, 0, 0], [1, 1e-4, 0], [-1.1, 0, 0]]))
    training = [*linear, apart, nearly, *shaken("H2O", 4)]
    assert train(kernridge, training)["rows"] == 3 * 5 + 6 * 4
    test = training + shaken("H2O", 3, seed=1)
    assert_same_surface(predict(kernridge, test), expected(training, test))


def displaced(atoms, step):
    shifts = step * np.eye(3 * len(atoms)).reshape(-1, len(atoms), 3)
    return [Atoms(atoms.numbers, atoms.positions + shift) for shift in [*shifts, *-shifts]]


@pytest.mark.parametrize("kernel", SMOOTH_KERNELS)
@pytest.mark.parametrize("options", [("--fit", "energy"), (), ("--standardize", "--sigma", 9)])
def test_forces_equal_finite_differences(kernridge, kernel, options):
    train(kernridge, shaken("CH3OH", 15), *options, kernel=kernel)
    (atoms,) = shaken("CH3OH", 1, seed=1)
    energies, forces = predict(kernridge, [atoms, *displaced(atoms, 1e-4)])
    ahead, behind = energies[1:].reshape(2, -1)
    assert np.abs(forces[0]).max() > 0.1
    np.testing.assert_allclose(forces[0].ravel(), (behind - ahead) / 2e-4, rtol=0, atol=2e-5)


@pytest.mark.parametrize(("name", "rigid"), [pytest.param("H2CO", 6, marks=quick), ("CO2", 5)])
def test_hessians_and_frequencies(kernridge, name, rigid):
    train(kernridge, shaken(name, 15), kernel="gaussian")
    (atoms,) = shaken(name, 1, spread=1e-5)  # as an optimiser leaves it
    _, forces = predict(kernridge, displaced(atoms, 1e-4))
    ahead, behind = forces.reshape(2, 3 * len(atoms), -1)
    predict(kernridge, [atoms], "--hessian")
    hessian = read_dataset("out.h5", "hessian").reshape(ahead.shape)
    np.testing.assert_allclose(hessian, (behind - ahead) / 2e-4, rtol=0, atol=1e-4)

    roots = np.sqrt(atoms.get_masses())[:, None]
    axes = np.eye(3)
    motions = [roots * axis for axis in axes] + [
        roots * np.cross(axis, atoms.positions) for axis in axes
    ]
    basis = np.linalg.svd(np.reshape(motions, (6, -1)))[2][rigid:] / np.repeat(roots, 3)
    squares = np.linalg.eigvalsh(basis @ hessian @ basis.T)
    unit = VibrationsData.from_2d(Atoms("H", masses=[1]), np.eye(3)).get_frequencies()[0].real
    wanted = [0] * rigid + list(unit * np.sign(squares) * np.sqrt(np.abs(squares)))
    kernridge.run("predict", "model.h5", "query.xyz", "-o", "out.xyz", "--hessian")
    np.testing.assert_allclose(ase.io.read("out.xyz").info["frequencies"], wanted, rtol=1e-3)


def test_units_of_the_input_are_kept_and_converted_on_request(kernridge):
    training, test = shaken("H2O", 10), shaken("H2O", 3, seed=1)
    wanted = expected(training, test)
    for atoms in training + test:
        atoms.positions /= units.Bohr
        atoms.arrays["forces"] *= units.Bohr
    train(kernridge, training, "--length-unit", "bohr")
    kernridge.run(
        *("predict", "model.h5", write("test.xyz", test), "-o", "out.xyz"),
        *("--length-unit", "bohr", "--energy-unit", "hartree"),
    )
    frames = ase.io.read("out.xyz", ":")
    energies = [atoms.get_potential_energy() * units.Hartree for atoms in frames]
    forces = [atoms.get_forces() * units.Hartree / units.Bohr for atoms in frames]
    assert_same_surface((energies, forces), wanted, 1e-5)
    assert "--length-unit" in kernridge.fails("test", "model.h5", "test.xyz")


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_errors_by_energy_window_and_by_key(kernridge, ranks):
    training, test = shaken("H2O", 8), shaken("H2O", 30, seed=1, spread=0.1)
    for index, atoms in enumerate(test):
        atoms.info["config_type"] = "odd" if index % 2 else "even"
    train(kernridge, training)
    energies, forces = expected(training, test)
    truth = np.array([atoms.info["energy"] for atoms in test])
    true_forces = np.array([atoms.arrays["forces"] for atoms in test])
    report = kernridge.json("test", "model.h5", write("test.xyz", test), ranks=ranks)
    lowest = truth < truth.min() + np.ptp(truth) / 5
    odd = next(entry for entry in report["by_group"] if entry["group"] == "odd")
    for entry, chosen in (
        (report, slice(None)),
        (report["by_energy"][0], lowest),
        (odd, slice(1, None, 2)),
    ):
        wanted = naive.errors(energies[chosen], truth[chosen])
        wanted |= {
            f"force_{k}": v for k, v in naive.errors(forces[chosen], true_forces[chosen]).items()
        }
        assert {key: entry[key] for key in wanted} == pytest.approx(wanted, rel=1e-3)
    assert sum(window["samples"] for window in report["by_energy"]) == 30


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        (-1, "gradients; use --force-scale -1"),
        (units.Bohr, "units differ"),
        (23.06, "units differ"),
    ],
)
def test_forces_that_do_not_belong_to_the_energies(kernridge, factor, words):
    training = shaken("H2CO", 80)
    train(kernridge, training)
    wanted = predict(kernridge, training[:3])
    for atoms in training:
        atoms.arrays["forces"] *= factor
    assert words in kernridge.fails("train", write("bad.xyz", training), "-o", "bad.h5")
    train(kernridge, training, "--force-scale", 1 / factor)
    assert_same_surface(predict(kernridge, training[:3]), wanted)


def test_a_few_right_forces_are_not_taken_for_another_unit(kernridge):
    call = ("train", EXAMPLE / "ethanol-train.xyz.gz", "-o", "model.h5", "--limit", 20)
    assert kernridge.json(*call)["fit"] == "energy,forces"


@quick
def test_what_cannot_have_forces(kernridge):
    training = shaken("H2O", 8)
    call = ("train", write("train.xyz", training), "-o", "model.h5")
    assert "laplacian" in kernridge.fails(
        *call, "--fit", "forces", "--kernel", "laplacian", status=2
    )
    assert "inverse-distance" in kernridge.fails(
        *call, "--fit", "forces", "--representation", "bob", status=2
    )
    assert "leaving out the forces" in kernridge.run(*call, "--representation", "bob").stderr
    assert "Hessian" in kernridge.fails(
        "predict", "model.h5", "train.xyz", "-o", "o.h5", "--hessian"
    )
    training[3].arrays["forces"][1, 2] = np.nan
    write("train.xyz", training)
    assert "line 17" in kernridge.fails(*call)
    del training[3].arrays["forces"], training[3].info["energy"]
    write("train.xyz", training)
    assert "no forces and no energy" in kernridge.fails(*call)


def test_an_untuned_surface_is_smooth(kernridge):
    report = kernridge.json(
        "train", surfaces.EXAMPLE / "ethanol-train.xyz.gz", "--limit", 150, "-o", "model.h5"
    )
    assert report["kernel"] in ("gaussian", "matern52")
    atoms = ase.io.read(surfaces.EXAMPLE / "ethanol-test.xyz.gz")
    steps = np.linspace(-1e-4, 1e-4, 41)
    line = [Atoms(atoms.numbers, atoms.positions * (1 + step)) for step in steps]
    energies, _ = predict(kernridge, line)
    roughness = energies - np.polynomial.Polynomial.fit(steps, energies, 3)(steps)
    error = kernridge.json("test", "model.h5", surfaces.EXAMPLE / "ethanol-test.xyz.gz")["mae"]
    assert roughness.std() < 1e-3 * error
