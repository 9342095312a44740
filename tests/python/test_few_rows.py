"""A few rows take a shortcut to the library, which must give what the long way does."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernfit
from kernfit._tables import as_dict, as_input_table, as_table

QUICK = {"nets": 2, "epochs": 5, "hidden": (32,)}
COLUMNS = [
    [1.5, np.nan, -0.0],
    [1, None, 2**53],
    [2**60, 2**60 + 1, 3],
    [True, False, None],
    [True, 1, 0],
    [" a", "a\u00a0", ""],
    ["e\u0301", "\u00e9", None],
    ["", " ", None],
    ["1", "2.0", "x"],
    ["true", "FALSE", np.nan],
    ["2024-01-01", "2024-02-30", "x"],
    ["2024-01-01", " 2024-03-01 10:00", None],
    [b"a", "a", 3],
    [Decimal("1.5"), np.float32(0.1), np.int8(3)],
    [pd.NA, 1, 2],
    np.array([0.1, 2, 3], np.float32),
    np.array([1, 2, 2**63], np.uint64),
    np.array(["a", "b", "a"]),
    np.array(["2024-01-01", "NaT", "2025-01-01T00:00:00.000000001"], "datetime64[ns]"),
    np.array([1, 2, 3], "timedelta64[ns]"),
    np.ma.array([1.0, 2, 3], mask=[0, 1, 0]),
    pd.array([1, None, 3], "Int64"),
    pd.array(["a", None, "b"], "string"),
    pd.array(["a", None, "b"], "string[python]"),
    pd.array([1, None, 2**60], "int64[pyarrow]"),
    pd.arrays.SparseArray([0.0, np.nan, 2.0]),
    pd.array([True, None, False], "boolean"),
    pd.Categorical(["b", "a", None]),
    [date(2024, 1, 1), datetime(1960, 1, 2, 3), pd.Timestamp("2024-03-04 05:06:07.5+09:00")],
    [pd.Timestamp("2024-01-01"), pd.NaT, None],
    pd.date_range("2024-01-01", periods=3, tz="Etc/GMT-9"),
]


def cells_of(table):
    """A gap is the same in text and among numbers."""
    return {name: [np.nan if cell is None else cell for cell in cells] for name, cells in as_dict(table).items()}


@pytest.fixture
def model(shop):
    return kernfit.TabularRegressor(**QUICK).fit(shop.drop(columns="price"), shop["price"])


@pytest.mark.parametrize("name", ["size", "colour"])
def test_cells_are_read_as_whole_columns_are(name, model):
    for column in COLUMNS + [pd.Categorical(["2024-01-01", "2024-01-02", None])] * (name == "colour"):
        for rows in (slice(3), slice(1), slice(1, 2), slice(2, 3)):
            alone, beside = {name: column[rows]}, {name: column[rows], "other": 1.5}
            for data in (alone, beside, pd.DataFrame(alone), pd.DataFrame(beside)):
                expected = as_table(data, model._model, None, model._model.categorical)
                found = as_input_table(data, model._model, None)
                np.testing.assert_equal(cells_of(found), cells_of(expected), err_msg=repr(data))


def test_a_frames_columns_are_found_in_blocks_of_any_order(model):
    frame = pd.DataFrame(np.arange(14.0).reshape(2, 7), columns=list("abcdefg")).assign(c="x", f=[1, 2])
    for data in (frame, frame.iloc[:, ::-1], frame[list("gacdfbe")], frame.copy(), frame.iloc[::-1, ::2]):
        np.testing.assert_equal(as_dict(as_input_table(data, model._model, None)), as_dict(as_table(data)))


@pytest.mark.parametrize(
    ("kind", "target", "method"),
    [("TabularRegressor", "price", "predict"), ("TabularClassifier", "colour", "predict_proba")],
)
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_row_in_any_form_gets_the_result_that_it_gets_among_others(kind, target, method, precision, shop):
    X = shop.drop(columns=target)
    predict = getattr(getattr(kernfit, kind)(precision=precision, **QUICK).fit(X, shop[target].fillna("red")), method)
    expected = predict(X[:32])
    assert_allclose(expected, predict(X)[:32], rtol=1e-5 if precision == "f32" else 0)
    for row in (0, 1, 5):
        one = X.iloc[[row]]
        for data in (one, one.to_dict("records")[0], one.to_dict("list"), one.to_numpy(), one.to_numpy().tolist()):
            assert_array_equal(predict(data), expected[[row]], strict=True)
    assert predict(X[:0]).shape == expected[:0].shape


def test_a_row_gets_the_warnings_and_errors_of_many(model, shop):
    row = shop.iloc[1].to_dict()
    with pytest.warns(UserWarning, match="category that training never saw"):
        model.predict(row | {"colour": "green"})
    with pytest.warns(UserWarning, match="no value, which training never saw"):
        assert model.predict(row | {"size": None}) == model.predict(row | {"size": pd.NA})
    for change, message in (({"size": np.inf}, "infinite"), ({"size": "big"}, "not a number")):
        with pytest.raises(kernfit.InputError, match=message):
            model.predict(row | change)
    with pytest.raises(kernfit.InputError, match="but the first column has"):
        model.predict(row | {"size": [1, 2], "floor": [1, 2, 3]})
    with pytest.raises(kernfit.InputError, match="X has 2 features"):
        model.predict(np.ones((1, 2)))


def test_numbers_held_as_categories_are_numbers_in_any_number_of_rows(model, shop):
    changed = shop.astype({"size": "category"})
    for rows in (3, len(shop)):
        assert_array_equal(model.predict(changed[:rows]), model.predict(shop[:rows]))


def test_threads_share_a_model(model, shop):
    records = shop.to_dict("records")
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model.predict, records)), list(map(model.predict, records)))
