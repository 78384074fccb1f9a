import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import motorloop as ml
from motorloop.parallel import insisting_on_interrupts


def test_simulate_gives_what_python_gives(call, stance):
    changes = "--set Controller.P=0.3mgh --set plant.mass=55 --set delay.velocity=0.1"
    status, _ = call(f"simulate {changes} --initial angle=1e-2 --duration 5 --seed 4 --out run")
    delay = {"angle": 0.2, "velocity": 0.1}
    loop = stance.replace({"controller.p": 0.3 * (55 * 9.81), "plant.mass": 55}, delay=delay)
    expected = ml.simulate(loop, 5, trials=8, seed=4, initial={"angle": 0.01})
    assert status == 0
    assert ml.load("run/run.nc").equals(expected)
    rms = pd.read_csv("run/trials.csv")["rms_cop_m"].values
    assert rms == pytest.approx(expected["cop"].std("time").values)


def test_falls_are_counted_and_drawn(call):
    status, printed = call("simulate pd --set controller.p=0 --out run")
    assert status == 0
    assert "8 of 8 trials fell" in printed


@pytest.mark.parametrize("model", ["delay", "ode", "chain"])
def test_a_saved_controller_runs_as_the_learned_preset_does(call, model):
    changes = "--set kernel=moments --set max_d=150"
    assert "Solved 6,161 states" in call(f"learn row-e {changes} --out learned")[1]
    assert ml.load("learned/gains.nc")["d"].max() == 150
    run = f"--model {model} --duration 20 --seed 1"
    assert call(f"simulate --controller learned/gains.nc {run}") == call(
        f"simulate row-e {changes} {run}"
    )


def test_a_controller_built_by_hand_runs_on_the_papers_chain_on_request(call):
    assert call("simulate row-a --model paper-chain --duration 5 --seed 1 --out run")[0] == 0
    chain = ml.learn.markov_chain(ml.presets.get("row-a").loop(), kernel="paper")
    assert ml.load("run/run.nc").equals(ml.simulate(chain, 5, trials=8, dt=0.01, seed=1))


def test_a_saved_controller_runs_in_another_world_only_on_request(call):
    small = "--set grid.angle_cells=10 --set grid.velocity_cells=10"
    call(f"learn {small} --set delay=0.1 --set plant.damping=5 --out learned")
    run = "--controller learned/gains.nc --duration 1"
    for line in (f"simulate {run}", f"stability --survival --vary delay=0:1 {run}"):
        status, printed = call(line)
        assert (status, "plant.damping = 5.0, delay = 0.1" in printed) == (2, True)
    assert call(f"simulate {run} --set delay=0.1")[0] == 2
    status, printed = call(f"simulate {run} --set delay=0.1 --set plant.damping=5")
    assert (status, "Note" in printed) == (0, False)
    for asked in ("intermittent", "--set delay=0.15 --set plant.damping=4"):
        status, printed = call(f"simulate {asked} {run}")
        assert (status, "another plant and delay" in printed) == (0, True)


def test_gains_that_were_saved_before_noise_had_a_covariance_still_run(call):
    saved = ml.presets.get("row-e").learn().table
    made = ml.provenance(saved)
    made["loop"]["noise"] = {"type": "White", "intensity": 0.2, "on": None}
    ml.save(saved.assign_attrs(motorloop=json.dumps(made)), "gains.nc")
    status, printed = call("simulate --controller gains.nc --duration 1")
    assert (status, "Note" in printed) == (0, False)


def test_saved_gains_run_in_the_noise_that_their_row_is_simulated_in(call):
    call("learn row-j --out learned")
    saved = call("simulate row-j --controller learned/gains.nc --duration 5 --seed 1")[1]
    assert saved.startswith(call("simulate row-j --duration 5 --seed 1")[1])


def test_a_policy_is_learned_saved_and_simulated(call):
    status, printed = call("learn reach --learners 8 --set episodes=300 --seed 2 --out learned")
    learned = ml.presets.REACH.learn(learners=8, episodes=300, seed=2)
    assert (status, "100.0% reached a goal" in printed) == (0, True)
    assert ml.learn.LearnedPolicies.load("learned/policy.nc").curve.equals(learned.curve)
    status, printed = call("simulate reach --controller learned/policy.nc --seed 1 --out run")
    assert (status, "8 reached their goal" in printed) == (0, True)
    assert 0.4 < pd.read_csv("run/trials.csv")["finished_at_s"].median() < 2
    elsewhere = "--controller learned/policy.nc --set reward.target=0.03 --duration 1"
    assert "another reward" in call(f"simulate reach {elsewhere}")[1]
    status, printed = call("simulate --controller learned/policy.nc")
    assert (status, "does not suit this preset" in printed) == (2, True)


