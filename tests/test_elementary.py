"""The engine's elementary functions, as parts get them, against the C library's."""

import math
from math import tanh as imported_tanh

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import motorloop as ml

ARGUMENTS = np.zeros((2, 8))
NAMES = "sin", "cos", "tan", "exp", "tanh", "log", "atan", "asin", "acos", "atan2", "hypot"
EDGES = [0.0, 5e-324, 1e-310, 1e-160, 1e-9, 0.5, 1.0, 20.0, 709.7, 709.8, 745.1, 745.2, 1e14]
EDGES += [1e160, 1.7e308, math.inf, math.nan, *(k * math.pi / 4 for k in (1, 2, 4, 6, 4e6))]


class Functions(ml.Plant):
    """Takes its arguments from a table, as parameters must be finite."""

    states = ("row",)
    outputs = ("results",)

    def step(self, row):
        return row

    def results(self, row):
        x, y = ARGUMENTS[0, int(row)], ARGUMENTS[1, int(row)]
        of_one = math.sin(x), np.cos(x), math.tan(x), np.exp(x), imported_tanh(x), math.log(x)
        return *of_one, np.arctan(x), math.asin(x), math.acos(x), np.arctan2(x, y), math.hypot(x, y)


@pytest.fixture(scope="module")
def compiled():
    def evaluate(x, y):
        global ARGUMENTS
        ARGUMENTS = np.tile(np.array([x, y], float), 8)  # long enough to be a table
        run = ml.simulate(ml.Loop(Functions()), 0.001, initial={"row": np.arange(len(x))})
        return dict(zip(NAMES, run["results"].values[:, 0].T, strict=True))

    return evaluate


def assert_close(found, x, y):
    for name, ours in found.items():
        with np.errstate(all="ignore"):
            usual = getattr(np, name)(*((x, y) if name in ("atan2", "hypot") else (x,)))
            is_close = (abs(ours - usual) <= 4 * np.spacing(abs(usual))) | (ours == usual)
        is_right = is_close & (np.signbit(ours) == np.signbit(usual))
        is_right |= np.isnan(ours) & np.isnan(usual)
        if name in ("sin", "cos", "tan"):
            is_right |= np.isfinite(x) & (abs(x) > 1e14)
        assert is_right.all(), (name, x[~is_right][:3], y[~is_right][:3], ours[~is_right][:3])


@pytest.mark.parametrize("decades", [(-1, 1), (-8, 3), (3, 14), (-320, 308)])
def test_within_four_units_in_the_last_place(compiled, decades):
    generator = np.random.default_rng(1)
    x, y = 10 ** generator.uniform(*decades, (2, 50_000)) * generator.choice([-1, 1], (2, 50_000))
    assert_close(compiled(x, y), x, y)


def test_zeros_infinities_and_nan(compiled):
    x, y = (grid.ravel() for grid in np.meshgrid(*2 * [[*EDGES, *-np.array(EDGES)]]))
    assert_close(compiled(x, y), x, y)


@given(st.floats(), st.floats())
def test_any_pair_of_floats(compiled, x, y):
    assert_close(compiled([x], [y]), np.array([x]), np.array([y]))


def test_huge_angles_are_as_good_as_their_own_rounding(compiled):
    x = np.geomspace(1e14, 1e308, 50_000)
    found = compiled(x, x)
    for name in ("sin", "cos"):
        assert (abs(found[name]) <= 1).all()
        assert (abs(found[name] - getattr(np, name)(x)) <= 4 * np.spacing(x)).all()


def test_a_number_gives_the_same_bits_among_others_as_alone(compiled):
    x, y = np.random.default_rng(2).normal(size=(2, 256))
    together = compiled(x, y)
    for i in range(0, 256, 5):
        for name, alone in compiled(x[[i]], y[[i]]).items():
            np.testing.assert_array_equal(alone, together[name][i])
