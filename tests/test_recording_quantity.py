"""A trial says whether it holds a centre of pressure or a centre of mass."""

import numpy as np
import pytest

from motorloop.errors import InputError
from motorloop.recordings import read


@pytest.mark.parametrize(
    ("label", "quantity"), [("COPx[cm]", "centre of pressure"), ("COG_X[cm]", "centre of mass")]
)
def test_a_trial_names_its_quantity(tmp_path, label, quantity):
    time = np.arange(200) / 50
    rows = np.column_stack([time, np.sin(time)])
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header=f"Time[s],{label}", comments="")
    assert read(tmp_path / "a.csv", ap="x")["quantity"].item() == quantity


@pytest.mark.parametrize("label", ["CoM_x", "BodyCOMx", "body_com_ap", "Centre of mass 1"])
def test_a_centre_of_mass_cannot_be_chosen_as_a_centre_of_pressure(tmp_path, label):
    path = tmp_path / "a.csv"
    sway = np.sin(np.arange(200) / 50)
    np.savetxt(path, np.c_[sway, sway], delimiter=",", header=f"{label},Combined", comments="")
    options = {"ap": "x", "unit": "cm", "rate": 50}
    with pytest.raises(InputError, match="give --column comx, not copx"):
        read(path, columns={"copx": label}, **options)
    assert read(path, columns={"comx": label}, **options).quantity.item() == "centre of mass"
    assert read(path, columns={"copx": "Combined"}, **options).quantity == "centre of pressure"
