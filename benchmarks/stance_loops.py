"""Intermittent stance, in motorloop and as a tuned Numba loop. Both record the angle at 100 Hz."""

import numba
import numpy as np

import motorloop as ml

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
