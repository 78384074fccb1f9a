"""Loops with vectors and blocks in the tools: charts, margins and searches."""

import numpy as np
import pytest
import xarray as xr

import motorloop as ml


class Integrators(ml.Plant):
    states = {"x": 4}
    commands = {"u": 4}

    def derivative(self, u):
        return u


class Gains(ml.Controller):
    k: ml.Vector = (1, 2, 3, 4)

    def command(self, x):
        return -self.k * x


class TupleOfGains(Gains):
    k: tuple[float, ...] = (1, 2, 3, 4)

    def command(self, x):
        return -np.array(self.k) * x


class TableOfGains(Gains):
    k: np.ndarray = np.arange(1.0, 5.0)


class Integrator(ml.Plant):
    states = ("x",)
    commands = ("u",)

    def derivative(self, u):
        return u


class Gain(ml.Controller):
    k: float = 1.0

    def command(self, x):
        return -self.k * x


@pytest.mark.parametrize("controller", [Gains(), TupleOfGains(), TableOfGains()])
def test_an_axis_of_a_chart_is_not_taken_for_the_entries_of_a_vector(controller):
    loop = ml.Loop(Integrators(), controller)
    with pytest.raises(ml.InputError, match=r"controller\.k holds several numbers"):
        ml.stability.chart(loop, {"controller.k": [1, 2], "delay": [0.1, 0.2]})


class Smith(ml.Controller):
    states = ("model",)
    earlier_model = ml.Delayed("model", by=0.5)

    def derivative(self, command):
        return command

    def command(self, x, model, earlier_model):
        return -5 * (x + model - earlier_model)


def test_a_root_at_zero_gives_no_critical_delay_by_rounding():
    loop = ml.Loop(Integrator(), Smith(), delay=0.5)  # x - model never changes
    assert not ml.stability.chart(loop, {"delay": [0.0]})["stable"].item()
    assert ml.stability.critical_delay(loop) == 0


def test_the_longest_delay_tunes_all_entries_of_a_vector():
    class Unstable(Integrator):
        def derivative(self, x, u):
            return 2 * x + u

    class OneGain(ml.Controller):
        k: ml.Vector = (3,)

        def command(self, x):
            return -self.k * x

    found = ml.stability.longest_delay(ml.Loop(Unstable(), OneGain()), ["controller.k"])
    assert found.delay == pytest.approx(1 / 2, rel=1e-3)


class Squares(ml.Monitor):
    states = ("cost",)

    def derivative(self, x):
        return np.sum(x * x)


def cost_under(loop, conditions, **options):
    """The cost that a search reports, where the searched delay hardly matters."""
    found = ml.learn.search(
        loop, {"delay": (0, 1e-9)}, "cost", 1, monitor=Squares(), generations=1, seed=1,
        conditions=conditions, **options,
    )  # fmt: skip
    return found.table["cost"].item()


@pytest.mark.parametrize("gains", [[[1, 2, 3, 4], [2, 2, 1, 1], [3, 1, 1, 5]], [4, 3, 1, 1]])
def test_the_conditions_of_a_search_take_whole_vectors(gains):
    loop = ml.Loop(Integrators(), Gains())
    cost = cost_under(loop, {"controller.k": gains}, initial={"x": 1}, trials=3)
    rates = 2 * np.atleast_2d(gains)
    assert cost == pytest.approx((-np.expm1(-rates) / rates).sum(axis=1).mean(), rel=1e-6)


def test_the_conditions_of_a_search_take_a_stimulus_for_each_trial():
    loop = ml.Loop(Integrator(), Gain(k=0), inputs=ml.inputs.Recorded([0, 0], rate=1))
    cost = cost_under(loop, {"inputs.samples": [[1, 1], [2, 2], [3, 3]]})
    assert cost == pytest.approx((1 + 4 + 9) / 3 / 3)
    with pytest.raises(ml.InputError, match="one table for all trials"):
        cost_under(loop, {"inputs.samples": [1, 2, 3]})


def test_a_controllers_state_does_not_hide_a_blocks_signal():
    class Sensor(ml.Block):
        def seen(self, x):
            return x

        def seen_sign(self, x):
            return np.sign(x)

    class Observer(ml.Controller):
        states = ("seen",)

        def derivative(self, seen_sign):
            return seen_sign

        def command(self, seen):
            return -seen

    with pytest.raises(ml.InputError, match="'seen', which is both its own and that of the block"):
        ml.simulate(ml.Loop(Integrator(), Observer(), blocks={"sensor": Sensor()}), 1)


@pytest.mark.parametrize("axes", [("time", "trial"), ("sample", "trial"), ("time", "person")])
def test_a_labelled_stimulus_may_have_its_axes_in_either_order(axes):
    samples = xr.DataArray(np.ones((101, 3)) * [1, 2, 3], dims=axes)
    run = ml.simulate(ml.Loop(Integrator(), inputs=ml.inputs.Recorded(samples, rate=100)), 1.01)
    np.testing.assert_allclose(run["x"][:, -1], [1, 2, 3])


class Unclocked(ml.Controller):
    def command(self, x, tick):
        return -x * tick


class FloatGains(ml.Controller):
    k: float

    def command(self, x):
        return -self.k @ x * x


class Joining(ml.Controller):
    def command(self, x):
        return np.r_[x[1:], x[0]]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"controller": Unclocked()}, 'clock = "period"'),
        ({"controller": FloatGains(k=[1, 2, 3, 4])}, "ml.Vector or ml.Matrix"),
        ({"controller": Joining()}, "np.hstack"),
        ({"delay": {"x": 0.1, "x.1": 0.2}}, "A vector has one delay"),
    ],
)
def test_a_common_mistake_is_told_what_to_write(changes, advice):
    with pytest.raises(ml.MotorloopError, match=advice):
        ml.simulate(ml.Loop(Integrators(), Gains()).replace(changes), 1)


def test_a_delayed_signal_that_is_only_recorded_takes_a_history():
    class Echo(ml.Block):
        outputs = ("earlier",)
        earlier = ml.Delayed("x", by=0.1)

    loop = ml.Loop(Integrator(), blocks={"echo": Echo()})
    run = ml.simulate(loop, 0.2, initial={"x": 1}, history={"echo.earlier": 5})
    np.testing.assert_array_equal(run["echo.earlier"][0], [5] * 10 + [1] * 10)


def test_a_library_function_may_return_an_array_in_column_order():
    class Reordered(ml.Plant):
        states = {"x": (2, 3)}

        def step(self, x):
            return np.asfortranarray(x)

    start = np.arange(6.0).reshape(2, 3)
    run = ml.simulate(ml.Loop(Reordered()), 0.02, initial={"x": start})
    np.testing.assert_array_equal(run["x"][0, -1], start)
