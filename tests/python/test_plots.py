"""What figures hold, read from matplotlib's axes."""

import pickle
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest

import kernfit

Figure = pytest.importorskip("matplotlib.figure").Figure
pytestmark = pytest.mark.filterwarnings("ignore:the residuals", "ignore:the reduced chi-square")

DOSES = np.array([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100])
HILL = "y ~ top/(1 + dose/ec50)"
T = np.linspace(0, 10, 60)


def noise(size, sigma=1):
    return np.random.default_rng(1).normal(0, sigma, size)


def plate(wells):
    frame = pd.DataFrame({"well": np.repeat([f"w{at}" for at in range(wells)], 10), "dose": np.tile(DOSES, wells)})
    return frame.assign(y=100 / (1 + frame.dose / np.repeat(np.geomspace(0.3, 3, wells), 10)) + noise(len(frame)))


def drawn(result, count=1, **options):
    return result.plot(ax=Figure().subplots(count), **options)


def page(result, **options):
    return result.plot(ax=Figure(), **options).axes


def line(ax, label):
    return next(own for own in ax.lines if own.get_label() == label).get_data()


def dots(ax):
    return [own.get_data() for own in ax.lines if own.get_marker() == "o"]


def curves(ax):
    return [own.get_data() for own in ax.lines if own.get_linestyle() == "-"]


def bars(ax, axis=1):
    """The ends of the upright error bars, or with axis=0, the level ones."""
    segments = [np.array(own.get_segments()) for own in ax.collections if hasattr(own, "get_segments")]
    return segments[1 - axis][:, :, axis].T


def holds(limits, values):
    return limits[0] < np.min(values) and np.max(values) < limits[1]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("x", "model", "y", "scales"),
    [
        (DOSES[1:], "a/(1 + x)", 9 / (1 + DOSES[1:]) + noise(9, 0.3), ("log", "linear")),
        (DOSES, "a/(1 + x)", 9 / (1 + DOSES) + noise(10, 0.3), ("symlog", "linear")),
        (T, "a*x", T + noise(60, 0.01), ("linear", "linear")),
        (T, "a*exp(-x)", np.exp(-T + noise(60, 0.1)), ("linear", "log")),
        # Its small values are only noise, though none is negative.
        (T, "a*exp(-x)", np.abs(np.exp(-T) + noise(60, 0.02)), ("linear", "linear")),
        (DOSES[1:], "a*x^2", DOSES[1:] ** 2, ("log", "log")),
    ],
)
def test_the_data_chooses_the_axes_and_the_user_overrules(x, model, y, scales):
    result = kernfit.fit(f"y ~ {model}", {"x": x, "y": y})
    for wish in (None, False, True):
        ax = drawn(result, log_x=wish, log_y=wish)
        found = (ax.get_xscale(), ax.get_yscale())
        assert found == scales if wish is None else [scale != "linear" for scale in found] == [wish, wish]
        np.testing.assert_array_equal(line(ax, "data"), (x, y))
        assert holds(ax.get_xlim(), x)
        assert holds(ax.get_ylim(), y)


def test_error_bars_and_residuals_in_sigmas():
    sigma = 0.1 + T / 20
    y = 2 * T + sigma * noise(60)
    result = kernfit.fit("y ~ a*t", {"t": T, "y": y}, sigma=sigma)
    data, misses = drawn(result, 2)
    np.testing.assert_allclose(bars(data), [y - sigma, y + sigma])
    np.testing.assert_allclose(dots(misses)[0][1], (y - result.params["a"] * T) / sigma)
    assert misses.get_ylabel() == "residual / sigma"

    data, misses = drawn(kernfit.fit("y ~ a*t", {"t": T, "y": y}, sigma=50 * sigma, relative_sigma=True), 2)
    assert np.sum(dots(misses)[0][1] ** 2) == pytest.approx(59)
    np.testing.assert_allclose(bars(data)[1] - y, sigma * np.sqrt(result.cost / 59))

    fitted = kernfit.fit("y ~ a*t + b", {"t": T, "y": y + 9}, {"s": None}, sigma="s*model")
    np.testing.assert_allclose(bars(drawn(fitted))[1] - y - 9, fitted.params["s"] * fitted.predict({"t": T}))

    ax = drawn(kernfit.fit("y ~ a*t", {"t": T, "y": y}, sigma={"y": sigma, "t": 0.2}))
    np.testing.assert_allclose(bars(ax), [y - sigma, y + sigma])
    np.testing.assert_allclose(bars(ax, 0), [T - 0.2, T + 0.2])


