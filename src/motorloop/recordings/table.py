"""Delimited text as named numeric columns with units.

Errors name the line and the fault. The reader that opened the file adds the file's name.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from motorloop.errors import InputError

MAX_BYTES = 500_000_000
MAX_HEADER_LINE = 200

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SECONDS = {"s": 1.0, "ms": 0.001}
_SPELLINGS = {
    "m": "m|met(?:re|er)s?",
    "cm": "cm|centimet(?:re|er)s?",
    "mm": "mm|millimet(?:re|er)s?",
    "in": "in|inch|inches",
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|milliseconds?",
}
_UNIT = f"(?i:{'|'.join(_SPELLINGS.values())})"
# Any text in closing brackets is a unit. Without brackets, only a known unit is: copx_cm, CopXCm.
_BRACKETED = re.compile(r"(.*)[(\[{]([^(\[{]*)[)\]}]")
_SUFFIXED = re.compile(rf"(.+?)(?:[\W_]+(?:in[ _])?|(?=[A-Z][a-z]))({_UNIT})\.?")
# Where spaces separate the columns, those in `COP x (cm)` still belong to one label.
_SPACED = re.compile(rf'"[^"]*"|(?i:cop [xyz](?![a-z])|\S)+(?: *[(\[].*?[)\]]| {_UNIT}(?!\S))?')
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_SUMMARY = re.compile(r"\W*(total|sum|mean|average|median|sd|std|min|max)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A column's place, its label as written, its name in bare lower case, and its unit."""

    place: int
    label: str
    name: str
    unit: str | None


@dataclass(frozen=True)
class Table:
    """Columns, and their cells in rows that are indexed by line number."""

    columns: list[Column]
    cells: pd.DataFrame

    @property
    def lines(self) -> np.ndarray:
        """The line of the file that each row came from, counted from 1."""
        return self.cells.index.to_numpy()

    def named(self, pattern: str) -> list[Column]:
        """The columns whose whole name matches a regular expression."""
        return [column for column in self.columns if re.fullmatch(pattern, column.name)]

    def numbers(self, column: Column) -> np.ndarray:
        """A column's values. Every cell must hold a finite number."""
        cells = values = self.cells[column.place]
        if cells.dtype.kind not in "if":
            text = cells.astype(str).str.strip().str.replace("−", "-")
            commas, points = (text.str.contains(mark, regex=False) for mark in ",.")
            if commas.any() and points.any():
                line = max(commas.idxmax(), points.idxmax())
                raise InputError(
                    f"line {line}: {column.label!r} mixes commas and points, as in {text[line]!r}. "
                    "Write plain numbers with one decimal mark and no thousands separator."
                )
            values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        numbers = values.to_numpy(dtype=float)
        if (bad := self.lines[~np.isfinite(numbers)]).size:
            cell = str(cells[bad[0]]).strip()
            raise InputError(
                f"line {bad[0]}: {column.label!r} is {repr(cell) if cell else 'empty'}, not a "
                "finite number. Write plain numbers, as in -1234.5. Gaps are not filled in."
            )
        return numbers


def unit_symbol(text: str) -> str:
    """The symbol for a unit however it is spelt, or the text itself if the unit is unknown."""
    text = text.strip("()[]{} ")
    return next((s for s, names in _SPELLINGS.items() if re.fullmatch(names, text.lower())), text)


def read_table(path: Path, *, key: str, example: str) -> Table:
    """Read the table whose header has a column with a name that matches the pattern `key`.

    Whatever stands above that header is ignored. Errors suggest `example` as the column's label.
    """
    lines = _lines(path)
    headers = list(_headers(lines, key))
    if not headers:
        raise InputError(
            f"no header in the first {MAX_HEADER_LINE} lines names a column such as {example!r}. "
            "Name the column in a row above the numbers. Vendors' own layouts are not read."
        )
    # A title may mention the column too, but has no number below it.
    start, separator, columns, _ = next((h for h in headers if h[-1]), headers[-1])
    if (header := lines[start - 1]) in lines[start:]:
        again = lines.index(header, start) + 1
        raise InputError(f"line {again} repeats the header. Keep one trial a file.")
    rows = dict(_rows(lines, start))
    if rows and _is_unit_row(cells := _split(rows[min(rows)], separator), columns, separator):
        columns = [_with_unit(c, "".join(cells[c.place : c.place + 1])) for c in columns]
        del rows[min(rows)]
    if len(rows) < 2:
        raise InputError(f"fewer than two rows follow the header on line {start}. Export it again.")
    # A summary could pass for a sample. A subject called Max starts the first row as well.
    first, last = (_SUMMARY.match(rows[number]) for number in (min(rows), max(rows)))
    if last and not first:
        raise InputError(f"line {max(rows)} is a summary ({last[1]!r}), not a sample. Delete it.")
    return Table(columns, _parse(rows, separator, len(columns)))


