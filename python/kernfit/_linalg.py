"""Matrix and dot products."""

import math
import operator
from collections.abc import Callable
from numbers import Integral
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import HOST, borrow, current_stream, empty_like, give, given_type, gpu_of, library_of

# About a second's multiplications on a few cores. Ctrl-C is heard between such parts.
_LONGEST_PART = 5e10

_Product = Callable[[_native.Array, _native.Array, _native.Array, int], None]


def matmul(
    a: Any,
    b: Any,
    *,
    out: Any = None,
    dtype: DTypeLike | None = None,
    wrap: bool = False,
    modulus: SupportsIndex | None = None,
    device: str = "auto",
    threads: int = 0,
) -> Any:
    """`a @ b` by NumPy's rules, exact for integers, in the library and on the device of the inputs.

    The arithmetic is that of `dtype`, or of `out`, which must not overlap an input. An integer result that does not
    fit raises InputError, unless `wrap` asks for NumPy's wrapping, or `modulus`, from 2 to 2**64 - 1, for the true
    result's remainders. `device` picks where host arrays are multiplied, and `threads` limits the CPU's threads; 0 is
    all of them.
    """
    divisor = _checked_modulus(modulus)

    def multiply(left: _native.Array, right: _native.Array, result: _native.Array, stream: int) -> None:
        for some_left, some_result in _parts(left, right, result, device, divisor):
            _native.matmul(some_left, right, some_result, device, threads, stream, bool(wrap), divisor)

    return _run(multiply, a, b, out, dtype, divisor)


def dot(
    a: Any,
    b: Any,
    *,
    exact: bool = False,
    dtype: DTypeLike | None = None,
    wrap: bool = False,
    modulus: SupportsIndex | None = None,
    device: str = "auto",
    threads: int = 0,
) -> Any:
    """The dot product of two vectors. With `exact`, a float result is rounded once, from the exact sum.

    The other arguments are as in `matmul`: an integer result that does not fit raises InputError.
    """
    divisor = _checked_modulus(modulus)

    def multiply(left: _native.Array, right: _native.Array, result: _native.Array, stream: int) -> None:
        _native.dot(left, right, result, device, threads, stream, bool(wrap), divisor, bool(exact))

    return _run(multiply, a, b, None, dtype, divisor)


def _checked_modulus(modulus: SupportsIndex | None) -> int | None:
    if modulus is None:
        return None
    if not isinstance(modulus, SupportsIndex):
        raise TypeError(f"modulus must be an integer, not {modulus!r}.")
    if not 2 <= (value := operator.index(modulus)) < 2**64:
        hint = ' For 2**64, pass wrap=True and dtype="uint64".' if value == 2**64 else ""
        raise _native.OptionError(f"modulus must be from 2 to 2**64 - 1, not {value}.{hint}")
    return value


def _run(multiply: _Product, a: Any, b: Any, out: Any, dtype: DTypeLike | None, modulus: int | None) -> Any:
    like = b if library_of(a) == "numpy" else a
    stream = current_stream(like)
    left, right = borrow(_kept_whole(a), stream or 0), borrow(_kept_whole(b), stream or 0)
    shape, name = _native.product_form(left, right, None if dtype is None else np.dtype(dtype).name, modulus)
    given = given_type(name, like)
    # A float type that nobody asked for may follow JAX's own rules.
    if out is None and given != name and (dtype is not None or given.kind != "f"):
        raise _native.OptionError(
            f"JAX would narrow the {name} result to {given}. Turn on jax_enable_x64, or pass NumPy arrays."
        )
    if out is None and stream is not None:
        out = empty_like(like, shape, name)
    if out is None:
        result = _native.Array.zeros(shape, name, gpu_of(like))
    else:
        result = _writable(out, None if dtype is None else name, stream or 0)
    multiply(left, right, result, stream or 0)

    # Another library would neither wait for this stream nor keep its memory until the work is done.
    is_queued = stream is not None and library_of(a) == library_of(b) == library_of(out)
    if result.gpu != HOST and not is_queued:
        _native.wait_for_gpu(result.gpu)
    if out is not None:
        return out
    product = give(result, like)
    return product[()] if isinstance(product, np.ndarray) else product


def _kept_whole(values: Any) -> Any:
    """NumPy would make floats of a list of integers in which some pass 2**63."""
    if not isinstance(values, list | tuple):
        return values
    array = np.asarray(values)
    if array.dtype.kind != "f" or not np.any(array >= 2.0**63):
        return array
    cells = np.asarray(values, object)
    if not all(isinstance(cell, Integral) for cell in cells.flat):
        return array
    if array.min() < 0:
        raise _native.InputError("no integer type holds both negative numbers and those of 2**63 or more.")
    return cells.astype(np.uint64)


def _writable(out: Any, dtype: str | None, stream: int) -> _native.Array:
    is_plain = isinstance(out, np.ndarray) and out.flags.writeable
    result = borrow(out, stream) if is_plain or library_of(out) in ("torch", "cupy") else None
    # An odd NumPy array is borrowed as a copy, which the caller would never see.
    if result is None or result.dtype == "bool" or (is_plain and result.numpy().ctypes.data != out.ctypes.data):
        raise TypeError("out must be a writable NumPy, PyTorch or CuPy array of integers, float32 or float64.")
    if dtype not in (None, result.dtype):
        raise _native.OptionError(f"dtype is {dtype}, but out holds {result.dtype}.")
    return result


def _parts(
    left: _native.Array, right: _native.Array, result: _native.Array, device: str, modulus: int | None
) -> list[tuple[_native.Array, _native.Array]]:
    """Cuts a long product on the CPU by its rows."""
    whole = [(left, result)]
    # A modulus makes a multiplication up to ten times as slow.
    work = math.prod(result.shape) * math.prod(left.shape[-1:]) * (1 if modulus is None else 10)
    count = math.ceil(work / _LONGEST_PART)
    if (
        count < 2
        or min(len(array.shape) for array in (left, right, result)) < 2
        or max(left.gpu, right.gpu, result.gpu) != HOST
    ):
        return whole
    if device != "cpu" and (device != "auto" or len(_native.devices()) > 1):
        return whole
    a, b, c = left.numpy(), right.numpy(), result.numpy()
    # The library refuses these, but only if it sees them whole.
    if a.shape[-2] != c.shape[-2] or np.may_share_memory(a, c) or np.may_share_memory(b, c):
        return whole
    rows = max(math.ceil(a.shape[-2] / count), 256)
    return [
        (borrow(a[..., at : at + rows, :]), borrow(c[..., at : at + rows, :])) for at in range(0, a.shape[-2], rows)
    ]
