"""Parquet files and lazy frames as data, and maps as a frame."""

import datetime as dt
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernfit

pl = pytest.importorskip("polars")
T = np.tile(np.linspace(0, 4, 30), 2)
FRAME = pd.DataFrame({"run": np.repeat(["b", "a"], 30), "t": T, "y": np.repeat([2, 3], 30) * np.exp(-T)})
FRAME.index = np.random.default_rng(0).permutation(60)


@pytest.fixture(params=["parquet", "lazy"])
def data(request, tmp_path):
    FRAME.to_parquet(tmp_path / "runs.parquet")
    return tmp_path / "runs.parquet" if request.param == "parquet" else pl.from_pandas(FRAME).lazy()


def test_fits_take_them(data):
    result = kernfit.fit("y ~ a[run]*exp(-k*t)", data)
    assert result.params == pytest.approx({"a[a]": 3, "a[b]": 2, "k": 1})
    assert_allclose(result.predict(data), FRAME["y"])
    assert kernfit.fit_curves("y ~ a*exp(-k*t)", data, by="run").groups == ["b", "a"]


@pytest.mark.parametrize(("estimator", "y"), [(kernfit.TabularRegressor, "y"), (kernfit.TabularClassifier, "run")])
def test_nets_take_them_as_they_do_a_frame(data, estimator, y):
    found, expected = (
        estimator(recipe="plain", epochs=3, random_state=0, device="cpu").fit(own, y) for own in (data, FRAME)
    )
    assert list(found.feature_names_in_) == list(expected.feature_names_in_)
    assert_array_equal(found.predict(data), expected.predict(FRAME))
    assert found.score(data, y) == expected.score(FRAME, y)


@pytest.mark.parametrize("index", [pd.RangeIndex(2, 20, 3, name="t"), pd.Index([0, 0.5, 2, 3, 7, 8], name="t")])
def test_a_named_index_is_a_column_of_a_fit(index, tmp_path):
    frame = pd.DataFrame({"x": np.cos(index), "y": 2 * np.cos(index) + 3 * index}, index)
    frame.to_parquet(tmp_path / "runs.parquet")
    for data in (frame, tmp_path / "runs.parquet", frame.set_index("x", append=True, drop=False)):
        result = kernfit.fit("y ~ a*x + b*t", data)
        assert result.params == pytest.approx({"a": 2, "b": 3})
        assert_allclose(result.predict(data), frame["y"])
    assert kernfit.fit_curves("y ~ a*exp(-k*t)", FRAME.set_index(["run", "t"]), by="run").groups == ["b", "a"]


def test_a_parquet_file_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    (tmp_path / "text.parquet").write_text("t,y\n1,2\n")
    with pytest.raises(kernfit.InputError, match="as a Parquet file"):
        kernfit.fit("y ~ a*t", tmp_path / "text.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(kernfit.InputError, match="needs pyarrow"):
        kernfit.fit("y ~ a*t", tmp_path / "text.parquet")


def test_maps_become_a_frame():
    frame = kernfit.fit_curves("half = log(2)/k; y ~ a*exp(-k*t)", FRAME, by="run").to_frame()
    assert frame.loc["a", ["value_a", "value_half"]].tolist() == pytest.approx([3, np.log(2)])
    heights = np.arange(1.0, 7).reshape(2, 3)
    maps = kernfit.fit_curves("y ~ a*exp(-t)", {"t": T}, heights[..., None] * np.exp(-T), mask=heights > 1)
    frame = maps.to_frame()
    assert frame.loc[(1, 2), "value_a"] == pytest.approx(6)
    assert frame["status"].tolist() == [maps.STATUSES[code] for code in maps.status.ravel()]


def test_times_of_day_and_durations_are_seconds_unless_they_name_groups():
    clock = [dt.time(8), dt.time(8, 30, 1, 500000), None, dt.time(23, 59, tzinfo=dt.UTC)]
    spans = [dt.timedelta(hours=8), dt.timedelta(seconds=30601.5), None, dt.timedelta(minutes=1439)]
    y = [57600, 61203, 0, 172680]
    for times in (clock, spans):
        assert kernfit.fit("y ~ a*t", {"t": times, "y": y}).params["a"] == pytest.approx(2, rel=1e-12)
    assert kernfit.fit_curves("y ~ a", {"t": clock[:2] * 2, "y": y}, by="t").groups == clock[:2]
