"""The library inside other programs: threads, fork, Ctrl-C, copies, warnings, and C's options."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import ase.io
import numpy as np
import pytest

import kernridge as library
import surfaces
from conftest import PROGRAM, ROOT
from synthetic import write_csv

SAMPLES = """
import numpy as np, kernridge
x = np.random.default_rng(0).normal(size=(300, 3))
y = np.sin(x).sum(axis=1)
given = dict(kernel="gaussian", sigma=2, lambda_=1e-3)
"""


def python(source):
    """Runs in a process of its own, and returns standard error."""
    variables = os.environ | {"PYTHONPATH": str(PROGRAM.parent / "python")}
    call = [sys.executable, "-c", SAMPLES + source]
    done = subprocess.run(
        call, env=variables, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


pytestmark = pytest.mark.usefixtures("kernridge")


def test_threads_train_save_and_load_at_once():
    python("""
import pickle
from concurrent.futures import ThreadPoolExecutor
shared = kernridge.Model.train(x, {"y": y}, **given)
expected = shared.predict(x)
def work(index):
    model = kernridge.Model.train(x, {"y": y + index}, **given)
    for _ in range(10):
        model.save(f"{index}.h5")
        again = pickle.loads(pickle.dumps(kernridge.Model.load(f"{index}.h5")))
        assert np.allclose(again.predict(x), expected + index)
        assert np.allclose(shared.predict(x), expected)
list(ThreadPoolExecutor(4).map(work, range(4)))
""")


def test_a_forked_child_trains_and_predicts_and_so_does_its_child():
    python("""
import os
model = kernridge.Model.train(x, {"y": y}, **given)
expected = model.predict(x)
for depth in range(2):
    if child := os.fork():
        os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert np.allclose(model.predict(x), expected)
    assert np.allclose(kernridge.Model.train(x, {"y": y}, **given).predict(x), expected)
""")


@pytest.mark.parametrize("settings", ["solver='cholesky', **given", "solver='cg', **given", ""])
def test_ctrl_c_ends_a_fit_and_the_library_still_works(settings):
    python(f"""
import os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
many = np.random.default_rng(0).normal(size=(20000, 30))
def spend(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        time.sleep(0.02)
def press():
    spend(0.3)
    os.kill(os.getpid(), signal.SIGINT)
    spend(10)
    os._exit(3)
threading.Thread(target=press, daemon=True).start()
try:
    kernridge.Model.train(many, {{"y": many[:, 0]}}, {settings})
    os._exit(4)
except KeyboardInterrupt:
    assert np.allclose(kernridge.Model.train(x, {{"y": y}}, **given).predict(x), y, atol=0.5)
""")


def test_a_doubt_reaches_a_user_who_set_up_no_logging():
    source = """
import ase.io
shifts = np.random.default_rng(0).normal(0, 0.03, (30, 3, 3))
np.save("y.npy", shifts[:, 0, 2])
water = np.array([[0, 0, 0.12], [0, 0.76, -0.48], [0, -0.76, -0.48]])
frames = [ase.Atoms("OH2", (water + shift) * %g) for shift in shifts]
ase.io.write("a.xyz", frames)
kernridge.Model.train("a.xyz", label_file="y.npy", **given)
"""
    assert python(source % 1) == ""
    assert "bohr" in python(source % 1.89)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_of_a_used_calculator_is_its_own(clone):
    surfaces.write("train.xyz", surfaces.shaken("H2O", 20))
    model = library.Model.train("train.xyz", kernel="gaussian", sigma=2, lambda_=1e-8)
    first, second = ase.io.read("train.xyz", ":2")
    energies = clone(model).predict([first, second])
    first.calc = calculator = library.Calculator(model, max_extrapolation=100)
    found = first.get_properties(["energy", "forces"])
    assert found["energy"] == pytest.approx(energies[0])
    assert np.allclose(found["forces"], first.get_forces())
    assert clone(calculator).get_potential_energy(second) == pytest.approx(energies[1])
    assert calculator.get_potential_energy(second) == pytest.approx(energies[1])


def test_a_flag_can_be_turned_off():
    x = np.random.default_rng(0).normal(size=(60, 3)) * [1, 1e3, 1e-3]
    for flag, expected in (None, True), (False, False), ("false", False), ("yes", True):
        assert (
            library.Model.train(x, {"y": x[:, 0]}, standardize=flag).report["standardize"]
            == expected
        )
    assert not library.KernelRidge(standardize=False).fit(x, x[:, 0]).model_.report["standardize"]
    with pytest.raises(ValueError, match="standardize"):
        library.Model.train(x, {"y": x[:, 0]}, standardize="perhaps")


CALLER = """
#include <kernridge.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define REFUSED(change) options = sound; options.change; \\
  if (kr_train(context, data, &options, &model) != KR_ERROR_ARGUMENT) return puts(#change), 1;
int main(void) {
  kr_context *context;
  kr_data *data = NULL;
  kr_model *model = NULL;
  kr_predictions *found = NULL;
  kr_options sound, options;
  memset(&sound, 0, sizeof sound);
  sound.kernel = "gaussian", sound.sigma = 3, sound.lambda = 1e-3;
  if (kr_context_create(&context) || kr_data_read(context, "a.csv", &sound, &data))
    return 2;
  REFUSED(block_size = -64) REFUSED(grid_rows = -1) REFUSED(labels.count = -1)
  REFUSED(labels.count = 1) REFUSED(sigma = NAN) REFUSED(lambda = -1) REFUSED(limit = -5)
  REFUSED(solver = "best") REFUSED(time_limit = -1) REFUSED(force_scale = INFINITY)
  if (kr_neighbors(context, NULL, data, data, NULL, &found) ||
      kr_predictions_add_variance(context, found, &sound) == KR_OK)
    return 3;
  if (kr_cross_validate(context, data, &sound, &found))
    return 4;
  return kr_predictions_add_variance(context, found, &sound) == KR_OK &&
         !(kr_predictions_extra(found, "std", NULL)[0] > 0);
}
"""


@pytest.mark.parametrize("language", [("cc", "-xc", "-std=c11"), ("c++", "-xc++", "-std=c++11")])
def test_c11_and_cpp_callers_have_their_options_checked(language):
    x = np.random.default_rng(0).normal(size=(50, 3))
    write_csv("a.csv", x, {"y": x[:, 0]})
    Path("caller").write_text(CALLER)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/include"]
    linking = [f"-L{PROGRAM.parent}", f"-Wl,-rpath,{PROGRAM.parent}", "-lkernridge"]
    subprocess.run([*language, *strict, "caller", *linking], check=True)
    subprocess.run(["./a.out"], check=True)
