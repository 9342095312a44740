"""Estimators that the first release pickled. Each comes with its rows, and with what that release made of them."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernfit

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def released(name):
    return pickle.loads((FIXTURES / "estimators-0.1.pickle").read_bytes())[name]


def assert_predicts(model, case):
    X = case["X"]
    first_row = {name: column[:1] for name, column in X.items()} if isinstance(X, dict) else X[:1]
    for data, rows in ((X, slice(None)), (first_row, slice(1))):
        if "probabilities" in case:
            assert_array_equal(model.predict(data), case["predictions"][rows])
            assert_allclose(model.predict_proba(data), case["probabilities"][rows], atol=1e-6)
        else:
            assert_allclose(model.predict(data), case["predictions"][rows], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier", "TabularRegressor", "TabularClassifier"])
def test_it_predicts_the_same(name):
    case = released(name)
    assert type(case["model"]) is getattr(kernfit, name)
    assert_predicts(case["model"], case)
    assert_predicts(pickle.loads(pickle.dumps(case["model"])), case)


@pytest.mark.parametrize("name", ["TabularRegressor", "TabularClassifier"])
def test_its_model_file_predicts_the_same(name, tmp_path):
    case = released(name)
    (tmp_path / "model").write_bytes(case["file"])
    assert_predicts(kernfit.load(tmp_path / "model"), case)


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_partial_fit_goes_on_with_the_stored_moments(name):
    case = released(name)
    for _ in range(2):
        case["model"].partial_fit(case["X"], case["y"])
    assert_allclose(case["model"].coefs_[0], case["after_two_partial_fits"], atol=1e-6)
