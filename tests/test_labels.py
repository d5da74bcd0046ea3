"""Labels go with their method, and what is no measurement is not learned."""

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, molecule
from ase.constraints import FixAtoms, FixCartesian
from ase.stress import voigt_6_to_full_3x3_stress

import surfaces
from habits import (
    GIVEN,
    cells,
    errors,
    fitted,
    labelled,
    molecules,
    predicted,
    rename,
    rows,
    shaken,
    table,
    write,
)
from problems import assert_close

quick = pytest.mark.quick
SMOOTH = ("--kernel", "matern52", "--sigma", 0.5, "--lambda", 1e-6)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(("REF_energy", "REF_forces", "REF_stress"), marks=quick),
        ("energy_dft", "DFT_Force", "dft_stresses"),
        ("pbe.free_energy", "pbe.forces", "pbe.stress"),
        ("E_ccsd", "F_ccsd", "ccsd-stress"),
    ],
)
def test_forces_and_stress_follow_the_label_s_method(kernridge, names):
    frames, test = cells(8), cells(2, 1)
    expected = fitted(kernridge, frames, test, *GIVEN)
    for atoms in frames:
        for name, own in zip(("energy", "forces", "stress"), names, strict=True):
            store = atoms.arrays if name == "forces" else atoms.info
            store[own], store[name] = store[name], 1.3 * store[name]
    assert_close(fitted(kernridge, frames, test, "--label", names[0], *GIVEN), expected, 1e-6)


@quick
def test_the_stress_of_another_method_is_not_borrowed(kernridge):
    frames = rename(cells(8), energy="REF_energy", forces="REF_forces")
    call = ("train", "data.xyz", "-o", "model.h5", "--label", "REF_energy", *GIVEN)
    write("data.xyz", frames)
    assert kernridge.json(*call)["fit"] == "energy,forces,virial"
    for atoms in frames:
        atoms.info["energy"] = 1.3 * atoms.info["REF_energy"]
    write("data.xyz", frames)
    assert kernridge.json(*call)["fit"] == "energy,forces"


def test_spellings_of_one_method_are_one(kernridge):
    frames, test = cells(8), cells(2, 1)
    expected = fitted(kernridge, frames, test, *GIVEN)
    rename(frames[::2], forces="force", stress="Stress")
    assert_close(fitted(kernridge, frames, test, *GIVEN), expected, 1e-6)
    frames = rename(cells(8), energy="free_energy", stress="my_stress")
    for atoms in frames:
        atoms.info["energy"] = atoms.info["free_energy"] + 0.01
        atoms.info["my_stress"] = voigt_6_to_full_3x3_stress(atoms.info["my_stress"])
    assert_close(fitted(kernridge, frames, test, "--label", "free_energy", *GIVEN), expected, 1e-6)


def test_the_forces_show_that_a_label_is_an_energy(kernridge):
    call = ("train", "data.xyz", "-o", "model.h5", "--label", "U", *SMOOTH)
    frames = rename(molecules(), energy="U")
    write("data.xyz", frames)
    assert kernridge.json(*call)["fit"] == "energy,forces"
    for atoms in frames:
        atoms.info["U"] = atoms.get_angle(2, 1, 3)
    write("data.xyz", frames)
    assert kernridge.json(*call)["fit"] == "labels"


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2, 3, 4, 6])
@pytest.mark.parametrize("way", ["mask", "components", "zeros", "nan"])
def test_only_the_free_atoms_forces_are_fitted(kernridge, way, ranks):
    frames, test = surfaces.shaken("NH3", 9), surfaces.shaken("NH3", 2, seed=1)
    frozen = (0, 2) if way == "components" else 0
    for atoms in frames[::2]:
        atoms.arrays["forces"][frozen] = np.nan
    wanted = surfaces.expected(frames, test)
    for atoms in frames[::2]:
        atoms.arrays["forces"][frozen] = np.nan if way == "nan" else 0
        if way in ("mask", "components"):
            atoms.set_constraint(FixAtoms([0]) if way == "mask" else FixCartesian(0, (0, 0, 1)))
    kernridge.run("train", write("data.xyz", frames), "-o", "model.h5", *SMOOTH, ranks=ranks)
    for found, expected in zip(surfaces.predict(kernridge, test), wanted, strict=True):
        assert_close(found, expected, 1e-5)


