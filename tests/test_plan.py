"""`plan` gives legal layouts and honest sizes, and `train` refuses at once what cannot fit."""

import re
from pathlib import Path

import pytest

from problems import table_problem

FULL = ("--solver", "cholesky", "--storage", "full")
HALF = ("--solver", "cholesky", "--storage", "half")
INDEX_LIMIT = re.compile(r"32-bit|2\^31")


def planning_call(samples, *options):
    return ("plan", "--samples", samples, "--features", 30, *options)


def most_local_entries(plan):
    """Of the full block-cyclic matrix: the first rank has the most."""
    size, block = plan["rows"], plan["block_size"]
    rows, columns = (
        sum(min(block, size - start) for start in range(0, size, block * ranks))
        for ranks in plan["grid"]
    )
    return rows * columns


@pytest.mark.quick
@pytest.mark.parametrize("nodes", [1, 2, 3, 7, 32])
def test_the_layout_is_legal_on_any_number_of_nodes(kernridge, nodes):
    plan = kernridge.json(*planning_call(150_000, *FULL, "--nodes", nodes, "--memory", "256G"))
    assert (plan["samples"], plan["rows"], plan["nodes"]) == (150_000, 150_000, nodes)
    assert plan["ranks"] == nodes * plan["ranks_per_node"] == plan["grid"][0] * plan["grid"][1]
    assert most_local_entries(plan) < 2**31
    assert 8 * most_local_entries(plan) <= plan["memory_per_rank"]
    assert 8 * 150_000**2 / nodes <= plan["memory_per_node"] <= 256e9


def test_the_grid_is_near_square(kernridge):
    plan = kernridge.json(*planning_call(50_000, *FULL, "--nodes", 4, "--ranks-per-node", 8))
    assert sorted(plan["grid"]) == [4, 8]


def test_each_solver_takes_its_share_of_the_full_matrix(kernridge):
    def share(*options):
        call = planning_call(40_000, "--ranks-per-node", 2, "--memory", "100G", *options)
        return kernridge.json(*call)["memory_per_node"] / (8 * 40_000**2)

    assert 1 < share(*FULL) < 1.1
    assert 0.5 < share(*HALF) < 0.65
    assert 0.2 < share("--solver", "mixed", "--storage", "half") < 0.5


@pytest.mark.quick
def test_auto_picks_what_fits(kernridge):
    plan = kernridge.json(*planning_call(100_000, "--ranks-per-node", 2, "--memory", "12G"))
    assert plan["solver"] == "cg"
    assert plan["memory_per_node"] <= 12e9
    fitting = {entry["solver"] for entry in plan["alternatives"] if entry["fits"]}
    too_large = {e["solver"] for e in plan["alternatives"] if e["memory_per_node"] > 12e9}
    assert (fitting, too_large) == ({"cg"}, {"cholesky", "mixed"})


def test_half_storage_is_chosen_where_full_does_not_fit(kernridge):
    options = ("--solver", "cholesky", "--ranks-per-node", 2, "--memory", "10G")
    assert kernridge.json(*planning_call(40_000, *options))["storage"] == "half"


@pytest.mark.quick
def test_plan_fails_if_nothing_fits(kernridge):
    call = planning_call(10_000_000, "--memory", "1G")
    assert "memory" in kernridge.fails(*call)


def test_plan_knows_the_limit_of_32_bit_indices(kernridge):
    def call(ranks, storage):
        return planning_call(100_000, *storage, "--memory", "500G", "--ranks-per-node", ranks)

    assert INDEX_LIMIT.search(kernridge.fails(*call(4, FULL)))
    assert most_local_entries(kernridge.json(*call(6, FULL))) < 2**31
    assert kernridge.json(*call(4, HALF))["ranks"] == 4


def test_plan_gives_the_figures_that_train_uses(kernridge):
    problem = table_problem(500)
    trained = problem.train(kernridge, ranks=2)
    settings = (*problem.kernel_options(), "--lambda", problem.regularization)
    plan = kernridge.json("plan", "train.csv", "--solver", "cholesky", *settings, ranks=2)
    for key in "samples", "rows", "solver", "storage", "ranks", "grid", "block_size":
        assert plan[key] == trained[key], key
    assert plan["memory_per_rank"] == pytest.approx(trained["planned_memory_per_rank"], rel=0.1)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=pytest.mark.quick), 2])
def test_train_refuses_what_exceeds_the_memory(kernridge, ranks):
    call = table_problem(20_000).training_call()
    message = kernridge.fails(*call, "--memory", "1G", ranks=ranks)
    assert "memory" in message
    assert "cg" in message, "it should say what would fit"
    assert not Path("model.h5").exists()


def test_train_refuses_what_exceeds_32_bit_indices(kernridge):
    call = table_problem(46_400, features=2).training_call()
    assert INDEX_LIMIT.search(kernridge.fails(*call, "--storage", "full", "--memory", "500G"))
