"""PhysioNet's WFDB records: a .hea file that describes signal files beside it."""

from pathlib import Path

from motorloop.errors import InputError
from motorloop.recordings.formats import WFDB
from motorloop.recordings.options import Options
from motorloop.recordings.table import Table, from_channels


def read_wfdb(path: Path, options: Options) -> list[Table]:
    import wfdb

    try:
        record = wfdb.rdrecord(str(path.absolute().with_suffix("")))
    except FileNotFoundError as error:
        raise InputError(f"needs {Path(error.filename).name} beside it. Copy it there.") from error
    # Where the header has no unit, the library reports the format's default for an ECG.
    units = ["" if unit == "mV" else unit for unit in record.units]
    labels = [name or "" for name in record.sig_name]
    return [from_channels(WFDB, labels, units, record.p_signal.T, record.fs, options)]