@pytest.mark.parametrize(
    "base", [fcc111("Cu", (1, 2, 3), vacuum=6, orthogonal=True), molecule("CH4")]
)
def test_a_sum_over_atoms_learns_from_the_free_atoms(kernridge, base):
    base = Atoms(base.numbers, base.positions, cell=base.cell, pbc=base.pbc)
    frames, test = shaken(base, 16), shaken(base, 4, 1)
    options = ("--representation", "fchl19", *GIVEN)
    twin = errors(kernridge, frames, test, *options)
    for atoms in frames:
        atoms.arrays["forces"][1] = 0
    assert errors(kernridge, frames, test, *options)["force_mae"] < 3 * twin["force_mae"]
    assert kernridge.json("cv", "data.xyz", *options)["force_mae"] < 10 * twin["force_mae"]
    assert kernridge.json("test", "model.h5", "data.xyz")["force_mae"] < twin["force_mae"]


@quick
@pytest.mark.parametrize(
    ("keys", "spoiled"),
    [
        ({"config_energy_weight": 0}, {"energy": 7}),
        ({"config_forces_weight": 0}, {"forces": 0.0}),
        ({"config_stress_weight": 0}, {"stress": np.arange(6.0)}),
        ({"energy_sigma": 1e6}, {"energy": 7}),
        ({"weight": 0}, {"energy": 7, "forces": 0.0, "stress": np.arange(6.0)}),
        ({}, {"forces": 0.0}),
        ({}, {"forces": np.nan}),
        ({}, {"energy": np.nan}),
        ({}, {"energy": -9999}),
        ({}, {"energy": 1e7}),
        ({}, {"stress": np.zeros(6)}),
        ({}, {"stress": np.full(6, -1e6)}),
    ],
)
def test_a_void_label_is_as_a_missing_one(kernridge, keys, spoiled):
    frames, bare, test = cells(16), cells(16), cells(2, 1)
    for atoms, other in zip(frames[3::8], bare[3::8], strict=True):
        atoms.info |= keys
        for name, value in spoiled.items():
            del (other.arrays if name == "forces" else other.info)[name]
            if name == "forces":
                atoms.arrays[name][:] = value
            else:
                atoms.info[name] = value
    # The axes of fchl19 depend on all the structures, so the twin keeps those without labels.
    if len(spoiled) == 3:
        for other, atoms in zip(bare, cells(16), strict=True):
            other.info["w"] = float("energy" in other.info)
            other.info.setdefault("energy", atoms.info["energy"])
    expected = fitted(kernridge, bare, test, *GIVEN, *(("--weight", "w") * (len(spoiled) == 3)))
    assert_close(fitted(kernridge, frames, test, *GIVEN), expected, 1e-5)


def test_zero_energies_are_placeholders_but_the_zero_of_the_scale_is_not(kernridge):
    frames = surfaces.shaken("H2O", 30)
    for atoms in frames[3::8]:
        atoms.info["energy"] = 0
    call = ("train", write("data.xyz", frames), "-o", "model.h5", *SMOOTH)
    assert "the label of 4 samples (data.xyz, line 17" in kernridge.run(*call).stderr
    assert kernridge.json("test", "model.h5", "data.xyz")["max_error"] < 1e-3
    frames = surfaces.shaken("H2O", 30)
    lowest = min(frames, key=lambda atoms: atoms.info["energy"])
    for atoms in sorted(frames, key=lambda atoms: atoms is lowest):
        atoms.info["energy"] -= lowest.info["energy"]
    write("data.xyz", frames)
    assert "leaving out" not in kernridge.run(*call).stderr


