import numpy as np

from motorloop.recordings import read_all


def test_public_trials_match_a_plain_parse(shared):
    recordings, failures = read_all(shared / "data/bds", ap="x")
    assert (len(recordings), failures) == (60, {})
    for recording in recordings:
        path = shared / "data/bds" / recording.file.item()
        time, cop = np.loadtxt(path, skiprows=1, usecols=(0, 7), unpack=True)
        np.testing.assert_allclose(recording.cop[0], cop / 100, rtol=1e-13)
        np.testing.assert_allclose(recording.time, time - time[0], atol=1e-12)
