"""Exchangeable terms that have too many orders for each to be a start, against a sum over them all."""

import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.stats import multivariate_normal

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.linspace(0, 10, 100)
PLACES = np.array([1.0, 3, 5, 7, 9])
ORDERS = np.array(list(itertools.permutations(range(5))))
NOISE = 0.3
MODEL = "y ~ " + " + ".join(f"a{at}*exp(-4*(x - c{at})^2)" for at in range(5))


def peaks(heights, places):
    return (heights[..., None] * np.exp(-4 * (X - places[..., None]) ** 2)).sum(-2)


def noisy(heights, curves=1):
    return peaks(np.array(heights), PLACES) + NOISE * np.random.default_rng(0).normal(size=(curves, X.size))


def ranges_of(**others):
    return {f"a{at}": (0.5, 8) for at in range(5)} | {f"c{at}": (0, 10) for at in range(5)} | others


def priors_of(centres, width):
    return {f"c{at}": f"normal({centre}, {width})" for at, centre in enumerate(centres)}


def normal_fit(y):
    """The mean and covariance of the places, and then of each curve's heights."""
    start = np.append(PLACES, np.full(5 * len(y), 2.0))
    fit = least_squares(lambda own: (peaks(own[5:].reshape(-1, 5), own[:5]) - y).ravel() / NOISE, start)
    return fit.x, np.linalg.inv(fit.jac.T @ fit.jac)


def chances(places, weights=None):
    """That each term is at each peak."""
    return np.average(np.abs(places[..., None] - PLACES) < 1, 0, weights)


def chances_under_priors(y, centres, width):
    mean, covariance = normal_fit(y)
    spread = covariance[:5, :5] + width**2 * np.eye(5)
    return chances(mean[ORDERS], multivariate_normal(mean[:5], spread).pdf(np.array(centres)[ORDERS.argsort()]))


def places_drawn(result):
    return np.column_stack([result.draws[f"c{at}"].ravel() for at in range(5)])


def fit_one(y, ranges, **options):
    return kernfit.fit(MODEL, {"x": X, "y": y[0]}, ranges, sigma=NOISE, posterior=True, **options)


def fit_stack(y, **options):
    return kernfit.fit_curves(MODEL, {"x": X}, y, ranges_of(), sigma=NOISE, posterior=True, **options)


def test_priors_weigh_the_orders_of_five_terms(device):
    y, centres = noisy([2] * 5), [7, 1, 9, 3, 5]
    result = fit_one(y, ranges_of(), prior=priors_of(centres, 1.5), device=device)
    assert result.report["sampling"]["status"] == "converged"
    assert chances(places_drawn(result)) == pytest.approx(chances_under_priors(y, centres, 1.5), abs=0.03)


def test_priors_weigh_the_orders_of_five_shared_terms():
    y, centres = noisy([2] * 5, curves=3), [5.8, 9, 6.1, 1, 3]
    maps = fit_stack(y, share="c0,c1,c2,c3,c4", prior=priors_of(centres, 0.6), ess=1000)
    means = [maps.shared_posterior[f"c{at}"]["mean"] for at in range(5)]
    assert means == pytest.approx(chances_under_priors(y, centres, 0.6) @ PLACES, abs=0.12)


def test_each_curve_of_a_stack_takes_the_order_that_its_heights_choose(device):
    orders = ORDERS[::11]
    maps = fit_stack(
        noisy(2.0 + orders, curves=len(orders)),
        prior={f"a{at}": f"normal({2 + at}, 0.1)" for at in range(5)},
        device=device,
    )
    means = np.column_stack([maps.posterior[f"c{at}"]["mean"] for at in range(5)])
    assert means == pytest.approx(PLACES[orders.argsort()], abs=0.1)


@pytest.mark.parametrize("share", [(), "c0,c1,c2,c3,c4"])
def test_curves_have_no_summary_if_priors_leave_too_many_orders(share):
    maps = fit_stack(noisy([2] * 5, curves=2), share=share, prior=priors_of([7, 1, 9, 3, 5], 10))
    assert np.isnan(maps.posterior["c0"]["mean"]).all()


def test_a_fit_says_so_if_priors_leave_too_many_orders():
    with pytest.warns(UserWarning, match="change places or signs in too many ways"):
        result = fit_one(noisy([2] * 5), ranges_of(), prior=priors_of([7, 1, 9, 3, 5], 10))
    assert result.report["sampling"]["status"] == "not_mixed"


def chances_under_ranges(y, ranges):
    places, heights = np.split(np.random.default_rng(1).multivariate_normal(*normal_fit(y), 40000), 2, 1)
    low, high = np.transpose([ranges[f"a{at}"] for at in range(5)])
    is_in_range = ((heights[:, ORDERS] > low) & (heights[:, ORDERS] < high)).all(2)
    return chances(np.take_along_axis(places, ORDERS[is_in_range.argmax(1)], 1), is_in_range.sum(1))


@pytest.mark.parametrize(
    ("heights", "cuts"),
    [
        # Term 0 is the first peak that is low enough, which may be the last.
        ([2.1, 2.1, 2.1, 2.1, 2], {"a0": (0.5, 2)}),
        ([2, 2, 1.95, 2.05, 2.1], {"a3": (0.5, 1.95), "a4": (1.95, 8)}),
    ],
)
def test_ranges_weigh_the_orders_of_five_terms(heights, cuts, device):
    y, ranges = noisy(heights), ranges_of(**cuts)
    result = fit_one(y, ranges, device=device)
    assert result.report["sampling"]["status"] == "converged"
    assert chances(places_drawn(result)) == pytest.approx(chances_under_ranges(y, ranges), abs=0.015)


@pytest.mark.parametrize("seed", range(2))
def test_a_light_mode_of_ten_parameters_keeps_its_weight(seed, device):
    y, ranges = noisy([2, 2, 2, 3.5, 4.4]), ranges_of(a3=(3, 5.2), a4=(3.1, 4.8))
    found = chances(places_drawn(fit_one(y, ranges, seed=seed, device=device)))
    assert found[3, 4] == pytest.approx(chances_under_ranges(y, ranges)[3, 4], rel=0.5)
