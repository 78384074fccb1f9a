"""Normal random numbers, with a stream of its own for each source in each trial.

The bits are SFC64's, as in NumPy. The Box–Muller transform has no branches and no tables, and with
a logarithm and a sine of our own it runs in vector lanes. It works in single precision, and its
tails reach 7.4 standard deviations.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint64

from motorloop.engine.jit import inline

_ONE, _TWO, _HALF_PI, _LOG_TWO = np.array([1, 2, math.pi / 2, math.log(2)], float32)
_ONE_BITS, _ROOT_HALF_BITS = np.array([1, math.sqrt(0.5)], float32).view(int32)
_DOUBLE_ONE_BITS = float64(1).view(uint64)
# Taylor series, highest power first. Both are within 1e-8 on the ranges used below.
_ATANH = tuple(float32(1 / (2 * k + 1)) for k in reversed(range(5)))
_SINE = tuple(float32((-1) ** k / math.factorial(2 * k + 1)) for k in reversed(range(5)))


def seed_generators(seed: int, sources: int, streams: np.ndarray) -> np.ndarray:
    """SFC64 states, as (source, word, trial). Each depends only on seed, source and stream."""
    states = np.ones((sources, 4, len(streams)), uint64)
    for source in range(sources):
        philox = np.random.Philox(np.random.SeedSequence(seed, spawn_key=(source,)))
        states[source, :3] = philox.random_raw((streams.max() + 1, 3))[streams].T
    return states


def block_steps(width: int) -> int:
    """How many steps of noise are drawn at a time: enough to vectorise, and to stay in cache."""
    return 256 if width == 1 else 16


@inline
def draw_block(generators: Any, words: Any, normals: Any, lanes: int) -> None:
    """Draw a source's normals for an even number of steps. `place` tells where each one is.

    `words` is room on the stack for the generators' state.
    """
    pairs = len(normals) // 2
    for word in range(4):
        for lane in range(lanes):
            words[word, lane] = generators[word, lane]
    for row in range(pairs // lanes):
        for lane in range(lanes):
            normals[uint64(row * lanes + lane)] = uint64(_next_bits(words, lane)).view(float64)
    for word in range(4):
        for lane in range(lanes):
            generators[word, lane] = words[word, lane]
    for pair in range(pairs):
        bits = float64(normals[pair]).view(uint64)
        normals[pair], normals[uint64(pairs + pair)] = normal_pair(bits)


@inline
def place(step: int, steps: int, lanes: int) -> int:
    """Where a step's lanes begin in a block. Even steps come first, so pairs form two long runs."""
    return (step % 2 * (steps // 2) + step % steps // 2) * lanes


@inline
def normal_pair(bits: Any) -> tuple[float, float]:
    """Two independent standard normals: 40 bits give the radius, and 24 the direction."""
    uniform = 2 - uint64((bits >> uint64(24) << uint64(12)) | _DOUBLE_ONE_BITS).view(float64)
    radius = math.sqrt(-_TWO * _log(float32(uniform)))
    angle = float32(int32((int32(bits) & (2**22 - 1)) * 2 + 1 - 2**22)) * float32(2**-23) * _HALF_PI
    sine = angle * _polynomial(_SINE, angle * angle)
    cosine = math.sqrt(_ONE - sine * sine)
    # The angle covers a quarter of the circle. Two more bits choose which quarter.
    x, y = radius * (-cosine if int32(bits) & 2**22 else cosine), radius * sine
    return (y, x) if int32(bits) & 2**23 else (x, y)


@inline
def _next_bits(words: Any, lane: int) -> uint64:
    a, b, c, counter = words[0, lane], words[1, lane], words[2, lane], words[3, lane]
    bits = a + b + counter
    words[0, lane] = b ^ (b >> uint64(11))
    words[1, lane] = c + (c << uint64(3))
    words[2, lane] = ((c << uint64(24)) | (c >> uint64(40))) + bits
    words[3, lane] = counter + uint64(1)
    return bits


@inline
def _log(x: float32) -> Any:
    """log x = exponent·log 2 + 2 atanh((m − 1)/(m + 1)), with the mantissa m from √½ to √2."""
    bits = int32(float32(x).view(int32) + (_ONE_BITS - _ROOT_HALF_BITS))
    exponent = float32(int32((bits >> 23) - 127))
    mantissa = int32((bits & (2**23 - 1)) + _ROOT_HALF_BITS).view(float32)
    ratio = (mantissa - _ONE) / (mantissa + _ONE)
    return exponent * _LOG_TWO + _TWO * ratio * _polynomial(_ATANH, ratio * ratio)


@inline
def _polynomial(coefficients: tuple[float32, ...], x: float32) -> float32:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total
