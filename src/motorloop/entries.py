"""A result's vectors and matrices as single numbers, for tables and figures."""

import re

import numpy as np
import xarray as xr

_ENTRY_AXIS = re.compile(r".+_(entry|row|column|axis\d+)")  # as `simulate` names them


def entries_of(signal: xr.DataArray) -> dict[str, xr.DataArray]:
    """Each entry of a signal by its name, such as ``x.2``. A scalar signal has one."""
    axes = [axis for axis in signal.dims if _ENTRY_AXIS.fullmatch(str(axis))]
    entries = {}
    for places in np.ndindex(*(signal.sizes[axis] for axis in axes)):
        chosen = dict(zip(axes, places, strict=True))
        labels = [signal[axis].values[place] for axis, place in chosen.items()]
        name = ".".join(map(str, [signal.name, *labels]))
        entries[name] = signal.isel(chosen, drop=True).rename(name)
    return entries


def signal_entries(run: xr.Dataset) -> dict[str, xr.DataArray]:
    """The entries of all of a run's signals over time. They share the run's memory."""
    signals = (signal for signal in run.values() if "time" in signal.dims)
    return {name: entry for signal in signals for name, entry in entries_of(signal).items()}
