import json
from pathlib import Path

import pytest
import xarray as xr

import motorloop as ml

SAVED = Path(__file__).parent / "saved"


def test_a_run_comes_back_whole_with_its_origin(stance, tmp_path):
    run = ml.simulate(stance, 1, trials=2, seed=2**100)
    ml.save(run, tmp_path / "new folder" / "run.nc")
    loaded = ml.load(tmp_path / "new folder" / "run.nc")
    xr.testing.assert_identical(loaded, run)
    made = ml.provenance(loaded)
    assert (made["seed"], made["version"], made["format"]) == (2**100, ml.__version__, 1)
    assert made["loop"]["controller"]["slope"] == -0.4


def test_files_of_format_1_open():
    run = ml.load(SAVED / "format-1-run.nc")
    assert run["angle"].sizes == {"trial": 2, "time": 5}
    assert run["angle"][1, 0] == 0.01
    assert ml.provenance(run)["loop"]["delay"] == 0.2
    learned = ml.learn.LearnedGains.load(SAVED / "format-1-gains.nc")
    assert learned.controller.p.shape == (5, 3)
    assert ml.provenance(learned.table)["cost"]["error"] == 500


def test_a_failed_write_keeps_the_old_file(stance, tmp_path):
    run = ml.simulate(stance, 1)
    ml.save(run, path := tmp_path / "run.nc")
    with pytest.raises(TypeError):
        ml.save(run.assign_attrs(impossible={}), path)
    assert ml.load(path).equals(run)
    assert list(tmp_path.iterdir()) == [path]


def test_files_that_cannot_be_used_are_named(tmp_path):
    (tmp_path / "cut.nc").write_bytes((SAVED / "format-1-run.nc").read_bytes()[:2000])
    future = {"motorloop": json.dumps({"format": 2, "kind": "gains"})}
    ml.save(xr.Dataset(attrs=future), tmp_path / "future.nc")
    cases = {"cut.nc": "damaged", "future.nc": "Upgrade", "none.nc": "is not a file"}
    for name, message in (cases | {SAVED / "format-1-run.nc": "needs `p` and `d`"}).items():
        with pytest.raises(ml.InputError, match=message):
            ml.controllers.GainTable.load(tmp_path / name)
