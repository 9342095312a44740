"""Several responses, sigmas of every kind, the losses, and judging a fit."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit, least_squares, minimize
from scipy.special import expit

import kernfit

X = np.linspace(0.1, 5, 40)
TIGHT = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15}


def decay(x, a, k):
    return a * np.exp(-k * x)


def likeliest(nll, start):
    return minimize(nll, start, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12, "maxfev": 9999})


def two_responses(unit=1):
    random = np.random.default_rng(0)
    u = decay(X, 3, 0.7) + random.normal(0, 0.3, 40)
    v = 3 - decay(X, 3, 0.7) + random.normal(0, 0.01, 40)
    u[5], v[7] = np.nan, np.nan
    return {"x": X, "u": u, "v": v * unit}


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_each_response_has_its_own_sigma_in_any_units(unit, device):
    data = two_responses()

    def nll(p):
        misses = data["u"] - decay(X, *p[:2]), data["v"] - p[2] + decay(X, p[2], p[1])
        return sum(39 / 2 * (np.log(2 * np.pi * np.nanmean(miss**2)) + 1) for miss in misses)

    best = likeliest(nll, [3, 0.7, 3])
    fitted = kernfit.fit("u ~ a*exp(-k*x)\nv ~ b*(1 - exp(-k*x))", two_responses(unit), device=device)
    assert [fitted.params["a"], fitted.params["k"], fitted.params["b"] / unit] == pytest.approx(best.x, rel=1e-6)
    assert (fitted.report["rows"], fitted.report["nll"]) == (78, pytest.approx(best.fun + 39 * np.log(unit)))
    assert fitted.report["sigmas"] == pytest.approx({"u": 0.3, "v": 0.01 * unit}, rel=0.3, abs=0)
    opened = pickle.loads(pickle.dumps(fitted))
    assert {name: own[0] for name, own in opened.predict({"x": [99]}).items()} == pytest.approx(
        {"u": 0, "v": fitted.params["b"]}
    )
    low, high = opened.interval({"x": [99]}, 0.6827)["u"]
    assert high - low == pytest.approx(2 * fitted.report["sigmas"]["u"], rel=0.02)


def test_groups_take_every_kind_of_sigma(device):
    data = two_responses()
    table = {name: np.tile(values, 2) for name, values in data.items()} | {"g": np.repeat(["p", "q"], 40)}
    formula = "half = log(2)/k; u ~ a*exp(-k*x); v ~ a*(1 - exp(-k*x))"
    for sigma in (None, {"u": 0.3, "v": 0.01}, {"u": 0.3}):
        single = kernfit.fit(formula, data, sigma=sigma)
        maps = kernfit.fit_curves(formula, table, by="g", sigma=sigma, device=device)
        assert maps.params["k"] == pytest.approx(single.params["k"])
        assert maps.derived_stderr["half"] == pytest.approx(single.derived_stderr["half"], rel=1e-5)


def test_a_sigma_with_parameters_is_fitted_by_likelihood(device):
    random = np.random.default_rng(1)
    x = np.linspace(0, 9, 400)
    y = random.normal(decay(x, 900, 0.7), np.hypot(2, 0.1 * decay(x, 900, 0.7)))
    best = likeliest(
        lambda p: -stats.norm.logpdf(y, m := decay(x, *p[:2]), np.hypot(p[2], p[3] * m)).sum(), [900, 0.7, 2, 0.1]
    )
    fitted = kernfit.fit(
        "y ~ a*exp(-k*x)", {"x": x, "y": y}, {"s": None, "r": None}, sigma="hypot(s, r*model)", device=device
    )
    assert [fitted.params[name] for name in "aksr"] == pytest.approx(best.x, rel=1e-5)
    assert fitted.report["nll"] == pytest.approx(best.fun)
    low, high = fitted.interval({"x": x}, 0.9)
    assert np.mean((low < y) & (y < high)) == pytest.approx(0.9, abs=0.03)


def test_one_fitted_sigma_is_the_plain_fit():
    data = two_responses()
    plain = kernfit.fit("u ~ a*exp(-k*x)", data)
    fitted = kernfit.fit("u ~ a*exp(-k*x)", data, {"s": (0, np.inf)}, sigma="s")
    assert (fitted.stderr["k"], fitted.report["nll"]) == pytest.approx((plain.stderr["k"], plain.report["nll"]))


def test_errors_in_x_match_a_fit_of_every_true_x(device):
    random = np.random.default_rng(2)
    x, y = X + random.normal(0, 0.1, 40), decay(X, 9, 0.9) + random.normal(0, 0.05, 40)
    best = least_squares(
        lambda p: np.append((decay(p[2:], *p[:2]) - y) / 0.05, (p[2:] - x) / 0.1), [9, 0.9, *x], **TIGHT
    )
    fitted = kernfit.fit("y ~ a*exp(-k*x)", {"x": x, "y": y}, sigma={"x": 0.1, "y": 0.05}, device=device)
    assert [*fitted.params.values(), fitted.cost] == pytest.approx([*best.x[:2], 2 * best.cost], rel=1e-7)
    assert fitted.covariance == pytest.approx(np.linalg.inv(best.jac.T @ best.jac)[:2, :2], rel=1e-5)


def test_a_covariance_matrix_matches_curve_fit(device):
    x = np.linspace(0, 5, 300)
    covariance = 0.01 * np.exp(-np.abs(x - x[:, None]) / 0.3) * np.outer(1 + x, 1 + x)
    y = np.random.default_rng(3).multivariate_normal(decay(x, 9, 0.9), covariance)
    values, errors = curve_fit(decay, x, y, [9, 0.9], covariance, True, **TIGHT)
    fitted = kernfit.fit("y ~ a*exp(-k*x)", {"x": x, "y": y}, sigma=covariance, device=device)
    assert (list(fitted.params.values()), fitted.covariance) == (pytest.approx(values), pytest.approx(errors, rel=1e-5))
    assert fitted.report["nll"] == pytest.approx(-stats.multivariate_normal.logpdf(y, decay(x, *values), covariance))
    with pytest.raises(kernfit.InputError, match="positive definite"):
        kernfit.fit("y ~ a*exp(-k*x)", {"x": x, "y": y}, sigma=np.ones((300, 300)))


def test_binomial_matches_logistic_regression(device):
    trials = np.random.default_rng(4).integers(1, 30, 40)
    won = np.random.default_rng(5).binomial(trials, expit(3 * X - 6))
    best = likeliest(lambda p: -stats.binom.logpmf(won, trials, expit(p[0] + p[1] * X)).sum(), [-6, 3])
    data = {"x": X, "won": won, "n": trials}
    fitted = kernfit.fit("won ~ 1/(1 + exp(-a - b*x))", data, loss="binomial", trials="n", device=device)
    assert [*fitted.params.values(), fitted.report["nll"]] == pytest.approx([*best.x, best.fun], rel=1e-6)
    chance, design = fitted.predict(data), np.stack([X**0, X])
    assert fitted.covariance == pytest.approx(np.linalg.inv(design * trials * chance * (1 - chance) @ design.T))
    low, high = fitted.interval({"x": [2], "n": [10]}, 0.9)
    assert (low[0], high[0]) == pytest.approx(
        np.array(stats.binom.interval(0.9, 10, fitted.predict({"x": [2]})[0])) / 10, abs=0.1
    )


def test_cauchy_matches_scipy(device):
    y = decay(X, 9, 0.9) + 0.1 * np.random.default_rng(6).standard_cauchy(40)
    best = least_squares(lambda p: (decay(X, *p) - y) / 0.1, [9, 0.9], loss="cauchy", **TIGHT)
    fitted = kernfit.fit("y ~ a*exp(-k*x)", {"x": X, "y": y}, loss="cauchy", sigma=0.1, device=device)
    assert [*fitted.params.values(), fitted.cost] == pytest.approx([*best.x, 2 * best.cost], rel=1e-6)
    assert fitted.report["nll"] == pytest.approx(-stats.cauchy.logpdf(y, decay(X, *best.x), 0.1).sum())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("precision", ["f64", "f32"])
@pytest.mark.parametrize("loss", ["absolute", "huber", "cauchy", "binomial"])
def test_many_curves_have_every_loss(loss, precision, device):
    random = np.random.default_rng(7)
    clean = decay(X, random.uniform(0.5, 0.95, (24, 1)), random.uniform(0.4, 1.5, (24, 1)))
    stack = random.binomial(50, clean) if loss == "binomial" else clean + 0.02 * random.standard_t(2, clean.shape)
    options = {"loss": loss} | ({"trials": 50} if loss == "binomial" else {"sigma": 0.03})
    maps = kernfit.fit_curves("y ~ a*exp(-k*x)", {"x": X}, stack, precision=precision, device=device, **options)
    singles = [kernfit.fit("y ~ a*exp(-k*x)", {"x": X, "y": y}, device="cpu", **options) for y in stack]
    errors = np.array([single.stderr["k"] for single in singles])
    assert not maps.status.any()
    assert maps.cost == pytest.approx([single.cost for single in singles], rel=1e-4 if precision == "f32" else 1e-6)
    assert maps.params["k"] / errors == pytest.approx([single.params["k"] for single in singles] / errors, abs=0.1)
    assert maps.stderr["k"] == pytest.approx(errors, rel=0.05)

    table = {"g": np.repeat(range(24), 40), "x": np.tile(X, 24), "y": stack.ravel()}
    indexed = kernfit.fit("y ~ a*exp(-k[g]*x)", table, **options)
    maps = kernfit.fit_curves(
        "y ~ a*exp(-k*x)", {"x": X}, stack.astype(precision.replace("f", "float")), share="a", device=device, **options
    )
    assert maps.shared["a"] == pytest.approx(indexed.params["a"], abs=0.2 * indexed.stderr["a"])
    assert maps.shared_stderr["a"] == pytest.approx(indexed.stderr["a"], rel=0.3)


@pytest.mark.parametrize("loss", ["poisson", "absolute"])
def test_intervals_hold_new_measurements_under_other_losses(loss):
    random = np.random.default_rng(8)
    x = np.linspace(0, 3, 4000)
    y, new = (
        random.poisson(decay(x, 300, 0.5), (2, 4000))
        if loss == "poisson"
        else decay(x, 9, 1) + random.standard_t(2, (2, 4000))
    )
    low, high = kernfit.fit("y ~ a*exp(-k*x)", {"x": x, "y": y}, loss=loss).interval({"x": x})
    assert np.mean((low <= new) & (new <= high)) == pytest.approx(0.95, abs=0.015)


def test_a_comparison_ranks_by_aicc_and_tests_a_pair():
    data = {"x": X, "y": decay(X, 9, 0.9) + 0.3 + np.random.default_rng(9).normal(0, 0.05, 40)}
    with pytest.warns(UserWarning, match='pattern along "x"'):
        small = kernfit.fit("y ~ a*exp(-k*x)", data)
    large = kernfit.fit("y ~ a*exp(-k*x) + c", {name: values[::-1] for name, values in data.items()})
    assert large.warnings == []
    base = 40 * np.log(large.cost / 40)
    assert (large.report["aicc"], large.report["bic"]) == pytest.approx((base + 6 + 24 / 36, base + 3 * np.log(40)))
    comparison = kernfit.compare({"small": small, "large": large})
    assert [fit["name"] for fit in comparison.fits] == ["large", "small"]
    assert comparison.fits[1]["delta_aicc"] == pytest.approx(small.report["aicc"] - large.report["aicc"])
    f = (small.cost / large.cost - 1) * 37
    assert comparison.report["f_test"] == pytest.approx(
        {"f": f, "extra_parameters": 1, "degrees_of_freedom": 37, "p": stats.f.sf(f, 1, 37)}, rel=1e-9, abs=0
    )
    with pytest.raises(kernfit.InputError, match="different data"):
        kernfit.compare(large, kernfit.fit("2*y ~ a*exp(-k*x) + c", data))
    scaled = kernfit.fit("y ~ a*exp(-k*x) + c", data, {"s": None}, sigma="s*model")
    with pytest.warns(UserWarning, match="whole likelihood"):
        assert kernfit.compare(scaled, large).fits[1]["delta_aicc"] == pytest.approx(
            2 * (scaled.report["nll"] - large.report["nll"])
        )


def test_a_fit_that_the_first_release_saved_has_a_covariance():
    curve = pickle.loads(pickle.dumps(kernfit.load(Path(__file__).parents[1] / "fixtures" / "line-v1.json")))
    assert np.sqrt(np.diag(curve.covariance)) == pytest.approx(list(curve.stderr.values()))
    with pytest.raises(kernfit.InputError, match="Fit it again"):
        curve.interval({"x": [1]})


def test_errors_in_x_are_sigmas_that_a_comparison_tells_apart():
    data = {"x": X, "y": 1 + 2 * X + np.random.default_rng(0).normal(0, 0.1, 40)}
    with pytest.warns(match="overstate the scatter"):
        loose = kernfit.fit("y ~ a + b*x", data, sigma={"x": 5, "y": 0.1})
    exact = kernfit.fit("y ~ a + b*x", data, sigma=0.1)
    assert kernfit.compare({"loose": loose, "exact": exact}).fits[0]["name"] == "exact"


def test_errors_in_x_do_not_send_a_frequency_off_to_infinity():
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0.5, 9, 60))
    data = {"x": x + random.normal(0, 0.03, 60), "y": 2 * np.sin(2 * x) + random.normal(0, 0.05, 60)}
    fitted = kernfit.fit("y ~ a*sin(w*x)", data, sigma={"x": 0.03, "y": 0.05})
    assert fitted.params == pytest.approx({"a": 2, "w": 2}, rel=0.02)


def test_values_given_as_sigma_leave_a_parameter_of_that_name_alone():
    data = {"x": X, "y": 3 * np.exp(-X / 2) + np.random.default_rng(0).normal(0, 0.1, 40)}
    by_values, by_number = (kernfit.fit("y ~ a*exp(-x/sigma)", data, sigma=own) for own in (np.full(40, 0.1), 0.1))
    assert by_values.params == pytest.approx(by_number.params)
    assert set(by_values.params) == {"a", "sigma"}


@pytest.mark.parametrize("start", [None, {"a": 0.1, "b": 0.1}])
@pytest.mark.parametrize("loss", ["binomial", "poisson"])
def test_counts_are_fitted_along_the_edge_of_what_they_allow(loss, start, device):
    """The best line is a chance of 1 at the last x, or a mean of 0 at the first, so it has one free number left."""
    x = np.arange(1.0, 9)
    is_binomial = loss == "binomial"
    y = np.array([3, 4, 9, 13, 18, 20, 20, 20] if is_binomial else [0, 0, 0, 2, 5, 9, 14, 22])
    options = {"loss": loss, "trials": 20 if is_binomial else None, "start": start, "device": device}

    def line_of(slope):
        return 1 + slope * (x - 8) if is_binomial else slope * (x - 1)

    def nll(slope):
        return -np.sum(
            stats.binom.logpmf(y, 20, line_of(slope)) if is_binomial else stats.poisson.logpmf(y, line_of(slope))
        )

    slope = likeliest(nll, [0.1]).x[0]
    with pytest.warns() as told:
        fitted = kernfit.fit("y ~ a + b*x", {"x": x, "y": y}, **options)
    assert "can go no further" in str(told[0].message)
    assert fitted.predict({"x": x}) == pytest.approx(line_of(slope), abs=1e-5)
    inner = slice(0, -1) if is_binomial else slice(1, None)
    mean = line_of(slope)[inner]
    design = np.vander(x[inner], 2, True)
    information = design.T / (mean * (1 - mean) / 20 if is_binomial else mean) @ design
    errors = np.sqrt(np.diag(np.linalg.inv(information)))
    assert [fitted.stderr[name] for name in "ab"] == pytest.approx(errors, rel=1e-4)
    maps = kernfit.fit_curves("y ~ a + b*x", {"x": x}, y[None], precision="f64", **options)
    assert maps.params["b"][0] == pytest.approx(slope, rel=1e-3)
    assert [maps.stderr[name][0] for name in "ab"] == pytest.approx(errors, rel=1e-2)
    assert maps.STATUSES[maps.status[0]] == "at_bound"


def decay_with_a_stray_count(time):
    t = np.r_[np.linspace(0.1, 4, 14), time]
    return t, np.round(2000 * np.exp(-2 * t)) + (t == time)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("time", [20, 200])
@pytest.mark.parametrize("model", ["y ~ a*exp(-k*t)", "dN/dt = -k*N; N(0) = a; y ~ N"])
def test_a_stray_count_holds_a_curve_of_a_stack_as_it_does_a_single_fit(model, time, dtype, device):
    t, y = decay_with_a_stray_count(time)
    k = np.linspace(1.5, 2.2, 70001)
    best = k[(k * (y @ t) + y.sum() * np.log(np.exp(-np.outer(k, t)).sum(axis=1))).argmin()]
    stack = np.stack([y, y]).astype(dtype)
    maps = kernfit.fit_curves(model, {"t": t}, stack, loss="poisson", device=device)
    assert maps.status.tolist() == [0, 0]
    assert maps.params["k"] == pytest.approx([best, best], abs=1e-3)
    shared = kernfit.fit_curves(model, {"t": t}, stack, loss="poisson", share=["k"], device=device)
    assert shared.shared["k"] == pytest.approx(best, abs=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("model", "log_chances", "far"),
    [
        ("1/(1 + exp(-a - b*x))", lambda u: -np.logaddexp(0, [-u, u]), 40),
        ("exp(a + b*x)/(1 + exp(a + b*x))", lambda u: -np.logaddexp(0, [-u, u]), 17),
        ("(1 + tanh((a + b*x)/2))/2", lambda u: -np.logaddexp(0, [-u, u]), -40),
        ("0.5*(1 + erf((a + b*x)/sqrt(2)))", lambda u: stats.norm.logcdf([u, -u]), 8),
        ("0.5*(1 + erf((a + b*x)/sqrt(2)))", lambda u: stats.norm.logcdf([u, -u]), -4),
        ("1 - exp(-exp(a + b*x))", lambda u: [np.log(-np.expm1(-np.exp(u))), -np.exp(u)], 2.5),
    ],
)
def test_a_stray_trial_counts_where_the_chance_rounds_to_0_or_1(model, log_chances, far):
    x = np.r_[np.linspace(-2, 2, 21), far]
    won = np.round(2000 * np.exp(log_chances(0.3 + 2 * x)[0])) - (x == far) * np.sign(far)
    best = minimize(
        lambda p: -np.sum(np.multiply([won, 2000 - won], log_chances(p[0] + p[1] * x))),
        [0.3, 1.9],
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-9},
    )
    result = kernfit.fit("y ~ " + model, {"x": x, "y": won}, loss="binomial", trials=2000)
    assert list(result.params.values()) == pytest.approx(best.x, abs=1e-5)
    assert result.status == "converged"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_start_whose_slopes_overflow_leaves_a_steep_hill_curve_its_fit():
    data = {
        "x": [44.0, 45.0, 46.0, 47.0, 48.0, 49.0, 50.0, 51.0, 52.0, 53.0, 54.0, 55.0, 56.0, 5.0],
        "y": [1484, 2172, 3183, 4471, 6081, 8013, 10121, 11941, 13736, 15257, 16438, 17367, 18098, 1],
    }
    found, expected = (
        kernfit.fit(model, data, loss="binomial", trials=20000)
        for model in ("y ~ x^s/(m^s + x^s)", "y ~ 1/(1 + (m/x)^s)")
    )
    assert found.params == pytest.approx(expected.params, rel=1e-6)
    assert found.params == pytest.approx({"m": 50, "s": 20}, rel=0.01)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("share", [[], ["k"]])
def test_a_count_where_states_cancel_makes_its_curve_uncertain(share, device):
    t, y = decay_with_a_stray_count(20)
    stack = np.stack([y, y - (t == 20)])
    model = "dB/dt = k*(2000 - B); y ~ 2000 - B"
    maps = kernfit.fit_curves(model, {"t": t}, stack, loss="poisson", share=share, device=device)
    assert maps.status.tolist() == [11, 0]
    assert any("pass them over" in note for note in maps.notes) == bool(share)


def test_a_count_beyond_the_reach_of_a_double_makes_its_curve_uncertain(device):
    t, y = decay_with_a_stray_count(500)
    maps = kernfit.fit_curves("y ~ a*exp(-k*t)", {"t": t}, np.stack([y, y - (t == 500)]), loss="poisson", device=device)
    assert maps.status.tolist() == [11, 0]
