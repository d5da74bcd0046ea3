"""Each format gives back the numbers that were written, or a message with the place and cause."""

import gzip
import io
import zipfile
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
alone_and_spread = pytest.mark.parametrize("ranks", [None, 3])


def spell(random, value):
    """The value in one of the ways that programs print numbers, and what that text means."""
    text = random.choice(["{!r}", "{:.17g}", "{:.6f}", "{:+.3e}", "{:.25E}", "{:.0f}."])
    text = text.format(float(value))
    return text.replace("E", "D") if random.random() < 0.3 else text, float(text)


@pytest.mark.parametrize(("seed", "rows", "ranks"), [(0, 300, None), (1, 2, 3), (2, 14000, 3)])
def test_random_tables_come_back_exactly(kernridge, seed, rows, ranks):
    random = np.random.default_rng(seed)
    values = random.normal(size=(min(rows, 300), 30)) * 10.0 ** random.integers(-30, 30, 30)
    cells = [[spell(random, value) for value in row] for row in values]
    order = random.integers(len(cells), size=rows)  # enough rows for several chunks to a rank
    lines = [",".join(text for text, _ in row) for row in cells]
    name = write("table.csv.gz", "\n".join(lines[i] for i in order))
    expected = np.array([[value for _, value in row] for row in cells])[order]
    assert_table(read_back(kernridge, name, ranks=ranks), expected)


@pytest.mark.parametrize(("seed", "ranks"), [(0, None), (1, None), (2, 3)])
def test_random_frames_come_back_exactly(kernridge, seed, ranks):
    random = np.random.default_rng(seed)
    text, numbers, positions, energies = "", [], [], []
    for _ in range(40):
        count = random.integers(1, 7)
        numbers.append(random.choice([1, 6, 17], count))
        positions.append(random.normal(size=(count, 3)) + 9 * np.arange(count)[:, None])
        symbols = [{1: "H", 6: "6", 17: "CL"}[number] for number in numbers[-1]]
        parts = {
            "species:S:1": symbols,
            "pos:R:3": [" ".join(map(repr, row)) for row in positions[-1].tolist()],
            "forces:R:3": ["1 2 3"] * count,
            "fixed:L:1": ["T"] * count,
        }
        order = random.permutation(list(parts))
        energy, value = spell(random, 100 * random.normal())
        energies.append(value)
        pairs = [f"Properties={':'.join(order)}", f"energy = {energy}", 'a="b=\\" c"', "d=[1, 2]"]
        text += f"{count}\n{' '.join(random.permutation(pairs))}\n"
        text += "".join("\t".join(parts[key][i] for key in order) + "\n" for i in range(count))
    name = write("frames.gz", text.replace("\n", ["\n", "\r\n", "\r"][seed]) + "\n\n")
    found = read_back(kernridge, name, "--representation", "coulomb", ranks=ranks)
    np.testing.assert_array_equal(found["labels"], energies)
    np.testing.assert_array_equal(np.concatenate(found["numbers"]), np.concatenate(numbers))
    np.testing.assert_array_equal(np.vstack(found["positions"]), np.vstack(positions))


@pytest.mark.parametrize(
    "comment",
    [
        "-76.25",
        "Energy=-7.625D+001",
        " i = 0, time = 0.000, E = -76.25",
        "energy: -76.25 gnorm: 0.012 xtb: 6.6.0 (unknown)",
        "Coordinates from job water E -76.25",
        'REF_energy="-76.25" smiles=[OH2].[Na+] empty= step=3',
        'Lattice="9 0 0 0 9 0 0 0 9" pbc=[F, F, F] "energy"=-7.625*^1',
    ],
)
def test_the_energy_in_a_comment(kernridge, comment):
    assert read_back(kernridge, write("a.xyz", water(comment)))["labels"] == [-76.25]


def test_what_info_understands(kernridge):
    cell = 'Lattice="9 0 0 0 9 0 0 0 9" stress="1 2 3 4 5 6" config_type=bulk energy_unit=Ha E0=1'
    report = kernridge.json("info", write("a.xyz", water(cell) + water("energy=2")))
    assert report["elements"] == ["H", "O"]
    assert (report["periodic_samples"], report["energy_unit"]) == (1, "hartree")
    assert (report["columns"], report["text_columns"]) == (["E0", "energy"], ["config_type"])
    assert report["arrays"] == ["stress"]


def test_unlabelled_columns_are_not_forces(kernridge):
    name = write("a.xyz", water("-1.5", ATOMS.replace("\n", " 1 2 3\n")))
    assert kernridge.json("info", name)["samples_with_forces"] == 0
    assert "unlabelled" in kernridge.run("info", name).stderr


def test_lengths_are_converted_once(kernridge):
    name = write("a.xyz", water("energy=1 length_unit=bohr"))
    kernridge.run("represent", name, "-o", "features.h5")
    found = read_back(kernridge, "features.h5")
    np.testing.assert_allclose(found["positions"][0], POSITIONS * BOHR, rtol=1e-15)
    assert "bohr" in kernridge.fails("info", name, "--length-unit", "nm")


