"""Times MLPRegressor.fit from Python, call to return, beside scikit-learn's with the same settings."""

import argparse
import os
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

import kernfit

BARS = {"cpu": 15, "cuda": 50}
SEEDS = 5


def read_housing() -> list[Any]:
    """The training rows and the test rows, standardised and in float32."""
    frame = pd.get_dummies(pd.read_csv(Path(os.environ["KERNFIT_DATA"], "tables", "housing.csv")), dtype=float)
    frame = ((frame - frame.mean()) / frame.std()).fillna(0)
    y = frame.pop("median_house_value").to_numpy(np.float32)
    X = np.ascontiguousarray(frame, np.float32)
    is_test = np.arange(len(y)) % 5 == 4
    return [X[~is_test], y[~is_test], X[is_test], y[is_test]]


def time_fit(model: Any, data: list[Any]) -> tuple[float, int, float]:
    start = time.perf_counter()
    model.fit(*data[:2])
    return time.perf_counter() - start, model.n_iter_, model.score(*data[2:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=list(BARS))
    device = parser.parse_args().device
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = read_housing()
    first_seconds = time_fit(kernfit.MLPRegressor(device=device), data)[0]
    ours, theirs = [], []
    for seed in range(SEEDS):
        ours.append(time_fit(kernfit.MLPRegressor(random_state=seed, device=device), data))
        theirs.append(time_fit(neural_network.MLPRegressor(random_state=seed), data))

    print("| Program | Seconds | Epochs | Test R² |\n|---|---|---|---|")
    means = [[statistics.mean(column) for column in zip(*runs, strict=True)] for runs in (ours, theirs)]
    for name, (seconds, epochs, score) in zip(("kernfit", "scikit-learn"), means, strict=True):
        print(f"| {name} | {seconds:.3f} | {epochs:.0f} | {score:.3f} |")
    ratio = means[1][0] / means[0][0]
    verdict = "WRONG" if means[0][2] < means[1][2] - 0.01 else "met" if ratio >= BARS[device] else "MISSED"
    print(f"\n{ratio:.1f}x; the bar of {BARS[device]}x is {verdict}. The first call took {first_seconds:.2f} s.")
    return 0 if verdict == "met" else 1


if __name__ == "__main__":
    sys.exit(main())
