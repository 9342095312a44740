"""Counts how often a single fit reaches the best minimum, and prints Markdown tables with each bar.

The seeded problems are fitted with fair ranges, with ranges of ±1e6, and with none. The best is the lowest cost that
any of those, or SciPy started at the truth, finds.
With $KERNFIT_DATA, the `search` problems of its problems.json run too.
"""

import argparse
import json
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

import kernfit
from search_workloads import FAMILIES, Family, curve_of
from speed import json_output

BARS = {"fair": 0.99, "wide": 0.97, "none": 0.97}
LONG_ROWS = 2_000_000
LONG_SECONDS = 0.2


def params_for(family: Family, mode: str) -> dict[str, Any]:
    if mode == "wide":
        return dict.fromkeys(family.truths, (-1e6, 1e6))
    return family.fair_ranges() if mode == "fair" else {}


def successes(family: Family, seed: int, device: str) -> tuple[dict[str, bool], float]:
    random = np.random.default_rng(seed)
    x = family.draw_x(random)
    truth = family.draw_truth(random)
    clean = curve_of(family.model, x, truth)
    y = clean + random.normal(0, np.ptp(clean) * 10 ** random.uniform(-3, -1.3), len(x))

    def residuals(values: Any) -> Any:
        return np.nan_to_num(curve_of(family.model, x, dict(zip(truth, values, strict=True))) - y, nan=1e100)

    ranges = family.fair_ranges()
    bounds = [[ranges[name][end] for name in truth] for end in (0, 1)]
    known = 2 * least_squares(residuals, list(truth.values()), bounds=bounds, x_scale="jac").cost
    began = time.perf_counter()
    costs = {
        mode: kernfit.fit(f"y ~ {family.model}", {"x": x, "y": y}, params_for(family, mode), device=device).cost
        for mode in BARS
    }
    seconds = (time.perf_counter() - began) / len(BARS)
    # What is in reach with fair ranges is in reach with any others.
    best = {"fair": min(known, costs["fair"])}
    best["wide"] = min(best["fair"], costs["wide"])
    best["none"] = min(best["wide"], costs["none"])
    return {mode: costs[mode] <= best[mode] * (1 + 1e-4) for mode in BARS}, seconds


def run_families(seeds: range, device: str) -> int:
    print("| Family | Fair ranges | ±1e6 | None | Seconds a fit |")
    print("|---" * 5 + "|")
    totals = dict.fromkeys(BARS, 0)
    for name, family in FAMILIES.items():
        runs = [successes(family, seed, device) for seed in seeds]
        counts = {mode: sum(found[mode] for found, _ in runs) for mode in BARS}
        totals = {mode: totals[mode] + counts[mode] for mode in BARS}
        print(f"| {name} | {' | '.join(map(str, counts.values()))} | {np.mean([run[1] for run in runs]):.3f} |")
    shares = {mode: total / len(seeds) / len(FAMILIES) for mode, total in totals.items()}
    cells = [f"{share:.1%} ({'met' if share >= BARS[mode] else 'MISSED'})" for mode, share in shares.items()]
    print(f"| All, of {len(seeds)} each | {' | '.join(cells)} | |\n")
    return sum(share < BARS[mode] for mode, share in shares.items())


def run_known(program: Path, folder: Path, device: str) -> int:
    print("| Problem | Cost over the best known | Seconds | Bar |")
    print("|---" * 4 + "|")
    failures = 0
    for name, problem in json.loads((folder / "problems.json").read_text())["search"].items():
        words = [folder / problem["data"], "--model", problem["model"], *problem["flags"], "--device", device]
        report = json_output(program, "fit", *words, "--json", "--quiet")
        ratio = (report["columns"]["cost"][0] if "columns" in report else report["cost"]) / problem["cost"]
        values = problem.get("values", {}).items()
        is_met = ratio <= 1 + 1e-4 and all(
            abs(report["params"][key]["value"] / want - 1) < 1e-3 for key, want in values
        )
        failures += not is_met
        print(f"| {name} | {ratio:.6f} | {report['seconds']['total']:.2f} | {'met' if is_met else 'MISSED'} |")
    print()
    return failures


def run_long(device: str) -> int:
    model = "a*exp(-x/tau)*cos(w*x+p)"
    x = np.linspace(0, 10, LONG_ROWS)
    clean = curve_of(model, x, {"a": 3, "tau": 4, "w": 37, "p": 1})
    y = clean + np.random.default_rng(1).normal(0, 0.5, LONG_ROWS)
    failures = 0
    for name, params in {"none": {}, "fair": {"a": (0, 10), "tau": (0.1, 100), "w": (0, 100), "p": (-4, 4)}}.items():
        fits = [kernfit.fit(f"y ~ {model}", {"x": x, "y": y}, params, device=device) for _ in range(6)]
        seconds = np.median([fit.report["seconds"]["total"] for fit in fits[1:]])
        is_met = fits[0].cost <= np.sum((y - clean) ** 2) and (device == "cpu" or seconds <= LONG_SECONDS)
        failures += not is_met
        print(f"One curve of {LONG_ROWS:,} rows, ranges {name}: {seconds:.3f} s, {'met' if is_met else 'MISSED'}.")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    parser.add_argument("--seeds", type=int, default=25, help="problems for each family")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    failures = run_long(arguments.device)
    print()
    if "KERNFIT_DATA" in os.environ:
        failures += run_known(arguments.build / "kernfit", Path(os.environ["KERNFIT_DATA"]), arguments.device)
    failures += run_families(range(arguments.first_seed, arguments.first_seed + arguments.seeds), arguments.device)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
