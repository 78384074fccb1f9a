"""Timed inputs. Each is added to the signal named by `on`, by default the plant's first input."""

import math
from typing import Annotated

import numpy as np

from motorloop.engine.arrays import Samples
from motorloop.engine.parameters import Limit, NonNegative, Positive
from motorloop.engine.parts import Source, require_step
from motorloop.engine.units import Unit
from motorloop.errors import InputError

__all__ = ["Push", "Recorded", "Sine"]


class Push(Source):
    """A constant `size` for `duration` seconds from `start`. Without a duration, a step.

    It is averaged over each time step, so its impulse is exact however short it is.
    """

    size: Annotated[float, Unit("{signal}")]
    start: Annotated[NonNegative, Unit("s")] = 0.0
    duration: Annotated[Limit, Unit("s")] = math.inf
    on: str | None = None

    def value(self, step_time: float, dt: float) -> float:
        begun = self.start - step_time
        overlap = min(dt, begun + self.duration) - max(0.0, begun)
        return self.size * max(overlap, 0.0) * (1 / dt)


class Sine(Source):
    """amplitude·sin(2π·frequency·t + phase), with the frequency in Hz."""

    amplitude: Annotated[float, Unit("{signal}")]
    frequency: Annotated[NonNegative, Unit("Hz")]
    phase: Annotated[float, Unit("rad")] = 0.0
    on: str | None = None

    def check_step(self, dt: float) -> None:
        require_step(self, dt, 0.05 / np.maximum(self.frequency, 1e-30), "a 20th of its cycle")

    def value(self, time: float) -> float:
        return self.amplitude * math.sin(2 * math.pi * self.frequency * time + self.phase)


class Recorded(Source):
    """Samples taken at `rate` Hz from time 0, joined by straight lines. The last one is held.

    `samples` is one row for all trials, or has a row for each trial.
    """

    samples: Annotated[Samples, Unit("{signal}")]
    rate: Annotated[Positive, Unit("Hz")]
    on: str | None = None

    def check(self) -> None:
        if self.samples.shape[-1] < 2:
            raise InputError(
                f"Recorded.samples has shape {self.samples.shape}. Give a row of two or more."
            )

    def check_step(self, dt: float) -> None:
        require_step(self, dt, 1 / self.rate, "the time between its samples")

    def value(self, time: float) -> float:
        last = len(self.samples) - 1
        position = min(time * self.rate, last)
        before = min(int(position), last - 1)
        rise = self.samples[before + 1] - self.samples[before]
        return self.samples[before] + (position - before) * rise
