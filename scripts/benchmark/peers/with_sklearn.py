"""scikit-learn's five-fold grid search, over the lambdas at one sigma."""

from pathlib import Path

from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from ..runner import Report
from ..workloads import SCANNED_LAMBDAS, Workload
from .measure import timed
from .with_qmllib import centred_training_set


def fit(workload: Workload, shared: Path) -> Report:
    x, y = centred_training_set(workload, shared)
    model = KernelRidge(kernel=workload.kernel, gamma=1 / workload.sigma)
    search = GridSearchCV(model, {"alpha": SCANNED_LAMBDAS}, cv=5, n_jobs=2, refit=False)
    return {"fit_seconds": timed(lambda: search.fit(x, y))[1]}