def test_a_sigma_that_only_weighs_is_not_drawn():
    result = kernfit.fit("y ~ a*t", {"t": T, "y": T / 100 + noise(60, 0.001)}, sigma=1)
    assert legend(drawn(result)) == ["data", "fit"]
    assert "sigma is too wide" in result.plot().svg


@pytest.mark.parametrize("loss", ["poisson", "binomial"])
def test_counts_lie_one_sigma_from_the_ends_of_their_bars(loss):
    trials = 200 if loss == "binomial" else None
    counts = np.random.default_rng(1).poisson(150 * np.exp(-T / 1.5))
    result = kernfit.fit("y ~ a*exp(-t/tau)", {"t": T, "y": counts}, loss=loss, trials=trials)
    y, model = counts / (trials or 1), result.predict({"t": T})

    def variance(mean):
        return mean * (1 - mean) / trials if trials else mean

    data, misses = drawn(result, 2)
    np.testing.assert_allclose((bars(data) - y) ** 2, variance(bars(data)), atol=1e-12)
    assert np.all(bars(data)[1] > y)
    np.testing.assert_allclose(dots(misses)[0][1], (y - model) / np.sqrt(variance(model)))


@pytest.mark.parametrize("background", [1, 1000])
def test_peaks_are_drawn_apart_and_in_view(background):
    peaks = [5 * np.exp(-((T - 3) ** 2)), 2 * np.exp(-((T - 6) ** 2))]
    model = "left = a*exp(-(t - 3)^2); y ~ c + left + b*exp(-(t - 6)^2)"
    ax = drawn(kernfit.fit(model, {"t": T, "y": background + sum(peaks)}))
    terms = {own.get_label(): own.get_ydata() for own in ax.lines if own.get_linestyle() == "--"}
    assert set(terms) == ({"c", "left", "b"} if background == 1 else {"c", "left on c", "b on c"})
    np.testing.assert_allclose(sum(terms.values()) - (2000 if background > 1 else 0), line(ax, "fit")[1])
    assert holds(ax.get_ylim(), list(terms.values()))


def test_a_posteriors_band_is_whole():
    data = {"t": [1, 2, 3, 4, 5], "y": [0.9, 0.5, 0.1, 0.2, -0.1]}
    result = kernfit.fit("y ~ a*exp(-k*t)", data, {"k": (0.1, 2), "a": (0, 9)}, sigma=0.3, posterior=True)
    ax, _, *corner = page(result)
    edge = ax.collections[-1].get_paths()[0].vertices[:, 1]
    assert edge.max() == pytest.approx(result.band({"t": [1]})[1][0])
    assert holds(ax.get_ylim(), edge)
    assert [own.get_xlabel() for own in corner] == ["", "k", "a"]


@pytest.mark.parametrize("share", ["", "top"])
def test_each_group_has_the_curve_of_its_values(share):
    frame = plate(4).iloc[:31].sample(frac=1, random_state=1)
    frame.loc[31] = ["w0", 0.5, 1e4]
    maps = kernfit.fit_curves(HILL, frame, by="well", where="y < 1000", share=share.split())
    ax = drawn(maps)
    fitted = np.flatnonzero(np.isfinite(maps.cost))
    assert len(fitted) == (4 if share else 3)
    assert [name.split()[0] for name in legend(ax)[:4]] == maps.groups
    assert sum(len(x) for x, _ in dots(ax)) == 31
    for at, (x, y) in zip(fitted, curves(ax), strict=True):
        np.testing.assert_allclose(y, maps.params["top"][at] / (1 + x / maps.params["ec50"][at]), rtol=1e-6)
    np.testing.assert_array_equal(dots(drawn(maps, only="ec50"))[0][1], maps.params["ec50"])


@pytest.mark.parametrize(("loss", "trials"), [("poisson", None), ("binomial", 9)])
def test_groups_of_counts_whose_model_rests_on_zero(loss, trials):
    t = np.tile(np.arange(12.0), 4)
    counts = np.random.default_rng(1).binomial(9, np.exp(-t / 2))
    data = {"t": t, "g": np.repeat(list("ABCD"), 12), "y": counts}
    maps = kernfit.fit_curves("y ~ a + b*t", data, by="g", loss=loss, trials=trials)
    ax, misses = drawn(maps, 2)
    np.testing.assert_allclose(np.ravel([y for _, y in dots(ax)]), counts / (trials or 1))
    for (x, y), a, b in zip(curves(ax), maps.params["a"], maps.params["b"], strict=True):
        np.testing.assert_allclose(y, a + b * x, atol=1e-5)
    assert 1 < misses.get_ylim()[1] < 9


