import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import butter, sosfilt

from motorloop.recordings import read

T = np.arange(2000) / 100
X = 0.02 + 0.005 * np.sin(2.9 * T) + 0.003 * np.sin(1.1 * T)
Y = 0.004 * np.cos(2.3 * T)


def read_plates(path, *plates):
    """Save and read plates that are each given as a vertical force, x and y."""
    columns = {"Time[s]": np.arange(len(plates[0][1])) / 100}
    for number, (force, x, y) in enumerate(plates, 1):
        columns |= {f"Fz{number}[N]": force, f"COPx{number}[m]": x, f"COPy{number}[m]": y}
    pd.DataFrame(columns).to_csv(path / "trial.csv", index=False)
    return read(path / "trial.csv", ap="x")


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize(
    ("offset", "drift"), [(25, 0), (-40, 0), (0, 60), (30, -60), (120, 40), (250, 0), (np.nan, 0)]
)
def test_an_empty_plate_with_an_offset_or_drift_is_left_out(tmp_path, offset, drift, filtered):
    noise = np.random.default_rng(1).normal(size=(4, len(T)))
    if filtered:
        noise = sosfilt(butter(2, 10, fs=100, output="sos"), noise)
    force = offset + drift * T / T[-1] + noise[0]
    x = 0.6 + (3 + 0.1 * T + 0.3 * noise[1]) / force
    y = (-2 + 0.3 * noise[2]) / force
    trial = read_plates(tmp_path, (680 + noise[3], X, Y), (force, x, y))
    assert_allclose([trial.cop[0], trial.cop_ml[0]], [X, Y], atol=1e-9)
    assert "Plate 2 was left out" in trial.notes.item()


@pytest.mark.parametrize(
    ("share", "x"),
    [
        (0.06 + 0.01 * np.sin(2.3 * T), 0 * T),
        (0.06 + 0 * T, X),
        (0.2 + 0 * T, 0.005 * np.sin(4.7 * T)),
    ],
    ids=["shifting weight", "swaying along", "swaying by itself"],
)
def test_a_lightly_loaded_foot_is_kept(tmp_path, share, x):
    trial = read_plates(tmp_path, (680 * (1 - share), X, Y), (680 * share, x, 0.2 + 0 * T))
    assert_allclose(trial.cop[0], (1 - share) * X + share * x, atol=1e-9)
    assert_allclose(trial.cop_ml[0], (1 - share) * Y + share * 0.2, atol=1e-9)


@pytest.mark.parametrize("seconds", [2, 10, 60])
@pytest.mark.parametrize("name", ["PDS13CR1grf.txt", "PDS13OR1grf.txt"])
def test_a_real_foot_is_kept_at_a_tenth_of_its_load(shared, tmp_path, name, seconds):
    data = pd.read_csv(shared / "data/pds" / name, sep="\t").head(100 * seconds)
    left = (data.LGRF_Y, data.LCOP_X, data.LCOP_Z)
    right = (data.RGRF_Y / 10, data.RCOP_X, data.RCOP_Z)
    assert "2 plates were combined" in read_plates(tmp_path, left, right).notes.item()
