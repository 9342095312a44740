"""Times commands on all the cores while another process keeps one busy, beside the same on one thread."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BAR = 1.5
TURNS = 5
HOUSES = "--target price --device cpu -o model.safetensors"
JOBS = {
    "`tune`, 200 rows": f"tune 200.csv {HOUSES} --epochs 40 --param rate=1e-3:1e-1:4:log",
    "`tune --recipe plain`, 2,000 rows": f"tune 2000.csv {HOUSES} --recipe plain --param rate=1e-3:1e-1:4:log",
    "`train --recipe plain`, 20,000 rows": f"train 20000.csv {HOUSES} --recipe plain --epochs 200 --patience 0",
    "The same with `--hidden 256,256`": f"train 20000.csv {HOUSES} --recipe plain --epochs 4 --hidden 256,256",
}


def seconds_of(words: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([*words, "--quiet"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def on_one_thread_and_all(words: list[str], folder: Path) -> list[float]:
    turns = [[seconds_of([*words, "--threads", threads], folder) for threads in "10"] for _ in range(TURNS)]
    return [statistics.median(column) for column in zip(*turns, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds the programs")
    build = parser.parse_args().build.resolve()
    print("| Seconds | Quiet: one thread | All | Busy: one thread | All | Ratio | At most |\n" + "|---" * 7 + "|")
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (200, 2000, 20_000):
            (folder / f"{rows}.csv").write_bytes(subprocess.check_output([build / "make_houses", str(rows), "1"]))
        for job, command in JOBS.items():
            words = [str(build / "kernfit"), *command.split()]
            quiet = on_one_thread_and_all(words, folder)
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
                try:
                    os.sched_setaffinity(neighbour.pid, {max(os.sched_getaffinity(0))})
                    busy = on_one_thread_and_all(words, folder)
                finally:
                    neighbour.kill()
            ratio = busy[1] / busy[0]
            failures += ratio > BAR
            times = " | ".join(f"{seconds:.2f}" for seconds in quiet + busy)
            print(f"| {job} | {times} | {ratio:.2f}× | {BAR}×{' (MISSED)' if ratio > BAR else ''} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
