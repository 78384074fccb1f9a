"""The folder that a sweep writes into."""

from collections.abc import Sequence
from pathlib import Path

from motorloop import storage
from motorloop.errors import InputError
from motorloop.files import PathLike, protect
from motorloop.report import manifest
from motorloop.report.commands import SWEEP_POINTS, SWEEP_RESULTS
from motorloop.report.folder import OutputFolder
from motorloop.sweeps.journal import open_journal
from motorloop.sweeps.record import ERROR, gather


def sweep_folder(path: Path, inputs: Sequence[PathLike] = ()) -> OutputFolder:
    """The output folder. A results.nc that has no checksum is checked against the saved points."""
    protect(inputs, [path / SWEEP_POINTS])
    results = path / SWEEP_RESULTS
    recognised = {}
    is_unlisted = results.is_file() and not manifest.read(path).checksums.get(SWEEP_RESULTS)
    if is_unlisted and (path / SWEEP_POINTS).is_file() and _holds_only_saved_points(results):
        recognised[SWEEP_RESULTS] = manifest.checksum(results)
    return OutputFolder(path, "sweep", inputs, recognised)


def _holds_only_saved_points(results: Path) -> bool:
    try:
        saved = storage.load(results)
    except InputError:
        return False
    if ERROR not in saved:
        return False
    sizes = {str(name): size for name, size in saved[ERROR].sizes.items()}
    with open_journal(results.parent, study="") as journal:
        for study in journal.studies(count=saved[ERROR].size):
            rebuilt = gather(study.records(), sizes, {})
            if set(rebuilt) == set(saved) and all(
                rebuilt[name].variable.equals(saved[name].variable) for name in saved
            ):
                return True
    return False
