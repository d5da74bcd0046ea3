"""The solvers `local` and `nystrom`, against their formulas in NumPy."""

import json
import os
import subprocess

import numpy as np
import pytest
from ase import Atoms

import environments
import surfaces
from conftest import PROGRAM, launcher
from problems import RANK_COUNTS, assert_close, read_dataset
from synthetic import toy_function

quick = pytest.mark.quick
ANY_RANKS = [pytest.param(None, marks=quick), *RANK_COUNTS[1:]]
SIGMA, LAMBDA = 1.2, 1e-3


def kernel(a, b, name="gaussian", sigma=SIGMA):
    gaps = a[:, None] - b
    if name == "laplacian":
        return np.exp(-np.abs(gaps).sum(2) / sigma)
    return np.exp(-(gaps**2).sum(2) / (2 * sigma**2))


def table(count, seed=0, noise=0.05):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 3))
    y = np.column_stack([toy_function(x), x[:, 0] ** 2]) + noise * random.normal(size=(count, 2))
    return x, y


def train(kernridge, x, y, solver, *options, name="gaussian", weights=None, **launch):
    np.savez("train.npz", x=x, y=y, w=np.ones(len(x)) if weights is None else weights)
    fixed = "--kernel", name, "--sigma", SIGMA, "--lambda", LAMBDA, "--weight", "w"
    call = "train", "train.npz", "-o", "model.h5", "--solver", solver, "--label", "y"
    report = kernridge.json(*call, *fixed, *options, **launch)
    assert (report["solver"], report["exact"], report["samples"]) == (solver, False, len(x))
    return report


def predict(kernridge, x, *options, **launch):
    np.savez("in.npz", x=x)
    kernridge.run("predict", "model.h5", "in.npz", "-o", "out.h5", *options, **launch)
    return read_dataset("out.h5", "prediction")


def local_fit(x, y, query, count, name):
    """The nearest samples, and what each gives to the prediction."""
    near = np.argsort(-kernel(query[None], x, name)[0])[:count]
    matrix = kernel(x[near], x[near], name) + LAMBDA * np.eye(count)
    return near, kernel(x[near], query[None], name) * np.linalg.solve(matrix, (y - y.mean(0))[near])


@pytest.mark.parametrize("ranks", ANY_RANKS)
def test_local(kernridge, ranks):
    (x, y), (queries, _) = table(400), table(31, seed=1)
    name, count = ("laplacian", 20) if ranks == 3 else ("gaussian", 131)
    train(kernridge, x, y, "local", "-k", count, name=name, ranks=ranks)
    wanted = [local_fit(x, y, query, count, name)[1].sum(0) + y.mean(0) for query in queries]
    assert_close(predict(kernridge, queries, ranks=ranks), np.array(wanted))


@quick
def test_local_explains_by_its_neighbors(kernridge):
    (x, y), (queries, _) = table(200), table(2, seed=1)
    train(kernridge, x, y[:, 0], "local", "-k", 12)
    predicted = predict(kernridge, queries)
    report = kernridge.json("explain", "model.h5", "in.npz", "--index", 1, "--top", 50)
    near, shares = local_fit(x, y[:, :1], queries[1], 12, "gaussian")
    found = {each["index"]: each["contribution"] for each in report["contributions"]}
    assert found == pytest.approx(dict(zip(near, shares[:, 0], strict=True)))
    assert report["prediction"] == pytest.approx(predicted[1])


@quick
@pytest.mark.parametrize("early", [(), ("--variance",)])
def test_local_intervals_cover_nine_in_ten(kernridge, early):
    (x, y), (queries, truth) = table(1500), table(800, seed=1)
    train(kernridge, x, y, "local", "-k", 30, *early)
    errors = np.abs(predict(kernridge, queries, "--variance") - truth)
    assert np.mean(errors < 1.645 * read_dataset("out.h5", "std"), 0) == pytest.approx(
        0.9, abs=0.04
    )


@quick
def test_local_scores_its_intervals_in_the_run_that_trains_it(kernridge):
    (x, y), (queries, truth) = table(1500), table(800, seed=1)
    np.savez("test.npz", x=queries, y=truth)
    options = "-k", 30, "--recall", 1, "--variance", "--test", "test.npz"
    assert train(kernridge, x, y, "local", *options)["variance"] == "local"


@quick
def test_local_has_no_forces(kernridge):
    water = surfaces.write("water.xyz", surfaces.shaken("H2O", 30))
    call = "train", water, "-o", "model.h5", "--solver", "local"
    assert "local jumps" in kernridge.fails(*call, "--fit", "forces", status=2)
    assert "leaving out the forces" in kernridge.run(*call).stderr
    assert "cannot drive dynamics" in kernridge.fails("serve", "model.h5", water, "--port", 1)


@quick
def test_local_on_atoms_with_every_neighbor_is_exact(kernridge):
    training, test = environments.molecules(12), environments.molecules(4, seed=1)
    found = []
    for solver in "cholesky", "local":
        environments.train(kernridge, training, "--fit", "energy", "--solver", solver)
        found.append([a.get_potential_energy() for a in environments.predict(kernridge, test)])
    assert found[1] == pytest.approx(found[0])


