"""A stand-in for scipy.optimize.curve_fit."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._expressions import new_name
from ._feedback import unwarned, warn_of
from ._fit import FitResult, fit
from ._nearest import nearest_equivalent
from ._robust import RobustFit
from ._symbols import Trace
from ._tracing import Function, check_trace, run_traced, trial_values

Floats = NDArray[np.float64]

# They steer SciPy's solvers, and do not change where the minimum is.
_SOLVER_OPTIONS = """maxfev max_nfev ftol xtol gtol epsfcn factor diag col_deriv x_scale diff_step tr_solver tr_options
jac_sparsity verbose workers"""


def curve_fit(
    f: Function,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Fits `f(xdata, *params)` to `ydata`, and returns the parameters and their covariance, as SciPy's curve_fit does.

    It searches for the best fit, so `p0` is optional, and is one more start. `f` is traced into a formula, whose
    slopes are exact, so `method`, `jac` and the solvers' tolerances have no effect. `device` and `threads` are as
    for `fit`.
    """
    options = _fit_options(kwargs)
    if check_finite is None:
        check_finite = nan_policy is None
    x, y, sigma = _clean_data(xdata, ydata, sigma, check_finite, nan_policy)
    start = None if p0 is None else np.asarray(p0, np.float64).ravel()
    names: list[str] = []
    for name in _parameter_names(f, start):
        names.append(new_name(name, names))
    low, high = _ends_of(bounds, len(names), start)
    trace = Trace(takes_arrays=True)
    model = run_traced(f, trace, [x, *map(trace.named, names)], names)
    if y.size == 1:
        y = np.broadcast_to(y, np.broadcast_shapes(y.shape, model.shape))

    def check(values: Mapping[str, float]) -> Floats:
        with np.errstate(all="ignore"):
            expected = np.asarray(f(x, *(np.float64(values[name]) for name in names)))
        if expected.shape not in ((), (1,), y.shape):
            raise _native.InputError(f"the function's values have the shape {expected.shape}, and ydata {y.shape}.")
        check_trace(f, model, model.columns, values, expected)
        return expected

    check(trial_values(names))
    response = model.add_name("y")
    # An infinite sigma gives its row no weight.
    rows = np.isfinite(sigma) if np.ndim(sigma) == 1 else slice(None)
    options |= {
        "formula": model.formula(response),
        "data": {name: own[rows] for name, own in (model.columns | {response: y.ravel()}).items()},
        "params": {name: (low[at], high[at]) for at, name in enumerate(names) if name in model.uses},
        "sigma": 1.0 if sigma is None else np.abs(sigma[rows]) if np.ndim(sigma) == 1 else sigma,
        "relative_sigma": not absolute_sigma,
    }
    given = dict(zip(names, np.clip(1, low, high) if start is None else start, strict=True))
    first = None if start is None else {name: given[name] for name in options["params"]}
    if first is not None:
        check(given)
    if (loss := kwargs.get("loss", "linear")) == "linear":
        result = _best_fit(options, first)
    else:

        def curve(params: dict[str, float]) -> Floats:
            return np.broadcast_to(check(given | params), y.shape).ravel()[rows]

        robust = RobustFit(loss, kwargs.get("f_scale", 1), options, response, curve)
        with unwarned():
            result = robust.refine(_best_fit(robust.search_options(), first))
    values = np.array([(given | result.params)[name] for name in names])
    covariance = _covariance_of(result, names)
    if start is not None:
        values, covariance = nearest_equivalent(model, names, values, covariance, start, (low, high))
    residuals = (check(dict(zip(names, values, strict=True))) - y).ravel()
    warn_of(result.warnings)

    if not full_output:
        return values, covariance
    details = {"nfev": result.report["starts"], "fvec": _whitened(residuals, sigma)}
    return values, covariance, details, f"The fit has the status {result.status}.", 1


def _fit_options(given: dict[str, Any]) -> dict[str, Any]:
    if unknown := given.keys() - {"loss", "f_scale", "device", "threads", *_SOLVER_OPTIONS.split()}:
        raise TypeError(f"curve_fit() got an unexpected keyword argument {min(unknown)!r}")
    return {key: given[key] for key in ("device", "threads") if key in given}


