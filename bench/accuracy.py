"""Scores the default recipe on the tables of $KERNFIT_DATA/tables/suite.json, and on two made-up ones.

Test rows are those whose index leaves 4 when divided by 5. A loss is the RMS error, or the log loss for classes, as the
mean of three seeds. CatBoost's and LightGBM's, at their defaults, are recorded in that file.
"""

import argparse
import gzip
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_friedman1

from speed import json_output

SEEDS = (0, 1, 2)
MOST_MEAN_RATIO = 0.96
MOST_RATIO = 1.05
LIGHTGBM_FRIEDMAN_R2 = 0.88
MOST_SMOOTH_ERROR = 1e-3


def measure(command: list[object], lines: list[str], target: str) -> tuple[dict[str, float], float]:
    """The test rows' mean metrics, and the median time of the whole process."""
    header, *rows = lines
    reports, times = [], []
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
        train.write_text("\n".join([header, *(row for index, row in enumerate(rows) if index % 5 != 4)]))
        test.write_text("\n".join([header, *rows[4::5]]))
        flags = [train, "--test", test, "--target", target, "-o", Path(folder, "model"), "--json", "--quiet"]
        for seed in SEEDS:
            start = time.perf_counter()
            reports.append(json_output(*command, *flags, "--seed", seed)["metrics"])
            times.append(time.perf_counter() - start)
    return {name: statistics.mean(report[name] for report in reports) for name in reports[0]}, statistics.median(times)


def as_lines(inputs: NDArray[Any], values: NDArray[Any]) -> list[str]:
    header = [*(f"x{place}" for place in range(inputs.shape[1])), "y"]
    return [",".join(map(str, row)) for row in [header, *np.column_stack([inputs, values]).tolist()]]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def score_suite(command: list[object], folder: Path) -> bool:
    print("| Table | kernfit | CatBoost | LightGBM | Over CatBoost's | Seconds |\n" + "|---" * 6 + "|")
    ratios = []
    for name, entry in json.loads((folder / "suite.json").read_text()).items():
        lines = gzip.decompress((folder / f"{name}.csv.gz").read_bytes()).decode().splitlines()
        metrics, seconds = measure([*command, "--task", entry["task"]], lines, entry["target"])
        loss = metrics["rmse" if entry["task"] == "regression" else "log_loss"]
        ratios.append(loss / entry["catboost"])
        losses = " | ".join(f"{value:.5g}" for value in (loss, entry["catboost"], entry["lightgbm"]))
        print(f"| {name} | {losses} | {ratios[-1]:.3f} | {seconds:.1f} |", flush=True)
    mean, worst = statistics.geometric_mean(ratios), max(ratios)
    print(f"\nGeometric mean: {mean:.3f} (at most {MOST_MEAN_RATIO}, {verdict(mean <= MOST_MEAN_RATIO)})")
    print(f"Worst table: {worst:.3f} (at most {MOST_RATIO}, {verdict(worst <= MOST_RATIO)})")
    return mean <= MOST_MEAN_RATIO and worst <= MOST_RATIO


def score_made_up(command: list[object]) -> bool:
    r2 = measure(command, as_lines(*make_friedman1(2500, 105, noise=1, random_state=0)), "y")[0]["r2"]
    is_gated = r2 >= LIGHTGBM_FRIEDMAN_R2
    print(f"Friedman 1 with 100 columns of noise: R² {r2:.3f} (at least {LIGHTGBM_FRIEDMAN_R2}, {verdict(is_gated)})")
    x = np.random.default_rng(0).random((1250, 4))
    values = np.sin(np.pi * x[:, 0] * x[:, 1]) + np.exp(-x[:, 2]) * x[:, 3] ** 2
    error = measure(command, as_lines(x, values), "y")[0]["rmse"] / float(values.std())
    is_smooth = error <= MOST_SMOOTH_ERROR
    print(
        f"A smooth function: an error of {error:.1e} of its spread (at most {MOST_SMOOTH_ERROR}, {verdict(is_smooth)})"
    )
    return is_gated and is_smooth


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    arguments = parser.parse_args()
    command: list[object] = [arguments.build / "kernfit", "train", "--device", arguments.device]
    is_met = score_made_up(command)
    if "KERNFIT_DATA" not in os.environ:
        print("The suite is skipped: KERNFIT_DATA is not set.")
    elif not score_suite(command, Path(os.environ["KERNFIT_DATA"], "tables")):
        return 1
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
