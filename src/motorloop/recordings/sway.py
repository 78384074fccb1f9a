"""Front-back centre of pressure during stance: which column, which unit, and is it sway at all."""

import os
import re
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

import numpy as np
import xarray as xr

from motorloop.errors import InputError, unknown
from motorloop.recordings.sampling import MAX_RATE, MIN_RATE, sampling_rate
from motorloop.recordings.table import METRES, Column, Table, read_table, unit_symbol

# Metres. Quiet stance has a standard deviation of 1 to 20 mm; a foot is shorter than the range.
MIN_SD, MAX_SD, MAX_RANGE = 0.0002, 0.08, 0.5

_COP = "(net)?(cop|cent(re|er)ofpressure)(net)?"
_NO_RECORDING = re.compile(
    r"\.|~\$|(licen[cs]e|readme|copying|notice|changelog|citation)\b"
    r"|.*\.(md|rst|pdf|docx?|html|png|jpe?g|svg|py|ipynb|m|r|json|ya?ml|toml|ini|db)$",
    re.IGNORECASE,
)

PathLike = str | os.PathLike[str]


def read(
    path: PathLike, *, ap: str, unit: str | None = None, rate: float | None = None
) -> xr.Dataset:
    """Read one centre-of-pressure recording from delimited text.

    Parameters
    ----------
    path
        A text table with a column such as ``COPx[cm]``.
    ap
        The file's front-back (anteroposterior) axis: "x", "y" or "z".
    unit
        "m", "cm", "mm" or "in". Needed if the header has none, and must agree with it otherwise.
    rate
        Samples a second. Needed without times in a stated unit, and must agree with any times.

    Returns
    -------
    xarray.Dataset
        ``cop`` in metres over (trial, time), with one trial, neither centred nor filtered.
        ``time`` is in seconds from 0, and ``file`` holds the base name.
    """
    ap, unit = _check_options(ap, unit, rate)
    path = Path(path)
    try:
        table = read_table(path, key=_cop_name("[xyz]"), example=f"COP{ap}[cm]")
        cop = _metres(table, _cop_column(table, ap), unit)
        time = np.arange(len(cop)) / sampling_rate(table, rate)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    recording = xr.Dataset(
        {"cop": (("trial", "time"), cop[np.newaxis], {"units": "m"})},
        coords={"time": ("time", time, {"units": "s"}), "file": ("trial", [path.name])},
    )
    recording.encoding["source"] = str(path)
    return recording


def read_all(
    paths: PathLike | Iterable[PathLike],
    *,
    ap: str,
    unit: str | None = None,
    rate: float | None = None,
) -> tuple[list[xr.Dataset], dict[str, str]]:
    """Read files and folders as `read` does, carrying on past the files that fail.

    Returns the recordings, and the cause of each failure by the file's path. Bad options and
    paths that lead to no file raise an `InputError` before anything is read.
    """
    _check_options(ap, unit, rate)
    recordings, failures = [], {}
    for file in _files([paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            recordings.append(read(file, ap=ap, unit=unit, rate=rate))
        except InputError as error:
            failures[str(file)] = str(error).removeprefix(f"{file}: ")
    return recordings, failures


def _check_options(ap: str, unit: str | None, rate: float | None) -> tuple[str, str | None]:
    if (axis := str(ap).strip().lower()) not in ("x", "y", "z"):
        raise unknown("front-back axis (--ap)", ap, "xyz")
    if unit is not None and (unit := unit_symbol(str(unit))) not in METRES:
        raise unknown("unit (--unit)", unit, METRES)
    if rate is not None and not (isinstance(rate, Real) and MIN_RATE <= rate <= MAX_RATE):
        raise InputError(f"--rate is {rate!r}. Give a number from {MIN_RATE} to {MAX_RATE}, in Hz.")
    return axis, unit


def _files(paths: Iterable[PathLike]) -> list[Path]:
    """The files named and those in the folders named, each once."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        try:
            path.stat()
            found = sorted(filter(_is_candidate, path.iterdir())) if path.is_dir() else [path]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from error
        if not found:
            raise InputError(f"{path}: holds no recordings. Name the folder that has the files.")
        for file in found:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("No recordings were given. Name at least one file or folder.")
    return list(files.values())


def _is_candidate(path: Path) -> bool:
    return not (path.is_dir() or _NO_RECORDING.match(path.name))


def _cop_name(axis: str) -> str:
    return f"{_COP}{axis}|{axis}{_COP}"


def _cop_column(table: Table, ap: str) -> Column:
    columns = table.named(_cop_name(ap))
    if not columns:
        labels = ", ".join(repr(column.label) for column in table.named(_cop_name("[xyz]")))
        raise InputError(f"has no centre of pressure along {ap}, only {labels}. Check --ap.")
    if len(columns) > 1:
        labels = ", ".join(repr(column.label) for column in columns)
        raise InputError(f"has several columns along {ap}: {labels}. Rename all but one.")
    return columns[0]


def _check_loaded(table: Table, values: np.ndarray) -> None:
    """Plates write zeros for lost samples, which would pass for a step to the plate's centre."""
    forces = [column.place for column in table.named("f[xyz]")]
    for line, *cells in table.cells.loc[values == 0, forces].itertuples():
        if cells and not re.search("[1-9]", "".join(map(str, cells))):
            raise InputError(
                f"line {line}: the force and the centre of pressure are 0, so the plate was "
                "unloaded or the sample lost. Gaps are not filled in: keep one unbroken stretch."
            )


def _metres(table: Table, column: Column, unit: str | None) -> np.ndarray:
    label = repr(column.label)
    if column.unit not in (None, *METRES):
        raise InputError(f"{label} is in {column.unit!r}. Export it in one of {', '.join(METRES)}.")
    if unit and column.unit and unit != column.unit:
        raise InputError(f"{label} is in {column.unit}, but --unit is {unit}. Correct one of them.")
    if (unit := unit or column.unit) is None:
        raise InputError(f"{label} has no unit. Give --unit, one of {', '.join(METRES)}.")

    values = table.numbers(column)
    if (values == values[0]).all():
        raise InputError(f"{label} is constant at {values[0]:g}. Check --ap and the export.")
    _check_loaded(table, values)
    cop = values * METRES[unit]
    if cop.max() > cop.min() + MAX_RANGE:
        low, high = (f"{values[i]:g} (line {table.lines[i]})" for i in (cop.argmin(), cop.argmax()))
        raise InputError(
            f"{label} runs from {low} to {high} {unit}, more than the {MAX_RANGE} m that stance "
            "allows. Check the unit (header or --unit), and that the plate was always loaded."
        )
    if not MIN_SD <= cop.std() <= MAX_SD:
        raise InputError(
            f"{label}, read in {unit}, has a standard deviation of {cop.std() * 1e3:.3g} mm, but "
            f"sway has {MIN_SD * 1e3:g} to {MAX_SD * 1e3:g} mm. Check the unit (header or --unit), "
            "and that this is a whole trial."
        )
    return cop
