"""The oscillator study, against figures from a separate implementation with steps of 1 ms."""

import numpy as np
import pytest

import motorloop as ml
from motorloop.oscillators import Adaptive
from motorloop.report import Figure, Table
from motorloop.studies.oscillator import search
from motorloop.studies.oscillator.protocol import Protocol


@pytest.fixture(scope="module")
def report():
    return ml.studies.reproduce("oscillator", seed=3)


@pytest.fixture(scope="module")
def tables(report):
    return {t.name.removeprefix("oscillator-"): t.frame for t in report.items(Table)}


def test_the_free_rhythm(tables):
    paces = tables["rhythm"].set_index("Tr/Ta")
    np.testing.assert_allclose(paces.loc[0.5] * [0.03, 0.04, 0.08, 0.12], 0.70021, rtol=1e-4)
    assert paces.isna().all(axis=1).tolist() == [ratio > 1 for ratio in paces.index]  # w − 1


def test_errors_on_the_two_tones(tables):
    expected = [[1.21, 1.22, 1.23, 1.21], [0.92, 0.52, 1, 1], [1.09, 0.81, 0.51, 0.51]]
    np.testing.assert_allclose(tables["errors"].set_index("form")[:3], expected, atol=0.015)


def test_the_joint(tables):
    settled = tables["joint"].query("window == '290–300 s'").set_index("form")
    ratios = settled["amplitude_ratio"]
    np.testing.assert_allclose(ratios["bounded"], [0.76, 0.83, 0.86, 0.90], atol=0.01)
    np.testing.assert_allclose(ratios["Matsuoka"], [2.12, 1.70, 2.08, 2.55], atol=0.02)
    assert (settled["locking"]["bounded"] == "1:1").tolist() == [False, True, True, True]


def test_the_adaptive_form_tracks_new_signals_and_is_no_copy(tables):
    new = tables["held-out"].set_index("kind")
    assert (new.loc[["sine", "two tones", "chirp", "wandering"], "adaptive"] < 0.51 * 2 / 3).all()
    assert new.loc["sine", "adaptive_in_gap"] < 0.5
    servo = tables["gains"].iloc[-1]
    assert servo["two_tone_error"] < 0.1 < 0.9 < min(servo["hum_passed"], servo["gap_error"])


def test_the_printed_form_is_judged_to_die(report):
    verdicts = report.claims.set_index("paper")["verdict"]
    assert verdicts["decreases with time"] == "conditional"
    assert {*verdicts["disappears"], verdicts["a stable limit cycle"]} == {"differs"}


def test_the_search_prefers_an_oscillator_and_scores_candidates_apart():
    protocol, form = Protocol(seed=0, threads=1), Adaptive(retuning=[4, 0], matching=[12, 0])
    costs = search.cost(protocol, form)
    assert costs[0] == pytest.approx(search.cost(protocol, form.of_trial(0))[0], rel=1e-6)
    assert costs[0] < search.cost(protocol, search.tune(generations=0))[0] < costs[1]


def test_each_figure_is_drawn_from_its_saved_data(report, tmp_path):
    for figure in report.items(Figure):
        ml.save(figure.data, path := tmp_path / f"{figure.name}.nc")
        assert all(axes.has_data() for axes in figure.draw(ml.load(path)).axes)
