"""`cv` and `ablate` against retraining in NumPy."""

import dataclasses

import numpy as np
import pytest

import naive
import surfaces
from problems import RANK_COUNTS, assert_close, molecule_problem, read_dataset, table_problem

quick = pytest.mark.quick
SURFACE = ("--kernel", "matern52", "--sigma", 0.5, "--lambda", 1e-6)


def retrained(problem, left_out, **how):
    """NumPy's predictions for some training samples, from the others."""
    order = np.argsort(left_out, kind="stable")
    rest = dataclasses.replace(
        problem,
        samples=problem.samples[order]
        if isinstance(problem.samples, np.ndarray)
        else [problem.samples[i] for i in order],
        columns={key: values[order] for key, values in problem.columns.items()},
        count=int(np.sum(~left_out)),
    )
    rest.sigma = problem.sigma
    return rest.expected(weights=rest.columns.get("w"), **how)


def brute_force(problem, folds, **how):
    expected = np.empty(problem.count)
    for fold in set(folds):
        expected[folds == fold] = retrained(problem, folds == fold, **how)
    return expected


def validate(kernridge, problem, *options, **launch):
    report = kernridge.json("cv", *problem.study_options(), "-o", "cv.h5", *options, **launch)
    return report, read_dataset("cv.h5", "prediction"), read_dataset("cv.h5", "fold")


@quick
@pytest.mark.parametrize("baseline", ["none", "mean", "elements"])
@pytest.mark.parametrize("folds", ["loo", 2, 7])
def test_equals_retraining_with_each_baseline(kernridge, baseline, folds):
    problem = molecule_problem("coulomb", 41, 0, kernel="laplacian")
    problem.columns["w"] = np.random.default_rng(0).uniform(0.2, 3, 41)
    options = ("--baseline", baseline, "--folds", folds, "--weight", "w", "--label", "energy")
    report, predicted, fold = validate(kernridge, problem, *options)
    expected = brute_force(problem, fold, baseline=baseline)
    assert_close(predicted, expected)
    assert np.ptp(np.bincount(fold.astype(int))) <= 1
    assert report["folds"] == (41 if folds == "loo" else folds)
    assert report["exact"]
    assert report["mae"] == pytest.approx(naive.errors(expected, problem.labels)["mae"])


@pytest.mark.parametrize("ranks", RANK_COUNTS)
def test_groups_leave_together_on_any_ranks(kernridge, ranks):
    problem = table_problem(150, 0)
    groups = problem.columns["batch"] = np.random.default_rng(0).geometric(0.1, 150)
    options = ("--group", "batch", "--label", "y", "--block-size", 16)
    report, predicted, _ = validate(kernridge, problem, *options, ranks=ranks)
    assert report["folds"] == len(set(groups))
    assert_close(predicted, brute_force(problem, groups))


def test_several_labels_and_samples_of_no_weight(kernridge):
    problem = table_problem(40, 0)
    problem.columns |= {"z": problem.labels**2, "w": np.where(np.arange(40) % 7, 1, 1e-40)}
    options = ("--label", "y", "--label", "z", "--weight", "w")
    _, predicted, fold = validate(kernridge, problem, *options)
    for column, label in enumerate("yz"):
        assert_close(predicted[:, column], brute_force(problem, fold, label=label))


@pytest.mark.parametrize(
    ("ranks", "folds"), [pytest.param(None, "loo", marks=quick), (None, 2), (3, "loo"), (4, 4)]
)
def test_energies_and_forces_leave_together(kernridge, ranks, folds):
    structures = surfaces.shaken("H2O", 9)
    del structures[2].info["energy"], structures[5].arrays["forces"]
    call = ("cv", surfaces.write("train.xyz", structures), *SURFACE, "-o", "cv.h5")
    kernridge.run(*call, "--folds", folds, "--block-size", 8, ranks=ranks)
    fold = read_dataset("cv.h5", "fold")
    energies, forces = np.empty(9), np.empty((9, 3, 3))
    for each in set(fold):
        parts = (
            [a for a, f in zip(structures, fold, strict=True) if (f == each) == left]
            for left in (0, 1)
        )
        energies[fold == each], forces[fold == each] = surfaces.expected(*parts)
    energies[2] = forces[5] = np.nan
    np.testing.assert_allclose(read_dataset("cv.h5", "prediction"), energies, atol=1e-6)
    np.testing.assert_allclose(read_dataset("cv.h5", "forces"), forces.reshape(-1, 3), atol=1e-5)


