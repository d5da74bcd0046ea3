"""usage: seeds.py PROGRAM. Writes the fuzzers' first inputs and good models to this folder."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np

RANDOM = np.random.default_rng(0)
WATER = np.array([[0, 0, 0.12], [0, 0.76, -0.48], [0, -0.76, -0.48]])
HEAD = "Properties=species:S:1:pos:R:3:forces:R:3 energy_unit=eV"
CELL = 'Lattice="4 0 0 0 4 0 0 0 4" pbc="T T F" virial="1 0 0 0 1 0 0 0 1" '


def frames(count, comment):
    lines = []
    for _ in range(count):
        rows = np.hstack([RANDOM.normal(WATER, 0.05), RANDOM.normal(size=(3, 3))]).round(3)
        lines += ["3", comment.format(round(RANDOM.normal(), 3))]
        lines += [" ".join(map(str, [name, *row])) for name, row in zip("OHH", rows, strict=True)]
    return "\n".join(lines) + "\n"


def write_samples(folder):
    table = RANDOM.normal(size=(2, 3))
    texts = {
        "extended": frames(2, CELL + HEAD + ' energy={} config_type="a b" dipole=[1, 2, 3]'),
        "plain": frames(2, "i = 0, E = {}"),
        "qm9": frames(1, "gdb 1" + " 1.5*^-2" * 15) + "1 2 3\nO O\nInChI InChI\n",
        "commas": 'a title\n\n,a,"b ""c""",name,y\n0,1e3,True,"x\ny",NA\n1,2,False,z,3\n',
        "semicolons": "\ufeffsep=;\r\na;y\r\n1,5;2\r\n;\r\n# note\r\n3;4\r\n",
        "blanks": "# a y\n1 2\n3\t4\n",
    }
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "gzip").write_bytes(gzip.compress(texts["plain"].encode()))
    np.save(folder / "rows", table)
    np.save(folder / "columns", np.asfortranarray(table, ">f2"))
    np.savez_compressed(folder / "table", X=table, y=[1, 2])
    np.savez(folder / "water", z=[8, 1, 1], R=[WATER], E=[1], F=[WATER], e_unit="eV")


def train_models(program):
    table = "a,b,y\n" + "".join(f"{a},{b},{a * b}\n" for a, b in RANDOM.normal(size=(12, 2)))
    water, cells = frames(4, HEAD + " energy={}"), frames(2, CELL + HEAD + " energy={}")
    small = "--representation fchl19 --cutoff 2.5"
    models = {
        "table": (table, "--standardize --variance"),
        "coulomb": (water, "--representation coulomb --fit energy --baseline elements"),
        "bob": (water, "--representation bob+coulomb --fit energy"),
        "surface": (water, "--symmetry none"),
        "symmetric": (water, ""),
        "crystal": (cells, small),
        "sparse": (cells, small + " --solver nystrom --centers 4"),
        "local": (table, "--solver local --neighbors 4 --method graph"),
    }
    for name, (text, options) in models.items():
        Path(f"{name}.txt").write_text(text)
        call = f"train {name}.txt -o {name}.h5 --kernel gaussian --sigma 1 --lambda 0.01 {options}"
        subprocess.run([program, *call.split()], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    write_samples(Path("reader"))
    Path("model").mkdir(exist_ok=True)
    train_models(sys.argv[1])
