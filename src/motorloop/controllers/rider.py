"""The networks that ride a bicycle in Azuma and Hirose (2008), and their volitional signal."""

from typing import Annotated

import numpy as np

from motorloop.engine.parameters import NonNegative
from motorloop.engine.parts import Controller, Source
from motorloop.engine.units import Unit


class Rider(Controller):
    """Two tanh neurons, for the lean φ and the handle angle δ.

    φ = tanh(lean_tilt·θ + lean_rate·θ' + lean_turn·s), and likewise δ. The volitional signal s is
    the input `turn`, which a `TurnSignal` drives.

    The networks of the paper's Fig. 2 differ in which weights are not 0: (a) has those of the tilt,
    (b) adds those of its rate, (c) adds `lean_turn`, and (d) adds `handle_turn`.
    """

    lean_tilt: Annotated[float, Unit("1/rad")] = 0.0
    lean_rate: Annotated[float, Unit("s/rad")] = 0.0
    handle_tilt: Annotated[float, Unit("1/rad")] = 0.0
    handle_rate: Annotated[float, Unit("s/rad")] = 0.0
    lean_turn: float = 0.0
    handle_turn: float = 0.0

    inputs = ("turn",)

    def command(self, tilt: float, tilt_rate: float, turn: float) -> tuple[float, float]:
        lean = self.lean_tilt * tilt + self.lean_rate * tilt_rate + self.lean_turn * turn
        handle = self.handle_tilt * tilt + self.handle_rate * tilt_rate + self.handle_turn * turn
        return np.tanh(lean), np.tanh(handle)


class TurnSignal(Source):
    """Half a cycle of a cosine, with a peak of 1, sent from `start` to `end`, in seconds.

    It arrives `delay` later: the loop's own delay acts only on what is sensed of the plant. Unless
    `end` is after `start`, there is no signal.
    """

    start: Annotated[float, Unit("s")]
    end: Annotated[float, Unit("s")]
    delay: Annotated[NonNegative, Unit("s")] = 0.0
    on: str = "turn"

    def pace(self) -> float:
        return 1 / (self.end - self.start) if self.end > self.start else 0.0

    def value(self, time: float, pace: float) -> float:
        share = (time - self.delay - self.start) * pace
        return np.sin(np.pi * share) if 0 < share < 1 else 0.0
