"""Vicon Nexus text exports: sections with a rate each, and a row that names each device."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from motorloop.recordings.labels import Column, bare, plate_name

_TITLE = re.compile(
    r"[\ufeff\"]*(devices|trajectories|model outputs|joints|segments|events)[\s\",;]*", re.I
)
_OUTPUT = re.compile(r"(.*?)\W*(forces?|moments?|cop)", re.I)


def section_title(line: str) -> str | None:
    """The title in lower case, if this line starts a section."""
    match = _TITLE.fullmatch(line)
    return match[1].lower() if match else None


def sections(lines: Iterator[str]) -> Iterator[tuple[str, int, Iterator[str]]]:
    """Each section's title, the number of lines before it, and its own lines."""
    current = ("", 0)

    def section_of(numbered: tuple[int, str]) -> tuple[str, int]:
        nonlocal current
        number, line = numbered
        if not line[:1].isdigit() and (title := section_title(line)):
            current = (title, number)
        return current

    for (title, offset), numbered in groupby(enumerate(lines), section_of):
        yield title, offset, (line for _, line in numbered)


def with_devices(columns: Sequence[Column], devices: Sequence[str]) -> list[Column]:
    """The columns with their plates, from cells above them such as "Left plate - Force".

    A cell covers the columns up to the next one. Other outputs, such as raw voltages, are no
    forces even where they are labelled Fx.
    """
    if not any(map(_OUTPUT.fullmatch, devices)):
        return list(columns)
    named = []
    device = ""
    for column in columns:
        if column.place < len(devices) and devices[column.place]:
            device = devices[column.place]
        if column.key and device:
            output = _OUTPUT.fullmatch(device)
            plate = plate_name(bare(output[1])) if output else ""
            named.append(replace(column, key=column.key if output else "", plate=plate))
        else:
            named.append(column)
    return named
