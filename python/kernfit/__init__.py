"""Small neural nets, formula fits and exact matrix products, at the speed of the GPU or the CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _native
from ._compare import Comparison, compare
from ._curve_fit import curve_fit
from ._curves import CurveMaps, fit_curves
from ._files import TableFile
from ._fit import Curve, FitResult, fit, load
from ._grid import grid
from ._linalg import dot, matmul
from ._native import DeviceError, DivergenceError, Error, InputError, OptionError, devices

if TYPE_CHECKING:
    from ._mlp import MLPClassifier, MLPRegressor
    from ._tabular import TabularClassifier, TabularRegressor
    from ._tune import TuneResult, tune

__version__ = _native.version
__all__ = [
    "Comparison",
    "Curve",
    "CurveMaps",
    "DeviceError",
    "DivergenceError",
    "Error",
    "FitResult",
    "InputError",
    "MLPClassifier",
    "MLPRegressor",
    "OptionError",
    "TableFile",
    "TabularClassifier",
    "TabularRegressor",
    "TuneResult",
    "compare",
    "curve_fit",
    "devices",
    "dot",
    "fit",
    "fit_curves",
    "grid",
    "load",
    "matmul",
    "tune",
]

# These import scikit-learn, which takes longer than most fits.
_ON_FIRST_USE = {
    "MLPClassifier": "._mlp",
    "MLPRegressor": "._mlp",
    "TabularClassifier": "._tabular",
    "TabularRegressor": "._tabular",
    "TuneResult": "._tune",
    "tune": "._tune",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'kernfit' has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
