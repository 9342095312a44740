"""The data and the sigmas of a fit, as the library takes them."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import to_host
from ._files import collected, is_path, read_file
from ._tables import as_labels, as_table, cells_of, columns_of, name_or_add


def with_labels(
    data: Any, labelled: Sequence[str], curve: _native.Curve | None = None, threads: int = 0
) -> tuple[_native.Table, dict[str, Any]]:
    """The library tells labels apart by their text, so this also gives each text's value in the last column."""
    if is_path(data := collected(data)):
        return read_file(data, curve, verbatim=list(labelled), threads=threads), {}
    table = as_table(data := _with_index(data))
    originals: dict[str, Any] = {}
    for name in dict.fromkeys(map(table.exact_name, labelled)):
        codes, labels, originals = _labels_of(dict(columns_of(data))[name])
        table.add_verbatim(name, codes, labels)
    return table, originals


def _with_index(data: Any) -> Any:
    """pandas keeps times or groups in a named index, which a formula would otherwise take for a parameter."""
    levels = getattr(getattr(data, "index", None), "names", []) if hasattr(data, "columns") else []
    named = [name for name in levels if name is not None and name not in data.columns]
    return data.reset_index(named) if named else data


def _labels_of(values: Any) -> tuple[NDArray[np.int32], list[str], dict[str, Any]]:
    """A group's rows mostly come together, and then only the first of each run need be looked at."""
    kind = getattr(values, "dtype", None)
    if not isinstance(kind, np.dtype) or kind.kind not in "iufU" or np.ma.is_masked(values) or len(values) == 0:
        return as_labels(cells_of(values))
    array = np.asarray(to_host(values))
    firsts = np.flatnonzero(np.append(True, array[1:] != array[:-1]))
    codes, labels, originals = as_labels(array[firsts].tolist())
    return np.repeat(codes, np.diff(firsts, append=len(array))), labels, originals


def as_expression(table: _native.Table, formula: str, wanted: str, given: Any) -> str | None:
    """Text stays as it is, and values become a column. The brackets keep a number from naming one."""
    if isinstance(given, Real) and math.isfinite(given):
        return f"({float(given)!r})"
    # Or the column would take the place of a parameter.
    while re.search(rf"\b{re.escape(wanted)}\b", formula, re.IGNORECASE):
        wanted += "_"
    return name_or_add(table, wanted, given)


def noise_options(table: _native.Table, formula: str, sigma: Any, trials: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"trials": as_expression(table, formula, "trials", trials), "sigma": None}
    if isinstance(sigma, Mapping):
        options["sigmas"] = {
            str(name): as_expression(table, formula, f"sigma_{name}", own) for name, own in sigma.items()
        }
    else:
        options["sigma"] = as_expression(table, formula, "sigma", sigma)
    return options
