"""The library's nets on plain dense, sparse or GPU arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from . import _native
from ._arrays import borrow

Floats = NDArray[Any]
# The steps so far, and the optimiser's first and second moments.
Moments = tuple[int, Floats, Floats]
NO_MOMENTS: Moments = (0, np.empty(0), np.empty(0))

LINKS = ("identity", "exp", "logistic", "softmax")
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "logistic": special.expit,
    "exp": np.exp,
    "softmax": lambda sums: special.softmax(sums, axis=1),
}

# Sparse inputs are made dense about so many numbers at a time.
_DENSE_NUMBERS = 1 << 27


def _no_rows() -> NDArray[np.uint32]:
    return np.empty(0, np.uint32)


@dataclass(frozen=True)
class Net:
    sizes: list[int]
    activation: str
    link: str
    # Each layer's coefficients, then its intercepts.
    weights: Floats

    @staticmethod
    def of(coefs: list[Floats], intercepts: list[Floats], activation: str, link: str) -> "Net":
        sizes = [len(coefs[0]), *map(len, intercepts)]
        if [np.shape(layer) for layer in coefs] != list(pairwise(sizes)):
            raise ValueError("The shapes of coefs_ and intercepts_ do not make a net.")
        parts = [np.ravel(part) for layer in zip(coefs, intercepts, strict=True) for part in layer]
        weights = np.concatenate(parts, dtype=np.float64)
        return Net(sizes, "sigmoid" if activation == "logistic" else activation, link, weights)

    def layers(self, dtype: Any) -> tuple[list[Floats], list[Floats]]:
        ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in pairwise(self.sizes)])
        parts = np.split(self.weights.astype(dtype, copy=False), ends[:-1])
        matrices = [part.reshape(-1, outputs) for part, outputs in zip(parts, self.sizes[1:], strict=True)]
        return [matrix[:-1] for matrix in matrices], [matrix[-1] for matrix in matrices]

    def native(self) -> _native.Net:
        return _native.Net(self.sizes, self.activation, self.link, self.weights)

    def predict(self, inputs: Any, is_double: bool, device: str) -> Floats:
        net = self.native()
        if not hasattr(inputs, "tocsr"):
            return net.predict(borrow(inputs), is_double, device)
        rows = inputs.tocsr()
        return np.concatenate([net.predict(borrow(rows[at].toarray()), is_double, device) for at in _chunks(rows, 1)])


def plain_outputs(inputs: Any, coefs: list[Floats], intercepts: list[Floats], activation: str, link: str) -> Floats:
    for layer, (weights, biases) in enumerate(zip(coefs, intercepts, strict=True), 1):
        inputs = _FUNCTIONS[link if layer == len(coefs) else activation](inputs @ weights + biases)
    return np.asarray(inputs)


def _chunks(inputs: Any, batch: int) -> Iterator[slice]:
    length = max(_DENSE_NUMBERS // (inputs.shape[1] * batch), 1) * batch
    return (slice(first, first + length) for first in range(0, inputs.shape[0], length))


@dataclass(frozen=True)
class Examples:
    inputs: Any
    targets: Floats
    weights: Floats | None
    # Both are empty if no row is held out.
    training: NDArray[np.uint32] = field(default_factory=_no_rows)
    held_out: NDArray[np.uint32] = field(default_factory=_no_rows)

    def rows(self, chosen: Any) -> "Examples":
        return Examples(
            self.inputs[chosen], self.targets[chosen], None if self.weights is None else self.weights[chosen]
        )


def _dense_trainer(net: Net, examples: Examples, options: dict[str, Any], moments: Moments) -> _native.NetTrainer:
    inputs = examples.inputs.toarray(order="C") if hasattr(examples.inputs, "tocsr") else examples.inputs
    weights = None if examples.weights is None else borrow(examples.weights)
    split = (examples.training, examples.held_out)
    return _native.NetTrainer(net.native(), borrow(inputs), borrow(examples.targets), weights, split, options, moments)


class SparseTrainer:
    """Takes an epoch a few batches at a time, so that only those are ever dense."""

    def __init__(self, net: Net, examples: Examples, options: dict[str, Any], moments: Moments) -> None:
        self._net, self._options, self._moments = net, options, moments
        self._examples = replace(examples, inputs=examples.inputs.tocsr())
        self._random = np.random.default_rng([options["seed"], moments[0]])
        self._place: tuple[str, str] = ("cpu", options["precision"])

    def run_epoch(self, rate: float) -> tuple[float, bool, int]:
        examples = self._examples
        order = examples.training if len(examples.training) else np.arange(len(examples.targets))
        if self._options["shuffle"]:
            order = self._random.permutation(order)
        loss = 0.0
        for chunk in _chunks(examples.inputs, self._options["batch"]):
            some = examples.rows(order[chunk])
            if len(some.targets) == 0 or (some.weights is not None and not some.weights.any()):
                continue
            trainer = _dense_trainer(self._net, some, self._options | {"shuffle": False}, self._moments)
            loss += trainer.run_epoch(rate)[0] * len(some.targets)
            self._net, self._moments = replace(self._net, weights=trainer.weights()), trainer.moments()
            self._place = (trainer.device(), trainer.precision())
        return loss / len(order), False, 0

    def weights(self) -> Floats:
        return self._net.weights

    def moments(self) -> Moments:
        return self._moments

    def predict_held_out(self) -> Floats:
        inputs = self._examples.inputs[self._examples.held_out]
        return self._net.predict(inputs, self.precision() == "f64", self.device())

    def device(self) -> str:
        return self._place[0]

    def precision(self) -> str:
        return self._place[1]


Trainer = _native.NetTrainer | SparseTrainer


def make_trainer(net: Net, examples: Examples, options: dict[str, Any], moments: Moments) -> Trainer:
    rows, columns = examples.inputs.shape
    is_large = hasattr(examples.inputs, "tocsr") and rows * columns > _DENSE_NUMBERS
    if is_large and options["optimizer"] != "lbfgs":
        return SparseTrainer(net, examples, options, moments)
    return _dense_trainer(net, examples, options, moments)
