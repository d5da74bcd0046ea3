"""Jobs that are stopped or killed go on from their checkpoint, and give the same model."""

import contextlib
import itertools
import json
import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import surfaces
from problems import assert_close, table_problem

quick = pytest.mark.quick
SOLVERS = ["cholesky", "mixed", "cg"]
SAVING = ("--checkpoint", "saved")
ONE_STEP = (*SAVING, "--time-limit", 1e-9)
STOPPED = 75


def step_until_done(kernridge, call, first_ranks=()):
    """Runs one step at a time; returns the number of runs and the last one's report."""
    for runs, ranks in enumerate(itertools.chain(first_ranks, [None] * 300), start=1):
        process = kernridge.run(*call, *ONE_STEP, "--json", ranks=ranks, status=None)
        if process.returncode != STOPPED:
            assert process.returncode == 0, process.stderr
            return runs, json.loads(process.stdout)
        assert "run the same command again" in process.stderr
    raise AssertionError("no progress")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("ranks", [pytest.param((), marks=quick), (2, 4, 6, 3, 1, 4)])
def test_a_solve_goes_on_after_every_step_on_any_ranks(kernridge, solver, ranks):
    problem = table_problem(333)
    runs, report = step_until_done(
        kernridge, (*problem.training_call(solver), "--block-size", 24), ranks
    )
    assert runs > 4
    assert (report["resumed"], report["solver"]) == (True, solver)
    assert_close(problem.predict(kernridge), problem.expected(), 1e-5)
    assert sum(path.stat().st_size for path in Path("saved").iterdir()) < 100e3


@pytest.mark.parametrize("solver", ["mixed", "cg"])
def test_a_solve_that_ends_at_the_level_of_rounding_goes_on_to_its_end(kernridge, solver):
    problem = table_problem(300, features=3, regularization=1e-12)
    problem.labels[:] += np.random.default_rng(0).normal(0, 0.1, 323)
    plain = problem.train(kernridge, solver=solver)
    assert (
        step_until_done(kernridge, problem.training_call(solver))[1]["iterations"]
        <= 2 * plain["iterations"]
    )


@quick
def test_a_changed_file_of_permutations_is_refused(kernridge):
    structures, options = surfaces.shaken("NH3", 5), ("--symmetry", "group.txt", *SAVING)
    Path("group.txt").write_text("0 2 1 3")
    surfaces.train(kernridge, structures, *options)
    Path("group.txt").write_text("0 1 3 2")
    with pytest.raises(AssertionError, match="differs in --symmetry"):
        surfaces.train(kernridge, structures, *options)


@quick
def test_a_resumed_run_reports_what_it_uses_and_calibrates(kernridge):
    call = table_problem(200).training_call()
    kernridge.run(*call, *ONE_STEP, "--block-size", 64, status=STOPPED)
    assert kernridge.json(*call, *SAVING, "--block-size", 16, "--variance")["block_size"] == 64
    Path("saved/checkpoint-solution.h5").write_text("")
    assert "solution.h5 is damaged" in kernridge.fails(*call, *SAVING)


def test_full_storage_and_forces_go_on_too(kernridge):
    structures = surfaces.shaken("NH3", 14)
    call = ("train", surfaces.write("train.xyz", structures[:12]), "-o", "model.h5")
    options = ("--kernel", "matern52", "--sigma", 0.5, "--lambda", 1e-6, "--storage", "full")
    assert step_until_done(kernridge, (*call, *options, "--block-size", 30), (4, 2))[0] == 5
    energies, _ = surfaces.expected(structures[:12], structures[12:])
    assert_close(surfaces.predict(kernridge, structures[12:])[0], energies)


@pytest.mark.parametrize("ranks", [pytest.param((), marks=quick), (2, 3)])
def test_a_scan_goes_on(kernridge, ranks):
    call = ("scan", table_problem().write("train"), "--kernel", "gaussian", "--fixed-range")
    call += ("--sigmas", "1:9:8", "--lambdas", "1e-4,1e-2")
    runs, resumed = step_until_done(kernridge, call, ranks)
    assert runs > 4
    scores = ([each["score"] for each in r["trials"]] for r in (resumed, kernridge.json(*call)))
    assert next(scores) == pytest.approx(next(scores))


@quick
def test_the_choice_of_settings_goes_on(kernridge):
    call = ("train", table_problem(60).write("train"), "-o", "model.h5", "--kernel", "gaussian")
    runs, resumed = step_until_done(kernridge, call)
    plain = kernridge.json(*call)
    assert runs > 5
    for key in "sigma", "lambda", "chosen":
        assert resumed[key] == plain[key]


