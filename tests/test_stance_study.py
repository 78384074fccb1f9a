"""The whole study, run once from the command line on recordings of known size."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import motorloop as ml
from motorloop.report import Claim
from motorloop.studies.stance import figures_learned, people
from motorloop.studies.stance.protocol import Protocol

# β on the chain, the ODE and the true delay, from a separate implementation of the same protocol.
# Row K on the ODE is left out: it seldom changes sides, so its β varies by 0.09 between seeds.
INDEPENDENT_BETA = {
    "A": (1.03, 1.08, 1.20),
    "B": (None, 0.13, None),
    "C": (0.48, 0.44, None),
    "D": (0.40, 0.54, None),
    "E": (1.35, 1.84, 0.78),
    "F": (0.85, 1.54, None),
    "G": (1.37, 1.68, None),
    "H": (0.89, 1.85, None),
    "I": (1.22, 1.89, None),
    "J": (1.70, 1.64, 1.64),
    "K": (1.70, None, 1.79),
    "L": (1.74, 1.47, None),
}


def write_sine(path, millimetres, rate=100, seconds=60):
    time = np.arange(rate * seconds) / rate
    sway = millimetres * np.sqrt(2) * np.sin(2 * np.pi * 0.25 * time)
    pd.DataFrame({"Time[s]": time, "COPx[mm]": sway}).to_csv(path, index=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_sine(folder / "=1+1.csv", 3)
    write_sine(folder / "slow.csv", 5, rate=40, seconds=125)
    write_sine(folder / "short.csv", 5, seconds=8)
    (folder / "<b>empty.csv").touch()
    files = sorted(folder.iterdir())
    arguments = [
        "reproduce",
        "stance",
        "--recordings",
        *files,
        "--ap",
        "x",
        "--out",
        folder / "out",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "motorloop", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert re.findall(r"Left out \S*?([\w<>]+\.csv)", done.stderr) == ["<b>empty.csv", "short.csv"]
    return folder / "out"


def test_exponents_agree_with_a_separate_implementation(study):
    table = pd.read_csv(study / "stance-sway.csv", index_col="row")
    expected = pd.DataFrame(INDEPENDENT_BETA, dtype=float).T.values
    measured = table[["beta_chain", "beta_ode", "beta_true_delay"]].values
    assert np.nanmax(abs(measured - expected)) < 0.1


def test_geometry_agrees_with_a_separate_implementation(study):
    table = pd.read_csv(study / "stance-geometry.csv")
    off = [35, 0, 0.2, 1.3, 19, 12, 16, 21, 7, 23, 18, 19]
    unstable_focus = [100, 0, 0, 0, 47, 25, 27, 37, 0, 47, 45, 0]
    assert table["off_pct"].values == pytest.approx(off, abs=1)
    assert table["on_unstable_focus_pct"].values == pytest.approx(unstable_focus, abs=1)


def test_row_e_depends_on_the_grid_but_its_geometry_does_not(study):
    table = pd.read_csv(study / "stance-grids.csv").query("kernel == 'paper'")
    assert table["beta_chain"].values == pytest.approx([1.35, 1.03, 1.00], abs=0.1)
    assert table["beta_true_delay"].values == pytest.approx([0.78, 0.33, 0.18], abs=0.1)
    assert table["same_on_or_off_pct"].min() > 95


def test_claims_that_do_not_hold_are_reported(study):
    claims = pd.read_csv(study / "claims.csv")
    assert list(claims)[:5] == ["study", "claim", "paper", "measured", "verdict"]
    verdicts = claims.set_index("claim")["verdict"]
    assert verdicts["Row E: β on the chain"] == "conditional"
    assert verdicts["Beyond the paper: row E keeps its β on the true delay equation"] == "differs"
    assert verdicts["Row B: the regulator's D"] == "differs"
    assert verdicts["Row I: % of on-states that are a stable focus"] == "differs"


def test_a_missing_measurement_never_counts_as_reproduced():
    claims = (
        Claim.near("", 1, np.nan, 9),
        Claim.above("", "", np.nan, 0),
        Claim.below("", "", np.nan, 0),
    )
    assert {claim.verdict for claim in claims} == {"differs"}


def test_recordings_are_measured_in_segments_and_their_names_stay_text(study):
    table = pd.read_csv(study / "stance-files.csv")
    assert list(table["file"]) == ["'=1+1.csv", "slow.csv", "slow.csv"]
    assert table["rms_mm"].values == pytest.approx([3, 5, 5])
    page = (study / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;empty.csv" in page
    assert "<b>empty" not in page


def test_the_page_stands_alone_and_each_figure_has_its_data(study):
    page = (study / "report.html").read_text(encoding="utf-8")
    names = [path.stem for path in (study / "figures").glob("*.pdf")]
    assert re.findall(r'(?:src|href)="([^#].{9})', page) == ["data:image"] * len(names) != []
    assert all(ml.provenance(ml.load(study / "data" / f"{n}.nc"))["seed"] == 0 for n in names)
    assert len(figures_learned.policies(ml.load(study / "data/stance-fig5-a-f.nc")).axes) == 52


def test_each_short_trial_of_one_file_is_named(tmp_path):
    write_sine(path := tmp_path / "two.csv", 3, seconds=8)
    path.write_text(2 * path.read_text())
    usable, short = people.usable(ml.recordings.read_trials(path, ap="x"))
    assert (usable, list(short)) == ([], [f"{path} (trial 1)", f"{path} (trial 2)"])


def test_real_recordings_have_their_plain_standard_deviation(shared):
    files = sorted((shared / "data/bds").glob("*.txt"))
    recordings, _ = ml.recordings.read_all(files, ap="x")
    measured = people.compare(Protocol(0, 1), recordings, {})
    expected = [10 * np.loadtxt(file, skiprows=1)[:, -2].std() for file in files]
    assert len(expected) == 60
    assert measured["rms"].values == pytest.approx(expected)
