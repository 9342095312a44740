"""Indices, shared parameters and derived values, against SciPy on the stacked problem."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from scipy.stats import t as student

import kernfit

X = np.linspace(0, 8, 25)
INDEXED = "area = a[run]*tau; rate = 1/tau; y ~ a[run]*exp(-x/tau) + b[run]*exp(-x*k[run]) + c"
PLAIN = INDEXED.replace("[run]", "")


def curves_of(values, count):
    tau, c = values[:2]
    a, b, k = values[2:].reshape(3, count, 1)
    return a * np.exp(-X / tau) + b * np.exp(-X * k) + c


def draw(count, seed=0, noise=0.02):
    random = np.random.default_rng(seed)
    truth = np.concatenate([[3, 0.5], random.uniform(3, 6, 2 * count), random.uniform(2, 3, count)])
    return truth, curves_of(truth, count) + random.normal(0, noise, (count, len(X)))


def as_frame(stack):
    runs = np.repeat([f"r{run}" for run in range(len(stack))], len(X))
    return pd.DataFrame({"run": runs, "x": np.tile(X, len(stack)), "y": stack.ravel()})


def by_scipy(residuals, start, **options):
    found = least_squares(residuals, start, "3-point", ftol=1e-15, xtol=1e-15, gtol=1e-15, **options)
    return found.x, np.linalg.inv(found.jac.T @ found.jac) * 2 * found.cost / (len(found.fun) - len(start))


def names_of(count):
    return ["tau", "c", *(f"{name}[r{run}]" for name in "abk" for run in range(count))]


def test_an_index_agrees_with_scipy(device):
    truth, stack = draw(30)
    values, covariance = by_scipy(lambda values: (curves_of(values, 30) - stack).ravel(), truth)
    frame = as_frame(stack).sample(frac=1, random_state=1)
    fitted = kernfit.fit(INDEXED, frame, device=device)
    names = names_of(30)
    assert [fitted.params[name] for name in names] == pytest.approx(values, rel=1e-7)
    order = [list(fitted.params).index(name) for name in names]
    errors = np.sqrt(np.diag(covariance))
    assert fitted.covariance[np.ix_(order, order)] / np.outer(errors, errors) == pytest.approx(
        covariance / np.outer(errors, errors), abs=1e-5
    )
    slopes = np.zeros(len(values))
    slopes[[0, 2 + 7]] = values[2 + 7], values[0]
    assert fitted.derived_stderr["area[r7]"] == pytest.approx(np.sqrt(slopes @ covariance @ slopes), rel=1e-5)
    assert fitted.report["correlations"]["a[r3]"]["k[r4]"] == pytest.approx(
        covariance[5, 66] / errors[5] / errors[66], abs=1e-5
    )
    assert list(fitted.residuals["run"]) == list(frame.run)
    assert pickle.loads(pickle.dumps(fitted)).predict(frame) == pytest.approx(fitted.residuals["model"])


@pytest.mark.parametrize("way", ["groups", "stack", "float32", "start"])
def test_shared_parameters_agree_with_scipy(way, device):
    truth, stack = draw(30)
    stack = stack.astype(np.float32).astype(float)
    stack[4, 3] = np.nan
    values, covariance = by_scipy(lambda values: (curves_of(values, 30) - stack)[~np.isnan(stack)], truth)
    errors = np.sqrt(np.diag(covariance))
    options = {"share": ["tau", "c"], "device": device}
    if way == "groups":
        maps = kernfit.fit_curves(PLAIN, as_frame(stack), by="run", **options)
    else:
        start = {"a": 4, "b": 4, "k": 2, "tau": 2, "c": 0} if way == "start" else None
        maps = kernfit.fit_curves(
            PLAIN, {"x": X}, stack.astype(np.float32 if way == "float32" else float), start=start, **options
        )
    assert not maps.status.any()
    found = np.hstack([maps.shared["tau"], maps.shared["c"], *(maps.params[name] for name in "abk")])
    assert found / errors == pytest.approx(values / errors, abs=0.05 if way == "float32" else 1e-3)
    found = np.hstack([maps.shared_stderr["tau"], maps.shared_stderr["c"], *(maps.stderr[name] for name in "abk")])
    assert found == pytest.approx(errors, rel=0.01 if way == "float32" else 1e-4)
    slopes = np.zeros(len(values))
    slopes[[0, 2 + 7]] = values[2 + 7], values[0]
    assert maps.derived_stderr["area"][7] == pytest.approx(np.sqrt(slopes @ covariance @ slopes), rel=0.01)
    assert maps.derived["rate"] == pytest.approx(1 / maps.shared["tau"])


def test_lifetimes_are_shared_in_an_image_that_is_mostly_dark(device):
    random = np.random.default_rng(2)
    t = np.linspace(0, 12, 64)
    fast, slow = random.uniform(20, 80, (2, 40, 40, 1)) * (random.random((40, 40, 1)) < 0.1)
    image = random.poisson(fast * np.exp(-t / 0.5) + slow * np.exp(-t / 3) + 1).astype(np.uint16)
    mask = np.arange(1600).reshape(40, 40) > 9
    formula = "y ~ a1*exp(-t/t1) + a2*exp(-t/t2) + c"
    maps = kernfit.fit_curves(formula, {"t": t}, image, loss="poisson", share="t1,t2", mask=mask, device=device)
    for name, truth in {"t1": 0.5, "t2": 3}.items():
        assert maps.shared[name] == pytest.approx(truth, abs=4 * maps.shared_stderr[name])
    assert (maps.status[~mask] == 9).all()
    assert np.std(((maps.params["a2"] - slow[..., 0]) / maps.stderr["a2"])[mask]) == pytest.approx(1, abs=0.1)


def test_the_shared_term_may_be_either_of_two_alike(device):
    random = np.random.default_rng(3)
    for shared, own in [(0.4, (2, 4)), (4, (0.3, 0.6))]:
        stack = (
            3 * np.exp(-X / shared)
            + 2 * np.exp(-X / random.uniform(*own, (12, 1)))
            + random.normal(0, 0.005, (12, len(X)))
        )
        fitted = kernfit.fit("y ~ a[run]*exp(-x/tau) + b[run]*exp(-x/u[run])", as_frame(stack), device=device)
        assert fitted.params["tau"] == pytest.approx(shared, rel=0.02)


def test_groups_too_short_to_be_fitted_alone(device):
    random = np.random.default_rng(4)
    frame = pd.DataFrame({"run": np.repeat(range(150), 2), "x": random.uniform(0, 10, 300)})
    frame["y"] = random.uniform(1, 3, 150)[frame.run] * (2 + np.sin(1.7 * frame.x + 1)) + random.normal(0, 0.01, 300)
    fitted = kernfit.fit("y ~ a[run]*(m + sin(w*x + p))", frame, device=device)
    assert [fitted.params[name] for name in "mwp"] == pytest.approx([2, 1.7, 1], rel=0.01)


def test_two_indices_and_text(device):
    random = np.random.default_rng(5)
    frame = as_frame(np.zeros((6, len(X))))
    frame["heat"] = random.choice([20, 37], len(frame))
    frame["kind"] = random.choice(["wild", "mutant"], len(frame))
    frame["y"] = (frame.index // 25 + 1) * np.exp(-frame.x * frame.heat / 50) + 0.3 * (frame.kind == "mutant")
    fitted = kernfit.fit(
        'half = log(2)/k[heat]; y ~ a[run]*exp(-k[heat]*x) + d*(kind == "Mutant")', frame, device=device
    )
    expected = {f"a[r{run}]": run + 1 for run in range(6)} | {"k[20]": 0.4, "k[37]": 0.74, "d": 0.3}
    assert fitted.params == pytest.approx(expected)
    assert fitted.derived["half[37]"] == pytest.approx(np.log(2) / 0.74)
    assert fitted.predict({"run": ["r2"], "heat": [37.0], "x": [0], "kind": ["mutant"]}) == pytest.approx([3.3])
    assert "r0, " not in fitted.plot().svg


def test_bounds_and_ties_among_groups():
    _, stack = draw(20)
    stack[:5] *= -1
    with pytest.warns(UserWarning, match="bound|pattern"):
        fitted = kernfit.fit("y ~ a[run]*exp(-x/tau)", as_frame(stack), {"a": (0, np.inf)})
    alone = kernfit.fit_curves("y ~ a*exp(-x/tau)", {"x": X}, stack[5:], share="tau")
    assert (fitted.params["a[r0]"], fitted.params["tau"]) == (0, pytest.approx(alone.shared["tau"], rel=1e-5))
    with pytest.warns(UserWarning, match="told apart|pattern"):
        tied = kernfit.fit("p = s*a[run]; y ~ s*a[run]*exp(-x/tau)", as_frame(stack[5:]))
    assert np.isnan([tied.stderr["s"], tied.stderr["a[r3]"]]).all()
    assert [tied.stderr["tau"], tied.derived_stderr["p[r3]"]] == pytest.approx(
        [alone.shared_stderr["tau"], alone.stderr["a"][3]], rel=1e-4
    )


def test_a_derived_value_has_the_profile_of_the_same_value_as_a_parameter():
    frame = as_frame(draw(3, noise=0.5)[1])
    derived = kernfit.fit("half = log(2)/k; area = a[run]/k; y ~ a[run]*exp(-k*x) + c", frame, profile=True).report
    direct = kernfit.fit("y ~ area[run]*log(2)/half*exp(-log(2)*x/half) + c", frame, profile=True).report
    for name in ("half", "area[r1]"):
        assert derived["derived"][name]["interval"] == pytest.approx(direct["params"][name]["interval"], rel=1e-5)
        assert derived["derived"][name]["stderr"] == pytest.approx(direct["params"][name]["stderr"], rel=1e-6)


@pytest.mark.filterwarnings("ignore:the residuals show")
def test_intervals_cover_what_they_claim():
    random = np.random.default_rng(6)
    frame = as_frame(np.zeros((4, len(X))))
    clean = np.repeat([2, 3, 4, 5], len(X)) * np.exp(-frame.x / 2) + 0.5
    hits = []
    for _ in range(1500):
        frame["y"] = clean + random.normal(0, 0.2, len(frame))
        formula = "area = a[run]*tau; y ~ a[run]*exp(-x/tau) + c"
        fitted = kernfit.fit(formula, frame, start={"a": 3, "tau": 2, "c": 0}, device="cpu")
        values, errors = fitted.params | fitted.derived, fitted.stderr | fitted.derived_stderr
        widths = student.ppf(0.975, fitted.report["degrees_of_freedom"])
        truths = {"tau": 2, "a[r1]": 3, "area[r2]": 8}
        low, high = fitted.interval(frame[:1])
        hits.append([abs(values[name] - truth) < widths * errors[name] for name, truth in truths.items()])
        hits[-1].append(low[0] < clean[0] + random.normal(0, 0.2) < high[0])
    assert np.mean(hits, 0) == pytest.approx(0.95, abs=0.02)


def test_maps_that_the_first_release_pickled_gain_the_new_fields():
    maps = kernfit.fit_curves("y ~ a*x", {"x": X}, [X])
    for name in ("derived", "derived_stderr", "shared", "shared_stderr"):
        del vars(maps)[name]
    opened = pickle.loads(pickle.dumps(maps))
    assert (opened.params["a"], opened.derived, opened.shared) == (pytest.approx([1]), {}, {})


def test_one_label_takes_a_start_or_a_range_of_its_own():
    data = as_frame(draw(4)[1])
    fitted = kernfit.fit(INDEXED, data)
    assert kernfit.fit(INDEXED, data, start=fitted.params).params == pytest.approx(fitted.params, rel=1e-7)
    scaled = kernfit.fit(INDEXED.replace("y ~ a[run]", "y ~ g*a[run]"), data, {"a[r1]": 1})
    assert scaled.params["g"] == pytest.approx(fitted.params["a[r1]"], rel=1e-6)
    assert scaled.stderr["g"] == pytest.approx(fitted.stderr["a[r1]"], rel=1e-4)
    with pytest.raises(ValueError, match=r'no parameter "a\[r9\]"'):
        kernfit.fit(INDEXED, data, {"a[r9]": 1})
    with pytest.raises(ValueError, match=r'no value for "k\[r2\]"'):
        kernfit.fit(INDEXED, data, start={name: value for name, value in fitted.params.items() if name != "k[r2]"})
    with pytest.raises(ValueError, match="is for a single fit"):
        kernfit.fit_curves(PLAIN, data, by="run", params={"a[r1]": 1})


@pytest.mark.parametrize("loss", ["absolute", "huber", "cauchy"])
def test_short_groups_pool_their_scatter_under_a_robust_loss(loss, device):
    random = np.random.default_rng(0)
    x = np.linspace(0, 6, 8)
    y = random.uniform(2, 5, (600, 1)) * np.exp(-x / 2) + 0.1 * random.standard_t(3, (600, 8))
    data = {"g": np.repeat(np.arange(600), 8), "x": np.tile(x, 600), "y": y.ravel()}
    single = kernfit.fit("y ~ a[g]*exp(-x/tau)", data, loss=loss, sigma=0.1)
    maps = kernfit.fit_curves("y ~ a*exp(-x/tau)", data, by="g", share="tau", loss=loss, sigma=0.1, device=device)
    assert maps.shared_stderr["tau"] == pytest.approx(single.stderr["tau"], rel=0.15 if loss == "absolute" else 1e-2)


@pytest.mark.parametrize("by_label", [False, True])
@pytest.mark.parametrize("height", [0.15, 0])
def test_a_shared_frequency_that_no_few_curves_show(height, by_label, device):
    random = np.random.default_rng(1)
    t, w = np.sort(random.uniform(0, 10, 16)), np.linspace(0.5, 6, 20001)
    y = height * random.normal(size=(2000, 1)) * np.sin(3 * t) + random.normal(size=(2000, 16))
    table = {"t": np.tile(t, len(y)), "run": np.repeat(np.arange(len(y)), len(t)), "y": y.ravel()}
    data = {"data": table, "by": "run"} if by_label else {"data": {"t": t}, "curves": y}
    maps = kernfit.fit_curves("y ~ a*sin(w*t)", **data, params={"w": (0.5, 6)}, share=["w"], device=device)
    waves = np.sin(np.outer(w, t))
    gains = ((waves @ (y.T @ y)) * waves).sum(axis=1) / (waves**2).sum(axis=1)
    assert maps.shared["w"] == pytest.approx(w[gains.argmax()], abs=0.001)


@pytest.mark.parametrize("kind", ["far from zero", "listed", "step", "fringes"])
def test_weak_shared_parameters_of_other_kinds(kind):
    random = np.random.default_rng(1)
    t = np.sort(random.uniform(0, 10, 24))
    waves = ("a*sin(w*t)", lambda w: np.sin(w * t))
    if kind == "fringes":
        t = t * 0.3 + 30 * (np.arange(24) >= 12)
    model, shape, truth, ends, places = {
        "far from zero": (*waves, 507, (500, 510), np.linspace(500, 510, 4001)),
        "listed": (*waves, 7, list(range(1, 16)), np.arange(1, 16)),
        "step": ("a*(t > w)", lambda w: 1.0 * (t > w), 6.2, (0, 9), np.linspace(0, 9, 4001)),
        "fringes": (*waves, 17, (0.5, 20), np.linspace(0.5, 20, 20001)),
    }[kind]
    y = 0.15 * random.normal(size=(1000, 1)) * shape(truth) + random.normal(size=(1000, 24))
    maps = kernfit.fit_curves(f"y ~ {model}", {"t": t}, y, {"w": ends}, share=["w"])
    shapes = shape(places[:, None])
    gains = ((shapes @ (y.T @ y)) * shapes).sum(axis=1) / (shapes**2).sum(axis=1)
    assert maps.cost.sum() < (y**2).sum() - gains.max() + 0.01


@pytest.mark.parametrize("by_mask", [False, True])
def test_a_weak_shared_frequency_in_an_image_that_is_mostly_empty(by_mask):
    random = np.random.default_rng(1)
    t, w = np.sort(random.uniform(0, 10, 16)), np.linspace(0.5, 6, 20001)
    y = 0.2 * random.normal(size=(20000, 1)) * np.sin(3 * t) + random.normal(size=(20000, 16))
    is_kept = random.uniform(size=len(y)) < 0.03
    options = {"curves": y, "mask": is_kept} if by_mask else {"curves": np.where(is_kept[:, None], y, np.nan)}
    maps = kernfit.fit_curves("y ~ a*sin(w*t)", {"t": t}, params={"w": (0.5, 6)}, share=["w"], **options)
    waves = np.sin(np.outer(w, t))
    gains = ((waves @ y[is_kept].T) ** 2).sum(axis=1) / (waves**2).sum(axis=1)
    assert maps.shared["w"] == pytest.approx(w[gains.argmax()], abs=0.001)


def test_a_shared_frequency_among_the_ripples_of_tiny_groups():
    random = np.random.default_rng(0)
    sizes = random.choice([3, 5, 200], 600, p=[0.6, 0.37, 0.03])
    run = np.repeat(np.arange(len(sizes)), sizes)
    t = random.uniform(0, 10, len(run))
    y = 0.3 * np.sin(7 * t) * random.choice([-1, 1], len(sizes))[run] + random.normal(size=len(run))
    maps = kernfit.fit_curves(
        "y ~ a*sin(w*t)", {"run": run, "t": t, "y": y}, None, {"w": (0.5, 20)}, by="run", share="w"
    )
    waves = np.sin(np.outer(np.linspace(6.8, 7.2, 400), t))
    gain = max((np.bincount(run, wave * y) ** 2 / np.bincount(run, wave**2)).sum() for wave in waves)
    assert maps.cost.sum() < y @ y - gain + 0.2


def test_a_shared_place_that_only_a_few_pixels_show(device):
    random = np.random.default_rng(0)
    t = np.linspace(0, 10, 20)
    y = random.normal(size=(10000, 20))
    y[random.choice(len(y), 30)] += 6 * np.exp(-((t - 6.2) ** 2) / 0.5)
    maps = kernfit.fit_curves("y ~ a*exp(-(t - w)^2/0.5)", {"t": t}, y, share=["w"], device=device)
    assert maps.shared["w"] == pytest.approx(6.2, abs=0.15)


@pytest.mark.parametrize("way", ["stack", "masked", "groups", "index"])
@pytest.mark.parametrize(("height", "place"), [(300, 70), (60, 40)])
def test_a_few_bright_curves_move_a_shared_place_if_they_outweigh_the_rest(way, height, place, device):
    x = np.linspace(0, 100, 60)
    heights, places = np.full((2000, 1), 3.0), np.full((2000, 1), 40.0)
    heights[[5, 1234]], places[[5, 1234]] = height, 70
    stack = heights * np.exp(-((x - places) ** 2) / 32) + np.random.default_rng(0).normal(size=(2000, 60))
    frame = {"x": np.tile(x, 2000), "y": stack.ravel(), "run": np.repeat(np.arange(2000), 60)}
    model = "y ~ a*exp(-(x - m)^2/32)"
    if way == "index":
        found = kernfit.fit(model.replace("a*", "a[run]*"), frame, device=device).params
    elif way == "groups":
        found = kernfit.fit_curves(model, frame, by="run", share="m", device=device).shared
    else:
        mask = np.arange(2000) % 7 != 0 if way == "masked" else None
        found = kernfit.fit_curves(model, {"x": x}, stack, mask=mask, share="m", device=device).shared
    assert found["m"] == pytest.approx(place, abs=0.2)


def test_a_shared_lifetime_that_only_three_pixels_have(device):
    t = np.linspace(0, 10, 50)
    stack = 100 * np.exp(-t / 4) + np.random.default_rng(1).normal(size=(5000, 50))
    stack[[7, 1234, 4321]] += 300 * np.exp(-t / 0.5)
    maps = kernfit.fit_curves("y ~ a*exp(-t/p) + b*exp(-t/q)", {"t": t}, stack, share=["p", "q"], device=device)
    assert sorted(maps.shared.values()) == pytest.approx([0.5, 4], rel=0.03)
    assert not maps.status.any()


def test_a_shared_parameter_with_a_list_is_reported_without_an_error(device):
    t = np.linspace(0, 10, 50)
    stack = 2 * np.sin(3 * t) + 1 + np.random.default_rng(2).normal(size=(3000, 50))
    options = {"share": ["w", "c"], "device": device}
    for best in (3, 7.5):
        maps = kernfit.fit_curves("y ~ a*sin(w*t) + c", {"t": t}, stack, {"w": [3, 5, 7.5]}, **options)
        assert maps.shared == {"w": best, "c": pytest.approx(1, abs=0.1)}
        assert np.isnan(maps.shared_stderr["w"])
        assert not maps.notes
        stack[77] = 400 * np.sin(7.5 * t) + 1


@pytest.mark.parametrize("seed", range(3))
def test_a_rival_that_only_the_sample_sees_gets_no_warning(seed, device):
    random = np.random.default_rng(seed)
    t = np.linspace(0, 10, 64)
    stack = random.uniform(20, 100, (3000, 1)) * np.exp(-t / 3) + random.normal(size=(3000, 64))
    stack[random.choice(3000, 3)] += 100 * np.exp(-t / 0.4)
    model = "y ~ a*exp(-t/p) + b*exp(-t/q)"
    maps = kernfit.fit_curves(model, {"t": t}, stack, share=["p", "q"], sigma=1, device=device)
    assert sorted(maps.shared.values()) == pytest.approx([0.4, 3], rel=0.05)
    assert not maps.notes
