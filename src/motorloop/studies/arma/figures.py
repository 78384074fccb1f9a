"""The ARMA paper's figures."""

import itertools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motorloop.plots.style import (
    ANGLE,
    BLUE,
    COLOURS,
    MILLI,
    ORANGE,
    VELOCITY,
    new_figure,
    styled,
)

_RECORDINGS_DRAWN = 3
_FREQUENCY, _POWER = "frequency (Hz)", "power (rad²/Hz)"
_DASHES = "-", "-", "-", "-."  # the fourth colour is like the second to the colour-blind
_PLANE = {"xlabel": ANGLE, "ylabel": VELOCITY}


@styled
def orders(data: xr.Dataset) -> Figure:
    """Figs. 1 and 5: AIC against the order."""
    figure = new_figure(8.5, 3.3)
    panels = figure.subplots(1, 2, sharey=True)
    excess = (data["aic"] - data["aic"].min(["p", "q"])).mean("trial")
    for axes, aic in zip(panels, excess, strict=True):
        for p, marker in zip(aic["p"].values, itertools.cycle("osD^"), strict=False):
            axes.plot(aic["q"], aic.sel(p=p), marker=marker, ms=3.5, label=f"p = {p}")
        chosen = aic.sel(p=data["paper_p"], q=data["paper_q"])
        axes.plot(chosen["q"], chosen, "o", mfc="none", mec="black", ms=9)
        axes.set_yscale("symlog", linthresh=10)
        axes.set(title=_model(aic), xlabel="moving-average order q", xticks=aic["q"].values)
    ticks = [0, 5, 10, 30, 100, 300, 1000]
    panels[0].set_yticks(ticks, map(str, ticks))
    panels[0].set(ylabel="AIC above the least", ylim=(0, 1.5 * excess.max().item()))
    panels[0].legend()
    return figure


@styled
def series(data: xr.Dataset) -> Figure:
    """Figs. 2 and 6: a run of each system, and of its ARMA model."""
    figure = new_figure(9, 4.2)
    rows = figure.subplots(2, 2, sharex=True, sharey="row")
    for (left, right), model in zip(rows, data["model"].values, strict=True):
        run = data.sel(model=model)
        system, arma = MILLI * run["angle"]
        left.plot(run["time"], system, color=BLUE, lw=1.6, label="system")
        left.plot(run["time"], MILLI * run["predicted"], color=ORANGE, lw=0.7, label="prediction")
        right.plot(run["time"], arma, color=ORANGE)
        left.set(title=_model(run), ylabel=ANGLE, xmargin=0)
        right.set(title="Its ARMA model, with new noise", xmargin=0)
    rows[0, 0].legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    for axes in rows[-1]:
        axes.set_xlabel("time (s)")
    return figure


@styled
def spectra(data: xr.Dataset) -> Figure:
    """Figs. 3, 4, 7 and 8: the spectra of each system and of its ARMA model."""
    figure = new_figure(8.5, 5.4)
    rows = figure.subplots(2, 2, sharex=True, sharey=True)
    kinds = {"single_power": "one run", "mean_power": "mean"}
    for row, model in zip(rows, data["model"].values, strict=True):
        for axes, (name, kind) in zip(row, kinds.items(), strict=True):
            for power in data[name].sel(model=model):
                axes.plot(power["frequency"], power, label=power["source"].item())
            axes.set(title=f"{_model(power)}, {kind}", yscale="log", xlim=(0, 5))
            axes.set(xlabel=_FREQUENCY, ylabel=_POWER)
            axes.label_outer()
    rows[0, 0].legend()
    return figure


@styled
def cycles(data: xr.Dataset) -> Figure:
    """Fig. 9: the two limit cycles, and the linear model's equilibrium."""
    figure = new_figure(9, 3.1)
    *sides, origin = figure.subplots(1, 3)
    switched, linear = data.sel(model="switched"), data.sel(model="linear")
    side_of = np.sign(switched["lowest"] + switched["highest"])
    for axes, side, title in zip(sides, (-1, 1), ("a  Backward", "b  Forward"), strict=True):
        paths = switched.isel(trial=(side_of == side).values)
        settled = paths.sel(time=slice(data["settled_from"].item(), None))
        _draw_paths(axes, settled, color=ORANGE, lw=1.5, zorder=3)
        axes.margins(0.35)
        axes.set(title=f"{title} cycle, switched model", xlim=axes.get_xlim(), ylim=axes.get_ylim())
        _draw_paths(axes, paths, color="0.6", lw=0.5)
        _shade_dead_zone(axes, data)
    _draw_paths(origin, linear, color=BLUE, lw=0.8)
    origin.plot(MILLI * data["lean"], 0 * data["lean"], ".", color="black")
    origin.set_title("c  Linear model")
    return figure


