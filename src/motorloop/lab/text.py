"""The report of an analysis: its words, and the order of its figures and tables."""

from typing import Any

import pandas as pd
import xarray as xr

from motorloop import storage
from motorloop.analysis import design, groups
from motorloop.analysis.levels import sorted_by
from motorloop.analysis.sway.mass import CENTRE_OF_MASS
from motorloop.errors import InputError
from motorloop.lab.design import cell_labels
from motorloop.lab.pipeline import Analysis
from motorloop.plots import trials as plots
from motorloop.plots.registry import draw
from motorloop.report import Figure, Report, Section, Table
from motorloop.report.writer import format_cell

HEADLINE = "rms_ap_cm", "ellipse_area_cm2", "mean_velocity_cm_s", "mean_frequency_hz"
MAX_STABILOGRAMS = 60
MAX_CELLS_DRAWN = 24
_INTERVALS = {"mean": "mean", "difference": "difference", "hedges_g": "g", "icc": "icc"}


def report(analysis: Analysis) -> Report:
    """The page, figures and tables. `motorloop.report.write` saves them."""
    sections = [_measures(analysis)]
    if len(analysis.measures):
        sections += [_quality(analysis), _curves(analysis), _linearity(analysis)]
    if "subject" in analysis.measures and analysis.measures["subject"].notna().any():
        sections.insert(1, _groups(analysis))
    sections.append(_settings(analysis))
    return Report(
        "Standing balance", sections, analysis.failures, analysis.skipped, command="analyze"
    )


def _headline(analysis: Analysis) -> list[str]:
    """The measures on the page. With one axis, front-back ones stand in for the others."""
    wanted = (*HEADLINE, "mean_velocity_ap_cm_s")
    return [name for name in wanted if name in analysis.compared][: len(HEADLINE)]


def _measures(analysis: Analysis) -> Section:
    table, count = analysis.measures, len(analysis.measures)
    words = f"{count:,} trial(s) from {table['path'].nunique():,} file(s) were measured."
    if count and table["duration_s"].max() > 1.05 * table["duration_s"].min():
        shortest, longest = table["duration_s"].agg(["min", "max"])
        words += (
            f" They last from {shortest:.3g} to {longest:.3g} s. Most measures change with the "
            "duration, so compare only trials of the same length."
        )
    if count and table["rate_hz"].max() > 1.05 * table["rate_hz"].min():
        words += " Their rates differ, which changes velocities unless they are filtered alike."
    if "subject" not in table:  # otherwise they stand with the statistics
        words = " ".join([words, *analysis.notes])
    labels = [*analysis.factors, *analysis.fixed, *(["quantity"] if _has_mass(table) else [])]
    shown = table[list(dict.fromkeys(table.filter(["file", "part", "subject", *labels])))]
    shown = shown.join(table[_headline(analysis)])
    caption = f"Each trial. The file has all {len(analysis.compared)} measures."
    return Section("Measures", [words, Table("measures", caption, table, count > 20, shown)])


def _has_mass(trials: pd.DataFrame) -> bool:
    return bool(trials["quantity"].eq(CENTRE_OF_MASS).any())


def _groups(analysis: Analysis) -> Section:
    trials, factors = analysis.measures.dropna(subset="subject"), analysis.factors
    headline = _headline(analysis)
    method = (
        f"The unit is the person: {trials['subject'].nunique()} in all. Each one's repeated trials "
        "are averaged first. All intervals are 95%. The files cover every measure, and also the "
        "comparisons that have too few people or repeats for an interval."
    )
    captions = {
        "summary": "The mean over people at each combination of levels.",
        "effects": "Each level minus the one it is set against, with the other conditions fixed. "
        "Conditions are compared within people, and g is in sds of their differences. Groups are "
        "compared by Welch's test, unadjusted for other groups, and g is in pooled sds. q is the "
        "false discovery rate over all measures.",
        "repeatability": "ICC(1,1) of a single trial, and of the mean of the repeats; the standard "
        "error of measurement; and the minimal detectable change.",
    }
    items: list[Any] = [method, *analysis.notes]
    functions = groups.summarise, groups.effects, groups.repeatability
    means = _people(*groups.prepared(trials, headline, factors, analysis.fixed), factors, headline)
    if 0 < means.sizes["cell"] <= MAX_CELLS_DRAWN:
        caption = "A dot for each person, joined across conditions; a bar at the mean over people."
        items.append(_figure("people", caption, means, plots.people, analysis))
    for (name, caption), function in zip(captions.items(), functions, strict=True):
        if len(table := function(trials, analysis.compared, factors, analysis.fixed)):
            shown = condensed(table[table["measure"].isin(headline)])
            items.append(Table(name, caption, table, shown=shown))
    return Section("Conditions and groups", items)


