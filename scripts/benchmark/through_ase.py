"""usage: python -m benchmark.through_ase MODEL.h5 DATA.npz

Prints the mean time for the energy and forces of one structure through the ASE calculator.
"""

import json
import sys
import time

import numpy as np
from ase import Atoms

from kernridge import Calculator

STEPS = 20  # from each test structure, as in dynamics; the first matches its atoms to the model's


def main() -> None:
    model, data = sys.argv[1:]
    arrays = np.load(data)
    atoms = Atoms(arrays["nuclear_charges"], calculator=Calculator(model, max_extrapolation=np.inf))
    seconds = []
    for positions in arrays["coords"][:200]:
        atoms.positions = positions
        forces = atoms.get_forces()
        for _ in range(STEPS):
            atoms.positions += 1e-4 * forces
            start = time.perf_counter()
            atoms.get_potential_energy()
            forces = atoms.get_forces()
            seconds.append(time.perf_counter() - start)
    print(json.dumps({"single_seconds": np.mean(seconds)}))


if __name__ == "__main__":
    main()
