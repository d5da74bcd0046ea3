"""FCHL19 models against the plain one of environments.py, and against what physics demands."""

from functools import cache

import h5py
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import environments as plain
from environments import EXACT, FIXED, crystals, molecules, predict, train, write
from problems import RANK_COUNTS, read_dataset

quick = pytest.mark.quick


def assert_same(actual, wanted, tolerance=1e-7):
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance)


@cache
def mixture():
    """Cells and molecules, some of which lack forces or stress."""
    training = crystals(6) + molecules(6)
    del training[0].calc.results["stress"], training[1].calc.results["forces"]
    del training[7].calc.results["forces"]
    test = [each.copy() for each in training[1::2]]
    for each in test:  # apart, so that the core stays off
        each.set_cell(1.03 * each.cell, scale_atoms=each.pbc.any())
        each.positions *= 1 if each.pbc.any() else 1.03
    return training, test


@cache
def expected(fit):
    return plain.expected(*mixture(), fit.split(","))


def check(predicted, wanted, tolerance=1e-7):
    for atoms, (energy, forces, virial) in zip(predicted, wanted, strict=True):
        assert_same(atoms.get_potential_energy(), energy, tolerance)
        assert_same(atoms.get_potential_energies().sum(), energy, tolerance)
        assert_same(atoms.get_forces(), forces, tolerance)
        assert_same(atoms.info["virial"], virial, tolerance)
        if atoms.pbc.any():
            assert_same(atoms.get_stress(voigt=False), -virial / atoms.get_volume(), tolerance)


def atom_features(kernridge, structures, representation=EXACT, **launch):
    call = ("represent", write("in.xyz", structures), "--representation", representation)
    kernridge.run(*call, "-o", "features.h5", **launch)
    assert list(read_dataset("features.h5", "atom_counts")) == [len(a) for a in structures]
    return read_dataset("features.h5", "atom_features")


@quick
@pytest.mark.parametrize("simd", ["baseline", "avx2", "avx512"])
def test_the_model_is_the_plain_one(kernridge, simd):
    training, test = mixture()
    variables = {"KERNRIDGE_SIMD": simd}
    assert train(kernridge, training, env=variables)["fit"] == "energy,forces,virial"
    check(predict(kernridge, test, env=variables), expected("energy,forces,virial"))


@pytest.mark.parametrize(
    ("ranks", "solver"),
    [*zip(RANK_COUNTS, ["cg", "mixed", "cholesky", "cg", "cholesky"], strict=True)],
)
def test_on_any_ranks_with_any_solver(kernridge, ranks, solver):
    training, test = mixture()
    train(kernridge, training, "--solver", solver, "--block-size", 7, ranks=ranks)
    tolerance = 1e-7 if solver == "cholesky" else 1e-3
    check(predict(kernridge, test, ranks=ranks), expected("energy,forces,virial"), tolerance)


@quick
@pytest.mark.parametrize("fit", ["energy", "energy,forces", "energy,virial"])
def test_parts_of_the_labels(kernridge, fit):
    training, test = mixture()
    assert train(kernridge, training, "--fit", fit)["fit"] == fit
    check(predict(kernridge, test), expected(fit))


@quick
def test_forces_alone_leave_the_energy_extensive(kernridge):
    training = crystals(8)
    train(kernridge, training, "--fit", "forces")
    cell, supercell = predict(kernridge, [training[0], training[0].repeat((2, 1, 3))])
    assert supercell.get_potential_energy() == pytest.approx(6 * cell.get_potential_energy())
    assert cell.get_potential_energy() == pytest.approx(training[0].get_potential_energy(), abs=0.1)


@quick
@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 10**6), pbc=st.tuples(*[st.booleans()] * 3), atoms=st.integers(1, 9))
def test_features_in_any_cell(kernridge, seed, pbc, atoms):
    random = np.random.default_rng(seed)
    cell = np.diag(random.uniform(2.5, 9, 3)) + np.tril(random.uniform(-6, 6, (3, 3)), -1)
    cell = cell @ np.linalg.qr(random.normal(size=(3, 3)))[0]
    structure = Atoms(random.choice([1, 6, 8], atoms), random.uniform(-4, 4, (atoms, 3)), cell=cell)
    structure.pbc = pbc
    wanted = plain.features(structure, np.unique(structure.numbers))
    np.testing.assert_allclose(atom_features(kernridge, [structure]), wanted, rtol=1e-7, atol=1e-11)


