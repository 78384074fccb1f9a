"""Says how a subjects table was understood, where a slip in it would change the statistics."""

from collections.abc import Sequence

import pandas as pd

from motorloop.analysis import groups

_MAX_LISTED = 5


def design_notes(trials: pd.DataFrame, factors: list[str]) -> list[str]:
    """Which columns are compared and how, and what looks like a mistake."""
    trials = trials.dropna(subset="subject")
    within = groups.conditions(trials, factors)
    between = [factor for factor in factors if factor not in within]
    ignored = [name for name in trials if name not in ("subject", *factors)]
    notes = [
        f"Conditions, compared within people: {listed(within)}. Groups, compared between people: "
        f"{listed(between)}. Not compared: {listed(ignored)}. To choose, use --factor."
    ]
    compared = groups.effects(trials.assign(_any=0.0), ["_any"], factors).get("factor", ())
    for factor in factors:
        if blank := trials[factor].isna().sum():
            notes.append(f"{blank} trial(s) have no {factor}, and are left out where it matters.")
        if factor not in set(compared):
            notes.append(f"No levels of {factor} can be compared with the other conditions fixed.")
        levels = trials.groupby("subject")[factor].nunique()
        if factor in within and (levels > 1).sum() == 1 < len(levels):
            notes.append(
                f"Only subject {levels.idxmax()} has several levels of {factor}, which makes it a "
                "condition. If it is a group, correct that person's rows."
            )
    return notes


def listed(names: Sequence[str]) -> str:
    more = " and more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more or "none"
