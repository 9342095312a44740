"""The library's nets on plain dense, sparse or GPU arrays."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import HOST, beside, borrow, fill_rows, gpu_of, prediction_device

Floats = NDArray[Any]
# The steps so far, and the optimiser's first and second moments.
Moments = tuple[int, Floats, Floats]
NO_MOMENTS: Moments = (0, np.empty(0), np.empty(0))

_LINKS = ("identity", "exp", "logistic", "softmax")
# So few are predicted sooner than the library can lay the weights out for its kernels.
_FEW_ROWS = 64


def _no_rows() -> NDArray[np.uint32]:
    return np.empty(0, np.uint32)


def _is_sparse(inputs: Any) -> bool:
    return hasattr(inputs, "tocsr")


def _borrow_inputs(inputs: Any) -> Any:
    if not _is_sparse(inputs):
        return borrow(inputs)
    rows = inputs.tocsr()
    parts = (borrow(np.ascontiguousarray(part)) for part in (rows.data, rows.indices, rows.indptr))
    return (*parts, rows.shape[1])


@dataclass(frozen=True)
class Net:
    """As scikit-learn holds one."""

    coefs: list[Floats]
    intercepts: list[Floats]
    activation: str
    link: str

    @property
    def sizes(self) -> list[int]:
        sizes = [len(self.coefs[0]), *map(len, self.intercepts)]
        if [np.shape(layer) for layer in self.coefs] != list(pairwise(sizes)):
            raise ValueError("The shapes of coefs_ and intercepts_ do not make a net.")
        return sizes

    def native(self, with_weights: bool = True) -> _native.Net:
        sizes, weights = self.sizes, np.empty(0)
        if with_weights:
            parts = [np.ravel(part) for layer in zip(self.coefs, self.intercepts, strict=True) for part in layer]
            weights = np.concatenate(parts, dtype=np.float64)
        return _native.Net(sizes, _activation_name(self.activation), self.link, weights)

    def predict(self, inputs: Any, dtype: Any, device: str, is_mixed: bool) -> Any:
        name = "float32" if dtype == np.float32 else "float64"
        is_few = gpu_of(inputs) == HOST and inputs.shape[0] <= _FEW_ROWS
        if is_few or _is_sparse(inputs) or self.link not in _LINKS:
            return beside(self._predict_in_place(inputs, name), inputs)
        precision = "f64" if name == "float64" else "mixed" if is_mixed else "f32"
        net, device = self.native(), prediction_device(device)

        def fill(rows: _native.Array, outputs: _native.Array, stream: int) -> None:
            net.predict(rows, outputs, precision, device, stream)

        return fill_rows(inputs, len(self.intercepts[-1]), name, fill)

    def _predict_in_place(self, inputs: Any, dtype: Any) -> Floats:
        coefs = [np.ascontiguousarray(layer, dtype) for layer in self.coefs]
        intercepts = [np.ascontiguousarray(layer, dtype) for layer in self.intercepts]
        # A program may set out_activation_ to a hidden layer's.
        output, link = ("identity", self.link) if self.link in _LINKS else (self.link, "identity")
        activation = _activation_name(self.activation)
        return _native.predict_in_place(coefs, intercepts, activation, output, link, _borrow_inputs(inputs))


def _activation_name(name: str) -> str:
    return "sigmoid" if name == "logistic" else name


def split_layers(weights: Floats, sizes: list[int]) -> tuple[list[Floats], list[Floats]]:
    """Views of each layer's coefficients and intercepts, in the library's flat array."""
    matrices, start = [], 0
    for inputs, outputs in pairwise(sizes):
        matrices.append(weights[start : start + (inputs + 1) * outputs].reshape(-1, outputs))
        start += matrices[-1].size
    return [matrix[:-1] for matrix in matrices], [matrix[-1] for matrix in matrices]


@dataclass(frozen=True)
class Examples:
    inputs: Any
    targets: Floats
    weights: Floats | None
    # Both are empty if no row is held out.
    training: NDArray[np.uint32] = field(default_factory=_no_rows)
    held_out: NDArray[np.uint32] = field(default_factory=_no_rows)

    def native(self) -> tuple[Any, ...]:
        weights = None if self.weights is None else borrow(self.weights)
        return _borrow_inputs(self.inputs), borrow(self.targets), weights, self.training, self.held_out
