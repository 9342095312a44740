"""A shortcut to a table of a few rows, where a call of NumPy or pandas for each column would be most of the work."""

import sys
from types import NoneType
from typing import Any

import numpy as np

# With more, whole columns are quicker than cells.
MOST_ROWS = 256
# NumPy's kinds whose `tolist` loses nothing. Dates and durations would lose their unit.
_PLAIN_KINDS = "biufUO"
# The library takes no such cell, so its column goes the long way.
_DECLINED = object()
_PLAIN_SCALARS = {np.int32, np.int64, np.float32, np.bool_, np.str_}
_SINGLES = (float, int, str, bytes, NoneType, np.generic)


def is_single(values: Any) -> bool:
    """Whether it is one cell, and not a column."""
    return isinstance(values, _SINGLES) or not (hasattr(values, "__len__") or hasattr(values, "__iter__"))


def few_cells(data: Any, names: list[str] | None) -> tuple[list[Any], list[Any], int] | None:
    """The columns' keys, their cells, and the number of rows, or None for other data. `names` are for a matrix."""
    if type(data) is dict:
        return _of_mapping(data)
    if type(data) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        return _of_frame(data)
    if isinstance(data, list | tuple) and 0 < len(data) <= MOST_ROWS:
        data = np.asarray(data, object)
    if names is None or not _is_plain(data, 2) or data.shape[1] != len(names):
        return None
    return names, data.T.tolist(), len(data)


def _is_plain(values: Any, dimensions: int) -> bool:
    is_array = type(values) is np.ndarray and values.ndim == dimensions
    return is_array and 0 < len(values) <= MOST_ROWS and values.dtype.kind in _PLAIN_KINDS


def _of_frame(frame: Any) -> tuple[list[Any], list[Any], int] | None:
    # Each public way to a frame's cells takes up to 20 µs for a column of text. Its blocks are private, so
    # a frame that has none goes the long way.
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    rows = len(frame)
    if blocks is None or not 0 < rows <= MOST_ROWS or not frame.columns.is_unique:
        return None
    keys = frame.columns.tolist()
    columns: list[Any] = [_DECLINED] * len(keys)
    for block in blocks:
        values, places = block.values, block.mgr_locs.indexer
        if type(values) is np.ndarray and values.dtype.kind in _PLAIN_KINDS:
            cells = values.tolist()
        elif (arrow := getattr(values, "_pa_array", None)) is not None:
            cells = [arrow.to_pylist()]
        elif values.dtype.kind == "M":
            # In UTC, if the column has a zone.
            cells = list(np.atleast_2d(np.asarray(values, values.dtype.base)))
        elif values.ndim == 1:
            cells = [values.tolist()]
        else:
            continue
        if type(places) is slice:
            columns[places] = cells
        else:
            for place, own in zip(places.tolist(), cells, strict=True):
                columns[place] = own
    return keys, columns, rows


def _of_mapping(data: dict[Any, Any]) -> tuple[list[Any], list[Any], int] | None:
    columns, rows = [], 1
    for values in data.values():
        if type(values) is float or type(values) is str or type(values) is int:
            columns.append(values)
            continue
        cells = values.item() if type(values) in _PLAIN_SCALARS else values
        if type(cells) is np.ndarray and _is_plain(cells, 1):
            cells = cells.tolist()
        if type(cells) is list or type(cells) is tuple:
            if not 0 < len(cells) <= MOST_ROWS:
                return None
            rows = max(rows, len(cells))
        elif not is_single(cells):
            return None
        columns.append(cells)
    return list(data), columns, rows
