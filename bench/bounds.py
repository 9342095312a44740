"""Times sweeps where interval bounds do nearly everything and where they do nothing, and prints Markdown tables."""

import argparse
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from speed import json_output
from sweep_workloads import SWEEPS

HUGE_BAR_SECONDS = 10
LOSS_BAR = 1.2
# The reflectance grid with steps a tenth as long.
HUGE_AXES = {
    "mua": (0, 0.006993),
    "musp": (0.5, 1.499),
    "n": (1, 1.999),
    "rough": (0, 0.999),
    "alpha": (0, 0.999),
}
HUGE_COUNT = 1000
# Each is fitted to the chirp's data. COUNT sets the grid's size, and is given for each device.
HOPELESS = {
    "Phases that turn many times a step": (
        "y ~ sin(w*t + c*t^2 + p)",
        "w=0:9999:COUNT c=0:9999:1000 p=0:6:30",
        {"cpu": "5000", "cuda": "1e6"},
    ),
    "The same, with no fine axis": (
        "y ~ sin(w*t + c*t^2 + d*t^3 + p)",
        "w=1.2:9991.2:1000 c=0:9990:1000 d=0:9990:COUNT p=0:6:30",
        {"cpu": "5", "cuda": "1000"},
    ),
    "Terms that cancel": (
        "y ~ (a + 1e3*b*t - 999*sin(b)*t)*sin(c*t + 1e3*a - 999*a)",
        "a=0:6:COUNT b=0:0.1:100 c=0:99:300",
        {"cpu": "5000", "cuda": "1e6"},
    ),
}


def kernfit_grid(build: Path, device: str, axes: list[str], *flags: str) -> Any:
    work = SWEEPS["reflectance"]
    words = ["fit", work.data, "--model", work.formula, "--device", device, "--no-polish", "--json", *flags]
    return json_output(build / "kernfit", *words, *(f"--param={axis}" for axis in axes))["grid"]


def agrees_with_no_prune(build: Path, device: str, best: Any) -> bool:
    """Compares the best points with those of a box around the winner, of which every point is evaluated."""
    reach = 25 if device == "cpu" else 80
    box = {}
    for name, (low, high) in HUGE_AXES.items():
        step = (high - low) / (HUGE_COUNT - 1)
        centre = round((best[0]["params"][name] - low) / step)
        box[name] = [round(low + step * at, 9) for at in range(centre - reach, min(centre + reach + 1, HUGE_COUNT))]
    axes = [f"{name}={','.join(map(str, values))}" for name, values in box.items()]
    plain = kernfit_grid(build, device, axes, "--no-prune")["best"]
    inside = [point for point in best if all(round(point["params"][name], 9) in box[name] for name in box)]
    return [(p["params"], p["cost"]) for p in inside] == [(p["params"], p["cost"]) for p in plain[: len(inside)]]


def time_huge(build: Path, device: str) -> bool:
    axes = [f"{name}={low}:{high}:{HUGE_COUNT}" for name, (low, high) in HUGE_AXES.items()]
    times = []
    for _ in range(4):
        start = time.perf_counter()
        grid = kernfit_grid(build, device, axes)
        times.append(time.perf_counter() - start)
    seconds, best = statistics.median(times[1:]), grid["best"]
    is_right = best[0]["cost"] <= SWEEPS["reflectance"].best_cost and agrees_with_no_prune(build, device, best)
    verdict = "WRONG" if not is_right else "met" if seconds <= HUGE_BAR_SECONDS or device == "cpu" else "MISSED"
    print("| Grid | Whole command, s | First run, s | Points evaluated | Best index | Cost | Bar on a GPU |")
    print("|---" * 7 + "|")
    found = f"{grid['evaluated']} | {best[0]['index']} | {best[0]['cost']:.6g}"
    print(f"| 1000^5 points, 10 rows | {seconds:.2f} | {times[0]:.2f} | {found} | {HUGE_BAR_SECONDS} s, {verdict} |")
    return verdict == "met"


def time_hopeless(build: Path, device: str) -> bool:
    print("\n| Where bounds do not bite | kernfit, s | The plain sweep, s | Ratio | Bar | Evaluated |")
    print("|---" * 6 + "|")
    are_met = True
    for name, (formula, axes, counts) in HOPELESS.items():
        words = [SWEEPS["chirp"].data, formula, *axes.replace("COUNT", counts[device]).split()]
        # In turns, so that a change in the machine's load meets both alike.
        turns = [
            [json_output(build / "bench_sweep", device, way, 1, *words) for way in ("fit", "screen")] for _ in "123"
        ]
        ours, plain = (statistics.median(turn[side]["seconds"] for turn in turns) for side in (0, 1))
        is_right = all(first["index"] == second["index"] for first, second in turns)
        verdict = "WRONG" if not is_right else "met" if ours <= LOSS_BAR * plain else "MISSED"
        share = turns[0][0]["evaluated"] / turns[0][1]["evaluated"]
        print(f"| {name} | {ours:.3f} | {plain:.3f} | {ours / plain:.2f} | {LOSS_BAR}, {verdict} | {share:.0%} |")
        are_met &= verdict == "met"
    return are_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    arguments = parser.parse_args()
    results = [run(arguments.build, arguments.device) for run in (time_huge, time_hopeless)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
