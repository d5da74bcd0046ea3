"""No result is lost or damaged, and damage is found. tests/c/test_faults.c fails every write."""

import os
import resource
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

import mocks
from synthetic import toy_function, write_csv

quick = pytest.mark.quick
GIVEN = ("--kernel", "gaussian", "--sigma", 3, "--lambda", 1e-3)
TRAIN = ("train", "a.csv", "-o", "model.h5", *GIVEN)


def table(name="a.csv", rows=100, features=4, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, features))
    write_csv(name, x, {"y": toy_function(x)})
    return x, toy_function(x)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def predicted(kernridge, model, data):
    kernridge.run("predict", model, data, "-o", "out.csv")
    return np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=0)


@pytest.mark.parametrize(("ranks", "full"), [(2, 1), (3, 0), (4, 2), (6, 5)])
def test_a_disk_that_is_full_for_one_rank_keeps_the_earlier_model(kernridge, ranks, full):
    table(rows=600, features=40)
    kernridge.run(*TRAIN)
    before, disk = files(), mocks.preload(mocks.FULL_FOR_ONE_RANK) | {"FULL_RANK": str(full)}
    assert kernridge.fails(*TRAIN, ranks=ranks, env=disk).count("No space left") == 1
    assert files() == before


@pytest.mark.parametrize("name", ["model.h5", "out.csv", "out.h5"])
def test_a_failed_sync_keeps_the_earlier_file(kernridge, name):
    table(rows=800, features=200)
    kernridge.run(*TRAIN)
    call = TRAIN if name == "model.h5" else ("predict", "model.h5", "a.csv", "-o", name)
    kernridge.run(*call)
    before = files()
    assert name in kernridge.fails(*call, env=mocks.preload(mocks.FAILING_SYNC))
    assert files() == before


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_next_run_removes_what_a_killed_one_left(kernridge, name):
    table()
    killing = mocks.preload(mocks.signal_at_sync(name))
    kernridge.run(*TRAIN, env=killing, status=-signal.Signals[name])
    assert "model.h5" not in files()
    kernridge.run(*TRAIN)
    assert sorted(files()) == ["a.csv", "model.h5"]


@pytest.mark.parametrize("shares_a_checkpoint", [False, True])
def test_two_jobs_do_not_mix(kernridge, shares_a_checkpoint):
    _, labels = table()
    table("b.csv", seed=1)
    saving = ("--checkpoint", "saved") if shares_a_checkpoint else ()
    pausing = mocks.preload(mocks.signal_at_sync("SIGSTOP"))
    with kernridge.start(*TRAIN, *saving, env=pausing) as first:
        try:
            os.waitid(os.P_PID, first.pid, os.WSTOPPED)
            second = kernridge.run("train", "b.csv", *TRAIN[2:], *saving, status=None)
        finally:
            first.send_signal(signal.SIGCONT)
        assert first.wait() == 0
    assert (second.returncode != 0) == shares_a_checkpoint, second.stderr
    assert abs(predicted(kernridge, "model.h5", "a.csv") - labels).mean() < 0.02


@quick
def test_an_output_replaces_neither_data_nor_a_model(kernridge):
    x, y = table()
    table("b.csv", seed=1)
    np.savez("c.npz", X=x, y=y)
    with h5py.File("d.h5", "w") as file:
        file["X"], file["y"] = x, y
    kernridge.run(*TRAIN)
    before = files()
    for call in [
        *(("train", "-o", name, "a.csv", *GIVEN) for name in ("b.csv", "c.npz", "d.h5")),
        ("predict", "model.h5", "a.csv", "-o", "b.csv"),
        ("represent", "a.csv", "-o", "model.h5"),
    ]:
        assert "another name" in kernridge.fails(*call, status=2)
    assert files() == before


def flipped(contents, count):
    """Copies with one bit changed, at places spread over the whole."""
    random = np.random.default_rng(0)
    for place in np.linspace(0, len(contents) - 1, count).astype(int):
        changed = bytearray(contents)
        changed[place] ^= 1 << random.integers(8)
        yield changed


@pytest.mark.parametrize("count", [pytest.param(30, marks=quick), 400])
def test_a_model_with_a_flipped_bit_is_refused_or_predicts_the_same(kernridge, count):
    table(rows=30)
    kernridge.run(*TRAIN)
    kernridge.run("predict", "model.h5", "a.csv", "-o", "sound.csv")
    refusals = 0
    for contents in flipped(Path("model.h5").read_bytes(), count):
        Path("damaged.h5").write_bytes(contents)
        leaks = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}  # HDF5 leaks on a damaged header
        done = kernridge.run(
            "predict", "damaged.h5", "a.csv", "-o", "out.csv", status=None, env=leaks
        )
        assert done.returncode in (0, 1), done.stderr
        refusals += done.returncode
        assert done.returncode or Path("out.csv").read_text() == Path("sound.csv").read_text()
    assert refusals > count / 4


