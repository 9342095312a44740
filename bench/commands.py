"""Times whole commands on each device and under --device auto, and prints a Markdown table."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sweep_workloads import SWEEPS

SMALL_BAR_SECONDS = 0.1
AUTO_BAR = 1.5
TURNS = 3
DECAY = ["--model", "y ~ a*exp(-b*x)", "--param", "a=0:10", "--param", "b=0.01:10:log"]


def write_inputs(build: Path, folder: Path) -> None:
    for rows in (200, 2000, 20_000):
        (folder / f"{rows}.csv").write_bytes(subprocess.check_output([build / "make_houses", str(rows), "1"]))
    random = np.random.default_rng(0)
    x = np.linspace(0, 5, 50)
    curves = 3 * np.exp(-0.7 * x) + random.normal(0, 0.05, (200_000, len(x)))
    np.savetxt(folder / "decay.csv", np.column_stack([x, curves[0]]), delimiter=",", header="x,y", comments="")
    np.save(folder / "curves.npy", curves.astype(np.float32))
    for side in (100, 3000):
        np.save(folder / f"{side}.npy", random.integers(0, 500, (side, side), np.int32))


def train(rows: int, *flags: str) -> list[str]:
    return ["train", f"{rows}.csv", "--target", "price", "-o", f"{rows}.safetensors", *flags]


def sweep(name: str, times_finer: int = 1) -> list[str]:
    work = SWEEPS[name]
    axes = [f"--param={axis}={low}:{high}:{count * times_finer}" for axis, (low, high, count) in work.axes.items()]
    return ["fit", str(work.data), "--model", work.formula, "--no-polish", *axes]


SMALL_JOBS = {
    "`train --recipe plain`, 200 rows": train(200, "--recipe", "plain"),
    "`predict`, 200 rows": ["predict", "200.safetensors", "200.csv"],
    "`fit`, 2 parameters, 50 rows": ["fit", "decay.csv", *DECAY],
    "`matmul`, 100³": ["matmul", "100.npy", "100.npy", "-o", "product.npy"],
}
LARGER_JOBS = {
    "`train`, 200 rows": train(200),
    "`train`, 2,000 rows": train(2000),
    "`train`, 20,000 rows": train(20_000),
    "`train --recipe plain`, 20,000 rows": train(20_000, "--recipe", "plain"),
    "`fit`, reflectance, 100^5 points": sweep("reflectance"),
    "`fit`, reflectance, 1000^5 points": sweep("reflectance", 10),
    "`fit --no-prune`, chirp": [*sweep("chirp"), "--no-prune"],
    "`fit --curves`, 200,000 curves": ["fit", "decay.csv", *DECAY, "--curves", "curves.npy", "-o", "maps.npz"],
    "`matmul`, 3000³": ["matmul", "3000.npy", "3000.npy", "-o", "product.npy"],
}


def seconds_of(words: list[str | Path], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([*words, "--quiet"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"], help="with cpu, only the small jobs are timed")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    arguments = parser.parse_args()
    build, has_gpu = arguments.build.resolve(), arguments.device == "cuda"
    devices = ["cpu", "cuda", "auto"] if has_gpu else ["cpu"]
    print(
        f"| Command | {' | '.join(f'{device}, s' for device in devices)} | Bar |\n" + "|---" * (len(devices) + 2) + "|"
    )
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(build, folder)
        for job, words in (SMALL_JOBS | (LARGER_JOBS if has_gpu else {})).items():
            commands: list[list[str | Path]] = [[build / "kernfit", *words, "--device", device] for device in devices]
            if has_gpu:
                seconds_of(commands[1], folder)  # Compiles its kernels.
            turns = [[seconds_of(command, folder) for command in commands] for _ in range(TURNS)]
            times = [statistics.median(column) for column in zip(*turns, strict=True)]
            is_met = times[-1] <= AUTO_BAR * min(times) and (job not in SMALL_JOBS or times[0] < SMALL_BAR_SECONDS)
            failures += not is_met
            print(f"| {job} | {' | '.join(f'{time:.3f}' for time in times)} | {'met' if is_met else 'MISSED'} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
