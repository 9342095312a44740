"""Separate modes of a parameter that curves share, against the closed form of their weights."""

import numpy as np
import pytest

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OPTIONS = {"sigma": 0.5, "prior": {"a": "normal(0, 1)", "b": "normal(0, 1)"}, "posterior": True}
RANGE = {"f": (0.05, 0.95)}


def near_alias(curves, seed=8, jitter=0.005):
    """The times are so nearly even that the frequencies 0.3 and 0.7 fit about as well."""
    random = np.random.default_rng(seed)
    t = np.arange(16) + jitter * random.normal(size=16)
    return t, np.sin(0.6 * np.pi * t + random.uniform(0, 6, (curves, 1))) + 0.5 * random.normal(size=(curves, 16))


def exact(t, y, lowest=0.05):
    """The weight of the upper mode, and each curve's mean of a."""
    f = np.linspace(lowest, 0.95, 10000)
    waves = 2 * np.stack([np.sin(2 * np.pi * np.outer(f, t)), np.cos(2 * np.pi * np.outer(f, t))], axis=1)
    precision, pulls = waves @ waves.transpose(0, 2, 1) + np.eye(2), 2 * waves @ y.T
    means = np.linalg.solve(precision, pulls)
    logs = ((pulls * means).sum((1, 2)) - len(y) * np.linalg.slogdet(precision)[1]) / 2
    weights = np.exp(logs - logs.max())
    return np.average(f > 0.5, weights=weights), np.average(means[:, 0], axis=0, weights=weights)


def sample_by_label(t, y, model, params, **options):
    data = {"t": np.tile(t, len(y)), "run": np.repeat(np.arange(len(y)), len(t)), "y": y.ravel()}
    return kernfit.fit(model, data, params, **(OPTIONS | options))


@pytest.mark.parametrize(("labels", "jitter"), [(3, 0.005), (14, 0.005), (3, 1e-4), (14, 1e-4)])
def test_indexed_parameters_follow_each_mode(labels, jitter, device):
    t, y = near_alias(labels, jitter=jitter)
    result = sample_by_label(t, y, "y ~ a[run]*sin(2*pi*f*t) + b[run]*cos(2*pi*f*t)", RANGE, device=device)
    share = exact(t, y)[0]
    is_upper = result.draws["f"] > 0.5
    assert 0.1 < share < 0.9
    assert is_upper.mean() == pytest.approx(share, abs=0.04)
    upper_means = [result.draws[f"a[{label}]"][is_upper].mean() for label in range(labels)]
    assert upper_means == pytest.approx(exact(t, y, 0.5)[1], abs=0.04)


@pytest.mark.parametrize("labels", [3, 14])
@pytest.mark.parametrize("rounded", [lambda t: t.round(4), lambda t: t.astype(np.float32), lambda t: t])
def test_times_that_are_even_but_for_rounding_give_the_lowest_alias(labels, rounded):
    t, y = near_alias(labels, jitter=0)
    model = "y ~ a[run]*sin(2*pi*f*t) + b[run]*cos(2*pi*f*t)"
    result = sample_by_label(rounded(t / 3), y, model, {"f": (0.15, 2.85)})
    assert result.draws["f"].max() < 1.5
    assert result.posterior["f"]["q50"] == pytest.approx(0.9, abs=0.03)


def test_a_prior_moves_the_weights():
    t, y = near_alias(14)
    prior = OPTIONS["prior"] | {"f": "normal(0.7, 0.05)"}
    result = sample_by_label(t, y, "y ~ a[run]*sin(2*pi*f*t) + b[run]*cos(2*pi*f*t)", RANGE, prior=prior)
    assert result.posterior["f"]["q05"] == pytest.approx(0.7, abs=0.01)


def test_modes_whose_curves_lie_elsewhere_in_their_ranges(device):
    """Bounds that the curves never reach change the coordinates, and must not change the weights."""
    t, y = near_alias(14)
    params = RANGE | {"a": (-2.5, 30), "b": (-3, np.inf)}
    result = sample_by_label(t, y, "y ~ a[run]*sin(2*pi*f*t) + b[run]*cos(2*pi*f*t)", params, device=device)
    assert (result.draws["f"] > 0.5).mean() == pytest.approx(exact(t, y)[0], abs=0.04)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_maps_of_a_stack_mix_the_modes(dtype, device):
    t, y = near_alias(30, 2, 0.01)
    model = "y ~ a*sin(2*pi*f*t) + b*cos(2*pi*f*t)"
    maps = kernfit.fit_curves(model, {"t": t}, y.astype(dtype), RANGE, share=["f"], device=device, **OPTIONS)
    share, means = exact(t, y)
    assert 0.1 < share < 0.9
    assert np.nanmean(maps.posterior["f"]["mean"]) == pytest.approx(0.3 + 0.4 * share, abs=0.025)
    assert np.nanmax(np.abs(maps.posterior["a"]["mean"] - means)) < 0.15


