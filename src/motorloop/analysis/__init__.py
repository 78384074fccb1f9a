"""Measures of sway. They take simulated and recorded signals alike."""

from motorloop.analysis.spectra import power_spectrum, rms, segments, spectral_exponent

__all__ = ["power_spectrum", "rms", "segments", "spectral_exponent"]
