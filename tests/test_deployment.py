"""`doctor`, `plan --sbatch`, and the installed tree."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import PROGRAM, ROOT
from problems import table_problem

quick = pytest.mark.quick


def shell(script, **variables):
    return subprocess.check_output(["bash", "-ec", script], env=os.environ | variables, text=True)


def warnings(report):
    return {entry["kind"] for entry in report["warnings"]}


@quick
def test_the_doctor_checks_every_rank_and_leaves_nothing(kernridge):
    report = kernridge.json("doctor", ranks=2, env={"OMP_NUM_THREADS": "1"})
    assert [entry["rank"] for entry in report["by_rank"]] == [0, 1]
    assert report["solve_residual"] < 1e-10
    assert report["write_megabytes_a_second"] > 0
    assert "launcher" not in warnings(report)
    assert not list(Path().iterdir())
    assert "absent" in kernridge.fails("doctor", "absent")


def test_the_doctor_names_what_is_wrong(kernridge):
    variables = {"OMP_NUM_THREADS": "2", "SLURM_STEP_NUM_TASKS": "8"}
    one_core = {min(os.sched_getaffinity(0))}
    report = kernridge.json(
        "doctor", env=variables, preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert warnings(report) >= {"launcher", "threads"}


def directives(script):
    return dict(re.findall(r"^#SBATCH --([a-z-]+)=(.*)", script, re.MULTILINE))


@quick
def test_a_job_is_sized_by_the_plan(kernridge):
    call = ("plan", "--samples", 200000, "--nodes", 2, "--memory", "400G", "--storage", "full")
    plan = kernridge.json(*call, "--sbatch", "-o", "job.sbatch", "--time-limit", "2h")
    job = directives(Path("job.sbatch").read_text())
    assert int(job["nodes"]) * int(job["ntasks-per-node"]) == plan["ranks"] >= 19  # the 2^31 limit
    assert plan["memory_per_node"] < int(job["mem"][:-1]) * 2**20 <= 400e9
    assert 120 < int(job["signal"].removeprefix("B:USR1@")) <= 30 * int(job["time"]) <= 3600


@quick
def test_a_user_s_text_stays_text_in_a_job(kernridge):
    odd = "a'b $(touch harmed) `touch harmed`;\n#SBATCH --nodes=9"
    data = Path(table_problem().write("train")).rename(f"{odd}.csv")
    script = kernridge.run("plan", data, "--sbatch", "--symmetry", "none", "--lambda", 1).stdout
    stubs = """mpirun() { printf '<%s>' "$@"; }; squeue() { echo 10:00; }\n"""
    words = shell(stubs + script, SLURM_JOB_ID="7", SLURM_NTASKS="1")
    assert f"<train><{data.resolve()}><-o><kernridge-7.h5><--symmetry=none><--lambda=1>" in words
    assert words.endswith("<--checkpoint><checkpoint-7><--time-limit><10:00>")
    assert not Path("harmed").exists()


def test_the_installed_tree_works_after_a_move(kernridge):
    shell(f"cmake --install '{PROGRAM.parent}' --prefix first && mv first prefix")
    assert "meV/A" in shell(f"'{ROOT}/scripts/check-installed' prefix")
