"""Stacks whose curves have several minima each, and the best cost that slower means find for a curve."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.optimize import least_squares
from scipy.special import xlogy

import kernfit
from search_workloads import curve_of

Draw = Callable[[float, float], Any]


@dataclass(frozen=True)
class Workload:
    model: str
    x: Any
    ranges: dict[str, tuple[Any, ...]]
    amplitudes: tuple[str, ...]
    # Given a way to draw evenly, the true values, and under "noise" the standard deviation.
    truths: Callable[[Draw], dict[str, Any]]
    # Fits a second on a GPU.
    bar: float
    loss: Literal["squares", "poisson"] = "squares"

    def ranges_for(self, widening: float) -> dict[str, tuple[Any, ...]]:
        wide = {name: (self.ranges[name][0] * widening, self.ranges[name][1] * widening) for name in self.amplitudes}
        return self.ranges | wide

    def draw(self, count: int, seed: int) -> tuple[Any, dict[str, Any]]:
        random = np.random.default_rng(seed)
        truths = self.truths(lambda low, high: random.uniform(low, high, (count, 1)).astype(np.float32))
        clean = curve_of(self.model, self.x.astype(np.float32), truths)
        if self.loss == "poisson":
            return random.poisson(clean).astype(np.uint16), truths | {"noise": np.ones((count, 1))}
        return (clean + truths["noise"] * random.standard_normal(clean.shape, np.float32)).astype(np.float32), truths

    def residuals(self, values: Any, y: Any) -> Any:
        model = curve_of(self.model, self.x, dict(zip(self.ranges, values, strict=True)))
        if self.loss == "squares":
            return model - y
        model = np.maximum(model, 1e-12)
        return np.sign(model - y) * np.sqrt(2 * np.abs(model - y + xlogy(y, y / model)))

    def descend(self, start: Any, y: Any, widening: float) -> float:
        """SciPy's cost from one start."""
        low, high = np.array([ends[:2] for ends in self.ranges_for(widening).values()], float).T
        start = np.clip(start, low, high)
        return float(2 * least_squares(self.residuals, start, bounds=(low, high), x_scale="jac", args=(y,)).cost)

    def single_fit(self, y: Any, widening: float) -> float:
        # With counts of 2, the sweep that comes before the search takes no time.
        params = {name: (*ends[:2], 2, *ends[2:]) for name, ends in self.ranges_for(widening).items()}
        with warnings.catch_warnings(action="ignore"):
            data = {"x": self.x, "y": y}
            return kernfit.fit(f"y ~ {self.model}", data, params, loss=self.loss, device="cpu", threads=1).cost


def _peaks(draw: Draw) -> dict[str, Any]:
    spreads = {"a": (15, 100), "c": (0, 100), "w": (1, 15)}
    peaks = {f"{name}{peak}": draw(*ends) for peak in (1, 2) for name, ends in spreads.items()}
    return peaks | {"b": draw(-5, 20), "noise": draw(2, 2)}


def _recovery(draw: Draw) -> dict[str, Any]:
    a = draw(800, 1200)
    return {"a": a, "b": a * draw(1.8, 2), "T1": draw(600, 2000), "noise": draw(20, 20)}


def _ringing(draw: Draw) -> dict[str, Any]:
    spreads = {"a": (1, 5), "tau": (2, 20), "f": (0.3, 4), "phase": (-np.pi, np.pi), "c": (-1, 1), "noise": (0.2, 0.2)}
    return {name: draw(*ends) for name, ends in spreads.items()}


def _ivim(draw: Draw) -> dict[str, Any]:
    signal = draw(500, 1500)
    spreads = {"f": (0.05, 0.4), "Dp": (0.01, 0.1), "D": (5e-4, 2e-3)}
    return {"S0": signal, "noise": signal / draw(30, 50)} | {name: draw(*ends) for name, ends in spreads.items()}


def _lifetimes(draw: Draw) -> dict[str, Any]:
    spreads = {"a1": (50, 300), "t1": (0.3, 0.8), "a2": (50, 300), "t2": (2, 4), "c": (1, 5)}
    return {name: draw(*ends) for name, ends in spreads.items()}


WORKLOADS = {
    "Two Gaussians": Workload(
        "b + a1*exp(-(x-c1)^2/(2*w1^2)) + a2*exp(-(x-c2)^2/(2*w2^2))",
        np.linspace(0, 100, 101),
        {"b": (-20, 50), "a1": (0, 200), "c1": (0, 100), "w1": (1, 15), "a2": (0, 200), "c2": (0, 100), "w2": (1, 15)},
        ("b", "a1", "a2"),
        _peaks,
        1e6,
    ),
    "Inversion recovery": Workload(
        "abs(a - b*exp(-x/T1))",
        np.array([350, 500, 650, 800, 950, 1100, 1250, 1400, 1700], float),
        {"a": (0, 3000), "b": (0, 6000), "T1": (100, 5000, "log")},
        ("a", "b"),
        _recovery,
        1e7,
    ),
    "Damped cosine": Workload(
        "a*exp(-x/tau)*cos(2*pi*f*x + phase) + c",
        np.arange(128) * 0.08,
        {"a": (0, 10), "tau": (0.2, 50, "log"), "f": (0.05, 5), "phase": (-3.1416, 3.1416), "c": (-5, 5)},
        ("a", "c"),
        _ringing,
        1e6,
    ),
    "IVIM": Workload(
        "S0*(f*exp(-x*Dp) + (1-f)*exp(-x*D))",
        np.array([0, 10, 20, 30, 50, 75, 100, 150, 250, 400, 600, 800], float),
        {"S0": (0, 3000), "f": (0, 1), "Dp": (0.005, 0.5, "log"), "D": (1e-4, 4e-3)},
        ("S0",),
        _ivim,
        1e7,
    ),
    "Two lifetimes": Workload(
        "a1*exp(-x/t1) + a2*exp(-x/t2) + c",
        np.arange(256) * 12.5 / 256,
        {"a1": (0, 1000), "t1": (0.1, 10, "log"), "a2": (0, 1000), "t2": (0.1, 10, "log"), "c": (0, 50)},
        ("a1", "a2", "c"),
        _lifetimes,
        5e6,
        "poisson",
    ),
}
