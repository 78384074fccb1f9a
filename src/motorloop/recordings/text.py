"""Lines of delimited text as a Table. They are parsed a block at a time, to bound memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from motorloop.errors import InputError
from motorloop.recordings.labels import Column
from motorloop.recordings.layout import (
    MAX_HEADER_LINE,
    MISSING,
    NUMBER,
    Layout,
    NoTableError,
    find_layout,
    is_blank,
    split,
)
from motorloop.recordings.options import Options
from motorloop.recordings.table import Table

BLOCK = 2048  # lines

_SUMMARY = re.compile(r"\W*(total|sum|mean|average|median|sd|std|min|max)\b", re.IGNORECASE)


def read_text(path: Path, options: Options) -> list[Table]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        return [parse_lines(lines, options)]


def parse_lines(lines: Iterator[str], options: Options) -> Table:
    head = list(islice(lines, MAX_HEADER_LINE + 10))
    if any("\0" in line for line in head):
        raise InputError("is binary or UTF-16 text. Export it as CSV in UTF-8, .xlsx or .c3d.")
    if all(map(is_blank, head)):
        raise NoTableError("is empty. Export it again.")
    layout = find_layout(head, options)
    body = _Body(layout)
    rest, first = chain(head[layout.start :], lines), layout.start + 1
    while block := list(islice(rest, BLOCK)):
        body.add(block, first)
        first += len(block)
    return body.table(_stated_rate(layout, "".join(head[: layout.start])))


def _stated_rate(layout: Layout, preamble: str) -> float | None:
    match = re.search(layout.format.rate, preamble.lower()) if layout.format.rate else None
    return float(match[1].replace(",", ".")) if match else None


@dataclass
class _Body:
    """The rows below a header, as they are read."""

    layout: Layout
    blocks: list[np.ndarray] = field(default_factory=list)
    lines: list[np.ndarray] = field(default_factory=list)
    headers: list[int] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    # Text since the last row: a title or footer, unless more rows follow before any header.
    prose: dict[int, str] = field(default_factory=dict)
    marks: dict[Column, str] = field(default_factory=dict)

    def add(self, block: list[str], first: int) -> None:
        """Take lines, of which the first has the number `first`."""
        if (values := _plain_numbers(block, self.layout)) is not None:
            self._end_prose()
            lines = np.arange(first, first + len(block))
        else:
            parsed = ((number, self._row(line, number)) for number, line in enumerate(block, first))
            rows = {number: row for number, row in parsed if row}
            values, lines = np.array(list(rows.values())), np.fromiter(rows, dtype=int)
        if len(lines):
            self.blocks.append(values)
            self.lines.append(lines)

    def table(self, rate: float | None) -> Table:
        if not self.blocks:
            faults = chain(self.faults.items(), self.prose.items())
            causes = (f"line {line}: {fault}" for line, fault in faults)
            raise InputError(next(causes, "has no rows below its header. Export it again."))
        values = {
            column: np.concatenate([block[:, index] for block in self.blocks])
            for index, column in enumerate(self.layout.columns)
        }
        lines = np.concatenate(self.lines)
        notes = [f"Text from line {min(self.prose)} on was left out."] if self.prose else []
        return Table(self.layout.format, values, lines, rate, self.headers, self.faults, notes)

    def _row(self, line: str, number: int) -> list[float] | None:
        if line.strip().lstrip("\ufeff") == self.layout.header:
            self.headers.append(number)
            self.prose.clear()
        elif not is_blank(line) and line.strip() != self.layout.units:
            try:
                row = self._numbers(line)
            except InputError as error:
                is_sample = NUMBER.match(line.lstrip(' \t,;|"'))
                (self.faults if is_sample else self.prose)[number] = str(error)
            else:
                self._end_prose()
                return row
        return None

    def _end_prose(self) -> None:
        self.faults.update(self.prose)
        self.prose.clear()

    def _numbers(self, line: str) -> list[float]:
        if line.count('"') % 2:
            raise InputError("a quotation mark is not closed. Remove it, or the cell's line break.")
        cells, width = split(line, self.layout.separator), self.layout.width
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"has {len(cells)} cell(s) but the table has {width}: {line.strip()[:60]!r}. "
                "Give each row one cell for each column, with the same separator. Decimal commas "
                "need tabs or semicolons between the cells."
            )
        if _is_summary(line, self.layout):
            raise InputError("is a summary, not a sample. Delete it.")
        return [self._number(cells[column.place], column) for column in self.layout.columns]

    def _number(self, cell: str, column: Column) -> float:
        if MISSING.fullmatch(cell):
            return np.nan
        if not NUMBER.fullmatch(cell):
            raise InputError(f"{column.label!r} is {cell[:40]!r}. Write numbers as in -1234.5.")
        marks = re.findall("[.,]", cell)
        if marks and marks != [self.marks.setdefault(column, marks[-1])]:
            raise InputError(
                f"{column.label!r} mixes commas and points, as in {cell!r}. Write numbers with "
                "one decimal mark and no thousands separator."
            )
        return float(cell.replace(",", ".").replace("−", "-"))


def _is_summary(line: str, layout: Layout) -> bool:
    """Only a clock tells a row called Max from the rows of a subject called Max."""
    has_clock = any(column.key == "time" for column in layout.columns)
    return not has_clock and bool(_SUMMARY.match(line))


def _plain_numbers(block: list[str], layout: Layout) -> np.ndarray | None:
    """The chosen columns at the speed of C, or None if any line needs a closer look."""
    separator, text = layout.separator, "".join(block)
    if '"' in text or "#" in text or _is_summary(block[-1], layout):
        return None
    if separator != "," and "," in text:
        if "." in text:
            return None
        block = [line.replace(",", ".") for line in block]
    if separator == " ":
        widths = {len(line.split()) for line in block}
    else:
        widths = {line.rstrip().rstrip(separator).count(separator) + 1 for line in block}
    if widths != {layout.width} or is_blank(block[0]):
        return None
    places = [column.place for column in layout.columns]
    try:
        values = np.loadtxt(block, delimiter=separator.strip(" ") or None, usecols=places, ndmin=2)
    except ValueError:
        return None
    return values if len(values) == len(block) else None