def test_an_oscillator_runs_from_its_own_start(call):
    assert call("simulate matsuoka --duration 20 --trials 1 --out run")[0] == 0
    assert ml.load("run/run.nc")["output"][0, -200:].max().item() == pytest.approx(0.5048, rel=0.01)


def test_stability_prints_the_root_and_writes_the_chart(call, linear):
    gains = "--set controller.p=400 --set controller.d=200"
    status, printed = call(f"stability pd {gains} --vary delay=0:0.5:6 --out chart")
    assert status == 0
    assert f"is stable: its rightmost root is {ml.stability.rightmost_root(linear):.4g}" in printed
    chart = pd.read_csv("chart/chart.csv")
    assert np.array_equal(chart["stable"], chart["delay"] < ml.stability.critical_delay(linear))


def test_an_earlier_chart_is_not_left_beside_a_new_report(call, tmp_path):
    call("stability pd --vary delay=0:0.5:3 --out chart")
    assert (tmp_path / "chart/chart.csv").exists()
    assert call("stability pd --set delay=0.1 --out chart")[0] == 0
    assert not (tmp_path / "chart/chart.csv").exists()


def test_survival_map(call):
    axes = "--vary controller.p=0:0.25mgh:2 --vary controller.d=10:20:2"
    assert call(f"stability intermittent --survival {axes} --seed 1 --out map")[0] == 0
    assert list(pd.read_csv("map/chart.csv")["survived"]) == [0, 0, 1, 1]


def test_every_preset_lists_its_paths(call):
    listing = call("presets")[1]
    for name in ml.presets.PRESETS:
        assert name in listing
        assert set(ml.presets.get(name).parameters()) <= set(call(f"presets {name}")[1].split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate intermitent", "Did you mean 'intermittent'"),
        ("simulate --set delay=-1", "delay is -1"),
        ("simulate --set delay=nan", "delay is nan"),
        ("simulate --set delay=0,2", "decimal point"),
        ("simulate --set delay", "joined by ="),
        ("simulate --set delay=1 --set delay=2", "twice"),
        ("simulate --set plant.mas=70", "Did you mean 'plant.mass'"),
        ("simulate --set controller.p=__import__('os')", "must be a finite number"),
        ("simulate --dt 0.5", "too large"),
        ("simulate --trials 100000000", "GB of memory"),
        (f"simulate --trials {'9' * 400}", "digits"),
        ("simulate --threads 100000", "at most 4096"),
        ("learn --set cost.d=1e308", "beyond 1e+30"),
        ("simulate --controller none.nc", "is not a file"),
        ("learn --set delay=0.3", "I − DΔ"),
        ("learn --refine 500", "GB of memory"),
        ("learn pd", "not learned"),
        ("stability intermittent", "--survival"),
        ("stability --vary delay=0", "two different numbers"),
        ("stability --vary delay=0:1:1", "points must number"),
        ("stability --survival", "needs --vary"),
        ("stability --trials 3", "Add --survival"),
        ("stability --survival --vary delay=0:1:2 --set noise.intensity=0", "Nothing disturbs"),
        ("stability row-e --survival --vary controller.p=0:1:2", "holds several numbers"),
        ("simulate --set delay=0.1mgh", "must be a finite number"),
        ("simulate row-e --model chain --dt 0.001", "steps of 0.01 s"),
        ("simulate --duration -1 --out out", "duration is -1"),
        ("reproduce stanse --out out", "Did you mean 'stance'"),
        ("reproduce stance --recordings . --out out", "holds no recordings"),
        ("reproduce stance --recordings missing --ap x --out out", "Check the path"),
        (f"reproduce stance --out {__file__}/out", "Cannot write"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_cause(call, tmp_path, line, message):
    status, printed = call(line)
    assert status == 2
    assert message in printed
    assert not list(tmp_path.iterdir())


def test_ctrl_c_in_a_callback_is_not_lost():
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def work():
        Interrupted()
        for _ in range(1000):
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), insisting_on_interrupts():
        work()


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "motorloop", "simulate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Simulate a loop" in done.stdout
    assert "numpy" not in done.stderr
