"""A single fit's posterior, against closed forms and quadrature."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LEVELS = np.array([0.05, 0.5, 0.95])
X = np.linspace(0, 5, 12)
NOISE = np.random.default_rng(0).normal(size=200)


def sample(formula, data, params=None, **options):
    return kernfit.fit(formula, data, params, posterior=True, **options)


def assert_agrees(result, name, expected, tolerance=0.03):
    """In parts of the width from 5% to 95%."""
    found = [result.posterior[name][key] for key in ("q05", "q50", "q95")]
    assert_allclose(found, expected, atol=tolerance * (expected[2] - expected[0]), rtol=0, err_msg=name)


def by_quadrature(log_density, *axes):
    """Each axis's quantiles."""
    logs = log_density(*(grid[..., None] for grid in np.meshgrid(*axes, indexing="ij", sparse=True)))
    density = np.exp(logs - np.nanmax(logs))
    found = []
    for place, axis in enumerate(axes):
        marginal = np.nansum(density, axis=tuple(other for other in range(len(axes)) if other != place))
        found.append(np.interp(LEVELS, (marginal.cumsum() - marginal / 2) / marginal.sum(), axis))
    return found


def cells(low, high, count=300):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def least_squares(design, y):
    """The values, their covariance for a sigma of 1, and the sum of squares."""
    values, squares, *_ = np.linalg.lstsq(design, y)
    return values, np.linalg.inv(design.T @ design), squares[0]


def test_a_line_has_students_posterior_and_bands(device):
    x, y = X + 1000, 2 + 3 * X + NOISE[:12]
    result = sample("rise = 10*b; y ~ a + b*x", {"x": x, "y": y}, device=device)
    values, covariance, squares = least_squares(np.column_stack([np.ones(12), x]), y)
    for name, value, variance in zip("ab", values, np.diag(covariance), strict=True):
        assert_agrees(result, name, stats.t.ppf(LEVELS, 10, value, np.sqrt(variance * squares / 10)))
    assert_agrees(result, "sigma", np.sqrt(squares / stats.chi2.isf(LEVELS, 10)))
    assert_allclose(result.draws["rise"], 10 * result.draws["b"])
    assert result.posterior["b"]["mean"] == pytest.approx(result.draws["b"].mean())
    assert result.posterior["b"]["sd"] == pytest.approx(result.draws["b"].std(ddof=1))

    plain, new = kernfit.fit("y ~ a + b*x", {"x": x, "y": y}), {"x": [1002, 1020]}
    for method in ("band", "interval"):
        expected = np.array(getattr(plain, method)(new, 0.9))
        found = getattr(pickle.loads(pickle.dumps(result)), method)(new, 0.9)
        assert np.abs((found - expected) / (expected[1] - expected[0])).max() < 0.04


def test_bands_follow_the_prior_and_keep_within_the_range():
    data = {"x": X, "y": 0.02 * X + NOISE[:12]}
    result = sample("y ~ a*x", data, sigma=1, prior="a ~ exponential(20)")
    assert_allclose(
        np.ravel(result.band({"x": [10]}, 0.9)), 10 * np.quantile(result.draws["a"], [0.05, 0.95]), rtol=0.2
    )
    assert result.predict({"x": [10]}) == pytest.approx(10 * result.posterior["a"]["q50"], rel=0.1)


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("normal(1, 0.5)", stats.norm(1, 0.5)),
        ("lognormal(log(10), 1)", stats.lognorm(1, scale=10)),
        ("cauchy(-3, 2)", stats.cauchy(-3, 2)),
        ("student_t(4, 1, 1/30)", stats.t(4, 1, 1 / 30)),
        ("exponential(1e6)", stats.expon(scale=1e-6)),
        ("gamma(0.5, 2)", stats.gamma(0.5, scale=0.5)),
        ("beta(2, 0.7)", stats.beta(2, 0.7)),
    ],
)
def test_a_parameter_that_the_data_cannot_see_keeps_its_prior(text, prior):
    result = sample("y ~ b + a*x", {"x": 0 * X, "y": NOISE[:12]}, prior={"a": text}, ess=20000)
    assert_agrees(result, "a", prior.ppf(LEVELS), 0.04)


