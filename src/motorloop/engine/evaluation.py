"""Computes a graph with NumPy, for the few values that are not worth compiling."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from motorloop.engine.graph import BOOL, INT32, INT64, REAL, SINGLE, WHOLE, Node, ordered

_TYPES: dict[str, Any] = {
    BOOL: np.bool_,
    WHOLE: np.float64,
    REAL: np.float64,
    SINGLE: np.float32,
    INT32: np.int32,
    INT64: np.int64,
}
_INPUTS = "parameter", "variable", "time", "normal", "delayed"


def _one_at_a_time(function: Callable[[float], float]) -> Callable[..., Any]:
    def safely(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return math.nan

    return np.vectorize(safely, otypes="d")


def _fused(a: Any, b: Any, c: Any) -> Any:
    return np.asarray(np.multiply(a, b, dtype=np.longdouble) + c, float)


# The other operations have the name of a function of NumPy.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.logical_not,
    "shift_left": np.left_shift,
    "shift_right": lambda x, n: (np.asarray(x).view(f"u{x.itemsize}") >> int(n)).view(x.dtype),
    "unsigned": lambda x: np.asarray(x).view(np.uint32).astype(np.float32),
    "fma": _fused,
    "to_single": lambda x: np.asarray(x, np.float32).astype(float),
    "port": lambda x: x,
    "require": lambda x, fault: np.where(fault > 0, np.nan, x) if np.any(fault) else x,
    **{name: _one_at_a_time(getattr(math, name)) for name in ("erf", "erfc", "gamma", "lgamma")},
}


def _needs(one: Node) -> Sequence[Node]:
    return () if one.op in _INPUTS else one.args


class Evaluator:
    """Some graphs, ready to be computed on arrays that broadcast against each other."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self.roots = roots
        self.order = ordered(roots, needs=_needs)
        self.inputs = [one for one in self.order if one.op in _INPUTS]

    def __call__(
        self, inputs: Callable[[Node], Any], tables: Mapping[Any, np.ndarray]
    ) -> list[Any]:
        """The value of each root. `inputs` gives those of parameters, variables and the like."""
        values = {one: inputs(one) for one in self.inputs}
        with np.errstate(all="ignore"):
            _compute(self.order, values, tables, frozenset())
        return [values[root] for root in self.roots]


def _compute(
    order: list[Node], values: dict[Node, Any], tables: Any, loops: frozenset[int]
) -> None:
    for one in order:
        if one in values or not one.loops <= loops:
            continue
        if one.op == "loop":
            values[one] = _loop(one, values, tables, loops | {one.data})
        else:
            values[one] = _operate(one, [values[argument] for argument in one.args], tables)


def _operate(one: Node, args: list[Any], tables: Any) -> Any:
    match one.op:
        case "constant":
            return _TYPES[one.kind](one.data)
        case "convert":
            return np.asarray(args[0]).astype(_TYPES[one.kind])
        case "reinterpret":
            return np.asarray(args[0]).view(_TYPES[one.kind])
        case "item":
            return args[0][one.data]
        case "lookup":
            return tables[one.data].take(np.asarray(args[0]).astype(int), mode="clip")
        case "foreign":
            inputs = np.stack(np.broadcast_arrays(*args), axis=-1)
            return np.moveaxis(np.apply_along_axis(one.data, -1, inputs), -1, 0)
    return (_FUNCTIONS.get(one.op) or getattr(np, one.op))(*args)


def _loop(loop: Node, outside: dict[Node, Any], tables: Any, loops: frozenset[int]) -> list[Any]:
    is_entered, goes_on, *ends = loop.args
    nexts = ends[len(ends) // 2 :]
    carried = [outside[first] for first in ends[: len(ends) // 2]]
    order = ordered([goes_on, *nexts], outside)
    is_active = outside[is_entered]
    while np.any(is_active):
        values = dict(outside)
        for one in order:
            if one.op == "carried" and one.data[0] == loop.data:
                values[one] = carried[one.data[1]]
        _compute(order, values, tables, loops)
        is_active = is_active & values[goes_on]
        carried = [
            np.where(is_active, values[n], old) for n, old in zip(nexts, carried, strict=True)
        ]
    return carried
