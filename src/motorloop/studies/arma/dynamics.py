"""Figs. 9 and 10: where the two models go without noise, and with it."""

import numpy as np
import pandas as pd
import xarray as xr

from motorloop.loop import Loop
from motorloop.studies.arma.protocol import MODELS, STEP_RATE, SWITCHED, THRESHOLD, Protocol
from motorloop.studies.runner import stack

LEANS = np.array([-0.05, -0.02, -0.005, 0.005, 0.02, 0.05])  # rad
SECONDS, SETTLED = 60, 10  # the whole run, and its end
_SHOWN_EVERY = 5
_BIN_EDGES = np.linspace(-0.045, 0.045, 46)


def without_noise(protocol: Protocol, switched: Loop = SWITCHED) -> xr.Dataset:
    """Each model's paths from several leans, and the motion that they settle into."""
    options = {"initial": {"angle": LEANS}, "rate": STEP_RATE, "record": ["angle", "velocity"]}
    runs = {
        name: protocol.simulate(loop.replace(noise=None), SECONDS, method="euler", **options)
        for name, loop in (MODELS | {"switched": switched}).items()
    }
    paths = stack(runs)[["angle", "velocity"]]
    end = paths["angle"].sel(time=slice(SECONDS - SETTLED, None))
    return paths.isel(time=slice(None, None, _SHOWN_EVERY)).assign(
        lowest=end.min("time", skipna=False),
        highest=end.max("time", skipna=False),
        period=("trial", [_period(row) for row in end.sel(model="switched").values]),
        lean=("trial", LEANS),
        settled_from=SECONDS - SETTLED,
        threshold=THRESHOLD,
    )


def with_noise(sway: xr.Dataset) -> xr.Dataset:
    """The first run of each model, and how all runs spread over the angle."""
    angle = sway["angle"]
    densities = [np.histogram(runs, _BIN_EDGES, density=True)[0] for runs in angle.values]
    first = sway.isel(trial=0, drop=True)
    return first.assign_coords(bin=(_BIN_EDGES[1:] + _BIN_EDGES[:-1]) / 2).assign(
        density=(("model", "bin"), densities),
        lowest=angle.min("time"),
        highest=angle.max("time"),
        mean_over_sd=angle.mean(["trial", "time"]) / angle.std(["trial", "time"]),
        threshold=THRESHOLD,
    )


def cycle_table(cycles: xr.Dataset) -> pd.DataFrame:
    switched = cycles.sel(model="switched")
    columns = {
        f"{name}_mrad": 1e3 * switched[name].values for name in ("lean", "lowest", "highest")
    }
    return pd.DataFrame({**columns, "period_s": switched["period"].values})


def _period(angle: np.ndarray) -> float:
    """The mean time between upward crossings of the mean, or NaN where there are too few."""
    crossings = np.flatnonzero(np.diff((angle > angle.mean()).astype(int)) == 1)
    return float(np.diff(crossings).mean() / STEP_RATE) if len(crossings) > 1 else np.nan
