"""What the two MLPs share: checking the data, the starting weights, and a run of the solver."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arrays import HOST, borrow, gpu_of, to_host
from ._nets import Examples, Floats, Net, split_layers
from ._optimizer import Optimizer
from ._solvers import Descent, run_lbfgs, warn_of_limit

_PRECISIONS = ("auto", "f32", "f64", "mixed")
_SPARSE_FORMATS = ["csr", "csc"]
_FLOATS = (np.float64, np.float32)
_FEW_NUMBERS = 1 << 16


class Perceptron(BaseEstimator):
    _epochs_without_gain = 0
    _optimizer: Optimizer

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._train(X, y, sample_weight, is_partial=False)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = r2_score if is_regressor(self) else accuracy_score
        return float(metric(to_host(y), to_host(self.predict(X)), sample_weight=to_host(sample_weight)))

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` with the input X, and the output `prediction`, or `label` and `probabilities`."""
        from ._onnx import export_perceptron

        check_is_fitted(self)
        return export_perceptron(self._net(), self.coefs_[0].dtype, getattr(self, "classes_", None))

    def _encode(self, y: Any, is_partial: bool) -> tuple[Floats, int, str]:
        """The targets as the net takes them, its number of outputs, and their activation."""
        raise NotImplementedError

    def _score_outputs(self, targets: Floats, outputs: Floats, weights: Floats | None) -> float:
        raise NotImplementedError

    def _strata(self, targets: Floats) -> Floats | None:
        return None

    def _keep(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    def _net(self) -> Net:
        return Net(self.coefs_, self.intercepts_, self.activation, self.out_activation_)

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks would pass X as it is. For a few rows they take longer than the net does."""
        if type(X) is not np.ndarray or not hasattr(self, "coefs_") or hasattr(self, "feature_names_in_"):
            return False
        is_shaped = X.shape[1:] == (getattr(self, "n_features_in_", None),) and 0 < X.size <= _FEW_NUMBERS
        return is_shaped and X.dtype in _FLOATS and bool(np.isfinite(X).all())

    def _outputs(self, X: Any) -> Any:
        """On X's GPU, if it has one."""
        is_checked = self._is_plain(X) or (gpu_of(X) != HOST and hasattr(self, "coefs_"))
        if not is_checked:
            check_is_fitted(self)
            # The library checks a plain array as it reads it, which spares a pass.
            is_array = type(X) is np.ndarray and X.dtype in _FLOATS and X.size > _FEW_NUMBERS
            X = validate_data(
                self, to_host(X), accept_sparse=_SPARSE_FORMATS, reset=False, ensure_all_finite=not is_array
            )
            X = X.astype(np.float64) if X.dtype == np.longdouble else X
        weights = np.asarray(self.coefs_[0])
        dtype = np.result_type(weights, _dtype_of(X)) if self.precision == "auto" else weights.dtype
        # Training has judged whether fp16 suits the data.
        is_mixed = self.precision == getattr(self, "precision_", None) == "mixed"
        return self._net().predict(X, dtype, self.device, is_mixed)

    def _train(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> Self:
        is_first = not hasattr(self, "coefs_") or not (self.warm_start or is_partial)
        hidden = self._check_parameters(is_partial, is_first)
        X, y = self._check_data(X, y, is_first)
        targets, self.n_outputs_, link = self._encode(y, is_partial)
        examples = Examples(X, targets, _check_weights(sample_weight, len(targets)))
        own = _dtype_of(X) if is_first else np.asarray(self.coefs_[0]).dtype
        precision = self.precision if self.precision != "auto" else "f32" if own == np.float32 else "f64"
        dtype = np.float64 if precision == "f64" else np.float32
        random = check_random_state(self.random_state)
        if is_first:
            self._begin([X.shape[1], *hidden, self.n_outputs_], link, dtype, random)
        if not is_partial or not hasattr(self, "_optimizer") or self._optimizer.options["optimizer"] == "lbfgs":
            self._optimizer = Optimizer.of(self)
        if self.early_stopping and self.solver != "lbfgs":
            examples = self._hold_out(examples, random)

        net = self._net()
        options = self._options(examples, is_partial, random) | {"precision": precision}
        is_lbfgs = self.solver == "lbfgs"
        with self._optimizer.training(net, examples, options, keep=is_partial) as trainer:
            ran_out, best = (
                (run_lbfgs(self, trainer), None) if is_lbfgs else self._descend(trainer, examples, is_partial)
            )
            weights = (trainer.weights() if best is None else best).astype(dtype, copy=False)
            coefs, intercepts = split_layers(weights, net.sizes)
            self._store(coefs, intercepts)
            if is_partial:
                self._optimizer.remember(coefs + intercepts)
            self.device_, self.precision_ = trainer.device(), trainer.precision()
        if ran_out:
            warn_of_limit(self)
        if not np.isfinite(weights).all() or (is_lbfgs and not math.isfinite(self.loss_)):
            raise _native.DivergenceError(
                "Solver produced non-finite parameter weights. Scale the data, or lower learning_rate_init."
            )
        return self

    def _store(self, coefs: list[Floats], intercepts: list[Floats]) -> None:
        """In place, as a program may hold one of the arrays to prune or watch it."""
        for held, layers in ((self.coefs_, coefs), (self.intercepts_, intercepts)):
            for place, (old, new) in enumerate(zip(held, layers, strict=True)):
                if isinstance(old, np.ndarray) and old.flags.writeable and old.dtype == new.dtype:
                    old[...] = new
                else:
                    held[place] = new.copy()

    def _check_parameters(self, is_partial: bool, is_first: bool) -> list[int]:
        # As in scikit-learn. It would cost more than a step, and the library checks what a later call can change.
        if is_first or not is_partial:
            self._validate_params()
        if not isinstance(self.precision, str) or self.precision not in _PRECISIONS:
            raise _native.OptionError(f"precision must be one of {_PRECISIONS}, not {self.precision!r}.")
        if self.early_stopping and is_partial:
            raise ValueError("partial_fit does not support early_stopping=True")
        sizes = self.hidden_layer_sizes
        hidden = list(sizes) if isinstance(sizes, Iterable) else [sizes]
        if any(size <= 0 for size in hidden):
            raise ValueError(f"hidden_layer_sizes must be > 0, got {hidden}.")
        return hidden

    def _check_data(self, X: Any, y: Any, is_first: bool) -> tuple[Any, Any]:
        is_plain_y = type(y) is np.ndarray and y.dtype.kind in "iuf" and y.ndim == 1 and np.isfinite(y).all()
        if not is_first and is_plain_y and self._is_plain(X) and len(X) == len(y):
            return X, y
        rules = {"multi_output": True, "y_numeric": is_regressor(self)}
        if gpu_of(X) == HOST:
            X, y = validate_data(
                self, to_host(X), to_host(y), is_first, accept_sparse=_SPARSE_FORMATS, dtype=_FLOATS, **rules
            )
        else:
            # The library checks the values where they are.
            if len(X.shape) != 2:
                raise ValueError(f"Expected a 2D array, got the shape {tuple(X.shape)}.")
            y = validate_data(self, y=to_host(y), reset=is_first, **rules)
            validate_data(self, X, reset=is_first, skip_check_array=True)
            check_consistent_length(range(X.shape[0]), y)
        return X, column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y

    def _begin(self, sizes: list[int], link: str, dtype: Any, random: np.random.RandomState) -> None:
        """Glorot's uniform start, drawn in scikit-learn's order so that a seed gives the same weights."""
        self.coefs_, self.intercepts_ = [], []
        for inputs, outputs in pairwise(sizes):
            reach = math.sqrt((2 if self.activation == "logistic" else 6) / (inputs + outputs))
            layer = random.uniform(-reach, reach, (inputs + 1, outputs)).astype(dtype)
            self.coefs_.append(layer[:-1])
            self.intercepts_.append(layer[-1])
        self.n_iter_, self.t_, self.n_layers_, self.out_activation_ = 0, 0, len(sizes), link
        self._epochs_without_gain = 0
        if self.solver != "lbfgs":
            self._begin_history()

    def _begin_history(self) -> None:
        self.loss_curve_: list[float] = []
        self.best_loss_ = None if self.early_stopping else math.inf
        self.validation_scores_: list[float] | None = [] if self.early_stopping else None
        self.best_validation_score_ = -math.inf if self.early_stopping else None

    def _hold_out(self, examples: Examples, random: np.random.RandomState) -> Examples:
        rows = np.arange(len(examples.targets), dtype=np.uint32)
        strata = self._strata(examples.targets)
        training, held_out = train_test_split(
            rows, random_state=random, test_size=self.validation_fraction, stratify=strata
        )
        if len(held_out) < 2:
            raise ValueError("The validation set is too small. Raise validation_fraction, or give more rows.")
        return replace(examples, training=training, held_out=held_out)

    def _options(self, examples: Examples, is_partial: bool, random: np.random.RandomState) -> dict[str, Any]:
        rows = len(examples.targets) - len(examples.held_out)
        if self.solver != "lbfgs" and self.batch_size != "auto" and self.batch_size > rows:
            warnings.warn("Got `batch_size` less than 1 or larger than sample size. It is clipped.", stacklevel=4)
        return self._optimizer.options | {
            "l2": float(self.alpha),
            "tolerance": float(self.tol),
            "batch": int(min(200 if self.batch_size == "auto" else self.batch_size, rows)),
            "shuffle": bool(self.shuffle),
            "seed": int(random.randint(2**31)) if self.shuffle and self.solver != "lbfgs" else 0,
            "device": self.device,
            # The stopping rule usually ends a run by then.
            "epochs": 1 if is_partial else int(min(self.max_iter, 300)),
        }

    def _descend(self, trainer: _native.NetTrainer, examples: Examples, is_partial: bool) -> tuple[bool, Floats | None]:
        """Returns whether it ran out of epochs, and any weights that early stopping prefers to the last."""
        held_out = examples.held_out
        weights = None if examples.weights is None else examples.weights[held_out]

        def score(outputs: Floats) -> float:
            return self._score_outputs(examples.targets[held_out], outputs, weights)

        if not hasattr(self, "loss_curve_"):
            self._begin_history()
        rows = len(examples.targets) - len(held_out)
        descent = Descent(self, trainer, self._optimizer, rows, score if len(held_out) else None)
        if len(held_out) and not self.loss_curve_:
            descent.best_weights = trainer.weights()
        ran_out = descent.run(1 if is_partial else self.max_iter)
        return ran_out and not is_partial, descent.best_weights


def _dtype_of(X: Any) -> Any:
    return np.dtype(X.dtype if gpu_of(X) == HOST else borrow(X).dtype)


def _check_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = to_host(sample_weight)
    weights = np.full(rows, weights) if np.isscalar(weights) else weights
    checked: Floats = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if checked.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {checked.shape}, expected {(rows,)}!")
    if not checked.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return checked
