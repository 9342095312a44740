"""Stand-ins for numbers and arrays, which record what NumPy is asked to do with them."""

import functools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ._expressions import FUNCTIONS, OPERATORS, Node, UntraceableError, constant, is_test, operate
from ._rearranging import Gathering, Places, join, take


def _clip(value: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **ends: Any) -> Any:
    low, high = ends.pop("min", a_min), ends.pop("max", a_max)
    if ends:
        raise UntraceableError(f"a formula has no clip with {', '.join(ends)}")
    value = value if low is None else np.maximum(value, low)
    return np.positive(value if high is None else np.minimum(value, high), out=out)


def _astype(value: "Symbol", dtype: Any) -> Any:
    kind = np.dtype(dtype).kind
    if is_test(value.node) and kind in "iuf":
        return 1 * value
    if kind not in "fc":
        raise UntraceableError(f"a formula has no astype({np.dtype(dtype)})")
    return value if kind == "f" else _as_complex(value)


def _as_complex(value: Any) -> Any:
    return value + 0j


def _diff(values: "Symbol", n: int = 1, axis: int = -1) -> Any:
    places = np.moveaxis(values.places(), axis, 0)
    later, earlier = (values.ravel()[np.moveaxis(own, 0, axis)] for own in (places[1:], places[:-1]))
    return values if n == 0 else _diff(later - earlier, n - 1, axis)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(test, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **options: Any) -> Any:
    tests = condlist if isinstance(condlist, list | tuple) else [condlist]
    values = [own(x, *args, **options) if callable(own) else own for own in funclist]
    # Unlike in select, the last test that holds wins.
    return _select(tests[::-1], values[: len(tests)][::-1], *values[len(tests) :])


def _sum(values: "Symbol", axis: int | None = None) -> Any:
    values.trace.require_arrays()
    places = values.places().ravel() if axis is None else np.moveaxis(values.places(), axis, 0)
    most_terms = 200
    if len(places) > most_terms:
        raise UntraceableError(f"a formula has no sum of {len(places)} traced values. It may have {most_terms}")
    return functools.reduce(operator.add, (_picked([values], own) for own in places))


def _matmul(left: "Symbol", right: "Symbol") -> Any:
    if right.ndim <= 1:
        return _sum(left * right, -1)
    return _sum(left[..., None] * (right if left.ndim == 1 else right[..., None, :, :]), -2)


def _picked(parts: list["Symbol"], places: Any) -> "Symbol":
    return Symbol(parts[0].trace, join([(own.node, own.shape) for own in parts], np.asarray(places)), np.shape(places))


def _places_of(parts: list["Symbol"]) -> list[Places]:
    firsts = np.cumsum([0, *(own.size for own in parts[:-1])])
    return [np.asarray(own.places() + first) for own, first in zip(parts, firsts, strict=True)]


def _moving(function: Callable[..., Any]) -> Callable[..., "Symbol"]:
    """NumPy moves the elements' indices, which shows where it would have put the elements."""

    def moved(values: "Symbol", *args: Any, **options: Any) -> "Symbol":
        before = values.places()
        after = function(before, *args, **options)
        is_view = values.ndim > 0 and np.may_share_memory(before, after)
        return View(values, after) if is_view else _picked([values], after)

    return moved


def _joining(function: Callable[..., Any]) -> Callable[..., Any]:
    def joined(arrays: Any, *args: Any, **options: Any) -> "Symbol":
        parts = _as_symbols(arrays)
        parts[0].trace.require_arrays()
        return _picked(parts, function(_places_of(parts), *args, **options))

    return joined


