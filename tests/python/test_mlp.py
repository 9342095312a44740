import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kernfit import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(2000, 5))
Y = X[:, 0] * X[:, 1] + X[:, 2]


@pytest.mark.parametrize(
    ("dtype", "precision", "used"),
    [
        ("f4", "auto", "f32"),
        ("f8", "auto", "f64"),
        ("f8", "f32", "f32"),
        ("f4", "f64", "f64"),
        ("f4", "mixed", "mixed"),
    ],
)
def test_it_learns_in_each_precision(dtype, precision, used, device):
    model = MLPRegressor(precision=precision, device=device, random_state=0).fit(X.astype(dtype), Y)
    assert model.score(X, Y) > 0.98
    assert model.precision_ == ("f32" if (device, used) == ("cpu", "mixed") else used)
    assert model.predict(X.astype(dtype)).dtype == model.coefs_[0].dtype == ("f8" if used == "f64" else "f4")


def test_mixed_gives_way_where_fp16_overflows(device):
    model = MLPRegressor(precision="mixed", device=device, warm_start=True, max_iter=3, random_state=0)
    assert model.fit(X * 1e5, Y).precision_ == "f32"
    model.coefs_[0] *= 1e6
    assert model.fit(X, Y).precision_ == "f32"
    assert np.isfinite(model.loss_curve_).all()


def test_a_pickle_between_partial_fits_changes_nothing(device):
    def run(pickled_after):
        model = MLPRegressor(random_state=1, device=device)
        for turn in range(10):
            model.partial_fit(X, Y)
            if turn == pickled_after:
                model = pickle.loads(pickle.dumps(model))
        return model.coefs_[0]

    assert_array_equal(run(4), run(None))


def test_a_model_from_a_gpu_predicts_without_it():
    model = MLPRegressor(max_iter=2).fit(X, Y)
    assert_array_equal(model.predict(X), model.set_params(device="cuda:99").predict(X))


def test_a_search_over_a_pipeline_in_other_processes():
    frame = pd.DataFrame(X * 1000, columns=list("abcde"))
    pipeline = make_pipeline(
        StandardScaler().set_output(transform="pandas"), MLPClassifier(max_iter=60, random_state=0)
    )
    search = GridSearchCV(pipeline, {"mlpclassifier__hidden_layer_sizes": [(1,), (50,)]}, cv=2, n_jobs=2)
    assert search.fit(frame, Y > 0).best_params_ == {"mlpclassifier__hidden_layer_sizes": (50,)}
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abcde")


def test_shuffled_weighted_rows_and_a_batch_without_weight(device):
    weights = np.where(np.arange(2000) < 1000, 0, 1e-9)
    spoilt = np.where(weights > 0, Y, 100)
    for shuffle in (True, False):
        model = MLPRegressor(shuffle=shuffle, alpha=0, device=device, random_state=0).fit(X, spoilt, weights)
        assert model.score(X, Y) > 0.95


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_the_limit_of_iterations_warns(solver):
    with pytest.warns(ConvergenceWarning):
        assert MLPRegressor(solver=solver, max_iter=3).fit(X, Y).n_iter_ == 3


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"precision": "half"}, {}, "precision must be"),
        ({"device": "gpu"}, {}, "device must be auto, cpu, cuda"),
        ({"alpha": -1}, {}, "alpha"),
        ({"solver": "sgd", "learning_rate_init": 1e9}, {}, "non-finite parameter weights"),
        ({"loss": "poisson"}, {}, "counts are 0 or more"),
        ({"precision": "f32"}, {"X": X * 1e300}, "too large for float32"),
        ({}, {"sample_weight": Y}, "a weight of 0 or more"),
    ],
)
def test_mistakes_are_named(settings, data, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor(**settings).fit(**{"X": X, "y": Y, **data})


@pytest.mark.parametrize("activation", ["identity", "relu", "tanh", "logistic"])
def test_a_few_rows_are_predicted_as_they_are_among_many(activation):
    model = MLPClassifier(activation=activation, max_iter=3).fit(X, X.argmax(axis=1))
    assert model.predict_proba(X[:3]) == pytest.approx(model.predict_proba(X)[:3], rel=1e-12)


def test_partial_fit_changes_the_weights_in_place():
    model = MLPRegressor().partial_fit(X.astype(np.float32), Y)
    held, before = model.coefs_[0], model.coefs_[0].copy()
    assert model.partial_fit(X, Y).coefs_[0] is held
    assert (held != before).any()
    assert not hasattr(MLPRegressor(solver="lbfgs"), "partial_fit")