def test_the_limit_stops_the_reading(kernridge):
    name = write("a.xyz", water("1") * 2 + "rubbish\n")
    assert kernridge.json("info", name, "--limit", 2)["samples"] == 2


ROWS = "1.5,-2.25,0.5\n3,4.125,-1\n.25,6,2.5\n"


def prefixed(*cells):
    return "".join(f"{c},{row}\n" for c, row in zip(cells, ROWS.split(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeffa,b,y\r\n" + ROWS.replace("\n", "\r\n\r\n"),
        "a;b;y\n" + ROWS.replace(",", ";").replace(".", ","),
        "first a\tb\tlast\n" + ROWS.replace(",", "\t"),
        "# made by hand\n# a b y\n" + ROWS.replace(",", "   "),
        '"a, b","c ""d""",Y\n"1.5", -2.25 ,0.5\n3,4.125,-1\n.25,6,2.5',
        "Results of 2024,,\n,,\na,b,y\n" + ROWS + ",,\n",
        "a,b,y,\n" + ROWS.replace("\n", ",\n"),
        "400,410,y\n" + ROWS,
        "0,1,2\n" + ROWS,
        ",a,b,y\n" + prefixed(0, 1, 2),
        "name,a,b,y\n" + prefixed("water", '"two\nlines"', "1 2 3 4 5"),
        prefixed("water", "ice", "steam"),
    ],
)
def test_dialects_of_csv(kernridge, text):
    assert_table(read_back(kernridge, write("a.csv", text)), TABLE)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4", "<f2", "<i8", ">i2", "i1", "g"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_types_and_orders_of_npz(kernridge, dtype, order):
    table = np.random.default_rng(0).integers(-100, 100, (5, 7)).astype(dtype)
    features = np.array(table[:, :-1].reshape(5, 2, 3), order=order)
    np.savez_compressed("a.npz", X=features, y=table[:, -1], skipped=np.array([{}], dtype=object))
    assert_table(read_back(kernridge, "a.npz"), table)


def test_ranks_take_their_rows_of_an_npz(kernridge):
    table = np.random.default_rng(0).normal(size=(10000, 4))
    np.savez("a.npz", np.asfortranarray(table[:, :-1]), table[:, -1])
    assert_table(read_back(kernridge, "a.npz", ranks=3), table)


@pytest.mark.parametrize(("rows", "ranks"), [(50, None), (50, 3), (2, 3)])
def test_compressed_datasets_in_a_group(kernridge, rows, ranks):
    table = np.random.default_rng(0).integers(0, 99, (rows, 5))
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("set/X", data=table[:, :-1], dtype="f4", compression="gzip")
        file["set/y"] = table[:, -1]
        file["set/names"] = ["text"] * rows
    assert_table(read_back(kernridge, "a.h5", "--label", "set/y", ranks=ranks), table)


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
@pytest.mark.parametrize("counts", [{}, {"N": [3, 2]}])
def test_padded_structures(kernridge, name, counts):
    positions = np.array([POSITIONS, POSITIONS])
    units = {"e_unit": "kcal/mol", "r_unit": "Bohr"}
    save(name, Z=[NUMBERS, [8, 1, 0]], R=positions, F=positions, E=[[1], [2]], **units, **counts)
    report = kernridge.json("info", name)
    assert (report["atoms"], report["samples_with_forces"]) == (5, 2)
    assert (report["labels"], report["energy_unit"]) == (["energy"], "kcal/mol")
    found = read_back(kernridge, name, "--representation", "coulomb", "--label", "E")
    np.testing.assert_allclose(found["positions"][1], POSITIONS[:2] * BOHR, rtol=1e-15)


def test_a_model_of_an_npz_is_scored_on_xyz(kernridge):
    save("a.npz", z=NUMBERS, coords=[POSITIONS, 1.1 * POSITIONS], energies=[1.0, 2.0])
    kernridge.run("train", "a.npz", "-o", "m.h5", "--sigma", 0.1, "--lambda", 1e-12)
    assert kernridge.json("test", "m.h5", write("a.xyz", water("energy=1")))["mae"] < 1e-6


def lying_npz():
    array = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        array, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 5)}
    )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("X.npy", array.getvalue())
    return archive.getvalue()