@pytest.mark.parametrize("solver", ["cholesky", "cg"])
def test_a_checkpoint_with_a_flipped_bit_is_refused_or_gives_the_same_model(kernridge, solver):
    table()
    call = (*TRAIN, "--solver", solver, "--block-size", 24, "--checkpoint", "saved")
    kernridge.run(*call[:-2])
    expected = predicted(kernridge, "model.h5", "a.csv")
    for _ in range(3):
        kernridge.run(*call, "--time-limit", 1e-9, status=75)
    saved = {path: path.read_bytes() for path in Path("saved").glob("*.h5")}
    refusals = 0
    for path, sound in saved.items():
        for contents in flipped(sound, 25):
            for other in Path("saved").iterdir():
                other.unlink()
            for other, its_contents in (saved | {path: contents}).items():
                other.write_bytes(its_contents)
            status = kernridge.run(*call, status=None).returncode
            assert status in (0, 1)
            refusals += status
            assert np.allclose(predicted(kernridge, "model.h5", "a.csv"), expected, atol=1e-5)
    assert refusals > 0


@pytest.mark.parametrize("megabytes", [250, 400, 600, 4000])
def test_a_limit_on_address_space_ends_the_run(kernridge, megabytes):
    def limits():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    table(rows=600)
    done = kernridge.run(*TRAIN, preexec_fn=limits, status=None, env={"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0 or (megabytes < 1000 and "memory" in done.stderr), done.stderr


@quick
@pytest.mark.parametrize(
    "call",
    [
        ("ablate", "--drop-samples", 199, "--save", "model.h5"),
        ("cv",),
        ("cv", "--folds", "loo"),
        ("curve", "--sizes", 150),
    ],
)
def test_a_study_refuses_a_matrix_that_train_would(kernridge, call):
    random = np.random.default_rng(0)
    np.savez("a.npz", X=random.uniform(size=(200, 1)), y=random.normal(size=200))
    settings = ("a.npz", "--kernel", "gaussian", "--sigma", 1, "--solver", "cholesky", "--lambda")
    kernridge.run(*call, *settings, 1e-6)
    for ridge in 1e-14, 7e-15:  # the matrix may still factor, but the solution is noise
        assert "lambda" in kernridge.fails("train", "-o", "trained.h5", *settings, ridge)
        assert "lambda" in kernridge.fails(*call, *settings, ridge)


def write_indirectly(file, kind, x, y):
    """Gives `file` the X and y of plain.h5."""
    if kind == "soft links":
        file["raw/a"], file["raw/b"], file["raw/c"] = x, y, -y
        file["X"], file["y"] = h5py.SoftLink("/raw/a"), h5py.SoftLink("/raw/b")
    elif kind == "hard links":
        file["A/a"], file["A/b"] = x, y
        file["X"], file["y"] = file["A/a"], file["A/b"]
    elif kind == "external links":
        file["X"], file["y"] = (
            h5py.ExternalLink("plain.h5", "X"),
            h5py.ExternalLink("plain.h5", "y"),
        )
    elif kind == "external storage":
        file["X"] = x
        file.create_dataset("y", data=y, external=[("y.raw", 0, y.nbytes)])
    else:
        for name, values in ("X", x), ("y", y):
            layout = h5py.VirtualLayout(values.shape, "f8")
            layout[:] = h5py.VirtualSource("plain.h5", name, values.shape)
            file.create_virtual_dataset(name, layout)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
@pytest.mark.parametrize(
    "kind", ["soft links", "hard links", "external links", "external storage", "virtual"]
)
def test_hdf5_is_read_as_h5py_shows_it(kernridge, kind, ranks):
    x, y = table()
    with h5py.File("plain.h5", "w") as file:
        file["X"], file["y"] = x, y
    with h5py.File("data.h5", "w") as file:
        write_indirectly(file, kind, x, y)
        file["temperature"] = np.linspace(200, 400, len(y))
    kernridge.run("train", "data.h5", "-o", "model.h5", *GIVEN, ranks=ranks)
    assert abs(predicted(kernridge, "model.h5", "plain.h5") - y).mean() < 0.02
    if kind in ("external links", "virtual"):
        Path("plain.h5").unlink()
        assert "data.h5" in kernridge.fails("train", "data.h5", *TRAIN[2:], ranks=ranks)


@quick
def test_a_label_in_the_latest_layout_is_read_or_refused(kernridge):
    x, y = table()
    with h5py.File("data.h5", "w", libver="latest") as file:
        file["X"], file["temperature"] = x, np.linspace(200, 400, len(y))
        file.create_dataset("y", data=y, compression="gzip")
    done = kernridge.run("train", "data.h5", *TRAIN[2:], "--json", status=None)
    assert '"temperature"' not in done.stdout
    assert done.returncode == 0 or "HDF5" in done.stderr


def test_a_colon_in_a_path_works_with_romio(kernridge):
    Path("12:30").mkdir()
    table("12:30/a.csv")
    romio = {"ranks": 2, "env": {"OMPI_MCA_io": "^ompio"}}
    kernridge.run("train", "12:30/a.csv", "-o", "12:30/model.h5", *GIVEN, **romio)
    assert kernridge.json("test", "12:30/model.h5", "12:30/a.csv", **romio)["samples"] == 100
