"""Figures of fits and maps. The library describes each once, for its SVG and for matplotlib."""

from pathlib import Path
from typing import Any, TypeAlias

from . import _native
from ._files import FilePath

# Plain data, with the members of the structs in src/plot/scene.hpp and figure.hpp.
Scene: TypeAlias = dict[str, Any]
Description: TypeAlias = dict[str, Any]


class Figure:
    """An SVG picture, which a notebook shows."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def _repr_svg_(self) -> str:
        return self.svg


def plot_options(path: FilePath | None, **choices: bool | None) -> dict[str, Any]:
    """Checks the path before any work, and returns the choices that are not left to the data."""
    if path is not None and Path(path).suffix.lower() != ".svg":
        raise _native.OptionError(
            f"the plot is an SVG, so its name must end in .svg, and {path} does not. For another format, draw it "
            "with plot(ax=plt.figure()) and save that."
        )
    return {name: choice for name, choice in choices.items() if choice is not None}


def plot_scene(scene: Scene, options: dict[str, Any], path: FilePath | None, ax: Any) -> Any:
    if ax is not None:
        from ._matplotlib import wishes_of

        options = wishes_of(ax) | options
    return deliver(*_native.draw_scene(scene, options), path, ax)


def deliver(svg: str, description: Description, path: FilePath | None, ax: Any) -> Any:
    """With `ax` it returns that, so that a notebook does not show the figure twice."""
    if ax is not None:
        from ._matplotlib import draw

        draw(description, ax)
    if path is not None:
        _native.write_file(path, svg)
    return Figure(svg) if ax is None else ax
