"""A controller that takes one action in each period, and remembers its last commands."""

from typing import Annotated, Any

from motorloop.checks import whole
from motorloop.engine.names import are_names
from motorloop.engine.parameters import Positive
from motorloop.engine.parts import Controller
from motorloop.engine.tuples import with_item
from motorloop.engine.units import Unit
from motorloop.errors import InputError

MAX_MEMORY = 64

Numbers = tuple[float, ...]


class Agent(Controller):
    """Holds the action in its states. Learners and environments set it; a subclass chooses it.

    Parameters
    ----------
    period
        Seconds between decisions.
    observe
        The plant's signals on which it decides. They arrive delayed.
    memory
        It also observes the commands of this many earlier decisions, without their noise: an
        efference copy.
    gains
        By default an action holds a value for each command. If this names signals, it holds a gain
        for each of them instead, and the command is −Σ gain·signal at every step.
    command_count
        How many commands the plant has.
    """

    period: Annotated[Positive, Unit("s")]
    observe: tuple[str, ...]
    memory: int
    gains: tuple[str, ...]
    command_count: int

    clock = "period"
    holds_command = False

    def check(self) -> None:
        for field in ("observe", "gains"):
            names = getattr(self, field)
            if not are_names(names := (names,) if isinstance(names, str) else names):
                raise InputError(f'{field} is {names!r}. It must name signals, as in ("angle",).')
            if len(set(names)) < len(names):
                raise InputError(f"{field} is {names!r}, which names a signal twice. Keep one.")
            object.__setattr__(self, field, tuple(names))
        if whole("memory", self.memory, least=0) > MAX_MEMORY:
            raise InputError(f"memory is {self.memory}. The limit is {MAX_MEMORY} decisions.")
        if not (self.observe or self.memory):
            raise InputError("There is nothing to observe. Name signals, or set a memory.")
        if self.gains and self.command_count != 1:
            raise InputError("Actions can be gains only where the plant has one command.")

    @property
    def action(self) -> tuple[str, ...]:
        return tuple(f"action{place}" for place in range(len(self.gains) or self.command_count))

    @property
    def copies(self) -> tuple[str, ...]:
        """The efference copy, newest first."""
        return tuple(f"copy{place}" for place in range(self.memory * self.command_count))

    @property
    def states(self) -> tuple[str, ...]:
        return (*self.action, *self.copies)

    def command(self, action: Numbers, gains: Numbers) -> Any:
        if len(gains) == 0:
            return action
        total = 0.0
        for place in range(len(gains)):
            total -= action[place] * gains[place]
        return (total,)

    @property
    def _pd(self) -> tuple[int, ...]:
        return tuple(self.gains.index(n) if n in self.gains else -1 for n in ("angle", "velocity"))

    def p_gain(self, action: Numbers) -> float:
        return action[self._pd[0]] if self._pd[0] >= 0 else 0.0

    def d_gain(self, action: Numbers) -> float:
        return action[self._pd[1]] if self._pd[1] >= 0 else 0.0

    def step(self, states: Numbers, action: Numbers, gains: Numbers, observe: Numbers) -> Numbers:
        return self._taking(action, states, gains)

    def _taking(self, action: Numbers, states: Numbers, sensed: Numbers) -> Numbers:
        """The states after a decision: the action, its commands, and then the older copies."""
        newest, result = action + self.command(action, sensed), states
        for place in range(len(states)):
            is_new = place < len(newest)
            value = newest[place] if is_new else states[place - self.command_count]
            result = with_item(result, place, value)
        return result
