"""The variables of a MATLAB file, as arrays, strings, and dicts and lists for structs and cells."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from motorloop.recordings.folders import check_bytes


def load_variables(path: Path) -> dict[str, Any]:
    """The variables of a file of any version. Objects, such as MATLAB's tables, are left out."""
    import scipy.io

    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            return _load_hdf5(path)
        shapes = [shape for _, shape, _ in scipy.io.whosmat(file)]
        check_bytes(8 * sum(map(math.prod, shapes)), " unpacked")
        variables = scipy.io.loadmat(file, simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _load_hdf5(path: Path) -> dict[str, Any]:
    """Version 7.3, which stores each array transposed, and the contents of cells elsewhere."""
    import h5py  # type: ignore[import-untyped]

    size = 0

    def convert(node: Any) -> Any:
        nonlocal size
        if isinstance(node, h5py.Group):
            # Links could lead to other files. HDF5 keeps no order, so trial2 is put before trial10.
            names = [n for n in node if isinstance(node.get(n, getlink=True), h5py.HardLink)]
            names = sorted((name for name in names if name[0] != "#"), key=_natural)
            fields = {name: convert(node[name]) for name in names}
            is_array = all(
                "MATLAB_class" not in node[name].attrs and isinstance(fields[name], list)
                for name in names
            )
            if names and is_array:
                rows = zip(*fields.values(), strict=True)
                return [dict(zip(names, row, strict=True)) for row in rows]
            return fields
        size += 8 * max(node.size, 1000)
        check_bytes(size, " unpacked")
        is_elsewhere = node.external or node.is_virtual
        if is_elsewhere or "MATLAB_empty" in node.attrs or "MATLAB_object_decode" in node.attrs:
            return None
        values = np.asarray(node[()])
        if h5py.check_ref_dtype(node.dtype):
            return [convert(node.file[reference]) for reference in values.ravel()]
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return "".join(map(chr, values.T.ravel()))
        return values.T.squeeze()

    with h5py.File(path, "r") as file:
        return dict(convert(file))


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
