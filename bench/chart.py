"""Draws docs/speed.svg from each table of docs/performance.md that has a column Speed-up."""

import re
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"GPU": "#1f77b4", "CPU": "#e08214"}


def ratio(cell: str) -> float | None:
    found = re.match(r"([\d,.]+)×", cell)
    return float(found[1].replace(",", "")) if found else None


def results() -> Iterator[tuple[str, str, float]]:
    """The workload, the device and the speed-up."""
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE):
        names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for cells in rows:
            row = dict(zip(names, cells, strict=True))
            if speed_up := ratio(row.get("Speed-up", "")):
                yield cells[0].replace("`", "").split(":")[0], row["Device"], speed_up


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kernfit", "font.size": 9})
    rows = list(results())
    counts = [sum(row[1] == device for row in rows) for device in COLOURS]
    figure, panels = plt.subplots(
        2, sharex=True, figsize=(8, 1 + 0.19 * len(rows)), height_ratios=counts, layout="constrained"
    )
    for panel, (device, colour) in zip(panels, COLOURS.items(), strict=True):
        names, _, speed_ups = zip(*(row for row in rows if row[1] == device), strict=True)
        panel.barh(names, [value - 1 for value in speed_ups], left=1, color=colour)
        for place, value in enumerate(speed_ups):
            panel.text(1.15 * max(value, 1), place, f"{value:,g}×", verticalalignment="center")
        panel.set(xscale="log", xlim=(0.4, 4e4), ylim=(len(names) - 0.4, -0.6), title=device)
    panels[1].set_xlabel("Times as fast as the peer")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
