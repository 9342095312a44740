"""kernfit's own recipe, as scikit-learn estimators for raw tables."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import HOST, beside, fill_rows, gpu_of, labels_at, prediction_device
from ._feedback import Progress, in_python_words, warn_of, watching
from ._files import FilePath, collected, is_path
from ._problem import Problem, as_names, warn_of_leak
from ._tables import as_dict, as_input_table, as_table, is_missing, name_or_add, named_columns

# The parameters that reach the library as a flag's text would.
_RECIPE = (
    *("recipe", "hidden", "activation", "loss", "optimizer", "rate", "momentum", "schedule", "batch", "epochs"),
    *("patience", "tolerance", "validation", "l2", "dropout", "scale", "bins", "precision"),
    *("output_activation", "nesterov"),
)
_DIRECT = ("effort", "metric", "time", "nets", "folds", "importance", "device", "threads")
_PLACE_NAME = re.compile(r"c\d+")


def option_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return ",".join(f"{label}={weight}" for label, weight in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value)) or "none"
    return str(value)


class _Tabular(BaseEstimator):
    _task: ClassVar[str]

    def __init__(
        self,
        *,
        recipe: str = "tuned",
        effort: float = 1.0,
        metric: str | None = None,
        time: str | None = None,
        nets: int | None = None,
        folds: int | None = None,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        output_activation: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        momentum: float | None = None,
        nesterov: bool | None = None,
        schedule: str | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        tolerance: float | None = None,
        validation: float | None = None,
        l2: float | None = None,
        dropout: float | None = None,
        scale: str | None = None,
        bins: int | None = None,
        features: str | Sequence[str] | None = None,
        drop: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        importance: bool = False,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
        threads: int = 0,
        verbose: Progress = False,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.1 stored none of these.
        super().__setstate__({"effort": 1.0, "metric": None, "time": None} | state)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """X is a data frame, a dict of columns, a matrix or a file. The others are values, or names of its columns.

        Rows that share a value in `groups` are held out together.
        """
        problem = self._pose(X, y, sample_weight, groups)
        with watching(self.verbose, "training") as on_progress:
            model, report, out_of_fold = _native.train(problem.table, problem.options, on_progress)
        return self._adopt(model, problem)._take_report(json.loads(report), out_of_fold, problem)

    def predict_spread(self, X: Any) -> Any:
        """The standard deviation among the nets: of each target, or of the predicted class's probability."""
        spreads = self._predict_doubt(X, None)
        return beside(spreads[:, 0] if spreads.shape[1] == 1 else spreads, X)

    def save(self, path: FilePath) -> None:
        """As the model file that `kernfit predict` and `kernfit.load` read."""
        check_is_fitted(self)
        self._model.save(path)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` with an input for each feature. It holds the scaling and every net."""
        from ._onnx import export_model

        check_is_fitted(self)
        return export_model(self._model, getattr(self, "_labels", None))

    def _add_targets(self, problem: Problem, X: Any, y: Any) -> list[str]:
        raise NotImplementedError

    def _pose(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Problem:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = collected(X)
        lists = {name: as_names(getattr(self, name)) for name in ("features", "drop", "categorical")}
        named = [name for name in (groups, y if self._task == "classification" else None) if isinstance(name, str)]
        table = as_table(X, labels=lists["categorical"] + named, threads=self.threads)
        given = table.names
        problem = Problem(table, self._options() | lists, has_names=is_path(X) or named_columns(X) is not None)
        targets, weight = self._add_targets(problem, X, y), problem.add_weights(sample_weight)
        problem.refuse_measurements_as_classes()
        group = name_or_add(table, "group", groups, holds_labels=True)
        problem.options |= {"target": targets, "weight": weight, "group": group}
        others = {*targets, weight, group and table.exact_name(group)}
        problem.columns = [name for name in given if name not in others]
        warn_of_leak(X, y, set(lists["features"] or problem.columns) - set(lists["drop"]))
        return problem

    def _scored_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[NDArray[Any], NDArray[Any], Any]:
        """The targets, predictions and weights of the rows that have a target."""
        check_is_fitted(self)
        X = collected(X)
        problem = Problem(self._read(X, is_scored=True))
        predicted = self.predict(problem.table)
        targets, weight = self._add_targets(problem, X, y), problem.add_weights(sample_weight)
        cells = as_dict(problem.table)
        truth = np.column_stack([np.array(cells[name], object) for name in targets])
        if len(truth) != len(predicted):
            raise _native.InputError(f"X has {len(predicted)} rows, and y has {len(truth)}.")
        known = ~np.vectorize(is_missing, otypes=[bool])(truth).any(axis=1)
        return truth[known], predicted[known], None if weight is None else cells[weight][known]

    def _options(self) -> dict[str, Any]:
        values = {name.replace("_", "-"): getattr(self, name) for name in _RECIPE}
        is_seed = isinstance(self.random_state, int | np.integer)
        values["seed"] = self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
        options = {name: getattr(self, name) for name in _DIRECT}
        if isinstance(self.class_weight, Mapping):
            options["class_weights"] = {str(label): weight for label, weight in self.class_weight.items()}
        else:
            values["class-weight"] = self.class_weight
        recipe = {name: option_text(value) for name, value in values.items() if value is not None}
        return options | {"task": self._task, "recipe": recipe}

    def _adopt(self, model: _native.Model, problem: Problem) -> Self:
        self._model, self._columns = model, problem.columns
        self.n_features_in_ = len(self._columns)
        for name in ("feature_names_in_", "oof_prediction_", "feature_importances_"):
            self.__dict__.pop(name, None)
        if problem.has_names:
            self.feature_names_in_ = np.array(self._columns, dtype=object)
        return self

    def _take_report(self, report: dict[str, Any], out_of_fold: NDArray[Any], problem: Problem) -> Self:
        if falls := {entry["column"]: entry["fall"] for entry in report["importance"]}:
            self.feature_importances_ = np.array([falls.get(name, 0) for name in self._columns], float)
        if not self.importance:
            report["importance"] = []
        if len(out_of_fold) > 0:
            self.oof_prediction_ = self._arranged(out_of_fold.reshape(-1, self._outputs()))
        self.report_ = report
        self.notes_ = in_python_words(problem.table.notes + report["notes"])
        return self

    def _outputs(self) -> int:
        return len(self._model.classes or self._model.targets)

    def _arranged(self, values: Any) -> Any:
        """The second axis of `values` has the model's targets or classes."""
        raise NotImplementedError

    def _predict_doubt(self, X: Any, interval: float | None) -> NDArray[Any]:
        check_is_fitted(self)
        predicted = self._model.predict_doubt(self._read(X), interval, prediction_device(self.device), self.threads)
        warn_of(predicted.notes)
        return predicted.matrix(len(self._model.targets))

    def predict_gradient(self, X: Any) -> Any:
        """The slope of each prediction by each of X's columns, on one more axis. A classifier's are its probabilities'.

        It is NaN for a category or a gap, and 0 for a column that the model does not use.
        """
        check_is_fitted(self)
        features = self._model.features
        used = self._model.gradient(self._read(X), self.threads).reshape(-1, self._outputs(), len(features))
        slopes = np.zeros((*used.shape[:2], len(self._columns)))
        places = {name: place for place, name in enumerate(self._columns)}
        slopes[:, :, [places[name] for name in features]] = used
        return beside(np.ascontiguousarray(self._arranged(slopes)), X)

    def _read(self, X: Any, is_scored: bool = False) -> _native.Table:
        if isinstance(X, _native.Table):
            return X
        X = collected(X)
        # A matrix's columns are c1, c2, ..., so a model that was made on one finds its own among them.
        is_by_place = not hasattr(self, "report_") and all(map(_PLACE_NAME.fullmatch, self._columns))
        names = None if is_by_place and np.shape(X)[1:] > (len(self._columns),) else self._columns
        return as_input_table(X, self._model, names, threads=self.threads, is_scored=is_scored)

    def _predict(self, X: Any, probabilities: bool) -> Any:
        """A column for each target or, with `probabilities`, for each class in the model's order. It lies beside X."""
        # scikit-learn's check takes as long as a row's prediction.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        device, is_mixed = prediction_device(self.device), self.precision == "mixed"
        if (matrix := self._predict_on_own_gpu(X, device, is_mixed)) is not None:
            return matrix
        predicted = self._model.predict(self._read(X), probabilities, device, self.threads, is_mixed)
        if notes := predicted.notes:
            warn_of(notes)
        return beside(predicted.matrix(1 if probabilities else 0), X)

    def _predict_on_own_gpu(self, X: Any, device: str, is_mixed: bool) -> Any:
        """None if X must pass through the host."""
        model, gpu = self._model, gpu_of(X)
        if gpu == HOST or device not in ("auto", "cuda", f"cuda:{gpu}") or np.ndim(X) != 2:
            return None
        if self._columns != model.features:
            return None
        done: list[bool] = []

        def fill(rows: _native.Array, results: _native.Array, stream: int) -> None:
            done.append(model.predict_gpu_matrix(len(done), rows, results, stream, is_mixed))

        # Each part of a blend has a kernel of its own. X's library adds them up.
        total = None
        for share in model.shares:
            matrix = fill_rows(X, self._outputs(), "float64", fill)
            if not done[-1]:
                return None
            weighted = matrix if share == 1 else share * matrix
            total = weighted if total is None else total + weighted
        return total

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.sparse = True
        return tags


class TabularRegressor(RegressorMixin, _Tabular):
    """An ensemble of nets for a raw table: numbers, text, dates and gaps.

    The parameters are the flags of `kernfit train`, and None leaves one to the recipe. After a fit, `report_` holds
    what `kernfit train --json` prints, and `notes_` what was left out or assumed. With folds, `oof_prediction_` has
    each row's prediction by nets that never saw it, and `feature_importances_` how much each column matters to those.
    """

    _task = "regression"

    def predict(self, X: Any) -> Any:
        return self._arranged(self._predict(X, False))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Any, Any]:
        """A lower and an upper bound, each shaped like a prediction, that hold a new row's target with this chance."""
        bounds = self._predict_doubt(X, float(level))
        lower, upper = (beside(np.ascontiguousarray(self._arranged(bounds[:, end::2])), X) for end in (0, 1))
        return lower, upper

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². The arguments are as in `fit`, and rows without a target are left out."""
        truth, predicted, weights = self._scored_rows(X, y, sample_weight)
        numbers = np.where(truth == "True", 1, np.where(truth == "False", 0, truth)).astype(float)
        return float(r2_score(numbers, predicted, sample_weight=weights))

    def _add_targets(self, problem: Problem, X: Any, y: Any) -> list[str]:
        return problem.add_numbers(y)

    def _arranged(self, values: Any) -> Any:
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TabularClassifier(ClassifierMixin, _Tabular):
    """`TabularRegressor`, for classes."""

    _task = "classification"

    def predict(self, X: Any) -> Any:
        places = self.predict_proba(X).argmax(axis=1)
        return labels_at(self.classes_, places)

    def predict_proba(self, X: Any) -> Any:
        """A column for each of `classes_`."""
        return self._arranged(self._predict(X, True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. The arguments are as in `fit`, and rows without a target are left out."""
        truth, predicted, weights = self._scored_rows(X, y, sample_weight)
        return float(np.average(list(map(_is_same_label, truth[:, 0], predicted.tolist())), weights=weights))

    def _add_targets(self, problem: Problem, X: Any, y: Any) -> list[str]:
        return problem.add_classes(X, y)

    def _arranged(self, values: Any) -> Any:
        return values[:, self._labels.argsort()]

    def _adopt(self, model: _native.Model, problem: Problem) -> Self:
        given = problem.classes
        # In the model's order, which need not be NumPy's.
        self._labels = np.array([given[text] for text in model.classes] if given else _as_pandas_reads(model.classes))
        self.classes_ = np.sort(self._labels)
        return super()._adopt(model, problem)


def _is_same_label(written: Any, label: Any) -> bool:
    """A file may write the class 1 as 1.0, and a data frame may hold it as True."""
    texts = (unicodedata.normalize("NFC", str(value)) for value in (written, label))
    one, other = ({"True": "1", "False": "0"}.get(text, text) for text in texts)
    with suppress(InvalidOperation):
        return Decimal(one) == Decimal(other) and not (
            isinstance(label, str) and isinstance(written, str) and one != other
        )
    return one == other


def _as_pandas_reads(labels: list[str]) -> list[Any]:
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    for kind, form in ((int, r"0|-?[1-9]\d{0,17}"), (float, r"-?(0|[1-9]\d*)(\.\d+)?")):
        if all(re.fullmatch(form, label) for label in labels) and len(set(map(kind, labels))) == len(labels):
            return list(map(kind, labels))
    return labels


def estimator_of(model: _native.Model) -> TabularRegressor | TabularClassifier:
    estimator = TabularClassifier() if model.classes else TabularRegressor()
    return estimator._adopt(model, Problem(_native.Table(), columns=model.features))
