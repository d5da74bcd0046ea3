"""Starting on clusters: SLURM's shells and job scripts, other launchers, and sites' settings."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import mocks
from conftest import PROGRAM, ROOT
from problems import table_problem

quick = pytest.mark.quick

# What `srun --pty bash` leaves in the shell, on a site whose default is --mpi=none.
SHELL = {
    "SLURM_JOB_ID": "5",
    "SLURM_JOBID": "5",
    "SLURM_STEP_ID": "0",
    "SLURM_STEPID": "0",
    "SLURM_NODELIST": "localhost",
    "SLURM_NTASKS": "1",
    "SLURM_STEP_NUM_TASKS": "1",
    "SLURM_PROCID": "0",
}
STEP = SHELL | {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2"}


@pytest.mark.parametrize("storage", [pytest.param((), marks=quick), ("--storage", "full")])
@pytest.mark.parametrize(
    "variables",
    [
        SHELL,
        STEP | {"SLURM_PROCID": "0", "SLURM_PTY_PORT": "1"},
        STEP | {"KERNRIDGE_MPI": "0"},
        {"POSIXLY_CORRECT": "1"},
    ],
)
def test_a_process_that_is_meant_to_be_alone_runs(kernridge, variables, storage):
    call = table_problem(60).training_call("cholesky")
    assert kernridge.json(*call, *storage, env=variables)["ranks"] == 1


@pytest.mark.parametrize(
    "variables", [STEP, {"PMI_RANK": "3", "PMI_SIZE": "4"}, {"PMI_RANK": "0", "PMI_SIZE": "2"}]
)
def test_processes_that_cannot_reach_each_other_write_nothing(kernridge, variables):
    call = table_problem(60).training_call("cholesky")
    assert "KERNRIDGE_MPI=0" in kernridge.fails(*call, env=variables)
    assert not Path("model.h5").exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two processors")
def test_omp_proc_bind_does_not_stack_ranks(kernridge):
    report = kernridge.json("doctor", ranks=2, env={"OMP_PROC_BIND": "true"})
    first, second = (rank["cpus"] for rank in report["by_rank"])
    assert first != second or not first.isdigit()


@pytest.fixture
def submit(kernridge):
    """submit(VARIABLE=...) starts jobs/train.sbatch among mocks of SLURM."""
    site = {
        "PATH": f"{mocks.slurm()}:{os.environ['PATH']}",
        "KERNRIDGE": str(PROGRAM),
        "KERNRIDGE_JOBS": str(ROOT / "jobs"),
        "SLURM_JOB_ID": "5",
        "SLURM_TASKS_PER_NODE": "1",
    }
    arguments = map(str, table_problem(600).training_call("cholesky")[1:])
    call = ["bash", ROOT / "jobs/train.sbatch", *arguments, "--block-size", "32"]
    return lambda **variables: subprocess.Popen(call, env=os.environ | site | variables)


def calls():
    return Path("calls").read_text()


def test_a_job_is_requeued_where_the_site_kills_on_a_bad_exit(submit):
    assert submit(LAUNCHER="srun --mpi=pmix", TIME_LEFT="0:01", SITE_KILLS="1").wait() == 75
    assert "--mpi=pmix" in calls()
    assert "scontrol requeue 5" in calls()
    assert "mpirun" not in calls()


def test_the_tasks_are_counted_without_slurm_ntasks(submit):
    assert submit(SLURM_TASKS_PER_NODE="16(x3),8").wait() == 0
    assert "mpirun -np 56 " in calls()


def test_the_warning_signal_does_not_reach_the_launcher(submit):
    waiting = Path("waiting")
    stop_file = "checkpoint-5/checkpoint.stop"
    waiting.write_text(
        f'#!/bin/sh\ntouch started\nuntil [ -f {stop_file} ]; do sleep 0.05; done\n{PROGRAM} "$@"\n'
    )
    waiting.chmod(0o755)
    job = submit(KERNRIDGE=str(waiting.resolve()))
    while not Path("started").exists() and job.poll() is None:
        time.sleep(0.02)
    job.send_signal(signal.SIGUSR1)
    assert job.wait(60) == 75
    assert "scontrol requeue 5" in calls()
    assert submit().wait() == 0
