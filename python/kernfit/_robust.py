"""The robust losses of SciPy's least_squares, and the covariance that it gives them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._fit import FitResult, fit

Floats = NDArray[np.float64]

_MOST_TURNS = 500
# Of the loss: the gain at which reweighting stops, and one that will do when its turns are used up.
_ROUNDING, _SCIPY_FTOL = 1e-14, 1e-8


def _huber(z: Floats) -> tuple[Floats, ...]:
    root = np.sqrt(np.maximum(z, 1))
    return np.where(z > 1, 2 * root - 1, z), 1 / root, np.where(z > 1, -0.5 / root**3, 0)


# Of squared residuals: the loss and its first two derivatives. Beside each is the nearest loss that can be searched.
_LOSSES: dict[str, tuple[Callable[[Floats], Any], str]] = {
    "huber": (_huber, "huber"),
    "cauchy": (lambda z: (np.log1p(z), 1 / (1 + z), -1 / (1 + z) ** 2), "cauchy"),
    "soft_l1": (lambda z: (2 * z / (np.sqrt(1 + z) + 1), (1 + z) ** -0.5, -0.5 * (1 + z) ** -1.5), "huber"),
    "arctan": (lambda z: (np.arctan(z), 1 / (1 + z**2), -2 * z / (1 + z**2) ** 2), "cauchy"),
}


@dataclass
class RobustFit:
    """`options` are those of a fit by least squares, and `model` gives its curve on the fitted rows."""

    loss: str | Callable[[Floats], Any]
    scale: float
    options: dict[str, Any]
    response: str
    model: Callable[[dict[str, float]], Floats]

    def __post_init__(self) -> None:
        if not callable(self.loss) and self.loss not in _LOSSES:
            raise _native.OptionError(
                f"the loss is a function or one of linear, {', '.join(_LOSSES)}, not {self.loss!r}."
            )
        self._terms, self._nearest = (self.loss, "huber") if callable(self.loss) else _LOSSES[self.loss]

    def search_options(self) -> dict[str, Any]:
        return self.options | {"loss": self._nearest, "huber_delta": self.scale}

    def refine(self, searched: FitResult) -> FitResult:
        """From the nearest loss's minimum to this one's."""
        params = searched.params if self.loss == self._nearest else self._descend(searched.params)
        costs, _, curvatures = self._at(params)
        # A fit to its own curve stays where it is, and has the covariance of these weights.
        result = self._weighted_fit(self.model(params), curvatures, params)
        result.params, result.warnings, result.report = params, searched.warnings, searched.report
        if self.options["relative_sigma"]:
            freedom = len(costs) - len(params)
            result.covariance = result.covariance * (self.scale**2 * costs.sum() / freedom if freedom > 0 else np.inf)
        return result

    def _descend(self, params: dict[str, float]) -> dict[str, float]:
        """By iteratively reweighted least squares."""
        y = self.options["data"][self.response]
        costs, weights, _ = self._at(params)
        for _turn in range(_MOST_TURNS):
            before, start, start_weights = costs.sum(), params, weights
            residuals = y - self.model(start)
            # With a loss that bends upwards a whole step overshoots, so the next try aims at part of each residual.
            for part in 0.5 ** np.arange(30):
                params = self._weighted_fit(y - (1 - part) * residuals, start_weights, start).params
                costs, weights, _ = self._at(params)
                if costs.sum() <= before * (1 + _ROUNDING):
                    break
            if before - costs.sum() <= _ROUNDING * before:
                return params
        if not before - costs.sum() <= _SCIPY_FTOL * before:
            raise RuntimeError(
                f"Optimal parameters not found: the loss still changes after {_MOST_TURNS} reweightings."
            )
        return params

    def _at(self, params: dict[str, float]) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, its weight, and half its curvature."""
        z = ((self.model(params) - self.options["data"][self.response]) / self.options["sigma"] / self.scale) ** 2
        cost, slope, bend = self._terms(z)
        return cost, slope, slope + 2 * bend * z

    def _weighted_fit(self, y: Floats, weights: Floats, start: dict[str, float]) -> FitResult:
        sigma = self.options["sigma"] / np.sqrt(np.maximum(weights, np.finfo(np.float64).eps))
        data = self.options["data"] | {self.response: y}
        options: dict[str, Any] = self.options | {"data": data, "sigma": sigma, "relative_sigma": False}
        return fit(**options, start=start)
