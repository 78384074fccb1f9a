"""A part as compiled code sees it: a named tuple of the attributes that its methods read."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterator
from operator import itemgetter
from types import FunctionType
from typing import Any

import numpy as np

from motorloop.engine.capture import fingerprint
from motorloop.engine.layout import Layout
from motorloop.engine.parameters import Parameters, Table


def method_of(part: object, name: str) -> FunctionType | None:
    """The plain function behind one of a part's methods, or None."""
    member = getattr(type(part), name, None)
    return member if inspect.isfunction(member) and not hasattr(Parameters, name) else None


class View:
    """The parameters, tables, methods and inner parts that some methods of a part can reach.

    Floats are read from the table, so changing one compiles nothing. Booleans, integers and
    strings are written into the code.
    """

    def __init__(self, name: str, part: Parameters, wanted: set[str]) -> None:
        self.name, self.part = name, part
        self.methods: dict[str, FunctionType] = {}
        self.fingerprints: dict[str, str] = {}
        self.fields: dict[str, Any] = {}
        wanted, visited = set(wanted), set[str]()
        while pending := sorted(wanted - visited):
            visited.update(pending)
            for attribute in pending:
                if function := method_of(part, attribute):
                    self.methods[attribute] = function
                    self.fingerprints[attribute] = fingerprint(function, wanted)
        for attribute in sorted(wanted - self.methods.keys()):
            value = getattr(part, attribute, None)
            if isinstance(value, Parameters):
                self.fields[attribute] = View(f"{name}_{attribute}", value, wanted)
            elif (value := _compilable(value)) is not None:
                self.fields[attribute] = value
        self.fields = self.fields or {"_nothing": 0}  # Numba cannot call a method of an empty tuple

    def walk(self) -> Iterator["View"]:
        """This view and all those inside it."""
        yield self
        for value in self.fields.values():
            if isinstance(value, View):
                yield from value.walk()

    def source(self, layout: Layout, values: dict[Any, Any], tables: list[np.ndarray]) -> str:
        """Code that builds the tuple for one lane. Adds what it reads to `values` and `tables`."""
        arguments = []
        for attribute, value in self.fields.items():
            if isinstance(value, View):
                arguments.append(value.source(layout, values, tables))
            elif isinstance(value, Table):
                arguments.append(f"borrowed(tables[{len(tables)}])")
                tables.append(np.ascontiguousarray(value).view())
                tables[-1].flags.writeable = False
            elif isinstance(value, int | str):
                arguments.append(repr(value))
            else:
                arguments.append(layout.cell("parameter", (self.name, attribute)))
                values[self.name, attribute] = value
        return f"{self.name}_view({', '.join(arguments)})"

    def tuple_class(self, convert: Callable[[FunctionType], Any]) -> type:
        """The named tuple's class, with the part's methods passed through `convert`."""
        base: Any = namedtuple("View", self.fields, rename=True)  # type: ignore[misc]
        members: dict[str, Any] = {"_fields": tuple(self.fields)}  # also those named `_private`
        members |= {name: property(itemgetter(i)) for i, name in enumerate(self.fields)}
        members["_methods"] = {name: convert(method) for name, method in self.methods.items()}
        return type(type(self.part).__name__, (base,), members | members["_methods"])


def _compilable(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, tuple | list) and value and all(isinstance(v, int | float) for v in value):
        return np.array(value).view(Table)
    return value if isinstance(value, int | float | str | np.ndarray) else None
