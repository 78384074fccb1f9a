"""Whether a step is short enough for a loop, judged from its modes near the initial state."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from motorloop.engine.batch import fill_table
from motorloop.engine.circuit import Circuit
from motorloop.engine.delay import in_steps
from motorloop.engine.linear import jacobians, probe_directions
from motorloop.engine.parts import period_of
from motorloop.engine.schemes import EULER, Scheme
from motorloop.engine.wiring import Wiring
from motorloop.errors import InputError

# Euler's method feeds an oscillation. It may undo this share of the damping, or add this much
# growth each second. The bound is looser under control, whose delay shifts the damping far more.
MAX_LOST_DAMPING, MAX_FREE_GROWTH, MAX_CONTROLLED_GROWTH = 0.05, 1e-4, 0.01

# Distances from the initial state, to meet each mode of a switching controller.
_PROBES = np.geomspace(1e-4, 3e-2, 6)


class Pace(NamedTuple):
    """How fast a loop is."""

    time_constant: float  # the shortest
    longest_euler_step: float  # that is accurate, not only stable

    def require(self, scheme: Scheme, dt: float) -> None:
        """Refuse a step that is too long for a scheme."""
        if dt > (longest := scheme.longest_step * self.time_constant):
            power = 10 ** np.floor(np.log10(longest))
            raise InputError(
                f"The step dt = {dt:g} s is too large for this loop, which has a time constant of "
                f"{self.time_constant:.3g} s. Use a dt of {longest // power * power:g} s or less."
            )


_recent: deque[tuple[int, Pace]] = deque(maxlen=64)


def check_parts(circuit: Circuit, dt: float) -> None:
    """Refuse a step that misses a clock's ticks, or that a part cannot take."""
    for part in circuit.parts.values():
        part.check_step(dt)
        if (period := period_of(part)) is not None:
            steps = in_steps(period, dt)
            if ((steps < 1) | (steps % 1 != 0)).any():
                raise InputError(
                    f"{type(part).__name__} has a period of {period} s, which is not a multiple "
                    f"of dt = {dt:g} s. Choose a dt that divides it."
                )


def pace_of(wiring: Wiring, rows: Mapping[int, Any], dt: float) -> Pace:
    """The pace of the most extreme trials."""
    numbers = [np.asarray(value).tobytes() for value in (*rows.values(), *wiring.tables)]
    case = hash((wiring.key, dt, *rows, *numbers))
    if (pace := dict(_recent).get(case)) is None:
        _recent.append((case, pace := _probe(wiring, rows, dt)))
    return pace


def _probe(wiring: Wiring, rows: Mapping[int, Any], dt: float) -> Pace:
    if not (states := wiring.layout.sizes.state):
        return Pace(np.inf, np.inf)
    varying = [value for value in rows.values() if isinstance(value, np.ndarray)]
    extremes = np.unique([0, *map(np.argmin, varying), *map(np.argmax, varying)])
    table = fill_table(wiring, rows, np.repeat(extremes, len(_PROBES)))
    offsets = probe_directions(states, len(_PROBES)) * _PROBES
    table[wiring.layout.rows("state")] += np.tile(offsets, len(extremes))
    try:
        _, own, gain, sensor = jacobians(wiring, table, 1e-8, dt)
    except Exception:  # a probe is outside a part's domain, or the compiler will name the fault
        return Pace(np.inf, np.inf)
    matrices = np.nan_to_num(np.stack([own, own + gain @ sensor]), posinf=0, neginf=0)
    free, closed = np.linalg.eigvals(matrices)
    time_constant = 1 / max(abs(free).max(), abs(closed).max(), 1e-12)
    growth = np.where(gain.any(axis=(1, 2)), MAX_CONTROLLED_GROWTH, MAX_FREE_GROWTH)
    allowed = np.maximum(MAX_LOST_DAMPING * abs(closed.real), growth[:, np.newaxis])
    gentle = (2 * allowed / (closed.imag**2 + 1e-30)).min()
    return Pace(time_constant, min(gentle, EULER.longest_step * time_constant))
