"""Fitting a formula to one curve."""

import html
import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import to_host
from ._feedback import Progress, in_python_words, warn_of, watching
from ._files import FilePath
from ._formulas import noise_options, with_labels
from ._grid import as_axes, as_start
from ._plot import Figure, Scene, deliver, plot_options, plot_scene
from ._posterior import Priors, posterior_options, summaries_of
from ._tables import as_dict
from ._tracing import Function, as_formula, index_columns

Loss: TypeAlias = Literal["squares", "absolute", "huber", "poisson", "binomial", "cauchy"]


class Curve:
    """A formula with fitted parameters: `formula`, and `params` and `stderr` by name.

    With several responses, `predict`, `band` and `interval` give a dict by response.
    """

    def __init__(self, curve: _native.Curve, values: dict[str, Any] | None = None) -> None:
        self._curve = curve
        stored = self._stored("params") if values is None else {name: values[name] for name in sorted(values)}
        self.formula: str = curve.formula
        self.params: dict[str, float] = {name: entry["value"] for name, entry in stored.items()}
        self.stderr: dict[str, float] = {name: _number(entry["stderr"]) for name, entry in stored.items()}

    @cached_property
    def derived(self) -> dict[str, float]:
        """The definitions that hold only parameters."""
        return {name: _number(entry["value"]) for name, entry in self._stored("derived").items()}

    @cached_property
    def derived_stderr(self) -> dict[str, float]:
        return {name: _number(entry["stderr"]) for name, entry in self._stored("derived").items()}

    @cached_property
    def covariance(self) -> NDArray[np.float64]:
        """In the order of `params`. It is 0 for a held parameter, and NaN for any other that has no error."""
        stored = self._stored("params")
        entries = [stored[name] for name in self.params]
        factor = np.array([entry.get("covariance_factor", [math.nan]) for entry in entries], np.float64)
        matrix: NDArray[np.float64] = factor @ factor.T
        blocks: dict[int, list[int]] = {}
        for place, entry in enumerate(entries):
            if entry.get("block_factor"):
                blocks.setdefault(entry["block"], []).append(place)
        for places in blocks.values():
            own = np.array([entries[place]["block_factor"] for place in places])
            matrix[np.ix_(places, places)] += own @ own.T
        moves = np.array([any(entry.get("free_directions", ())) or "block" in entry for entry in entries])
        unknown = np.isnan(list(self.stderr.values())) & (moves | (np.diag(matrix) != 0))
        matrix[unknown] = matrix[:, unknown] = math.nan
        return matrix

    def predict(self, data: Any) -> Any:
        """The response for each row. One such as log(y) is undone."""
        return self._bands(data, 0.95, False, lambda middle, *_: middle)

    def band(self, data: Any, confidence: float = 0.95) -> Any:
        """The lower and upper ends of the curve's confidence band, not of a new measurement's."""
        return self._bands(data, confidence, False, lambda _, *ends: ends)

    def interval(self, data: Any, level: float = 0.95) -> Any:
        """The lower and upper ends of the interval that holds a new measurement with this chance."""
        return self._bands(data, level, True, lambda _, *ends: ends)

    def save(self, path: FilePath) -> None:
        """As the JSON that `kernfit predict` and `kernfit.load` read."""
        self._curve.save(path)

    def _stored(self, key: str) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(self._curve.__getstate__())[key]
        return stored

    def _bands(self, data: Any, level: float, is_interval: bool, pick: Callable[..., Any]) -> Any:
        table, _ = with_labels(data, _native.index_columns(self.formula), self._curve)
        predicted = self._curve.predict(table, level, is_interval)
        warn_of(predicted.notes)
        names, columns = zip(*as_dict(predicted).items(), strict=True)
        picked = {names[first]: pick(*columns[first : first + 3]) for first in range(0, len(names), 3)}
        return picked if len(picked) > 1 else picked[names[0]]

    def __repr__(self) -> str:
        return f"Curve({self.formula!r}, {self.params})"


