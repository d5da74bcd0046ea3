"""`explain`, `--variance` and `select` against NumPy."""

import ase.io
import numpy as np
import pytest

import naive
import surfaces
import synthetic
from problems import assert_close, molecule_problem, read_dataset, table_problem

quick = pytest.mark.quick
ALONE_AND_SPREAD = [pytest.param(None, marks=quick), 3]


def kernels(problem):
    """The ridged matrix; and the test samples' kernel with the training ones, and each other."""
    x, test_x = problem.split(problem.features())
    matrix, across, among = (
        naive.kernel_matrix(problem.kernel, problem.sigma, *pair)
        for pair in ((x, x), (test_x, x), (test_x, test_x))
    )
    return matrix + problem.regularization * np.eye(len(x)), across, among


def posterior(problem):
    matrix, across, among = kernels(problem)
    return among - across @ np.linalg.solve(matrix, across.T)


def column(report, table, key):
    return np.array([row[key] for row in report[table]])


def assert_adds_up(report):
    total = report["baseline"] + column(report, "contributions", "contribution").sum()
    assert total + report["others"] == pytest.approx(report["prediction"], abs=1e-7)


@pytest.mark.parametrize("ranks", ALONE_AND_SPREAD)
@pytest.mark.parametrize("kernel", ["laplacian", "matern52"])
def test_contributions_and_feature_gradients(kernridge, kernel, ranks):
    problem = table_problem(kernel=kernel)
    problem.train(kernridge)
    call = ("explain", "model.h5", problem.write("test"), "--index", 4, "--top", 5)
    report = kernridge.json(*call, ranks=ranks)
    matrix, across, _ = kernels(problem)
    y = problem.labels[:75]
    shares = across[4] * np.linalg.solve(matrix, y - y.mean())
    largest = np.argsort(-np.abs(shares))[:5]
    assert column(report, "contributions", "index").tolist() == largest.tolist()
    assert_close(column(report, "contributions", "contribution"), shares[largest])
    assert column(report, "nearest", "index").tolist() == np.argsort(-across[4])[:5].tolist()
    assert_adds_up(report)
    for feature, entry in enumerate(report["features"]):
        problem.samples[79, feature] += 1e-6
        above = problem.expected()[4]
        problem.samples[79, feature] -= 1e-6
        assert entry["feature"] == f"f{feature}"
        assert entry["gradient"] == pytest.approx((above - problem.expected()[4]) / 1e-6, abs=1e-4)


@pytest.mark.parametrize("ranks", ALONE_AND_SPREAD)
def test_the_gradient_on_an_atom(kernridge, ranks):
    problem = molecule_problem("bob")
    problem.train(kernridge)
    report = kernridge.json("explain", "model.h5", problem.write("test"), ranks=ranks)
    assert_adds_up(report)
    before = problem.expected("elements")[0]
    problem.samples[61].positions[1, 2] += 1e-6
    slope = (problem.expected("elements")[0] - before) / 1e-6
    assert report["atoms"][1]["z"] == pytest.approx(slope, abs=1e-3)


@quick
def test_a_surface_is_explained_by_whole_structures_and_its_forces(kernridge):
    structures = surfaces.shaken("H2O", 8)
    surfaces.train(kernridge, structures[:7])
    report = kernridge.json("explain", "model.h5", surfaces.write("one.xyz", structures[7:]))
    assert_adds_up(report)
    assert sorted(column(report, "contributions", "index")) == list(range(7))
    forces = surfaces.expected(structures[:7], structures[7:])[1][0]
    assert_close(np.column_stack([column(report, "atoms", key) for key in "xyz"]), -forces, 1e-6)


@pytest.mark.parametrize("ranks", ALONE_AND_SPREAD)
def test_the_exact_variance_is_the_gaussian_process_s_with_one_scale(kernridge, ranks):
    problem = table_problem()
    problem.train(kernridge)
    call = ("predict", "model.h5", problem.write("test"), "-o", "out.h5", "--variance")
    assert kernridge.json(*call, ranks=ranks)["variance"] == "exact"
    inverse, y = np.linalg.inv(kernels(problem)[0]), problem.labels[:75]
    sizes = np.sort(np.abs(inverse @ (y - y.mean())) / np.sqrt(np.diag(inverse)))
    expected = sizes[68] / 1.6448536 * np.sqrt(np.diag(posterior(problem)) + 1e-3)
    assert_close(read_dataset("out.h5", "std"), expected, 1e-6)


