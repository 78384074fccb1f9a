"""Pulses and peaks of speed, against known sums, closed forms and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, signal

from motorloop.analysis import speed_peaks, submovements
from motorloop.errors import InputError
from motorloop.lab import decompose

TIME = np.arange(300) / 200
ONSETS, DURATIONS = np.array([0.1, 0.4, 0.8]), np.array([0.5, 0.6, 0.4])
AMPLITUDES = np.array([[0.1, 0.02, 0.0], [0.08, -0.05, 0.03], [-0.03, 0.01, 0.02]])


def pulses(time=TIME, onsets=ONSETS, durations=DURATIONS, amplitudes=AMPLITUDES):
    phase = np.clip((time[:, None] - onsets) / durations, 0, 1)
    return (30 * phase**2 - 60 * phase**3 + 30 * phase**4) / durations @ amplitudes


def noisy(values, share=0.02):
    return values + share * np.abs(values).max() * np.random.default_rng(0).normal(
        size=values.shape
    )


@pytest.fixture(scope="module")
def real(shared):
    columns = {"x": 1, "y": 2, "pressure": 4, "time": 5}
    found = decompose(shared / "data/reaches", columns=columns, unit="0.01mm", time_unit="ms")
    assert (len(found.movements), found.failures) == (20, {})
    return [movement.fit for movement in found.movements]


@pytest.mark.parametrize(
    ("axes", "names"), [(0, [""]), (slice(1), ["_x"]), (slice(3), ["_x", "_y", "_z"])]
)
@pytest.mark.parametrize("count", [None, 3])
def test_an_exact_sum_is_recovered(axes, names, count):
    velocity = pulses()[:, axes]
    fit = submovements(TIME, velocity, count)
    assert list(fit.table) == ["onset", "duration", *(f"amplitude{name}" for name in names)]
    assert_allclose(fit.table, np.c_[ONSETS, DURATIONS, AMPLITUDES[:, axes]], atol=1e-6)
    assert_allclose(fit.velocity, velocity, atol=1e-6, strict=True)
    assert_allclose(fit.components[1], pulses(TIME, 0.4, 0.6, AMPLITUDES[[1]])[:, axes], atol=1e-5)
    assert not fit.rivals


@given(st.floats(-1e4, 1e6), st.floats(0.1, 20), st.floats(1e-3, 1e3), st.integers(0, 99))
def test_clock_scale_and_uneven_times_do_not_matter(offset, pace, scale, seed):
    time = np.sort(np.random.default_rng(seed).choice(TIME, 120, replace=False))
    fit = submovements(offset + pace * time, scale * pulses(time))
    assert_allclose((fit.onsets - offset) / pace, ONSETS, atol=1e-4)
    assert_allclose(fit.amplitudes / pace / scale, AMPLITUDES, atol=1e-4)


def test_cut_pulses_long_rests_and_padding():
    for time in (TIME[50:210], np.arange(-1000, 2000) / 200):
        assert_allclose(submovements(time, pulses(time)).durations, DURATIONS, atol=1e-4)
    fit = submovements(TIME, np.where(TIME[:, None] > 1.3, np.nan, pulses()))
    assert_allclose(fit.velocity, pulses(), atol=1e-6)
    assert fit.explained == pytest.approx(1)


@pytest.mark.parametrize("noise", ["white", "smooth", "differenced", "filtered, none"])
def test_count_is_right_nine_times_in_ten(noise):
    random, lowpass, right = np.random.default_rng(5), signal.butter(2, 10, fs=200), []
    for count in np.arange(30) % 5 + 1:
        durations = random.uniform(0.3, 0.6, count)
        onsets = 0.1 + np.cumsum([0, *durations[:-1] * random.uniform(0.5, 0.8, count - 1)])
        amplitudes = random.uniform(0.04, 0.15, (count, random.integers(1, 4)))
        time = np.arange(0, onsets[-1] + 0.7, 1 / 200)
        velocity = pulses(time, onsets, durations, amplitudes)
        white = 0.02 * velocity.max() * random.normal(size=velocity.shape)
        velocity = {
            "white": velocity + white,
            "smooth": velocity + 2 * signal.filtfilt(*lowpass, white, axis=0, padtype="even"),
            "differenced": velocity + 3 * np.gradient(white, axis=0),
            "filtered, none": signal.filtfilt(*lowpass, velocity, axis=0),
        }[noise]
        right.append(submovements(time, velocity).count == count)
    assert np.mean(right) >= 0.9


def test_the_answer_repeats_and_ignores_still_or_repeated_axes():
    velocity = noisy(pulses()[:, 0])
    fit = submovements(TIME, velocity)
    assert fit.table.equals(submovements(TIME, velocity).table)
    padded = submovements(TIME, np.c_[velocity, 0 * velocity, -2 * velocity])
    assert_allclose(padded.amplitudes, np.outer(fit.amplitudes, [1, 0, -2]), atol=1e-6)
    assert fit.explained_by_count[3] == pytest.approx(fit.explained)


def test_either_of_two_equal_movements_is_a_rival_of_the_other():
    fit = submovements(TIME, pulses(TIME, [0.1, 1.0], 0.2, np.array([0.1, -0.1])), 1)
    assert_allclose(sorted([*fit.onsets, *fit.rivals[0].onsets]), [0.1, 1.0], atol=1e-4)
    assert fit.rivals[0].explained == pytest.approx(0.5, abs=1e-4)


def test_pulses_that_cancel_are_restrained_unless_asked_for():
    opposed = pulses(TIME, [0.3, 0.32], 0.6, np.array([1, -1]))
    free = submovements(TIME, opposed, 2, restrained=False)
    assert_allclose(free.amplitudes, [1, -1], atol=0.01)
    assert submovements(TIME, noisy(opposed)).cancellation < 2
    assert submovements(TIME, noisy(opposed), 2).cancellation < 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([], []), "empty"),
        ((TIME[:5], TIME[:5]), "too short"),
        ((TIME, 0 * TIME), "constant"),
        ((TIME, 0 * TIME + 1), "constant"),
        ((TIME, pulses().T), "shape"),
        ((TIME[::-1], pulses()), "must increase"),
        ((TIME, np.where(TIME == 1, np.nan, TIME)), "NaN at sample 200"),
        ((TIME, TIME + np.inf), "finite"),
        ((TIME, pulses(), 0), "1 or more"),
        ((TIME, pulses(), 21), "at most 20"),
        ((np.arange(200_001),) * 2, "limit"),
    ],
)
def test_bad_traces_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        submovements(*arguments)


def test_real_reaches_are_explained_by_pulses_of_their_own_size(real):
    assert np.median([fit.explained for fit in real]) >= 0.97
    assert max(fit.cancellation for fit in real) < 2


def test_scipy_finds_no_better_fit_to_a_real_reach(real):
    time, velocity, random = real[2].time, real[2].observed, np.random.default_rng(0)

    def residual(values):
        return (pulses(time, values[:4], values[4:8], values[8:].reshape(4, 2)) - velocity).ravel()

    fit = submovements(time, velocity, 4, restrained=False)
    low, high = np.repeat([[time[0], 0.2, -0.3], [time[-1], 1.0, 0.3]], [4, 4, 8], axis=1)
    starts = random.uniform(low, high, (20, 16))
    best = min(optimize.least_squares(residual, x, bounds=(low, high)).cost for x in starts)
    assert np.sum((fit.velocity - velocity) ** 2) <= 2 * best * (1 + 1e-6)


def test_peaks_of_separate_pulses_have_their_closed_forms():
    amplitudes = np.array([[0.06, 0.08], [-0.02, 0], [0.0005, 0]])
    velocity = pulses(TIME, [0.1, 0.6, 1.1], np.array([0.5, 0.4, 0.2]), amplitudes)
    velocity[280:] = np.nan
    peaks = speed_peaks(TIME, velocity)
    expected = {
        "time": [0.35, 0.8],
        "speed": [1.875 * 0.1 / 0.5, 1.875 * 0.02 / 0.4],
        "start": [0, 0.6],
        "end": [0.6, 1.395],
        "trough": [0, 0],
        "distance": [0.1, 0.0205],
    }
    assert list(peaks) == list(expected)
    assert_allclose(peaks.T, list(expected.values()), atol=1e-6)
    assert len(speed_peaks(TIME, velocity, prominence=0.001)) == 3
    assert speed_peaks(TIME, 0 * TIME).empty


def test_the_trough_between_overlapping_peaks():
    peaks = speed_peaks(TIME, pulses(TIME, [0.1, 0.5], 0.6, np.array([-0.1, -0.1])))
    assert peaks["trough"][1] == pytest.approx(2 * 30 * 0.1 / 0.6 * (5 / 36) ** 2)
