"""Oscillators that inhibit one another."""

from typing import Any

import numpy as np
import xarray as xr

from motorloop.checks import POSITIVE
from motorloop.errors import InputError
from motorloop.oscillators.matsuoka import Matsuoka, Oscillator, Values

MAX_STATES = 1000  # compiling so many takes about a minute


class Network(Oscillator):
    """Copies of one oscillator. Neuron i is further inhibited by Σ wij·yj.

    The states of copy 2 are ``extensor_2`` and so on. The network's `output` is that of copy 0,
    and `outputs_of` gives them all.

    Parameters
    ----------
    unit
        The oscillator: Matsuoka's, or any of its enhanced forms.
    weights
        (n, n): how copy j's extensor inhibits copy i's extensor, and its flexor the flexor. A
        positive weight pushes the two out of phase. A negative one excites.
    crossed
        The same from extensor to flexor and from flexor to extensor, which pulls them into phase.
    coupling
        Multiplies all weights. Unlike them, it may differ between trials.
    tempos
        (n,): how fast each copy runs, by default 1.
    hearing
        (n,): how much of the signal each copy gets, by default 1.
    """

    unit: Matsuoka
    weights: np.ndarray
    crossed: np.ndarray | None = None
    coupling: float = 1.0
    tempos: np.ndarray | None = None
    hearing: np.ndarray | None = None

    def check(self) -> None:
        count = len(np.atleast_1d(self.weights))
        shapes = {"weights": 2, "crossed": 2, "tempos": 1, "hearing": 1}
        for name, dimensions in shapes.items():
            table, shape = getattr(self, name), (count,) * dimensions
            if table is not None and table.shape != shape:
                raise InputError(
                    f"Network.{name} has shape {table.shape}. For {count} oscillators give {shape}."
                )
        POSITIVE.numbers("Network.tempos", self._tempos)
        if count * self._size > MAX_STATES:
            raise InputError(
                f"A network of {count} has {count * self._size} states, and the limit is "
                f"{MAX_STATES}. Use {MAX_STATES // self._size} oscillators or fewer."
            )

    def check_step(self, dt: float) -> None:
        quickest = self.unit.rise_time / float(self._tempos.max())
        self.unit.replace(rise_time=quickest).check_step(dt)

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(f"{name}_{i}" for i in range(len(self.weights)) for name in self.unit.states)

    def initial_states(self) -> dict[str, Any]:
        """No two copies start alike, or they could stay in step where that is unstable."""
        count = len(self.weights)
        starts = self.unit.initial_states().items()
        return {f"{n}_{i}": value * (i + 1) / count for i in range(count) for n, value in starts}

    def outputs_of(self, run: xr.Dataset) -> xr.DataArray:
        """Each copy's output over (unit, trial, time), from a run that recorded the states."""
        places, own = range(len(self.weights)), "" if "flexor_0" in run else "controller."
        outputs = [
            run[f"{own}flexor_{i}"].clip(min=0) - run[f"{own}extensor_{i}"].clip(min=0)
            for i in places
        ]
        return xr.concat(outputs, "unit").assign_coords(unit=places).rename("output")

    @property
    def _tempos(self) -> np.ndarray:
        return np.ones(len(self.weights)) if self.tempos is None else self.tempos

    @property
    def _hearing(self) -> np.ndarray:
        return np.ones(len(self.weights)) if self.hearing is None else self.hearing

    @property
    def _size(self) -> int:
        return len(self.unit.states)

    def derivative(self, states: Values, signal: float) -> Values:
        copies = np.reshape(states, (-1, self._size))
        firing = np.maximum(copies[:, :2], 0.0)  # of each extensor and flexor
        inhibition = self.weights @ firing
        if self.crossed is not None:
            inhibition += self.crossed @ firing[:, ::-1]
        inhibition *= self.coupling
        heard = self._hearing * signal
        rates = [self.unit._rates(copies[i], heard[i], *inhibition[i]) for i in range(len(copies))]
        return tuple((self._tempos[:, np.newaxis] * np.array(rates)).ravel())

    def output(self, states: Values) -> float:
        return self.unit.output(states)

    def failed(self, states: Values) -> bool:
        return any(self.unit.failed(copy) for copy in np.reshape(states, (-1, self._size)))
