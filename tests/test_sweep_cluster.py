"""Sweeps on a real Dask scheduler with two worker processes, all on loopback."""

import functools
import importlib
import math
import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
import xarray as xr

import motorloop as ml

distributed = pytest.importorskip("distributed")

COST = ml.learn.Cost(error=1, effort=1)
HOST = "127.0.0.1"


@pytest.fixture(scope="module")
def client():
    import dask

    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            host=HOST,
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster.scheduler_address, set_as_default=False) as client,
    ):
        yield client


def test_the_numbers_are_those_of_threads(client, tmp_path):
    axes = {"controller.p": ml.sweeps.Range(100, 200), "plant.damping": [-1, 4]}
    study = "intermittent", axes, ml.sweeps.Simulate(duration=5)
    with pytest.warns(UserWarning, match="8 of 16 points failed"):
        here, there = (
            ml.sweep(*study, samples=8, **where)
            for where in ({}, {"scheduler": client.scheduler.address, "out": tmp_path})
        )
    xr.testing.assert_identical(here, there)


def test_workers_start_each_sweep_with_empty_caches(client, tmp_path):
    @functools.cache
    def read(name):
        return float((tmp_path / f"{name}.txt").read_text())

    def job(cost):
        return read("x")

    for value in (1, 2):
        (tmp_path / "x.txt").write_text(str(value))
        job(None)
        result = ml.sweep(COST, {"p": range(4)}, job, scheduler=client, out=tmp_path / "out")
        assert result["result"].values.tolist() == [value] * 4
    assert job(None) == 1


def test_workers_run_the_users_code_as_it_is_now(client, linear, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # which the workers do not have
    for gain in (400, 4000):
        (tmp_path / "sweep_parts.py").write_text(
            "from __future__ import annotations\n"
            "import motorloop as ml\n"
            "class Hand(ml.Controller):\n"
            "  d: ml.Positive = 200\n"
            f"  def command(self, angle, velocity): return -{gain} * angle - self.d * velocity\n"
            "from motorloop.stability import rightmost_root\n"
            "def job(loop): return rightmost_root(loop)"
        )
        module = importlib.import_module("sweep_parts")
        loop = linear.replace(controller=module.Hand())
        with pytest.warns(UserWarning, match="1 of 2 points failed.*above 0"):
            result = ml.sweep(loop, {"controller.d": [-1, 200]}, module.job, scheduler=client)
        root = ml.stability.rightmost_root(linear.replace({"controller.p": gain}))
        assert result["result_real"][1] == pytest.approx(root.real)
        del sys.modules["sweep_parts"]


def test_a_worker_with_another_release_is_refused(client, monkeypatch):
    monkeypatch.setattr("motorloop.sweeps.cluster.release", lambda: "another")
    with pytest.raises(ml.InputError, match="same versions"):
        ml.sweep(COST, {"p": [1]}, lambda cost: 1, scheduler=client)


def test_a_lost_worker_loses_no_point(client, tmp_path):
    def job(cost):
        if cost.p == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        time.sleep(0.01)
        return {"p2": 2 * cost.p, "process": os.getpid()}

    result = ml.sweep(COST, {"p": range(20)}, job, scheduler=client)
    assert (tmp_path / "killed").exists()
    assert (result["p2"] == 2 * result["p"]).all()
    assert os.getpid() not in result["process"]


def test_a_missing_scheduler_or_extra_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr("motorloop.sweeps.cluster._PATIENCE", 0.1)
    with socket.socket() as silent:
        silent.bind((HOST, 0))
        options = {"scheduler": f"{HOST}:{silent.getsockname()[1]}", "out": tmp_path / "out"}
        with pytest.raises(ml.InputError, match="dask scheduler"):
            ml.sweep(COST, {"p": [1]}, lambda cost: 1, **options)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ml.InputError, match="pip install distributed"):
            ml.sweep(COST, {"p": [1]}, lambda cost: 1, **options)
    assert not Path(tmp_path / "out").exists()


def test_a_model_file_reaches_workers_that_cannot_see_it(client, tmp_path):
    folder = tmp_path / "models"
    for rate in (1, 2):
        folder.mkdir()
        (folder / "rates.py").write_text(f"def decay(x):\n    return -{rate} * x")
        (folder / "wave.py").write_text(
            "from __future__ import annotations\n"
            "import motorloop as ml\n"
            "import rates\n"
            "class Body(ml.Plant):\n"
            "    a: ml.Matrix\n"
            "    states = {'x': 2}\n"
            "    def derivative(self, x):\n"
            "        return self.a @ rates.decay(x)\n"
            "loop = ml.Loop(Body([[1, 0], [0, 1]]))"
        )
        (folder / "s.toml").write_text(
            'preset = "wave.py:loop"\ngrid.plant.a.1.1 = [1, 3]\n'
            'job = { kind = "simulate", duration = 1.01, trials = 1, initial.x = 1 }'
        )
        study = ml.sweeps.read_study(folder / "s.toml")
        shutil.rmtree(folder)
        result = ml.sweep(**study.arguments, scheduler=client, out=tmp_path / "out")
        exact = [math.exp(-rate), math.exp(-3 * rate)]
        assert result["final_x.1"].values == pytest.approx(exact)
