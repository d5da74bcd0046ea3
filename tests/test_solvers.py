"""The model does not depend on the solver, the storage, the ranks or the threads."""

import numpy as np
import pytest

import naive
from problems import RANK_COUNTS, assert_close, molecule_problem, table_problem

quick = pytest.mark.quick
ITERATIVE_SOLVERS = ["mixed", "cg"]


def assert_exact(problem, predicted, expected):
    """An iterative solve is exact if it is within 0.1% of the test error of the direct one."""
    test_error = naive.errors(expected, problem.labels[problem.count :])["mae"]
    assert naive.errors(predicted, expected)["mae"] < 1e-3 * test_error


@pytest.mark.parametrize("storage", ["full", "half"])
@pytest.mark.parametrize(
    ("ranks", "grid_rows"),
    [
        pytest.param(None, 1, marks=quick),
        *[(1, 1), (2, 1), (2, 2), (3, 1), (3, 3)],
        pytest.param(4, 2, marks=quick),
        *[(6, 2), (6, 3)],
    ],
)
def test_cholesky_with_ragged_blocks(kernridge, ranks, grid_rows, storage):
    problem = molecule_problem("coulomb", count=203, kernel="laplacian")
    layout = ("--storage", storage, "--block-size", 8, "--grid-rows", grid_rows)
    report = problem.train(kernridge, *layout, ranks=ranks)
    assert_close(problem.predict(kernridge), problem.expected("elements"))
    assert (report["solver"], report["storage"], report["block_size"]) == ("cholesky", storage, 8)
    assert (report["ranks"], report["grid"]) == (ranks or 1, [grid_rows, (ranks or 1) // grid_rows])
    assert 0 < report["residual"] < 1e-9


@pytest.mark.parametrize("storage", ["full", "half"])
@pytest.mark.parametrize("count", [1, 2, 7, 8, 9, 64, 65])
def test_cholesky_at_the_edges_of_blocks(kernridge, count, storage):
    problem = table_problem(count)
    problem.train(kernridge, "--storage", storage, "--block-size", 8, "--baseline", "none")
    assert_close(problem.predict(kernridge), problem.expected("none"))


@pytest.mark.parametrize(
    ("solver", "storage"),
    [("cholesky", "full"), ("cholesky", "half"), ("mixed", "auto"), ("cg", "auto")],
)
def test_ranks_that_hold_nothing(kernridge, solver, storage):
    problem = table_problem(count=4, test_count=2)
    problem.train(kernridge, "--storage", storage, "--block-size", 8, solver=solver, ranks=6)
    assert_exact(problem, problem.predict(kernridge, ranks=6), problem.expected())


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), *RANK_COUNTS[1:]])
@pytest.mark.parametrize("solver", [*ITERATIVE_SOLVERS, "auto"])
def test_other_solvers_on_any_number_of_ranks(kernridge, solver, ranks):
    problem = molecule_problem("coulomb", count=611, kernel="laplacian", regularization=1e-8)
    report = problem.train(kernridge, "--block-size", 24, solver=solver, ranks=ranks)
    assert_exact(problem, problem.predict(kernridge), problem.expected("elements"))
    assert report["solver"] in (["cholesky", *ITERATIVE_SOLVERS] if solver == "auto" else [solver])


@pytest.mark.parametrize(
    ("kernel", "regularization", "pivots"),
    [
        ("gaussian", 1e-8, "random"),
        ("gaussian", 1, "leverage"),
        ("laplacian", 1e-12, "leverage"),
        ("matern32", 1e-4, "random"),
        ("matern52", 1e-8, "leverage"),
    ],
)
@pytest.mark.parametrize("solver", ITERATIVE_SOLVERS)
def test_iterative_solvers_over_kernels_and_lambdas(
    kernridge, solver, kernel, regularization, pivots
):
    problem = table_problem(2500, 100, kernel=kernel, regularization=regularization)
    problem.train(kernridge, "--pivots", pivots, solver=solver)
    assert_exact(problem, problem.predict(kernridge), problem.expected())


@pytest.mark.parametrize("solver", ITERATIVE_SOLVERS)
def test_iterative_solvers_with_weights_labels_and_sorted_repeated_rows(kernridge, solver):
    problem = table_problem(1200, kernel="matern32")
    random = np.random.default_rng(8)
    rows = np.r_[np.repeat(np.argsort(problem.samples[:600, 0]), 2), 1200 : len(problem.samples)]
    problem.samples = problem.samples[rows]
    noisy = problem.labels[rows] + random.normal(0, 0.01, len(rows))
    weights = 10 ** random.uniform(-1, 1, len(rows))
    # Each label must converge for itself, however small it is or soon it does.
    problem.columns = {"y": noisy, "huge": 1e9 * noisy**2, "flat": 0 * noisy + 2, "w": weights}
    labels = ("--label", "huge", "--label", "y", "--label", "flat")
    problem.train(kernridge, *labels, "--weight", "w", solver=solver, ranks=2)
    predicted = problem.predict(kernridge)
    assert_exact(problem, predicted[:, 1], problem.expected(weights=weights))
    np.testing.assert_allclose(predicted[:, 2], 2, rtol=1e-12)


def test_a_seed_repeats_the_run(kernridge):
    problem = table_problem(1200, kernel="laplacian")
    runs = []
    for seed in 5, 5, 6:
        problem.train(kernridge, "--seed", seed, solver="cg", env={"OMP_NUM_THREADS": "1"})
        runs.append(problem.predict(kernridge))
    np.testing.assert_array_equal(runs[0], runs[1])
    assert_exact(problem, runs[2], runs[0])


@pytest.mark.parametrize(("ranks", "threads"), [(None, 1), (None, 3), (2, 2)])
def test_threads_in_any_mix_with_ranks(kernridge, ranks, threads):
    problem = table_problem(700)
    launch = {"ranks": ranks, "env": {"OMP_NUM_THREADS": str(threads)}}
    assert problem.train(kernridge, **launch)["threads"] == threads
    assert_close(problem.predict(kernridge, **launch), problem.expected())


@pytest.mark.parametrize(("saving", "loading"), [(None, 4), (3, 2), (2, 6)])
def test_a_model_loads_on_another_number_of_ranks(kernridge, saving, loading):
    problem = molecule_problem("bob")
    problem.train(kernridge, ranks=saving)
    assert_close(problem.predict(kernridge, ranks=loading), problem.expected("elements"))


@pytest.mark.parametrize("solver", ["mixed", "cg"])
def test_samples_closer_than_the_rounded_features_tell_apart(kernridge, solver):
    problem = table_problem(400, features=40, kernel="laplacian", regularization=1e-10)
    problem.samples[200:230] = problem.samples[:30] + 1e-8
    problem.labels[200:230] = problem.labels[:30] + 1e-3
    problem.train(kernridge, solver=solver)
    assert_close(problem.predict(kernridge), problem.expected(), 1e-4)
