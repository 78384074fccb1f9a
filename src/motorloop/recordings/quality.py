"""Signs that positions are not a faithful record of sway: dropouts, clipping, impossible sizes."""

import numpy as np

from motorloop.errors import InputError

# Metres. Quiet stance has a standard deviation of 1 to 20 mm; a foot is shorter than the range.
MIN_SD, MAX_SD, MAX_RANGE = 0.0002, 0.08, 0.5
MIN_CLIPPED, PILE_UP = 10, 5  # samples at a limit, and how many times more than just inside it


def zero_dropouts(axes: list[np.ndarray]) -> np.ndarray:
    """Exact zeros far from all other samples, which is how plates write those they have lost."""
    zero = np.all([values == 0 for values in axes], axis=0)
    rest = ~zero & np.isfinite(axes).all(axis=0)
    if zero.any() and rest.any():
        for values in axes:
            if np.abs(values[rest]).min() > values[rest].std():
                return zero
    return np.zeros_like(zero)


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