@quick
def test_wrong_labels_are_the_first_suspects(kernridge):
    problem = table_problem(300, 0, features=2)
    problem.labels[[17, 203]] += [0.8, -0.5]
    suspects = validate(kernridge, problem, "--top", 3)[0]["suspects"]
    assert [(each["index"], each["line"]) for each in suspects[:2]] == [(17, 19), (203, 205)]
    assert len(suspects) == 3


def test_a_suspect_has_its_own_label_and_ignores_samples_of_no_weight(kernridge):
    problem = table_problem(200, 0, features=2)
    problem.columns |= {"z": problem.labels**2, "w": np.arange(200) < 80}
    problem.columns["z"][7] += 50
    options = ("--label", "y", "--label", "z", "--weight", "w")
    first = validate(kernridge, problem, *options)[0]["suspects"][0]
    assert (first["index"], first["label"], round(first["residual"])) == (7, "z", 50)
    assert validate(kernridge, problem, *options, "--limit", 80)[0]["suspects"][0] == pytest.approx(
        first
    )


def test_past_memory_a_sample_stands_for_all(kernridge):
    problem = table_problem(6000, 0, features=3, regularization=0.1)
    report, predicted, _ = validate(kernridge, problem, "--memory", "130M")
    left_out = np.isfinite(predicted)
    assert (report["exact"], report["judged"]) == (False, left_out.sum())
    assert 300 < left_out.sum() < 700
    assert_close(predicted[left_out], retrained(problem, left_out), 1e-4)


@quick
@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--folds", 1), 2, "loo or a number from 2"),
        (("--folds", 500), 1, "too few for 500 folds"),
        (("--group", "absent"), 1, "absent"),
    ],
)
def test_impossible_folds_are_refused(kernridge, options, status, cause):
    assert cause in kernridge.fails("cv", *table_problem().study_options(), *options, status=status)


@pytest.mark.parametrize(
    ("ranks", "solver"),
    [pytest.param(None, "auto", marks=quick), (None, "cg"), (3, "auto"), (4, "auto")],
)
def test_dropping_samples_equals_retraining(kernridge, ranks, solver):
    problem = molecule_problem("bob", 61, 0)
    problem.columns["source"] = np.where(np.arange(61) % 9, "a", "b")
    dropped = (problem.columns["source"] == "b") | np.isin(np.arange(61), [3, 10, 11, 12])
    options = ("--drop-samples", "3, 10-12", "--drop-group", "source=b", "--solver", solver)
    call = ("ablate", *problem.study_options(), *options, "-o", "out.h5", "--block-size", 8)
    report = kernridge.json(*call, ranks=ranks)
    after = retrained(problem, dropped, baseline="elements")
    assert read_dataset("out.h5", "index").tolist() == np.flatnonzero(dropped).tolist()
    assert_close(read_dataset("out.h5", "prediction"), after, 1e-6)
    assert report["dropped_samples"] == dropped.sum()
    assert report["mae"] == pytest.approx(np.abs(after - problem.labels[dropped]).mean(), 1e-3)
    assert report["before"]["mae"] < report["mae"]


@quick
def test_dropping_features_equals_retraining_and_the_model_is_saved(kernridge):
    problem = table_problem()
    options = ("--drop-features", "F1,3", "--test", problem.write("test"), "--save", "model.h5")
    report = kernridge.json("ablate", *problem.study_options(), *options, "-o", "out.h5")
    assert_close(read_dataset("out.h5", "before"), problem.expected())
    saved = problem.predict(kernridge)
    problem.samples = problem.samples[:, [0, 2, 4]]
    assert_close(read_dataset("out.h5", "prediction"), problem.expected())
    assert_close(saved, problem.expected())
    assert report["dropped_features"] == 2


def test_dropping_structures_with_forces_equals_retraining(kernridge):
    structures = surfaces.shaken("NH3", 8)
    call = ("ablate", surfaces.write("train.xyz", structures), *SURFACE, "--save", "model.h5")
    kernridge.run(*call, "--drop-samples", "0-1", ranks=2)
    energies, forces = surfaces.expected(structures[2:], structures[:2])
    predicted = surfaces.predict(kernridge, structures[:2])
    assert_close(predicted[0], energies)
    assert_close(predicted[1], forces, 1e-6)


@quick
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "say what to drop"),
        (("--drop-samples", "0-74"), "all the samples"),
        (("--drop-samples", "75"), "from 0 to 74"),
        (("--drop-features", "f1"), "needs --test"),
        (("--drop-features", "g", "--drop-samples", 1), "no feature 'g'"),
        (("--drop-samples", 1, "-o", "same.h5", "--save", "same.h5"), "another name"),
    ],
)
def test_impossible_ablations_are_refused(kernridge, options, cause):
    assert cause in kernridge.fails("ablate", *table_problem().study_options(), *options, status=2)