def _clean_data(x: Any, y: Any, sigma: Any, check_finite: bool, nan_policy: str | None) -> tuple[Any, Floats, Any]:
    if nan_policy not in (None, "raise", "omit"):
        raise _native.OptionError(f"nan_policy is None, 'raise' or 'omit', not {nan_policy!r}.")
    y = np.asarray(y, np.float64)
    # Anything else is the function's own business.
    is_array = isinstance(x, list | tuple | np.ndarray)
    x = np.asarray(x, np.float64) if is_array else x
    if getattr(x, "dtype", None) == np.float32:
        x = x.astype(np.float64)
    if sigma is not None:
        sigma = np.asarray(sigma, np.float64)
        if sigma.size != 1 and sigma.shape not in ((y.size,), (y.size, y.size)):
            raise _native.InputError(f"sigma has the shape {sigma.shape}, and ydata has {y.size} values.")
        sigma = sigma.item() if sigma.size == 1 else sigma
    if nan_policy == "omit" and not check_finite:
        x = np.asarray(x, np.float64)
        kept = ~(np.isnan(x).reshape(-1, x.shape[-1]).any(axis=0) | np.isnan(y))
        x, y = x[..., kept], y[kept]
        sigma = sigma[np.ix_(*[kept] * sigma.ndim)] if np.ndim(sigma) > 0 else sigma
    has_bad_x = is_array and (not np.isfinite(x).all() if check_finite else nan_policy == "raise" and np.isnan(x).any())
    if has_bad_x or not np.isfinite(y).all() or (sigma is not None and np.isnan(sigma).any()):
        raise _native.InputError("the data must not contain infs or NaNs. nan_policy='omit' leaves out NaNs in x or y.")
    if y.size == 0:
        raise _native.InputError("ydata must not be empty.")
    return x, y, sigma


def _parameter_names(f: Function, start: Floats | None) -> list[str]:
    arguments = inspect.signature(f).parameters.values()
    names = [own.name for own in arguments if own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)][1:]
    if start is not None:
        return [names[at] if at < len(names) else f"p{at}" for at in range(len(start))]
    if not names:
        raise _native.OptionError("the function's signature does not show how many parameters it has. Give p0.")
    return names


def _ends_of(bounds: Any, count: int, start: Floats | None) -> tuple[Floats, Floats]:
    ends = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    if len(ends) != 2 or any(np.size(end) not in (1, count) for end in ends):
        raise _native.OptionError(f"bounds is the lower ends and the upper ends, each one number or {count}.")
    low, high = (np.broadcast_to(np.asarray(end, np.float64), count) for end in ends)
    if not (low < high).all():
        raise _native.OptionError("each lower bound must be less than its upper bound.")
    if start is not None and not ((low <= start) & (start <= high)).all():
        raise _native.OptionError("p0 is outside the bounds.")
    return low, high


def _best_fit(options: dict[str, Any], start: dict[str, float] | None) -> FitResult:
    with unwarned():
        fits, failures = [], []
        for own in [None] if start is None else [start, None]:
            try:
                fits.append(fit(**options, start=own))
            except (_native.InputError, _native.OptionError, _native.DivergenceError) as error:
                failures.append(error)
    if not fits:
        raise failures[-1]
    best = fits[0] if len(fits) == 1 else _choose(fits[0], fits[1], options["relative_sigma"])
    if best.status == "iteration_limit":
        raise RuntimeError("Optimal parameters not found: " + best.warnings[0])
    best.warnings += [f"either p0 or the search led to no fit: {error}" for error in failures]
    return best


def _choose(started: FitResult, searched: FitResult, is_relative: bool) -> FitResult:
    """Where the data cannot tell two minima apart, p0 does: it holds the caller's order of terms, signs and alias."""
    # Three standard errors, squared.
    about_as_good = 9
    unit = searched.cost / max(searched.report["degrees_of_freedom"], 1)
    margin = about_as_good * (unit if is_relative else min(unit, 1))
    # An exact fit's cost is all rounding.
    if started.status == "converged" and (1 - started.r2 < 1e-20 or started.cost <= searched.cost * (1 + 1e-8)):
        return started
    if started.status == "converged" and started.cost <= searched.cost + margin:
        values = ", ".join(f"{name}={value:.4g}" for name, value in searched.params.items())
        started.warnings.append(f"p0's minimum was kept, though another fits a little better: {values}.")
        return started
    return min(searched, started, key=lambda result: result.cost)


def _covariance_of(result: FitResult, names: list[str]) -> Floats:
    if len(result.params) == len(names):
        order = [list(result.params).index(name) for name in names]
        if np.isfinite(covariance := result.covariance[np.ix_(order, order)]).all():
            return covariance
    from scipy.optimize import OptimizeWarning

    warnings.warn("Covariance of the parameters could not be estimated", OptimizeWarning, stacklevel=3)
    return np.full((len(names), len(names)), np.inf)


def _whitened(residuals: Floats, sigma: Any) -> Any:
    if np.ndim(sigma) == 2:
        return np.linalg.solve(np.linalg.cholesky(sigma), residuals)
    return residuals if sigma is None else residuals / sigma