def sparse_fit(x, y, weights, queries, regularization=LAMBDA):
    """By least squares on the model's centres."""
    centres, mean = x[read_dataset("model.h5", "ids")], np.average(y, 0, weights)
    values, vectors = np.linalg.eigh(kernel(centres, centres))
    penalty = np.sqrt(regularization * np.maximum(values, 0))[:, None] * vectors.T
    roots = np.sqrt(weights)[:, None]
    sides = np.vstack([roots * (y - mean), np.zeros((len(centres), y.shape[1]))])
    solution = np.linalg.lstsq(np.vstack([roots * kernel(x, centres), penalty]), sides)[0]
    return kernel(queries, centres) @ solution + mean


@pytest.mark.parametrize("ranks", ANY_RANKS)
def test_nystrom(kernridge, ranks):
    (x, y), (queries, _) = table(2500), table(40, seed=1)
    weights = np.random.default_rng(0).integers(0, 3, len(x))
    report = train(kernridge, x, y, "nystrom", "--centers", 60, weights=weights, ranks=ranks)
    assert report["centers"] == len(set(read_dataset("model.h5", "ids"))) == 60
    assert_close(predict(kernridge, queries, ranks=ranks), sparse_fit(x, y, weights, queries))


@quick
def test_nystrom_is_stable_at_a_tiny_lambda(kernridge):
    """More centres than the kernel has digits for. The normal equations would keep none."""
    random = np.random.default_rng(0)
    x, queries = random.uniform(-1, 1, (3000, 2)), random.uniform(-0.9, 0.9, (50, 2))
    report = train(kernridge, x, toy_function(x), "nystrom", "--centers", 400, "--lambda", 1e-13)
    assert report["centers"] < 200
    assert_close(predict(kernridge, queries), toy_function(queries), 1e-6)


def test_nystrom_on_many_rows_iterates_to_the_least_squares(kernridge):
    """Those absorb a known share of the noise; a fit to the first subset would add to it."""
    random = np.random.default_rng(0)
    x, noise = random.uniform(-1, 1, (80000, 6)), 0.1 * random.normal(size=80000)
    y = toy_function(x) + noise
    options = "--centers", 2500, "--sigma", 1, "--lambda", 1e-9
    report = train(kernridge, x, y, "nystrom", *options, ranks=2)
    assert report["iterations"] > 0
    absorbed = 1 - np.sum((y - predict(kernridge, x)) ** 2) / np.sum(noise**2)
    assert absorbed == pytest.approx(report["centers"] / len(x), rel=0.1)


@quick
@pytest.mark.parametrize("fit", ["energy,forces", "forces"])
def test_nystrom_gives_a_surface(kernridge, fit):
    training, test = surfaces.shaken("H2O", 400, spread=0.1), surfaces.shaken("H2O", 10, seed=1)
    options = "--solver", "nystrom", "--centers", 60, "--fit", fit, "--lambda", 1e-12
    report = surfaces.train(kernridge, training, *options, kernel="gaussian")
    assert report["fit"] == fit
    assert report["centers"] <= 60
    scores = kernridge.json("test", "model.h5", surfaces.write("test.xyz", test))
    assert scores["mae"] < 1e-3
    assert scores["force_mae"] < 0.02
    assert scores["extrapolated"] == 0


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_nystrom_on_atoms(kernridge, ranks):
    """With every atom a centre, energies alone give the exact model."""
    training, test = environments.crystals(24), environments.crystals(4, seed=1)
    found = []
    for solver in "cholesky", "nystrom":
        report = environments.train(
            kernridge, training, "--fit", "energy", "--solver", solver, ranks=ranks
        )
        found.append(environments.predict(kernridge, test, ranks=ranks))
    assert report["centers"] == sum(map(len, training))
    for exact, sparse in zip(*found, strict=True):
        assert_close(sparse.get_forces(), exact.get_forces(), 1e-5)
        assert_close(sparse.get_stress(), exact.get_stress(), 1e-5)
    options = "--solver", "nystrom", "--centers", 50, "--test", environments.write("t.xyz", test)
    alone, whole = (
        environments.train(kernridge, training, *options, *fit, ranks=ranks)
        for fit in (("--fit", "energy"), ())
    )
    assert whole["fit"] == "energy,forces,virial"
    assert whole["force_mae"] < alone["force_mae"] / 2
    assert whole["stress_mae"] < alone["stress_mae"] / 2


def test_nystrom_drives_ase(kernridge):
    from kernridge import Calculator

    environments.train(kernridge, environments.crystals(12), "--solver", "nystrom", "--centers", 20)
    (written,) = environments.predict(kernridge, environments.crystals(1, seed=1))
    atoms = Atoms(written, calculator=Calculator("model.h5", max_extrapolation=np.inf))
    assert_close(atoms.get_forces(), written.get_forces())


