import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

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


EDITS = {
    "nothing": lambda model: None,
    "a weight": lambda model: model.coefs_[1].__setitem__((3, 4), 0.5),
    "a bias": lambda model: model.intercepts_[2].__iadd__(1),
    "a layer": lambda model: model.coefs_.__setitem__(0, np.asfortranarray(model.coefs_[0] / 2)),
    "alpha": lambda model: model.set_params(alpha=model.alpha * 30),
    "batch": lambda model: model.set_params(batch_size=1 if model.batch_size != 1 else 7),
    "activation": lambda model: model.set_params(activation="tanh" if model.activation == "relu" else "relu"),
    "precision": lambda model: model.set_params(precision="f32" if model.precision != "f32" else "f64"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_kept_layout_follows_changes_between_partial_fits(edit, device):
    model = MLPRegressor(hidden_layer_sizes=(37, 19), random_state=1, device=device).partial_fit(X, Y)
    for first in range(0, 200, 50):
        EDITS[edit](model)
        # A copy lays the net out afresh.
        fresh = copy.deepcopy(model)
        for each in (model, fresh):
            each.partial_fit(X[first : first + 50], Y[first : first + 50])
        for own, other in zip(model.coefs_ + model.intercepts_, fresh.coefs_ + fresh.intercepts_, strict=True):
            assert_array_equal(own, other, strict=True)


def test_a_partial_fit_that_fails_loses_nothing():
    model = MLPRegressor(random_state=1).partial_fit(X, Y)
    untouched = copy.deepcopy(model)
    with pytest.raises(ValueError, match="a weight of 0 or more"):
        model.partial_fit(X, Y, Y)
    with pytest.raises(ValueError, match="must be 0 or more"):
        model.set_params(alpha=-1).partial_fit(X, Y)
    model.set_params(alpha=untouched.alpha)
    assert_array_equal(model.partial_fit(X, Y).coefs_[0], untouched.partial_fit(X, Y).coefs_[0])


def test_partial_fit_lets_go_of_its_rows_and_serves_any_thread(device):
    rows = X.copy()
    held = weakref.ref(rows)
    model = MLPRegressor(device=device).partial_fit(rows, Y)
    del rows
    assert held() is None
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda first: copy.deepcopy(model.partial_fit(X[first:], Y[first:])._optimizer), range(30)))
    assert model.t_ == 31 * len(X) - sum(range(30))


def test_partial_fit_goes_on_from_lbfgs():
    model = MLPRegressor(solver="lbfgs", max_iter=5, random_state=0).fit(X, Y)
    assert pickle.loads(pickle.dumps(model.set_params(solver="adam").partial_fit(X, Y)))._optimizer.moments[1].any()


def test_a_prediction_reads_the_present_weights_and_output_activation():
    model = MLPRegressor(max_iter=2).fit(X, Y)
    model.predict(X[:1])
    model.coefs_[0][2] = 0
    model.out_activation_ = "relu"
    hidden = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0)
    expected = np.maximum(hidden @ model.coefs_[1] + model.intercepts_[1], 0).ravel()
    for rows in (1, 2000):
        assert model.predict(X[:rows]) == pytest.approx(expected[:rows], abs=1e-12)
    model.intercepts_[0] = model.intercepts_[0][:-1]
    with pytest.raises(ValueError, match="do not make a net"):
        model.predict(X[:1])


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
