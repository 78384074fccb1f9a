"""Intermittent stance, beside a tuned scalar Numba loop and JAX. All record the angle at 100 Hz."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np
from timing import best_times, show

import motorloop as ml

jax.config.update("jax_enable_x64", True)

CORES = sorted(os.sched_getaffinity(0))
DT, LAG, EVERY, LEAN = 0.001, 200, 10, 0.01
KICK = 0.2 * DT**0.5 / 60
LOOP = ml.presets.get("intermittent").loop()


class Pendulum(ml.Plant):
    """The same body as a user would write it."""

    inertia: float = 60

    states = ("angle", "velocity")
    commands = ("torque",)

    def derivative(self, angle, velocity, torque):
        return velocity, (117.6 * angle - 4 * velocity + torque) / self.inertia

    def failed(self, angle):
        return abs(angle) > 0.5


class Switch(ml.Controller):
    p: float = 147.15
    d: float = 10

    def command(self, angle, velocity):
        if angle * (velocity + 0.4 * angle) > 0 and angle**2 + velocity**2 > 0.004**2:
            return -self.p * angle - self.d * velocity
        return 0.0


def ours(trials, steps, loop=LOOP, threads=1):
    options = {"seed": 1, "initial": {"angle": LEAN}, "record": ["angle"], "threads": threads}
    return ml.simulate(loop, steps * DT, trials=trials, **options)["angle"].values


@numba.njit(error_model="numpy")
def scalar_loop(generator, out):
    angles, velocities = np.empty(LAG), np.empty(LAG)
    for trial in range(len(out)):
        angle, velocity, slot = LEAN, 0.0, 0
        angles[:], velocities[:] = angle, velocity
        for sample in range(out.shape[1]):
            out[trial, sample] = angle
            for _ in range(EVERY):
                seen, speed = angles[slot], velocities[slot]
                angles[slot], velocities[slot] = angle, velocity
                slot = slot + 1 if slot + 1 < LAG else 0
                is_on = seen * (speed + 0.4 * seen) > 0 and seen**2 + speed**2 > 0.004**2
                torque = -147.15 * seen - 10 * speed if is_on else 0.0
                change = (117.6 * angle - 4 * velocity + torque) * (DT / 60)
                angle += DT * velocity
                velocity += change + KICK * generator.standard_normal()
            if abs(angle) > 0.5:
                break
    return out


def tuned_numba(trials, steps):
    return scalar_loop(np.random.Generator(np.random.SFC64(1)), np.empty((trials, steps // EVERY)))


@partial(jax.jit, static_argnums=(0, 1, 2))
def scanned(trials, steps, noise_type):
    """Batched over trials, with a delay's worth of control and noise computed at a time."""

    def step(state, forcing):
        angle, velocity = state
        change = (117.6 * angle - 4 * velocity) * (DT / 60) + forcing
        return (angle + DT * velocity, velocity + change), state

    def block(carry, key):
        state, (seen, speed) = carry
        is_on = (seen * (speed + 0.4 * seen) > 0) & (seen**2 + speed**2 > 0.004**2)
        torque = jnp.where(is_on, -147.15 * seen - 10 * speed, 0)
        noise = jax.random.normal(key, (LAG, trials), noise_type)
        state, past = jax.lax.scan(step, state, torque * (DT / 60) + KICK * noise)
        return (state, past), past[0][::EVERY]

    state = jnp.full(trials, LEAN), jnp.zeros(trials)
    past = jnp.full((LAG, trials), LEAN), jnp.zeros((LAG, trials))
    keys = jax.random.split(jax.random.key(1), steps // LAG)
    return jax.lax.scan(block, (state, past), keys)[1].reshape(-1, trials).T


def jax_on_one_core(trials, steps, noise_type):
    os.sched_setaffinity(0, CORES[:1])  # JAX starts its threads in here, and they inherit this
    angles = np.asarray(scanned(trials, steps, noise_type))
    os.sched_setaffinity(0, CORES)
    return angles


def compare(trials, steps):
    contenders = {
        "motorloop": ours,
        "motorloop, a user's own parts": partial(
            ours, loop=LOOP.replace(plant=Pendulum(), controller=Switch())
        ),
        "tuned scalar Numba loop": tuned_numba,
        "JAX": partial(jax_on_one_core, noise_type=np.float64),
        "JAX, single-precision noise": partial(jax_on_one_core, noise_type=np.float32),
        "motorloop, fractional delay": partial(ours, loop=LOOP.replace(delay=0.2001)),
    }
    if trials > 1 and len(CORES) > 1:
        contenders["motorloop, two cores"] = partial(ours, threads=2)
    runs = {name: partial(run, trials, steps) for name, run in contenders.items()}
    seconds = best_times(runs, repeats=15)
    rows = [
        [
            name,
            f"{time / trials / steps * 1e9:.2f}",
            f"{time / seconds['motorloop']:.2f}",
            f"{np.sqrt(np.mean(runs[name]() ** 2)) * 1e3:.2f}",
        ]
        for name, time in seconds.items()
    ]
    header = ["way", "ns per step", "× motorloop", "RMS mrad"]
    show(f"{trials:,} × {steps:,} steps", header, rows)


if __name__ == "__main__":
    for size in (256, 100_000), (1, 10_000_000), (30, 1_000_000), (5000, 2000):
        compare(*size)
