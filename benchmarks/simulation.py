"""Intermittent stance, beside a tuned scalar Numba loop and JAX. All record the angle at 100 Hz."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from stance_loops import DT, EVERY, KICK, LAG, LEAN, LOOP, Pendulum, Switch, ours, tuned_numba
from timing import best_times, show

jax.config.update("jax_enable_x64", True)

CORES = sorted(os.sched_getaffinity(0))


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
