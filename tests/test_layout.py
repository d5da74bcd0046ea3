"""What holds the library's shape: its layers, its exported names and its one table of options."""

import runpy
import shutil
import subprocess
import sys

import pytest

from conftest import PROGRAM, ROOT


def test_the_library_exports_its_own_names_alone():
    command = ["nm", "-D", "--defined-only", PROGRAM.parent / "libkernridge.so"]
    names = [line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()]
    assert "kr_train" in names
    assert [name for name in names if not name.startswith("kr_")] == ["pilaenv_"]


def test_the_manual_lists_the_options_of_the_library():
    updated = runpy.run_path(ROOT / "scripts" / "update-manual")["updated"]
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert updated(manual) == manual, "run scripts/update-manual"
    assert updated(manual.replace("| `--limit N`", "| `--limits N`")) == manual


@pytest.mark.parametrize(
    ("source", "header", "complaint"),
    [
        ("solve/plan.c", "interface/model.h", "src/solve may not include"),
        ("study/variance.c", "atoms/basis.h", "src/study may not include"),
        ("base/memory.c", "base/comm.h", "a circle of includes"),
    ],
)
def test_a_wrong_include_is_found(tmp_path, source, header, complaint):
    for folder in "src", "scripts":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    command = [sys.executable, tmp_path / "scripts" / "check-layers"]
    subprocess.run(command, check=True)
    with (tmp_path / "src" / source).open("a") as file:
        file.write(f'#include "{header}"\n')
    assert complaint in subprocess.run(command, capture_output=True, text=True, check=False).stderr
