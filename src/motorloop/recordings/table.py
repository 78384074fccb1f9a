"""The numbers of a file, whatever held them, and their division into trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from motorloop.recordings.activities import CLOCKS
from motorloop.recordings.formats import Format
from motorloop.recordings.labels import Column, describe, select, with_units
from motorloop.recordings.options import Options


@dataclass(frozen=True)
class Table:
    """Columns of samples, with NaN for those that are missing.

    Attributes
    ----------
    lines
        The line of the file that each row came from, or the sample's number in a binary file.
    rate
        The rate in Hz, if the file states one.
    headers
        The lines that repeat the header.
    faults
        What is wrong with each line that could not be read.
    """

    format: Format
    values: dict[Column, np.ndarray]
    lines: np.ndarray
    rate: float | None = None
    headers: Sequence[int] = ()
    faults: dict[int, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def clock(self) -> Column | None:
        """The column of times or frame numbers."""
        return next((column for column in self.values if column.key in CLOCKS), None)

    def trials(self) -> list["Table"]:
        """The stretches between restarts of the clock. Without a clock, headers divide them."""
        edges = [0, *self._restarts(), len(self.lines)]
        return [self._rows(start, stop) for start, stop in pairwise(edges)]

    def _restarts(self) -> list[int]:
        rows = {int(row) for row in np.searchsorted(self.lines, self.headers)}
        if self.clock and (known := np.flatnonzero(np.isfinite(self.values[self.clock]))).size > 1:
            stamps = self.values[self.clock][known]
            steps = np.diff(stamps)
            # A header on each page does not start a trial, nor does one stamp that is out of order.
            if rows:
                rows -= set(known[1:][(steps > 0) & (steps < 1.5 * np.median(steps))].tolist())
            falls = np.flatnonzero(steps < 0)
            halfway = (stamps[falls] + stamps[0]) / 2
            following = stamps[np.minimum(falls + 2, len(stamps) - 1)]
            resets = (following < halfway) & (stamps[falls - 1] > halfway)
            rows |= set(known[falls[resets] + 1].tolist())
        return sorted(rows - {0, len(self.lines)})

    def _rows(self, start: int, stop: int) -> "Table":
        """Some rows, with the faults among and around them, up to the nearest headers."""
        before = self.lines[start - 1] if start else 0
        after = self.lines[stop] if stop < len(self.lines) else np.inf
        before = max([before, *(line for line in self.headers if line < self.lines[start])])
        after = min([after, *(line for line in self.headers if line > self.lines[stop - 1])])
        return replace(
            self,
            values={column: values[start:stop] for column, values in self.values.items()},
            lines=self.lines[start:stop],
            headers=(),
            faults={line: fault for line, fault in self.faults.items() if before < line < after},
        )


def named_columns(
    format: Format, labels: Sequence[str], units: Sequence[str], options: Options
) -> list[Column]:
    """Those of a binary file's named channels that are worth reading."""
    columns = select(with_units(describe(labels, format, options.activity), units), options.columns)
    return [column for column in columns if column.key not in CLOCKS]
