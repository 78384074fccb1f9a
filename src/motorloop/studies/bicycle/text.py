"""The bicycle report's words, and the order of its figures and tables."""

import xarray as xr

from motorloop.report import Claim, Figure, Section, Table
from motorloop.studies.bicycle import claims, mechanism, reflex, turns
from motorloop.studies.bicycle import figures as plots
from motorloop.studies.bicycle.protocol import (
    FIRST_SIGNAL,
    LEAN_AS_HANDLE,
    MAX_AMPLITUDE,
    SECONDS_AFTER,
)
from motorloop.studies.runner import score

TITLE = "Neural delay in bicycle riding: Azuma and Hirose (2008), rerun"

Data = dict[str, xr.Dataset]
_SPREAD = "Dots are seeds, lines their medians and bands their quartiles."


def sections(data: Data, verdicts: list[Claim], seed: int) -> list[Section]:
    return [
        _summary(data, verdicts, seed),
        _reflex(data),
        _turn(data),
        _conditions(data["learned"], seed),
        _mechanism(data["mechanism"], seed),
        Section("Claims of the bicycle paper", [_READING_CLAIMS], "bicycle", verdicts),
        Section("How the bicycle paper was read", _READING_PAPER),
    ]


def _summary(data: Data, verdicts: list[Claim], seed: int) -> Section:
    table = turns.condition_table(data["learned"], seed)
    main, others = table.iloc[0], table.iloc[1:].itertuples()
    paragraphs = [
        "The paper lets two neurons learn to balance a bicycle, and then to turn it. It finds that "
        "a delay slows the reflex, but that the turn is best at about 120 ms. "
        + score(verdicts, seed),
        f"Here the turn's median error is least at {main.least_E_ms} ms. At moderate delays it is "
        f"{main.ratio:.2f} times that at short ones (95% interval {main.ratio_low:.2f} to "
        f"{main.ratio_high:.2f}): {main.moderate_is}. That depends on what the paper leaves open: "
        + "; ".join(f"with {r.condition}, {r.ratio:.2f} ({r.moderate_is})" for r in others)
        + ".",
        _explanation(data["mechanism"]),
    ]
    return Section("Summary of the bicycle study", paragraphs)


def _reflex(data: Data) -> Section:
    one, main = data["tilt only"], data["learned"].sel(condition=turns.MAIN)
    stays_up = one["failed_at"][0].isnull()
    calm = (one["unrest"][0][stays_up] < claims.CALM).sum().item()
    single = (
        f"Fig. 3. Network (a), which senses only the tilt. Of {stays_up.size:,} random sets of "
        f"weights, {stays_up.sum().item()} stay up for {reflex.TILT_ONLY_SECONDS} s without delay, "
        f"and {calm} of them come to rest. Right: when those fall with a delay, at a median of "
        f"{one['failed_at'][1][stays_up].median().item():.1f} s. Left and middle: that median set."
    )
    maps = (
        f"Fig. 4. Network (b). The stable ones among {data['weights'].sizes['rider']:,} random "
        f"sets of weights. For small tilts only handle − {LEAN_AS_HANDLE:.4f} × lean counts, "
        "which is why they form belts."
    )
    recovery = (
        f"Figs. 5 and 8a. The learned reflexes at {reflex.EXAMPLE_MS} ms. The rider with the "
        "median T is in colour."
    )
    learned = (
        f"Fig. 8b. T after learning, for {turns.SEEDS} seeds at each delay. {_SPREAD} Riders who "
        "found no stable weights are left out. Middle and right, beyond the paper: how many found "
        "some, beside the longest delay that any weights can bear, and their least-damped mode."
    )
    shown = main[["T", "damping_ratio", "seeds", "linear_limit_ms"]]
    figures = [
        Figure("bicycle-tilt-only", single, one, plots.tilt_only),
        Figure("bicycle-weights", maps, data["weights"], plots.weights),
        Figure("bicycle-recovery", recovery, data["recovery"], plots.recovery),
        Figure("bicycle-reflex", learned, shown, plots.reflex),
    ]
    return Section("The bicycle's reflex", figures)


def _turn(data: Data) -> Section:
    pulses = (
        f"Figs. 6 and 7. The riders at {reflex.EXAMPLE_MS} ms get a steady signal, shown as it "
        "arrives. Top: network (c). Bottom: the same for the handle, which the paper describes. "
        "That tilts the bicycle as much, but a rider who leans against the tilt hardly turns."
    )
    counts = data["learned"]["E"].count("seed")
    stuck = 1 - counts.sel(condition=turns.ROUNDED) / counts.sel(condition=turns.MAIN)
    shares = ", ".join(f"{share:.0%} at {ms} ms" for ms, share in stuck.to_series().items())
    paths = (
        "Fig. 9. The road, dashed, and each seed's learned turn with network (d). Some searches "
        "end in a poor local optimum, such as a loop to the left: "
        f"{shares}. "
        "The medians below include them."
    )
    signals = (
        f"Figs. 10 to 12. What all riders learn at each delay. {_SPREAD} The claims about Fig. 10 "
        "are judged on the successful turns only, which are all that the paper plots."
    )
    main = data["learned"].sel(condition=turns.MAIN)
    figures = [
        Figure("bicycle-pulses", pulses, data["pulses"], plots.pulses),
        Figure("bicycle-paths", paths, data["paths"], plots.paths),
        Figure("bicycle-turns", signals, main, plots.turns),
    ]
    return Section("The bicycle's turn", figures)


