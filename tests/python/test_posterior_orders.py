"""Exchangeable terms whose ranges differ, against a count of the orders that are in range."""

import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import ndtr

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.linspace(0, 10, 80)


def peaks(heights, places):
    return (heights[..., None] * np.exp(-2 * (X - places[..., None]) ** 2)).sum(-2)


def model_of(count):
    return "y ~ " + " + ".join(f"a{at}*exp(-2*(x - c{at})^2)" for at in range(count))


def ranges_of(heights, places):
    return {f"a{at}": own for at, own in enumerate(heights)} | {f"c{at}": own for at, own in enumerate(places)}


def reference(y, height_ranges):
    """Weighted draws of three peaks of noise 0.4, each in its first order that is in range."""
    random, count = np.random.default_rng(1), 60000
    heights, places = least_squares(lambda own: peaks(own[:3], own[3:]) - y, [2, 2, 2, 2, 5, 8]).x.reshape(2, 3)
    steps = random.normal(size=(2, count, 3))
    heights, places = heights + 0.18 * steps[0], places + 0.08 * steps[1]
    logs = (steps**2).sum((0, 2)) / 2 - ((peaks(heights, places) - y) ** 2).sum(1) / 0.32
    (low, high), copies, first = np.transpose(height_ranges), np.zeros(count), np.zeros((count, 3), int)
    for order in itertools.permutations(range(3)):
        is_in_range = ((heights[:, order] > low) & (heights[:, order] < high)).all(1)
        first[is_in_range & (copies == 0)] = order
        copies += is_in_range
    ordered = [np.take_along_axis(own, first, 1).T for own in (heights, places)]
    return ranges_of(*ordered), copies * np.exp(logs - logs.max())


@pytest.mark.parametrize(
    ("truth", "height_ranges", "is_stack"),
    [
        ([2, 2, 2], [(1, 4), (1, 2.1), (1.9, 4)], False),
        ([2, 2.2, 1.9], [(1.9, 4), (1, 2.2), (1, 2.1)], False),
        ([2, 2.2, 1.75], [(1.9, 4), (1, 2.2), (1, 2.1)], True),
        # The rising order is out of range, and two others are not.
        ([3, 1.5, 1.5], [(1, 2), (1, 4), (1, 4)], False),
        ([1.5, 1.5, 3], [(1, 4), (1, 2), (1, 2)], True),
    ],
)
def test_three_peaks_weigh_as_all_their_orders_in_range(truth, height_ranges, is_stack, device):
    y = peaks(np.array(truth), np.array([2, 5, 8])) + 0.4 * np.random.default_rng(0).normal(size=80)
    ranges = ranges_of(height_ranges, [(0, 10)] * 3)
    options = {"sigma": 0.4, "posterior": True, "device": device}
    if is_stack:
        result = kernfit.fit_curves(model_of(3), {"x": X}, np.tile(y, (8, 1)), ranges, **options)
    else:
        result = kernfit.fit(model_of(3), {"x": X, "y": y}, ranges, **options)
    draws, weights = reference(y, height_ranges)
    for name, own in draws.items():
        mean = np.average(own, weights=weights)
        sd = np.average((own - mean) ** 2, weights=weights) ** 0.5
        assert np.mean(result.posterior[name]["mean"]) == pytest.approx(mean, abs=0.12 * sd)


def test_phases_whose_ranges_differ_go_with_their_terms():
    """The data says nothing, so a frequency's phase comes from either range as often."""
    t = np.sort(np.random.default_rng(0).uniform(0, 5, 20))
    ranges = {"u": (1, 2), "v": (1, 2), "p": (0, 2 * np.pi), "q": (7, 8)}
    data = {"t": t, "y": np.sin(1.2 * t + 1) + np.sin(1.8 * t + 7.5)}
    draws = kernfit.fit("y ~ sin(u*t + p) + sin(v*t + q)", data, ranges, sigma=100, posterior=True, ess=4000).draws
    is_rising = draws["u"] < draws["v"]
    slower_phase = np.where(is_rising, draws["p"], draws["q"])
    assert ((slower_phase - 7) % (2 * np.pi) < 1).mean() == pytest.approx(0.5 + 0.25 / np.pi, abs=0.03)
    assert not ((draws["p"] - 7) % (2 * np.pi) < 1)[~is_rising].any()


