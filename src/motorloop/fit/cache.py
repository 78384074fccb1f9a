"""Keeps preparations in the user's cache, as plain arrays under a key that covers their causes."""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from motorloop import ranges
from motorloop._version import __version__
from motorloop.engine.cache import cache_folder, digest
from motorloop.engine.parameters import plain
from motorloop.files import replacing
from motorloop.fit import (
    adequacy,
    bank,
    describing,
    learning,
    networks,
    priors,
    stationarity,
    windows,
)
from motorloop.fit import problem as problems
from motorloop.fit.learning import Learned
from motorloop.fit.problem import Problem

MAX_KEPT = 16
SAMPLE = 128  # draws
_MODULES = adequacy, bank, describing, learning, networks, priors, problems, stationarity, windows
_LIBRARIES = "numpy", "scipy", "scikit-learn"


def path_of(problem: Problem, draws: int, seed: int) -> Path:
    """The key covers the settings, the code, and the results of a small sample of the work.

    The sample catches what code cannot show: the engine, and any object or file that is read.
    """
    sample = [column.tobytes() for column in bank.simulate_chunk(problem, SAMPLE, [0]) or ()]
    settings = [getattr(problem, field.name) for field in fields(problem)]
    loop = problem.typical
    parts = [type(part) for part in loop.parts.values()]
    methods = [member for part in parts for kind in part.__mro__ for member in vars(kind).values()]
    key = digest(
        (draws, seed, sample, loop.describe()),
        [plain(setting) for setting in settings if not callable(setting)],
        list(_fingerprints([problem.loop, problem.summarise, problem.observe, *methods])),
        [Path(str(module.__file__)).read_bytes() for module in (*_MODULES, ranges)],
        (__version__, *map(version, _LIBRARIES)),
    )
    return cache_folder() / f"{key}.fit.npz"


def _fingerprints(candidates: list[Any]) -> Iterator[Any]:
    for function in candidates:
        if isinstance(function, FunctionType) and not function.__name__.startswith("_" * 2):
            yield function.__code__.co_code


def load(path: Path) -> Learned | None:
    """A file that is missing or damaged is a miss. The archive has a checksum for each array."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = {} if archive.zip.testzip() else dict(archive)
        learned = Learned.of_arrays(arrays) if arrays.pop("count") == len(arrays) else None
    except Exception:  # a damaged archive raises many kinds
        return None
    with suppress(OSError):
        os.utime(path)  # what is in use is kept longest
    return learned


def save(learned: Learned, path: Path) -> None:
    """Two processes may save at once: each file is whole, and both hold the same."""
    arrays = learned.arrays()
    try:
        with replacing(path) as draft:
            np.savez(draft, count=len(arrays), **arrays)
    except OSError as error:
        warnings.warn(
            f"The preparation could not be kept in {path.parent} ({error.strerror}), so it will be "
            "repeated. Set MOTORLOOP_CACHE to a folder that you can write to.",
            stacklevel=3,
        )
    with suppress(OSError):
        for old in sorted(path.parent.glob("*.fit.npz"), key=os.path.getmtime)[:-MAX_KEPT]:
            old.unlink()
