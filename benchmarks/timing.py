"""Timing that is fair to both sides: compiled first, then run in turn, and the best run kept."""

import platform
import time
from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.table import Table


def best_times(contenders: dict[str, Callable[[], object]], repeats: int = 7) -> dict[str, float]:
    """Each contender's shortest time in seconds, after one run that is not counted."""
    times = {name: [] for name in contenders}
    for _ in range(repeats + 1):
        for name, run in contenders.items():
            began = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - began)
    return {name: min(runs[1:]) for name, runs in times.items()}


def peak_megabytes() -> float:
    """This process's peak resident memory, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, title=title, caption=f"Python {platform.python_version()}")
    for row in rows:
        table.add_row(*row)
    Console(width=110).print(table)
