"""The estimator stands in for scikit-learn's KernelRidge."""

import numpy as np
import pytest
import sklearn
import sklearn.kernel_ridge
from scipy.sparse import csr_matrix, random_array
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score

from kernridge import KernelRidge
from problems import assert_close

X = np.random.default_rng(0).uniform(size=(60, 3))
Y = np.sin(3 * X[:, :2]) + X[:, 2:]
BOTH = KernelRidge, sklearn.kernel_ridge.KernelRidge


@pytest.mark.parametrize(
    "settings",
    [
        *({"kernel": name} for name in ("rbf", "linear", "poly", "sigmoid", "cosine")),
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "polynomial", "degree": 2, "coef0": 0.5, "gamma": 2, "alpha": 0.1},
        {"kernel": lambda a, b, p: (a @ b) ** p, "kernel_params": {"p": 2}},
        {"kernel": "rbf", "gamma": 30, "alpha": 0},
        {"kernel": "rbf", "gamma": 2, "alpha": [0.01, 1]},
    ],
)
@pytest.mark.parametrize("weights", [None, 0.2, np.linspace(0.1, 2, 60)])
def test_its_kernels_and_parameters_give_its_results(settings, weights):
    ours, peer = (make(**settings).fit(X, Y, sample_weight=weights) for make in BOTH)
    assert_close(ours.predict(X + 0.05), peer.predict(X + 0.05), 1e-7)
    assert_close(ours.dual_coef_, peer.dual_coef_, 1e-7)


@pytest.mark.parametrize(
    "x", [csr_matrix(X), random_array((60, 10**6), density=1e-5, rng=0).tocsr()]
)
def test_sparse_features(x):
    ours, peer = (
        make(0.1, kernel="rbf", gamma=0.1).fit(x, Y[:, 0]).predict(x[:9]) for make in BOTH
    )
    assert_close(ours, peer)


def test_a_precomputed_kernel_is_split_by_cross_validation():
    ours = KernelRidge(0.01, kernel="precomputed", baseline="none")
    peer = BOTH[1](0.01, kernel="precomputed")
    assert_close(*(cross_val_score(each, rbf_kernel(X), Y, cv=3) for each in (ours, peer)))


def test_metadata_are_routed():
    def search(make):
        estimator = make(kernel="rbf").set_fit_request(sample_weight=True)
        grid = GridSearchCV(estimator.set_score_request(sample_weight=False), {"alpha": [0.1, 1]})
        return grid.fit(X, Y, sample_weight=np.linspace(0.1, 2, 60)).cv_results_["mean_test_score"]

    with sklearn.config_context(enable_metadata_routing=True):
        assert_close(*map(search, BOTH))


def test_a_pickle_of_the_first_version_still_predicts():
    new = KernelRidge(0.1, kernel="gaussian", sigma=1, baseline="mean").fit(X, Y)
    kept = ("alpha", "kernel", "sigma", "baseline", "model_", "output_shape_", "n_features_in_")
    old = KernelRidge.__new__(KernelRidge)
    old.__setstate__(
        {name: getattr(new, name) for name in kept} | {"_sklearn_version": sklearn.__version__}
    )
    assert_close(old.predict(X), new.predict(X))
