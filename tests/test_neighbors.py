"""`neighbors`, against a full sort of all the distances."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from problems import RANK_COUNTS, read_dataset
from synthetic import write_csv

quick = pytest.mark.quick


def clustered(count, width=12, seed=0):
    centres = np.random.default_rng(7).normal(size=(20, width))
    random = np.random.default_rng(seed)
    return centres[random.integers(20, size=count)] + 0.5 * random.normal(size=(count, width))


def all_distances(points, queries, metric="euclidean"):
    return np.linalg.norm(queries[:, None] - points, ord=1 if metric == "l1" else 2, axis=2)


def search(kernridge, points, queries, *options, **launch):
    np.savez("points.npz", x=points)
    np.savez("queries.npz", x=queries)
    return ask(kernridge, "points.npz", *options, **launch)


def ask(kernridge, known, *options, **launch):
    report = kernridge.json("neighbors", known, "queries.npz", "-o", "out.h5", *options, **launch)
    found = (read_dataset("out.h5", name) for name in ("neighbor", "distance"))
    indices, distances = (each.reshape(report["queries"], -1) for each in found)
    return report, indices.astype(int), distances


def recall_of(indices, distances):
    true = np.argsort(distances, axis=1)[:, : indices.shape[1]]
    return np.mean([np.isin(found, wanted) for found, wanted in zip(indices, true, strict=True)])


@pytest.mark.parametrize("metric", ["euclidean", "l1"])
@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), *RANK_COUNTS[1:]])
def test_exact_search(kernridge, metric, ranks):
    points, queries = clustered(1500), clustered(103, seed=1)
    options = "-k", 7, "--metric", metric
    report, indices, distances = search(kernridge, points, queries, *options, ranks=ranks)
    wanted = all_distances(points, queries, metric)
    assert (report["method"], report["recall"]) == ("exact", 1)
    np.testing.assert_array_equal(indices, np.argsort(wanted, axis=1)[:, :7])
    np.testing.assert_allclose(distances, np.sort(wanted, axis=1)[:, :7], rtol=1e-12)


@quick
@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 300), st.integers(1, 60), st.integers(1, 70)),
    size=st.sampled_from([1e-60, 1, 1e60]),
    closeness=st.sampled_from([0, 1e-9, 1e-5, 1]),
    simd=st.sampled_from(["baseline", "avx2", "avx512"]),
)
def test_single_precision_loses_no_neighbor(kernridge, seed, shape, size, closeness, simd):
    """Points in a few knots, too tight for single precision to tell apart."""
    random, (count, asked, width) = np.random.default_rng(seed), shape
    knots = random.normal(size=(4, width))[random.integers(4, size=count + asked)]
    both = size * (knots + closeness * random.normal(size=knots.shape))
    k = int(random.integers(1, count + 1))
    launch = {"env": {"KERNRIDGE_SIMD": simd}}
    _, indices, distances = search(kernridge, both[:count], both[count:], "-k", k, **launch)
    wanted = all_distances(both[:count], both[count:])
    np.testing.assert_allclose(distances, np.sort(wanted)[:, :k], rtol=1e-12, atol=size * 1e-14)
    np.testing.assert_allclose(
        np.take_along_axis(wanted, indices, 1), distances, 1e-12, size * 1e-14
    )
    assert all(len(set(row)) == k for row in indices)


@pytest.mark.parametrize(
    ("metric", "recall", "ranks"),
    [pytest.param("euclidean", 0.9, None, marks=quick), ("l1", 0.97, 3), ("euclidean", 0.995, 2)],
)
def test_a_graph_reaches_the_recall_that_it_reports(kernridge, metric, recall, ranks):
    points, queries = clustered(4000, 40), clustered(1200, 40, seed=1)
    options = "--method", "graph", "--recall", recall, "--metric", metric
    report, indices, distances = search(kernridge, points, queries, *options, ranks=ranks)
    wanted = np.vstack([all_distances(points, part, metric) for part in np.split(queries, 12)])
    assert report["method"] == "graph"
    assert recall_of(indices, wanted) > recall - 0.01
    assert report["recall"] == pytest.approx(recall_of(indices, wanted), abs=0.015)
    np.testing.assert_allclose(distances, np.take_along_axis(wanted, indices, 1), rtol=1e-5)


@quick
def test_a_graph_of_equal_points_still_gives_all_that_are_asked_for(kernridge):
    points = np.repeat(clustered(4, 3), 200, axis=0)
    _, indices, distances = search(kernridge, points, points[::100], "-k", 300, "--method", "graph")
    assert all(len(set(row)) == 300 for row in indices)
    assert np.isfinite(distances).all()


def train_with_graph(kernridge, points, **launch):
    np.savez("train.npz", x=points, y=points[:, 0])
    call = "train", "train.npz", "-o", "model.h5", "--solver", "local", "--neighbors", 20
    fixed = "--kernel", "gaussian", "--sigma", 3, "--lambda", 1e-3
    return kernridge.json(*call, *fixed, "--method", "graph", **launch)


def test_a_model_keeps_its_graph_for_any_number_of_ranks(kernridge):
    points, queries = clustered(3000), clustered(200, seed=1)
    assert train_with_graph(kernridge, points, ranks=3)["recall"] > 0.98
    np.savez("queries.npz", x=queries)
    runs = [ask(kernridge, "model.h5", "--method", "graph", ranks=n) for n in (None, 2, 4)]
    for report, indices, _ in runs:
        assert report["method"] == "graph"
        np.testing.assert_array_equal(indices, runs[0][1])
    assert recall_of(runs[0][1], all_distances(points, queries)) > 0.98


@quick
@pytest.mark.parametrize("value", [-1, 0.5, 3000, np.nan])
@pytest.mark.parametrize("place", [0, 1])
def test_a_damaged_graph_is_refused(kernridge, value, place):
    train_with_graph(kernridge, clustered(300))
    with h5py.File("model.h5", "r+") as file:
        file["graph/records"][place] = value
        del file["graph/records"].attrs["crc32"]
    assert "damaged: its 'graph'" in kernridge.fails("info", "model.h5")


@quick
def test_tables_are_matched_by_name_and_written_as_csv(kernridge):
    points = clustered(50, 2)
    write_csv("known.csv", points, {"y": points[:, 0] * 100})
    Path("asked.csv").write_text(f"f1,f0\n{points[7, 1]},{points[7, 0] + 1e-3}\n")
    kernridge.run("neighbors", "known.csv", "asked.csv", "-k", 1, "-o", "out.csv")
    header, row = Path("out.csv").read_text().split()
    assert header == "neighbor,distance"
    assert row.split(",")[0] == "7"
    assert float(row.split(",")[1]) == pytest.approx(1e-3)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2])
def test_the_benchmark(kernridge, ranks):
    with h5py.File("set.hdf5", "w") as file:
        file["train"], file["test"] = (clustered(n, 30, n).astype("f4") for n in (3000, 100))
        file.attrs["distance"] = "angular"
    call = "neighbors", "--benchmark", "set.hdf5", "--report", "page.html"
    report = kernridge.json(*call, ranks=ranks)
    assert (report["samples"], report["queries"], report["metric"]) == (3000, 100, "angular")
    assert report["search_curve"][0]["effort"] == 10
    assert 0.7 < report["search_curve"][0]["recall"] < 1
    assert "Speed and recall" in Path("page.html").read_text()


@quick
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("queries.npz", "-k", 11), "11 neighbours among 10"),
        (("queries.npz", "--metric", "cosine"), "euclidean"),
        (("queries.npz", "--recall", 1, "--method", "graph"), "below 1"),
        (("queries.npz", "--benchmark"), "either"),
        ((), "either"),
    ],
)
def test_wrong_calls(kernridge, options, words):
    search(kernridge, clustered(10), clustered(3))
    assert words in kernridge.fails("neighbors", "points.npz", *options, status=2)


def test_from_python():
    from kernridge import Study

    points, queries = clustered(200), clustered(5, seed=1)
    found = Study(points).neighbors(queries, 1)
    assert found["neighbor"].tolist() == all_distances(points, queries).argmin(1)[:, None].tolist()


@pytest.mark.parametrize("ranks", [None, 3])
def test_many_neighbours_among_ties_are_the_true_ones(kernridge, ranks):
    random = np.random.default_rng(0)
    points, queries = (random.integers(6, size=(n, 4)).astype(float) for n in (5000, 20))
    np.save("x.npy", points)
    np.save("q.npy", queries)
    kernridge.run("neighbors", "x.npy", "q.npy", "-k", 100, "-o", "near.h5", ranks=ranks)
    squares = ((queries[:, None] - points) ** 2).sum(axis=2)
    found = read_dataset("near.h5", "neighbor").astype(int)
    assert all(len(set(row)) == 100 for row in found)
    np.testing.assert_array_equal(np.take_along_axis(squares, found, 1), np.sort(squares)[:, :100])
