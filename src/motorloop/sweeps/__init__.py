"""A job at each point of a grid or a Sobol sample, on threads or on a Dask cluster."""

from motorloop.changes import Mgh
from motorloop.ranges import Range
from motorloop.sweeps.jobs import Learn, Measure, MeasureRecordings, Simulate
from motorloop.sweeps.running import sweep
from motorloop.sweeps.study import read_study
from motorloop.sweeps.text import report

__all__ = [
    "Learn",
    "Measure",
    "MeasureRecordings",
    "Mgh",
    "Range",
    "Simulate",
    "read_study",
    "report",
    "sweep",
]
