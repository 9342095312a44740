"""Choosing a tabular estimator's parameters by cross-validation, with many nets in training at once."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from . import _native
from ._feedback import Progress, in_python_words, warn_of, watching
from ._files import FilePath
from ._tabular import TabularClassifier, TabularRegressor, option_text

_Estimator = TabularRegressor | TabularClassifier


class TuneResult(dict[str, Any]):
    """The columns of scikit-learn's `cv_results_`, best first, with `status`, `epochs` and a mean for each metric.

    `best_params_`, `best_score_` and `best_estimator_` are as in `GridSearchCV`. `report_` holds what `kernfit tune
    --json` prints.
    """

    def __init__(self, report: dict[str, Any], summary: str) -> None:
        trials = report["trials"]
        settings = [
            {_parameter(name): _value(name, value) for name, value in trial["params"].items()} for trial in trials
        ]
        self.update({f"param_{name}": [setting[name] for setting in settings] for name in settings[0]}, params=settings)
        for fold in range(report["folds"]):
            self[f"split{fold}_test_score"] = np.array(
                [t["scores"][fold] if t["scores"] else None for t in trials], float
            )
        self["mean_test_score"] = np.array([trial["score"] for trial in trials], float)
        self["std_test_score"] = np.array([trial["spread"] for trial in trials], float)
        for metric in report["metrics"]:
            self[f"mean_test_{metric}"] = np.array([trial["metrics"].get(metric) for trial in trials], float)
        self["rank_test_score"] = np.arange(1, len(trials) + 1)
        self.update({name: [trial[name] for trial in trials] for name in ("status", "epochs")})
        self.best_params_: dict[str, Any] = settings[0]
        self.best_score_ = float(self["mean_test_score"][0])
        self.best_estimator_: _Estimator | None = None
        self.report_ = report
        self.notes_ = in_python_words(report["notes"])
        self._summary = summary

    def __repr__(self) -> str:
        return "\n".join(line for line in self._summary.rstrip().splitlines() if not line.startswith("The best:"))


def _parameter(flag: str) -> str:
    return "random_state" if flag == "seed" else flag.replace("-", "_")


def _value(flag: str, value: Any) -> Any:
    if flag == "nesterov":
        return value == "yes"
    return tuple(value) if isinstance(value, list) else value


def _axis(estimator: _Estimator, name: str, values: Any) -> _native.TuneAxis:
    if name not in estimator.get_params():
        raise _native.OptionError(f'"{name}" is not a parameter of {type(estimator).__name__}.')
    flag = "seed" if name == "random_state" else name.replace("_", "-")
    if isinstance(values, str):
        return _native.TuneAxis.parse(f"{flag}={values}")
    if isinstance(values, tuple) or not isinstance(values, Iterable):
        raise _native.OptionError(f'give "{name}" a list of values, or a range as text, such as "1e-4:1e-1:8:log".')
    values = list(values)
    if name != "class_weight" and any(value is None for value in values):
        raise _native.OptionError(f'the values of "{name}" cannot include None. Write the recipe\'s own value there.')
    return _native.TuneAxis(flag, ["none" if value is None else option_text(value) for value in values])


def tune(
    estimator: _Estimator,
    X: Any,
    y: Any,
    params: Mapping[str, Any],
    *,
    folds: int = 5,
    trials: int = 0,
    halving: bool = True,
    refit: bool = True,
    sample_weight: Any = None,
    groups: Any = None,
    checkpoint: FilePath | None = None,
    progress: Progress = False,
) -> TuneResult:
    """Cross-validates every combination of `params` on a `TabularRegressor` or `TabularClassifier`.

    Each parameter has a list of values, or a range as `kernfit tune` takes it. `trials` tries only so many, at random.
    `halving` lets only the best of a large search run for all their epochs. `refit` trains `best_estimator_`.
    """
    search = dict(locals())
    if not isinstance(estimator, _Estimator):
        raise TypeError("tune takes a TabularRegressor or a TabularClassifier. For an MLP, use GridSearchCV.")
    winner = clone(estimator)
    axes = [_axis(winner, name, values) for name, values in params.items()]
    problem = winner._pose(X, y, sample_weight, groups)
    with watching(progress, "tuning") as on_progress:
        model, report, summary, out_of_fold = _native.tune(problem.table, problem.options, axes, search, on_progress)
    result = TuneResult(json.loads(report), summary)
    if model is not None:
        winner.set_params(**result.best_params_)._adopt(model, problem)
        result.best_estimator_ = winner._take_report(result.report_["winner"], out_of_fold, problem)
    elif refit:
        warn_of(result.report_["notes"])
    return result
