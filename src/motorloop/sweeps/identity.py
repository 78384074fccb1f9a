"""A study's fingerprint, which changes whenever its numbers might.

It covers the values, and all code and data of the user's that they can reach. The engine's own
fingerprint stops at what can be compiled, whereas a job may use any Python object.
"""

import copyreg
import dis
import hashlib
import importlib
import os
import secrets
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import xarray as xr
from numba.core.dispatcher import Dispatcher

from motorloop.engine.cache import cache_folder, digest

_PACKAGE = Path(__file__).resolve().parents[1]
_COMPUTING = "numpy", "scipy", "numba"
_WRAPPERS: dict[type, str] = {property: "fget", cached_property: "func", Dispatcher: "py_func"}
_WRAPPERS |= dict.fromkeys([staticmethod, classmethod, type(cache(abs))], "__wrapped__")
_LOCKS = type(threading.Lock()), type(threading.RLock())
# What Python and dataclasses derive from the rest of a class, or keep only for messages.
_DERIVED = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_DERIVED |= {"__dataclass_fields__", "__dataclass_params__", "__repr__", "__annotate_func__"}


class Fingerprint:
    """`key`, and what was found on the way to it."""

    def __init__(self, *values: Any) -> None:
        self.files: set[str] = set()  # that a text or path names
        self.modules: set[ModuleType] = set()  # of the user's
        self.classes: list[type] = []  # of the user's
        self.late_imports: set[str] = set()  # their modules that are imported inside a function
        self.opaque: set[str] = set()  # the kinds of object whose state cannot be read
        self._hash, self._seen = hashlib.blake2b(digest_size=16), dict[Any, tuple[int, Any]]()
        try:
            self._add(release(), *values)
        except RecursionError:
            self._give_up("deeply nested object")
        self.key = self._hash.hexdigest()

    def _write(self, *words: Any) -> None:
        self._hash.update(ascii(words).encode())

    def _give_up(self, kind: str) -> None:
        self.opaque.add(kind)
        self._write(secrets.token_hex())

    def _add(self, *values: Any, names: frozenset[str] = frozenset()) -> None:
        """`names` are the attributes that the code at hand may read from a module."""
        self._write(len(values))
        for value in values:
            if type(value) in (bool, int, float, complex, bytes, type(None)):
                self._write(value)
            elif type(value) is str or isinstance(value, Path):
                self._write(value)
                if os.path.isfile(value):  # noqa: PTH113 (Path raises on a text that is too long)
                    self.files.add(os.fspath(value))
            elif type(value) is tuple:
                self._add(*value, names=names)
            elif (key := (id(value), isinstance(value, ModuleType) and names)) in self._seen:
                self._write("again", self._seen[key][0])
            else:
                self._seen[key] = len(self._seen), value  # held, so that its id stays its own
                self._add_object(value, names)

    def _add_object(self, value: Any, names: frozenset[str]) -> None:
        self._write(type(value).__qualname__)
        if isinstance(value, ModuleType):
            if self._is_users(value.__name__):
                self._write(file_digest(getattr(value, "__file__", None) or os.devnull))
                self._add(*((n, v) for n, v in vars(value).items() if n in names), names=names)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, type):
            self._write(value.__qualname__)
            if self._is_users(value.__module__):
                self.classes.append(value)
                members = [item for item in vars(value).items() if item[0] not in _DERIVED]
                self._add(value.__bases__, *members)
        elif isinstance(value, CodeType):
            self._write(value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames)
            self._add(*value.co_consts)
        elif type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self._write(value.dtype, value.shape)
            self._hash.update(value.tobytes())
        elif type(value) in (set, frozenset):
            self._add(*sorted(value, key=repr))
        else:
            self._add(*self._contents(value), names=names)

    def _contents(self, value: Any) -> tuple:
        if type(value) in (list, dict, MappingProxyType):
            return (*(value.items() if isinstance(value, Mapping) else value),)
        if isinstance(value, xr.Dataset | xr.DataArray):  # without their caches
            return (value.to_dict("array"),)
        if isinstance(value, type(cache(abs))) and self._is_users(value.__module__):
            value.cache_clear()  # so that the sweep sees any file that it reads
        for kind, attribute in _WRAPPERS.items():
            if isinstance(value, kind):
                return (getattr(value, attribute),)
        try:  # what pickle would save
            reducer: Any = copyreg.dispatch_table.get(type(value))
            parts = reducer(value) if reducer else value.__reduce_ex__(4)
            if isinstance(parts, str):
                return parts, sys.modules.get(getattr(value, "__module__", ""))
            return *parts[:3], *(tuple(items or ()) for items in parts[3:5])
        except Exception:
            if not isinstance(value, _LOCKS):
                self._give_up(type(value).__name__)
            return ()

    def _add_function(self, function: FunctionType) -> None:
        self._write(function.__qualname__)
        home = function.__globals__.get("__name__")
        if not self._is_users(home):  # though it may wrap something of theirs
            for cell in function.__closure__ or ():
                with suppress(ValueError):
                    self._add(cell.cell_contents)
            return
        codes = list(_nested(function.__code__))
        names = frozenset(name for code in codes for name in code.co_names)
        self._add(function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
        self._add(*references(function).items(), names=names)
        for module in _imported(codes, function.__globals__.get("__package__")):
            self._add(module, names=names)
            if module in self.modules:
                self.late_imports.add(module.__name__)

    def _is_users(self, name: str | None) -> bool:
        """Whether a module is the user's own. Of a library, note when it was installed."""
        module, top = sys.modules.get(name or ""), (name or "").partition(".")[0]
        is_built_in = top in sys.stdlib_module_names and not hasattr(module, "__file__")
        if name == "__main__" or not (is_built_in or _is_installed(module)):
            self.modules.update([module] if module else [])
            return True
        is_known = top in ("motorloop", *_COMPUTING, *sys.stdlib_module_names)
        files = [getattr(one, "__file__", None) for one in (module, sys.modules.get(top))]
        self._write(name, is_known or [Path(file).stat().st_mtime_ns for file in files if file])
        return False


def references(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that a function reads."""
    code, scope = function.__code__, function.__globals__
    steps = (step for one in _nested(code) for step in dis.get_instructions(one))
    names = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = {name: scope[name] for name in names if name in scope}
    return found | {name: cell.cell_contents for name, cell in cells}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imported(codes: list[CodeType], package: str | None) -> Iterator[ModuleType]:
    """The modules that some code imports as it runs."""
    for code in codes:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(Exception):  # the job will meet it too, and record it
                    scope = {"__package__": package}
                    yield __import__(step.argval, scope, None, members.argval, level.argval)


@cache
def release() -> str:
    """A hash of motorloop's own source, and the versions of the libraries that compute."""
    versions = [importlib.import_module(name).__version__ for name in _COMPUTING]
    sources = sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
    return digest(versions, [path.read_text(encoding="utf-8") for path in sources])


@cache
def _installed() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return tuple(os.path.realpath(folder) + os.sep for folder in [*folders, str(_PACKAGE)])


def _is_installed(module: ModuleType | None) -> bool:
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return any(os.path.realpath(place).startswith(_installed()) for place in places if place)


def is_input(path: str) -> bool:
    """False for the files of libraries, of the kernel cache and of the operating system."""
    others = os.path.realpath(cache_folder()) + os.sep, "/proc/", "/sys/", "/dev/"
    path = os.path.realpath(path) + os.sep
    return not (path.startswith(_installed() + others) or "__pycache__" in path)


def file_digest(path: str) -> str:
    """A hash of a file's content, or of the names in a folder. What is missing counts as empty."""
    with suppress(OSError):
        if Path(path).is_dir():
            return digest(sorted(entry.name for entry in Path(path).iterdir()))
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256().hexdigest()
