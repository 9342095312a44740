"""Fitting a formula to many curves, each on its own but for what they share."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from . import _native
from ._arrays import borrow, give, to_host
from ._feedback import Progress, in_python_words, warn_of, watching
from ._files import FilePath
from ._fit import Loss
from ._formulas import noise_options, with_labels
from ._grid import as_axes, as_start
from ._images import as_stack, is_stack_of_sigmas
from ._plot import Scene, deliver, plot_options, plot_scene
from ._posterior import STATISTICS, Priors, posterior_options, summaries_of
from ._tracing import Function, as_formula, index_columns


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
    # The definitions that hold only parameters.
    derived: dict[str, Any]
    derived_stderr: dict[str, Any]
    # One number each. They are among `params` too, with that number for every curve.
    shared: dict[str, float]
    shared_stderr: dict[str, float]
    # By name, the maps "mean", "sd", "q05", "q50", "q95", "ess" and "rhat"; and those numbers for what is shared.
    posterior: dict[str, dict[str, Any]]
    shared_posterior: dict[str, dict[str, float]]
    # With `by`: the groups' rows and curves, or until they are needed, what works them out.
    _drawing: Scene | Callable[[], Scene] | None = None
    # Of curves from a NIfTI or TIFF file, for `save`.
    _geometry: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_drawing": self._scene()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.1 stored none of these.
        added = ("derived", "derived_stderr", "shared", "shared_stderr", "posterior", "shared_posterior")
        vars(self).update({name: {} for name in added} | state)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each curve, by its group or by its place in the stack."""
        import pandas as pd

        shape = tuple(self.status.shape)
        index = pd.MultiIndex.from_product(list(map(range, shape))) if len(shape) > 1 else self.groups
        frame = pd.DataFrame({name: own.ravel() for name, own in self._on_host().items()}, index)
        return frame.assign(status=pd.Categorical.from_codes(frame["status"], self.STATUSES))

    def plot(
        self,
        path: FilePath | None = None,
        *,
        ax: Any = None,
        only: str | None = None,
        log_x: bool | None = None,
        log_y: bool | None = None,
        panels: bool | None = None,
    ) -> Any:
        """A stack's maps, or each group's data and curve and then the results by group. See `FitResult.plot`.

        `only` picks one map, by a parameter's name or a column's of `to_frame`. For maps, `log_y` is of their values.
        """
        options = plot_options(path, log_x=log_x, log_y=log_y, panels=panels)
        if only is None and (scene := self._scene()) is not None:
            return plot_scene(scene, options, path, ax)
        maps = {name: borrow(own) for name, own in self._on_host().items()}
        options |= {"only": only, "shared": [*self.shared, *self.shared_posterior]}
        options["groups"] = None if self.groups is None else list(map(str, self.groups))
        options["spacing"] = json.loads(self._geometry)["spacing"] if self._geometry else None
        return deliver(*_native.draw_maps(maps, list(maps), options), path, ax)

    def _scene(self) -> Scene | None:
        scene = self._drawing() if callable(self._drawing) else self._drawing
        vars(self)["_drawing"] = scene
        return scene

    def _on_host(self) -> dict[str, Any]:
        """Dense, and under their names in a file."""
        errors = self.stderr | self.derived_stderr
        maps: dict[str, Any] = {}
        for name, values in (self.params | self.derived).items():
            maps |= {f"value_{name}": values} | ({f"stderr_{name}": errors[name]} if name in errors else {})
        maps |= {"cost": self.cost, "status": self.status, "iterations": self.iterations}
        maps |= {f"{key}_{name}": own for name, entry in self.posterior.items() for key, own in entry.items()}
        return {name: np.asarray(to_host(own), order="C") for name, own in maps.items()}

    def save(self, path: FilePath) -> list[Path]:
        """Writes one .npz, or a NIfTI or TIFF file for each map with the curves' geometry, and returns the paths.

        "maps.nii.gz" gives maps_value_tau.nii.gz and so on.
        """
        if not os.fspath(path).lower().endswith((".npz", ".nii", ".nii.gz", ".tif", ".tiff")):
            raise _native.OptionError("maps are saved as .npz, .nii, .nii.gz or .tif. For a table, use to_frame().")
        if self.groups is not None:
            raise _native.OptionError("such a file would lack the groups' labels. Save to_frame() in its place.")
        return _native.save_maps([(name, borrow(own)) for name, own in self._on_host().items()], self._geometry, path)

    def __repr__(self) -> str:
        counts = np.bincount(np.asarray(to_host(self.status)).ravel())
        tally = ", ".join(f"{count} {name}" for name, count in zip(self.STATUSES, counts, strict=False) if count)
        return f"CurveMaps of {', '.join(self.params)}, shape {tuple(self.status.shape)}, on {self.device}: {tally}"


