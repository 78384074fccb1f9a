"""The explicit Runge–Kutta schemes. In each, a stage starts from the rate of the one before."""

from typing import NamedTuple


class Scheme(NamedTuple):
    name: str
    shares: tuple[float, ...]  # each stage's time, as a share of the step
    weights: tuple[float, ...]  # of each stage's rate
    taps: int  # points through which a delay is interpolated
    longest_step: float  # as a share of the loop's fastest time constant

    @property
    def stages(self) -> int:
        return len(self.shares)


EULER = Scheme("euler", (0.0,), (1.0,), taps=2, longest_step=0.1)
RK4 = Scheme("rk4", (0.0, 0.5, 0.5, 1.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6), taps=4, longest_step=0.25)
SCHEMES = {scheme.name: scheme for scheme in (EULER, RK4)}
