"""`represent` and `matrix` write what the definitions give."""

import numpy as np
import pytest

import naive
import synthetic
from problems import (
    RANK_COUNTS,
    assert_close,
    molecule_problem,
    read_dataset,
    representation_options,
    table_problem,
    written_features,
)


def written_matrix(kernridge, problem, *options, **launch):
    call = ("matrix", problem.write("train"), "-o", "matrix.h5")
    kernridge.run(*call, *representation_options(problem.representation), *options, **launch)
    return read_dataset("matrix.h5", "matrix")


def expected_matrix(problem):
    x = problem.features()[: problem.count]
    return naive.kernel_matrix(problem.kernel, problem.sigma, x, x)


@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        *(pytest.param(name, None, marks=pytest.mark.quick) for name in naive.REPRESENTATIONS),
        ("coulomb+bob", None),
        ("bob+inverse-distance+coulomb", None),
        ("coulomb", 3),
        ("bob", 4),
    ],
)
def test_features_follow_the_definition(kernridge, name, ranks):
    problem = molecule_problem(name, test_count=0)
    features = written_features(kernridge, problem.write("train"), name, ranks=ranks)
    assert_close(features, problem.features(), 1e-13)


def test_features_of_fewer_molecules_than_ranks(kernridge):
    problem = molecule_problem("bob", count=2, test_count=0)
    features = written_features(kernridge, problem.write("train"), "bob", ranks=6)
    assert_close(features, problem.features(), 1e-13)


@pytest.mark.parametrize("name", ["coulomb", "bob"])
def test_limit_sizes_the_features_by_the_molecules_kept(kernridge, name):
    random = np.random.default_rng(3)
    small = synthetic.mixed_molecules(random, 6, sizes=(1, 4))
    synthetic.write_xyz("all.xyz", small + synthetic.mixed_molecules(random, 3, (9, 9)), {})
    features = written_features(kernridge, "all.xyz", name, "--limit", 6)
    assert_close(features, naive.represent(name, small), 1e-13)


@pytest.mark.quick
@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_matrix_follows_the_definition(kernridge, kernel):
    problem = molecule_problem("coulomb", kernel=kernel)
    matrix = written_matrix(kernridge, problem, *problem.kernel_options())
    assert_close(matrix, expected_matrix(problem), 1e-11)


@pytest.mark.parametrize("features", [2, 7, 33, 600])
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_matrix_of_any_width_of_table(kernridge, kernel, features):
    problem = table_problem(count=301, features=features, kernel=kernel)
    matrix = written_matrix(kernridge, problem, *problem.kernel_options())
    assert_close(matrix, expected_matrix(problem), 1e-11)


@pytest.mark.parametrize("ranks", RANK_COUNTS[1:])
def test_matrix_is_in_input_order_on_any_number_of_ranks(kernridge, ranks):
    problem = molecule_problem("bob", count=5 if ranks == 6 else 61, kernel="laplacian")
    matrix = written_matrix(kernridge, problem, *problem.kernel_options(), ranks=ranks)
    assert_close(matrix, expected_matrix(problem), 1e-11)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "matern52"])
def test_distances_are_in_the_metric_of_the_kernel(kernridge, kernel):
    problem = molecule_problem("coulomb", test_count=0)
    matrix = written_matrix(kernridge, problem, "--distances", "--kernel", kernel)
    assert_close(matrix, naive.distances(kernel, problem.features(), problem.features()), 1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_features_far_from_zero_keep_their_digits(kernridge, kernel):
    problem = table_problem(kernel=kernel)
    problem.samples += 1e6
    matrix = written_matrix(kernridge, problem, *problem.kernel_options())
    assert_close(matrix, expected_matrix(problem), 1e-9)
