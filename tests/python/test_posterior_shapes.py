"""Plateaus, aliases and mirror images of a curve's own parameters, against quadrature."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HOURS = np.array([0.5, 1, 2, 4, 8, 12, 24])
LEVELS = np.array([2.3, 2.9, 2.9, 2.2, 1.6, 1.0, 0.3])
ORAL = "ka/(ka - ke)*(exp(-ke*t) - exp(-ka*t))"


def oral_likelihood(fast, slow, amplitude, sigma):
    curves = (amplitude * fast / (fast - slow) * (np.exp(-slow * t) - np.exp(-fast * t)) for t in HOURS)
    return np.exp(-sum((y - curve) ** 2 for y, curve in zip(LEVELS, curves, strict=True)) / (2 * sigma**2))


def shares_below(values, axis, masses):
    return np.interp(values, axis, (masses.cumsum() - masses / 2) / masses.sum())


def test_every_copy_of_a_curve_finds_the_plateau_in_its_tail(device):
    ka, ke, a = np.ix_(np.geomspace(0.5, 100, 500), np.geomspace(0.03, 0.3, 60), np.geomspace(2, 7, 60))
    masses = oral_likelihood(ka, ke, a, 0.3).sum((1, 2))
    ranges = {"ka": (0.5, 100, "log"), "ke": (0.01, 0.5, "log"), "a": (1, 10, "log")}
    stack = np.tile(LEVELS, (400, 1))
    maps = kernfit.fit_curves(f"y ~ a*{ORAL}", {"t": HOURS}, stack, ranges, sigma=0.3, posterior=True, device=device)
    assert np.abs(shares_below(maps.posterior["ka"]["q95"], ka.ravel(), masses) - 0.95).max() < 0.06


def test_an_unknown_sigma_leaves_room_for_the_plateau(device):
    t, y = np.array([0.5, 1, 2, 3, 5, 8, 12]), np.array([0.54, 0.89, 0.91, 1.57, 2.32, 2.78, 3.99])
    km, top = np.ix_(np.geomspace(0.1, 1e5, 600), np.geomspace(0.1, 1e4, 2000))
    masses = (sum((own - top * time / (km + time)) ** 2 for time, own in zip(t, y, strict=True)) ** -3.5).sum(1)
    ranges = {"top": (0.1, 1e4, "log"), "km": (0.1, 1e5, "log")}
    stack = np.tile(y, (200, 1))
    maps = kernfit.fit_curves("y ~ top*t/(km + t)", {"t": t}, stack, ranges, posterior=True, device=device)
    shares = shares_below(maps.posterior["km"]["q95"], km.ravel(), masses)
    assert np.median(shares) == pytest.approx(0.95, abs=0.012)
    assert shares.min() > 0.86


@pytest.mark.parametrize("cut", [{"b": (0, 2)}, {"l": (0, 2.2)}, {"k": (0.35, 5)}])
def test_terms_stay_exchanged_where_their_canonical_order_is_out_of_range(cut, device):
    random = np.random.default_rng(1)
    t, ranges = np.linspace(0, 8, 16), {"a": (0, 4), "b": (0, 4), "k": (0, 5), "l": (0, 5)} | cut
    y = np.exp(-0.3 * t) + 2 * np.exp(-1.5 * t) + 0.08 * random.normal(size=65)[49:]
    # Importance sampling, with the rates from their ranges and the amplitudes from their normal density.
    rates = random.uniform(*np.transpose([ranges["k"], ranges["l"]]), (300_000, 2))
    terms = np.exp(-rates[..., None] * t) / 0.08
    roots = np.linalg.cholesky(terms @ terms.transpose(0, 2, 1) + 1e-6 * np.eye(2))
    white = np.linalg.solve(roots, terms @ y[:, None] / 0.08)
    sizes = np.linalg.solve(roots.transpose(0, 2, 1), white + random.normal(size=white.shape))[..., 0]
    logs = (white**2).sum((1, 2)) / 2 - np.log(np.linalg.det(roots))
    low, high = np.transpose(list(ranges.values()))
    points = np.hstack([sizes, rates])
    is_inside, has_image = (((own > low) & (own < high)).all(1) for own in (points, points[:, [1, 0, 3, 2]]))
    share = np.average((rates[:, 0] > rates[:, 1]) & ~has_image, weights=np.exp(logs - logs.max()) * is_inside)
    model, options = "swapped = k > l; y ~ a*exp(-k*t) + b*exp(-l*t)", {"sigma": 0.08, "posterior": True}
    single = kernfit.fit(model, {"t": t, "y": y}, ranges, device=device, **options)
    maps = kernfit.fit_curves(model, {"t": t}, np.tile(y, (40, 1)), ranges, device=device, **options)
    assert share > 0.07
    for result in (single, maps):
        assert np.nanmean(result.posterior["swapped"]["mean"]) == pytest.approx(share, abs=0.025)


def test_three_terms_weigh_as_many_orders_as_their_ranges_allow(device):
    """The data says nothing, so the sorted draws are those of the priors."""
    highs, x = {"u": 1, "v": 1.1, "w": 1.3}, np.linspace(0, 1, 12)
    ranges, model = {name: (0, high) for name, high in highs.items()}, "y ~ exp(-u*x) + exp(-v*x) + exp(-w*x)"
    result = kernfit.fit(model, {"x": x, "y": 3 * np.exp(-x / 2)}, ranges, sigma=100, posterior=True, device=device)
    assert (result.draws["u"] <= result.draws["v"]).all()
    assert (result.draws["w"] < 1).mean() == pytest.approx(1 / 1.1 / 1.3, abs=0.02)


@pytest.mark.parametrize(("dtype", "high"), [(np.float32, np.inf), (np.float64, 0.6)])
def test_many_coefficients_against_their_bounds(dtype, high, device):
    random, x = np.random.default_rng(0), np.linspace(0, 10, 100)
    bands = np.exp(-2 * (x - np.linspace(1, 9, 14)[:, None]) ** 2)
    y = (random.uniform(0, 0.6, 14) * (random.random(14) < 0.6)) @ bands + 0.05 * random.normal(size=100)
    precision, pulls, draws = bands @ bands.T / 0.05**2, bands @ y / 0.05**2, np.full((2000, 14), 0.3)
    # Gibbs sampling.
    for at in np.tile(np.arange(14), 200):
        sd = precision[at, at] ** -0.5
        mean = draws[:, at] + (pulls[at] - draws @ precision[at]) * sd**2
        tail = random.uniform(ndtr((mean - high) / sd), ndtr(mean / sd))
        draws[:, at] = np.clip(mean - sd * ndtri(tail), 0, min(high, 1))
    model = "y ~ " + " + ".join(f"a{at}*x{at}" for at in range(14))
    columns, ranges = {f"x{at}": band for at, band in enumerate(bands)}, {f"a{at}": (0, high) for at in range(14)}
    stack = np.tile(y, (8, 1)).astype(dtype)
    maps = kernfit.fit_curves(model, columns, stack, ranges, sigma=0.05, posterior=True, device=device)
    medians = np.array([maps.posterior[name]["q50"].mean() for name in ranges])
    assert (draws < medians).mean(0) == pytest.approx(0.5, abs=0.05)


def test_a_stack_does_not_guess_at_a_peak_that_is_in_doubt():
    x = np.linspace(0, 100, 100)
    peaks = np.exp(-((x - np.array([[30], [55], [80]])) ** 2) / 18)
    stack = np.array([[8, 6, 0.8], [8, 6, 4]]) @ peaks + np.random.default_rng(1).normal(0, 0.5, 100)
    model = "y ~ " + " + ".join(f"a{at}*exp(-((x - m{at})/w{at})^2/2)" for at in range(3))
    ranges = {
        f"{name}{at}": ends for at in range(3) for name, ends in {"a": (0, 20), "m": (0, 100), "w": (1, 10)}.items()
    }
    maps = kernfit.fit_curves(model, {"x": x}, np.repeat(stack, 4, axis=0), ranges, sigma=0.5, posterior=True)
    assert [maps.STATUSES[status] for status in maps.status] == ["not_mixed"] * 4 + ["converged"] * 4


def test_rates_are_in_order_where_each_label_has_a_volume():
    random = np.random.default_rng(0)
    y = np.outer([1, 1.2, 0.8], 3.6 * (np.exp(-0.1 * HOURS) - np.exp(-1.2 * HOURS))) + 0.05 * random.normal(size=(3, 7))
    data = {"t": np.tile(HOURS, 3), "g": np.repeat(np.arange(3), 7), "y": y.ravel()}
    model = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = 100; y ~ A/v[g]"
    result = kernfit.fit(model, data, series="g", posterior=True)
    assert result.params["ka"] == pytest.approx(1.2, rel=0.1)
    assert (result.draws["ka"] > result.draws["ke"]).all()


def test_states_that_can_change_places_are_in_rising_order(device):
    t = np.linspace(0.1, 10, 60)
    y = 3 * -np.expm1(-2 * t) + 5 * -np.expm1(-0.2 * t) + 0.01 * np.random.default_rng(0).normal(size=60)
    model = "dA/dt = u*(a - A); dB/dt = v*(b - B); y ~ A + B"
    result = kernfit.fit(model, {"t": t, "y": y}, sigma=0.01, posterior=True, device=device)
    for name, truth in {"u": 0.2, "a": 5, "v": 2, "b": 3}.items():
        found = result.posterior[name]
        assert [result.params[name], found["q05"], found["q95"]] == pytest.approx([truth] * 3, rel=0.03)


@pytest.mark.parametrize(
    ("model", "amplitude", "prior", "stretch"),
    [
        (f"y ~ v*{ORAL}", lambda v: v, lambda a: a, lambda ratio: ratio),
        ("dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = 9; y ~ A/v", lambda v: 9 / v, lambda a: 9 / a, np.reciprocal),
    ],
)
def test_rates_that_change_places_weigh_as_the_volume_does(model, amplitude, prior, stretch, device):
    """The copy with the rates exchanged has another v, and lies within the ranges only in part."""
    fast, slow, a = np.ix_(np.geomspace(0.5, 10, 600), np.geomspace(0.03, 0.3, 70), np.geomspace(2, 7, 70))
    v, factor = prior(a), stretch(fast / slow)
    has_copy = (fast < 3) & (v * factor < 80)
    masses = (oral_likelihood(fast, slow, amplitude(v), 0.25) * fast * slow * v * (1 + has_copy * factor)).sum((1, 2))
    ranges = {"ka": (0, 10), "ke": (0, 3), "v": (0, 80)}
    draws = kernfit.fit(model, {"t": HOURS, "y": LEVELS}, ranges, sigma=0.25, posterior=True, device=device).draws
    quantiles = np.quantile(np.maximum(draws["ka"], draws["ke"]), [0.25, 0.5, 0.75])
    assert shares_below(quantiles, fast.ravel(), masses) == pytest.approx([0.25, 0.5, 0.75], abs=0.025)


@pytest.mark.parametrize(
    "model",
    [
        "b + (top - b)/(1 + exp(k*(x - m)))",
        "b + a*erfc((x - m)/k)",
        "b + c*x + a*log(1 + exp(k*(x - m)))",
    ],
)
def test_a_sign_that_linear_parameters_make_up_for_is_one_answer(model):
    x = np.linspace(0, 10, 60)
    truth = {"b": 1, "top": 4, "a": 3, "c": 0.1, "k": 2, "m": 5}
    curve = kernfit.grid({name: truth[name] for name in truth if name in model}, model=model, data={"x": x})
    data = {"x": x, "y": list(curve.values())[-1] + np.random.default_rng(0).normal(0, 0.01, 60)}
    result = kernfit.fit(f"y ~ {model}", data, sigma=0.01, posterior=True)
    assert result.posterior["k"]["sd"] == pytest.approx(result.stderr["k"], rel=0.1)


def nights(random, count, span, jitter):
    return np.sort(random.choice(span, count, replace=False) + random.normal(0, jitter, count))


def stars(count):
    """Each has near aliases at 1 - f and 1 + f. With them, the share of each posterior that lies above 1."""
    random = np.random.default_rng(0)
    t, f = nights(random, 20, 60, 0.02), np.linspace(0.01, 1.5, 20000)
    y = 3 * np.sin(2 * np.pi * random.uniform(0.05, 0.45, (count, 1)) * t) + random.normal(size=(count, 20))
    waves = np.sin(2 * np.pi * np.outer(f, t))
    norms, pulls = (waves**2).sum(1), y @ waves.T
    weights = np.exp(pulls**2 / norms / 2) / np.sqrt(norms) * (pulls > 0)
    data = {"t": np.tile(t, count), "star": np.repeat(np.arange(count), 20), "y": y.ravel()}
    return data, weights[:, f > 1].sum(1) / weights.sum(1)


def sample_stars(data, **options):
    ranges = {"a": (0, 8), "f": (0.01, 1.5)}
    return kernfit.fit("y ~ a[star]*sin(2*pi*f[star]*t)", data, ranges, sigma=1, posterior=True, **options)


@pytest.mark.parametrize(("count", "prior"), [(3, None), (8, None), (3, {"a[0]": "normal(3, 100)"})])
def test_each_label_has_all_its_modes(count, prior, device):
    data, shares = stars(count)
    draws = sample_stars(data, prior=prior, device=device).draws
    assert [(draws[f"f[{star}]"] > 1).mean() for star in range(count)] == pytest.approx(shares, abs=0.05)


def test_too_many_combinations_of_modes_give_no_summary():
    result = sample_stars(stars(7)[0], prior={"a[0]": "normal(3, 100)"}, ess=50)
    assert result.report["sampling"]["status"] == "not_mixed"


def test_labels_have_all_their_modes_where_a_prior_leaves_the_fit_behind():
    data, shares = stars(4)
    fitted = sample_stars(data).params["f[0]"]
    alias = fitted - 1 if fitted > 1 else fitted + 1
    draws = sample_stars(data, prior={"f[0]": f"normal({alias}, 0.1)"}).draws
    found = [(draws[f"f[{star}]"] > 1).mean() for star in range(4)]
    assert found == pytest.approx([float(alias > 1), *shares[1:]], abs=0.05)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_stack", [False, True])
def test_the_aliases_of_a_long_series_have_their_weights_at_any_phase(seed, is_stack, device):
    random = np.random.default_rng(seed)
    t, f = nights(random, 30, 300, 0.012), np.linspace(0.01, 1 / 0.3, 100_000)
    y = 3 * np.sin(2 * np.pi * t / 6.3 + 0.05) + random.normal(size=30)
    waves = np.stack([np.sin(2 * np.pi * np.outer(f, t)), np.cos(2 * np.pi * np.outer(f, t))], axis=1)
    precision, pulls = waves @ waves.transpose(0, 2, 1), waves @ y
    means = np.linalg.solve(precision, pulls[..., None])[..., 0]
    # The priors are flat in the amplitude, the phase and the logarithm of the period.
    weights = np.exp((means * pulls).sum(1) / 2) / np.sqrt(np.linalg.det(precision)) / np.hypot(*means.T) / f
    model, ranges = "f = 1/P; y ~ a*sin(2*pi*t/P + phase)", {"P": (0.3, 100, "log")}
    options = {"sigma": 1, "posterior": True, "device": device}
    if is_stack:
        found = kernfit.fit_curves(model, {"t": t}, np.tile(y, (8, 1)), ranges, **options).posterior["f"]["mean"]
        assert found.mean() == pytest.approx(np.average(f, weights=weights), abs=0.06)
    else:
        draws = kernfit.fit(model, {"t": t, "y": y}, ranges, **options).draws["f"]
        bands = np.arange(0, 3.6, 0.5)
        expected = np.histogram(f, bands, weights=weights)[0] / weights.sum()
        assert np.histogram(draws, bands)[0] / draws.size == pytest.approx(expected, abs=0.025)


def test_a_derived_value_that_some_draws_lack_is_named():
    data = {"t": HOURS, "y": LEVELS}
    with pytest.warns(UserWarning, match="root has no value at some draws"):
        kernfit.fit("root = sqrt(b - 2.5); y ~ b + c*t", data, posterior=True)


@pytest.mark.parametrize("way", ["index", "shared", "own"])
def test_a_prior_between_the_two_volumes_weighs_both_orders_of_the_rates(way, device):
    fast, slow, v = np.ix_(np.geomspace(0.5, 10, 300), np.geomspace(0.03, 0.3, 70), np.geomspace(15, 50, 100))
    likelihood, copies = oral_likelihood(fast, slow, 100 / v, 0.15), 1 if way == "own" else 2
    volumes = (v, v * slow / fast)
    masses = [((likelihood * np.exp(-((np.log(own) - 1.7) ** 2) / 2)).sum(2) ** copies).sum() for own in volumes]
    options = {"sigma": 0.15, "prior": {"v": "lognormal(1.7, 1)"}, "posterior": True, "device": device}
    ranges = {"ka": (0.01, 10, "log"), "ke": (0.01, 10, "log")}
    model, stack = f"is_flipped = ke > ka; y ~ 100/v*{ORAL}", np.tile(LEVELS, (2, 1))
    if way == "index":
        data = {"t": np.tile(HOURS, 2), "g": np.repeat([0, 1], 7), "y": stack.ravel()}
        result = kernfit.fit(model.replace("/v", "/v[g]"), data, ranges, **options)
    else:
        share = "ka,ke" if way == "shared" else ()
        result = kernfit.fit_curves(model, {"t": HOURS}, stack, ranges, share=share, **options)
    assert 0.1 < masses[1] / sum(masses) < 0.9
    assert np.mean(result.posterior["is_flipped"]["mean"]) == pytest.approx(masses[1] / sum(masses), abs=0.05)


def test_an_epoch_gives_each_frequency_a_whole_cycle(device):
    random = np.random.default_rng(2)
    t = nights(random, 18, 40, 0.02)
    data = {"t": t, "y": 2.5 * np.sin(0.9 * (t - 1)) + random.normal(size=18)}
    options = {"params": {"a": (0, 5), "w": (0.2, 9)}, "sigma": 1, "posterior": True, "device": device}
    by_phase, by_epoch = (
        np.histogram(kernfit.fit(f"y ~ a*sin({angle})", data, **options).draws["w"], [0, 3, 6.28, 9])[0]
        for angle in ("w*t + phase", "w*(t - t0)")
    )
    assert by_phase.min() > 0.1 * by_phase.sum()
    assert by_epoch / by_epoch.sum() == pytest.approx(by_phase / by_phase.sum(), abs=0.03)


@pytest.mark.parametrize(("amplitudes", "lowest"), [((0, 5), 0.2), ((-5, 5), 0.2), ((-5, 1.5), -4)])
@pytest.mark.parametrize(
    ("angle", "ends"), [("w*(t - p)", (0, 10)), ("w*(t - p)", (2, 4)), ("w*t + p", (-4, 4)), ("w*t + p", (-2, 3.5))]
)
def test_a_range_that_is_no_whole_number_of_cycles_weighs_the_aliases(angle, ends, amplitudes, lowest, device):
    random = np.random.default_rng(2)
    t = nights(random, 18, 40, 0.02)
    y = 2.5 * np.sin(0.9 * (t - 1)) + random.normal(size=18)
    w, p = np.ix_(np.linspace(lowest, 9, 3000), np.linspace(*ends, 300))
    waves = [np.sin(w * time + p if "+" in angle else w * (time - p)) for time in t]
    norms, pulls = sum(wave**2 for wave in waves), np.tensordot(y, waves, 1)
    below, above = (ndtr((end * norms - pulls) / np.sqrt(norms)) for end in amplitudes)
    masses = (np.exp(pulls**2 / norms / 2) / np.sqrt(norms) * (above - below)).sum(1)
    ranges, bands = {"a": amplitudes, "w": (lowest, 9), "p": ends}, [0, 3, 6.28, 9]
    result = kernfit.fit(f"y ~ a*sin({angle})", {"t": t, "y": y}, ranges, sigma=1, posterior=True, device=device)
    found = np.histogram(abs(result.draws["w"]), bands)[0]
    assert found / found.sum() == pytest.approx(
        np.histogram(abs(w.ravel()), bands, weights=masses)[0] / masses.sum(), abs=0.025
    )


@pytest.mark.parametrize(
    ("model", "prior"),
    [
        ("y ~ a[g]*sin(w*t + p[g])", None),
        ("y ~ a[g]*sin(w*t + p[g])", {"a[0]": "normal(2, 100)"}),
        ("y ~ (a*g + b*(1 - g))*sin(w*t + p*g + q*(1 - g))", None),
    ],
)
def test_a_mirror_alias_turns_every_phase_round(model, prior):
    random = np.random.default_rng(1)
    t, g = nights(random, 24, 40, 0.02), np.arange(24) % 2
    data = {"t": t, "g": g, "y": 2 * np.sin(0.9 * t + g) + random.normal(size=24)}
    ranges = {"a": (0, 5), "w": (0.2, 9)} | ({} if "[" in model else {"b": (0, 5)})
    draws = kernfit.fit(model, data, ranges, sigma=1, posterior=True, prior=prior).draws["w"]
    # By quadrature.
    assert np.histogram(draws, [0, 3, 6.28, 9])[0] / draws.size == pytest.approx([0.434, 0.238, 0.327], abs=0.03)


@pytest.mark.parametrize(("jitter", "status"), [(0.02, "not_mixed"), (0.5, "converged")])
def test_a_stack_does_not_guess_at_pairs_of_aliases(jitter, status):
    random = np.random.default_rng(0)
    t = nights(random, 40, 60, jitter)
    y = 3 * np.sin(0.9 * t) + 2 * np.sin(2.1 * t + 1) + random.normal(size=(1, 40))
    model, ranges = "y ~ a*sin(u*t + p) + b*sin(v*t + q)", {"u": (0.2, 9), "v": (0.2, 9), "a": (0, 9), "b": (0, 9)}
    maps = kernfit.fit_curves(model, {"t": t}, y, ranges, sigma=1, posterior=True)
    assert maps.STATUSES[maps.status[0]] == status
