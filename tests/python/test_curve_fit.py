"""Functions in place of formulas, and curve_fit beside SciPy's."""

import functools
import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.linspace(0, 4, 41)
NOISE = 0.02 * np.random.default_rng(0).normal(size=41)
SIGMAS = np.linspace(0.01, 0.05, 41)


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


Y = decay(X, 2.5, 1.3, 0.5) + NOISE


def assert_matches_scipy(f, x, y, p0, **options):
    """With no start of its own."""
    expected, expected_covariance = optimize.curve_fit(f, x, y, p0, ftol=1e-14, xtol=1e-14, **options)
    found, covariance = kernfit.curve_fit(f, x, y, **options)
    errors = np.sqrt(np.diag(expected_covariance))
    assert_allclose(found / errors, expected / errors, atol=2e-3)
    assert_allclose(covariance / np.outer(errors, errors), expected_covariance / np.outer(errors, errors), atol=2e-3)


@pytest.mark.parametrize("absolute_sigma", [False, True])
@pytest.mark.parametrize("sigma", [None, 0.3, SIGMAS, 0.01 * 0.5 ** np.abs(np.subtract.outer(X, X) * 10)])
def test_sigma_means_what_it_does_in_scipy(sigma, absolute_sigma):
    assert_matches_scipy(decay, X, Y, (2, 1, 0), sigma=sigma, absolute_sigma=absolute_sigma)


@pytest.mark.parametrize("bounds", [(0, np.inf), ([0, 0, 0], [3, 1, 2]), optimize.Bounds(0, [3, 1.2, 2])])
def test_bounds(bounds):
    assert_matches_scipy(decay, X, Y, (2, 0.9, 0.1), bounds=bounds)


def power_loss(z):
    return np.array([4 * ((1 + z) ** 0.25 - 1), (1 + z) ** -0.75, -0.75 * (1 + z) ** -1.75])


@pytest.mark.parametrize("loss", ["huber", "cauchy", "soft_l1", "arctan", power_loss])
@pytest.mark.parametrize("noise", [{"f_scale": 0.03}, {"sigma": SIGMAS, "absolute_sigma": True}])
def test_a_robust_loss_has_scipys_minimum_and_covariance(loss, noise):
    assert_matches_scipy(decay, X, Y + (np.arange(41) == 7), (2.5, 1.3, 0.5), loss=loss, method="trf", **noise)


def cubic_loss(z):
    return np.array([(1 + z) ** 3 - 1, 3 * (1 + z) ** 2, 6 * (1 + z)])


@pytest.mark.parametrize("loss", [cubic_loss, lambda z: np.array([z**2, 2 * z, 0 * z + 2])])
def test_a_loss_may_bend_upwards(loss):
    assert_matches_scipy(decay, X, Y, (2.5, 1.3, 0.5), loss=loss, method="trf", f_scale=0.01)


def test_reweighting_that_does_not_settle_is_an_error(monkeypatch):
    monkeypatch.setattr("kernfit._robust._MOST_TURNS", 2)
    with pytest.raises(RuntimeError, match="Optimal parameters not found"):
        kernfit.curve_fit(decay, X, Y, loss="arctan", f_scale=0.02)


def accumulated(x, a, b):
    y = np.zeros_like(x)
    for power in (1, 2):
        y += a * np.asarray(x) ** power / power
    y -= b
    return y


def kepler(x, e, a):
    angle = x
    for _ in range(12):
        angle = angle - (angle - e * np.sin(angle) - x) / (1 - e * np.cos(angle))
    return a * np.cos(angle)


FUNCTIONS = [
    (lambda x, a, b: a / (x + 1) / b**2 - (x - -b) * -(x**2), (2, 0.7)),
    (lambda x, a, b: np.where((x > 1) & ~(x > 3), a * x, b), (2, 0.7)),
    (lambda x, a, b: np.where(x > 0.5, a * np.log(x - 0.5), b), (2, 0.7)),
    (lambda x, a, b: np.select([x < 1, x < 2], [a, b * x], 3), (2, 0.7)),
    (lambda x, a, b: np.clip(a * x, None, 3.03) + b * np.heaviside(x - 2, 0.5), (2, 0.7)),
    (lambda x, a, b: special.expit(a * (x - b)) + special.erf(x * b) + special.ndtr(x - a), (2, 0.7)),
    (lambda x, a, b: np.abs(a / (1 + 1j * x * b)) + (a / (1 + 1j * x * b)).imag * b * x**2, (2, 0.7)),
    (lambda x, a, b: np.polyval([a, b, 1], x) + np.logaddexp(a, x) + x % 1.5 * b, (2, 0.7)),
    (lambda x, pi, y: pi * np.sinc(np.pi * x / 9) + 2 ** (-y * x), (2, 0.7)),
    (accumulated, (2, 0.7)),
    (kepler, (0.3, 2)),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("f", "truth"), FUNCTIONS)
