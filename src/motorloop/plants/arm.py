"""The arm with its spinal reflexes: a mass on a spring, with fractional-power damping."""

import math
from typing import Annotated

import numpy as np
from numpy import float32, int32

from motorloop.engine.parameters import Positive
from motorloop.engine.parts import Plant, require_step
from motorloop.engine.units import Unit

_BITS_OF_ONE = float(float32(1).view(int32))


def quintic_root(total: float) -> float:
    """The z ≥ 0 for which z⁵ + z = total, to rounding. It has no branch, so it is vectorised."""
    # A float's bits are nearly its logarithm, which gives a fifth root to within a few per cent.
    bits = float32(min(total, 1e38)).view(int32)
    root = min(total, float(int32(0.2 * bits + 0.8 * _BITS_OF_ONE).view(float32)))
    for _ in range(3):  # Halley's method
        square = root * root
        excess, slope = root * (square * square + 1) - total, 5 * square * square + 1
        root -= excess * slope / (slope * slope - 10 * square * root * excess)
    return root


class Arm(Plant):
    """mx'' + b·sign(x')|x'|^(1/5) + k(x − u) = 0, where u is the filtered `activation`.

    The defaults are those of Kositsky and Barto (2001). The damping all but stops the arm anywhere
    within 2.5 cm of u. Its slope is infinite at rest, so the step is implicit in it.

    Parameters
    ----------
    mass, damping, stiffness
        m in kg, b in N·(s/m)^(1/5), and k in N/m.
    time_constant
        Of each of the two low-pass stages between the activation and u, in s.
    """

    mass: Annotated[Positive, Unit("kg")] = 1.0
    damping: Annotated[Positive, Unit("N (s/m)^(1/5)")] = 3.0
    stiffness: Annotated[Positive, Unit("N/m")] = 30.0
    time_constant: Annotated[Positive, Unit("s")] = 0.025

    states = ("position", "velocity", "excitation", "equilibrium")
    commands = ("activation",)
    units = {"velocity": "m/s"} | dict.fromkeys(
        ("position", "excitation", "equilibrium", "activation"), "m"
    )

    def check_step(self, dt: float) -> None:
        fastest = np.minimum(self.time_constant, np.sqrt(self.mass / self.stiffness))
        require_step(self, dt, fastest / 5, "a fifth of its shortest time constant")

    def uptake(self, dt: float) -> float:
        """The share of the way to its input that a filter stage covers in one step."""
        return -math.expm1(-dt / self.time_constant)

    def pull(self, dt: float) -> float:
        return dt * self.stiffness / self.mass

    def creep(self, dt: float) -> float:
        """The unit in which a step's new speed is z⁵, where without damping it would be z⁵ + z."""
        return (dt * self.damping / self.mass) ** 1.25

    def per_creep(self, creep: float) -> float:
        return 1 / creep

    def step(
        self,
        position: float,
        velocity: float,
        excitation: float,
        equilibrium: float,
        activation: float,
        uptake: float,
        pull: float,
        creep: float,
        per_creep: float,
        dt: float,
    ) -> tuple[float, float, float, float]:
        excitation += uptake * (activation - excitation)
        equilibrium += uptake * (excitation - equilibrium)
        undamped = velocity + pull * (equilibrium - position)
        speed = creep * quintic_root(abs(undamped) * per_creep) ** 5
        velocity = speed if undamped >= 0 else -speed
        return position + dt * velocity, velocity, excitation, equilibrium
