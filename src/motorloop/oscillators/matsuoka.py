"""Matsuoka's oscillator: two neurons that inhibit each other, and tire."""

from typing import Annotated, Any, ClassVar

from motorloop.engine.parameters import Limit, NonNegative, Positive
from motorloop.engine.parts import Plant
from motorloop.engine.units import Unit

Values = tuple[float, ...]


class Oscillator(Plant):
    """A plant that turns a `signal` into a rhythmic `output`.

    Networks and controllers call the same methods that run it alone, each with the tuple of its
    states.
    """

    inputs: ClassVar[tuple[str, ...]] = ("signal",)
    outputs = ("output",)
    starts_whole = True  # or naming one neuron could balance the two

    def initial_states(self) -> dict[str, Any]:
        """A lopsided start. Neurons that start alike stay alike until a signal parts them."""
        raise NotImplementedError

    def derivative(self, states: Values, signal: float) -> Values:
        raise NotImplementedError

    def output(self, states: Values) -> float:
        raise NotImplementedError

    def failed(self, states: Values) -> bool:
        return False


class Matsuoka(Oscillator):
    """An extensor and a flexor neuron. With y = max(x, 0), the extensor follows

        Tr·xe' = −xe − w·yf − b·ve − k·max(g, 0) + s
        Ta·ve' = −ve + ye

    and the flexor the same, with e and f swapped and −g for the signal g. The output is yf − ye.

    Parameters
    ----------
    rise_time, fatigue_time
        Tr and Ta, in seconds. At a fixed ratio, the frequency is proportional to 1/Tr.
    inhibition, fatigue
        w and b. There is a free rhythm if 1 + Tr/Ta < w < 1 + b.
    tonic
        s. The free amplitude is proportional to it.
    input_gain
        k.
    limit
        A trial fails when a neuron's output y exceeds this.
    """

    rise_time: Annotated[Positive, Unit("s")] = 0.04
    fatigue_time: Annotated[Positive, Unit("s")] = 0.08
    inhibition: float = 2.0
    fatigue: Positive = 2.0
    tonic: NonNegative = 1.0
    input_gain: float = 0.6
    limit: Limit = 1000.0

    states: ClassVar[tuple[str, ...]] = ("extensor", "flexor", "extensor_fatigue", "flexor_fatigue")

    def initial_states(self) -> dict[str, Any]:
        return {"extensor": 0.1 * self.tonic}

    @property
    def _rise_rate(self) -> float:
        return 1 / self.rise_time

    @property
    def _fatigue_rate(self) -> float:
        return 1 / self.fatigue_time

    def derivative(self, states: Values, signal: float) -> Values:
        return self._rates(states, signal, 0.0, 0.0)

    def output(self, states: Values) -> float:
        return max(states[1], 0.0) - max(states[0], 0.0)

    def failed(self, states: Values) -> bool:
        return max(states[0], states[1]) > self.limit

    def _rates(self, states: Values, signal: float, on_extensor: float, on_flexor: float) -> Values:
        """The states' rates, with other oscillators' inhibition of each neuron."""
        return self._neurons(states, self.input_gain * signal, on_extensor, on_flexor)

    def _neurons(
        self, states: Values, heard: float, on_extensor: float, on_flexor: float
    ) -> Values:
        xe, xf, ve, vf = states[:4]
        ye, yf = max(xe, 0.0), max(xf, 0.0)
        on_extensor += self.inhibition * yf + self.fatigue * ve + max(heard, 0.0)
        on_flexor += self.inhibition * ye + self.fatigue * vf + max(-heard, 0.0)
        return (
            self._rise_rate * (self.tonic - xe - on_extensor),
            self._rise_rate * (self.tonic - xf - on_flexor),
            self._fatigue_rate * (ye - ve),
            self._fatigue_rate * (yf - vf),
        )
