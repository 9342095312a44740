"""Indices, several responses, sigmas and comparisons, on the command line."""

import json
import math
import random
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def runs(kernfit):
    draw = random.Random(1)
    lines = ["run,x,u,v,kind"]
    for height, run in enumerate(["01", "1", "=B"], 1):
        for x in range(8):
            u, v = height * (1 + x) + draw.gauss(0, 0.05), 1000 * x + draw.gauss(0, 20)
            lines.append(f"{run},{x},{u:.3f},{'' if x == 3 else round(v)},{'ab'[x % 2]}")
    Path("runs.csv").write_text("\n".join(lines) + "\n")


def test_a_saved_fit_predicts_each_response_for_each_label(kernfit):
    model = 'twice = 2*a[run]; u ~ a[run]*(1 + x) + d*(kind == "a"); v ~ b*x'
    report = kernfit.json(
        "fit", "runs.csv", "--model", model, "--profile", "-o", "fit.json", "--plot", "fit.svg", "--residuals", "r.csv"
    )
    assert list(report["params"]) == ["a[01]", "a[1]", "a[=B]", "d", "b"]
    assert report["derived"]["twice[1]"]["interval"] == pytest.approx(
        [2 * end for end in report["params"]["a[1]"]["interval"]]
    )
    assert report["sigmas"] == pytest.approx({"u": 0.05, "v": 20}, rel=0.4)
    assert Path("r.csv").read_text().startswith("x,kind,run,response,measured,model,residual,sigma\n0,a,01,u,")
    rows = kernfit.rows("predict", "fit.json", "-", "--interval", 0.9, input="kind,x,run\nb,1,1\nb,1,01\n,2,\n")
    assert rows[0] == ["u", "lower_u", "upper_u", "v", "lower_v", "upper_v"]
    assert [float(row[0] or "nan") for row in rows[1:]] == pytest.approx([4, 2, math.nan], rel=0.02, nan_ok=True)
    assert float(rows[3][3]) == pytest.approx(2000, rel=0.01)
    refusal = kernfit("predict", "fit.json", "-", input="kind,x,run\nb,1,1\nb,1,C\n", status=1).stderr
    assert 'line 3, column "run": the fit never saw the label "C"' in refusal


def test_shared_values_are_in_the_json_and_the_table(kernfit):
    words = ["fit", "runs.csv", "--by", "run", "--share", "b", "--model", "top = 8*a; u ~ a*(b + x)"]
    indexed = kernfit.json("fit", "runs.csv", "--model", "u ~ a[run]*(b + x)")["params"]
    assert kernfit.json(*words)["shared"]["b"] == pytest.approx(indexed["b"], rel=1e-5)
    rows = kernfit.rows(*words)
    assert rows[0][-3:] == ["iterations", "value_top", "stderr_top"]
    assert float(rows[2][-1]) == pytest.approx(8 * indexed["a[1]"]["stderr"], rel=1e-5)


def test_sigmas_of_every_kind(kernfit):
    def fit(*flags):
        return kernfit.json("fit", "runs.csv", "--where", 'run == "1"', "--model", "u ~ a*x + b", *flags)

    plain = fit()
    assert fit("--sigma", "0.5")["cost"] == pytest.approx(4 * plain["cost"])
    assert fit("--sigma", "u=where(x == 99, 1, 0.5)", "--sigma", "x=0")["cost"] == pytest.approx(4 * plain["cost"])
    fitted = fit("--sigma", "s", "--param", "s")
    assert (fitted["sigma"], fitted["nll"], fitted["sigmas"]) == (
        "likelihood",
        pytest.approx(plain["nll"]),
        pytest.approx(plain["sigmas"]),
    )


