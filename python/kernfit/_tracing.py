"""From a NumPy function to a formula that gives the same values."""

import functools
import inspect
import linecache
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._expressions import Model, UntraceableError
from ._feedback import unwarned
from ._grid import grid
from ._symbols import Trace
from ._tables import as_dict

Function: TypeAlias = Callable[..., Any]


def _refusal(function: Function, reason: str) -> _native.OptionError:
    return _native.OptionError(f"cannot make a formula of {getattr(function, '__name__', 'the function')}: {reason}.")


def _failed_call(error: Exception) -> str:
    """The innermost call in the user's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = {"kernfit", "numpy", "scipy", "pandas"}
    own = [frame for frame in frames if not libraries & set(Path(frame.filename).parts[-4:-1])]
    if not own:
        return "its result"
    frame = own[-1]
    line = linecache.getline(frame.filename, frame.lineno or 0).encode()
    call = line[frame.colno : frame.end_colno if frame.end_lineno == frame.lineno else None].decode().strip()
    return f"`{call}` in line {frame.lineno}" if call else f"line {frame.lineno}"


def run_traced(function: Function, trace: Trace, arguments: list[Any], taken: Iterable[str]) -> Model:
    """The names that the model makes up are none of those `taken`."""
    try:
        with np.errstate(all="ignore"):
            result = trace.symbol_of(function(*arguments))
    except (UntraceableError, TypeError, ValueError, IndexError, AttributeError) as error:
        # NumPy wraps what is raised while it fills an array.
        cause = error.__cause__ if isinstance(error.__cause__, UntraceableError) else error
        reason = str(cause).rstrip(".").replace("'Symbol' object", "a traced value")
        raise _refusal(function, f"at {_failed_call(error)}, {reason}") from error
    model = Model(result.node, result.shape, taken)
    if not model.uses:
        raise _refusal(function, "its result does not depend on its parameters, as when it catches every exception")
    return model


def evaluate(model: Model, columns: Mapping[str, Any], values: Mapping[str, float]) -> Any:
    params = {name: value for name, value in values.items() if name in model.uses}
    with unwarned():
        table = grid(params, model=model.formula(), data=columns or None)
    assert table is not None
    return list(table.values())[-1]


def check_trace(
    function: Function, model: Model, columns: Mapping[str, Any], values: Mapping[str, float], expected: Any
) -> None:
    """A function can do what leaves no trace, such as look at its arguments' types or keep state between calls."""
    if np.iscomplexobj(expected):
        raise _refusal(function, "its values are complex. Return their real parts, or their sizes")
    found, expected = evaluate(model, columns, values), np.ravel(expected)
    if found.size not in (1, expected.size):
        raise _refusal(function, f"it gives {expected.size} values where its trace, {model.text}, gives {found.size}")
    found, expected = np.broadcast_arrays(found, expected)
    # A formula avoids some overflows that NumPy does not.
    comparable = np.isfinite(expected)
    found, expected = found[comparable], expected[comparable]
    # Wide enough for a function that works in float32, or whose terms cancel.
    differs = ~(np.abs(found - expected) <= 1e-5 * np.abs(expected).max(initial=0))
    if differs.any():
        at = differs.argmax()
        raise _refusal(function, f"it gives {expected[at]:.7g} where its trace, {model.text}, gives {found[at]:.7g}")


def trial_values(names: list[str]) -> dict[str, float]:
    return dict(zip(names, np.random.default_rng(0).uniform(0.5, 1.5, len(names)).tolist(), strict=True))


def _by_name(function: Function) -> tuple[list[str], Function]:
    """The arguments that are to be given, and a function of them in that order. A flag keeps its default."""
    wanted = [
        own
        for own in inspect.signature(function).parameters.values()
        if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)
        and (own.default is own.empty or (type(own.default) in (int, float) and own.kind != own.KEYWORD_ONLY))
    ]
    unnamed = sum(own.kind == own.POSITIONAL_ONLY for own in wanted)
    names = [own.name for own in wanted]
    if not names:
        raise _refusal(function, "its arguments need names, as in lambda x, a, b: a*x + b")

    @functools.wraps(function)
    def call(*values: Any) -> Any:
        return function(*values[:unnamed], **dict(zip(names[unnamed:], values[unnamed:], strict=True)))

    return names.copy(), call


def _choose_response(unused: list[str], starts_with_column: bool) -> str:
    # Otherwise the column that is left may be the one that the first argument was meant for.
    if len(unused) == 1 and starts_with_column:
        return unused[0]
    if "y" not in unused:
        raise _native.OptionError('say which column the function should fit, as in response="y".')
    return "y"


def index_columns(formula: str | Function) -> list[str]:
    if callable(formula):
        return []
    if not isinstance(formula, str):
        raise TypeError(f'the formula is text, as in "y ~ a*exp(-b*x)", or a function, not a {type(formula).__name__}.')
    return _native.index_columns(formula)


def as_formula(
    function: str | Function,
    table: _native.Table,
    params: Mapping[str, Any] | None,
    response: str | None,
    has_response: bool,
    used: Sequence[Any],
) -> tuple[str, Mapping[str, Any] | None]:
    """The formula and its `params`. An argument is a column if one has its name, and otherwise a parameter.

    `used` has the options that may name a column, such as that of the sigmas.
    """
    if isinstance(function, str):
        if response is not None:
            raise _native.OptionError("response goes with a function. A formula names its own, before the ~.")
        return function, params
    names, function = _by_name(function)
    labels = {name for name in used if isinstance(name, str) and name in table.names} - {names[0]}
    data = {name: own for name, own in as_dict(table).items() if isinstance(own, np.ndarray) and name not in labels}
    params = dict(params or {})
    for name in names[1:]:
        if name in labels:
            raise _refusal(function, f"its argument {name} has the name of a column that an option uses. Rename one")
    if not any(name in data for name in names):
        others = [name for name in data if not has_response or name != (response or "y")]
        if len(others) != 1 or names[0] not in ("x", "t"):
            raise _refusal(function, f"none of its arguments is named for a column of numbers: {', '.join(data)}")
        names[0] = others[0]
    columns = [name for name in names if name in data and name not in params]
    trace = Trace(takes_arrays=False)
    model = run_traced(function, trace, [trace.named(name, name in columns) for name in names], [*names, *table.names])

    values = trial_values([name for name in names if name not in columns])
    sample = {name: data[name][:: max(1, table.rows // 1000)].astype(np.float64) for name in columns}
    is_whole = np.isfinite(list(sample.values())).all(axis=0)
    sample = {name: own[is_whole] for name, own in sample.items()}
    if is_whole.any():
        with np.errstate(all="ignore"):
            check_trace(function, model, sample, values, function(*((values | sample)[name] for name in names)))
    if response is None:
        unused = [name for name in data if name not in names]
        response = _choose_response(unused, names[0] in columns) if has_response else model.add_name("y")
    return model.formula(response), {name: None for name in values if name in model.uses} | params
