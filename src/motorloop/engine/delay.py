"""The delay line: a ring of past values, read between its entries by interpolation.

Each stage of a Runge–Kutta step has its own channel in the ring. That is the same as applying the
scheme to the method of steps, so the scheme keeps its order.
"""

from typing import Any

import numpy as np

from motorloop.engine.jit import inline


def in_steps(seconds: Any, dt: float) -> Any:
    """A time as a number of steps, whole where only rounding says otherwise (0.35 / 0.001)."""
    steps = np.divide(seconds, dt)
    return np.where(abs(steps - steps.round()) <= 1e-12 * steps, steps.round(), steps)


def interpolation(steps: np.ndarray, taps: int) -> tuple[np.ndarray, np.ndarray]:
    """For delays in steps, the lag of the newest entry to read and each tap's Lagrange weight."""
    lags = np.maximum(np.floor(steps) - (taps // 2 - 1), 0)
    weights = np.ones((taps, *steps.shape))
    for tap in range(taps):
        for other in range(taps):
            if other != tap:
                weights[tap] *= (steps - lags - other) / (tap - other)
    return lags.astype(np.int64), weights


def ring_length(longest: float, taps: int) -> int:
    """A power of two that holds a delay of `longest` steps."""
    return 1 << (int(longest) + taps).bit_length()


@inline
def slot(ring: Any, step: int) -> Any:
    """Where the ring keeps a step."""
    return np.uint64(step & (len(ring) - 1))
