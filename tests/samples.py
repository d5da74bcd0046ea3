"""Small data files, and what the program reads from them."""

import gzip
from pathlib import Path

import h5py
import numpy as np

ATOMS = "O 0 0 0.1193\nH 0 0.7632 -0.477\nH 0 -0.7632 -0.477\n"
NUMBERS = np.array([8, 1, 1])
POSITIONS = np.array([[0, 0, 0.1193], [0, 0.7632, -0.477], [0, -0.7632, -0.477]])
TABLE = np.array([[1.5, -2.25, 0.5], [3.0, 4.125, -1.0], [0.25, 6.0, 2.5]])
BOHR = 0.529177210903


def write(name, content):
    content = content.encode() if isinstance(content, str) else content
    Path(name).write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    return name


def save(name, **arrays):
    if name.endswith(".npz"):
        np.savez(name, **arrays)
    else:
        with h5py.File(name, "w") as file:
            file.update(arrays)
    return name


def water(comment, atoms=ATOMS):
    return f"3\n{comment}\n{atoms}"


def read_back(kernridge, name, *options, ranks=None):
    """What the program read, from the features file that it writes."""
    kernridge.run("represent", name, "-o", "back.h5", *options, ranks=ranks)
    with h5py.File("back.h5") as file:
        found = {key: values[()] for key, values in file.get("columns", {}).items()}
        found |= {key: file[key][()] for key in ("features", "labels") if key in file}
        records = np.split(file["samples/records"][()], file["samples/ends"][:-1])
    found["numbers"] = [r[4 : 4 + int(r[1])] for r in records]
    found["positions"] = [r[4 + int(r[1]) : 4 + 4 * int(r[1])].reshape(-1, 3) for r in records]
    return found


def assert_table(found, table):
    np.testing.assert_array_equal(found["features"], table[:, :-1])
    np.testing.assert_array_equal(found["labels"], table[:, -1])
