"""Elementary functions as plain arithmetic, so that they run on many trials at once.

The C library takes one number at a time. Each function here reduces its argument to a short range,
and sums a Taylor series there. They are within 4 units in the last place, and give the same bits in
any lane.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from motorloop.engine.graph import (
    BOOL,
    INT32,
    INT64,
    REAL,
    Node,
    constant,
    convert,
    equal,
    function,
    fused,
    reinterpret,
    where,
)

# π/2 and log 2 as sums of floats, each of which is what those before it leave out.
_HALF_PI = math.pi / 2, 6.123233995736765e-17, 1.082856673921914e-32
_LOG_TWO = math.log(2), 2.3190468138462996e-17
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which the lowest bits then hold
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXPONENT_BIAS, _MANTISSA_BITS = 1023, 52

_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(8)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(9)]
# What follows the leading terms of these series.
_EXP_TAIL = [1 / math.factorial(k) for k in range(2, 14)]
_ATANH_TAIL = [1 / (2 * k + 1) for k in range(1, 11)]
_ATAN_TAIL = [(-1) ** k / (2 * k + 1) for k in range(1, 20)]


def _polynomial(coefficients: Sequence[float], x: Node) -> Node:
    """Lowest power first. Terms are summed in pairs (Estrin), so few wait for each other."""
    terms: list[Any] = list(coefficients)
    while len(terms) > 1:
        pairs = [terms[first : first + 2] for first in range(0, len(terms), 2)]
        terms = [fused(high[0], x, low) if high else low for low, *high in pairs]
        x = x * x
    return terms[0]


def _copysign(size: Any, sign: Node) -> Node:
    return function("copysign", size, sign)


def _sine_and_cosine(x: Node) -> tuple[Node, Node]:
    """Beyond 10¹⁴, where floats are 0.02 apart, the error is that of rounding x itself."""
    rounded = fused(x, 2 / math.pi, _ROUNDER)
    quarters = rounded - _ROUNDER
    rest = x
    for part in _HALF_PI:
        rest = fused(-quarters, part, rest)
    rest = where(abs(x) > 3e15, 0 * x, rest)  # too many quarters to count
    sine = rest * _polynomial(_SINE, rest * rest)
    cosine = _polynomial(_COSINE, rest * rest)

    bits = reinterpret(rounded, INT64)
    is_odd = convert(bits & 1, BOOL)
    sine, cosine = where(is_odd, cosine, sine), where(is_odd, -sine, cosine)
    sign_bit = (bits & 2) << 62  # half a turn changes both signs

    def signed(value: Node) -> Node:
        return reinterpret(reinterpret(value, INT64) ^ sign_bit, REAL)

    return signed(sine), signed(cosine)


def _split_exp(x: Node) -> tuple[Node, Node]:
    """n and f, such that exp x = 2ⁿ(1 + f)."""
    rounded = fused(x, 1 / _LOG_TWO[0], _ROUNDER)
    twos = rounded - _ROUNDER
    rest = fused(-twos, _LOG_TWO[1], fused(-twos, _LOG_TWO[0], x))
    power = reinterpret(rounded, INT64) - _ROUNDER_BITS
    return power, fused(rest * rest, _polynomial(_EXP_TAIL, rest), rest)


def _two_to(power: Node) -> Node:
    return reinterpret((power + _EXPONENT_BIAS) << _MANTISSA_BITS, REAL)


def sin(x: Node) -> Node:
    return _sine_and_cosine(x)[0]


def cos(x: Node) -> Node:
    return _sine_and_cosine(x)[1]


def tan(x: Node) -> Node:
    return sin(x) / cos(x)


def exp(x: Node) -> Node:
    power, fraction = _split_exp(where(abs(x) > 750, _copysign(750.0, x), x))
    half = ((power + 2048) >> 1) - 1024  # in two factors, since 2ⁿ itself may be out of range
    return (1 + fraction) * _two_to(half) * _two_to(power - half)


def tanh(x: Node) -> Node:
    power, fraction = _split_exp(where(abs(x) > 20, 40.0, 2 * abs(x)))
    scale = _two_to(power)
    excess = fused(scale, fraction, scale - 1)  # exp(2|x|) − 1
    return _copysign(excess / (excess + 2), x)


def log(x: Node) -> Node:
    """log x = n·log 2 + 2 atanh((m − 1)/(m + 1)), with the mantissa m from √½ to √2."""
    is_tiny = x < 1e-300
    bits = reinterpret(where(is_tiny, x * 2.0**64, x), INT64)
    power = ((bits + (_ONE_BITS - _ROOT_HALF_BITS)) >> _MANTISSA_BITS) - _EXPONENT_BIAS
    excess = reinterpret(bits - (power << _MANTISSA_BITS), REAL) - 1
    ratio = excess / (excess + 2)
    twos = convert(convert(power, INT32)) - where(is_tiny, 64.0, 0.0)
    tail = fused(2 * ratio * ratio, _polynomial(_ATANH_TAIL, ratio * ratio), -excess)
    result = fused(twos, _LOG_TWO[0], fused(twos, _LOG_TWO[1], fused(ratio, tail, excess)))
    return where(equal(x, 0), -math.inf, where(x < 0, math.nan, where(x < math.inf, result, x)))


def arctan2(y: Node, x: Node) -> Node:
    is_steep = abs(y) > abs(x)
    small = where(is_steep, abs(x), abs(y))
    large = where(is_steep, abs(y), abs(x))
    is_infinite = equal(large, math.inf)
    small = where(is_infinite, where(equal(small, math.inf), 1.0, 0 * small), small)
    large = where(is_infinite, 1.0, large)
    scale = where(large > 1e300, 0.25, 1.0)  # so that their sum is finite
    small = scale * small
    large = scale * large + equal(large, 0)

    is_turned = small > (math.sqrt(2) - 1) * large  # by π/4, to come within π/8 of the axis
    ratio = where(is_turned, small - large, small) / where(is_turned, small + large, large)
    angle = fused(ratio * ratio * ratio, _polynomial(_ATAN_TAIL, ratio * ratio), ratio)
    angle = where(is_turned, angle + _HALF_PI[1] / 2 + _HALF_PI[0] / 2, angle)
    angle = where(is_steep, _HALF_PI[0] - angle, angle)
    return _copysign(where(_copysign(1.0, x) < 0, math.pi - angle, angle), y)


def arctan(x: Node) -> Node:
    return arctan2(x, constant(1.0))


def arcsin(x: Node) -> Node:
    return arctan2(x, function("sqrt", fused(-x, x, 1.0)))


def arccos(x: Node) -> Node:
    return arctan2(function("sqrt", fused(-x, x, 1.0)), x)


def hypot(x: Node, y: Node) -> Node:
    size = abs(x) + abs(y)
    scale = where(size > 1e150, 2.0**-600, where(size < 1e-150, 2.0**600, 1.0))
    unscale = where(size > 1e150, 2.0**600, where(size < 1e-150, 2.0**-600, 1.0))
    length = unscale * function("sqrt", fused(scale * x, scale * x, (scale * y) * (scale * y)))
    return where(equal(abs(x), math.inf) | equal(abs(y), math.inf), math.inf, length)


_ALL: list[Callable[..., Node]] = [sin, cos, tan, exp, tanh, log, arctan2, arctan, arcsin, arccos]
ELEMENTARY: dict[str, Callable[..., Node]] = {one.__name__: one for one in _ALL} | {"hypot": hypot}
