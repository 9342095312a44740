"""Fits NIST's certified problems with no start and no ranges, and prints a Markdown table of digits and times.

It reads $KERNFIT_DATA/nist: each problem's .dat file, and problems.json with its formula and certified results.
"""

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from speed import json_output

COST_DIGITS = 6
VALUE_DIGITS = 4
MOST_SECONDS = 1
CERTIFIED_DIGITS = 11


def digits(found: Iterable[float | None], certified: Iterable[float]) -> float:
    """The fewest that agree. Both are sorted, since equal terms may swap."""
    pairs = zip(sorted(value or 0 for value in found), sorted(certified), strict=True)
    return -math.log10(max(10**-CERTIFIED_DIGITS, *(abs(ours / theirs - 1) for ours, theirs in pairs)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds kernfit")
    build = parser.parse_args().build
    if "KERNFIT_DATA" not in os.environ:
        print("NIST is skipped: KERNFIT_DATA is not set.", file=sys.stderr)
        return 0
    folder = Path(os.environ["KERNFIT_DATA"], "nist")
    print("| Problem | Parameters | Digits: cost | values | errors | Seconds | Bar |")
    print("|---" * 7 + "|")
    failures = 0
    for name, problem in json.loads((folder / "problems.json").read_text()).items():
        table = [folder / f"{name}.dat", "--skip", 60, "--columns", ",".join(problem["columns"])]
        start = time.perf_counter()
        report = json_output(
            build / "kernfit", "fit", *table, "--model", problem["formula"], "--device=cpu", "--json", "--quiet"
        )
        seconds = time.perf_counter() - start
        fitted = report["params"].values()
        cost = digits([report["cost"]], [problem["certified_cost"]])
        values = digits((entry["value"] for entry in fitted), problem["certified"].values())
        errors = digits((entry["stderr"] for entry in fitted), problem["certified_stderr"].values())
        is_met = cost >= COST_DIGITS and min(values, errors) >= VALUE_DIGITS and seconds <= MOST_SECONDS
        failures += not is_met
        verdict = "met" if is_met else "MISSED"
        print(f"| {name} | {len(fitted)} | {cost:.1f} | {values:.1f} | {errors:.1f} | {seconds:.2f} | {verdict} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
