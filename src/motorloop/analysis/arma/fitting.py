"""Fits of one order, and of every order up to a limit."""

import math
import warnings
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from motorloop.analysis.arma import inputs
from motorloop.analysis.arma.result import ArmaFit
from motorloop.analysis.arma.search import Optima, search
from motorloop.checks import thread_count
from motorloop.parallel import run_all

CHUNK_WORK = 500_000  # samples × (p + q + 1)²: some tens of milliseconds, so that Ctrl-C is prompt


def fit_arma(
    series: ArrayLike, order: tuple[int, int] = (2, 2), *, threads: int | None = None
) -> ArmaFit:
    """Fit a stationary, invertible ARMA model of zero mean, by exact Gaussian likelihood.

    Parameters
    ----------
    series
        One series as (n,), or several as (batch, n), on any scale. A DataArray's "time" may be
        either axis. The mean is not removed.
    order
        (p, q): the numbers of autoregressive and of moving-average coefficients.
    threads
        By default, all usable cores. The result does not depend on it.
    """
    p, q = inputs.orders("order", order)
    values, scale = _scaled(inputs.samples(series, p, q))
    optima = _fit(np.atleast_2d(values), p, q, None, thread_count(threads))
    _warn_unless(optima.converged)
    points, coefficients, cost, variance, converged = (
        optima if values.ndim == 2 else (column[0] for column in optima)
    )
    return ArmaFit(
        ar=coefficients[..., :p],
        ma=coefficients[..., p:],
        innovation_sd=np.sqrt(variance) * scale,
        converged=converged,
        **_criteria(cost, scale, values.shape[-1], p + q),
        _series=values,
        _scale=scale,
        _partials=np.tanh(points[..., :p]),
    )


def select_order(
    series: ArrayLike, max_order: tuple[int, int] = (5, 5), *, threads: int | None = None
) -> xr.Dataset:
    """Fit every order up to `max_order`. No model is less likely than one nested in it.

    Returns `log_likelihood`, `aic`, `bic` and `converged` over (p, q), and the best orders as
    `aic_p`, `aic_q`, `bic_p` and `bic_q`. A batch adds a leading `trial` axis.
    """
    max_p, max_q = inputs.orders("max_order", max_order)
    values, scale = _scaled(inputs.samples(series, max_p, max_q))
    batch, threads = np.atleast_2d(values), thread_count(threads)
    cost = np.empty((len(batch), max_p + 1, max_q + 1))
    converged, points = np.empty(cost.shape, bool), {}
    for p, q in np.ndindex(cost.shape[1:]):
        optima = _fit(batch, p, q, _nested_starts(points, p, q), threads)
        points[p, q], converged[:, p, q] = optima.points, optima.converged
        cost[:, p, q] = optima.cost
    _warn_unless(converged)
    # A search never ends above its start, so this only removes differences of rounding.
    cost = np.minimum.accumulate(np.minimum.accumulate(cost, axis=1), axis=2)
    sizes = np.indices(cost.shape[1:]).sum(axis=0)
    columns = _criteria(cost, scale[..., None, None], values.shape[-1], sizes)
    table = _order_table({**columns, "converged": converged})
    if values.ndim == 1:
        return table.isel(trial=0)
    labelled = isinstance(series, xr.DataArray) and "trial" in series.coords
    return table.assign_coords(trial=series["trial"].values) if labelled else table


def _scaled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series over its largest magnitude, and that magnitude."""
    scale = np.abs(values).max(axis=-1, keepdims=True)
    values /= scale
    return values, scale[..., 0]


def _fit(batch: np.ndarray, p: int, q: int, starts: np.ndarray | None, threads: int) -> Optima:
    """Search the batch in chunks. `starts` are further points to try, over (batch, start, p + q)."""
    count, length = batch.shape
    step = max(1, min(CHUNK_WORK // (length * (p + q + 1) ** 2), math.ceil(count / threads)))
    chunks = [slice(first, first + step) for first in range(0, count, step)]
    found = run_all(
        lambda rows: search(batch[rows], p, q, None if starts is None else starts[rows]),
        chunks,
        threads,
    )
    return found[0] if len(found) == 1 else Optima(*map(np.concatenate, zip(*found, strict=True)))


def _nested_starts(points: dict[tuple[int, int], np.ndarray], p: int, q: int) -> np.ndarray | None:
    """The fits with one coefficient fewer, as the same models in this order's coordinates."""
    shorter = [((p - 1, q), p - 1), ((p, q - 1), p + q - 1)]
    starts = [np.insert(points[order], at, 0.0, axis=1) for order, at in shorter if order in points]
    return np.stack(starts, axis=1) if starts else None


def _criteria(cost: Any, scale: Any, length: int, coefficients: Any) -> dict[str, Any]:
    """The likelihood in the series' own units, and the criteria, which count the variance too."""
    deviance = length * (cost + 2 * np.log(scale) + math.log(2 * math.pi) + 1)
    return {
        "log_likelihood": -deviance / 2,
        "aic": deviance + 2 * (coefficients + 1),
        "bic": deviance + math.log(length) * (coefficients + 1),
    }


def _order_table(columns: dict[str, np.ndarray]) -> xr.Dataset:
    table = xr.Dataset({name: (("trial", "p", "q"), values) for name, values in columns.items()})
    count, *shape = columns["aic"].shape
    for name in ("aic", "bic"):
        p, q = np.unravel_index(columns[name].reshape(count, -1).argmin(axis=1), shape)
        table[f"{name}_p"], table[f"{name}_q"] = ("trial", p), ("trial", q)
    return table.assign_coords(p=np.arange(shape[0]), q=np.arange(shape[1]))


def _warn_unless(converged: np.ndarray) -> None:
    if not converged.all():
        warnings.warn(
            f"{(~converged).sum()} of {converged.size} ARMA fits did not converge: see "
            "`converged`. The series may be almost free of noise, or the order too high. Remove "
            "any mean or trend, resample a smooth series at a lower rate, or lower the order.",
            RuntimeWarning,
            stacklevel=3,
        )
