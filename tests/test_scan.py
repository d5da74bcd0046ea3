"""`scan`, `curve` and `matrix --check` against NumPy."""

import h5py
import numpy as np
import pytest

import naive
import surfaces
from problems import assert_close, read_dataset, table_problem

quick = pytest.mark.quick
LAMBDAS = ("--lambdas", "1e-5:1:12")


def noisy_problem(count=90):
    problem = table_problem(count, 0, features=2)
    problem.labels[:] += np.random.default_rng(3).normal(0, 0.1, count)
    return problem


def ridged(problem, trial, weights=1):
    matrix = naive.kernel_matrix(trial["kernel"], trial["sigma"], problem.samples, problem.samples)
    return matrix + np.eye(problem.count) * trial["lambda"] / weights


def left_out_residuals(problem, trial, weights):
    matrix, y, residuals = ridged(problem, trial, weights), problem.labels, []
    for i in range(problem.count):
        rest = np.arange(problem.count) != i
        mean = np.average(y[rest], weights=weights[rest])
        learnt = matrix[i, rest] @ np.linalg.solve(matrix[np.ix_(rest, rest)], y[rest] - mean)
        residuals.append(y[i] - mean - learnt)
    return np.array(residuals)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2, 3, 6])
def test_every_trial_equals_retraining(kernridge, ranks):
    problem = noisy_problem(40)
    weights = problem.columns["w"] = np.random.default_rng(0).uniform(0.5, 2, 40)
    grid = ("--kernel", "gaussian,laplacian", "--sigmas", "1,3", *LAMBDAS, "--fixed-range")
    call = ("scan", problem.write("train"), *grid, "--weight", "w", "--criterion", "rmse")
    report = kernridge.json(*call, ranks=ranks)
    assert len(report["trials"]) == 48
    assert report["teams"] == (ranks or 1)
    assert report["score"] == min(trial["score"] for trial in report["trials"])
    for trial in report["trials"]:
        residuals = left_out_residuals(problem, trial, weights)
        assert trial["mae"] == pytest.approx(np.abs(residuals).mean(), 1e-6)
        assert trial["score"] == pytest.approx(
            np.average(residuals**2, weights=weights) ** 0.5, 1e-6
        )


@pytest.mark.parametrize("folds", ["loo", 3])
def test_trials_with_forces_equal_cv(kernridge, folds):
    data = (surfaces.write("train.xyz", surfaces.shaken("NH3", 12)), "--kernel", "matern52")
    call = (*data, "--folds", folds, "--sigma", 0.5, "--length-unit", "bohr", "--force-scale", 1)
    best = kernridge.json("scan", *call, "--lambdas", "1e-8:1e-2:12", "--fixed-range")
    alone = kernridge.json("cv", *call, "--lambda", best["lambda"])
    for key in "mae", "force_rmse":
        assert best[key] == pytest.approx(alone[key], 1e-4)


def test_models_with_and_without_forces_are_not_compared(kernridge):
    data = surfaces.write("train.xyz", surfaces.shaken("H2O", 8))
    assert "--fit energy" in kernridge.fails(
        "scan", data, "--kernel", "laplacian,matern52", status=2
    )


