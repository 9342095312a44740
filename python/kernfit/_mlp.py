"""scikit-learn's two MLPs, trained by kernfit. docs/python.md lists the differences."""

from typing import Any, Self

import numpy as np
from sklearn import neural_network
from sklearn.metrics import r2_score
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from ._arrays import beside, labels_at, namespace_of, to_host
from ._nets import Floats
from ._perceptron import Perceptron


class MLPRegressor(Perceptron, neural_network.MLPRegressor):
    """`sklearn.neural_network.MLPRegressor`, with two more parameters.

    `device` is "auto", "cpu", "cuda" or "cuda:N". `precision` is "auto" (that of X), "f32", "f64", or "mixed", which
    lets a GPU multiply in fp16. After a fit, `device_` and `precision_` say what was used.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._keep(locals())

    @available_if(lambda model: model.solver in ("sgd", "adam"))
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Runs one more epoch on these rows."""
        return self._train(X, y, sample_weight, is_partial=True)

    def predict(self, X: Any) -> Any:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _encode(self, y: Any, is_partial: bool) -> tuple[Floats, int, str]:
        targets = np.asarray(y, np.float64).reshape(len(y), -1)
        return targets, targets.shape[1], "exp" if self.loss == "poisson" else "identity"

    def _score_outputs(self, targets: Floats, outputs: Floats, weights: Floats | None) -> float:
        return float(r2_score(targets, outputs, sample_weight=weights))


class MLPClassifier(Perceptron, neural_network.MLPClassifier):
    """`sklearn.neural_network.MLPClassifier`, with `device` and `precision` as in `MLPRegressor`."""

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._keep(locals() | {"loss": "log_loss"})

    @available_if(lambda model: model.solver in ("sgd", "adam"))
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Runs one more epoch on these rows. The first call needs all the `classes` that there will be."""
        known = getattr(self, "classes_", None)
        if known is None and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if known is None:
            self.classes_ = unique_labels(classes)
            self._labels = LabelBinarizer().fit(y if np.ndim(y) == 2 and np.shape(y)[1] > 1 else classes)
        elif classes is not None and not np.array_equal(known, unique_labels(classes)):
            raise ValueError(f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {known!r}")
        return self._train(X, y, sample_weight, is_partial=True)

    def predict(self, X: Any) -> Any:
        outputs = self._outputs(X)
        if self.out_activation_ == "softmax":
            chosen = outputs.argmax(axis=1)
        elif outputs.shape[1] == 1 and len(self.classes_) == 2:
            chosen = (outputs[:, 0] > 0.5) * 1
        else:
            return beside(self._labels.inverse_transform(to_host(outputs)), X)
        return labels_at(self.classes_, chosen)

    def predict_proba(self, X: Any) -> Any:
        outputs = self._outputs(X)
        return namespace_of(outputs).concatenate([1 - outputs, outputs], axis=1) if outputs.shape[1] == 1 else outputs

    def predict_log_proba(self, X: Any) -> Any:
        probabilities = self.predict_proba(X)
        return namespace_of(probabilities).log(probabilities)

    def _encode(self, y: Any, is_partial: bool) -> tuple[Floats, int, str]:
        if not hasattr(self, "classes_") or not (self.warm_start or is_partial):
            self._labels = LabelBinarizer().fit(y)
            self.classes_ = self._labels.classes_
        else:
            self._check_classes(unique_labels(y))
        if self._labels.y_type_ == "multiclass":
            return np.searchsorted(self.classes_, column_or_1d(y)), len(self.classes_), "softmax"
        targets = self._labels.transform(y) != 0
        return targets, targets.shape[1], "logistic"

    def _check_classes(self, classes: Any) -> None:
        found = f"`self.classes_` has {self.classes_}, and `y` has {classes}."
        if self.warm_start and set(classes) != set(self.classes_):
            raise ValueError(f"warm_start can only be used where `y` has the same classes as before. {found}")
        if not set(classes) <= set(self.classes_):
            raise ValueError(f"`y` has classes not in `self.classes_`. {found}")

    def _strata(self, targets: Floats) -> Floats | None:
        return targets if self.n_outputs_ == 1 else None

    def _score_outputs(self, targets: Floats, outputs: Floats, weights: Floats | None) -> float:
        if self.out_activation_ == "softmax":
            return float(np.average(outputs.argmax(axis=1) == targets, weights=weights))
        return float(np.average(((outputs > 0.5) == targets).all(axis=1), weights=weights))
