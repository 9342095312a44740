"""Families of fits that people often make, each with the spread of its true values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import erf

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "sqrt", "pi", "where", "abs")}


def curve_of(model: str, x: Any, values: dict[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return eval(model.replace("^", "**"), FUNCTIONS | {"erf": erf, "x": x} | values)


@dataclass(frozen=True)
class Family:
    model: str
    x_range: tuple[float, float]
    # Each is drawn evenly between its ends, in the logarithm if they are a decade apart.
    truths: dict[str, tuple[float, float]]

    @staticmethod
    def _between(ends: tuple[float, float], fractions: Any) -> Any:
        low, high = ends
        return low * (high / low) ** fractions if 0 < 10 * low <= high else low + (high - low) * fractions

    def draw_x(self, random: np.random.Generator) -> Any:
        rows = int(random.integers(10, 40)) * len(self.truths)
        fractions = np.linspace(0, 1, rows) if random.random() < 0.7 else np.sort(random.random(rows))
        return self._between(self.x_range, fractions)

    def draw_truth(self, random: np.random.Generator) -> dict[str, float]:
        return {name: float(self._between(ends, random.random())) for name, ends in self.truths.items()}

    def fair_ranges(self) -> dict[str, tuple[Any, ...]]:
        """As a user would give who knows the spread only roughly."""
        return {
            name: (low / 5, high * 5, "log") if 0 < 10 * low <= high else (1.5 * low - high / 2, 1.5 * high - low / 2)
            for name, (low, high) in self.truths.items()
        }


def _peaks(shape: str, count: int) -> str:
    return " + ".join(shape.replace("#", str(peak)) for peak in range(1, count + 1))


def _each(count: int, **spreads: tuple[float, float]) -> dict[str, tuple[float, float]]:
    return {f"{name}{peak}": ends for peak in range(1, count + 1) for name, ends in spreads.items()}


FAMILIES = {
    "decay": Family("a*exp(-x/tau) + c", (0, 2e-3), {"a": (1, 1e4), "tau": (5e-5, 1e-3), "c": (-50, 50)}),
    "two decays": Family(
        "a*exp(-k1*x) + b*exp(-k2*x) + c",
        (0, 600),
        {"a": (2, 30), "k1": (0.02, 0.2), "b": (2, 30), "k2": (8e-4, 8e-3), "c": (-1, 1)},
    ),
    "logistic": Family(
        "a/(1 + exp(-k*(x - x0))) + c", (1950, 2020), {"a": (10, 1e4), "k": (0.08, 1), "x0": (1965, 2005), "c": (-9, 9)}
    ),
    "dose and response": Family(
        "low + (high - low)/(1 + (ec50/x)^n)",
        (1e-10, 1e-4),
        {"low": (-5, 10), "high": (80, 120), "ec50": (1e-9, 1e-5), "n": (0.8, 2)},
    ),
    "saturation": Family("v*x/(km + x + x^2/ki)", (0.1, 1000), {"v": (1, 500), "km": (1, 30), "ki": (50, 2000)}),
    "power law": Family("a*(x - x0)^n + c", (10, 60), {"a": (0.1, 30), "x0": (4, 8), "n": (0.4, 0.8), "c": (-5, 5)}),
    "three Gaussians": Family(
        "b + " + _peaks("a#*exp(-(x - c#)^2/(2*s#^2))", 3),
        (400, 700),
        {"b": (-5, 5)} | _each(3, a=(10, 100), c=(440, 660), s=(10, 22)),
    ),
    "two Lorentzians on a slope": Family(
        "b + m*x + " + _peaks("a#/(1 + ((x - c#)/g#)^2)", 2),
        (1000, 1200),
        {"b": (-9, 9), "m": (-0.05, 0.05)} | _each(2, a=(10, 100), c=(1030, 1170), g=(4, 9)),
    ),
    "damped cosine": Family(
        "a*exp(-x/tau)*cos(2*pi*f*x + p) + c",
        (0, 1e-2),
        {"a": (0.1, 10), "tau": (2e-3, 2e-2), "f": (150, 1800), "p": (-3, 3), "c": (-1, 1)},
    ),
    "two sines": Family(
        "c + " + _peaks("a#*sin(w#*x + p#)", 2), (0, 50), {"c": (-5, 5)} | _each(2, a=(0.5, 5), w=(0.3, 4), p=(-3, 3))
    ),
    "broken line": Family(
        "y0 + where(x < x0, k1, k2)*(x - x0)", (0, 365), {"y0": (-50, 50), "x0": (90, 270), "k1": (-3, 0), "k2": (1, 4)}
    ),
    "stretched decay": Family("a*exp(-(x/tau)^n)", (1, 1e4), {"a": (0.01, 10), "tau": (30, 3000), "n": (0.5, 1.2)}),
    "edge": Family(
        "a*erf((x - x0)/s) + c", (-3e-6, 3e-6), {"a": (1, 900), "x0": (-1e-6, 1e-6), "s": (1e-7, 1e-6), "c": (-90, 90)}
    ),
    "absorption": Family(
        "a*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))", (0, 48), {"a": (1, 100), "ka": (0.5, 5), "ke": (0.02, 0.2)}
    ),
}
