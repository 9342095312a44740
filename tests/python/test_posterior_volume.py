"""Amplitudes that a fast decay lets be huge, against quadrature in its time and in sigma."""

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ECHOES = np.arange(1, 9) * 10.0


def decays(count, height, t=ECHOES):
    random = np.random.default_rng(1)
    return height * random.uniform(0.5, 1.5, (count, 1)) * np.exp(-t / 40) + 5 * random.normal(size=(count, len(t)))


def share_of_fast(y, least, most_height, offsets):
    """With T under 12."""
    times, sigmas = np.geomspace(least, 500, 1200), np.geomspace(3, 20, 60)[:, None]
    shapes = np.exp(-ECHOES / times[:, None])
    squares, logs = (shapes**2).sum(1, keepdims=True), []
    for offset in offsets:
        heights, errors = shapes @ (y - offset).T / squares, sigmas[..., None] / np.sqrt(squares)
        left = ((y - offset) ** 2).sum() - (heights**2 * squares).sum(1)
        volumes = errors * (ndtr((most_height - heights) / errors) - ndtr((-most_height - heights) / errors))
        logs.append(np.log(volumes + 1e-300).sum(2) - left / 2 / sigmas**2 - y.size * np.log(sigmas))
    masses = np.exp(logsumexp(logs, (0, 1)) - np.max(logs))
    masses[0] /= 2
    return masses[times < 12].sum() / masses.sum()


def sample(form, y, ranges, t=ECHOES, offset="", **options):
    """Returns the posterior and the warnings."""
    options = {"params": ranges, "posterior": True} | options
    height = {"stack": "a", "index": "a[g]", "names": " + ".join(f"a{at}*(g == {at})" for at in range(len(y)))}[form]
    model = f"is_fast = T < 12; y ~ ({height})*exp(-t/T){offset}"
    if form == "stack":
        maps = kernfit.fit_curves(model, {"t": t}, y, share="T,c" if offset else "T", **options)
        return maps.posterior, maps.notes
    data = {"t": np.tile(t, len(y)), "g": np.repeat(np.arange(len(y)), len(t)), "y": y.ravel()}
    result = kernfit.fit(model, data, **options)
    return result.posterior, result.report["warnings"]


@pytest.mark.parametrize(
    ("form", "count", "height", "least", "most_height", "offset"),
    [
        ("stack", 20, 12.8, 5, np.inf, ""),
        ("stack", 60, 13.3, 0.5, 300, ""),
        ("stack", 20, 31.2, 3, np.inf, " + c"),
        ("index", 20, 23.6, 2, np.inf, ""),
        ("index", 8, 18.0, 2, np.inf, ""),
        ("index", 8, 17.5, 0.5, 3000, ""),
        ("names", 8, 18.0, 2, np.inf, ""),
    ],
)
def test_the_mass_that_amplitudes_gain_has_its_weight(form, count, height, least, most_height, offset, device):
    y = decays(count, height)
    ranges = {"T": (least, 500, "log")} | ({} if np.isinf(most_height) else {"a": (-most_height, most_height)})
    share = share_of_fast(y, least, most_height, np.linspace(-8, 16, 61) if offset else [0])
    posterior = sample(form, y, ranges, offset=offset, device=device, ess=1000)[0]
    assert 0.1 < share < 0.9
    assert np.nanmean(posterior["is_fast"]["mean"]) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(("form", "count"), [("stack", 20), ("index", 20), ("index", 4)])
@pytest.mark.parametrize("ranges", [{}, {"T": (0.01, 500)}])
def test_volume_without_end_does_not_count_where_the_data_excludes_it(form, count, ranges, device):
    t = ECHOES[1::2]
    posterior, warnings = sample(form, decays(count, 300, t), ranges, t, device=device)
    assert np.nanmean(posterior["T"]["q50"]) == pytest.approx(40, abs=2)
    assert not warnings


@pytest.mark.parametrize("form", ["stack", "index"])
def test_volume_without_end_is_improper_where_the_data_does_not(form):
    warnings = sample(form, decays(14, 7), {"T": (0.01, 500)})[1]
    assert any("improper: a" in warning for warning in warnings)
    assert not any("lies at" in warning for warning in warnings)


@pytest.mark.parametrize(("form", "count"), [("stack", 20), ("index", 8)])
def test_a_posterior_that_the_volume_takes_from_the_fit_has_a_warning(form, count):
    posterior, warnings = sample(form, decays(count, 14), {"T": (2, 500, "log")})
    assert np.nanmean(posterior["T"]["q95"]) < 2.5
    assert any("of T lies at 2" in warning for warning in warnings)


@pytest.mark.parametrize("seed", range(4))
def test_a_ridge_is_followed_to_the_end_of_a_wide_range(seed, device):
    kelvin = np.linspace(280, 340, 12)
    coldness = (1 / kelvin - 1 / 340) / 8.314
    y = 3 * np.exp(-5e4 * coldness) + np.random.default_rng(5).normal(0, 0.1, 12)
    energies, warmest = np.ix_(np.linspace(3e4, 1.3e5, 1000), np.linspace(0, 7, 300))
    squares = ((warmest[..., None] * np.exp(-energies[..., None] * coldness) - y) ** 2).sum(2)
    stretch = np.exp(energies / 8.314 / 340)
    masses = (squares**-6 * stretch * (warmest * stretch < 1e16)).sum(1)
    share, ranges = masses[energies[:, 0] > 7e4].sum() / masses.sum(), {"A": (0, 1e16), "E": (0, 3e5)}
    model, data = "y ~ A*exp(-E/(8.314*x))", {"x": kelvin, "y": y}
    result = kernfit.fit(model, data, ranges, posterior=True, seed=seed, device=device)
    assert share > 0.3
    assert (result.draws["E"] > 7e4).mean() == pytest.approx(share, abs=0.04)


def test_improper_curves_leave_no_summary_of_what_they_share():
    random, x = np.random.default_rng(0), np.geomspace(0.01, 30, 8)
    y = 100 / (1 + (x / 10 ** random.uniform(-1.5, 3, (20, 1))) ** 1.2) + random.normal(0, 5, (20, 8))
    options = {"share": "top,h", "sigma": 5, "posterior": True}
    maps = kernfit.fit_curves("y ~ top/(1 + (x/e)^h)", {"x": x}, y, {"e": (0, np.inf)}, **options)
    assert np.isnan(maps.shared_posterior["h"]["q50"])
    assert any("improper: e has no bound" in note for note in maps.notes)


def test_bright_curves_that_share_a_rate_all_mix():
    posterior, warnings = sample("stack", decays(1000, 300), {})
    assert np.isfinite(posterior["a"]["q50"]).all()
    assert not warnings
