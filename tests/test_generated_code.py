"""What the kernels of the presets are made of. Nothing here is timed."""

import platform
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

import motorloop as ml
from motorloop.engine.ensemble import Ensemble
from motorloop.engine.model import Model
from motorloop.engine.schemes import SCHEMES

# A vector's arithmetic, and that of a single double, in x86's and in Arm's assembly language.
ARITHMETIC = {
    "x86_64": (
        r"v?(add|sub|mul|div|fn?m(add|sub)\d+)pd",
        r"v?(add|sub|mul|div|fn?m(add|sub)\d+)sd",
    ),
    "aarch64": (r"f(add|sub|mul|div|mla)\s+v", r"f(add|sub|mul|div|madd)\s+d"),
}


def loop_of(name):
    """The preset's loop. What it learns does not change the code, so it learns little."""
    preset = ml.presets.get(name)
    return (preset.replace(episodes=1) if "episodes" in preset.parameters() else preset).loop()


@pytest.mark.skipif(platform.machine() not in ARITHMETIC, reason="needs x86-64 or Arm under Linux")
@pytest.mark.parametrize("name", ml.presets.PRESETS)
def test_every_preset_is_vectorised(name):
    circuit = loop_of(name).circuit
    model = Model(circuit, 0.001, circuit.default_record)
    for scheme in SCHEMES.values():
        kernel = Ensemble(model, scheme, 0, np.arange(64)).kernel
        advance = kernel.motion.assembly().partition("advance:")[2]
        on_vectors, on_one = (len(re.findall(p, advance)) for p in ARITHMETIC[platform.machine()])
        assert on_vectors >= 2 * len(model.equations.moving)
        assert on_one <= 2  # to find the step of the next sample

        # The C library takes one trial at a time. A tile policy needs it once for each decision.
        text = kernel.motion.text.partition("@advance")[2]
        called = set(re.findall(r"call double @(\w+)\(", text))
        assert called == ({"erfc"} if name in ("reach", "stand") else set())


def test_new_numbers_compile_nothing_and_new_signals_only_the_outputs(
    stance, monkeypatch, tmp_path
):
    loop = stance.replace(inputs=ml.inputs.Recorded([0, 1, 0], rate=1))
    ml.simulate(loop, 1, trials=9)
    compiled, emit = [], llvm.TargetMachine.emit_object
    monkeypatch.setenv("MOTORLOOP_CACHE", str(tmp_path))
    monkeypatch.setattr(
        llvm.TargetMachine, "emit_object", lambda *a: compiled.append(str(a[1])) or emit(*a)
    )
    changes = {"controller.p": np.linspace(140, 160, 9), "delay": 0.15, "inputs.samples": [1, 2, 3]}
    ml.simulate(loop.replace(changes), 1)
    assert compiled == []
    ml.simulate(loop, 1, trials=9, record=["push", "controller.d_gain", "controller.velocity"])
    assert ["@advance" in module for module in compiled] == [False]
