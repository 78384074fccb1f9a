"""The usual figure of each type of result. `plots/results.py` and `lab/` register them."""

from functools import singledispatch
from typing import Any

from matplotlib.figure import Figure

from motorloop.errors import InputError


@singledispatch
def draw(result: Any) -> Figure:
    """The figure that is registered for the result's type."""
    raise InputError(
        f"There is no figure for a {type(result).__name__}. Give a result, such as a run."
    )
