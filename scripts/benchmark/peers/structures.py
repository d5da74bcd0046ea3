"""Extended XYZ, read with ASE."""

import gzip
import io
from pathlib import Path
from typing import Any

import ase.io
import numpy as np

from .measure import Array

Molecules = list[Any]  # of ase.Atoms


def read_molecules(path: Path, count: int | None = None) -> Molecules:
    """Unpacks first: ASE seeks back and forth, which in a gzip file takes quadratic time."""
    text = io.StringIO(gzip.decompress(path.read_bytes()).decode())
    return list(ase.io.read(text, index=slice(count), format="extxyz"))


def energies(molecules: Molecules) -> Array:
    return np.array([molecule.get_potential_energy() for molecule in molecules])
