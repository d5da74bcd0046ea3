"""Data that cannot give a good model or prediction get a message with the cause, and no output."""

from pathlib import Path

import numpy as np
import pytest

import synthetic
from problems import molecule_problem, table_problem

pytestmark = pytest.mark.quick
# On three ranks, a fault in the last sample is found by a rank other than the one that prints.
alone_and_spread = pytest.mark.parametrize("ranks", [None, 3])


def refusal(kernridge, call, *options, **launch):
    """The message of a call that fails and leaves no file behind."""
    before = set(Path().iterdir())
    message = kernridge.fails(*call, *options, **launch)
    assert set(Path().iterdir()) == before
    return message


def prediction_call(problem):
    return ("predict", "model.h5", problem.write("test"), "-o", "predicted.csv")


@pytest.mark.parametrize(("value", "ranks"), [(np.nan, None), (np.inf, None), (np.nan, 3)])
@pytest.mark.parametrize("column", ["f2", "y"])
def test_a_value_that_is_not_finite(kernridge, column, value, ranks):
    problem = table_problem(75)
    (problem.labels if column == "y" else problem.samples[:, 2])[74] = value
    message = refusal(kernridge, problem.training_call(), ranks=ranks)
    assert "train.csv, line 76" in message
    assert column in message.replace("'", " ").replace('"', " ").replace(":", " ").split()


def test_a_label_that_no_sample_has(kernridge):
    call = molecule_problem("bob").training_call()
    assert "dipole" in refusal(kernridge, call, "--label", "dipole")


@alone_and_spread
def test_a_label_that_one_sample_lacks(kernridge, ranks):
    problem = molecule_problem("inverse-distance", count=10)
    problem.columns["energy"] = [*problem.labels[:9], None]
    message = refusal(kernridge, problem.training_call(), ranks=ranks)
    assert "train.xyz, line 6" in message  # the frame takes lines 64 to 70
    assert "energy" in message


def test_test_data_without_labels_are_found_before_training(kernridge):
    problem = molecule_problem("bob")
    synthetic.write_xyz("unlabelled.xyz", problem.samples, {})
    message = refusal(kernridge, problem.training_call(), "--test", "unlabelled.xyz")
    assert "unlabelled.xyz" in message
    assert "energy" in message


@pytest.mark.parametrize(("weight", "others"), [(-1, 1), (0, 0)])
def test_weights_that_make_no_sense(kernridge, weight, others):
    problem = table_problem()
    problem.columns["w"] = np.where(np.arange(len(problem.labels)) == 30, weight, others)
    assert "weight" in refusal(kernridge, problem.training_call(), "--weight", "w")


@pytest.mark.parametrize(
    ("name", "ranks"), [("coulomb", None), ("bob", None), ("inverse-distance", None), ("bob", 3)]
)
def test_coincident_atoms(kernridge, name, ranks):
    problem = molecule_problem(name)
    positions = problem.samples[problem.count - 1].positions
    positions[1] = positions[0]
    message = refusal(kernridge, problem.training_call(), ranks=ranks)
    assert "train.xyz, line" in message
    assert "coincide" in message


@pytest.mark.parametrize(
    ("solver", "storage", "ranks"),
    [
        ("cholesky", "full", None),
        ("cholesky", "half", None),
        ("cholesky", "half", 4),
        ("mixed", "auto", None),
        ("cg", "auto", None),
        ("auto", "auto", 2),
    ],
)
def test_a_singular_matrix_with_the_users_lambda(kernridge, solver, storage, ranks):
    problem = table_problem(80, regularization=1e-300)
    problem.samples[40:80] = problem.samples[:40]  # with other labels, so no solution exists
    options = ("--storage", storage, "--block-size", 8)
    message = refusal(kernridge, problem.training_call(solver), *options, ranks=ranks)
    assert "lambda" in message
    if solver == "cholesky":
        assert "positive definite" in message


@alone_and_spread
def test_an_unwritable_output_is_found_before_the_solve(kernridge, ranks):
    problem = table_problem(regularization=1e-300)
    problem.samples[:] = 1  # a solve would fail, with another message
    call = ["missing/model.h5" if word == "model.h5" else word for word in problem.training_call()]
    assert "missing/model.h5" in refusal(kernridge, call, ranks=ranks)


def test_a_failed_run_keeps_the_earlier_model(kernridge):
    problem = table_problem()
    problem.train(kernridge)
    earlier = Path("model.h5").read_bytes()
    problem.samples[:], problem.regularization = 1, 1e-300
    refusal(kernridge, problem.training_call())
    assert Path("model.h5").read_bytes() == earlier


@pytest.mark.parametrize(
    ("name", "baseline", "ranks"),
    [("coulomb", "mean", None), ("coulomb", "elements", None), ("bob", "mean", 3)],
)
def test_an_element_not_seen_in_training(kernridge, name, baseline, ranks):
    problem = molecule_problem(name)
    problem.train(kernridge, "--baseline", baseline)
    problem.samples[-1].numbers[0] = 16
    message = refusal(kernridge, prediction_call(problem), ranks=ranks)
    assert "S" in message.replace(",", " ").replace(":", " ").split()


@pytest.mark.parametrize("numbers", [[6, 8, 1, 1], [6, 8, 1, 1, 1, 1], [6, 6, 1, 1, 1]])
def test_inverse_distance_needs_one_molecule(kernridge, numbers):
    problem = molecule_problem("inverse-distance")
    problem.train(kernridge)
    other = synthetic.molecule(np.random.default_rng(10), numbers)
    problem.samples[5] = problem.samples[-1] = other
    assert "test.xyz, line" in refusal(kernridge, prediction_call(problem))
    assert "train.xyz, line" in refusal(kernridge, problem.training_call())


def test_a_table_that_lacks_a_feature_of_the_model(kernridge):
    table_problem(features=5).train(kernridge)
    assert "f4" in refusal(kernridge, prediction_call(table_problem(features=4)))


def test_a_table_given_to_a_model_of_structures(kernridge):
    molecule_problem("bob").train(kernridge)
    assert "structures" in refusal(kernridge, prediction_call(table_problem()))
