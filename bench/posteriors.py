"""Times posteriors beside emcee and NumPyro, and checks their results.

The rate of effective draws is that of the worst parameter, and kernfit's time includes the fit from no start.
"""

import argparse
import json
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import kernfit
from dynamics import populations, verdict
from shared import timed

EMCEE_BAR = 50
GPU_DRAWS, GPU_DRAWS_SECONDS = 10_000, 1
GPU_PIXELS, GPU_PIXELS_SECONDS = 1_000_000, 10
QUANTILES = ["q05", "q50", "q95"]
B = np.array([0, 10, 20, 30, 50, 80, 100, 150, 200, 400, 600, 800.0])
IVIM = "y ~ s*(f*exp(-b*dp) + (1 - f)*exp(-b*d))"
RANGES = {"s": (0.5, 1.5), "f": (0, 1), "d": (0, 0.005), "dp": (0.005, 0.2)}
NOISE = 0.02


def keywords_of(flags: list[str]) -> dict[str, Any]:
    pairs = list(zip(flags[1::2], flags[2::2], strict=True))
    params, sigmas, priors = (
        [text for flag, text in pairs if flag == f"--{key}"] for key in ("param", "sigma", "prior")
    )
    return {
        "params": dict(text.split("=") for text in params),
        "sigma": dict(text.split("=") for text in sigmas) if "=" in sigmas[0] else sigmas[0],
        "prior": priors,
    }


def time_problem(data: Path, name: str, problem: Any, device: str) -> tuple[float, str]:
    """Effective draws a second, and the verdict."""
    is_headline = device == "cuda" and name == "lynx_hare"
    keywords: dict[str, Any] = keywords_of(problem["flags"]) | {
        "device": device,
        "ess": GPU_DRAWS if is_headline else None,
    }

    def run() -> kernfit.FitResult:
        return kernfit.fit(problem["model"], data / problem["data"], posterior=True, **keywords)

    compiling = run().report["seconds"]["compile"]
    seconds, result = timed(run, 3)
    found = pd.DataFrame(result.posterior).T
    reference = pd.read_csv(data / problem["reference"], index_col="name")
    errors = (found[QUANTILES] - reference[QUANTILES]).abs().max(axis=1) / (reference["q95"] - reference["q05"])
    allowed = [0.25 if key in ("K_m", "V_m") else 0.05 for key in errors.index]
    bar = GPU_DRAWS_SECONDS if is_headline else 10
    outcome = verdict(bool((errors <= allowed).all()), seconds <= bar)
    figures = f"{seconds:.2f} | {compiling:.1f} | {found['ess'].min():.0f} | {errors.max():.3f}"
    print(f"| {name} | {figures} | {bar} s, {outcome} |", flush=True)
    return found["ess"].min() / seconds, outcome


def emcee_rate(data: Path, problem: Any) -> float:
    """On one core, started from the posterior's own spread, in logarithms, with the better of two kinds of move."""
    import emcee

    seen = np.log(pd.read_csv(data / problem["data"])[["hare", "lynx"]].to_numpy())
    names = ["alpha", "beta", "gamma", "delta", "hare0", "lynx0", "sigma_hare", "sigma_lynx"]
    keywords = keywords_of(problem["flags"])
    draws = kernfit.fit(problem["model"], data / problem["data"], posterior=True, device="cpu", **keywords).draws
    start = np.log([draws[name][:32, -1] for name in names]).T
    centres, widths = np.array([1, 0.05, 1, 0.05]), np.array([0.5, 0.05, 0.5, 0.05])

    def log_density(logs: Any) -> float:
        values = np.exp(logs)
        residuals = (np.log(populations(values[:6])) - seen) / values[6:]
        priors = np.r_[(values[:4] - centres) / widths, logs[4:] - [np.log(10), np.log(10), -1, -1]]
        total = logs[:4].sum() - len(seen) * logs[6:].sum() - ((residuals**2).sum() + priors @ priors) / 2
        return float(total) if np.isfinite(total) else -np.inf

    rates = []
    for moves in (emcee.moves.StretchMove(), emcee.moves.DEMove()):
        sampler = emcee.EnsembleSampler(*start.shape, log_density, moves=moves)
        began = time.perf_counter()
        sampler.run_mcmc(start, 1500)
        rates.append(1500 * len(start) / sampler.get_autocorr_time(tol=0).max() / (time.perf_counter() - began))
    return float(max(rates))


def signal(library: Any, s: Any, f: Any, d: Any, dp: Any) -> Any:
    return s * (f * library.exp(-B * dp) + (1 - f) * library.exp(-B * d))


def draw_pixels(count: int) -> Any:
    random = np.random.default_rng(0)
    truths = [random.uniform(low, high, (count, 1)) for low, high in ((0.05, 0.3), (5e-4, 2e-3), (0.01, 0.1))]
    return (signal(np, 1, *truths) + NOISE * random.standard_normal((count, len(B)))).astype(np.float32)


