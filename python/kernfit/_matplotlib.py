"""Draws the library's description of a figure with matplotlib, which is imported only for that."""

from typing import Any, TypeAlias

import numpy as np

from . import _native

try:
    from matplotlib import colors, dates, patches, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase
except ImportError as error:
    raise ImportError("plot(ax=...) draws with matplotlib. Install it, or leave out ax for an SVG.") from error

Part: TypeAlias = dict[str, Any]

# The description is in CSS pixels.
_PIXELS_PER_INCH = 96
# With this, a symlog axis is linear over the length of half a decade, as in the SVG.
_LINSCALE = 0.45
# Users' text is never mathematics.
_PLAIN = {"parse_math": False, "usetex": False}
_LINES: dict[str, Part] = {
    "line": {"linewidth": 1.5, "zorder": 3},
    "thin": {"linewidth": 0.7, "alpha": 0.7, "zorder": 1.5},
    "dashed": {"linewidth": 1.1, "linestyle": "--", "zorder": 2.5},
}


def _axes_in(target: Any) -> list[Any] | None:
    """None for a whole figure."""
    if isinstance(target, FigureBase):
        return None
    axes = list(np.ravel(np.array(list(target.values()) if isinstance(target, dict) else target, object)))
    if not axes or not all(isinstance(own, Axes) for own in axes):
        raise TypeError(f"ax takes matplotlib's Axes, several of them or a Figure, not {target!r}.")
    return axes


def wishes_of(target: Any) -> dict[str, bool]:
    """One Axes takes all the groups and responses. Axes that are logarithmic, or in use, keep their kind."""
    axes = _axes_in(target)
    if axes is None:
        return {}
    wishes = {"panels": False} if len(axes) == 1 else {}
    for name, kind in (("log_x", axes[0].get_xscale()), ("log_y", axes[0].get_yscale())):
        if kind != "linear" or axes[0].has_data():
            wishes[name] = kind != "linear"
    return wishes


def draw(description: Part, target: Any) -> None:
    axes = _axes_in(target)
    if axes is None:
        _draw_page(description, target)
        return
    panels = sorted(description["panels"], key=lambda panel: panel["rank"])
    for panel, ax in zip(panels, axes, strict=False):
        _draw_panel(panel, ax, is_placed=False)


def _draw_page(description: Part, figure: Any) -> None:
    """With the SVG's layout, and its size unless this is a part of a larger figure."""
    width, height = description["width"], description["height"]
    if isinstance(figure, Figure):
        figure.set_size_inches(width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH)
    for heading in description["headings"]:
        figure.text(heading["left"] / width, 1 - heading["baseline"] / height, heading["text"], size=12, **_PLAIN)
    for panel in description["panels"]:
        area = panel["area"]
        corner = (area["left"] / width, 1 - (area["top"] + area["height"]) / height)
        ax = figure.add_axes((*corner, area["width"] / width, area["height"] / height))
        _draw_panel(panel, ax, is_placed=True)


def _draw_panel(panel: Part, ax: Any, is_placed: bool) -> None:
    """On a user's own axes, the fonts are theirs, every axis is labelled, and what was there stays in view."""
    has_picture = len(panel["picture"]["values"]) > 0
    earlier = (ax.get_xlim(), ax.get_ylim()) if ax.has_data() and not has_picture else (None, None)
    font = {"size": 9} if is_placed else {}
    if has_picture:
        _draw_picture(panel, ax, is_placed)
    shift = len({line.get_color() for line in ax.lines} & set(_native.palette))
    dots = sum(len(layer["x"]) for layer in panel["layers"] if layer["style"] == "dots")
    for layer in panel["layers"]:
        _draw_layer(layer, ax, panel["x"], _shifted(layer["colour"], shift), dots / panel["area"]["width"])
    for marker in panel["markers"]:
        ax.axvline(marker["x"], color="#777777", linestyle="--", linewidth=0.8)
    for name, limits in zip("xy", earlier, strict=True):
        _set_axis(ax, name, panel[name], limits, panel[name]["is_labelled"] or not is_placed, font)
    if panel["title"]:
        ax.set_title(panel["title"], **({"loc": "left", "size": 10} if is_placed else {}), **_PLAIN)
    if any(layer["name"] for layer in panel["layers"]):
        ax.legend(loc="best", fontsize=font.get("size"))
    if is_placed:
        ax.tick_params(which="both", labelsize=8.5)


def _shifted(colour: str, shift: int) -> str:
    """A second fit on the same axes takes the next colours."""
    palette = _native.palette
    return palette[(palette.index(colour) + shift) % len(palette)] if colour in palette else colour


