"""Exact kernel ridge regression: a thin binding to libkernridge.

`KernelRidge` needs scikit-learn and `Calculator` needs ASE, so each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._library import Error, InputError, StoppedError
from .model import Model
from .study import Study

if TYPE_CHECKING:
    from .calculator import Calculator, ExtrapolationError
    from .estimator import KernelRidge

__all__ = [
    "Calculator",
    "Error",
    "ExtrapolationError",
    "InputError",
    "KernelRidge",
    "Model",
    "StoppedError",
    "Study",
]

_MODULES = {
    "Calculator": ".calculator",
    "ExtrapolationError": ".calculator",
    "KernelRidge": ".estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
