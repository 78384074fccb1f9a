"""Detrended fluctuation analysis."""

import math

import numpy as np

from motorloop.analysis.sway.series import as_series, centred, slope
from motorloop.engine.jit import kernel

SMALLEST_WINDOW = 4
LARGEST_SHARE = 0.1
GROWTH = 1.2


def dfa(x: np.ndarray) -> float:
    """α in F(n) ∝ n^α: 0.5 for white noise and 1.5 for a random walk.

    F is the root mean square of the running sum of `x` about straight lines fitted to windows of
    n samples. n grows by a factor of 1.2 from 4 to a tenth of the length. The result is NaN if
    `x` is constant, holds a NaN, or is too short for two sizes of window.
    """
    x = as_series("x", x)
    if len(sizes := _window_sizes(len(x))) < 2:
        return math.nan
    walk = centred(x).cumsum()
    fluctuations = np.array([_fluctuation(walk, size) for size in sizes])
    kept = fluctuations > 0
    return float(slope(np.log(sizes[kept]), np.log(fluctuations[kept])))


def _window_sizes(samples: int) -> np.ndarray:
    span = max(LARGEST_SHARE * samples / SMALLEST_WINDOW, 1)
    powers = np.arange(math.floor(math.log(span, GROWTH)) + 1)
    return np.unique((SMALLEST_WINDOW * GROWTH**powers).astype(np.int64))


@kernel
def _fluctuation(walk: np.ndarray, size: int) -> float:
    windows, middle, spread = len(walk) // size, (size - 1) / 2, size * (size**2 - 1.0) / 12
    squares = 0.0
    for start in range(0, windows * size, size):
        window, total, moment = walk[start : start + size], 0.0, 0.0
        for i in range(size):
            total += window[i]
            moment += (window[i] - window[0]) * (i - middle)
        level, trend = total / size, moment / spread
        for i in range(size):
            squares += (window[i] - level - trend * (i - middle)) ** 2
    return math.sqrt(squares / (windows * size))
