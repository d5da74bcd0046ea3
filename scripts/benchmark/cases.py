"""What each case measures, and its targets."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from . import atoms, millions
from .cluster import many_ranks, projections, slow_links
from .grid import grid
from .runner import Runner, run_timed
from .studies import leave_one_out, scanning, untuned
from .sweep import sweep
from .table import MEV_PER_KCAL_MOL, PER_GIGABYTE, Row, Target, gigabytes, scaled, speedup, within
from .workloads import (
    ASPIRIN,
    ETHANOL,
    FCHL19_ETHANOL,
    FCHL19_QM9,
    GENERATED,
    H2CO,
    HEH2,
    PROTEIN,
    QM7_BOB,
    QM7_COULOMB,
    QM9,
    SGEMM,
    SILICON,
    TOLUENE,
    Workload,
)

Solvers = list[str]


def training(
    speedups: dict[str, float], runner: Runner, workload: Workload, solvers: Solvers
) -> Iterator[Row]:
    """A unique model: the error must be the peer's."""
    peer, name = runner.peer(workload), workload.peer
    for solver in solvers:
        ours = runner.train(workload, "--solver", solver)
        shown = solver if solver == ours["solver"] else f"{solver} ({ours['solver']})"
        least = speedups.get(solver)
        lean = Target(high=0.7) if least and solver == "auto" else None
        mae = runner.test(workload, ours)["mae"]
        yield speedup(f"{shown}: s", ours["wall_seconds"], peer.get("fit_seconds"), name, least)
        yield Row(f"{shown}: GB", gigabytes(ours), gigabytes(peer), name, lean)
        yield Row(f"{shown}: MAE", mae, peer.get("mae"), name, within(0.002))


def force_training(
    least: float, most_gigabytes: float | None, runner: Runner, workload: Workload, solvers: Solvers
) -> Iterator[Row]:
    """The model may differ from the peer's: the errors must be no worse."""
    peer, name = runner.peer(workload), workload.peer
    for solver in solvers:
        ours = runner.train(workload, "--solver", solver)
        scores = runner.test(workload, ours)
        judged = solver == "auto"
        times = ours["wall_seconds"], peer.get("fit_seconds")
        yield speedup(f"{solver}: s", *times, name, least if judged else None)
        yield Row(f"{solver}: GB", gigabytes(ours), gigabytes(peer), name)
        if judged and most_gigabytes:
            yield Row(f"{solver}: GB", gigabytes(ours), most_gigabytes, "limit", Target(high=1))
        for key, unit in ("mae", "meV"), ("force_mae", "meV/A"):
            our_error, peer_error = (scaled(side, key, MEV_PER_KCAL_MOL) for side in (scores, peer))
            yield Row(f"{solver}: MAE, {unit}", our_error, peer_error, name, Target(high=1.02))


def prediction(least: float, runner: Runner, workload: Workload, solvers: Solvers) -> Iterator[Row]:
    peer_seconds = runner.peer(workload).get("predict_seconds")
    ours = runner.test(workload, runner.train(workload, "--solver", solvers[-1]))
    yield speedup("prediction: s", ours["predict_seconds"], peer_seconds, workload.peer, least)


def single_structure(runner: Runner, workload: Workload, _: Solvers) -> Iterator[Row]:
    peer_microseconds = scaled(runner.peer(workload), "single_seconds", 1e6)
    model, data = (
        runner.train(workload, "--solver", "auto")["model"],
        workload.path(runner.shared, "test"),
    )
    positions = runner.scratch / "positions.raw"
    np.load(data)["coords"].tofile(positions)
    commands = {
        "C": (10, [runner.program.with_name("single_structure"), model, data, positions]),
        "ASE": (5, [sys.executable, "-m", "benchmark.through_ase", model, data]),
    }
    for way, (least, command) in commands.items():
        ours = scaled(run_timed([str(word) for word in command]), "single_seconds", 1e6)
        yield speedup(f"from {way}: us", ours, peer_microseconds, workload.peer, least)


def scaling(runner: Runner, workload: Workload, _: Solvers) -> Iterator[Row]:
    one, two = (runner.train(workload, "--solver", "cholesky", ranks=n, threads=1) for n in (1, 2))
    yield speedup("2 ranks: s", two["wall_seconds"], one["wall_seconds"], "1 rank", 2 * 0.85)


def representing(runner: Runner, workload: Workload, _: Solvers) -> Iterator[Row]:
    peer_seconds = runner.peer(workload, "represent").get("represent_seconds")
    ours = runner.kernridge(
        *("represent", workload.path(runner.shared, "train"), "-o", runner.scratch / "features.h5"),
        *("--representation", workload.representation, "--limit", workload.samples),
    )
    yield speedup("read and write: s", ours["wall_seconds"], peer_seconds, "ASE with qmllib", 10)


def planning(runner: Runner, workload: Workload, solvers: Solvers) -> Iterator[Row]:
    data = workload.path(runner.shared, "train")
    for solver in solvers:
        plan = runner.kernridge("plan", data, *workload.options(), "--solver", solver)
        run = runner.train(workload, "--solver", solver)
        planned = scaled(plan, "memory_per_rank", PER_GIGABYTE)
        measured = scaled(run, "peak_memory_per_rank", PER_GIGABYTE)
        yield Row(f"{solver}: GB a rank", measured, planned, "plan", within(0.1))
        yield Row(f"{solver}: s", run["wall_seconds"], plan["seconds"], "plan", within(0.3))