def test_the_weights_of_other_programs_are_relative(kernridge):
    frames, test = molecules(9), molecules(2, 1)
    for index, atoms in enumerate(frames):
        atoms.info["w"] = 0.01 if index < 3 else 1
    expected = fitted(kernridge, frames, test, "--weight", "w", *SMOOTH)
    for atoms in frames:
        atoms.info |= {"config_weight": 50 * atoms.info["w"], "weight": sum(atoms.get_masses())}
    assert_close(fitted(kernridge, frames, test, *SMOOTH), expected, 1e-7)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_a_wild_label_is_left_out_and_named(kernridge, ranks):
    columns = rows(200)
    columns["target"][7] *= 1e6
    call = (
        "train",
        table("data.csv", columns),
        "-o",
        "model.h5",
        "--test",
        table("test.csv", rows(50, 1)),
    )
    assert "data.csv, line 9" in kernridge.run(*call, ranks=ranks).stdout
    assert kernridge.json(*call)["mae"] < 0.05
    assert kernridge.json(*call, "--as-given")["mae"] > 1
    assert kernridge.json("cv", "data.csv")["suspects"][0]["line"] == 9


@quick
@pytest.mark.parametrize("seed", range(4))
def test_a_long_tail_is_no_outlier(kernridge, seed):
    x = np.random.default_rng(seed).uniform(0, 1, 200)
    for y in 1 / x, np.exp(30 * x), x**-12, np.exp(-400 * x):
        call = ("train", table("data.csv", {"x": x, "y": y}), "-o", "model.h5", *SMOOTH)
        assert "leaving out" not in kernridge.run(*call).stderr


def test_digits_that_float32_never_had_are_not_learned(kernridge):
    frames, test = molecules(), write("test.xyz", molecules(20, 1))
    arrays = {"z": frames[0].numbers, "R": [a.positions for a in frames]}
    energies = np.array([a.info["energy"] for a in frames]) - 1e6
    found = []
    for kind in np.float64, np.float32:
        np.savez(
            "data.npz", E=energies.astype(kind), F=[a.arrays["forces"] for a in frames], **arrays
        )
        done = kernridge.run("train", "data.npz", "-o", "model.h5")
        assert ("steps of 0.062" in done.stderr) == (kind is np.float32)
        found.append(kernridge.json("test", "model.h5", test)["force_mae"])
    assert found[1] < 2 * found[0]


def crystals(count, seed, repeats, key, is_sum):
    random, frames = np.random.default_rng(seed), []
    for index, scale in enumerate(random.uniform(0.96, 1.04, count)):
        atoms = bulk("Si", a=5.43 * scale).repeat(repeats[index % len(repeats)])
        atoms.positions += random.normal(0, 0.02, atoms.positions.shape)
        atoms.info[key] = (1.1 + 4 * (scale - 1)) * (len(atoms) / 16 if is_sum else 1)
        frames.append(atoms)
    return frames


@pytest.mark.parametrize(
    ("key", "is_sum"), [("energy", False), ("homo", True), ("y", True), ("y", False)]
)
def test_the_values_tell_a_sum_from_a_mean(kernridge, key, is_sum):
    frames = crystals(24, 0, [(1, 1, 1), (2, 1, 1), (3, 1, 1)], key, is_sum)
    test = crystals(4, 1, [(2, 2, 2)], key, is_sum)
    assert errors(kernridge, frames, test, "--label", key)["mae"] < 0.01


@quick
@pytest.mark.parametrize(
    ("header", "order", "label"),
    [
        ("x,y,z,energy", "abct", "energy"),
        ("x,y,z,f", "abct", "f"),
        ("x,y,u,v", "atbc", "y"),
        ("label,b,c,target", "abct", "target"),
    ],
)
def test_the_values_tell_the_label(kernridge, header, order, label):
    columns = rows(400)
    columns["t"] = sum(columns[name] ** 2 for name in "abc")
    named = {name: columns[key] for name, key in zip(header.split(","), order, strict=True)}
    assert kernridge.json("info", table("data.csv", named))["labels"] == [label]


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_a_running_index_is_no_feature_but_time_is(kernridge, ranks):
    def features(**more):
        return kernridge.json("info", table("data.csv", more | columns), ranks=ranks)["features"]

    columns, index = rows(200), np.arange(200)
    assert features(id=index) == features(k=index + 1) == features(mol_id=index * 7 % 211) == 3
    assert features(sample_weight=index % 3) == 3
    assert features(k=index * 7 % 211) == features(k=index % 24) == 4
    columns["target"] += 3 * np.sin(index / 20)
    assert features(k=index) == 4


