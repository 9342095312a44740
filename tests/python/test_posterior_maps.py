"""The posteriors of many curves, by closed forms and by simulation-based calibration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS = ("q05", "q50", "q95")
LEVELS = np.array([0.05, 0.5, 0.95])
B = np.array([0, 10, 20, 30, 50, 80, 100, 150, 200, 400, 600, 800.0])
IVIM = "y ~ s*(f*exp(-x*dp) + (1 - f)*exp(-x*d))"
RANGES = {"s": (0.5, 1.5), "f": (0, 1), "d": (0, 0.005), "dp": (0.005, 0.2)}


def statuses_of(maps):
    return np.array(maps.STATUSES)[np.asarray(maps.status)]


def quantiles_of(maps, name):
    return np.column_stack([maps.posterior[name][key] for key in KEYS])


def assert_calibrated(maps, truths):
    """A truth that was drawn from the prior lies below each quantile as often as its level says."""
    for name, truth in truths.items():
        quantiles = quantiles_of(maps, name)
        has_summary = np.isfinite(quantiles[:, 0])
        assert has_summary.mean() > 0.98
        ranks = (quantiles < truth).sum(axis=1)[has_summary]
        expected = np.diff([0, *LEVELS, 1]) * len(ranks)
        assert stats.chisquare(np.bincount(ranks, minlength=4), expected).pvalue > 1e-4, name


def draw_ivim(count):
    random = np.random.default_rng(0)
    truths = {name: random.uniform(*ends, (count, 1)) for name, ends in RANGES.items()}
    s, f, d, dp = truths.values()
    return s * (f * np.exp(-B * dp) + (1 - f) * np.exp(-B * d)) + 0.02 * random.normal(size=(count, 12)), truths


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_two_exponentials_are_calibrated(dtype, device):
    curves, truths = draw_ivim(1500)
    maps = kernfit.fit_curves(IVIM, {"x": B}, curves.astype(dtype), RANGES, sigma=0.02, posterior=True, device=device)
    assert_calibrated(maps, truths)
    for entry in maps.posterior.values():
        has_summary = np.isfinite(entry["mean"])
        assert (entry["rhat"][has_summary] < 1.01).all()
        assert (entry["ess"][has_summary] >= 200).all()


def test_rival_minima_and_an_unknown_sigma_are_calibrated(device):
    random = np.random.default_rng(1)
    x = np.linspace(350, 1700, 6)
    ranges = {"a": (800, 1200), "b": (1400, 2400), "T1": (300, 3000, "log")}
    truths = {name: random.uniform(*ranges[name], (1500, 1)) for name in "ab"}
    truths |= {"T1": 300 * 10 ** random.random((1500, 1)), "sigma": random.lognormal(4, 0.3, (1500, 1))}
    curves = np.abs(truths["a"] - truths["b"] * np.exp(-x / truths["T1"])) + truths["sigma"] * random.normal(
        size=(1500, 6)
    )
    options = {"posterior": True, "prior": "sigma ~ lognormal(4, 0.3)", "device": device}
    assert_calibrated(kernfit.fit_curves("y ~ abs(a - b*exp(-x/T1))", {"x": x}, curves, ranges, **options), truths)


def test_sparse_counts_of_an_ode_are_calibrated(device):
    random = np.random.default_rng(2)
    x = np.linspace(0, 4, 8)
    a, k = random.gamma(3, 2, (400, 1)), random.uniform(0, 2, (400, 1))
    counts = random.poisson(a * np.exp(-k * x) + 0.1)
    model = "life = 1/k; du/dx = -k*u; u(0) = a; y ~ u + 0.1"
    options = {"loss": "poisson", "posterior": True, "prior": "a ~ gamma(3, 0.5)", "device": device}
    assert_calibrated(
        kernfit.fit_curves(model, {"x": x}, counts, {"k": (0, 2)}, **options), {"a": a, "k": k, "life": 1 / k}
    )


@pytest.mark.parametrize("share", [(), "b"])
def test_groups_have_students_posterior(share, device):
    random = np.random.default_rng(3)
    run, x = np.repeat(np.arange(30), 9), np.tile(np.arange(9.0), 30)
    data = {"run": run, "x": x, "y": run + 2 * x + random.normal(size=270)}
    maps = kernfit.fit_curves("y ~ a + b*x", data, by="run", share=share, posterior=True, ess=2000, device=device)
    for name in "ab":
        expected = stats.t.ppf(LEVELS, 239 if share else 7, maps.params[name][:, None], maps.stderr[name][:, None])
        assert np.abs((quantiles_of(maps, name) - expected) / (expected[:, 2:] - expected[:, :1])).max() < 0.08
    assert list(maps.shared_posterior) == (["b", "sigma"] if share else [])


def test_a_shared_lifetime_allows_for_every_curves_amplitude(device):
    random = np.random.default_rng(4)
    x = np.linspace(0, 3, 6)
    curves = random.uniform(1, 3, (300, 1)) * np.exp(-x / 1.5) + 0.5 * random.normal(size=(300, 6))
    options = {"sigma": 0.5, "share": "tau", "posterior": True, "ess": 1000, "device": device}
    maps = kernfit.fit_curves("y ~ a*exp(-x/tau)", {"x": x}, curves.astype(np.float32), {"tau": (0.1, 9)}, **options)
    tau = np.linspace(1, 2, 2000)
    shapes = np.exp(-x[:, None] / tau)
    norms = (shapes**2).sum(0)
    logs = ((curves @ shapes) ** 2).sum(0) / norms / (2 * 0.25) - 150 * np.log(norms)
    masses = np.exp(logs - logs.max()).cumsum()
    expected = np.interp(LEVELS, masses / masses[-1], tau)
    assert_allclose([maps.shared_posterior["tau"][key] for key in KEYS], expected, atol=0.05 * np.ptp(expected))


def test_groups_with_fitted_sigmas_have_posteriors_too():
    x = np.tile(np.arange(1.0, 11), 2)
    data = {"run": np.repeat(["A", "B"], 10), "x": x, "y": x * (1 + 0.1 * np.random.default_rng(5).normal(size=20))}
    options = {"params": {"s": (0, 1)}, "sigma": "s*model", "posterior": True}
    maps = kernfit.fit_curves("y ~ a*x", data, by="run", **options)
    alone = kernfit.fit("y ~ a*x", data, where='run == "B"', ess=200, **options)
    assert {name: entry["q95"][1] for name, entry in maps.posterior.items()} == {
        name: entry["q95"] for name, entry in alone.posterior.items()
    }


def test_a_curve_without_a_posterior_says_why(device):
    x = np.linspace(0, 5, 12)
    curves = np.array([[2], [0], [2], [2]]) * np.exp(-x) + 0.02 * np.random.default_rng(6).normal(size=(4, 12))
    curves[2, 1:] = np.nan
    curves[0, 5] = np.nan
    options = {"sigma": 0.02, "mask": np.array([1, 1, 1, 0]), "posterior": True, "device": device}
    maps = kernfit.fit_curves("y ~ a*exp(-k*x)", {"x": x}, curves, {"k": (0, np.inf)}, **options)
    assert list(statuses_of(maps)) == ["converged", "improper", "too_few_samples", "masked"]
    assert list(np.isfinite(maps.posterior["a"]["q50"])) == [True, False, False, False]
    assert any("1 curve is improper" in note and "hold k" in note for note in maps.notes)


def test_maps_do_not_depend_on_the_threads_or_the_chunks(device, command):
    np.save("curves.npy", draw_ivim(70)[0].astype(np.float32))
    np.savetxt("b.csv", B, header="x", comments="")
    ranges = [f"--param={name}={low}:{high}" for name, (low, high) in RANGES.items()]
    words = ["fit", "b.csv", "--model", IVIM, *ranges, "--curves", "curves.npy", "--posterior", "--device", device]
    command(*words, "-o", "whole.npz")
    command(*words, "-o", "parts.npz", "--chunk", 9, "--threads", 1)
    with np.load("whole.npz") as whole, np.load("parts.npz") as parts:
        assert {"mean_f", "sd_f", "q05_f", "q50_f", "q95_f", "ess_f", "rhat_f", "q50_sigma"} <= set(whole)
        for name in whole:
            assert_array_equal(whole[name], parts[name], name)


def test_a_stack_on_a_cuda_device_keeps_its_maps_there(gpu):
    cupy = pytest.importorskip("cupy")
    curves = (1000 * draw_ivim(300)[0]).astype(np.int16)
    model, options = IVIM.replace("s*", "1000*s*"), {"sigma": 20, "posterior": True, "device": gpu}
    resident, copied = (
        kernfit.fit_curves(model, {"x": B}, stack, RANGES, **options) for stack in (cupy.asarray(curves), curves)
    )
    assert_array_equal(resident.posterior["f"]["q95"].get(), copied.posterior["f"]["q95"])


def test_a_weak_line_may_lie_wherever_the_noise_looks_like_it(device):
    random = np.random.default_rng(0)
    x, places = np.arange(60.0), np.linspace(3, 56, 2000)
    y = 4 * np.exp(-((x - random.uniform(3, 56, (60, 1))) ** 2) / 2) + random.normal(size=(60, 60))
    options = {"sigma": 1, "posterior": True, "prior": {"a": "normal(4, 1)"}, "device": device}
    maps = kernfit.fit_curves("y ~ a*exp(-(x - m)^2/2)", {"x": x}, y, {"m": (3, 56)}, **options)

    lines = np.exp(-((x - places[:, None]) ** 2) / 2)
    precision = (lines**2).sum(1, keepdims=True) + 1
    logs = (lines @ y.T + 4) ** 2 / (2 * precision) - np.log(precision) / 2
    below = np.exp(logs - logs.max(0)).cumsum(0)
    levels = np.array(
        [np.interp(row, places, own / own[-1]) for row, own in zip(quantiles_of(maps, "m"), below.T, strict=True)]
    )
    has_summary = np.isfinite(levels[:, 0])
    assert has_summary.mean() > 0.7
    assert np.abs(levels[has_summary] - LEVELS).max() < 0.12


@pytest.mark.parametrize(
    ("model", "log_chance"),
    [
        ("1/(1 + exp(-b*x))", lambda u: -np.logaddexp(0, -u)),
        ("0.5*(1 + erf(b*x/sqrt(2)))", stats.norm.logcdf),
    ],
)
def test_a_stray_trial_far_in_either_tail_counts_in_single_precision(model, log_chance, device):
    x = np.r_[-60, np.linspace(-2, 2, 9), 60]
    won = np.round(20000 * np.exp(log_chance(2 * x))) + np.r_[1, np.zeros(9), -1]
    curves = np.tile(won, (3, 1)).astype(np.float32)
    maps = kernfit.fit_curves(
        "y ~ " + model, {"x": x}, curves, {"b": (0, 5)}, loss="binomial", trials=20000, posterior=True, device=device
    )
    b = np.linspace(0.5, 2.5, 20000)[:, None]
    logs = (won * log_chance(b * x) + (20000 - won) * log_chance(-b * x)).sum(axis=1)
    mass = np.exp(logs - logs.max()).cumsum()
    expected = np.interp(LEVELS, mass / mass[-1], b[:, 0])
    assert_allclose(quantiles_of(maps, "b"), np.tile(expected, (3, 1)), atol=0.12 * (expected[2] - expected[0]), rtol=0)


def test_successes_in_groups_have_the_beta_posterior(device):
    data = {"y": [3, 5, 20, 18, 9, 12], "run": list("aabbcc")}
    options = {"loss": "binomial", "trials": 30, "posterior": True, "ess": 4000, "device": device}
    maps = kernfit.fit_curves("y ~ p", data, None, {"p": (0, 1)}, by="run", **options)
    won = np.array([[8], [38], [21]])
    assert_allclose(quantiles_of(maps, "p"), stats.beta.ppf(LEVELS, won + 1, 60 - won + 1), atol=0.012)


@pytest.mark.parametrize("loss", ["squares", "absolute", "cauchy", "poisson", "binomial"])
def test_an_index_groups_and_a_stack_have_one_posterior_under_each_loss(loss, device):
    t = np.linspace(0, 3, 14)
    stack = np.random.default_rng(1).binomial(200, np.outer([0.5, 0.7, 0.9], np.exp(-0.8 * t))).astype(float)
    frame = {"t": np.tile(t, 3), "y": stack.ravel(), "run": np.repeat(list("abc"), 14)}
    options = {"loss": loss, "posterior": True, "ess": 2000, "device": device}
    options |= {"trials": 200} if loss == "binomial" else {}
    ranges = {"a": (0, 1 if loss == "binomial" else 400), "k": (0, 5)}
    indexed = kernfit.fit("y ~ a[run]*exp(-k*t)", frame, ranges, **options).posterior["k"]
    expected = np.array([indexed[key] for key in KEYS])
    for data, curves, by in [(frame, None, "run"), ({"t": t}, stack, None)]:
        maps = kernfit.fit_curves("y ~ a*exp(-k*t)", data, curves, ranges, by=by, share="k", **options)
        assert_allclose(quantiles_of(maps, "k")[0], expected, atol=0.1 * (expected[2] - expected[0]), rtol=0)


@pytest.mark.parametrize("loss", ["absolute", "cauchy"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_robust_posterior_does_not_depend_on_the_unit(loss, unit, device):
    t = np.linspace(0, 5, 20)
    stack = np.exp(-0.8 * t) + np.random.default_rng(0).normal(0, 0.05, (3, 20))
    options = {"loss": loss, "share": "k", "posterior": True, "ess": 2000, "device": device}
    plain, scaled = (
        kernfit.fit_curves("y ~ a*exp(-k*t)", {"t": t}, size * stack, {"k": (0.1, 3)}, **options) for size in (1, unit)
    )
    assert_allclose(quantiles_of(scaled, "k"), quantiles_of(plain, "k"), rtol=0.02)
    assert_allclose(quantiles_of(scaled, "sigma"), unit * quantiles_of(plain, "sigma"), rtol=0.05)


def test_a_derived_value_beside_shared_parameters(device):
    t = np.linspace(0, 5, 20)
    stack = np.outer([2, 3, 4], np.exp(-0.7 * t)) + np.random.default_rng(0).normal(0, 0.1, (3, 20))
    model = "tau = 1/k; twice = 2*a; y ~ a*exp(-k*t)"
    maps = kernfit.fit_curves(model, {"t": t}, stack, share="k", posterior=True, ess=2000, device=device)
    assert_allclose(quantiles_of(maps, "tau"), 1 / quantiles_of(maps, "k")[:, ::-1], rtol=3e-3)
    assert_allclose(quantiles_of(maps, "twice"), 2 * quantiles_of(maps, "a"), rtol=1e-3)


@pytest.mark.parametrize("rates", [0.7, [0.5, 0.7, 0.9]])
def test_curves_have_one_sigma_though_what_they_share_is_held(rates, device):
    t = np.linspace(0, 5, 20)
    stack = 3 * np.exp(-0.7 * t) + np.random.default_rng(0).normal(0, [[0.05], [0.1], [0.2]], (3, 20))
    options = {"share": "k", "posterior": True, "ess": 2000, "device": device}
    maps = kernfit.fit_curves("y ~ a*exp(-k*t)", {"t": t}, stack, {"k": rates}, **options)
    expected = np.sqrt(maps.cost.sum() / stats.chi2.isf(LEVELS, 57))
    assert_allclose(quantiles_of(maps, "sigma"), np.tile(expected, (3, 1)), rtol=0.03)
