"""Fixtures that run the program as a user would.

KERNRIDGE_PROGRAM names the program (default: build/kernridge). KERNRIDGE_SHARED names the folder
of public data sets; without it the tests that ask for `shared` are skipped.
"""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("KERNRIDGE_PROGRAM", ROOT / "build" / "kernridge")).resolve()
SHARED = Path(os.environ["KERNRIDGE_SHARED"]).resolve() if os.getenv("KERNRIDGE_SHARED") else None
HANG_SECONDS = 600
# A sanitizer's default status is 1, which would pass for an orderly refusal.
SANITIZER_STATUS = 99


sys.path.insert(0, str(PROGRAM.parent / "python"))


def pytest_configure(config):
    config.addinivalue_line("markers", "reference: needs the data sets under KERNRIDGE_SHARED")
    config.addinivalue_line("markers", "quick: also run on the build with sanitizers")


def launcher(ranks, starts_mpi=False):
    """The words before the program, and the variables that they need."""
    # Open MPI leaks, so leaks are checked only where the program does not start it.
    checks_leaks = ranks is None and not starts_mpi
    variables = {
        "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:detect_leaks={int(checks_leaks)}",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
    }
    if ranks is None:
        return [], variables
    variables |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",  # else each failing run lingers for seconds
    }
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)], variables


class Kernridge:
    """Runs the program in one folder. `ranks=None` runs it without mpirun, in milliseconds."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, ranks=None, env=None, **how):
        """The running process."""
        prefix, variables = launcher(ranks, starts_mpi="--storage" in arguments)
        command = [*prefix, str(PROGRAM), *map(str, arguments)]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | variables | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            **how,
        )

    def run(self, *arguments, status=0, **how):
        """The finished process with its text. Checks the exit status, unless that is None."""
        with self.start(*arguments, **how) as process:
            try:
                stdout, stderr = process.communicate(timeout=HANG_SECONDS)
            finally:
                process.terminate()  # unlike a kill, this lets mpirun end its ranks
        assert status in (None, process.returncode), f"{process.args}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        """Runs with --json, and returns the report."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def fails(self, *arguments, status=1, **options):
        """Expects a failure (status 2 for a wrong call), and returns standard error."""
        return self.run(*arguments, status=status, **options).stderr


@pytest.fixture
def kernridge(tmp_path, monkeypatch):
    """The program. It and the test both work in tmp_path, so plain file names will do."""
    monkeypatch.chdir(tmp_path)
    return Kernridge(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and inputs/. Mark the tests that use it `reference`."""
    if SHARED is None:
        pytest.skip("KERNRIDGE_SHARED is not set")
    return SHARED


@pytest.fixture
def library():
    """The Python package, imported late: a build with sanitizers has none that Python can load."""
    return importlib.import_module("kernridge")
