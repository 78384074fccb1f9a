"""Named starting points: the loops and learning settings of the papers."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Self

import numpy as np
import xarray as xr

from motorloop import learn
from motorloop.approximation import SecondOrder
from motorloop.controllers import (
    PD,
    GainTable,
    Intermittent,
    Rider,
    Threshold,
    TilePolicy,
    TurnSignal,
)
from motorloop.engine.parameters import NonNegative, Parameters, Positive
from motorloop.engine.parts import Controller, Plant, Source
from motorloop.errors import InputError, unknown
from motorloop.inputs import Push, Sine
from motorloop.learn import Arrival, Cost, Grid, LearnedGains, LearnedPolicies, Reward, Task, Tiles
from motorloop.learn.gains import default_actions
from motorloop.learn.transitions import Kernel
from motorloop.loop import Loop
from motorloop.noise import Held, White
from motorloop.oscillators import Adaptive, Joint, Matsuoka, Spring
from motorloop.plants import Arm, Bicycle, InvertedPendulum

BODY = InvertedPendulum()


class Preset(Parameters):
    """A body with its delay and noise. Its controller is given or learned."""

    plant: Plant = BODY
    delay: Any = 0.2
    noise: Source | Sequence[Source] | None = White(0.2)
    inputs: Source | Sequence[Source] | None = None

    def check(self) -> None:
        self.under(None)

    def under(self, controller: Controller | None) -> Loop:
        """The loop with any controller."""
        return Loop(self.plant, controller, self.delay, self.noise, self.inputs)

    def with_saved(self, saved: xr.Dataset) -> "Given":
        """The same body, delay and noise, under saved gains or a saved policy."""
        kind: Any = TilePolicy if "preferences" in saved else GainTable
        try:
            loop = self.under(kind.from_dataset(saved))
        except InputError as error:
            raise InputError(f"The saved controller does not suit this preset. {error}") from None
        return Given(
            plant=loop.plant,
            controller=loop.controller,
            delay=loop.delay,
            noise=getattr(self, "simulated_noise", None) or loop.noise,
            inputs=loop.inputs,
            reward=getattr(self, "reward", None),
        )

    def loop(self) -> Loop:
        """The loop with the preset's own controller."""
        raise NotImplementedError


class Given(Preset):
    """A controller that was designed by hand, or learned earlier."""

    controller: Controller | None = None
    reward: Reward | None = None  # that watches a simulation, and may end it

    def check(self) -> None:
        self.loop()

    def loop(self) -> Loop:
        return self.under(self.controller)


class Regulated(Preset):
    """Constant gains, from `learn.lqr`."""

    cost: Cost = Cost(error=500, effort=0.025)

    def loop(self) -> Loop:
        return self.under(learn.lqr(self.under(None), self.cost))


class Learned(Preset):
    """Gains for each state, from `learn.optimal_gains`."""

    cost: Cost = Cost(error=500, effort=0.025, p=0.001, d=0.05)
    discount: float = 0.99
    grid: Grid | None = None  # if not the one that `optimal_gains` chooses
    kernel: Kernel = "moments"
    max_d: Positive | None = None  # the largest D to choose from, if not the default
    simulated_noise: Source | None = None  # if not the noise that it learns in

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A copy with new values. A path such as `grid.max_angle` starts from the paper's grid."""
        changes = {**(changes or {}), **fields}
        if self.grid is None and any(str(path).lower().startswith("grid.") for path in changes):
            return super().replace(grid=Grid()).replace(changes)
        return super().replace(changes)

    def learn(self, **options: Any) -> LearnedGains:
        """Solve the decision process. `options` go to `optimal_gains`."""
        settings = {"grid": self.grid, "kernel": self.kernel, **options}
        loop = self.under(None)
        if self.max_d is not None:
            actions = default_actions(SecondOrder(loop))
            settings["actions"] = actions.replace(d=np.linspace(0, self.max_d, len(actions.d)))
        return learn.optimal_gains(loop, self.cost, self.discount, **settings)

    def with_gains(self, learned: LearnedGains) -> Loop:
        """The loop in which the learned gains are simulated."""
        return self.under(learned.controller).replace(noise=self.simulated_noise or self.noise)

    def loop(self) -> Loop:
        return self.with_gains(self.learn())


