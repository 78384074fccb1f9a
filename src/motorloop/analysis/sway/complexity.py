"""Entropy and DFA of sway. Both count in samples, so every trial is first brought to one rate."""

from typing import NamedTuple

import numpy as np

from motorloop.analysis.sway.entropy import multiscale_entropy
from motorloop.analysis.sway.filters import lowpass, resampled
from motorloop.analysis.sway.fluctuation import dfa
from motorloop.analysis.sway.series import centred

RATE_HZ = 25.0
LOWPASS_HZ = 10.0
BLOCK = 15_000  # ten minutes


class Complexity(NamedTuple):
    sample_entropy_axis: float
    multiscale_entropy_axis: float
    dfa_alpha_axis: float


def complexity(x: np.ndarray, rate: float) -> Complexity:
    x = resampled(lowpass(centred(x), rate, LOWPASS_HZ), rate, RATE_HZ)
    entropies = multiscale_entropy(x, block=BLOCK)
    return Complexity(
        sample_entropy_axis=entropies[0],
        multiscale_entropy_axis=entropies.sum(),
        dfa_alpha_axis=dfa(x),
    )
