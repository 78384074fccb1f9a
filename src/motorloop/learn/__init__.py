"""Controllers that are learned or derived from a cost."""

from motorloop.learn.chain import markov_chain
from motorloop.learn.gains import LearnedGains, optimal_gains
from motorloop.learn.problem import Actions, Cost, Grid
from motorloop.learn.regulator import lqr, lqr_value

__all__ = [
    "Actions",
    "Cost",
    "Grid",
    "LearnedGains",
    "lqr",
    "lqr_value",
    "markov_chain",
    "optimal_gains",
]
