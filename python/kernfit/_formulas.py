"""The data and the sigmas of a fit, as the library takes them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from . import _native
from ._files import is_path, read_file
from ._tables import as_labels, as_table, cells_of, columns_of, name_or_add


def with_labels(
    data: Any, labelled: Sequence[str], curve: _native.Curve | None = None, threads: int = 0
) -> tuple[_native.Table, dict[str, Any]]:
    """The library tells labels apart by their text. This also gives the value that each of the last column's stands for."""
    if is_path(data):
        return read_file(data, curve, verbatim=list(labelled), threads=threads), {}
    table = as_table(data)
    originals: dict[str, Any] = {}
    for name in dict.fromkeys(map(table.exact_name, labelled)):
        codes, labels, originals = as_labels(cells_of(dict(columns_of(data))[name]))
        table.add_verbatim(name, codes, labels)
    return table, originals


def as_expression(table: _native.Table, wanted: str, given: Any) -> str | None:
    """Text stays as it is, and values become a column. The brackets keep a number from naming one."""
    if isinstance(given, Real) and math.isfinite(given):
        return f"({float(given)!r})"
    return name_or_add(table, wanted, given)


def noise_options(table: _native.Table, sigma: Any, trials: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"trials": as_expression(table, "trials", trials), "sigma": None}
    if isinstance(sigma, Mapping):
        options["sigmas"] = {str(name): as_expression(table, f"sigma_{name}", own) for name, own in sigma.items()}
    else:
        options["sigma"] = as_expression(table, "sigma", sigma)
    return options
