"""The units that recordings come in: their sizes in SI, and the ways people spell them."""

import re
from functools import lru_cache

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SECONDS = {"s": 1.0, "ms": 0.001, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "day": 86400.0}
CLOCK = "hh:mm:ss"  # the unit of a column of clock times, which are read as seconds
NEWTONS = {"N": 1.0, "kN": 1000.0, "kg": 9.80665, "lb": 4.4482216152605}
NEWTON_METRES = {
    "Nm": 1.0,
    "Ncm": 0.01,
    "Nmm": 0.001,
    "kNm": 1000.0,
    "lb in": NEWTONS["lb"] * METRES["in"],
    "lb ft": NEWTONS["lb"] * METRES["in"] * 12,
}

_SPELLINGS = {
    "m": "m|met(?:re|er)s?",
    "cm": "cm|centimet(?:re|er)s?",
    "mm": "mm|millimet(?:re|er)s?",
    "in": "in|inch|inches",
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "N": "n|newtons?",
    "kN": "kn",
    "kg": "kgf?",
    "lb": "lb[fs]?",
    "Nm": r"n[\W_]?m|m[\W_]n",
    "Ncm": r"n[\W_]?cm|cm[\W_]?n",
    "Nmm": r"n[\W_]?mm|mm[\W_]?n",
    "kNm": r"kn[\W_]?m",
    "lb in": r"lb[fs]?[\W_]?in|in[\W_]?lb[fs]?",
    "lb ft": r"lb[fs]?[\W_]?ft|ft[\W_]?lb[fs]?",
}
ANY_UNIT = f"(?i:{'|'.join(_SPELLINGS.values())})"
# These end a label as a unit only if it names a time: Fz_min is not in minutes.
_SPELLINGS |= {
    "us": "[uµμ]s(?:ec)?|micros|microseconds?",
    "ns": "ns|nanoseconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "day": "days?",
}
TIME_UNIT = "|".join(_SPELLINGS[symbol] for symbol in SECONDS)


@lru_cache(maxsize=4096)
def unit_symbol(text: str) -> str | None:
    """The symbol for a unit however it is spelt, or the text itself if the unit is unknown."""
    text = text.strip("()[]{} -")
    known = (symbol for symbol, names in _SPELLINGS.items() if re.fullmatch(names, text.lower()))
    return next(known, text) or None


def is_unit(text: str) -> bool:
    return unit_symbol(text) in _SPELLINGS