def test_a_function_is_traced_on_numbers_and_on_columns(f, truth):
    y = f(X, *truth)
    bounds = (0.1, 0.8 if f is kepler else 3), (0.1, 3)
    assert_allclose(kernfit.curve_fit(f, X, y, bounds=np.transpose(bounds))[0], truth, rtol=1e-6)
    params = dict(zip(f.__code__.co_varnames[1:3], bounds, strict=True))
    assert_allclose(kernfit.fit(f, {"x": X, "signal": y}, params).predict({"x": X + 0.03}), f(X + 0.03, *truth), 1e-5)


def clipped_in_place(u):
    np.clip(u, 0, None, out=u)
    return np.sqrt(u)


def raised_in_place(u):
    np.maximum(u, 0, out=u)
    return np.sqrt(u)


def written_through_a_view(u):
    flat = u.reshape(-1, 1).T
    flat[flat < 0] = 0
    return np.sqrt(u)


def written_under_a_view(u):
    view, copy = u.ravel(), u.flatten()
    u *= u > 0
    return np.sqrt(view) + np.minimum(copy, 0) - np.minimum(copy * (copy < 0), 0)


@pytest.mark.parametrize(
    "root",
    [
        clipped_in_place,
        raised_in_place,
        written_through_a_view,
        written_under_a_view,
        lambda u: np.emath.sqrt(u).real,
        lambda u: np.emath.power(u, 0.5).real,
        lambda u: np.sqrt(u.astype(complex)).real,
        lambda u: np.sqrt(abs(u)) * ((u > 0) + (u > 1)).astype(int),
    ],
)
def test_an_edge_that_the_trial_parameters_do_not_reach(root):
    def edge(x, a, start):
        return a * root(x - start)

    x = X + 5
    y = edge(x, 2, 6.23)
    assert_allclose(kernfit.curve_fit(edge, x, y)[0], (2, 6.23), rtol=1e-6)
    assert kernfit.fit(edge, {"x": x, "y": y}).params == pytest.approx({"a": 2, "start": 6.23})


def test_a_trace_without_a_value_where_the_function_has_one_is_refused():
    def edge(x, start):
        return np.sqrt(np.maximum(x - start, 0) if isinstance(start, float) else x - start)

    for x, p0 in (X, None), (X + 5, 6):
        with pytest.raises(kernfit.OptionError, match="gives nan"):
            kernfit.curve_fit(edge, x, edge(x, 6.2), p0)


def test_anything_may_be_done_to_xdata():
    def model(frame, a, b):
        return a * frame["u"].cumsum() / len(frame) + np.exp(-b * frame.v) * stats.norm.pdf(frame.v)

    frame = pd.DataFrame({"u": np.cos(X), "v": X})
    assert_matches_scipy(model, frame, model(frame, 2, 1) + NOISE, (2, 1))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_an_image(is_sparse):
    def spot(axes, a, x0, y0):
        x, y = axes.values()
        return (a * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / 4)).ravel()

    axes = dict(enumerate(np.meshgrid(np.arange(9.0), np.arange(7.0), sparse=is_sparse)))
    assert_allclose(kernfit.curve_fit(spot, axes, spot(axes, 3, 5.2, 2.1))[0], (3, 5.2, 2.1))


def test_p0_is_one_more_start_and_settles_ties():
    def wave(x, a, w):
        return a * np.sin(w * x)

    assert_allclose(kernfit.curve_fit(wave, X, wave(X, 2, 9) + NOISE, (1, 1))[0], (2, 9), rtol=0.01)

    def decays(x, *p):
        return p[0] * np.exp(-p[1] * x) + p[2] * np.exp(-p[3] * x)

    for truth in (2, 5, 1, 0.5), (1, 0.5, 2, 5):
        assert_allclose(kernfit.curve_fit(decays, X, decays(X, *truth) + NOISE, truth)[0], truth, rtol=0.1)
    assert_allclose(kernfit.curve_fit(decay, X, Y, (1, -1e4, 0))[0], (2.5, 1.3, 0.5), rtol=0.03)