@styled
def phases(data: xr.Dataset) -> Figure:
    """Figs. 10a and 10b, and the distribution of the angle."""
    figure = new_figure(9, 3.1)
    *planes, spread = figure.subplots(1, 3, sharex=True)
    planes[1].sharey(planes[0])
    for axes, model, letter, colour in zip(planes, data["model"], "ab", COLOURS, strict=False):
        run = data.sel(model=model)
        _draw_paths(axes, run, color=colour, lw=0.6)
        axes.set_title(f"{letter}  {_model(run)}")
        spread.plot(MILLI * run["bin"], run["density"] / MILLI, color=colour, label=model.item())
    _shade_dead_zone(planes[1], data)
    spread.set(title="All runs", xlabel=ANGLE, ylabel="density (1/mrad)", ylim=(0, None))
    spread.legend()
    return figure


@styled
def people_phases(data: xr.Dataset) -> Figure:
    """Fig. 10c, for the first few recordings."""
    files = data["file"].values[:_RECORDINGS_DRAWN]
    figure = new_figure(0.6 + 2.8 * len(files), 3.1)
    panels = figure.subplots(1, len(files), sharex=True, sharey=True, squeeze=False)[0]
    for axes, file in zip(panels, files, strict=True):
        _draw_paths(axes, data.sel(file=file), color="black", lw=0.5)
        axes.set_title(file, parse_math=False)
        axes.label_outer()
    return figure


@styled
def people_spectra(data: xr.Dataset) -> Figure:
    """Figs. 11 and 12, as measured and at unit variance. The first `group` is the recordings."""
    figure = new_figure(8.5, 6)
    columns = figure.subplots(2, 2, sharex=True, sharey="row").T
    titles = {"series": "The series", "ARMA": "Their ARMA models"}
    for (top, bottom), (source, title) in zip(columns, titles.items(), strict=True):
        chosen = data.sel(source=source)
        _draw_groups(top, chosen["power"], _POWER, title)
        _draw_groups(bottom, chosen["shape"], "power / variance (1/Hz)", f"{title}, unit variance")
        few = chosen["file_power"].isel(file=slice(_RECORDINGS_DRAWN))
        top.plot(data["frequency"], few.transpose("frequency", "file"), color="0.35", lw=0.4)
    columns[0, 0].legend()
    return figure


@styled
def rejections(data: xr.Dataset) -> Figure:
    """The linearity test's size and power at each level."""
    figure = new_figure(9.5, 3.1)
    panels = figure.subplots(1, data.sizes["signal"], sharey=True)
    levels = xr.DataArray(np.geomspace(0.002, 1, 80), dims="at")
    for axes, signal in zip(panels, data["signal"].values, strict=True):
        for p_values, dashes in zip(data["p_value"].sel(signal=signal), _DASHES, strict=True):
            share = 100 * (p_values <= levels).mean("trial")
            axes.plot(levels, share, dashes, label=p_values["loop"].item())
        axes.plot(levels, 100 * levels, "--", color="black", lw=0.6)
        axes.axvline(data["level"].item(), color="0.6", lw=0.6, ls=":")
        axes.set(title=signal.capitalize(), xscale="log", xlabel="level", xmargin=0)
    panels[0].set_ylabel("runs rejected (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_paths(axes: Axes, run: xr.Dataset, **line: Any) -> None:
    axes.plot(*(MILLI * run[name].transpose("time", ...) for name in ("angle", "velocity")), **line)
    axes.set(**_PLANE)


def _draw_groups(axes: Axes, power: xr.DataArray, label: str, title: str) -> None:
    low, _, high = power.isel(group=0).transpose("quantile", "frequency")
    axes.fill_between(power["frequency"], low, high, color="0.86", lw=0)
    for middle, colour in zip(power.sel(quantile=0.5), ("black", *COLOURS), strict=False):
        axes.plot(power["frequency"], middle, color=colour, lw=1.4, label=middle["group"].item())
    axes.set(title=title, yscale="log", xlim=(0, 5), xlabel=_FREQUENCY, ylabel=label)
    axes.label_outer()


def _shade_dead_zone(axes: Axes, data: xr.Dataset) -> None:
    edge = MILLI * data["threshold"].item()
    axes.axvspan(-edge, edge, color="0.92", lw=0, zorder=0)


def _model(data: xr.Dataset | xr.DataArray) -> str:
    return f"{data['model'].item().capitalize()} model"
