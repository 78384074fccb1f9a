"""The data behind each person's figure: the posterior, and what the fitted model does."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from motorloop.analysis import sway
from motorloop.analysis.spectra import band_means
from motorloop.errors import InputError
from motorloop.fit import Posterior
from motorloop.fit.stance import PROBLEM, Postural, model
from motorloop.fit.windows import FLAT_SHARE, OVERSAMPLING
from motorloop.lab.fitting import MAIN
from motorloop.lab.trials import SHOWN_SECONDS, Trial, traces
from motorloop.plots.style import MILLI

RATE = OVERSAMPLING * PROBLEM.bandwidth
FREQUENCIES = np.geomspace(0.05, FLAT_SHARE * PROBLEM.bandwidth, 30)
STATES = np.linspace(-10, 10, 80)  # mrad, and mrad/s
SIMULATIONS, DRAWS_SHOWN, BINS = 40, 200, 40


def portrait(posterior: Posterior, trials: list[Trial], seed: int) -> xr.Dataset:
    """Of one pooled set. Lengths are in millimetres."""
    every = max(len(posterior.draws) // DRAWS_SHOWN, 1)
    draws = posterior.draws[::every]
    edges = np.linspace(0, 1, BINS + 1)
    columns = [posterior.places[:, PROBLEM.fitted.index(name)] for name in MAIN]
    shares = [np.histogram(column, edges)[0] / len(column) for column in columns]

    first, simulated = trials[0].trace, np.full((1, len(trials[0].trace)), np.nan)
    with suppress(InputError):  # where the model is not adequate, every draw may fall
        simulated = traces(posterior.simulate(len(first) / RATE, SIMULATIONS, seed))
    both = np.full((2, round(SHOWN_SECONDS * RATE)), np.nan)
    for row, trace in zip(both, (first, simulated[0]), strict=True):
        row[: len(trace)] = MILLI * trace[: len(row)]
    band = np.quantile([_power(trace) for trace in simulated], [0.05, 0.5, 0.95], axis=0)
    medians = {**posterior.table["median"], **posterior.known}
    return xr.Dataset(
        {
            "share": (("parameter", "bin"), shares),
            "on": (("velocity", "angle"), _share_on(draws)),
            "gains": (("gain", "draw"), draws[list(MAIN[:2])].T),
            "stable_edge": (("gain", "point"), model.stable_edge(medians)),
            "trace": (("origin", "time"), both),
            "recorded_power": ("frequency", np.mean([_power(t.trace) for t in trials], axis=0)),
            "simulated_power": (("quantile", "frequency"), band),
        },
        {
            "parameter": list(MAIN),
            "edges": (
                ("parameter", "edge"),
                [PROBLEM.priors[name].range.from_unit(edges) for name in MAIN],
            ),
            "velocity": STATES,
            "angle": STATES,
            "origin": ["recorded", "simulated"],
            "time": np.arange(both.shape[1]) / RATE,
            "frequency": FREQUENCIES,
            "quantile": [0.05, 0.5, 0.95],
        },
    )


def _share_on(draws: pd.DataFrame) -> np.ndarray:
    """At each state, the share of the draws in which control is on."""
    law = Postural(0, 0, draws["on_fraction"].values, draws["dead_zone_rad"].values)
    states: Any = np.stack(np.meshgrid(STATES, STATES))[..., np.newaxis] / MILLI
    return np.mean(law.active(states[0], states[1], law.sine(), law.cosine()), axis=-1)


def _power(trace: np.ndarray) -> np.ndarray:
    return band_means(*sway.welch_spectrum(MILLI * trace, RATE), FREQUENCIES)
