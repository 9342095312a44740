import csv
import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[2] / "examples" / "data"
REFLECTANCE = ["mua=0:0.00693:100", "musp=0.5:1.49:100", "n=1:1.99:100", "rough=0:0.99:100", "alpha=0:0.99:100"]
CHIRP = ["w=0:99.9:1000", "c=0:49.95:1000", "p=0:6.27372:1000"]


@pytest.mark.parametrize(
    ("name", "model", "axes", "index", "cost"),
    [
        ("reflectance", f"@{DATA}/reflectance.formula", REFLECTANCE, 5261422981, 3.32519e-6),
        ("chirp", "y ~ sin(w*t + c*t^2 + p)", CHIRP, 402496151, 0.472162),
    ],
    ids=["reflectance", "chirp"],
)
def test_the_sweep_workloads(kernfit, device, name, model, axes, index, cost):
    flags = [f"--param={axis}" for axis in axes]
    best = kernfit.json("fit", DATA / f"{name}.csv", "--model", model, *flags, "--no-polish", "--device", device)[
        "grid"
    ]["best"][0]
    assert (best["index"], best["cost"]) == (index, pytest.approx(cost, rel=2e-6))


def test_the_parameter_sweep_example(kernfit, device):
    output = subprocess.check_output([kernfit.build / "parameter_sweep", DATA, device], text=True)
    assert "Row 99999999999 is rough=0.99 n=0.99 alpha=0.99 musp=0.99 mua=0.00693 q=0.0243" in output
    assert "Point 2799815799 has the least cost, 4.16178e-06" in output
    rows = csv.DictReader(Path("best_rows.csv").read_text().splitlines())
    assert sum(float(row["residual"]) ** 2 for row in rows) == pytest.approx(4.16178e-6, rel=2e-6)


def test_the_demo_finds_the_circuit(kernfit):
    model = "volts ~ a*exp(-t/tau)*cos(2*pi*f*t + phase) + offset"
    trace = subprocess.check_output([kernfit.build / "make_ringdown"], text=True)
    fitted = kernfit.json("fit", "-", "--model", model, input=trace)["params"]
    for name, truth in {"a": 2.5, "tau": 0.8, "f": 6.2, "phase": 0.6, "offset": 0.3}.items():
        assert fitted[name]["value"] == pytest.approx(truth, abs=3 * fitted[name]["stderr"])


@pytest.mark.parametrize("has_ranges", [True, False])
def test_nist(kernfit, device, tables, has_ranges):
    folder = tables.parent / "nist"
    for name, problem in json.loads((folder / "problems.json").read_text()).items():
        axes = [f"--param={key}={low}:{high}:log" for key, (low, high) in problem["box"].items() if has_ranges]
        table = [folder / f"{name}.dat", "--skip", 60, "--columns", ",".join(problem["columns"])]
        report = kernfit.json("fit", *table, "--model", problem["formula"], *axes, "--device", device)
        assert (report["status"], report["cost"]) == (
            "converged",
            pytest.approx(problem["certified_cost"], rel=1e-8),
        ), name
        # Sorted, since equal terms may swap.
        for ours, theirs in [("value", "certified"), ("stderr", "certified_stderr")]:
            found = sorted(entry[ours] for entry in report["params"].values())
            assert found == pytest.approx(sorted(problem[theirs].values()), rel=1e-5, abs=0), name


def test_problems_with_many_minima(kernfit, device, tables):
    for name, problem in json.loads((tables.parent / "problems.json").read_text())["search"].items():
        words = [tables.parent / problem["data"], "--model", problem["model"], *problem["flags"], "--device", device]
        report = kernfit.json("fit", *words)
        assert (report["columns"]["cost"][0] if "columns" in report else report["cost"]) <= problem["cost"] * 1.0001, (
            name
        )
        for key, value in problem.get("values", {}).items():
            assert report["params"][key]["value"] == pytest.approx(value, rel=1e-3), name


def test_t1_from_flip_angles_is_within_the_tolerance_of_osipi(kernfit, device, tables):
    folder = tables.parent / "pixels"
    model = "E = exp(-TR*R1); a = flip_deg*pi/180; signal ~ S0*sin(a)*(1-E)/(1-cos(a)*E)"
    maps = kernfit.json("fit", folder / "t1_vfa.csv", "--by", "voxel", "--model", model, "--device", device)["columns"]
    rows = csv.DictReader((folder / "t1_vfa_reference.csv").read_text().splitlines())
    expected = {row["voxel"]: float(row["R1"]) for row in rows}
    assert set(maps["voxel"]) == set(expected)
    for voxel, rate in zip(maps["voxel"], maps["value_R1"], strict=True):
        assert abs(rate - expected[voxel]) <= 0.05 + 0.05 * expected[voxel], voxel


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("fits/indometh.csv", "conc ~ a1*exp(-k1*time) + a2*exp(-k2*time)"),
        ("ode/theoph.csv", "conc ~ Dose*k1*k2/cl*(exp(-k1*Time) - exp(-k2*Time))/(k2 - k1)"),
        ("ode/theoph.csv", "conc ~ Dose*k2/v*(exp(-k1*Time) - exp(-k2*Time))/(k2 - k1)"),
    ],
)
def test_rates_keep_their_order_from_subject_to_subject(kernfit, device, tables, name, model):
    maps = kernfit.json("fit", tables.parent / name, "--by", "Subject", "--model", model, "--device", device)["columns"]
    assert set(maps["status"]) == {"converged"}
    assert all(0 < slow < fast for slow, fast in zip(maps["value_k1"], maps["value_k2"], strict=True))
