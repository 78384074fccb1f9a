"""Tables I and II and Figs. 1 to 8: the ARMA models of the simulated runs."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from motorloop.analysis.arma import continuous_matrix, select_order
from motorloop.studies.arma import paper
from motorloop.studies.arma.protocol import (
    MODELS,
    ORDER,
    RATE,
    Protocol,
    unconverged_allowed,
)
from motorloop.studies.arma.spectra import welch
from motorloop.studies.runner import stack

MAX_ORDER = 4, 4


def coefficients(protocol: Protocol, sway: xr.Dataset) -> xr.Dataset:
    """The fit to each run's position and velocity."""

    def of_model(run: xr.Dataset) -> xr.Dataset:
        signals = {name: _fitted(protocol, run[key].values) for name, key in paper.SIGNALS.items()}
        return stack(signals, "signal")

    return stack({model: of_model(sway.sel(model=model)) for model in sway["model"].values})


def orders(protocol: Protocol, sway: xr.Dataset) -> xr.Dataset:
    """Figs. 1 and 5: the AIC of each run's position, at each order."""

    def of_model(angle: xr.DataArray) -> xr.Dataset:
        with unconverged_allowed():
            table = select_order(
                angle.values, MAX_ORDER, remove_mean=False, threads=protocol.threads
            )
        return table[["aic", "converged"]].sel(p=slice(1, None))

    data = stack({model: of_model(sway["angle"].sel(model=model)) for model in MODELS})
    return data.assign(paper_p=ORDER[0], paper_q=ORDER[1])


def equivalents(protocol: Protocol, sway: xr.Dataset) -> xr.Dataset:
    """Figs. 2 to 4 and 6 to 8: each run's position beside a new run of its ARMA model."""

    def of_model(angle: xr.DataArray) -> xr.Dataset:
        fit = protocol.fit(angle.values)
        drawn = angle.copy(data=fit.simulate(angle.sizes["time"], protocol.seed))
        pair = {"system": angle, "ARMA": drawn}
        both = stack({name: _described(series) for name, series in pair.items()}, "source")
        return both.assign(predicted=(angle - fit.residuals).isel(trial=0, drop=True))

    return stack({model: of_model(sway["angle"].sel(model=model, drop=True)) for model in MODELS})


def best_order(aic: xr.DataArray) -> tuple[int, int]:
    """The order whose mean AIC over the runs is least."""
    p, q = aic.mean("trial").to_series().idxmin()
    return int(p), int(q)


def paper_matrix(ar: ArrayLike) -> np.ndarray:
    """C as the paper writes it, with the oldest sample first in the state."""
    return continuous_matrix(ar, 1 / RATE)[::-1, ::-1]


def mean_matrix(fits: xr.Dataset, model: str) -> np.ndarray:
    """C from the mean coefficients of a model's position."""
    mean = fits.sel(model=model, signal="position").mean("trial")
    return paper_matrix([mean["a1"].item(), mean["a2"].item()])


def leading_eigenvalue(matrix: ArrayLike) -> complex:
    return complex(np.sort_complex(np.linalg.eigvals(np.asarray(matrix)))[-1])


def table(fits: xr.Dataset, model: str) -> pd.DataFrame:
    """Table I or II, with the paper's row above each of ours."""
    rows: list[tuple[object, ...]] = []
    for signal in paper.SIGNALS:
        runs = fits.sel(model=model, signal=signal).to_dataframe()[list(paper.QUANTITIES)]
        has_sd = model in paper.SD and signal == "position"
        statistics = {
            "average": (paper.AVERAGE.get((model, signal)), runs.mean()),
            "single run": (paper.SINGLE_RUN.get((model, signal)), runs.iloc[0]),
            "sd": ((*paper.SD[model], np.nan) if has_sd else None, runs.std()),
        }
        for statistic, (printed, ours) in statistics.items():
            rows += [(signal, statistic, "paper", *printed)] if printed else []
            rows += [(signal, statistic, "here", *ours)]
    return pd.DataFrame(rows, columns=["signal", "statistic", "source", *paper.QUANTITIES])


def matrix_table(fits: xr.Dataset) -> pd.DataFrame:
    """The printed C, the C of the paper's own table, and ours."""
    rows = []
    for model in MODELS:
        matrices = {
            "printed": np.array(paper.MATRIX[model]),
            "from the paper's table": paper_matrix(paper.AVERAGE[model, "position"][:2]),
            "here": mean_matrix(fits, model),
        }
        for source, matrix in matrices.items():
            root = leading_eigenvalue(matrix)
            rows.append((model, source, *matrix.ravel(), root.real, root.imag))
    entries = ["c11", "c12", "c21", "c22", "eigenvalue_real", "eigenvalue_imaginary"]
    return pd.DataFrame(rows, columns=["model", "source", *entries])


def _fitted(protocol: Protocol, series: np.ndarray) -> xr.Dataset:
    fit = protocol.fit(series)
    columns = dict(zip(paper.QUANTITIES, (*fit.ar.T, *fit.ma.T, fit.fit_percent), strict=True))
    columns |= {"innovation_sd": fit.innovation_sd, "converged": fit.converged}
    columns |= {"ljung_box_p": fit.ljung_box().p_value}
    return xr.Dataset({name: ("trial", values) for name, values in columns.items()})


def _described(series: xr.DataArray) -> xr.Dataset:
    power = welch(series.values).assign_attrs(units="rad²/Hz")
    variables = {
        "angle": series.isel(trial=0, drop=True),
        "rms": (series**2).mean() ** 0.5,
        "single_power": power.isel(trial=0),
        "mean_power": power.mean("trial", keep_attrs=True),
    }
    return xr.Dataset(variables)
