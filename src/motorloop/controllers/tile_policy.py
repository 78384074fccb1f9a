"""Actions drawn from a softmax over tile-coded preferences, as an actor-critic learns them."""

import math
from typing import Any, Self

import numpy as np
import xarray as xr

from motorloop import storage
from motorloop.controllers.agent import Agent, Numbers
from motorloop.engine.tuples import with_item
from motorloop.errors import InputError
from motorloop.files import PathLike

_TABLES = {
    "ranges": ("observed", "bound"),
    "tiles": ("observed",),
    "offsets": ("tiling", "observed"),
    "actions": ("action", "value"),
    "preferences": ("tiling", "tile", "action"),
}
_SETTINGS = "period", "observe", "memory", "gains", "command_count"


def tile_of(observation: Any, ranges: Any, tiles: Any, offsets: Any) -> int:
    """The tile of one tiling that holds an observation. The outer tiles have no outer edge."""
    tile = 0
    for axis in range(len(offsets)):
        low, high, count = ranges[axis, 0], ranges[axis, 1], tiles[axis]
        place = (observation[axis] - low) / (high - low) * count + offsets[axis]
        tile = tile * int(count) + (int(min(place, count - 1)) if place > 0 else 0)
    return tile


def draw_softmax(preferences: Any, uniform: float) -> int:
    """An index, with chances in proportion to exp(preference), which replaces each preference."""
    best, total = -math.inf, 0.0
    for preference in preferences:
        best = max(best, preference)
    for index in range(len(preferences)):
        preferences[index] = math.exp(preferences[index] - best)
        total += preferences[index]
    left = uniform * total
    for index in range(len(preferences) - 1):
        left -= preferences[index]
        if left < 0:
            return index
    return len(preferences) - 1


class TilePolicy(Agent):
    """An agent that prefers each action by the sum of its weights in one tile of each tiling.

    Parameters
    ----------
    ranges, tiles
        For each observed value, the low and high end of its tiles, and how many there are.
    offsets
        Each tiling's shift along each observed value, in tiles.
    actions
        A row for each action.
    preferences
        Over (tiling, tile, action).
    greedy
        Whether to take the most preferred action, instead of drawing one as in learning.
    """

    ranges: np.ndarray
    tiles: np.ndarray
    offsets: np.ndarray
    actions: np.ndarray
    preferences: np.ndarray
    greedy: bool = False

    def check(self) -> None:
        super().check()
        sizes = {"observed": len(self.observe) + len(self.copies), "bound": 2}
        sizes |= {"tile": int(self.tiles.prod()), "value": len(self.action)}
        for name, axes in _TABLES.items():
            shape = getattr(self, name).shape
            sizes = dict(zip(axes, shape, strict=False)) | sizes
            if shape != (wanted := tuple(sizes.get(axis) for axis in axes)):
                raise InputError(f"TilePolicy.{name} has shape {shape}. It must be {wanted}.")

    @classmethod
    def from_dataset(cls, table: xr.Dataset, learner: int = 0) -> Self:
        """The controller in a saved policy, or that of one learner in a result of learning."""
        try:
            agent = storage.provenance(table)["agent"]
            table = table.isel(learner=learner, missing_dims="ignore")
            tables: Any = {
                name: table[name].transpose(*axes).values for name, axes in _TABLES.items()
            }
            return cls(
                **{name: agent[name] for name in _SETTINGS},
                **tables,
                greedy=agent.get("greedy", False),
            )
        except IndexError:
            count = table.sizes["learner"]
            raise InputError(f"learner is {learner}. They run from 0 to {count - 1}.") from None
        except KeyError:
            raise InputError(
                "This holds no policy. Give one that an actor-critic learned."
            ) from None

    @classmethod
    def load(cls, path: PathLike, learner: int = 0) -> Self:
        """Read a policy that was saved by `save`, or from `learn.actor_critic`."""
        return cls.from_dataset(storage.load(path), learner)

    def save(self, path: PathLike) -> None:
        """Write the policy as netCDF."""
        storage.save(self, path)

    def to_dataset(self) -> xr.Dataset:
        """The policy's tables, with its settings as their provenance."""
        agent = {name: getattr(self, name) for name in (*_SETTINGS, "greedy")}
        return as_dataset(vars(self)).assign_attrs(storage.stamp("policy", agent=agent))

    def step(  # type: ignore[override]
        self,
        states: Numbers,
        action: Numbers,
        gains: Numbers,
        observe: Numbers,
        copies: Numbers,
        normal: float,
    ) -> Numbers:
        summed = np.zeros(len(self.actions))
        for tiling in range(len(self.offsets)):
            tile = tile_of(observe + copies, self.ranges, self.tiles, self.offsets[tiling])
            for choice in range(len(summed)):
                summed[choice] += self.preferences[tiling, tile, choice]
        uniform = 0.5 * math.erfc(-normal * math.sqrt(0.5))
        chosen = summed.argmax() if self.greedy else draw_softmax(summed, uniform)
        for place in range(len(action)):
            action = with_item(action, place, self.actions[chosen, place])
        return self._taking(action, states, gains)


def as_dataset(tables: dict[str, Any]) -> xr.Dataset:
    """A policy's tables, labelled. One with an extra first axis has a value for each learner."""
    data = xr.Dataset()
    for name, axes in _TABLES.items():
        data[name] = ("learner", *axes)[-tables[name].ndim :], np.asarray(tables[name])
    data["preferences"].encoding = {"zlib": True, "complevel": 1}  # most tiles are never met
    return data
