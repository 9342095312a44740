"""Writes made-up data for the manual to examples/data. The true values are in the formulas below."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "data"


def write(name: str, **columns: np.ndarray) -> None:
    rows = zip(*columns.values(), strict=True)
    lines = [",".join(cell if isinstance(cell, str) else f"{cell:.4g}" for cell in row) for row in rows]
    (FOLDER / name).write_text("\n".join([",".join(columns), *lines]) + "\n")


def peaks(random: np.random.RandomState) -> None:
    nm = np.arange(480, 601, 1.5)
    signal = 12 + 80 * np.exp(-(((nm - 528) / 9) ** 2) / 2) + 45 * np.exp(-(((nm - 551) / 12) ** 2) / 2)
    write("peaks.csv", nm=nm, signal=random.normal(signal, 2))


def doses(random: np.random.RandomState) -> None:
    """The same counts as dose_response.cpp makes."""
    dose = np.tile([0, 0.5, 1, 2, 4, 8, 16, 32, 64], 2)
    chance = 0.05 + 0.95 * dose**1.8 / (dose**1.8 + np.repeat([12, 3], 9) ** 1.8)
    dead = (random.randint(2**32, size=(18, 40), dtype=np.uint32) < chance[:, None] * 2**32).sum(axis=1)
    write("doses.csv", poison=np.repeat(["old", "new"], 9), dose=dose, dead=dead, total=np.full(18, 40))


def reaction(random: np.random.RandomState) -> None:
    t = np.arange(0, 31, 2)
    a = 10 * np.exp(-0.3 * t)
    b = 10 * 0.3 / (0.3 - 0.1) * (np.exp(-0.1 * t) - np.exp(-0.3 * t))
    write("reaction.csv", t=t, A=random.normal(a, 0.2).round(2), B=random.normal(b, 0.2).round(2))


def image(random: np.random.RandomState) -> None:
    ns = np.arange(16) * 0.5
    row, column = np.mgrid[:20, :20]
    tau = np.where(np.hypot(row - 8, column - 12) < 5, 1.2, 2.5)
    brightness = 200 - 6 * np.hypot(row - 10, column - 10)
    write("image_times.csv", ns=ns)
    np.save(FOLDER / "image.npy", random.poisson(brightness[..., None] * np.exp(-ns / tau[..., None])).astype("u1"))


def assay(random: np.random.RandomState) -> None:
    hours = np.arange(60) * 0.2
    level = 100 * np.exp(-0.6 * hours)
    write("assay.csv", hours=hours, level=random.normal(level, np.hypot(0.5, 0.08 * level)))


def methods(random: np.random.RandomState) -> None:
    truth = np.linspace(2, 20, 10)
    old_error, new_error = 0.2 + 0.04 * truth, 0.2 + 0.02 * truth
    old, new = random.normal(truth, old_error), random.normal(0.5 + 1.1 * truth, new_error)
    write("methods.csv", old=old, old_error=old_error, new=new, new_error=new_error)


def wells(random: np.random.RandomState) -> None:
    t = np.tile([0, 1, 2, 4, 8, 16], 3)
    y = np.repeat([5, 8, 3], 6) * np.exp(-t / 3) + 0.5
    write("wells.csv", well=np.repeat(["A1", "A2", "A3"], 6), t=t, y=random.normal(y, 0.1))


def fluorescence(random: np.random.RandomState) -> None:
    t = np.arange(64) * 0.25
    irf = np.exp(-(((t - 1.5) / 0.4) ** 2) / 2).round(4)
    counts = 5 + np.convolve(900 * np.exp(-t / 2.5), np.interp(t - 0.1, t, irf))[:64]
    write("fluorescence.csv", t=t, irf=irf, counts=random.poisson(counts))


if __name__ == "__main__":
    for make in (peaks, doses, reaction, image, assay, methods, wells, fluorescence):
        make(np.random.RandomState(1))
