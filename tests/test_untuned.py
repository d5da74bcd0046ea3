"""With no options, `train` makes good choices and says what they are."""

from pathlib import Path

import numpy as np
import pytest

import naive
import synthetic
from problems import molecule_problem, table_problem

EXAMPLE = Path(__file__).resolve().parent.parent / "docs" / "example"


def train_untuned(kernridge, problem, *options, **launch):
    files = (problem.write("train"), "-o", "model.h5", "--test", problem.write("test"))
    return kernridge.json("train", *files, *options, **launch)


def error_of_baseline(problem, baseline):
    y, test_y = problem.split(problem.labels)
    return naive.errors(problem.baselines(baseline, y, np.ones(len(y)))[1], test_y)["mae"]


@pytest.mark.quick
def test_a_table_is_learned(kernridge):
    problem = table_problem(300, 100, features=3)
    assert train_untuned(kernridge, problem)["mae"] < 0.1 * error_of_baseline(problem, "mean")


@pytest.mark.parametrize(
    ("kind", "baseline", "share"),
    [
        ("inverse-distance", "mean", 0.1),
        pytest.param("bob", "elements", 0.5, marks=pytest.mark.quick),
    ],
)
def test_molecules_are_learned(kernridge, kind, baseline, share):
    problem = molecule_problem(kind, 300, 100)
    assert train_untuned(kernridge, problem)["mae"] < share * error_of_baseline(problem, baseline)


def test_noise_is_smoothed_and_not_fitted(kernridge):
    problem = table_problem(400, 100, features=2)
    problem.labels[:400] += np.random.default_rng(9).normal(0, 0.3, 400)
    assert train_untuned(kernridge, problem)["mae"] < 0.3 / 2


def test_the_reported_choices_give_the_same_model(kernridge):
    problem = molecule_problem("bob", 150)
    chosen = train_untuned(kernridge, problem)
    names = ["representation", "kernel", "sigma", "lambda"]
    options = [word for name in names for word in (f"--{name}", chosen[name])]
    assert train_untuned(kernridge, problem, *options)["mae"] == pytest.approx(chosen["mae"], 1e-4)


def test_the_choices_do_not_depend_on_the_ranks(kernridge):
    problem = molecule_problem("bob", 150)
    alone, spread = (train_untuned(kernridge, problem, ranks=ranks) for ranks in (None, 3))
    for key in "representation", "kernel":
        assert spread[key] == alone[key]
    for key in "sigma", "lambda", "mae":
        assert spread[key] == pytest.approx(alone[key], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "value"), [("kernel", "matern32"), ("sigma", 7), ("lambda", 0.25)]
)
def test_a_setting_that_is_given_is_kept(kernridge, name, value):
    assert train_untuned(kernridge, table_problem(), f"--{name}", value)[name] == value


@pytest.mark.parametrize("count", [2, 3, 10])
def test_very_few_samples_give_a_model(kernridge, count):
    problem = table_problem(count)
    assert train_untuned(kernridge, problem)["mae"] < 3 * error_of_baseline(problem, "mean")


def test_repeated_rows_give_a_model_when_lambda_is_left_open(kernridge):
    problem = table_problem(200, features=2)
    problem.samples[100:200], problem.labels[100:200] = problem.samples[:100], problem.labels[:100]
    assert train_untuned(kernridge, problem)["mae"] < 0.2 * error_of_baseline(problem, "mean")


def test_the_example_is_learned(kernridge):
    files = (EXAMPLE / "ethanol-train.xyz.gz", "--test", EXAMPLE / "ethanol-test.xyz.gz")
    report = kernridge.json("train", *files, "-o", "model.h5", "--limit", 200, ranks=2)
    assert (report["samples"], report["test_samples"]) == (200, 200)
    assert report["mae"] < 0.05  # eV; the mean alone gives 0.10


def test_repeated_noisy_rows_are_not_judged_on_their_copies(kernridge):
    random = np.random.default_rng(0)
    x = random.normal(size=(260, 2))
    noisy = synthetic.toy_function(x[:60]) + 0.3 * random.normal(size=60)
    synthetic.write_csv("test.csv", x[60:], {"y": synthetic.toy_function(x[60:])})
    errors = []
    for copies, weight in (1, 1), (4, 1), (1, 1e-9):
        columns = {"y": np.tile(noisy, copies), "w": np.full(60 * copies, weight)}
        synthetic.write_csv("train.csv", np.tile(x[:60], (copies, 1)), columns)
        call = ("train", "train.csv", "-o", "model.h5", "--weight", "w", "--test", "test.csv")
        errors.append(kernridge.json(*call)["mae"])
    assert errors[1] < 1.3 * errors[0]
    assert errors[2] == pytest.approx(errors[0], rel=1e-3)


def test_a_chosen_lambda_is_raised_until_the_matrix_factors(kernridge):
    # Too few samples to validate on, two of them equal, and weights that leave no ridge.
    x, columns = np.array([[0.0], [1], [1], [3]]), {"y": [1, 2, 2, 0], "w": [1e12] * 4}
    synthetic.write_csv("train.csv", x, columns)
    call = ("train", "train.csv", "-o", "model.h5", "--weight", "w")
    assert "not positive definite with lambda 1e-08; trying 1e-07" in kernridge.run(*call).stderr
    assert kernridge.json("info", "model.h5")["lambda"] > 1e-6
    assert kernridge.json("test", "model.h5", "train.csv")["max_error"] < 1e-6
    assert "raise --lambda" in kernridge.fails(*call, "--lambda", 1e-8)
