"""A loop near its equilibrium, as a linear delay equation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from motorloop.engine.graph import ordered
from motorloop.engine.model import Model, Slopes, probe_directions
from motorloop.engine.wiring import STEPS, TIME
from motorloop.errors import ConvergenceError, InputError
from motorloop.loop import Loop

_NUDGE = 1e-6
_TINY_MOVE = 1e-7
_MANY_DIRECTIONS, _DIRECTIONS_AT_ONCE = 256, 16  # each is also tried backwards
_DT = 0.001  # for parts that ask; a part with a derivative should not depend on it
_SURVIVAL = "Map its survival by simulation instead: stability.survival, or --survival."


class Linear(NamedTuple):
    """x'(t) = own·x(t) + Σₖ gain[:, k]·(sensor[k]·x(t − delay[k])), for each trial."""

    own: np.ndarray  # (trial, state, state)
    gain: np.ndarray  # (trial, state, signal)
    sensor: np.ndarray  # (trial, signal, state)
    delay: np.ndarray  # (trial, signal)

    def take(self, trials: Any) -> "Linear":
        return Linear(*(array[trials] for array in self))


def linearise(loop: Loop, near: Mapping[str, Any] | None = None) -> Linear:
    """Linearise at the equilibrium nearest to the states `near`, without noise or timed inputs."""
    loop, trials = loop.replace(noise=None, inputs=None), np.arange(loop.trials or 1)
    circuit = loop.circuit
    model = Model(circuit, _DT)
    _require_continuous(model)
    given = circuit.given_states("near", near)
    states = np.zeros((len(model.equations.rates), len(trials)))
    for path, value in given.items():
        states[model.state_number(path)] = value
    slopes = _settle(model, trials, states)
    _require_smooth(model, trials, states, slopes)
    kept = _drivers(slopes)
    system = _by_route(slopes, model.delays(trials, states))
    own, gain = system.own[:, kept][:, :, kept], system.gain[:, kept]
    return Linear(own, gain, system.sensor[:, :, kept], system.delay)


def _require_continuous(model: Model) -> None:
    equations = model.equations
    if equations.steps or equations.ticks:
        raise InputError(f"A loop with a clock or a step rule has no such roots. {_SURVIVAL}")
    if {TIME, STEPS} & {*ordered([*equations.rates.values(), *equations.sent.values()])}:
        raise InputError(f"A loop whose parts depend on the time has no such roots. {_SURVIVAL}")


def _by_route(slopes: Slopes, delays: np.ndarray) -> Linear:
    """Where one delay line feeds another, each route from a state counts as one delayed signal."""
    feeds: Any = slopes.through.any(axis=0)
    if not feeds.any():
        return Linear(slopes.own, slopes.gain, slopes.sensor, delays)
    if np.linalg.matrix_power(feeds, len(feeds)).any():  # so long a route must be a cycle
        raise InputError(
            "A delayed signal in this loop depends on its own past, as in acceleration "
            f"feedback. The roots of such a neutral equation are not supported. {_SURVIVAL}"
        )
    routes: list[Any] = [(n, slopes.sensor[:, n], delays[:, n]) for n in range(len(feeds))]
    for last, sensor, delay in routes:  # which grows as longer routes are found
        for following in np.flatnonzero(feeds[:, last]):
            through = slopes.through[:, following, [last]]
            routes.append((following, through * sensor, delay + delays[:, following]))
    acting = [route for route in routes if route[1].any() and slopes.gain[..., route[0]].any()]
    lasts, sensors, totals = zip(*(acting or routes[:1]), strict=True)
    return Linear(slopes.own, slopes.gain[..., lasts], np.stack(sensors, 1), np.stack(totals, 1))


def _drivers(slopes: Slopes) -> np.ndarray:
    """Which states count. Passengers, such as a heading, act on none of these, and may drift."""
    kept: Any = np.ones(slopes.own.shape[1], bool)
    while True:
        is_read = slopes.own[:, kept].any(axis=(0, 1)) | slopes.sensor.any(axis=(0, 1))
        if (is_read == kept).all() or not is_read.any():
            return kept
        kept = is_read


