"""A formula works on each row alone, so moving a traced array's elements means moving those of its constants."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._expressions import Node, UntraceableError, constant, operands_first, operate

Places = NDArray[np.intp]


def take(root: Node, shape: tuple[int, ...], places: Places) -> Node:
    """The elements of an array of that shape at these flat indices."""
    moved: dict[Node, Node] = {}
    for node in operands_first(root):
        if isinstance(node.value, np.ndarray):
            moved[node] = constant(np.asarray(np.broadcast_to(node.value, shape).flat[places]))
        else:
            operands = tuple(moved[own] for own in node.operands)
            moved[node] = node if operands == node.operands else operate(node.operation, operands)
    return moved[root]


def _own_or_first(values: NDArray[Any], is_own: NDArray[np.bool_]) -> NDArray[Any]:
    """A branch is worked out on every row, so it gets harmless values on those of the others."""
    return np.where(is_own, values, values[is_own][0])


def _choose(branches: list[tuple[NDArray[np.bool_], Node]]) -> Node:
    _, chosen = branches[-1]
    for is_own, node in reversed(branches[:-1]):
        chosen = operate("where", (constant(is_own), node, chosen))
    return chosen


def join(parts: Sequence[tuple[Node, tuple[int, ...]]], places: Places) -> Node:
    """The elements at these indices of several arrays, flattened and laid end to end."""
    branches, first = [], 0
    for node, shape in parts:
        end = first + int(np.prod(shape))
        if (is_own := np.asarray((places >= first) & (places < end))).any():
            branches.append((is_own, take(node, shape, _own_or_first(places, is_own) - first)))
        first = end
    return _choose(branches) if branches else constant(places)


class Gathering:
    """Finds one graph for an array of graphs of single numbers. Where they differ in a constant, it has an array."""

    # A recurrence over the rows has another graph for each, and would pass these.
    MOST_DEPTH, MOST_NODES = 200, 4000

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._known: dict[tuple[Node, ...], Node] = {}

    def gather(self, nodes: tuple[Node, ...], depth: int = 0) -> Node:
        if depth > self.MOST_DEPTH or len(self._known) > self.MOST_NODES:
            raise UntraceableError("its rows have too many different formulas, as when each depends on the one before")
        if nodes not in self._known:
            self._known[nodes] = nodes[0] if nodes.count(nodes[0]) == len(nodes) else self._by_kind(nodes, depth)
        return self._known[nodes]

    def _by_kind(self, nodes: tuple[Node, ...], depth: int) -> Node:
        kinds = np.array([f"name {node.value}" if node.operation == "name" else node.operation for node in nodes])
        branches = []
        for kind in np.unique(kinds):
            is_own = kinds == kind
            alike = [nodes[at] for at in _own_or_first(np.arange(len(nodes)), is_own).tolist()]
            if kind == "constant":
                node = constant(np.reshape([own.value for own in alike], self._shape))
            else:
                operands = [self.gather(each, depth + 1) for each in zip(*(own.operands for own in alike), strict=True)]
                node = operate(alike[0].operation, tuple(operands)) if operands else alike[0]
            branches.append((is_own.reshape(self._shape), node))
        return _choose(branches)
