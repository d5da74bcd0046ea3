"""The examples in the README and the docs run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import PROGRAM, ROOT, launcher


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def run(kernridge):
    """Runs a command in a folder that looks like the checkout, and returns its output."""
    for name, target in {"docs": ROOT / "docs", "include": ROOT / "include"}.items():
        Path(name).symlink_to(target)
    Path("build").symlink_to(PROGRAM.parent)
    variables = launcher(2)[1] | {
        "PYTHONPATH": "build/python",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    return lambda *command: subprocess.check_output(command, env=os.environ | variables, text=True)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "meV/A"),
        ("docs/surfaces.md", "meV/A"),
        ("docs/solvers.md", "alternatives"),
        ("docs/millions.md", "recall"),
        ("docs/studies.md", "coverage"),
    ],
)
def test_the_commands(run, page, printed):
    (commands,) = (block for block in blocks(page, "sh") if "build/kernridge" in block)
    assert printed in run("bash", "-ec", commands)


def test_the_tutorial(run):
    printed = run("bash", "-ec", "".join(blocks("docs/tutorial.md", "sh")))
    assert "meV/A" in printed
    assert "#SBATCH --nodes" in Path("job.sbatch").read_text()
    drift = run(sys.executable, "-c", *blocks("docs/tutorial.md", "python"))
    assert abs(float(drift.split()[-2])) < 5


def test_the_c_program(run):
    Path("example.c").write_text(*blocks("docs/api.md", "c"))
    run("bash", "-ec", blocks("docs/api.md", "sh")[0])
    assert float(run("./example").split()[-1]) < 1


def test_the_python_programs(run):
    assert "BFGS" in run(sys.executable, "-c", "\n".join(blocks("docs/api.md", "python")))
