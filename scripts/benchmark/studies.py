"""The cases for cross-validation, scans, tuning and variances."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from .runner import Report, RunError, Runner
from .table import Row, Target, speedup
from .workloads import SCANNED_LAMBDAS, SCANNED_SIGMAS, Workload

MOST_STEPS = 6


def leave_one_out(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    trained = runner.train(workload, "--solver", "cholesky")
    ours = runner.kernridge("cv", workload.path(runner.shared, "train"), *workload.options())
    yield Row("cv: s", ours["wall_seconds"], trained["wall_seconds"], "cholesky", Target(high=2.2))
    yield Row("cv: MAE", ours["mae"], runner.test(workload, trained)["mae"], "the test set's")


def scanning(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    """The peers do the same work for every sigma, so they are timed on one."""
    sigmas, lambdas = (",".join(map(str, each)) for each in (SCANNED_SIGMAS, SCANNED_LAMBDAS))
    ours = runner.kernridge(
        *("scan", workload.path(runner.shared, "train"), "--limit", workload.samples),
        *("--representation", workload.representation, "--kernel", workload.kernel),
        *("--baseline", "mean", "--sigmas", sigmas, "--lambdas", lambdas, "--fixed-range"),
    )
    for name, least in ("sklearn", 10), ("himalaya", 2):
        one = runner.peer(replace(workload, peer=name)).get("fit_seconds")
        yield speedup(
            "scan: s", ours["wall_seconds"], one and one * len(SCANNED_SIGMAS), name, least
        )


def untuned(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    """Against the best test error on a grid about the choice, which grows towards it."""
    error = "force_mae" if workload.forces else "mae"
    test = workload.path(runner.shared, "test")
    model = runner.scratch / "untuned.h5"

    def train(*options: object) -> Report:
        data = workload.path(runner.shared, "train"), "--limit", workload.samples
        return runner.kernridge("train", *data, "-o", model, "--test", test, *options)

    chosen = train()
    share = 1 - chosen["solve_seconds"] / chosen["wall_seconds"]
    yield Row("outside the solve: share", share)
    coverage = runner.kernridge("test", model, test, "--variance")
    yield Row(
        f"{coverage['variance']}: coverage", coverage["coverage"], 1, "all", Target(0.85, 0.95)
    )

    family = ("--representation", chosen["representation"], "--kernel", chosen["kernel"])
    scaling = ("--standardize",) * chosen["standardize"]
    errors, best = {(0, 0): chosen[error]}, (0, 0)
    for steps in itertools.count():
        moves = (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)
        for i, j in {(best[0] + di, best[1] + dj) for di, dj in moves} - errors.keys():
            point = "--sigma", chosen["sigma"] * 1.5**i, "--lambda", chosen["lambda"] * 5.0**j
            try:
                errors[i, j] = train(*family, *scaling, *point)[error]
            except RunError:  # not positive definite
                errors[i, j] = float("inf")
        last, best = best, min(errors, key=lambda key: errors[key])
        if errors[best] > 0.99 * errors[last] or steps == MOST_STEPS:
            break
    yield Row(
        error, chosen[error], errors[best], f"{best}, best of {len(errors)}", Target(high=1.05)
    )
