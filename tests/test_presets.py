"""Paths, units and spelling, for presets and for all else that has parameters."""

import copy
import pickle
from typing import Annotated

import pytest

import motorloop as ml
from motorloop.changes import Mgh, Spelling, changed, unit_symbol


class Light(ml.Plant):
    m: Annotated[ml.Positive, ml.Unit("kg")] = 2.0
    lengths: tuple[Annotated[ml.Positive, ml.Unit("m")], ...] = (1.0,)
    p: Annotated[float, ml.Unit("Pa")] = 1.0

    states = ("angle", "velocity")
    commands = ("torque",)

    @property
    def mgh(self):
        return 10 * self.m

    def derivative(self, velocity, torque):
        return velocity, torque


def test_a_preset_has_the_paths_of_its_loop_and_of_its_learning():
    preset = ml.presets.get("row-e").replace(
        {"cost.error": 9, "delay.angle": 0.1}, kernel="Moments"
    )
    assert preset.base.delay == preset.delay == {"angle": 0.1, "velocity": 0.2}
    assert preset.learning.cost.error == preset.cost.error == 9
    assert preset.kernel == "moments"
    assert pickle.loads(pickle.dumps(preset)) == copy.deepcopy(preset) == preset
    with pytest.raises(ml.InputError, match="Unknown parameter 'controller'"):
        preset.replace(controller=ml.controllers.PD(1, 1))


def test_one_signals_delay_can_be_set_at_any_depth(stance):
    shared = {"angle": 0.2, "velocity": 0.2}
    assert stance.replace({"delay.torque": 0.05}).delay == shared | {"torque": 0.05}
    both = stance.replace({"delay.angle": 0.1, "delay": 0.3})
    assert both.delay == {"angle": 0.1, "velocity": 0.3}
    task = ml.learn.Task(stance, ml.learn.Reward(), 0.1, 1, observe=("angle", "cop"))
    assert task.replace({"loop.delay.angle": 0.1}).loop.delay == shared | {"angle": 0.1, "cop": 0.2}
    varying = stance.replace(delay=ml.VaryingDelay("angle", longest=0.2))
    assert varying.replace({"delay.longest": 0.3}).delay.longest == 0.3
    parted = varying.replace({"delay.angle.longest": 0.3}).delay
    assert [parted[name].longest for name in shared] == [0.3, 0.2]
    with pytest.raises(ml.InputError, match="Did you mean 'torque'"):
        stance.replace({"delay.torgue": 0.1})


@pytest.mark.parametrize(
    ("preset", "path", "unit"),
    [
        ("pd", "controller.p", "N m/rad"),
        ("pd", "controller.d", "N m s/rad"),
        ("pd", "noise.intensity", "N m √s"),
        ("pd", "delay.angle", "s"),
        ("row-e", "cost.p", ""),
        ("row-e", "grid.max_angle", "rad"),
        ("reach", "plant.stiffness", "N/m"),
        ("reach", "noise.sd", "m"),
        ("reach", "reward.speed", "m/s"),
        ("joint", "controller.oscillator.rise_time", "s"),
        ("entrained", "inputs.amplitude", ""),
    ],
)
def test_units_come_from_the_fields(preset, path, unit):
    assert unit_symbol(ml.presets.get(preset), path) == unit


def test_a_users_fields_have_units_and_are_still_checked(tmp_path):
    loop = ml.Loop(Light(), ml.controllers.PD(1, 1))
    assert [unit_symbol(loop, f"plant.{p}") for p in ("m", "lengths.0")] == ["kg", "m"]
    assert changed(loop, {"controller.p": Mgh(0.5), "plant.m": 3}).controller.p == 15
    for path, value in [("plant.p", Mgh(1)), ("plant.p", "x"), ("plant.lengths.0", -1)]:
        with pytest.raises(ml.InputError, match="must be a finite number"):
            changed(loop, {path: value})


def test_a_study_finds_out_which_parameters_change_mgh(tmp_path):
    (tmp_path / "light.py").write_text(
        "import motorloop as ml\n"
        "class Light(ml.plants.InvertedPendulum):\n"
        "    load: float = 0.0\n"
        "    mgh = property(lambda self: 100 + self.load)\n"
        "loop = ml.Loop(Light(), ml.controllers.PD(1, 1))"
    )
    for varied, gains in [("load", [Mgh(1), Mgh(2)]), ("mass", [100, 200])]:
        (tmp_path / "s.toml").write_text(
            'preset = "light.py:loop"\njob = "simulate"\n'
            f'[grid]\ncontroller.p = ["1mgh", "2mgh"]\nplant.{varied} = [1, 2]'
        )
        assert ml.sweeps.read_study(tmp_path / "s.toml").arguments["axes"]["controller.p"] == gains


def test_letter_case_matters_only_where_it_tells_names_apart():
    spelling = Spelling(["plant.k", "plant.K", "plant.Kp", "plant.kP", "plant.A.0"])
    assert [spelling.of(p) for p in ("Plant.k", "plant.K", "PLANT.a.0")] == [
        "plant.k",
        "plant.K",
        "plant.A.0",
    ]
    with pytest.raises(ml.InputError, match="Kp or kP"):
        spelling.of("plant.kp")
    with pytest.raises(ml.InputError, match="twice"):
        spelling.of_keys({"plant.a.0": 1, "plant.A.0": 2}, "--set")