def assert_has_the_marginal(maps, places, shapes, y, log_prior=0.0, mean=0.0):
    """Each curve is its shape times an amplitude whose prior is normal(mean, 1), with noise of 1."""
    precision = (shapes**2).sum(axis=1) + 1
    logs = (((shapes @ y.T + mean) ** 2).sum(axis=1) / precision - len(y) * np.log(precision)) / 2 + log_prior
    weights = np.exp(logs - logs.max())
    found = maps.shared_posterior["w"]
    shares = [np.average(places < found[key], weights=weights) for key in ("q05", "q50", "q95")]
    assert shares == pytest.approx([0.05, 0.5, 0.95], abs=0.05)


def sample_shared(model, t, y, ends, device, **prior):
    prior = {"a": "normal(0, 1)"} | prior
    return kernfit.fit_curves(
        model, {"t": t}, y, {"w": ends}, share=["w"], **OPTIONS | {"sigma": 1, "prior": prior, "device": device}
    )


def test_a_prior_picks_a_peak_that_the_fit_passed_over(device):
    t, w = np.linspace(0, 10, 60), np.linspace(0, 10, 20000)
    peak = lambda w: np.exp(-((t - w) ** 2) / 0.18)  # noqa: E731
    y = 3 * peak(3) + 2 * peak(7) + np.random.default_rng(0).normal(size=(10, 60))
    maps = sample_shared("y ~ a*exp(-(t - w)^2/0.18)", t, y, (0, 10), device, w="normal(7, 0.2)")
    assert_has_the_marginal(maps, w, peak(w[:, None]), y, -((w - 7) ** 2) / 0.08)


def test_a_mode_far_narrower_than_the_steps_of_a_scan(device):
    t, w = np.linspace(0, 10, 60), np.linspace(6.999, 7.001, 20000)
    peak = lambda w: np.exp(-((t - w) ** 2) / 0.18)  # noqa: E731
    noise = np.random.default_rng(0).normal(size=(10, 60))
    y = 3000.002 * peak(3) + 3000 * peak(7) + (noise + noise[:, ::-1]) / 2
    priors = {"w": "normal(8, 0.2)", "a": "normal(3000, 1)"}
    maps = sample_shared("y ~ a*exp(-(t - w)^2/0.18)", t, y, (0, 10), device, **priors)
    assert_has_the_marginal(maps, w, peak(w[:, None]), y, mean=3000)


def test_a_shared_change_point(device):
    t, w = np.linspace(0, 10, 30), np.linspace(0, 10, 20000)
    y = 0.3 * (t > 4) + np.random.default_rng(0).normal(size=(12, 30))
    assert_has_the_marginal(sample_shared("y ~ a*(t > w)", t, y, (0, 10), device), w, 1.0 * (t > w[:, None]), y)


def test_a_prior_of_the_curves_tells_the_shared_signs_apart(device):
    random = np.random.default_rng(0)
    t, w = np.linspace(0, 3, 10), np.linspace(-3, 3, 6000)
    y = np.outer(random.normal(0.1, 0.4, 10), t) + random.normal(size=(10, 10))
    maps = sample_shared("y ~ w*a*t", t, y, (-3, 3), device, a="normal(0.2, 1)")
    assert_has_the_marginal(maps, w, w[:, None] * t, y, mean=0.2)


@pytest.mark.parametrize("gap", [100, 2000])
def test_the_aliases_of_two_seasons_are_all_weighed_or_none(gap):
    random = np.random.default_rng(0)
    t, w = np.r_[random.uniform(0, 3, 10), gap + random.uniform(0, 3, 10)], np.linspace(2, 4, 100000)
    y = 0.7 * random.normal(size=(6, 1)) * np.sin(3 * t) + random.normal(size=(6, 20))
    maps = sample_shared("y ~ a*sin(w*t)", t, y, (2, 4), "cpu")
    if gap == 100:
        assert_has_the_marginal(maps, w, np.sin(w[:, None] * t), y)
    else:
        assert np.isnan(maps.shared_posterior["w"]["q50"])
        assert any("separate modes" in note for note in maps.notes)


def test_shared_terms_stay_exchanged_where_their_canonical_order_is_out_of_range(device):
    random, x = np.random.default_rng(0), np.linspace(0, 12, 60)
    y = random.uniform(1, 2, (5, 1)) * np.exp(-x / 3) + random.uniform(1, 2, (5, 1)) * np.exp(-x / 0.6)
    y += 0.05 * random.normal(size=y.shape)
    times = np.stack(np.meshgrid(np.linspace(2.4, 3.6, 240), np.linspace(0.4, 0.8, 60)), axis=-1)
    terms = np.exp(-x / times[..., None]) / 0.05
    precision, pulls = terms @ terms.swapaxes(2, 3), terms @ y.T / 0.05
    logs = ((pulls * np.linalg.solve(precision, pulls)).sum((2, 3)) - 5 * np.linalg.slogdet(precision)[1]) / 2
    is_long = times[..., 0] > 3
    share = np.average(is_long, weights=np.exp(logs - logs.max()) * (2 - is_long))
    model, ranges = "is_long = u > 3; y ~ a*exp(-x/u) + b*exp(-x/v)", {"u": (0.3, 10), "v": (0.1, 3)}
    maps = kernfit.fit_curves(model, {"x": x}, y, ranges, sigma=0.05, share="u,v", posterior=True, device=device)
    assert share > 0.2
    assert maps.posterior["is_long"]["mean"][0] == pytest.approx(share, abs=0.06)