def pivoting(runner: Runner, workload: Workload, _: Solvers) -> Iterator[Row]:
    random, leverage = (
        runner.train(workload, "--solver", "cg", "--pivots", kind)
        for kind in ("random", "leverage")
    )
    for key in "head", "iterations", "solve_seconds":
        yield Row(f"random: {key}", random[key], leverage[key], "leverage")


def factor_rate(runner: Runner, most_rows: int) -> float:
    """Operations a second of one pdpotrf."""
    workload = replace(H2CO, samples=min(H2CO.samples, most_rows))
    report = runner.train(workload, "--solver", "cholesky", "--storage", "full")
    return float(report["rows"] ** 3 / 3 / report["factor_seconds"])


def large(
    allowed_gigabytes: int | None,
    rows_per_sample: int,
    runner: Runner,
    workload: Workload,
    _: Solvers,
) -> Iterator[Row]:
    """Too large for a full matrix: `auto` within the memory allowed, else `cholesky`."""
    rows = workload.samples * rows_per_sample
    full_seconds = rows**3 / 3 / factor_rate(runner, rows)
    if allowed_gigabytes:
        saving = "--checkpoint", str(runner.scratch / f"checkpoint-{rows}")
        ours, least = runner.train(workload, "--memory", f"{allowed_gigabytes}G", *saving), 2
        times = ours["checkpoint_seconds"], ours["wall_seconds"]
        yield Row(f"{ours['checkpoints']} saves: s", *times, "the run", Target(high=0.05))
    else:
        ours, least = runner.train(workload, "--solver", "cholesky"), None
    solver, scores = ours["solver"], runner.test(workload, ours)
    fits = Target(high=1) if allowed_gigabytes else None
    yield speedup(f"{solver}: s", ours["wall_seconds"], full_seconds, "n^3/3 by pdpotrf", least)
    yield Row(f"{solver}: GB", gigabytes(ours), allowed_gigabytes, "limit", fits)
    peak, planned = (
        scaled(ours, f"{k}_memory_per_rank", PER_GIGABYTE) for k in ("peak", "planned")
    )
    yield Row(f"{solver}: GB a rank", peak, planned, "plan", within(0.1))
    yield Row(f"{solver}: s", ours["wall_seconds"], ours["planned_seconds"], "plan", within(0.3))
    yield from (Row(f"{solver}: {key}", ours[key]) for key in ("iterations", "residual"))
    yield from (Row(f"{solver}: {k}", scores[k]) for k in ("mae", "force_mae") if k in scores)


@dataclass(frozen=True)
class Case:
    workload: Workload
    measure: Callable[[Runner, Workload, Solvers], Iterator[Row]]


CASES = {
    "qm7-coulomb": Case(QM7_COULOMB, partial(training, {})),
    "qm7-bob": Case(QM7_BOB, partial(training, {})),
    "qm9": Case(QM9, partial(training, {"cholesky": 1.8, "auto": 4})),
    "h2co": Case(H2CO, partial(training, {"cholesky": 0.9, "auto": 1.5})),
    "protein": Case(PROTEIN, partial(training, {"cholesky": 0.9, "auto": 6})),
    "predict-qm9": Case(QM9, partial(prediction, 10)),
    "predict-h2co": Case(H2CO, partial(prediction, 4)),
    "scaling": Case(H2CO, scaling),
    "represent": Case(replace(QM9, samples=120000), representing),
    "plan-qm9": Case(QM9, planning),
    "plan-h2co": Case(H2CO, planning),
    "plan-protein": Case(PROTEIN, planning),
    "pivots-qm9": Case(QM9, pivoting),
    "pivots-h2co": Case(H2CO, pivoting),
    "ethanol-forces": Case(ETHANOL, partial(force_training, 8, 2)),
    "aspirin-forces": Case(ASPIRIN, partial(force_training, 3, None)),
    "single-structure": Case(ETHANOL, single_structure),
    "loo-qm7": Case(QM7_COULOMB, leave_one_out),
    "loo-h2co": Case(H2CO, leave_one_out),
    "scan": Case(QM7_COULOMB, scanning),
    "untuned-qm7": Case(QM7_COULOMB, untuned),
    "fchl19-qm9": Case(FCHL19_QM9, atoms.molecules),
    "local": Case(SGEMM, millions.local),
}
# These run only when named.
LARGE_CASES = {
    "grid": Case(QM9, grid),
    "fchl19-curve": Case(replace(FCHL19_QM9, samples=20000), atoms.learning_curve),
    "fchl19-ethanol": Case(FCHL19_ETHANOL, atoms.trajectory),
    "silicon": Case(SILICON, atoms.silicon),
    "nystrom-heh2": Case(HEH2, millions.sparse_surface),
    "nystrom-table": Case(GENERATED, millions.sparse_table),
    "search-25": Case(replace(GENERATED, peer="hnswlib"), partial(millions.searching, 25)),
    "search-96": Case(replace(GENERATED, peer="hnswlib"), partial(millions.searching, 96)),
    "ranks": Case(replace(QM9, samples=10000), many_ranks),
    "links": Case(replace(QM9, samples=8000), slow_links),
    "sweep": Case(replace(GENERATED, samples=5000), sweep),
    "projections": Case(QM9, projections),
    "untuned-h2co": Case(replace(H2CO, samples=30750), untuned),
    "untuned-protein": Case(replace(PROTEIN, samples=41730), untuned),
    "untuned-toluene": Case(TOLUENE, untuned),
    "qm9-66000": Case(replace(QM9, samples=66000), partial(large, None, 1)),
    "qm9-100000": Case(replace(QM9, samples=100000), partial(large, 12, 1)),
    "aspirin-1000": Case(replace(ASPIRIN, samples=1000), partial(large, 10, 63)),
}
