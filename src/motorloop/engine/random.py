"""Normal random numbers, with a stream of its own for each source in each trial.

The bits are SFC64's, as in NumPy. The Box–Muller transform has no branches and no tables, and with
a logarithm and a sine of our own it runs in vector lanes.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64

from motorloop.engine.jit import inline

_ONE = np.float64(1).view(uint64)
_ROOT_HALF = np.sqrt(0.5).view(uint64)
_TWO_TO_52 = np.float64(2**52).view(uint64)
_MANTISSA = uint64(2**52 - 1)
# Taylor series, highest power first. Both are within 1e-13 on the ranges used below.
_ATANH = tuple(1 / (2 * k + 1) for k in reversed(range(8)))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(7)))


def seed_generators(seed: int, sources: int, streams: np.ndarray) -> np.ndarray:
    """SFC64 states, as (source, word, trial). Each depends only on seed, source and stream."""
    states = np.ones((sources, 4, len(streams)), uint64)
    for source in range(sources):
        philox = np.random.Philox(np.random.SeedSequence(seed, spawn_key=(source,)))
        states[source, :3] = philox.random_raw((streams.max() + 1, 3))[streams].T
    return states


@inline
def draw_block(generators: Any, source: int, normals: Any, steps: int, lanes: int) -> None:
    """Draw a source's normals for an even number of steps. `place` tells where each one is."""
    for step in range(steps):
        first = place(step, steps, lanes)
        for lane in range(lanes):
            bits = _next_bits(generators, source, lane)
            normals[source, uint64(first + lane)] = uint64(bits).view(np.float64)
    half = steps // 2 * lanes
    for even in range(half):
        odd = uint64(half + even)
        normals[source, even], normals[source, odd] = normal_pair(
            np.float64(normals[source, even]).view(uint64),
            np.float64(normals[source, odd]).view(uint64),
        )


@inline
def place(step: int, steps: int, lanes: int) -> int:
    """Where a step's lanes begin in a block. Even steps come first, so pairs form two long runs."""
    return (step % 2 * (steps // 2) + step % steps // 2) * lanes


@inline
def normal_pair(radial: uint64, angular: uint64) -> tuple[float, float]:
    """Two independent standard normals from two words of random bits."""
    radius = math.sqrt(-2 * _log(2 - _from_one_to_two(radial)))
    angle = (_from_one_to_two(angular) - 1.5) * (math.pi / 2)
    sine = angle * _polynomial(_SINE, angle * angle)
    cosine = math.sqrt(1 - sine * sine)
    # The angle covers a quarter of the circle. Two spare bits choose which quarter.
    x, y = radius * (-cosine if angular & uint64(1) else cosine), radius * sine
    return (y, x) if angular & uint64(2) else (x, y)


@inline
def _next_bits(generators: Any, source: int, lane: int) -> uint64:
    a, b = generators[source, 0, lane], generators[source, 1, lane]
    c, counter = generators[source, 2, lane], generators[source, 3, lane]
    bits = a + b + counter
    generators[source, 0, lane] = b ^ (b >> uint64(11))
    generators[source, 1, lane] = c + (c << uint64(3))
    generators[source, 2, lane] = ((c << uint64(24)) | (c >> uint64(40))) + bits
    generators[source, 3, lane] = counter + uint64(1)
    return bits


@inline
def _from_one_to_two(bits: uint64) -> Any:
    return uint64((bits >> uint64(12)) | _ONE).view(np.float64)


@inline
def _log(x: float) -> Any:
    """log x = exponent·log 2 + 2 atanh((m − 1)/(m + 1)), with the mantissa m from √½ to √2."""
    bits = np.float64(x).view(uint64) + (_ONE - _ROOT_HALF)
    exponent = uint64((bits >> uint64(52)) | _TWO_TO_52).view(np.float64) - (2.0**52 + 1023)
    mantissa = uint64((bits & _MANTISSA) + _ROOT_HALF).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent * math.log(2) + 2 * ratio * _polynomial(_ATANH, ratio * ratio)


@inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total
