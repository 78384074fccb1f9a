"""Commands among a user's own files, under caps, and on other systems."""

import io
import os
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import motorloop as ml
from motorloop import checks, memory
from motorloop.cli import main

TIME = np.arange(300) / 100
SWAY = "Time[s],COPx[cm]\n" + "".join(f"{t},{np.sin(3 * t)}\n" for t in TIME)
SUBJECTS = "file,subject,height_m\na.csv,1,1.7\n"
STUDY = 'job = "simulate"\npreset = "pd"\n[grid]\ndelay = [0.1, 0.2]\n'
GAINS = Path(__file__).parent / "saved" / "format-1-gains.nc"


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["motorloop", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("line", "name", "content"),
    [
        ("analyze {} --ap x", "measures.csv", SWAY),
        ("analyze a.csv --ap x --subjects {}", "settings.csv", SUBJECTS),
        ("fit a.csv --ap x --subjects {}", "fits.csv", SUBJECTS),
        ("reproduce stance --recordings {} --ap x", "claims.csv", SWAY),
        ("simulate --controller {}", "run.nc", GAINS),
        ("stability --survival --vary delay=0:1 --controller {}", "data/chart.nc", GAINS),
        ("sweep {}", "results.nc", STUDY),
    ],
    ids=lambda value: str(value).split()[0][-12:],
)
def test_no_command_replaces_its_input(call, tmp_path, line, name, content):
    Path("a.csv").write_text(SWAY)
    (file := tmp_path / "mes é" / name).parent.mkdir(parents=True)
    file.write_bytes(before := GAINS.read_bytes() if content is GAINS else content.encode())
    status, errors = call(*(word.format(file) for word in line.split()), "--out", "mes é")
    assert (status, "would be replaced" in errors) == (2, True)
    assert [path for path in Path(tmp_path, "mes é").rglob("*") if path.is_file()] == [file]
    assert file.read_bytes() == before


def test_an_input_may_lie_beside_the_results_unless_it_is_one_by_another_name(tmp_path):
    (page := tmp_path / "report.html").touch()
    (gains := tmp_path / "gains.nc").touch()
    ml.files.protect([gains, None], [page, tmp_path / "run.nc"])
    os.link(page, link := tmp_path / "link.csv")
    with pytest.raises(ml.InputError, match=r"link\.csv is an input"):
        ml.files.protect([gains, link], [page])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names in Unicode")
def test_a_name_that_is_not_utf_8_can_be_saved(tmp_path):
    (path := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text(SWAY)
    ml.save(ml.recordings.read(path, ap="x"), tmp_path / "trial.nc")
    assert ml.load(tmp_path / "trial.nc")["file"].item() == r"caf\xe9.csv"


def test_output_in_a_narrow_encoding_is_escaped(call, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert call("learn", "--help")[0] == 0
    assert rb"\u0394" in printed.getvalue()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such cap")
def test_a_cap_on_the_address_space_lowers_the_limit():
    usual = (process := psutil.Process()).rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, usual[1]))
    try:
        checks.require_memory(4e8, "This", "")
        with pytest.raises(ml.InputError, match=r"limit is 0\.5 GB, half of what ulimit"):
            checks.require_memory(6e8, "This", "")
    finally:
        process.rlimit(psutil.RLIMIT_AS, usual)


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "{}/memory.max"), ("4:memory:/job/step", "memory/{}/memory.limit_in_bytes")],
)
def test_a_container_or_cluster_job_lowers_the_limit(tmp_path, monkeypatch, line, file):
    groups = {f"sys/fs/cgroup/{file.format('job/step')}": "max"}
    groups[f"sys/fs/cgroup/{file.format('job')}"] = "400000000\n"
    for name, content in (groups | {"proc/self/cgroup": f"1:cpu:/\n{line}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    limits = memory._group_limits(tmp_path)
    monkeypatch.setattr(memory, "_group_limits", lambda root: limits)
    with pytest.raises(ml.InputError, match=r"limit is 0\.2 GB, half of what this container"):
        checks.require_memory(3e8, "This", "")


def test_running_out_of_memory_is_said_in_words(call, monkeypatch):
    monkeypatch.setattr(ml, "simulate", lambda *_, **__: np.empty(10**17))
    status, errors = call("simulate")
    assert (status, "memory ran out" in errors) == (1, True)


def test_a_missing_extra_says_what_to_install(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    Path("study.toml").write_text(STUDY)
    status, errors = call("sweep", "study.toml", "--out", "out", "--scheduler", "127.0.0.1:1")
    assert (status, "pip install distributed" in errors) == (2, True)

    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "motorloop.gym", raising=False)
    with pytest.raises(ModuleNotFoundError, match="pip install gymnasium"):
        __import__("motorloop.gym")


def test_work_goes_on_where_no_thread_may_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    assert ml.parallel.run_all(abs, [-1, -2, -3], 3) == [1, 2, 3]
