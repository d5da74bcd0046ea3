"""A regression problem that can be given to the program and to NumPy alike."""

from dataclasses import dataclass, field

import h5py
import numpy as np

import naive
import synthetic

# What makes a representation with inverse-distance in it the plain one of naive.py.
PLAIN_INVERSE_DISTANCE = ("--symmetry", "none")
RANK_COUNTS = [1, 2, 3, 4, 6]


def representation_options(name):
    plain = PLAIN_INVERSE_DISTANCE if "inverse-distance" in name else ()
    return ("--representation", name, *plain)


def read_dataset(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def written_features(kernridge, data, representation, *options, **launch):
    call = ("represent", data, "-o", "features.h5", *representation_options(representation))
    kernridge.run(*call, *options, **launch)
    return read_dataset("features.h5", "features")


def assert_close(actual, expected, tolerance=1e-8):
    """The tolerance is a share of the largest expected value."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@dataclass
class Problem:
    """The first `count` samples train and the rest test. Change the fields before use."""

    samples: np.ndarray | list  # a table's rows, or molecules
    columns: dict  # the label first
    count: int
    representation: str = "features"
    kernel: str = "gaussian"
    regularization: float = 1e-3
    sigma: float = field(init=False)

    def __post_init__(self):
        x = self.features()[:100]
        self.sigma = float(np.median(naive.distances(self.kernel, x, x)))

    @property
    def labels(self):
        return next(iter(self.columns.values()))

    def split(self, values):
        return values[: self.count], values[self.count :]

    def features(self):
        if self.representation == "features":
            return self.samples
        return naive.represent(self.representation, self.samples)

    def write(self, name):
        """Writes the "train" or the "test" samples in the working folder; returns the path."""
        part = slice(self.count) if name == "train" else slice(self.count, None)
        columns = {key: values[part] for key, values in self.columns.items()}
        is_table = self.representation == "features"
        path = f"{name}.csv" if is_table else f"{name}.xyz"
        (synthetic.write_csv if is_table else synthetic.write_xyz)(
            path, self.samples[part], columns
        )
        return path

    def kernel_options(self):
        return ("--kernel", self.kernel, "--sigma", self.sigma)

    def study_options(self):
        """Writes the training file, and gives its name with the settings."""
        return (
            *(self.write("train"), *representation_options(self.representation)),
            *(*self.kernel_options(), "--lambda", self.regularization),
        )

    def training_call(self, solver="cholesky"):
        """The words that train model.h5."""
        return ("train", *self.study_options(), "-o", "model.h5", "--solver", solver)

    def train(self, kernridge, *options, solver="cholesky", **launch):
        return kernridge.json(*self.training_call(solver), *options, **launch)

    def predict(self, kernridge, **launch):
        """The predictions of model.h5 for the test samples: a vector if there is one label."""
        kernridge.run("predict", "model.h5", self.write("test"), "-o", "predicted.h5", **launch)
        values = read_dataset("predicted.h5", "prediction")
        return values.ravel() if values.size == len(values) else values

    def expected(self, baseline="mean", label=None, weights=None, standardize=False):
        """NumPy's predictions for the test samples."""
        y = (self.columns[label] if label else self.labels)[: self.count]
        weights = np.ones(self.count) if weights is None else weights[: self.count]
        offsets, test_offsets = self.baselines(baseline, y, weights)
        x, test_x = self.split(self.features())
        if standardize:
            x, test_x = naive.standardized(x, test_x)
        settings = self.kernel, self.sigma, self.regularization / weights
        return test_offsets + naive.ridge_predictions(*settings, x, y - offsets, test_x)

    def baselines(self, baseline, y, weights):
        if baseline == "none":
            return 0, 0
        if baseline in self.columns:
            return self.split(self.columns[baseline])
        is_mean = baseline == "mean"
        all_terms = np.ones((len(self.samples), 1)) if is_mean else naive.compositions(self.samples)
        terms, test_terms = self.split(all_terms)
        return naive.linear_baseline(terms, y, test_terms, weights)


def table_problem(count=75, test_count=23, features=5, seed=1, **settings):
    x = np.random.default_rng(seed).normal(size=(count + test_count, features))
    return Problem(x, {"y": synthetic.toy_function(x)}, count, **settings)


def problem_of(molecules, count, representation, **settings):
    energies = np.array([synthetic.toy_energy(molecule) for molecule in molecules])
    return Problem(molecules, {"energy": energies}, count, representation, **settings)


def molecule_problem(representation, count=61, test_count=17, seed=2, **settings):
    """Of mixed composition, unless the representation needs conformers of one molecule."""
    is_one_system = "inverse-distance" in representation
    make = synthetic.conformers if is_one_system else synthetic.mixed_molecules
    molecules = make(np.random.default_rng(seed), count + test_count)
    return problem_of(molecules, count, representation, **settings)