def test_a_logarithmic_range_is_flat_in_the_logarithm():
    result = sample("y ~ b + a*x", {"x": 0 * X, "y": NOISE[:12]}, {"a": (-100, -0.01, "log")})
    assert stats.kstest(np.log10(-result.draws["a"]).ravel(), stats.uniform(-2, 4).cdf).statistic < 0.02


def test_counts_and_successes_have_their_conjugate_posteriors(device):
    counts = sample(
        "y ~ rate*x", {"x": [1, 2, 3], "y": [0, 0, 0]}, {"rate": (0, np.inf)}, loss="poisson", device=device
    )
    assert_agrees(counts, "rate", stats.gamma.ppf(LEVELS, 1, scale=1 / 6))
    data = {"y": [3, 5, 9], "n": [4, 5, 10]}
    successes = sample("y ~ p", data, loss="binomial", trials="n", prior="p ~ beta(2, 3)", device=device)
    assert_agrees(successes, "p", stats.beta.ppf(LEVELS, 19, 5))


@pytest.mark.parametrize(("loss", "noise"), [("absolute", stats.laplace), ("cauchy", stats.cauchy)])
def test_a_robust_loss_is_a_density_of_unknown_scale(loss, noise, device):
    y = 2 * X + NOISE[:12] + 9 * (np.arange(12) == 3)
    result = sample("y ~ a*x", {"x": X, "y": y}, loss=loss, device=device)
    slope, log_sigma = by_quadrature(lambda a, s: noise.logpdf(y, a * X, np.exp(s)).sum(-1), cells(0, 4), cells(-4, 3))
    assert_agrees(result, "a", slope)
    assert_agrees(result, "sigma", np.exp(log_sigma))


@pytest.mark.parametrize("model", ["y ~ a*exp(-k*x)", "du/dx = -k*u; u(0) = a; y ~ u"])
def test_a_curved_posterior_with_a_plateau(model, device):
    y = 2 * np.exp(-1.5 * X) + 0.4 * NOISE[:12]
    result = sample(model, {"x": X, "y": y}, {"a": (0, 5), "k": (0, 30)}, sigma=0.4, device=device)
    a, k = by_quadrature(
        lambda a, k: stats.norm.logpdf(y, a * np.exp(-k * X), 0.4).sum(-1), cells(0, 5), cells(0, 30, 3000)
    )
    assert_agrees(result, "a", a)
    assert_agrees(result, "k", k, 0.04)


def test_a_sigma_may_depend_on_the_model_and_need_no_sign(device):
    x = np.linspace(1, 5, 20)
    y = 3 * x * (1 + 0.2 * NOISE[:20])
    result = sample("y ~ a*x", {"x": x, "y": y}, {"s": None}, sigma="s*model", device=device)
    a, s = by_quadrature(lambda a, s: stats.norm.logpdf(y, a * x, s * a * x).sum(-1), cells(2, 4), cells(0, 0.6))
    assert_agrees(result, "a", a)
    assert_agrees(result, "s", s)


def test_each_response_has_its_own_sigma(device):
    u, v = 1e6 * (X + NOISE[:12]), 1e-3 * (2 * X + NOISE[12:24])
    result = sample("u ~ a*x; v ~ b*x", {"x": X, "u": u, "v": v}, device=device)
    for name, response, y in (("a", "u", u), ("b", "v", v)):
        values, covariance, squares = least_squares(X[:, None], y)
        assert_agrees(result, name, stats.t.ppf(LEVELS, 11, values[0], np.sqrt(covariance[0, 0] * squares / 11)))
        assert_agrees(result, f"sigma_{response}", np.sqrt(squares / stats.chi2.isf(LEVELS, 11)))


