"""Signs that positions are not a faithful record of sway: dropouts, clipping, impossible sizes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motorloop.errors import InputError

# Metres. Quiet stance has a standard deviation of 1 to 20 mm; a foot is shorter than the range.
MIN_SD, MAX_SD, MAX_RANGE = 0.0002, 0.08, 0.5
MIN_CLIPPED, PILE_UP = 10, 5  # samples at a limit, and how many times more than just inside it
FROZEN_SECONDS = 1.0
MIN_SPIKE, SPIKE_STEPS = 0.01, 20  # metres, and times the mean step between samples


def zero_dropouts(axes: list[np.ndarray]) -> np.ndarray:
    """Exact zeros far from all other samples, which is how plates write those they have lost."""
    zero = np.all([values == 0 for values in axes], axis=0)
    rest = ~zero & np.isfinite(axes).all(axis=0)
    if zero.any() and rest.any():
        for values in axes:
            if np.abs(values[rest]).min() > values[rest].std():
                return zero
    return np.zeros_like(zero)


def frozen(axes: list[np.ndarray], rate: float) -> np.ndarray:
    """Repeats of one reading for a second or more, as when a wireless link drops."""
    repeats = np.append(False, np.all([values[1:] == values[:-1] for values in axes], axis=0))
    stretch = np.cumsum(~repeats)
    if stretch[-1] == 1:  # a constant position has a message of its own
        return np.zeros_like(repeats)
    return repeats & (np.bincount(stretch)[stretch] > max(FROZEN_SECONDS * rate, MIN_CLIPPED))


def spikes(axes: list[np.ndarray], usable: np.ndarray) -> np.ndarray:
    """One or two samples that lie further from their neighbours than sway could take them."""
    found = np.zeros_like(usable)
    for values in (values[usable] for values in axes if usable.sum() > 5):
        steps = np.abs(np.diff(values))
        if steps.max() > (limit := max(MIN_SPIKE, SPIKE_STEPS * steps.mean())):
            around = sliding_window_view(np.pad(values, 2, "reflect"), 5)
            found[usable] |= np.abs(values - np.median(around, axis=1)) > limit
    return found


def clipped(values: np.ndarray) -> np.ndarray:
    """Samples piled up at the highest or lowest value, far more than at the value next to it."""
    found = np.zeros(len(values), dtype=bool)
    for signal in (values, -values):
        at_limit = signal == signal.max()
        if MIN_CLIPPED <= (count := at_limit.sum()) <= len(signal) / 2:
            below = signal[~at_limit]
            if count > PILE_UP * np.sum(below == below.max()):
                found |= at_limit
    return found


def check_size(position: np.ndarray, direction: str) -> None:
    if (extent := np.ptp(position)) == 0:
        raise InputError(f"the {direction} position is constant. Check --ap and the export.")
    if extent > MAX_RANGE:
        raise InputError(
            f"the {direction} position ranges over {extent:.3g} m, more than the {MAX_RANGE} m "
            "that stance allows. Check the unit (header or --unit), and that this is quiet stance."
        )
    if not MIN_SD <= (spread := position.std()) <= MAX_SD:
        raise InputError(
            f"the {direction} position has a standard deviation of {spread * 1e3:.3g} mm, but "
            f"sway has {MIN_SD * 1e3:g} to {MAX_SD * 1e3:g} mm. Check the unit (header or --unit), "
            "and that this is quiet stance."
        )
