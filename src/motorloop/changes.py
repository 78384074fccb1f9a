"""Changes to parameters as people type them, in `--set`, in `--vary` and in a study file."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from motorloop.errors import InputError

BODY_WEIGHT = "plant.mass", "plant.gravity", "plant.height"
LARGEST = 1e30  # far above any quantity, and far below where products overflow

_UNITS = {"p": "N m/rad", "d": "N m s/rad", "slope": "1/s", "threshold": "rad"}
_UNITS |= {"mass": "kg", "height": "m", "inertia": "kg m²", "intensity": "N m √s"}
_UNITS |= {"stiffness": _UNITS["p"], "damping": _UNITS["d"]}


@dataclass(frozen=True)
class Mgh:
    """A gain as a multiple of the mgh of whichever body it is given to.

    It is no float, so that whatever takes only SI units refuses it.
    """

    multiple: float

    def __float__(self) -> float:
        return float(self.multiple)

    def __repr__(self) -> str:
        return f"{self.multiple!r}mgh"


def parse_value(text: str, mgh: float | None = None) -> Any:
    """A number, a multiple of mgh, true or false, or else the text itself.

    Without the body's `mgh`, a multiple of it is kept as an `Mgh`.
    """
    word = text.strip().lower().replace("−", "-")
    if word in ("true", "false"):
        return word == "true"
    if "," in word:
        raise InputError(f"{text!r} has a comma. Give one number, with a decimal point.")
    value: Any
    try:
        if word.endswith("mgh"):
            multiple = float(word.removesuffix("mgh").rstrip("* ") or 1)
            value = multiple * mgh if mgh else Mgh(multiple)
        else:
            value = int(word) if word.lstrip("+-").isdigit() else float(word)
    except ValueError:
        return word
    if not isinstance(value, int) and LARGEST < abs(float(value)) < math.inf:
        raise InputError(
            f"{text!r} is beyond {LARGEST:g}. Check its unit, or give inf for no limit."
        )
    return value


def changed(setup: Any, values: Mapping[str, Any]) -> Any:
    """`setup.replace(values)`, where a value may be an `Mgh` and a path may name one delay."""
    values = dict(values)
    if multiples := {path: v for path, v in values.items() if isinstance(v, Mgh)}:
        weighed = setup.replace({p: v for p, v in values.items() if p in ("plant", *BODY_WEIGHT)})
        for path, multiple in multiples.items():
            if not (mgh := mgh_of(weighed, path)):
                raise InputError(
                    f"{path} is {multiple!r}. It must be a finite number, in SI units: only a gain "
                    "or stiffness of a body that topples may be a multiple of mgh."
                )
            values[path] = float(multiple) * mgh
    if "delay" in values and any(path.startswith("delay.") for path in values):
        setup = setup.replace(delay=values.pop("delay"))
    return with_delay_paths(setup, values).replace(values) if values else setup


def with_delay_paths(setup: Any, paths: Iterable[str]) -> Any:
    """The preset or loop with a delay for each sensed signal, if a path names one."""
    names = [path.removeprefix("delay.") for path in paths if path.startswith("delay.")]
    if not (names and hasattr(setup, "plant")):
        return setup
    known = setup.parameters()
    if not (names := [name for name in names if f"delay.{name}" not in known]):
        return setup
    delay = setup.delay
    if not isinstance(delay, dict):
        sensed = setup.circuit.sensed if hasattr(setup, "circuit") else ()
        delay = dict.fromkeys(sensed or setup.plant.states, delay)
        delay |= (
            {} if getattr(setup, "blocks", None) else dict.fromkeys(setup.plant.states, setup.delay)
        )
    return setup.replace(delay=delay | {name: 0.0 for name in names if name not in delay})


def mgh_of(setup: Any, path: str) -> float | None:
    """The body's mgh, if the parameter may be given as a multiple of it."""
    is_gain = path.rpartition(".")[2] in ("p", "d", "stiffness") and not path.startswith("cost.")
    return getattr(getattr(setup, "plant", None), "mgh", None) if is_gain else None


def unit_of(setup: Any, path: str) -> str | None:
    """A parameter's unit, where it is known: for delays, and in loops of standing."""
    part, name = path.partition(".")[0], path.rpartition(".")[2]
    if part == "delay":
        return "s"
    is_known = mgh_of(setup, "p") and part in ("plant", "controller", "noise")
    return _UNITS.get(name) if is_known else None
