"""Where the centre of pressure is, and how far it strays."""

from typing import NamedTuple

import numpy as np

from motorloop.analysis.sway.hull import diameter
from motorloop.analysis.sway.series import centred, norm


class Position(NamedTuple):
    mean_position_axis_cm: float
    mean_distance_axis_cm: float
    max_distance_axis_cm: float
    rms_axis_cm: float
    range_axis_cm: float


class PlanarPosition(NamedTuple):
    mean_distance_cm: float
    max_distance_cm: float
    rms_cm: float
    range_cm: float
    range_ratio: float
    axes_correlation: float


def position(x: np.ndarray, rate: float) -> Position:
    distance = np.abs(centred(x))
    return Position(
        mean_position_axis_cm=x.mean(),
        mean_distance_axis_cm=distance.mean(),
        max_distance_axis_cm=distance.max(),
        rms_axis_cm=np.sqrt(np.mean(distance**2)),
        range_axis_cm=np.ptp(x),
    )


def planar_position(ap: np.ndarray, ml: np.ndarray, rate: float) -> PlanarPosition:
    ap, ml = centred(ap), centred(ml)
    radius = norm(ap, ml)
    return PlanarPosition(
        mean_distance_cm=radius.mean(),
        max_distance_cm=radius.max(),
        rms_cm=np.sqrt(np.mean(radius**2)),
        range_cm=diameter(ap, ml),
        range_ratio=np.ptp(ml) / np.ptp(ap),
        axes_correlation=np.mean(ap * ml) / (ap.std() * ml.std()),
    )
