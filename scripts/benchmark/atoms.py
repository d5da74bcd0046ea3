"""The cases of fchl19."""

import sys
from collections.abc import Iterator

from .runner import Report, Runner, run_timed
from .table import MEV_PER_KCAL_MOL, Row, Target, gigabytes, scaled, speedup
from .workloads import FCHL19_TEST_SAMPLES, Workload

PUBLISHED_ETHANOL_ERROR = 6.2  # meV/A


def untuned(runner: Runner, workload: Workload, *options: str) -> Report:
    model = runner.scratch / "untuned.h5"
    data = workload.path(runner.shared, "train"), "--limit", workload.samples
    return runner.kernridge("train", *data, "-o", model, *options) | {"model": model}


def compare_cost(
    ours: Report, peer: Report, name: str, least: float | None, prefix: str = ""
) -> Iterator[Row]:
    yield speedup(f"{prefix}s", ours["wall_seconds"], peer.get("fit_seconds"), name, least)
    yield Row(f"{prefix}GB", gigabytes(ours), gigabytes(peer), name)


def molecules(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    peer, ours = runner.peer(workload), runner.train(workload)
    test = workload.path(runner.shared, "test"), "--limit", FCHL19_TEST_SAMPLES
    scores = runner.kernridge("test", ours["model"], *test)
    yield from compare_cost(ours, peer, workload.peer, 2)
    yield Row("MAE", scores["mae"], peer.get("mae"), workload.peer, Target(high=1.02))
    times = scores["predict_seconds"], peer.get("predict_seconds")
    yield speedup("prediction: s", *times, workload.peer, 2)


def learning_curve(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    report = runner.kernridge(
        *("curve", workload.path(runner.shared, "train"), "--limit", workload.samples),
        *(
            "--test",
            workload.path(runner.shared, "test"),
            "--sizes",
            f"{workload.samples // 16}:{workload.samples}:5",
        ),
    )
    yield from (Row(f"MAE at {point['samples']}", point["mae"]) for point in report["curve"][:-1])
    yield Row("last MAE", report["curve"][-1]["mae"], 0.5, "kcal/mol", Target(high=1))
    yield from (Row(key, report[key]) for key in ("sigma", "lambda", "wall_seconds"))


def trajectory(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    peer = runner.peer(workload)
    runs = {
        "": runner.train(workload),
        "tuned: ": untuned(runner, workload, "--representation", "fchl19"),
    }
    for prefix, ours in runs.items():
        scores = runner.test(workload, ours)
        yield from compare_cost(ours, peer, workload.peer, None if prefix else 4, prefix)
        error = scaled(scores, "force_mae", MEV_PER_KCAL_MOL)
        other = PUBLISHED_ETHANOL_ERROR if prefix else scaled(peer, "force_mae", MEV_PER_KCAL_MOL)
        yield Row(
            f"{prefix}MAE, meV/A",
            error,
            other,
            "published" if prefix else workload.peer,
            Target(high=1 if prefix else 1.02),
        )
    times = scores["predict_seconds"], peer.get("predict_seconds")
    yield speedup("prediction: s", *times, workload.peer, 2)


def silicon(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    peer, trained = runner.peer(workload), untuned(runner, workload)
    test = workload.path(runner.shared, "test")
    ours = run_timed([sys.executable, "-m", "benchmark.crystal", str(trained["model"]), str(test)])
    yield from compare_cost(trained, peer, "gap_fit", 2)
    yield from (Row(f"{trained['kernel']}: {key}", trained[key]) for key in ("sigma", "lambda"))
    for part, target in ("errors", Target(high=1)), ("properties", None):
        yield from (
            Row(key, value, peer.get(part, {}).get(key), "GAP", target)
            for key, value in ours[part].items()
        )
    yield speedup(
        "an atom's step: us",
        1e6 * ours["step_seconds"],
        scaled(peer, "step_seconds", 1e6),
        "QUIP",
        2,
    )
    yield from (Row(f"{key}, meV/atom", 1000 * ours[key]) for key in ("drift", "wander"))
