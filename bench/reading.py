"""Times reading 50 MB of numeric CSV beside pandas, measures its peak memory, and prints a Markdown table."""

import argparse
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from speed import json_output

BAR, MEMORY_BAR = 1, 3
FILE_BYTES = 50e6
TURNS = 7
# The columns, and how a number is written.
FILES = {
    "10 columns, 6 decimals": (10, "%.6f"),
    "10 columns, 17 digits": (10, "%.17g"),
    "2 columns, as numpy.savetxt writes": (2, "%.18e"),
    "500 columns, 4 decimals": (500, "%.4f"),
}


def write_file(path: Path, columns: int, form: str) -> None:
    rows = int(FILE_BYTES / columns / (len(form % -math.pi) + 0.5))
    header = ",".join(f"x{column}" for column in range(columns))
    np.savetxt(path, np.random.default_rng(0).normal(size=(rows, columns)), form, ",", header=header, comments="")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds bench_reading")
    program = parser.parse_args().build / "bench_reading"
    print("| File | kernfit, MB/s | pandas, MB/s | Against pandas | Bar | Peak memory over the table's |")
    print("|---" * 6 + "|")
    failures = 0
    for name, (columns, form) in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "numbers.csv")
            write_file(path, columns, form)
            ours, theirs = [], []
            for _ in range(TURNS):
                ours.append(json_output(program, path))
                start = time.perf_counter()
                frame = pd.read_csv(path)
                theirs.append(time.perf_counter() - start)
            megabytes = path.stat().st_size / 1e6
        rate, peer = (megabytes / statistics.median(times) for times in ([run["seconds"] for run in ours], theirs))
        memory = max(run["peak_bytes"] / run["table_bytes"] for run in ours)
        is_right = math.isclose(ours[0]["sum"], frame.to_numpy().sum(), abs_tol=1e-6)
        verdict = "WRONG" if not is_right else "met" if rate >= BAR * peer and memory < MEMORY_BAR else "MISSED"
        failures += verdict != "met"
        print(f"| {name} | {rate:.0f} | {peer:.0f} | {rate / peer:.1f}x | {BAR}x, {verdict} | {memory:.2f} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