@pytest.mark.parametrize(
    ("wells", "panels", "expected"), [(3, None, 1), (3, True, 3), (12, None, 12), (12, False, 1), (300, None, 1)]
)
def test_series_are_overlaid_or_in_panels(wells, panels, expected):
    frame = plate(wells)
    for result in (kernfit.fit_curves(HILL, frame, by="well"), kernfit.fit(HILL.replace("50", "50[well]"), frame)):
        axes = [ax for ax in page(result, panels=panels) if ax.get_ylabel() == "y"]
        assert [len(curves(ax)) for ax in axes] == [wells // expected] * expected


def test_responses_share_a_panel_if_they_are_alike():
    def labels(unit, **options):
        data = {"t": T, "u": T + noise(60, 0.1), "v": unit * (10 - T + noise(60, 0.2))}
        return [ax.get_ylabel() for ax in page(kernfit.fit("u ~ a*t; v ~ b - c*t", data), **options)]

    apart, together = ["u", "v", *["residual / sigma"] * 2], ["response", "residual / sigma"]
    assert labels(1) == labels(1000, panels=False) == together
    assert labels(1000) == labels(1, panels=True) == apart


def test_a_second_column_makes_series_if_it_has_few_levels():
    level = np.tile([1.0, 2, 4], 20)
    result = kernfit.fit("y ~ a*t/i", {"t": T, "i": level, "y": T / level})
    ax = drawn(result)
    assert legend(ax)[:3] == ["i = 1", "i = 2", "i = 4"]
    for (x, y), i in zip(curves(ax), [1, 2, 4], strict=True):
        np.testing.assert_allclose(y, x / i)
    assert drawn(kernfit.fit("y ~ a*t/i", {"t": T, "i": 9 + noise(60), "y": T})).get_xlabel() == "model"


@pytest.mark.parametrize("grouping", ["series", "by"])
def test_a_trajectory_follows_its_own_doses(grouping):
    def amount(t, dose):
        return dose * (np.exp(-t / 2) + (t >= 3) * np.exp(-(t - 3) / 2))

    rows = [(who, t, np.nan, amount(t, dose)) for who, dose in (("A", 1), ("B", 5)) for t in (1, 2, 4, 6)]
    rows += [(who, t, dose, np.nan) for who, dose in (("A", 1), ("B", 5)) for t in (0, 3)]
    frame = pd.DataFrame(rows, columns=["who", "t", "dose", "y"])
    fit = kernfit.fit if grouping == "series" else kernfit.fit_curves
    ax = drawn(fit("dA/dt = -k*A; A += dose; y ~ A", frame, **{grouping: "who"}))
    for (t, y), dose in zip(curves(ax), [1, 5], strict=True):
        assert t[0] == 0
        np.testing.assert_allclose(y, amount(t, dose), rtol=1e-6)


def test_dates_stay_dates():
    days = pd.date_range("2024-01-01", periods=60).to_numpy()
    result = kernfit.fit("y ~ a + b*(day - 1.7e9)", {"day": days, "y": T + noise(60)})
    np.testing.assert_array_equal(line(drawn(result), "data")[0], days)
    assert ">2024-0" in result.plot().svg


def test_a_million_rows_keep_their_outlier_and_a_narrow_peak():
    t = np.linspace(0, 1, 10**6)
    y = 9 * np.exp(-(((t - 0.3001) / 1e-5) ** 2)) + noise(len(t), 0.1)
    y[777_777] = -5
    result = kernfit.fit("y ~ a*exp(-((t - 0.3001)/1e-5)^2)", {"t": t, "y": y}, start={"a": 1})
    ax = drawn(result)
    assert line(ax, "data")[1].min() == -5
    assert line(ax, "fit")[1].max() == pytest.approx(9, rel=0.02)
    assert len(result.plot().svg) < 500_000


@pytest.mark.parametrize("shape", [(), (7,), (4, 5), (4, 1, 5), (3, 4, 5), (3, 4, 2, 5)])
def test_maps_of_any_shape(shape):
    slopes = np.arange(1.0, 1 + np.prod(shape)).reshape(shape)
    middle = tuple(size // 2 for size in shape)
    stack = slopes[..., None] * T
    if shape:
        stack[middle] = slopes[middle] = np.nan
    maps = kernfit.fit_curves("y ~ a*t", {"t": T}, stack)
    axes = page(maps, only="a")
    if len(shape) < 2:
        np.testing.assert_allclose(dots(axes[0])[0][1], slopes.ravel())
        return
    assert len(axes) == (3 if np.squeeze(slopes).ndim > 2 else 1)
    for ax in axes:
        index = ax.get_title("left").removeprefix("value_a").strip("[]") or ":, :"
        part = slopes[tuple(slice(None) if word == ":" else int(word) for word in index.split(", "))]
        np.testing.assert_allclose(ax.images[0].get_array().filled(np.nan), part)
        assert np.isnan(part).sum() == 1
    assert "too_few_samples" in maps.plot().svg
    assert type(drawn(maps, log_y=True).images[0].norm).__name__ == "LogNorm"


def test_users_text_stays_text():
    names = ["_first", r"$\bad{$", "<b>&"]
    frame = plate(3).replace({"well": dict(zip(["w0", "w1", "w2"], names, strict=True))})
    frame = frame.rename(columns={"y": "$y^{$", "well": r"$\no$"})
    maps = kernfit.fit_curves(HILL.replace("y", "`$y^{$`"), frame, by=r"$\no$")
    assert {*names, "$y^{$"} <= {text.text for text in ElementTree.fromstring(maps.plot().svg).iter()}
    for panels in (False, True):
        figure = maps.plot(ax=Figure(), panels=panels)
        figure.draw_without_rendering()
    assert [name.strip("\u200b").replace(r"\$", "$") for name in legend(drawn(maps))[:3]] == names


def test_a_second_fit_joins_the_first():
    ax = drawn(kernfit.fit(HILL, plate(1)))
    kernfit.fit("y ~ a*dose", {"dose": [200, 300, 400], "y": [210, 300, 390]}).plot(ax=ax)
    assert ax.get_xscale() == "symlog"
    assert holds(ax.get_xlim(), [0, 400])
    assert len({own.get_color() for own in ax.lines}) == 4


def test_a_pickle_draws_as_its_result_does():
    for result in (kernfit.fit(HILL, plate(1), cost_curves=True), kernfit.fit_curves(HILL, plate(3), by="well")):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.plot(log_x=False).svg == result.plot(log_x=False).svg != result.plot().svg


def test_a_pickle_that_has_only_its_svg():
    result = kernfit.fit(HILL, plate(1))
    state = result.__getstate__() | {"_drawing": pickle.loads(b"ckernfit._fit\nFigure\n.")("<svg/>")}
    result.__setstate__(state)
    assert result.plot().svg == "<svg/>"
    with pytest.raises(kernfit.InputError, match="earlier kernfit"):
        result.plot(log_x=False)


def test_bad_arguments():
    result, maps = kernfit.fit(HILL, plate(1)), kernfit.fit_curves("y ~ a*t", {"t": T}, [T, T])
    with pytest.raises(TypeError, match="ax takes matplotlib's Axes"):
        result.plot(ax="left")
    with pytest.raises(TypeError, match="log_x cannot be 'no'"):
        result.plot(log_x="no")
    with pytest.raises(kernfit.OptionError, match="For their values, give log_y"):
        maps.plot(log_x=True)
    with pytest.raises(kernfit.OptionError, match='no map "b"'):
        maps.plot(only="b")


def test_matplotlib_is_optional():
    program = """
import sys, kernfit
sys.modules["matplotlib"] = None
result = kernfit.fit("y ~ a*x", {"x": [1, 2, 3], "y": [2, 4, 7]})
print(result.plot().svg)
result.plot(ax=0)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith("<svg")
    assert "draws with matplotlib. Install it" in done.stderr


@pytest.mark.parametrize("period", [1.23, 1.111, 0.4])
def test_a_fast_wave_fills_its_envelope(period):
    t = np.sort(np.random.default_rng(0).uniform(0, 1000, 80))
    data = {"t": t, "y": 5 * np.sin(2 * np.pi * t / period) + noise(80, 0.3)}
    result = kernfit.fit("y ~ a*sin(2*pi*t/P)", data, start={"a": 5, "P": period})
    x, y = max(curves(drawn(result)), key=lambda own: len(own[0]))
    ends = pd.Series(y).groupby(x // 4).agg(["min", "max"])[1:-1]
    assert ends["min"].max() < -4
    assert ends["max"].min() > 4