def test_correlated_errors_and_errors_in_x():
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(12), np.arange(12)))
    data = {"x": X, "y": 2 * X + np.linalg.cholesky(covariance) @ NOISE[:12]}
    plain = kernfit.fit("y ~ a*x", data, sigma=covariance, relative_sigma=True)
    result = sample("y ~ a*x", data, sigma=covariance, relative_sigma=True)
    assert_agrees(result, "a", stats.t.ppf(LEVELS, 11, plain.params["a"], plain.stderr["a"]))

    result = sample("y ~ a*x", data, sigma={"y": 0.5, "x": 1})
    (a,) = by_quadrature(lambda a: stats.norm.logpdf(data["y"], a * X, np.hypot(0.5, a)).sum(-1), cells(0, 8))
    assert_agrees(result, "a", a)


@pytest.mark.parametrize("groups", [3, 40])
def test_indexed_parameters_beside_a_shared_one(groups, device):
    run, x = np.repeat(np.arange(groups), 4), np.tile([1.0, 2, 3, 4], groups)
    y = run + 2 * x + NOISE[: 4 * groups]
    data = {"run": run, "x": x, "y": y}
    plain, result = kernfit.fit("y ~ a[run] + b*x", data), sample("y ~ a[run] + b*x", data, device=device)
    for name in ("b", "a[0]", "a[2]"):
        assert_agrees(result, name, stats.t.ppf(LEVELS, 3 * groups - 1, plain.params[name], plain.stderr[name]), 0.05)
    # The draws are joint ones.
    correlation = np.corrcoef(result.draws["b"].ravel(), result.draws["a[1]"].ravel())[0, 1]
    assert correlation == pytest.approx(plain.report["correlations"]["b"]["a[1]"], abs=0.06)


def test_separate_modes_get_their_weights(device):
    x = np.sort(np.random.default_rng(4).uniform(0, 10, 7))
    y = np.sin(2 * x) + 0.6 * NOISE[:7]
    result = sample("y ~ a*sin(w*x)", {"x": x, "y": y}, {"w": (0.1, 12), "a": (0, 3)}, sigma=0.6, device=device)
    w = cells(0.1, 12, 6000)
    density = np.exp(stats.norm.logpdf(y, cells(0, 3, 60)[:, None, None] * np.sin(w[:, None] * x), 0.6).sum(-1)).sum(0)
    assert density[np.abs(w - 2) > 0.5].sum() > 0.2 * density.sum()
    assert (
        stats.kstest(result.draws["w"].ravel(), lambda at: np.interp(at, w, density.cumsum() / density.sum())).statistic
        < 0.025
    )


def test_a_prior_gives_the_two_signs_of_a_square_their_own_weights():
    data = {"x": X, "y": 4 * X + 0.01 * NOISE[:12]}
    assert sample("y ~ a^2*x", data).draws["a"].min() > 0
    result = sample("y ~ a^2*x", data, prior="a ~ normal(-0.25, 1)")
    assert (result.draws["a"] < 0).mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)


@pytest.mark.parametrize("highest", [4, 9])
def test_exchangeable_terms_keep_their_order(highest, device):
    y = np.exp(-0.7 * X) + np.exp(-1.2 * X) + 0.1 * NOISE[:12]
    ranges = {"k1": (0, 4), "k2": (0, highest)}
    result = sample("y ~ exp(-k1*x) + exp(-k2*x)", {"x": X, "y": y}, ranges, sigma=0.1, device=device)
    assert (result.draws["k1"] <= result.draws["k2"]).all()

    def folded(k1, k2):
        weight = np.where(k1 <= k2, 1.0 + (k2 < 4), 1e-300)[..., 0]
        return stats.norm.logpdf(y, np.exp(-k1 * X) + np.exp(-k2 * X), 0.1).sum(-1) + np.log(weight)

    for name, expected in zip(ranges, by_quadrature(folded, cells(0, 4, 800), cells(0, highest, 801)), strict=True):
        assert_agrees(result, name, expected)


def test_a_phase_at_the_end_of_its_turn_stays_in_one_piece():
    x = np.linspace(-3, 3, 100)
    data = {"x": x, "y": 2 * np.cos(3 * x + np.pi) + 0.3 * NOISE[:100]}
    result = sample("y ~ a*cos(w*x + p)", data)
    for name in "awp":
        assert_agrees(result, name, stats.t.ppf(LEVELS, 97, result.params[name], result.stderr[name]))


