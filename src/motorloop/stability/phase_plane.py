"""Closed forms for a body with one degree of freedom under PD control."""

from typing import Any

import numpy as np

from motorloop.approximation import SecondOrder
from motorloop.errors import InputError
from motorloop.loop import Loop

TOPOLOGIES = {
    "S": "saddle",
    "UN": "unstable node",
    "UF": "unstable focus",
    "SN": "stable node",
    "SF": "stable focus",
}


def topology(loop: Loop, p: Any, d: Any) -> np.ndarray:
    """The kind of equilibrium for each pair of gains, as a key of `TOPOLOGIES`.

    The delay is approximated to first order. The loop's own controller is ignored.
    """
    stiffness, damping = SecondOrder(loop).coefficients(np.asarray(p), np.asarray(d))
    is_stable, is_focus = damping > 0, damping**2 < 4 * stiffness
    kinds = np.where(is_stable, np.where(is_focus, "SF", "SN"), np.where(is_focus, "UF", "UN"))
    return np.where(stiffness < 0, "S", kinds)


def manifold_slopes(loop: Loop) -> tuple[float, float]:
    """θ'/θ along the stable and the unstable manifold of the uncontrolled body."""
    body = SecondOrder(loop)
    if body.toppling <= 0:
        raise InputError("This body does not topple, so it has no unstable manifold.")
    root = np.sqrt(body.friction**2 + 4 * body.toppling)
    return float((-body.friction - root) / 2), float((-body.friction + root) / 2)


def pd_boundary(loop: Loop, points: int = 400) -> tuple[np.ndarray, np.ndarray]:
    """P and D along the curved edge of the stable region, with the exact delay.

    The region is closed on the left by the line through the curve's ends. The arrays are empty if
    no gains are stable.
    """
    from scipy.optimize import brentq

    body = SecondOrder(loop)
    if not body.angle_delay == body.velocity_delay > 0 or body.toppling <= 0:
        raise InputError("The D-shaped region needs a body that topples, and one delay above 0.")

    def gains(phase: Any) -> tuple[Any, Any]:
        """From λ² + friction·λ − toppling + mobility·(P + Dλ)·exp(−λΔ) = 0 at λ = iω."""
        frequency = phase / body.angle_delay
        free = frequency**2 + body.toppling - 1j * body.friction * frequency
        gain = free * np.exp(1j * phase) / body.mobility
        return gain.real, gain.imag / frequency

    def beyond_edge(phase: Any) -> Any:
        return gains(phase)[0] * body.mobility - body.toppling

    phases = np.linspace(1e-4, np.pi, 2000)
    if not (end := np.argmax(beyond_edge(phases) <= 0)):
        return np.empty(0), np.empty(0)
    return gains(np.linspace(1e-6, brentq(beyond_edge, *phases[end - 1 : end + 1]), points))