def fit_curves(
    formula: str | Function,
    data: Any,
    curves: Any = None,
    params: Mapping[str, Any] | None = None,
    *,
    response: str | None = None,
    by: str | None = None,
    start: Mapping[str, float] | None = None,
    where: str | None = None,
    series: str | None = None,
    sigma: Any = None,
    relative_sigma: bool = False,
    mask: Any = None,
    loss: Loss = "squares",
    trials: Any = None,
    huber_delta: float = 1,
    share: str | Iterable[str] = (),
    polish: bool = True,
    posterior: bool = False,
    prior: Priors = None,
    ess: int | None = None,
    seed: int = 0,
    precision: Literal["auto", "f32", "f64"] = "auto",
    device: str = "auto",
    threads: int = 0,
    progress: Progress = False,
) -> CurveMaps:
    """Fits each curve of an array, or each group of rows that share a value in the column `by`.

    The last dimension of `curves` runs along a curve, and `data` holds the columns that they all share. `sigma` is as
    for `fit`, or an array in the shape of `curves`. Curves where `mask` is 0 are passed over. The parameters in `share`
    have one value for all the curves. The formula may be a function, as for `fit`.

    Each of the three arrays may be the name of a .npy, NIfTI or TIFF file. A TIFF has a page for each sample.
    """
    options = dict(locals(), start=as_start(start)) | posterior_options(posterior, prior, ess, seed)
    options["share"] = [name.strip() for name in share.split(",")] if isinstance(share, str) else list(share)
    if (curves is None) == (by is None) or (curves is None and mask is not None):
        raise _native.OptionError("give either curves, perhaps with a mask, or by.")
    labelled = index_columns(formula) + [name for name in (series, by) if name is not None]
    table, originals = with_labels(data, labelled, threads=threads)
    formula, params = as_formula(
        formula, table, params, response, has_response=curves is None, used=[sigma, trials, *labelled]
    )
    stack = None
    if curves is not None:
        sigmas, sigma = (sigma, None) if is_stack_of_sigmas(sigma) else (None, sigma)
        stack = as_stack(curves, sigmas, mask)
        options |= {"curves": stack.curves, "sigma_stack": stack.sigmas, "mask": stack.mask}
    elif np.ndim(sigma) > 1:
        raise _native.OptionError("a covariance matrix is for a single curve.")
    options |= noise_options(table, formula, sigma, trials)
    axes = as_axes(params)
    with watching(progress, "fitting") as on_progress:
        maps = _native.fit_many(formula, table, axes, options, on_progress)

    arrays = {name: give(array, curves) for name, array in maps.arrays()}
    groups = maps.groups()
    shared = json.loads(maps.shared)
    values, errors = _with_prefix(arrays, "value_"), _with_prefix(arrays, "stderr_")
    derived, derived_errors = ({name: own.pop(name) for name in maps.derived} for own in (values, errors))
    warn_of([note.removeprefix("warning: ") for note in maps.notes if note.startswith("warning: ")])
    return CurveMaps(
        values,
        errors,
        arrays["cost"],
        arrays["status"],
        arrays["iterations"],
        None if groups is None else [originals.get(label, label) for label in groups.cells(0)],
        maps.device,
        in_python_words(table.notes + (stack.notes if stack else []) + maps.notes),
        derived,
        derived_errors,
        {name: entry["value"] for name, entry in shared.items()},
        {name: math.nan if entry["stderr"] is None else entry["stderr"] for name, entry in shared.items()},
        {name: {key: arrays[f"{key}_{name}"] for key in STATISTICS} for name in _with_prefix(arrays, "mean_")},
        summaries_of(json.loads(maps.shared_posterior)),
        None if by is None else partial(_native.groups_scene, maps, formula, table, axes, options | {"data": None}),
        stack.geometry if stack else None,
    )


def _with_prefix(arrays: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
