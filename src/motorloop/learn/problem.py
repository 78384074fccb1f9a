"""What is to be optimised: the cost, the grid of states and the gains to choose from."""

from typing import Annotated, Any, Self

import numpy as np

from motorloop.checks import whole
from motorloop.engine.parameters import NonNegative, Parameters, Positive
from motorloop.engine.units import Unit
from motorloop.errors import InputError


class _Single(Parameters):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trials is not None:
            raise InputError(f"{type(self).__name__} takes one number for each parameter.")


class Cost(_Single):
    """The cost of one step: error·(θ² + θ'²) + effort·torque² + p·|P| + d·|D|.

    After a fall, each step costs `fall` for ever. Were a fall to end the costs instead, an optimal
    controller might choose to fall.
    """

    error: NonNegative
    effort: NonNegative
    p: NonNegative = 0.0
    d: NonNegative = 0.0
    fall: Positive = 100.0

    @property
    def weights(self) -> tuple[float, float, float, float]:
        return self.error, self.effort, self.p, self.d


def step_cost(weights: tuple[float, ...], angle: Any, velocity: Any, p: Any, d: Any) -> Any:
    """The cost of a step that does not end in a fall, given `Cost.weights`."""
    error, effort, per_p, per_d = weights
    torque, gains = p * angle + d * velocity, per_p * abs(p) + per_d * abs(d)
    return error * (angle * angle + velocity * velocity) + effort * torque * torque + gains


class Grid(_Single):
    """States from −max to +max in even steps, with `cells` of them on each side of 0.

    To leave the grid is to fall. The defaults are those of Takazawa et al. (2024).
    """

    max_angle: Annotated[Positive, Unit("rad")] = 0.05
    max_velocity: Annotated[Positive, Unit("rad/s")] = 0.03
    angle_cells: int = 50
    velocity_cells: int = 30

    def check(self) -> None:
        whole("Grid.angle_cells", self.angle_cells)
        whole("Grid.velocity_cells", self.velocity_cells)

    @classmethod
    def through(cls, angles: np.ndarray, velocities: np.ndarray) -> Self:
        """The grid that has these evenly spaced points."""
        for points in (angles, velocities):
            if len(points) % 2 == 0 or not np.allclose(points, -points[::-1]):
                raise InputError("This table's grid has no point at its centre, 0. Give a `grid`.")
        return cls(angles[-1], velocities[-1], len(angles) // 2, len(velocities) // 2)

    def refined(self, times: int) -> Self:
        """The same range, with each step cut into `times` parts."""
        times = whole("The grid's refinement", times)
        return self.replace(
            angle_cells=times * self.angle_cells, velocity_cells=times * self.velocity_cells
        )

    @property
    def shape(self) -> tuple[int, int]:
        return 2 * self.angle_cells + 1, 2 * self.velocity_cells + 1

    @property
    def steps(self) -> tuple[float, float]:
        return self.max_angle / self.angle_cells, self.max_velocity / self.velocity_cells

    @property
    def angles(self) -> np.ndarray:
        return np.arange(-self.angle_cells, self.angle_cells + 1) * self.steps[0]

    @property
    def velocities(self) -> np.ndarray:
        return np.arange(-self.velocity_cells, self.velocity_cells + 1) * self.steps[1]

    @property
    def states(self) -> tuple[np.ndarray, np.ndarray]:
        """Each state's angle and velocity, with the velocity changing fastest."""
        return np.repeat(self.angles, self.shape[1]), np.tile(self.velocities, self.shape[0])


class Actions(Parameters):
    """The gains to choose from: each value of `p` with each value of `d`, in SI units."""

    p: np.ndarray
    d: np.ndarray

    def check(self) -> None:
        for name in "pd":
            if getattr(self, name).ndim > 1:
                raise InputError(f"Actions.{name} must be a list of gains.")
            # The search steps between neighbours, and ties go to the first.
            object.__setattr__(self, name, np.unique(getattr(self, name)))
