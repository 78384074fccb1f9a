"""Refuses a step that is too long for the loop."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from motorloop.engine.batch import fill_table
from motorloop.engine.delay import in_steps
from motorloop.engine.linear import jacobians, probe_directions
from motorloop.engine.parts import period_of
from motorloop.engine.wiring import Wiring
from motorloop.errors import InputError

# Euler's method feeds an oscillation. It may undo this share of the damping, or add this much
# growth each second.
MAX_LOST_DAMPING, MAX_GROWTH = 0.1, 1e-4

# Distances from the initial state, to meet each mode of a switching controller.
_PROBES = np.geomspace(1e-4, 3e-2, 6)
_passed: deque[int] = deque(maxlen=64)  # recent cases, which need not be probed again


def check_step(wiring: Wiring, rows: Mapping[int, Any], dt: float) -> None:
    """Raise an `InputError` if `dt` misses a clock's ticks or is too long for the dynamics."""
    for part in wiring.circuit.parts.values():
        part.check_step(dt)
        if (period := period_of(part)) is not None:
            steps = in_steps(period, dt)
            if ((steps < 1) | (steps % 1 != 0)).any():
                raise InputError(
                    f"{type(part).__name__}.period is {period} s, which is not a multiple of "
                    f"dt = {dt:g} s. Choose a dt that divides it."
                )
    numbers = [np.asarray(value).tobytes() for value in (*rows.values(), *wiring.tables)]
    if (case := hash((wiring.key, dt, *rows, *numbers))) in _passed:
        return
    longest, reason = _longest_step(wiring, rows, dt)
    if dt > longest:
        other = ', or method="rk4"' if wiring.scheme.name == "euler" else ""
        power = 10 ** np.floor(np.log10(longest))
        raise InputError(
            f"The step dt = {dt:g} s is too large for this loop: {reason}. "
            f"Use a dt of {longest // power * power:g} s or less{other}."
        )
    _passed.append(case)


def _longest_step(wiring: Wiring, rows: Mapping[int, Any], dt: float) -> tuple[float, str]:
    if not (states := wiring.layout.sizes.state):
        return np.inf, ""
    varying = [value for value in rows.values() if isinstance(value, np.ndarray)]
    extremes = np.unique([0, *map(np.argmin, varying), *map(np.argmax, varying)])
    trials = np.repeat(extremes, len(_PROBES))
    table = fill_table(wiring, rows, trials)
    directions = probe_directions(states, len(_PROBES))
    table[wiring.layout.rows("state")] += np.tile(directions * _PROBES, len(extremes))
    try:
        _, own, gain, sensor = jacobians(wiring, table, 1e-8, dt)
    except Exception:  # a probe is outside a part's domain, or the compiler will name the fault
        return np.inf, ""
    matrices = np.nan_to_num(np.stack([own, own + gain @ sensor]), posinf=0, neginf=0)
    free, closed = np.linalg.eigvals(matrices)
    fastest = max(abs(free).max(), abs(closed).max(), 1e-12)
    limits = [
        (wiring.scheme.longest_step / fastest, f"it has a time constant of {1 / fastest:.3g} s")
    ]
    if wiring.scheme.name == "euler" and free.imag.any():
        modes = free[free.imag != 0]
        allowed = np.maximum(MAX_LOST_DAMPING * abs(modes.real), MAX_GROWTH)
        reason = "Euler's method would amplify a lightly damped oscillation"
        limits.append(((2 * allowed / modes.imag**2).min(), reason))
    return min(limits)
