"""Whether code or a file belongs to the user or to a library, and hashes of both."""

import hashlib
import importlib
import os
import site
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from motorloop.engine.cache import cache_folder, digest

_PACKAGE = Path(__file__).resolve().parents[1]
_COMPUTING = "numpy", "scipy", "numba"
_HEAP_TYPE = 1 << 9  # the flag of a class that was made while Python ran


@cache
def release() -> str:
    """A hash of motorloop's own source, and the versions of the libraries that compute."""
    versions = [importlib.import_module(name).__version__ for name in _COMPUTING]
    sources = sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
    return digest(versions, [path.read_text(encoding="utf-8") for path in sources])


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a library's module.

    The place of its file decides. Its name cannot, since a user's file may be called wave.py.
    """
    if namespace.get("__name__") == "__main__":
        return False
    if getattr(namespace.get("__spec__"), "origin", None) in ("built-in", "frozen"):
        return True
    places = [namespace.get("__file__"), *namespace.get("__path__", ())]
    return any(_is_installed(place) for place in places if place)


def is_library_class(kind: type) -> bool:
    """Whether a library holds this very class, under the name that the class gives."""
    if not kind.__flags__ & _HEAP_TYPE:
        return True
    found: Any = sys.modules.get(kind.__module__)
    if found is None or not is_library(vars(found)):
        return False
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is kind


def library_stamp(module: str) -> tuple[str, list[int]]:
    """A module's name, and when it was installed if `release` does not cover it."""
    package = module.partition(".")[0]
    if package in ("motorloop", *_COMPUTING) or package in sys.stdlib_module_names:
        return module, []
    files = [getattr(sys.modules.get(name), "__file__", None) for name in (module, package)]
    return module, [Path(file).stat().st_mtime_ns for file in files if file]


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return tuple(os.path.realpath(folder) + os.sep for folder in [*folders, str(_PACKAGE)])


@lru_cache(maxsize=1024)
def _is_installed(path: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(_library_folders())


def is_input(path: str) -> bool:
    """False for the files of libraries, of the kernel cache and of the operating system."""
    others = os.path.realpath(cache_folder()) + os.sep, "/proc/", "/sys/", "/dev/"
    path = os.path.realpath(path) + os.sep
    return not (path.startswith(_library_folders() + others) or "__pycache__" in path)


def file_digest(path: str) -> str:
    """A hash of a file's content, or of the names in a folder. What is missing counts as empty."""
    with suppress(OSError):
        if Path(path).is_dir():
            return digest(sorted(entry.name for entry in Path(path).iterdir()))
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256().hexdigest()