def _settle(model: Model, trials: np.ndarray, states: np.ndarray) -> Slopes:
    """Move the states to an equilibrium by Newton's method, and return the slopes there."""
    for _ in range(30):
        sides = (model.linearise(trials, states, nudge) for nudge in (_NUDGE, -_NUDGE))
        slopes = Slopes(*((a + b) / 2 for a, b in zip(*sides, strict=True)))
        if not all(np.isfinite(array).all() for array in slopes):
            break
        kept = _drivers(slopes)
        closed, rate = slopes.closed[:, kept], slopes.rate[:, kept]
        tolerance = 1e-11 * (1 + abs(closed).sum(axis=2))
        if (abs(rate) > tolerance).any():
            states -= (np.linalg.pinv(closed) @ rate[..., np.newaxis])[..., 0].T
            continue
        # A state may only seem to be a passenger, where its effect has no slope. So let it drift.
        if not kept.all():
            states[~kept] += slopes.rate[:, ~kept].T
            if (abs(model.linearise(trials, states, _NUDGE).rate[:, kept]) > tolerance).any():
                continue
        return slopes
    raise ConvergenceError("No equilibrium was found. Give states close to one, as `near`.")


def _require_smooth(model: Model, trials: np.ndarray, states: np.ndarray, slopes: Slopes) -> None:
    """Refuse a switch at the equilibrium, and a dead zone around it."""
    if _has_kink(model, trials, states, slopes) or _has_dead_zone(model, trials, states, slopes):
        raise InputError(
            "This loop switches at or around its equilibrium, so no root describes its stability. "
            + _SURVIVAL
        )


def _matrices(slopes: Slopes) -> np.ndarray:
    return np.block([[slopes.own, slopes.gain], [slopes.sensor, slopes.through]])


def _has_kink(model: Model, trials: np.ndarray, states: np.ndarray, slopes: Slopes) -> bool:
    """Whether a tiny move in some direction has another effect than the slopes say.

    A switch may act in a narrow wedge of directions only, so a loop with conditions gets many.
    """
    matrices = _matrices(slopes)
    random = np.random.default_rng(0)
    floor = 1e-4 * (1 + abs(matrices).max(axis=(1, 2), keepdims=True))
    count = _MANY_DIRECTIONS if model.can_switch else 2
    for first in range(0, count, _DIRECTIONS_AT_ONCE):
        shape = matrices.shape[2], min(count - first, _DIRECTIONS_AT_ONCE)
        directions = random.uniform(-1, 1, shape)
        directions = np.hstack([directions, -directions])
        values = model.around(trials, states, _TINY_MOVE * directions)
        effects = np.moveaxis(values[:, 1:] - values[:, :1], -1, 0) / _TINY_MOVE
        allowed = 0.02 * abs(matrices) @ abs(directions) + floor
        if (abs(effects - matrices @ directions) > allowed).any():
            return True
    return False


def _has_dead_zone(model: Model, trials: np.ndarray, states: np.ndarray, slopes: Slopes) -> bool:
    """Whether a signal has no effect at the equilibrium, and a sudden one further out.

    The effect of a smooth term, such as a cube, grows step by step instead.
    """
    is_idle: Any = ~_matrices(slopes).any(axis=1)
    lanes = trials[is_idle.any(axis=1)]
    if not lanes.size:
        return False
    directions = probe_directions(len(states), 4).T[..., np.newaxis]

    def effects(*sizes: float) -> np.ndarray:
        """The largest slope to each state and each delayed signal, over (lane, column)."""
        points = (states[:, lanes] + size * way for size in sizes for way in directions)
        found = [abs(_matrices(model.linearise(lanes, point, 1e-9))) for point in points]
        return np.nan_to_num(np.max(found, axis=(0, 2)))

    near, far = effects(1e-4), effects(0.03, 0.5)
    is_abrupt = (near == 0) | (model.can_switch & (near > 0.1 * far))
    return bool((is_idle[lanes] & (far > 0) & is_abrupt).any())
