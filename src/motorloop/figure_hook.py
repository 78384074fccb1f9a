"""The one way in which the lower layers reach `plots`, without importing it.

A result can draw itself, but `plots` must know the results, so an import would make a cycle.
Instead the top-level package sets `draw`, to a function that loads `plots` on first use.
"""

from collections.abc import Callable
from typing import Any

draw: Callable[[Any], Any]
"""Takes a result, and returns its usual figure."""
