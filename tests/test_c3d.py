import ezc3d
import numpy as np
import pytest
import wfdb
from numpy.testing import assert_allclose

from motorloop.errors import InputError
from motorloop.recordings import find_files, read, read_all

T = np.arange(200) / 100
X, Y = 0.02 + 0.01 * np.sin(2.9 * T), 0.005 * np.cos(4.3 * T)
FZ = np.full(200, 700.0)
SWAY = {"Time[s]": T, "COPx[cm]": 100 * X, "COPy[cm]": 100 * Y}
# The moments of a force applied at (X, Y), 4 cm above the sensor, with z pointing down.
FORCE = np.array([9 * np.sin(7 * T), 6 * np.cos(5 * T), FZ])
MOMENT = np.cross([X, Y, np.full(200, -0.04)], FORCE, axis=0)
WRENCH = dict(zip(["Fx", "Fy", "Fz", "Mx", "My", "Mz"], [*FORCE, *MOMENT], strict=True))


def assert_sway(trial, atol=1e-8):
    assert_allclose([trial.cop[0], trial.cop_ml[0]], [X, Y], atol=atol)
    assert_allclose(trial.time, T)


def test_binary_formats_give_the_same_sway(tmp_path):
    signals = np.column_stack([X, Y])
    wfdb.wrsamp("b", 100, ["m"] * 2, ["COPx", "COPy"], signals, fmt=["32"] * 2, write_dir=tmp_path)
    c3d = ezc3d.c3d()
    for group in ("POINT", "ANALOG"):
        c3d["parameters"][group]["RATE"]["value"] = [100]
    c3d["parameters"]["POINT"]["UNITS"]["value"] = ["m"]
    c3d["parameters"]["POINT"]["LABELS"]["value"] = ["marker"]
    c3d["parameters"]["ANALOG"]["LABELS"]["value"] = list(WRENCH)
    c3d["data"]["points"] = np.ones((4, 1, 200))
    c3d["data"]["analogs"] = np.array([list(WRENCH.values())])
    plate = c3d["parameters"]["FORCE_PLATFORM"]
    plate["USED"]["value"], plate["TYPE"]["value"] = [1], [2]
    plate["CHANNEL"]["value"] = np.arange(1, 7).reshape(6, 1)
    plate["ORIGIN"]["value"] = np.array([[0], [0], [-0.04]])
    plate["CORNERS"]["value"] = np.array([[1, -1, -1, 1], [1, 1, -1, -1], [0] * 4])[..., None] / 4
    c3d.write(str(tmp_path / "c.c3d"))
    trials, failures = read_all(tmp_path, ap="x")
    assert (len(find_files(tmp_path)), failures) == (2, {})
    for trial in trials:
        assert_sway(trial, atol=1e-6)
    (tmp_path / "c.c3d").write_bytes((tmp_path / "c.c3d").read_bytes()[:-2000])
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "c.c3d", ap="x")


def test_kistler_c3d_matches_biowares_centred_export(shared):
    export = read(shared / "data/kistler/kistler_COP.txt", ap="y").cop.values[0]
    cop = read(shared / "data/kistler/kistler_COP.c3d", ap="y", unit="mm").cop.values[0, ::20]
    assert np.std(cop + export) < 2e-4  # the file's corners turn the plate by half a turn
