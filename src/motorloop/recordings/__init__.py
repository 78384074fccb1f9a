"""Readers of recorded movement. They return labelled Datasets, as a simulation does."""

from motorloop.recordings.sway import read, read_all

__all__ = ["read", "read_all"]
