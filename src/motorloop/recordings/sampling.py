"""The sampling rate of a table, from its time column or from the user."""

import numpy as np

from motorloop.errors import InputError
from motorloop.recordings.table import SECONDS, Column, Table

MIN_RATE, MAX_RATE = 2, 20_000  # Hz; wide, yet seconds taken for milliseconds fall outside

_TIME = r"t|s|secs?|seconds|ms|elapsed|(abs|rel|elapsed|mocap|real|sample)?time(s|stamp)?"
_COUNTER = r"(frame|sample)(s|no|number|index)?"


def sampling_rate(table: Table, rate: float | None) -> float:
    """The rate in Hz. Rows must be evenly spaced, and agree with `rate` if that is given."""
    clock = _clock(table)
    if clock is None:
        if rate is None:
            raise InputError("has no time column such as 'Time[s]'. Give the rate in Hz: --rate.")
        _check_unbroken(table)
        return rate
    if clock.unit not in (None, *SECONDS):
        raise InputError(f"{clock.label!r} is in {clock.unit!r}. Export the times in s or ms.")

    stamps = table.numbers(clock)
    wobble, tolerance = _check_regular(stamps, table.lines, clock.label)
    steps, span = len(stamps) - 1, stamps[-1] - stamps[0]
    scale = SECONDS[clock.unit or "s"]
    found = float(steps / span / scale)
    if rate is not None:
        scales = [scale] if clock.unit else SECONDS.values()
        if any(abs(steps / rate / s - span) <= tolerance for s in scales):
            return rate
        raise InputError(
            f"--rate is {rate:g} Hz, but {clock.label!r} in {clock.unit or 's'} gives "
            f"{found:g} Hz. Correct the rate or the times."
        )
    if clock.unit is None:
        raise InputError(
            f"{clock.label!r} has no unit. Name it 'Time[s]' or 'Time[ms]', or give the rate: "
            f"--rate {found:g} if these are seconds."
        )
    if not MIN_RATE <= round(found, 6) <= MAX_RATE:
        raise InputError(
            f"{clock.label!r} gives a rate of {found:g} Hz, outside {MIN_RATE} to {MAX_RATE} Hz. "
            "Check the unit of the times."
        )
    # Rounded stamps make 60 Hz look like 60.0003: take a whole rate that fits them as well.
    is_whole = abs(steps / round(found) / scale - span) <= min(2 * wobble, tolerance) + 1e-8 * span
    return float(round(found)) if is_whole else found


def _clock(table: Table) -> Column | None:
    named = table.named(_TIME)
    timed = [column for column in table.columns if column.unit in SECONDS]
    return next(iter([column for column in named if column in timed] or named or timed), None)


def _check_regular(stamps: np.ndarray, lines: np.ndarray, label: str) -> tuple[float, float]:
    """How far the stamps stray from an even grid, and how far their rounding allows them to."""
    steps, span = np.diff(stamps), stamps[-1] - stamps[0]

    def fault(row: np.intp, what: str) -> InputError:
        move = f"goes from {stamps[row]:.15g} to {stamps[row + 1]:.15g}"
        return InputError(f"line {lines[row + 1]}: {label!r} {move}{what}")

    if (steps <= 0).any():
        raise fault(
            np.argmax(steps <= 0),
            ". Times must increase: keep one trial a file, and export enough decimals and no "
            "thousands separator.",
        )
    step = span / len(steps)
    exact = (d for d in range(6) if np.allclose(stamps.round(d), stamps, rtol=1e-15, atol=1e-9))
    # The last printed digit, and a little for six significant digits or single precision.
    tolerance = 10.0 ** -next(exact, 6) + min(1e-5 * span, 0.1 * step)
    wobble = np.abs(stamps - np.linspace(stamps[0], stamps[-1], len(stamps))).max()
    # One lost sample can hide within the last digit, but not among the steps.
    errors = np.abs(steps - step)
    if wobble > tolerance or errors.max() > 0.45 * step:
        raise fault(
            errors.argmax(),
            f", but the mean step is {step:.6g}. Gaps and irregular times are not filled in: "
            "keep one unbroken stretch, or resample it evenly.",
        )
    return wobble, tolerance


def _check_unbroken(table: Table) -> None:
    """Without times, only a frame count or the layout can show that samples were lost."""
    if counters := table.named(_COUNTER):
        _check_regular(table.numbers(counters[0]), table.lines, counters[0].label)
    elif np.ptp(spacing := np.diff(table.lines)):
        raise InputError(
            f"line {table.lines[spacing.argmax()] + 1} has no values, and with no time column "
            "that may be a gap. Delete the line if no sample is missing."
        )
