import csv
import json
import math
import os
import pty
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

DECAY = ["fit", "decay.csv", "--model", "y ~ a*exp(-b*x)", "--param", "a=0:10", "--param", "b=1e-3:10:log"]
# Its phase moves by many turns from one point to the next, so bounds rule nothing out.
ENDLESS = ["fit", "decay.csv", "--model", "y ~ sin(a*x + b*x^2 + c)", *(f"--param={name}=0:9e6:1e5" for name in "abc")]


@pytest.fixture(autouse=True)
def decay(kernfit):
    rows = [f"{x / 4},{3 * math.exp(-0.7 * x / 4) + 0.01 * (-1) ** x},0.01" for x in range(20)]
    Path("decay.csv").write_text("\n".join(["x,y,sigma", *rows]) + "\n")


def test_the_json_keeps_its_contract(kernfit, device):
    report = kernfit.json(*DECAY, "--device", device, "--top", 3, "--profile")
    assert (report["status"], report["rows"], report["device"][:3]) == ("converged", 20, device[:3])
    assert report["cost"] == pytest.approx(0.002, rel=0.05)
    a = report["params"]["a"]
    assert a["value"] == pytest.approx(3, abs=0.02)
    assert a["interval"][0] < a["value"] - a["stderr"] < a["value"] + a["stderr"] < a["interval"][1]
    assert a["at_bound"] is False
    assert set(report["seconds"]) == {"total", "compile", "sweep", "polish"}
    grid = report["grid"]
    assert grid["points"] == grid["evaluated"] + grid["ruled_out"] == math.prod(axis["count"] for axis in grid["axes"])
    assert len(grid["best"]) == 3

    # An index refers to the axes as searched.
    best = grid["best"][0]
    axes = [f"--param={axis['param']}" for axis in grid["axes"]]
    _, row = kernfit.rows("grid", *axes, "--from", best["index"], "--count", 1)
    assert list(map(float, row)) == list(best["params"].values())
    assert (
        grid["best"]
        == kernfit.json(*DECAY, "--device", "cpu", "--top", 3, "--no-prune", "--threads", 1)["grid"]["best"]
    )


def test_a_fit_needs_no_ranges(kernfit, device):
    ranged = kernfit.json(*DECAY)
    for axes in ([], ["--param", "b"], ["--param", "b=0:inf", "--param", "a=0:10"]):
        report = kernfit.json(*DECAY[:4], *axes, "--device", device)
        assert report["grid"] is None
        assert 2 <= report["starts_at_best"] <= report["starts"]
        for name, expected in ranged["params"].items():
            assert report["params"][name]["value"] == pytest.approx(expected["value"], rel=1e-7)


def test_the_summary_says_how_sigma_was_taken(kernfit):
    assert "estimated from the residuals" in kernfit(*DECAY).stdout
    assert "taken as absolute" in kernfit(*DECAY, "--sigma", "sigma").stdout
    assert "taken as relative" in kernfit(*DECAY, "--sigma", "sigma", "--relative-sigma").stdout
    assert "Best grid points" in kernfit(*DECAY, "--no-polish").stdout


def test_parameters_may_have_any_name(kernfit, device):
    axes = ["--param=sigma=0:9", "--param=cost=0:9", "--param=gamma=-1:1", "--param=lambda=1"]
    model = "y ~ sigma*exp(-cost*x^lambda) + gamma"
    report = kernfit.json(
        "fit", "decay.csv", "--model", model, *axes, "--sigma", "sigma", "--device", device, "-o", "fit.json"
    )
    assert report["params"]["sigma"]["value"] == pytest.approx(3, abs=0.02)
    assert report["grid"]["best"][0]["params"]["cost"] == pytest.approx(0.7, abs=0.2)
    assert float(kernfit.rows("predict", "fit.json", "decay.csv")[1][0]) == pytest.approx(3, abs=0.02)


def test_residuals_and_predictions_agree(kernfit):
    Path("model.txt").write_text("# decay\nrate = 1/tau\ny ~ a*exp(-rate*x)\n")
    files = ["--residuals", "residuals.csv", "-o", "fit.json"]
    report = kernfit.json(
        "fit", "decay.csv", "--model", "@model.txt", "--start", "a=1,tau=1", "--where", "x >= 1", *files
    )
    rows = list(csv.DictReader(Path("residuals.csv").read_text().splitlines()))
    assert list(rows[0]) == ["x", "y", "model", "residual"]
    assert sum(float(row["residual"]) ** 2 for row in rows) == pytest.approx(report["cost"], rel=1e-12)
    header, *predicted = kernfit.rows("predict", "fit.json", "decay.csv", "--keep", "x")
    assert header == ["y", "lower", "upper", "x"]
    assert [row[0] for row in predicted[4:]] == [row["model"] for row in rows]
    assert "classifier" in kernfit("predict", "fit.json", "decay.csv", "--proba", status=2).stderr


