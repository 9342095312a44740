"""A tabular estimator's X, y, weights and groups, as one table."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from . import _native
from ._arrays import to_host
from ._files import is_path
from ._tables import add_column, cells_of, columns_of, factorize, name_or_add, named_columns, unused_name


@dataclass
class Problem:
    """It is kept apart from the estimator, which a fit that fails must leave as it was."""

    table: _native.Table
    options: dict[str, Any] = field(default_factory=dict)
    # Those that X had, but for the targets, weights and groups.
    columns: list[str] = field(default_factory=list)
    has_names: bool = True
    # The classes as the caller has them, by their text.
    classes: dict[str, Any] = field(default_factory=dict)

    def add_numbers(self, y: Any) -> list[str]:
        """Returns the names of the targets."""
        if isinstance(y, str) or (isinstance(y, list | tuple) and y and all(isinstance(name, str) for name in y)):
            return [self.table.exact_name(name) for name in as_names(y)]
        y = _as_array(y)
        columns = named_columns(y)
        if columns is None and np.ndim(y) == 2:
            columns = [(f"y{place + 1}", values) for place, values in enumerate(np.asarray(to_host(y)).T)]
        names = []
        for name, values in columns or [(_name_of(y), y)]:
            names.append(unused_name(name, self.table))
            add_column(self.table, names[-1], values)
        return names

    def add_classes(self, X: Any, y: Any) -> list[str]:
        if isinstance(y, str):
            name = self.table.exact_name(y)
            if is_path(X):
                return [name]
            values = dict(columns_of(X))[name]
            self.table.remove(name)
        else:
            (name, values), *others = named_columns(y) or [(_name_of(y), _as_array(y))]
            shape = np.shape(values)
            if others or not shape or shape[1:] not in ((), (1,)):
                raise _native.InputError("classification takes one target, with a label for each row.")
            if shape[1:]:
                warnings.warn(
                    "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=5
                )
            name, values = unused_name(name, self.table), np.ravel(to_host(values)) if shape[1:] else values
        codes, distinct = factorize(cells_of(values))
        self.classes = {str(label): label for label in distinct}
        if len(self.classes) < len(distinct) or len({isinstance(label, str) for label in distinct}) > 1:
            raise _native.InputError("the labels mix text and numbers.")
        self.table.add_text(name, codes, list(self.classes))
        return [name]

    def refuse_measurements_as_classes(self) -> None:
        few_classes = 20
        is_fractional = any(isinstance(label, float) and not label.is_integer() for label in self.classes.values())
        if is_fractional and len(self.classes) > max(few_classes, self.table.rows / 3):
            raise _native.InputError("the target is continuous, and a classifier needs classes. Use TabularRegressor.")

    def add_weights(self, weights: Any) -> str | None:
        if not isinstance(weights, str | Real | None):
            weights = np.asarray(to_host(weights), np.float64)
        name = name_or_add(self.table, "weight", weights)
        return name and self.table.exact_name(name)


def as_names(names: str | Iterable[Any] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))


def warn_of_leak(X: Any, y: Any, features: Iterable[str]) -> None:
    name = getattr(y, "name", None)
    columns = dict(named_columns(X) or []) if isinstance(name, str) and name in features else {}
    if name in columns and list(map(str, cells_of(columns[name]))) == list(map(str, cells_of(y))):
        warnings.warn(f'X holds the target too, so the model learns it from itself. Give y as "{name}".', stacklevel=4)


def _as_array(y: Any) -> Any:
    """For an object that offers nothing but NumPy's conversion."""
    return y if hasattr(y, "shape") or hasattr(y, "__len__") else np.asarray(y)


def _name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"
