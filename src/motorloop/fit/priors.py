"""What is believed about a parameter before the data. Learning sees each range as 0 to 1."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from motorloop.engine.parameters import NonNegative, Parameters
from motorloop.errors import InputError
from motorloop.ranges import Range, check_interval, check_span


class Uniform(Parameters):
    """Any value from `low` to `high` is equally likely.

    The share `at_low` of the draws is exactly `low`, for an effect that may be absent.
    Without that share, ``motorloop.Range(low, high)`` is the same prior.
    """

    low: float
    high: float
    at_low: NonNegative = 0.0

    log: ClassVar[bool] = False

    def check(self) -> None:
        check_span("A prior", self.range)
        check_interval("A prior", self.range)
        if np.ndim(self.at_low) or self.at_low >= 1:
            raise InputError(f"at_low is {self.at_low}. Give one number, from 0 to below 1.")

    @cached_property
    def range(self) -> Range:
        """The prior's ends and scale."""
        return Range(self.low, self.high, self.log)

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Places in the range, from 0 to 1."""
        return np.maximum(random.random(count) - self.at_low, 0) / (1 - self.at_low)


class LogUniform(Uniform):
    """Any order of magnitude from `low` to `high` is equally likely."""

    log = True


def as_prior(name: str, given: Any) -> Uniform:
    """A parameter's prior. A `Range` stands for the one that is uniform on its scale."""
    if isinstance(given, Uniform):
        return given
    what = f"The prior of {name}"
    if not isinstance(given, Range):
        raise InputError(f"{what} is {given!r}. It must be a Uniform, a LogUniform or a Range.")
    check_span(what, given)
    check_interval(what, given)
    return (LogUniform if given.log else Uniform)(*given.ends())
