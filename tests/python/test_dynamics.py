"""Differential equations, conv and interp, against SciPy and NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import kernfit

TIMES = np.linspace(0.5, 24, 16)
ORAL = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = 100; y ~ A/V"
RANGES = {"ka": (0.5, 10)}


def oral(ka, ke, volume, t=TIMES):
    return 100 / volume * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))


def solved(rates, first, times):
    return solve_ivp(rates, (0, times[-1]), first, "LSODA", times, rtol=1e-11, atol=1e-20).y


def simulated(formula, times, **values):
    return kernfit.fit(formula, {"t": times, "y": np.ones(len(times))}, start=values, polish=False).residuals["model"]


def assert_like_scipy(fitted, residuals, truth):
    found = least_squares(residuals, list(truth.values()), "3-point", x_scale="jac", ftol=1e-14, xtol=1e-14, gtol=1e-14)
    errors = np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)) * 2 * found.cost / (len(found.fun) - len(truth)))
    assert fitted.cost == pytest.approx(2 * found.cost, rel=1e-6)
    assert [fitted.params[name] for name in truth] == pytest.approx(found.x, rel=1e-4)
    assert [fitted.stderr[name] for name in truth] == pytest.approx(errors, rel=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_stiff_problems_agree_with_scipy():
    times = np.geomspace(1e-4, 1e9, 14)
    expected = solved(
        lambda _, y: [
            -0.04 * y[0] + 1e4 * y[1] * y[2],
            0.04 * y[0] - 1e4 * y[1] * y[2] - 3e7 * y[1] ** 2,
            3e7 * y[1] ** 2,
        ],
        [1, 0, 0],
        times,
    )
    robertson = "du/dt = -a*u + 1e4*v*w; dv/dt = a*u - 1e4*v*w - 3e7*v^2; dw/dt = 3e7*v^2; u(0) = 1; y ~ "
    for name, state in zip("uvw", expected, strict=True):
        assert simulated(robertson + name, times, a=0.04) == pytest.approx(state, rel=1e-6)
    times = np.linspace(100, 3000, 12)
    expected = solved(lambda _, y: [y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]], [2, 0], times)[0]
    van_der_pol = "dx/dt = v; dv/dt = mu*(1 - x^2)*v - x; x(0) = 2; y ~ x"
    assert simulated(van_der_pol, times, mu=1000) == pytest.approx(expected, rel=1e-6)


def test_an_oscillator_with_a_hidden_state_needs_no_ranges(device):
    times = np.linspace(0, 30, 45)
    truth = {"a": 0.6, "b": 0.03, "c": 0.02, "d": 0.8, "h0": 30}

    def hares(a, b, c, d, h0):
        return solved(lambda _, y: [(a - b * y[1]) * y[0], (c * y[0] - d) * y[1]], [h0, 5], times)[0]

    y = hares(**truth) + np.random.default_rng(0).normal(0, 1, len(times))
    formula = "dH/dt = (a - b*L)*H; dL/dt = (c*H - d)*L; H(0) = h0; L(0) = 5; y ~ H"
    fitted = kernfit.fit(formula, {"t": times, "y": y}, device=device)
    assert_like_scipy(fitted, lambda values: hares(*values) - y, truth)


def test_the_end_of_an_infusion_is_fitted_with_its_error(device):
    def level(r, k, end):
        return r / k * -np.expm1(-k * np.minimum(TIMES, end)) * np.exp(-k * np.maximum(TIMES - end, 0))

    truth = {"r": 3, "k": 0.2, "end": 9.1}
    y = level(**truth) + np.random.default_rng(0).normal(0, 0.1, len(TIMES))
    fitted = kernfit.fit("dC/dt = r*(t < end) - k*C; y ~ C", {"t": TIMES, "y": y}, device=device)
    assert_like_scipy(fitted, lambda values: level(*values) - y, truth)


@pytest.fixture
def patients():
    random = np.random.default_rng(1)
    stack = oral(1.2, 0.1, random.uniform(20, 40, (11, 1))) + random.normal(0, 0.03, (11, len(TIMES)))
    frame = pd.DataFrame({"id": np.repeat(np.arange(11), len(TIMES)), "t": np.tile(TIMES, 11), "y": stack.ravel()})
    return stack, frame.sample(frac=1, random_state=1)


@pytest.mark.parametrize("loss", ["squares", "huber"])
def test_groups_and_stacks_match_single_fits(patients, device, loss):
    stack, frame = patients
    options = {"loss": loss, "huber_delta": 0.03} if loss == "huber" else {}
    formula = "half = log(2)/ke; " + ORAL
    single = kernfit.fit(formula, frame[frame.id == 3], RANGES, **options)
    backwards = kernfit.fit_curves(formula, {"t": TIMES[::-1]}, stack[:, ::-1].copy(), RANGES, device=device, **options)
    groups = kernfit.fit_curves(formula, frame, params=RANGES, by="id", device=device, **options)
    for maps, at in [(backwards, 3), (groups, groups.groups.index(3))]:
        assert maps.cost[at] == pytest.approx(single.cost, rel=1e-6)
        assert maps.stderr["V"][at] == pytest.approx(single.stderr["V"], rel=1e-3)
        assert maps.derived["half"][at] == pytest.approx(single.derived["half"], rel=1e-4)


def test_shared_parameters_and_indices_agree_with_scipy(patients, device):
    stack, frame = patients
    indexed = kernfit.fit(ORAL.replace("V", "V[id]"), frame, RANGES, series="id", device=device)
    truth = {"ka": 1.2, "ke": 0.1} | {f"V[{at}]": 30 for at in range(11)}
    assert_like_scipy(indexed, lambda values: (oral(*values[:2], values[2:, None]) - stack).ravel(), truth)
    for data in [{"data": frame, "by": "id"}, {"data": {"t": TIMES}, "curves": stack}]:
        maps = kernfit.fit_curves(ORAL, **data, params=RANGES, share="ka,ke", device=device)
        assert maps.shared["ka"] == pytest.approx(indexed.params["ka"], rel=1e-4)
        assert maps.shared_stderr["ke"] == pytest.approx(indexed.stderr["ke"], rel=1e-3)
    restored = pickle.loads(pickle.dumps(indexed))
    expected = oral(indexed.params["ka"], indexed.params["ke"], indexed.params["V[7]"], np.array([30, 2]))
    assert restored.predict({"id": [7, 7], "t": [30, 2]}) == pytest.approx(expected, rel=1e-7)


def test_of_two_rates_that_can_change_places_the_uptake_is_the_faster(patients):
    with pytest.warns(UserWarning, match="ke and ka can change places"):
        single = kernfit.fit(ORAL, {"t": TIMES, "y": patients[0][0]})
    with pytest.warns(UserWarning, match="ke and ka can change places"):
        maps = kernfit.fit_curves(ORAL, {"t": TIMES}, patients[0])
    assert [single.params["ka"], *maps.params["ka"]] == pytest.approx([1.2] * 12, rel=0.15)


def test_a_narrow_pulse_into_a_system_at_rest_is_found_by_many_starts(device):
    t = np.linspace(0, 100, 51)
    y = np.where(t > 41, 50 * 0.05 * np.sqrt(np.pi) * np.exp(-0.1 * (t - 41)), 0)
    y += np.random.default_rng(0).normal(0, 0.01, len(t))
    fitted = kernfit.fit("dx/dt = r*exp(-((t - 41)/0.05)^2) - k*x; y ~ x", {"t": t, "y": y}, device=device)
    assert fitted.params == pytest.approx({"r": 50, "k": 0.1}, rel=0.02)
    assert fitted.report["starts_at_best"] > 5


@pytest.mark.filterwarnings("ignore")
def test_chaos_gets_a_warning():
    lorenz = "dx/dt = 10*(v - x); dv/dt = x*(r - z) - v; dz/dt = x*v - 8/3*z; x(0) = 1; y ~ x"
    fitted = kernfit.fit(lorenz, {"t": [20, 40, 60], "y": [1, 2, 3]}, start={"r": 28}, polish=False)
    assert any("cannot be integrated accurately" in warning for warning in fitted.warnings)


def test_lifetimes_with_a_shifted_response(device):
    t = np.linspace(0, 25, 256)
    irf = np.exp(-(((t - 2) / 0.3) ** 2))

    def counts(c, a1, tau1, a2, tau2, shift):
        return c + np.convolve(a1 * np.exp(-t / tau1) + a2 * np.exp(-t / tau2), np.interp(t - shift, t, irf))[: len(t)]

    truth = {"c": 5, "a1": 900, "tau1": 0.7, "a2": 400, "tau2": 3.5, "shift": -0.23}
    y = counts(**truth) + np.random.default_rng(0).normal(0, 5, len(t))
    formula = "y ~ c + conv(a1*exp(-t/tau1) + a2*exp(-t/tau2), interp(t - shift, t, irf))"
    fitted = kernfit.fit(formula, {"t": t, "irf": irf, "y": y}, device=device)
    assert_like_scipy(fitted, lambda values: counts(*values) - y, truth)
    assert fitted.warnings == []
    maps = kernfit.fit_curves(formula, {"t": t, "irf": irf}, np.stack([y, 2 * y]).astype("float32"), device=device)
    assert maps.params["tau2"] == pytest.approx([fitted.params["tau2"]] * 2, rel=1e-4)


def decays(count, photons, background):
    t = np.arange(256) * 12.5 / 256
    irf = np.exp(-0.5 * ((t - 1.5) / 0.12) ** 2)
    shape = np.convolve(np.exp(-t / 2), irf)[:256]
    counts = np.random.default_rng(0).poisson(photons * shape / shape.sum() + background, (count, 256))
    return {"t": t, "irf": irf / irf.sum(), "shape": shape / shape.max()}, counts.astype("uint16")


def test_a_background_near_zero_reaches_its_minimum_in_f32(device):
    columns, counts = decays(300, 500, 0)
    default, wide = (
        kernfit.fit_curves("y ~ c + a*shape", columns, counts, loss="poisson", precision=precision, device=device)
        for precision in ["auto", "f64"]
    )
    assert default.cost.dtype == np.float32
    assert np.max(default.cost - wide.cost) < 0.01


def test_a_minimum_on_a_kink_of_a_shift_has_converged(device):
    columns, counts = decays(100, 10_000, 0.7)
    formula = "y ~ c + conv(a*exp(-t/tau), interp(t - shift, t, irf))"
    maps = kernfit.fit_curves(formula, columns, counts, loss="poisson", device=device)
    on_kinks = np.flatnonzero(np.abs(maps.params["shift"]) < 1e-8)
    assert len(on_kinks) > 0
    assert np.all(maps.status == 0)
    single = kernfit.fit(formula, columns | {"y": counts[on_kinks[0]]}, loss="poisson", device="cpu")
    assert maps.cost[on_kinks[0]] == pytest.approx(single.cost, abs=1e-3)
