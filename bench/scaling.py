"""Runs commands on large inputs and on ten times those, and prints a Markdown table."""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import chdir
from pathlib import Path

# Ten times the input may cost so many times the time and the memory.
BAR = 20
QUICK = ["--recipe", "plain", "--epochs", "1", "--hidden", "4", "--rate", "1e-6"]
Words = list[str]
# A process of its own, as a child starts with the peak memory of its parent.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024]))
"""


def table_text(rows: int, columns: int) -> str:
    lines = [
        ",".join(f"{(row * 31 + at * 17) % 997 / 8}" for at in range(columns)) + "\n" for row in range(min(rows, 997))
    ]
    return "".join(lines[row % 997] for row in range(rows))


def train_on(lines: Iterable[str], *flags: str) -> list[Words]:
    Path("input").write_text("".join(lines))
    return [["train", "input", "--target", "c1", "-o", "net", *QUICK, *flags], ["predict", "net", "input"]]


def gzipped(rows: int) -> list[Words]:
    commands = train_on([])
    Path("input").write_bytes(gzip.compress(table_text(rows, 10).encode(), 1))
    return commands


def fit(model: str, *axes: str) -> list[Words]:
    Path("input").write_text(table_text(300, 2))
    Path("model").write_text(f"c1 ~ {model}")
    return [["fit", "input", "--model", "@model", *(f"--param={axis}" for axis in axes or ["a=0:1:1000"])]]


def many_axes(count: int) -> list[Words]:
    model = "+".join(f"p{at}*cos({at + 1}*c2)" for at in range(count))
    return fit(model, *(f"p{at}=0:1:3" if at < 2 else f"p{at}=0.5" for at in range(count)))


CASES: dict[str, tuple[int, Callable[[int], list[Words]]]] = {
    "Rows of 10 columns": (200_000, lambda count: train_on([table_text(count, 10)])),
    "Rows, gzipped": (200_000, gzipped),
    "Columns of 50 rows": (10_000, lambda count: train_on([table_text(50, count)])),
    "Categories": (50_000, lambda count: train_on(f"{row % 9}.5,k{row // 2}\n" for row in range(2 * count))),
    "Bytes in a cell, and so in a model's header": (
        3_000_000,
        lambda count: train_on([f"{row}.5,{'k' * (count if row in (500, 501) else 1)}\n" for row in range(600)]),
    ),
    "Weights": (1_000_000, lambda count: train_on([table_text(20, 1000)], "--hidden", str(count // 1000))),
    "Terms in a formula": (70, lambda count: fit("+".join(f"sin(a*c2/{at + 9})" for at in range(count)))),
    "Levels of nesting": (19, lambda count: fit("sin(" * count + "a*c2" + ")" * count)),
    "Axes": (25, many_axes),
}


def measure(program: Path, commands: list[Words]) -> tuple[float, float]:
    start = [sys.executable, "-S", "-c", MEASURE, str(program)]
    runs = [json.loads(subprocess.check_output([*start, *words, "--device", "cpu", "-q"])) for words in commands]
    return sum(run[0] for run in runs), max(run[1] for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    program = parser.parse_args().build.resolve() / "kernfit"
    print("| What grows | From | Seconds | At ten times | MiB | At ten times |\n" + "|---" * 6 + "|")
    failures = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, (size, prepare) in CASES.items():
            (seconds, memory), (more_seconds, more_memory) = (measure(program, prepare(n)) for n in (size, 10 * size))
            is_met = more_seconds < BAR * seconds and more_memory < BAR * memory
            failures += not is_met
            figures = f"{seconds:.2f} | {more_seconds:.2f} | {memory:.0f} | {more_memory:.0f}"
            print(f"| {name} | {size:,} | {figures}{'' if is_met else ' (MISSED)'} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
