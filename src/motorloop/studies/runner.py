"""What every study's protocol starts from."""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from motorloop.loop import Loop
from motorloop.simulation import simulate


@dataclass(frozen=True)
class Runner:
    """Simulates with the study's seed and threads."""

    seed: int
    threads: int

    def simulate(self, loop: Loop, duration: float, **options: Any) -> xr.Dataset:
        return simulate(loop, duration, seed=self.seed, threads=self.threads, **options)
