"""From a lab's folder of recordings to measures, group statistics and a report."""

from motorloop.lab.pipeline import Analysis, analyze
from motorloop.lab.subjects import Subjects, read_subjects
from motorloop.lab.text import report

__all__ = ["Analysis", "Subjects", "analyze", "read_subjects", "report"]
