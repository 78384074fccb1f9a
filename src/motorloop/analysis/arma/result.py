"""A fitted model, or a batch of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motorloop.analysis.arma import process, residuals
from motorloop.analysis.arma.residuals import ResidualTest
from motorloop.display import Plottable


@dataclass(frozen=True, eq=False)
class ArmaFit(Plottable):
    """y[n] = Σ ar[i] y[n−1−i] + e[n] + Σ ma[j] e[n−1−j], where e has sd `innovation_sd`.

    y is the series less `mean`, which is 0 where no mean was removed.

    After a fit to a batch, every field and every method's result has a leading batch axis.
    """

    ar: np.ndarray
    ma: np.ndarray
    innovation_sd: Any
    mean: Any
    log_likelihood: Any
    aic: Any
    bic: Any
    converged: Any
    _series: np.ndarray = field(repr=False)  # in units of `_scale`
    _scale: np.ndarray = field(repr=False)
    _partials: np.ndarray = field(repr=False)  # near a unit root, `ar` has rounded these away

    @property
    def order(self) -> tuple[int, int]:
        """(p, q)."""
        return self.ar.shape[-1], self.ma.shape[-1]

    @property
    def fit_percent(self) -> Any:
        """100 (1 − innovation sd / sd of the series)."""
        return 100 * (1 - self.innovation_sd / self._scale / self._series.std(axis=-1))

    @cached_property
    def residuals(self) -> np.ndarray:
        """Each sample less its best prediction from all those before it."""
        return self._errors[..., 0, :] * self._scale[..., None]

    def spectrum(self, frequencies: ArrayLike, rate: float) -> np.ndarray:
        """The one-sided density per Hz, for a series of `rate` samples a second."""
        return self._each(
            lambda ar, ma, sd: process.arma_spectrum(ar, ma, sd, frequencies, rate),
            self.ar,
            self.ma,
            self.innovation_sd,
        )

    def simulate(self, length: int, seed: int | None = None) -> np.ndarray:
        """A new series from each model, about `mean` and stationary from its first sample."""
        sds = np.asarray(self.innovation_sd)
        noise = process.white_noise(sds.size, length, self.order[1], seed)
        return np.asarray(self.mean)[..., None] + self._each(
            lambda row, partials, ma: process.colour(row[None], partials, ma)[0],
            sds[..., None] * noise.reshape(*sds.shape, -1),
            self._partials,
            self.ma,
        )

    def ljung_box(self, lags: int = 20) -> ResidualTest:
        """Test the residuals for autocorrelation, with lags − p − q degrees of freedom."""
        return residuals.ljung_box(self._errors[..., 1, :], lags, sum(self.order))

    def jarque_bera(self) -> ResidualTest:
        """Test the residuals for normality, by their skewness and kurtosis."""
        return residuals.jarque_bera(self._errors[..., 1, :])

    def to_continuous(self, interval: float) -> np.ndarray:
        """The matrix C with expm(C · interval) = A, the companion matrix of `ar`."""
        return self._each(lambda ar: process.continuous_matrix(ar, interval), self.ar)

    @cached_property
    def _errors(self) -> np.ndarray:
        return self._each(residuals.prediction_errors, self._series, self._partials, self.ma)

    def _each(self, function: Callable[..., np.ndarray], *fields: Any) -> np.ndarray:
        """`function` of each model's fields."""
        if self.ar.ndim == 1:
            return function(*fields)
        return np.stack([function(*model) for model in zip(*fields, strict=True)])