def test_compare(kernfit):
    for name, model in {"small": "u ~ a[run]*x + b", "large": "u ~ a[run]*x + b[run]", "other": "v ~ a*x"}.items():
        kernfit("fit", "runs.csv", "--model", model, "-o", name)
    report = kernfit.json("compare", "small", "large")
    assert ([fit["name"] for fit in report["fits"]], report["f_test"]["extra_parameters"]) == (["large", "small"], 2)
    assert "F(2, 18)" in kernfit("compare", "small", "large").stdout
    assert "different data" in kernfit("compare", "small", "other", status=1).stderr
    assert "Fit it again" in kernfit("compare", "small", FIXTURES / "line-v1.json", status=1).stderr


@pytest.mark.parametrize(
    ("model", "flags", "status", "message"),
    [
        ("u ~ a[run]*x + b[run]", ["--where", 'x < 1 | run != "1"'], 1, 'line 10: "1" in "run" has 1 row to fit'),
        ("u ~ a*x + b + c*x^2", ["--by", "run", "--share", "c", "--where", "x < 1"], 1, "too few for its own a, b"),
        ("u ~ a[v]*x", [], 1, 'line 5, column "v": the label is missing'),
        ("u ~ a[rn]*x", [], 1, 'the index "rn" is no column'),
        ("u ~ a*exp(1j*x)", [], 2, "must be real"),
        ("u ~ a*kind", [], 1, '"a" is not a number'),
        ("u ~ a*x", ["--share", "a"], 2, "--share needs --by"),
        ("u ~ a*x", ["--sigma", "s*model"], 1, "name it with --param"),
        ("u ~ a*x", ["--sigma", "x=0.1"], 2, '"u" needs a --sigma too'),
        ("u ~ a*x", ["--sigma", "w=0.1"], 1, "neither a response nor a column"),
        ("u ~ a*x", ["--sigma", "x - 1"], 1, "line 2: -1 is not a usable uncertainty"),
        ("x ~ a", ["--loss", "binomial"], 1, "line 4: the response is 2, of 1 trial"),
        ("x/9 ~ a", ["--loss", "binomial", "--trials", "9"], 1, "needs counts of successes"),
        ("u ~ a[run]*x", ["--param", "a=0:9", "--no-polish"], 2, "ask for a grid"),
    ],
)
def test_bad_input(kernfit, model, flags, status, message):
    assert message in kernfit("fit", "runs.csv", "--model", model, *flags, status=status).stderr


def test_version_2_of_a_saved_fit_opens(kernfit):
    rows = kernfit.rows(
        "predict", FIXTURES / "doses-v2.json", "-", "--interval", 0.9, input="poison,dose,total\nnew,2.690727,40\n"
    )
    assert list(map(float, rows[1])) == pytest.approx([0.5267, 0.375, 0.675], abs=1e-4)


@pytest.mark.slow
def test_the_examples(kernfit):
    assert "ld50[new]     2.691   95%: 2.141 to 3.367" in subprocess.check_output(
        [kernfit.build / "dose_response"], text=True
    )
    lines = subprocess.check_output([kernfit.build / "impedance"], text=True).splitlines()
    values = {name: float(value) for name, value, *_ in map(str.split, lines)}
    assert [values[name] for name in ("R0", "R1", "Q", "n")] == pytest.approx([12, 85, 2e-4, 0.85], rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("has_ranges", [True, False])
def test_published_models(kernfit, device, tables, has_ranges):
    for name, problem in json.loads((tables.parent / "problems.json").read_text())["models"].items():
        pairs = zip(problem["flags"][::2], problem["flags"][1::2], strict=True)
        flags = [word for pair in pairs if has_ranges or pair[0] != "--param" for word in pair]
        report = kernfit.json(
            "fit", tables.parent / problem["data"], "--model", problem["model"], *flags, "--device", device
        )
        assert report["cost"] == pytest.approx(problem.get("cost", report["cost"]), rel=1e-5), name
        for ours, theirs in [("value", "values"), ("stderr", "stderr")]:
            found = {key: (report["params"] | report["derived"])[key][ours] for key in problem.get(theirs, {})}
            assert found == pytest.approx(problem.get(theirs, {}), rel=1e-4), name