def _lines(path: Path) -> list[str]:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"its {size / 1e6:,.0f} MB are above the limit of {MAX_BYTES / 1e6:,.0f} MB. "
                "Export one trial a file, with fewer columns."
            )
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror}). Give a readable file.") from error
    if "\0" in text:
        raise InputError("is binary (C3D, a workbook) or UTF-16 text. Export it as CSV in UTF-8.")
    if not text.strip():
        raise InputError("is empty. Export it again.")
    return text.split("\n")


def _rows(lines: list[str], start: int) -> Iterator[tuple[int, str]]:
    """The lines after line `start` that are neither empty nor comments, with their numbers."""
    for number, line in enumerate(lines[start:], start + 1):
        # A comment needs the space: #N/A and #DIV/0! are samples that a spreadsheet has lost.
        if line.lstrip(' \t\xa0,;|"') and line[:2].rstrip() != "#":
            yield number, line


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"is not a table ({error}). Export it as CSV.") from error
    return [cell.strip() for cell in cells]


def _headers(lines: list[str], key: str) -> Iterator[tuple[int, str, list[Column], bool]]:
    """Each line that names the key: its number, separator, columns, and whether values follow."""
    head = lines[: MAX_HEADER_LINE + 10]
    for number, line in enumerate(head[:MAX_HEADER_LINE], 1):
        line = unicodedata.normalize("NFKC", line[:100_000])
        if not re.search(key, _bare(line)):
            continue
        line = re.sub(rf"^[#%] *|,(?= {_UNIT}$)", "", line)
        for separator in [*(mark for mark in "\t;|," if mark in line), " "]:
            labels = _SPACED.findall(line) if separator == " " else _split(line, separator)
            columns = [_column(*label) for label in enumerate(labels)]
            if places := [c.place for c in columns if re.fullmatch(key, c.name)]:
                while not columns[-1].label:
                    columns.pop()
                below = (_split(row, separator) for _, row in _rows(head, number))
                cells = next((r for r in below if not _is_unit_row(r, columns, separator)), [])
                has_values = len(cells) >= len(columns) and bool(
                    _NUMBER.fullmatch(cells[places[0]]) or cells[places[0]].lower() in ("", "nan")
                )
                yield number, separator, columns, has_values
                break


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _column(place: int, label: str) -> Column:
    text = label.strip("'\"")
    match = _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    name, unit = match.groups() if match else (text, "")
    return Column(place, label, _bare(name), unit_symbol(unit) or None)


def _is_unit_row(cells: list[str], columns: list[Column], separator: str) -> bool:
    if separator == " " and len(cells) != len(columns):
        return False  # nothing says which column each unit belongs to
    has_unit = any(unit_symbol(cell) in _SPELLINGS for cell in cells)
    return has_unit and not any(_NUMBER.fullmatch(cell) for cell in cells)


def _with_unit(column: Column, cell: str) -> Column:
    unit = unit_symbol(cell).strip("-") or column.unit
    if column.unit not in (None, unit):
        raise InputError(f"{column.label!r} has the unit {unit!r} below it. Correct one of them.")
    return Column(column.place, column.label, column.name, unit)


def _parse(rows: dict[int, str], separator: str, width: int) -> pd.DataFrame:
    unclosed = "a quotation mark is not closed on its line. Remove it, or the cell's line break."
    # pandas pads short rows and cuts long ones in silence, though their cells may have shifted.
    for number, row in rows.items():
        if separator != " " and row.count(separator) == width - 1 and '"' not in row:
            continue
        if row.count('"') % 2:
            raise InputError(f"line {number}: {unclosed}")
        cells = _split(row, separator)
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"line {number} has {len(cells)} cell(s) but the header has {width}: {row[:60]!r}. "
                "Give each row one cell for each name, with the same separator. Decimal commas "
                "need tabs or semicolons between the cells."
            )
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join(rows.values())),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            usecols=range(width),
            skipinitialspace=True,
            na_filter=False,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(unclosed) from error
    if len(frame) != len(rows):
        raise InputError(unclosed)
    return frame.set_axis(np.fromiter(rows, dtype=int))
