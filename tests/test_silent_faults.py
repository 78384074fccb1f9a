"""Models that could give a wrong result without a word. Each gives the right one, or is refused."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

import motorloop as ml


class Integrator(ml.Plant):
    states = ("x",)
    commands = ("u",)

    def derivative(self, u):
        return u


def plant_with(rule, name="derivative"):
    return type("Mine", (ml.Plant,), {"states": ("x",), "inputs": ("xi",), name: rule})()


class HomeMade(ml.Source):
    def value(self, normal, dt):
        return 0.5 * normal / math.sqrt(dt)


@pytest.mark.parametrize("method", ["euler", "rk4"])
@pytest.mark.parametrize("noise", [ml.noise.White(0.5), HomeMade()])
def test_noise_that_multiplies_a_state_is_ito(method, noise):
    """dx = −x dt + σx dW has the mean exp(−t). In Stratonovich's sense it would be 13% more."""
    loop = ml.Loop(plant_with(lambda self, x, xi: -(1 - xi) * x), noise=noise)
    run = ml.simulate(
        loop, 1.5, trials=20_000, dt=0.01, rate=1, seed=1, initial={"x": 1}, method=method
    )
    assert run["x"][:, 1].mean() == pytest.approx(math.exp(-1), rel=0.02)


def test_the_scheme_does_not_change_which_noise_a_trial_gets(linear):
    noise = [ml.noise.White(0.2, on="torque"), ml.noise.Coloured(1, 0.1)]
    euler, rk4 = (
        ml.simulate(linear.replace(noise=noise), 5, seed=1, method=m) for m in ("euler", "rk4")
    )
    assert abs(euler["angle"] - rk4["angle"]).max() < 0.02 * euler["angle"].std()


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (lambda self, x, xi: math.tanh(xi) - x, "derivative"),
        (lambda self, x, xi: min(max(xi - x, -1), 1), "derivative"),
        (lambda self, x, xi: np.clip(np.array([xi, x]), -1, 1).sum(), "derivative"),
        (lambda self, x, xi: abs(xi), "derivative"),
        (lambda self, x, xi: xi**2, "derivative"),
        (lambda self, x, xi: x / (1 + xi), "derivative"),
        (lambda self, x, xi: 1.0 if x + xi > 0 else 0.0, "derivative"),
        (lambda self, x, xi, dt: x + dt * math.sin(2 * xi), "step"),
    ],
)
@pytest.mark.parametrize("noise", [ml.noise.White(0.5), HomeMade()])
def test_white_noise_through_a_curve_or_a_clip_is_refused(rule, name, noise):
    plant = plant_with(rule, name)
    with pytest.raises(ml.InputError, match=r"depend on dt.*noise\.Coloured"):
        ml.simulate(ml.Loop(plant, noise=noise), 1)
    run = ml.simulate(ml.Loop(plant, noise=ml.noise.Coloured(0.1, 0.1)), 1, initial={"x": 0.1})
    assert run["failed_at"].isnull().all()


def test_a_step_rule_may_bend_its_state_after_the_noise_has_moved_it():
    plant = plant_with(lambda self, x, xi, dt: abs(x + dt * xi), "step")
    run = ml.simulate(ml.Loop(plant, noise=ml.noise.White(1)), 1.5, trials=5000, rate=1, seed=1)
    assert run["x"][:, 1].mean() == pytest.approx(math.sqrt(2 / math.pi), rel=0.03)


def test_each_method_draws_its_own_normal():
    class Noisy(ml.Controller):
        def first(self, normal):
            return normal

        def second(self, normal):
            return normal

        def command(self, first, second):
            return first - second

    class Twice(ml.Source):
        def other(self, white):
            return white

        def value(self, white, other):
            return white - other

    run = ml.simulate(ml.Loop(Integrator(), Noisy()), 100, seed=1)
    assert run["u"].std() == pytest.approx(math.sqrt(2), rel=0.03)
    run = ml.simulate(ml.Loop(Integrator(), noise=Twice()), 1.5, trials=5000, rate=1, seed=1)
    assert run["x"][:, 1].std() == pytest.approx(math.sqrt(2), rel=0.03)


