"""Parameter axes, and the rows of their grid."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from . import _native
from ._feedback import Progress, warn_of, watching
from ._files import FilePath
from ._tables import as_dict, as_table


def as_axes(params: Mapping[str, Any] | None) -> list[_native.Axis]:
    return [_as_axis(name, span) for name, span in ({} if params is None else params).items()]


def as_start(start: Mapping[str, float] | None) -> dict[str, float]:
    if start is not None and not hasattr(start, "items"):
        raise TypeError('start gives each value by name, as in {"a": 1, "b": 0.5}.')
    return {} if start is None else dict(start)


def _as_axis(name: str, span: Any) -> _native.Axis:
    if span is None:
        return _native.Axis(name, -np.inf, np.inf, 0, False)
    if isinstance(span, str):
        return _native.Axis.parse(f"{name}={span}")
    if isinstance(span, tuple) or (isinstance(span, list) and span[-1:] == ["log"]):
        return _as_range(name, tuple(span))
    if isinstance(span, list) and len(span) == 2:
        raise _native.OptionError(
            f'the axis "{name}" could be a range or two values. Write {tuple(span)} or numpy.array({span}).'
        )
    values = np.ascontiguousarray(span, np.float64)
    if values.ndim != 1 or values.size == 0:
        raise _native.OptionError(f'the axis "{name}" needs a tuple for a range, a number, or a list of numbers.')
    return _native.Axis.listing(name, values)


def _as_range(name: str, span: tuple[Any, ...]) -> _native.Axis:
    is_log = span[-1:] == ("log",)
    numbers = span[:-1] if is_log else span
    are_numbers = len(numbers) in (2, 3) and all(isinstance(number, Real) for number in numbers)
    if not are_numbers or not all(1 <= count < 2**63 and count == int(count) for count in numbers[2:]):
        raise _native.OptionError(f'the axis "{name}" must be (low, high), then any count, then any "log", not {span}.')
    return _native.Axis(name, float(numbers[0]), float(numbers[1]), int(sum(numbers[2:])), is_log)


def grid(
    params: Mapping[str, Any],
    *,
    first: int = 0,
    count: int | None = None,
    model: str | None = None,
    data: Any = None,
    path: FilePath | None = None,
    progress: Progress = False,
) -> dict[str, Any] | None:
    """`count` rows of a grid from number `first`, as a dict of columns. The last axis runs fastest.

    `model` adds a formula's value, and `data` makes its rows the fastest axis. With `path`, the rows are streamed to
    that CSV or .npy file, and nothing is returned.
    """
    options = {"first": first, "count": count, "model": model, "path": path}
    with watching(progress, "writing") as on_progress:
        table = _native.grid(as_axes(params), None if data is None else as_table(data), options, on_progress)
    if table is None:
        return None
    warn_of(table.notes)
    return as_dict(table)
