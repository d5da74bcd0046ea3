"""Samples from several files, groups and label files; and what settles forces and units."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from samples import (
    ATOMS,
    BOHR,
    NUMBERS,
    POSITIONS,
    TABLE,
    assert_table,
    read_back,
    save,
    water,
    write,
)

pytestmark = pytest.mark.quick
FIXED = "--sigma", 1, "--lambda", 1e-8
FORCES = np.arange(9.0).reshape(3, 3) + 1
WITH_COLUMNS = ATOMS.replace("\n", " 1 2 3\n")
HARTREE = 27.211386245988


@pytest.mark.parametrize("ranks", [None, 2, 3, 4, 6])
def test_a_folder_is_read_in_the_order_of_its_numbers(kernridge, ranks):
    Path("runs").mkdir()
    write("runs/notes.txt", "not data")
    write("runs/.hidden.xyz", "not data")
    write("runs/10.xyz", water("step=5 Energy=5") + water("step=6 Energy=6"))
    write("runs/9.xyz.gz", "".join(water(f"energy={i} step={i}") for i in range(4)))
    save("runs/9a.npz", z=NUMBERS, R=[POSITIONS], E=[4], step=[4])
    found = read_back(kernridge, "runs", write("last.xyz", water("step=7 energy=7")), ranks=ranks)
    np.testing.assert_array_equal([found["labels"], found["step"]], [range(8)] * 2)
    np.testing.assert_array_equal(found["positions"], [POSITIONS] * 8)


def test_tables_are_joined_by_name_up_to_the_limit(kernridge):
    write("a.csv", "a,b,y\n1.5,-2.25,0.5\n")
    write("b.csv", "Y;B;a\n-1;4,125;3\n2,5;6;0,25\n7;7;7\n")
    assert_table(read_back(kernridge, "a.csv", "b.csv", "--limit", 3), TABLE)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (water("energy=1") + water("energy=nan"), "b.txt, line 7"),
        (water("energy=1 energy_unit=Ha"), "unit is hartree, and that of a.xyz is unknown"),
        ("a,y\n1,2\n", "join only files of one kind"),
    ],
)
def test_a_fault_names_its_own_file(kernridge, second, words):
    files = write("a.xyz", water("energy=1")), write("b.txt", second)
    assert words in kernridge.fails("train", *files, "-o", "m.h5", *FIXED)


def test_a_test_table_is_matched_by_name(kernridge):
    kernridge.run("train", write("a.csv", "a,b,y\n1,5,3\n2,7,4\n"), "-o", "m.h5", *FIXED)
    assert kernridge.json("test", "m.h5", write("b.csv", "y,c,B,a\n4,9,7,2\n"))["mae"] < 1e-6
    assert "'b'" in kernridge.fails("test", "m.h5", write("c.csv", "a,c,y\n2,7,4\n"))


@pytest.mark.parametrize(
    ("dtype", "order", "ranks"), [("<f8", "C", None), (">f4", "F", 2), ("<f2", "F", None)]
)
def test_npy_features_with_npy_labels(kernridge, dtype, order, ranks):
    np.save("x.npy", np.array(TABLE[:, :2], dtype, order=order))
    np.save("y.npy", TABLE[:, 2].astype(dtype))
    assert_table(read_back(kernridge, "x.npy", "--label-file", "y.npy", ranks=ranks), TABLE)


def test_a_pickled_npy_is_not_loaded(kernridge):
    np.save("x.npy", np.array([{}, {}]))
    assert "pickled" in kernridge.fails("info", "x.npy")


@pytest.mark.parametrize("labels", ["-1\n-2\n-3\n", "name,energy\r\na,-1\r\nb,-2\r\nc,-3\r\n"])
def test_labels_in_a_text_file(kernridge, labels):
    call = write("xyz.dat", water("") * 3), "--label-file", write("y.dat", labels)
    np.testing.assert_array_equal(read_back(kernridge, *call, ranks=2)["labels"], [-1, -2, -3])
    np.testing.assert_array_equal(read_back(kernridge, *call, "--limit", 2)["labels"], [-1, -2])
    write("xyz.dat", water("") * 2)
    assert "has 3 rows, and xyz.dat has 2 samples" in kernridge.fails("info", *call)


def test_a_test_set_has_its_own_labels(kernridge):
    np.save("x.npy", TABLE)
    labels = "--label-file", write("y", "1\n2\n3\n"), "--test-label-file", write("z", "2\n3\n4\n")
    report = kernridge.json("train", "x.npy", "--test", "x.npy", *labels, "-o", "m.h5", *FIXED)
    assert report["mae"] == pytest.approx(1, rel=1e-6)
    assert "input" in kernridge.fails("train", "x.npy", *labels[:2], "-o", "y", status=2)


def save_groups(name):
    """As SPICE lays them out."""
    with h5py.File(name, "w") as file:
        for group, atoms, energies in ("OH", 2, [1, np.nan, 3]), ("OHH", 3, [4, 5]):
            arrays = {
                "conformations": ([POSITIONS[:atoms] / BOHR] * len(energies), "bohr"),
                "dft_energy": (energies, "hartree"),
                "dft_gradient": ([FORCES[:atoms]] * len(energies), "hartree/bohr"),
                "formation_energy": (np.negative(energies), "hartree"),
            }
            file[f"{group}/atomic_numbers"] = NUMBERS[:atoms]
            for key, (values, unit) in arrays.items():
                file.create_dataset(f"{group}/{key}", data=values).attrs["units"] = unit
    return name


@pytest.mark.parametrize("ranks", [None, 4])
def test_groups_of_hdf5_are_joined(kernridge, ranks):
    call = save_groups("a.h5"), "--label", "dft_energy", "--skip-missing"
    found = read_back(kernridge, *call, "--representation", "coulomb", ranks=ranks)
    np.testing.assert_array_equal(found["dft_energy"], [1, 3, 4, 5])
    np.testing.assert_allclose(found["positions"][1], POSITIONS[:2])
    report = kernridge.json("info", *call)
    assert (report["energy_unit"], report["length_unit"]) == ("hartree", "bohr")
    assert report["first_force"] == [-1, -2, -3]


def test_choices_among_groups_and_energies(kernridge):
    call = "train", save_groups("a.h5"), "-o", "m.h5", *FIXED
    assert "dft_energy, formation_energy" in kernridge.fails(*call)
    assert "a.h5:OH, sample 2" in kernridge.fails(*call, "--label", "formation_energy")
    assert kernridge.json("info", "a.h5:OHH")["samples"] == 2
    assert "no group or array of numbers 'O'" in kernridge.fails("info", "a.h5:O")


def test_a_training_set_is_not_joined_with_its_test_set(kernridge):
    arrays = {"z": NUMBERS, "R": [POSITIONS], "E": [1]}
    save("a.h5", **{f"{part}/{key}": arrays[key] for part in ("train", "test") for key in arrays})
    assert "FILE:GROUP" in kernridge.fails("info", "a.h5")


def test_the_matrices_of_ann_benchmarks(kernridge):
    save("a.h5", train=TABLE, test=TABLE[:2], neighbors=np.ones((2, 3)), distances=TABLE[:2])
    np.testing.assert_array_equal(read_back(kernridge, "a.h5")["features"], TABLE)
    np.testing.assert_array_equal(read_back(kernridge, "a.h5:test")["features"], TABLE[:2])


@pytest.mark.parametrize(
    ("options", "factor"),
    [
        ("--forces columns", 1),
        ("--gradients columns --energy-unit Ha --force-unit hartree/bohr", -1 / BOHR),
        ("--forces columns --energy-unit eV --force-unit Ha/angstrom", HARTREE),
    ],
)
def test_unlabelled_columns_as_forces(kernridge, options, factor):
    report = kernridge.json("info", write("a.xyz", water("-1.5", WITH_COLUMNS)), *options.split())
    np.testing.assert_allclose(report["first_force"], factor * FORCES[0], rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "words", "status"),
    [
        ("--forces F", "the arrays are: columns", 1),
        ("--forces columns --gradients columns", "not both", 2),
        ("--forces columns --force-unit eV/bohr", "--energy-unit", 1),
        ("--forces columns --force-unit newton", "eV/angstrom", 2),
    ],
)
def test_forces_that_cannot_be_settled(kernridge, options, words, status):
    name = write("a.xyz", water("-1.5", WITH_COLUMNS))
    assert words in kernridge.fails("info", name, *options.split(), status=status)


def test_lengths_that_look_like_bohr(kernridge):
    name = save("a.npz", z=NUMBERS, R=[POSITIONS / BOHR], E=[1])
    assert "--length-unit bohr" in kernridge.run("info", name).stderr
    assert not kernridge.run("info", name, "--length-unit", "angstrom").stderr
    assert not kernridge.run("info", write("a.xyz", water("1"))).stderr


def test_the_original_files_of_qm9(kernridge):
    comment = "gdb 3\t" + "\t".join(map(str, range(1, 16)))
    frame = water(comment, ATOMS.replace("\n", "\t-1.5*^-2\n")) + "1671.4\t3803.6\t3907.7\nO\tO\n"
    name = write("a.xyz", (frame + "InChI=1S/H2O/h1H2\tInChI=1S/H2O/h1H2\n") * 2)
    found = read_back(kernridge, name)
    np.testing.assert_array_equal([found["labels"], found["gap"]], [[11, 11], [8, 8]])
    assert kernridge.json("info", name, "--label", "U0")["energy_unit"] == "hartree"


@pytest.mark.parametrize(
    ("labels", "options", "name"),
    [("gap\n1\n2\n", (), "gap"), ("1\n2\n", ("--label", "dip"), "dip"), ("1\n2\n", (), "energy")],
)
def test_a_label_file_gives_the_label(kernridge, labels, options, name):
    call = write("a.xyz", water("energy=7 dip=8") * 2), "--label-file", write("y.csv", labels)
    report = kernridge.json("info", *call, *options)
    assert (report["labels"], report["first_label"]) == ([name], 1)


def test_other_labels_are_not_features(kernridge):
    save("y.npz", homo=[1, np.nan, 3], lumo=[4, 5, 6])
    call = write("x.csv", "a,b\n1,2\n3,4\n5,6\n"), "--skip-missing", "--label-file"
    for how in ("y.npz", "--label", "homo"), ("y.npz:homo",):
        found = read_back(kernridge, *call, *how)
        assert (found["features"].tolist(), found["homo"].tolist()) == ([[1, 2], [5, 6]], [1, 3])


def test_forces_stay_with_their_energy(kernridge):
    arrays = {"z": NUMBERS, "R": [POSITIONS, 1.1 * POSITIONS], "energy": [1, 2], "b_energy": [3, 4]}
    save("a.npz", **arrays, forces=[FORCES] * 2, a_energy=[5, 6], a_forces=[-FORCES] * 2)
    kernridge.run("represent", "a.npz", "--label", "a_energy", "-o", "a.h5")
    for name in "a.npz", "a.h5":
        assert kernridge.json("info", name, "--label", "a_energy")["first_force"][0] == -1
        assert kernridge.json("info", name)["first_force"][0] == 1
        for label, rows in ("a_energy", 8), ("b_energy", 2):
            call = "plan", name, "--label", label, "--representation", "inverse-distance", *FIXED
            assert kernridge.json(*call, "--force-scale", 1)["rows"] == rows


def test_gradients_are_negated_once(kernridge):
    call = "--label", "dft_energy", "--skip-missing"
    kernridge.run("represent", save_groups("a.h5"), *call, "-o", "features.h5")
    assert kernridge.json("info", "features.h5", *call)["first_force"] == [-1, -2, -3]


def test_files_that_name_their_forces_differently(kernridge):
    files = [
        write(f"{name}.xyz", water(f"Properties=species:S:1:pos:R:3:{name}:R:3 E=1", WITH_COLUMNS))
        for name in ("forces", "Force", "ref_forces")
    ]
    assert kernridge.json("info", *files[:2])["samples_with_forces"] == 2
    assert "ref_forces.xyz, line 2: this has 'ref_forces'" in kernridge.fails("info", *files)


def test_units_of_forces_that_disagree(kernridge):
    with h5py.File(save_groups("a.h5"), "r+") as file:
        file["OHH/dft_gradient"].attrs["units"] = "eV/angstrom"
    assert "eV/angstrom here, and hartree/bohr before" in kernridge.fails("info", "a.h5")
    call = "info", "a.h5:OH", "--gradients", "dft_gradient", "--force-unit", "eV/angstrom"
    assert "but --force-unit says" in kernridge.fails(*call)


def test_a_group_has_the_units_around_it(kernridge):
    save("a.h5", **{"a/z": NUMBERS, "a/R": [POSITIONS], "a/E": [1], "r_unit": "bohr"})
    with h5py.File("a.h5", "r+") as file:
        file["a"].attrs["energy_unit"] = "eV"
    report = kernridge.json("info", "a.h5:a")
    assert (report["energy_unit"], report["length_unit"]) == ("eV", "bohr")


def test_a_stress_in_gigapascal(kernridge):
    stress = np.arange(1.0, 7)[None]
    arrays = {"z": NUMBERS, "R": [POSITIONS], "cell": 3 * np.eye(3), "E": [1], "e_unit": "eV"}
    save("a.npz", **arrays, stress=stress / 160.2176634)
    with h5py.File(save("a.h5", **arrays, stress=stress), "r+") as file:
        file["stress"].attrs["units"] = "GPa"
    kernridge.run("train", "a.npz", "--cutoff", 3, "-o", "m.h5", *FIXED)
    errors = [kernridge.json("test", "m.h5", name)["stress_mae"] for name in ("a.npz", "a.h5")]
    assert errors[0] == pytest.approx(errors[1], abs=1e-12)


def test_a_folder_holds_neither_outputs_nor_the_test_set(kernridge):
    Path("data").mkdir()
    Path("data/a.xyz").symlink_to(Path(write("raw.xyz", water("energy=1"))).resolve())
    write("data/test.xyz", water("energy=2"))
    call = "train", "data", *FIXED, "-o"
    for output in ("data/m.h5",), ("raw.xyz",), ("m.h5", "--checkpoint", "data"):
        assert "part of" in kernridge.fails(*call, *output, status=2)
    assert "also part of the training" in kernridge.fails(*call, "m.h5", "--test", "data/test.xyz")


WATER = {"z": NUMBERS, "R": [POSITIONS], "E": [1.0]}


def grouped(*groups):
    return {f"{group}/{name}": values for group in groups for name, values in WATER.items()}


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        (WATER | {"cell": np.eye(3), "pbc": False}, "three Booleans"),
        (WATER | {"pbc": [True] * 3}, "no array `cell`"),
        (WATER | {"F": [FORCES.ravel()]}, "that of the positions"),
        (grouped("a", "b") | {"cell": np.eye(3)}, "outside the group"),
        (grouped("train_set", "test_set"), "FILE:GROUP"),
    ],
)
def test_arrays_that_would_be_misread_are_refused(kernridge, arrays, words):
    np.savez("a.npz", **arrays)
    assert words in kernridge.fails("info", "a.npz")


def test_arrays_are_found_in_any_order_and_by_their_own_names(kernridge):
    np.savez("a.npz", **grouped("ala-val", "b"), **{"ala-val/F": [FORCES], "b/F": [FORCES]})
    assert kernridge.json("train", "a.npz", "-o", "m.h5", *FIXED)["fit"] == "energy,forces"
    np.savez("b.npz", **WATER, F=[FORCES], r_unit=["bohr"])
    assert kernridge.json("info", "b.npz", "--gradients", "F")["length_unit"] == "bohr"
    np.savez("c.npz", X=np.eye(3), y=[1, 2, 3], train=[0, 1], test=[2], **{"X/old": np.eye(2)})
    assert [kernridge.json("info", name)["samples"] for name in ("c.npz", "c.npz:X")] == [3, 3]


def test_nan_beside_forces_is_a_missing_energy(kernridge):
    np.savez("a.npz", z=NUMBERS, R=[POSITIONS] * 2, E=[1, np.nan], F=[FORCES] * 2)
    assert kernridge.json("train", "a.npz", "-o", "m.h5", *FIXED)["rows"] == 2 * 3 + 1


def test_stored_features_must_have_the_models_columns(kernridge):
    kernridge.run("train", write("a.csv", "a,b,y\n1,5,3\n2,7,4\n"), "-o", "m.h5", *FIXED)
    kernridge.run("represent", write("b.csv", "b,a,y\n5,1,3\n7,2,4\n"), "-o", "b.h5")
    assert "in another order" in kernridge.fails("test", "m.h5", "b.h5")


def test_the_unit_of_forces_applies_once(kernridge):
    np.savez("a.npz", **WATER, F=[FORCES], e_unit="eV")
    unit = "--force-unit", "hartree/bohr"
    kernridge.run("represent", "a.npz", "-o", "a.h5", *unit)
    assert "eV/angstrom" in kernridge.fails("info", "a.h5", *unit)


def test_a_test_file_without_an_energy_unit_takes_the_options(kernridge):
    for name in "a.h5", "b.h5":
        with h5py.File(name, "w") as file:
            file.update(WATER | {"F": [FORCES]})
            file["F"].attrs["units"] = "hartree/angstrom"
    call = "train", "a.h5", "-o", "m.h5", *FIXED, "--energy-unit", "eV"
    errors = (kernridge.json(*call, "--test", name)["force_mae"] for name in ("a.h5", "b.h5"))
    assert 1 < next(errors) == next(errors)


def test_joined_features_files_keep_forces_of_any_plain_name(kernridge):
    frame = water("Properties=species:S:1:pos:R:3:force:R:3 dft_energy=1", WITH_COLUMNS)
    kernridge.run("represent", write("a.xyz", frame), "-o", "a.h5")
    assert kernridge.json("train", "a.h5", "a.h5", "-o", "m.h5", *FIXED)["fit"] == "energy,forces"


@pytest.mark.parametrize("separator", "| ")
def test_two_columns_with_decimal_commas(kernridge, separator):
    found = read_back(kernridge, write("a.csv", "1,5|2,5\n3,5|4,5\n".replace("|", separator)))
    np.testing.assert_array_equal(found["labels"], [2.5, 4.5])


def test_two_outputs_cannot_share_a_name_and_a_typo_does_not_block_the_checkpoint(kernridge):
    call = "train", write("a.csv", "a,y\n1,3\n2,4\n"), "-o", "m.h5", *FIXED
    assert "overwrite" in kernridge.fails(*call, "--report", "./m.h5", status=2)
    kernridge.fails(*call, "--checkpoint", "saved", "--kernel", "gausian", status=2)
    assert not kernridge.json(*call, "--checkpoint", "saved", "--kernel", "gaussian")["resumed"]


def test_numbered_names_between_tabs_and_a_row_of_totals(kernridge):
    text = "name\ta\tb\ty\n" + "".join(
        f"run {i}\t{a}\t{b}\t{y}\n" for i, (a, b, y) in enumerate(TABLE)
    )
    assert_table(read_back(kernridge, write("a.tsv", text)), TABLE)
    assert "line 5: the last row" in kernridge.fails(
        "info", write("b.tsv", text + "Total\t5\t8\t2\n")
    )
