"""Scores the plain recipe beside scikit-learn's MLP on the public tables in $KERNFIT_DATA, as a Markdown table.

Test rows are those whose index leaves 4 when divided by 5. Each figure is the mean of three seeds.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from speed import json_output

TARGETS = {
    "housing": "median_house_value",
    "winequality-white": "quality",
    "concrete": "strength",
    "letterdata": "letter",
}
SEEDS = (0, 1, 2)
ALLOWED_SHORTFALL = 0.02


def score_sklearn(train: Any, test: Any, target: str, seed: int) -> tuple[float, float]:
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    net = (
        TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
        if pd.api.types.is_numeric_dtype(train[target])
        else MLPClassifier(random_state=seed)
    )
    start = time.perf_counter()
    model = make_pipeline(encoder, net).fit(train.drop(columns=target), train[target])
    return model.score(test.drop(columns=target), test[target]), time.perf_counter() - start


def score_kernfit(program: Path, device: str, folder: Path, target: str, seed: int) -> tuple[float, float]:
    files = [folder / "train.csv", "--test", folder / "test.csv", "-o", folder / "model.safetensors"]
    options = ["--target", target, "--recipe", "plain", "--seed", seed, "--device", device, "--json", "--quiet"]
    report = json_output(program, "train", *files, *options)
    return report["test_score"], report["seconds"]["total"]


def summary(runs: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.mean(score for score, _ in runs), statistics.median(seconds for _, seconds in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    arguments = parser.parse_args()
    if "KERNFIT_DATA" not in os.environ:
        print("Skipped: KERNFIT_DATA is not set.")
        return 0
    warnings.simplefilter("ignore", ConvergenceWarning)

    print("| Table | kernfit | scikit-learn | Bar | kernfit, s | scikit-learn, s |\n" + "|---" * 6 + "|")
    failures = 0
    for name, target in TARGETS.items():
        table = pd.read_csv(Path(os.environ["KERNFIT_DATA"], "tables", f"{name}.csv"), sep=None, engine="python")
        train, test = table[table.index % 5 != 4], table[table.index % 5 == 4]
        with tempfile.TemporaryDirectory() as folder:
            train.to_csv(Path(folder, "train.csv"), index=False)
            test.to_csv(Path(folder, "test.csv"), index=False)
            program = arguments.build / "kernfit"
            ours, our_time = summary([score_kernfit(program, arguments.device, Path(folder), target, s) for s in SEEDS])
        theirs, their_time = summary([score_sklearn(train, test, target, seed) for seed in SEEDS])
        met = ours >= theirs - ALLOWED_SHORTFALL
        failures += not met
        print(
            f"| {name} | {ours:.3f} | {theirs:.3f} | {'met' if met else 'MISSED'} | {our_time:.2f} | {their_time:.1f} |"
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
