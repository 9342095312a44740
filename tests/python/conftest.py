import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kernfit


@pytest.fixture
def gpu():
    if len(kernfit.devices()) == 1:
        (pytest.fail if os.environ.get("KERNFIT_REQUIRE_GPU") == "1" else pytest.skip)("there is no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the program in a fresh folder."""
    built = Path(os.environ.get("KERNFIT_BUILD", "build"), "kernfit").resolve()
    program = built if built.exists() else shutil.which("kernfit")
    monkeypatch.chdir(tmp_path)
    return lambda *words: subprocess.run([program, *map(str, words)], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def shop():
    random = np.random.default_rng(1)
    size = random.uniform(1, 9, 400)
    colour = random.choice(["red", "blue", "007", "<b>"], 400)
    days = random.integers(0, 300, 400)
    frame = pd.DataFrame(
        {
            "size": size,
            "colour": colour,
            "sold on": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "new": size % 1 > 0.5,
            "floor": pd.array(random.integers(0, 5, 400), "Int64"),
            "price": 100 * size + 300 * (colour == "red") + days,
        }
    )
    frame.loc[::17, "floor"] = pd.NA
    frame.loc[5::31, "colour"] = None
    return frame
