import csv
import json
import math
import os
import pty
import random
import signal
import statistics
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

LINE = ["fit", "line.csv", "--model", "y ~ `<a>`*x", "--posterior", "--ess", 50]


@pytest.fixture(autouse=True)
def line(kernfit):
    draw = random.Random(0)
    Path("line.csv").write_text("x,y,run\n" + "".join(f"{x},{2 * x + draw.gauss(0, 1)},{x % 2}\n" for x in range(10)))


def test_the_draws_the_plot_and_the_saved_fit(kernfit, device):
    files = ["--draws", "draws.csv", "--plot", "fit.svg", "-o", "fit.json"]
    report = kernfit.json(*LINE, *files, "--device", device)
    assert report["sampling"]["status"] == "converged"
    rows = list(csv.DictReader(Path("draws.csv").read_text().splitlines()))
    assert list(rows[0]) == ["chain", "draw", "<a>", "sigma"]
    assert [int(rows[-1][key]) + 1 for key in ("chain", "draw")] == [
        report["sampling"][key] for key in ("chains", "draws")
    ]
    assert statistics.median(float(row["<a>"]) for row in rows) == pytest.approx(report["posterior"]["<a>"]["q50"])
    texts = [element.text for element in ElementTree.parse("fit.svg").iter()]
    assert {"<a>", "sigma", "Posterior, with the 5%, 50% and 95% quantiles"} <= set(texts)
    band = kernfit.json("predict", "fit.json", "line.csv", "--confidence", 0.9)["columns"]
    assert band["upper"][1] == pytest.approx(report["posterior"]["<a>"]["q95"], abs=0.02)


def test_the_summary_and_an_archive_of_draws(kernfit):
    assert "R-hat" in kernfit(*LINE, "--draws", "draws.npz").stdout
    assert zipfile.ZipFile("draws.npz").namelist() == ["<a>.npy", "sigma.npy"]


def test_groups_get_columns(kernfit):
    header = kernfit.rows(*LINE, "--by", "run")[0]
    assert header[-7:] == [f"{key}_sigma" for key in ("mean", "sd", "q05", "q50", "q95", "ess", "rhat")]


def test_an_improper_posterior_prints_no_summary(kernfit):
    done = kernfit("fit", "line.csv", "--model", "y ~ a*x + b*(x > 99)", "--posterior", "--ess", 50, "--sigma", 1)
    assert "NO POSTERIOR: it is improper" in done.stdout
    assert "R-hat" not in done.stdout
    assert "b has no bound" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--prior", "a ~ normal(0, 1)"], "--prior needs --posterior"),
        (["--posterior", "--by", "run", "--draws", "d.csv"], "--draws is for a single fit"),
        (["--posterior", "--draws", "line.csv"], "line.csv"),
        (["--posterior", "--shard", "1/2", "--param", "a=0:9"], "Drop --shard"),
    ],
)
def test_flags_that_do_not_go_together(kernfit, flags, message):
    assert message in kernfit("fit", "line.csv", "--model", "y ~ a*x", *flags, status=2).stderr


@pytest.mark.slow
def test_a_long_run_shows_progress_and_honours_ctrl_c(kernfit):
    Path("wave.csv").write_text("x,y\n" + "".join(f"{x / 100},{math.sin(x)}\n" for x in range(3000)))
    words = [
        "fit",
        "wave.csv",
        "--model",
        "y ~ a*exp(-x)",
        "--posterior",
        "--ess",
        "500000",
        "--device",
        "cpu",
        "--json",
    ]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [kernfit.program, *words, "--threads", "1"], stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        while b"sampling" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    os.close(screen)
    assert (process.returncode, report["sampling"]["status"]) == (130, "interrupted")
    assert report["posterior"]["a"]["q50"] is None
    assert report["params"]["a"]["stderr"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kilpisjarvi", "lynx_hare", "one_comp_mm"])
def test_the_references_of_posteriordb(kernfit, device, tables, name):
    data = tables.parent
    problem = json.loads((data / "problems.json").read_text())["posterior"][name]
    found = kernfit.json(
        "fit", data / problem["data"], "--model", problem["model"], *problem["flags"], "--device", device
    )
    for row in csv.DictReader((data / problem["reference"]).read_text().splitlines()):
        allowed = (0.25 if row["name"] in ("K_m", "V_m") else 0.05) * (float(row["q95"]) - float(row["q05"]))
        for key in ("q05", "q50", "q95"):
            assert found["posterior"][row["name"]][key] == pytest.approx(float(row[key]), abs=allowed), row["name"]


def test_stored_draws_give_their_median_and_the_same_interval(kernfit):
    stored = Path(__file__).parents[1] / "fixtures" / "decay-draws-v2.json"
    draws = json.loads(stored.read_text())["draws"]["params"]
    median = statistics.median(a * math.exp(-2 * k) for a, k in zip(draws["a"], draws["k"], strict=True))
    _, row = kernfit.rows("predict", stored, "-", "--interval", 0.9, input="t\n2\n")
    assert list(map(float, row)) == pytest.approx([median, -0.2834, 0.7649], abs=1e-4)
