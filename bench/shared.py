"""Times fits with shared parameters, with no start and errors included, and checks them against the truth."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.linalg import splu

import kernfit

GROUPS, ROWS = 1000, 50
GROUPS_BAR = 20
PIXELS, BINS = 1_000_000, 256
IMAGE_SECONDS = 3
X = np.linspace(0, 10, ROWS)
# With each: the curves from the two shared values and three columns of local ones, those shared values, and the local
# ones' ranges.
MODELS: dict[str, tuple[Callable[..., Any], tuple[float, float], list[tuple[float, float]]]] = {
    "a*exp(-x/s) + b*exp(-x/t) + c": (
        lambda s, t, a, b, c: a * np.exp(-X / s) + b * np.exp(-X / t) + c,
        (0.6, 3),
        [(1, 5), (1, 5), (0, 1)],
    ),
    "a*exp(-(x - b)^2/(2*s^2)) + t*x + c": (
        lambda s, t, a, b, c: a * np.exp(-((X - b) ** 2) / (2 * s**2)) + t * X + c,
        (0.8, 0.1),
        [(1, 5), (2, 8), (0, 1)],
    ),
}


def timed(work: Callable[[], Any], turns: int) -> tuple[float, Any]:
    result = work()
    seconds = []
    for _ in range(turns):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def by_scipy(curves: Callable[..., Any], truth: Any, y: Any) -> tuple[float, Any]:
    """The cost, and every error, from the inverse's columns for the shared values and each group's own block."""
    pattern = sparse.hstack([np.ones((y.size, 2)), sparse.kron(sparse.eye(GROUPS), np.ones((ROWS, 3)))])

    def residuals(values: Any) -> Any:
        return (curves(*values[:2], *values[2:].reshape(GROUPS, 3).T[..., None]) - y).ravel()

    found = least_squares(residuals, truth, jac_sparsity=pattern, x_scale="jac")
    normal = (found.jac.T @ found.jac).tocsc()
    columns = splu(normal).solve(np.eye(len(truth), 2))
    blocks = sparse.bsr_matrix(normal[2:, 2:], blocksize=(3, 3)).data
    variances = np.sum(columns @ np.linalg.inv(columns[:2]) * columns, 1)
    variances[2:] += np.diagonal(np.linalg.inv(blocks), axis1=1, axis2=2).ravel()
    return 2 * found.cost, np.sqrt(variances * 2 * found.cost / (y.size - len(truth)))


def time_groups(model: str) -> int:
    curves, shared, ranges = MODELS[model]
    random = np.random.default_rng(0)
    low, high = np.transpose(ranges)
    own = random.uniform(low, high, (GROUPS, 3))
    y = curves(*shared, *own.T[..., None]) + random.normal(0, 0.05, (GROUPS, ROWS))
    peer, (cost, errors) = timed(lambda: by_scipy(curves, np.append(shared, own), y), 3)
    table = {"g": np.repeat(np.arange(GROUPS), ROWS), "x": np.tile(X, GROUPS), "y": y.ravel()}
    indexed = model.replace("a*", "a[g]*").replace("b", "b[g]").replace("+ c", "+ c[g]")
    by, maps = timed(lambda: kernfit.fit_curves(f"y ~ {model}", table, by="g", share="s,t", device="cpu"), 7)
    single, fitted = timed(lambda: kernfit.fit(f"y ~ {indexed}", table, device="cpu"), 7)
    failures = 0
    for way, seconds, found, error in [
        ("`--share`", by, maps.cost.sum(), maps.stderr["a"][0]),
        ("Indices", single, fitted.cost, fitted.stderr["a[0]"]),
    ]:
        is_right = found <= cost * (1 + 1e-7) and abs(error / errors[2] - 1) < 1e-2
        is_met = is_right and peer / seconds >= GROUPS_BAR
        failures += not is_met
        verdict = "met" if is_met else "MISSED" if is_right else "WRONG"
        print(
            f"| `{model}` | {way} | {seconds:.3f} | {peer:.3f} | {peer / seconds:.1f}× | {GROUPS_BAR}×, {verdict} |",
            flush=True,
        )
    return failures


def time_image() -> int:
    import cupy

    t = np.linspace(0, 12.5, BINS)
    random = cupy.random.RandomState(0)
    fast, slow, floor = (random.uniform(low, high, (PIXELS, 1)) for low, high in [(50, 300), (50, 300), (1, 5)])
    image = random.poisson(
        fast * cupy.exp(cupy.asarray(-t / 0.5)) + slow * cupy.exp(cupy.asarray(-t / 3)) + floor
    ).astype("uint16")
    formula = "y ~ a1*exp(-t/t1) + a2*exp(-t/t2) + c"
    failures = 0
    print("| Stack in | Seconds | Bar | Lifetimes' misses, in standard errors |\n" + "|---" * 4 + "|")
    for place, stack in [("GPU memory", image), ("Host memory", image.get())]:

        def work(stack: Any = stack) -> Any:
            return kernfit.fit_curves(formula, {"t": t}, stack, loss="poisson", share="t1,t2", device="cuda")

        seconds, maps = timed(work, 3)
        misses = [(maps.shared[name] - truth) / maps.shared_stderr[name] for name, truth in [("t1", 0.5), ("t2", 3)]]
        failures += seconds > IMAGE_SECONDS or abs(maps.shared["t1"] / 0.5 - 1) > 0.01
        print(f"| {place} | {seconds:.2f} | {IMAGE_SECONDS} | {misses[0]:.1f}, {misses[1]:.1f} |", flush=True)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    if parser.parse_args().device == "cuda":
        return 1 if time_image() else 0
    print("| Model | As | kernfit, s | SciPy, s | Speed-up | Bar |\n" + "|---" * 6 + "|")
    return 1 if sum(map(time_groups, MODELS)) else 0


if __name__ == "__main__":
    sys.exit(main())
