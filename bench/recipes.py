"""Scores both recipes beside scikit-learn's MLP and boosted trees, as a Markdown table with each bar.

The tables are in $KERNFIT_DATA. Test rows are those whose index leaves 4 when divided by 5. Each figure is the
mean of three seeds.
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
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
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
# RealMLP-TD (Holzmüller, Grinsztajn and Steinwart, 2024) on the same split, one seed. It is too slow to rerun.
REALMLP = {"housing": 0.823, "winequality-white": 0.439, "concrete": 0.914, "letterdata": 0.977}
SEEDS = (0, 1, 2)
PLAIN_SHORTFALL = 0.02
TUNED_SHORTFALL = 0.01
HOUSING_SECONDS = {"cpu": 30, "cuda": 3}


def make_peer(peer: str, is_regression: bool, seed: int) -> Any:
    numbers = make_pipeline(SimpleImputer(), StandardScaler()) if peer == "mlp" else "passthrough"
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    if peer == "trees":
        model = (HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier)(random_state=seed)
    elif is_regression:
        model = TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
    else:
        model = MLPClassifier(random_state=seed)
    return make_pipeline(encoder, model)


def score_peer(peer: str, train: Any, test: Any, target: str, seed: int) -> tuple[float, float]:
    start = time.perf_counter()
    model = make_peer(peer, pd.api.types.is_numeric_dtype(train[target]), seed)
    model.fit(train.drop(columns=target), train[target])
    return model.score(test.drop(columns=target), test[target]), time.perf_counter() - start


def score_kernfit(command: list[object], recipe: str, seed: int) -> tuple[float, float]:
    """The time is the whole process's. The median of three leaves out the first run's compiling."""
    start = time.perf_counter()
    report = json_output(*command, "--recipe", recipe, "--seed", seed, "--json", "--quiet")
    return report["test_score"], time.perf_counter() - start


def measure(table: Any, target: str, program: Path, device: str) -> tuple[dict[str, float], dict[str, float]]:
    """The mean score and the median time of each contender."""
    train, test = table[table.index % 5 != 4], table[table.index % 5 == 4]
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        files = [Path(folder, "train.csv"), "--test", Path(folder, "test.csv"), "-o", Path(folder, "model")]
        command = [program, "train", *files, "--target", target, "--device", device]
        runs = {recipe: [score_kernfit(command, recipe, seed) for seed in SEEDS] for recipe in ("tuned", "plain")}
    runs |= {peer: [score_peer(peer, train, test, target, seed) for seed in SEEDS] for peer in ("mlp", "trees")}
    return (
        {name: statistics.mean(score for score, _ in own) for name, own in runs.items()},
        {name: statistics.median(seconds for _, seconds in own) for name, own in runs.items()},
    )


def missed_bars(name: str, scores: dict[str, float], seconds: dict[str, float], device: str) -> list[str]:
    holds = {
        "plain": scores["plain"] >= scores["mlp"] - PLAIN_SHORTFALL,
        "tuned": scores["tuned"] >= max(scores["mlp"], scores["trees"], REALMLP[name]) - TUNED_SHORTFALL,
        "time": name != "housing" or seconds["tuned"] <= HOUSING_SECONDS[device],
    }
    return [bar for bar, held in holds.items() if not held]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    arguments = parser.parse_args()
    if "KERNFIT_DATA" not in os.environ:
        print("Skipped: KERNFIT_DATA is not set.")
        return 0
    warnings.simplefilter("ignore", ConvergenceWarning)

    print("| Table | tuned | plain | MLP | Trees | RealMLP | Bars |\n" + "|---" * 7 + "|")
    failures = 0
    judged = []
    for name, target in TARGETS.items():
        table = pd.read_csv(Path(os.environ["KERNFIT_DATA"], "tables", f"{name}.csv"), sep=None, engine="python")
        scores, seconds = measure(table, target, arguments.build / "kernfit", arguments.device)
        cells = [f"{scores[who]:.3f} in {seconds[who]:.2f} s" for who in scores]
        judged.append(scores | {"RealMLP": REALMLP[name]})
        missed = missed_bars(name, scores, seconds, arguments.device)
        failures += len(missed)
        cells += [str(REALMLP[name]), "MISSED: " + ", ".join(missed) if missed else "met"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    means = {who: statistics.mean(scores[who] for scores in judged) for who in judged[0]}
    is_first = max(means, key=lambda who: means[who]) == "tuned"
    cells = [f"{mean:.3f}" for mean in means.values()]
    print(f"| Mean | {' | '.join(cells)} | {'met' if is_first else 'MISSED'} |")
    return 0 if is_first and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