def peaks(x, a, m, s, b, n, t):
    return a * np.exp(-((x - m) ** 2) / (2 * s**2)) + b * np.exp(-((x - n) ** 2) / (2 * t**2))


@pytest.mark.parametrize("p0", [(3, 1003.1, 0.2, 1, 1002.7, -0.3), (1, 1060, 1, 1, 1050, -1)])
def test_the_answer_has_the_signs_and_the_order_of_p0(p0):
    truth = (1, 1003, 0.3, 2, 1001, -0.4)
    y = peaks(X + 1000, *truth) + NOISE
    found, covariance = kernfit.curve_fit(peaks, X + 1000, y, p0)
    expected, expected_covariance = optimize.curve_fit(peaks, X + 1000, y, truth)
    assert_allclose(found, expected, rtol=1e-4)
    assert_allclose(covariance, expected_covariance, atol=1e-3 * expected_covariance.max())


@pytest.mark.parametrize("widths", [(0.02, 0.5), (0.5, 0.0005)])
def test_the_widths_of_a_voigt_profile_stay_positive(widths):
    def line(x, sigma, gamma):
        return special.voigt_profile(x - 2, sigma, gamma)

    for noise in np.random.default_rng(0).normal(0, 0.01, (8, 41)):
        assert (kernfit.curve_fit(line, X, line(X, *widths) + noise, (0.3, 0.3))[0] >= 0).all()


def test_p0_chooses_among_aliases_that_fit_about_as_well():
    t = np.arange(41) * 0.2 + 0.05 * NOISE[::-1]
    y = np.sin(2 * t + 0.3) + 15 * NOISE
    found, _ = kernfit.curve_fit(lambda t, a, w, phase: a * np.sin(w * t + phase), t, y, (1, 2, 0.3))
    assert found[1] == pytest.approx(2, abs=0.1)


def test_curves_may_be_joined_end_to_end():
    def impedance(w, r, c):
        z = r / (1 + 1j * w * r * c)
        return np.hstack([z.real, z.imag, np.ones(3), c * w[:5]])

    assert_matches_scipy(impedance, X, impedance(X, 3, 0.4) + np.resize(NOISE, 90), (3, 0.4))


BASIS = np.column_stack([X, np.sin(X), np.cos(3 * X)])


def overwritten(x, a, b, c):
    y = alias = a * np.cos(b * x)
    before = y.copy()
    y[y < 0] = 0
    y[x > 3] = c * x[x > 3]
    np.negative(y, out=y)
    return alias + before / 3


def overwritten_in_part(x, a, b, c):
    y = a * np.cos(b * x)
    tail = y[20:]
    tail[::2] *= c
    y[30:] += 1
    return y + np.append(np.zeros(20), tail)


def turned(x, angle, a, c):
    u, v = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ BASIS.T[:2]
    return a * np.exp(-(u**2)) + c * v


