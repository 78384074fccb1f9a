"""The oscillator report's words, and the order of its figures and tables."""

import pandas as pd
import xarray as xr

from motorloop.plots import tongues
from motorloop.report import Claim, Figure, Section, Table
from motorloop.studies.oscillator import beyond, claims, paper, search
from motorloop.studies.oscillator import figures as plots
from motorloop.studies.oscillator.claims import BEYOND, LAST, MIDDLE
from motorloop.studies.runner import score

TITLE = "An entrainment-enhanced neural oscillator: Yang and Chong (2005), rerun"
Items = list[str | Figure | Table]


def sections(data: dict[str, xr.Dataset], verdicts: list[Claim], seed: int) -> list[Section]:
    return [
        _summary(data["long"], verdicts, seed),
        _free(data["free"], data["rhythm"]),
        _tracking(data["long"]),
        _joint(data["joint"]),
        _adaptive(data["gains"], data["held_out"]),
        _tongues(data["tongues"]),
        Section("Claims of the oscillator paper", [_READING_CLAIMS], "oscillator", verdicts),
        Section("How the oscillator paper was read", _READING_PAPER),
    ]


def _summary(long: xr.Dataset, verdicts: list[Claim], seed: int) -> Section:
    errors = long["error"].to_pandas()
    died = long["died_at"].sel(form="printed", heard=paper.TWO_TONES).item()
    paragraphs = [
        "The paper adds integrators to Matsuoka's oscillator, so that it follows the shape and "
        f"size of its input. {score(verdicts, seed)}",
        "As printed, the integrals can only fall. On a signal of two tones the error does shrink "
        f"at first, to {errors.loc['printed', MIDDLE]:.2f}, because the amplitude is on its way "
        f"to 0. After {died:.0f} s the integrals have cancelled the tonic input for good. Two "
        f"forms of ours last. At {LAST} the bounded one has an error of "
        f"{errors.loc['bounded', LAST]:.2f} and the adaptive one "
        f"{errors.loc['adaptive', LAST]:.2f}, where Matsuoka's has "
        f"{errors.loc['Matsuoka', LAST]:.2f}. The error is RMS(Y − g)/RMS(g), so silence scores 1.",
    ]
    return Section("Summary of the oscillator study", paragraphs)


def _free(free: xr.Dataset, rhythm: xr.Dataset) -> Section:
    caption = (
        "Figs. 3 to 5, without a signal. a: the printed form's output and neurons. b, c: its "
        "spectrum and phase plane over 20 s, beside Matsuoka's. d: its output less Matsuoka's, "
        "from the paper's three starts."
    )
    paces = rhythm["pace"].to_pandas().rename(columns="Tr = {:g} s".format)
    table = paces.rename_axis(index="Tr/Ta", columns=None).reset_index()
    words = "Matsuoka's free frequency in rad/s. A dash means that it comes to rest."
    items: Items = [
        Figure("oscillator-free", caption, free, plots.free),
        Table("oscillator-rhythm", words, table, is_folded=True),
    ]
    return Section("The free rhythm", items)


def _tracking(long: xr.Dataset) -> Section:
    short = "Figs. 6 and 7, and our two forms, on g = 0.25(sin 15t + 0.5 sin 15√2·t) in grey."
    runs = (
        f"{BEYOND}: the same runs for {paper.LAST[1]} s. Each point is one second. In a, the "
        "adaptive form lies on Matsuoka's, and the bounded on the printed at first. d shows the "
        "higher of the two integrals: below the dashed line it outweighs the tonic input."
    )
    died = long["died_at"].sel(form="printed").dropna("heard").to_series()
    deaths = (
        "The printed form's integrals cancel its tonic input after "
        + ", ".join(f"{time:.0f} s ({heard})" for heard, time in died.items())
        + ". These sines are at 15 rad/s. Without a signal one neuron falls silent, and the other "
        "holds a constant output."
    )
    items: Items = [
        Figure("oscillator-tracking", short, long[["output", "signal"]], plots.tracking),
        Table("oscillator-errors", "The error on the two tones.", _frame(long["error"])),
        Figure("oscillator-long", runs, long.drop_dims(["time", "window"]), plots.long_runs),
        deaths,
    ]
    return Section("Following a quasi-periodic signal", items)


def _joint(joint: xr.Dataset) -> Section:
    method = (
        "The joint is θ'' + 20θ' + 100θ = F·sin ωt + 50(Y − θ) − θ', and the oscillator hears θ. "
        f"F gives an amplitude of {paper.SWING} rad without the spring. The paper gives none of "
        "these constants, and the joint's own amplitude depends on them, so that has no check."
    )
    measures = joint.drop_dims("time").to_dataframe(["form", "drive", "window"])
    lock = measures["cycles"].astype(str) + ":" + measures["signal_cycles"].astype(str)
    table = pd.DataFrame(
        {
            "locking": lock.where(measures["locked"], "none"),
            "phase_lead_rad": measures["phase"].where(measures["locked"]),
            "amplitude_ratio": measures["amplitude_ratio"].round(3),
            "tracking_error": measures["tracking_error"],
            "joint_over_uncoupled": measures["body_ratio"],
        }
    )
    table = table.rename_axis(index={"drive": "drive_rad_s"}).reset_index()
    caption = "Figs. 9 to 12, a row each, and our two forms. The bounded one settles only later."
    items: Items = [
        method,
        Figure("oscillator-joint", caption, joint.drop_dims("window"), plots.joint),
        Table("oscillator-joint", "The output Y against the angle θ.", table, is_folded=True),
    ]
    return Section("Driving a joint", items)


