"""Times the search of stacks with no start, counts the curves that it misses, and prints a table with each bar.

A curve is missed if its chi-square is over 1 above the best of the single fit and of SciPy started at the truth.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import kernfit
from speed import json_output
from stack_workloads import WORKLOADS, Workload

MOST_MISSED = 1e-3
CPU_SPEED_UP = 100
SCIPY_STARTS = 12
MOST_FOR_GROUPS = 3
WIDENINGS = (1, 100)


def best_cost(name: str, y: Any, truth: list[float], widening: float) -> float:
    return min(WORKLOADS[name].single_fit(y, widening), WORKLOADS[name].descend(truth, y, widening))


def best_costs(name: str, curves: Any, truths: dict[str, Any], widening: float, cache: Path) -> Any:
    """They take far longer than the stack's own fit, so they are kept."""
    path = cache / f"{name}-{widening}-{len(curves)}.npy"
    if not path.exists():
        starts = np.hstack([truths[key] for key in WORKLOADS[name].ranges]).tolist()
        jobs = [(name, y.astype(float), start, widening) for y, start in zip(curves, starts, strict=True)]
        with multiprocessing.get_context("spawn").Pool() as pool:
            np.save(path, pool.starmap(best_cost, jobs))
    return np.load(path)


def time_stack(program: Path, device: str, workload: Workload, widening: float, folder: Path) -> dict[str, Any]:
    axes = [f"{name}={':'.join(map(str, ends))}" for name, ends in workload.ranges_for(widening).items()]
    files = [folder / name for name in ("x.csv", "stack.npy", "maps.npz")]
    run: dict[str, Any] = json_output(program, device, *files, f"y ~ {workload.model}", workload.loss, *axes)
    with np.load(files[-1]) as maps:
        return run | {"cost": maps["cost"], "uncertain": np.mean(maps["status"] == 11)}


def compare_on_cpu(workload: Workload, rate: float) -> int:
    curves, _ = workload.draw(20_000, 3)
    random = np.random.default_rng(0)
    low, high = np.array(list(workload.ranges.values())).T
    began = time.perf_counter()
    for y in curves[:30]:
        min(workload.descend(random.uniform(low, high), y, 1) for _ in range(SCIPY_STARTS))
    speed_up = rate / (30 / (time.perf_counter() - began))

    def seconds_for(data: Any, **how: Any) -> float:
        began = time.perf_counter()
        kernfit.fit_curves(f"y ~ {workload.model}", data, params=workload.ranges, device="cpu", **how)
        return time.perf_counter() - began

    groups = np.repeat(np.arange(len(curves)), len(workload.x))
    table = {"g": groups, "x": np.tile(workload.x, len(curves)), "y": curves.ravel()}
    ratio = seconds_for(table, by="g") / seconds_for({"x": workload.x}, curves=curves)
    print(f"\nTwo Gaussians: {speed_up:.0f}x SciPy from {SCIPY_STARTS} starts (bar {CPU_SPEED_UP}).", end=" ")
    print(f"As groups they take {ratio:.2f} times as long (at most {MOST_FOR_GROUPS}).")
    return (speed_up < CPU_SPEED_UP) + (ratio > MOST_FOR_GROUPS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    parser.add_argument("--checked", type=int, default=3000, help="how many curves of a stack are checked")
    parser.add_argument("--only", nargs="*", default=list(WORKLOADS), help="the stacks to fit")
    arguments = parser.parse_args()
    cache = arguments.build / "best-costs"
    cache.mkdir(exist_ok=True)
    is_gpu = arguments.device == "cuda"

    print("| Stack | Amplitudes' ranges | Missed | Uncertain | Fits a second | Bar | Compile, s |")
    print("|---" * 7 + "|")
    failures = 0
    rates = {}
    for name in arguments.only:
        workload = WORKLOADS[name]
        checked, truths = workload.draw(arguments.checked, 1)
        others, _ = workload.draw(1_000_000 if is_gpu else 20_000, 2)
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "x.csv"), workload.x, header="x", comments="")
            np.save(Path(folder, "stack.npy"), np.vstack([checked, others]))
            for widening in WIDENINGS:
                best = best_costs(name, checked, truths, widening, cache)
                run = time_stack(arguments.build / "bench_stack", arguments.device, workload, widening, Path(folder))
                missed = np.sum(~(run["cost"][: len(best)] - best <= truths["noise"][:, 0] ** 2))
                rates[name, widening] = run["rate"]
                is_met = missed <= MOST_MISSED * len(best) and (not is_gpu or run["rate"] >= workload.bar)
                failures += not is_met
                bar = (f"{workload.bar:.0g}, " if is_gpu else "") + ("met" if is_met else "MISSED")
                figures = f"{missed} of {len(best)} | {run['uncertain']:.2%} | {run['rate']:.3g}"
                print(f"| {name} | ×{widening} | {figures} | {bar} | {run['compile']} |", flush=True)
    if not is_gpu and "Two Gaussians" in arguments.only:
        failures += compare_on_cpu(WORKLOADS["Two Gaussians"], rates["Two Gaussians", 1])
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
