"""What a file says about itself above its table: its rate, and its number of rows."""

import re

from motorloop.recordings.formats import Format

RATE_NAME = (
    r"(?:sampl(?:e|ing)|acquisition|analog|data|recording)[ _-]?(?:rate|freq(?:uency)?)"
    r"|samples per second|sampled at|srate|fs"
)
# These may also be the rate of a camera, a filter or a stimulus.
VAGUE_RATE_NAME = r"(?:frame[ _]?)?rate|freq(?:uency)?|sr|hz"

_VALUE = (
    r"[ _(\[]*(?:in )?(?P<before>k?hz)?[)\]\"]*[ \t:=,;|\"]+"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e\+?\d+)?) ?(?P<after>k?hz)?(?![\w.]*\w)"
)
_RATE = re.compile(rf"(?:(?<![a-z])(?:{RATE_NAME})|^\W*rate(?=\W*hz|.*\d ?k?hz)){_VALUE}", re.M)
_VAGUE_RATE = re.compile(rf"^\W*(?:{VAGUE_RATE_NAME}){_VALUE}", re.M)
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
    text = text.lower()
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
    rates = []
    for match in pattern.finditer(text):
        # "1,000" and "1.000" could each be one or a thousand, and one is too slow for a recording.
        number = re.sub(r"^(1)[.,](\d00)$", r"\1\2", match["number"])
        is_kilohertz = "khz" in (match["before"], match["after"])
        if is_kilohertz:
            number = match["number"]
        rates.append(float(number.replace(",", ".")) * (1000 if is_kilohertz else 1))
    return [rate for rate in rates if rate > 0]
