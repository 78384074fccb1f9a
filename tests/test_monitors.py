"""Monitors, tuples of signals, and controllers that draw random numbers."""

import numpy as np
import pytest

import motorloop as ml
from motorloop.learn.episodes import Episodes


class Chain(ml.Plant):
    """Equal first-order lags in a row."""

    length: int

    commands = ("drive",)

    @property
    def states(self):
        return tuple(f"x{place}" for place in range(self.length))

    def derivative(self, states, drive):
        rates = states
        for place in range(len(states)):
            before = states[place - 1] if place else drive
            rates = ml.with_item(rates, place, before - states[place])
        return rates


class Watch(ml.Monitor):
    bound: float = 0.012

    states = ("effort", "on", "least")
    units = {"effort": "N2 m2 s"}

    def initial_states(self):
        return {"least": np.inf}

    def step(self, effort, on, least, angle, torque, active, dt):
        return effort + torque * torque * dt, on + active, min(least, angle)

    def finished(self, angle):
        return abs(angle) > self.bound


def test_a_monitor_agrees_with_the_recorded_signals(stance):
    loop = stance.replace(noise=ml.noise.White(0.2, on="torque"))
    record = ["angle", "torque", "controller.active"]
    options = {"trials": 16, "seed": 3, "rate": 1000, "record": record}
    watched = ml.simulate(loop, 20, monitor=Watch(), **options)
    run = ml.simulate(loop, 20, **options)
    is_over = (abs(run["angle"]) > 0.012).cumsum("time") > 0
    finished_at = run["time"].where(is_over).min("time")
    assert 0 < finished_at.count() < 16
    np.testing.assert_allclose(watched["finished_at"], finished_at)
    assert watched["failed_at"].isnull().all()
    before = run.where(~is_over)
    np.testing.assert_allclose(watched["effort"], (before["torque"] ** 2).sum("time") * 0.001)
    np.testing.assert_array_equal(watched["on"], before["controller.active"].sum("time"))
    np.testing.assert_array_equal(watched["least"], before["angle"].min("time"))
    assert watched["effort"].attrs["units"] == "N2 m2 s"
    assert watched["angle"].where(watched["time"] > finished_at + 1e-4).isnull().all()

    falling = loop.replace({"plant.fall_angle": 0.01})
    fell = ml.simulate(falling, 20, monitor=Watch(), **options)
    assert fell["failed_at"].count() > 0
    assert fell["finished_at"].isnull().all()


def test_states_may_be_as_many_as_a_parameter_says():
    loop = ml.Loop(Chain(length=3), inputs=ml.inputs.Push(1.0))
    run = ml.simulate(loop, 5)
    t = run["time"]
    np.testing.assert_allclose(run["x2"][0], 1 - np.exp(-t) * (1 + t + t * t / 2), atol=1e-10)
    assert ml.stability.rightmost_root(loop) == pytest.approx(-1, abs=1e-3)


def test_a_controller_that_draws_leaves_the_noise_as_it_was(stance):
    class Dithering(ml.Controller):
        def dither(self, normal):
            return normal

        def command(self, dither):
            return 0.0 * dither

    noise = ml.noise.Coloured(1.0, 0.1)
    options = {"trials": 2, "seed": 1, "rate": 1000}
    loop = stance.replace(controller=Dithering(), noise=noise)
    run = ml.simulate(loop, 2, record=["push", "controller.dither"], **options)
    alone = ml.simulate(loop.replace(controller=None), 2, record=["push"], **options)
    np.testing.assert_array_equal(run["push"], alone["push"])
    assert run["controller.dither"].std() == pytest.approx(1, abs=0.05)


def test_bad_monitors_are_refused(stance):
    class Clashing(ml.Monitor):
        states = ("angle",)

        def step(self, angle):
            return angle

    class Lost(ml.Monitor):
        def finished(self, angel):
            return False

    for monitor, words in (Clashing(), "Rename"), (Lost(), "'angle'"), (3, "Monitor"):
        with pytest.raises(ml.InputError, match=words):
            ml.simulate(stance, 1, monitor=monitor)


class Stiffening(ml.Plant):
    states = ("x", "rate")
    commands = ("force",)

    def initial_states(self):
        return {"x": 1.0}

    def derivative(self, x, rate, force):
        return rate, force - 400 * x**3 - 0.1 * rate


def test_a_name_that_two_parts_have_is_refused():
    with pytest.raises(ml.InputError, match="both its own and the plant's"):
        ml.learn.Task(ml.Loop(Stiffening()), ml.learn.Reward(), 0.1, 1)


def test_a_parts_own_start_fills_in_the_states_not_named():
    assert ml.Simulation(ml.Loop(Stiffening()), initial={"rate": 2}).initial == {"x": 1, "rate": 2}


def test_a_task_chooses_its_method_where_it_starts():
    class Renamed(ml.Plant):
        states = ("x", "speed")
        commands = ("force",)

        def derivative(self, x, speed, force):
            return Stiffening.derivative(self, x, speed, force)

    task = ml.learn.Task(ml.Loop(Renamed(), noise=ml.noise.White(0.01)), ml.learn.Reward(), 0.1, 1)
    for start, method in (0, "euler"), ((0, 1), "rk4"):
        episodes = Episodes(task.replace(initial={"x": start}), 1, "copies")
        assert episodes.scheme.name == method
