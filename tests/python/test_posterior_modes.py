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


@pytest.mark.parametrize("labels", [3, 14])
def test_indexed_parameters_follow_each_mode(labels, device):
    t, y = near_alias(labels)
    result = sample_by_label(t, y, "y ~ a[run]*sin(2*pi*f*t) + b[run]*cos(2*pi*f*t)", RANGE, device=device)
    share = exact(t, y)[0]
    is_upper = result.draws["f"] > 0.5
    assert 0.1 < share < 0.9
    assert is_upper.mean() == pytest.approx(share, abs=0.04)
    upper_means = [result.draws[f"a[{label}]"][is_upper].mean() for label in range(labels)]
    assert upper_means == pytest.approx(exact(t, y, 0.5)[1], abs=0.04)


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
