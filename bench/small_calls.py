"""Times the calls of an online service on the CPU: predicting one row, and `partial_fit` on a few."""

import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neural_network

import kernfit

ROW_BAR_MICROSECONDS = 300
TABLES = {
    "housing.csv": (kernfit.TabularRegressor, "median_house_value"),
    "letterdata.csv": (kernfit.TabularClassifier, "letter"),
    "adult.csv.gz": (kernfit.TabularClassifier, "income"),
    "ames.csv.gz": (kernfit.TabularRegressor, "Sale_Price"),
}
# Layers, rows in a call, and the type of the numbers.
NETS = [
    ((8, 100, 1), 1, "float64"),
    ((8, 100, 1), 200, "float64"),
    ((784, 256, 10), 1, "float32"),
    ((784, 256, 10), 32, "float32"),
    ((784, 256, 10), 32, "float64"),
    ((300, 700, 700, 3), 8, "float32"),
    ((300, 700, 700, 3), 8, "float64"),
]


def microseconds(*calls: Callable[[], object], turns: int = 15, repeats: int = 20) -> list[float]:
    """The median of each. They take turns, so that a change in the machine's load falls on all."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(turns):
        for call, own in zip(calls, times, strict=True):
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                own.append(time.perf_counter() - start)
    return [1e6 * statistics.median(own) for own in times]


def time_tabular_rows() -> list[str]:
    print("| One row of | Columns | Data frame, µs | Dict, µs | Array, µs | Bar |\n|---|---|---|---|---|---|")
    verdicts = []
    for name, (kind, target) in TABLES.items():
        X = pd.read_csv(Path(os.environ["KERNFIT_DATA"], "tables", name))
        y = X.pop(target)
        model = kind(device="cpu").fit(X, y)
        row = X.iloc[[5]]
        calls = [partial(model.predict, form) for form in (row, row.to_dict("records")[0], row.to_numpy())]
        times = microseconds(*calls)
        expected = model.predict(X[:8])[5]
        is_right = all(call()[0] == expected for call in calls)
        verdicts.append("WRONG" if not is_right else "met" if max(times) < ROW_BAR_MICROSECONDS else "MISSED")
        figures = " | ".join(f"{value:.0f}" for value in times)
        print(f"| {name} | {X.shape[1]} | {figures} | {ROW_BAR_MICROSECONDS}, {verdicts[-1]} |")
    return verdicts


def time_mlps() -> list[str]:
    print(
        "\n| Layers | Rows | Type | partial_fit, µs | scikit-learn's | Speed-up | Bar | predict, µs | scikit-learn's |"
    )
    print("|---" * 9 + "|")
    verdicts = []
    random = np.random.default_rng(0)
    for sizes, rows, dtype in NETS:
        # Each call has fresh rows, as in a stream.
        batches = random.standard_normal((50, rows, sizes[0] + sizes[-1])).astype(dtype)
        inputs, targets = batches[..., : sizes[0]].copy(), batches[..., sizes[0] :]
        pairs = list(zip(inputs, targets[..., 0] if sizes[-1] == 1 else targets, strict=True))
        settings: dict[str, Any] = {"hidden_layer_sizes": sizes[1:-1], "random_state": 0, "shuffle": False}
        models = kernfit.MLPRegressor(device="cpu", **settings), neural_network.MLPRegressor(**settings)

        def learn(model: Any, pairs: list[Any] = pairs) -> None:
            model.partial_fit(*pairs[len(getattr(model, "loss_curve_", ())) % len(pairs)])

        ours, theirs = microseconds(*(partial(learn, model) for model in models), turns=5, repeats=10)
        predicting = microseconds(*(partial(model.predict, pairs[0][0]) for model in models), turns=5)
        is_right = np.allclose(models[0].loss_curve_[:5], models[1].loss_curve_[:5], rtol=1e-2)
        verdicts.append("WRONG" if not is_right else "met" if ours <= theirs else "MISSED")
        print(
            f"| {'-'.join(map(str, sizes))} | {rows} | {dtype} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f}x",
            f"| 1x, {verdicts[-1]} | {predicting[0]:.0f} | {predicting[1]:.0f} |",
        )
    return verdicts


def main() -> int:
    warnings.simplefilter("ignore")
    return 0 if set(time_tabular_rows() + time_mlps()) == {"met"} else 1


if __name__ == "__main__":
    sys.exit(main())
