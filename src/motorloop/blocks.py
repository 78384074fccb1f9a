"""Blocks that any loop can use between its plant and its controller."""

from typing import Any, Self

import numpy as np

from motorloop.engine.arrays import Vector
from motorloop.engine.parts import Block
from motorloop.errors import InputError

__all__ = ["Filter"]


class Filter(Block):
    """A linear filter with the transfer function numerator(s) / denominator(s), starting at rest.

    It reads `signal` and gives `output`. Join both to the loop with its `connections`.

    Parameters
    ----------
    numerator, denominator
        The coefficients of the two polynomials, highest power of s first, with s in 1/s. The
        numerator must not be the longer one.
    channels
        The length of `signal`, if that is a vector. Each entry is filtered on its own.
    recorded
        Whether `output` is recorded by default. Set it where no other block reads the output.

    Examples
    --------
    A first-order lag of 50 ms is ``Filter([1], [0.05, 1])``.
    """

    numerator: Vector
    denominator: Vector
    channels: int | None = None
    recorded: bool = False

    def check(self) -> None:
        if len(self.denominator) < max(len(self.numerator), 2):
            raise InputError(
                "Filter.denominator needs two or more coefficients, and no fewer than the "
                "numerator. For a derivative, add a fast lag, as in Filter([1, 0], [0.01, 1])."
            )
        if np.any(self.denominator[0] == 0):
            raise InputError("Filter.denominator begins with 0. Leave that coefficient out.")

    @classmethod
    def low_pass(cls, cutoff: float, order: int = 2, **options: Any) -> Self:
        """Butterworth's low-pass filter, whose gain is 1/√2 at `cutoff`, in Hz."""
        from scipy.signal import butter

        numerator, denominator = butter(order, 2 * np.pi * cutoff, analog=True)
        return cls(numerator / denominator[-1], denominator / denominator[-1], **options)

    @property
    def states(self) -> dict[str, Any]:
        order = len(self.denominator) - 1
        return {"stages": order if self.channels is None else (order, self.channels)}

    @property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("output",) if self.recorded else ()

    # The observer canonical form, in which the first stage is the output less its direct part.
    def output(self, stages: Any, signal: Any) -> Any:
        if len(self.numerator) < len(self.denominator):
            return stages[0]
        return stages[0] + self.numerator[0] / self.denominator[0] * signal

    def derivative(self, stages: Any, signal: Any, output: Any) -> Any:
        if np.shape(signal) != np.shape(stages[0]):
            raise ValueError(
                f"The signal has the shape {np.shape(signal)}. Set Filter.channels to suit."
            )
        missing = len(self.denominator) - len(self.numerator)
        rates = []
        for place in range(1, len(self.denominator)):
            rate = -self.denominator[place] / self.denominator[0] * output
            if place >= missing:
                rate = rate + self.numerator[place - missing] / self.denominator[0] * signal
            rates.append(rate + stages[place] if place < len(stages) else rate)
        return np.array(rates)
