"""The MLPs against scikit-learn's own, from the same weights."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(311, 7))
SUMS = np.tanh(X @ RANDOM.normal(size=(7, 3))) + RANDOM.normal(size=(311, 3)) / 5
WEIGHTS = RANDOM.uniform(0, 30, 311) * (RANDOM.random(311) > 0.1)
TASKS = {
    "one target": ("MLPRegressor", SUMS[:, 0], {}),
    "three targets": ("MLPRegressor", SUMS, {}),
    "counts": ("MLPRegressor", RANDOM.poisson(np.exp(SUMS[:, :2])), {"loss": "poisson"}),
    "two classes": ("MLPClassifier", np.where(SUMS[:, 0] > 0, "yes", "no"), {}),
    "three classes": ("MLPClassifier", np.array([7, -1, 30])[SUMS.argmax(axis=1)], {}),
    "three labels": ("MLPClassifier", (SUMS > 0).astype(int), {}),
}
SETTINGS = {
    "defaults": {},
    "adam": {"alpha": 0.5, "beta_1": 0.7, "beta_2": 0.9, "epsilon": 1e-3, "batch_size": 37, "activation": "tanh"},
    "deep": {"hidden_layer_sizes": (150, 61, 9), "activation": "logistic", "alpha": 0.1, "batch_size": 300},
    "linear": {"hidden_layer_sizes": (), "alpha": 0, "learning_rate_init": 0.1, "tol": 1e-2, "n_iter_no_change": 2},
    "nesterov": {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "learning_rate_init": 0.03},
    "adaptive": {
        "solver": "sgd",
        "learning_rate": "adaptive",
        "nesterovs_momentum": False,
        "tol": 1,
        "n_iter_no_change": 1,
    },
    "early stopping": {"early_stopping": True, "n_iter_no_change": 3, "learning_rate_init": 0.02, "batch_size": 50},
}
FITTED = ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "n_features_in_")


def make_pair(task, device="cpu", **settings):
    name, y, own = TASKS[task]
    settings = {"shuffle": False, "random_state": 3, "max_iter": 25, **own, **settings}
    return getattr(kernfit, name)(device=device, **settings), getattr(neural_network, name)(**settings), y


def public_attributes(model):
    return {name for name in vars(model) if name.endswith("_") and not name.startswith("_")}


def assert_same(ours, theirs, inputs=X):
    assert public_attributes(ours) - {"device_", "precision_"} == public_attributes(theirs)
    assert [getattr(ours, name) for name in FITTED] == [getattr(theirs, name) for name in FITTED]
    for name in ("loss_curve_", "loss_", "best_loss_", "validation_scores_", "best_validation_score_"):
        expected = getattr(theirs, name)
        assert getattr(ours, name) == (expected and pytest.approx(expected, rel=1e-8, abs=1e-11)), name
    for own, other in zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True):
        assert_allclose(own, other, atol=1e-8, strict=True)
    if hasattr(theirs, "classes_"):
        assert_array_equal(ours.predict(inputs), theirs.predict(inputs), strict=True)
        assert_allclose(ours.predict_log_proba(inputs), theirs.predict_log_proba(inputs), atol=1e-7, strict=True)
    else:
        assert_allclose(ours.predict(inputs), theirs.predict(inputs), atol=1e-8, strict=True)


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_the_parameters_are_the_same_and_two_more(name):
    ours, theirs = (
        inspect.signature(getattr(package, name)).parameters.values() for package in (kernfit, neural_network)
    )
    assert [(p.name, p.kind, p.default) for p in ours][:-2] == [(p.name, p.kind, p.default) for p in theirs]


@parametrize_with_checks(
    [
        kernfit.MLPRegressor(max_iter=100),
        kernfit.MLPClassifier(max_iter=100),
        kernfit.TabularRegressor(effort=0.1),
        kernfit.TabularClassifier(effort=0.1),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_it_follows_the_loss_curve(task, setting, device):
    for weights in (None, WEIGHTS):
        ours, theirs, y = make_pair(task, device, **SETTINGS[setting])
        assert_same(ours.fit(X, y, weights), theirs.fit(X, y, weights))
        assert ours.device_.startswith(device)


@pytest.mark.parametrize("task", ["one target", "three classes"])
def test_batches_of_one_row(task, device):
    ours, theirs, y = make_pair(task, device, solver="sgd", momentum=0, batch_size=1, max_iter=2, alpha=0.01)
    assert_same(ours.fit(X, y, WEIGHTS + 1), theirs.fit(X, y, WEIGHTS + 1))


@pytest.mark.parametrize("setting", ["adam", "nesterov", "adaptive"])
def test_partial_fit_carries_the_optimiser_on(setting, device):
    ours, theirs, y = make_pair("three classes", device, **SETTINGS[setting])
    for model in (ours, theirs):
        for turn in range(7):
            model.partial_fit(X[turn:], y[turn:], classes=[30, 7, -1])
            model.coefs_[0][0] = 0
    assert_same(ours, theirs)


@pytest.mark.parametrize("setting", ["defaults", "early stopping"])
def test_a_warm_start(setting):
    ours, theirs, y = make_pair("one target", warm_start=True, **SETTINGS[setting])
    assert_same(*(model.fit(X, y).set_params(alpha=1).fit(X[::-1], y[::-1]) for model in (ours, theirs)))


# The wider inputs are made dense in several chunks.
@pytest.mark.parametrize("empty_columns", [0, 20_000])
@pytest.mark.parametrize("setting", ["adam", "early stopping"])
def test_sparse_input(setting, empty_columns, device):
    inputs = sparse.hstack([sparse.csc_array(X * (X > 0.3)), sparse.csc_array((311, empty_columns))], format="csc")
    ours, theirs, y = make_pair("three labels", device, hidden_layer_sizes=5, max_iter=6, **SETTINGS[setting])
    assert_same(ours.fit(inputs, y, WEIGHTS), theirs.fit(inputs, y, WEIGHTS), inputs)


@pytest.mark.parametrize("task", ["one target", "counts", "two classes", "three classes", "three labels"])
def test_lbfgs_finds_the_same_minimum(task, device):
    # With no hidden layer there is only one.
    ours, theirs, y = make_pair(task, device, solver="lbfgs", hidden_layer_sizes=(), alpha=3, tol=1e-7, max_iter=200)
    assert ours.fit(X, y, WEIGHTS).loss_ == pytest.approx(theirs.fit(X, y, WEIGHTS).loss_, rel=1e-6)
    assert ours.n_iter_ < 2 * theirs.n_iter_ + 5
    assert public_attributes(ours) - {"device_", "precision_"} == public_attributes(theirs)


def test_lbfgs_gains_as_fast_on_a_deep_net(device):
    ours, theirs, y = make_pair(
        "three classes", device, solver="lbfgs", hidden_layer_sizes=(9, 5), alpha=1, max_iter=80
    )
    assert ours.fit(X, y).loss_ < 1.15 * theirs.fit(X, y).loss_


def test_verbose_prints_the_same(capsys):
    texts = []
    for model in make_pair("one target", verbose=True, early_stopping=True, **SETTINGS["adaptive"])[:2]:
        model.fit(X, SUMS[:, 0])
        texts.append(capsys.readouterr().out)
    assert texts[0] == texts[1]