class FitResult(Curve):
    """A fit. `report` holds all that `kernfit fit --json` prints, and `residuals` a column of each kind by name.

    After `posterior=True`, `posterior` has each value's mean, sd, q05, q50, q95, ess and rhat, and `draws` has its
    draws by chain and draw, as ArviZ takes them. Otherwise both are empty.
    """

    def __init__(self, fitted: _native.Fit, report: dict[str, Any], summary: str) -> None:
        super().__init__(fitted.curve, report["params"])
        # Version 0.1 pickled a Figure here, as a class of this module.
        self._drawing: _native.Fit | Scene | Figure = fitted
        self._summary = summary
        self.report = report
        self.status: str = report["status"]
        self.cost = _number(report["cost"])
        self.r2 = _number(report["r2"])
        self.residuals = as_dict(fitted.residuals)
        self.warnings = in_python_words(report["warnings"])
        self.notes = in_python_words(report["notes"])
        self.draws: dict[str, NDArray[np.float64]] = {
            name: draws.reshape(report["sampling"]["chains"], -1) for name, draws in fitted.draws().items()
        }

    @property
    def posterior(self) -> dict[str, dict[str, float]]:
        return summaries_of(self.report.get("posterior", {}))

    def plot(
        self,
        path: FilePath | None = None,
        *,
        ax: Any = None,
        log_x: bool | None = None,
        log_y: bool | None = None,
        panels: bool | None = None,
    ) -> Any:
        """The data, the fit and the residuals, as a figure whose `svg` a notebook shows. With `path` it is saved there.

        `ax` is matplotlib's, and is returned. One Axes gets the data and the fit. Several get the panels of data, then
        those of residuals, then any others. A Figure gets them all. `log_x` and `log_y` overrule the kinds of axes that
        the data calls for, and `panels` says whether groups and responses are drawn apart or overlaid.
        """
        options = plot_options(path, log_x=log_x, log_y=log_y, panels=panels)
        scene = self._scene()
        if not isinstance(scene, Figure):
            return plot_scene(scene, options, path, ax)
        if ax is not None or options:
            raise _native.InputError("this result was pickled by an earlier kernfit, with only its SVG. Fit it again.")
        return deliver(scene.svg, {}, path, None)

    def _scene(self) -> Scene | Figure:
        if isinstance(self._drawing, _native.Fit):
            self._drawing = _native.fit_scene(self._drawing)
        return self._drawing

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_drawing": self._scene()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.1 stored none.
        vars(self).update({"draws": {}} | state)

    def __repr__(self) -> str:
        return "\n".join([self._summary.rstrip(), *self._remarks()])

    def _repr_html_(self) -> str:
        headline, _, rest = self._summary.split("\n\n", 2)
        rows = "".join(self._html_row(name, entry) for name, entry in self.report["params"].items())
        return (
            f"<p><code>{html.escape(self.formula)}</code><br>{html.escape(headline)}</p>"
            f"<table><tr><th></th><th>value</th><th>standard error</th><th></th></tr>{rows}</table>"
            f"<pre>{html.escape(rest)}</pre>" + "".join(f"<p>{html.escape(remark)}</p>" for remark in self._remarks())
        )

    def _html_row(self, name: str, entry: dict[str, Any]) -> str:
        remarks = ["held"] * entry["held"] + ["at its bound"] * entry["at_bound"]
        if "interval" in entry:
            remarks.append(" to ".join("open" if end is None else f"{end:.7g}" for end in entry["interval"]))
        error = "" if entry["stderr"] is None else f"{entry['stderr']:.4g}"
        cells = "".join(f"<td>{cell}</td>" for cell in (f"{entry['value']:.12g}", error, ", ".join(remarks)))
        return f"<tr><th>{html.escape(name)}</th>{cells}</tr>"

    def _remarks(self) -> list[str]:
        return [f"Warning: {text}" for text in self.warnings] + [f"Note: {text}" for text in self.notes]


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def fit(
    formula: str | Function,
    data: Any,
    params: Mapping[str, Any] | None = None,
    *,
    response: str | None = None,
    start: Mapping[str, float] | None = None,
    where: str | None = None,
    series: str | None = None,
    sigma: Any = None,
    relative_sigma: bool = False,
    loss: Loss = "squares",
    trials: Any = None,
    huber_delta: float = 1,
    top: int = 10,
    prune: bool = True,
    polish: bool = True,
    profile: bool = False,
    confidence: float = 0.95,
    cost_curves: bool = False,
    checkpoint: FilePath | None = None,
    posterior: bool = False,
    prior: Priors = None,
    ess: int | None = None,
    seed: int = 0,
    precision: Literal["auto", "f32", "f64"] = "auto",
    device: str = "auto",
    threads: int = 0,
    progress: Progress = False,
) -> FitResult:
    """Fits a formula such as "y ~ a*exp(-b*x)" to a data frame, a dict of columns or a file, with no starting guess.

    In place of text it takes a NumPy function, such as `lambda x, a, b: a * np.exp(-b * x)`, whose arguments are named
    for columns and parameters. It fits the column `response`, or else the only other column, or else "y".

    Every name that is no column is a parameter. `params` may give one a range, (low, high[, count][, "log"]), whose
    ends may be infinite, or a fixed number, or a list of values, or None to say only that it is a parameter.
    `sigma` is a column's name, its values, a number or an expression; or a dict of those, by response or by a column
    that the model reads; or the responses' covariance matrix. `cost_curves` adds the cost along each parameter to the
    plot. `series` names the column that separates time courses. `prior` is a text such as "a ~ normal(1, 0.5)", a
    list of those, or a dict by name. The other options are those of `kernfit fit`.
    """
    options = dict(locals(), start=as_start(start)) | posterior_options(posterior, prior, ess, seed)
    table, _ = with_labels(data, index_columns(formula) + ([series] if series else []), threads=threads)
    formula, params = as_formula(formula, table, params, response, has_response=True, used=[sigma, trials, series])
    if np.ndim(sigma) == 2:
        if np.shape(sigma) != (table.rows, table.rows):
            needed = f"{table.rows} by {table.rows}, not {np.shape(sigma)}"
            raise _native.InputError(f"a matrix as sigma is a covariance matrix, so it must be {needed}.")
        options["covariance"], sigma = np.ascontiguousarray(to_host(sigma), np.float64).ravel(), None
    options |= noise_options(table, formula, sigma, trials)
    with watching(progress, "fitting") as on_progress:
        fitted, report, summary = _native.fit(formula, table, as_axes(params), options, on_progress)
    result = FitResult(fitted, json.loads(report), summary)
    result.notes[:0] = in_python_words(table.notes)
    warn_of(result.warnings)
    return result


def load(path: FilePath) -> Any:
    """Opens a file that kernfit saved: a `TabularRegressor`, a `TabularClassifier` or a `Curve`."""
    loaded = _native.load(path)
    if isinstance(loaded, _native.Curve):
        return Curve(loaded)
    from ._tabular import estimator_of

    return estimator_of(loaded)
