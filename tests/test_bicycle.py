"""The bicycle against a plain version of its equations, and its study on a small budget."""

import math

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import motorloop as ml
from motorloop.studies import bicycle
from motorloop.studies.bicycle import claims, mechanism, text, turns
from motorloop.studies.bicycle.protocol import WEIGHTS, Protocol, net

PROTOCOL = Protocol(seed=0, threads=1, effort=0.05)


def acceleration(tilt, lean, handle):
    """θ'' and β, as the paper writes them."""
    y, z = 0.35 * math.sin(lean), 0.75 + 0.35 * math.cos(lean)
    beta = tilt + math.atan2(y, z)
    return (9.8 * math.sin(beta) - 9 * math.cos(beta) * math.sin(handle)) / math.hypot(y, z), beta


def ride(rider, steps, tilt=0.0, rate=0.0):
    """(θ, θ', x, y) at each step."""
    lag, heading, x, y, rows = round(rider["delay_ms"] / 10), 0.0, 0.0, 0.0, []
    for step in range(steps):
        rows.append((tilt, rate, x, y))
        seen, speed, *_ = rows[step - lag] if step >= lag else (0, 0)
        sent, start, end = (step - lag) / 100, rider["start"], rider["end"]
        s = math.sin(math.pi * (sent - start) / (end - start)) if start < sent < end else 0
        lean, handle = (
            math.tanh(
                np.dot([rider[f"{n}_{k}"] for k in ("tilt", "rate", "turn")], (seen, speed, s))
            )
            for n in ("lean", "handle")
        )
        rate += 0.01 * acceleration(tilt, lean, handle)[0]
        tilt, x, y = tilt + 0.01 * rate, x + 0.03 * math.sin(heading), y + 0.03 * math.cos(heading)
        heading += 0.03 * math.sin(handle)
    return np.array(rows).T


@pytest.fixture(scope="module")
def data():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turns, "FEWER_SEEDS", 24)
        patch.setattr(turns, "EVOLVED_SEEDS", 2)
        return bicycle.experiments(PROTOCOL)


@pytest.fixture(scope="module")
def riders(data):
    table = data["learned"].sel(condition=turns.MAIN, seed=[0, 1]).to_dataframe().dropna()
    assert len(table) > 10
    return table.reset_index().to_dict("records")


@given(*3 * [st.floats(-2, 2)])
def test_the_plant_keeps_the_paper_s_equation(tilt, lean, handle):
    body, (expected, beta) = ml.plants.Bicycle(), acceleration(tilt, lean, handle)
    place, turn_rate = (body.offset(tilt, lean), body.elevation(tilt, lean)), body.turn_rate(handle)
    assert body.tilt_acceleration(*place, turn_rate, 0) == pytest.approx(expected, abs=1e-12)
    assert body.failed(place[1]) == (abs(beta) > math.pi / 2)
    rates = body.derivative(1, 2, turn_rate, heading=math.pi / 2)
    assert rates == pytest.approx((1, 2, 3 * math.sin(handle), 3, 0))


def test_the_learned_t_is_that_of_a_plain_ride(riders):
    for rider in riders:
        tilt, rate, _, _ = abs(ride(rider | {"start": 0, "end": 0}, 1500, 0.1, 0.1))
        assert rider["T"] == pytest.approx(np.flatnonzero(tilt > 0.1 * tilt.max())[-1] / 100)
        assert max(tilt[1000:].max(), rate[1000:].max()) < 1e-3


def test_the_learned_e_is_that_of_a_plain_ride(riders):
    along = np.linspace(0, 8, 4001)
    road = np.concatenate([1j * along[along <= 4], 4j + along])
    for rider in riders:
        _, _, x, y = ride(rider, 267)
        distances = abs((x + 1j * y)[:, np.newaxis] - road).min(axis=1)
        assert rider["E"] == pytest.approx(distances.mean(), rel=5e-3)


