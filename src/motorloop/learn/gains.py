"""Optimal feedback gains for each state, by dynamic programming."""

import warnings
from dataclasses import dataclass

import numpy as np
import xarray as xr

from motorloop import storage
from motorloop.approximation import SecondOrder
from motorloop.checks import POSITIVE, Rule, instance, require_memory, thread_count, whole
from motorloop.controllers import GainTable
from motorloop.display import Plottable
from motorloop.errors import InputError
from motorloop.files import PathLike
from motorloop.learn.problem import Actions, Cost, Grid, step_cost
from motorloop.learn.solver import Solver, build_process
from motorloop.learn.transitions import Kernel, keeps_moments, motion, warn_if_stuck
from motorloop.loop import Loop
from motorloop.parallel import Progress

_DISCOUNT = Rule("a number from 0 up to, but not including, 1", lambda x: (x >= 0) & (x < 1))


@dataclass(frozen=True, eq=False)
class LearnedGains(Plottable):
    """`table` has the `value` and the gains `p` and `d`, each over (angle, velocity)."""

    table: xr.Dataset

    @property
    def controller(self) -> GainTable:
        """The gains as a controller for any loop."""
        return GainTable.from_dataset(self.table)

    def to_dataset(self) -> xr.Dataset:
        """The table, which is what `motorloop.save` writes."""
        return self.table

    def save(self, path: PathLike) -> None:
        """Write the table and what produced it, as netCDF."""
        storage.save(self.table, path)

    @classmethod
    def load(cls, path: PathLike) -> "LearnedGains":
        """Read what `save` wrote."""
        if not {"value", "p", "d"} <= set(table := storage.load(path)):
            raise InputError(f"{path}: holds no learned gains. Give a file that `learn` wrote.")
        return cls(table)


def optimal_gains(
    loop: Loop,
    cost: Cost,
    discount: float = 0.99,
    *,
    grid: Grid | None = None,
    actions: Actions | None = None,
    kernel: Kernel = "paper",
    dt: float = 0.01,
    max_iterations: int = 1000,
    threads: int | None = None,
    progress: Progress | None = None,
) -> LearnedGains:
    """The gains P and D in each state that minimise the expected discounted cost.

    This solves the decision process of Takazawa et al. (2024), in which the delay is approximated
    to first order. The loop's controller and timed inputs are ignored.

    Parameters
    ----------
    discount
        The weight of the next step's cost, relative to this one's.
    grid
        The states. By default the paper's, `Grid()`.
    actions
        The gains to choose from. By default the paper's 21 × 21, scaled to the body: P from 0 to
        mgh, and D from 0 to 200 for an inertia of 60.
    kernel
        "paper" for the paper's transition chances, or "moments" to keep mean and variance.
    dt
        Seconds between decisions.

    Raises
    ------
    ConvergenceError
        If the Bellman equation does not hold to 1e-11 within `max_iterations`.
    """
    instance(cost, Cost, "cost")
    grid = instance(Grid() if grid is None else grid, Grid, "grid")
    discount, dt = _DISCOUNT.number("discount", discount), POSITIVE.number("dt", dt)
    moments, threads = keeps_moments(kernel), thread_count(threads)
    max_iterations = whole("max_iterations", max_iterations)
    body = SecondOrder(instance(loop, Loop, "loop"))
    actions = instance(default_actions(body) if actions is None else actions, Actions, "actions")
    count = len(actions.p) * len(actions.d)
    require_memory(400.0 * count, f"A set of {count:,} actions", "Use fewer gains.")

    p, d = np.asarray(actions.p), np.asarray(actions.d)
    moves = motion(loop, body, grid, p[:, np.newaxis], d, dt)
    warn_if_stuck(moves.spread, moments)
    solver = Solver(build_process(body, moves, cost, grid, actions, discount, moments), threads)
    values, chosen = solver.solve(max_iterations, progress)
    state = "angle", "velocity"
    settings = {"cost": cost, "discount": discount, "grid": grid, "actions": actions, "dt": dt}
    table = xr.Dataset(
        {
            "value": (state, values.copy()),
            "p": (state, p[chosen // len(d)], {"units": "N m/rad"}),
            "d": (state, d[chosen % len(d)], {"units": "N m s/rad"}),
        },
        {
            "angle": ("angle", grid.angles, {"units": "rad"}),
            "velocity": ("velocity", grid.velocities, {"units": "rad/s"}),
        },
        storage.stamp(
            "gains",
            loop=loop.replace(controller=None, inputs=None),
            kernel=kernel,
            bellman_residual=solver.residual,
            **settings,
        ),
    )
    gains = table["p"].values.ravel(), table["d"].values.ravel()
    if (dearest := step_cost(cost.weights, *grid.states, *gains).max()) > cost.fall:
        warnings.warn(
            f"A step costs up to {dearest:.3g}, and a step after a fall only {cost.fall:g}, so the "
            "controller may choose to fall. Raise the cost of `fall`.",
            stacklevel=2,
        )
    return LearnedGains(table)


def default_actions(body: SecondOrder) -> Actions:
    """The paper's gains, scaled to a body."""
    if not (hasattr(body.plant, "mgh") and body.mobility > 0):
        raise InputError(
            f"{type(body.plant).__name__} has no `mgh` by which to scale the paper's gains. "
            "Give the gains to choose from: actions=Actions(p=[...], d=[...])."
        )
    steps = np.arange(21)
    return Actions(p=steps * 0.05 * body.plant.mgh, d=steps * round(1 / body.mobility / 6, 9))
