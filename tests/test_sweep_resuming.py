"""Saved points: kept whatever ends a sweep, and never used for another study."""

import functools
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import motorloop as ml
from motorloop import scripts

COST = ml.learn.Cost(error=1, effort=1)

SCRIPT = """
import enum, functools, os, signal, sys
import numpy as np
import motorloop as ml

class Side(enum.Enum):
    LEFT = 1

class Hand(ml.Controller):
    p: ml.NonNegative = 0.0
    table: np.ndarray = (1.0, 2.0)

    def command(self, angle):
        return -self.p * angle

NAMES = {"a", "b", "c", "d"}  # in another order in each process

@functools.cache
def square(x):
    return x * x

def job(loop):
    p = loop.controller.p
    with open("calls.log", "a") as log:
        print(p, file=log)
    if sys.argv[1] == "kill" and p == 20:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    return np.full(1000, square(p) + len(NAMES) * Side.LEFT.value)

def run():
    loop = ml.Loop(ml.plants.InvertedPendulum(), Hand())
    return ml.sweep(loop, {"controller.p": range(40)}, job, out="out", threads=1)

if sys.argv[1] != "kill":
    import resource
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))  # as if the disk were full
    try:
        run()
    except OSError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
run()
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
try:
    run()  # which has only results.nc to write
except OSError:
    print("results.nc is as it was")
"""


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(job, setup=COST, axes=(("p", (1, 2)),), **options):
    """The results, and how many of them were reused."""
    result = ml.sweep(setup, dict(axes), job, out="out", **options)
    return result["result"].values.tolist(), result.encoding["reused"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_after_a_kill_and_a_full_disk_only_the_rest_is_computed():
    Path("script.py").write_text(SCRIPT)
    killed, finished = (
        subprocess.run(
            [sys.executable, "script.py", ending],
            capture_output=True,
            text=True,
        )
        for ending in ("kill", "full disk")
    )
    assert (killed.returncode, finished.returncode) == (-signal.SIGKILL, 0), finished.stderr
    assert "finished points are kept" in finished.stdout
    assert "results.nc is as it was" in finished.stdout
    calls = np.loadtxt("calls.log")
    assert set(calls) == set(range(40))
    assert len(calls) <= 42  # the point that was running at each ending
    assert (np.arange(40) ** 2 + 4 == ml.load("out/results.nc")["result"].T).all()


def test_ctrl_c_keeps_what_has_finished():
    def interrupt(share):
        if share == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(lambda cost: cost.p, axes={"p": range(10)}, progress=interrupt, threads=2)
    values, reused = sweep(lambda cost: cost.p, axes={"p": range(10)})
    assert values == list(range(10))
    assert reused >= 5


def test_ctrl_c_ends_a_long_job_on_another_thread(stance):
    def interrupt(share):
        if share:
            raise KeyboardInterrupt

    job = ml.sweeps.Simulate(rate=0.001)
    with pytest.raises(KeyboardInterrupt):  # the second point alone would take an hour
        ml.sweep(stance, {"job.duration": [1e4, 1e8]}, job, threads=2, progress=interrupt)


def test_a_point_that_failed_is_tried_again(monkeypatch):
    def job(cost):
        return cost.p if cost.p == 1 else sys.sweep_test  # which no fingerprint covers

    with pytest.warns(UserWarning, match="1 of 2 points failed"):
        sweep(job)
    monkeypatch.setattr(sys, "sweep_test", 7, raising=False)
    assert sweep(job) == ([1, 7], 1)


def test_a_change_to_any_argument_starts_afresh():
    def job(cost, scale=1):
        return scale * (cost.p + cost.d)

    assert sweep(job) == ([1, 2], 0)
    assert sweep(job, COST.replace(d=1)) == ([2, 3], 0)
    assert sweep(job, axes={"p": [1, 3]}) == ([1, 3], 0)
    assert sweep(functools.partial(job, scale=2)) == ([2, 4], 0)
    assert sweep(functools.partial(job, scale=3)) == ([3, 6], 0)
    sampled = {"axes": {"p": ml.sweeps.Range(0, 1)}, "samples": 2}
    assert [sweep(job, seed=seed, **sampled)[1] for seed in (0, 1, 0)] == [0, 0, 2]
    assert sweep(job) == ([1, 2], 2)


@pytest.mark.parametrize(
    "source",
    [
        "def job(cost): return VALUE",
        "def helper(x=VALUE): return x\ndef job(cost): return helper()",
        "def helper(*, x=VALUE): return x\ndef job(cost): return [helper() for _ in 'a'][0]",
        "table = {'a': [np.array([VALUE])]}\ndef job(cost): return table['a'][0][0]",
        "table = pd.DataFrame({'a': [VALUE]})\ndef job(cost): return table['a'][0]",
        "table = xr.DataArray([VALUE])\ndef job(cost): return table.item()",
        "job = (lambda x: lambda cost: x)(VALUE)",
        "class A:\n  def get(self): return VALUE\nclass B(A): pass\njob = lambda _: B().get()",
        "class A:\n  def __call__(self, cost): return self.x\njob = A(); job.x = VALUE",
        "class A(ml.Plant):\n  x = property(lambda self: VALUE)\na = A()\njob = lambda cost: a.x",
        "f = numba.njit(lambda: VALUE)\ndef job(cost): return f.py_func()",
        "f = np.vectorize(lambda x: VALUE)\ndef job(cost): return f(0)",
        "np.savetxt('1.txt', [VALUE])\ndef job(cost): return np.loadtxt(f'{cost.error:.0f}.txt')",
        "ml.save(xr.DataArray(VALUE), 'a.nc')\njob = lambda cost: ml.load('a.nc')['values'].item()",
        "ml.save(xr.DataArray(VALUE), '1.nc')\n"
        "job = lambda cost: ml.load(f'{cost.error:.0f}.nc')['values'].item()",
        "xr.DataArray(VALUE).to_netcdf('1.nc', engine='h5netcdf')\n"
        "job = lambda cost: xr.load_dataarray(f'{cost.error:.0f}.nc', engine='h5netcdf').item()",
        "class A(ml.Block):\n  a: ml.Matrix\na = A([[0, VALUE]])\njob = lambda cost: a.a[0, 1]",
        "class A(ml.Block):\n  a: ml.Samples\na = A([[0] * 2000, [0] * 999 + [VALUE] * 1001])\n"
        "job = lambda cost: a.a[1, 1000]",
        "class A(ml.Block):\n  late = ml.Delayed('x', by=VALUE)\njob = lambda cost: A.late.by",
        "a = ml.blocks.Filter([VALUE], [1, 1])\njob = lambda cost: a.numerator[0]",
        "Path('d').mkdir(exist_ok=True); Path('d/VALUE').touch()\n"
        "def job(cost): return len(os.listdir('d'))",
    ],
)
def test_an_edit_to_code_or_data_starts_afresh(source):
    imports = "import os, numba, numpy as np, pandas as pd, xarray as xr, motorloop as ml"

    def run(value):
        scope = {"Path": Path, "__name__": "notebook"}
        exec(f"{imports}\n{source.replace('VALUE', value)}", scope)
        return sweep(scope["job"])

    assert [run(value) for value in "112"] == [([1, 1], 0), ([1, 1], 2), ([2, 2], 0)]


def test_an_edit_to_a_part_starts_afresh(linear):
    def run(sign):
        Path("part.py").write_text(
            "import motorloop as ml\nclass Hand(ml.Controller):\n"
            f"  def command(self, angle, velocity): return {sign} * (400 * angle + 200 * velocity)"
        )
        loop = linear.replace(controller=runpy.run_path("part.py")["Hand"]())
        return sweep(lambda loop: ml.stability.rightmost_root(loop).real < 0, loop, {"delay": [0]})

    assert [run(sign) for sign in (-1, -1, 1)] == [([1], 0), ([1], 1), ([0], 0)]


def test_an_edit_to_a_module_that_the_job_imports_starts_afresh(monkeypatch, tmp_path):
    def job(cost):
        from sweep_helper import value

        return value()

    monkeypatch.syspath_prepend(tmp_path)
    for value, reused in ((1, 0), (1, 2), (20, 0)):
        Path("sweep_helper.py").write_text(f"def value(): return {value}")
        assert sweep(job) == ([value, value], reused)
        del sys.modules["sweep_helper"]


def test_declared_inputs_are_followed():
    Path("data").mkdir()
    for text, reused in (("a", 0), ("a", 2), ("b", 0)):
        Path("data/file").write_text(text)
        assert sweep(lambda cost: 1, inputs=["data"])[1] == reused


def test_an_input_that_changes_midway_gives_no_mixed_result():
    Path("x.txt").write_text("1")

    def edit(share):
        Path("x.txt").write_text("2" if share else "1")

    def job(cost):
        return float(Path("x.txt").read_text())

    with pytest.raises(ml.InputError, match=r"x\.txt changed"):
        sweep(job, threads=1, progress=edit)
    assert sweep(job) == ([2, 2], 0)


def test_what_cannot_be_fingerprinted_is_never_reused():
    numbers, lock = (number for number in range(9)), threading.Lock()
    with pytest.warns(UserWarning, match="generator"):
        assert [sweep(lambda cost: next(numbers))[1] for _ in range(2)] == [0, 0]
    assert [sweep(lambda cost: lock.locked())[1] for _ in range(2)] == [0, 2]


def test_a_folder_takes_one_sweep_at_a_time():
    with pytest.raises(ml.InputError, match="Another sweep"):
        sweep(lambda cost: 1, progress=lambda share: sweep(lambda cost: 2))


def test_damaged_points_are_refused():
    Path("out").mkdir()
    Path("out/points.sqlite").write_text("something else" * 100)
    with pytest.raises(ml.InputError, match="damaged"):
        sweep(lambda cost: 1)


LOADER = """
import functools, types
from pathlib import Path

@functools.cache
def read(name, depth=1):
    return read(name, 0) if depth else float(Path(name + ".txt").read_text())
"""


def defined(source):
    scope = {"__name__": "notebook"}
    exec(source, scope)
    return scope


@pytest.mark.parametrize(
    "source",
    [
        "def job(cost): return read('x')",
        "def job(cost, load=read): return load('x')",
        "job = (lambda load: lambda cost: load('x'))(read)",
        "job = functools.partial(lambda load, cost: load('x'), read)",
        "loaders = {'a': [(read,)]}\ndef job(cost): return loaders['a'][0][0]('x')",
        "tools = types.ModuleType('tools'); tools.read = read\njob = lambda cost: tools.read('x')",
        "class A:\n  def __call__(self, cost): return self.load('x')\njob = A(); job.load = read",
    ],
)
def test_a_file_behind_a_cache_is_followed_and_the_cache_is_left_alone(source):
    scope = defined(LOADER + source)
    Path("x.txt").write_text("1")
    scope["job"](None)  # as when trying it out
    before = scope["read"].cache_info()
    for value, reused in ((1, 0), (1, 2), (2, 0), (2, 2)):
        Path("x.txt").write_text(str(value))
        assert sweep(scope["job"]) == ([value, value], reused)
    assert scope["read"].cache_info() == before
    assert scope["job"](None) == 1


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n  def __call__(self, cost): return read('x')\njob = A()",
        "last = 0\ndef job(cost):\n  global last\n  last = read('x')\n  return last",
    ],
)
def test_points_from_a_filled_cache_that_must_be_shared_are_never_reused(source):
    Path("x.txt").write_text("1")
    scope = defined(LOADER + source)
    scope["read"]("x")
    with pytest.warns(UserWarning, match=r"read\.cache_clear\(\)"):
        assert sweep(scope["job"]) == ([1, 1], 0)
    assert scope["read"].cache_info().currsize == 2
    Path("x.txt").write_text("2")
    for reused in (0, 2):  # as in new processes
        assert sweep(defined(LOADER + source)["job"]) == ([2, 2], reused)


