"""Newton's method from one start. Lanes hold first the differences, then the trial steps."""

import numpy as np

from motorloop.analysis.arma.cholesky import minimise_quadratic
from motorloop.analysis.arma.lanes import LANES, Floats, Rows, flat, stack_floats, stack_rows
from motorloop.analysis.arma.likelihood import evaluate
from motorloop.engine.jit import inline, kernel

MAX_STEPS = 300
TOLERANCE = 1e-6  # in log-likelihood
SPACING = 2e-4  # of the finite differences
AR_LIMIT = 11.0  # of a coordinate: a partial autocorrelation within 6e-10 of 1

# A trial step is −stretch (H + damping)⁻¹ g.
DAMPINGS = np.array([1e-9] * 6 + [*np.geomspace(1e-6, 300, LANES - 6)])
STRETCHES = np.array([1.0, 0.25, 0.5, 1.5, 2.2, 3.2] + [1.0] * (LANES - 6))


@kernel
def _differentiate(
    series: np.ndarray, p: int, q: int, point: Floats, spacing: float, taylor: Floats
) -> float:
    """The cost. `taylor` gets the Hessian's lower triangle, and the gradient as a last row."""
    size = p + q
    width, count = size + 1, 1 + size * (size + 1)
    passes = (count + LANES - 1) // LANES
    points, results = stack_rows(size), stack_rows(passes + 1)
    i, j = 0, 0
    for turn in range(passes):  # a step each way along each axis and pair of axes, then the centre
        for k in range(size):
            points[k] = point[k]
        for lane in range(0, min(LANES, count - 1 - turn * LANES), 2):
            for side in range(2):
                shift = -spacing if side else spacing
                flat(points + i)[lane + side] = point[i] + shift
                flat(points + j)[lane + side] = point[j] + shift
            i, j = (i, j + 1) if j < i else (i + 1, 0)
        evaluate(series, p, q, points, results + turn)
    costs = flat(results)
    centre = costs[count - 1]
    for i in range(size):
        for j in range(i, -1, -1):
            ahead, behind = costs[i * (i + 1) + 2 * j], costs[i * (i + 1) + 2 * j + 1]
            bend = (ahead + behind - 2 * centre) / (spacing * spacing)
            if i == j:
                taylor[size * width + i] = (ahead - behind) / (2 * spacing)
            else:
                bend = (bend - taylor[i * width + i] - taylor[j * width + j]) / 2
            taylor[i * width + j] = bend
    return centre


@inline
def _propose(taylor: Floats, point: Floats, p: int, size: int, form: Rows, trials: Rows) -> None:
    """Write a trial point to each lane. The end of `form` gets twice the changes predicted."""
    width = size + 1
    for i in range(width * width):
        form[i] = taylor[i]
    for i in range(size):
        for lane in range(LANES):
            flat(form + i * (width + 1))[lane] += DAMPINGS[lane]
    minimise_quadratic(form, size, trials)
    for i in range(size):
        limit, row = AR_LIMIT if i < p else np.inf, flat(trials + i)
        for lane in range(LANES):
            moved = point[i] + STRETCHES[lane] * row[lane]
            row[lane] = limit if moved > limit else -limit if moved < -limit else moved


@inline
def lowest(costs: Floats) -> int:
    """The lane with the lowest cost, passing over NaN."""
    best, least = 0, np.inf
    for lane in range(LANES):
        if -np.inf < costs[lane] < least:
            best, least = lane, costs[lane]
    return best


@kernel
def descend(series: np.ndarray, p: int, q: int, point: Floats) -> tuple[float, bool]:
    """Move `point` to a local minimum. Returns the cost, and whether it converged."""
    size, tolerance = p + q, 2 * TOLERANCE / len(series)
    cells = (size + 1) * (size + 1)
    taylor, form = stack_floats(cells), stack_rows(cells)
    trials, results = stack_rows(size), stack_rows(2)
    predicted, costs = flat(form + (cells - 1)), flat(results)
    cost, spacing = np.inf, SPACING
    for _ in range(MAX_STEPS):
        cost = _differentiate(series, p, q, point, spacing, taylor)
        _propose(taylor, point, p, size, form, trials)
        if -predicted[0] / 2 < tolerance:
            return cost, True
        evaluate(series, p, q, trials, results)
        best = lowest(costs)
        gain = cost - costs[best]
        if gain > 0:
            cost = costs[best]
            for i in range(size):
                point[i] = flat(trials + i)[best]
        if not gain > tolerance:
            return cost, -predicted[LANES - 5] / 2 < 1e3 * tolerance
    return cost, False