@quick
@pytest.mark.parametrize("solver", ["local", "nystrom"])
def test_untuned(kernridge, solver):
    (x, y), (queries, truth) = table(1000), table(200, seed=1)
    np.savez("train.npz", x=x, y=y[:, 0])
    np.savez("test.npz", x=queries, y=truth[:, 0])
    call = "train", "train.npz", "-o", "model.h5", "--test", "test.npz"
    assert kernridge.json(*call, "--solver", solver)["mae"] < 1.1 * kernridge.json(*call)["mae"]
    assert kernridge.json("test", "model.h5", "test.npz").get("approximation") is None


@quick
def test_plan_suggests_them_only_when_nothing_exact_fits(kernridge):
    size = "plan", "--features", 96, "--memory", "200G", "--ranks-per-node", 1, "--samples"
    assert "nystrom" not in kernridge.run(*size, 10**5).stdout
    assert "--solver nystrom or --solver local" in kernridge.fails(*size, 10**9, "--nodes", 32)
    report = kernridge.json(*size, 10**9, "--nodes", 32, "--solver", "local")
    assert report["method"] == "graph"
    assert 10**9 * 96 * 12 < 32 * report["memory_per_node"] < 32 * 200e9


@quick
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("cv", "--solver", "local"), "for train and plan"),
        (("train", "-o", "m.h5", "--centers", 5), "--solver nystrom"),
        (("train", "-o", "m.h5", "--solver", "nystrom", "-k", 5), "--solver local"),
        (("train", "-o", "m.h5", "--solver", "local", "--storage", "half"), "exact solvers"),
    ],
)
def test_wrong_calls(kernridge, call, words):
    x, y = table(30)
    np.savez("train.npz", x=x, y=y)
    assert words in kernridge.fails(*call, "train.npz", status=2)


@pytest.mark.parametrize("ranks", [None, 3])
def test_nystrom_keeps_a_rare_element_and_lists_each_sample_once(kernridge, ranks):
    common, (rare,) = (
        environments.molecules(n, names=[name]) for n, name in [(600, "H2"), (1, "HF")]
    )
    options = "--solver", "nystrom", "--centers", 40, "--fit", "energy"
    environments.train(kernridge, [*common, rare], *options, ranks=ranks)
    assert np.isfinite(environments.predict(kernridge, [rare])[0].info["extrapolation"])
    environments.train(kernridge, environments.molecules(8), *options, ranks=ranks)
    kernridge.run("neighbors", "model.h5", "train.xyz", "-k", 4, "-o", "near.h5", ranks=ranks)
    assert all(len(set(row)) == 4 for row in read_dataset("near.h5", "neighbor"))


def test_a_sparse_model_of_atoms_knows_its_training_structures(kernridge):
    options = "--solver", "nystrom", "--centers", 100
    environments.train(kernridge, environments.molecules(40), *options)
    assert kernridge.json("test", "model.h5", "train.xyz")["extrapolated"] < 8


@pytest.mark.parametrize("solver", [("local",), ("nystrom", "--centers", 300)])
def test_ranks_with_unequal_threads_and_a_checkpoint_give_the_same_errors(kernridge, solver):
    x, y = table(2100)
    np.savez("train.npz", x=x, y=y)
    np.savez("test.npz", x=x[:400] + 0.01, y=y[:400])
    call = ["train", "train.npz", "--test", "test.npz", "-o", "m.h5", "--solver", *solver]
    call += ["--kernel", "gaussian", "--sigma", 1, "--lambda", 1e-3]
    prefix, variables = launcher(2)
    threads = 'OMP_NUM_THREADS=$((1 + 2 * OMPI_COMM_WORLD_RANK)) exec "$@"'
    words = [*prefix, "sh", "-c", threads, "sh", PROGRAM, *call, "--json", "--checkpoint", "saved"]
    text = subprocess.check_output(list(map(str, words)), env=os.environ | variables, timeout=100)
    assert json.loads(text)["mae"] == pytest.approx(kernridge.json(*call)["mae"], 0.05)


@pytest.mark.parametrize("ranks", [None, 3])
def test_centres_gather_where_the_label_is_hard(kernridge, ranks):
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    y = np.where(x[:, 0] > 0.6, np.sin(20 * x[:, 1]) * (x[:, 0] - 0.6), 0)
    np.savez("train.npz", x=x, y=y)
    call = "train", "train.npz", "--test", "train.npz", "-o", "m.h5", "--solver", "nystrom"
    fixed = "--centers", 200, "--kernel", "matern32", "--sigma", 0.3, "--lambda", 1e-8
    gaps = np.sqrt(3) / 0.3 * np.linalg.norm(x[:, None] - x[:200], axis=2)
    at_random = np.linalg.lstsq((1 + gaps) * np.exp(-gaps), y)[1][0] / len(y)
    assert kernridge.json(*call, *fixed, ranks=ranks)["rmse"] < 0.5 * np.sqrt(at_random)
