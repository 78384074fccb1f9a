"""Roots of the characteristic equation, with the exact delay.

The past of each sensed signal is held at Chebyshev points, which turns the delay equation into a
matrix. Its rightmost eigenvalues are then polished by Newton's method on the exact equation.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from motorloop.checks import thread_count, whole
from motorloop.errors import ConvergenceError
from motorloop.loop import Loop
from motorloop.parallel import Progress, Tally, run_all
from motorloop.stability.linearisation import Linear, linearise

MAX_POINTS = 400
NEUTRAL = 1e-8  # per second; a real part so small may be 0, rounded to either side
_RESOLUTION = 1.5  # each point resolves this much of |root|·delay; larger eigenvalues are spurious
_SHORTEST = 1e-6  # seconds; the matrix takes a shorter delay as none
_CHUNK_WORK = 1e7  # trials times the matrix's size cubed, in one call to LAPACK


def rightmost_root(loop: Loop, *, near: Mapping[str, Any] | None = None) -> Any:
    """The characteristic root with the largest real part. The loop is stable if that is below 0.

    Of a complex pair, the root with the positive imaginary part is returned. With per-trial
    parameters, the result is an array. `near` holds states close to the equilibrium, by default 0.
    """
    found = find_roots(linearise(loop, near), 1)[:, 0]
    return found if loop.trials else complex(found[0])


def roots(loop: Loop, count: int = 4, *, near: Mapping[str, Any] | None = None) -> np.ndarray:
    """The `count` rightmost roots, one for each complex pair. NaN where there are no more."""
    found = find_roots(linearise(loop, near), whole("count", count))
    return found if loop.trials else found[0]


def find_roots(
    system: Linear, count: int, threads: int | None = None, progress: Progress | None = None
) -> np.ndarray:
    """The rightmost roots, over (trial, root)."""
    trials, states, signals = system.gain.shape
    found = np.full((trials, count), np.nan, complex)
    points = _points_needed(system, np.zeros(trials))
    pending, tally = np.arange(trials), Tally(trials, progress)

    def solve(chunk: np.ndarray) -> None:
        found[chunk] = _polished_roots(system.take(chunk), points[chunk[0]], count)
        tally.add(len(chunk))

    while len(pending):
        if points[pending].max() > MAX_POINTS:
            raise ConvergenceError(
                f"The roots need more than {MAX_POINTS} points in the delay: the loop is too fast "
                "for so long a delay. Check the gains, and that the delay is in seconds."
            )
        chunks = []
        for size in np.unique(points[pending]):
            group = pending[points[pending] == size]
            work = len(group) * float(states + signals * size) ** 3
            chunks += np.array_split(group, min(math.ceil(work / _CHUNK_WORK), len(group)))
        run_all(solve, chunks, thread_count(threads))
        # Roots further left may be larger, so the leftmost one found says what was needed.
        leftmost = np.fmin.reduce(found.real, axis=1)
        needed = _points_needed(system, np.nan_to_num(leftmost))
        is_endless = _longest_delay(system) > _SHORTEST
        is_short = np.isnan(leftmost) | (np.isnan(found[:, -1]) & is_endless & (points < 64))
        needed = np.where(is_short, 2 * points, needed)
        pending, points = np.flatnonzero(needed > points), np.maximum(needed, points)
    return found


def _points_needed(system: Linear, real_part: np.ndarray) -> np.ndarray:
    """Enough points to resolve every root to the right of `real_part`."""
    growth = np.exp(np.minimum(-real_part[:, np.newaxis] * system.delay, 50))
    # A state that decays fast on its own only damps such a root.
    is_damped = (
        np.eye(system.own.shape[1]) * system.own < np.minimum(2 * real_part, 0)[:, None, None]
    )
    bound = abs(system.own) * ~is_damped + abs(system.gain) * growth[:, np.newaxis] @ abs(
        system.sensor
    )
    largest = abs(np.linalg.eigvals(bound)).max(axis=1)
    turn = np.minimum(largest * _longest_delay(system), 1e6)
    return 2 * np.ceil(turn / _RESOLUTION / 2).astype(int) + 4  # even, so that trials share sizes


def _longest_delay(system: Linear) -> np.ndarray:
    return (system.delay * system.gain.any(axis=1)).max(axis=1, initial=0)


def _polished_roots(system: Linear, points: int, count: int) -> np.ndarray:
    guesses = np.linalg.eigvals(_collocation(system, points)).astype(complex)
    is_resolved = abs(guesses) * _longest_delay(system)[:, np.newaxis] <= _RESOLUTION * points
    order = np.argsort(np.where(is_resolved & (guesses.imag >= 0), -guesses.real, np.inf), axis=1)
    guesses = np.take_along_axis(guesses, order[:, : count + system.own.shape[1]], axis=1)
    with np.errstate(all="ignore"):
        polished = guesses
        for _ in range(4):
            nudge = 1e-6 * (1 + abs(polished))
            here, ahead, behind = (_determinant(system, polished + n) for n in (0, nudge, -nudge))
            step = np.nan_to_num(here / (ahead - behind) * 2 * nudge, posinf=0, neginf=0)
            # At a multiple root the slope vanishes too, and a step may lead away.
            is_better = abs(_determinant(system, polished - step)) < abs(here)
            polished = np.where(is_better, polished - step, polished)
        around = abs(_determinant(system, polished + 0.02 * (1 + abs(polished))))
        is_root = abs(_determinant(system, polished)) < 1e-4 * around
    is_root &= (abs(polished - guesses) < 0.02 * (1 + abs(guesses))) & (guesses.imag >= 0)
    padding = np.full((len(guesses), count), np.nan)
    polished = np.hstack(
        [np.where(is_root, polished.real + 1j * abs(polished.imag), np.nan), padding]
    )
    return np.take_along_axis(polished, np.argsort(-polished.real, axis=1)[:, :count], axis=1)


def _determinant(system: Linear, at: np.ndarray) -> np.ndarray:
    """det(λI − own − Σ gain·exp(−λ·delay)·sensor), for each λ in (trial, root)."""
    own, gain, sensor, delay = (array[:, np.newaxis] for array in system)
    at = at[..., np.newaxis, np.newaxis]
    delayed = gain * np.exp(-at * delay[:, :, np.newaxis]) @ sensor
    return np.linalg.det(at * np.eye(own.shape[-1]) - own - delayed)


def _collocation(system: Linear, points: int) -> np.ndarray:
    """The rates of the states, and of each signal's past at `points` times."""
    trials, states, signals = system.gain.shape
    is_delayed = (system.delay > _SHORTEST) & system.gain.any(axis=1)
    matrix = np.zeros((trials, states + signals * points, states + signals * points))
    instant = system.gain * ~is_delayed[:, np.newaxis] @ system.sensor
    matrix[:, :states, :states] = system.own + instant
    far_left = 1e-3 / (1 + abs(matrix).sum(axis=(1, 2)))  # a delay for a past that is not used
    for signal in range(signals):
        past = slice(states + signal * points, states + (signal + 1) * points)
        delay = np.where(is_delayed[:, signal], system.delay[:, signal], far_left)
        slopes = _differentiation(points)[1:] / delay[:, np.newaxis, np.newaxis]
        matrix[:, :states, past.stop - 1] = system.gain[:, :, signal] * is_delayed[:, [signal]]
        matrix[:, past, :states] = slopes[..., :1] * system.sensor[:, np.newaxis, signal]
        matrix[:, past, past] = slopes[..., 1:]
    return matrix


def _differentiation(points: int) -> np.ndarray:
    """The derivative at Chebyshev points from 0 back to −1, from the values at those points."""
    times = (np.cos(np.linspace(0, np.pi, points + 1)) - 1) / 2
    weights = (-1.0) ** np.arange(points + 1)
    weights[[0, -1]] /= 2
    matrix = weights / weights[:, np.newaxis] / (times[:, np.newaxis] - times + np.eye(points + 1))
    return matrix - np.diag(matrix.sum(axis=1))