def test_too_many_terms_that_can_take_each_others_places_are_refused():
    places = np.linspace(0.5, 9.5, 13)
    ranges = ranges_of([(0, 3 + at) for at in range(13)], [(0, 10)] * 13)
    with pytest.raises(ValueError, match="Give them the same ranges"):
        kernfit.fit(model_of(13), {"x": X, "y": peaks(np.ones(13), places)}, ranges, sigma=0.1, posterior=True)


@pytest.mark.parametrize("most", [2.0, 1.3, 10.0])
def test_the_ranges_of_the_curves_own_heights_weigh_the_orders_of_shared_places(most, device):
    """Where both orders are wholly in range, they are one answer."""
    random, places = np.random.default_rng(0), np.array([3.0, 7.0])
    y = peaks(np.array([[1, 1.9], [1, 1.8], [1, 1.5]]), places) + 0.4 * random.normal(size=(3, 80))
    ranges = {"a0": (-5, most), "a1": (-5, 20), "c0": (0, 10), "c1": (0, 10)}
    model = "is_swapped = c0 > c1; " + model_of(2)
    maps = kernfit.fit_curves(model, {"x": X}, y, ranges, sigma=0.4, share="c0,c1", posterior=True, device=device)
    shapes = peaks(np.eye(2), places)
    squares = (shapes**2).sum(1)
    in_range = ndtr((most - y @ shapes.T / squares) * np.sqrt(squares) / 0.4).prod(0)
    share = in_range[1] / in_range.sum() if most < 10 else 0
    assert np.nanmean(maps.posterior["is_swapped"]["mean"]) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("labels", [8, 16])
def test_an_order_of_shared_rates_that_is_left_out_is_so_whatever_the_ranges(labels):
    random, t = np.random.default_rng(0), np.linspace(0.5, 12, 10)
    y = random.uniform(1, 2, (labels, 1)) * (np.exp(-0.1 * t) - np.exp(-1.2 * t))
    data = {"t": np.tile(t, labels), "g": np.repeat(np.arange(labels), 10)}
    data["y"] = y.ravel() + 0.1 * random.normal(size=y.size)
    model = "y ~ a[g]*ka/(ka - ke)*(exp(-ke*t) - exp(-ka*t))"
    result = kernfit.fit(model, data, {"ka": (0.01, 1.5), "ke": (0.01, 2.5)}, sigma=0.1, posterior=True)
    assert (result.draws["ka"] > result.draws["ke"]).all()
    assert result.posterior["ke"]["q50"] == pytest.approx(0.1, rel=0.1)


def sample_three_shared_places(ranges, heights=(2, 2, 2), curves=4, **options):
    y = peaks(np.array(heights), np.array([2, 5, 8])) + 0.2 * np.random.default_rng(0).normal(size=(curves, 80))
    ranges = ranges_of([(-5, 20)] * 3, [(0, 10)] * 3) | ranges
    maps = kernfit.fit_curves(model_of(3), {"x": X}, y, ranges, sigma=0.2, share="c0,c1,c2", posterior=True, **options)
    return y, [maps.shared_posterior[f"c{at}"]["mean"] for at in range(3)]


@pytest.mark.parametrize("order", [(8, 2, 5), (5, 8, 2)])
def test_priors_choose_an_order_of_shared_terms_that_is_two_swaps_from_the_fit(order):
    priors = {f"c{at}": f"normal({place}, 0.5)" for at, place in enumerate(order)}
    assert sample_three_shared_places({}, prior=priors)[1] == pytest.approx(order, abs=0.1)


def test_priors_of_many_curves_outweigh_those_of_shared_terms():
    priors = {"c0": "normal(8, 0.2)", "a0": "normal(1, 0.3)"}
    means = sample_three_shared_places({}, heights=(3, 1, 3), curves=30, prior=priors)[1]
    assert means == pytest.approx([5, 2, 8], abs=0.1)


def test_a_shared_term_whose_heights_are_cut_may_be_any_of_three():
    y, means = sample_three_shared_places({"a0": (-5, 2.15)}, ess=1000)
    shapes = peaks(np.eye(3), np.array([2, 5, 8]))
    squares = (shapes**2).sum(1)
    in_range = ndtr((2.15 - y @ shapes.T / squares) * np.sqrt(squares) / 0.2).prod(0)
    assert means[0] == pytest.approx(np.average([2, 5, 8], weights=in_range), abs=0.25)
