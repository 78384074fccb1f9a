"""ARMA models by exact likelihood: fits, order choice, residual tests, spectra and simulation."""

from motorloop.analysis.arma.fitting import fit_arma, select_order
from motorloop.analysis.arma.process import arma_spectrum, continuous_matrix, simulate_arma
from motorloop.analysis.arma.residuals import ResidualTest
from motorloop.analysis.arma.result import ArmaFit

__all__ = [
    "ArmaFit",
    "ResidualTest",
    "arma_spectrum",
    "continuous_matrix",
    "fit_arma",
    "select_order",
    "simulate_arma",
]
