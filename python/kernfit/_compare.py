"""Ranking fits of the same data."""

import json
from collections.abc import Mapping
from typing import Any

from . import _native
from ._feedback import warn_of
from ._fit import Curve


class Comparison:
    """`fits` has a dict for each, the best first. `report` holds all that `kernfit compare --json` prints."""

    def __init__(self, report: dict[str, Any], summary: str) -> None:
        self.report = report
        self.fits: list[dict[str, Any]] = report["fits"]
        self._summary = summary

    def __repr__(self) -> str:
        return self._summary.rstrip()


def compare(*fits: Curve | Mapping[str, Curve]) -> Comparison:
    """Ranks fits by AICc, and tests whether the larger of a pair needs its extra parameters. A dict names them."""
    named = (
        fits[0]
        if len(fits) == 1 and isinstance(fits[0], Mapping)
        else {f"fit {at + 1}": fit for at, fit in enumerate(fits)}
    )
    curves = [fit._curve for fit in named.values() if isinstance(fit, Curve)]
    if len(curves) < len(named):
        raise TypeError("compare takes results of kernfit.fit or kernfit.load, or one dict of them.")
    report, summary = _native.compare(curves, list(map(str, named)))
    comparison = Comparison(json.loads(report), summary)
    warn_of(comparison.report["notes"])
    return comparison
