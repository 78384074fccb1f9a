"""ARMA fits, against a dense multivariate normal, statsmodels and closed forms."""

import warnings

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.arima_process import arma_acovf

from motorloop.analysis import power_spectrum
from motorloop.analysis.arma import (
    arma_spectrum,
    continuous_matrix,
    fit_arma,
    select_order,
    simulate_arma,
)
from motorloop.errors import InputError

POSITION = [1.614, -0.660], [0.966, 0.320]
VELOCITY = [1.336, -0.587], [0.079, -0.166]
SERIES = simulate_arma(*POSITION, 1.0, 400, trials=6, seed=1)


def covariance(ar, ma, sd, length):
    return linalg.toeplitz(arma_acovf([1, *-np.array(ar)], [1, *ma], length, sd**2))


def dense(series, fit):
    """The log-likelihood and prediction errors, from the whole covariance matrix."""
    factor = linalg.cholesky(covariance(fit.ar, fit.ma, fit.innovation_sd, len(series)), lower=True)
    white, sds = linalg.solve_triangular(factor, series, lower=True), np.diag(factor)
    return stats.norm.logpdf(white).sum() - np.log(sds).sum(), white * sds


def peer_fit(series, order):
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        return ARIMA(series, order=(order[0], 0, order[1]), trend="n").fit()


def peer_at(series, fit):
    model = ARIMA(series, order=(fit.order[0], 0, fit.order[1]), trend="n")
    return model.filter([*fit.ar, *fit.ma, fit.innovation_sd**2])


@pytest.mark.parametrize("order", [(0, 0), (1, 0), (0, 2), (2, 2), (4, 1), (1, 4), (27, 1)])
def test_likelihood_and_residuals_are_those_of_a_dense_normal(order):
    series = simulate_arma(*VELOCITY, 0.3, 200, seed=2)
    fit = fit_arma(series, order)
    log_likelihood, errors = dense(series, fit)
    assert fit.order == order
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
    np.testing.assert_allclose(fit.residuals, errors, atol=1e-7)


@given(
    poles=st.lists(st.floats(-0.95, 0.95), max_size=3),
    zeros=st.lists(st.floats(-1, 1), max_size=2),
    seed=st.integers(0, 1000),
)
def test_a_fit_is_stationary_invertible_and_at_least_as_likely_as_the_truth(poles, zeros, seed):
    ar, ma = -np.atleast_1d(np.poly(poles))[1:], np.atleast_1d(np.poly(zeros))[1:]
    series = simulate_arma(ar, ma, 1.0, 150, seed=seed)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        fit = fit_arma(series, (len(ar), len(ma)), remove_mean=False)
    truth = ARIMA(series, order=(len(ar), 0, len(ma)), trend="n", enforce_invertibility=False)
    assert fit.log_likelihood >= truth.loglike([*ar, *ma, 1.0]) - 1e-6
    assert (np.abs(np.roots([1, *-fit.ar])) < 1).all()
    assert (np.abs(np.roots([1, *fit.ma])) < 1 + 1e-7).all()  # a double root is found to 1e-8


@pytest.mark.parametrize(
    ("model", "order"),
    [
        (POSITION, (2, 2)),
        (VELOCITY, (2, 2)),
        (([1.89, -0.891], [1.7, 0.95]), (2, 2)),
        (([], []), (2, 2)),
        (([0.9], []), (2, 2)),
        (([0.5], [-1.0]), (1, 1)),
        (POSITION, (3, 3)),
        (POSITION, (0, 3)),
    ],
)
def test_the_maximum_is_no_lower_than_statsmodels(model, order):
    batch = simulate_arma(*model, 1.0, 400, trials=6, seed=3)
    batch /= batch.std(axis=1, keepdims=True)
    theirs = np.array([peer_fit(series, order).llf for series in batch])
    assert (fit_arma(batch, order).log_likelihood >= theirs - 1e-4).all()


def test_the_maximum_is_no_lower_than_statsmodels_on_real_sway(shared):
    for path in sorted((shared / "data" / "bds").glob("BDS*"))[:8]:
        series = stats.zscore(np.loadtxt(path, skiprows=1, usecols=7)[::10])
        assert fit_arma(series).log_likelihood >= peer_fit(series, (2, 2)).llf - 1e-4


