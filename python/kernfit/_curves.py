"""Fitting a formula to many curves, each on its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from . import _native
from ._arrays import borrow, give, gpu_of, to_host
from ._feedback import Progress, in_python_words, watching
from ._files import is_path, read_file
from ._grid import as_axes, as_start, check_formula
from ._tables import as_labels, as_table, cells_of, columns_of, name_or_add


@dataclass(frozen=True, repr=False, eq=False)
class CurveMaps:
    """Arrays with an entry for each curve, in the library and on the device of the curves."""

    # What each number in `status` means.
    STATUSES: ClassVar[tuple[str, ...]] = tuple(_native.curve_statuses)

    params: dict[str, Any]
    stderr: dict[str, Any]
    cost: Any
    status: Any
    iterations: Any
    # With `by`, each group's value.
    groups: Any
    device: str
    notes: list[str]

    def __repr__(self) -> str:
        counts = np.bincount(np.asarray(to_host(self.status)).ravel())
        tally = ", ".join(f"{count} {name}" for name, count in zip(self.STATUSES, counts, strict=False) if count)
        return f"CurveMaps of {', '.join(self.params)}, shape {tuple(self.status.shape)}, on {self.device}: {tally}"


def fit_curves(
    formula: str,
    data: Any,
    curves: Any = None,
    params: Mapping[str, Any] | None = None,
    *,
    by: str | None = None,
    start: Mapping[str, float] | None = None,
    where: str | None = None,
    sigma: Any = None,
    relative_sigma: bool = False,
    mask: Any = None,
    loss: Literal["squares", "poisson"] = "squares",
    polish: bool = True,
    precision: Literal["auto", "f32", "f64"] = "auto",
    device: str = "auto",
    threads: int = 0,
    progress: Progress = False,
) -> CurveMaps:
    """Fits each curve of an array, or each group of rows that share a value in the column `by`.

    The last dimension of `curves` runs along a curve, and `data` holds the columns that they all share. `sigma` is a
    column's name, its values, or an array in the shape of `curves`. Curves where `mask` is 0 are passed over.
    """
    options = dict(locals(), start=as_start(start))
    if (curves is None) == (by is None) or (curves is None and mask is not None):
        raise _native.OptionError("give either curves, perhaps with a mask, or by.")
    check_formula(formula)
    table, originals = (as_table(data, threads=threads), {}) if by is None else _grouped(data, by, threads)
    if curves is not None:
        options["curves"] = borrow(curves)
        options["mask"] = None if mask is None else _beside(mask, curves)
    if curves is not None and np.ndim(sigma) > 1:
        options["sigma"], options["sigmas"] = None, _beside(sigma, curves)
    else:
        options["sigma"] = name_or_add(table, "sigma", sigma)
    with watching(progress, "fitting") as on_progress:
        maps = _native.fit_many(formula, table, as_axes(params), options, on_progress)

    arrays = {name: give(array, curves) for name, array in maps.arrays()}
    groups = maps.groups()
    return CurveMaps(
        _with_prefix(arrays, "value_"),
        _with_prefix(arrays, "stderr_"),
        arrays["cost"],
        arrays["status"],
        arrays["iterations"],
        None if groups is None else [originals.get(label, label) for label in groups.cells(0)],
        maps.device,
        in_python_words(table.notes + maps.notes),
    )


def _grouped(data: Any, by: str, threads: int) -> tuple[_native.Table, dict[str, Any]]:
    """The library tells groups apart by their text. This also gives the value that each text stands for."""
    if is_path(data):
        return read_file(data, verbatim=[by], threads=threads), {}
    table = as_table(data)
    name = table.exact_name(by)
    codes, labels, originals = as_labels(cells_of(dict(columns_of(data))[name]))
    table.add_verbatim(name, codes, labels)
    return table, originals


def _beside(array: Any, curves: Any) -> _native.Array:
    borrowed = borrow(array)
    return borrowed if borrowed.gpu == gpu_of(curves) else borrowed.copy_to(gpu_of(curves))


def _with_prefix(arrays: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
