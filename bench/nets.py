"""Times nets on a GPU beside tiny-cuda-nn's figures, which were measured apart, and prints a table with each bar."""

import argparse
import sys
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import kernfit
from shared import timed
from speed import LEAST_R2, json_output

# Measured on an H200: a large product in bf16, and the peak of the f32 units.
FLOPS = {"mixed": 790e12, "f32": 67e12}
MILLION = 1 << 20
# The layers, the batch and the precision; then tiny-cuda-nn 2.0's µs on an H200, and the bar.
STEPS: list[tuple[str, int, str, float | None, float | None]] = [
    ("32-64-64-64-1", 4096, "mixed", 26.6, 8.8),
    ("32-64-64-64-1", 65_536, "mixed", 47.1, 25),
    ("32-64-64-64-1", MILLION, "mixed", 503, 330),
    ("32-128-128-128-128-1", 65_536, "mixed", 232, 155),
    ("32-256-256-1", 256, "mixed", 62, 12),
    ("32-512-512-512-1", 1024, "mixed", 111, 50),
    ("32-128-128-128-128-1", 65_536, "f32", None, 700),
    ("27-100-100-100-3", 50_000, "mixed", None, None),
    ("45-300-200-1", 1000, "mixed", None, None),
]
PREDICTED = "32-64-64-64-1"
# The precision, the largest mean error, tiny-cuda-nn's µs and the bar.
PREDICTIONS = [("mixed", 1e-3, 188, 150), ("f32", 1e-6, None, 1000)]


def products(sizes: str) -> list[int]:
    return [inputs * outputs for inputs, outputs in pairwise(map(int, sizes.split("-")))]


def report(name: str, ours: float, share: float, peer: float | None, bar: float | None, is_right: bool) -> bool:
    is_met = is_right and (bar is None or ours <= bar)
    verdict = "WRONG" if not is_right else "" if bar is None else f"{bar}, {'met' if is_met else 'MISSED'}"
    print(f"| {name} | {ours:.4g} | {share:.1%} | {peer or ''} | {verdict} |", flush=True)
    return is_met


def time_python() -> None:
    import cupy

    sizes = [int(size) for size in PREDICTED.split("-")]
    rows = cupy.random.RandomState(0).standard_normal((MILLION, sizes[0]), np.float32)
    model = kernfit.MLPRegressor(hidden_layer_sizes=sizes[1:-1], max_iter=1, precision="mixed", device="cuda")
    warnings.simplefilter("ignore")
    model.fit(rows[:10_000], rows[:10_000, 0])
    for place, given in [("a CuPy array", rows), ("a NumPy array", rows.get())]:
        seconds = timed(partial(model.predict, given), 21)[0]
        print(f"From Python, in `mixed`, {place} takes {1e6 * seconds:.0f} µs.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    build = parser.parse_args().build
    print("| Workload | kernfit, µs | Of the hardware's rate | tiny-cuda-nn, µs | Bar |\n" + "|---" * 5 + "|")
    results = []
    for sizes, batch, precision, peer, bar in STEPS:
        rows = batch * max(min(MILLION // batch, 200), 4)
        run = json_output(build / "bench_steps", "cuda", sizes, batch, rows, "adam", 1, precision)
        flops = 2 * batch * (3 * sum(products(sizes)) - products(sizes)[0])
        share = flops / FLOPS[precision] / (1e-6 * run["microseconds"])
        name = f"{sizes}, {batch:,}, {precision}: {run['plan']}"
        results.append(report(name, run["microseconds"], share, peer, bar, run["r2"] >= LEAST_R2))
    for precision, most_error, peer, bar in PREDICTIONS:
        run = json_output(build / "bench_predict", PREDICTED, MILLION, precision, "gpu")
        share = 2 * MILLION * sum(products(PREDICTED)) / FLOPS[precision] / (1e-6 * run["microseconds"])
        name = f"Predicting {MILLION:,} rows, {precision}"
        results.append(report(name, run["microseconds"], share, peer, bar, run["error"] <= most_error))
    print()
    time_python()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