def test_a_features_file_trains_as_its_structures_do(kernridge):
    training, test = mixture()
    wanted = np.vstack([plain.features(each, [1, 6, 8, 14]) for each in training])
    assert_same(atom_features(kernridge, training, ranks=3), wanted, 1e-11)
    kernridge.run("train", "features.h5", "-o", "model.h5", *FIXED)
    check(predict(kernridge, test), expected("energy,forces,virial"))


@quick
def test_structures_larger_than_a_group_of_atoms(kernridge):
    """A supercell has its cell's rows many times over, so it is that cell with more weight."""
    training = [each for each in crystals(8) if each.pbc.all()]
    large = plain.labelled(training[0].repeat((5, 6, 5)))
    for each in training:
        each.info["weight"] = 1
    large.info["weight"] = 1
    train(kernridge, [large, *training[1:]], "--fit", "forces")
    found = predict(kernridge, training)
    training[0].info["weight"] = 150
    train(kernridge, training, "--fit", "forces", "--weight", "weight")
    for one, other in zip(found, predict(kernridge, training), strict=True):
        assert_same(one.get_forces(), other.get_forces())


@quick
def test_the_default_rotation_changes_little(kernridge):
    training, test = molecules(40), molecules(8, seed=1)
    axes, forces = [], []
    for name in "fchl19", "fchl19:tolerance=0":
        axes.append(train(kernridge, training, "--sigma", 8, representation=name)["axes"]["H"])
        forces.append(np.vstack([each.get_forces() for each in predict(kernridge, test)]))
    errors = np.abs(forces - np.vstack([each.get_forces() for each in test])).mean(axis=(1, 2))
    assert axes[0] < axes[1] / 3
    assert errors[0] == pytest.approx(errors[1], rel=0.03)


@quick
def test_untuned_a_supercell_has_the_multiple_of_the_energy(kernridge):
    training = [each for each in crystals(80) if each.pbc.all()]
    report = kernridge.json("train", write("train.xyz", training), "-o", "model.h5")
    assert report["representation"].startswith("fchl19")
    (cell,) = crystals(1, seed=5)
    one, many = predict(kernridge, [cell, cell.repeat((3, 4, 2))])
    assert many.get_potential_energy() == pytest.approx(24 * one.get_potential_energy(), rel=1e-9)
    assert_same(many.get_stress(), one.get_stress())
    assert_same(one.get_forces(), cell.get_forces(), 0.02)


@quick
def test_isolated_atoms_fix_the_baseline(kernridge):
    boxed = plain.labelled(Atoms("O", cell=[15, 15, 15], pbc=True))
    report = train(kernridge, [*molecules(8), plain.labelled(Atoms("H")), boxed])
    assert report["baselines"] == ["elements"]
    write("water.xyz", molecules(1))
    baseline = kernridge.json("explain", "model.h5", "water.xyz")["baseline"]
    assert baseline == pytest.approx(-0.3 * 10, abs=1e-12)


@quick
@pytest.mark.parametrize(("label", "factor"), [("gap", 1), ("zpve", 2), ("softness", 1)])
def test_a_label_is_a_mean_or_a_sum_as_it_behaves(kernridge, label, factor):
    """Two far copies of a molecule have twice its extensive labels, and the same intensive ones."""
    training = molecules(16)
    for each in training:
        total = each.numbers.sum() + 0.1 * each.get_distance(0, 1)
        each.info[label] = total / len(each) if factor == 1 else total
    call = ("train", write("train.xyz", training), "-o", "model.h5", "--label", label, *FIXED)
    kernridge.run(*call, "--representation", "fchl19")
    far = training[3].copy()
    far.positions += 50
    one, two = (each.info[label] for each in predict(kernridge, [training[3], training[3] + far]))
    assert one == pytest.approx(training[3].info[label], rel=0.01)
    assert two == pytest.approx(factor * one, rel=1e-9)


def calculator(**options):
    from kernridge import Calculator

    return Calculator("model.h5", **options)


@pytest.mark.parametrize("kernel", ["gaussian", "matern32", "matern52"])
@pytest.mark.parametrize("squeeze", [1, 0.8])
def test_forces_and_stress_are_derivatives(kernridge, kernel, squeeze):
    """Squeezed, the core takes part."""
    train(kernridge, crystals(12), "--kernel", kernel, representation="fchl19:rcut=4:acut=4")
    for atoms in crystals(3, seed=1)[1:]:
        atoms.set_cell(squeeze * atoms.cell, scale_atoms=True)
        (written,) = predict(kernridge, [atoms])
        atoms.calc = calculator(max_extrapolation=np.inf)
        assert_same(atoms.get_potential_energies(), written.get_potential_energies())
        assert_same(atoms.get_stress(), written.get_stress())
        assert_same(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-5), 1e-6)
        assert_same(atoms.get_forces(), calculate_numerical_forces(atoms, 1e-5), 1e-5)