def test_a_subclass_may_give_a_default_without_an_annotation():
    class Child(ml.plants.InvertedPendulum):
        mass = 25

    class Tall(ml.plants.InvertedPendulum):
        height: ml.Positive = 2.0

    class Stiff:
        stiffness = 600.0

    class All(Stiff, Child, Tall):
        pass

    assert (All().mass, All().height, All().stiffness, All(mass=30).mass) == (25, 2, 600, 30)
    assert list(All().parameters()) == list(ml.plants.InvertedPendulum().parameters())
    with pytest.raises(ml.InputError, match="above 0"):
        Child(mass=-1)
    with pytest.raises(ml.InputError, match="method or property"):
        type("Derived", (Child,), {"inertia": property(lambda self: self.mass)})


@pytest.mark.parametrize(
    "members",
    [
        {"states": ("x",), "derivative": lambda self: 0.0},
        {"inputs": ("x",)},
        {"x": lambda self, time: time},
    ],
)
def test_a_controller_cannot_hide_a_sensed_signal(members):
    controller = type("Hiding", (ml.Controller,), {"command": lambda self, x: -x, **members})()
    with pytest.raises(ml.InputError, match="both its own and the plant's"):
        ml.Loop(Integrator(), controller)


@pytest.mark.parametrize(
    ("name", "member", "meant"),
    [
        *(
            (name, lambda self, x: x > 1, "failed")
            for name in ("fail", "Failed", "faild", "has_failed", "finished")
        ),
        ("initial_state", lambda self: {"x": 1}, "initial_states"),
        ("output", ("x",), "outputs"),
    ],
)
def test_a_misspelt_hook_is_refused(name, member, meant):
    with pytest.raises(ml.InputError, match=f"Did you mean '{meant}'"):
        ml.Loop(type("Fragile", (Integrator,), {name: member})())


def test_misspellings_are_found_in_every_kind_of_part():
    watch = type("Watch", (ml.Monitor,), {"finish": lambda self, x: x > 1})()
    reward = type("Paid", (ml.learn.Reward,), {"rewards": lambda self, x: x})()
    for monitor, meant in (watch, "finished"), (reward, "reward"):
        with pytest.raises(ml.InputError, match=f"Did you mean '{meant}'"):
            ml.simulate(ml.Loop(Integrator()), 1, monitor=monitor)
    with pytest.raises(ml.InputError, match="Did you mean 'mass'"):
        ml.Loop(type("Light", (ml.plants.InvertedPendulum,), {"mas": 25.0})())
    ml.Loop(type("Fine", (Integrator,), {"fail": lambda self, x: x, "outputs": ("fail",)})())


@pytest.mark.parametrize("share", [0, 0.37, 1])
def test_the_critical_delay_keeps_each_signals_share(linear, share):
    def with_delay(delay):
        return linear.replace(delay={"angle": delay, "velocity": share * delay})

    found = ml.stability.critical_delay(with_delay(0.2))
    edge = brentq(lambda delay: ml.stability.rightmost_root(with_delay(delay)).real, 0.1, 1.5)
    assert found == pytest.approx(edge, rel=1e-6)


def test_the_critical_delay_leaves_a_blocks_own_delay_alone():
    class Late(ml.Controller):
        older = ml.Delayed("x", by=0.5)

        def command(self, older):
            return -older

    assert ml.stability.critical_delay(ml.Loop(Integrator(), Late(), 0.1)) == pytest.approx(
        math.pi / 2 - 0.5
    )


@pytest.mark.parametrize(
    "is_off",
    [
        lambda angle, velocity: -0.5 * angle * angle < angle * velocity < -0.4 * angle * angle,
        lambda angle, velocity: angle * angle + velocity * velocity < 2.5e-9,
    ],
    ids=["in a narrow wedge", "in a tiny dead zone"],
)
def test_a_loop_that_switches_near_its_equilibrium_has_no_roots(linear, is_off):
    class Switched(ml.Controller):
        def command(self, angle, velocity):
            return 0.0 if is_off(angle, velocity) else -400 * angle - 200 * velocity

    with pytest.raises(ml.InputError, match="switches"):
        ml.stability.rightmost_root(linear.replace(controller=Switched()))
