"""One range for searches, sweeps, priors and charts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import motorloop as ml
from motorloop import Range
from motorloop.ranges import parse_range
from motorloop.sweeps import Mgh

LOOP = ml.presets.get("pd").loop()
SIZES = st.floats(1e-9, 1e9)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(SIZES, SIZES, st.sampled_from([1, -1]), st.booleans(), st.floats(0, 1))
def test_the_unit_interval_maps_onto_the_range_and_back(low, high, sign, log, unit):
    span = Range(sign * low, sign * high, log)
    assert span.from_unit(np.array([0.0, 1.0])).tolist() == [sign * low, sign * high]
    assert min(low, high) <= sign * span.from_unit(unit) <= max(low, high)
    if not 0.5 < high / low < 2 and (log or low < high):
        assert span.to_unit(span.from_unit(unit)) == pytest.approx(unit, abs=1e-9)


def test_the_map_is_the_quantile_function_of_the_uniform_distribution():
    units = np.linspace(0, 1, 11)
    assert Range(2, 5).from_unit(units) == pytest.approx(stats.uniform(2, 3).ppf(units))
    assert Range(2, 500, True).from_unit(units) == pytest.approx(
        stats.loguniform(2, 500).ppf(units)
    )
    assert Range(2, 500, True).from_unit(units.astype(np.float32)).dtype == np.float32


def test_typed_ranges_are_the_same_ranges():
    assert parse_range("50:5000:7:LOG") == Range(50, 5000, log=True, points=7)
    assert parse_range("0:2mgh", mgh=300.0) == Range(0, 600)
    assert ml.sweeps.Range is Range


def test_a_chart_of_ranges_is_the_chart_of_their_values():
    arrays = {"controller.p": np.geomspace(10, 1e4, 4), "delay": np.linspace(0, 0.4, 81)}
    ranges = {"controller.p": Range(10, 1e4, log=True, points=4), "delay": Range(0, 0.4)}
    chart = ml.stability.chart(LOOP, ranges)
    assert chart.equals(ml.stability.chart(LOOP, arrays))
    axes = ml.plot(chart).axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "linear")
    assert axes.get_xlim() == pytest.approx((10**0.5, 10**4.5))


def test_a_range_with_points_is_an_axis_of_a_sweep():
    axes = {"delay": Range(0, 0.4, points=5), "controller.p": Range(0, Mgh(2), points=3)}
    result = ml.sweep(LOOP, axes, lambda loop: loop.delay * loop.controller.p)["result"]
    assert result.sel({"delay": 0.3, "controller.p": 2}) == pytest.approx(0.6 * LOOP.plant.mgh)


class Probe(ml.Plant):
    """Its state grows at the rate `wide`, so a cost can see each candidate."""

    wide: float = 1.0
    narrow: float = 0.5

    states = ("x", "y")
    commands = ("u",)

    def derivative(self, u):
        return self.wide, self.narrow


class Idle(ml.Controller):
    def command(self, x):
        return 0.0


def test_a_log_range_is_searched_on_a_log_scale():
    tried = []

    def cost(run):
        wide, narrow = (run[name][:, -1] / run["time"][-1] for name in "xy")
        tried.append((wide, narrow))
        return np.log(wide / 3e-5) ** 2 + (narrow - 0.2) ** 2

    bounds = {"plant.wide": Range(1e-6, 1e6, log=True), "plant.narrow": (0, 1)}
    optimiser = ml.learn.HillClimbing(population=200, starts=200, step=0.003)
    options = {"optimiser": optimiser, "generations": 40, "record": ["x", "y"], "seed": 1}
    found = ml.learn.search(ml.Loop(Probe(), Idle()), bounds, cost, 0.1, threads=1, **options)
    wide, narrow = tried[1]  # the first generation is drawn evenly
    assert stats.kstest(wide, stats.loguniform(1e-6, 1e6).cdf).pvalue > 0.001
    assert stats.kstest(narrow, stats.uniform().cdf).pvalue > 0.001
    assert found.loop.plant.wide == pytest.approx(3e-5, rel=0.05)
    assert ml.provenance(found.table)["log_scale"] == ["plant.wide"]


def problem(priors):
    return ml.fit.Problem(LOOP, priors, ["angle"], list, window=10, bandwidth=4)


def test_a_range_is_a_uniform_prior():
    priors = problem({"delay": Range(0.1, 0.3), "controller.d": Range(1, 100, log=True)}).priors
    assert priors == {"delay": ml.fit.Uniform(0.1, 0.3), "controller.d": ml.fit.LogUniform(1, 100)}
    assert problem(priors).typical.controller.d == pytest.approx(10)


def search(bounds):
    return ml.learn.search(LOOP, {"controller.p": bounds}, list, 1)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Range(0, 1, 41), "points=41"),
        (lambda: Range(0, np.inf), "finite"),
        (lambda: Range(-1, 1, log=True), "reaches 0"),
        (lambda: Range(0, 1, points=1), "from 2 to"),
        (lambda: Range(0, 1, points=2.5), "whole number"),
        (lambda: Range([0, 0], [1, 1, 1]), "differ in length"),
        (lambda: Range(0, 1).values(), "no number of points"),
        (lambda: ml.sweep(LOOP, {"delay": Range(1, 1)}, samples=2), "two different numbers"),
        (lambda: ml.stability.chart(LOOP, {"delay": Range([0, 1], 2)}), "two different numbers"),
        (lambda: ml.stability.chart(LOOP, {"controller.p": Range(0, Mgh(2))}), "SI units"),
        (lambda: search(Range(0, Mgh(2))), "SI units"),
        (lambda: search(Range(0, 1, points=3)), "only a grid"),
        (lambda: search(Range(1, 0)), "lowest first"),
        (lambda: problem({"controller.p": Range(0, Mgh(2))}), "SI units"),
        (lambda: problem({"delay": Range(1, 0)}), "prior of delay.*lowest first"),
    ],
)
def test_a_range_that_cannot_be_used_is_refused(use, message):
    with pytest.raises(ml.InputError, match=message):
        use()