@pytest.mark.parametrize(("solver", "kind", "ranks"), [("auto", "exact", None), ("cg", "local", 2)])
def test_intervals_cover_nine_errors_in_ten(kernridge, solver, kind, ranks):
    problem = table_problem(2500, 2000, features=4, regularization=1e-2)
    problem.labels[:] += 0.02 * np.random.default_rng(0).standard_t(3, 4500)
    problem.train(kernridge, "--variance")
    call = ("test", "model.h5", problem.write("test"), "--variance", "--solver", solver)
    report = kernridge.json(*call, ranks=ranks)
    assert report["variance"] == kind
    assert 0.86 < report["coverage"] < 0.94


@pytest.mark.parametrize("fit", ["energy,forces", "forces"])
def test_forces_get_a_deviation_too(kernridge, fit):
    structures = surfaces.shaken("NH3", 300)
    surfaces.train(kernridge, structures[:150], "--fit", fit)
    forces = surfaces.predict(kernridge, structures[150:], "--variance")[1]
    errors = np.abs(forces - [atoms.arrays["forces"] for atoms in structures[150:]])
    assert 0.8 < np.mean(errors < 1.645 * read_dataset("out.h5", "force_std")[:, None, None]) < 0.97


def farthest_first(pool, distances, count):
    chosen = []
    for _ in range(count):
        chosen.append(int(np.argmax(distances)))
        distances = np.minimum(distances, np.linalg.norm(pool - pool[chosen[-1]], axis=1))
    return chosen


@pytest.mark.parametrize("ranks", ALONE_AND_SPREAD)
def test_the_farthest_points_are_selected(kernridge, ranks):
    problem = table_problem(40, 700)
    x, pool = problem.split(problem.samples)
    problem.train(kernridge)
    synthetic.write_csv("pool.csv", pool, {})
    call = ("select", "pool.csv", "--count", 300)
    alone = kernridge.json(*call, "-o", "chosen.csv", ranks=ranks)
    expected = farthest_first(pool, np.full(700, np.inf), 300)
    assert column(alone, "selected", "index").tolist() == expected
    assert np.genfromtxt("chosen.csv", names=True, delimiter=",")["index"].tolist() == expected
    beside = kernridge.json(*call, "--model", "model.h5", ranks=ranks)
    expected = farthest_first(pool, naive.distances("gaussian", pool, x).min(axis=1), 300)
    assert column(beside, "selected", "index").tolist() == expected


@pytest.mark.parametrize(
    ("ranks", "solver"), [pytest.param(None, "auto", marks=quick), (3, "auto"), (2, "cg")]
)
def test_the_most_uncertain_points_are_selected_in_turn(kernridge, ranks, solver):
    problem = table_problem(40, 300)
    problem.train(kernridge)
    call = ("select", problem.write("test"), "--model", "model.h5", "--method", "variance")
    selected = kernridge.json(*call, "--solver", solver, ranks=ranks)["selected"]
    covariance = posterior(problem)
    for entry in selected:
        best = np.diag(covariance).argmax()
        assert entry == {"index": best, "variance": pytest.approx(covariance[best, best], 1e-5)}
        covariance -= np.outer(covariance[best], covariance[best]) / (covariance[best, best] + 1e-3)
    assert len(selected) == 10


@quick
def test_selected_structures_are_written_once_each_even_if_all_are_alike(kernridge):
    surfaces.write("pool.xyz", surfaces.shaken("H2O", 1) * 4)
    kernridge.run("select", "pool.xyz", "--count", 4, "-o", "chosen.xyz")
    assert sorted(atoms.info["index"] for atoms in ase.io.read("chosen.xyz", ":")) == [0, 1, 2, 3]
    assert "cannot select 5" in kernridge.fails("select", "pool.xyz", "--count", 5, status=2)


@pytest.mark.parametrize("solver", ["cholesky", "cg"])
def test_far_below_the_training_range_the_variance_is_the_prior(kernridge, solver):
    x = np.random.default_rng(0).random((50, 40))
    np.savez("train.npz", x=x, y=x.sum(axis=1))
    np.savez("far.npz", x=np.outer([-5, 6, -9], np.ones(40)))
    kernel = "--kernel", "laplacian", "--sigma", 10, "--lambda", 1e-6
    kernridge.run("train", "train.npz", "-o", "m.h5", *kernel)
    how = "--method", "variance", "--solver", solver, "--count", 3
    selected = kernridge.json("select", "far.npz", "--model", "m.h5", *how)["selected"]
    assert [entry["variance"] for entry in selected] == pytest.approx([1, 1, 1], 1e-4)
    kernridge.run("predict", "m.h5", "far.npz", "-o", "out.h5", "--variance", "--solver", solver)
    deviations = read_dataset("out.h5", "std")
    assert_close(deviations, np.full(3, deviations[1]), 1e-4)
