"""A loop posed as a problem of deciding: what is observed, how often, and what is rewarded."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np

from motorloop.checks import FINITE
from motorloop.controllers import Agent
from motorloop.engine.names import entry_names, shapes_of
from motorloop.engine.parameters import Parameters, Positive
from motorloop.engine.parts import Monitor
from motorloop.engine.units import Unit
from motorloop.errors import InputError, unknown
from motorloop.loop import Loop

MAX_PERIOD = 1_000_000  # steps, which Ctrl-C cannot interrupt


class Reward(Monitor):
    """What a decision earns. Define `rate`, `reward` or both; `finished` ends an episode.

    A decision earns the integral of `rate` over its period, `reward` as it stands at the period's
    end, and `fall` if the plant has failed. Where the others are negative, `fall` must be more so,
    or failing early pays.
    """

    fall: float = 0.0

    states = ("earned",)
    hooks = (*Monitor.hooks, "rate", "reward")

    def rate(self) -> float:
        return 0.0

    def reward(self) -> float:
        return 0.0

    def step(self, earned: float, rate: float, dt: float) -> float:
        return earned + rate * dt


class Task(Parameters):
    """Episodes in which an agent takes the place of the loop's controller.

    Parameters
    ----------
    loop, reward
        Any number in them may be an array, with a value for each learner or environment.
    period
        Seconds between decisions.
    duration
        An episode is cut off at the first decision at or after this many seconds.
    observe
        The plant's signals that the agent senses, after the loop's delay. By default its states.
    memory
        The agent also observes its own commands at this many earlier decisions.
    gains
        By default an action holds a value for each command. If this names signals, it holds a gain
        for each of them instead, and the command is −Σ gain·signal at every step.
    initial
        States by name: a value, or a range (low, high) from which each episode draws one.
    dt, method
        As for `simulate`.
    """

    loop: Loop
    reward: Reward
    period: Annotated[Positive, Unit("s")]
    duration: Annotated[Positive, Unit("s")]
    observe: tuple[str, ...] | None = None
    memory: int = 0
    gains: tuple[str, ...] = ()
    initial: Any = None
    dt: Annotated[Positive, Unit("s")] = 0.001
    method: Literal["euler", "rk4", None] = None

    def check(self) -> None:
        for name in ("period", "duration", "dt"):
            if np.ndim(getattr(self, name)):
                raise InputError(f"Task.{name} has several values. It must be one.")
        if self.period / self.dt > MAX_PERIOD:
            raise InputError(
                f"Task.period is {self.period / self.dt:.3g} steps of dt, and the limit is "
                f"{MAX_PERIOD:,}. Shorten the period, or lengthen dt."
            )
        if "earned" not in self.reward.states:
            raise InputError(f'{type(self.reward).__name__}.states must include "earned".')
        self.closed().watched_by(self.reward)
        self.starts  # noqa: B018 (it checks them)

    @property
    def agent(self) -> Agent:
        """The controller whose actions are still to be chosen."""
        observe = self.loop.plant.states if self.observe is None else self.observe
        observe, gains = self._entries(observe), self._entries(self.gains)
        return Agent(self.period, observe, self.memory, gains, len(self.commands))

    @property
    def commands(self) -> list[str]:
        """The plant's commands, with each entry of a vector on its own."""
        return entry_names(shapes_of(self.loop.plant.commands, "commands"))

    def _entries(self, names: Any) -> Any:
        """Names of signals, with those of the plant's vector states replaced by their entries."""
        shapes = shapes_of(self.loop.plant.states, "states")
        names = (names,) if isinstance(names, str) else names
        if not isinstance(names, tuple | list | Mapping):
            return names  # the agent refuses it
        return tuple(
            e for n in names for e in (entry_names({n: shapes[n]}) if n in shapes else [n])
        )

    @property
    def observed(self) -> list[str]:
        """What each value in an observation is: signals, then commands from newest to oldest."""
        return [*self.agent.observe, *self.commands * self.memory]

    @property
    def starts(self) -> dict[str, tuple[float, float]]:
        """The range of each state that `initial` names."""
        if not isinstance(self.initial, Mapping | None):
            raise InputError(
                f'initial is {self.initial!r}. Give states by name: {{"angle": 0.01}}.'
            )
        ranges = {}
        for name, given in (self.initial or {}).items():
            if name not in (states := self._entries(self.loop.plant.states)):
                raise unknown("name in initial:", name, states)
            values = FINITE.numbers(f"initial {name}", given)
            if values.ndim and (isinstance(given, np.ndarray) or values.shape != (2,)):
                raise InputError(f"initial {name} must be one value, or a tuple (low, high).")
            ranges[name] = values.min(), values.max()
        return ranges

    def action_rows(self, actions: Any) -> np.ndarray:
        """Actions to choose from, with a row for each."""
        rows, names = (
            FINITE.numbers("actions", actions),
            self.agent.gains or self.commands,
        )
        rows = rows[:, np.newaxis] if rows.ndim == 1 and len(names) == 1 else rows
        if rows.shape[1:] != (len(names),):
            raise InputError(
                f"actions has shape {rows.shape}. Give a row for each, with a value for each of: "
                f"{', '.join(names)}."
            )
        return rows.copy()

    def _starting_values(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The loop alone does not know which signals the agent senses."""
        paths = [path.removeprefix("loop.") for path in changes if path.startswith("loop.delay.")]
        if not paths:
            return {}
        others = {path: v for path, v in changes.items() if not path.startswith("loop.delay.")}
        return {"loop.delay": self.replace(others).closed().delay_with_paths(paths)}

    def closed(self, controller: Agent | None = None) -> Loop:
        """The loop under a learned controller, or under an agent that does nothing."""
        return self.loop.replace(controller=controller or self.agent)
