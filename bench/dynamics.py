"""Times fits of differential equations and convolutions beside diffrax and SciPy, and checks their results."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from scipy.optimize import least_squares
from scipy.signal import lfilter

import kernfit
from shared import timed

COSTS_BAR = {"cpu": 8, "cuda": 50}
SLOW_SECONDS: dict[str, dict[str, float]] = {
    "cpu": {"boehm": 120, "sneyd": 120},
    "cuda": {"lynx_hare": 0.2, "boehm": 5, "sneyd": 120},
}
NAMES = ["alpha", "beta", "gamma", "delta", "hare0", "lynx0"]
YEARS = np.arange(21.0)


def run_json(*words: Any) -> Any:
    return json.loads(subprocess.run([*map(str, words)], check=True, capture_output=True, text=True).stdout)


def verdict(is_right: bool, is_fast: bool) -> str:
    return "WRONG" if not is_right else "met" if is_fast else "MISSED"


def populations(p: Any) -> Any:
    def rates(y: Any, _: float) -> list[float]:
        return [(p[0] - p[1] * y[1]) * y[0], (p[3] * y[0] - p[2]) * y[1]]

    return odeint(rates, p[4:], YEARS, rtol=1e-6, atol=1e-9)


def diffrax_costs(points: Any, seen: Any, device: str) -> tuple[float, float]:
    """Costs a second, and the least."""
    os.environ["JAX_PLATFORMS"] = device
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    term = diffrax.ODETerm(lambda _, y, p: jnp.stack([(p[0] - p[1] * y[1]) * y[0], (p[3] * y[0] - p[2]) * y[1]]))
    options = {
        "saveat": diffrax.SaveAt(ts=YEARS),
        "stepsize_controller": diffrax.PIDController(1e-6, 1e-9),
        "max_steps": 2000,
        "throw": False,
    }

    def cost(p: Any) -> Any:
        found = diffrax.diffeqsolve(term, diffrax.Tsit5(), 0.0, YEARS[-1], 0.1, p[4:], p, **options)
        return jnp.sum((jnp.log(found.ys) - seen) ** 2)

    costs, on_device = jax.jit(jax.vmap(cost)), jnp.asarray(points)
    seconds, found = timed(lambda: costs(on_device).block_until_ready(), 5)
    return len(points) / seconds, float(found.min())


def time_costs(build: Path, device: str, data: Path, problem: Any, folder: Path) -> list[str]:
    seen = np.log(pd.read_csv(data)[["hare", "lynx"]].to_numpy())
    centre = np.array([problem["answer"][name] for name in NAMES])
    points = centre * 2 ** np.random.default_rng(0).uniform(-1, 1, (1 << 12 if device == "cpu" else 1 << 22, 6))
    pd.DataFrame(points, columns=NAMES).to_csv(folder / "points.csv", index=False)
    ours = run_json(build / "bench_costs", device, data, problem["model"], 1e-6, folder / "points.csv")
    peer, least = diffrax_costs(points, seen, device)
    scipy = 500 / timed(lambda: [populations(point) for point in points[:500]], 1)[0]
    ratio, bar = ours["rate"] / peer, COSTS_BAR[device]
    result = verdict(abs(ours["least"] / least - 1) < 1e-3, ratio >= bar)
    print("| Costs a second | diffrax | SciPy, one core | Speed-up | Bar |\n" + "|---" * 5 + "|")
    print(f"| {ours['rate']:.2g} | {peer:.2g} | {scipy:.2g} | {ratio:.1f}× | {bar}×, {result} |\n")

    low, high = np.log(np.array([[0.01, 0.001, 0.01, 0.001, 1, 1], [10, 1, 10, 1, 100, 100]]))

    def residuals(logarithms: Any) -> Any:
        return (np.log(np.maximum(np.nan_to_num(populations(np.exp(logarithms))), 1e-300)) - seen).ravel()

    began = time.perf_counter()
    starts = np.random.default_rng(0).uniform(low, high, (40, 6))
    ends = [2 * least_squares(residuals, start, bounds=(low, high), diff_step=1e-4).cost for start in starts]
    hits = sum(end < 1.001 * problem["cost"] for end in ends)
    print(f"SciPy reaches lynx_hare's best fit from {hits} of 40 starts, in {time.perf_counter() - began:.1f} s.\n")
    return [result]


def keywords_of(flags: list[str]) -> dict[str, Any]:
    pairs = list(zip(flags[::2], flags[1::2], strict=True))
    params = dict(value.split("=") for flag, value in pairs if flag == "--param")
    return {"params": params} | {flag[2:]: value for flag, value in pairs if flag != "--param"}


def time_problems(device: str, data: Path, problems: Any) -> list[str]:
    """CUDA has started by now, and compiling is given apart."""
    print("| Problem | Seconds | Compile | Starts at the best | Bar |\n" + "|---" * 5 + "|")
    results = []
    for name, problem in problems.items():
        keywords = keywords_of(problem["flags"])
        report = kernfit.fit(problem["model"], data / problem["data"], device=device, **keywords).report
        measure, compiling = "cost" if "cost" in problem else "nll", report["seconds"]["compile"]
        seconds, bar = report["seconds"]["total"] - compiling, SLOW_SECONDS[device].get(name, 10)
        results.append(verdict(report[measure] <= 1.0001 * problem[measure], seconds <= bar))
        starts = f"{report['starts_at_best']} of {report['starts']}"
        print(f"| {name} | {seconds:.2f} | {compiling:.1f} | {starts} | {bar} s, {results[-1]} |", flush=True)
    return results


@dataclass
class Stack:
    formula: str
    axes: list[str]
    loss: str
    columns: dict[str, Any]
    curve: Callable[..., Any]
    # Of the truths.
    ranges: list[tuple[float, float]]
    gpu_bar: float

    def measured(self, exact: Any, random: np.random.Generator) -> Any:
        return random.poisson(exact) if self.loss == "poisson" else exact + random.normal(0, 0.02, exact.shape)

    def residuals(self, values: Any, y: Any) -> Any:
        model = self.curve(*values)
        if self.loss != "poisson":
            return model - y
        model = np.maximum(model, 1e-9)
        return np.sign(model - y) * np.sqrt(2 * np.abs(model - y - y * np.log(model / np.maximum(y, 1e-300))))

    def unit_rise(self, cost: float) -> float:
        return 1 if self.loss == "poisson" else cost / len(self.columns["t"])


def tofts() -> Stack:
    t = np.arange(330.0)
    late = np.maximum(t - 20, 0)
    ca = 6 * (late / 8) ** 2 * np.exp(2 - late / 4) + 1.2 * -np.expm1(-late / 10) * np.exp(-late / 300)

    def curve(ktrans: float, ve: float, vp: float) -> Any:
        # Exact for an input that is straight between its samples.
        k = ktrans / 60 / ve
        decay, mean = np.exp(-k), -np.expm1(-k) / k
        return vp * ca + ve * lfilter([1 - mean, mean - decay], [1, -decay], ca)

    formula = "dCe/dt = Ktrans/60*(ca - Ce/ve); y ~ vp*ca + Ce"
    ranges = [(0.03, 0.4), (0.1, 0.5), (0.005, 0.08)]
    return Stack(formula, ["Ktrans=0:5", "ve=0.001:1", "vp=0:1"], "squares", {"t": t, "ca": ca}, curve, ranges, 2e5)


def lifetimes() -> Stack:
    t = np.linspace(0, 12.5, 256)
    irf = np.exp(-(((t - 1) / 0.15) ** 2))
    irf /= irf.sum()

    def curve(c: float, a1: float, tau1: float, a2: float, tau2: float) -> Any:
        return c + sum(lfilter([a], [1, -np.exp(-t[1] / tau)], irf) for a, tau in [(a1, tau1), (a2, tau2)])

    formula = "y ~ c + conv(a1*exp(-t/tau1) + a2*exp(-t/tau2), irf)"
    ranges = [(1, 5), (100, 400), (0.3, 0.7), (100, 400), (2, 4)]
    axes = ["tau1=0.05:20:log", "tau2=0.05:20:log"]
    return Stack(formula, axes, "poisson", {"t": t, "irf": irf}, curve, ranges, 1e6)


def time_stack(build: Path, device: str, name: str, stack: Stack, folder: Path) -> str:
    checked, count = 1000, 8000 if device == "cpu" else 500_000
    random = np.random.default_rng(0)
    low, high = np.transpose(stack.ranges)
    truths = random.uniform(low, high, (checked, len(stack.ranges)))
    exact = np.array([stack.curve(*truth) for truth in truths])
    curves = stack.measured(np.tile(exact, (count // checked, 1)), random).astype("float32")
    np.save(folder / "stack.npy", curves)
    pd.DataFrame(stack.columns).to_csv(folder / "times.csv", index=False)
    files = [folder / file for file in ("times.csv", "stack.npy", "maps.npz")]
    rate = run_json(build / "bench_stack", device, *files, stack.formula, stack.loss, *stack.axes)["rate"]
    began = time.perf_counter()
    best = [
        2 * least_squares(stack.residuals, truth, args=(y.astype(float),)).cost
        for truth, y in zip(truths, curves, strict=False)
    ]
    peer = checked / (time.perf_counter() - began)
    costs = np.load(files[2])["cost"]
    missed = sum(not ours <= theirs + stack.unit_rise(theirs) for ours, theirs in zip(costs, best, strict=False))
    result = verdict(missed <= 1, device == "cpu" or rate >= stack.gpu_bar)
    bar = f"{stack.gpu_bar:.0e}, " if device == "cuda" else ""
    print(f"| {name} | {missed} | {rate:.2g} | {peer:.2g} | {bar}{result} |", flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "KERNFIT_DATA" in os.environ:
            data = Path(os.environ["KERNFIT_DATA"])
            problems = json.loads((data / "problems.json").read_text())["dynamics"]
            lynx_hare = problems["lynx_hare"]
            results += time_costs(given.build, given.device, data / lynx_hare["data"], lynx_hare, folder)
            results += time_problems(given.device, data, problems)
        print("\n| Stack | Missed of 1,000 | Fits a second | SciPy, from the truth | Bar |\n" + "|---" * 5 + "|")
        for title, stack in [("Extended Tofts", tofts()), ("Lifetimes", lifetimes())]:
            results.append(time_stack(given.build, given.device, title, stack, folder))
    return 0 if set(results) == {"met"} else 1


if __name__ == "__main__":
    sys.exit(main())
