"""Proportional-derivative control, always on or switched by the state.

Gains are in SI units: p in N·m/rad and d in N·m·s/rad for stance.
"""

from typing import Annotated

from motorloop.engine.parameters import NonNegative
from motorloop.engine.parts import Controller
from motorloop.engine.units import Unit
from motorloop.errors import InputError


class GainController(Controller):
    """torque = −Pθ − Dθ', where `gains` chooses P and D from the delayed state."""

    def gains(self, angle: float, velocity: float) -> tuple[float, float]:
        raise NotImplementedError

    def command(self, angle: float, velocity: float) -> float:
        p, d = self.gains(angle, velocity)
        return -p * angle - d * velocity

    def p_gain(self, angle: float, velocity: float) -> float:
        return self.gains(angle, velocity)[0]

    def d_gain(self, angle: float, velocity: float) -> float:
        return self.gains(angle, velocity)[1]

    def active(self, angle: float, velocity: float) -> bool:
        """Whether either gain is on. Record it as ``controller.active``."""
        p, d = self.gains(angle, velocity)
        return p != 0 or d != 0


def require_gains(controller: object) -> GainController:
    """The controller, if its `gains` say all there is to say about it."""
    if not (
        isinstance(controller, GainController)
        and type(controller).command is GainController.command
        and not (controller.states or controller.inputs or controller.clock)
    ):
        raise InputError(
            f"{type(controller).__name__} cannot be approximated. That needs a GainController that "
            "defines only `gains`: no command, states, inputs or clock of its own."
        )
    return controller


class PD(GainController):
    """Constant gains."""

    p: Annotated[float, Unit("{command}/{angle}", mgh=True)]
    d: Annotated[float, Unit("{command} s/{angle}", mgh=True)]

    def gains(self, angle: float, velocity: float) -> tuple[float, float]:
        return self.p, self.d


class Threshold(GainController):
    """PD control that is on only while |θ| exceeds `threshold`, in rad."""

    p: Annotated[float, Unit("{command}/{angle}", mgh=True)]
    d: Annotated[float, Unit("{command} s/{angle}", mgh=True)]
    threshold: Annotated[NonNegative, Unit("{angle}")]

    def gains(self, angle: float, velocity: float) -> tuple[float, float]:
        return (self.p, self.d) if abs(angle) > self.threshold else (0.0, 0.0)


class Intermittent(GainController):
    """PD control that is off near the stable manifold, where the body rights itself.

    It is on where θ(θ' − αθ) > 0 and θ² + θ'² > ρ², with `slope` α in 1/s and `dead_zone` ρ.
    """

    p: Annotated[float, Unit("{command}/{angle}", mgh=True)]
    d: Annotated[float, Unit("{command} s/{angle}", mgh=True)]
    slope: Annotated[float, Unit("1/s")] = -0.4
    dead_zone: NonNegative = 0.004

    def gains(self, angle: float, velocity: float) -> tuple[float, float]:
        is_falling = angle * (velocity - self.slope * angle) > 0
        is_outside = angle * angle + velocity * velocity > self.dead_zone * self.dead_zone
        return (self.p, self.d) if is_falling & is_outside else (0.0, 0.0)
