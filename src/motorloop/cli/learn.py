"""`motorloop learn`."""

from typing import Annotated, Any

import typer

from motorloop.cli import options
from motorloop.cli.console import progress_bar, write_report


def learn(
    preset: options.PresetName = "row-e",
    changes: options.Changes = None,
    refine: Annotated[int, typer.Option(help="Make the grid this many times finer.")] = 1,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Learn the optimal gains in each state, by dynamic programming.

    Writes gains.nc, which `simulate --controller` takes, and report.html.

    D must stay below I/Δ: for a delay of 0.3 s or more, lower it with --set max_d=VALUE.

    Example: motorloop learn row-e --set cost.d=0.01 --set kernel=moments --refine 2 --out gains
    """
    import motorloop as ml

    setup = ml.presets.learnable(options.load_preset(preset, changes))
    setup = setup.replace(grid=setup.grid.refined(refine))
    options.check_out(out)
    with progress_bar("Learning") as progress:
        learned = setup.learn(threads=threads, progress=progress)

    table = learned.table
    is_off = (table["p"] == 0) & (table["d"] == 0)
    summary = (
        f"Solved {is_off.size:,} states, with a Bellman residual of "
        f"{ml.provenance(table)['bellman_residual']:.0e}. The value of standing upright is "
        f"{table['value'].sel(angle=0, velocity=0).item():.6g}. "
        f"Control is off in {is_off.mean().item():.1%} of the states."
    )
    print(summary)
    if out is not None:
        from motorloop.report import Figure, Report, Section

        learned.save(out / "gains.nc")
        kinds = ml.stability.topology(setup.under(None), table["p"], table["d"])
        caption = "The learned controller over angle θ and velocity ω. It is off where P = D = 0."
        maps = table.assign(topology=(table["p"].dims, kinds))
        figure = Figure("gain-maps", caption, maps, ml.plots.gain_maps)
        items: list[Any] = [summary, figure, options.parameter_table(setup)]
        write_report(Report(f"Optimal gains for {preset}", [Section("Controller", items)]), out)
