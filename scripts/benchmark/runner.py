"""Runs kernridge and the peers as child processes, under the same conditions."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .workloads import Workload

Report = dict[str, Any]

# Set on some machines to keep OpenBLAS off its fastest kernels.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class RunError(Exception):
    """A benchmarked command failed."""


def run_timed(command: list[str], threads: int | None = None) -> Report:
    """The JSON object that the command prints, with `wall_seconds` added."""
    environment = {name: text for name, text in os.environ.items() if name not in BLAS_OVERRIDES}
    if threads:
        environment["OMP_NUM_THREADS"] = str(threads)
    start = time.perf_counter()
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise RunError(f"status {process.returncode} from {' '.join(command)}\n{process.stderr}")
    return {**json.loads(process.stdout), "wall_seconds": seconds}


@dataclass
class Runner:
    """Remembers each training, so that the cases which share one do not repeat it."""

    program: Path
    shared: Path
    scratch: Path
    with_peers: bool
    blas: dict[str, str] = field(default_factory=dict)  # by the name of the side that used it
    reports: dict[object, Report] = field(default_factory=dict)

    def kernridge(
        self, *arguments: object, ranks: int | None = 2, threads: int | None = None
    ) -> Report:
        launcher = ["mpirun", "-np", ranks] if ranks else []
        command = [*launcher, self.program, *arguments, "--json"]
        return run_timed([str(word) for word in command], threads)

    def train(
        self, workload: Workload, *options: str, ranks: int = 2, threads: int | None = None
    ) -> Report:
        """The report of `train`, with the saved model's path as `model`."""
        key = (workload, options, ranks, threads)
        if key not in self.reports:
            model = self.scratch / f"model-{len(self.reports)}.h5"
            data = workload.path(self.shared, "train")
            arguments = ("train", data, "-o", model, *workload.options(), *options)
            report = self.kernridge(*arguments, ranks=ranks, threads=threads)
            self.blas["kernridge"] = report["blas"]
            self.reports[key] = report | {"model": model}
        return self.reports[key]

    def test(self, workload: Workload, trained: Report) -> Report:
        return self.kernridge("test", trained["model"], workload.path(self.shared, "test"))

    def peer(self, workload: Workload, task: str = "fit") -> Report:
        """The report of a task in benchmark.peers; empty where the peers are left out."""
        if not self.with_peers:
            return {}
        key = (workload, task)
        if key not in self.reports:
            arguments = [task, json.dumps(asdict(workload)), str(self.shared), str(self.scratch)]
            self.reports[key] = run_timed([sys.executable, "-m", "benchmark.peers", *arguments])
            if "blas" in self.reports[key]:
                self.blas[workload.peer] = self.reports[key]["blas"]
        return self.reports[key]
