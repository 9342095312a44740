"""Runs clang-tidy on the named files, in the units that build/ compiles them in. scripts/lint calls it.

A unit's files are pasted into one, not included, because some checks look only at the main file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]


def members_of(file: Path) -> list[Path]:
    is_unit = file.parent.name == "Unity"
    return list(map(Path, re.findall(r'#include "(.*)"', file.read_text()))) if is_unit else [file]


def tidy(arguments: list[str]) -> str:
    """What it found, or nothing."""
    done = subprocess.run([*TIDY, *arguments], capture_output=True, text=True)
    return (done.stdout + done.stderr or f"clang-tidy failed on {arguments[0]}\n") if done.returncode else ""


def tidy_unit(pasted: Path, members: list[Path], command: str) -> str:
    lines = [(file, number, text) for file in members for number, text in enumerate(file.read_text().split("\n"), 1)]
    pasted.write_text("\n".join(text for _, _, text in lines))
    words = shlex.split(command)
    flags = [*words[1 : words.index("-o")], *{f"-iquote{file.parent}" for file in members}]
    return re.sub(
        rf"{re.escape(str(pasted))}:(\d+)",
        lambda place: "{}:{}".format(*lines[int(place[1]) - 1][:2]),
        tidy([str(pasted), "--", *flags]),
    )


def main() -> int:
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    folder = Path("build/tidy").resolve()
    folder.mkdir(exist_ok=True)
    units = [
        ([file for file in members_of(Path(entry["file"])) if file.resolve() in wanted], entry["command"])
        for entry in json.loads(Path("build/compile_commands.json").read_text())
    ]
    units.sort(key=lambda unit: -len(unit[0]))
    # Such as the stand-ins for CUDA. clang-tidy borrows a neighbour's flags.
    unbuilt = wanted - {file.resolve() for members, _ in units for file in members}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [pool.submit(tidy_unit, folder / f"{at}.cpp", *unit) for at, unit in enumerate(units) if unit[0]]
        jobs += [pool.submit(tidy, [str(file), "-p", "build"]) for file in unbuilt]
    findings = "".join(job.result() for job in jobs)
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
