"""The options and the summaries of a posterior."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native

# Such as "a ~ normal(1, 0.5)", a list of those, or {"a": "normal(1, 0.5)"}.
Priors: TypeAlias = str | Iterable[str] | Mapping[str, str] | None

STATISTICS = ("mean", "sd", "q05", "q50", "q95", "ess", "rhat")


def posterior_options(posterior: bool, prior: Priors, ess: int | None, seed: int) -> dict[str, Any]:
    if not posterior and (prior or ess is not None or seed != 0):
        raise _native.OptionError("prior, ess and seed need posterior=True.")
    if isinstance(prior, Mapping):
        prior = [f"{name} ~ {distribution}" for name, distribution in prior.items()]
    texts = [prior] if isinstance(prior, str) else list(prior or ())
    if not all(isinstance(text, str) for text in texts):
        raise _native.OptionError("a prior is a text, as in 'a ~ normal(1, 0.5)'.")
    return {"priors": texts}


def summaries_of(report: dict[str, Any]) -> dict[str, dict[str, float]]:
    """From JSON, which has null for NaN."""
    return {
        name: {key: math.nan if number is None else number for key, number in entry.items()}
        for name, entry in report.items()
    }
