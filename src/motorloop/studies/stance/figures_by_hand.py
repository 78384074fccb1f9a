"""The stance paper's figures of hand-built controllers."""

from typing import Any

import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motorloop.plots.charts import draw_chart
from motorloop.plots.maps import (
    TOPOLOGY_COLOURS,
    TOPOLOGY_SCALE,
    draw_grid,
    draw_map,
    topology_codes,
    topology_key,
)
from motorloop.plots.style import ANGLE, BLUE, LOG_LOG, MILLI, VELOCITY, new_figure, styled
from motorloop.plots.sway import draw_spectrum

_GAINS = {"xlabel": "P / mgh", "ylabel": "D (N m s/rad)"}


@styled
def stable_regions(data: xr.Dataset) -> Figure:
    """Fig. 2: the D-shaped regions, and the growth rate inside and around one of them."""
    figure = new_figure(8.5, 3.5)
    regions, chart = figure.subplots(1, 2)
    for place, delay in enumerate(data["delay"].values):
        edge = data.sel(delay=delay)
        fill = "0.88" if delay == data["chart_delay"] else "none"
        colour = colormaps["viridis"](0.85 * place / (data.sizes["delay"] - 1))
        outline = {"fc": fill, "ec": colour, "label": f"Δ = {delay:g} s"}
        regions.fill(edge["edge_p"], edge["edge_d"], zorder=0 if fill != "none" else 1, **outline)
    regions.legend()
    figure.colorbar(draw_chart(chart, data[["growth_rate"]]), label="growth rate (1/s)")
    for axes in (regions, chart):
        for p, d, is_stable in zip(data["point_p"], data["point_d"], data["stable"], strict=True):
            axes.plot(p, d, "o" if is_stable else "D", color="black", mec="white", mew=0.5, ms=5)
    regions.set(title="A  Stable gains", xlim=(0, None), ylim=(-20, None), **_GAINS)
    chart.set(title=f"B  Rightmost root at Δ = {float(data['chart_delay']):g} s", **_GAINS)
    return figure


@styled
def switching(data: xr.Dataset) -> Figure:
    """Fig. 3: threshold and intermittent control, without noise and with it."""
    figure = new_figure(10, 4.6)
    panels = figure.subplots(2, 4, width_ratios=(1, 1, 1.5, 1))
    for axes, case in zip(panels[:, :2].flat, data["case"].values, strict=True):
        quiet = data.sel(case=case)
        draw_map(axes, quiet["is_on"], cmap="Greys", vmin=0, vmax=6)
        _draw_path(axes, quiet["quiet_angle"], quiet["quiet_velocity"], color=BLUE, lw=0.6)
        axes.set(title=case, xlabel=ANGLE, ylabel=VELOCITY)
    for (series, spectrum), case in zip(panels[:, 2:], data["noisy_case"].values, strict=True):
        noisy = data.sel(noisy_case=case)
        series.plot(noisy["time"], noisy["noisy_angle"] * MILLI, lw=0.5)
        series.set(title=case, xlabel="time (s)", ylabel=ANGLE, xmargin=0)
        draw_spectrum(spectrum, noisy["power"])
        spectrum.set(**LOG_LOG, xlabel="frequency (Hz)", ylabel="power (rad²/Hz)")
        spectrum.set_title(f"β = {float(noisy['beta']):.2f}")
    return figure


@styled
def survival_maps(data: xr.Dataset) -> Figure:
    """Where each switching controller stands, beside the region where PD control is stable."""
    figure = new_figure(7.5, 3.1)
    panels = figure.subplots(1, data.sizes["controller"], sharey=True)
    for axes, name in zip(panels, data["controller"].values, strict=True):
        image = draw_chart(axes, data[["survived"]].sel(controller=name))
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        axes.fill(data["edge_p"], data["edge_d"], fc="none", ec="#ff9d2e", lw=1.4)
        axes.set(title=name, **limits, **_GAINS)
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="share of trials that did not fall")
    return figure


@styled
def topologies(data: xr.Dataset) -> Figure:
    """Fig. 4: the kind of equilibrium over the gains, and phase portraits of some."""
    figure = new_figure(10, 4.9)
    upper, lower = figure.subfigures(2, squeeze=False, height_ratios=(1.35, 1))[:, 0]
    *maps, switched = upper.subplots(1, 3)
    for axes, delay in zip(maps, data["delay"].values, strict=True):
        kinds = topology_codes(data["topology"].sel(delay=delay))
        draw_grid(axes, data["p"], data["d"], kinds, **TOPOLOGY_SCALE)
        axes.set(title=f"Δ = {delay:g} s", **_GAINS)
    panels = lower.subplots(1, data.sizes["portrait"], sharey=True)
    for place, axes in enumerate(panels):
        case = data.isel(portrait=place)
        gains = case["portrait_p"], case["portrait_d"]
        on_map = maps[list(data["delay"]).index(case["portrait_delay"])]
        on_map.plot(*gains, "o", color="white", mec="black", mew=0.6, ms=9.5, clip_on=False)
        on_map.text(*gains, str(place + 1), ha="center", va="center_baseline", size=7, zorder=4)
        colour = TOPOLOGY_COLOURS[topology_codes(case["portrait_topology"]).item()]
        axes.set(xlim=(-50, 50), ylim=(-30, 30), facecolor=(colour, 0.3), xlabel=ANGLE)
        _draw_path(axes, case["path_angle"], case["path_velocity"], color="black", lw=0.6)
        axes.set_title(f"{place + 1}  {case['portrait'].item()}")
    panels[0].set_ylabel(VELOCITY)
    draw_map(
        switched, topology_codes(data["switched"]), data["manifold_slope"].values, **TOPOLOGY_SCALE
    )
    _draw_path(switched, data["switched_angle"], data["switched_velocity"], color="white", lw=0.3)
    switched.set(title="Intermittent control, with noise", xlabel=ANGLE, ylabel=VELOCITY)
    upper.legend(handles=topology_key(), loc="outside right center")
    return figure


def _draw_path(axes: Axes, angle: xr.DataArray, velocity: xr.DataArray, **line: Any) -> None:
    """Paths through the phase plane, from a dot, within the axes' present limits."""
    x, y = (signal.values.T * MILLI for signal in (angle, velocity))
    axes.autoscale(False)
    axes.plot(x, y, marker="o", markevery=[0], ms=2, **line)
