"""Whether a series' future depends linearly on its past."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from motorloop.checks import FINITE, POSITIVE
from motorloop.errors import InputError

RATE = 10.0  # Hz
SHORTEST = 200  # samples
_LAGS = 8


@dataclass(frozen=True)
class LinearityTest:
    """Floats for one series, and arrays for a batch."""

    statistic: Any
    p_value: Any


def at_ten_hertz(values: ArrayLike, rate: float) -> np.ndarray:
    """The mean over each tenth of a second, along the last axis."""
    values, rate = FINITE.numbers("values", values), POSITIVE.number("rate", rate)
    if rate < RATE * (1 - 1e-6):
        raise InputError(f"The rate is {rate:g} Hz. The linearity test needs {RATE:g} Hz or more.")
    width = round(rate / RATE)
    count = values.shape[-1] // width
    return values[..., : count * width].reshape(*values.shape[:-1], count, width).mean(-1)


def linearity_test(series: ArrayLike) -> LinearityTest:
    """Test (n,) or (batch, n) samples at about 10 Hz against a linear process."""
    values = FINITE.numbers("series", series)
    if values.ndim not in (1, 2) or values.shape[-1] < SHORTEST:
        raise InputError(f"series has shape {values.shape}. It needs {SHORTEST} samples or more.")
    if not np.ptp(values, axis=-1).all():
        raise InputError("series is constant.")
    statistic = np.array([_score(row) for row in np.atleast_2d(values)])
    statistic = statistic if values.ndim == 2 else statistic[0]
    return LinearityTest(statistic, chdtrc(7, statistic))


def _score(row: np.ndarray) -> float:
    past = sliding_window_view((row - row.mean()) / row.std(), _LAGS + 1)[:, ::-1]
    basis = np.linalg.qr(np.column_stack([np.ones(len(past)), past[:, 1:]]))[0]
    a, b = past[:, 2], past[:, 3]
    terms = np.column_stack(
        [past[:, 0], *(a**i * b ** (n - i) for n in (2, 3) for i in range(n + 1))]
    )
    terms -= basis @ (basis.T @ terms)
    scores = terms[:, 1:] * terms[:, :1]
    return float((np.linalg.qr(scores)[0].sum(0) ** 2).sum())
