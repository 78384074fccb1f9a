"""Controllers that are learned or derived from a cost."""

from motorloop.learn.chain import markov_chain
from motorloop.learn.gains import LearnedGains, lqr, optimal_gains
from motorloop.learn.problem import Actions, Cost, Grid

__all__ = ["Actions", "Cost", "Grid", "LearnedGains", "lqr", "markov_chain", "optimal_gains"]
