"""Rates of change and their Jacobians, from a wiring that is run as plain Python."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from motorloop.engine.compiler import interpret
from motorloop.engine.layout import Clock
from motorloop.engine.wiring import Wiring

_SPOT_CHECKS = 37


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
    """Run one phase on each lane of a table, at time 0.

    Parts are written for one number at a time. Most also work on whole rows, which is far quicker,
    but that result counts only if it agrees with lanes that were run on their own.
    """
    function, arguments = interpret(wiring)[phase], (wiring.tables, Clock(0, dt, 0.0))

    def lane_by_lane(lanes: np.ndarray) -> np.ndarray:
        for lane in lanes.T:
            function(lane, *arguments)
        return lanes

    with np.errstate(all="ignore"):
        if table.shape[1] > _SPOT_CHECKS:
            spots, together = (
                np.linspace(0, table.shape[1] - 1, _SPOT_CHECKS, dtype=int),
                table.copy(),
            )
            with suppress(TypeError, ValueError, IndexError):
                function(together, *arguments)
                if np.allclose(together[:, spots], lane_by_lane(table[:, spots]), 1e-13, 0):
                    table[:] = together
                    return
        lane_by_lane(table)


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
