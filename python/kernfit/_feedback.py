"""Progress, notes and warnings."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile

from . import _native

# True shows the percentage on standard error. A function is given the fraction done.
Progress = bool | Callable[[float], object]

_is_unwarned = ContextVar("is_unwarned", default=False)


@contextmanager
def unwarned() -> Iterator[None]:
    """For a result that may be thrown away. Unlike catch_warnings, it leaves other threads alone."""
    token = _is_unwarned.set(True)
    try:
        yield
    finally:
        _is_unwarned.reset(token)


@contextmanager
def watching(progress: Progress, doing: str) -> Iterator[Callable[[float], object] | None]:
    if callable(progress) or not progress:
        yield progress if callable(progress) else None
        return
    shown = ""

    def show(fraction: float) -> None:
        nonlocal shown
        if (line := f"{doing}: {fraction:.0%}") != shown:
            print("\r" + line, end="", file=sys.stderr, flush=True)
            shown = line

    try:
        yield show
        show(1)
    finally:
        print(file=sys.stderr)


def in_python_words(messages: Iterable[str]) -> list[str]:
    return list(map(_native.in_python_words, messages))


def warn_of(messages: Iterable[str]) -> None:
    """The warnings point at the line that called kernfit."""
    if _is_unwarned.get():
        return
    frames = traceback.walk_stack(sys._getframe())
    stacklevel = 1 + len(list(takewhile(lambda at: at[0].f_globals.get("__package__") == __package__, frames)))
    for message in in_python_words(messages):
        warnings.warn(message, stacklevel=stacklevel)