# What the formula has no name for, in terms of what it has.
_REWRITES: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "copy": lambda x: x,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "ceil": lambda x: -np.floor(-x),
    "floor_divide": lambda x, y: np.floor(x / y),
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "deg2rad": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
    "heaviside": lambda x, middle: np.where(x == 0, middle, x > 0),
    "logaddexp": lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "logit": lambda x: np.log(x / (1 - x)),
    "ndtr": lambda x: _apply("erfc", -x / math.sqrt(2)) / 2,
    "clip": _clip,
    "select": _select,
    "piecewise": _piecewise,
    "zeros_like": lambda x, dtype=None: np.full_like(x, 0.0),
    "ones_like": lambda x, dtype=None: np.full_like(x, 1.0),
    "full_like": lambda x, fill_value, dtype=None: np.where(True, fill_value, x),
    "polyval": lambda p, x: sum(own * x**power for power, own in enumerate(reversed(p))),
    "conj": np.conjugate,
    "astype": _astype,
    "diff": _diff,
    "sum": _sum,
    "mean": lambda x, axis=None: _sum(x, axis) / (x.size if axis is None else x.shape[axis]),
    "matmul": lambda *pair: _matmul(*_as_symbols(pair)),
    "dot": lambda x, y: x * y if 0 in (np.ndim(x), np.ndim(y)) else _matmul(*_as_symbols([x, y])),
    "outer": lambda x, y: np.ravel(x)[:, None] * np.ravel(y),
    "append": lambda *pair, axis=None: _joining(np.concatenate)(pair, axis=axis),
    "flatten": _moving(np.ndarray.flatten),
    **{own.__name__: _moving(own) for own in (np.ravel, np.reshape, np.squeeze, np.transpose, np.atleast_1d)},
    **{own.__name__: _joining(own) for own in (np.concatenate, np.hstack, np.vstack, np.stack, np.column_stack)},
}
_ON_BOOLEANS = {"add": "logical_or", "multiply": "logical_and"}


@dataclass
class Trace:
    """One call of a function. With `takes_arrays` its data is numbers, and otherwise a name for each column."""

    takes_arrays: bool

    def named(self, name: str, is_column: bool = False) -> "Symbol":
        return Symbol(self, Node("name", value=name), (1,) if is_column else ())

    def require_arrays(self) -> None:
        if not self.takes_arrays:
            raise UntraceableError("only curve_fit indexes, joins or sums arrays. Write out the terms or the responses")

    def symbol_of(self, value: Any) -> "Symbol":
        if isinstance(value, Symbol):
            return value
        if isinstance(value, int | float):
            return Symbol(self, Node("constant", value=float(value)))
        array = np.asarray(value)
        if array.dtype.kind not in "biufcO" or (array.dtype == object and array.ndim == 0 and array.item() is value):
            raise UntraceableError(f"{value!r:.40} is not a number")
        if array.size != 1 and not self.takes_arrays:
            raise UntraceableError("it uses an array that is none of its arguments. Make that a column of the data")
        if array.dtype == object:
            return self._gathered([self.symbol_of(own) for own in array.flat], array.shape)
        if array.dtype.kind == "c":
            return self.symbol_of(array.real + self.symbol_of(array.imag) * Symbol(self, Node("1j")))
        return Symbol(self, constant(array), array.shape)

    def _gathered(self, items: list["Symbol"], shape: tuple[int, ...]) -> "Symbol":
        """NumPy takes a traced value for one element, even where it stands for a whole array."""
        shapes = {own.shape for own in items}
        if shapes == {()}:
            return Symbol(self, Gathering(shape).gather(tuple(own.node for own in items)), shape)
        places = np.arange(sum(own.size for own in items))
        return _picked(items, places.reshape(shape + shapes.pop()) if len(shapes) == 1 else places)


