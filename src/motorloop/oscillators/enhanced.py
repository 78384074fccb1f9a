"""Matsuoka's oscillator with integrators: the form of Yang and Chong (2005), and two of ours."""

import math
from typing import Annotated

from motorloop.engine.parameters import Limit, NonNegative, Positive
from motorloop.engine.parts import require_step
from motorloop.engine.units import Unit
from motorloop.oscillators.matsuoka import Matsuoka, Values

MAX_TEMPO = 3.0
_TINY = 1e-100  # keeps 0/0 away


class Enhanced(Matsuoka):
    """The terms of all three forms, each switched off. A form switches on those that it has.

    An integral I adds to its neuron's tonic input, by way of Ta·v' = −v + y − I/b. `hurry` is the
    tempo less 1.
    """

    states = (*Matsuoka.states, "extensor_integral", "flexor_integral", "hurry")

    feedback = retuning = threshold = 0.0
    memory = floor = math.inf
    overlap = 1.0  # whether the neurons' size is ye + yf, or at 0 only their difference |Y|

    @property
    def _drains(self) -> tuple[float, float]:
        """How fast the other neuron's output, and the signal, lower an integral."""
        return 0.0, 0.0

    @property
    def _matching(self) -> float:
        return 0.0

    @property
    def _forgetting(self) -> float:
        return 1 / self.memory

    @property
    def _relief(self) -> float:
        return 1 / (self.fatigue * self.fatigue_time)

    def failed(self, states: Values) -> bool:
        is_drained = max(states[4], states[5]) < -self.floor * self.tonic
        return Matsuoka.failed(self, states) | is_drained

    def _rates(self, states: Values, signal: float, on_extensor: float, on_flexor: float) -> Values:
        xe, xf, ve, vf, ie, if_, hurry = states
        ye, yf, tempo = max(xe, 0.0), max(xf, 0.0), 1 + hurry
        output, lagging, faint = yf - ye, vf - ve, self.threshold * self.threshold
        presence = 1 - faint / (signal * signal + faint + _TINY)
        error = presence * (signal - output)
        heard = self.input_gain * signal + self.feedback * error
        dxe, dxf, dve, dvf = self._neurons(states, heard, on_extensor, on_flexor)

        reached = abs(output) + self.overlap * 2 * min(ye, yf)
        shortfall = self._matching * presence * (abs(signal) - reached)
        by_output, by_signal = self._drains
        die = shortfall - by_output * yf - by_signal * max(signal, 0.0)
        dif = shortfall - by_output * ye - by_signal * max(-signal, 0.0)
        size = signal * signal + output * output + lagging * lagging + faint + _TINY
        lateness = -error * lagging / size
        return (
            tempo * dxe,
            tempo * dxf,
            tempo * (dve - self._relief * ie),
            tempo * (dvf - self._relief * if_),
            tempo * die - self._forgetting * ie,
            tempo * dif - self._forgetting * if_,
            tempo * (MAX_TEMPO - tempo) * self.retuning * lateness - self._forgetting * hurry,
        )


class Printed(Enhanced):
    """The entrainment-enhanced oscillator as printed: Tr·Ie' = −Tr·Ta·w·yf − h·max(g, 0).

    Both terms have one sign, so the integrals only fall and the output dies.

    Parameters
    ----------
    integral_gain
        h. By default Tr·Ta·w.
    floor
        A trial fails when both integrals are below −floor·s. At 1 they have cancelled the tonic
        input for good. With inf, the trial goes on in silence.
    """

    integral_gain: NonNegative | None = None
    floor: Limit = 1.0

    @property
    def _drains(self) -> tuple[float, float]:
        by_output, h = self.fatigue_time * self.inhibition, self.integral_gain
        return by_output, by_output if h is None else h / self.rise_time


class Bounded(Enhanced):
    """Both neurons share I' = η(|g| − ye − yf). This form is ours, not the paper's.

    Its amplitude comes to match the signal's, so without a signal it fades.

    Parameters
    ----------
    matching
        η, in 1/s. By default it has the value of Ta·w/2. At 0 this is Matsuoka's oscillator.
    """

    matching: Annotated[NonNegative, Unit("1/s")] | None = None

    @property
    def _matching(self) -> float:
        return self.fatigue_time * self.inhibition / 2 if self.matching is None else self.matching


class Adaptive(Bounded):
    """A bounded form that learns the signal's amplitude and tempo. It is ours, not the paper's.

    Each new term is weighted by the signal's presence p = g²/(g² + ε²). So without a signal this is
    Matsuoka's oscillator, and through a gap in the signal it keeps the rhythm that it has learned.
    With V = vf − ve and the tempo r, which multiplies the rates of x and v:

        I' = r·η·p·(|g| − |Y|) − I/τ
        r' = r(3 − r)·γ·p·(Y − g)·V/(g² + Y² + V² + ε²) − (r − 1)/τ

    Parameters
    ----------
    feedback
        κ. The neurons hear k·g + κ·p·(g − Y) in place of k·g.
    matching, retuning
        η and γ, in 1/s: how fast the amplitude and the tempo adapt.
    memory
        τ, in seconds: how slowly both return to their free values.
    threshold
        ε. A signal that is much smaller counts as absent.
    """

    input_gain: float = 0.0
    feedback: NonNegative = 2.2
    matching: Annotated[NonNegative, Unit("1/s")] | None = 12.0
    retuning: Annotated[NonNegative, Unit("1/s")] = 4.0
    memory: Annotated[Limit, Unit("s")] = 20.0
    threshold: Positive = 0.015

    overlap = 0.0

    def check_step(self, dt: float) -> None:
        # The engine's own check sees neither the feedback nor the tempo, which start switched off.
        quickest = self.rise_time / (1 + abs(self.inhibition) + self.feedback) / MAX_TEMPO
        require_step(self, dt, quickest, "its shortest time constant at full tempo")
