"""The flags of --plot. tests/python/test_plots.py checks what figures hold."""

import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

FIT = ["fit", "doses.csv", "--model", "y ~ top/(1 + dose/ec50)"]


@pytest.fixture(autouse=True)
def doses(kernfit):
    rows = [
        f"{well},{dose},{round(100 / (1 + dose / ec50)) + 30}"
        for well, ec50 in (("A", 1), ("B", 3))
        for dose in (0, 0.01, 0.1, 1, 10, 100)
    ]
    Path("doses.csv").write_text("\n".join(["well,dose,y", *rows]))


def texts(kernfit, *flags):
    return [text.text for text in ElementTree.fromstring(kernfit(*FIT, *flags, "--plot", "-").stdout).iter()]


@pytest.mark.parametrize("by", [[], ["--by", "well"]])
def test_doses_get_a_log_axis_unless_it_is_refused(kernfit, by):
    assert {"dose (linear below 0.01)", "0", "0.1"} <= set(texts(kernfit, *by))
    assert texts(kernfit, *by, "--log-x") == texts(kernfit, *by) != texts(kernfit, *by, "--log-y")
    assert "dose" in texts(kernfit, *by, "--no-log-x")


def test_groups_in_panels(kernfit):
    assert texts(kernfit, "--by", "well").count("y") == 1
    assert texts(kernfit, "--by", "well", "--panels").count("y") == 2
    assert kernfit(*FIT, "--by", "well", "--plot", "wells.svg").stdout.startswith("well,value_top")
    assert "value_ec50" in Path("wells.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--log-y"], "need --plot"), (["--curves", "stack.npy", "--plot", "maps.svg", "--log-x"], "give --log-y")],
)
def test_bad_usage(kernfit, flags, message):
    assert message in kernfit(*FIT, *flags, status=2).stderr
