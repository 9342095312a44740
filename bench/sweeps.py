"""Times kernfit's sweeps beside JAX, in several orders of the axes, and prints a Markdown table with each bar."""

import argparse
import math
import sys
from pathlib import Path
from typing import Any

from speed import json_output
from sweep_workloads import SWEEPS, Sweep

# The order of the axes may change the speed by this factor at most.
ORDER_BAR = 2


def time_kernfit(build: Path, device: str, work: Sweep, order: list[str]) -> Any:
    axes = ["{}={}:{}:{}".format(name, *work.axes[name]) for name in order]
    return json_output(
        build / "bench_sweep", device, "fit", 7 if device == "cpu" else 21, work.data, work.formula, *axes
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds bench_sweep")
    arguments = parser.parse_args()
    device = arguments.device
    print("| Workload | kernfit, ms | First run, ms | JAX, ms | Against JAX | Bar | Other orders, ms | Compile, s |")
    print("|---" * 8 + "|")
    failures = 0
    for name, work in SWEEPS.items():
        names = list(work.axes)
        turned = [names[shift:] + names[:shift] for shift in range(len(names))]
        runs = [time_kernfit(arguments.build, device, work, order) for order in [*turned, names[::-1]]]
        peer = json_output(sys.executable, Path(__file__).with_name("sweep_peer.py"), device, name)
        ours, times = runs[0], [1000 * run["seconds"] for run in runs]
        ratio, bar = peer["seconds"] / ours["seconds"], work.cpu_bar if device == "cpu" else work.gpu_bar
        costs = [run["cost"] for run in runs] + [peer["cost"]] * (device == "cuda")
        is_right = ours["index"] == work.best_index and all(
            math.isclose(c, work.best_cost, rel_tol=1e-3) for c in costs
        )
        verdict = (
            "WRONG" if not is_right else "met" if ratio >= bar and max(times) <= ORDER_BAR * min(times) else "MISSED"
        )
        failures += verdict != "met"
        main_times = f"{times[0]:.4g} | {1000 * ours['first_seconds']:.4g} | {1000 * peer['seconds']:.0f}"
        others = f"{min(times[1:]):.4g} to {max(times[1:]):.4g}"
        print(f"| {name} | {main_times} | {ratio:.1f}x | {bar}x, {verdict} | {others} | {ours['compile_seconds']} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
