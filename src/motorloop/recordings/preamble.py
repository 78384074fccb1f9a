"""What a file says about itself above its table: its rate, unit of length and size."""

import re
from decimal import Decimal

from motorloop.recordings.formats import Format
from motorloop.recordings.options import MAX_RATE, MIN_RATE
from motorloop.recordings.units import METRES, SECONDS, TIME_UNIT, unit_symbol

MAX_ROUNDING = 0.05  # of an interval: 0.008 s may be 120 Hz, but 0.01 s is not

_NAME = (
    r"(?<![a-z])"
    r"(?:(?:sampl(?:e|ing)|acquisition|analog|data|recording|measurement)"
    r"[ _-]?(?:rate|freq(?:uency)?)"
    r"|(?:abtast|mess)(?:rate|frequenz)|fr[ée]quence d.[ée]chantillonnage|frecuencia de muestreo"
    r"|samples per second|(?:sampled|recorded|acquired) at|fs(?= ?=)"
    r"|(?:(?:re|down|up)-?sampled|decimated|exported) (?:to|at)|(?:export|output)[ _]?rate)"
    r"|^\W*(?:fs|srate|rate(?=\W*hz|.*\d ?k?hz))"
)
# These may also be the rate of a camera, a filter or a stimulus.
_VAGUE_NAME = r"^\W*(?:(?:frame[ _]?)?rate|freq(?:uency)?|sr|hz)"
OTHER_SOURCES = "emg|eeg|ecg|(?<![a-z])imu|camera|video|marker|mocap|original|raw"
_OF_SOMETHING_ELSE = re.compile(rf"({OTHER_SOURCES})[\W_]*$")
_THOUSANDS = re.compile(r"(?<![\w.])(\d\d?)[ '’\u2009\u202f](\d{3})(?!\d)")  # as in 2 000
# After a comma that separates cells, the next comma is no decimal mark, but 2,000 is one number.
_NUMBER = r"(?P<number>(?:(?<!,)\d+,\d+|\d\d?,000(?!\d)|\d+(?:\.\d+)?)(?:e[-+]?\d{1,3})?)"
_BETWEEN = r"[)\]\"]*[ \t:=,;|\"]+"  # a name and its value
_END = r"(?![\w.]*\w)"
_VALUE = (
    rf"[ _(\[]*(?:in )?(?P<before>k?hz)?{_BETWEEN}{_NUMBER}"
    rf"(?! ?(?:[mu]?s|m?sec)\b) ?(?P<after>k?hz)?{_END}"
)
_TIME_VALUE = (
    rf"[ _(\[]*(?:in )?(?P<before>{TIME_UNIT})?{_BETWEEN}{_NUMBER}"
    rf" ?(?P<after>{TIME_UNIT})?(?![\w.:]*\w)"
)
_RATE = re.compile(f"(?:{_NAME}){_VALUE}", re.M)
_VAGUE_RATE = re.compile(_VAGUE_NAME + _VALUE, re.M)
_LONE_RATE = re.compile(rf"^\W*(?P<before>){_NUMBER} ?(?P<after>k?hz)\W*$", re.M)
_INTERVAL = re.compile(
    r"^\W*(?:sampl(?:e|ing)[ _-]?(?:interval|period)|time[ _]?step|dt|delta[ _]?t)" + _TIME_VALUE,
    re.M,
)
_DURATION = re.compile(
    r"^\W*(?:(?:trial|test|recording|measurement|acquisition)[ _])?duration" + _TIME_VALUE, re.M
)
_POSITION = "(?:cop|com|positions?|lengths?|distances?|coordinates?)"
_LENGTH_UNIT = re.compile(
    rf"(?:^\W*(?:units?(?: of {_POSITION})?|(?:all )?(?:{_POSITION}|values|data)(?: are| is)? in)"
    rf"|(?:^|[\t,;])[ #%\"]*{_POSITION}[ _]?units?){_BETWEEN}"
    r"[(\[]?(?P<unit>[a-z]+)[)\].\" ]*(?=$|[\t,;])",
    re.M,
)
_ROWS = re.compile(
    r"^\W*(?:nrows|datarows|samples \(#\)|no_of_samples|number of samples|total exported frames)"
    r"[ \t:=,;\"]+(\d{1,12})\b",
    re.M,
)


def stated_rate(text: str, format: Format, given: float | None = None) -> float | None:
    """The rate in Hz that these lines state, if they state just one.

    A vague statement such as "Frequency: 50" is never relied on. It is returned only where the
    user has `given` a rate, so that the two must agree. So is an interval, which may be rounded.
    """
    text = text.lower().replace("\xa0", " ")
    if format.rate and (match := re.search(format.rate, text, re.M)):
        return float(match[1].replace(",", "."))
    text = _THOUSANDS.sub(r"\1\2", text)
    rates = _rates(_RATE, text)
    if given is None:
        return rates[0] if len(set(rates)) == 1 else None
    vague = _rates(_VAGUE_RATE, text) + _rates(_LONE_RATE, text) + _interval_rates(text, given)
    rates = rates or [rate for rate in vague if MIN_RATE <= rate <= MAX_RATE]
    return min(rates, key=lambda rate: abs(rate - given), default=None)


def stated_unit(text: str) -> str | None:
    """The unit of length that these lines state, if they state just one."""
    units = {unit_symbol(match["unit"]) for match in _LENGTH_UNIT.finditer(text.lower())}
    lengths = units & METRES.keys()
    return lengths.pop() if len(lengths) == 1 else None


def stated_duration(text: str) -> float | None:
    """The duration in seconds that these lines announce, with its unit."""
    match = _DURATION.search(text.lower())
    if not match or not (unit := unit_symbol(match["before"] or match["after"] or "")):
        return None
    return float(match["number"].replace(",", ".")) * SECONDS[unit]


def stated_rows(text: str) -> int | None:
    """The number of samples that these lines announce."""
    match = _ROWS.search(text.lower())
    return int(match[1]) if match else None


def _interval_rates(text: str, given: float) -> list[float]:
    """Each rate that a stated interval may mean: the given one, if that rounds to the interval."""
    rates = []
    for match in _INTERVAL.finditer(text):
        number = Decimal(match["number"].replace(",", "."))
        rounding = 0.5 * float(f"1e{number.as_tuple().exponent}")
        interval = float(number)
        unit = unit_symbol(match["before"] or match["after"] or "")
        for seconds in [SECONDS[unit]] if unit else [SECONDS["s"], SECONDS["ms"]]:
            if abs(1 / (given * seconds) - interval) <= min(rounding, MAX_ROUNDING * interval):
                rates.append(given)
            elif interval * seconds > 0:
                rates.append(1 / (interval * seconds))
    return rates


def _rates(pattern: re.Pattern[str], text: str) -> list[float]:
    """Each rate that the text may state. "2,000" may be two or two thousand."""
    rates = []
    for match in pattern.finditer(text):
        before = text[max(0, match.start() - 20) : match.start()].rpartition("\n")[2]
        if _OF_SOMETHING_ELSE.search(before):
            continue
        rate = float(match["number"].replace(",", "."))
        if "khz" in (match["before"], match["after"]):
            rates.append(1000 * rate)
        elif re.fullmatch(r"\d\d?,\d00|\d\.\d00", match["number"]):
            rates += [r for r in (rate, 1000 * rate) if MIN_RATE <= r <= MAX_RATE]
        elif rate > 0:
            rates.append(rate)
    return rates
