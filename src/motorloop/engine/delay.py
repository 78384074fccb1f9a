"""The delay line: a ring of past values, read between its entries by interpolation.

Each stage of a Runge–Kutta step has its own channel in the ring. That is the same as applying the
scheme to the method of steps, so the scheme keeps its order.
"""

import math
from typing import Any

import numpy as np

from motorloop.engine.jit import inline
from motorloop.engine.layout import Layout
from motorloop.engine.schemes import Scheme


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
    return lags, weights


def ring_length(longest: float, taps: int) -> int:
    """A power of two that holds a delay of `longest` steps."""
    return 1 << (int(longest) + taps).bit_length()


def build_delay_line(layout: Layout, scheme: Scheme, delays_differ: bool) -> tuple[Any, Any]:
    """Two functions on a ring of shape (step, channel × lane): to fill it, and to run it."""
    at, signals, stages, taps = layout.firsts, layout.sizes.sent, scheme.stages, scheme.taps

    @inline
    def index(ring: Any, step: int, channel: int, lanes: int, lane: int) -> Any:
        entry = step & (len(ring) - 1)
        return np.uint64((entry * stages * signals + channel) * lanes + lane)

    @inline
    def fill_history(table: Any, lanes: int, ring: Any) -> None:
        for step in range(len(ring)):
            for stage in range(stages):
                for signal in range(signals):
                    for lane in range(lanes):
                        given, now = table[at.history + signal, lane], table[at.sent + signal, lane]
                        cell = index(ring, step, stage * signals + signal, lanes, lane)
                        ring.flat[cell] = now if math.isnan(given) else given

    @inline
    def delay(table: Any, lanes: int, ring: Any, step: int, stage: int) -> None:
        """Put each sensed signal into the ring, and take its past value out."""
        for signal in range(signals):
            channel, weight = stage * signals + signal, at.weight + signal * taps
            for lane in range(lanes):
                ring.flat[index(ring, step, channel, lanes, lane)] = table[at.sent + signal, lane]
            common_lag = int(table[at.lag + signal, 0])
            for lane in range(lanes):
                then = step - (int(table[at.lag + signal, lane]) if delays_differ else common_lag)
                past = -0.0
                for tap in range(taps):
                    entry = ring.flat[index(ring, then - tap, channel, lanes, lane)]
                    past += table[weight + tap, lane] * entry
                table[at.delayed + signal, lane] = past

    return fill_history, delay
