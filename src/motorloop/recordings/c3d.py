"""The force platforms of a C3D file, as forces and centres of pressure in the laboratory's axes.

ezc3d decodes the file. Its own platform extraction is not used: it takes a missing unit for
metres, and mirrors a type 3 plate whose depth is stored as a positive number, as BioWare does.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from motorloop.errors import InputError
from motorloop.recordings.formats import C3D
from motorloop.recordings.labels import Column
from motorloop.recordings.options import Options
from motorloop.recordings.table import Table, from_channels
from motorloop.recordings.units import METRES, NEWTON_METRES, unit_symbol

MIN_SIDE, MAX_SIDE = 0.1, 3.0  # m, of a plate


@dataclass(frozen=True)
class _Platform:
    """One plate's parameters, in metres, and its channels. `scale` is the file's unit of length."""

    type: int
    corners: np.ndarray
    origin: np.ndarray
    signals: np.ndarray
    units: list[str | None]
    scale: float


def read_c3d(path: Path, options: Options) -> list[Table]:
    content = _decode(path)
    groups, samples = content["parameters"], content["data"]["analogs"][0]
    if not samples.size:
        raise InputError("has no analog samples. Export it with the force plate's channels.")
    rate = float(groups["ANALOG"]["RATE"]["value"][0])  # the header's own rate may be 0
    labels, units = (groups["ANALOG"][name]["value"] for name in ("LABELS", "UNITS"))
    count = int(groups["FORCE_PLATFORM"]["USED"]["value"][0])
    if options.columns or not count:
        return [from_channels(C3D, labels, units, samples, rate, options)]

    scale = METRES[_length_unit(groups, options.unit)]
    values: dict[Column, np.ndarray] = {}
    for index in range(count):
        force, cop = _in_laboratory(_platform(groups, samples, index, scale))
        for quantity, unit, vectors in (("f", "N", force), ("cop", "m", cop)):
            for key, signal in zip((quantity + axis for axis in "xyz"), vectors, strict=True):
                label = f"{key} of plate {index + 1}"
                values[Column(len(values), label, unit, key, str(index + 1))] = signal
    return [Table(C3D, values, np.arange(samples.shape[1]) + 1, rate)]


def _decode(path: Path) -> Any:
    """The file's content. ezc3d would pass off a file that was cut short as a shorter trial."""
    import ezc3d

    with path.open("rb") as file:
        header = file.read(10)
    if header[1:2] != b"P":
        raise InputError("does not start as a C3D file does. Export it again.")
    first, last = struct.unpack("<2H", header[6:])
    content = ezc3d.c3d(str(path))
    frames = content["data"]["points"].shape[-1]
    if frames < last - first:  # not counting one frame, as writers differ on where to start
        raise InputError(
            f"is cut short: it has {frames} of {last - first + 1} frames. Copy it again."
        )
    return content


def _length_unit(groups: Any, given: str | None) -> str:
    """The stated unit, or else the user's, provided that it gives the plate a possible size."""
    stated = unit_symbol("".join(groups["POINT"]["UNITS"]["value"][:1]))
    corners = groups["FORCE_PLATFORM"]["CORNERS"]["value"].reshape(3, 4, -1)
    side = np.linalg.norm(corners[:, 0, 0] - corners[:, 1, 0])
    possible = [unit for unit, size in METRES.items() if MIN_SIDE <= side * size <= MAX_SIDE]
    if not possible:
        raise InputError(
            f"its plate is {side:g} wide, so FORCE_PLATFORM:CORNERS is wrong. Correct it, or "
            "name the channels with --column NAME=LABEL."
        )
    for unit in (stated, given):
        if unit in possible:
            return unit
    claim = f"says {stated!r}" if stated else "states no unit of length"
    raise InputError(f"{claim}, and its plate is {side:g} wide. Give --unit {possible[-1]}.")


def _platform(groups: Any, samples: np.ndarray, index: int, scale: float) -> _Platform:
    def parameter(name: str, *shape: int) -> np.ndarray:
        return np.reshape(groups["FORCE_PLATFORM"][name]["value"], (*shape, -1))[..., index]

    type = int(parameter("TYPE"))
    if type not in (1, 2, 3, 4):
        raise InputError(f"has a plate of type {type}. Export it as type 1, 2, 3 or 4.")
    channels = parameter("CHANNEL", len(groups["FORCE_PLATFORM"]["CHANNEL"]["value"]))
    channels = channels[: 8 if type == 3 else 6].astype(int) - 1
    stated = dict(enumerate(groups["ANALOG"]["UNITS"]["value"]))
    signals, units = samples[channels], [unit_symbol(stated.get(c, "")) for c in channels]
    if type == 4:
        signals, units = parameter("CAL_MATRIX", 6, 6) @ signals, [None] * 6
    corners, origin = parameter("CORNERS", 3, 4).T * scale, parameter("ORIGIN", 3) * scale
    return _Platform(type, corners, origin, signals, units, scale)


def _in_laboratory(plate: _Platform) -> tuple[np.ndarray, np.ndarray]:
    """The force and the centre of pressure, each (axis, sample)."""
    force, cop = _on_surface(plate)
    # The corners go round the plate's quadrants, starting from +x, +y.
    x, y = plate.corners[0] - plate.corners[1], plate.corners[0] - plate.corners[3]
    z = np.cross(x, y)
    axes = np.column_stack([x, np.cross(z, x), z])
    axes /= np.linalg.norm(axes, axis=0)
    return axes @ force, axes[:, :2] @ cop + plate.corners.mean(axis=0)[:, np.newaxis]


def _on_surface(plate: _Platform) -> tuple[np.ndarray, np.ndarray]:
    """The force, and the centre of pressure from the middle of the top, in the plate's axes."""
    signals, unit = plate.signals, plate.units[3] or ""
    if plate.type == 1:
        return signals[:3], signals[3:5] * METRES.get(unit, plate.scale)
    if plate.type == 3:
        x12, x34, y14, y23, z1, z2, z3, z4 = signals
        a, b, depth = np.abs(plate.origin)
        force = np.array([x12 + x34, y14 + y23, z1 + z2 + z3 + z4])
        mx, my = b * (z1 + z2 - z3 - z4), a * (z2 + z3 - z1 - z4)
        top = np.array([0, 0, -depth])
    else:
        force, (mx, my) = signals[:3], signals[3:5] * NEWTON_METRES.get(unit, plate.scale)
        # The vector from the sensor to the top points up, along -z. Older files reverse it.
        top = -plate.origin if plate.origin[2] > 0 else plate.origin
    fx, fy, fz = force
    return force, np.array([(top[2] * fx - my) / fz - top[0], (top[2] * fy + mx) / fz - top[1]])
