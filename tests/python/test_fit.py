import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit

import kernfit

X = np.arange(20) / 4
DATA = {"x": X, "y": 3 * np.exp(-0.7 * X) + 0.01 * (-1) ** np.arange(20)}
DECAY = "y ~ a*exp(-b*x)"
RANGES = {"a": (0, 10), "b": (1e-3, 10, "log")}


@pytest.mark.parametrize("params", [None, {"b": None}, {"b": (0, np.inf), "a": (0, 10)}])
def test_ranges_are_optional(device, params):
    expected = kernfit.fit(DECAY, DATA, params=RANGES).params
    assert kernfit.fit(DECAY, DATA, params, device=device).params == pytest.approx(expected, rel=1e-7)
    maps = kernfit.fit_curves(DECAY, {"x": X}, np.outer([1, -50], DATA["y"]), params={"b": (0, np.inf)}, device=device)
    assert_allclose(maps.params["a"], [expected["a"], -50 * expected["a"]], rtol=1e-6)


def test_a_fit_agrees_with_scipy_and_the_command(command, device):
    sigma = 0.01 + X / 100
    result = kernfit.fit(DECAY, DATA, params=RANGES, sigma=sigma, device=device)
    values, covariance = curve_fit(lambda x, a, b: a * np.exp(-b * x), X, DATA["y"], sigma=sigma, absolute_sigma=True)
    assert_allclose(list(result.params.values()), values, rtol=1e-6)
    assert_allclose(list(result.stderr.values()), np.sqrt(np.diag(covariance)), rtol=1e-4)
    assert_allclose(result.predict(DATA) + result.residuals["residual"], DATA["y"])

    pd.DataFrame(DATA | {"s": sigma}).to_csv("decay.csv", index=False)
    words = ["--param", "a=0:10", "--param", "b=1e-3:10:log", "--sigma", "s", "-o", "fit.json", "--json"]
    assert json.loads(command("fit", "decay.csv", "--model", DECAY, *words))["params"] == result.report["params"]
    assert_array_equal(kernfit.load("fit.json").band("decay.csv"), result.band(DATA))
    result.save("again.json")
    assert command("predict", "again.json", "decay.csv") == command("predict", "fit.json", "decay.csv")


def test_a_result_prints_plots_and_pickles(tmp_path):
    frame = pd.DataFrame(DATA).assign(other=[{}] * 20)
    result = kernfit.fit("y ~ `<b>`*exp(-lambda*x)", frame, {"<b>": (0, 10), "lambda": (0, 2)}, profile=True)
    assert "Converged: 20 rows" in repr(result)
    assert "<b>" in [
        cell.text for cell in ElementTree.fromstring(f"<p>{result._repr_html_().replace('<br>', '')}</p>").iter("th")
    ]
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.params, repr(copy)) == (result.params, repr(result))
    assert copy.plot(tmp_path / "fit.svg")._repr_svg_() == (tmp_path / "fit.svg").read_text()
    assert ElementTree.parse(tmp_path / "fit.svg").getroot().tag.endswith("svg")


def test_each_way_to_write_an_axis():
    axes = {"a": (0, 1, 3), "b": (1, 100, 3, "log"), "c": 7, "d": [4, 5, 6], "e": np.array([1, 2]), "f": "0:1:2"}
    rows = kernfit.grid(axes, model="a + b")
    assert [list(np.unique(rows[name])) for name in axes] == [[0, 0.5, 1], [1, 10, 100], [7], [4, 5, 6], [1, 2], [0, 1]]
    assert_array_equal(rows["model"], rows["a"] + rows["b"])
    assert kernfit.grid({"a": (0, 1, 1e9), "b": (0, 1, 1e9)}, first=10**18 - 1)["a"].tolist() == [1]


def test_a_grid_goes_to_a_file(tmp_path):
    assert kernfit.grid({"a": (1, 3, 3), "b": 1}, model=DECAY, data=DATA, path=tmp_path / "rows.npy") is None
    assert len(np.load(tmp_path / "rows.npy")) == 60


