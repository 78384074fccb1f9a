"""Candidate models that add nearly cancelling poles and zeros to a smaller model.

Spare coefficients can fit any chance peak or dip of the periodogram, and each gives the likelihood
a local maximum. A family is a set of such factors, over (lane, φ or θ, power of B), of which only
the likeliest is followed up.
"""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from motorloop.analysis.arma.lanes import LANES


def _real(sign: int, poles: Iterable[float], gaps: Iterable[float]) -> np.ndarray:
    """A pole near 0 Hz or half the rate, and a zero at some multiple of its gap from the circle."""
    pairs = [(pole, 1 - (1 - pole) * gap) for pole, gap in product(poles, gaps)]
    return np.array([[[1, -sign * root] for root in pair] for pair in pairs])


def _resonances(pole: float, zero: float, bands: int) -> list[np.ndarray]:
    """Conjugate poles and zeros of these sizes, as a family for each band of frequencies."""
    angles = math.pi * (np.arange(bands * LANES) + 0.5) / (bands * LANES)
    factors = [[[1, -2 * r * math.cos(angle), r * r] for r in (pole, zero)] for angle in angles]
    return np.split(np.array(factors), bands)


_BROAD, _NARROW = (0.3, 0.45, 0.6, 0.7, 0.8, 0.87), (0.92, 0.95, 0.97, 0.985, 0.995, 0.999)
_DIPS, _PEAKS = (0.03, 0.3, 0.6, 0.85), (1.15, 1.4, 2.0, 4.0)

SINGLE = np.array([_real(*kind) for kind in product((1, -1), (_BROAD, _NARROW), (_DIPS, _PEAKS))])
PAIRED = np.array(
    [
        *_resonances(0.85, 0.8, bands=2),
        *_resonances(0.8, 0.85, bands=2),
        *_resonances(0.97, 0.94, bands=4),
        *_resonances(0.96, 0.995, bands=4),
    ]
)


def with_factors(ar: np.ndarray, ma: np.ndarray, families: np.ndarray) -> np.ndarray:
    """A model times each factor, as predictors over (family, lane, coefficient)."""
    products = _times(-ar, families[:, :, 0]), _times(ma, families[:, :, 1])
    return -np.concatenate(products, axis=-1)


def _times(tail: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The product of 1 + tail[0] B + … and each factor, without its leading 1."""
    *shape, width = factors.shape
    total = np.zeros((*shape, len(tail) + width))
    for power, coefficient in enumerate([1.0, *tail]):
        total[..., power : power + width] += coefficient * factors
    return total[..., 1:]
