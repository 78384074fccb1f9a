"""Each feature through each interface, small and large. Commands also run with an empty cache."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from timing import best_times, show

import motorloop as ml

COMMANDS = [
    "--help",
    "simulate --duration 10 --trials 1",
    "simulate --duration 600 --trials 256 --out out",
    "learn",
    "learn --refine 3 --out out",
    "stability",
    "stability --vary controller.p=0:2mgh --vary controller.d=0:500 --out out",
    "reproduce stance --out out",
    "reproduce arma --out out",
]


def in_python():
    intermittent, pd, row_e = (ml.presets.get(n).loop() for n in ("intermittent", "pd", "row-e"))
    axes = {"controller.p": np.linspace(0, 1200, 101), "controller.d": np.linspace(0, 500, 101)}
    coarse = {path: values[::5] for path, values in axes.items()}
    calls = {
        "simulate: 1 trial of 10 s": lambda: ml.simulate(intermittent, 10),
        "simulate: 256 of 100 s": lambda: ml.simulate(intermittent, 100, trials=256),
        "simulate: the same, learned gains": lambda: ml.simulate(row_e, 100, trials=256),
        "rightmost_root": lambda: ml.stability.rightmost_root(pd),
        "critical_delay": lambda: ml.stability.critical_delay(pd),
        "chart: 101 × 101": lambda: ml.stability.chart(pd, axes),
        "survival: 21 × 21 × 16 of 60 s": lambda: ml.stability.survival(intermittent, coarse, 60),
    }
    rows = [[name, f"{seconds * 1e3:.1f}"] for name, seconds in best_times(calls, 3).items()]
    show("Python, all cores", ["call", "ms"], rows)


def on_the_command_line():
    rows = []
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            line, row = [sys.executable, "-m", "motorloop", *command.split()], [command]
            environment = {**os.environ, "MOTORLOOP_CACHE": folder}
            for _ in ("first", "again"):
                began = time.perf_counter()
                subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)
                row.append(f"{time.perf_counter() - began:.2f}")
            rows.append(row)
    show("Command line, all cores", ["motorloop …", "first time, s", "compiled, s"], rows)


if __name__ == "__main__":
    in_python()
    on_the_command_line()
