"""What the tests of image files share."""

import numpy as np

import kernfit

SAMPLES = 6
TIMES = {"t": np.arange(SAMPLES, dtype=float)}
LINE = "y ~ a + b*t"


def stack_of(shape, dtype=np.float32):
    """No two curves are alike, and signed types hold negative numbers."""
    kind = np.dtype(dtype)
    values = np.random.default_rng(1).uniform(0 if kind.kind == "u" else -100, 100, (*shape, SAMPLES))
    return (values * (1 if kind.itemsize == 1 else 300)).astype(kind)


def fit_lines(curves, **options):
    return kernfit.fit_curves(LINE, TIMES, curves, start={"a": 0, "b": 0}, precision="f64", device="cpu", **options)


def assert_reads_as(path, array, **options):
    """A line's two parameters and its cost depend on every sample, and on their order."""
    read, expected = fit_lines(path, **options), fit_lines(array)
    assert read.cost.shape == array.shape[:-1]
    scale = np.nanmax(np.abs(array.astype(float)))
    for name in "ab":
        np.testing.assert_allclose(read.params[name], expected.params[name], atol=1e-6 * scale)
    np.testing.assert_allclose(read.cost, expected.cost, rtol=1e-4, atol=1e-9)


def masked(maps):
    return maps.status == maps.STATUSES.index("masked")


def fit_by_command(command, curves, *words):
    with open("times.csv", "w") as file:
        file.write("t\n" + "\n".join(map(str, TIMES["t"])))
    return command("fit", "times.csv", "--model", LINE, "--curves", curves, "--device", "cpu", *words)