def condensed(table: pd.DataFrame) -> pd.DataFrame:
    """For the page: intervals beside their estimates, and no rows that could not be tested."""
    table = table.dropna(subset=list(table.filter(["p_value", "icc"])))
    if "paired" in table:
        table = table.assign(
            factor=table["factor"] + ": " + table["level"] + " − " + table["against"],
            people=[
                str(row.people) if row.paired else f"{row.people} and {row.people_against}"
                for row in table.itertuples()
            ],
        ).drop(columns=["level", "against", "paired", "people_against"])
    for name, prefix in _INTERVALS.items():
        if f"{prefix}_low" in table:
            ends = [f"{prefix}_low", f"{prefix}_high"]
            cells = table[[name, *ends]].map(format_cell).to_numpy()
            words = [x if low == "–" else f"{x} ({low} to {high})" for x, low, high in cells]
            table = table.assign(**{name: words}).drop(columns=ends)
    return table


def _people(
    trials: pd.DataFrame, held: list[str], factors: list[str], measures: list[str]
) -> xr.Dataset:
    """Each person's mean at each combination of the levels of `factors` and the conditions."""
    trials = trials.dropna(subset=factors)
    order = [*(factor for factor in factors if factor not in held), *reversed(held)]
    labels = cell_labels(trials, list(dict.fromkeys([*factors, *held]))).astype(str)
    trials = sorted_by(trials.assign(cell=labels), order)
    means = trials.groupby(["cell", "subject"])[measures].mean().to_xarray()
    return means.reindex(cell=list(trials["cell"].unique()))


def _quality(analysis: Analysis) -> Section:
    table = analysis.quality
    counts = table.filter(regex="_samples$|duplicate_times|resampled")
    is_marked = counts.astype(bool).any(axis=1) | (table["notes"] != "")
    words = f"{is_marked.sum():,} of {len(table):,} trial(s) needed a repair or have a remark."
    caption = "What was found in each trial, marked ones first. Long gaps are never filled."
    shown = pd.concat([table[is_marked], table[~is_marked]]).drop(columns="path")
    is_folded = not is_marked.any() and len(table) > 20
    return Section("Quality", [words, Table("quality", caption, table, is_folded, shown)])


def _curves(analysis: Analysis) -> Section:
    table, curves = analysis.measures, analysis.curves
    is_split = table.groupby("path")["part"].transform("max") > 1
    names = table["file"].where(~is_split, table["file"] + " #" + table["part"].astype(str))
    if design.mixes_quantities(table):
        names = names.mask(table["quantity"] == CENTRE_OF_MASS, names + " (CoM)")
    held = table[analysis.fixed]
    held = held.assign(**held.filter(design.PROTOCOL).apply(design.protocol_levels))
    labels = cell_labels(held, analysis.fixed)
    curves = curves.assign_coords(
        name=("trial", list(names)),
        condition=("trial", list(labels)),
        condition_number=("trial", labels.cat.codes.to_numpy(int)),
    )
    paths = curves[["path", "ellipse"]].isel(trial=slice(MAX_STABILOGRAMS))
    which = (
        "each trial" if len(table) <= MAX_STABILOGRAMS else f"the first {MAX_STABILOGRAMS} trials"
    )
    lines = "Thin lines are trials, and thick ones the median of the trials in each condition."
    if labels.nunique() > plots.MAX_CONDITIONS:
        lines += f" Only the first {plots.MAX_CONDITIONS} conditions are drawn."
    signal = " or ".join(sorted(table["quantity"].unique(), reverse=True))
    figures = {
        "stabilograms": (
            f"The {signal} in {which}, front-back upwards, with its 95% prediction "
            "ellipse. All share one scale. A trial with one axis is drawn against time.",
            paths,
            plots.stabilograms,
        ),
        "spectra": (f"Welch spectra. {lines}", curves[["power"]], plots.spectra),
        "diffusion": (f"Stabilogram diffusion. {lines}", curves[["spread"]], plots.diffusion),
    }
    return Section("Sway", [_figure(name, *figure, analysis) for name, figure in figures.items()])


@draw.register
def _plot(analysis: Analysis) -> Any:
    if not len(analysis.measures):
        raise InputError("No trial was measured, so there is nothing to draw. See `failures`.")
    return Report("", [_curves(analysis)]).plot("spectra")


def _linearity(analysis: Analysis) -> Section:
    items = []
    for quantity, trials in analysis.measures.groupby("quantity"):
        p_values = trials["linearity_p_value"].dropna()
        items.append(
            f"Of {len(p_values):,} trial(s) of the {quantity} that are long enough to test, "
            f"{(p_values < 0.05).sum():,} reject a linear model of the front-back sway at the 5% "
            f"level. Chance alone would give {0.05 * len(p_values):.3g}."
        )
    words = (
        "A rejection means not linear. It does not mean intermittent: a weight shift or an "
        "artefact can cause one too. The p-values and ARMA(2,2) coefficients are in measures.csv."
    )
    return Section("Is the sway linear?", [*items, words])


def _settings(analysis: Analysis) -> Section:
    rows = [(name, "not set" if v is None else str(v)) for name, v in analysis.settings.items()]
    table = pd.DataFrame(rows, columns=["setting", "value"])
    words = "No filtering, trimming or detrending was done unless it is listed here."
    return Section("Settings", [words, Table("settings", "How the trials were processed.", table)])


def _figure(name: str, caption: str, data: xr.Dataset, draw: Any, analysis: Analysis) -> Figure:
    return Figure(
        name, caption, data.assign_attrs(storage.stamp("figure", **analysis.settings)), draw
    )
