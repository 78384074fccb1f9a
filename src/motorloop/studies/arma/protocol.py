"""The paper's two models, and how it turns a run into 40 s at 10 Hz."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import xarray as xr

from motorloop.analysis.arma import ArmaFit, fit_arma
from motorloop.controllers import PD, Threshold
from motorloop.loop import Loop
from motorloop.noise import White
from motorloop.plants import InvertedPendulum
from motorloop.studies.runner import Runner

BODY = InvertedPendulum(mass=66, height=0.87, inertia=66, stiffness=0, damping=0)
THRESHOLD = 0.01  # rad: half the dead zone's width
LINEAR = Loop(BODY, PD(p=720, d=300), delay=0.15, noise=White(2.0))
SWITCHED = LINEAR.replace(controller=Threshold(p=720, d=300, threshold=THRESHOLD))
MODELS = {"linear": LINEAR, "switched": SWITCHED}
WIDE = {"switched, twice the threshold": SWITCHED.replace({"controller.threshold": 2 * THRESHOLD})}

TRIALS, ORDER = 100, (2, 2)
SETTLING, SECONDS = 120, 40
STEP_RATE, CUTOFF, RATE = 1000, 4.0, 10  # Hz


class Protocol(Runner):
    def sway(self, loop: Loop) -> xr.Dataset:
        """The filtered angle and velocity of each run, after settling."""
        options = {"trials": TRIALS, "rate": STEP_RATE, "record": ["angle", "velocity"]}
        run = self.simulate(loop, SETTLING + SECONDS, method="euler", reduce=_sampled, **options)
        return run.drop_attrs(deep=False)

    def fit(self, series: np.ndarray) -> ArmaFit:
        with unconverged_allowed():
            return fit_arma(series, ORDER, remove_mean=False, threads=self.threads)


@contextmanager
def unconverged_allowed() -> Iterator[None]:
    """The report counts the fits that did not converge, so they need no warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* ARMA fits did not converge", RuntimeWarning)
        yield


def low_pass(values: np.ndarray, rate: float) -> np.ndarray:
    """One pass of a second-order Butterworth filter, which starts at rest at the first value."""
    from scipy.signal import butter, lfilter

    first = values[..., :1]
    return first + lfilter(*butter(2, CUTOFF, fs=rate), values - first)


def _sampled(run: xr.Dataset) -> xr.Dataset:
    kept = slice(SETTLING * STEP_RATE, None, STEP_RATE // RATE)
    sampled = run[["angle", "velocity"]].isel(time=kept)
    values = {name: low_pass(run[name].values, STEP_RATE)[:, kept].copy() for name in sampled}
    return sampled.copy(data=values).assign_coords(time=sampled["time"] - SETTLING)