def test_a_change_point_has_no_slope_and_yet_a_posterior():
    x = np.linspace(0, 10, 40)
    y = 1.5 * (x > 4) + 0.6 * NOISE[:40]
    result = sample("y ~ h*(x > t)", {"x": x, "y": y}, {"t": (0, 10), "h": (0, 5)}, sigma=0.6)
    t, _ = by_quadrature(
        lambda t, h: stats.norm.logpdf(y, h * (x > t), 0.6).sum(-1), cells(0, 10, 2000), cells(0, 5, 100)
    )
    assert_agrees(result, "t", t, 0.05)


@pytest.mark.parametrize(
    ("model", "params", "names"),
    [
        ("y ~ a*exp(-k*x)", {"a": (0, 5), "k": (0, np.inf)}, "k"),
        ("y ~ a*exp(-k*x)", {"a": (0, 5)}, "k"),
        ("y ~ a*b*x + c", {}, "ab"),
        ("y ~ a*b*x + c", {"a": (-np.inf, 0), "b": (0, np.inf)}, "ab"),
        ("y ~ a + b + c*x", {}, "ab"),
        ("y ~ a*x + c + d*(x > 9)", {}, "d"),
    ],
)
def test_an_improper_posterior_is_named_and_has_no_summary(model, params, names):
    result = sample(model, {"x": X, "y": 2 * np.exp(-1.5 * X) + 0.4 * NOISE[:12]}, params, sigma=0.4)
    assert result.report["sampling"]["status"] == "improper"
    assert any(f"improper: {name} has no bound" in text for text in result.warnings for name in names)
    assert all(
        np.isnan(entry[key]) for entry in result.posterior.values() for key in ("mean", "sd", "q05", "q50", "q95")
    )


def test_a_rate_that_the_data_holds_needs_no_bound():
    result = sample("y ~ a*exp(-k*x)", {"x": X, "y": 2 * np.exp(-X) + 0.02 * NOISE[:12]})
    assert_agrees(result, "k", stats.t.ppf(LEVELS, 10, result.params["k"], result.stderr["k"]), 0.05)


def test_a_tail_as_long_as_cauchys_is_proper():
    result = sample("y ~ m", {"y": [-0.5, 0.7]})
    assert_agrees(result, "m", stats.cauchy.ppf(LEVELS, 0.1, 0.6), 0.1)


def test_a_prior_far_from_the_data_has_a_mode_of_its_own(device):
    y = 10 + 2 * NOISE[:5]
    result = sample("y ~ m", {"y": y}, prior={"m": "student_t(5, 30000, 1)"}, device=device)
    m = np.r_[cells(-100, 100, 4000), cells(29900, 30100, 4000)]
    density = stats.t.pdf(m, 5, 30000) * ((m[:, None] - y) ** 2).sum(axis=1) ** -2.5
    assert result.report["sampling"]["status"] == "converged"
    assert (result.draws["m"] > 1000).mean() == pytest.approx(np.average(m > 1000, weights=density), abs=0.02)


def test_counts_that_are_all_zero_hold_a_rate_without_bounds(device):
    result = sample("y ~ r", {"y": np.zeros(5)}, loss="poisson", device=device)
    assert_agrees(result, "r", stats.expon.ppf(LEVELS, scale=1 / 5))
    result = sample("y ~ r + b*x", {"x": np.linspace(-1, 1, 5), "y": np.zeros(5)}, loss="poisson", device=device)
    assert_agrees(result, "r", stats.gamma.ppf(LEVELS, 2, scale=1 / 5))


@pytest.mark.parametrize(
    ("model", "x", "y", "options"),
    [
        ("1/(1 + exp(-a - b*x))", [0, 1], [12, 12], {"loss": "binomial", "trials": 50}),
        ("a*exp(b*x)", [-2, -1, 0, 1, 2], [20, 24, 23, 24, 20], {"sigma": 2}),
        ("a*exp(-(x - b)^2)", [-2, -1, 0, 1, 2], [1, 9, 23, 9, 1], {"sigma": 2}),
        ("a + x*exp(b*(x > 9))", [0, 1, 2], [0, 1, 2], {"sigma": 1, "params": {"b": (-1, 1)}}),
    ],
)
def test_a_value_of_zero_is_no_free_sign(model, x, y, options):
    result = sample("y ~ " + model, {"x": x, "y": y}, **options)
    assert (result.draws["b"] < 0).mean() == pytest.approx(0.5, abs=0.03)


