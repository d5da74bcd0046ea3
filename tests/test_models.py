"""Every kind of model predicts what a dense solve in NumPy does."""

import numpy as np
import pytest

import naive
import synthetic
from problems import (
    assert_close,
    molecule_problem,
    problem_of,
    representation_options,
    table_problem,
)

quick = pytest.mark.quick


def with_second_label(problem):
    problem.columns["gap"] = np.cos(problem.labels)
    return problem


@pytest.mark.parametrize("kernel", naive.KERNELS)
@pytest.mark.parametrize(
    "name",
    [
        "features",
        *naive.REPRESENTATIONS,
        pytest.param("coulomb+bob", marks=quick),
        "inverse-distance+bob",
    ],
)
def test_representations_and_kernels(kernridge, name, kernel):
    is_table = name == "features"
    problem = table_problem(kernel=kernel) if is_table else molecule_problem(name, kernel=kernel)
    report = problem.train(kernridge, "--baseline", "mean")
    assert_close(problem.predict(kernridge), problem.expected())
    assert (report["representation"], report["kernel"]) == (name, kernel)
    assert (report["sigma"], report["lambda"]) == pytest.approx((problem.sigma, 1e-3), rel=1e-12)


@quick
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("baseline", ["none", "mean", "elements", "cheap"])
def test_baselines_and_weights(kernridge, baseline, weighted):
    problem = molecule_problem("coulomb", regularization=0.1)
    random = np.random.default_rng(4)
    problem.columns["cheap"] = problem.labels + random.normal(2, 1, len(problem.labels))
    problem.columns["w"] = 10 ** random.uniform(-1, 1, len(problem.labels))
    problem.train(kernridge, "--baseline", baseline, *(["--weight", "w"] if weighted else []))
    expected = problem.expected(baseline, weights=problem.columns["w"] if weighted else None)
    assert_close(problem.predict(kernridge), expected)


@pytest.mark.parametrize(
    ("representation", "label", "baseline"),
    [
        ("coulomb", "energy", "elements"),
        ("coulomb", "gap", "mean"),
        ("inverse-distance", "energy", "mean"),
    ],
)
def test_default_baseline(kernridge, representation, label, baseline):
    problem = with_second_label(molecule_problem(representation))
    assert problem.train(kernridge, "--label", label)["baselines"] == [baseline]
    assert_close(problem.predict(kernridge), problem.expected(baseline, label))


def test_elements_baseline_when_two_elements_always_come_together(kernridge):
    random = np.random.default_rng(5)
    formulas = [[6, 8] * random.integers(1, 3) + [1] * random.integers(4) for _ in range(50)]
    problem = problem_of([synthetic.molecule(random, each) for each in formulas], 40, "bob")
    problem.train(kernridge, "--baseline", "elements")
    assert_close(problem.predict(kernridge), problem.expected("elements"))


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_several_labels_each_with_its_baseline(kernridge, ranks):
    problem = with_second_label(molecule_problem("bob"))
    labels = ("--label", "gap", "--label", "energy", "--baseline", "none", "--baseline", "elements")
    report = problem.train(kernridge, *labels, "--test", problem.write("test"), ranks=ranks)
    expected = {"gap": problem.expected("none", "gap"), "energy": problem.expected("elements")}

    kernridge.run("predict", "model.h5", "test.xyz", "-o", "predicted.csv", ranks=ranks)
    table = np.genfromtxt("predicted.csv", delimiter=",", names=True)
    assert_close(table["prediction"], expected["gap"])
    assert_close(table["prediction_energy"], expected["energy"])
    assert_close(problem.predict(kernridge), np.column_stack(list(expected.values())))

    assert report["labels"] == list(expected)
    assert report["mae"] == report["errors"][0]["mae"]
    for entry, (label, values) in zip(report["errors"], expected.items(), strict=True):
        errors = naive.errors(values, problem.columns[label][problem.count :])
        assert entry == pytest.approx({"label": label, **errors})


def test_labels_weights_baselines_and_ignored_columns_are_not_features(kernridge):
    problem = with_second_label(table_problem())
    extras = np.random.default_rng(6).uniform(0.5, 2, (3, len(problem.labels)))
    problem.columns |= dict(zip(["w", "cheap", "serial"], extras, strict=True))
    options = ("--label", "y", "--label", "gap", "--baseline", "cheap", "--baseline", "mean")
    report = problem.train(kernridge, *options, "--weight", "w", "--ignore", "serial")
    assert report["features"] == 5
    assert_close(problem.predict(kernridge)[:, 0], problem.expected("cheap", weights=extras[0]))


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 4])
def test_standardize_with_a_constant_feature(kernridge, ranks):
    problem = table_problem()
    problem.samples = problem.samples * [1e-3, 1, 0, 50, 1e5] + [0, 7, 0.1, -300, 0]
    problem.train(kernridge, "--standardize", ranks=ranks)
    assert_close(problem.predict(kernridge), problem.expected(standardize=True))


def test_standardize_a_representation(kernridge):
    problem = molecule_problem("inverse-distance", kernel="laplacian")
    problem.sigma = 20
    problem.train(kernridge, "--standardize")
    assert_close(problem.predict(kernridge), problem.expected(standardize=True))


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_gamma_is_another_way_to_give_sigma(kernridge, kernel):
    problem = table_problem(kernel=kernel)
    gamma = 1 / problem.sigma if kernel == "laplacian" else 1 / (2 * problem.sigma**2)
    problem.kernel_options = lambda: ("--kernel", kernel, "--gamma", gamma)
    assert problem.train(kernridge)["sigma"] == pytest.approx(problem.sigma)
    assert_close(problem.predict(kernridge), problem.expected())


def test_limit_takes_the_first_samples(kernridge):
    problem = table_problem()
    assert problem.train(kernridge, "--limit", 40)["samples"] == 40
    predicted = problem.predict(kernridge)
    problem.count = 40
    assert_close(predicted, problem.expected()[-len(predicted) :])


@quick
def test_train_and_test_report_the_errors(kernridge):
    problem = table_problem()
    trained = problem.train(kernridge, "--test", problem.write("test"))
    tested = kernridge.json("test", "model.h5", "test.csv")
    errors = naive.errors(problem.expected(), problem.labels[problem.count :])
    for report in trained, tested:
        assert {key: report[key] for key in errors} == pytest.approx(errors)
    assert (trained["samples"], trained["test_samples"], tested["samples"]) == (75, 23, 23)


@pytest.mark.parametrize("name", ["coulomb", pytest.param("bob", marks=quick), "inverse-distance"])
def test_a_model_of_written_features_predicts_from_structures(kernridge, name):
    problem = molecule_problem(name)
    structures = problem.write("train")
    kernridge.run("represent", structures, "-o", "features.h5", *representation_options(name))
    settings = (*problem.kernel_options(), "--lambda", problem.regularization)
    kernridge.run(
        *("train", "features.h5", "-o", "model.h5", *settings),
        *("--baseline", "elements", "--solver", "cholesky", "--symmetry", "none"),
    )
    assert_close(problem.predict(kernridge), problem.expected("elements"))


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("name", ["coulomb", "bob", pytest.param("bob+coulomb", marks=quick)])
def test_molecules_larger_than_any_in_training(kernridge, name, kernel):
    random = np.random.default_rng(7)
    small = synthetic.mixed_molecules(random, 50, sizes=(2, 4))
    larger = synthetic.mixed_molecules(random, 20, sizes=(3, 9))
    problem = problem_of(small + larger, len(small), name, kernel=kernel)
    problem.train(kernridge, "--baseline", "mean")
    assert_close(problem.predict(kernridge), problem.expected())
