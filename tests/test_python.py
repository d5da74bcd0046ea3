"""The Python package: models, the estimator, and the ASE calculator."""

import os
import pickle
import subprocess
import sys

import ase.io
import numpy as np
import pytest
import sklearn.kernel_ridge
from ase import Atoms, units
from ase.md.velocitydistribution import Stationary, ZeroRotation
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS
from sklearn.utils.estimator_checks import check_estimator

from conftest import PROGRAM, launcher
from kernridge import Calculator, ExtrapolationError, InputError, KernelRidge, Model, Study
from problems import assert_close, read_dataset, table_problem
from surfaces import EXAMPLE, expected, shaken, train

SETTINGS = {"kernel": "matern52", "sigma": 0.5, "lambda_": 1e-6}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("given", [{}, {"alpha": 0.1, "kernel": "gaussian", "gamma": 0.1}])
def test_the_estimator_passes_scikit_learns_checks(given):
    assert sum(c["status"] == "passed" for c in check_estimator(KernelRidge(**given))) > 40


@pytest.mark.parametrize(("kernel", "theirs"), [("gaussian", "rbf"), ("laplacian", "laplacian")])
def test_the_estimator_equals_scikit_learns(kernel, theirs):
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=(90, 40)), random.normal(size=(90, 7)), random.random(90)
    ours = KernelRidge(0.01, kernel=kernel, gamma=0.02, baseline="none").fit(x, y, weights)
    peer = sklearn.kernel_ridge.KernelRidge(0.01, kernel=theirs, gamma=0.02).fit(x, y, weights)
    queries = 2 * random.normal(size=(20, 40))
    assert_close(pickle.loads(pickle.dumps(ours)).predict(queries), peer.predict(queries))


def test_a_model_from_ase_structures():
    training, test = shaken("H2O", 9), shaken("H2O", 3, seed=1)
    columns = {"energy": [atoms.info["energy"] for atoms in training]}
    forces = [atoms.arrays["forces"] for atoms in training]
    columns["energy"][2], forces[4] = np.nan, np.full((3, 3), np.nan)
    del training[2].info["energy"], training[4].arrays["forces"]
    model = Model.train(training, columns, forces=forces, energy_unit="eV", **SETTINGS)
    energies, wanted_forces = expected(training, test)
    assert_close(model.predict(test, energy_unit="meV", limit=2), 1000 * energies[:2])
    assert_close(model.predict_surface(test)["forces"], wanted_forces, 1e-6)
    with pytest.raises(InputError, match="unknown option 'sigmar'"):
        Model.train(training, columns, sigmar=1)


@pytest.mark.parametrize("ranks", [2, 3])
def test_across_ranks_with_mpi4py(kernridge, ranks):
    problem = table_problem()
    np.savez("table.npz", x=problem.samples, y=problem.labels)
    script = f"""
import numpy as np
from mpi4py import MPI
from sklearn.base import clone
from kernridge import KernelRidge
table, comm = np.load("table.npz"), MPI.COMM_WORLD.Dup()
model = clone(KernelRidge(1e-3, kernel="gaussian", sigma={problem.sigma}, comm=comm))
model.fit(table["x"][:75], table["y"][:75]).model_.save("model.h5")
assert model.model_.report["ranks"] == {ranks}
np.save(f"rank{{comm.rank}}.npy", model.predict(table["x"][75:]))
"""
    prefix, variables = launcher(ranks)
    variables["PYTHONPATH"] = str(PROGRAM.parent / "python")
    subprocess.run(
        [*prefix, sys.executable, "-c", script], env=os.environ | variables, check=True, timeout=120
    )
    assert_close(np.load(f"rank{ranks - 1}.npy"), problem.expected())
    assert_close(Model.load("model.h5").predict(problem.samples[75:]), problem.expected())