def numpyro_rate(pixels: Any, device: str) -> tuple[float, float]:
    """Pixels a second, and the median of their least effective draws. It has one chain a pixel, and so no R-hat."""
    os.environ["JAX_PLATFORMS"] = device
    import jax
    import numpyro
    from numpyro.diagnostics import effective_sample_size
    from numpyro.infer import MCMC, NUTS

    def model(y: Any) -> None:
        values = [numpyro.sample(name, numpyro.distributions.Uniform(*ends)) for name, ends in RANGES.items()]
        numpyro.sample("y", numpyro.distributions.Normal(signal(jax.numpy, *values), NOISE), obs=y)

    def draw(key: Any, y: Any) -> Any:
        chain = MCMC(
            NUTS(model, max_tree_depth=6, dense_mass=True), num_warmup=300, num_samples=500, progress_bar=False
        )
        chain.run(key, y)
        return jax.numpy.stack(list(chain.get_samples().values()), -1)

    arguments = jax.random.split(jax.random.key(0), len(pixels)), jax.numpy.asarray(pixels)
    compiled = jax.jit(jax.vmap(draw)).lower(*arguments).compile()
    began = time.perf_counter()
    draws = compiled(*arguments).block_until_ready()
    seconds = time.perf_counter() - began
    return len(pixels) / seconds, float(
        np.median([effective_sample_size(own[None]).min() for own in np.asarray(draws[:200])])
    )


def quadrature_error(pixels: Any, medians: Any, widths: Any) -> float:
    """How far f's medians are off, in parts of their widths from 5% to 95%. The amplitude is integrated exactly."""
    f, d, dp = (
        (np.arange(count) + 0.5) / count * (high - low) + low
        for count, (low, high) in zip((150, 100, 60), list(RANGES.values())[1:], strict=True)
    )
    shapes = signal(np, 1, f[:, None, None, None], d[:, None, None], dp[:, None])
    norms = (shapes**2).sum(-1)
    errors = []
    for y, median, width in zip(pixels, medians, widths, strict=True):
        logs = (shapes @ y) ** 2 / norms / (2 * NOISE**2) - np.log(norms) / 2
        masses = np.exp(logs - logs.max()).sum((1, 2))
        errors.append((median - np.interp(0.5, (masses.cumsum() - masses / 2) / masses.sum(), f)) / width)
    return float(stats.pmean(np.abs(errors), 2))


def time_pixels(device: str, has_peer: bool) -> str:
    count, checked = (GPU_PIXELS if device == "cuda" else 8192), 40
    pixels = draw_pixels(count)

    def run() -> kernfit.CurveMaps:
        return kernfit.fit_curves(IVIM, {"b": B}, pixels, RANGES, sigma=NOISE, posterior=True, device=device)

    seconds, maps = timed(run, 1)
    f = maps.posterior["f"]
    error = quadrature_error(pixels[:checked], f["q50"][:checked], (f["q95"] - f["q05"])[:checked])
    unmixed = np.isnan(f["q50"]).mean()
    ess = np.nanmedian(np.min([entry["ess"] for entry in maps.posterior.values()], axis=0))
    outcome = verdict(error < 0.03 and unmixed < 1e-3, device == "cpu" or seconds <= GPU_PIXELS_SECONDS)
    print("| IVIM | Pixels | Pixels a second | Least ESS, median | Unmixed | Error of f | Bar |\n" + "|---" * 7 + "|")
    bar = f"{seconds:.2f} s of {GPU_PIXELS_SECONDS}, " if device == "cuda" else ""
    print(
        f"| kernfit | {count} | {count / seconds:.3g} | {ess:.0f} | {unmixed:.1e} | {error:.3f} | {bar}{outcome} |",
        flush=True,
    )
    if has_peer:
        some = pixels[: 65536 if device == "cuda" else 256]
        rate, ess = numpyro_rate(some, device)
        print(f"| NumPyro's NUTS | {len(some)} | {rate:.3g} | {ess:.0f} | | | |")
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    outcomes = []
    if "KERNFIT_DATA" in os.environ:
        data = Path(os.environ["KERNFIT_DATA"])
        problems = json.loads((data / "problems.json").read_text())["posterior"]
        print("| Problem | Seconds | Compile | Least ESS | Largest error | Bar |\n" + "|---" * 6 + "|")
        timings = {name: time_problem(data, name, problem, arguments.device) for name, problem in problems.items()}
        outcomes += [outcome for _, outcome in timings.values()]
        if arguments.device == "cpu" and not arguments.no_peers:
            ours, peer = timings["lynx_hare"][0], emcee_rate(data, problems["lynx_hare"])
            ratio = ours / (peer * len(os.sched_getaffinity(0)))
            outcomes.append(verdict(True, ratio >= EMCEE_BAR))
            print(f"\nlynx_hare: {ours:.0f} effective draws a second, and emcee {peer:.0f} on one core.", end=" ")
            print(f"That is {ratio:.0f}× emcee on every core; the bar is {EMCEE_BAR}×, {outcomes[-1]}.")
        print()
    outcomes.append(time_pixels(arguments.device, not arguments.no_peers))
    return 0 if set(outcomes) == {"met"} else 1


if __name__ == "__main__":
    sys.exit(main())
