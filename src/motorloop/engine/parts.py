"""What a plant, a controller and a source must provide.

A part's methods are ordinary scalar Python. Each argument after `self` names the signal that it
wants: one of the part's states or inputs, another of its methods, `time`, `step_time` (the time at
which the current step began) or `dt`.
"""

from typing import Any, ClassVar

from motorloop.engine.parameters import Parameters
from motorloop.errors import InputError

_NAME_LISTS = ("states", "commands", "inputs", "outputs")


class Part(Parameters):
    """What all parts share.

    A part with `states` defines either `derivative`, which returns their rates of change, or
    `step`, which returns their values one step later. States start at 0.
    """

    states: ClassVar[tuple[str, ...]] = ()
    inputs: ClassVar[tuple[str, ...]] = ()  # signals that only noise and timed inputs drive
    outputs: ClassVar[tuple[str, ...]] = ()  # methods that are recorded by default
    units: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for attribute in _NAME_LISTS:
            names = getattr(cls, attribute, ())
            is_list = isinstance(names, tuple | list)
            if not (is_list and all(isinstance(n, str) and n.isidentifier() for n in names)):
                raise InputError(
                    f"{cls.__name__}.{attribute} is {names!r}. It must be a tuple of names, "
                    'such as ("angle",).'
                )

    def check_step(self, dt: float) -> None:
        """Raise an `InputError` if this part's own step rule cannot take steps of `dt`."""


class Plant(Part):
    """A body. It may define `failed`, which ends a trial when it returns True."""

    commands: ClassVar[tuple[str, ...]] = ()  # the inputs that the controller drives


class Controller(Part):
    """A control law. `command` returns a value for each of the plant's commands.

    Its methods may also name the plant's states and methods, which arrive delayed. With a field
    `period`, in seconds, it acts only that often and its command is held in between.
    """


class Source(Part):
    """Noise or a timed input. `value` is added to the signal named by the field `on`.

    Its methods may also name `normal` (a standard normal draw, new each step), `white` (the same
    draw as white noise of unit intensity) and `signal` (the signal that it is added to). It may
    have a `period`, as a controller may.
    """

    def target(self, plant: Plant) -> str:
        """The signal that this source is added to: by default the plant's first input."""
        if name := getattr(self, "on", None) or next(iter([*plant.inputs, *plant.commands]), None):
            return name
        raise InputError(
            f"{type(plant).__name__} has no input for {type(self).__name__} to act on."
        )


def period_of(part: Part) -> Any:
    """The seconds between a clocked part's ticks, or None. A plant has no clock."""
    return None if isinstance(part, Plant) else getattr(part, "period", None)
