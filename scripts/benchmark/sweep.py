"""Every command on shapes that nothing was tuned to, beside the same calls of the library."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .generated import clustered
from .runner import Runner, run_timed
from .table import Row
from .workloads import Workload

TINY, TEST_SHARE = 20, 10


def table(width: int, labels: int, count: int) -> dict[str, Any]:
    x = clustered(count, width)
    waves = np.random.default_rng(1).normal(size=(width, labels)) / np.sqrt(width)
    return {"x": x, "y": np.sin(x @ waves).squeeze()}


def springs(atoms: int, count: int) -> dict[str, Any]:
    """A block of four elements, whose atoms are all joined by springs."""
    layout, random = np.random.default_rng(0), np.random.default_rng(count)
    rest = 1.5 * np.argwhere(np.ones((5, 5, 4)))[:atoms] + layout.normal(0, 0.2, (atoms, 3))
    positions = rest + random.normal(0, 0.05, (count, atoms, 3))
    gaps = positions[:, :, None] - positions[:, None]
    lengths = np.linalg.norm(gaps, axis=3) + np.eye(atoms)
    stretch = lengths - np.linalg.norm(rest[:, None] - rest, axis=2) - np.eye(atoms)
    return {
        **{"z": layout.choice([1, 6, 7, 8], atoms), "R": positions, "e_unit": "eV"},
        "E": (stretch**2).sum(axis=(1, 2)) / 4,
        "F": -((stretch / lengths)[..., None] * gaps).sum(axis=2),
    }


# What makes the samples, the rows of the matrix for each, and the settings.
SHAPES: dict[str, tuple[Callable[[int], dict[str, Any]], int, dict[str, object]]] = {
    "3 features": (partial(table, 3, 1), 1, {"sigma": 1}),
    "5,000 features": (partial(table, 5000, 1), 4, {"sigma": 100}),
    "100 labels": (partial(table, 20, 100), 1, {"sigma": 5}),
    "3 atoms": (partial(springs, 3), 4, {"sigma": 0.2}),
    "100 atoms": (partial(springs, 100), 300, {"sigma": 1}),
    "100 atoms, fchl19": (
        partial(springs, 100),
        250,
        {"sigma": 4, "representation": "fchl19", "fit": "energy"},
    ),
}


def python_seconds(train: Path, test: Path, settings: dict[str, Any]) -> dict[str, float]:
    from kernridge import Model, Study

    seconds = {}

    def timed(name: str, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        seconds[name] = time.perf_counter() - start
        return result

    def study() -> Any:
        return Study(train, **settings)

    model = timed("train", lambda: Model.train(train, **settings))
    timed(
        "predict",
        lambda: (
            model.predict_surface(test) if "force_lambda" in model.report else model.predict(test)
        ),
    )
    timed("plan", lambda: study().plan())
    timed("cv", lambda: study().cross_validate())
    timed("ablate", lambda: study().ablate(drop_samples=[0, 1]))
    timed("explain", lambda: model.explain(train))
    timed("select", lambda: Study(test).select(count=10))
    timed("neighbors", lambda: Study(train).neighbors(test, 5))
    return seconds


def sweep_shape(runner: Runner, name: str, count: int) -> Iterator[Row]:
    make, _, own = SHAPES[name]
    train, test, model, out = (
        runner.scratch / f"sweep-{part}" for part in ("train.npz", "test.npz", "m.h5", "out.h5")
    )
    np.savez(train, **make(count))
    np.savez(test, **make(TEST_SHARE * count))
    settings = own | {"kernel": "gaussian", "lambda": 1e-6}
    fixed = train, *(f"--{key}={value}" for key, value in settings.items())
    calls = {
        "info": ("info", test),
        "represent": ("represent", test, "-o", out),
        "plan": ("plan", *fixed),
        "untuned train": ("train", train, "-o", model, *fixed[2:-2]),
        "train": ("train", *fixed, "-o", model),
        "predict": ("predict", model, test, "-o", out),
        "test --variance": ("test", model, train, "--variance"),
        "cv": ("cv", *fixed),
        "scan": ("scan", train, *fixed[2:-1], "--fixed-range", "--sigmas", own["sigma"]),
        "curve": ("curve", *fixed),
        "ablate": ("ablate", *fixed, "--drop-samples", "0-1"),
        "explain": ("explain", model, train),
        "select": ("select", test, "--count", 10, "-o", out),
        "matrix": ("matrix", train, "-o", out),
        "neighbors": ("neighbors", train, test, "-k", 5, "-o", out),
    }
    words = [word for pair in settings.items() for word in pair]
    from_c = runner.program.with_name("library_calls"), train, test, *words
    libraries = {
        "C": run_timed([str(word) for word in from_c]),
        "Python": python_seconds(train, test, settings),
    }
    for command, call in calls.items():
        seconds = runner.kernridge(*call, ranks=None)["wall_seconds"]
        for way in libraries if command in libraries["C"] else ["C"]:
            yield Row(f"{name}, {count}: {command}", seconds, libraries[way].get(command), way)


def sweep(runner: Runner, workload: Workload, _: list[str]) -> Iterator[Row]:
    for name, (_make, rows, _settings) in SHAPES.items():
        for count in sorted({TINY, max(TINY, workload.samples // rows)}):
            yield from sweep_shape(runner, name, count)
