"""What a file says about itself above its table: its rate, and its number of rows."""

import re

from motorloop.recordings.formats import Format
from motorloop.recordings.options import MAX_RATE, MIN_RATE

_NAME = (
    r"(?<![a-z])"
    r"(?:(?:sampl(?:e|ing)|acquisition|analog|data|recording)[ _-]?(?:rate|freq(?:uency)?)"
    r"|samples per second|sampled at|fs(?= ?=))"
    r"|^\W*(?:fs|srate|rate(?=\W*hz|.*\d ?k?hz))"
)
# These may also be the rate of a camera, a filter or a stimulus.
_VAGUE_NAME = r"^\W*(?:(?:frame[ _]?)?rate|freq(?:uency)?|sr|hz)"
_OF_SOMETHING_ELSE = re.compile(r"(emg|eeg|ecg|camera|video|marker|mocap|original|raw)[\W_]*$")
# After a comma that separates cells, the next comma is no decimal mark.
_VALUE = (
    r"[ _(\[]*(?:in )?(?P<before>k?hz)?[)\]\"]*[ \t:=,;|\"]+"
    r"(?P<number>(?:(?<!,)\d+,\d+|\d+(?:\.\d+)?)(?:e\+?\d+)?)"
    r"(?! ?(?:[mu]?s|m?sec)\b) ?(?P<after>k?hz)?(?![\w.]*\w)"
)
_RATE = re.compile(f"(?:{_NAME}){_VALUE}", re.M)
_VAGUE_RATE = re.compile(_VAGUE_NAME + _VALUE, re.M)
_ROWS = re.compile(
    r"^\W*(?:nrows|datarows|samples \(#\)|no_of_samples|number of samples|total exported frames)"
    r"[ \t:=,;\"]+(\d{1,12})\b",
    re.M,
)


def stated_rate(text: str, format: Format, given: float | None = None) -> float | None:
    """The rate in Hz that these lines state, if they state just one.

    A vague statement such as "Frequency: 50" is never relied on. It is returned only where the
    user has `given` a rate, so that the two must agree.
    """
    text = text.lower().replace("\xa0", " ")
    if format.rate and (match := re.search(format.rate, text, re.M)):
        return float(match[1].replace(",", "."))
    rates = _rates(_RATE, text)
    if given is None:
        return rates[0] if len(set(rates)) == 1 else None
    return min(rates or _rates(_VAGUE_RATE, text), key=lambda rate: abs(rate - given), default=None)


def stated_rows(text: str) -> int | None:
    """The number of samples that these lines announce."""
    match = _ROWS.search(text.lower())
    return int(match[1]) if match else None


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
