"""Stand-ins for numbers, which write down as a formula what NumPy is asked to do with them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray


class UntraceableError(Exception):
    """Its text says why."""


# How tightly an expression binds.
_TEST, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)

# By a ufunc's name: its text, how tightly that binds, and how tightly each operand must.
_OPERATORS: dict[str, tuple[str, int, tuple[int, ...]]] = {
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
_FUNCTIONS = {name: name for name in _SAME_NAMES.split()} | {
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


def _clip(value: Any, a_min: Any = None, a_max: Any = None, **ends: Any) -> Any:
    low, high = ends.get("min", a_min), ends.get("max", a_max)
    value = value if low is None else np.maximum(value, low)
    return value if high is None else np.minimum(value, high)


def _flatten(value: "Symbol", *shape: Any) -> "Symbol":
    if shape not in [(), (-1,), ((-1,),)]:
        raise UntraceableError("values can only be flattened, in C's order")
    if len(value.shape) > 1:
        value.trace.image_shape = value.shape
    return Symbol(value.trace, value.text, value.binding, (math.prod(value.shape),), value.uses)


def _concatenate(parts: Any) -> Any:
    trace = next(iter(_symbols_in(parts))).trace
    shapes = [part.shape if isinstance(part, Symbol) else np.shape(part) for part in parts]
    if not trace.takes_arrays or trace.part_sizes or any(len(shape) != 1 for shape in shapes):
        raise UntraceableError("only curve_fit joins curves, and only once. Give a formula several responses")
    trace.part_sizes = [size for (size,) in shapes]
    numbers = np.repeat(np.arange(len(parts)), trace.part_sizes)
    flat = [trace.symbol_of(part) for part in parts]
    flat = [Symbol(trace, part.text, part.binding, (), part.uses) for part in flat]
    return _select([numbers == at for at in range(len(flat) - 1)], flat[:-1], flat[-1])


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(test, choice, default)
    return default


# What the formula has no name for, in terms of what it has.
_REWRITES: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "copy": lambda x: x,
    "atleast_1d": lambda x: x,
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
    "zeros_like": lambda _, dtype=None: 0.0,
    "ones_like": lambda _, dtype=None: 1.0,
    "full_like": lambda _, fill_value, dtype=None: fill_value,
    "polyval": lambda p, x: sum(own * x**power for power, own in enumerate(reversed(p))),
    "conj": np.conjugate,
    "astype": lambda x, dtype: x if np.dtype(dtype).kind in "fc" else _apply(f"astype({dtype})", x),
    "ravel": _flatten,
    "flatten": _flatten,
    "reshape": _flatten,
    "concatenate": _concatenate,
    "hstack": _concatenate,
}


@dataclass
class Trace:
    """What one call of a function has used. `takes_arrays` lets arrays of numbers become columns."""

    names: set[str]
    takes_arrays: bool
    definitions: dict[str, str] = field(default_factory=dict)
    columns: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    # That of the last value to be flattened, as a function of an image is.
    image_shape: tuple[int, ...] | None = None
    # Of the curves that were joined end to end.
    part_sizes: list[int] = field(default_factory=list)

    def on_every_row(self, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """A column, with a value for each of the function's."""
        own = self.columns[name]
        if own.size == math.prod(shape):
            return own.ravel()
        if self.part_sizes:
            # The other parts do not read it.
            return np.concatenate([np.resize(own, size) for size in self.part_sizes])
        return np.broadcast_to(own, self.image_shape or shape).ravel()

    def new_name(self, wanted: str) -> str:
        name, count = wanted, 1
        while name.lower() in map(str.lower, self.names):
            count += 1
            name = f"{wanted}{count}"
        self.names.add(name)
        return name

    def named(self, name: str, shape: tuple[int, ...] = ()) -> "Symbol":
        return Symbol(self, name if name.isidentifier() else f"`{name}`", _ATOM, shape, frozenset([name]))

    def symbol_of(self, value: Any) -> "Symbol":
        if isinstance(value, Symbol):
            return value
        array = np.asarray(value)
        if array.dtype == object and array.size == 1 and isinstance(array.item(), Symbol):
            return self.symbol_of(array.item())
        if array.dtype.kind not in "biufc":
            raise UntraceableError(
                "it makes an array of traced values. Work on whole arrays, and write out sums of terms"
            )
        if array.dtype.kind == "c":
            imaginary = self.symbol_of(array.imag) * Symbol(self, "1j", _ATOM)
            return self.symbol_of(self.symbol_of(array.real) + imaginary)
        return self._number(float(array.item())) if array.size == 1 else self._column(array.astype(np.float64))

    def _number(self, number: float) -> "Symbol":
        if not math.isfinite(number):
            return Symbol(self, f"{0 if math.isnan(number) else np.sign(number):g}/0", _PRODUCT)
        text = "pi" if number == math.pi and "pi" not in map(str.lower, self.names) else repr(number)
        return Symbol(self, text.removesuffix(".0"), _SIGN if text.startswith("-") else _ATOM)

    def _column(self, array: NDArray[np.float64]) -> "Symbol":
        if not self.takes_arrays:
            raise UntraceableError("it uses an array that is none of its arguments. Make that a column of the data")
        if not (is_finite := np.isfinite(array)).all():
            # A fit would drop these rows, though a where() may never use their values.
            kept = self.symbol_of(np.where(is_finite, array, np.sign(np.nan_to_num(array))))
            return _apply("where", is_finite, kept, kept / 0)
        name = next((name for name, known in self.columns.items() if np.array_equal(known, array)), None)
        self.columns[name := name or self.new_name("x")] = array
        return self.named(name, array.shape)


