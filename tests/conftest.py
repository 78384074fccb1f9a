import sys
from pathlib import Path

import pytest
from hypothesis import settings

import motorloop as ml
from motorloop.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings and reference values, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the recordings and reference values in ../shared")
    return folder


@pytest.fixture
def stance():
    """Intermittent control of the paper's body."""
    controller = ml.controllers.Intermittent(p=147.15, d=10)
    return ml.Loop(ml.plants.InvertedPendulum(), controller, 0.2, ml.noise.White(0.2))


@pytest.fixture
def linear(stance):
    """The same body under stable PD control."""
    return stance.replace(controller=ml.controllers.PD(p=400, d=200))


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    """Run a command line in a fresh folder. Returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["motorloop", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
