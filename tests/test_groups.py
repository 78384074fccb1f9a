"""Group statistics, against SciPy, a published example and simulated coverage."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from motorloop.analysis import groups


def design(seed=0, people=9, repeats=3):
    """Each person stands with eyes open and closed. The first four are old."""
    generator = np.random.default_rng(seed)
    rows = [
        (f"s{person}", "old" if person < 4 else "young", eyes, level + (eyes == "closed") + noise)
        for person, level in enumerate(generator.normal(5, 2, people))
        for eyes in ("open", "closed")
        for noise in generator.normal(0, 1, repeats)
    ]
    return pd.DataFrame(rows, columns=["subject", "age", "eyes", "sway"])


def test_effects_are_scipys_tests_on_each_persons_mean():
    trials = design().drop(index=[0, 7, 51, 52, 53])  # the last person never closed their eyes
    means = trials.groupby(["eyes", "subject"])["sway"].mean()
    table = groups.effects(trials, ["sway"], ["age", "eyes"]).set_index(["factor", "where"])
    expected = {
        ("eyes", "all"): stats.ttest_rel(means["closed"], means["open"][:8]),
        ("age", "eyes open"): stats.ttest_ind(
            means["open"][:4], means["open"][4:], equal_var=False
        ),
    }
    for key, test in expected.items():
        found = table.loc[key, ["difference_low", "difference_high", "p_value"]]
        assert list(found) == pytest.approx([*test.confidence_interval(), test.pvalue])
    paired = table.loc["eyes", "all"]
    assert (paired["level"], paired["against"], paired["people"]) == ("closed", "open", 8)
    t = expected["eyes", "all"].statistic
    assert paired["hedges_g"] == pytest.approx(t / np.sqrt(8) * (1 - 3 / 27), rel=2e-3)
    assert stats.nct.cdf(
        t, 7, paired[["g_low", "g_high"]].astype(float) * np.sqrt(8)
    ) == pytest.approx([0.975, 0.025], abs=1e-6)


def test_intervals_cover_the_truth_and_g_is_unbiased():
    values = np.random.default_rng(1).normal(0, 1, (14, 2000)) + 0.8 * (np.arange(14) >= 6)[:, None]
    trials = pd.DataFrame(values).add_prefix("m")
    measures = list(trials)
    trials = trials.assign(subject=range(14), group=[*"aaaaaabbbbbbbb"])
    table = groups.effects(trials, measures, ["group"])
    assert table["hedges_g"].mean() == pytest.approx(0.8, abs=0.04)
    assert ((table["g_low"] < 0.8) & (table["g_high"] > 0.8)).mean() == pytest.approx(
        0.95, abs=0.015
    )
    assert table["q_value"].values == pytest.approx(stats.false_discovery_control(table["p_value"]))


def test_conditions_that_only_some_people_did_do_not_confound_the_others():
    firm = design().assign(surface="firm")
    foam = firm[(firm["age"] == "old") & (firm["eyes"] == "closed")].assign(surface="foam", sway=99)
    table = groups.effects(pd.concat([firm, foam]), ["sway"], ["age", "eyes", "surface"])
    alone = groups.effects(firm, ["sway"], ["age", "eyes"])
    assert list(table[table["where"].str.contains("firm")]["difference"]) == list(
        alone["difference"]
    )


@given(seed=st.integers(0, 99), copies=st.integers(2, 4))
def test_more_trials_are_not_more_people(seed, copies):
    trials = design(seed)
    more = pd.concat([trials, *[trials[trials["subject"] == "s1"]] * copies])
    for function in (groups.effects, groups.summarise):
        once, again = (function(t, ["sway"], ["age", "eyes"]) for t in (trials, more))
        pd.testing.assert_frame_equal(
            *(t.drop(columns="trials", errors="ignore") for t in (once, again))
        )


def test_the_summary_has_students_interval():
    trials = design()
    means = trials[trials["eyes"] == "open"].groupby("subject")["sway"].mean()
    row = groups.summarise(trials, ["sway"], ["eyes"]).iloc[0]
    assert (row["eyes"], row["people"], row["trials"]) == ("open", 9, 27)
    interval = stats.ttest_1samp(means, 0).confidence_interval()
    assert (row["mean_low"], row["mean_high"]) == pytest.approx(interval)


def test_icc_of_shrout_and_fleiss():
    """Their Table 2 (Psychological Bulletin 86, 1979): ICC(1,1) = 0.17 and ICC(1,4) = 0.44."""
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    trials = pd.DataFrame({"subject": np.repeat(range(6), 4), "score": np.ravel(ratings)})
    row = groups.repeatability(trials, ["score"], []).iloc[0]
    assert (row["icc"], row["icc_of_mean"]) == pytest.approx((0.17, 0.44), abs=0.005)
    assert row["sem"] ** 2 == pytest.approx(np.var(ratings, axis=1, ddof=1).mean())


def test_icc_intervals_cover_the_truth_with_unequal_repeats():
    generator, subject = np.random.default_rng(2), np.repeat(range(12), [1, 2, 3, 4] * 3)
    values = generator.normal(0, 1, (12, 2000))[subject] + generator.normal(0, 1, (30, 2000))
    trials = pd.DataFrame(values).add_prefix("m")
    table = groups.repeatability(trials.assign(subject=subject), list(trials), [])
    assert ((table["icc_low"] < 0.5) & (table["icc_high"] > 0.5)).mean() == pytest.approx(
        0.95, abs=0.015
    )


def test_a_group_of_one_gets_no_test():
    trials = design().query("subject >= 's3'")
    row = groups.effects(trials, ["sway"], ["age"]).iloc[0]
    assert np.isfinite(row["difference"])
    assert row[["difference_low", "p_value", "hedges_g", "g_low"]].isna().all()


def test_an_effect_has_the_same_direction_under_every_condition():
    trials = pd.concat([design().assign(floor="firm"), design()[::-1].assign(floor="foam")])
    table = groups.effects(trials, ["sway"], ["eyes", "floor"]).query("factor == 'eyes'")
    assert list(table["level"]) == ["closed", "closed"]


@pytest.mark.parametrize("function", [groups.summarise, groups.effects, groups.repeatability])
@pytest.mark.parametrize("factors", [[], ["age", "eyes"]])
def test_a_trial_of_no_known_subject_changes_nothing(function, factors):
    trials = design()
    stray = pd.DataFrame({"subject": [None], "age": "young", "eyes": "closed", "sway": 100.0})
    found = function(pd.concat([stray, trials], ignore_index=True), ["sway"], factors)
    pd.testing.assert_frame_equal(found, function(trials, ["sway"], factors))


@pytest.mark.parametrize(("few", "many", "size"), [(1, 3, 0.0), (3, 1, 0.0), (1, 3, 1), (3, 1, 1)])
def test_intervals_agree_with_p_and_cover_with_unequal_groups(few, many, size):
    """Six people with an sd of `few`, and 24 with an sd of `many`."""
    is_second = (np.arange(30) >= 6)[:, None]
    difference = size * np.sqrt((5 * few**2 + 23 * many**2) / 28)
    values = np.random.default_rng(3).normal(0, 1, (30, 1500)) * np.where(is_second, many, few)
    trials = pd.DataFrame(values + difference * is_second).add_prefix("m")
    labels = pd.DataFrame({"subject": range(30), "group": is_second[:, 0]})
    table = groups.effects(pd.concat([trials, labels], axis=1), list(trials), ["group"])
    for name, truth in {"g": size, "difference": difference}.items():
        low, high = table[f"{name}_low"], table[f"{name}_high"]
        assert ((low * high > 0) == (table["p_value"] < 0.05)).all()
        assert ((low < truth) & (truth < high)).mean() == pytest.approx(0.95, abs=0.02)


def test_differences_with_almost_no_spread_or_none():
    trials = pd.DataFrame({"subject": [0, 1, 2, 3] * 2, "eyes": [*"aaaabbbb"]})
    trials["same"] = [0.1, 0.2, 0.3, 0.7, 1.1, 1.2, 1.3, 1.7]
    trials["close"] = trials["same"] + 1e-9 * np.array([0, 0, 0, 0, 1, -1, 2, -2])
    same, close = groups.effects(trials, ["same", "close"], ["eyes"]).to_dict("records")
    assert np.isnan([same["p_value"], same["difference_low"], same["g_low"]]).all()
    size = 1 / np.std([1e-9, -1e-9, 2e-9, -2e-9], ddof=1)
    limits = size * np.sqrt(stats.chi2.ppf([0.025, 0.975], 3) / 3)
    assert [close["g_low"], close["g_high"]] == pytest.approx(limits, rel=1e-3)
