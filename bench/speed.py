"""Times kernfit's training step beside JAX and a second peer, and prints a Markdown table with each bar."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from workloads import WORKLOADS, Workload

# The targets can be learned, so a lower score means that a kernel is wrong.
LEAST_R2 = 0.8


def json_output(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)


def time_kernfit(build: Path, device: str, work: Workload) -> Any:
    sizes = "-".join(map(str, work.sizes))
    optimizer = "sgd" if work.textbook else "adam"
    return json_output(build / "bench_steps", device, sizes, work.batch, work.rows, optimizer, work.nets)


def time_peer(peer: str, device: str, names: list[str]) -> Any:
    return json_output(sys.executable, Path(__file__).with_name("peers.py"), peer, device, *names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds bench_steps")
    parser.add_argument("--turns", type=int, default=1, help="how often to time kernfit and JAX; the median counts")
    arguments = parser.parse_args()
    device = arguments.device
    bars = {name: bar for name, work in WORKLOADS.items() if (bar := work.cpu_bar if device == "cpu" else work.gpu_bar)}
    second_peer, second_name = ("sklearn", "scikit-learn") if device == "cpu" else ("torch", "PyTorch")

    second = time_peer(second_peer, device, [name for name in bars if WORKLOADS[name].nets == 1])
    print(f"| Workload | kernfit, µs | JAX, µs | {second_name}, µs | Against JAX | Bar | Plan | Compile, s |")
    print("|---" * 8 + "|")
    failures = 0
    for name, bar in bars.items():
        # Taking turns, so that a change in the machine's load falls on both.
        turns = [
            (time_kernfit(arguments.build, device, WORKLOADS[name]), time_peer("jax", device, [name])[name])
            for _ in range(arguments.turns)
        ]
        ours = turns[0][0]
        our_time = statistics.median(run["microseconds"] for run, _ in turns)
        jax_time = statistics.median(time for _, time in turns)
        ratio = jax_time / our_time
        verdict = f"WRONG: R² {ours['r2']}" if ours["r2"] < LEAST_R2 else "met" if ratio >= bar else "MISSED"
        failures += verdict != "met"
        times = " | ".join(f"{value:.4g}" if value else "" for value in (our_time, jax_time, second.get(name)))
        print(f"| {name} | {times} | {ratio:.2f}x | {bar}x, {verdict} | {ours['plan']} | {ours['compile_seconds']} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
