"""The best of several local maxima, for each series of a batch."""

from typing import NamedTuple

import numpy as np

from motorloop.analysis.arma.lanes import flat, stack_floats, stack_rows
from motorloop.analysis.arma.likelihood import evaluate, predictor, unpack
from motorloop.analysis.arma.newton import descend
from motorloop.engine.jit import kernel


class Optima(NamedTuple):
    """A row for each series."""

    points: np.ndarray
    coefficients: np.ndarray
    cost: np.ndarray
    variance: np.ndarray
    converged: np.ndarray


@kernel
def _search(batch, p, q, starts, points, coefficients, cost, variance, converged):
    size = p + q
    point, lanes, results = stack_floats(size), stack_rows(size), stack_rows(2)
    ar, ma, weights = stack_rows(p * (p + 1) // 2), stack_rows(q * (q + 1) // 2), stack_rows(p)
    for row in range(len(batch)):
        cost[row] = np.inf
        for s in range(starts.shape[1]):
            for i in range(size):
                point[i] = starts[row, s, i]
            c, ok = descend(batch[row], p, q, point)
            if c < cost[row]:
                cost[row], converged[row] = c, ok
                for i in range(size):
                    points[row, i] = point[i]
        for i in range(size):
            lanes[i] = points[row, i]
        evaluate(batch[row], p, q, lanes, results)
        variance[row] = flat(results + 1)[0]
        unpack(lanes, p, q, ar, ma, weights)
        for i in range(p):
            coefficients[row, i] = flat(predictor(ar, p) + i)[0]
        for i in range(q):
            coefficients[row, p + i] = -flat(predictor(ma, q) + i)[0]


def search(batch: np.ndarray, p: int, q: int, starts: np.ndarray | None = None) -> Optima:
    count = len(batch)
    if starts is None:
        starts = np.zeros((count, 2, p + q))
        starts[:, 1, : min(p, 1)] = 2
    optima = Optima(*np.zeros((2, count, p + q)), *np.zeros((2, count)), np.zeros(count, bool))
    _search(batch, p, q, starts, *optima)
    return optima
