"""The noise generator, against NumPy's bits and the textbook transform."""

import numpy as np
import pytest
from scipy import stats

import motorloop as ml
from motorloop.engine import random
from motorloop.engine.evaluation import Evaluator
from motorloop.engine.graph import INT64, node


class Probe(ml.Plant):
    states = ("still",)
    inputs = ("first", "second")

    def step(self, still):
        return still


def draws(trials, steps, seed=5):
    noise = [ml.noise.Held(1.0, period=1.0, on=name) for name in Probe.inputs]
    loop = ml.Loop(Probe(), noise=noise)
    return ml.simulate(loop, steps, trials=trials, dt=1, seed=seed, record=Probe.inputs)


def box_muller(bits):
    radius = np.sqrt(-2 * np.log(np.float32(((bits >> 24) + 1) / 2**40), dtype=float))
    angle = ((bits & (2**22 - 1)) + 0.5 - 2**21) / 2**22 * np.pi / 2
    x, y = radius * np.cos(angle) * np.where(bits & 2**22, -1, 1), radius * np.sin(angle)
    return np.where(bits & 2**23, [y, x], [x, y]).T.ravel()


def test_draws_are_box_muller_on_numpys_sfc64():
    generator = np.random.SFC64()
    state = random.seed_generators(5, [(0,), (1,)], np.arange(9))[4:, 8]
    generator.state = {**generator.state, "state": {"state": state}}
    expected = box_muller(generator.random_raw(5000))
    assert draws(9, 10_000)["second"][8].values == pytest.approx(expected, rel=1e-6, abs=1e-6)


def test_extreme_bits_give_finite_draws():
    pair = Evaluator(random.normal_pair(node("variable", kind=INT64)))
    assert pair(lambda bits: np.int64(-1), {}) == [0, 0]
    largest = np.hypot(*pair(lambda bits: np.int64(0), {}))
    assert largest == pytest.approx(np.sqrt(2 * 40 * np.log(2)))


def test_draws_are_normal_and_independent():
    run = draws(64, 50_000)
    first, second = run["first"].values, run["second"].values
    error = 4.5 / np.sqrt(first.size)
    assert stats.kstest(first.ravel(), "norm").pvalue > 1e-3
    assert abs(first.var() - 1) < error * np.sqrt(2)
    assert (abs(first) > 4).mean() == pytest.approx(2 * stats.norm.sf(4), rel=0.3)
    for a, b in [(first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])]:
        assert abs(np.mean(a * b)) < error
        assert abs(np.mean((a**2 - 1) * (b**2 - 1))) < 2 * error
