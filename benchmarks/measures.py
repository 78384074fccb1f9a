"""The measures of sway on one core: entropy and DFA beside antropy, and the whole table."""

import os
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from timing import best_times, peak_megabytes, show

import motorloop as ml
from motorloop.analysis import sway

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


if __name__ == "__main__":
    whole_table()
    beside_antropy()