@quick
def test_the_core_keeps_atoms_apart_and_leaves_the_data_alone(kernridge):
    training = crystals(8)
    assert train(kernridge, training)["core"]
    pairs = [Atoms("SiSi", [[0, 0, 0], [0, 0, r]]) for r in (0.3, 0.6, 0.9)]
    write("pairs.xyz", [training[2], *pairs])
    reports = [kernridge.json("explain", "model.h5", "pairs.xyz", "--index", i) for i in range(4)]
    assert reports[0]["core"] == 0
    for report, r in zip(reports[1:], (0.3, 0.6, 0.9), strict=True):
        x = r * 2 * 14**0.23 / 0.4685
        terms = (0.18175, 3.1998), (0.50986, 0.94229), (0.28022, 0.4029), (0.02817, 0.20162)
        zbl = 14.399645 * 14**2 / r * sum(c * np.exp(-d * x) for c, d in terms)
        assert report["core"] == pytest.approx(zbl)
        parts = [report["baseline"], report["core"], report["others"]]
        parts += [each["contribution"] for each in report["contributions"]]
        assert sum(parts) == pytest.approx(report["prediction"])
        assert sum(each["energy"] for each in report["atoms"]) == pytest.approx(sum(parts))


@pytest.mark.parametrize("ranks", [None, 3])
def test_cross_validation_is_retraining(kernridge, ranks):
    training = crystals(4) + molecules(8)
    for each in training:
        del each.info["energy_unit"]  # so no core depends on which structure leaves
    call = ("cv", write("all.xyz", training), "--representation", EXACT, *FIXED, "-o", "cv.h5")
    assert "stress_mae" in kernridge.json(*call, ranks=ranks)
    starts = np.cumsum([0, *map(len, training)])
    for left in 1, 7:
        train(kernridge, training[:left] + training[left + 1 :])
        (atoms,) = predict(kernridge, [training[left]])
        assert_same(read_dataset("cv.h5", "prediction")[left], atoms.get_potential_energy())
        forces = read_dataset("cv.h5", "forces")[starts[left] : starts[left + 1]]
        assert_same(forces, atoms.get_forces())
        if left == 1:
            assert_same(read_dataset("cv.h5", "virial")[left], atoms.info["virial"].ravel())


@quick
def test_the_other_studies_serve_it(kernridge):
    training, test = crystals(12) + molecules(12), crystals(2, seed=1) + molecules(2, seed=1)
    train(kernridge, training[2:])
    wanted = [each.get_potential_energy() for each in predict(kernridge, test)]
    data = (write("all.xyz", training), "--representation", EXACT, *FIXED)
    write("test.xyz", test)
    kernridge.run("ablate", *data, "--test", "test.xyz", "--drop-samples", "0-1", "-o", "a.h5")
    assert_same(read_dataset("a.h5", "prediction"), wanted, 1e-3)  # the cores differ
    blind = kernridge.json("ablate", *data, "--test", "test.xyz", "--drop-features", "0-19")
    assert blind["dropped_features"] == 20
    assert blind["force_mae"] > blind["before"]["force_mae"]
    curve = kernridge.json("curve", *data, "--test", "test.xyz", "--report", "curve.html")
    assert curve["curve"][-1]["force_mae"] == pytest.approx(blind["before"]["force_mae"])
    strange = plain.labelled(bulk("Si", "sc", a=2.4))
    write("pool.xyz", [*test, strange])
    for method in "farthest", "variance":
        chosen = kernridge.json("select", "pool.xyz", "--model", "model.h5", "--method", method)
        assert chosen["selected"][0]["index"] == 4
    *usual, odd = predict(kernridge, [*test, strange], "--variance")
    for key in "std", "force_std", "extrapolation":
        assert odd.info[key] > max(each.info[key] for each in usual)
    kernridge.run("matrix", *data[:-2], "-o", "k.h5")
    described = [plain.Described(each, [1, 6, 8, 14]) for each in training[11:14]]
    block = [[a.kernel(b)[0, 0] for b in described] for a in described]
    assert_same(read_dataset("k.h5", "matrix")[11:14, 11:14], block)


