"""The report's figures, drawn with matplotlib. The library computes every point."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from wmlr import _core
from wmlr._errors import InputError
from wmlr._optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Kind = Literal["data", "coefficients", "residuals", "noise", "certainty", "criteria", "convergence"]

_PIXELS_PER_INCH = 100
_LONGEST_NAME = 40
_MOST_LEVEL_TICKS = 30

_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 2},
    "dashed": {"linewidth": 1, "linestyle": "--"},
    "trace": {"linewidth": 0.8, "alpha": 0.35},
    "segments": {"linewidth": 2},
    "dots": {"linestyle": "", "marker": "o", "markersize": 4, "alpha": 0.45, "mew": 0},
    "markers": {"linestyle": "", "marker": "o", "markersize": 7},
}

_NEEDS = {
    "residuals": "a predictor and rows, which a loaded model does not hold",
    "criteria": "a fit of a range of k",
}


def plot(fit: _core.Fit, kind: Kind, figure: "Figure | None") -> "Figure":
    drawing = _core.figure(fit, str(kind))
    panels = drawing.panels
    if not panels:
        raise InputError(f"the plot {kind!r} needs {_NEEDS.get(kind, 'what this model lacks')}")
    columns = min(drawing.columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    if figure is None:
        size = np.array([drawing.width, rows * drawing.panel_height + 40]) / _PIXELS_PER_INCH
        pyplot = require("matplotlib.pyplot", "plotting")
        figure = pyplot.figure(figsize=size, layout="constrained")
    legend: dict[object, Any] = {}
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_panel(axes, panel)
        legend |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    if len(legend) > 1:
        figure.legend(
            handles=list(legend.values()),
            loc="outside upper center",
            ncols=min(len(legend), 5),
            frameon=False,
        )
    return figure


def _draw_panel(axes: "Axes", panel: _core.Panel) -> None:
    for layer in panel.layers:
        points = np.array([(point.x, point.y) for point in layer.points]).reshape(-1, 2)
        if layer.mark == "area":
            axes.fill(*points.T, color=layer.colour, alpha=0.3, linewidth=0)
            continue
        if layer.mark == "segments":
            points = np.insert(points, np.arange(2, len(points), 2), np.nan, axis=0)
        axes.plot(*points.T, color=layer.colour, label=layer.label, **_STYLES[layer.mark])
    axes.set_title(_plain(panel.title), parse_math=False, fontsize="medium")
    axes.set_xlabel(_plain(panel.x.label), parse_math=False)
    axes.set_ylabel(_plain(panel.y.label), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if panel.y.spacing == "log":
        axes.set_yscale("log", nonpositive="mask")
    elif panel.y.spacing == "from zero":
        axes.set_ylim(bottom=0)
    if panel.x.spacing == "whole":
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    if panel.x.spacing == "dates":
        dates = require("matplotlib.dates", "plotting")  # It too counts days since 1970.
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    if panel.x.categories:
        _name_ticks(axes, panel.x.categories)


def _name_ticks(axes: "Axes", names: list[str]) -> None:
    places = range(0, len(names), math.ceil(len(names) / _MOST_LEVEL_TICKS))
    labels = [_plain(names[place]) for place in places]
    crowded = sum(map(len, labels)) > 24
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, labels, parse_math=False, **(slant if crowded else {}))
    axes.set_xlim(-0.5, len(names) - 0.5)


def _plain(name: str) -> str:
    text = _core.printable(name)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