GOOD = water("energy=1")
BAD_FILES = [
    ("a.xyz", "", ["empty"]),
    ("a.xyz", GOOD + GOOD[:-20], ["line 9", "truncated"]),
    ("a.xyz", GOOD + "9999999\n\n" + ATOMS, ["line 10", "3 of the 9999999"]),
    ("a.xyz", "99999999999\n\n", ["line 1", "limits"]),
    ("a.xyz", GOOD + GOOD.replace("0.1193", "nan"), ["line 8", "NaN"]),
    ("a.xyz", GOOD.replace("0.1193", "1e999"), ["line 3", "infinite"]),
    ("a.xyz", GOOD.replace("O", "Qq"), ["line 3", "unknown element 'Qq'"]),
    ("a.xyz", GOOD.replace("3\n", "2\n", 1), ["line 5", "number of atoms"]),
    ("a.xyz", water("Properties=species:S:1:pos:R:3:f:R:3"), ["line 3", "7 columns"]),
    ("a.xyz", water("Properties=species:S:1:pos:R"), ["line 2", "Properties"]),
    ("a.xyz", water('Lattice="1 2 3"'), ["line 2", "nine"]),
    ("a.xyz", water('Lattice="1 2 3'), ["line 2", "closing"]),
    ("a.xyz", water('pbc="T T T"'), ["line 2", "Lattice"]),
    ("a.xyz", water("energy=1 energy=2"), ["line 2", "two values"]),
    ("a.xyz", water("energy_unit=eV") + water("energy_unit=Ha"), ["line 7", "hartree", "eV"]),
    ("a.xyz", GOOD + water("energy=nan"), ["line 7", "NaN"]),
    ("a.xyz", GOOD + water(""), ["line 7", "missing"]),
    ("a.xyz", water("charge = 0"), ["--label", "charge"]),
    ("a.xyz", water("dft_energy=1 xtb_energy=2"), ["--label", "dft_energy, xtb_energy"]),
    ("a.xyz", gzip.compress(GOOD.encode() * 99)[:-9], ["gzip", "truncated"]),
    ("a.csv", "a,b,y\n", ["no samples"]),
    ("a.csv", "a,b,y\n" + ROWS + "1,2\n", ["line 5", "2 columns"]),
    ("a.csv", "a,y\n" + ROWS, ["line 2", "3 columns"]),
    ("a.csv", "a,b,y\n1,oops,3\n" + ROWS, ["line 2", "'oops'", "'b'"]),
    ("a.csv", "a,b,y\n1,,3\n" + ROWS, ["line 2", "missing"]),
    ("a.csv", "a,y,y\n" + ROWS, ["line 1", "two columns"]),
    ("a.csv", "a,b,y\n" + ROWS + '"1,2,3\n', ["line 5", "quote"]),
    ("a.csv", "a;y\n1,5;2\n1.234;3\n", ["line 3", "ambiguous"]),
    ("a.csv", ("a,b,y\n" + ROWS).encode("utf-16"), ["UTF-16"]),
    ("a.npz", lying_npz(), ["more than the file holds"]),
    ("a.npz", lying_npz()[:-30], ["truncated"]),
    ("a.h5", "text", ["damaged or misnamed"]),
]


def refusal(kernridge, name, ranks=None):
    message = kernridge.fails("train", name, "-o", "m.h5", "--sigma", 1, "--lambda", 1, ranks=ranks)
    assert name in message
    return message


@pytest.mark.parametrize(("name", "content", "words"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_a_bad_file(kernridge, name, content, words):
    message = refusal(kernridge, write(name, content))
    assert all(word in message for word in words), message


def test_a_fault_after_the_first_chunks_stops_every_rank(kernridge):
    message = refusal(kernridge, write("a.xyz", GOOD * 20000 + "3\n"), ranks=3)
    assert message.count("line 100001: the file is truncated") == 1


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
@pytest.mark.parametrize(
    ("arrays", "words", "ranks"),
    [
        ({"X": [[1, 2], [3, 4], [5, np.inf]], "y": [1, 2, 3]}, "sample 3: feature 2", 3),
        ({"X": TABLE, "y": [1, 2]}, "'y' has the shape 2", None),
        ({"R": [POSITIONS], "z": [8, 1, 200], "E": [1]}, "unknown element", None),
        ({"R": [POSITIONS], "E": [1]}, "R (1 x 3 x 3)", None),
        ({"a/X": TABLE, "b/X": TABLE}, "several sets", None),
    ],
)
def test_bad_arrays(kernridge, name, arrays, words, ranks):
    assert words in refusal(kernridge, save(name, **arrays), ranks)


def test_a_changed_byte_in_an_npz(kernridge):
    content = Path(save("a.npz", X=TABLE, y=[1, 2, 3])).read_bytes()
    write("a.npz", content.replace(np.float64(4.125).tobytes(), np.float64(4.25).tobytes()))
    assert "damaged" in refusal(kernridge, "a.npz")


@alone_and_spread
def test_a_truncated_hdf5_file(kernridge, ranks):
    write("a.h5", Path(save("a.h5", X=np.ones((999, 9)))).read_bytes()[:9999])
    assert "truncated" in refusal(kernridge, "a.h5", ranks)


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ({"shape": (10**9, 9), "dtype": "f8", "chunks": True}, "more than the file holds"),
        ({"data": np.ones((99, 9)), "compression": "lzf"}, "lzf"),
    ],
)
def test_a_dataset_that_cannot_be_read(kernridge, layout, words):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("X", **layout)
    assert words in refusal(kernridge, "a.h5")


def test_what_is_not_data(kernridge):
    Path("folder").mkdir()
    assert "is a folder" in refusal(kernridge, "folder")
    assert "No such file" in refusal(kernridge, "absent.csv")
    kernridge.run("train", write("a.csv", ROWS), "-o", "model.h5", "--sigma", 1, "--lambda", 1)
    assert "model file, not data" in refusal(kernridge, "model.h5")