def test_a_running_index_in_a_matrix_counts_for_nothing(kernridge):
    for name, first, seed in ("train", 0, 0), ("test", 200, 1):
        *x, y = rows(200, seed).values()
        np.savez(f"{name}.npz", X=np.column_stack([first + np.arange(200), *x]), y=y)
    assert (
        kernridge.json("train", "train.npz", "-o", "model.h5", "--test", "test.npz")["mae"] < 0.05
    )


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
@pytest.mark.parametrize(
    ("key", "values"), [("charge", (0, 1)), ("Multiplicity", (1, 3)), ("head", ("a", "b"))]
)
def test_states_are_not_averaged(kernridge, key, values, ranks):
    frames = molecules(12)
    for index, atoms in enumerate(frames):
        atoms.info[key] = values[index % 2]
    call = ("train", write("data.xyz", frames), "-o", "model.h5", *SMOOTH)
    rule = f"{key}={values[1]}"
    assert f"--only {rule}" in kernridge.fails(*call, ranks=ranks)
    assert kernridge.json(*call, "--only", rule, ranks=ranks)["samples"] == 6
    assert f"line 2: this has {key}={values[0]}" in kernridge.fails("test", "model.h5", "data.xyz")
    assert kernridge.json("test", "model.h5", "data.xyz", "--only", rule)["samples"] == 6
    assert kernridge.json(*call, "--ignore", key)["samples"] == 12


def test_ions_of_different_formulas_share_a_model(kernridge):
    frames = shaken(molecule("H2O"), 6) + shaken(molecule("OH"), 6)
    for atoms in frames[6:]:
        atoms.info["charge"] = -1
    assert errors(kernridge, frames, frames, *GIVEN)["mae"] < 0.01


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2])
def test_the_keys_of_the_input_survive(kernridge, ranks):
    frames = molecules(5)
    kernridge.run("train", write("data.xyz", frames), "-o", "model.h5", *SMOOTH)
    info = {"charge": 1, "name": 'a "b" c=d', "field": np.array([1.5, 2, 3]), "done": True}
    for atoms in frames:
        atoms.info |= info | {"nested": {"a": [1, 2]}}
        atoms.set_tags([1, 2, 3, 4])
        atoms.set_array("site", np.array(["top", "mid", "x", "y"]))
        atoms.set_constraint(FixAtoms([1]))
    call = ("predict", "model.h5", write("a.xyz", frames[:2]), write("b.xyz", frames[2:]), "-o")
    kernridge.run(*call, "out.xyz", ranks=ranks)
    kernridge.run("predict", "model.h5", "out.xyz", "-o", "again.xyz")
    for name in "out.xyz", "again.xyz":
        for found, given in zip(ase.io.read(name, ":"), frames, strict=True):
            assert all(np.all(found.info[key] == given.info[key]) for key in [*info, "nested"])
            assert list(found.arrays["site"]) == ["top", "mid", "x", "y"]
            assert (list(found.get_tags()), list(found.constraints[0].index)) == ([1, 2, 3, 4], [1])
            assert found.info["input_energy"] == given.info["energy"]
            assert_close(found.arrays["input_forces"], given.arrays["forces"], 1e-7)
    kernridge.run(*call, "out.csv", ranks=ranks)
    assert list(np.genfromtxt("out.csv", delimiter=",", names=True)["charge"]) == [1] * 5


def test_a_free_atom_does_not_mislead_the_tuning(kernridge):
    frames, test = cells(30), cells(15, 1)
    twin = errors(kernridge, frames, test, "--fit", "energy")
    found = errors(kernridge, [*frames, labelled(Atoms("Cu"))], test, "--fit", "energy")
    assert found["mae"] < 3 * twin["mae"]
    assert predicted(kernridge, [Atoms("Cu")])[0] == pytest.approx(3.51, abs=0.01)
