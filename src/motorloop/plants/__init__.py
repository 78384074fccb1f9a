"""Bodies."""

from motorloop.plants.pendulum import InvertedPendulum

__all__ = ["InvertedPendulum"]
