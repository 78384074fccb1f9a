"""From a user's method to an expression graph.

The method is run once, statement by statement, on nodes in place of numbers. All that does not
depend on a node is computed by Python itself, and so has Python's own meaning.
"""
