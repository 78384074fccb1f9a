"""Gives a job empty caches of its own, and leaves the user's as they are.

A function under `functools.cache` may remember a file as it once was, and nobody saw which file
that was. With an empty cache the function opens the file again, and the sweep can note it.
"""

from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

from motorloop.fingerprint.values import Fingerprint

Value = TypeVar("Value")


def with_empty_caches(value: Value) -> Value:
    """A copy in which each cached function has a new cache. All that leads to none is shared.

    A class is never copied, nor is code whose globals are assigned, since the copy could behave
    differently. The caches behind these stay the user's, as a `Fingerprint` of the result shows.
    """
    found = Fingerprint(value)
    leading = _leading_to_caches(found)
    if not leading or any(found.assigned & _namespace(one).keys() for one in leading.values()):
        return value
    # `deepcopy` takes from this table what is already in it, and copies only the rest.
    copies = {key: one for key, one in found.reached.items() if key not in leading}
    unfilled = [one for one in leading.values() if isinstance(one, FunctionType | ModuleType)]
    for original in unfilled:
        copies[id(original)] = _unfilled_copy(original, leading)
    for cached in found.caches:
        function = copies.get(id(cached.__wrapped__), cached.__wrapped__)
        copies[id(cached)] = lru_cache(**cached.cache_parameters())(function)
    for original in unfilled:
        _fill(original, leading, copies)
    return deepcopy(value, copies)


def _leading_to_caches(found: Fingerprint) -> dict[int, Any]:
    """By id, the cached functions and the objects that refer to them, directly or not."""
    leading: dict[int, Any] = {}
    waiting = [id(cached) for cached in found.caches]
    while waiting:
        key = waiting.pop()
        if key not in leading and not isinstance(found.reached[key], type):
            leading[key] = found.reached[key]
            waiting += found.holders[key]
    return leading


def _namespace(value: Any) -> dict[str, Any]:
    if isinstance(value, ModuleType):
        return vars(value)
    return value.__globals__ if isinstance(value, FunctionType) else {}


def _leads(value: Any, leading: dict[int, Any]) -> bool:
    if type(value) is tuple:
        return any(_leads(item, leading) for item in value)
    return id(value) in leading


def _unfilled_copy(original: FunctionType | ModuleType, leading: dict[int, Any]) -> Any:
    """Functions may refer to each other in a circle, so all must exist before any is filled."""
    if isinstance(original, ModuleType):
        module = ModuleType(original.__name__)
        vars(module).update(vars(original))
        return module
    cells = list(original.__closure__ or ())
    for place, cell in enumerate(cells):
        with suppress(ValueError):  # it has no value yet
            if _leads(cell.cell_contents, leading):
                cells[place] = CellType()
    scope = dict(original.__globals__)
    function = FunctionType(original.__code__, scope, original.__name__, closure=tuple(cells))
    function.__qualname__ = original.__qualname__
    return function


def _fill(original: Any, leading: dict[int, Any], copies: dict[int, Any]) -> None:
    def copied(value: Any) -> Any:
        return deepcopy(value, copies) if _leads(value, leading) else value

    copy = copies[id(original)]
    _namespace(copy).update({name: copied(v) for name, v in _namespace(copy).items()})
    if isinstance(original, FunctionType):
        for attribute in ("__defaults__", "__kwdefaults__", "__dict__"):
            setattr(copy, attribute, copied(getattr(original, attribute)))
        for old, new in zip(original.__closure__ or (), copy.__closure__ or (), strict=True):
            if new is not old:
                new.cell_contents = copied(old.cell_contents)
