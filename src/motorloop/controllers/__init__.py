"""Control laws."""

from motorloop.controllers.gain_table import GainTable
from motorloop.controllers.pd import PD, GainController, Intermittent, Threshold

__all__ = ["PD", "GainController", "GainTable", "Intermittent", "Threshold"]
