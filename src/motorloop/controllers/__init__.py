"""Control laws."""

from motorloop.controllers.gain_table import GainTable, gain_map
from motorloop.controllers.pd import PD, GainController, Intermittent, Threshold, require_gains

__all__ = [
    "PD",
    "GainController",
    "GainTable",
    "Intermittent",
    "Threshold",
    "gain_map",
    "require_gains",
]
