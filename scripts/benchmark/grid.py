"""Whether `auto` stays exact, and never much slower than `cholesky`, on settings of every kind."""

import csv
import gzip
import itertools
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from .runner import RunError, Runner
from .table import Row, Target
from .workloads import Workload

ROWS = 7000
TRIALS_PER_SET = 8
# The files, the rows of a sample, and the options that every trial on them shares.
SETS: dict[str, tuple[int, tuple[str, ...]]] = {
    "qm7-{}.xyz.gz": (1, ("--representation", "bob")),
    "qm9-{}.xyz.gz": (1, ("--representation", "coulomb")),
    "h2co-{}.xyz.gz": (1, ()),
    "heh2-{}.xyz.gz": (4, ()),
    "ethanol-{}.npz": (22, ()),
    "toluene-{}.npz": (40, ()),
    "aspirin-{}.npz": (58, ()),
    "protein-{}.csv.gz": (1, ("--standardize",)),
    "sgemm-{}.csv.gz": (1, ("--standardize",)),
}
KERNELS = ("gaussian", "laplacian", "matern32", "matern52")
WIDTHS = (0.1, 0.3, 1, 10)  # times the median distance
LAMBDAS = (1e-12, 1e-10, 1e-8, 1e-5, 1e-2, 1)


def sorted_with_repeats(source: Path, target: Path) -> Path:
    """A table in the order of its label, in which every tenth row comes twice."""
    with gzip.open(source, "rt") as table:
        header, *rows = itertools.islice(table, ROWS)
    rows = sorted(rows + rows[::10], key=lambda row: float(row.rsplit(",", 1)[1]))
    target.write_text(header + "".join(rows))
    return target


def fit(runner: Runner, train: Path, test: Path, *options: object) -> tuple[float, list[float]]:
    """The seconds of the solve and the test predictions."""
    model, output = runner.scratch / "grid.h5", runner.scratch / "grid.csv"
    report = runner.kernridge("train", train, "-o", model, *options)
    runner.kernridge("predict", model, test, "-o", output, "--limit", 1000, ranks=None)
    with output.open() as table:
        return report["solve_seconds"], [float(row["prediction"]) for row in csv.DictReader(table)]


def mean_difference(first: list[float], second: list[float]) -> float:
    return sum(abs(a - b) for a, b in zip(first, second, strict=True)) / len(first)


def trial(runner: Runner, train: Path, test: Path, *options: object) -> tuple[float, float] | None:
    """auto's time and its difference, over what each may be. None if the matrix is singular."""
    try:
        direct_seconds, direct = fit(runner, train, test, *options, "--solver", "cholesky")
    except RunError as error:
        if "positive definite" in str(error):
            return None
        raise
    model = runner.scratch / "grid.h5"
    allowed = 1e-3 * runner.kernridge("test", model, test, "--limit", 1000, ranks=None)["mae"]
    seconds, chosen = fit(runner, train, test, *options)
    difference = mean_difference(chosen, direct)
    if difference > allowed:  # another block size shows the direct solve's own rounding
        _, other = fit(runner, train, test, *options, "--solver", "cholesky", "--block-size", 96)
        allowed = max(allowed, 2 * mean_difference(other, direct))
    return seconds / direct_seconds, difference / allowed


def grid(runner: Runner, _workload: Workload, _solvers: list[str]) -> Iterator[Row]:
    draw = random.Random(0)
    for files, (rows_per_sample, shared_options) in SETS.items():
        train, test = (runner.shared / "data" / files.format(part) for part in ("train", "test"))
        if files.endswith(".csv.gz"):
            train = sorted_with_repeats(train, runner.scratch / "sorted.csv")
        results = []
        for index in range(TRIALS_PER_SET):
            kernel = KERNELS[index % len(KERNELS)]
            if kernel == "laplacian" and rows_per_sample > 1:  # it has no forces
                kernel = "matern52"
            model = (*shared_options, "--kernel", kernel)
            probe = ("matrix", train, "-o", runner.scratch / "k.h5", "--limit", 500, *model)
            sigma = runner.kernridge(*probe, ranks=None)["sigma"] * draw.choice(WIDTHS)
            options = (*model, "--sigma", f"{sigma:.3g}", "--lambda", draw.choice(LAMBDAS))
            result = trial(runner, train, test, *options, "--limit", ROWS // rows_per_sample)
            print(files.format("train"), *options, result or "singular", file=sys.stderr)
            results += [result] if result else []
        times, differences = zip(*results, strict=True)
        name = files.split("-")[0]
        yield Row(f"{name}: slowest of {len(results)}", max(times), 1, "cholesky", Target(high=1.6))
        yield Row(f"{name}: largest difference", max(differences), 1, "allowed", Target(high=1))
