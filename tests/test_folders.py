"""Every entry of a folder is either read or named as skipped."""

import os
import sys

import numpy as np
import pandas as pd
import pytest

import motorloop as ml
from motorloop.cli import main
from motorloop.recordings import list_files

TIME = np.arange(300) / 100
SWAY = pd.DataFrame({"Time[s]": TIME, "COPx[cm]": np.cos(np.pi * TIME)}).to_csv(index=False)
REACH = pd.DataFrame({"Time[s]": TIME, "x[cm]": 9 * np.tanh(3 * TIME - 4)}).to_csv(index=False)


def names(paths):
    return sorted(os.path.basename(path) for path in paths)  # noqa: PTH119


@pytest.mark.parametrize(
    "name", ["S01.R", "S01.r", "S01.m", "S01.py", "S01.md", "S01.doc", "notice-1.csv", "RECORDS"]
)
@pytest.mark.parametrize("above", ["", "a line about the session\n" * 150])
def test_a_recording_is_read_whatever_its_name(tmp_path, name, above):
    (tmp_path / "S01.L").write_text(SWAY)
    (tmp_path / name).write_text(above + SWAY)
    analysis = ml.lab.analyze(tmp_path, ap="x")
    assert sorted(analysis.measures["file"]) == sorted(["S01.L", name])
    assert (analysis.skipped, analysis.failures) == ({}, {})


def test_each_entry_is_read_or_skipped(tmp_path):
    read = {"b.csv": SWAY, "empty.csv": "", "w.hea": "w 1 100\nw_1.dat 16\n", "w.mat": "own data"}
    skipped = {
        "README.md": "# Study 2\n\n" + "| 1 | stood for 60 s on a firm floor |\n" * 20,
        "plot.R": "x <- c(1, 2, 3)\n" * 20,
        "plot.svg": "<svg>\n" + "L 1.5 2.5\n" * 20,
        "__init__.py": "",
        ".hidden.csv": SWAY,
        "~$book.xlsx": "lock",
        "w_1.dat": "signals",
        "w.atr": "annotations",
    }
    for name, text in (read | skipped).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "visit 2").mkdir()
    listing = list_files(tmp_path)
    assert names(listing.files) == sorted(read)
    assert names(listing.skipped) == sorted([*skipped, "visit 2"])


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_count_once_and_a_pipe_is_not_opened(tmp_path):
    (tmp_path / "b.csv").write_text(SWAY)
    (tmp_path / "a.csv").symlink_to("b.csv")
    (tmp_path / "broken.csv").symlink_to("gone.csv")
    os.mkfifo(tmp_path / "pipe.csv")
    analysis = ml.lab.analyze(tmp_path, ap="x")
    assert list(analysis.measures["file"]) == ["b.csv"]
    assert names(analysis.skipped) == ["a.csv", "pipe.csv"]
    assert names(analysis.failures) == ["broken.csv"]


def test_what_is_named_is_not_skipped(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("a.csv", ".b.csv", "more/c.csv"):
        (tmp_path / name).write_text(SWAY)
    listing = list_files([tmp_path, tmp_path / "more", tmp_path / ".b.csv", tmp_path / "a.csv"])
    assert (names(listing.files), listing.skipped) == ([".b.csv", "a.csv", "c.csv"], {})


def test_sheets_that_fail_or_are_hidden_are_named_and_keep_their_parts(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for size, name in enumerate(("open", "old", "closed", "foam"), 1):
            cop = size * np.cos(np.pi * TIME) * (name != "closed")
            sheet = pd.DataFrame({"Time[s]": TIME, "COPx[cm]": cop})
            sheet.to_excel(book, sheet_name=name, index=False)
        book.sheets["old"].sheet_state = "hidden"
    rows = [f"book,{n},1,{name}" for n, name in enumerate(("open", "old", "closed", "foam"), 1)]
    (tmp_path / "who.csv").write_text("\n".join(["file,part,subject,task", *rows]))
    analysis = ml.lab.analyze(tmp_path, ap="x", subjects=ml.lab.read_subjects(tmp_path / "who.csv"))
    found = analysis.measures.set_index("task")["range_ap_cm"].to_dict()
    assert found == pytest.approx({"open": 2, "foam": 8})
    assert names(analysis.failures) == ["book.xlsx (trial 3)"]
    assert names(analysis.skipped) == ["book.xlsx (sheet 'old')", "who.csv"]


def test_a_folder_of_subfolders_names_them(tmp_path):
    (tmp_path / "S01").mkdir()
    with pytest.raises(ml.InputError, match="holds no recordings, only S01"):
        list_files(tmp_path)


@pytest.mark.parametrize(
    ("line", "text"),
    [("analyze in --ap x", SWAY), ("submovements in --count 1", REACH), ("sweep s.toml", SWAY)],
    ids=["analyze", "submovements", "sweep"],
)
def test_commands_name_what_they_skip_and_succeed(tmp_path, monkeypatch, capsys, line, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/visit2").mkdir(parents=True)
    (tmp_path / "in/S01.R").write_text(text)
    (tmp_path / "in/README.md").write_text("About the study.")
    study = 'job = "measure"\n[recordings]\nfiles = ["in"]\nap = "x"\n[grid]\ntrim = [0, 1]\n'
    (tmp_path / "s.toml").write_text(study)
    monkeypatch.setattr(sys, "argv", ["motorloop", *line.split(), "--out", "out"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert not stop.value.code
    for words in (capsys.readouterr().out, (tmp_path / "out/report.html").read_text("utf-8")):
        assert "README.md" in words
        assert "visit2" in words