def _conditions(data: xr.Dataset, seed: int) -> Section:
    method = (
        "The paper names no way of learning and no bounds, and our copy leaves open whether the "
        "road's legs are 4 or 40 m. The main condition is hill-climbing, with weights within ±5 "
        "and legs of 4 m. The second keeps only its successful turns, as the paper's Fig. 10 does: "
        "those that get half-way along the second leg. Each other changes one choice. We chose 4 m "
        "after seeing that it gives the paper's optimum, so that is no independent confirmation."
    )
    curves = f"E under each condition. {_SPREAD} The dotted line is the median without delay."
    ratios = (
        "Median E at moderate delays (100 and 120 ms) over that at short ones (0 and 50 ms), with "
        "its 95% bootstrap interval over seeds."
    )
    medians = (
        "Medians over the seeds that learned a reflex. net_turn is the amplitudes' net effect."
    )
    items: list[str | Figure | Table] = [
        method,
        Figure("bicycle-conditions", curves, data, plots.conditions),
        Table("bicycle-conditions", ratios, turns.condition_table(data, seed)),
        Table("bicycle-medians", medians, turns.median_table(data), is_folded=True),
    ]
    return Section(f"{claims.BEYOND}: when a moderate delay is best", items)


def _mechanism(data: xr.Dataset, seed: int) -> Section:
    method = (
        "The paper suggests that a delay makes the rider predict. But the signal is planned ahead "
        "at every delay, and delaying it only shifts its timing. So a delay can act only through "
        "the reflex, which it makes less damped. To test that, the reflexes learned without delay "
        "are given one, and learn the turn again. Each has two twins without delay. One has weaker "
        "weights on θ', for the same damping ratio. The other also has stronger weights on θ, for "
        "the same frequency."
    )
    caption = (
        "Left: the damping ratio that an added delay leaves. Right: medians and quartiles of E, "
        f"over {data.sizes['seed']} seeds."
    )
    ratios = "Median E over that with nothing added, with its 95% bootstrap interval over seeds."
    items: list[str | Figure | Table] = [
        method,
        Figure("bicycle-mechanism", caption, data, plots.mechanism),
        Table("bicycle-mechanism", ratios, mechanism.table(data, seed)),
        _explanation(data),
    ]
    return Section(f"{claims.BEYOND}: prediction, or lower damping?", items)


def _explanation(data: xr.Dataset) -> str:
    ms = mechanism.ADDED_MS[-1]
    errors = data["E"].sel(added_ms=ms).median("seed").to_series()
    before, after = data["damping_ratio"].median("seed").values[[0, -1]]
    share = mechanism.recovered(data, mechanism.SAME_DAMPING)
    finding = "needs neither delay nor prediction" if share > claims.MOSTLY else "needs the delay"
    return (
        f"Adding {ms} ms to reflexes that were learned without delay takes their damping ratio "
        f"from {before:.2f} to {after:.2f}, and E from {data['E'].sel(added_ms=0).median():.3f} to "
        f"{errors[mechanism.DELAYED]:.3f} m. That damping with no delay gives "
        f"{errors[mechanism.SAME_DAMPING]:.3f} m, or {share:.0f}% of the gain, so most of it "
        f"{finding}. Matching the frequency too, with a stiffer reflex, gives "
        f"{errors[mechanism.SAME_MODE]:.3f} m."
    )


_READING_CLAIMS = (
    f"Claims are judged on medians over seeds. A delay must be met within {claims.WITHIN_MS} ms. "
    f"“In proportion” allows {claims.WITHIN_PCT}% about the best line through 0. We read “often” "
    f"and “typically” as more than half, and “much”, “drastic” and “fatal” as a factor of "
    f"{claims.MUCH}. The paper's figures were not at hand, only their captions and the text. "
    "Each claim about the turn is judged again with legs of 40 m, and is conditional if it fails "
    "there. Every claim rests on our reading of Eq. 3, below, since the literal one cannot be run."
)

_READING_PAPER = [
    "Eq. 3 gives the acceleration of the centre of mass's angle β. We apply it to the bicycle's "
    "tilt θ. Taken literally, θ'' would depend on an earlier θ''' through the lean: a delay "
    "equation of advanced type, whose stability depends on the step. Each mass is at the middle of "
    "its segment. Steps are semi-implicit Euler, of 10 ms, and nothing is sensed before the delay "
    "has passed.",
    "The reflex starts from θ = θ' = 0.1. It is stable if both stay under 0.001 for the last 5 of "
    "15 s. T is the last time that |θ| exceeds a tenth of its peak. Hill-climbing takes the best "
    "of 200 random starts, and then 1800 steps with a standard deviation of 0.1.",
    "The turn starts upright. E is the mean distance from the road over the time that its two legs "
    f"take, and the rider must not fall in {SECONDS_AFTER:g} s more. Amplitudes lie within "
    f"±{MAX_AMPLITUDE:g}, and the signal within that time. Hill-climbing starts with "
    f"amplitudes of 0 and a signal of {FIRST_SIGNAL:.2f} s around the corner, and takes 1000 "
    "steps of 0.05 and 0.1 s. Differential evolution has 60 generations of 32 for the reflex, and "
    "80 of 64 for the turn.",
]