def _adaptive(gains: xr.Dataset, held_out: xr.Dataset) -> Section:
    chosen, servo = gains.isel(change=0), gains.isel(change=-1)
    method = (
        "The adaptive form feeds back its error, and learns the signal's amplitude and tempo. "
        "Each term vanishes with the signal. Differential evolution chose its gains on four sines "
        "and the two tones. Tracking alone would be won by a servo: with a "
        f"{servo['change'].item()} the error on the two tones is {servo['two_tone_error']:.2f}, "
        f"but {servo['hum_passed']:.0%} of a hum at 100 rad/s gets through, and the beat is lost "
        "when the signal stops. So the search was penalised for passing over "
        f"{search.MAX_HUM:.0%} of the hum, and for an error above {search.MAX_GAP_ERROR:.2f} in a "
        "gap of 1 s, measured against the sine as it would have gone on. The rounded gains give "
        f"{chosen['hum_passed']:.1%} and {chosen['gap_error']:.2f}."
    )
    medians = held_out[["error", "gap_error", "gap_size"]].median("draw")
    own = medians.sel(form="adaptive", drop=True)
    table = _frame(medians["error"].T).assign(
        adaptive_worst=held_out["error"].sel(form="adaptive").max("draw").values,
        adaptive_in_gap=own["gap_error"].values,
        size_in_gap=own["gap_size"].values,
    )
    words = (
        f"The median error on {beyond.EACH} random signals of each kind that the search never met, "
        f"{paper.window_name(beyond.MEASURED)}. The filter has no rhythm of its own, and passes as "
        "much hum. The last two columns are the adaptive form's error and relative size in the gap "
        "that follows. The bounded form is still settling on the smaller signals."
    )
    lost = own["kind"].values[own["gap_error"].values >= 1]
    verdict = (
        "The adaptive form is still an oscillator: through the gap it keeps "
        f"{own['gap_size'].sel(kind='sine'):.0%} of a sine's size with an error of "
        f"{own['gap_error'].sel(kind='sine'):.2f}, where the filter keeps "
        f"{medians['gap_size'].sel(kind='sine', form=beyond.FILTER):.0%}. But it holds one rhythm. "
        "A second tone or noise it follows by feedback, as a filter does. In the gap it does no "
        f"better than silence on: {'; '.join(lost) or 'none'}."
    )
    gaps = "The first signal of six kinds, in grey. Where shaded, it is withheld."
    shown = held_out[["output", "wanted", "gap_start"]].isel(draw=0)
    terms = "The search's scores on its own signals, with each term changed."
    items: Items = [
        method,
        Table("oscillator-gains", terms, gains.to_dataframe().reset_index()),
        Table("oscillator-held-out", words, table),
        verdict,
        Figure("oscillator-gaps", gaps, shown, plots.gaps),
    ]
    return Section(f"{BEYOND}: a form that keeps its rhythm and tracks", items)


def _tongues(maps: xr.Dataset) -> Section:
    shares = claims.is_one_to_one(maps).mean(["drive_frequency", "drive_amplitude"]).to_series()
    caption = (
        "Locking, as cycles of the output to cycles of a sine, and the tracking error, 10–20 s "
        f"after the sine starts. Matsuoka's oscillator locks 1:1 on {shares['Matsuoka']:.0%} of "
        f"this plane, and the adaptive form on {shares['adaptive']:.0%}. Its tempo can at most "
        "triple its free frequency, to about 8 Hz, so beyond that it follows by feedback alone."
    )
    return Section(
        f"{BEYOND}: Arnold tongues", [Figure("oscillator-tongues", caption, maps, tongues)]
    )


def _frame(values: xr.DataArray) -> pd.DataFrame:
    return values.to_pandas().rename_axis(columns=None).reset_index()


_READING_CLAIMS = (
    "The paper gives its results in words, so the bounds are ours. “Negligible” is below "
    f"{claims.NEGLIGIBLE}, “closely entrained” is an error below {claims.CLOSE}, and an amplitude "
    f"is “entrained” within {claims.SAME_AMPLITUDE:.0%}. Claims about the enhanced oscillator are "
    f"judged on the form as printed: at {MIDDLE}, where it does best, and later where the paper "
    "describes a lasting state. We chose that window after seeing the runs, so a check that holds "
    "only there is conditional."
)

_READING_PAPER = [
    "Our copy of the paper has scrambled equations and no figures. We read its Eq. 3 as "
    "Ta·v' = −v + y − I/b and Tr·Ie' = −Tr·Ta·w·yf − h·max(g, 0), with e and f swapped and −g for "
    "the flexor. Each term of I' has one sign, whatever h is.",
    "The paper gives Tr = 0.04 s, Ta = 0.08 s and k = 0.6. We chose w = b = 2, s = 1, h = Tr·Ta·w "
    "and all signals. Its starts of 0.8, 0.2 and −1.2 are taken as the extensor's state.",
    "The bounded and adaptive forms are ours, not the paper's. Steps are of 2 ms, by fourth-order "
    "Runge–Kutta. The seed affects only the held-out signals.",
]