@pytest.mark.parametrize(
    "f",
    [
        lambda x, a, b, c: np.dot(BASIS, [a, b, c]),
        lambda x, a, b, c: np.exp(np.array([a, b, c]) @ BASIS.T / 3),
        lambda x, a, b, c: pd.DataFrame(BASIS) @ np.array([a, b, c]),
        lambda x, a, b, c: np.exp(-c * BASIS) @ [a, b, 1],
        lambda x, a, b, c: np.dot([a, b, 1], np.exp(-c * BASIS).T),
        lambda x, a, b, c: (np.exp(-c * BASIS) @ np.array([[a, 1], [b, 0], [0, a]]))[:, 0],
        lambda x, a, b, c: np.exp(-np.outer(x, [c, 4 * c])) @ [a, b],
        lambda x, a, b, c: (np.exp(-c * BASIS) * [a, b, 1]).mean(axis=1),
        lambda x, a, b, c: np.polynomial.chebyshev.chebval(x / 4, [a, b, c]),
        lambda x, a, b, c: [a * np.exp(-b * own) if own < 2 else c for own in x],
        lambda x, a, b, c: np.array([a, b])[np.arange(41) % 2] * np.exp(-c * x),
        lambda x, a, b, c: np.piecewise(x, [x < b, x < b / 3], [lambda x: a * (x - b) + c, 1, c]),
        lambda x, a, b, c: 9 * a * np.exp(-b * x) / np.sum(np.exp(-b * x)) + c,
        lambda x, a, b, c: np.append(a * np.exp(-c * x[:9]), np.r_[b * np.exp(-c * x[9:20]), c * x[20:]]),
        lambda x, a, b, c: np.column_stack([a * np.exp(-c * x), b * x]).ravel(),
        lambda x, a, b, c: np.array([a * np.exp(-c * x), b * x]).ravel(),
        lambda x, a, b, c: np.squeeze(a * np.exp(-b * x[:, None]) + c)[::-1],
        lambda x, a, b, c: 9 * a * np.diff(special.ndtr((np.append(x, 4.1) - b) / c)),
        overwritten,
        overwritten_in_part,
        turned,
    ],
)
def test_arrays_of_traced_values(f):
    truth = (0.8, 1.55, 0.6)
    y = np.asarray(f(X, *truth))
    assert_matches_scipy(f, X, y + np.resize(NOISE, y.size), truth, bounds=([0.5, 1.51, 0.3], [1.2, 1.59, 0.9]))


def test_an_order_that_the_trace_cannot_see_is_refused():
    with pytest.raises(kernfit.OptionError, match="where its trace"):
        kernfit.curve_fit(lambda x, a: np.array([a * x, a + x]).T.ravel(), X, np.ones(82))


def test_a_long_recurrence_over_the_rows_is_refused():
    def stepped(x, k):
        return list(itertools.accumulate(x, lambda level, _: level * (1 - k)))

    with pytest.raises(kernfit.OptionError, match="each depends on the one before"):
        kernfit.curve_fit(stepped, np.arange(1.0, 300), np.ones(299))


def test_a_constant_a_series_of_float32_and_a_row_without_weight():
    assert_matches_scipy(lambda x, a: a, X, Y, (1,))
    x = pd.Series(X + 650, dtype=np.float32)
    found, _ = kernfit.curve_fit(lambda x, a, m: a * np.exp(-((x - m) ** 2)), x, np.exp(-((X - 2) ** 2)))
    assert_allclose(found, (1, 652), rtol=1e-4)
    found, covariance = kernfit.curve_fit(decay, X, Y + (X > 3), sigma=np.where(X > 3, np.inf, 1))
    expected, expected_covariance = optimize.curve_fit(decay, X[X <= 3], Y[X <= 3])
    assert_allclose(found, expected, rtol=1e-5)
    assert_allclose(covariance, expected_covariance, rtol=2e-3)


def test_an_implicit_fit_has_one_number_for_ydata():
    points = np.array([1 + 3 * np.cos(X), 2 + 3 * np.sin(X)]) + NOISE
    assert_matches_scipy(lambda p, x0, y0, r: np.hypot(p[0] - x0, p[1] - y0) - r, points, 0, (0, 0, 1))


def test_gaps_and_full_output():
    y = np.where(np.arange(41) == 5, np.nan, Y)
    assert_matches_scipy(decay, X, y, (2, 1, 0), nan_policy="omit")
    found, expected = (
        module.curve_fit(decay, list(X), Y, (2, 1, 0), SIGMAS, full_output=True, maxfev=900)
        for module in (kernfit, optimize)
    )
    assert_allclose(found[2]["fvec"], expected[2]["fvec"], atol=1e-4)
    assert found[4] == 1


@pytest.mark.parametrize("f", [lambda x, a, b: a * b * x, lambda x, a, b: a * x])
def test_an_unknown_covariance_is_infinite_with_scipys_warning(f):
    with pytest.warns(optimize.OptimizeWarning):
        found, covariance = kernfit.curve_fit(f, X, 2 * X + NOISE)
    assert f(1, *found) == pytest.approx(2, rel=0.01)
    assert np.isposinf(covariance).all()


def filled(x, a):
    y = np.zeros_like(x)
    y[x > 1] = a
    return y


