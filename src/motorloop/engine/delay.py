"""Delay lines: a ring of past values, read between its entries by interpolation.

Each stage of a Runge–Kutta step has its own place in the ring. That is the same as applying the
scheme to the method of steps, so the scheme keeps its order.
"""

from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np

from motorloop.engine.graph import Node, equal, larger, node, unary, where
from motorloop.engine.wiring import Channel


def in_steps(seconds: Any, dt: float) -> Any:
    """A time as a number of steps, whole where only rounding says otherwise (0.35 / 0.001)."""
    steps = np.divide(seconds, dt)
    return np.where(abs(steps - steps.round()) <= 1e-12 * steps, steps.round(), steps)


class LineKind(NamedTuple):
    """What a kernel may assume about the delay of one line."""

    is_zero: bool  # in every trial, so the line is only a wire
    is_whole: bool  # a whole number of steps, so nothing is interpolated
    may_be_short: bool  # under one step, so a read may need the present value
    differs: bool  # between trials
    varies: bool  # during a trial

    @classmethod
    def of(cls, shortest: np.ndarray, longest: np.ndarray, varies: bool) -> "LineKind":
        """From the bounds of a delay, in steps."""
        is_whole = not (varies or (longest % 1).any())
        differs = varies or bool(longest.min() < longest.max())
        return cls(not longest.any(), is_whole, bool(shortest.min() < 1), differs, varies)


def ring_length(depth: float) -> int:
    """A power of two that holds this many entries, and the one being written."""
    return 1 << int(min(depth, 1e30)).bit_length()


def read_line(channel: Channel, kind: LineKind, taps: int, steps: Node, present: Any) -> Node:
    """A channel's value `steps` ago, by Lagrange interpolation through `taps` entries.

    `present` is the value that enters now. Only a delay of under one step needs it.
    """
    if kind.is_zero:
        return present
    taps = 1 if kind.is_whole else taps
    newest = steps
    if taps > 1:
        newest = larger(unary("floor", steps) - (taps - 1) // 2, where(steps < 1, 0.0, 1.0))
    entries = [node("past", newest, data=(channel, tap)) for tap in range(taps)]
    if kind.may_be_short:
        entries[0] = where(equal(newest, 0), present, entries[0])
    if taps == 1:
        return entries[0]

    def weight(tap: int) -> Node:
        others = (other for other in range(taps) if other != tap)
        return reduce(mul, ((steps - newest - other) / (tap - other) for other in others))

    return reduce(add, (weight(tap) * entry for tap, entry in enumerate(entries)))
