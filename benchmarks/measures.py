"""The measures of sway on one core: the whole table, and its parts beside antropy and SciPy."""

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from time import process_time

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from timing import best_times, peak_megabytes, show

import motorloop as ml
from motorloop.analysis import sway
from motorloop.analysis.sway import filters, hull

CONTROLLER = ml.controllers.Intermittent(p=147.15, d=10)
LOOP = ml.Loop(ml.plants.InvertedPendulum(), CONTROLLER, 0.2, ml.noise.White(0.2))


def two_axes(duration, rate):
    """Two simulated trials stand in for the front-back and the sideways axis."""
    run = ml.simulate(LOOP, duration=duration, trials=2, rate=rate, seed=1, record=["cop"])
    return run["cop"].values


def whole_table():
    rows = []
    for duration, rate, repeats in [(60, 100, 20), (60, 1000, 5), (600, 1000, 2), (3600, 1000, 1)]:
        ap, sideways = two_axes(duration, rate)
        took = best_times({"ours": partial(sway.measure_trial, ap, sideways, rate)}, repeats)[
            "ours"
        ]
        cells = f"{took * 1e3:,.1f}", f"{took / len(ap) * 1e9:,.0f}", f"{peak_megabytes():,.0f}"
        rows.append([f"{duration} s at {rate} Hz", *cells])
    show(f"All {len(sway.COLUMNS)} columns", ["trial", "ms", "ns per sample", "peak MB"], rows)


def beside_antropy():
    import antropy

    pairs = {
        "sample entropy": (sway.sample_entropy, antropy.sample_entropy),
        "DFA": (sway.dfa, antropy.detrended_fluctuation),
    }
    signals = {
        "sway, 60 s at 25 Hz": two_axes(60, 25)[0],
        "sway, 60 s at 100 Hz": two_axes(60, 100)[0],
        "sway, 300 s at 100 Hz": two_axes(300, 100)[0],
        "white noise, 6,000": np.random.default_rng(1).normal(size=6000),
    }
    rows = []
    for measure, (ours, peer) in pairs.items():
        for name, x in signals.items():
            took = best_times({"ours": partial(ours, x), "peer": partial(peer, x)}, repeats=3)
            times = [f"{seconds * 1e3:,.2f}" for seconds in took.values()]
            ratio, gap = took["peer"] / took["ours"], abs(ours(x) - peer(x))
            rows.append([measure, name, *times, f"{ratio:.1f}×", f"{gap:.0e}"])
    header = ["measure", "signal", "ours, ms", "antropy, ms", "speed-up", "difference"]
    show("Beside antropy", header, rows)


# Measuring loads Numba in any case, so another kernel runs before the clock starts.
FIRST_CALL = """
import time, numpy as np
from motorloop.analysis.sway import filters, hull, sample_entropy
x, y = np.random.default_rng(1).normal(size=(2, 6000))
sample_entropy(x)
began = time.process_time()
{}
print(time.process_time() - began)
"""


def first_call(code, cache):
    """Processor seconds for some code in a new process, with its imports and compiling."""
    command = [sys.executable, "-c", FIRST_CALL.format(code)]
    return float(subprocess.check_output(command, env=os.environ | {"MOTORLOOP_CACHE": cache}))


def compare(title, ours, peer, first_calls, inputs):
    """`first_calls` has the code for ours and for SciPy's. `inputs` has arguments by name."""
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first call, empty cache", "first call, once compiled"):
            times = [first_call(code, cache) for code in first_calls]
            rows.append([name, *(f"{seconds * 1e3:,.0f}" for seconds in times), ""])
    for name, given in inputs.items():
        gap = np.abs(ours(*given) - peer(*given)).max() / given[0].std()
        repeats = 50 if len(given[0]) < 100_000 else 3
        timers = [timeit.Timer(partial(one, *given), timer=process_time) for one in (ours, peer)]
        times = [min(timer.repeat(repeats, 1)) for timer in timers]
        rows.append([name, *(f"{seconds * 1e3:,.2f}" for seconds in times), f"{gap:.0e}"])
    show(f"{title}, in processor time", ["", "ours, ms", "SciPy, ms", "difference / SD"], rows)


def beside_scipy():
    from scipy import signal, spatial

    def our_filter(x, rate):
        return filters.both_ways(x, filters.butterworth(np.tan(np.pi * 10 / rate)), rate)

    def scipy_filter(x, rate):
        sections = signal.butter(filters.ORDER, 10, fs=rate, output="sos")
        return signal.sosfiltfilt(sections, x, padlen=rate)

    def scipy_diameter(x, y):
        """It gets the same head start as ours: the inner points are dropped first."""
        points = np.column_stack(hull._outer_points(x, y))
        if len(points) > 200:  # below this, all pairs are quicker than the hull
            points = points[spatial.ConvexHull(points).vertices]
        return spatial.distance.pdist(points).max()

    signals = {}
    paths = {}
    for duration, rate in [(60, 100), (60, 1000), (3600, 1000)]:
        name = f"{duration} s at {rate} Hz"
        x, y = two_axes(duration, rate)
        signals[name] = x, rate
        paths[name] = x - x.mean(), y - y.mean()
    phases = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    paths["a circle of 3,000 points"] = np.cos(phases), np.sin(phases)

    first_calls = (
        "filters.lowpass(x, 100, 10)",
        "from scipy import signal; signal.sosfiltfilt(signal.butter(4, 0.2, output='sos'), x)",
    )
    compare("The zero-phase filter", our_filter, scipy_filter, first_calls, signals)
    first_calls = (
        "hull.diameter(x, y)",
        "from scipy import spatial; spatial.distance.pdist(np.c_[hull._outer_points(x, y)]).max()",
    )
    compare("The widest span of a path", hull.diameter, scipy_diameter, first_calls, paths)


if __name__ == "__main__":
    whole_table()
    beside_antropy()
    beside_scipy()
