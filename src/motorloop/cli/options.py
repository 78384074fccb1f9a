"""The options that several commands share, and how their text is read."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from motorloop.changes import changed, parse_value
from motorloop.cli.console import complain
from motorloop.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from motorloop.engine.parameters import Parameters
    from motorloop.presets import Preset
    from motorloop.report import Table

PresetName = Annotated[
    str, typer.Argument(metavar="PRESET", help="A starting point. `motorloop presets` lists them.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="PATH=VALUE",
        help="Change a parameter, in SI units; may be repeated. A gain may be given as 0.25mgh. "
        "`motorloop presets PRESET` lists the paths.",
    ),
]
Initial = Annotated[
    list[str] | None,
    typer.Option(metavar="STATE=VALUE", help="A state at time 0; may be repeated. The rest are 0."),
]
ControllerFile = Annotated[
    Path | None,
    typer.Option("--controller", metavar="FILE", help="Use what `motorloop learn` wrote."),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the report and data. Without it, only print."),
]
RequiredOut = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the report and data.")
]
Recordings = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Recordings, or folders of them.")
]
FrontBack = Annotated[
    str | None, typer.Option(metavar="x|y|z", help="The recordings' front-back axis.")
]
Unit = Annotated[
    str | None, typer.Option(metavar="m|cm|mm", help="Their unit, if the files do not say.")
]
Rate = Annotated[
    float | None, typer.Option(metavar="HZ", help="Their rate, if the files do not say.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=LABEL", help="Say which column is which, as in copx=Ax; may be repeated."
    ),
]
Depth = Annotated[
    float | None,
    typer.Option(
        metavar="METRES", help="The plate's sensor below its surface, for files of moments."
    ),
]
Trim = Annotated[float, typer.Option(metavar="SECONDS", help="Drop each trial's start.")]
Seed = Annotated[int | None, typer.Option(help="The seed of the noise. By default a new one.")]
Threads = Annotated[int | None, typer.Option(help="By default, all usable cores.")]


def pairs(option: str, texts: Iterable[str] | None) -> dict[str, str]:
    """Texts such as "delay=0.1", by name."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, sign, value = (part.strip() for part in text.partition("="))
        if not (name and sign and value):
            raise InputError(f"{option} got {text!r}. It takes a name and a value, joined by =.")
        if name.lower() in found:
            raise InputError(f"{option} gives {name} twice. Keep one.")
        found[name.lower()] = value
    return found


def reading(
    ap: str | None,
    unit: str | None,
    rate: float | None,
    column: list[str] | None,
    depth: float | None,
) -> dict[str, Any]:
    """The options of the readers."""
    columns = pairs("--column", column) or None
    return {"ap": ap, "unit": unit, "rate": rate, "columns": columns, "depth": depth}


def initial_states(texts: list[str] | None) -> dict[str, Any]:
    return {name: parse_value(value) for name, value in pairs("--initial", texts).items()}


def load_preset(
    name: str, changes: list[str] | None, saved: "xr.Dataset | None" = None
) -> "Preset":
    """The preset with the controller that `--controller` has saved, and after `--set`."""
    from motorloop import presets

    preset, texts = presets.get(name), pairs("--set", changes)
    if saved is not None:
        preset = preset.with_saved(saved)
    preset = changed(preset, {path: parse_value(text) for path, text in texts.items()})
    if saved is not None:
        _note_other_world(preset, saved)
    return preset


def load_controller(path: Path | None) -> "xr.Dataset | None":
    from motorloop import storage

    return None if path is None else storage.load(path)


def _note_other_world(preset: "Preset", saved: "xr.Dataset") -> None:
    from motorloop import storage

    made, now = storage.provenance(saved), preset.describe()
    task = made.get("task", made)
    learned = task | task.get("loop", {})
    if others := [
        part
        for part in ("plant", "delay", "noise", "reward")
        if learned.get(part, now[part]) != now[part]
    ]:
        complain(
            f"Note: the controller was learned with another {' and '.join(others)} than this run's."
        )


def check_out(out: Path | None, command: str, inputs: Iterable[Path | None] = ()) -> None:
    """Before the work starts, refuse a folder where a file would be lost or results mixed.

    `report/commands.py` lists the files of each command.
    """
    if out is not None:
        from motorloop.report.commands import files_of
        from motorloop.report.folder import OutputFolder

        OutputFolder(out, command, list(inputs)).check(files_of(command))


def parameter_table(parameters: "Parameters", **settings: Any) -> "Table":
    """Each parameter by its path, then the run's settings."""
    import numpy as np
    import pandas as pd

    from motorloop.report import Table

    def words(value: Any) -> str:
        if value is None:
            return "not set"
        if np.ndim(value):
            return f"table of {' × '.join(map(str, np.shape(value)))}"
        return f"{value:.10g}" if isinstance(value, float) else str(value)

    values = parameters.parameters() | settings
    rows = [(path, words(value)) for path, value in values.items()]
    frame = pd.DataFrame(rows, columns=["parameter", "value"])
    return Table("parameters", "Parameters, in SI units.", frame, is_folded=True)
