"""Each function and its slope against mpmath, on the host and in both precisions of each device's kernels."""

import cmath

import mpmath as mp
import numpy as np
import pytest

import kernfit

mp.mp.dps = 60


def spread(low, high, count=60):
    return np.geomspace(low, high, count)


def both_signs(values):
    return np.concatenate([-values, values])


def sinc(x):
    return mp.sincpi(x), (mp.cospi(x) - mp.sincpi(x)) / x


def lambertw(x):
    w = mp.lambertw(x).real
    return w, w / x / (1 + w)


def voigt(x, sigma, gamma):
    z = mp.mpc(x, gamma) / (sigma * mp.sqrt(2))
    w = mp.exp(-z * z) * mp.erfc(-1j * z) / (sigma * mp.sqrt(2 * mp.pi))
    slope = (-2 * z * w + 2j / (mp.pi * sigma * mp.sqrt(2))) / (sigma * mp.sqrt(2))
    return w.real, slope.real, -(w.real + x * slope.real - gamma * slope.imag) / sigma, -slope.imag


WIDE = np.concatenate([spread(1e-12, 1e12), np.linspace(0.013, 40, 150)])
# With each: its value and slope, where it is tried, and the size below which its error need not shrink.
FUNCTIONS = {
    "log2": (lambda x: (mp.log(x, 2), 1 / (x * mp.log(2))), WIDE, 1),
    "gamma": (lambda x: (mp.gamma(x), mp.gamma(x) * mp.digamma(x)), both_signs(np.linspace(0.013, 17.9, 150)), 0),
    "lgamma": (lambda x: (mp.loggamma(x).real, mp.digamma(x)), np.append(WIDE, -np.linspace(0.013, 40.2, 99)), 1),
    "sinc": (sinc, both_signs(WIDE[WIDE < 1e6]), 1),
    "j0": (lambda x: (mp.besselj(0, x), -mp.besselj(1, x)), both_signs(WIDE), 1),
    "j1": (lambda x: (mp.besselj(1, x), mp.besselj(1, x, 1)), both_signs(WIDE), 1),
    "i0": (lambda x: (mp.besseli(0, x), mp.besseli(1, x)), both_signs(WIDE[WIDE < 41]), 0),
    "i1": (lambda x: (mp.besseli(1, x), mp.besseli(1, x, 1)), both_signs(WIDE[WIDE < 41]), 0),
    "lambertw": (lambertw, np.concatenate([WIDE, -spread(1e-9, 0.3), spread(1e-5, 0.1) - 1 / np.e]), 0),
    "erfcx": (lambda x: (u := mp.exp(x * x) * mp.erfc(x), 2 * x * u - 2 / mp.sqrt(mp.pi)), np.linspace(-5, 4, 99), 0),
}


def values_of(expression, **arguments):
    """On the host."""
    rows = len(next(iter(arguments.values())))
    data = {name: np.asarray(values, float) for name, values in arguments.items()} | {"row": np.arange(rows)}
    return kernfit.grid({"unused": 0}, model=expression, data=data)["model"]


def with_slope(call, points, slot, where):
    """A derived value of parameters that the data fixes. The one in `slot` has an error of 1, the rest about 0."""
    count, width = points.shape
    names = "abc"[:width]
    index = "[row]" if where == "host" else ""
    model = " + ".join(f"{name}{index}*(k == {at})" for at, name in enumerate(names))
    formula = f"f = {call}({', '.join(name + index for name in names)}); y ~ {model}"
    sigma = np.where(np.arange(width) == slot, 1, 1e-11 if where != "host" and where[1] == "f32" else 1e-40)
    if where == "host":
        data = {"row": np.repeat(np.arange(count), width), "k": np.tile(np.arange(width), count), "y": points.ravel()}
        fitted = kernfit.fit(formula, data, sigma=np.tile(sigma, count), device="cpu")
        found = np.array(list(fitted.report["params"].values())).reshape(width, count)
        found = np.vectorize(lambda entry: entry["value"])(found)
        results = ([own[f"f[{row}]"] for row in range(count)] for own in (fitted.derived, fitted.derived_stderr))
        return found.T, *map(np.array, results)
    maps = kernfit.fit_curves(
        formula, {"k": np.arange(width)}, points, sigma=sigma, device=where[0], precision=where[1]
    )
    return np.array([maps.params[name] for name in names], float).T, maps.derived["f"], maps.derived_stderr["f"]


