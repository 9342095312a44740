"""scikit-learn's rate schedules and stopping rules, round the library's epochs."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._native import NetTrainer
from ._nets import Floats

# Stored pickles look for it in this module.
from ._optimizer import Optimizer


@dataclass
class Descent:
    """A run of epochs, which keeps the model's loss_curve_, n_iter_ and the like up to date."""

    model: Any
    trainer: NetTrainer
    optimizer: Optimizer
    rows: int
    # Scores the held-out rows' outputs, if there is early stopping.
    score: Callable[[Floats], float] | None
    # With early stopping, those that scored best in this run, or that a first run began with.
    best_weights: Floats | None = None

    def run(self, epochs: int) -> bool:
        """Returns whether all the epochs were used."""
        model = self.model
        model.n_iter_ = 0
        try:
            while model.n_iter_ < epochs:
                if not self._run_epoch():
                    return False
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=2)
            return False
        return True

    def _run_epoch(self) -> bool:
        model = self.model
        model.loss_ = np.float64(self.trainer.run_epoch(self.optimizer.rate)[0])
        model.n_iter_ += 1
        model.t_ += self.rows
        model.loss_curve_.append(model.loss_)
        if model.verbose:
            print(f"Iteration {model.n_iter_}, loss = {model.loss_:.8f}")
        if not math.isfinite(model.loss_) and not np.isfinite(self.trainer.weights()).all():
            return False
        is_stuck = self._check_loss() if self.score is None else self._check_score(self.score)
        model._epochs_without_gain = model._epochs_without_gain + 1 if is_stuck else 0
        self.optimizer.end_epoch(model.t_)
        return model._epochs_without_gain <= model.n_iter_no_change or self._leave_plateau()

    def _check_loss(self) -> bool:
        model = self.model
        best = math.inf if model.best_loss_ is None else model.best_loss_
        model.best_loss_ = min(best, model.loss_)
        return bool(model.loss_ > best - model.tol)

    def _check_score(self, score_outputs: Callable[[Floats], float]) -> bool:
        model = self.model
        outputs = self.trainer.predict_held_out()
        score = score_outputs(outputs) if np.isfinite(outputs).all() else math.nan
        if model.validation_scores_ is None:
            model.validation_scores_, model.best_validation_score_ = [], -math.inf
        model.validation_scores_.append(score)
        if model.verbose:
            print(f"Validation score: {score:f}")
        is_stuck = score < model.best_validation_score_ + model.tol
        if score > model.best_validation_score_:
            model.best_validation_score_ = score
            self.best_weights = self.trainer.weights()
        return bool(is_stuck)

    def _leave_plateau(self) -> bool:
        model = self.model
        goes_on = self.optimizer.try_lower_rate()
        if goes_on:
            model._epochs_without_gain = 0
        if model.verbose:
            monitored = "Training loss" if self.score is None else "Validation score"
            ending = "Learning rate too small. Stopping." if self.optimizer.schedule == "adaptive" else "Stopping."
            print(
                f"{monitored} did not improve more than tol={model.tol:f}",
                f"for {model.n_iter_no_change} consecutive epochs.",
                f"Setting learning rate to {self.optimizer.rate:f}" if goes_on else ending,
            )
        return goes_on


def warn_of_limit(model: Any) -> None:
    # Programs filter warnings by how scikit-learn's begin.
    if model.solver == "lbfgs":
        message = f"lbfgs failed to converge after {model.n_iter_} iteration(s). Raise max_iter, or scale the data."
    else:
        message = (
            f"Stochastic Optimizer: Maximum iterations ({model.max_iter}) reached "
            "and the optimization hasn't converged yet."
        )
    warnings.warn(message, ConvergenceWarning, stacklevel=4)


def run_lbfgs(model: Any, trainer: NetTrainer) -> bool:
    """Returns whether it ran out of iterations or evaluations."""
    model.n_iter_ = 0
    while True:
        loss, has_converged, evaluations = trainer.run_epoch(1)
        model.loss_ = np.float64(loss)
        model.n_iter_ += 1
        if model.verbose:
            print(f"Iteration {model.n_iter_}, loss = {loss:.8f}")
        ran_out = bool(model.n_iter_ >= model.max_iter or evaluations > model.max_fun)
        if ran_out or has_converged:
            return ran_out