def test_criteria_and_residual_tests_match_statsmodels():
    fit = fit_arma(SERIES[0])
    peer = peer_at(SERIES[0], fit)
    errors = peer.standardized_forecasts_error[0]
    assert (fit.aic, fit.bic) == pytest.approx((peer.aic, peer.bic))
    assert fit.fit_percent == pytest.approx(100 * (1 - fit.innovation_sd / SERIES[0].std()))
    white, normal = fit.ljung_box(15), fit.jarque_bera()
    expected = acorr_ljungbox(errors, [15], model_df=4).iloc[0]
    assert (white.statistic, white.p_value) == pytest.approx(tuple(expected))
    assert (normal.statistic, normal.p_value) == pytest.approx(tuple(stats.jarque_bera(errors)))


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
def test_scale_changes_only_the_units(scale):
    plain, scaled = fit_arma(SERIES), fit_arma(SERIES * scale)
    np.testing.assert_allclose(scaled.ar, plain.ar, atol=1e-6)
    np.testing.assert_allclose(scaled.ma, plain.ma, atol=1e-6)
    np.testing.assert_allclose(scaled.innovation_sd / scale, plain.innovation_sd)
    np.testing.assert_allclose(scaled.fit_percent, plain.fit_percent)
    np.testing.assert_allclose(scaled.log_likelihood + 400 * np.log(scale), plain.log_likelihood)


def test_a_series_has_the_same_fit_alone_in_a_batch_and_on_threads():
    labelled = xr.DataArray(SERIES.T, dims=("time", "trial"))
    alone = fit_arma(SERIES[4].tolist())
    for batch in fit_arma(SERIES, threads=1), fit_arma(labelled, threads=3):
        for name in "ar", "ma", "log_likelihood", "residuals", "converged":
            np.testing.assert_array_equal(getattr(batch, name)[4], getattr(alone, name))
        np.testing.assert_array_equal(batch.spectrum([1, 2], 10)[4], alone.spectrum([1, 2], 10))
        np.testing.assert_array_equal(batch.to_continuous(0.1)[4], alone.to_continuous(0.1))
        assert batch.ljung_box().p_value[4] == pytest.approx(alone.ljung_box().p_value)


@pytest.mark.parametrize("sds", [1.5, -20, 1e6])
def test_an_offset_does_not_change_the_model(sds):
    centred = SERIES - SERIES.mean(axis=1, keepdims=True)
    offset = sds * SERIES.std()
    plain, moved = fit_arma(centred), fit_arma(centred + offset)
    np.testing.assert_allclose(moved.ar, plain.ar, atol=1e-5)
    np.testing.assert_allclose(moved.innovation_sd, plain.innovation_sd, rtol=1e-6)
    np.testing.assert_allclose(moved.mean, offset)
    assert not plain.mean.any()
    assert moved.simulate(4000, seed=1).mean() == pytest.approx(offset, rel=0.05)
    orders = [select_order(series, (2, 1))["bic"] for series in (centred[0], centred[0] + offset)]
    np.testing.assert_allclose(*orders, atol=1e-3)


def test_the_mean_can_be_kept_and_the_series_is_not_changed():
    series = SERIES[0] + 50
    fit = fit_arma(series, (0, 0), remove_mean=False)
    assert fit.innovation_sd == pytest.approx(np.sqrt(np.mean((SERIES[0] + 50) ** 2)))
    np.testing.assert_array_equal(series, SERIES[0] + 50)


def test_a_million_samples_recover_the_model():
    noise = np.random.default_rng(4).normal(0, 2, 1_000_000)
    fit = fit_arma(signal.lfilter([1, *POSITION[1]], [1, *-np.array(POSITION[0])], noise))
    np.testing.assert_allclose([fit.ar, fit.ma], POSITION, atol=0.005)
    np.testing.assert_allclose(fit.residuals[100:], noise[100:], atol=0.05)


def test_a_fit_that_does_not_converge_says_so():
    with pytest.warns(RuntimeWarning, match="1 of 2 ARMA fits did not converge"):
        fit = fit_arma([SERIES[0], np.sin(0.3 * np.arange(400))])
    assert fit.converged.tolist() == [True, False]


def test_order_choice_is_nested_and_finds_the_true_order():
    batch = simulate_arma([1.2, -0.6], [0.7], 1.0, 1000, trials=3, seed=5)
    labelled = xr.DataArray(batch, {"trial": [7, 8, 9]}, ("trial", "time"))
    table = select_order(labelled, (3, 2))
    assert (table["log_likelihood"].diff("p") >= 0).all()
    assert (table["log_likelihood"].diff("q") >= 0).all()
    assert (table["bic_p"].values.tolist(), table["bic_q"].values.tolist()) == ([2] * 3, [1] * 3)
    best = table["aic"].sel(p=table["aic_p"], q=table["aic_q"])
    np.testing.assert_array_equal(best, table["aic"].min(["p", "q"]))
    np.testing.assert_allclose(table["bic"].sel(p=2, q=1), fit_arma(batch, (2, 1)).bic, atol=1e-4)
    xr.testing.assert_equal(select_order(batch[1], (3, 2)), table.sel(trial=8, drop=True))


