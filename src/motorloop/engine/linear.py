"""Rates of change and their Jacobians, from a wiring that is run as plain Python."""

from typing import NamedTuple

import numpy as np

from motorloop.engine.compiler import interpret
from motorloop.engine.layout import Clock
from motorloop.engine.wiring import Wiring


class Jacobians(NamedTuple):
    """x' = rate + own·x(t) + Σₖ gain[:, k]·(sensor[k]·x(t − delayₖ)), for each lane."""

    rate: np.ndarray  # (lane, state)
    own: np.ndarray  # (lane, state, state)
    gain: np.ndarray  # (lane, state, signal)
    sensor: np.ndarray  # (lane, signal, state)


def probe_directions(states: int, count: int) -> np.ndarray:
    """Offsets over (state, probe). Being irregular, they do not land on a controller's switch."""
    return np.sin(np.outer(np.arange(1, states + 1), np.arange(1, count + 1) ** 2))


def evaluate(wiring: Wiring, phase: str, table: np.ndarray, dt: float) -> None:
    """Run one phase on each lane of a table, at time 0."""
    function, clock = interpret(wiring)[phase], Clock(0, dt, 0.0)
    with np.errstate(all="ignore"):
        try:
            function(table, wiring.tables, clock)
        except (TypeError, ValueError, IndexError):  # `if` and `math` take one number at a time
            for lane in table.T:
                function(lane, wiring.tables, clock)


def jacobians(wiring: Wiring, table: np.ndarray, nudge: float, dt: float) -> Jacobians:
    """One-sided differences at the table's states, as if these had always held."""
    layout, lanes = wiring.layout, table.shape[1]
    state, sent, delayed, rate = map(layout.rows, ("state", "sent", "delayed", "rate"))
    states = layout.sizes.state
    rows = [*range(state.start, state.stop), *range(delayed.start, delayed.stop)]
    # One copy of the lanes as they are, then one for each state and each delayed signal.
    copies = np.repeat(table[:, np.newaxis], 1 + len(rows), axis=1)
    flat = copies.reshape(layout.height, -1)
    for copy, row in enumerate(rows[:states], 1):
        copies[row, copy] += nudge
    evaluate(wiring, "prepare", flat, dt)
    evaluate(wiring, "sense", flat, dt)
    copies[delayed] = copies[sent, :1]
    for copy, row in enumerate(rows[states:], 1 + states):
        copies[row, copy] += nudge
    evaluate(wiring, "differentiate", flat, dt)

    def slopes(block: slice) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.moveaxis(copies[block, 1:] - copies[block, :1], -1, 0) / nudge

    own, gain = np.split(slopes(rate), [states], axis=2)
    return Jacobians(
        copies[rate, 0].T.reshape(lanes, states), own, gain, slopes(sent)[..., :states]
    )
