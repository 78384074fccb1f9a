"""From a column's label to what it holds: the quantity, the plate and the unit."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from motorloop.errors import InputError
from motorloop.recordings.activities import CLOCKS, CORNERS, REACHING, STANDING, Activity
from motorloop.recordings.formats import Format
from motorloop.recordings.units import ANY_UNIT, CLOCK, SECONDS, TIME_UNIT, unit_symbol

NET = "net"  # the plate of a column that is known to cover all plates
SIDES = frozenset("lr")  # the plates of the left and the right foot

# Any text in closing brackets is a unit. Without brackets, only a known unit is: copx_cm, CopXCm.
_BRACKETED = re.compile(r"(.*)[(\[{](?!(?i:[xyz]|ap|ml)\W)([^(\[{]*)[)\]}]")
_SUFFIXED = re.compile(rf"(.+?)(?:[\W_]+(?:in[ _])?|(?=[A-Z][a-z]))({ANY_UNIT})\.?")

_PRIME = re.compile(r"[^'\"]*m\W?[xy] ?['\u2032\u2019].*", re.IGNORECASE)

_TIME = r"t|elapsed|(?:abs|rel|elapsed|mocap|real|sample|unix|system)?time(?:stamp)?"
_TIME_WITH_UNIT = re.compile(rf"(?:{_TIME})(?:in)?({TIME_UNIT})|(s|ms|secs?|seconds|minutes)")
_FRAME = r"(frame|sample)(s|no|number|index)?"
_QUANTITIES = {
    "cop": "cop|cent(?:re|er)ofpressure",
    "com": "co[gm]|cent(?:re|er)of(?:mass|gravity)",
    "f": "f|force|grf",
    "m": "m|moment",
}
_NET = "net|total|tot|all|combined|comb|sum|resultant|both|overall"
_DEVICE = "fp|plate|forceplate|platform|foot|feet|leg|board|plates"
_PLATE = (
    rf"((?:{_DEVICE})?(?:{_NET}|right|left|r|l|\d{{1,2}})(?:{_DEVICE})?|(?:{_DEVICE})[a-d]|^p\d)?"
)
_AXIS = "(?P<axis>[xyz]|ap|ml)"
_SIGNALS = [
    (quantity, re.compile(pattern))
    for quantity, words in _QUANTITIES.items()
    for pattern in (f"{_PLATE}(?:{words}){_PLATE}{_AXIS}{_PLATE}", f"{_AXIS}(?:{words}){_PLATE}")
]
# Words that mark a column as computed from a position, and so as no other plate's.
_DERIVED = re.compile(
    "vel|speed|acc|filt|smooth|raw|norm|mean|avg|std|rms|offset|cent(?:e?red)|detrend|target|err"
    "|diff|delta|range|path|dist|corr|pred|calc|zero|lowpass"
)
_LIKE_COP = re.compile(
    r"(?:(?<!s)cop|ofpressure)(?:[xyz]|ap|ml|.*(?:[xyz]|ap|ml)\d*$)|^(?:[xyz]|ap|ml)cop|p[xyz]\d*$"
)
_POINT = "(hand|wrist|finger|fingertip|pen|stylus|cursor|mouse|marker)?(pos|position|coord)?"
_REACHING = {
    "x": f"{_POINT}x{_POINT}|pos|position",
    "y": f"{_POINT}y{_POINT}",
    "z": f"{_POINT}z{_POINT}",
    "pressure": "(pen|stylus)?pressure",
}


class UnknownColumnError(InputError):
    """The user named a column that the table does not have."""


@dataclass(frozen=True)
class Column:
    """A column's place and label, its unit, which of our names it has, and for which plate.

    The place is -1 for a column that was computed from others.
    The key is empty for a column of no interest, and the plate if the label names none.
    `at_surface` marks a moment about the plate's surface, which BioWare writes as Mx'.
    `is_guess` marks a clock that was not named as one, and counts only if it runs like one.
    """

    place: int
    label: str
    unit: str | None = None
    key: str = ""
    plate: str = ""
    at_surface: bool = False
    is_guess: bool = False


def bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def is_position(key: str) -> bool:
    """Whether one of our names is that of a position, or of a moment that gives one."""
    return key.startswith("co") or key in ("mx", "my")


def plate_name(words: str) -> str:
    """One name for each way to call a plate: "1" for "fp1", "l" for "leftfoot", and so on."""
    name = re.sub(f"^(?:{_DEVICE})|(?:{_DEVICE})$", "", words) or words
    if re.fullmatch(f"{_NET}|combined.*", name):
        return NET
    return {"left": "l", "right": "r"}.get(name, name)


def describe(labels: Sequence[str], format: Format, activity: Activity = STANDING) -> list[Column]:
    """What the labels alone say about each column."""
    columns = []
    for place, label in enumerate(labels):
        name, unit = _name_and_unit(label)
        key, plate = _meaning(format.rename(name), activity)
        at_surface = key in ("mx", "my") and bool(_PRIME.fullmatch(label))
        columns.append(Column(place, label, unit, key, plate, at_surface))
    return columns


def with_units(columns: Sequence[Column], units: Sequence[str]) -> list[Column]:
    """The columns with the units from a row below their labels."""
    stated = dict(enumerate(map(unit_symbol, units)))
    for column in columns:
        unit = stated.get(column.place)
        if column.key and unit and column.unit not in (None, unit):
            raise InputError(f"{column.label!r} has the unit {unit!r} below it. Correct one.")
    return [replace(column, unit=stated.get(column.place) or column.unit) for column in columns]


def matching(columns: Sequence[Column], label: str) -> list[Column]:
    """The columns that a user means: by label, by label without its unit, or by number from 1."""
    name = bare(label) or None
    return (
        [column for column in columns if column.label.lower() == label.lower()]
        or [c for c in columns if name in (bare(c.label), _name_and_unit(c.label)[0])]
        or [column for column in columns if str(column.place + 1) == label]
    )


def select(columns: Sequence[Column], mapping: Mapping[str, str]) -> list[Column]:
    """The columns worth reading. Those in the user's mapping replace those found by name."""
    mapped = [_mapped(columns, key, label) for key, label in mapping.items()]
    taken = {column.place for column in mapped}
    free = [c for c in columns if c.place not in taken and c.key not in mapping]
    signals = [column for column in free if column.key and column.key not in CLOCKS]
    if any(key.startswith(("co", "m")) for key in mapping):
        is_com = any(key.startswith("com") for key in mapping)
        rivals = ("cop",) if is_com else ("cop", "com") if {"mx", "my"} & {*mapping} else ()
        signals = [column for column in signals if not column.key.startswith(rivals)]
    if {*"xyz"} & {*mapping}:  # any other axis may be that of another marker
        signals = [column for column in signals if column.key == "pressure"]
    signals = _best_source(_of_the_chosen_plate(signals, mapped, columns), mapped)
    if not any(map(is_position, mapping)):
        _check_no_other_plate(signals, free)
    return mapped + _numbered(signals) + ([] if {*CLOCKS} & {*mapping} else _clock(free))


