"""The linearity test's size, power and input, and the preparation of recordings."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import motorloop as ml
from motorloop.analysis.linearity import at_ten_hertz, linearity_test
from motorloop.errors import InputError

NOISES = {
    "gaussian": lambda random, shape: random.standard_normal(shape),
    "heavy tails": lambda random, shape: random.standard_t(3, shape),
    "skewed": lambda random, shape: random.exponential(1, shape) - 1,
    "growing": lambda random, shape: random.normal(0, np.geomspace(1, 10, shape[1]), shape),
}


def linear_sway(noise="gaussian", trials=1, length=400, seed=0):
    innovations = NOISES[noise](np.random.default_rng(seed), (trials, length + 200))
    return signal.lfilter([1, 0.966, 0.32], [1, -1.614, 0.66], innovations)[:, 200:]


def rejected(series):
    return (linearity_test(series).p_value < 0.05).mean()


def plain_statistic(series):
    """The manual's description, one sample at a time, by the normal equations."""
    y = (series - series.mean()) / series.std()
    times = range(10, len(y))
    lags = np.array([[1, *y[t - 10 : t]] for t in times])
    windows = np.array([[y[t - 5 - back : t - back] for back in range(3)] for t in times])
    slopes = np.array([[np.polyfit(range(5), window, 1)[0] for window in row] for row in windows])
    positions, velocities = windows.mean(axis=2), (slopes - slopes.mean()) / slopes.std()

    def terms(a, b):
        return np.array([a * a, a * b, b * b, a**3, a * a * b, a * b * b, b**3])

    def residuals(values):
        return values - lags @ np.linalg.solve(lags.T @ lags, lags.T @ values)

    state = [
        sum(w * terms(x, v) / (1 + x * x + v * v) for w, x, v in zip((3, 2, 1), *row, strict=True))
        for row in zip(positions, velocities, strict=True)
    ]
    side = [terms(np.tanh(4 * y[t - 1]), np.tanh(4 * y[t - 5 : t].mean())) for t in times]
    products = [residuals(np.array(z)) * residuals(y[10:])[:, None] for z in (state, side)]
    return max(m.sum(axis=0) @ np.linalg.solve(m.T @ m, m.sum(axis=0)) for m in products)


def test_agrees_with_a_plain_version():
    batch = linear_sway("skewed", trials=6, length=250)
    expected = np.array([plain_statistic(series) for series in batch])
    result = linearity_test(batch)
    assert result.statistic == pytest.approx(expected, rel=1e-6)
    assert result.p_value == pytest.approx(1 - stats.chi2.cdf(expected, 7) ** 2, rel=1e-6)
    assert linearity_test(batch[2]).p_value == result.p_value[2]
    assert isinstance(linearity_test(list(batch[2])).p_value, float)


@pytest.mark.parametrize(
    ("noise", "length"), [*((noise, 400) for noise in NOISES), ("gaussian", 200), ("skewed", 1200)]
)
def test_linear_series_are_rejected_at_the_stated_level(noise, length):
    assert 0.02 <= rejected(linear_sway(noise, 1000, length)) <= 0.08


def test_intermittent_control_is_found_through_measurement_noise(stance):
    run = ml.simulate(stance, 80, trials=400, rate=10, seed=3, record=["angle"])
    angle = run["angle"].values[:, 400:]
    noisy = np.random.default_rng(3).normal(angle, 0.05 * angle.std(axis=1, keepdims=True))
    assert rejected(angle) >= 0.93
    assert rejected(noisy) >= 0.75


@given(st.integers(0, 1000), st.integers(-200, 200), st.floats(-1e4, 1e4), st.sampled_from([-1, 1]))
def test_scale_sign_and_offset_change_nothing(seed, exponent, offset, sign):
    series = linear_sway(seed=seed)[0]
    moved = linearity_test(sign * 10.0**exponent * (series + offset))
    assert moved.statistic == pytest.approx(linearity_test(series).statistic, rel=1e-6)


def test_a_coarsely_rounded_series_keeps_the_level():
    coins = np.random.default_rng(0).integers(0, 2, (300, 400))
    assert 0.01 <= rejected(coins) <= 0.09


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (np.append(linear_sway()[0], np.nan), "holds nan"),
        (np.append(linear_sway()[0], np.inf), "holds inf"),
        (np.full(400, 0.1), "series is constant"),
        (np.vstack([linear_sway(), np.zeros(400)]), "series 1 is constant"),
        (np.sin(np.arange(400) / 7), "follows exactly"),
        (linear_sway(length=199), "199 samples"),
        (linear_sway().T, "last axis"),
        (np.ones((2, 2, 400)), "shape"),
        ([], "finite number"),
        ("sway", "finite number"),
    ],
)
def test_bad_series_are_refused(series, words):
    with pytest.raises(InputError, match=words):
        linearity_test(series)


@given(st.integers(10, 130), st.integers(130, 400))
def test_ten_hertz_is_the_mean_of_each_tenth_of_a_second(rate, length):
    values = 100 + np.random.default_rng(length).standard_normal((2, length))
    held = np.repeat(values, 10, axis=1)  # now a tenth of a second is `rate` samples
    expected = held[:, : 10 * length // rate * rate].reshape(2, -1, rate).mean(axis=2)
    np.testing.assert_allclose(at_ten_hertz(values, rate), expected, rtol=1e-12)
    np.testing.assert_allclose(at_ten_hertz(values[1], rate), expected[1], rtol=1e-12)


@pytest.mark.parametrize(
    ("values", "rate", "words"),
    [(np.ones(99), 5, "10 Hz or more"), (np.ones(99), 0, "above 0"), ([1, np.nan], 100, "nan")],
)
def test_bad_recordings_are_refused(values, rate, words):
    with pytest.raises(InputError, match=words):
        at_ten_hertz(values, rate)


def test_importing_leaves_out_the_slow_parts_of_scipy():
    code = "import sys, motorloop.analysis.linearity; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.stats", "scipy.signal"} & set(modules)


def test_a_labelled_signal_is_tested_at_ten_hertz_whatever_its_rate_and_layout():
    run = ml.simulate(ml.presets.get("intermittent").loop(), 40, trials=3, rate=100, seed=1)
    expected = linearity_test(at_ten_hertz(run["cop"].values, 100)).statistic
    for cop in (run["cop"], run["cop"].T):
        assert linearity_test(cop).statistic == pytest.approx(expected)
    with pytest.raises(ml.InputError, match="needs 10 Hz"):
        linearity_test(run["cop"][:, ::20])
