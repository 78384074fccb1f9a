"""Turns a wiring into functions: compiled for the stepper, or plain Python for a few evaluations."""

import linecache
import math
import re
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from motorloop.engine import capture
from motorloop.engine.intrinsics import borrowed, count_numbers, floats
from motorloop.engine.jit import digest, inline, kernel
from motorloop.engine.stepper import build_stepper
from motorloop.engine.wiring import PHASES, Wiring
from motorloop.errors import CompileError

_COMPILE_ERRORS = NumbaError, UnsupportedBytecodeError
_COMPILED = {"floats": floats, "borrowed": borrowed}
_INTERPRETED = {"floats": lambda x: x if type(x) is tuple else (x,), "borrowed": lambda x: x}
_steppers: dict[str, Any] = {}
_interpreted: dict[str, dict[str, Any]] = {}
_lock = threading.Lock()


def compile_stepper(wiring: Wiring, width: int, delays_differ: bool, example: tuple) -> Any:
    """The compiled stepper, for arguments of the types in `example`."""
    key = digest(_key(wiring), width, delays_differ)
    with _lock:
        if key not in _steppers:
            _refuse_own_randomness(wiring)
            scope = _scope(wiring, _COMPILED, lambda method: capture.copy_for_numba(method, key))
            phases = {name: inline(scope[name]) for name in PHASES}
            advance = build_stepper(phases, wiring.layout, wiring.scheme, width, delays_differ)
            stepper = kernel(advance, key)
            try:
                stepper.compile(tuple(map(numba.typeof, example)))
            except _COMPILE_ERRORS:
                _blame_a_part(wiring, scope)
                raise
            _steppers[key] = stepper
    return _steppers[key]


def interpret(wiring: Wiring) -> dict[str, Any]:
    """The phases as plain Python functions."""
    if (key := _key(wiring)) not in _interpreted:
        _interpreted[key] = _scope(wiring, _INTERPRETED, lambda method: method)
    return _interpreted[key]


def _key(wiring: Wiring) -> str:
    views = [(list(v.fields), v.fingerprints) for view in wiring.views for v in view.walk()]
    tables = [(table.dtype, table.ndim) for table in wiring.tables]
    return digest(wiring.source, wiring.scheme, wiring.layout.sizes, views, tables)


def _scope(wiring: Wiring, helpers: dict, convert: Callable[[FunctionType], Any]) -> dict[str, Any]:
    """Run the wiring's source. Nothing in it comes from users but identifiers and reprs."""
    scope: dict[str, Any] = {"__name__": __name__, "sqrt": math.sqrt, **helpers}
    scope |= {block.upper(): row for block, row in wiring.layout.firsts._asdict().items()}
    for view in wiring.views:
        scope |= {f"{inner.name}_view": inner.tuple_class(convert) for inner in view.walk()}
    exec(compile(wiring.source, "<wiring>", "exec"), scope)
    return scope


def _refuse_own_randomness(wiring: Wiring) -> None:
    for view in (inner for view in wiring.views for inner in view.walk()):
        for method in view.methods.values():
            if capture.draws_random_numbers(method):
                raise CompileError(
                    f"{_place(method)} draws its own random numbers, which no seed would "
                    "reproduce. Add noise to the loop, or write a Source that takes `normal`."
                )


def _blame_a_part(wiring: Wiring, scope: dict[str, Any]) -> None:
    """Compile each method on its own, and raise for the first that fails."""
    lane = {"table": np.zeros((wiring.layout.height, 1)), "lane": 0, "tables": wiring.tables}
    for view in wiring.views:
        instance = eval(wiring.builders[view.name], scope, lane | _INTERPRETED)
        for name, count in wiring.calls[view.name].items():
            method = view.methods[name]
            signals = [numba.float64] * len(wiring.circuit.arguments(view.name, name))
            compiled = instance._methods[name]
            try:
                compiled.compile((numba.typeof(instance), *signals))
            except _COMPILE_ERRORS as error:
                raise CompileError(_explain(method, str(error))) from None
            result = compiled.nopython_signatures[0].return_type
            if count_numbers(result) != count:
                wanted = "one number" if count == 1 else f"a tuple of {count} numbers"
                raise CompileError(
                    f"{_place(method)} must return {wanted} on every path, but returns {result}."
                ) from None


def _place(method: FunctionType, file: str | None = None, line: int | None = None) -> str:
    file, line = file or method.__code__.co_filename, line or method.__code__.co_firstlineno
    return f'{method.__qualname__} (File "{file}", line {line})'


def _explain(method: FunctionType, report: str) -> str:
    """Cut Numba's report down to the innermost line of the user's code and the reason."""
    report = re.sub(r"\x1b\[[\d;]*m", "", report)
    places = re.findall(r'File "([^"]+)", line (\d+)', report)
    file, line = next((p for p in places if "numba" not in p[0].split("/")), (None, 0))
    noise = ("Failed in", "No implementation", "During:", "File ", "- Of which", "There are")
    reasons = [row.strip() for row in report.splitlines() if row.strip()]
    reason = next((row for row in reasons if not row.startswith(noise)), reasons[0])
    code = linecache.getline(file or "", int(line)).strip()
    return (
        f"Cannot compile {_place(method, file, int(line))}:\n    {code}\n{reason}\n"
        "A part's methods may use numbers, tuples, math, most of NumPy, and functions made of these."
    )
