"""Files of each released format still open, and give what they gave then.

tests/stored/VERSION is never rewritten.
A model DATA-KIND.h5 has its predictions for DATA beside it.
"""

from pathlib import Path

import ase.io
import numpy as np
import pytest

from problems import assert_close

pytestmark = pytest.mark.quick
STORED = Path(__file__).parent / "stored"
PREDICTIONS = sorted(path for path in STORED.glob("*/*-*") if path.suffix != ".h5")


def numbers_in(path):
    if path.suffix == ".csv":
        return np.loadtxt(path, delimiter=",", skiprows=1)
    frames = ase.io.read(path, ":")
    forces = [frame.calc.results.get("forces", []) for frame in frames]
    return np.append([frame.info["prediction"] for frame in frames], forces)


@pytest.mark.parametrize("then", PREDICTIONS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_predicts_the_same(kernridge, then):
    now, data = Path(then.name), then.with_stem(then.stem.split("-")[0])
    kernridge.run("predict", then.with_suffix(".h5"), data, "-o", now)
    assert_close(numbers_in(now), numbers_in(then), 1e-8)


def test_stored_features_give_the_stored_model(kernridge):
    settings = "--kernel", "matern52", "--sigma", 2, "--lambda", 1e-3
    kernridge.run("train", STORED / "1/water-features.h5", "-o", "m.h5", *settings)
    kernridge.run("predict", "m.h5", STORED / "1/water.xyz", "-o", "now.xyz")
    assert_close(numbers_in(Path("now.xyz")), numbers_in(STORED / "1/water-forces.xyz"), 1e-8)