def listed(columns: Sequence[Column], most: int = 12) -> str:
    labels = ", ".join(repr(column.label[:40]) for column in columns[:most])
    return labels + (", ..." if len(columns) > most else "")


@lru_cache(maxsize=4096)
def _name_and_unit(label: str) -> tuple[str, str | None]:
    text = label[:200].strip("'\"")
    match = _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    if match and bare(match[2]) and re.fullmatch(_PLATE, bare(match[2])):  # as in "Fz (left)"
        name, unit = _name_and_unit(match[1].strip())
        return name + bare(match[2]), unit
    if match:
        return bare(match[1]), unit_symbol(match[2])
    timed = _TIME_WITH_UNIT.fullmatch(bare(text))
    if timed and bare(text) not in ("times", "timestamps", "ts", "th"):
        return bare(text), unit_symbol(timed[1] or timed[2])
    return bare(text), None


@lru_cache(maxsize=4096)
def _meaning(name: str, activity: Activity) -> tuple[str, str]:
    """The key and the plate."""
    if re.fullmatch(_TIME, name) or (_TIME_WITH_UNIT.fullmatch(name) and name != "th"):
        return "time", ""
    if re.fullmatch(_FRAME, name):
        return "frame", ""
    if activity is REACHING:
        return next((key for key, words in _REACHING.items() if re.fullmatch(words, name)), ""), ""
    if name in CORNERS:
        return name, ""
    if ":" in name:
        key, plate = name.split(":")
        return ("", "") if _DERIVED.search(plate.replace("calcn", "")) else (key, plate_name(plate))
    for quantity, pattern in _SIGNALS:
        if (match := pattern.fullmatch(name)) and (
            key := quantity + match["axis"]
        ) in activity.keys:
            plate = "".join(part for part in match.groups("") if part != match["axis"])
            return key, plate_name(plate)
    return "", ""