def test_a_curve_on_its_plateau_has_no_free_signs():
    x, prior = np.array([-2, -1, 0.0]), dict.fromkeys("ab", "normal(0, 2.5)")
    result = sample("y ~ 1/(1 + exp(-a - b*x))", {"x": x, "y": [10] * 3}, loss="binomial", trials=10, prior=prior)
    _, b = by_quadrature(
        lambda a, b: (-10 * np.logaddexp(0, -a - b * x) - (a**2 + b**2) / 37.5).sum(-1), cells(-15, 15), cells(-15, 15)
    )
    assert_agrees(result, "b", b)


@pytest.mark.parametrize(("height", "rates"), [(20, (0, 3)), (50000, (3.6, 4.2))])
def test_a_stray_count_holds_a_state_that_has_fallen_by_decades(height, rates, device):
    t = np.arange(30.0)
    y = np.round(height * np.exp(-3.9 * t)) + (t == 29)
    result = sample("dN/dt = -k*N; N(0) = a; y ~ N", {"t": t, "y": y}, loss="poisson", device=device)
    [k] = by_quadrature(lambda k: (-y * k * t).sum(-1) - (y.sum() + 1) * np.log(np.exp(-k * t).sum(-1)), cells(*rates))
    assert_agrees(result, "k", k)


def test_a_count_where_a_simulation_underflows_leaves_no_summary(device):
    t = np.arange(30.0)
    decay = np.round(50000 * np.exp(-3.9 * t))
    stack = np.stack([decay, decay + (t == 29)])
    columns = {"t": t, "irf": 1.0 * (t == 0)}
    options = {"loss": "poisson", "posterior": True, "device": device}
    with pytest.warns(UserWarning, match="1 curve has no summary, as a count lies where the model is too near 0"):
        in_f32 = kernfit.fit_curves("y ~ conv(a*exp(-k*t), irf)", columns, stack, precision="f32", **options)
    assert in_f32.posterior["k"]["mean"] == pytest.approx([3.902, np.nan], abs=0.006, nan_ok=True)
    in_f64 = kernfit.fit_curves("y ~ conv(a*exp(-k*t), irf)", columns, stack, precision="f64", **options)
    assert in_f64.posterior["k"]["mean"] == pytest.approx([3.902, 3.876], abs=0.006)


def test_a_count_where_a_difference_of_states_has_no_digits_leaves_no_summary():
    t = np.r_[np.linspace(0.1, 4, 14), 20]
    y = np.round(2000 * np.exp(-2 * t)) + (t == 20)
    result = sample("dB/dt = k*(2000 - B); y ~ 2000 - B", {"t": t, "y": y}, {"k": (0.01, 6)}, loss="poisson")
    assert result.report["sampling"]["status"] == "not_mixed"
    assert any("too near 0" in warning for warning in result.warnings)


def test_the_diagnostics_are_arvizs():
    arviz = pytest.importorskip("arviz")
    result = sample("y ~ a*exp(-k*x)", {"x": X, "y": 2 * np.exp(-1.5 * X) + 0.4 * NOISE[:12]}, {"k": (0, 30)}, ess=100)
    for name, draws in result.draws.items():
        assert result.posterior[name]["ess"] == pytest.approx(arviz.ess(draws), rel=1e-6)
        assert result.posterior[name]["rhat"] == pytest.approx(arviz.rhat(draws), rel=1e-8)


def test_a_seed_gives_the_same_draws_on_any_number_of_threads():
    data = {"x": X, "y": 2 * np.exp(-X) + 0.05 * NOISE[:12]}
    one, two, other = (
        sample("y ~ a*exp(-k*x)", data, threads=threads, seed=seed) for threads, seed in ((1, 5), (2, 5), (2, 6))
    )
    assert_array_equal(one.draws["k"], two.draws["k"])
    assert not np.array_equal(one.draws["k"], other.draws["k"])


