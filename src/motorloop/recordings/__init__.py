"""Readers of recorded movement. They return labelled Datasets, as a simulation does."""

from motorloop.recordings.folders import find_files
from motorloop.recordings.options import check_options
from motorloop.recordings.reader import read, read_all, read_file, read_trials

__all__ = ["check_options", "find_files", "read", "read_all", "read_file", "read_trials"]
