"""A trial says whether it holds a centre of pressure or a centre of mass."""

import numpy as np
import pytest

from motorloop.recordings import read


@pytest.mark.parametrize(
    ("label", "quantity"), [("COPx[cm]", "centre of pressure"), ("COG_X[cm]", "centre of mass")]
)
def test_a_trial_names_its_quantity(tmp_path, label, quantity):
    time = np.arange(200) / 50
    rows = np.column_stack([time, np.sin(time)])
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header=f"Time[s],{label}", comments="")
    assert read(tmp_path / "a.csv", ap="x")["quantity"].item() == quantity
