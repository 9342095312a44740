"""kernfit's own recipe, as scikit-learn estimators for raw tables."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import prediction_device, to_host
from ._feedback import Progress, in_python_words, warn_of, watching
from ._tables import (
    FilePath,
    add_column,
    as_dict,
    as_table,
    factorize,
    is_path,
    name_or_add,
    named_columns,
    unused_name,
)

# The parameters that reach the library as a flag's text would.
_RECIPE = (
    *("recipe", "hidden", "activation", "loss", "optimizer", "rate", "momentum", "schedule", "batch", "epochs"),
    *("patience", "tolerance", "validation", "l2", "dropout", "scale", "bins", "precision"),
)


def option_text(value: Any) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value)) or "none"
    return str(value)


class _Tabular(BaseEstimator):
    _task: ClassVar[str]

    def __init__(
        self,
        *,
        recipe: str = "tuned",
        nets: int | None = None,
        folds: int | None = None,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        momentum: float | None = None,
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
        categorical: str | Sequence[str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
        threads: int = 0,
        verbose: Progress = False,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """X is a data frame, a dict of columns, a matrix or a file. The others are values, or names of its columns.

        Rows that share a value in `groups` are held out together.
        """
        table, options = self._pose(X, y, sample_weight, groups)
        with watching(self.verbose, "training") as on_progress:
            model, report = _native.train(table, options, on_progress)
        return self._adopt(model, json.loads(report), table.notes)

    def save(self, path: FilePath) -> None:
        """As the model file that `kernfit predict` and `kernfit.load` read."""
        check_is_fitted(self)
        self._model.save(path)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` with an input for each feature. It holds the scaling and every net."""
        from ._onnx import export_model

        check_is_fitted(self)
        return export_model(self._model.__getstate__(), getattr(self, "_labels", None))

    def _add_targets(self, table: _native.Table, y: Any) -> list[str]:
        raise NotImplementedError

    def _pose(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[_native.Table, dict[str, Any]]:
        table = as_table(X)
        given = table.names
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if not isinstance(sample_weight, str | None):
            sample_weight = np.asarray(to_host(sample_weight), np.float64)
        options: dict[str, Any] = {
            "target": self._add_targets(table, y),
            "weight": name_or_add(table, "weight", sample_weight),
            "group": name_or_add(table, "group", groups),
            "categorical": [self.categorical] if isinstance(self.categorical, str) else _texts(self.categorical),
            "task": self._task,
            "recipe": {name: option_text(value) for name in _RECIPE if (value := getattr(self, name)) is not None},
        }
        options |= {name: getattr(self, name) for name in ("nets", "folds", "device", "threads")}
        is_seed = isinstance(self.random_state, int | np.integer)
        options["recipe"]["seed"] = str(
            self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
        )
        if isinstance(self.class_weight, Mapping):
            options["class_weights"] = {str(label): weight for label, weight in self.class_weight.items()}
        elif self.class_weight is not None:
            options["recipe"]["class-weight"] = self.class_weight
        others = {*options["target"], options["weight"], options["group"]}
        self._columns = [name for name in given if name not in others]
        self._has_names = is_path(X) or named_columns(X) is not None
        return table, options

    def _adopt(self, model: _native.Model, report: dict[str, Any] | None, notes: list[str]) -> Self:
        self._model = model
        self.n_features_in_ = len(self._columns)
        self.__dict__.pop("feature_names_in_", None)
        if self._has_names:
            self.feature_names_in_ = np.array(self._columns, dtype=object)
        if report is not None:
            self.report_ = report
            self.notes_ = in_python_words(notes + report["notes"])
        return self

    def _predict(self, X: Any, probabilities: bool) -> list[Any]:
        check_is_fitted(self)
        table = as_table(X, self._model.read_table, self._columns)
        predicted = self._model.predict(table, probabilities, prediction_device(self.device), self.threads)
        warn_of(predicted.notes, stacklevel=4)
        return list(as_dict(predicted).values())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


class TabularRegressor(RegressorMixin, _Tabular):
    """An ensemble of nets for a raw table: numbers, text, dates and gaps.

    The parameters are the flags of `kernfit train`, and None leaves one to the recipe. After a fit, `report_` holds
    what `kernfit train --json` prints, and `notes_` what was left out or assumed.
    """

    _task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        columns = self._predict(X, False)
        return np.asarray(columns[0]) if len(columns) == 1 else np.column_stack(columns)

    def _add_targets(self, table: _native.Table, y: Any) -> list[str]:
        if isinstance(y, str):
            return [y]
        columns = named_columns(y)
        if columns is None and np.ndim(y) == 2:
            columns = [(f"y{place + 1}", values) for place, values in enumerate(np.asarray(to_host(y)).T)]
        names = []
        for name, values in columns or [(_name_of(y), y)]:
            names.append(unused_name(name, table))
            add_column(table, names[-1], values)
        return names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TabularClassifier(ClassifierMixin, _Tabular):
    """`TabularRegressor`, for classes."""

    _task = "classification"

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        return np.column_stack(self._predict(X, True)[1:])[:, np.argsort(self._labels)]

    def _pose(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[_native.Table, dict[str, Any]]:
        # By their text, the labels as the caller has them.
        self._given: dict[str, Any] = {}
        columns = named_columns(X) if isinstance(y, str) else None
        if columns is not None and y in dict(columns):
            X, y = {name: values for name, values in columns if name != y}, {y: dict(columns)[y]}
        return super()._pose(X, y, sample_weight, groups)

    def _add_targets(self, table: _native.Table, y: Any) -> list[str]:
        if isinstance(y, str):
            return [y]
        (name, values), *others = named_columns(y) or [(_name_of(y), y)]
        labels = np.asarray(to_host(values))
        if others or labels.size != len(labels):
            raise _native.InputError("classification takes one target.")
        codes, distinct = factorize(labels.ravel().tolist())
        self._given = {str(label): label for label in distinct}
        if len(self._given) < len(distinct) or len({isinstance(label, str) for label in distinct}) > 1:
            raise _native.InputError("the labels mix text and numbers.")
        name = unused_name(name, table)
        table.add_text(name, codes, list(self._given))
        return [name]

    def _adopt(self, model: _native.Model, report: dict[str, Any] | None, notes: list[str]) -> Self:
        given = getattr(self, "_given", None)
        # In the model's order, which need not be NumPy's.
        self._labels = np.array([given[text] for text in model.classes] if given else _as_pandas_reads(model.classes))
        self.classes_ = np.sort(self._labels)
        return super()._adopt(model, report, notes)


def _texts(names: Iterable[Any] | None) -> list[str]:
    return [] if names is None else list(map(str, names))


def _name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def _as_pandas_reads(labels: list[str]) -> list[Any]:
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    for kind, form in ((int, r"0|-?[1-9]\d{0,17}"), (float, r"-?(0|[1-9]\d*)(\.\d+)?")):
        if all(re.fullmatch(form, label) for label in labels) and len(set(map(kind, labels))) == len(labels):
            return list(map(kind, labels))
    return labels


def estimator_of(model: _native.Model) -> TabularRegressor | TabularClassifier:
    estimator = TabularClassifier() if model.classes else TabularRegressor()
    estimator._columns, estimator._has_names = model.features, True
    return estimator._adopt(model, None, [])
