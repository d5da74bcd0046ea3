"""The default model suits the data, its tuning is not fooled, and it says how good it is."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import molecule

from habits import GIVEN, cells, errors, molecules, rows, shaken, table, write

quick = pytest.mark.quick


def malonaldehyde(x):
    """A skeleton with a mirror plane, and last the proton at x from it, between the oxygens."""
    skeleton = [(-1.25, 0), (1.25, 0), (-1.2, 1.3), (1.2, 1.3), (0, 2), (-2.15, 1.85), (2.15, 1.85)]
    return Atoms("O2C3H4", [(*point, 0) for point in [*skeleton, (0, 3.08), (x, -0.25)]])


@pytest.mark.parametrize("wells", [(-0.3,), (-0.3, 0.3)])
def test_a_proton_transfer_is_continuous_and_has_no_memory(library, kernridge, wells):
    frames = [atoms for x in wells for atoms in shaken(malonaldehyde(x), 15, by=0.03)]
    model = library.Model.train(write("data.xyz", frames), sigma=2, lambda_=1e-6, energy_unit="eV")
    assert (model.report["representation"], model.report["permutations"]) == ("inverse-distance", 2)
    path = [malonaldehyde(x) for x in np.linspace(-0.3, 0.3, 201)]
    for atoms in path:
        atoms.rattle(0.02)  # the same shifts for each
    found = model.predict_surface(path)
    energies, pulls = found["energy"], np.array(found["forces"])[:, -1, 0]
    assert abs(np.diff(energies) + (pulls[1:] + pulls[:-1]) / 2 * 0.003).max() < 1e-5
    calculator = library.Calculator(model, max_extrapolation=np.inf)
    assert [calculator.get_potential_energy(a) for a in path] == pytest.approx(energies, abs=1e-7)


@pytest.mark.reference
def test_acetylacetone_gets_the_symmetry_of_its_reaction(kernridge, shared):
    call = ("plan", shared / "data/acac-train.xyz.gz", "--limit", 8, *GIVEN)
    kernridge.run("train", *call[1:], "-o", "model.h5")
    assert kernridge.json("info", "model.h5")["permutations"] == 72


def test_clusters_and_isomers_get_a_sum_over_atoms(kernridge):
    def clusters(count, seed):
        cube = Atoms("Cu8", 2.45 * np.array(list(np.ndindex(2, 2, 2))))
        random = np.random.default_rng(seed)
        return [atoms[random.permutation(8)] for atoms in shaken(cube, count, seed, 0.08)]

    def isomers(count, seed):
        return [a for name in ("CH3CH2OH", "CH3OCH3") for a in shaken(molecule(name), count, seed)]

    for make in clusters, isomers:
        found = errors(kernridge, make(12, 0), make(3, 1))
        assert found["representation"].startswith("fchl19")
        assert found["force_rmse"] < 0.1 * found["held_out"]["baseline"]["force_rmse"]


def near_copies(columns, by):
    random = np.random.default_rng(2)
    return {
        name: np.repeat(values, 3) + (name != "target") * random.normal(0, by, 3 * len(values))
        for name, values in columns.items()
    }


@pytest.mark.parametrize(
    ("by", "ranks"), [pytest.param(1e-9, None, marks=quick), (1e-6, 4), (3e-3, 3)]
)
def test_near_copies_fool_neither_tuning_nor_validation(kernridge, by, ranks):
    columns = rows(100, noise=0.1)
    options = ("-o", "model.h5", "--test", table("test.csv", rows(200, 1)))
    twin = kernridge.json("train", table("twin.csv", columns), *options)
    found = kernridge.json(
        "train", table("data.csv", near_copies(columns, by)), *options, ranks=ranks
    )
    assert found["mae"] < 1.5 * twin["mae"]
    assert found["held_out"]["mae"] > 0.7 * twin["held_out"]["mae"]
    assert kernridge.json("cv", "data.csv", ranks=ranks)["folds"] == 100
    assert kernridge.json("cv", "data.csv", "--folds", "loo")["folds"] == 300


@quick
def test_points_on_a_line_are_no_copies(kernridge):
    x = np.random.default_rng(0).uniform(size=400)
    assert kernridge.json("cv", table("data.csv", {"x": x, "y": np.sin(5 * x)}))["folds"] == 400


@pytest.mark.parametrize("noise", [0.003, 0.2])
def test_untuned_is_near_the_best_of_a_scan(kernridge, noise):
    files = (
        table("data.csv", rows(1800, noise=noise)),
        "--test",
        table("test.csv", rows(2000, 1, noise)),
    )
    untuned = kernridge.json("train", *files, "-o", "model.h5")
    best = kernridge.json(
        "scan", files[0], "--kernel", "gaussian,matern52", "--sigmas", "1:16:5", "--fixed-range"
    )
    options = [word for name in ("kernel", "sigma", "lambda") for word in (f"--{name}", best[name])]
    assert untuned["mae"] < 1.1 * kernridge.json("train", *files, "-o", "model.h5", *options)["mae"]


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2, 3, 4, 6])
def test_the_held_out_error_of_a_small_set_is_that_of_cv(kernridge, ranks):
    for data in table("data.csv", rows(80, noise=0.1)), write("data.xyz", molecules(12)):
        options = ("--kernel", "matern52", "--sigma", 2, "--lambda", 1e-4)
        found = kernridge.json("train", data, "-o", "model.h5", *options, ranks=ranks)["held_out"]
        expected = kernridge.json("cv", data, *options)
        assert (found["mae"], found["rmse"]) == pytest.approx((expected["mae"], expected["rmse"]))
    assert found["force_rmse"] == pytest.approx(expected["force_rmse"], 1e-4)


@pytest.mark.parametrize("solver", [("auto",), ("local",), ("nystrom", "--centers", 30)])
def test_the_held_out_error_of_a_large_set_is_near_the_test_s(kernridge, solver):
    files = (
        table("data.csv", rows(5000, noise=0.02)),
        "--test",
        table("test.csv", rows(1000, 1, 0.02)),
    )
    options = ("--kernel", "matern32", "--sigma", 3, "--lambda", 1e-3, "--solver", *solver)
    found = kernridge.json("train", *files, "-o", "model.h5", *options)
    assert 0.7 < found["held_out"]["mae"] / found["mae"] < 1.4
    assert found["held_out"]["baseline"]["mae"] == pytest.approx(
        np.abs(rows(5000)["target"]).mean(), 0.2
    )


@quick
def test_a_model_that_has_learned_nothing_says_so(kernridge):
    columns = rows(200)
    call = ("train", table("data.csv", columns), "-o", "model.h5")
    assert "attention" not in kernridge.run(*call).stdout
    table("data.csv", columns | {"target": np.random.default_rng(1).permutation(columns["target"])})
    assert "learned next to nothing" in kernridge.run(*call).stdout


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_rows_far_from_a_table_count_as_extrapolated(kernridge, ranks):
    kernridge.run("train", table("data.csv", rows(300)), "-o", "model.h5", *GIVEN)
    query = rows(100, 1)
    query["a"][60:] += 5
    found = kernridge.json(
        "predict", "model.h5", table("query.csv", query), "-o", "out.csv", ranks=ranks
    )
    assert 38 <= found["extrapolated"] <= 42


def test_the_summary_is_short_and_has_the_field_s_units(kernridge):
    files = (write("data.xyz", cells(8)), "--test", write("test.xyz", cells(4, 1)))
    call = ("train", *files, "-o", "model.h5", "--energy-unit", "kcal/mol", *GIVEN)
    text, report = kernridge.run(*call).stdout, kernridge.json(*call)
    assert len(text.splitlines()) <= 16
    assert f"MAE {report['force_mae'] * 43.3641:.3g}," in text
    assert all(word in text for word in ("meV/atom", "meV/A", "kcal/mol/A", "MPa", "model.h5"))
    assert "block_size" not in text
    assert "block_size" in kernridge.run(*call, "--verbose").stdout
    assert report["by_energy"][0]["from"] == 0
