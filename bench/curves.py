"""Times the fit of many Gaussian spots beside a loop over SciPy's curve_fit, and prints a Markdown table with each bar.

A sample of the spots is also fitted by the command line and compared with SciPy's values and errors.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import curve_fit

from speed import json_output

START = {"a": 400, "x0": 2, "y0": 2, "s": 1.2, "b": 15}
MODEL = "z ~ a*exp(-((x-x0)^2+(y-y0)^2)/(2*s^2)) + b"
GRID = np.array([(x, y) for y in range(5) for x in range(5)], float).T
GPU_BARS = {"host": 5e7, "resident": 3e8}
CPU_SPEED_UP = 200
# Gpufit's error in x0 is 0.0080, to two digits.
MOST_RMS = 0.00805
# In standard errors.
MOST_DISAGREEMENT = 0.05
NAMES = {
    "host": "Host memory, from a start",
    "resident": "GPU memory, from a start",
    "searched": "Host memory, searched",
}


def spot(grid: Any, *values: Any) -> Any:
    a, x0, y0, s, b = values
    return a * np.exp(-((grid[0] - x0) ** 2 + (grid[1] - y0) ** 2) / (2 * s**2)) + b


def compare_with_scipy(program: Path, device: str, count: int = 3000) -> tuple[float, float]:
    """SciPy's fits a second, and the largest disagreement in a value or an error."""
    random = np.random.default_rng(1)
    x0, y0 = random.uniform(1.5, 2.5, (2, count, 1))
    spots = (spot(GRID, 500, x0, y0, 1, 10) + random.normal(0, 5, (count, 25))).astype(np.float32)
    began = time.perf_counter()
    fits = [curve_fit(spot, GRID, pixels, list(START.values())) for pixels in spots]
    rate = count / (time.perf_counter() - began)

    with tempfile.TemporaryDirectory() as folder:
        grid, stack, output = (Path(folder, name) for name in ("grid.csv", "spots.npy", "maps.npz"))
        np.savetxt(grid, GRID.T, delimiter=",", header="x,y", comments="")
        np.save(stack, spots)
        start = ",".join(f"{name}={value}" for name, value in START.items())
        flags = ["--curves", stack, "--model", MODEL, "--start", start, "-o", output, "--device", device]
        json_output(program, "fit", grid, *flags, "--json", "--quiet")
        with np.load(output) as maps:
            ours = np.array([[maps[f"{kind}_{name}"] for name in START] for kind in ("value", "stderr")])
    theirs = np.array([(values, np.sqrt(np.diag(covariance))) for values, covariance in fits]).transpose(1, 2, 0)
    return rate, float(np.max(np.abs(ours - theirs) / theirs[1]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    arguments = parser.parse_args()
    peer_rate, disagreement = compare_with_scipy(arguments.build / "kernfit", arguments.device)
    runs = json_output(arguments.build / "bench_spots", arguments.device, 2_000_000)
    bars = GPU_BARS if arguments.device == "cuda" else {"host": CPU_SPEED_UP * peer_rate}

    print("| Spots | Fits a second | Into fresh memory | Against SciPy | RMS in x0 | Coverage | Bar | Compile, s |")
    print("|---" * 8 + "|")
    failures = int(not disagreement < MOST_DISAGREEMENT)
    for name, run in runs.items():
        met = run["rms"] < MOST_RMS and run["rate"] >= bars.get(name, 0)
        failures += not met
        bar = (f"{bars[name]:.2g}, " if name in bars else "") + ("met" if met else "MISSED")
        speeds = f"{run['rate']:.3g} | {run['fresh']:.3g} | {run['rate'] / peer_rate:.0f}x"
        figures = f"{speeds} | {run['rms']} | {run['covered']:.1%}"
        print(f"| {NAMES[name]} | {figures} | {bar} | {run['compile']} |")
    print(f"\nSciPy: {peer_rate:.0f} fits a second. It differs by at most {disagreement:.3f} standard errors.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