def ranks_of(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def test_twenty_kills_at_random_moments(kernridge):
    """Every step is saved, so most kills fall within a save."""
    problem, random, kills = table_problem(1500), np.random.default_rng(0), 0
    expected, window = problem.expected(), 0.5
    for turn, solver in zip(range(60), itertools.cycle(SOLVERS)):
        folder = Path(f"saved-{turn}")
        call = (*problem.training_call(solver), "--block-size", 32, "--checkpoint", folder)
        for ranks in 2, None:
            with kernridge.start(*call, "--checkpoint-interval", 1e-9, ranks=ranks) as process:
                while process.poll() is None and not (folder / "checkpoint-job.h5").exists():
                    time.sleep(0.005)
                time.sleep(random.uniform(0, window))
                with contextlib.suppress(OSError, ValueError):  # it has finished
                    os.kill(
                        random.choice(ranks_of(process)) if ranks else process.pid, signal.SIGKILL
                    )
                process.communicate(timeout=60)  # one dead rank ends them all
                kills += process.returncode != 0
                window *= 1 if process.returncode else 0.8  # to suit the machine
        kernridge.run(*call)
        assert_close(problem.predict(kernridge), expected, 1e-5)
        assert not list(folder.glob(".*"))
        if kills >= 20:
            return
    raise AssertionError("the jobs ended before they could be killed")


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_a_signal_saves_and_stops(kernridge, ranks):
    problem = table_problem()
    call = [*problem.training_call(), *SAVING]
    os.mkfifo("pipe.csv")  # holds the job until the signal has been sent
    with kernridge.start("train", "pipe.csv", *call[2:], ranks=ranks) as process:
        with Path("pipe.csv").open("w") as pipe:
            os.kill(ranks_of(process)[-1] if ranks else process.pid, signal.SIGUSR1)
            pipe.write(Path("train.csv").read_text())
        process.communicate()
    assert process.returncode == STOPPED
    assert not Path("model.h5").exists()
    assert kernridge.json(*call)["resumed"]
    assert_close(problem.predict(kernridge), problem.expected())


@quick
def test_another_job_s_checkpoint_is_refused_and_kept(kernridge):
    problem = table_problem()
    kernridge.run(*problem.training_call(), *ONE_STEP, status=STOPPED)
    before = {path: path.read_bytes() for path in Path("saved").iterdir()}
    for options, cause in {
        ("--sigma", 3): "--sigma",
        ("--baseline", "none"): "--baseline",
        ("--limit", 74): "its data",
    }.items():
        assert f"differs in {cause}" in kernridge.fails(*problem.training_call(), *SAVING, *options)
    assert "its command" in kernridge.fails("scan", *problem.study_options(), *SAVING)
    problem.labels[40] += 1e-9
    assert "its data" in kernridge.fails(*problem.training_call(), *SAVING)
    assert before == {path: path.read_bytes() for path in Path("saved").iterdir()}


@quick
def test_a_user_s_file_in_the_folder_is_kept(kernridge):
    Path("checkpoint-head.h5").write_text("mine")
    assert "head.h5" in kernridge.fails(*table_problem().training_call(), "--checkpoint", ".")
    assert Path("checkpoint-head.h5").read_text() == "mine"


@quick
def test_a_full_disk_keeps_the_last_checkpoint_and_the_earlier_model(kernridge):
    problem = table_problem(400)
    call = (*problem.training_call(), "--block-size", 64)
    Path("model.h5").write_text("earlier")
    kernridge.run(*call, *ONE_STEP, status=STOPPED)
    matrix = Path("saved/checkpoint-matrix.h5").read_bytes()
    message = kernridge.fails(
        *call, *ONE_STEP, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**18,) * 2)
    )
    assert "cannot write saved/checkpoint-matrix.h5" in message
    assert Path("saved/checkpoint-matrix.h5").read_bytes() == matrix
    assert Path("model.h5").read_text() == "earlier"
    kernridge.run(*call, *SAVING)
    assert_close(problem.predict(kernridge), problem.expected())


@quick
def test_times_are_read_as_slurm_writes_them(kernridge):
    call = (*table_problem().training_call(), *SAVING, "--time-limit")
    for text in "90", "2m", "1H", "10:00", "1:00:00", "1-00:00:00":
        kernridge.run(*call, text)
    for text in "0", "1x", "1:", "1-12", "1:2:3:4":
        assert "takes a time" in kernridge.fails(*call, text, status=2)
    assert "need --checkpoint" in kernridge.fails(*call[:-3], "--time-limit", 9, status=2)