def test_a_start_rows_and_a_checkpoint(tmp_path):
    assert kernfit.fit(DECAY, DATA, start={"a": 1, "b": 1}, where="x < 2").report["rows"] == 8
    for _ in range(2):
        result = kernfit.fit(DECAY, DATA, RANGES, checkpoint=tmp_path / "sweep.json")
    assert "resumed from" in result.notes[0]


def test_a_doubt_is_a_warning():
    with pytest.warns(UserWarning, match="cannot be told apart"):
        assert np.isnan(kernfit.fit("y ~ a*b*exp(-x)", DATA, {"a": (-5, 5), "b": (1, 5)}).stderr["a"])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"params": RANGES | {"a": [0, 10]}}, kernfit.OptionError, r"a range or two values"),
        ({"params": RANGES | {"a": (0, 10, 2.5)}}, kernfit.OptionError, "any count"),
        ({"formula": "y ~ a*exp(-b*t)"}, kernfit.Error, '"t"'),
        ({"data": DATA | {"y": X[:3]}}, kernfit.InputError, "3 rows"),
        ({"data": Path("absent.csv")}, kernfit.InputError, "absent.csv"),
        ({"loss": "square"}, ValueError, "squares"),
        ({"loss": "huber", "huber_delta": 0}, ValueError, "^huber_delta"),
        ({"top": 2.5}, TypeError, "top cannot be 2.5"),
        ({"device": "cuda:99"}, kernfit.DeviceError, "GPU"),
    ],
)
def test_mistakes_are_named(change, error, message):
    with pytest.raises(error, match=message):
        kernfit.fit(**{"formula": DECAY, "data": DATA, "params": RANGES, **change})


def test_a_stack_of_curves(device):
    rates = np.linspace(0.2, 2, 12).reshape(3, 4)
    stack = 3 * np.exp(-rates[..., None] * X)
    mask = rates < 1.9
    maps = kernfit.fit_curves(DECAY, {"x": X}, stack, RANGES, mask=mask, sigma=np.ones_like(stack), device=device)
    assert_allclose(maps.params["b"], np.where(mask, rates, np.nan), rtol=1e-4)
    assert maps.STATUSES[maps.status[2, 3]] == "masked"
    assert "11 converged, 1 masked" in repr(maps)


def test_a_curve_for_each_group():
    frame = pd.concat([pd.DataFrame({"x": X, "y": a * np.exp(-X), "well": well}) for a, well in [(2, "B"), (5, "A")]])
    maps = kernfit.fit_curves(DECAY, frame, params=RANGES, by="well")
    assert dict(zip(maps.groups, maps.params["a"], strict=True)) == pytest.approx({"B": 2, "A": 5}, rel=1e-5)


@pytest.mark.parametrize("groups", [2**60 + np.arange(3), pd.to_datetime(["2020-01-01", "2020-01-02", "2021-01-01"])])
def test_groups_come_back_as_they_were_given(groups):
    frame = pd.DataFrame({"x": np.tile(X, 3), "y": np.outer([1, 2, 3], X).ravel(), "g": np.repeat(groups, len(X))})
    maps = kernfit.fit_curves("y ~ a*x", frame, by="g", start={"a": 1})
    assert maps.groups == list(groups)
    assert_allclose(maps.params["a"], [1, 2, 3])


def test_truth_values_count_as_numbers():
    data = {"x": X, "late": X > 2, "y": 2 * X + 5 * (X > 2)}
    result = kernfit.fit("y ~ a*x + b*late", data, start=pd.Series({"a": 1, "b": 1}), sigma=0.1)
    assert result.predict({"x": 1, "late": True}) == pytest.approx([7])
    for where, rows in (("late", 11), ("late == False", 9), ('late == "True"', 11)):
        assert kernfit.fit("y ~ a*x", data, start={"a": 1}, where=where).report["rows"] == rows


def test_the_readmes_example_runs(capsys):
    names = {}
    exec((Path(__file__).parents[2] / "README.md").read_text().split("```python")[1].split("```")[0], names)
    assert names["result"].params == pytest.approx({"a": 3, "b": 0.7})
    assert names["net"].score(names["x"][:, None], names["y"]) > 0.9
    assert "a " in capsys.readouterr().out
