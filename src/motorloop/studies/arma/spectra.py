"""Welch spectra of 10 Hz series, and how far apart two of them lie."""

import numpy as np
import xarray as xr

from motorloop.studies.arma.protocol import RATE

SEGMENT = 100  # samples


def welch(series: np.ndarray) -> xr.DataArray:
    """The spectrum of each row, without the bins at 0 and 5 Hz."""
    from scipy import signal

    frequencies, power = signal.welch(series, RATE, nperseg=SEGMENT)
    coordinates = {"frequency": ("frequency", frequencies[1:-1], {"units": "Hz"})}
    return xr.DataArray(power[:, 1:-1], coordinates, ("trial", "frequency"))


def decibels(power: xr.DataArray, reference: xr.DataArray | float = 1) -> xr.DataArray:
    ratio = power / reference
    return ratio.copy(data=10 * np.log10(ratio.values))


def gap(ratio: xr.DataArray, low: float = 0, high: float = RATE / 2) -> float:
    """The mean size of a ratio in decibels, over a band that includes both its ends."""
    return abs(ratio.sel(frequency=slice(low - 1e-9, high + 1e-9))).mean().item()


def roughness(power: xr.DataArray) -> float:
    """The mean size of the second difference, in decibels."""
    return abs(decibels(power).diff("frequency", 2)).mean().item()
