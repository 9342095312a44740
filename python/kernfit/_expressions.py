"""What a traced function has computed, as a graph of operations, and that graph as a formula."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


class UntraceableError(Exception):
    """Its text says why."""


# How tightly an expression binds.
_TEST, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)

# By a ufunc's name: its text, how tightly that binds, and how tightly each operand must.
OPERATORS: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "add": ("{0} + {1}", _SUM, (_SUM, _PRODUCT)),
    "subtract": ("{0} - {1}", _SUM, (_SUM, _PRODUCT)),
    "multiply": ("{0}*{1}", _PRODUCT, (_PRODUCT, _POWER)),
    "divide": ("{0}/{1}", _PRODUCT, (_PRODUCT, _POWER)),
    "negative": ("-{0}", _SIGN, (_POWER,)),
    "power": ("{0}^{1}", _POWER, (_ATOM, _ATOM)),
    "float_power": ("{0}^{1}", _POWER, (_ATOM, _ATOM)),
    "square": ("{0}^2", _POWER, (_ATOM,)),
    "logical_not": ("!{0}", _TEST, (_ATOM,)),
    "invert": ("!{0}", _TEST, (_ATOM,)),
} | {
    name: (f"{{0}} {sign} {{1}}", _TEST, (_SUM, _SUM))
    for name, sign in {
        "less": "<",
        "less_equal": "<=",
        "greater": ">",
        "greater_equal": ">=",
        "equal": "==",
        "not_equal": "!=",
        "logical_and": "&",
        "bitwise_and": "&",
        "logical_or": "|",
        "bitwise_or": "|",
    }.items()
}

# NumPy's and scipy.special's names, with the formula's.
_SAME_NAMES = """sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh
arccosh arctanh sign floor hypot erf erfc erfcx gamma j0 j1 i0 i1 sinc where"""
FUNCTIONS = {name: name for name in _SAME_NAMES.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "minimum": "min",
    "maximum": "max",
    "conjugate": "conj",
    "real": "re",
    "imag": "im",
    "angle": "arg",
    "gammaln": "lgamma",
    "voigt_profile": "voigt",
}


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An operation on each element. A leaf is a "name", a "constant" whose value is a number or an array, or "1j"."""

    operation: str
    operands: tuple["Node", ...] = ()
    value: Any = None


def is_test(node: Node) -> bool:
    return node.operation in OPERATORS and OPERATORS[node.operation][1] == _TEST


def constant(array: NDArray[Any]) -> Node:
    if array.size == 1 or (array.size > 0 and (array == array.flat[0]).all()):
        return Node("constant", value=float(array.flat[0]))
    if (is_finite := np.isfinite(array)).all():
        return Node("constant", value=array.astype(np.float64))
    # A fit would drop these rows, though a where() may never use their values.
    kept = constant(np.where(is_finite, array, np.sign(np.nan_to_num(array))))
    return Node("where", (constant(is_finite), kept, Node("divide", (kept, Node("constant", value=0.0)))))


def operate(operation: str, operands: tuple[Node, ...]) -> Node:
    if operation == "where" and isinstance(operands[0].value, float):
        return operands[1] if operands[0].value else operands[2]
    return Node(operation, operands)


def operands_first(root: Node) -> Iterator[Node]:
    """Each node once. A long loop makes a graph too deep for recursion."""
    done: set[Node] = set()
    waiting = [root]
    while waiting:
        if missing := [own for own in waiting[-1].operands if own not in done]:
            waiting += reversed(missing)
        elif (node := waiting.pop()) not in done:
            done.add(node)
            yield node


def new_name(wanted: str, taken: Iterable[str]) -> str:
    lowered = set(map(str.lower, taken))
    name, count = wanted, 1
    while name.lower() in lowered:
        count += 1
        name = f"{wanted}{count}"
    return name


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


class Model:
    """A graph as text. Its arrays become `columns`, with a value for each element of `shape`."""

    def __init__(self, root: Node, shape: tuple[int, ...], taken: Iterable[str]) -> None:
        self.root, self.shape, self.names = root, shape, set(taken)
        self.columns: dict[str, NDArray[np.float64]] = {}
        # The arguments that it depends on.
        self.uses: set[str] = set()
        self._definitions: dict[str, str] = {}
        self._written: dict[Node, tuple[str, int]] = {}
        for node in operands_first(root):
            self._written[node] = self._operation(node) if node.operands else self._leaf(node)
        self.text = self._written[root][0]

    def formula(self, response: str | None = None) -> str:
        definitions = [f"{name} = {text}" for text, name in self._definitions.items()]
        return "\n".join([*definitions, self.text if response is None else f"{_quoted(response)} ~ {self.text}"])

    def add_name(self, wanted: str) -> str:
        self.names.add(name := new_name(wanted, self.names))
        return name

    def _leaf(self, node: Node) -> tuple[str, int]:
        if node.operation == "name":
            self.uses.add(node.value)
            return _quoted(node.value), _ATOM
        if node.operation == "1j":
            return "1j", _ATOM
        return self._number(node.value) if isinstance(node.value, float) else (self._column(node.value), _ATOM)

    def _number(self, number: float) -> tuple[str, int]:
        if not math.isfinite(number):
            return f"{0 if math.isnan(number) else np.sign(number):g}/0", _PRODUCT
        text = "pi" if number == math.pi and "pi" not in map(str.lower, self.names) else repr(number)
        return text.removesuffix(".0"), _SIGN if text.startswith("-") else _ATOM

    def _column(self, array: NDArray[np.float64]) -> str:
        values = np.broadcast_to(array, self.shape).flatten()
        name = next((name for name, known in self.columns.items() if np.array_equal(known, values)), None)
        self.columns[name := name or self.add_name("x")] = values
        return name

    def _operation(self, node: Node) -> tuple[str, int]:
        operands = [self._written[own] for own in node.operands]
        if node.operation in OPERATORS:
            pattern, binding, needs = OPERATORS[node.operation]
            texts = (own if binds >= need else f"({own})" for (own, binds), need in zip(operands, needs, strict=True))
            text = pattern.format(*texts)
        else:
            text, binding = f"{FUNCTIONS[node.operation]}({', '.join(own for own, _ in operands)})", _ATOM
        # A value that is used twice is written twice, so a loop would double the text on each turn.
        longest = 300
        if len(text) <= longest:
            return text, binding
        if text not in self._definitions:
            self._definitions[text] = self.add_name("part")
        return self._definitions[text], _ATOM
