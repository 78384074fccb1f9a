"""Each kind of result is saved with its numbers, or refused with what to save in its place."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import motorloop as ml
from motorloop.cli import main

SAVED = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    """Save a result, and load it."""
    path = tmp_path_factory.mktemp("saved") / "result.nc"

    def save_and_load(result):
        ml.save(result, path)
        return ml.load(path)

    return save_and_load


@pytest.mark.parametrize(
    ("kind", "file", "preset"),
    [(ml.learn.LearnedGains, "gains", "pd"), (ml.learn.LearnedPolicies, "learners", "reach")],
)
def test_a_learned_result_is_saved_and_serves_as_a_controller(
    kind, file, preset, tmp_path, monkeypatch
):
    learned = kind.load(SAVED / f"format-1-{file}.nc")
    ml.save(learned, tmp_path / "learned.nc")
    xr.testing.assert_identical(ml.load(tmp_path / "learned.nc"), learned.table)

    ml.save(learned.controller, tmp_path / "controller.nc")
    loaded = type(learned.controller).load(tmp_path / "controller.nc")
    np.testing.assert_equal(loaded.parameters(), learned.controller.parameters())

    line = ["simulate", preset, "--duration", "1", "--controller", str(tmp_path / "learned.nc")]
    monkeypatch.setattr(sys, "argv", ["motorloop", *line])
    with pytest.raises(SystemExit, match="0"):
        main()


def test_a_search_is_saved_as_its_table(again, linear):
    table = ml.load(SAVED / "format-1-search.nc")
    xr.testing.assert_identical(again(ml.learn.SearchResult(linear, table)), table)


@given(st.lists(st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.booleans())))
def test_a_table_keeps_every_number(again, rows):
    types = {"speed (m/s)": float, "count": "int64", "row": bool}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    loaded = again(table).to_dataframe().reset_index(drop=True)
    pd.testing.assert_frame_equal(loaded, table, check_exact=True)


def test_a_table_keeps_its_text_and_gaps(again):
    table = pd.DataFrame(
        {
            "file": ["é.csv", None],
            "group": pd.Categorical(["old", "young"]),
            "repeats": pd.array([3, None], "Int64"),
            "adequate": pd.array([None, True], "boolean"),
            "mass": pd.Series([None, 70.5], dtype=object),
            "value": [0.1 + 0.2, "not set"],
            "date": pd.to_datetime(["2020-01-02", None]),
            "lasted": pd.to_timedelta([1.5, 60], "s"),
            7: [1 + 2j, 3j],
        }
    )
    loaded = again(table)
    expected = {
        "file": ["é.csv", ""],
        "group": ["old", "young"],
        "repeats": [3, np.nan],
        "adequate": [np.nan, 1],
        "mass": [np.nan, 70.5],
        "value": ["0.30000000000000004", "not set"],
        "date": np.array(["2020-01-02", "NaT"], "datetime64[ns]"),
        "lasted": [1.5, 60],
        "7": [1 + 2j, 3j],
    }
    assert list(loaded) == list(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(loaded[name], values)


def test_a_table_keeps_its_index(again):
    table = pd.DataFrame({"who": list("aab"), "eyes": [0, 1, 1], "rms": [1.0, 2.0, 4.0]})
    assert again(table.set_index("who")["rms"])["rms"].sel(who="b") == 4
    loaded = again(table.groupby(["who", "eyes"]).agg(["mean"])).to_dataframe()
    assert loaded[["who", "eyes", "rms_mean"]].values.tolist() == table.values.tolist()


def test_a_table_of_format_1_opens():
    table = ml.load(SAVED / "format-1-table.nc").to_dataframe()
    assert table.to_dict("list") == {"file": ["a.csv", "b.csv"], "speed (m/s)": [0.25, 0.5]}


def test_arrays_and_numbers_are_saved(again):
    signal = xr.DataArray([[1.0, 2.0]], {"trial": [0], "time": [0.0, 0.5]})
    assert again(signal["time"])["values"].values.tolist() == [0, 0.5]
    assert again(signal.stack(both=["trial", "time"]))["time"].values.tolist() == [0, 0.5]
    assert again(np.eye(2))["values"].values.tolist() == [[1, 0], [0, 1]]
    assert again(-1 + 2j)["values"].item() == -1 + 2j
    assert again({"rms": 0.5, "poles": np.arange(3)})["poles"].values.tolist() == [0, 1, 2]


def test_a_result_that_was_loaded_is_not_rounded_or_cut_to_fit_its_old_file(again):
    old = again(xr.Dataset({"y": ("x", [1]), "name": ("x", ["a"])}))
    joined = xr.concat([old, xr.Dataset({"y": ("x", [2.5]), "name": ("x", ["longer"])})], "x")
    loaded = again(joined)
    assert loaded["y"].values.tolist() == [1, 2.5]
    assert loaded["name"].values.tolist() == ["a", "longer"]


@pytest.mark.parametrize(
    ("kind", "part"),
    [
        (ml.lab.Analysis, ".measures"),
        (ml.lab.Fits, ".table"),
        (ml.lab.Decomposition, "each of .tables()"),
        (ml.fit.Posterior, ".draws"),
        (ml.analysis.ArmaFit, ".ar, .ma"),
        (ml.analysis.Submovements, ".table"),
    ],
)
def test_a_result_of_several_parts_names_them(tmp_path, kind, part):
    with pytest.raises(ml.InputError, match=f"{kind.__name__} cannot be saved") as refusal:
        ml.save(object.__new__(kind), tmp_path / "result.nc")
    assert part in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("result", "name", "message"),
    [
        (ml.report.Report("", []), "a.nc", r"ml\.report\.write"),
        ([xr.Dataset(), xr.Dataset()], "a.nc", "each of its items"),
        (ml.presets.get("pd").loop(), "a.nc", "is a model, and not a result"),
        ("run.nc", "a.nc", "the result first"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "a.nc", "Two columns"),
        (pd.DataFrame({"a": [np.ones(2000)]}), "a.nc", "holds arrays"),
        (pd.DataFrame({"a": [1]}), "a.CSV", "to_csv"),
    ],
)
def test_what_cannot_be_saved_says_what_to_do(tmp_path, result, name, message):
    with pytest.raises(ml.InputError, match=message):
        ml.save(result, tmp_path / name)
    assert not list(tmp_path.iterdir())
