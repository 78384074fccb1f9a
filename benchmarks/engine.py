"""The wait for a first result, and what matrices and Runge–Kutta's method cost. All on one core."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from timing import best_times, show

import motorloop as ml

LEGS, TRUNK, COUPLING, LEGS_WEIGHT, TRUNK_WEIGHT = 33.2, 7.26, 12.3, 405.7, 139.6


class TwoLinksInMatrices(ml.Plant):
    stiffness: ml.Matrix = np.diag([1200.0, 600.0])
    damping: ml.Matrix = np.diag([200.0, 30.0])

    states = {"q": 2, "v": 2}
    inputs = ("push",)

    def derivative(self, q, v, push):
        shared = TRUNK + COUPLING * np.cos(q[1])
        mass = np.array([[LEGS + 2 * shared - TRUNK, shared], [shared, TRUNK]])
        spin = COUPLING * np.sin(q[1]) * np.array([v[1] * (2 * v[0] + v[1]), -(v[0] ** 2)])
        trunk = TRUNK_WEIGHT * np.sin(q.sum())
        gravity = np.array([LEGS_WEIGHT * np.sin(q[0]) + trunk + push, trunk])
        return v, np.linalg.solve(mass, spin + gravity - self.stiffness @ q - self.damping @ v)


class TwoLinksInScalars(ml.Plant):
    k1: float = 1200.0
    k2: float = 600.0
    b1: float = 200.0
    b2: float = 30.0

    states = ("q1", "q2", "v1", "v2")
    inputs = ("push",)

    def derivative(self, q1, q2, v1, v2, push):
        shared = TRUNK + COUPLING * np.cos(q2)
        whole = LEGS + 2 * shared - TRUNK
        spin, trunk = COUPLING * np.sin(q2), TRUNK_WEIGHT * np.sin(q1 + q2)
        ankle = spin * v2 * (2 * v1 + v2) + LEGS_WEIGHT * np.sin(q1) + trunk + push
        ankle -= self.k1 * q1 + self.b1 * v1
        hip = trunk - spin * v1 * v1 - self.k2 * q2 - self.b2 * v2
        scale = 1 / (whole * TRUNK - shared * shared)
        return (
            v1,
            v2,
            scale * (TRUNK * ankle - shared * hip),
            scale * (whole * hip - shared * ankle),
        )


def steps(loop, method):
    ml.simulate(loop, 20, trials=256, seed=1, record=[], threads=1, method=method)


def nanoseconds(loops):
    """For each step of a trial, by Euler's method and by Runge–Kutta's."""
    methods = "euler", "rk4"
    runs = {(n, m): partial(steps, loop, m) for n, loop in loops.items() for m in methods}
    seconds = best_times(runs, repeats=7)
    return {name: [seconds[name, m] / 256 / 20_000 * 1e9 for m in methods] for name in loops}


def first_results(way):
    """Run in a new process with an empty cache, once the libraries are loaded."""
    from motorloop.engine import numba_adapter

    if way == "gains with Numba's own pipeline":
        del numba_adapter.LEAN_OPTIONS["pipeline_class"]
    from stance_loops import LOOP, Pendulum, Switch, ours, tuned_numba

    from motorloop.oscillators import Matsuoka, Network

    loop = LOOP.replace(plant=Pendulum(), controller=Switch())
    network = ml.Loop(Network(Matsuoka(), np.random.default_rng(0).uniform(0, 0.02, (50, 50))))
    simulate = ml.simulate
    jobs = {
        "numba": [partial(tuned_numba, 256, 100_000)],
        "stance": [
            partial(ours, 256, 100_000, loop),
            partial(simulate, loop, 0.1, trials=256, record=["torque", "velocity"], threads=1),
        ],
        "network": [partial(simulate, network, 1, record=r) for r in (None, ["output"])],
    }
    for job in jobs.get(way, [partial(ml.presets.get("row-e").learn, threads=1)]):
        began = time.perf_counter()
        job()
        print(time.perf_counter() - began)


def in_a_new_process(way):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MOTORLOOP_CACHE": cache}
        printed = subprocess.check_output([sys.executable, __file__, way], env=environment)
    return list(map(float, printed.split()))


def main():
    ways = "numba", "stance", "network", "gains", "gains with Numba's own pipeline"
    rounds = [[*map(in_a_new_process, ways)] for _ in range(3)]
    seconds = np.min([np.concatenate(one) for one in rounds], axis=0)
    jobs = [
        "a hand-written Numba loop, 256 trials of 100 s",
        "a user's own parts, the same trials",
        "then other signals recorded",
        "a network of 50 oscillators",
        "then other signals recorded",
        "row E's optimal gains, which Numba compiles",
        "the same without our lighter pipeline for Numba",
    ]
    rows = [[job, f"{time:.3f}"] for job, time in zip(jobs, seconds, strict=True)]
    show("From a new model to its first result", ["job", "seconds"], rows)

    noise = ml.noise.White(0.2)
    loops = {
        "two links, in matrices": ml.Loop(TwoLinksInMatrices(), noise=noise),
        "two links, in scalars": ml.Loop(TwoLinksInScalars(), noise=noise),
        **{name: ml.presets.get(name).loop() for name in ("bicycle", "entrained", "intermittent")},
    }
    rows = [
        [name, f"{euler:.2f}", f"{rk4:.2f}", f"{rk4 / euler:.1f}"]
        for name, (euler, rk4) in nanoseconds(loops).items()
    ]
    show("Nanoseconds for a step of one trial", ["loop", "Euler", "Runge–Kutta", "ratio"], rows)


if __name__ == "__main__":
    first_results(sys.argv[1]) if sys.argv[1:] else main()
