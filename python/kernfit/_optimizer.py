"""What an MLP carries from one call of `partial_fit` to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from threading import RLock
from typing import Any

import numpy as np

from . import _native
from ._nets import NO_MOMENTS, Examples, Floats, Moments, Net

# The adaptive schedule divides the rate by the first, until it is no more than the second.
_RATE_DIVISOR, _LEAST_RATE = 5, 1e-6


@dataclass
class Optimizer:
    """Its settings are those of the first call. A pickle holds the fields alone."""

    options: dict[str, Any]
    schedule: str
    power: float
    first_rate: float
    rate: float
    # While a trainer is kept, it has the present ones.
    moments: Moments

    def __post_init__(self) -> None:
        self._lock = RLock()
        self._kept: _native.NetTrainer | None = None
        self._kept_layers: list[Floats] = []

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = {field.name: getattr(self, field.name) for field in fields(self)}
            return state if self._kept is None else state | {"moments": self._kept.moments()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @staticmethod
    def of(model: Any) -> "Optimizer":
        options = {
            "optimizer": model.solver,
            "momentum": float(model.momentum if model.solver == "sgd" else model.beta_1),
            "nesterov": bool(model.nesterovs_momentum),
            "square_momentum": float(model.beta_2),
            "epsilon": float(model.epsilon),
        }
        schedule = model.learning_rate if model.solver == "sgd" else "constant"
        rate = float(model.learning_rate_init)
        return Optimizer(options, schedule, model.power_t, rate, rate, NO_MOMENTS)

    @contextmanager
    def training(
        self, net: Net, examples: Examples, options: dict[str, Any], keep: bool
    ) -> Iterator[_native.NetTrainer]:
        """With `keep`, the net stays laid out in the trainer for the next call."""
        with self._lock:
            known, self._kept_layers = self._kept_layers, []
            if (trainer := self._kept) is None:
                trainer = _native.NetTrainer(net.native(), examples.native(), options, self.moments)
            else:
                layers = [*net.coefs, *net.intercepts]
                is_unedited = len(known) == len(layers) and all(map(np.array_equal, known, layers))
                trainer.resume(net.native(with_weights=not is_unedited), examples.native(), options)
            try:
                yield trainer
            finally:
                self._kept, self.moments = (trainer, NO_MOMENTS) if keep else (None, trainer.moments())
                trainer.release_data()

    def remember(self, layers: list[Floats]) -> None:
        """The kept trainer's coefficients and intercepts, in arrays that nobody else holds."""
        self._kept_layers = layers

    def end_epoch(self, rows_seen: int) -> None:
        if self.schedule == "invscaling":
            self.rate = self.first_rate / (rows_seen + 1) ** self.power

    def try_lower_rate(self) -> bool:
        if self.schedule != "adaptive" or self.rate <= _LEAST_RATE:
            return False
        self.rate /= _RATE_DIVISOR
        return True