def test_the_calculator_converts_units_and_follows_the_order_of_atoms(kernridge):
    training, test = shaken("HCOOH", 30), shaken("HCOOH", 1, seed=1, spread=0.02)
    train(kernridge, training, unit="kcal/mol")
    energies, forces = expected(training, test)
    calculator, factor = Calculator("model.h5"), units.kcal / units.mol
    for order in [0, 1, 2, 3, 4], [0, 1, 2, 4, 3], [4, 3, 2, 1, 0]:
        atoms = Atoms(test[0].numbers[order], test[0].positions[order], calculator=calculator)
        assert atoms.get_potential_energy() == pytest.approx(energies[0] * factor, abs=1e-6)
        np.testing.assert_allclose(atoms.get_forces(), forces[0][order] * factor, atol=1e-6)
    atoms.pbc = True
    with pytest.raises(InputError, match="periodic"):
        atoms.get_forces()


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"unit": None}, "unit is unknown"), ({"kernel": "laplacian"}, "continuous")],
)
def test_models_that_cannot_drive_dynamics(kernridge, changes, words):
    train(kernridge, shaken("H2O", 6), **changes)
    with pytest.raises(InputError, match=words):
        Calculator("model.h5")
    assert words in kernridge.fails("serve", "model.h5", "train.xyz", "--unix", "./none")


def test_the_calculator_stops_outside_the_data_and_saves_the_frame(kernridge):
    train(kernridge, shaken("H2O", 30))
    atoms = Atoms(
        "OH2", shaken("H2O", 1, spread=0)[0].positions * 0.7, calculator=Calculator("model.h5")
    )
    for _ in range(2):
        with pytest.raises(ExtrapolationError, match=r"extrapolated\.xyz"):
            atoms.get_forces()
    frames = ase.io.read("extrapolated.xyz", ":")
    assert len(frames) == 2
    np.testing.assert_array_equal(frames[0].positions, atoms.positions)
    atoms.calc = Calculator("model.h5", max_extrapolation=np.inf)
    assert atoms.calc.get_property("extrapolation", atoms) == pytest.approx(
        frames[0].info["extrapolation"], rel=1e-5
    )


def start_moving(atoms, kinetic_energy, seed):
    """Random momenta, less the rigid motions."""
    momenta = np.random.default_rng(seed).normal(size=(len(atoms), 3))
    atoms.set_momenta(momenta * np.sqrt(atoms.get_masses())[:, None])
    Stationary(atoms)
    ZeroRotation(atoms)
    atoms.set_momenta(atoms.get_momenta() * np.sqrt(kinetic_energy / atoms.get_kinetic_energy()))


def test_twenty_picoseconds_of_ethanol_conserve_energy(kernridge):
    model = Model.train(EXAMPLE / "ethanol-train.xyz.gz", limit=300)
    atoms = ase.io.read(EXAMPLE / "ethanol-test.xyz.gz")
    atoms.calc = Calculator(model)
    assert BFGS(atoms, logfile=None, trajectory="relax.traj").run(fmax=0.01, steps=200)
    assert ase.io.read("relax.traj").get_potential_energy() == atoms.get_potential_energy()
    start_moving(atoms, 21 * units.kB * 300, seed=0)
    totals, dynamics = [], VelocityVerlet(atoms, 0.5 * units.fs)
    dynamics.attach(lambda: totals.append(atoms.get_total_energy()), interval=7)
    dynamics.run(40000)
    tenths = np.array_split(totals, 10)
    wobble = np.std(tenths[0])  # the integrator's own
    assert wobble < 0.003
    assert abs(np.mean(tenths[-1]) - np.mean(tenths[0])) < wobble


