"""Arrays of any library, in and out through DLPack."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native

HOST = -1
# DLPack's numbers for kinds of memory, and for CUDA's default stream.
_CPU, _CUDA, _MANAGED = 1, 2, 13
_DEFAULT_STREAM = 1


def gpu_of(array: Any) -> int:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return HOST
    try:
        kind, number = array.__dlpack_device__()
    except (BufferError, TypeError):
        # Arrow's strings and JAX's sharded arrays lie in no one buffer. NumPy can gather them.
        return HOST
    return int(number) if kind in (_CUDA, _MANAGED) else HOST


def library_of(array: Any) -> str:
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return name
    return "other" if gpu_of(array) != HOST else "numpy"


def namespace_of(array: Any) -> Any:
    library = library_of(array)
    return sys.modules[library] if library in ("numpy", "torch", "cupy") else array.__array_namespace__()


def borrow(array: Any, stream: int = 0) -> _native.Array:
    """Work that is queued on `stream` from now on comes after the work that fills the array."""
    library = library_of(array)
    if library == "numpy" or (library == "jax" and len(array.devices()) > 1):
        return _native.Array(_plain(array))
    if library == "torch":
        array = array.detach().resolve_neg()
    if gpu_of(array) == HOST:
        return _native.Array(array.__dlpack__())
    return _native.Array(array.__dlpack__(stream=stream or _DEFAULT_STREAM))


def _plain(array: Any) -> NDArray[Any]:
    if np.ma.is_masked(array):
        array = array.astype(np.result_type(array, np.float32)).filled(np.nan)
    plain = np.asarray(array)
    if plain.dtype.kind not in "biuf" or plain.itemsize > 8:
        raise TypeError(f"kernfit takes arrays of integers, float32 and float64, not {plain.dtype}.")
    if plain.dtype == np.float16:
        return plain.astype(np.float32)
    if not plain.dtype.isnative or not plain.flags.aligned or any(step % plain.itemsize for step in plain.strides):
        return plain.astype(plain.dtype.newbyteorder("="), order="C")
    return plain


def to_host(array: Any) -> Any:
    """A tensor or a GPU's array becomes NumPy's. All else stays as it is."""
    if gpu_of(array) != HOST:
        return borrow(array).copy_to(HOST).numpy()
    return array.numpy(force=True) if library_of(array) == "torch" else array


@dataclass(frozen=True)
class _Finished:
    """An array with no work pending on it, so that any stream may take it."""

    array: _native.Array

    def __dlpack__(self, **_: Any) -> Any:
        return self.array.capsule()

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0) if self.array.gpu == HOST else (_CUDA, self.array.gpu)


def give(array: _native.Array, like: Any) -> Any:
    """A finished array, in the library and on the device of `like`."""
    library, gpu = library_of(like), gpu_of(like)
    if array.gpu != gpu:
        array = array.copy_to(gpu)
    if library == "numpy":
        # The buffer protocol would make "long long" of int64.
        return array.numpy().view(array.dtype)
    return namespace_of(like).from_dlpack(_Finished(array))


def beside(result: Any, X: Any) -> Any:
    """On the GPU that X is on, if any, unless the result is text, or labels too large for X's library."""
    if gpu_of(X) == HOST or not isinstance(result, np.ndarray) or result.dtype.kind not in "biuf":
        return result
    would_wrap = result.dtype.kind in "iu" and not np.array_equal(result.astype(given_type(result.dtype, X)), result)
    return result if would_wrap else give(borrow(result), X)


def labels_at(labels: NDArray[Any], places: Any) -> Any:
    """`labels[places]`, beside the places."""
    near = beside(labels, places)
    return near[places] if gpu_of(near) != HOST else labels[to_host(places)]


def given_type(dtype: DTypeLike, like: Any) -> np.dtype[Any]:
    """What `give` makes of a type. JAX narrows those of 64 bits, unless they are turned on."""
    if library_of(like) == "jax":
        dtype = sys.modules["jax"].dtypes.canonicalize_dtype(dtype)
    return np.dtype(dtype)


def current_stream(array: Any) -> int | None:
    """The stream on which the array's library queues its work, if it is on a GPU and its library says."""
    library, gpu = library_of(array), gpu_of(array)
    if library == "torch" and gpu != HOST:
        return int(sys.modules["torch"].cuda.current_stream(gpu).cuda_stream)
    if library == "cupy":
        return int(sys.modules["cupy"].cuda.get_current_stream(gpu).ptr)
    return None


def empty_like(array: Any, shape: list[int], dtype: str) -> Any:
    """For an array that has a current stream: one from the same pool, which frees memory in that stream's order."""
    library = sys.modules[library_of(array)]
    if library.__name__ == "torch":
        return library.empty(shape, dtype=getattr(library, dtype), device=array.device)
    with array.device:
        return library.empty(shape, dtype)


def fill_rows(
    inputs: Any, columns: int, dtype: str, fill: Callable[[_native.Array, _native.Array, int], object]
) -> Any:
    """A row for each of the inputs', from `fill(inputs, rows, stream)`, which must have finished when it returns.

    For inputs on a GPU they stay there, in the same library. Otherwise they are NumPy's.
    """
    stream = current_stream(inputs)
    given = borrow(inputs, stream or 0)
    shape = [*given.shape[:1], columns]
    out = None if stream is None else empty_like(inputs, shape, dtype)
    rows = _native.Array.zeros(shape, dtype, given.gpu) if out is None else borrow(out, stream or 0)
    fill(given, rows, stream or 0)
    if out is not None:
        return out
    return rows.numpy() if given.gpu == HOST else give(rows, inputs)


def prediction_device(device: str) -> str:
    """A model that was trained on a GPU still predicts where that GPU is absent."""
    is_named_gpu = isinstance(device, str) and device.startswith("cuda")
    return "auto" if is_named_gpu and not any(name.startswith(device) for name in _native.devices()) else device