def test_more_effective_draws_come_when_asked_for():
    result = sample("y ~ a*x", {"x": X, "y": X + NOISE[:12]}, ess=50000)
    assert all(entry["ess"] >= 50000 and entry["rhat"] < 1.01 for entry in result.posterior.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "b ~ normal(0, 1)"}, "which is not sampled"),
        ({"prior": "a ~ normal(0)"}, r"normal\(mean, sd\)"),
        ({"prior": "a ~ normal(0, -1)"}, "sd of normal.* above 0"),
        ({"prior": "a ~ norml(0, 1)"}, 'Did you mean "normal"'),
        ({"prior": "a ~ normal(x, 1)"}, "no name"),
        ({"prior": ["a ~ normal(0, 1)", "a ~ cauchy(0, 1)"]}, "twice"),
        ({"prior": "a ~ beta(1, 1)", "params": {"a": (2, 3)}}, "0 all over its range"),
        ({"loss": "huber"}, "needs a likelihood"),
        ({"ess": 0}, "from 1 to"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, message):
    with pytest.raises(kernfit.OptionError, match=message):
        sample("y ~ a*x", {"x": X, "y": X + NOISE[:12]}, **options)


def test_a_count_is_as_unlikely_as_poisson_says_however_small_its_mean(device):
    x, y = np.arange(6.0), np.array([5.0, 1, 0, 0, 0, 0])
    result = sample("y ~ a*exp(-k*x)", {"x": x, "y": y}, {"a": (0, 100), "k": (0, 1e9)}, loss="poisson", device=device)
    [k] = by_quadrature(lambda k: -k[..., 0] - 7 * np.log(np.exp(-k * x).sum(-1)), cells(0, 40, 4000))
    assert_agrees(result, "k", k)

    # The last count's mean is below a double's range.
    x = np.arange(120.0)
    y = np.round(3000 * np.exp(-((x - 6) ** 2) / 8)) + (x == 119)
    result = sample("y ~ a*exp(-(x - 6)^2/(2*s^2))", {"x": x, "y": y}, loss="poisson", device=device)

    def log_density(s):
        logs = -((x - 6) ** 2) / (2 * s**2)
        return (y * logs).sum(-1) - (y.sum() + 1) * np.log(np.exp(logs).sum(-1))

    assert_agrees(result, "s", by_quadrature(log_density, cells(2, 3, 2000))[0])


def test_a_few_failures_hold_a_steep_logistic(device):
    x, y = np.array([-0.86, -0.3, -0.05, 0.73]), np.array([0.0, 1, 3, 5])
    result = sample("y ~ 1/(1 + exp(-a - b*x))", {"x": x, "y": y}, loss="binomial", trials=5, device=device)
    _, b = by_quadrature(
        lambda a, b: (y * (a + b * x) - 5 * np.logaddexp(0, a + b * x)).sum(-1), cells(-10, 25), cells(-5, 80)
    )
    assert_agrees(result, "b", b)


def test_a_sign_that_only_a_shared_parameter_could_make_up_for_is_no_tie():
    random = np.random.default_rng(1)
    y = random.normal(size=(50, 1)) + random.normal(size=(50, 4))
    data = {"run": np.repeat(np.arange(50), 4), "y": y.ravel()}
    prior = {"z": "normal(0, 1)", "mu": "normal(0, 5)"}
    result = sample("y ~ mu + tau*z[run]", data, {"tau": (0, np.inf)}, sigma=1, prior={**prior, "tau": "normal(0, 5)"})

    def log_density(mu, tau):
        return stats.norm.logpdf(y.mean(1), mu, np.sqrt(tau**2 + 0.25)).sum(-1) - (mu**2 + tau**2)[..., 0] / 50

    mu, tau = by_quadrature(log_density, cells(-1, 1), cells(0, 2))
    assert_agrees(result, "mu", mu, 0.06)
    assert_agrees(result, "tau", tau, 0.06)
