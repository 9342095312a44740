"""Differential equations, conv and interp, on the command line."""

import csv
import json
import math
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "examples" / "data"
FLU = "dS/dt = -b*S*I/763; dI/dt = b*S*I/763 - g*I; S(0) = 762; I(0) = 1; in_bed ~ I"
DRUG = "dG/dtime = -ka*G; dA/dtime = ka*G - ke*A; G += dose; half = log(2)/ke; conc ~ A/V"


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squares", "absolute", "cauchy", "poisson"])
def test_the_manuals_epidemic(kernfit, device, loss):
    report = kernfit.json("fit", DATA / "flu.csv", "--model", FLU, "--loss", loss, "--profile", "--device", device)
    assert report["grid"] is None
    for name, truth in {"b": 1.5, "g": 0.4}.items():
        low, high = report["params"][name]["interval"]
        assert low < report["params"][name]["value"] < high
        assert report["params"][name]["value"] == pytest.approx(truth, rel=0.05)


def test_a_saved_fit_simulates_new_doses(kernfit):
    flags = ["--series", "patient", "--start", "ka=1,ke=0.1,V=30", "-o", "fit.json", "--plot", "fit.svg"]
    report = kernfit.json("fit", DATA / "drug.csv", "--model", DRUG, *flags)
    ka, ke, volume = (report["params"][name]["value"] for name in ("ka", "ke", "V"))
    assert (ka, ke, volume) == pytest.approx((1.2, 0.1, 30), rel=0.05)
    assert (report["rows"], report["dropped_rows"]) == (30, 0)
    assert Path("fit.svg").read_text().count("<polyline") + Path("fit.svg").read_text().count("<path") >= 3
    rows = kernfit.rows("predict", "fit.json", "-", input="patient,time,dose\nx,5,\ny,5,\nx,1,300\nx,-1,\n")
    level = 300 / volume * ka / (ka - ke) * (math.exp(-4 * ke) - math.exp(-4 * ka))
    assert [float(row[0] or "nan") for row in rows[1:]] == pytest.approx([level, 0, 0, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("dx/dt = -k*x; dx/dt = 1; y ~ x", [], '"x" has a rate already'),
        ("dx/dt = -k*x; dw/du = 1; y ~ x", [], "over the same time"),
        ("dx/ds = -k*x; y ~ x", [], 'has no column "s"'),
        ("dx/dt = -k*x; w(0) = 1; y ~ x", [], '"w" has no rate'),
        ("dx/dt = -k*x; x = 1; y ~ x", [], "write x(0) ="),
        ("dx/dt = -k*x; x(t0) = 1; y ~ x", [], "must be a number"),
        ("dx/dt = w; dw/dt = k; x(0) = 1; w(1) = 1; y ~ x", [], "start at one time"),
        ("dx/dt = w; dw/dt = k; x(0) = w(0); w(0) = x(0); y ~ x", [], "depends on itself"),
        ("dx/dt = w; dw/dt = k; x(0) = w; y ~ x", [], "write w(0)"),
        ("dx/dt = -k*x(t - 1); y ~ x", [], "only at the present time"),
        ("dw/dt = -dx/dt; dx/dt = -k*x; y ~ w", [], "only after its own line"),
        ("d2x/dt2 = -k*x; y ~ x", [], "states of its own"),
        ("dx/dt = -k*x; x += gappy*late; y ~ x", ["--where", "t > 0"], "dose cannot be worked out"),
        ("dx/dt = -k*x", [], "does not say what was measured"),
        ("dx/dt = -k*x; x += 5; y ~ x", [], "a dose must use a column"),
        ("dx/dt = k*conv(u, u); y ~ x", [], "cannot use it"),
        ("dx/dt = -k*x; y ~ x", ["--param", "x"], "both a parameter and a state"),
        ("dx/dt = -k*x; x(1) = 1; y ~ x", [], 'line 2, column "t": 0 is before the starting time'),
        ("dx/dt = k*u; y ~ x", [], "a third value at t = 0"),
        ("dx/dt = k; x(0) = u; y ~ x", [], "--series"),
        ("dx/dt = k[run]; y ~ x", [], "give --series run"),
        ('dx/dt = k*(run == "a"); y ~ x', [], "the text changes"),
        ("y ~ k*conv(u, gappy)", [], 'line 3, column "gappy": the value is missing'),
        ("y ~ interp(t, k*t, u)", [], "must be columns"),
        ("y ~ k*t", ["--series", "run"], "--series is for"),
        ("dx/dt = k; y ~ x", ["--param", "k=0:1", "--no-polish"], "takes no differential equation"),
        ("dx/dt = k*u; y ~ x", ["--sigma", "1", "--sigma", "u=1"], "takes no differential equation"),
        ("".join(f"dx{at}/dt = k; " for at in range(65)) + "y ~ x0", [], "at most 64 states"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_mistakes_are_named(kernfit, model, flags, message):
    Path("runs.csv").write_text(
        "run,t,u,gappy,late,y\na,0,1,1,,1\nb,0,2,,,2\nc,0,3,1,,3\na,1,1,1,1,1\nb,1,2,1,1,2\nc,1,3,1,1,3\n"
    )
    done = kernfit.unchecked("fit", "runs.csv", "--model", model, *flags)
    assert done.returncode in (1, 2)
    assert message in done.stderr


@pytest.mark.slow
def test_published_problems(kernfit, device, tables):
    for name, problem in json.loads((tables.parent / "problems.json").read_text())["dynamics"].items():
        words = [tables.parent / problem["data"], "--model", problem["model"], *problem["flags"], "--device", device]
        # This one's search takes a minute, so it is left to the benchmarks, and only its integration is checked.
        if name == "sneyd":
            words += ["--start", ",".join(f"{key}={value}" for key, value in problem["answer"].items()), "--no-polish"]
        measure = "cost" if "cost" in problem else "nll"
        assert kernfit.json("fit", *words)[measure] == pytest.approx(problem[measure], rel=1e-4), name


@pytest.mark.slow
def test_the_extended_tofts_model_is_within_the_tolerance_of_osipi(kernfit, device, tables):
    folder = tables.parent / "pixels"
    model = "dCe/dt = Ktrans/60*(ca - Ce/ve); C ~ vp*ca + Ce"
    maps = kernfit.json("fit", folder / "tofts_extended.csv", "--by", "voxel", "--model", model, "--device", device)[
        "columns"
    ]
    rows = list(csv.DictReader((folder / "tofts_extended_reference.csv").read_text().splitlines()))
    assert maps["voxel"] == [row["voxel"] for row in rows]
    for name, fixed, part in [("Ktrans", 0.005, 0.1), ("ve", 0.05, 0), ("vp", 0.025, 0)]:
        for row, value in zip(rows, maps[f"value_{name}"], strict=True):
            assert abs(value - float(row[name])) <= fixed + part * float(row[name]), (row["voxel"], name)
