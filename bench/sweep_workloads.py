"""The two sweep workloads, each as a kernfit formula and as a function of arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parents[1] / "examples" / "data"


@dataclass(frozen=True)
class Sweep:
    data: Path
    formula: str
    # Takes an array library, one row's x, then the parameters in the order of `axes`.
    model: Callable[..., Any]
    axes: dict[str, tuple[float, float, int]]
    best_index: int
    best_cost: float
    gpu_bar: float
    cpu_bar: float
    # On the CPU the peer sweeps so many points an axis, and its time is scaled up.
    peer_cpu_count: int


def reflectance(xp: Any, q: float, mua: Any, musp: Any, n: Any, rough: Any, alpha: Any) -> Any:
    reflected = 0.0636 * n + 0.668 + 0.710 / n - 1.440 / n**2
    boundary = 3 * (1 - reflected) / (2 * (1 + reflected))
    transport = mua + musp
    frequency = 2 * math.pi * q
    k = xp.sqrt(3 * mua * transport + frequency**2) / transport
    return alpha * xp.exp(-((frequency * rough) ** 2)) * boundary * (musp / transport) / ((k + 1) * (k + boundary))


def chirp(xp: Any, t: float, w: Any, c: Any, p: Any) -> Any:
    return xp.sin(w * t + c * t**2 + p)


SWEEPS = {
    "reflectance": Sweep(
        DATA / "reflectance.csv",
        (DATA / "reflectance.formula").read_text(),
        reflectance,
        {
            "mua": (0, 0.00693, 100),
            "musp": (0.5, 1.49, 100),
            "n": (1, 1.99, 100),
            "rough": (0, 0.99, 100),
            "alpha": (0, 0.99, 100),
        },
        best_index=5261422981,
        best_cost=3.32519e-6,
        gpu_bar=10,
        cpu_bar=40,
        peer_cpu_count=50,
    ),
    "chirp": Sweep(
        DATA / "chirp.csv",
        "y ~ sin(w*t + c*t^2 + p)",
        chirp,
        {"w": (0, 99.9, 1000), "c": (0, 49.95, 1000), "p": (0, 6.27372, 1000)},
        best_index=402496151,
        best_cost=0.472162,
        gpu_bar=8,
        cpu_bar=15,
        peer_cpu_count=200,
    ),
}
