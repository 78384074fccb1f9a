"""How much delay a loop can bear."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from motorloop.checks import FINITE
from motorloop.engine.parameters import by_path
from motorloop.engine.parts import VaryingDelay
from motorloop.errors import ConvergenceError, InputError
from motorloop.loop import Loop
from motorloop.stability.characteristic import NEUTRAL, find_roots
from motorloop.stability.linearisation import Linear, linearise

_PHASES = np.linspace(0, 2 * np.pi, 257)
_MOST_TURNS = 200  # of the phase, where the delays differ
_SCANNED_DELAYS = np.geomspace(1e-4, 100, 145)  # seconds


class CriticalDelay(NamedTuple):
    """The longest delay that can be borne, in seconds, and the loop that bears it."""

    delay: float
    loop: Loop


def critical_delay(loop: Loop, *, near: Mapping[str, Any] | None = None) -> float:
    """The shortest delay, in seconds, at which the loop stops being stable.

    If the loop's `delay` gives signals different delays, these grow in proportion, and the result
    is the longest of them. So a signal with no delay keeps none. A block's own `Delayed` signals
    keep their delays. The result is 0 if the loop is not stable without delay, as when it has a
    root at 0. It is infinite if no delay makes the loop unstable.
    """
    if loop.trials is not None:
        raise InputError("The critical delay needs a loop with one value for each parameter.")
    shares = _shares_of_longest(loop)
    unit = linearise(loop.replace(delay=shares), near)
    fixed = np.zeros_like(unit.delay)
    circuit = loop.circuit
    if any(circuit.is_own_delay(block, name) for block, name, _ in circuit.ports):
        no_delay = dict.fromkeys(shares, 0.0) if isinstance(shares, dict) else 0.0
        fixed = linearise(loop.replace(delay=no_delay), near).delay
    if fixed.any():
        return _by_scanning(unit._replace(delay=fixed), unit.delay - fixed)
    return _by_phase(unit.take(0))


def _shares_of_longest(loop: Loop) -> Any:
    """The loop's delay, scaled so that the longest one in use is 1 s."""
    delays = loop.delay if isinstance(loop.delay, dict) else {"": loop.delay}
    if any(isinstance(delay, VaryingDelay) for delay in delays.values()):
        raise InputError(
            "The critical delay needs constant delays, and one here is a VaryingDelay."
        )
    if not isinstance(loop.delay, dict):
        return 1.0
    circuit = loop.circuit
    used = {name for p in circuit.ports for name in (str(p), circuit.port_name(p.block, p.name))}
    longest = max((delay for name, delay in delays.items() if name in used), default=0.0)
    return {name: delay / longest if longest else 1.0 for name, delay in delays.items()}


def _by_phase(system: Linear) -> float:
    """On the edge of stability λ = iω, so each delay only turns its feedback by ω·delay."""
    from scipy.optimize import brentq

    own, gain, sensor, shares = system
    if np.linalg.eigvals(own + gain @ sensor).real.max() >= -NEUTRAL:
        return 0.0
    shares = shares * (gain.any(axis=0) & sensor.any(axis=1))
    if not shares.any():
        return math.inf

    def modes_at(phases: np.ndarray) -> np.ndarray:
        turned = gain * np.exp(-1j * phases)[..., np.newaxis, :]
        return np.sort_complex(np.linalg.eigvals(own + turned @ sensor))

    def modes(phase: Any) -> np.ndarray:
        return modes_at(np.multiply.outer(phase, shares))

    fastest = abs(np.linalg.eigvals(abs(own) + abs(gain) @ abs(sensor))).max()  # bounds ω
    distinct, which = np.unique(shares, return_inverse=True)
    is_common = np.count_nonzero(distinct) == 1
    best = math.inf
    for turn in range(1 if is_common else _MOST_TURNS):
        phases = (_PHASES + 2 * np.pi * turn) / shares.max()
        if phases[0] >= best * fastest:
            return best
        for step, mode in np.argwhere(np.diff(modes(phases).real >= 0, axis=0)):
            bracket = phases[step : step + 2]
            phase = brentq(lambda at, mode=mode: modes(at)[mode].real, *bracket, xtol=1e-15)
            if (frequency := modes(phase)[mode].imag) > 0:
                best = min(best, float(phase / frequency))
    if best == math.inf and not is_common:
        anywhere = np.random.default_rng(0).uniform(0, 2 * np.pi, (4096, len(distinct)))
        if modes_at(anywhere[:, which] * (shares > 0)).real.max() >= 0:
            raise ConvergenceError(
                "The loop stays stable while its delays grow in exactly these proportions, but not "
                "for all delays. Use stability.chart over the delays."
            )
    return best


def _by_scanning(system: Linear, shares: np.ndarray) -> float:
    """For a loop in which some delays stay as they are."""
    from scipy.optimize import brentq

    def growth(delay: float) -> float:
        return find_roots(system._replace(delay=system.delay + delay * shares), 1)[0, 0].real

    if growth(before := 0.0) >= -NEUTRAL:
        return 0.0
    if not shares.any():
        return math.inf
    for delay in _SCANNED_DELAYS:
        if growth(delay) >= 0:
            return brentq(growth, before, delay, xtol=1e-12)
        before = delay
    raise ConvergenceError(f"The loop is still stable with a delay of {before:g} s.")


def longest_delay(
    loop: Loop, tune: Sequence[str], *, near: Mapping[str, Any] | None = None
) -> CriticalDelay:
    """The largest critical delay that a search over the parameters `tune` finds.

    The search is local, and starts from the loop's own values, which must be stable without delay.
    The path of a vector or matrix stands for each of its entries.
    """
    from scipy.optimize import minimize

    parameters = loop.parameters()
    names = [tune] if isinstance(tune, str) else list(tune)
    tune = list(by_path(dict.fromkeys(names or [""]), parameters))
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
