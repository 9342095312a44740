"""Of the answers that give one and the same curve, the one with a start's signs and order of terms."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._expressions import Model, Node, operands_first
from ._tracing import evaluate

Floats = NDArray[np.float64]
# Where each value comes from, and its sign.
Change = tuple[NDArray[np.intp], Floats]


def _terms(model: Model, names: list[str]) -> list[tuple[int, ...]]:
    """The parameters of each term of a sum, in the order of their use."""
    used: dict[Node, tuple[int, ...]] = {}
    terms = set()
    for node in operands_first(model.root):
        inner = [used[own] for own in node.operands]
        is_name = node.operation == "name"
        used[node] = (names.index(node.value),) if is_name else tuple(dict.fromkeys(itertools.chain(*inner)))
        if node.operation in ("add", "subtract"):
            terms.update(inner)
    return sorted(terms)


def _flips(values: Floats, start: Floats) -> Iterator[Change]:
    # Three for the amplitude, frequency and phase of a sine.
    for count in (1, 2, 3) if len(values) <= 12 else (1, 2):
        for chosen in itertools.combinations(np.flatnonzero(np.sign(values) * start < 0), count):
            yield np.arange(len(values)), np.where(np.isin(np.arange(len(values)), chosen), -1.0, 1.0)


def _exchanges(terms: list[tuple[int, ...]], values: Floats, variances: Floats, start: Floats) -> Iterator[Change]:
    """Distances are in standard errors, so that peaks go by their places sooner than by their heights."""
    scales = variances if np.all(np.isfinite(variances) & (variances > 0)) else values**2 + np.finfo(float).tiny
    for one, other in itertools.combinations(terms, 2):
        a, b = [at for at in one if at not in other], [at for at in other if at not in one]
        if len(a) == len(b) and np.sum((values[a] - values[b]) * (start[a] - start[b]) / (scales[a] + scales[b])) < 0:
            sources = np.arange(len(values))
            sources[a + b] = b + a
            yield sources, np.ones(len(values))


def nearest_equivalent(
    model: Model, names: list[str], values: Floats, covariance: Floats, start: Floats, bounds: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    def curve_of(own: Floats) -> Any:
        return evaluate(model, model.columns, dict(zip(names, own, strict=True)))

    def is_equivalent(change: Change) -> bool:
        own = values[change[0]] * change[1]
        is_inside = np.all((bounds[0] <= own) & (own <= bounds[1]))
        return bool(is_inside and np.abs(curve_of(own) - curve).max() <= 1e-12 * np.abs(curve).max())

    curve, terms = curve_of(values), _terms(model, names)
    # With three terms or more, the exchanges could go round for ever.
    for _ in range(len(names) ** 2):
        changes = itertools.chain(_flips(values, start), _exchanges(terms, values, np.diag(covariance), start))
        if (change := next(filter(is_equivalent, changes), None)) is None:
            break
        sources, signs = change
        values, covariance = values[sources] * signs, covariance[np.ix_(sources, sources)]
        if np.isfinite(covariance).all():
            covariance *= np.outer(signs, signs)
    return values, covariance