def test_a_fit_saved_in_the_first_format_opens(kernfit):
    saved = Path(__file__).parents[1] / "fixtures" / "line-v1.json"
    _, row = kernfit.rows("predict", saved, "-", input="x\n3\n")
    half_band = 3.182446305 * math.sqrt(1.2 / 5)
    assert list(map(float, row)) == pytest.approx([3, 3 - half_band, 3 + half_band])


def test_names_stay_text_in_the_plot_and_the_residuals(kernfit):
    Path("odd.csv").write_text(Path("decay.csv").read_text().replace("x,y", "<b>&,=1+1"))
    model = ["--model", "`=1+1` ~ `</text>`*exp(-b*`<b>&`)", "--param", "</text>=0:9", "--param", "b=0:9"]
    kernfit("fit", "odd.csv", *model, "--plot", "fit.svg", "--residuals", "residuals.csv")
    texts = [element.text or "" for element in ET.parse("fit.svg").iter()]
    assert {"<b>&", "=1+1", "residual", "least cost found"} <= set(texts)
    assert any(text.startswith("</text> = 3.0") for text in texts)
    assert Path("residuals.csv").read_text().startswith("<b>&,'=1+1,")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--param", "c=0:1"], 2, 'does not use the parameter "c"'),
        (["--param", "a=1"], 2, "given twice"),
        (["--start", "a=1"], 2, 'no value for "b"'),
        (["--start", "a:1"], 2, "name=value"),
        (["--loss", "poisson", "--sigma", "sigma"], 2, "Drop --sigma"),
        (["--relative-sigma"], 2, "needs --sigma"),
        (["--huber-delta", "2"], 2, "needs --loss huber"),
        (["--top", "0"], 2, "--top"),
        (["--profile", "--confidence", "95"], 2, "between 0 and 1"),
        (["--where", "x >"], 2, "ends where a value belongs"),
        (["--where", "xx > 1"], 1, 'Did you mean "x"'),
        (["--sigma", "x"], 1, 'line 2, column "x": 0 is not a usable uncertainty'),
        (["--residuals", "decay.csv"], 2, "named twice"),
        (["-o", "fit.csv"], 2, "--residuals"),
        (["--plot", "missing/fit.svg"], 1, "missing"),
    ],
)
def test_mistakes_are_named(kernfit, flags, status, message):
    assert message in kernfit(*DECAY, *flags, status=status).stderr


def test_ctrl_c_gives_the_best_so_far_and_spares_the_old_file(kernfit, device):
    Path("fit.json").write_text("old")
    screen, terminal = pty.openpty()
    command = [kernfit.program, *ENDLESS, "--device", device, "--json", "-o", "fit.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        deadline = time.monotonic() + 60
        while b"swept" not in shown and time.monotonic() < deadline:
            shown += os.read(screen, 200)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    os.close(screen)
    assert b"left" in shown
    assert (process.returncode, report["status"], report["partial"]) == (130, "interrupted", True)
    assert 0 < report["grid"]["evaluated"] < report["grid"]["points"] == 10**15
    assert report["cost"] == report["grid"]["best"][0]["cost"]
    assert Path("fit.json").read_text() == "old"
    assert json.loads(Path("fit.partial.json").read_text())["status"] == "interrupted"


def test_a_sweep_that_loses_points_to_an_overflow_names_the_operation(kernfit):
    Path("data.csv").write_text("x,y\n" + "".join(f"{x},{1 + 0.9 * x}\n" for x in range(1, 11)))
    words = ["fit", "data.csv", "--param", "q=1:1000:1000", "--model"]
    lossy = "y ~ cosh(q*x)/sinh(q*x) + q*x/1000"
    assert kernfit.json(*words, lossy)["params"]["q"]["value"] == pytest.approx(900)
    assert "cosh overflows" in " ".join(kernfit.json(*words, lossy, "--no-polish")["warnings"])
    assert "overflows" not in " ".join(kernfit.json(*words, "y ~ exp(q*x)", "--no-polish")["warnings"])


def test_a_group_whose_slopes_overflow_is_stalled_and_gets_the_hint(kernfit):
    rows = [f"{k},{year},{math.exp(k * (year - 2000)):.4g}\n" for k in (0.05, 0.5) for year in range(1990, 2021)]
    Path("data.csv").write_text("k,year,y\n" + "".join(rows))
    words = ["fit", "data.csv", "--by", "k", "--model"]
    report = kernfit.json(*words, "y ~ a*exp(b*year)")
    assert report["columns"]["status"] == ["converged", "stalled"]
    assert "(year - 1990)" in " ".join(report["notes"])
    assert kernfit.json(*words, "y ~ a*exp(b*(year - 1990))")["columns"]["value_b"] == pytest.approx([0.05, 0.5], 1e-3)


def test_a_fit_that_ends_at_the_edge_of_a_doubles_range_is_not_converged(kernfit):
    Path("data.csv").write_text("year,y\n" + "".join(f"{2000 + row},{math.exp(row / 2)}\n" for row in range(20)))
    done = kernfit("fit", "data.csv", "--model", "y ~ a*exp(b*year)")
    assert done.stdout.startswith("STALLED")
    assert "nan" not in done.stdout
    assert "(year - 2000)" in done.stderr
