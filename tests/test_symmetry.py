"""The group that a model is invariant under, and structures whose atoms come in another order."""

from pathlib import Path

import numpy as np
import pytest
from ase import Atoms
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import naive
from problems import read_dataset
from surfaces import (
    expected,
    features_and_jacobian,
    labelled,
    like_atom_exchanges,
    predict,
    shaken,
    train,
    write,
)

quick = pytest.mark.quick


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("H2CO", 2),
        ("CH4", 24),
        pytest.param("CH3CH2OH", 12, marks=quick),
        ("C6H6", 12),
        ("C2H6", 72),
    ],
)
def test_the_order_of_the_group(kernridge, name, order):
    assert train(kernridge, shaken(name, 4, spread=0.02))["permutations"] == order


def test_a_reactive_system_gets_every_exchange(kernridge):
    steady = shaken("C2H4", 10, spread=0.02)
    assert train(kernridge, steady)["permutations"] == 8
    for atoms in steady[6:]:
        atoms.positions[2] *= 2.5
    assert train(kernridge, list(map(labelled, steady)))["permutations"] == 48


@quick
def test_too_large_a_group_shrinks_to_a_subgroup(kernridge):
    training = shaken("isobutane", 3, spread=0.02)
    report = train(kernridge, training, "--lambda", 1e-10)
    assert 1 < report["permutations"] <= 128
    assert 1296 % report["permutations"] == 0
    kernridge.run(
        "matrix", write("many.xyz", shaken("isobutane", 40)), "-o", "k.h5", "--sigma", 0.3
    )
    matrix = read_dataset("k.h5", "matrix")
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-14)
    assert np.linalg.eigvalsh(matrix).min() > 0


@pytest.mark.parametrize("text", ["1 3 4 2\n", "# turn\r\n[0, 2, 3, 1]\r\n\r\n"])
@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 2])
def test_a_list_of_permutations_is_closed(kernridge, text, ranks):
    Path("turn.txt").write_text(text)
    training, test = shaken("NH3", 8), shaken("NH3", 3, seed=1)
    assert train(kernridge, training, "--symmetry", "turn.txt", ranks=ranks)["permutations"] == 3
    wanted = expected(training, test, group=[[0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2]])
    np.testing.assert_allclose(predict(kernridge, test)[1], wanted[1], atol=1e-6)


@quick
@pytest.mark.parametrize("line", ["2 1 3 4", "1 2 3", "1 2 2 4"])
def test_a_wrong_permutation_is_refused(kernridge, line):
    Path("turn.txt").write_text(f"1 2 3 4\n{line}\n")
    call = ("train", write("train.xyz", shaken("NH3", 8)), "-o", "model.h5")
    assert "turn.txt, line 2" in kernridge.fails(*call, "--symmetry", "turn.txt")


@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_the_kernel_is_the_mean_over_the_group(kernridge, kernel):
    structures = shaken("CH4", 19, spread=0.2)
    call = (
        "matrix",
        write("all.xyz", structures),
        "-o",
        "k.h5",
        "--kernel",
        kernel,
        "--sigma",
        0.4,
    )
    kernridge.run(*call)
    images = [
        np.array([features_and_jacobian(atoms.positions[order])[0] for atoms in structures])
        for order in like_atom_exchanges(structures[0].numbers)
    ]
    wanted = np.mean([naive.kernel_matrix(kernel, 0.4, images[0], image) for image in images], 0)
    np.testing.assert_allclose(read_dataset("k.h5", "matrix"), wanted, atol=1e-13)


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    name=st.sampled_from(["CH3CH2OH", "H2CO", "HCOOH"]),
    fit=st.sampled_from(["energy", "energy,forces"]),
    seed=st.integers(0, 10**6),
)
def test_invariance_to_rotation_translation_and_the_order_of_atoms(kernridge, name, fit, seed):
    random = np.random.default_rng(seed)
    train(kernridge, shaken(name, 12), "--fit", fit)
    (atoms,) = shaken(name, 1, seed)
    turn, _ = np.linalg.qr(random.normal(size=(3, 3)))
    order = random.permutation(len(atoms))
    moved = Atoms(atoms.numbers[order], atoms.positions[order] @ turn + random.normal(size=3))
    energies, forces = predict(kernridge, [atoms, moved])
    assert energies[1] == pytest.approx(energies[0], abs=1e-7)
    np.testing.assert_allclose(forces[1], forces[0][order] @ turn, atol=1e-7)


@pytest.mark.parametrize("ranks", [pytest.param(None, marks=quick), 3])
def test_training_structures_in_any_order_give_the_same_model(kernridge, ranks):
    training, test = shaken("CH3CH2OH", 12), shaken("CH3CH2OH", 3, seed=1)
    train(kernridge, training)
    wanted = predict(kernridge, test)
    random = np.random.default_rng(0)
    train(kernridge, [atoms[random.permutation(9)] for atoms in training], ranks=ranks)
    np.testing.assert_allclose(predict(kernridge, test)[1], wanted[1], atol=1e-7)


@quick
def test_what_cannot_be_matched_is_refused(kernridge):
    def refusal(atoms):
        return kernridge.fails("predict", "model.h5", write("query.xyz", [atoms]), "-o", "out.csv")

    training = shaken("CH3CH2OH", 6)
    train(kernridge, training)
    assert "bonds are not those" in refusal(shaken("CH3OCH3", 1)[0])
    assert "formula" in refusal(shaken("CH3OH", 1)[0])
    train(kernridge, training, "--symmetry", "none")
    hydroxyl_for_methyl = [0, 1, 2, 8, 4, 5, 6, 7, 3]
    assert "another order" in refusal(training[0][hydroxyl_for_methyl])


@pytest.mark.parametrize("odd_one", [False, True])
def test_exchanging_the_oxygens_of_an_acid_moves_only_one_bond(kernridge, odd_one):
    training = shaken("CH3COOH", 12, spread=0.02)
    if odd_one:  # one structure with other bonds must not switch the matching off
        training.append(labelled(Atoms(training[0].numbers, np.roll(training[0].positions, 1, 0))))
    train(kernridge, training)
    order = np.arange(len(training[0]))
    oxygens = np.flatnonzero(training[0].numbers == 8)
    order[oxygens] = oxygens[::-1]
    energies, _ = predict(kernridge, [training[0], training[0][order]])
    assert energies[1] == pytest.approx(energies[0], abs=1e-7)