@pytest.mark.reference
def test_hot_formaldehyde_stops_before_it_falls_through_the_surface(kernridge, shared):
    data = shared / "data" / "h2co-train.xyz.gz"
    model = Model.train(data, limit=5000, kernel="gaussian", sigma=0.2, lambda_=1e-8)
    frames = ase.io.read(data, ":5000")
    start = min(frames, key=lambda atoms: atoms.get_potential_energy())
    floor = start.get_potential_energy() * units.Hartree

    def lowest_energy(seed, **guard):
        atoms = Atoms(start.numbers, start.positions, calculator=Calculator(model, **guard))
        start_moving(atoms, 5, seed)
        lowest, dynamics = floor, VelocityVerlet(atoms, 0.2 * units.fs)
        try:
            for _ in dynamics.irun(10000):
                lowest = min(lowest, atoms.get_potential_energy())
                if lowest < floor - 5:
                    break
        except ExtrapolationError:
            pass
        return lowest

    falling = [
        seed for seed in range(4) if lowest_energy(seed, max_extrapolation=np.inf) < floor - 5
    ]
    assert falling
    assert all(lowest_energy(seed) > floor - 0.2 for seed in falling)
    assert len(ase.io.read("extrapolated.xyz", ":")) == len(falling)


def test_the_studies_give_what_the_commands_do(kernridge):
    problem = table_problem()
    x, test_x = problem.split(problem.samples)
    y, test_y = problem.split(problem.labels)
    settings = {"kernel": "gaussian", "sigma": problem.sigma}
    study, test = Study(x, {"y": y}, **settings), Study(test_x, {"y": test_y})
    validated = study.cross_validate(lambda_=1e-3, folds=5)
    assert validated["mae"] == kernridge.json("cv", *problem.study_options(), "--folds", 5)["mae"]
    assert_close(validated["prediction"] + validated["residual"], y)
    scanned = study.scan(lambdas=np.array([1e-3, 1e3]), folds=5, fixed_range=True)
    assert scanned["mae"] == pytest.approx(validated["mae"])
    last = study.curve(test, lambda_=1e-3, sizes=[10, 75])["curve"][-1]
    assert last["mae"] == pytest.approx(np.abs(problem.expected() - test_y).mean())
    model, report = study.ablate(test, lambda_=1e-3, drop_samples=range(20))
    assert_close(model.predict(test_x) - report["change"], problem.expected())
    assert model.explain(test_x, index=2)["prediction"] == pytest.approx(model.predict(test_x)[2])
    most = model.select(test_x, method="variance", count=1)["selected"][0]["index"]
    assert most == model.predict_with_std(test_x)["std"].argmax()
    assert study.check_matrix()["positive_definite"]
    assert (
        study.select(count=2)["selected"][1]["index"] == np.linalg.norm(x - x[0], axis=1).argmax()
    )


def test_the_estimator_takes_a_precomputed_kernel():
    x = np.random.default_rng(0).normal(size=(30, 3))
    gram, y = np.exp(-np.sum((x[:, None] - x) ** 2, axis=2)), x[:, 0]
    ours = KernelRidge(1e-3, kernel="precomputed", baseline="none").fit(gram, y)
    assert_close(ours.predict(gram), gram @ np.linalg.solve(gram + 1e-3 * np.eye(30), y), 1e-6)


def test_errors_plans_hessians_and_notes_are_those_of_the_commands(kernridge, caplog):
    train(kernridge, shaken("H2O", 30))
    model = Model.load("model.h5")
    ours, theirs = model.test("train.xyz"), kernridge.json("test", "model.h5", "train.xyz")
    assert ours["force_mae"] == pytest.approx(theirs["force_mae"])
    kernridge.run("predict", "model.h5", "train.xyz", "-o", "out.h5", "--hessian")
    hessians = model.predict_surface("train.xyz", hessian=True)["hessian"]
    assert_close(hessians, read_dataset("out.h5", "hessian").reshape(30, 9, 9))
    study = Study("train.xyz", limit=20, **SETTINGS)
    assert study.plan()["rows"] == 20 * 4
    with pytest.raises(InputError, match="give limit to Study"):
        study.cross_validate(limit=5)
    with caplog.at_level("INFO", "kernridge"):
        Model.train("train.xyz", kernel="laplacian", sigma=1, lambda_=1e-6)
    assert "leaving out the forces" in caplog.text
