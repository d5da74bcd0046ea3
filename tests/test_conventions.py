"""Signs, units and orders are checked at every size; cells, boxes and isotopes are read right."""

import re
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.build import bulk, molecule

from habits import GIVEN, cells, errors, fitted, molecules, predicted, shaken, write
from problems import assert_close

quick = pytest.mark.quick
TRAIN = ("train", "data.xyz", "-o", "model.h5", *GIVEN)
VOIGT = ["xx", "yy", "zz", "yz", "xz", "xy"]


def supercells(count, repeats):
    frames = []
    for seed, by in enumerate(np.random.default_rng(0).uniform(0.03, 0.12, count)):
        small = shaken(bulk("Cu", cubic=True), 1, seed, by)[0]
        frames.append(small.repeat(repeats))
        frames[-1].info = {"energy": np.prod(repeats) * small.info["energy"]}
    return frames


@pytest.mark.parametrize(
    "make",
    [lambda: molecules(8), lambda: supercells(8, (2, 2, 2)), lambda: supercells(8, (4, 4, 6))],
)
def test_forces_are_checked_with_few_structures_and_with_large_ones(kernridge, make):
    frames = make()
    call = ("plan", "data.xyz", *GIVEN)
    write("data.xyz", frames)
    kernridge.run(*call)
    for factor, words in (-1, "gradients"), (-0.529, "units differ"):
        for atoms in frames:
            atoms.arrays["forces"] *= factor
        write("data.xyz", frames)
        assert words in kernridge.fails(*call)


def test_one_file_of_gradients_among_forces_is_named(kernridge):
    frames = molecules(60)
    for atoms in frames[40:]:
        atoms.arrays["forces"] *= -1
    files = write("a.xyz", frames[:40]), write("b.xyz", frames[40:])
    assert "forces in b.xyz point uphill" in kernridge.fails("train", *files, "-o", "model.h5")


@pytest.mark.parametrize(
    "order",
    [
        pytest.param([0, 1, 2, 5, 3, 4], marks=quick),
        [0, 1, 2, 5, 4, 3],
        [0, 1, 2, 4, 3, 5],
        [0, 5, 4, 1, 3, 2],
    ],
)
def test_a_wrong_order_of_the_stress_is_found_and_can_be_given(kernridge, order):
    frames, test = cells(), cells(2, 1)
    expected = fitted(kernridge, frames, test, *GIVEN)
    for atoms in frames:
        atoms.info["stress"] = atoms.info["stress"][order]
    write("data.xyz", frames)
    names = ",".join(VOIGT[i] for i in order)
    assert f"in the order {names}" in kernridge.run(*TRAIN).stderr
    assert_close(predicted(kernridge, test), expected, 1e-6)
    assert (
        kernridge.json("test", "model.h5", "data.xyz", "--stress-order", names)["stress_mae"] < 1e-4
    )


def test_components_in_two_orders_are_left_out(kernridge):
    frames, test = cells(), cells(8, 1)
    for atoms in frames[8:]:
        atoms.info["stress"] = atoms.info["stress"][[0, 1, 2, 4, 3, 5]]
    as_given = errors(kernridge, frames, test, *GIVEN, "--as-given")
    assert errors(kernridge, frames, test, *GIVEN)["stress_mae"] < 0.1 * as_given["stress_mae"]


@pytest.mark.parametrize("factor", [-1, 160.2, 0.25, np.array([1, 1, 1, -1, -1, -1])])
def test_a_wrong_sign_or_unit_of_the_stress_is_refused(kernridge, factor):
    frames = cells(8)
    for atoms in frames:
        atoms.info["stress"] *= factor
    write("data.xyz", frames)
    assert "stresses or virials" in kernridge.fails(*TRAIN)


@quick
@pytest.mark.parametrize("more", ["", ' pbc="T T T"'])
def test_a_lattice_of_zeros_is_no_cell(kernridge, more):
    write("data.xyz", molecules(2), ('pbc="F F F"', 'Lattice="0 0 0 0 0 0 0 0 0"' + more))
    assert kernridge.json("info", "data.xyz")["periodic_samples"] == 0


@quick
@pytest.mark.parametrize("cell", [np.eye(3) * 12, [[11, 0, 0], [3, 12, 0], [-2, 2, 13]]])
def test_a_wrapped_molecule_is_made_whole(kernridge, cell):
    test = molecules(6, 1)
    expected = fitted(kernridge, molecules(8), test, *GIVEN)
    for atoms in test:
        atoms.cell = cell
        atoms.wrap(pbc=True)
    assert max(atoms.get_all_distances().max() for atoms in test) > 8
    assert_close(predicted(kernridge, test), expected, 1e-6)


@quick
def test_a_dissociation_in_a_box_is_not_taken_for_wrapping(kernridge):
    frames = [molecule("H2O", cell=[12, 12, 12]) for _ in range(10)]
    for index, atoms in enumerate(frames):
        atoms.positions[1, 0] = 1.2 * index
    assert "wrapped" not in kernridge.run("info", write("data.xyz", frames)).stderr
    assert "wrapped" in kernridge.run("info", write("data.xyz", frames[-1:])).stderr


def test_isotopes_have_the_energy_of_their_element_and_their_own_mass(library, kernridge):
    def frequencies(name):
        kernridge.run("predict", "model.h5", name, "--hessian", "-o", "modes.xyz")
        return np.array(
            re.search('frequencies="(.*?)"', Path("modes.xyz").read_text())[1].split(), float
        )

    frames = shaken(molecule("H2"), 10, by=0.02)
    kernridge.run("train", write("data.xyz", frames), "--energy-unit", "eV", "-o", "model.h5")
    light = frequencies(write("light.xyz", frames[:1]))[-1]
    for symbol, mass in ("D", 2.0141), ("T", 3.0160):
        found = frequencies(write("heavy.xyz", frames[:1], ("\nH ", f"\n{symbol} ")))[-1]
        assert found == pytest.approx(light * (1.008 / mass) ** 0.5, 1e-4)
    heavy = ase.io.read("modes.xyz")
    assert heavy.get_potential_energy() == pytest.approx(frames[0].info["energy"], abs=1e-3)
    surface = library.Model.load("model.h5").predict_surface([heavy], hessian=True)
    assert surface["frequencies"][0, -1] == pytest.approx(found)
    np.savez("heavy.npz", z=[1, 1], R=[heavy.positions], masses=heavy.get_masses())
    assert frequencies("heavy.npz")[-1] == pytest.approx(found)
