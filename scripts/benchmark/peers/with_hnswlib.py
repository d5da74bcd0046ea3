"""hnswlib's own package, with kernridge's settings of the graph; faiss for exact search."""

from functools import partial
from pathlib import Path
from typing import Any

import faiss
import h5py
import hnswlib
import numpy as np

from ..runner import Report
from ..workloads import Workload
from .measure import Array, mean_absolute_error, timed

COUNT, LOCAL_COUNT, BATCH = 10, 256, 8


def build(points: Any) -> Any:
    index = hnswlib.Index("l2", points.shape[1])
    index.init_index(len(points), M=16, ef_construction=100)
    index.add_items(points)
    return index


def search(workload: Workload, shared: Path) -> Report:
    with h5py.File(workload.path(shared, "")) as file:
        points, queries = file["train"][()], file["test"][()]
    flat = faiss.IndexFlatL2(points.shape[1])
    flat.add(points)
    (_, truth), exact_seconds = timed(lambda: flat.search(queries, COUNT))
    index, build_seconds = timed(lambda: build(points))
    curve: list[Report] = []
    effort = COUNT
    while not curve or curve[-1]["recall"] < 0.98:
        index.set_ef(effort)
        (found, _), seconds = timed(partial(index.knn_query, queries, COUNT))
        recall = float((found[:, :, None] == truth[:, None, :]).any(axis=2).mean())
        curve.append({"recall": recall, "queries_per_second": len(queries) / seconds})
        effort += 1 + effort // 4
    rate = len(queries) / exact_seconds
    return {"exact_queries_per_second": rate, "build_seconds": build_seconds, "search_curve": curve}


def fit(workload: Workload, shared: Path) -> Report:
    """A ridge regression on each query's neighbours, in batches that stay in the cache."""
    table, test = (
        np.loadtxt(workload.path(shared, part), delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    table = table[: workload.samples]
    mean, deviation = table.mean(axis=0), table.std(axis=0)
    x, queries = (((each - mean) / deviation)[:, :-1] / workload.sigma for each in (table, test))
    labels = table[:, -1] - mean[-1]
    index, build_seconds = timed(lambda: build(x))

    def solve(asked: Array, near: Any) -> Array:
        points = x[near] - asked[:, None]
        halves = np.sum(points**2, axis=2) / 2
        matrices = points @ points.transpose(0, 2, 1)
        matrices -= halves[:, :, None]
        matrices -= halves[:, None, :]
        np.exp(matrices, out=matrices)
        matrices[:, range(LOCAL_COUNT), range(LOCAL_COUNT)] += workload.regularization
        alpha = np.linalg.solve(matrices, labels[near][:, :, None])[:, :, 0]
        return np.asarray(np.sum(np.exp(-halves) * alpha, axis=1) + mean[-1])

    def predict() -> Array:
        near = index.knn_query(queries, LOCAL_COUNT)[0]
        starts = range(0, len(queries), BATCH)
        return np.concatenate([solve(queries[i : i + BATCH], near[i : i + BATCH]) for i in starts])

    predicted, seconds = timed(predict)
    error = mean_absolute_error(predicted, test[:, -1])
    return {"fit_seconds": build_seconds, "predict_seconds": seconds, "mae": error}
