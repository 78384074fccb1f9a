"""A folder's `.motorloop`: which command wrote the results there, and a checksum of each file."""

import hashlib
import html
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from motorloop.errors import InputError
from motorloop.report.commands import CLAIMS, OWN_REPORT, PAGE, SWEEP_RESULTS, reproduce_command

NAME = ".motorloop"
FORMAT = 2

_LARGE = 10**7  # bytes, from which a file's checksum is worth remembering
# Format 1 names no command. For the start of each report's title: the command, and its main file.
_FORMAT_1_TITLES = {
    "Simulation of ": ("simulate", "run.nc"),
    "Optimal gains for ": ("learn (gains)", "gains.nc"),
    "A policy for ": ("learn (policy)", "policy.nc"),
    "Stability of ": ("stability", ""),
    "Standing balance": ("analyze", ""),
    "Balance controllers": ("fit", ""),
    "Calibration of the stance fit": ("calibrate", ""),
    "Submovements": ("submovements", ""),
    "Sweep": ("sweep", SWEEP_RESULTS),
}
_FORMAT_1_STUDIES = {"stance", "arma", "reaching", "oscillator", "bicycle"}


class Manifest(NamedTuple):
    """`checksums` has a list for each file, since both versions count while it is replaced."""

    command: str
    checksums: dict[str, list[str]]


def checksum(path: Path) -> str:
    """The SHA-256 of a file's content."""
    status = path.stat()
    if status.st_size < _LARGE:
        return _sha256(path)
    return _remembered(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=16)
def _remembered(path: Path, *_status: int) -> str:
    return _sha256(path)


def to_text(manifest: Manifest) -> str:
    """The content of the file."""
    record = {"format": FORMAT, "command": manifest.command, "sha256": manifest.checksums}
    return json.dumps(record, indent=1)


def read(folder: Path) -> Manifest:
    """The folder's manifest. Without one, no file counts as ours."""
    path = folder / NAME
    if not (path.exists() or path.is_symlink()):
        return Manifest("", {})
    damaged = InputError(
        f"{path} is damaged, so motorloop cannot tell its earlier results from your files. Choose "
        "another folder, or move that file and the earlier results away."
    )
    if path.is_symlink() or not path.is_file():
        raise damaged
    text = path.read_text(encoding="ascii", errors="replace")
    if all(re.fullmatch("[0-9a-f]{64}", word) for word in text.split()):
        return _from_format_1(folder, set(text.split()))
    try:
        record = json.loads(text)
        is_newer = record["format"] > FORMAT
        checksums = {name: [*map(str, listed)] for name, listed in record["sha256"].items()}
        manifest = Manifest(str(record["command"]), checksums)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    if is_newer:
        raise InputError(f"{path} is from a later release. Upgrade, or choose another folder.")
    return manifest


def _from_format_1(folder: Path, marks: set[str]) -> Manifest:
    """Format 1 lists a hash of the report's title, a file's name and its content.

    It covers only tables and figures. The page, the claims and the main file were written before
    the manifest, so they count as unchanged if their times are still in that order.
    """
    page = folder / PAGE
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if not (found := re.search("<title>(.*?)</title>", text, re.DOTALL)):
        return Manifest("", {})
    title = html.unescape(found[1])

    def is_marked(path: Path) -> bool:
        start = f"{title}/{path.name}".encode(errors="replace")
        return path.is_file() and hashlib.sha256(start + path.read_bytes()).hexdigest() in marks

    candidates = [*folder.glob("*.csv"), *folder.glob("data/*.nc"), *folder.glob("figures/*")]
    marked = [path for path in candidates if is_marked(path)]
    has_claims = f"File: {CLAIMS}." in text
    studies = _FORMAT_1_STUDIES & {path.name.split("-")[0] for path in marked}
    command, main_file = next(
        (known for start, known in _FORMAT_1_TITLES.items() if title.startswith(start)),
        (reproduce_command(list(studies)) if has_claims and studies else OWN_REPORT, ""),
    )
    checksums = {path.relative_to(folder).as_posix(): [checksum(path)] for path in marked}
    finished = (folder / NAME).stat().st_mtime_ns
    is_in_order = all(path.stat().st_mtime_ns <= finished for path in marked)
    for name in filter(None, (PAGE, CLAIMS if has_claims else "", main_file)):
        path = folder / name
        is_unchanged = is_in_order and path.is_file() and path.stat().st_mtime_ns <= finished
        checksums[name] = [checksum(path)] if is_unchanged else []
    return Manifest(command, checksums)