@quick
def test_hessians_of_molecules(kernridge):
    train(kernridge, molecules(12))
    (water,) = molecules(1, seed=1)
    moved = [water.copy(), water.copy()]
    moved[0].positions[1, 2] += 1e-4
    moved[1].positions[1, 2] -= 1e-4
    plus, minus = (each.get_forces().ravel() for each in predict(kernridge, moved))
    hessian = predict(kernridge, [water], "--hessian")[0].info["hessian"].reshape(9, 9)
    assert_same(hessian[5], (minus - plus) / 2e-4, 1e-4)


def test_arrays_from_python_give_the_same_model():
    from kernridge import Model

    training, test = mixture()
    results = [each.calc.results for each in training]
    model = Model.train(
        *(training, {"energy": [each["energy"] for each in results]}),
        forces=[
            r.get("forces", np.full((len(a), 3), np.nan))
            for a, r in zip(training, results, strict=True)
        ],
        stress=[each.get("stress", np.full(6, np.nan)) for each in results],
        **{
            "representation": EXACT,
            "kernel": "gaussian",
            "sigma": plain.SIGMA,
            "lambda_": plain.LAMBDA,
        },
    )
    found = model.predict_surface(test)
    for index, (energy, forces, virial) in enumerate(expected("energy,forces,virial")):
        assert_same(found["energies"][index].sum(), energy)
        assert_same(found["forces"][index], forces)
        assert_same(found["virial"][index], virial)


@quick
@pytest.mark.parametrize(
    ("key", "factor", "words"),
    [
        ("forces", -1, "--force-scale -1"),
        ("stress", 160.2, "positive under tension"),
        ("stress", -1, "about -"),
    ],
)
def test_wrong_signs_and_units_are_noticed(kernridge, key, factor, words):
    training = [each for each in crystals(160) if each.pbc.all()]
    train(kernridge, training)
    for each in training:
        each.calc.results[key] *= factor
    assert words in kernridge.fails("train", write("bad.xyz", training), "-o", "bad.h5")


@quick
@pytest.mark.parametrize("place", [1, 3, 14])
def test_a_damaged_structure_in_a_model_is_refused(kernridge, place):
    train(kernridge, crystals(4))
    with h5py.File("model.h5", "r+") as file:
        file["structures/records"][place] += 4
    assert "damaged" in kernridge.fails("info", "model.h5")


def flat(atoms):
    atoms.cell[2] = atoms.cell[0]


def dense(atoms):
    atoms.set_cell(atoms.cell / 10, scale_atoms=True)


def doubled(atoms):
    atoms.positions[1] = atoms.positions[0] + atoms.cell[1]


@quick
@pytest.mark.parametrize(
    ("spoil", "words"), [(flat, "flat"), (dense, "neighbours"), (doubled, "coincident")]
)
def test_a_bad_cell_is_refused_with_its_line(kernridge, spoil, words):
    training = crystals(4)
    train(kernridge, training)
    spoil(training[1])
    write("bad.xyz", training)
    for call in ("train", "bad.xyz", "-o", "new.h5"), ("test", "model.h5", "bad.xyz"):
        message = kernridge.fails(*call)
        assert "bad.xyz, line 6" in message
        assert words in message


@quick
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--representation", "fchl19:radius=3"), "rcut"),
        (("--representation", "fchl19:nrs2=2.5"), "whole number from 1 to 64"),
        (("--representation", "fchl19+bob"), "cannot join"),
        (("--representation", "fchl19", "--kernel", "laplacian"), "gaussian"),
        (("--representation", "bob", "--cutoff", 4), "--cutoff"),
        (("--representation", "fchl19", "--fit", "energy,virial"), "periodic"),
        (("--representation", "fchl19", "--label", "energy", "--label", "gap"), "for each"),
    ],
)
def test_wrong_calls(kernridge, options, words):
    training = molecules(4)
    for each in training:
        each.info["gap"] = 1
    call = ("train", write("train.xyz", training), "-o", "model.h5", *options)
    assert words in kernridge.fails(*call, status=2)


def test_an_isolated_atom_does_not_widen_what_counts_as_seen(kernridge):
    training, (test,) = molecules(20, names=["H2O"]), molecules(1, seed=1, names=["H2O"])
    measures = []
    for more in [], [plain.labelled(Atoms("O"))]:
        train(kernridge, training + more)
        measures.append(predict(kernridge, [test])[0].info["extrapolation"])
    assert measures[1] == pytest.approx(measures[0], rel=0.01)
