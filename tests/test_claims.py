"""How checks are grouped into claims, and counted."""

import pandas as pd

import motorloop as ml
from motorloop.report import Claim, Report, Section
from motorloop.studies.runner import paper_says, we_ask

HOLDS, FAILS = Claim.above("near", "large", 2, 1), Claim.above("far", "large", 0.5, 1)
CHECKS = [
    *we_ask("ours", HOLDS),
    *paper_says("in three rows", HOLDS, HOLDS),
    *paper_says("in one row of two", HOLDS.given("legs are short"), FAILS),
    *paper_says("if chosen", HOLDS, HOLDS.given("legs are <short>", FAILS)),
    *paper_says("in three rows", HOLDS),
]
REPORT = Report("A paper", [Section("Claims", [], "study", CHECKS)])


def test_a_choice_is_a_condition_only_where_it_matters():
    assert HOLDS.given("a", HOLDS).verdict == "reproduced"
    assert FAILS.given("a", HOLDS).verdict == "differs"
    twice = HOLDS.given("a").given("b", FAILS)
    assert (twice.verdict, twice.condition) == ("conditional", "a; b (otherwise 0.5)")


def test_each_claim_counts_once_and_ours_apart():
    assert REPORT.statements.drop(columns="study").values.tolist() == [
        ["paper", "in three rows", "reproduced", "3 of 3", ""],
        ["paper", "in one row of two", "differs", "1 of 2", "legs are short"],
        ["paper", "if chosen", "conditional", "2 of 2", "legs are <short>"],
        ["ours", "ours", "reproduced", "1 of 1", ""],
    ]
    assert REPORT.sections[0].score == (
        "The paper's claims: 1 of 3 reproduced, 1 conditional, 1 differing. "
        "Our own checks: 1 of 1 confirmed, 0 conditional, 0 not confirmed."
    )


def test_the_files_keep_their_columns_and_name_the_condition(tmp_path):
    page = ml.report.write(REPORT, tmp_path).read_text(encoding="utf-8")
    assert "Only if legs are &lt;short&gt; (otherwise 0.5)." in page
    table = pd.read_csv(tmp_path / "claims.csv")
    assert list(table)[:6] == ["study", "claim", "paper", "measured", "verdict", "tolerance"]
    assert len(table) == len(CHECKS)
    chosen = table[table["statement"] == "if chosen"]
    assert chosen["verdict"].tolist() == ["reproduced", "conditional"]
    assert set(chosen["statement_verdict"]) == {"conditional"}
