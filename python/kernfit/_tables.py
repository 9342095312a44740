"""Data frames, dicts of arrays and files, as the library's tables."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import to_host
from ._few_rows import few_cells, is_single
from ._files import collected, is_path, read_file

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def named_columns(data: Any) -> list[tuple[str, Any]] | None:
    """None for data whose columns have no names."""
    if _is_sparse(data):
        return None
    if isinstance(data, Mapping) or (hasattr(data, "items") and hasattr(data, "columns")):
        return [(str(name), values) for name, values in data.items()]
    names = getattr(data, "column_names", None) or getattr(data, "columns", None)
    if names is None:
        names = getattr(getattr(data, "dtype", None), "names", None)
    return None if names is None else [(str(name), data[name]) for name in names]


def _is_sparse(data: Any) -> bool:
    return hasattr(type(data), "toarray")


def unnamed_columns(data: Any, names: list[str] | None = None) -> list[tuple[str, Any]]:
    """The columns of a matrix, which are c1, c2, ... unless `names` are given."""
    if _is_sparse(data):
        data = data.toarray()
    # NumPy would make text of the numbers in a list that holds any text.
    matrix = np.asarray(to_host(data), dtype=object if isinstance(data, list | tuple) else None)
    if matrix.ndim != 2:
        raise _native.InputError(
            f"the data must be a data frame, a dict of columns or a matrix, not {matrix.ndim}-D. "
            "Reshape your data, or give one row as a dict of single values, such as dict(row)."
        )
    if matrix.shape[1] == 0:
        raise _native.InputError(f"the data has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if names is None:
        names = [f"c{place + 1}" for place in range(matrix.shape[1])]
    if len(names) != matrix.shape[1]:
        raise _native.InputError(
            f"X has {matrix.shape[1]} features, but kernfit is expecting {len(names)} features as input: "
            "columns without names are matched by their places."
        )
    return list(zip(names, matrix.T, strict=True))


def as_table(
    data: Any,
    model: _native.Model | _native.Curve | None = None,
    names: list[str] | None = None,
    labels: Sequence[str] = (),
    **reading: Any,
) -> _native.Table:
    """`model` and `reading` are for a file, `names` for a matrix, and `labels` hold categories or groups."""
    if is_path(data := collected(data)):
        return read_file(data, model, texts=labels, **reading)
    table = _native.Table()
    loose_labels = _loose_names(tuple(labels))
    for name, values in columns_of(data, names):
        holds_labels = _loosely(name) in loose_labels
        # A trained net knows which of its features are categories, whatever pandas calls them.
        if isinstance(model, _native.Model) and not holds_labels and _is_category(values):
            values = np.asarray(values)
        add_column(table, name, values, holds_labels)
    return table


def as_input_table(data: Any, model: _native.Model, names: list[str] | None, **reading: Any) -> _native.Table:
    """`as_table`, for a model to predict from. It is quick for a few rows, whose columns may come in another order."""
    if (few := few_cells(data, names)) is None:
        return as_table(data, model, names, model.categorical, **reading)
    keys, cells, rows = few
    table = _native.Table()
    declined = table.add_plain_cells(list(map(str, keys)), cells, rows)
    loose_labels = _loose_names(tuple(model.categorical)) if declined else frozenset()
    for place in declined:
        name = str(keys[place])
        values = [cells[place]] * rows if is_single(cells[place]) else cells[place]
        holds_labels = _loosely(name) in loose_labels
        if not holds_labels and (seconds := _plain_seconds(values)) is not None:
            table.add_numbers(name, seconds, True)
        else:
            add_column(table, name, data[keys[place]] if hasattr(data, "columns") else values, holds_labels)
    return table


def _plain_seconds(cells: Any) -> NDArray[np.float64] | None:
    """For cells that are all dates."""
    if type(cells) is np.ndarray and cells.dtype.kind == "M":
        return _seconds_of(cells)
    is_plain = type(cells) is list and all(isinstance(cell, str | date) for cell in cells)
    seconds = _as_seconds(list(map(str, cells))) if is_plain else None
    return np.array(seconds) if seconds else None


def _seconds_of(times: NDArray[Any]) -> NDArray[np.float64]:
    spans = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.ascontiguousarray(spans / np.timedelta64(1, "s"), np.float64)


@lru_cache
def _loose_names(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(_loosely, names))


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def columns_of(data: Any, names: list[str] | None = None) -> list[tuple[str, Any]]:
    columns = named_columns(data)
    if columns is None:
        return unnamed_columns(data, names)
    # As in a data frame, a single value stands for a whole column of it.
    rows = max((len(values) for _, values in columns if not is_single(values)), default=1)
    return [(name, [values] * rows if is_single(values) else values) for name, values in columns]


def as_dict(table: _native.Table) -> dict[str, Any]:
    return {name: table.cells(place) for place, name in enumerate(table.names)}


def unused_name(wanted: str, table: _native.Table) -> str:
    taken = {name.lower() for name in table.names}
    while wanted.lower() in taken:
        wanted += "_"
    return wanted


def name_or_add(table: _native.Table, wanted: str, column: Any, holds_labels: bool = False) -> str | None:
    """For an argument that is a column's name, its values, one number for all rows, or None."""
    if column is None or isinstance(column, str):
        return column
    name = unused_name(wanted, table)
    add_column(table, name, np.full(table.rows, column) if is_single(column) else column, holds_labels)
    return name


