"""The cases of neighbour search and of the approximate solvers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from .generated import CENTERS, RECALL, clustered, generated_labels
from .runner import Report, Runner
from .table import Row, Target, gigabytes, speedup, within
from .workloads import Workload

SGEMM_TEST_SAMPLES, SGEMM_ERROR = 1000, 0.133
EXACT_HEH2_SAMPLES, HEH2_CENTERS = 5000, 4000
QUERIES = 10000
SIZE_FOR_SKLEARN = 200000


def local(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    peer, model = runner.peer(workload), runner.train(workload, "--solver", "local")
    test = workload.path(runner.shared, "test")
    first = runner.kernridge("test", model["model"], test, "--limit", SGEMM_TEST_SAMPLES)
    yield Row("MAE of the first rows", first["mae"], SGEMM_ERROR, "expected", within(0.03))
    ours = runner.test(workload, model)
    yield Row("MAE", ours["mae"], peer.get("mae"), workload.peer, Target(high=1.005))
    times = ours["predict_seconds"], peer.get("predict_seconds")
    yield speedup("prediction: s", *times, "hnswlib with NumPy", 3)
    yield speedup("training: s", model["wall_seconds"], peer.get("fit_seconds"), "hnswlib", None)


def sparse_surface(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    """Both with the settings that the exact fit chooses."""
    data, test = (workload.path(runner.shared, part) for part in ("train", "test"))
    call = "train", data, "-o", runner.scratch / "heh2.h5"
    chosen = runner.kernridge("plan", data, "--limit", EXACT_HEH2_SAMPLES)
    fixed = [f"--{key}={chosen[key]}" for key in ("representation", "kernel", "sigma", "lambda")]
    runs = []
    for how in ("--limit", EXACT_HEH2_SAMPLES), ("--solver", "nystrom", "--centers", HEH2_CENTERS):
        runs.append(runner.kernridge(*call, *fixed, *how))
        runs[-1]["scores"] = runner.kernridge("test", call[-1], test)
    exact, ours = runs
    yield Row("s", ours["wall_seconds"], exact["wall_seconds"], "exact, 5,000", Target(high=3))
    yield Row("GB", gigabytes(ours), 12, "limit", Target(high=1))
    for key in "rmse", "force_rmse":
        yield Row(key, ours["scores"][key], exact["scores"][key], "exact, 5,000", Target(high=1))


def rate_at_recall(report: Report) -> float | None:
    """Between the measured points, in the logarithm."""
    if "search_curve" not in report:
        return None
    recalls, rates = (
        [p[k] for p in report["search_curve"]] for k in ("recall", "queries_per_second")
    )
    return float(np.exp(np.interp(RECALL, recalls, np.log(rates))))


def searching(width: int, runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    """On threads, as the peers are: each shard of a graph on ranks is searched for every query."""
    path = runner.scratch / f"clustered-{width}.hdf5"
    with h5py.File(path, "w") as file:
        file["train"], file["test"] = (
            clustered(n, width).astype("f4") for n in (workload.samples, QUERIES)
        )
    ours = runner.kernridge("neighbors", "--benchmark", path, ranks=None)
    peer = runner.peer(replace(workload, files=str(path)), "search")
    path.unlink()
    key = "exact_queries_per_second"
    yield Row("exact: queries a second", ours[key], peer.get(key), "faiss", Target(1))
    yield Row(
        "graph: queries a second",
        rate_at_recall(ours),
        rate_at_recall(peer),
        "hnswlib",
        Target(0.9),
    )
    yield speedup("building: s", ours["build_seconds"], peer.get("build_seconds"), "hnswlib", None)


def write_table(path: Path, count: int) -> None:
    x = clustered(count, 25)
    np.savez(path, x=x, y=generated_labels(x))


def sparse_table(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    workload = replace(workload, files=str(runner.scratch / "table-{}.npz"))
    write_table(workload.path(runner.shared, "train"), workload.samples)
    write_table(workload.path(runner.shared, "test"), QUERIES)
    small = replace(workload, samples=min(workload.samples, SIZE_FOR_SKLEARN))
    peer = runner.peer(small, "approximate")
    part, whole = (
        runner.train(each, "--solver", "nystrom", "--centers", str(CENTERS))
        for each in (small, workload)
    )
    yield speedup("a part: s", part["wall_seconds"], peer.get("fit_seconds"), "sklearn", 2)
    yield Row("a part: GB", gigabytes(part), gigabytes(peer), "sklearn")
    yield Row(
        "a part: MAE", runner.test(small, part)["mae"], peer.get("mae"), "sklearn", Target(high=1)
    )
    yield Row("all: s", whole["wall_seconds"], whole["planned_seconds"], "plan")
    yield Row("all: GB", gigabytes(whole), 2, "limit", Target(high=1))
    yield Row("all: MAE", runner.test(workload, whole)["mae"])
    yield Row("all: iterations", whole["iterations"])
