"""Laws that hold for any data, on cases that hypothesis draws; the same ones on every run."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import naive
from problems import assert_close, molecule_problem, table_problem

repeatable = settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    # Each example overwrites the files of the one before.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
seeds = st.integers(0, 2**32 - 1)
counts = st.integers(2, 90)
kernels = st.sampled_from(naive.KERNELS)
representations = st.sampled_from(list(naive.REPRESENTATIONS))
factors = st.floats(0.01, 100) | st.floats(-100, -0.01)


def fitted(kernridge, problem, *options):
    problem.train(kernridge, *options)
    return problem.predict(kernridge)


@repeatable
@given(seeds, representations, kernels)
def test_rigid_motions_change_nothing(kernridge, seed, representation, kernel):
    problem = molecule_problem(representation, seed=seed, kernel=kernel)
    before = fitted(kernridge, problem)
    random = np.random.default_rng(seed)
    for molecule in problem.samples:
        rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
        molecule.positions = molecule.positions @ rotation + random.uniform(-50, 50, 3)
    assert_close(fitted(kernridge, problem), before)


@repeatable
@given(seeds, kernels)
def test_the_order_of_atoms_changes_no_bag_of_bonds(kernridge, seed, kernel):
    problem = molecule_problem("bob", seed=seed, kernel=kernel)
    before = fitted(kernridge, problem)
    random = np.random.default_rng(seed)
    for molecule in problem.samples:
        order = random.permutation(len(molecule.numbers))
        molecule.numbers, molecule.positions = molecule.numbers[order], molecule.positions[order]
    assert_close(problem.predict(kernridge), before)


@repeatable
@given(seeds, representations, kernels)
def test_the_order_of_samples_only_orders_the_predictions(kernridge, seed, representation, kernel):
    problem = molecule_problem(representation, seed=seed, kernel=kernel)
    before = fitted(kernridge, problem)
    random = np.random.default_rng(seed)
    test_order = random.permutation(len(before))
    order = np.r_[random.permutation(problem.count), problem.count + test_order]
    problem.samples = [problem.samples[index] for index in order]
    problem.labels[:] = problem.labels[order]
    assert_close(fitted(kernridge, problem), before[test_order])


@repeatable
@given(seeds, counts, kernels, factors, factors)
def test_predictions_are_linear_in_the_labels(kernridge, seed, count, kernel, factor, shift):
    problem = table_problem(count, seed=seed, kernel=kernel)
    other = np.cos(problem.samples[:, 2])
    problem.columns |= {"z": other, "blend": factor * problem.labels + other + shift}
    y, z, blend = fitted(kernridge, problem, "--label", "y", "--label", "z", "--label", "blend").T
    assert_close(blend, factor * y + z + shift)


@repeatable
@given(seeds, counts, kernels)
def test_a_weight_of_two_is_the_sample_twice(kernridge, seed, count, kernel):
    problem = table_problem(count, seed=seed, kernel=kernel, regularization=0.3)
    problem.columns["w"] = np.r_[2, np.ones(len(problem.labels) - 1)]
    weighted = fitted(kernridge, problem, "--weight", "w")
    problem.samples = np.vstack([problem.samples[0], problem.samples])
    problem.columns = {"y": np.r_[problem.labels[0], problem.labels]}
    problem.count += 1
    assert_close(fitted(kernridge, problem), weighted)


@repeatable
@given(seeds, counts, st.integers(2, 40), kernels, st.integers(1, 40), st.booleans())
def test_any_shape_and_block_size_give_the_dense_answer(
    kernridge, seed, count, features, kernel, block_size, is_half
):
    problem = table_problem(count, features=features, seed=seed, kernel=kernel)
    layout = ("--block-size", block_size, "--storage", "half" if is_half else "full")
    assert_close(fitted(kernridge, problem, *layout), problem.expected())