def _escaped(text: str) -> str:
    """For legends and ticks, whose texts matplotlib makes afresh. A legend would pass over a leading underscore."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def _along(scale: Part, values: Any) -> Any:
    return np.round(np.multiply(values, 1e6)).astype("datetime64[us]") if scale["is_date"] else values


def _draw_layer(layer: Part, ax: Any, across: Part, colour: str, crowding: float) -> None:
    x, y, lower, upper = _along(across, layer["x"]), layer["y"], layer["lower"], layer["upper"]
    common = {"color": colour, "label": _escaped(layer["name"])}
    if layer["style"] == "band":
        ax.fill_between(x, lower, upper, alpha=0.22, linewidth=0, zorder=1, **common)
    elif layer["style"] == "dots":
        faint = {"colors": colour, "linewidths": 0.8, "alpha": 0.35 if crowding > 0.2 else 0.8, "zorder": 1.5}
        if len(lower):
            ax.vlines(x, lower, upper, **faint)
        if len(error := layer["x_error"]):
            ax.hlines(y, _along(across, layer["x"] - error), _along(across, layer["x"] + error), **faint)
        size = 1.5 if crowding > 1.5 else 2.8 if crowding > 0.3 else 4
        ax.plot(x, y, "o", markersize=size, markeredgewidth=0, **common)
    else:
        ax.plot(x, y, **_LINES[layer["style"]], **common)


def _set_axis(ax: Any, name: str, scale: Part, earlier: Any, is_labelled: bool, font: Part) -> None:
    axis, set_scale = getattr(ax, f"{name}axis"), getattr(ax, f"set_{name}scale")
    if scale["is_log"] and earlier is not None and axis.get_scale() == "symlog":
        pass  # What was there may have zeros.
    elif scale["is_log"] and scale["linear_below"]:
        set_scale("symlog", linthresh=scale["linear_below"], linscale=_LINSCALE)
    elif scale["is_log"]:
        set_scale("log")
    elif axis.get_scale() != "linear":
        set_scale("linear")
    ends = [scale["low"], scale["high"]]
    if scale["is_date"]:
        ends = list(dates.date2num(_along(scale, ends)))
        axis.set_major_locator(locator := dates.AutoDateLocator())
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    if earlier is not None:
        held = [*ends, *(end for end in earlier if end > 0 or axis.get_scale() != "log")]
        ends = [min(held), max(held)]
    getattr(ax, f"set_{name}lim")(ends)
    if names := scale["names"]:
        axis.set_ticks([tick["value"] for tick in names], [_escaped(tick["label"]) for tick in names])
    elif scale["is_whole"]:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    if not is_labelled:
        axis.set_tick_params(which="both", label1On=False)
        axis.get_offset_text().set_visible(False)
        return
    axis.set_label_text(scale["label"], **font, **_PLAIN)
    for label in axis.get_ticklabels() if scale["is_slanted"] else []:
        label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def _norm_of(scale: Part) -> Any:
    ends = {"vmin": scale["low"], "vmax": scale["high"]}
    if scale["is_log"] and scale["linear_below"]:
        return colors.SymLogNorm(scale["linear_below"], _LINSCALE, **ends)
    return (colors.LogNorm if scale["is_log"] else colors.Normalize)(**ends)


def _draw_picture(panel: Part, ax: Any, is_placed: bool) -> None:
    picture, x, y = panel["picture"], panel["x"], panel["y"]
    values = picture["values"].reshape(-1, picture["columns"])
    if picture["scale"]["is_log"]:
        # Or what is not positive would be grey, as if it had no value.
        values = np.maximum(values, picture["scale"]["low"])
    ramp = colors.LinearSegmentedColormap.from_list("kernfit", picture["colours"], 255 * len(picture["colours"]))
    style = {"cmap": ramp.with_extremes(bad="#c8c8c8"), "norm": _norm_of(picture["scale"])}
    if x["is_log"] or y["is_log"]:
        edges = [
            (np.geomspace if scale["is_log"] else np.linspace)(scale["low"], scale["high"], count + 1)
            for scale, count in ((x, values.shape[1]), (y, values.shape[0]))
        ]
        image = ax.pcolormesh(*edges, values[::-1], **style)
    else:
        extent = (x["low"], x["high"], y["low"], y["high"])
        image = ax.imshow(values, origin="upper", extent=extent, aspect="auto", interpolation="nearest", **style)
    if not is_placed:
        ax.set_box_aspect(panel["area"]["height"] / panel["area"]["width"])
    # On a user's own axes, a slice has no neighbour to show its scale.
    if not (picture["scale"]["is_labelled"] if is_placed else picture["scale"]["label"]):
        return
    if picture["key"]:
        keys = [
            patches.Patch(color=picture["colours"][int(own["value"])], label=own["label"]) for own in picture["key"]
        ]
        compact = {"fontsize": 8, "handlelength": 1, "borderpad": 0} if is_placed else {}
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **compact)
    elif is_placed:
        pixel = 1 / panel["area"]["width"]
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + 10 * pixel, 0, 14 * pixel, 1)))
        bar.ax.tick_params(which="both", labelsize=8.5)
    else:
        ax.figure.colorbar(image, ax=ax).set_label(picture["scale"]["label"], **_PLAIN)