class Taught(Preset):
    """A policy from `learn.actor_critic`. By default, the reach of Kositsky and Barto (2001)."""

    plant: Plant = Arm()
    noise: Source | Sequence[Source] | None = Held(sd=0.01, period=0.2)
    reward: Reward = Arrival()
    period: Positive = 0.2
    duration: Positive = 20.0
    observe: tuple[str, ...] = ("position", "velocity")
    memory: int = 1
    initial: Any = None
    actions: np.ndarray = field(default_factory=lambda: np.arange(11) / 100)
    tiles: Tiles = Tiles({"position": (0, 0.1), "velocity": (-0.25, 0.25), "activation": (0, 0.1)})
    episodes: int = 1000
    critic_rate: NonNegative = 0.5
    actor_rate: NonNegative = 1.0
    discount: float = 0.9
    trace_decay: float = 0.9

    @property
    def task(self) -> Task:
        settings = self.period, self.duration, self.observe, self.memory
        return Task(self.under(None), self.reward, *settings, initial=self.initial)

    def learn(self, **options: Any) -> LearnedPolicies:
        """Teach learners. `options` go to `actor_critic`."""
        names = "episodes", "critic_rate", "actor_rate", "discount", "trace_decay"
        settings = {name: getattr(self, name) for name in names} | options
        return learn.actor_critic(self.task, self.actions, self.tiles, **settings)

    def loop(self) -> Loop:
        """The loop under one learner, which is always the same."""
        return self.under(self.learn(seed=0).controller)


def _alone(plant: Plant, signal: Source | None = None) -> Given:
    return Given(plant, delay=0.0, noise=None, inputs=signal)


_BICYCLE = _alone(Bicycle(), Push(size=1, start=0.5, duration=0.1)).replace(
    controller=Rider(lean_tilt=-1, lean_rate=-0.3, handle_tilt=2, handle_rate=0.6), delay=0.1
)
REACH = Taught()
_STAND = Taught(
    plant=BODY.replace(fall_angle=0.05),
    noise=White(0.2),
    reward=Reward(fall=-1),
    duration=60,
    observe=("angle", "velocity"),
    initial={"angle": (-0.01, 0.01)},
    actions=np.array([-8, -3, 0, 3, 8]),
    tiles=Tiles(
        {"angle": (-0.05, 0.05), "velocity": (-0.05, 0.05), "torque": (-8, 8)},
        tiles={"angle": 8, "velocity": 8, "torque": 3},
    ),
    actor_rate=4,
    discount=0.95,
)
_INTERMITTENT = Given(controller=Intermittent(p=0.25 * BODY.mgh, d=10))
_E = Learned(grid=Grid(), kernel="paper")
_FREE_GAINS = _E.replace(cost=Cost(error=500, effort=0.025))

PRESETS: dict[str, tuple[str, Preset]] = {
    "pd": ("continuous PD control", Given(controller=PD(p=0.8 * BODY.mgh, d=270))),
    "threshold": (
        "PD control beyond a threshold angle",
        Given(controller=Threshold(p=0.25 * BODY.mgh, d=100, threshold=0.004)),
    ),
    "intermittent": ("intermittent control", _INTERMITTENT),
    "pushed": (
        "intermittent control, pushed after 10 s",
        _INTERMITTENT.replace(inputs=Push(size=5, start=10, duration=0.1)),
    ),
    "optimal": ("optimal gains for each state, on a grid that suits the noise", Learned()),
    "row-a": ("intermittent, by hand", _INTERMITTENT),
    "row-b": ("LQR, no delay", Regulated(delay=0)),
    "row-c": ("free gains, no delay", _FREE_GAINS.replace(delay=0)),
    "row-d": ("free gains", _FREE_GAINS),
    "row-e": ("costly gains: the reference", _E),
    "row-f": ("error costs 10× more", _E.replace({"cost.error": 5000})),
    "row-g": ("effort costs 2× more", _E.replace({"cost.effort": 0.05})),
    "row-h": ("P costs 5× more", _E.replace({"cost.p": 0.005})),
    "row-i": ("D costs 50× less", _E.replace({"cost.d": 0.001})),
    "row-j": (
        "discount 0.985, simulated in 2× the noise",
        _E.replace(discount=0.985, simulated_noise=White(0.4)),
    ),
    "row-k": ("learned in 2× the noise", _E.replace(noise=White(0.4), simulated_noise=White(0.2))),
    "row-l": ("no delay", _E.replace(delay=0)),
    "matsuoka": ("Matsuoka's oscillator, running free", _alone(Matsuoka())),
    "entrained": (
        "an adaptive oscillator that follows a sine",
        _alone(Adaptive(), Sine(0.25, 2.4)),
    ),
    "joint": (
        "the same, driving a joint that is pushed",
        _alone(Joint(), Sine(80, 2.4)).replace(controller=Spring(Adaptive())),
    ),
    "bicycle": ("a bicycle whose rider recovers from a push", _BICYCLE),
    "bicycle-turn": (
        "the same rider, who leans into a turn",
        _BICYCLE.replace({"controller.lean_turn": 1}, inputs=TurnSignal(0.6, 1.8)),
    ),
    "reach": ("an arm that learns to reach by trial and error", REACH),
    "stand": ("a body that learns to stand from its falls alone", _STAND),
}


def get(name: str) -> Preset:
    """A preset by name. "row-a" to "row-l" are the rows of the paper's Fig. 5."""
    if name.lower() not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name.lower()][1]


def learnable(preset: Preset) -> Learned:
    """The preset, if it has something to learn."""
    if not isinstance(preset, Learned):
        raise InputError(
            "This preset's controller is not learned. Choose optimal, row-c to row-l, "
            "reach or stand."
        )
    return preset