@pytest.fixture(params=["host", "cpu-f64", "cpu-f32", "cuda-f64", "cuda-f32"])
def where(request):
    if request.param.startswith("cuda"):
        request.getfixturevalue("gpu")
    return "host" if request.param == "host" else request.param.split("-")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_and_its_slope(name, where):
    reference, points, floor = FUNCTIONS[name]
    is_single = where[1] == "f32"
    # In f32 an angle is only as good as its own last digit.
    points = points[np.abs(points) < 100] if is_single and name in ("j0", "j1", "sinc") else points
    found, values, slopes = with_slope(name, points[:, None], 0, where)
    assert found[:, 0] == pytest.approx(points, rel=1e-6)
    expected = np.array([reference(mp.mpf(x)) for x in found[:, 0]], float)
    tolerance = 3e-5 if is_single else 3e-13
    assert np.max(np.abs(values - expected[:, 0]) / np.maximum(np.abs(expected[:, 0]), floor)) < tolerance
    size = np.maximum(np.abs(expected[:, 1]), floor or 0.1 * np.abs(expected[:, 0] / (1 + np.abs(points))))
    assert np.max(np.abs(slopes - np.abs(expected[:, 1])) / size) < 30 * tolerance


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("slot", range(3))
def test_voigt_and_its_slopes(slot, where):
    random = np.random.default_rng(slot)
    sigma = 10 ** random.uniform(-2, 2, 500)
    x = sigma * np.append(random.uniform(-12, 12, 350), 10 ** random.uniform(-3, 4, 150))
    points = np.stack([x, sigma, sigma * 10 ** random.uniform(-6, 4, 500)], 1)
    found, values, slopes = with_slope("voigt", points, slot, where)
    expected = np.array([voigt(*map(mp.mpf, point)) for point in found], float)
    tolerance = 3e-5 if where[1] == "f32" else 3e-13
    assert values == pytest.approx(expected[:, 0], rel=tolerance, abs=0)
    size = np.maximum(np.abs(expected[:, 1 + slot]), expected[:, 0] / np.abs(found).sum(1))
    # In f32 the square of a tiny slope is lost, and the other parameters' small errors outweigh it.
    is_kept = size > (1e-15 + 1e-7 * np.abs(expected[:, 1:]).max(1) if where[1] == "f32" else 0)
    assert np.max((np.abs(np.nan_to_num(slopes) - np.abs(expected[:, 1 + slot])) / size)[is_kept]) < 30 * tolerance


def test_the_ends_of_each_domain():
    x = np.array([0, 3, 37, 1e3, 1e200])
    assert values_of("voigt(x, 1, 0)", x=x) == pytest.approx(
        np.exp(-(np.minimum(x, 99) ** 2) / 2) / np.sqrt(2 * np.pi), 1e-12, 0
    )
    assert values_of("voigt(x, 0, -2)", x=x[:4]) == pytest.approx(2 / np.pi / (x[:4] ** 2 + 4), 1e-14, 0)
    cases = {
        "voigt(x, 0, 0)": {0: np.inf, 1: 0},
        "lambertw(x)": {-1 / np.e: -1, -0.4: np.nan, 0: 0, 1e-300: 1e-300, 1e308: float(mp.lambertw(1e308).real)},
        "lambertw(1/x)": {0: np.inf},
        "i0(x)": {0: 1, 713: float(mp.besseli(0, 713)), -1e300: np.inf},
        "i1(x)": {0: 0, 1e-300: 5e-301, -720: -np.inf},
        "j0(x)": {0: 1, 1e300: float(mp.besselj(0, 1e300))},
        "j1(x)": {0: 0, 1e-300: 5e-301},
        "gamma(x)": {5: 24, 0: np.inf, -1: np.nan, 171: float(mp.gamma(171)), 172: np.inf},
        "lgamma(x)": {1: 0, 0: np.inf, 1e300: float(mp.loggamma(1e300))},
        "sinc(x)": {0: 1, 0.5: 2 / np.pi},
        "sign(x)": {-1e-300: -1, 0: 0, 7: 1, np.nan: np.nan},
        "floor(x)": {-0.5: -1, 2: 2, 1e300: 1e300},
        "log2(x)": {8: 3, 0: -np.inf, -1: np.nan},
        "hypot(x, x)": {1e308: 2**0.5 * 1e308, 1e-300: 2**0.5 * 1e-300},
    }
    for expression, pairs in cases.items():
        assert list(values_of(expression, x=list(pairs))) == pytest.approx(list(pairs.values()), 1e-13, 0, True), (
            expression
        )


def test_complex_numbers_match_python():
    random = np.random.default_rng(1)
    x, y = np.append(random.normal(0, 3, (2, 200)), [[-4, 4, 0, 0, -9], [0, 0, 2, -2, 1e-12]], 1)
    functions = ["sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
    names = {name: getattr(cmath, name) for name in functions} | {"arg": cmath.phase, "conj": np.conj}
    names |= {"coth": lambda z: 1 / cmath.tanh(z), "re": np.real, "im": np.imag, "abs": abs}
    others = "z*z/(1 - 2j + z) ; z**-3 ; z**0.7 ; 2**z ; z**(1 + 0.5j) ; -conj(z) ; abs(z) + arg(z)*1j ; coth(z)"
    for text in [f"{name}(z)" for name in functions] + others.split(" ; ") + ["sqrt(1j*y)", "1/(2j*(x + 0.1))"]:
        expected = np.array(
            [eval(text, names, {"z": complex(a, b), "x": a, "y": b}) for a, b in zip(x, y, strict=True)]
        )
        real, imaginary = (values_of(f"z = x + 1j*y; {part}({text})", x=x, y=y) for part in ("re", "im"))
        assert real + 1j * imaginary == pytest.approx(expected, rel=1e-13, abs=0), text
    assert list(values_of("re(tanh(x + 1j))", x=[-900, 900])) == [-1, 1]


def test_a_diode_is_fitted_where_its_exponential_overflows(device):
    volts = np.linspace(0.3, 30, 60)
    amps = [float(0.04 / 12 * mp.lambertw(1e-11 * 12 / 0.04 * mp.exp(mp.mpf(x) / 0.04)).real) for x in volts]
    formula = "log(y) ~ log(v/r*lambertw(s*r/v*exp(x/v)))"
    fitted = kernfit.fit(
        formula, {"x": volts, "y": amps}, {"v": (0.01, 1), "r": (1, 99), "s": (1e-15, 1e-6, "log")}, device=device
    )
    assert fitted.params == pytest.approx({"v": 0.04, "r": 12, "s": 1e-11}, rel=1e-6, abs=0)