class Symbol(NDArrayOperatorsMixin):
    # Or a Series would apply an operator to each of its elements.
    __pandas_priority__ = 5000

    def __init__(
        self, trace: Trace, text: str, binding: int, shape: tuple[int, ...] = (), uses: frozenset[str] = frozenset()
    ) -> None:
        self.trace, self.text, self.binding, self.shape, self.uses = trace, text, binding, shape, uses

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        # `y += ...` comes with an `out`, but takes what is returned.
        if method != "__call__" or options:
            raise UntraceableError(f"a formula has no {ufunc.__name__} with {', '.join(options) or method}")
        return _apply(ufunc.__name__, *inputs)

    def __array_function__(self, function: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
        if function is np.copyto:
            raise UntraceableError("an array cannot be filled with a traced value. Use it as it is, or numpy.where")
        return _apply(function.__name__, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name not in _FUNCTIONS and name not in _REWRITES:
            raise AttributeError(f"a formula has no {name}")
        if name in ("real", "imag"):
            return _apply(name, self)
        return lambda *args, **options: _apply(name, self, *args, **options)

    def __bool__(self) -> NoReturn:
        raise UntraceableError("a branch cannot depend on a traced value. Use numpy.where, minimum or maximum")

    def __float__(self) -> NoReturn:
        raise UntraceableError("a plain number is needed there. Use NumPy's functions, and numpy.where to fill parts")

    __int__ = __index__ = __complex__ = __float__


def _symbols_in(values: Iterable[Any]) -> Iterable[Symbol]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _symbols_in(value)
        elif isinstance(value, Symbol):
            yield value


def _apply(name: str, *args: Any, **options: Any) -> Symbol:
    trace = next(iter(_symbols_in([*args, *options.values()]))).trace
    if name in _REWRITES:
        return trace.symbol_of(_REWRITES[name](*args, **options))
    if options or not (name in _OPERATORS or name in _FUNCTIONS):
        raise UntraceableError(f"a formula has no {name}" + (f" with {', '.join(options)}" if options else ""))
    operands = [trace.symbol_of(value) for value in args]
    if name in _OPERATORS:
        pattern, binding, needs = _OPERATORS[name]
        texts = (
            own.text if own.binding >= need else f"({own.text})" for own, need in zip(operands, needs, strict=True)
        )
        text = pattern.format(*texts)
    else:
        text, binding = f"{_FUNCTIONS[name]}({', '.join(own.text for own in operands)})", _ATOM
    # A value that is used twice is written twice, so a loop would double the text on each turn.
    longest = 300
    if len(text) > longest:
        if text not in trace.definitions:
            trace.definitions[text] = trace.new_name("part")
        text, binding = trace.definitions[text], _ATOM
    shape = np.broadcast_shapes(*(own.shape for own in operands))
    return Symbol(trace, text, binding, shape, frozenset().union(*(own.uses for own in operands)))
