"""What CMake finds, and what it says of a toolchain that is too old."""

import re
import subprocess
from pathlib import Path

from conftest import PROGRAM, ROOT


def cached(folder, name):
    return re.search(rf"^{name}:\w+=(.*)", (folder / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def configure(folder, *options):
    call = ["cmake", "-S", ROOT, "-B", folder / "build", *options]
    return subprocess.run(call, capture_output=True, text=True, check=False)


def test_an_older_compiler_gets_one_message_with_the_remedy(tmp_path):
    compiler = tmp_path / "old-gcc"
    compiler.write_text('#!/bin/sh\nexec cc -U__GNUC__ -D__GNUC__=12 -w "$@"\n')
    compiler.chmod(0o755)
    done = configure(tmp_path, f"-DCMAKE_C_COMPILER={compiler}")
    assert done.stderr.count("CMake Error") == 1
    assert "needs GCC 16" in done.stderr
    assert "scripts/build" in done.stderr


def test_a_module_s_scalapack_wins_over_the_system_s(tmp_path):
    own = tmp_path / "module/lib/libscalapack.so"
    own.parent.mkdir(parents=True)
    own.symlink_to(Path(cached(PROGRAM.parent, "SCALAPACK_LIBRARY")).resolve())
    done = configure(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/module")
    assert done.returncode == 0, done.stderr
    assert cached(tmp_path / "build", "SCALAPACK_LIBRARY") == str(own)
