"""The cases for many ranks, slow links and larger machines."""

import re
from collections.abc import Iterator
from pathlib import Path

from .runner import Runner, run_timed
from .table import Row, within
from .workloads import Workload

PER_MEGABYTE = 1e-6


def training_call(runner: Runner, workload: Workload, solver: str) -> list[str]:
    data = workload.path(runner.shared, "train")
    model = runner.scratch / "spread.h5"
    words = (runner.program, "train", data, "-o", model, *workload.options(), "--solver", solver)
    return [str(word) for word in (*words, "--json")]


def bytes_sent(profile: Path) -> int:
    """Open MPI's monitoring lists messages as E and those within collectives as I."""
    return sum(map(int, re.findall(r"^[EI]\s+\d+\s+\d+\s+(\d+) bytes", profile.read_text(), re.M)))


def many_ranks(runner: Runner, workload: Workload, solvers: list[str]) -> Iterator[Row]:
    """Oversubscribed. Gathering on one rank would set the largest apart from the mean."""
    for solver in solvers:
        for ranks in 4, 16, 64:
            prefix = runner.scratch / f"sent-{solver}-{ranks}"
            settings = {
                "mpi_yield_when_idle": 1,
                "pml_monitoring_enable": 2,
                "pml_monitoring_enable_output": 3,
                "pml_monitoring_filename": prefix,
            }
            launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]
            launcher += [str(word) for pair in settings.items() for word in ("--mca", *pair)]
            report = run_timed(launcher + training_call(runner, workload, solver))
            sent = [bytes_sent(Path(f"{prefix}.{rank}.prof")) for rank in range(ranks)]
            for name, most, total in (
                ("held", report["peak_memory_per_rank"], report["peak_memory"]),
                ("sent", max(sent), sum(sent)),
            ):
                mean = total / ranks * PER_MEGABYTE
                yield Row(f"{solver}, {ranks}: most MB {name}", most * PER_MEGABYTE, mean, "mean")


def slow_links(runner: Runner, workload: Workload, solvers: list[str]) -> Iterator[Row]:
    """One rank on each of two hosts, whose link the plan measures. Needs root."""
    for solver in solvers:
        for rate in "200mbit", "1gbit":
            call = training_call(runner, workload, solver)
            report = run_timed(["scripts/on-hosts", rate, "1", *call])
            times = report["solve_seconds"], report["planned_seconds"]
            yield Row(f"{solver}, {rate}: s", *times, "plan", within(0.3))


def projections(runner: Runner, _workload: Workload, _solvers: list[str]) -> Iterator[Row]:
    """What `plan` says for nodes of 64 cores like this machine's, with 256 GB and 100 Gbit/s."""
    machine = ("--ranks-per-node", 64, "--threads", 1, "--memory", "256G", "--network", "12.5G")
    for samples, nodes in (1e5, 1), (1e5, 4), (5e5, 16), (1e6, 64), (2e6, 128), (2e6, 256):
        size = ("--samples", int(samples), "--features", 400, "--nodes", nodes)
        plan = runner.kernridge("plan", *size, *machine, "--solver", "cholesky")
        name = f"{samples:.0e} on {nodes}"
        yield Row(f"{name}: s", plan["seconds"])
        yield Row(f"{name}: GB a node", plan["memory_per_node"] * 1e-9)