class Symbol(NDArrayOperatorsMixin):
    """It has no length, or NumPy would take it apart to make an array of it."""

    # Or a Series would apply an operator to each of its elements.
    __pandas_priority__ = 5000

    def __init__(self, trace: Trace, node: Node, shape: tuple[int, ...] = ()) -> None:
        self.trace, self._node, self.shape = trace, node, shape
        self.ndim, self.size = len(shape), math.prod(shape)

    @property
    def node(self) -> Node:
        return self._node

    def write(self, node: Node) -> None:
        self._node = node

    def places(self) -> Places:
        return np.arange(self.size).reshape(self.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = (None,), **options: Any) -> Any:
        if method != "__call__" or options:
            raise UntraceableError(f"a formula has no {ufunc.__name__} with {', '.join(options) or method}")
        result = _apply(ufunc.__name__, *inputs)
        # An array of numbers cannot take it, but `y += ...` then goes on with what is returned.
        if not isinstance(out[0], Symbol) or out[0].ndim == 0:
            return result
        out[0].write(result.node)
        return out[0]

    def __array_function__(self, function: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
        if function is np.copyto:
            raise UntraceableError("an array cannot be filled with a traced value. Use it as it is, or numpy.where")
        if function in (np.shape, np.ndim, np.size):
            return function(np.broadcast_to(0, self.shape), *args[1:], **options)
        # These share the names of the real functions.
        if function is getattr(np.emath, function.__name__, None):
            return _apply(function.__name__, _as_complex(args[0]), *args[1:], **options)
        return _apply(function.__name__, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name in ("real", "imag", "T"):
            return _apply("transpose" if name == "T" else name, self)
        if name not in FUNCTIONS and name not in _REWRITES:
            raise AttributeError(f"a formula has no {name}")
        return lambda *args, **options: _apply(name, self, *args, **options)

    def reshape(self, *shape: Any, **options: Any) -> "Symbol":
        return _moving(np.ndarray.reshape)(self, *shape, **options)

    def __getitem__(self, key: Any) -> "Symbol":
        self.trace.require_arrays()
        return _moving(operator.getitem)(self, _plain_index(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, Symbol):
            self.write(_apply("where", key, value, self).node)
            return
        self.trace.require_arrays()
        parts = [self, self.trace.symbol_of(value)]
        places, given = _places_of(parts)
        places[_plain_index(key)] = given
        self.write(_picked(parts, places).node)

    def __bool__(self) -> NoReturn:
        raise UntraceableError("a branch cannot depend on a traced value. Use numpy.where, minimum or maximum")

    def __float__(self) -> NoReturn:
        raise UntraceableError("a plain number is needed there. Use NumPy's functions, and numpy.where to fill parts")

    __int__ = __index__ = __complex__ = __float__


class View(Symbol):
    """Some elements of another array. A write to either shows in both."""

    def __init__(self, base: Symbol, places: Places) -> None:
        super().__init__(base.trace, take(base.node, base.shape, places), places.shape)
        self._base, self._taken_from, self._places = base, base.node, places

    @property
    def node(self) -> Node:
        if (latest := self._base.node) is not self._taken_from:
            self._node, self._taken_from = take(latest, self._base.shape, self._places), latest
        return self._node

    def write(self, node: Node) -> None:
        places = self._base.places()
        places.flat[self._places.ravel()] = places.size + np.arange(self.size)
        self._base.write(join([(self._base.node, places.shape), (node, self.shape)], places))


def _symbols_in(values: Iterable[Any]) -> Iterable[Symbol]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _symbols_in(value)
        elif isinstance(value, Symbol):
            yield value


def _as_symbols(values: Any) -> list[Symbol]:
    trace = next(iter(_symbols_in([values]))).trace
    return [trace.symbol_of(own) for own in values]


def _plain_index(key: Any) -> Any:
    if list(_symbols_in([key])):
        raise UntraceableError("an index cannot depend on a traced value. Use numpy.where")
    return key


def _is_boolean(value: Any) -> bool:
    return is_test(value.node) if isinstance(value, Symbol) else np.asarray(value).dtype == bool


def _apply(name: str, *args: Any, **options: Any) -> Symbol:
    trace = next(iter(_symbols_in([*args, *options.values()]))).trace
    if name in _REWRITES:
        result = trace.symbol_of(_REWRITES[name](*args, **options))
        # A copy must not change with its original.
        is_new_view = isinstance(result, View) and result is not args[0]
        return result if is_new_view else Symbol(trace, result.node, result.shape)
    if options or not (name in OPERATORS or name in FUNCTIONS):
        raise UntraceableError(f"a formula has no {name}" + (f" with {', '.join(options)}" if options else ""))
    if name in _ON_BOOLEANS and all(map(_is_boolean, args)):
        name = _ON_BOOLEANS[name]
    operands = [trace.symbol_of(value) for value in args]
    shapes = {own.shape for own in operands}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    return Symbol(trace, operate(name, tuple(own.node for own in operands)), shape)
