"""Fits the stance model to each person under each condition, with repeated trials pooled."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motorloop.analysis import groups
from motorloop.analysis.estimates import PHYSICAL, identified
from motorloop.checks import instance, whole
from motorloop.display import Plottable
from motorloop.errors import InputError
from motorloop.files import PathLike
from motorloop.fit import Fitter, Posterior, stance
from motorloop.fit.posterior import QUANTILES
from motorloop.fit.stance.model import mgh, pure_delay
from motorloop.lab.body import SIZES
from motorloop.lab.design import design_notes, listed
from motorloop.lab.subjects import Subjects, read_subjects
from motorloop.lab.trials import Trial, Trials, read_trials
from motorloop.loop import Loop
from motorloop.parallel import Progress, Tally

MAIN = "p_over_mgh", "d_over_mgh", "delay_s", "on_fraction", "dead_zone_rad", "noise_over_mgh"
_ENDS = {"median": "", "low": "_low", "high": "_high"}


@dataclass(frozen=True, eq=False)
class Fits(Plottable):
    """A row of `table` for each pooled set, with its posterior and its trials in the same order."""

    table: pd.DataFrame
    posteriors: list[Posterior]
    sets: list[list[Trial]]
    singles: pd.DataFrame  # each trial fitted alone
    factors: list[str]
    fixed: list[str]  # every condition, compared or not: trials that differ in one are no repeats
    settings: dict[str, Any]
    failures: dict[str, str]
    skipped: dict[str, str]  # the reason for each file, subfolder or sheet that was not read
    notes: list[str]

    def loop(self, row: int) -> Loop:
        """One row's loop at its posterior medians, in SI units."""
        return stance.loop(self.table.iloc[row])


def fit(
    paths: PathLike | Iterable[PathLike],
    subjects: Subjects | PathLike,
    *,
    fitter: Fitter | None = None,
    trim: float = 0.0,
    seed: int = 0,
    threads: int | None = None,
    **reading: Any,
) -> Fits:
    """Fit every trial in some files and folders. A file that fails does not stop the others.

    `reading` holds the options of `recordings.read`. `fitter` is by default `fit.stance.prepare()`.
    `trim` drops seconds from each trial's start.
    `seed` is that of the simulations that a report shows; the estimates do not depend on it.
    """
    whole("seed", seed, least=0)
    table = subjects if isinstance(subjects, Subjects) else read_subjects(subjects, strict=False)
    trials = read_trials(paths, table, trim, threads, **reading)
    if not trials.trials:
        causes = [f"{file}: {cause}" for file, cause in trials.failures.items()]
        raise InputError(" ".join(["None of the recordings can be fitted.", *causes[:3]]))
    return fit_trials(trials, fitter or stance.prepare(threads=threads), seed)


def fit_trials(trials: Trials, fitter: Fitter, seed: int, progress: Progress | None = None) -> Fits:
    if instance(fitter, Fitter, "fitter").problem.names != stance.PROBLEM.names:
        raise InputError("This fitter is for another model. Use fit.stance.prepare().")
    tally, table = Tally(2 * len(trials.trials), progress), trials.table

    def fitted(places: list[int]) -> tuple[dict[str, Any], Posterior]:
        pool = [trials.trials[place] for place in places]
        body = table.loc[places[0]]
        posterior = fitter.pool([t.described for t in pool], {"height_m": body["height_m"]})
        tally.add(len(places))
        return _row(pool, posterior, mgh(body.get("mass_kg", np.nan), body["height_m"])), posterior

    keys = list(dict.fromkeys(["subject", *trials.factors, *trials.fixed, *table.filter(SIZES)]))
    alike = table.groupby(keys, dropna=False, sort=False).ngroup()
    sets = [list(places) for places in table.groupby(alike).groups.values()]
    rows, posteriors = zip(*map(fitted, sets), strict=True)
    singles = pd.DataFrame([fitted([place])[0] for place in table.index])

    clashes = {n: f"{n}_listed" for n in table if n in (*singles, *groups.RESERVED)}
    named = table.rename(columns=clashes)
    factors = [clashes.get(factor, factor) for factor in trials.factors]
    fixed = [clashes.get(name, name) for name in trials.fixed]
    described = pd.DataFrame([{n: _common(named.loc[places, n]) for n in named} for places in sets])
    pooled = pd.concat([described, pd.DataFrame(rows)], axis=1)
    notes = [*design_notes(named, factors, fixed), *_pooling_notes(named, fixed), *trials.notes]
    notes.append(_left_out_note(pooled, "set(s)", "the comparisons"))
    notes.append(_left_out_note(singles, "trial(s) fitted alone", "the repeatability"))
    return Fits(
        table=pooled,
        posteriors=list(posteriors),
        sets=[[trials.trials[place] for place in places] for places in sets],
        singles=pd.concat([named, singles], axis=1),
        factors=factors,
        fixed=fixed,
        settings={"seed": seed, **trials.settings},
        failures=trials.failures,
        skipped=trials.skipped,
        notes=[*notes, *_edge_notes(posteriors)],
    )


