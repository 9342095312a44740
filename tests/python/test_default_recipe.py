"""What the tuned recipe must get right with no options, and what it says of its own error."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from sklearn import metrics
from sklearn.datasets import make_friedman1

import kernfit
from kernfit import TabularClassifier, TabularRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the training range")
# The least that still has the stepped, the smooth and the linear candidate.
LIGHT = 0.2


def has_note(model, text):
    return any(text in note for note in model.notes_)


def test_columns_of_noise_do_little_harm(device):
    X, y = make_friedman1(2500, 105, noise=1, random_state=0)
    assert TabularRegressor(effort=LIGHT, device=device).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.88


def test_a_spike_is_told_from_its_neighbours(device):
    random = np.random.default_rng(0)
    x = np.where(random.random(3000) < 0.05, 4321, random.integers(0, 10000, 3000))
    model = TabularClassifier(effort=LIGHT, device=device).fit({"x": x}, x == 4321)
    assert list(model.predict({"x": [4200, 4321, 4440]})) == [False, True, False]


@pytest.fixture(scope="module")
def bowl():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    return TabularRegressor(effort=LIGHT).fit(X, (X[:, 0] - 0.3) ** 2 + np.cosh(X[:, 1] + 0.2))


def test_a_smooth_function_is_learned_to_a_thousandth(bowl):
    X = np.random.default_rng(1).uniform(-1, 1, (500, 2))
    y = (X[:, 0] - 0.3) ** 2 + np.cosh(X[:, 1] + 0.2)
    assert metrics.root_mean_squared_error(y, bowl.predict(X)) < 1e-3 * y.std()
    slopes = np.column_stack([2 * (X[:, 0] - 0.3), np.sinh(X[:, 1] + 0.2)])
    assert np.abs(bowl.predict_gradient(X) - slopes).mean() < 5e-3


def test_an_optimiser_moves_over_the_predictions(bowl):
    assert_allclose(minimize(lambda x: bowl.predict([x])[0], [-0.5, 0.5]).x, [0.3, -0.2], atol=5e-3)


def test_the_gradient_of_probabilities_matches_differences(shop):
    X = shop[["size", "price"]].to_numpy()
    model = TabularClassifier(epochs=10).fit(X, shop["colour"].fillna("red"))
    row = X[3] + 0.0123
    expected = approx_fprime(row, lambda x: model.predict_proba([x])[0], 1e-6)
    assert_allclose(model.predict_gradient([row])[0], expected, atol=1e-6)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_line_goes_on_beyond_its_data(noise, device):
    x = np.linspace(0, 10, 200)
    y = 3 * x + noise * np.random.default_rng(0).normal(size=200)
    model = TabularRegressor(effort=LIGHT, device=device).fit({"x": x}, y)
    with pytest.warns(UserWarning, match="1 row has a number outside the training range"):
        assert model.predict({"x": [5, 15]}) == pytest.approx([15, 45], rel=0.05)


def test_a_trend_goes_on_beside_a_step(device):
    random = np.random.default_rng(0)
    X = np.column_stack([random.uniform(0, 10, 1500), random.normal(size=1500)])
    truth = lambda X: np.column_stack([2 * X[:, 0], np.sin(2 * X[:, 0])]) + 4 * (X[:, 1:] > 0)  # noqa: E731
    model = TabularRegressor(effort=LIGHT, device=device).fit(X, truth(X) + random.normal(0, 0.1, (1500, 2)))
    far = np.array([[-5.0, -1], [12, 1], [15, 1], [15, -1]])
    predicted = model.predict(far)
    assert_allclose(predicted[:, 0], truth(far)[:, 0], rtol=0.05)
    # A mistyped number goes no further than the range again.
    assert model.predict([[1000, 1]])[0, 0] < 50
    assert model.predict_gradient(far)[2, 0, 0] == pytest.approx(2, rel=0.1)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(np.tile(far, (100, 1)))[:4], predicted, atol=1e-4)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {"c1": far[:, 0], "c2": far[:, 1]})[0], predicted, atol=1e-4)
    if device == "cuda":
        cupy = pytest.importorskip("cupy")
        assert_allclose(model.predict(cupy.asarray(far)).get(), predicted, atol=1e-4)


def test_a_wave_has_no_trend():
    x = np.random.default_rng(0).uniform(0, 10, (500, 1))
    models = (TabularRegressor(effort=0.05).fit(x, y.ravel()) for y in (np.sin(2 * x), x))
    assert [b'"trend"' in pickle.dumps(model) for model in models] == [False, True]


def test_a_wave_levels_off_beyond_its_data(device):
    random = np.random.default_rng(0)
    X = random.random((1500, 2))
    X[::50, 0] = np.nan
    truth = np.sin(20 * np.nan_to_num(X[:, 0], nan=0.1)) + 3 * X[:, 1]
    model = TabularRegressor(effort=LIGHT, device=device).fit(X, truth + random.normal(0, 0.05, 1500))
    assert metrics.root_mean_squared_error(truth, model.predict(X)) < 0.05
    far = np.array([[-1, 0.0], [-0.2, 0], [1.2, 0], [2, 0], [2, 1.5]])
    assert_allclose(model.predict(far), np.sin([0, 0, 20, 20, 20]) + 3 * far[:, 1], atol=0.3)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(far), model.predict(far), rtol=0, atol=0)


def test_a_trend_goes_on_under_a_season_and_a_plateau_stays_level():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 600)
    for y, expected in ((x + np.sin(2 * np.pi * x), [15, 20]), (np.minimum(x, 8), [8, 8])):
        model = TabularRegressor(effort=LIGHT).fit({"x": x}, y + random.normal(0, 0.2, 600))
        assert model.predict({"x": [15, 20]}) == pytest.approx(expected, rel=0.07)


def test_one_group_does_not_get_anothers_trend():
    random = np.random.default_rng(0)
    X = random.random((1500, 2))
    model = TabularRegressor(effort=0.05).fit(X, 4 * X[:, 0] * (X[:, 1] > 0.1) + random.normal(0, 0.05, 1500))
    assert_allclose(model.predict([[-1, 0.03], [2, 0.03]]), 0, atol=0.5)


def test_tuning_the_rate_keeps_the_candidate_that_converges():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = (X[:, 0] - 0.3) ** 2 + np.cosh(X[:, 1] + 0.2)
    search = kernfit.tune(TabularRegressor(effort=LIGHT), X[:500], y[:500], {"rate": [1e-3, 1e-2]})
    assert metrics.root_mean_squared_error(y[500:], search.best_estimator_.predict(X[500:])) < 1e-3 * y.std()


def test_tuning_makes_do_with_few_dates():
    X = {"day": np.datetime64("2024-01-01") + np.arange(120) % 4, "x": np.random.default_rng(0).normal(size=120)}
    assert kernfit.tune(TabularRegressor(effort=0.01), X, X["x"], {"l2": [0, 1]}).report_["folds"] == 3


def test_a_date_gives_its_weekday_and_season(device):
    days = pd.date_range("2020-01-01", periods=1400)
    riders = 10 * (days.day_of_week < 5) + 3 * np.sin(2 * np.pi * days.day_of_year / 365.25)
    frame = pd.DataFrame({"day": days, "riders": riders + np.random.default_rng(0).normal(size=1400)})
    model = TabularRegressor(effort=LIGHT, device=device).fit(frame[:1200], "riders")
    assert model.score(frame[1200:], "riders") > 0.9


def test_a_wandering_series_is_scored_forwards():
    hours = pd.date_range("2020-01-01", periods=3000, freq="h")
    frame = pd.DataFrame({"hour": hours, "level": np.random.default_rng(0).normal(size=3000).cumsum()})
    forwards, shuffled = (TabularRegressor(effort=0.05, time=time).fit(frame, "level") for time in (None, "none"))
    assert (forwards.report_["time"], shuffled.report_["time"]) == ("hour", None)
    assert shuffled.report_["score"] > 0.9
    assert forwards.report_["rms_errors"][0] > 3 * shuffled.report_["rms_errors"][0]
    assert np.isnan(forwards.oof_prediction_[:1500]).all()
    assert np.isfinite(forwards.oof_prediction_[1500:]).all()


def test_coin_flips_score_as_coin_flips():
    random = np.random.default_rng(0)
    flips = np.arange(48) % 2
    models = [TabularClassifier(effort=LIGHT).fit(random.normal(size=(48, 3)), flips) for _ in range(30)]
    assert np.mean([model.report_["score"] for model in models]) == pytest.approx(0.5, abs=0.05)
    assert has_note(models[0], "too few for it to mean much")


def test_rows_that_come_twice_do_not_score_for_each_other():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 8)), random.normal(size=400)
    rows = np.r_[0:400, 0:90]
    model = TabularRegressor(effort=LIGHT).fit(X[rows], y[rows])
    assert model.report_["score"] < 0.02
    assert_allclose(model.oof_prediction_[400:], model.oof_prediction_[:90])


@pytest.mark.parametrize("columns", [2, 6])
def test_a_few_measured_rows_many_times_over_score_as_new_ones_would(columns):
    cases = np.tile(np.random.default_rng(0).normal(size=(12, columns)), (30, 1))
    assert TabularRegressor(effort=0.05).fit(cases[:, 1:], cases[:, 0]).report_["score"] < 0.5


def test_a_score_that_cannot_speak_for_new_rows_says_so():
    random = np.random.default_rng(0)
    levels = np.tile(random.normal(size=(12, 5)), (30, 1))
    replicates = levels[:, 0] + random.normal(size=360)
    assert has_note(TabularRegressor(effort=0.01).fit(levels, replicates), "only 12 cases")
    for dates, time in ((3, None), (4, "day")):
        X = {"day": np.datetime64("2024-01-01") + np.arange(120) % dates, "x": random.normal(size=120)}
        model = TabularRegressor(effort=0.01).fit(X, X["x"])
        assert (model.report_["time"], has_note(model, "too few dates")) == (time, time is None)


def test_a_serial_number_is_left_out():
    frame = pd.DataFrame({"n": range(1000, 1200), "x": np.random.default_rng(0).normal(size=200)})
    model = TabularClassifier(effort=0.05).fit(frame, np.repeat(["a", "b"], 100))
    assert model.report_["score"] < 0.65
    assert has_note(model, "like a serial number")


@pytest.mark.parametrize("classes", [2, 3])
def test_the_metrics_are_those_of_the_out_of_fold_predictions(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = np.digitize(X[:, 1] + random.normal(size=300), [-0.5, 1][: classes - 1])
    model = TabularClassifier(effort=LIGHT).fit(X, y)
    held_out = model.oof_prediction_
    expected = {
        "accuracy": metrics.accuracy_score(y, held_out.argmax(axis=1)),
        "log_loss": metrics.log_loss(y, held_out),
        "auc": metrics.roc_auc_score(y, held_out[:, 1] if classes == 2 else held_out, multi_class="ovr"),
    }
    assert model.report_["metrics"] == pytest.approx(expected)
    assert model.feature_importances_.argmax() == 1


def test_a_rare_class_is_tuned_and_ranked_by_log_loss():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    y = random.random(2000) < np.where(X[:, 2] > 1, 0.3, 0.02)
    model = TabularClassifier(effort=0.05, importance=True)
    search = kernfit.tune(model, X, y, {"l2": [300, 1]})
    assert search.best_params_ == {"l2": 1}
    assert search.best_estimator_.report_["importance"][0]["column"] == "c3"


def test_intervals_cover_in_the_quiet_half_and_the_noisy_half(device):
    random = np.random.default_rng(0)
    X = random.random((24000, 3))
    y = np.sin(4 * X[:, 1]) + (0.1 + X[:, 0]) * random.normal(size=24000)
    model = TabularRegressor(effort=LIGHT, device=device).fit(X[:4000], y[:4000])
    is_quiet = X[4000:, 0] < 0.5
    for level in (0.5, 0.9):
        lower, upper = model.predict_interval(X[4000:], level)
        holds = (lower <= y[4000:]) & (y[4000:] <= upper)
        assert [holds[is_quiet].mean(), holds[~is_quiet].mean()] == pytest.approx([level, level], abs=0.03)
    assert model.predict_spread(X[:5]).shape == (5,)


# With the second seed, one outlier also biases the quiet half's predictions by more than their noise.
@pytest.mark.parametrize("seed", [3, 4])
def test_intervals_hold_where_outliers_make_the_folds_disagree(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(13000, 4))
    y = np.exp(1.5 * X[:, 0] + 0.7 * random.normal(size=13000))
    lower, upper = TabularRegressor(effort=LIGHT).fit(X[:3000], y[:3000]).predict_interval(X[3000:])
    holds, is_quiet = (lower <= y[3000:]) & (y[3000:] <= upper), X[3000:, 0] < 0
    assert [holds[is_quiet].mean(), holds[~is_quiet].mean()] == pytest.approx([0.9, 0.9], abs=0.03)


def series(seed, wander, rows):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows), "x": random.normal(size=rows)})
    return X, X["x"].to_numpy() + wander * random.normal(size=rows).cumsum() + 0.3 * random.normal(size=rows)


@pytest.mark.parametrize("outlier", [0, 100])
def test_intervals_cover_the_future_of_a_wandering_series(outlier):
    covered, widths = [], []
    for seed in range(30):
        X, y = series(seed, 0.2, 600)
        y[380] += outlier
        lower, upper = TabularRegressor(effort=0.05).fit(X[:400], y[:400]).predict_interval(X[400:])
        covered.append((lower <= y[400:]) & (y[400:] <= upper))
        widths.append(upper - lower)
    # A series is about one trial, however many rows it has.
    assert 0.82 < np.mean(covered) < 0.98
    near, far = np.mean(widths, axis=0)[[0, -1]]
    assert far > 2 * near


@pytest.mark.parametrize("wander", [0, 1])
def test_intervals_cover_the_next_of_a_few_dates(wander):
    covered = []
    year = np.arange(700) // 100
    for seed in range(30):
        random = np.random.default_rng(seed)
        X = pd.DataFrame({"day": np.datetime64("2000-01-01") + 365 * year, "x": random.normal(size=700)})
        y = X["x"].to_numpy() + wander * random.normal(size=7).cumsum()[year] + 0.3 * random.normal(size=700)
        lower, upper = TabularRegressor(effort=0.05).fit(X[:600], y[:600]).predict_interval(X[600:])
        covered.append((lower <= y[600:]) & (y[600:] <= upper))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.1 if wander else 0.03)


def test_intervals_widen_with_time_only_where_the_series_wanders():
    def widths(seed, wander):
        X, y = series(seed, wander, 1500)
        model = pickle.loads(pickle.dumps(TabularRegressor(effort=LIGHT).fit(X[:1000], y[:1000])))
        lower, upper = model.predict_interval(X.iloc[[1000, -1]])
        return upper - lower

    near, far = widths(0, 0.2)
    assert far > 1.5 * near
    # Now and then the nets learn a false slope from a steady series, and that is drift too.
    steady = np.mean([widths(seed, 0) for seed in range(6)], axis=0)
    assert steady == pytest.approx(2 * 1.645 * 0.3, rel=0.25)


def test_intervals_from_a_small_table_cover_on_average():
    covered = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        X = random.normal(size=(2150, 5))
        y = np.sin(2 * X[:, 0]) * X[:, 1] + np.abs(X[:, 2]) + 0.2 * random.normal(size=2150)
        lower, upper = TabularRegressor(effort=LIGHT).fit(X[:150], y[:150]).predict_interval(X[150:])
        covered.append((lower <= y[150:]) & (y[150:] <= upper))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