def test_a_point_depends_on_a_file_that_an_unfinished_point_put_into_a_cache():
    read = defined(LOADER)["read"]

    def job(cost):
        if cost.p == 1:
            value = read("x")
            sys.has_read.set()
            while sys.waits:
                ml.sweeps.watch.heed_stop(0)
            return value
        sys.has_read.wait(10)
        return read("x")

    def interrupt(share):
        if share:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:  # no fingerprint covers what is kept in `sys`
        patch.setattr(sys, "has_read", threading.Event(), raising=False)
        patch.setattr(sys, "waits", True, raising=False)
        Path("x.txt").write_text("1")
        with pytest.raises(KeyboardInterrupt):
            sweep(job, threads=2, progress=interrupt)
        sys.waits = False
        Path("x.txt").write_text("2")
        assert sweep(job) == ([2, 2], 0)


@pytest.mark.parametrize(
    "source",
    [
        "import os\njob = lambda cost: float(os.environ['GAIN_1'])",
        "from os import getenv as get\nNAME = 'GAIN_1'\njob = lambda cost: float(get(NAME))",
        "from os import environ\njob = lambda cost: float(environ[f'GAIN_{cost.error:.0f}'])",
    ],
)
def test_an_environment_variable_that_the_job_reads_is_followed(source, monkeypatch):
    job = defined(source)["job"]
    for value, reused in ((1, 0), (1, 2), (2, 0)):
        monkeypatch.setenv("GAIN_1", str(value))
        monkeypatch.setenv("UNRELATED", str(reused))
        assert sweep(job) == ([value, value], reused)


@pytest.mark.parametrize("name", ["wave", "signal", "time"])
@pytest.mark.parametrize(
    "source", ["def job(cost): return {}", "class A: x = {}\njob = lambda cost: A.x"]
)
def test_a_module_with_the_name_of_a_standard_one_is_the_users(name, source):
    def run(value):
        Path(f"{name}.py").write_text(source.format(value))
        scope = {"__name__": name, "__file__": f"{name}.py"}
        exec(source.format(value), scope)
        return sweep(scope["job"])

    assert [run(value) for value in (1, 1, 2)] == [([1, 1], 0), ([1, 1], 2), ([2, 2], 0)]


def test_a_file_that_a_named_model_imports_inside_a_function_is_followed():
    Path("model.py").write_text("def job(cost):\n  import wave\n  return wave.VALUE")
    for value, reused in ((1, 0), (1, 2), (2, 0)):
        Path("wave.py").write_text(f"VALUE = {value}")
        assert sweep(scripts.run(Path("model.py")).job) == ([value, value], reused)
