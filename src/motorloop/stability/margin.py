"""How much delay a loop can bear."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from motorloop.checks import FINITE
from motorloop.errors import ConvergenceError, InputError, unknown
from motorloop.loop import Loop
from motorloop.stability.linearisation import linearise

_PHASES = np.linspace(0, 2 * np.pi, 257)


class CriticalDelay(NamedTuple):
    """The longest delay that can be borne, in seconds, and the loop that bears it."""

    delay: float
    loop: Loop


def critical_delay(loop: Loop, *, near: Mapping[str, Any] | None = None) -> float:
    """The shortest delay, common to all sensed signals, at which the loop stops being stable.

    It is 0 if the loop is unstable without delay, and infinite if no delay makes it unstable.
    """
    from scipy.optimize import brentq

    if loop.trials is not None:
        raise InputError("The critical delay needs a loop with one value for each parameter.")
    own, gain, sensor, _ = linearise(loop, near).take(0)
    if np.linalg.eigvals(own + gain @ sensor).real.max() >= 0:
        return 0.0

    # On the edge of stability λ = iω, so the delay only turns the feedback by the phase ω·delay.
    def modes(phase: Any) -> np.ndarray:
        turned = np.multiply.outer(np.exp(-1j * phase), gain @ sensor)
        return np.sort_complex(np.linalg.eigvals(own + turned))

    delays = [math.inf]
    for step, mode in np.argwhere(np.diff(modes(_PHASES).real >= 0, axis=0)):
        bracket = _PHASES[step : step + 2]
        phase = brentq(lambda at, mode=mode: modes(at)[mode].real, *bracket, xtol=1e-15)
        if (frequency := modes(phase)[mode].imag) > 0:
            delays.append(float(phase / frequency))
    return min(delays)


def longest_delay(
    loop: Loop, tune: Sequence[str], *, near: Mapping[str, Any] | None = None
) -> CriticalDelay:
    """The largest critical delay that a search over the parameters `tune` finds.

    The search is local, and starts from the loop's own values, which must be stable without delay.
    """
    from scipy.optimize import minimize

    parameters, tune = loop.parameters(), [tune] if isinstance(tune, str) else list(tune)
    for path in tune or [""]:
        if path not in parameters:
            raise unknown("parameter", path, parameters)
    scale = np.array([FINITE.number(path, parameters[path]) for path in tune])
    start, scale = np.sign(scale), np.where(scale, abs(scale), 1)
    if (best := critical_delay(loop, near=near)) == 0:
        raise InputError("The search needs to start from a loop that is stable without delay.")

    def tuned(point: np.ndarray) -> Loop:
        return loop.replace(dict(zip(tune, point * scale, strict=True)))

    def loss(point: np.ndarray) -> float:
        try:
            return -min(critical_delay(tuned(point), near=near), 1e9)
        except InputError:  # outside a parameter's range
            return 0.0

    for _ in range(10):  # the optimum lies on a ridge, where the simplex collapses early
        search = minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-5, "fatol": 1e-5})
        start, gained, best = search.x, -search.fun - best, float(-search.fun)
        if gained < 1e-4 * best:
            return CriticalDelay(critical_delay(tuned(start), near=near), tuned(start))
    raise ConvergenceError(
        f"The critical delay was still growing, at {best:g} s. Tune fewer values."
    )