@pytest.mark.parametrize("model", [POSITION, ([0.5, 0.2, -0.4], []), ([], [0.5, 0.4]), ([], [])])
@pytest.mark.parametrize("length", [1, 6])
def test_simulation_is_stationary_from_the_first_sample(model, length):
    paths = simulate_arma(*model, 2.0, length, trials=40_000, seed=6)
    factor = linalg.cholesky(covariance(*model, 2.0, length), lower=True)
    white = linalg.solve_triangular(factor, paths.T, lower=True)
    np.testing.assert_allclose(white @ white.T / 40_000, np.eye(length), atol=0.03)
    np.testing.assert_array_equal(simulate_arma(*model, 2.0, length, seed=6), paths[0])


def test_a_fit_simulates_its_own_coefficients():
    fit = fit_arma(SERIES)
    expected = simulate_arma(fit.ar[2], fit.ma[2], fit.innovation_sd[2], 50, trials=6, seed=7)
    np.testing.assert_allclose(fit.simulate(50, seed=7)[2], expected[2], atol=1e-9)


def test_the_spectrum_holds_the_variance_and_matches_the_periodogram():
    hertz = np.linspace(0, 5, 2001)
    area = np.trapezoid(arma_spectrum(*VELOCITY, 0.5, hertz, rate=10), hertz)
    assert area == pytest.approx(covariance(*VELOCITY, 0.5, 1).item())
    paths = simulate_arma(*VELOCITY, 0.5, 400, trials=2000, seed=8)
    labelled = xr.DataArray(paths, {"time": np.arange(400) / 10}, ("trial", "time"))
    power = power_spectrum(labelled).mean("trial")[2:-1]
    model = arma_spectrum(*VELOCITY, 0.5, power["frequency"], rate=10)
    np.testing.assert_allclose(power, model, rtol=0.1)


@pytest.mark.parametrize(
    "roots", [[0.9], [0.9, 0.5], [0.8, 0.8], [-0.5 + 0.2j, -0.5 - 0.2j], [0.7, 0.3j, -0.3j, 0.2]]
)
def test_the_continuous_matrix_gives_the_companion_matrix(roots):
    polynomial = np.poly(roots)
    matrix = continuous_matrix(-polynomial[1:], 0.1)
    assert matrix.dtype == float
    np.testing.assert_allclose(linalg.expm(0.1 * matrix), linalg.companion(polynomial), atol=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_arma([SERIES[0], [np.nan] * 400]), r"series\[1\] holds nan at sample 0"),
        (lambda: fit_arma(np.ma.masked_greater(SERIES[0], 0)), "series holds nan"),
        (lambda: fit_arma(np.full(50, 3)), "constant at 3"),
        (lambda: fit_arma(SERIES[0, :9]), "needs 10 or more"),
        (lambda: fit_arma([]), "0 samples"),
        (lambda: fit_arma(SERIES[None]), "has shape"),
        (lambda: fit_arma([[1, 2], [3]]), "equal length"),
        (lambda: fit_arma(SERIES * 1j), "real numbers"),
        (lambda: fit_arma(xr.Dataset({"angle": ("time", SERIES[0])})), "Give one signal"),
        (lambda: fit_arma(SERIES, (2, 0, 2)), r"Give \(p, q\)"),
        (lambda: fit_arma(SERIES, (-1, 2)), "p of order is -1"),
        (lambda: fit_arma(SERIES, (1, 2.5)), "q of order is 2.5"),
        (lambda: fit_arma(SERIES[0], threads=0), "threads is 0"),
        (lambda: select_order(SERIES, (40, 40)), "50 at most"),
        (lambda: fit_arma(SERIES).ljung_box(4), "above the model's 4"),
        (lambda: simulate_arma([1.5], [], 1, 10), "not stationary"),
        (lambda: arma_spectrum([0.5], [], 1, [6], rate=10), "none above 5 Hz"),
        (lambda: continuous_matrix([0.3, 0.4], 0.1), "root at -0.5"),
        (lambda: continuous_matrix([-1, -0.25], 0.1), "root at -0.5"),
        (lambda: continuous_matrix([0.5, 0], 0.1), "root at 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
