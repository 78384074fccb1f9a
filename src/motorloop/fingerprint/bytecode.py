"""What a function reads, assigns and imports, found from its bytecode."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any


class Uses:
    """The names that a function uses, together with the functions that are defined inside it.

    Attributes
    ----------
    names
        All globals and attributes that it names.
    assigned
        Those to which it assigns.
    variables
        The values of the globals and enclosed variables that it reads, by name.
    imported
        The modules that it imports as it runs.
    """

    def __init__(self, function: FunctionType) -> None:
        scope = function.__globals__
        steps = list(_instructions(function.__code__))
        self.names = frozenset(step.argval for step in steps if step.opcode in dis.hasname)
        self.assigned = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_ATTR")}
        read = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        self.variables = {name: scope[name] for name in read if name in scope} | enclosed(function)
        self.imported = list(_imported(steps, function))


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The variables of a closure, by name."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            variables[name] = cell.cell_contents
    return variables


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported(steps: list[dis.Instruction], function: Any) -> Iterator[ModuleType]:
    load = function.__builtins__["__import__"]  # a model file's own looks beside that file
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # the function will meet the same error when it runs
                yield load(step.argval, function.__globals__, None, members.argval, level.argval)
