"""A stack, its sigmas and its mask, each of which may be an array or a file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._arrays import borrow, gpu_of
from ._feedback import warn_of
from ._files import FilePath, is_path, reading_options


@dataclass(frozen=True)
class Stack:
    """As the library takes them."""

    curves: _native.Array
    sigmas: _native.Array | None
    mask: _native.Array | None
    geometry: str | None
    notes: list[str]


def is_stack_of_sigmas(sigma: Any) -> bool:
    """Other text is a column or an expression."""
    if isinstance(sigma, str):
        return _native.names_a_stack(sigma)
    return isinstance(sigma, os.PathLike) or np.ndim(sigma) > 1


def as_stack(curves: Any, sigmas: Any, mask: Any) -> Stack:
    """What the readers pass over or assume becomes a warning."""
    stack = _native.Image.read(curves, reading_options(curves)) if is_path(curves) else _native.Image(borrow(curves))
    notes = list(stack.notes)

    def beside(given: Any, read: Callable[[FilePath, dict[str, Any]], _native.Image]) -> _native.Array | None:
        if given is None:
            return None
        if is_path(given):
            image = read(given, reading_options(given))
            notes.extend(image.notes)
            array = image.array
        else:
            array = borrow(given)
        return array if array.gpu == gpu_of(curves) else array.copy_to(gpu_of(curves))

    whole = Stack(stack.array, beside(sigmas, stack.read_sigmas), beside(mask, stack.read_mask), stack.geometry, notes)
    warn_of(notes)
    return whole
