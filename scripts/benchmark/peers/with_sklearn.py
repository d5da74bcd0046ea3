"""scikit-learn's five-fold grid search, over the lambdas at one sigma."""

from pathlib import Path

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..generated import CENTERS
from ..runner import Report
from ..workloads import SCANNED_LAMBDAS, Workload
from .measure import mean_absolute_error, measure_fit, timed
from .with_qmllib import centred_training_set


def fit(workload: Workload, shared: Path) -> Report:
    x, y = centred_training_set(workload, shared)
    model = KernelRidge(kernel=workload.kernel, gamma=1 / workload.sigma)
    search = GridSearchCV(model, {"alpha": SCANNED_LAMBDAS}, cv=5, n_jobs=2, refit=False)
    return {"fit_seconds": timed(lambda: search.fit(x, y))[1]}


def approximate(workload: Workload, shared: Path) -> Report:
    training, test = (np.load(workload.path(shared, part)) for part in ("train", "test"))
    x, y = (training[key][: workload.samples] for key in "xy")
    scaler = StandardScaler().fit(x)
    features = Nystroem(gamma=0.5 / workload.sigma**2, n_components=CENTERS, random_state=0)
    model = make_pipeline(features, Ridge(workload.regularization, copy_X=False))
    _, report = measure_fit(lambda: model.fit(scaler.transform(x), y))
    return report | {
        "mae": mean_absolute_error(model.predict(scaler.transform(test["x"])), test["y"])
    }
