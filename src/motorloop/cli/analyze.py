"""`motorloop analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from motorloop.cli import options
from motorloop.cli.console import complain, progress_bar, show_skipped, write_report
from motorloop.errors import InputError

Pool = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="Count trials that differ in this condition as repeats; may be repeated.",
    ),
]


def analyze(
    files: options.Recordings,
    out: options.RequiredOut,
    ap: options.FrontBack = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    column: options.Columns = None,
    depth: options.Depth = None,
    subjects: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A table of file, subject and any conditions or groups."),
    ] = None,
    factor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Compare only this column, with other conditions held fixed; may be repeated.",
        ),
    ] = None,
    pool: Pool = None,
    lowpass: Annotated[
        float | None, typer.Option(metavar="HZ", help="Filter without lag. By default, not at all.")
    ] = None,
    trim: options.Trim = 0,
    detrend: Annotated[bool, typer.Option("--detrend", help="Remove a straight line.")] = False,
    threads: options.Threads = None,
) -> None:
    """Measure recordings of standing balance, and compare conditions and groups.

    Writes report.html, measures.csv and quality.csv. A file that cannot be used is named with its
    cause, and the others are still written.

    Example: motorloop analyze trials/ --ap x --subjects subjects.csv --out results
    """
    reading = options.reading(ap, unit, rate, column, depth)
    if (factor or pool) and subjects is None:
        raise InputError("--factor and --pool name columns of --subjects, and no table was given.")

    from motorloop import lab
    from motorloop.analysis import Preprocessing
    from motorloop.recordings import find_files

    preprocessing = Preprocessing(lowpass, trim, detrend)
    table = (
        None if subjects is None else lab.read_subjects(subjects, factor or None, pool=pool or ())
    )
    inputs = [*find_files(files), subjects]
    options.check_out(out, "analyze", inputs)
    with progress_bar("Measuring") as progress:
        analysis = lab.analyze(
            files,
            subjects=table,
            preprocessing=preprocessing,
            threads=threads,
            progress=progress,
            **reading,
        )
    show_skipped(analysis.skipped)
    for file, cause in analysis.failures.items():
        complain(f"{file}: {cause}")
    if not len(analysis.measures):
        raise InputError("None of the recordings could be measured.")
    write_report(lab.report(analysis), out, inputs)
    print(f"Measured {len(analysis.measures):,} trial(s).", *analysis.notes, sep="\n")
    if analysis.failures:
        raise typer.Exit(1)