def test_random_weights_are_stable_only_where_small_tilts_are(data):
    """Without delay that is K > g·d/v² and D > 0, for the net weights K and D."""
    weights = data["weights"].sel(delay_ms=0)
    stiffness, damping = net(weights, "tilt") - 9.8 / 9, net(weights, "rate")
    assert not weights["stable"][(stiffness < 0) | (damping < 0)].any()
    candidates = weights.to_dataframe()[((stiffness > 0) & (damping > 0)).values].head(12)
    assert candidates["stable"].nunique() == 2
    for rider in candidates.to_dict("records"):
        silent = dict.fromkeys(("start", "end", "lean_turn", "handle_turn"), 0)
        assert rider["stable"] == (
            abs(ride(rider | silent, 1500, 0.1, 0.1)[:2, 1000:]).max() < 1e-3
        )


def test_the_linear_limit_has_its_closed_form(data):
    assert data["learned"]["linear_limit_ms"] == pytest.approx(
        1e3 * (2 * 1.1 / 9.8) ** 0.5, abs=0.1
    )


@given(st.floats(2, 15), st.floats(0.05, 0.9))
def test_a_twin_has_the_mode_it_was_given(frequency, damping):
    values = dict(zip((*WEIGHTS, "delay"), (-4, 0.5, 3, 1.2, 0.1), strict=True))
    rider = xr.Dataset({name: ("rider", [value]) for name, value in values.items()})
    found = mechanism.modes(mechanism.tuned(rider, frequency, damping))
    np.testing.assert_allclose(found, [[frequency], [damping]], rtol=1e-6)


def test_a_mode_is_that_of_the_ride():
    values = dict(zip((*WEIGHTS, "delay"), (-1, -0.3, 2, 0.6, 0.18), strict=True))
    riders = xr.Dataset({name: ("rider", [value] * 8) for name, value in values.items()})
    tail = PROTOCOL.rides(riders, 8, initial={"tilt": 1e-6})["tilt"].values[0, 400:]
    weights = np.linalg.lstsq(np.column_stack([tail[1:-1], tail[:-2]]), tail[2:])[0]
    root = np.log(np.roots([1, *-weights])[0]) / 0.01
    found = np.array(mechanism.modes(riders))[:, 0]
    np.testing.assert_allclose(found, [abs(root), -root.real / abs(root)], rtol=1e-3)


def test_a_drifting_state_that_matters_later_is_no_passenger():
    class Cubic(ml.Plant):
        states = ("x", "v")

        def derivative(self, x, v):
            return v, 1 - v - x**3

    with pytest.raises(ml.ConvergenceError):  # at 0, x has no slope and v alone would settle
        ml.stability.rightmost_root(ml.Loop(Cubic()))
    root = ml.stability.rightmost_root(ml.Loop(Cubic()), near={"x": 0.5})
    assert root == pytest.approx(np.roots([1, 1, 3])[0])


def test_the_bootstrap_tells_a_real_difference_from_none():
    first, second = np.random.default_rng(0).lognormal(sigma=0.2, size=(2, 100))
    verdicts = [turns.verdict(*turns.median_ratio(f * first, second, 0)[1:]) for f in (0.7, 1, 1.4)]
    assert verdicts == ["better", "undecided", "worse"]


def test_verdicts_follow_the_data_and_every_figure_draws(data):
    verdicts = claims.judge(data, 0)
    report = ml.report.Report(text.TITLE, text.sections(data, verdicts, 0))
    assert {"reproduced", "differs"} <= set(report.claims["verdict"])
    for figure in report.items(ml.report.Figure):
        assert figure.draw(figure.data).axes

    def best_delay_holds(ms):
        learned = data["learned"].copy(deep=True)
        learned["E"].loc[{"delay_ms": ms}] = 1e-3
        return next(claims.of_error(learned, 0)).holds

    assert best_delay_holds(120)
    assert not best_delay_holds(50)


def test_a_best_delay_that_needs_the_short_legs_is_conditional(data):
    def verdict(*conditions):
        learned = data["learned"].copy(deep=True)
        learned["E"][...] = 1.0
        learned["E"].loc[{"condition": list(conditions), "delay_ms": [100, 120]}] = 0.5
        best = ml.report.Section("", [], claims=list(claims.of_error(learned, 0))).statements[0]
        return best.verdict, best.condition

    assert verdict(turns.MAIN) == ("conditional", claims.SHORT_LEGS)
    assert verdict(turns.MAIN, turns.LONG_LEGS) == ("reproduced", "")
    assert verdict(turns.LONG_LEGS)[0] == "differs"
