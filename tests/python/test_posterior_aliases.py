"""Sums of waves whose near aliases take one term past another, against a sum over every combination."""

import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import softmax

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Waves:
    """Seen about once a night, so that each frequency f could also be 1 + f."""

    def __init__(self, count, curves, jitter, seed=0):
        random = np.random.default_rng(seed)
        self.t = np.sort(random.choice(60, 40, replace=False) + random.normal(0, jitter, 40))
        self.truth = (np.arange(count) + 0.5) * 0.45 / count
        self.y = self.curves(self.truth, np.full((curves, count), 3)) + random.normal(size=(curves, 40))
        self.names = [f"f{at}" for at in range(count)]
        self.model = "y ~ " + " + ".join(f"a{at}*sin(2*pi*f{at}*t)" for at in range(count))
        self.ranges = {f"a{at}": (0, 8) for at in range(count)} | dict.fromkeys(self.names, (0.01, 1.5))

    def curves(self, frequencies, amplitudes):
        return amplitudes @ np.sin(2 * np.pi * np.outer(frequencies, self.t))

    def modes(self):
        """The rising frequencies of each, and its share by Laplace's approximation."""
        count = len(self.truth)
        places, logs = [], []
        for shifts in itertools.product((0, 1), repeat=count):
            fit = least_squares(
                lambda own: (self.curves(own[:count], own[count:].reshape(-1, count)) - self.y).ravel(),
                np.append(self.truth + shifts, np.full(len(self.y) * count, 3)),
            )
            places.append(np.sort(fit.x[:count]))
            logs.append(-fit.cost - np.linalg.slogdet(fit.jac.T @ fit.jac)[1] / 2)
        return np.array(places), softmax(logs)

    def sample_stack(self, **options):
        return kernfit.fit_curves(self.model, {"t": self.t}, self.y, self.ranges, sigma=1, posterior=True, **options)


def test_a_fit_has_every_combination_of_aliases(device):
    waves = Waves(4, 1, 0.005)
    data = {"t": waves.t, "y": waves.y[0]}
    posterior = kernfit.fit(waves.model, data, waves.ranges, sigma=1, posterior=True, device=device).posterior
    places, shares = waves.modes()
    assert [posterior[name]["mean"] for name in waves.names] == pytest.approx(shares @ places, abs=0.03)


def test_shared_frequencies_have_every_combination_of_aliases():
    waves = Waves(3, 2, 0.005)
    posterior = waves.sample_stack(share=",".join(waves.names), ess=1000).shared_posterior
    places, shares = waves.modes()
    assert [posterior[name]["mean"] for name in waves.names] == pytest.approx(shares @ places, abs=0.04)


def test_a_curve_of_a_stack_has_a_summary_only_if_no_term_could_be_elsewhere(device):
    doubts, has_summary = [], []
    for seed in range(12):
        waves = Waves(2, 1, 0.04, seed)
        doubts.append(1 - waves.modes()[1].max())
        has_summary.append(np.isfinite(waves.sample_stack(device=device).posterior["f0"]["mean"][0]))
    doubts, has_summary = np.array(doubts), np.array(has_summary)
    assert set(has_summary[doubts > 0.02]) == {False}
    assert set(has_summary[doubts < 0.005]) == {True}