def cells_of(values: Any) -> list[Any]:
    """NumPy would make floats of integers that have a gap among them."""
    for method in ("to_list", "to_pylist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values) if isinstance(values, list | tuple) else np.asanyarray(to_host(values)).ravel().tolist()


def add_column(table: _native.Table, name: str, values: Any, holds_labels: bool = False) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        values = np.where(values.mask, np.array(None), values.data)
    array = np.asarray(to_host(values), dtype=object if isinstance(values, list | tuple) else None)
    kind = array.dtype.kind
    if array.ndim != 1:
        raise _native.InputError(f'column "{name}" must be 1-D, and its shape is {array.shape}.')
    is_category = _is_category(values) and kind not in "mM"
    if is_category or (holds_labels and kind in "iufO" and any(map(_is_too_long_for_a_float, cells_of(values)))):
        table.add_text(name, *as_labels(cells_of(values))[:2])
    elif kind in "iuf":
        table.add_numbers(name, np.ascontiguousarray(array, np.float64), False)
    elif kind in "mM":
        table.add_numbers(name, _seconds_of(array), kind == "M")
    elif kind == "c":
        table.add_unusable(
            name, len(array), f'column "{name}" holds complex numbers. Complex data not supported: split it in two.'
        )
    else:
        _add_objects(table, name, array, holds_labels)


def _is_category(values: Any) -> bool:
    return str(getattr(values, "dtype", "")) == "category"


def _is_too_long_for_a_float(value: Any) -> bool:
    return isinstance(value, int | np.integer) and abs(int(value)) > 2**53


def is_missing(value: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    differs = value != value
    return value is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def factorize(cells: list[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Each cell's place among the distinct values, or -1 if it is missing."""
    distinct = [value for value in dict.fromkeys(cells) if not is_missing(value)]
    places = {value: place for place, value in enumerate(distinct)}
    return np.array([places.get(cell, -1) for cell in cells], np.int32), distinct


def as_labels(cells: list[Any]) -> tuple[NDArray[np.int32], list[str], dict[str, Any]]:
    """Each cell's code, the codes' texts, and a value that each text stands for."""
    codes, distinct = factorize(cells)
    # As in a file, spaces round a cell do not count and an empty one is missing.
    texts = [(value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip() for value in distinct]
    recoded, labels = factorize([text or None for text in texts])
    return np.append(recoded, np.int32(-1))[codes], labels, dict(zip(texts, distinct, strict=True))


def _add_objects(table: _native.Table, name: str, array: NDArray[Any], holds_labels: bool) -> None:
    try:
        codes, labels, values = as_labels(array.tolist())
    except TypeError:
        return table.add_unusable(name, len(array), f'column "{name}" holds neither numbers nor text.')
    if all(isinstance(values[label], Real | Decimal) and not isinstance(values[label], bool) for label in labels):
        return table.add_numbers(name, np.array([*map(values.get, labels), np.nan], np.float64)[codes], False)
    if not holds_labels and all(isinstance(values[label], time | timedelta) for label in labels):
        return table.add_numbers(name, np.array([*(_span_of(values[label]) for label in labels), np.nan])[codes], False)
    if seconds := _as_seconds(labels):
        return table.add_numbers(name, np.array([*seconds, np.nan])[codes], True)
    if len(labels) >= 100 and sum(map(bool, map(_NUMBER.fullmatch, labels))) > 0.9 * len(labels):
        warnings.warn(
            f'column "{name}" is text, though most of its {len(labels)} values look like numbers. '
            'Convert it to numbers, or if they are categories, to the dtype "category".',
            stacklevel=5,
        )
    return table.add_text(name, codes, labels)


def _span_of(cell: time | timedelta) -> float:
    """In seconds. A time of day counts from midnight on its own clock."""
    span = cell if isinstance(cell, timedelta) else datetime.combine(date.min, cell, tzinfo=None) - datetime.min
    return span.total_seconds()


def _as_seconds(labels: list[str]) -> list[float] | None:
    if not all(map(_ISO_DATE.fullmatch, labels)):
        return None
    try:
        times = list(map(datetime.fromisoformat, labels))
    except ValueError:
        return None
    return [own.replace(tzinfo=own.tzinfo or UTC).timestamp() for own in times]
