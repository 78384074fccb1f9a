"""Four pulses on real reaches against SciPy's searches, and how often the chosen count is right.

python benchmarks/submovements.py FOLDER

FOLDER has the pen-tablet trials of github.com/JasonFriedman/submovements. Without it, only the
counts are measured. Everything runs on one core.
"""

import os
import sys
import time
import warnings

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from scipy import ndimage, optimize, signal
from timing import best_times, show

import motorloop as ml

COUNT, STARTS, SLOW_SAMPLE, TRACES = 4, 20, 3, 200
TABLET = {"x": 1, "y": 2, "pressure": 4, "time": 5}


def scipy_search(times, velocity, method):
    """The least error from random starts, over each pulse's onset, duration and amplitudes."""
    times, total, random = times - times[0], np.sum(velocity**2), np.random.default_rng(0)
    reach = np.ptp(np.cumsum(velocity, axis=0) * times[1], axis=0).max()
    low = np.tile([0, 0.1, -np.inf, -np.inf], COUNT)
    high = np.tile([times[-1] - 0.1, times[-1], np.inf, np.inf], COUNT)

    def phases(values):
        pulses = values.reshape(COUNT, 4)
        phase = np.clip((times[:, None] - pulses[:, 0]) / pulses[:, 1], 0, 1)
        return phase, 30 * (phase * (1 - phase)) ** 2 / pulses[:, 1], pulses[:, 1], pulses[:, 2:]

    def residual(values):
        _, shapes, _, amplitudes = phases(values)
        return (shapes @ amplitudes - velocity).ravel() / np.sqrt(total)

    def jacobian(values):
        phase, shapes, durations, amplitudes = phases(values)
        by_onset = -60 * phase * (1 - phase) * (1 - 2 * phase) / durations**2
        table = np.zeros((len(times), 2, COUNT, 4))
        table[..., 0] = by_onset[:, None] * amplitudes.T
        table[..., 1] = (by_onset * phase - shapes / durations)[:, None] * amplitudes.T
        table[:, 0, :, 2] = table[:, 1, :, 3] = shapes
        return table.reshape(-1, 4 * COUNT) / np.sqrt(total)

    def descend(start):
        if method == "minimize":
            bounds = optimize.Bounds(low, high)
            return optimize.minimize(lambda x: np.sum(residual(x) ** 2), start, bounds=bounds).fun
        slopes = jacobian if "Jacobian" in method else "2-point"
        return 2 * optimize.least_squares(residual, start, slopes, (low, high)).cost

    box = np.maximum(low, -reach), np.minimum(high, np.tile([np.inf, 1, reach, reach], COUNT))
    return min(descend(random.uniform(*box)) for _ in range(STARTS))


def least_error(trace):
    """Without the restraint on pulses that cancel, which SciPy's search does not have."""
    return ml.analysis.submovements(*trace, COUNT, restrained=False)


def real_reaches(folder):
    found = ml.lab.decompose(folder, columns=TABLET, unit="0.01mm", time_unit="ms", threads=1)
    traces = [(movement.fit.time, movement.fit.observed) for movement in found.movements]
    errors = np.array([1 - least_error(trace).explained for trace in traces])
    rows = []
    for method in ("minimize", "least_squares", "least_squares with a Jacobian"):
        ours, theirs, ratios = [], [], []
        for trace, error in zip(
            traces[: SLOW_SAMPLE if method == "minimize" else None], errors, strict=False
        ):
            fit = {"ours": lambda trace=trace: least_error(trace)}
            ours.append(best_times(fit, repeats=3)["ours"])
            began = time.perf_counter()
            ratios.append(error / scipy_search(*trace, method))
            theirs.append(time.perf_counter() - began)
        ratios = np.array(ratios)
        rows.append(
            [
                method,
                str(len(ours)),
                f"{np.mean(theirs):.3g} s",
                f"{1e3 * np.mean(ours):.2g} ms",
                f"{sum(theirs) / sum(ours):.0f}x",
                f"{np.sum(ratios < 0.999)} / {np.sum(ratios > 1.001)}",
                f"{ratios.max():.4f}",
            ]
        )
    header = ["SciPy", "reaches", "its time", "ours", "gain", "ours better / worse", "worst ratio"]
    show(f"{COUNT} pulses on one reach, against {STARTS} random starts", header, rows)
    print(ml.lab.reach_text.summary(found.tables()["movements"]))


