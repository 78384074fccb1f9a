"""Gymnasium environments. Importing this registers motorloop/Stance-v0, Reach-v0 and Bicycle-v0."""

try:
    import gymnasium
except ModuleNotFoundError as error:
    message = "motorloop.gym needs Gymnasium. Install it: pip install gymnasium"
    raise ModuleNotFoundError(message, name=error.name) from None

from motorloop.gym.environments import LoopEnv, VectorLoopEnv
from motorloop.gym.registered import TASKS

__all__ = ["LoopEnv", "VectorLoopEnv"]

for _name in TASKS:
    gymnasium.register(
        f"motorloop/{_name}-v0",
        "motorloop.gym.registered:NamedEnv",
        vector_entry_point="motorloop.gym.registered:NamedVectorEnv",
        kwargs={"name": _name},
    )