def _common(cells: pd.Series) -> Any:
    """One cell for a pooled set. Where its trials differ, as in their notes, it has each label."""
    found = cells.dropna().unique()
    if len(found) <= 1:
        return found[0] if len(found) else np.nan
    return "; ".join(found)


def _left_out_note(fits: pd.DataFrame, rows: str, statistics: str) -> str:
    adequate = fits[fits["adequate"]]
    counts = identified(adequate, MAIN)[list(MAIN)].isna().sum()
    words = ", ".join(f"{name} in {count}" for name, count in counts.items() if count) or "none"
    return (
        f"Left out of {statistics}, of {len(fits)} {rows}: {len(fits) - len(adequate)} that are "
        f"not adequate, and in the others the estimates that are not identified: {words}."
    )


def _row(pool: list[Trial], posterior: Posterior, toppling: float) -> dict[str, Any]:
    estimates = posterior.table.to_dict("index")
    row: dict[str, Any] = {
        "file": "; ".join(dict.fromkeys(Path(trial.path).name for trial in pool)),
        "trials": len(pool),
        "duration_s": sum(trial.duration for trial in pool),
        "bridged_samples": sum(trial.bridged for trial in pool),
        "adequate": posterior.adequate,
        "adequacy_p_value": posterior.p_value,
        "objections": "; ".join(posterior.objections),
        "control": stance.control(posterior),
        "intermittent_probability": 1 - posterior.special_probability,
        "not_identified": "; ".join(name for name in MAIN if not estimates[name]["identified"]),
        "at_prior_edge": "; ".join(name for name in estimates if estimates[name]["at_edge"]),
    }
    for name, estimate in estimates.items():
        row |= {name + ending: estimate[end] for end, ending in _ENDS.items()}
        row[f"{name}_shrinkage"] = estimate["shrinkage"]
    row["pure_delay_s"] = pure_delay(row)  # at the medians, as in the row's Loop
    for end in ("low", "high"):
        row[f"pure_delay_s_{end}"] = np.quantile(pure_delay(posterior.draws), QUANTILES[end])
    for name, normalised in PHYSICAL.items():
        row |= {name + ending: toppling * row[normalised + ending] for ending in _ENDS.values()}
    return row


def _edge_notes(posteriors: Iterable[Posterior]) -> list[str]:
    edges = pd.DataFrame([each.table["at_edge"] for each in posteriors if each.adequate])
    if not (counts := [f"{name} in {count}" for name, count in edges.sum().items() if count]):
        return []
    return [
        f"Of {len(edges)} adequate set(s), some estimates press on an end of their prior, and may "
        f"lie beyond it: {', '.join(counts)}. See at_prior_edge. The delay of a fitted Loop is "
        "pure_delay_s: delay_s without the muscle's lag_share."
    ]


def _pooling_notes(table: pd.DataFrame, fixed: list[str]) -> list[str]:
    """Whose trials under one condition are kept apart by their stature or mass."""
    cells = table.groupby(["subject", *fixed], dropna=False)
    notes = []
    for name in table.filter(SIZES):
        differs = cells[name].transform("nunique", dropna=False) > 1
        if people := sorted(table.loc[differs, "subject"].unique()):
            notes.append(
                f"Repeated trials of subject(s) {listed(people)} differ in {name}, and so are "
                "fitted apart. To pool them, make those cells agree."
            )
    return notes
