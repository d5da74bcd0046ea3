"""Outputs hold what the manual says, in every format, and appear whole or not at all."""

import csv
import json
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import ase.io
import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.quick
alone_and_spread = pytest.mark.parametrize("ranks", [None, 3])
FIXED = ("--representation", "coulomb", "--sigma", 5, "--lambda", 1e-6)
CELL = np.diag([30.0, 31.0, 32.0])


@pytest.fixture
def positions(kernridge):
    """Writes frames.xyz, in bohr, and a model of its two labels."""
    random = np.random.default_rng(0)
    frames = [random.normal(size=(n, 3)) + 4 * np.arange(n)[:, None] for n in [2, 3, 4] * 100]
    with open("frames.xyz", "w") as file:
        for frame in frames:
            print(len(frame), file=file)
            print(
                f'dft_energy={random.normal()} "gap, eV"={random.normal()} kind=a energy_unit=eV',
                f'length_unit=bohr Lattice="{" ".join(map(str, CELL.flat))}" pbc="F F F"',
                file=file,
            )
            for row in frame:
                print("C", *row, file=file)
    labels = ("--label", "dft_energy", "--label", "gap, eV")
    kernridge.run("train", "frames.xyz", "-o", "model.h5", *labels, *FIXED)
    return frames


@alone_and_spread
def test_the_formats_of_predictions_agree(kernridge, positions, ranks):
    for name in ("out.h5", "out.csv", "out.xyz"):
        kernridge.run("predict", "model.h5", "frames.xyz", "-o", name, ranks=ranks)
    with h5py.File("out.h5") as file:
        values = file["prediction"][()]
        assert json.loads(file["label_names"][()]) == ["dft_energy", "gap, eV"]
        assert dict(file.attrs) == {
            "kernridge": "predictions",
            "format_version": 1,
            "energy_unit": "eV",
            "length_unit": "bohr",
        }
    with open("out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["prediction", "prediction_gap, eV"]
    np.testing.assert_array_equal(np.array(rows, dtype=float), values)

    frames = ase.io.read("out.xyz", ":")
    for frame, written, row in zip(frames, positions, values, strict=True):
        np.testing.assert_allclose(frame.positions, written, rtol=1e-15)
        np.testing.assert_allclose(frame.cell[:], CELL, rtol=1e-15)
        assert frame.get_potential_energy() == frame.info["prediction"] == row[0]
        assert (frame.info["gap, eV"], frame.info["kernridge_format"]) == (row[1], 1)
    assert kernridge.json("test", "model.h5", "out.xyz")["mae"] < 1e-9


@pytest.mark.usefixtures("positions")
@pytest.mark.parametrize(("writers", "readers"), [(None, 3), (3, None)])
def test_a_features_file_gives_the_data_back(kernridge, writers, readers):
    kernridge.run("represent", "frames.xyz", "-o", "features.h5", *FIXED[:2], ranks=writers)
    original = kernridge.json("info", "frames.xyz")
    again = kernridge.json("info", "features.h5", ranks=readers)
    assert all(again[key] == value for key, value in original.items() if key != "kind")
    with h5py.File("features.h5") as file:
        assert file["features"].shape == (300, 10)
        np.testing.assert_array_equal(file["labels"], file["columns/dft_energy"])
    for source in ("frames.xyz", "features.h5"):
        kernridge.run("predict", "model.h5", source, "-o", f"{source}.xyz")
    assert Path("frames.xyz.xyz").read_text() == Path("features.h5.xyz").read_text()


@pytest.mark.usefixtures("positions")
@pytest.mark.parametrize(
    ("dataset", "index", "value"),
    [("ends", 5, -1), ("ends", -1, 10**9), ("records", 1, 9999), ("records", 3, 0.5)],
)
def test_a_damaged_features_file(kernridge, dataset, index, value):
    kernridge.run("represent", "frames.xyz", "-o", "features.h5", *FIXED[:2])
    with h5py.File("features.h5", "r+") as file:
        file["samples"][dataset][index] = value
    assert "damaged" in kernridge.fails("info", "features.h5")


@pytest.mark.usefixtures("positions")
def test_a_newer_format(kernridge):
    kernridge.run("represent", "frames.xyz", "-o", "features.h5", *FIXED[:2])
    with h5py.File("features.h5", "r+") as file:
        file.attrs["format_version"] = 99
    assert "version 99" in kernridge.fails("info", "features.h5")


@contextmanager
def files_limited_to(size):
    """Stands in for a full disk. The program inherits the limit and the blocked signal."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@pytest.mark.usefixtures("positions")
@pytest.mark.parametrize(
    ("call", "name", "size"),
    [
        (("predict", "model.h5"), "out.csv", 2000),
        (("predict", "model.h5"), "out.xyz", 2000),
        (("predict", "model.h5"), "out.h5", 2000),
        (("represent", *FIXED[:2]), "out.h5", 60000),
    ],
)
def test_a_full_disk_leaves_the_earlier_file(kernridge, call, name, size):
    Path(name).write_text("earlier")
    before = set(Path().iterdir())
    with files_limited_to(size):
        message = kernridge.fails(*call, "frames.xyz", "-o", name)
    assert f"cannot write {name}" in message
    assert Path(name).read_text() == "earlier"
    assert set(Path().iterdir()) == before


@pytest.mark.usefixtures("positions")
@pytest.mark.parametrize(
    ("name", "words", "status"),
    [
        ("absent/out.csv", "folder does not exist", 1),
        ("folder.csv", "it is a folder", 1),
        ("./frames.xyz", "overwrite, or become part of, the input", 2),
        ("out.txt", ".csv, .xyz or .h5", 2),
    ],
)
def test_an_output_that_cannot_be_written(kernridge, name, words, status):
    Path("folder.csv").mkdir()
    assert words in kernridge.fails("predict", "model.h5", "frames.xyz", "-o", name, status=status)


@pytest.mark.usefixtures("positions")
def test_replacing_a_file_keeps_its_link_and_permissions(kernridge):
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    kernridge.run("predict", "model.h5", "frames.xyz", "-o", "link.csv")
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").read_text().startswith("prediction")
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