def synthetic(random, count):
    """Each pulse starts 40 to 85% into the last, turns by a random angle and is often smaller."""
    rate, axes = random.choice([90, 128, 144, 240, 400]), random.integers(1, 4)
    sizes = random.uniform(0.08, 0.3) * np.cumprod([1, *random.uniform(0.45, 1.15, count - 1)])
    durations = random.uniform(0.3, 0.7, count) * (sizes / sizes[0]) ** 0.2
    onsets = 0.15 + np.cumsum([0, *durations[:-1] * random.uniform(0.4, 0.85, count - 1)])
    directions = np.cumsum(random.normal(size=(count, axes)), axis=0)
    amplitudes = directions * (sizes / np.linalg.norm(directions, axis=1))[:, None]
    times = np.arange(0, (onsets + durations).max() + 0.15, 1 / rate)
    phase = np.clip((times[:, None] - onsets) / durations, 0, 1)
    position = phase**3 * (10 - 15 * phase + 6 * phase**2) @ amplitudes
    return times, position, 30 * (phase * (1 - phase)) ** 2 / durations @ amplitudes, rate


def measured(random, times, position, velocity, rate):
    """The velocity as each of several instruments would give it. Shares are of its top value."""
    white, top = random.normal(size=velocity.shape), np.abs(velocity).max()
    smooth = ndimage.gaussian_filter1d(white, 0.02 * rate, axis=0)
    drifting = signal.lfilter([1], [1, -np.exp(-1 / (0.02 * rate))], white, axis=0)
    tracked = position + 2e-4 * white
    filtered = signal.sosfiltfilt(signal.butter(4, 10, fs=rate, output="sos"), tracked, axis=0)
    window = round(0.05 * rate) * 2 + 1
    kept = np.sort(random.choice(len(times), len(times) * 2 // 3, replace=False))
    regular = {
        "no noise": velocity,
        "white, 2%": velocity + 0.02 * top * white,
        "white, 5%": velocity + 0.05 * top * white,
        "white, 10%": velocity + 0.1 * top * white,
        "smoothed over 20 ms, 2%": velocity + 0.02 * top * smooth / smooth.std(),
        "AR(1) of 20 ms, 2%": velocity + 0.02 * top * drifting / drifting.std(),
        "positions rounded to 0.1 mm": np.gradient(position.round(4), times, axis=0),
        "0.2 mm on positions, differenced": np.gradient(tracked, times, axis=0),
        "the same, Butterworth at 10 Hz": np.gradient(filtered, times, axis=0),
        "the same, Savitzky-Golay": signal.savgol_filter(tracked, window, 3, 1, 1 / rate, axis=0),
    }
    traces = {noise: (times, values) for noise, values in regular.items()}
    return traces | {"white, 2%, a third lost": (times[kept], regular["white, 2%"][kept])}


def counts(seed=2001):
    random, misses, began = np.random.default_rng(seed), {}, time.perf_counter()
    for count in np.arange(TRACES) % 5 + 1:
        for noise, trace in measured(random, *synthetic(random, count)).items():
            misses.setdefault(noise, []).append(ml.analysis.submovements(*trace).count - count)
    rows = [
        [noise, *(f"{np.mean(np.sign(values) == sign):.1%}" for sign in (0, -1, 1))]
        for noise, values in (misses | {"all": np.concatenate([*misses.values()])}).items()
    ]
    show(f"{TRACES} sums of one to five pulses", ["noise", "right", "too few", "too many"], rows)
    print(f"{1e3 * (time.perf_counter() - began) / TRACES / len(misses):.0f} ms for each trace.")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The . pulses with the least error")
    for folder in sys.argv[1:]:
        real_reaches(folder)
    counts()