def _of_the_chosen_plate(
    signals: list[Column], mapped: list[Column], columns: Sequence[Column]
) -> list[Column]:
    """The signals that belong with the positions or moments that the user named, if any."""
    chosen = [columns[column.place] for column in mapped if is_position(column.key)]
    if not chosen:
        return signals
    plates = {column.plate for column in chosen}
    if all(column.key for column in chosen) and len(plates) == 1:
        own = [replace(column, plate="") for column in signals if column.plate in plates]
        is_moment = any(column.key.startswith("m") for column in chosen)
        if is_moment or any(column.key.startswith("f") for column in own):
            return own
        return own + [c for c in signals if c.plate not in plates and not is_position(c.key)]
    # Unknown labels were chosen over known ones, so the other known ones may be another plate's.
    keys = {column.key for column in mapped if is_position(column.key)}
    if not any(column.key in keys for column in columns):
        return signals
    return [] if "mx" in keys or "my" in keys else [c for c in signals if not is_position(c.key)]


def _best_source(signals: list[Column], mapped: list[Column]) -> list[Column]:
    """The signals without those that give the same position less directly."""
    if any(column.key.startswith("cop") for column in mapped + signals):
        # With several plates, the moments show where each position is measured from.
        keys = [column.key for column in signals if column.key.startswith("cop")]
        kept = ("mx", "my") if len(keys) > len(set(keys)) else ()
        signals = [c for c in signals if c.key in kept or not c.key.startswith(("com", "m"))]
    primed = {(column.key, column.plate) for column in signals if column.at_surface}
    return [c for c in signals if c.at_surface or (c.key, c.plate) not in primed]


def _check_no_other_plate(signals: list[Column], columns: list[Column]) -> None:
    """Refuse to take one plate for all, where columns that were not understood look like more."""
    positions = [c for c in signals if is_position(c.key) and not c.key.startswith("com")]
    plates = {column.plate for column in positions}
    if not positions or NET in plates or plates >= SIDES:
        return
    names = {name for c in positions for name in (c.key, _name_and_unit(c.label)[0])}
    words = re.compile(f"(?<![a-z])(?:{'|'.join(names)})(?![a-z])")
    alike = []
    for column in columns:
        name = _name_and_unit(column.label)[0]
        if column.key or _DERIVED.search(name) or "/" in (column.unit or ""):
            continue
        spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", column.label).lower()
        if _LIKE_COP.search(name) or words.search(spaced):
            alike.append(column)
    if len(alike) >= min(2, len({column.key for column in positions})):
        raise InputError(
            f"has {listed(alike)} beside {listed(positions)}, which looks like another plate. "
            "Label the plates Left and Right, or 1 and 2, to have them combined. Or choose the "
            f"columns, as in --column {positions[0].key}={positions[0].place + 1}."
        )


def _mapped(columns: Sequence[Column], key: str, label: str) -> Column:
    found = matching(columns, label)
    if not found:
        raise UnknownColumnError(
            f"has no column {label!r} (--column {key}), only {listed(columns)}."
        )
    if len(found) > 1:
        raise InputError(
            f"has {len(found)} columns called {label!r}. Give the number of one, as in "
            f"--column {key}={found[0].place + 1}."
        )
    return replace(found[0], key=key, plate="", is_guess=False)


def _numbered(signals: list[Column]) -> list[Column]:
    """Where every name comes again, each round of names is a plate."""
    counts = Counter((column.key, column.plate) for column in signals)
    repeated = [column for column in signals if counts[column.key, column.plate] > 1]
    if not repeated:
        return signals
    if len(set(counts.values())) > 1 or not any(key[0] == "f" for key, _ in counts):
        first = repeated[0]
        raise InputError(
            f"has several columns for the same signal: {listed(repeated)}. Choose by label or "
            f"number, as in --column {first.key}={first.place + 1}."
        )
    seen: Counter[str] = Counter()
    numbered = []
    for column in signals:
        seen[column.key] += 1
        numbered.append(replace(column, plate=str(seen[column.key])))
    return numbered


def _clock(columns: list[Column]) -> list[Column]:
    """The best column for time, if there is any. Clock times are often coarser than numbers."""
    named = [c for c in columns if c.key == "time" and c.unit != CLOCK]
    with_unit = [column for column in named if column.unit in SECONDS]
    timed = [
        replace(column, key="time", is_guess=True)
        for units in (SECONDS, [CLOCK])
        for column in sorted(columns, key=lambda column: column.key != "time")
        if column.unit in units
    ]
    frames = [column for column in columns if column.key == "frame"]
    return (with_unit or named or timed or frames)[:1]