def counting(calls=itertools.count()):  # noqa: B008
    return lambda x, a: a * x + next(calls)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, a: x * math.exp(a), r"`math.exp\(a\)` in line \d+, a plain number"),
        (lambda x, a: x if a > 0 else -x, "a branch cannot depend.*numpy.where"),
        (lambda x, a: np.cumsum(a * x), r"`np.cumsum\(a \* x\)`.*has no cumsum"),
        (lambda x, a: special.jv(a, x), "has no jv"),
        (lambda x, a: stats.norm.pdf(x, a), r"`stats.norm.pdf\(x, a\)`"),
        (lambda x, a: a * x / (a * x).max(), "has no max"),
        (filled, r"`y\[x > 1\]`.*numpy.where"),
        (lambda x, a: (a * x)[x > a], "an index cannot depend"),
        (counting(), "where its trace"),
        (lambda x, *p: p[0] * x, "Give p0"),
    ],
)
def test_what_cannot_be_traced_is_named(f, message):
    with pytest.raises(kernfit.OptionError, match=message):
        kernfit.curve_fit(f, X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ydata": np.where(X > 1, np.nan, Y)}, "infs or NaNs"),
        ({"ydata": Y[1:]}, "shape"),
        ({"sigma": SIGMAS[1:]}, "sigma has the shape"),
        ({"bounds": (1, 0)}, "lower bound"),
        ({"bounds": (0, 1), "p0": (2, 0, 0)}, "outside the bounds"),
        ({"loss": "tukey"}, "the loss is a function or one of"),
    ],
)
def test_bad_arguments_are_value_errors(options, message):
    with pytest.raises(ValueError, match=message):
        kernfit.curve_fit(**{"f": decay, "xdata": X, "ydata": Y} | options)


def test_fit_finds_the_columns_and_the_response():
    assert kernfit.fit(decay, {"x": X, "signal": Y}).formula == "signal ~ a*exp(-k*x) + c"
    assert kernfit.fit(decay, {"time (s)": X, "y": Y}).formula == "y ~ a*exp(-k*`time (s)`) + c"
    data = {"x": X, "K": X, "signal": Y, "note": ["a"] * 41}
    assert kernfit.fit(decay, data, {"c": 0.5}, response="signal").params["k"] == pytest.approx(1.3, rel=0.02)
    with pytest.raises(kernfit.OptionError, match="say which column"):
        kernfit.fit(decay, data)
    with pytest.raises(kernfit.OptionError, match="Make that a column"):
        kernfit.fit(lambda x, a: a * x * SIGMAS, {"x": X, "y": Y})


def test_an_argument_does_not_take_a_column_by_accident():
    data = {"x": X, "signal": Y, "sigma": SIGMAS}
    assert kernfit.fit(decay, data, sigma="sigma").formula.startswith("signal ~")
    with pytest.raises(kernfit.OptionError, match="its argument sigma"):
        kernfit.fit(lambda x, a, sigma: a * np.exp(-x / sigma), data, sigma="sigma")
    with pytest.raises(kernfit.OptionError, match="say which column"):
        kernfit.fit(decay, {"time": X, "c": Y})
    with pytest.raises(kernfit.OptionError, match="none of its arguments"):
        kernfit.fit(lambda a, k, t: a * np.exp(-k * t), {"time": X, "y": Y})


def test_flags_and_bound_arguments_keep_their_values():
    assert kernfit.fit(functools.partial(decay, k=1.3), {"x": X, "y": Y}).params.keys() == {"a", "c"}
    assert kernfit.fit(lambda x, a=1, log=False: x if log else a * x, {"x": X, "y": Y}).formula == "y ~ a*x"


def test_many_curves_take_a_function():
    stack = decay(X, 2, np.array([[0.5], [1.5]]), 1)
    assert_allclose(kernfit.fit_curves(decay, {"t": X}, stack).params["k"], [0.5, 1.5], rtol=1e-6)
    table = {"run": np.repeat([1, 2], 41), "x": np.tile(X, 2), "signal": stack.ravel()}
    assert_allclose(kernfit.fit_curves(decay, table, by="run").params["k"], [0.5, 1.5], rtol=1e-6)


def test_the_manuals_example(capsys):
    exec((Path(__file__).parents[2] / "docs/switching.md").read_text().split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "[2. 9.]\n"
