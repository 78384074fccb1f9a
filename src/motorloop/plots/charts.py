"""Charts of stability and survival over one or two parameters."""

from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure

from motorloop.errors import InputError
from motorloop.plots.style import label, new_figure, styled


def draw_chart(axes: Axes, chart: xr.Dataset) -> Any:
    """A chart over two parameters: growth rate with the edge of stability, or share surviving."""
    values = chart["growth_rate" if "growth_rate" in chart else "survived"]
    x, y = (values[name] for name in values.dims)
    blues = mpl.colormaps["Blues"].with_extremes(bad="0.6")  # white would say that all fell
    scale: dict[str, Any] = {"cmap": blues, "vmin": 0, "vmax": 1}
    if "growth_rate" in chart:
        low, high = float(values.min()), float(values.max())
        scale = {"cmap": "RdBu_r", "norm": TwoSlopeNorm(0, min(low, -0.1), max(high, 0.1))}
        if low < 0 < high and min(values.shape) > 1:
            axes.contour(x, y, values.T, [0], colors="black", linewidths=0.8)
    axes.set(xlabel=label(x), ylabel=label(y))
    axes.set(xscale=_scale(x), yscale=_scale(y))
    return axes.pcolormesh(_edges(x), _edges(y), values.T, rasterized=True, **scale)


def _scale(axis: xr.DataArray) -> str:
    return "log" if axis.attrs.get("scale") == "log" and (axis > 0).all() else "linear"


def _edges(axis: xr.DataArray) -> np.ndarray:
    """The edges of the cells: half way between the points, on the axis's scale."""
    is_log = _scale(axis) == "log"
    centres = np.log(axis.values) if is_log else axis.values
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    edges = (padded[:-1] + padded[1:]) / 2
    return np.exp(edges) if is_log else edges


@styled
def stability_chart(chart: xr.Dataset) -> Figure:
    """The result of `stability.chart` or `stability.survival`, over one or two parameters."""
    is_linear = "growth_rate" in chart
    values = chart["growth_rate" if is_linear else "survived"]
    name = "growth rate (1/s), stable below 0" if is_linear else "share of trials that did not fall"
    figure = new_figure(5.2, 3.8)
    axes = figure.subplots()
    if values.ndim == 1:
        x = values[values.dims[0]]
        axes.plot(x, values)
        axes.axhline(0, color="black", lw=0.6)
        axes.set(xlabel=label(x), xscale=_scale(x), ylabel=name)
    elif values.ndim == 2:
        figure.colorbar(draw_chart(axes, chart), label=name)
    else:
        raise InputError("A chart shows one or two parameters. Pick the others with `sel`.")
    return figure