@quick
@pytest.mark.parametrize("lambdas", ["0.01", "1e-5:1:30"])
def test_the_likelihood_is_the_gaussian_process_s(kernridge, lambdas):
    problem = noisy_problem()
    grid = ("--kernel", "matern52", "--sigma", 2, "--lambdas", lambdas, "--fixed-range")
    y = problem.labels - problem.labels.mean()
    trials = kernridge.json("scan", problem.write("train"), *grid, "--criterion", "likelihood")
    for trial in trials["trials"]:
        matrix = ridged(problem, trial)
        matrix *= y @ np.linalg.solve(matrix, y) / len(y)
        expected = -(len(y) + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2
        assert trial["log_likelihood"] == pytest.approx(expected, 1e-6)


@quick
def test_extending_optimising_and_the_defaults_reach_the_best_of_a_fine_grid(kernridge):
    call = ("scan", noisy_problem().write("train"), "--kernel", "gaussian")
    best = kernridge.json(*call, "--sigmas", "0.2:20:20", "--lambdas", "1e-7:1:20")["score"]
    corner = ("--sigmas", "0.1,0.2", "--lambdas", "0.3,1")
    assert kernridge.json(*call, *corner, "--fixed-range")["score"] > 2 * best
    extended = kernridge.json(*call, *corner)
    for key in "sigma", "lambda":
        tried = [trial[key] for trial in extended["trials"]]
        assert min(tried) < extended[key] < max(tried)
    for options in (*corner, "--optimize"), ("--optimize",), ():
        assert kernridge.json(*call, *options)["score"] < 1.05 * best


@quick
def test_a_trial_that_does_not_factor_is_marked(kernridge):
    grid = ("--kernel", "gaussian", "--sigma", 100, "--lambdas", "1e-30,1e-3", "--fixed-range")
    report = kernridge.json("scan", noisy_problem().write("train"), *grid)
    assert [trial["score"] is None for trial in report["trials"]] == [True, False]


@quick
@pytest.mark.parametrize("text", ["", "1,,2", "0", "1:2", "1:2:1000", "a", "-1,2"])
def test_a_wrong_list_is_refused(kernridge, text):
    message = kernridge.fails("scan", noisy_problem().write("train"), f"--sigmas={text}", status=2)
    assert "LOW:HIGH:COUNT" in message


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_a_learning_curve_ends_at_the_whole_model_and_its_laws_are_fitted(kernridge, ranks):
    problem = table_problem(320, 50, features=3)
    call = ("curve", *problem.study_options(), "--test", problem.write("test"))
    report = kernridge.json(*call, "--target-error", 0.001, ranks=ranks)
    apart = kernridge.json(*call, "--solver", "mixed")
    sizes, errors, fills = (
        np.array([point[key] for point in report["curve"]])
        for key in ("samples", "mae", "fill_distance")
    )
    assert sizes.tolist() == [10, 20, 40, 80, 160, 320]
    assert_close(np.array([point["mae"] for point in apart["curve"]]), errors, 1e-4)
    assert errors[-1] == pytest.approx(np.abs(problem.expected() - problem.labels[320:]).mean())
    distances = naive.distances("gaussian", *problem.split(problem.samples))
    assert fills[-1] == pytest.approx(distances.min(axis=0).max())
    assert (np.diff(fills) <= 0).all()
    slope, offset = np.polyfit(np.log(sizes), np.log(errors), 1)
    assert report["power_law"] == pytest.approx({"a": np.exp(offset), "b": -slope})
    assert report["samples_needed"] == pytest.approx(np.exp((np.log(1e-3) - offset) / slope), 1e-3)
    slope, offset = np.polyfit(1 / fills, np.log(errors), 1)
    assert report["exponential_law"] == pytest.approx({"a": np.exp(offset), "c": -slope})


def test_a_curve_of_forces_holds_samples_out(kernridge):
    data = surfaces.write("train.xyz", surfaces.shaken("H2O", 50))
    report = kernridge.json("curve", data, "--sizes", "3,40")
    assert (report["test_samples"], report["curve_error"]) == (10, "force_mae")
    assert report["curve"][1]["force_mae"] < report["curve"][0]["force_mae"] / 3


def write_matrix(path, matrix, **columns):
    with h5py.File(path, "w") as file:
        for name, values in {"K": matrix, **columns}.items():
            file[name] = values
    return path


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 4])
def test_the_ends_of_the_spectrum(kernridge, ranks):
    problem = table_problem(200, 0, kernel="matern32")
    call = ("matrix", problem.write("train"), *problem.kernel_options(), "--check")
    report = kernridge.json(*call, ranks=ranks)
    values = np.linalg.eigvalsh(ridged(problem, report | {"lambda": 0}))
    assert report["verdict"] == "positive definite"
    assert report["largest_eigenvalue"] == pytest.approx(values[-1], 1e-5)
    assert report["condition_number"] == pytest.approx(values[-1] / values[0], 1e-4)


@quick
def test_a_user_s_matrix_is_checked(kernridge):
    x = table_problem(150, 0).samples
    check = ("--kernel", "precomputed", "--check")
    sigmoid = np.tanh(x @ x.T / 5 + 1)
    report = kernridge.json("matrix", write_matrix("K.h5", sigmoid), *check)
    assert (report["verdict"], report["positive_definite"]) == ("indefinite", False)
    assert report["smallest_eigenvalue"] == pytest.approx(np.linalg.eigvalsh(sigmoid)[0], 1e-3)
    report = kernridge.json("matrix", write_matrix("K.h5", x @ x.T), *check)
    assert report["verdict"] == "semidefinite to rounding"
    report = kernridge.json("matrix", write_matrix("K.h5", -sigmoid), *check)
    assert report["largest_eigenvalue"] == pytest.approx(np.linalg.eigvalsh(-sigmoid)[-1], 1e-3)
    assert "is square" in kernridge.fails("matrix", write_matrix("K.h5", sigmoid[:99]), *check)
    sigmoid[3, 5] += 0.1
    assert "not symmetric" in kernridge.fails("matrix", write_matrix("K.h5", sigmoid), *check)
    assert "a column for each" in kernridge.fails("matrix", write_matrix("K.h5", x), *check)


@pytest.mark.parametrize(("ranks", "solver"), [pytest.param(None, "auto", marks=quick), (3, "cg")])
def test_a_precomputed_kernel_gives_the_same_model(kernridge, ranks, solver):
    problem = table_problem(150)
    x, test_x = problem.split(problem.samples)
    for path, rows, y in zip(
        ("K.h5", "T.h5"), (x, test_x), problem.split(problem.labels), strict=True
    ):
        write_matrix(path, naive.kernel_matrix("gaussian", problem.sigma, rows, x), y=y)
    call = ("train", "K.h5", "--kernel", "precomputed", "-o", "model.h5")
    kernridge.run(*call, "--lambda", 1e-3, "--solver", solver, ranks=ranks)
    kernridge.run("predict", "model.h5", "T.h5", "-o", "out.h5", ranks=ranks)
    assert_close(read_dataset("out.h5", "prediction"), problem.expected(), 1e-5)
    given = naive.errors(problem.expected(), problem.labels[150:])["mae"]
    assert kernridge.json(*call, "--test", "T.h5")["mae"] < 1.3 * given
